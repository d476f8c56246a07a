//! `skillhost.yaml`: the operator's side of every decision.
//!
//! The doc comments on these types are also the descriptions in the published JSON Schema.

mod oidc;
mod secrets;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub(crate) use self::oidc::{Oidc, Role, confidential_url};
pub(crate) use self::secrets::{OAuth, SecretSource};
use crate::call::Actor;
use crate::manifest::{Manifest, MaxLimits, Name};
use crate::permissions::{Grant, Origin, Permissions, Variable};
use crate::policy::Policy;
use crate::problem::Problem;
use crate::units::{Size, Span};
use crate::yaml::Document;

/// As much as one call may write to files.
const STATE_QUOTA: Size = Size(256 << 20);

/// A host's settings. Relative paths start from this file's folder.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "keys such as `skills` and `grants`")]
pub(crate) struct Config {
    /// Folders of skills, by rank: the first that has a name wins it.
    pub skills: Vec<PathBuf>,
    /// A folder for the embedded store, or a `postgres://` URL.
    pub state: String,
    /// How much each skill may keep in `state`, for all of its users together.
    pub state_quota: Size,
    /// Values for `${NAME}` and for `permissions.environment`. They come before the environment.
    #[schemars(
        with = "BTreeMap<String, crate::yaml::Either<String, crate::yaml::Either<f64, bool>>>"
    )]
    pub vars: BTreeMap<String, String>,
    /// What each skill may declare. `"*"` applies to every skill.
    pub grants: BTreeMap<String, Grant>,
    /// Where each secret comes from. One with no entry comes from the environment.
    pub secrets: BTreeMap<Variable, SecretSource>,
    pub max_limits: MaxLimits,
    pub journal: JournalConfig,
    pub policy: Policy,
    pub router: RouterConfig,
    /// Who may use the HTTP API.
    pub tokens: Vec<Token>,
    pub oidc: Option<Oidc>,
    /// A URL that is told of each rollback and promotion.
    pub webhook: Option<String>,
    pub outbound: OutboundConfig,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            skills: vec!["skills".into()],
            state: ".skillhost".to_owned(),
            state_quota: STATE_QUOTA,
            vars: BTreeMap::new(),
            grants: BTreeMap::new(),
            secrets: BTreeMap::new(),
            max_limits: MaxLimits::default(),
            journal: JournalConfig::default(),
            policy: Policy::default(),
            router: RouterConfig::default(),
            tokens: Vec::new(),
            oidc: None,
            webhook: None,
            outbound: OutboundConfig::default(),
        }
    }
}

impl Config {
    pub const FILE: &str = "skillhost.yaml";
    pub const EVERY_SKILL: &str = "*";

    /// As much of the file as is sound, and what is wrong with the rest.
    pub fn salvage(file: &Path, text: &str) -> (Self, Vec<Problem>) {
        let mut document = match Document::read(file, text) {
            Ok(document) => document,
            Err(problem) => return (Self::default(), vec![problem]),
        };
        let config = document.salvage::<Self>().unwrap_or_default();
        config.check(&mut document);
        (config, document.finish(Some(())).err().unwrap_or_default())
    }

    /// What this skill's scripts get, if they may run.
    pub fn for_scripts(&self, manifest: &Manifest) -> Option<Permissions> {
        let [own, every] = [&manifest.name, Self::EVERY_SKILL].map(|key| self.grants.get(key));
        Grant::for_scripts(&manifest.permissions, own, every)
    }

    /// Whether this variable holds a secret or a token, which no guest may read.
    pub fn is_confidential(&self, name: &str) -> bool {
        matches!(name, "SKILLHOST_TOKEN" | "PGPASSWORD")
            || self.outbound.proxy_password_env.as_deref() == Some(name)
            || self.secrets.contains_key(name)
            || self.secrets.values().any(
                |it| matches!(it, SecretSource::OAuth(oauth) if *oauth.client_secret_env == *name),
            )
            || self.tokens.iter().any(|token| *token.env == *name)
            || self
                .grants
                .values()
                .flat_map(|grant| &grant.permissions.secrets)
                .any(|it| *it.name == *name)
    }

    fn check(&self, document: &mut Document<'_>) {
        for (skill, grant) in &self.grants {
            if let Err(message) = skill.parse::<Name>()
                && skill != Self::EVERY_SKILL
            {
                document.reject(&["grants", skill], message);
            }
            for (key, message) in grant.permissions.faults() {
                document.reject(&["grants", skill, key], message);
            }
        }
        for name in self.vars.keys() {
            if let Err(message) = name.parse::<Variable>() {
                document.reject(&["vars", name], message);
            } else if self.is_confidential(name) {
                document
                    .reject(&["vars", name], "set a secret or token in the environment instead");
            }
        }
        for (index, token) in self.tokens.iter().enumerate() {
            let path = ["tokens", &index.to_string()];
            if self.tokens[..index].iter().any(|it| it.name == token.name || it.env == token.env) {
                document.reject(&path, "each token needs a `name` and an `env` of its own");
            }
            if self.oidc.is_some() && token.name.starts_with(Oidc::HOLDER) {
                document
                    .reject(&path, "names that start with `oidc:` are those of signed-in users");
            }
            if token.actors.contains(&Actor::Skill) {
                document.reject(&path, "only a running skill can act as `skill`");
            }
        }
        for (key, value) in [("threshold", self.router.threshold), ("margin", self.router.margin)] {
            if value.is_some_and(|value| !(0.0..=1.0).contains(&value)) {
                document.reject(&["router", key], "use a number from 0 to 1");
            }
        }
        let is_http = |url: url::Url| matches!(url.scheme(), "http" | "https");
        if self.webhook.as_ref().is_some_and(|url| !url.parse().is_ok_and(is_http)) {
            document.reject(&["webhook"], "use an http:// or https:// URL");
        }
        self.outbound.check(document);
        self.oidc.iter().for_each(|oidc| oidc.check(document));
        if self.state.trim().is_empty() {
            document.reject(&["state"], "name a folder or a postgres:// URL, or leave the key out");
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a map such as {keep: 30d}")]
pub(crate) struct JournalConfig {
    /// How long calls and their recordings are kept.
    pub keep: Span,
}

impl Default for JournalConfig {
    fn default() -> Self {
        Self { keep: Span(Duration::from_secs(30 * 86_400)) }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "keys such as `threshold` and `margin`")]
pub(crate) struct RouterConfig {
    /// The router abstains when the best score is below this.
    pub threshold: Option<f64>,
    /// It asks when the best score leads by less than this.
    pub margin: Option<f64>,
    /// An embedding model: a Hugging Face name, or a folder.
    pub model: Option<String>,
    /// A file of past requests to learn from, in the format of `eval`'s cases.
    pub examples: Option<PathBuf>,
    /// Whether to keep a search with the successful call that follows it, for `skillhost examples`.
    pub capture: bool,
}

/// How the requests of skills, of the webhook and to registries leave.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "keys such as `proxy` and `root_certificates`")]
pub(crate) struct OutboundConfig {
    /// An HTTP proxy, as `http://HOST:PORT` or `https://HOST:PORT`.
    pub proxy: Option<String>,
    /// The user name for the proxy.
    pub proxy_user: Option<String>,
    /// The variable in the host's environment that holds the proxy's password.
    pub proxy_password_env: Option<Variable>,
    /// Origins that are reached without the proxy, as this machine always is.
    pub direct: Vec<String>,
    /// PEM files of authorities to trust besides the system's.
    pub root_certificates: Vec<PathBuf>,
}

impl OutboundConfig {
    /// Its faults do not quote the URL, because people put passwords in them.
    pub fn proxy_url(&self) -> Result<Option<url::Url>, &'static str> {
        let Some(text) = &self.proxy else { return Ok(None) };
        if text.contains('@') {
            return Err("leave out the login, and use `proxy_user` and `proxy_password_env`");
        }
        let is_bare = |url: &url::Url| {
            matches!(url.scheme(), "http" | "https") && &url[url::Position::BeforePath..] == "/"
        };
        let url = text.parse().ok().filter(is_bare);
        url.map(Some).ok_or("write it as http://HOST:PORT or https://HOST:PORT")
    }

    fn check(&self, document: &mut Document<'_>) {
        if let Err(message) = self.proxy_url() {
            document.reject(&["outbound", "proxy"], message);
        }
        if self.proxy_user.is_some() != self.proxy_password_env.is_some() {
            document.reject(&["outbound"], "give both `proxy_user` and `proxy_password_env`");
        }
        if self.proxy_user.as_ref().is_some_and(|user| user.contains(':')) {
            document.reject(&["outbound", "proxy_user"], "a user name cannot hold a `:`");
        }
        if self.proxy.is_none() && (self.proxy_user.is_some() || !self.direct.is_empty()) {
            document.reject(&["outbound"], "a login and `direct` need a `proxy`");
        }
        for (index, origin) in self.direct.iter().enumerate() {
            if let Err(message) = origin.parse::<Origin>() {
                document.reject(&["outbound", "direct", &index.to_string()], message);
            }
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "`name` and `env`")]
pub(crate) struct Token {
    /// What the journal calls its holder.
    pub name: String,
    /// The variable in the host's environment that holds it.
    pub env: Variable,
    /// The actors that its holder may be. The first is the default.
    #[serde(default)]
    pub actors: Vec<Actor>,
    /// Whether it may deploy, approve and read the journal.
    #[serde(default)]
    pub admin: bool,
    /// Whether it may list, approve and deny the calls that wait for consent.
    #[serde(default)]
    pub approver: bool,
}
