//! A secret has its current value, and only in the calls that declare it and are granted it.
//!
//! `grants` says which secrets a call has, and fills in those from the environment. This gives the
//! others their values.

mod oauth;

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use url::Url;

use self::oauth::Tokens;
use crate::call::{ErrorKind, Failure, Lent};
use crate::config::{Config, OAuth, SecretSource};
use crate::egress::Outbound;
use crate::secrets::{Pending, Secret};
use crate::services::{HttpRequest, Refusal, RefusalKind};
use crate::{catalog, yaml};

const MAX_BYTES: usize = Lent::MAX_BYTES;

pub(crate) struct Credentials {
    outbound: Arc<Outbound>,
    /// By the secret's name.
    tokens: Mutex<HashMap<String, Arc<Tokens>>>,
}

/// The OAuth tokens for one request.
#[derive(Default)]
pub(crate) struct Outfit {
    pub tokens: Vec<Secret>,
    /// Those that it carries and that were fetched before it, so that they may have been revoked.
    aged: Vec<(Arc<Tokens>, String)>,
}

impl Credentials {
    pub fn new(outbound: Arc<Outbound>) -> Self {
        Self { outbound, tokens: Mutex::default() }
    }

    /// A value that was passed over would leave its caller thinking that it is in use.
    pub fn check_lent(lent: &Lent, config: &Config) -> Result<(), Failure> {
        for (place, (name, value)) in lent.iter().enumerate() {
            let fault = if place == Lent::MAX_SECRETS {
                format!("A call may have at most {place} secrets.")
            } else if config.secrets.get(name.as_str()) != Some(&SecretSource::Caller) {
                // Its name is not quoted, since that may be its value in the wrong place.
                let known = config.secrets.iter().filter(|it| *it.1 == SecretSource::Caller);
                let known = Vec::from_iter(known.map(|(name, _)| &**name)).join(", ");
                format!(
                    "This call has a secret that is not `from: caller` in skillhost.yaml. Those that are: [{known}]."
                )
            } else if !is_sound(value) {
                format!(
                    "The secret {name} must be 1 to {MAX_BYTES} bytes, with no control characters."
                )
            } else {
                continue;
            };
            return Err(Failure::new(ErrorKind::InvalidArguments, fault));
        }
        Ok(())
    }

    /// The value that a caller or a file has for it. A token is fetched only when a request needs it.
    pub fn at_hand(
        Pending { secret, source, .. }: &Pending,
        lent: &Lent,
    ) -> Result<Option<Secret>, Failure> {
        let name = secret.name();
        Ok(match source {
            SecretSource::Environment | SecretSource::OAuth(_) => None,
            SecretSource::Caller => {
                Some(secret.lent(lent.get(name).ok_or_else(|| unsent(name))?.into()))
            }
            SecretSource::File(path) => Some(secret.with_value(read(path).map_err(|why| {
                let message = format!("The host cannot read the secret {name}.");
                Failure::new(ErrorKind::Unavailable, message)
                    .with_detail(format!("{}: {why}", path.display()))
            })?)),
        })
    }

    /// Each token of `pending` that the request carries. Any other token that is at
    /// hand comes too, so that it is taken out of the reply.
    pub async fn outfit(
        &self,
        pending: &[Pending],
        request: &HttpRequest,
    ) -> Result<Outfit, Refusal> {
        let mut outfit = Outfit::default();
        for Pending { secret, source, login } in pending {
            let SecretSource::OAuth(oauth) = source else { continue };
            let tokens = self.tokens_of(secret.name(), oauth, login);
            let known = tokens.last();
            let token = if carries(request, secret) {
                let token = tokens.current().await.map_err(|why| {
                    Refusal::new(
                        RefusalKind::Unreachable,
                        format!("there is no token for {}: {why}", secret.name()),
                    )
                })?;
                outfit
                    .aged
                    .extend(known.filter(|known| *known == token).map(|known| (tokens, known)));
                Some(token)
            } else {
                known
            };
            outfit.tokens.extend(token.map(|token| secret.with_value(token)));
        }
        Ok(outfit)
    }

    fn tokens_of(&self, name: &str, oauth: &OAuth, login: &str) -> Arc<Tokens> {
        let mut all = self.tokens.lock();
        if let Some(tokens) = all.get(name).filter(|tokens| tokens.oauth == *oauth) {
            return tokens.clone();
        }
        let tokens = Arc::new(Tokens::new(oauth.clone(), login.to_owned(), self.outbound.clone()));
        all.insert(name.to_owned(), tokens.clone());
        tokens
    }
}

impl Outfit {
    /// After a 401. Says whether the request could now go with another token.
    pub fn discard(self) -> bool {
        self.aged.iter().for_each(|(tokens, token)| tokens.discard(token));
        !self.aged.is_empty()
    }
}

fn unsent(name: &str) -> Failure {
    let message =
        format!("This skill needs the secret {name} from its caller, and the call has none.");
    let advice = format!("send it under `secrets`, or set the variable and add `--secret {name}`");
    Failure::new(ErrorKind::PermissionDenied, message).with_detail(advice)
}

fn carries(request: &HttpRequest, secret: &Secret) -> bool {
    // In a Basic login, the placeholder is encoded.
    let has_it = |text: &str| {
        text.contains(secret.placeholder())
            || text.get(..6).is_some_and(|it| it.eq_ignore_ascii_case("basic "))
    };
    Url::parse(&request.url).is_ok_and(|url| secret.is_for(&url))
        && (has_it(&request.url) || request.headers.iter().any(|(_, value)| has_it(value)))
}

fn is_sound(value: &str) -> bool {
    (1..=MAX_BYTES).contains(&value.len()) && !value.contains(char::is_control)
}

fn read(path: &Path) -> Result<String, String> {
    let bytes =
        catalog::read_file(path, 2 * MAX_BYTES as u64).map_err(|error| error.to_string())?;
    let value = yaml::decode(&bytes)?.trim().to_owned();
    if is_sound(&value) {
        Ok(value)
    } else {
        Err("it must hold the value alone, on one line".to_owned())
    }
}
