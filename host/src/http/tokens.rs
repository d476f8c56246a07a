//! Who is at the door.

use std::sync::Arc;

use axum::http::{HeaderMap, header};
use schemars::JsonSchema;
use serde::Serialize;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use super::error::{ApiError, Kind};
use super::oidc::{Person, SignIn};
use crate::call::Actor;
use crate::config::{Oidc, Token};
use crate::error::Error;

/// Shorter tokens can be guessed, since wrong guesses are not slowed down.
const ADVISED_LENGTH: usize = 16;

pub(super) struct Tokens {
    /// Digests, so that a comparison takes the same time whatever a token's length.
    known: Vec<([u8; 32], Arc<Holder>)>,
    /// Whom a request without a token counts as, if it is let in.
    anonymous: Option<Arc<Holder>>,
    pub sign_in: Option<SignIn>,
}

/// What a request's token lets it do.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[schemars(rename = "Token")]
pub(super) struct Holder {
    /// Null for a request without a token.
    pub name: Option<String>,
    /// The user of all its calls, if it is a JWT.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user: Option<String>,
    /// The first is the default.
    pub actors: Vec<Actor>,
    pub admin: bool,
    /// It may list, approve and deny the calls that wait for consent, as an admin always may.
    pub approver: bool,
}

/// Whom a route is for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Access {
    /// Any token, or none if none is configured.
    Caller,
    /// An approver, or an admin.
    Approver,
    Admin,
}

impl Tokens {
    pub fn configured(
        tokens: &[Token],
        sign_in: Option<SignIn>,
        env: impl Fn(&str) -> Option<String>,
    ) -> Result<Self, Error> {
        let mut known = Vec::new();
        for Token { name, env: variable, actors, admin, approver } in tokens {
            let invalid = |fault| Error::Invalid(format!("the token `{name}`: {variable} {fault}"));
            let value = env(variable).unwrap_or_default();
            // A value that was read from a file often ends in a line break.
            let value = value.trim();
            if value.is_empty() {
                return Err(invalid("is not set; `openssl rand -hex 32` makes a good value"));
            }
            if !value.bytes().all(|byte| byte.is_ascii_graphic()) {
                return Err(invalid("must hold printable ASCII with no spaces"));
            }
            if known.iter().any(|(other, _)| *other == digest(value)) {
                return Err(invalid("has the same value as another token; give each its own"));
            }
            if value.len() < ADVISED_LENGTH {
                tracing::warn!("the token `{name}` is short enough to guess; use a longer one");
            }
            let actors = if actors.is_empty() { vec![Actor::Model] } else { actors.clone() };
            let holder = Holder {
                user: None,
                name: Some(name.clone()),
                actors,
                admin: *admin,
                approver: *approver,
            };
            known.push((digest(value), Arc::new(holder)));
        }
        Ok(Self { known, anonymous: None, sign_in })
    }

    /// For loopback only: anyone is `model`, and the fresh token that is returned is an admin.
    pub fn open() -> (Self, Option<String>) {
        let anonymous = Holder {
            user: None,
            name: None,
            actors: vec![Actor::Model],
            admin: false,
            approver: false,
        };
        Self::fresh("console", Some(Arc::new(anonymous)))
    }

    /// Only the fresh token that is returned gets in, as an admin. Its name is the same in each
    /// run, since idempotency keys belong to that.
    pub fn private() -> (Self, Option<String>) {
        Self::fresh("parent", None)
    }

    fn fresh(name: &str, anonymous: Option<Arc<Holder>>) -> (Self, Option<String>) {
        let token = hex::encode(rand::random::<[u8; 24]>());
        let others = [Actor::Human, Actor::Agent, Actor::Application, Actor::Harness];
        let actors = [Actor::Model].into_iter().chain(others).collect();
        let name = Some(name.to_owned());
        let admin = Holder { user: None, name, actors, admin: true, approver: false };
        let known = vec![(digest(&token), Arc::new(admin))];
        (Self { known, anonymous, sign_in: None }, Some(token))
    }

    pub async fn holder(&self, headers: &HeaderMap) -> Result<Arc<Holder>, ApiError> {
        let expected = || Kind::Unauthorized.because("Send `Authorization: Bearer TOKEN`.");
        let Some(value) = headers.get(header::AUTHORIZATION) else {
            return self.anonymous.clone().ok_or_else(expected);
        };
        let (_, token) = (value.to_str().ok())
            .and_then(|value| value.split_once(' '))
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
            .ok_or_else(expected)?;
        let sent = digest(token.trim());
        let mut found = None;
        for (digest, holder) in &self.known {
            if bool::from(digest.ct_eq(&sent)) {
                found = Some(holder);
            }
        }
        if let Some(sign_in) = self.sign_in.as_ref().filter(|_| found.is_none())
            && let Some(Person { user, actors, approver, admin }) =
                sign_in.person(token.trim()).await?
        {
            let name = Some(format!("{}{user}", Oidc::HOLDER));
            return Ok(Arc::new(Holder { name, user: Some(user), actors, admin, approver }));
        }
        found.cloned().ok_or_else(|| Kind::Unauthorized.because("This server has no such token."))
    }
}

impl Holder {
    pub fn actor(&self, asked: Option<Actor>) -> Result<Actor, ApiError> {
        match asked.or(self.actors.first().copied()) {
            None => {
                Err(Kind::Forbidden.because("This token has no `actors`, and so makes no calls."))
            }
            Some(actor) if self.actors.contains(&actor) => Ok(actor),
            Some(actor) => Err(Kind::Forbidden.because(format!(
                "Acting as `{actor}` takes a token that has it in its `actors` in skillhost.yaml."
            ))),
        }
    }

    pub fn user(&self, asked: Option<String>) -> Result<Option<String>, ApiError> {
        match (&self.user, asked) {
            (Some(own), Some(asked)) if *own != asked => {
                let message = "This token names its user; leave `user` and `Skillhost-User` out.";
                Err(Kind::Forbidden.because(message))
            }
            (own, asked) => Ok(own.clone().or(asked)),
        }
    }

    pub fn require(&self, access: Access) -> Result<(), ApiError> {
        let (has_it, keys) = match access {
            Access::Caller => return Ok(()),
            Access::Approver => (self.approver || self.admin, "`approver: true` or `admin: true`"),
            Access::Admin => (self.admin, "`admin: true`"),
        };
        match &self.name {
            _ if has_it => Ok(()),
            Some(name) => Err(Kind::Forbidden
                .because(format!("This takes a token with {keys}, and `{name}` is not one."))),
            None => Err(Kind::Unauthorized
                .because("This takes the admin token in the console link that `serve` printed.")),
        }
    }

    /// What the history of a rollout or an approval calls this holder.
    pub fn who(&self) -> &str {
        self.name.as_deref().unwrap_or_default()
    }
}

fn digest(token: &str) -> [u8; 32] {
    Sha256::digest(token).into()
}
