//! `oidc`: whose JWTs `serve` accepts, and what they may do.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use url::Url;

use crate::call::Actor;
use crate::permissions::is_this_machine;
use crate::yaml::{Document, Either};

/// Lets the holders of an OpenID Connect issuer's JWTs in.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "keys such as `issuer` and `audience`")]
pub(crate) struct Oidc {
    /// Exactly as the tokens' `iss` has it.
    pub issuer: String,
    /// What a token's `aud` must hold. For MCP clients, this is the public URL of `/mcp`.
    pub audience: String,
    /// The public URL of `/mcp`, if `audience` is something else.
    #[serde(default)]
    pub resource: Option<String>,
    /// The claim that becomes each call's `user`. Defaults to `sub`.
    #[serde(default = "subject")]
    pub user_claim: String,
    /// The scopes that clients are told to ask for.
    #[serde(default)]
    pub scopes: Vec<String>,
    /// The actors that every holder may be. Defaults to `model`. If empty, only `roles` let in.
    #[serde(default = "model")]
    pub actors: Vec<Actor>,
    #[serde(default)]
    pub roles: Vec<Role>,
}

/// What those whose `claim` has `value` may do besides.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "`claim`, `value` and what they allow")]
pub(crate) struct Role {
    /// A claim's name, or a path such as `realm_access.roles`.
    pub claim: String,
    /// The claim's value, one of its list, or a word of `scope`.
    #[schemars(with = "Either<String, Either<f64, bool>>")]
    pub value: String,
    #[serde(default)]
    pub actors: Vec<Actor>,
    #[serde(default)]
    pub approver: bool,
    #[serde(default)]
    pub admin: bool,
}

fn subject() -> String {
    "sub".to_owned()
}

fn model() -> Vec<Actor> {
    vec![Actor::Model]
}

impl Oidc {
    /// Starts the name of each JWT's holder, which no configured token may have.
    pub const HOLDER: &str = "oidc:";

    pub(super) fn check(&self, document: &mut Document<'_>) {
        for (key, url) in [("issuer", Some(&self.issuer)), ("resource", self.resource.as_ref())] {
            if let Some(Err(advice)) = url.map(|url| confidential_url(url)) {
                document.reject(&["oidc", key], advice);
            }
        }
        if self.audience.trim().is_empty() {
            document.reject(&["oidc", "audience"], "say which tokens are meant for this server");
        }
        if self
            .roles
            .iter()
            .flat_map(|role| &role.actors)
            .chain(&self.actors)
            .any(|it| *it == Actor::Skill)
        {
            document.reject(&["oidc"], "only a running skill can act as `skill`");
        }
    }
}

/// One that credentials may go to, or keys come from.
pub(crate) fn confidential_url(text: &str) -> Result<Url, &'static str> {
    let is_safe =
        |url: &Url| url.scheme() == "https" || url.scheme() == "http" && is_this_machine(url);
    text.parse().ok().filter(is_safe).ok_or("use an https:// URL, or http:// on this machine")
}
