//! `secrets`: where a secret's value comes from.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::permissions::Variable;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "SourceKeys")]
pub(crate) enum SecretSource {
    Environment,
    Caller,
    File(PathBuf),
    OAuth(OAuth),
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "one of `from`, `file` and `oauth`")]
struct SourceKeys {
    from: Option<Giver>,
    /// A file that holds the value. It is read for each call.
    file: Option<PathBuf>,
    oauth: Option<OAuth>,
}

/// With `caller`, the value comes with each call.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Giver {
    Caller,
    Environment,
}

/// The value is an access token, by OAuth's client credentials.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "`token_url`, `client_id` and `client_secret_env`")]
pub(crate) struct OAuth {
    pub token_url: String,
    pub client_id: String,
    /// The variable in the host's environment that holds the client's secret.
    pub client_secret_env: Variable,
    /// Scopes, with spaces between them.
    #[serde(default)]
    pub scope: Option<String>,
    /// The API that the token is for, for issuers that ask by `audience`.
    #[serde(default)]
    pub audience: Option<String>,
    /// The same, for those that ask by `resource`.
    #[serde(default)]
    pub resource: Option<String>,
}

impl TryFrom<SourceKeys> for SecretSource {
    type Error = String;

    fn try_from(SourceKeys { from, file, oauth }: SourceKeys) -> Result<Self, String> {
        match (from, file, oauth) {
            (Some(Giver::Caller), None, None) => Ok(Self::Caller),
            (Some(Giver::Environment), None, None) => Ok(Self::Environment),
            (None, Some(file), None) => Ok(Self::File(file)),
            (None, None, Some(oauth)) => match super::oidc::confidential_url(&oauth.token_url) {
                Ok(_) => Ok(Self::OAuth(oauth)),
                Err(advice) => Err(format!("for `token_url`, {advice}")),
            },
            _ => Err("give one of `from: caller`, `file: PATH` and `oauth: {...}`".into()),
        }
    }
}
