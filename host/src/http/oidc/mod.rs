//! Sign-in with the JWTs of an OpenID Connect issuer.

mod keys;
mod signatures;

use std::sync::Arc;

use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::{AlgorithmFamily, Validation};
use serde_json::{Value, json};

use self::keys::Keys;
use super::error::{ApiError, Kind};
use crate::call::Actor;
use crate::config::{Oidc, Role};
use crate::egress::Outbound;

/// Where a client looks for the description of `/mcp`, before that route's path.
pub(super) const METADATA: &str = "/.well-known/oauth-protected-resource";
/// For the issuer's clock against this host's.
const LEEWAY_SECONDS: u64 = 30;

pub(super) struct SignIn {
    config: Oidc,
    keys: Arc<Keys>,
}

/// Whose a sound token is, and what its claims allow.
pub(super) struct Person {
    pub user: String,
    pub actors: Vec<Actor>,
    pub approver: bool,
    pub admin: bool,
}

impl SignIn {
    /// The issuer is first asked when a token comes, so a server starts without it.
    pub fn new(config: Oidc, outbound: Arc<Outbound>) -> Self {
        signatures::install();
        Self { keys: Arc::new(Keys::new(config.issuer.clone(), outbound)), config }
    }

    /// `None` if it is no JWT at all.
    pub async fn person(&self, token: &str) -> Result<Option<Person>, ApiError> {
        let Ok(header) = jsonwebtoken::decode_header(token) else { return Ok(None) };
        let refused = |why: &str| Kind::Unauthorized.because(format!("This token {why}."));
        // The issuer's keys are public, so anyone could use one as a shared secret.
        if AlgorithmFamily::Hmac.algorithms().contains(&header.alg) {
            return Err(refused(
                "is signed with a shared secret, and only public keys are accepted",
            ));
        }
        let mut validation = Validation::new(header.alg);
        validation.set_issuer(&[&self.config.issuer]);
        validation.set_audience(&[&self.config.audience]);
        validation.set_required_spec_claims(&["iss", "aud", "exp"]);
        (validation.validate_nbf, validation.leeway) = (true, LEEWAY_SECONDS);

        let keys = self.keys.for_header(&header).await.map_err(|why| {
            Kind::Unavailable.because(format!("This token cannot be checked now: {why}."))
        })?;
        let mut why = "is not signed by a key of the issuer".to_owned();
        for key in keys {
            why = match jsonwebtoken::decode::<Value>(token, &key, &validation)
                .map_err(|it| it.into_kind())
            {
                Ok(token) => return self.read(&token.claims).map(Some),
                Err(ErrorKind::ExpiredSignature) => "has expired".into(),
                Err(ErrorKind::ImmatureSignature) => "is not valid yet".into(),
                Err(ErrorKind::InvalidIssuer) => "is from another issuer".into(),
                Err(ErrorKind::InvalidAudience) => "is meant for another audience".into(),
                Err(ErrorKind::MissingRequiredClaim(name)) => format!("lacks the claim `{name}`"),
                Err(_) => why,
            };
        }
        Err(refused(&why))
    }

    fn read(&self, claims: &Value) -> Result<Person, ApiError> {
        let Oidc { user_claim, actors, roles, .. } = &self.config;
        let user = claim(claims, user_claim)
            .as_str()
            .filter(|it| !it.is_empty() && !it.contains(char::is_control));
        let user = user.ok_or_else(|| {
            Kind::Unauthorized.because(format!("This token names no user in `{user_claim}`."))
        })?;
        // Many issuers let anyone enter any address.
        if user_claim == "email"
            && [json!(false), json!("false")].contains(&claims["email_verified"])
        {
            return Err(Kind::Forbidden.because("This token's e-mail address is not verified."));
        }
        let mut person =
            Person { user: user.to_owned(), actors: actors.clone(), approver: false, admin: false };
        for role in roles.iter().filter(|role| has(claims, role)) {
            let new = Vec::from_iter(role.actors.iter().filter(|it| !person.actors.contains(it)));
            person.actors.extend(new);
            person.approver |= role.approver;
            person.admin |= role.admin;
        }
        if person.actors.is_empty() && !person.approver && !person.admin {
            return Err(
                Kind::Forbidden.because("This token has none of the `roles` in skillhost.yaml.")
            );
        }
        Ok(person)
    }

    /// RFC 9728's description of `/mcp`. `authority` is the request's, and has been checked.
    pub fn metadata(&self, authority: &str) -> Value {
        let mut metadata = json!({
            "resource": self.resource(authority),
            "authorization_servers": [self.config.issuer],
            "bearer_methods_supported": ["header"],
        });
        if !self.config.scopes.is_empty() {
            metadata["scopes_supported"] = json!(self.config.scopes);
        }
        metadata
    }

    /// The `WWW-Authenticate` of a 401, by which a client finds where to sign in.
    pub fn challenge(&self, authority: &str, had_token: bool) -> String {
        let origin =
            self.resource(authority).parse().map(|it: url::Url| it.origin().ascii_serialization());
        let mut challenge =
            format!(r#"Bearer resource_metadata="{}{METADATA}/mcp""#, origin.unwrap_or_default());
        if !self.config.scopes.is_empty() {
            challenge += &format!(", scope={}", json!(self.config.scopes.join(" ")));
        }
        challenge + if had_token { r#", error="invalid_token""# } else { "" }
    }

    fn resource(&self, authority: &str) -> String {
        let Oidc { resource, audience, .. } = &self.config;
        let as_url =
            Some(audience).filter(|it| it.starts_with("https://") || it.starts_with("http://"));
        resource.as_ref().or(as_url).cloned().unwrap_or_else(|| format!("http://{authority}/mcp"))
    }
}

/// A name may have dots of its own, as those that are URLs do.
fn claim<'c>(claims: &'c Value, name: &str) -> &'c Value {
    claims.get(name).unwrap_or_else(|| name.split('.').fold(claims, |within, key| &within[key]))
}

fn has(claims: &Value, Role { claim: name, value: wanted, .. }: &Role) -> bool {
    match claim(claims, name) {
        Value::String(words) if matches!(&**name, "scope" | "scp") => {
            words.split(' ').any(|it| it == wanted)
        }
        Value::String(text) => text == wanted,
        Value::Array(items) => items.iter().any(|it| it == wanted),
        Value::Null | Value::Object(_) => false,
        other => wanted.parse().is_ok_and(|wanted: Value| wanted == *other),
    }
}
