//! An issuer's public keys, as they rotate.
//!
//! Invariant: a token whose key is known never waits for the issuer, and tokens with unknown keys
//! cannot make this host flood it.

use std::sync::Arc;
use std::time::Duration;

use jsonwebtoken::jwk::{Jwk, PublicKeyUse};
use jsonwebtoken::{DecodingKey, Header};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::time::{Instant, sleep_until};

use crate::config::confidential_url;
use crate::egress::Outbound;

/// How long a key that the issuer has withdrawn may go on working, while the issuer answers.
const FRESH_FOR: Duration = Duration::from_secs(300);
/// The least time from one look at the issuer to the next.
const PAUSE: Duration = Duration::from_secs(1);

pub(super) struct Keys {
    issuer: String,
    outbound: Arc<Outbound>,
    known: Mutex<Known>,
    turn: Arc<tokio::sync::Mutex<()>>,
}

#[derive(Default)]
struct Known {
    /// Each with its id.
    keys: Vec<(Option<String>, DecodingKey)>,
    /// When the latest look began, and what went wrong with it.
    look: Option<(Instant, Option<String>)>,
}

impl Keys {
    pub fn new(issuer: String, outbound: Arc<Outbound>) -> Self {
        Self { issuer, outbound, known: Mutex::default(), turn: Arc::default() }
    }

    /// Those that may have signed it. Fails if the issuer would have to say, and does not.
    pub async fn for_header(self: &Arc<Self>, header: &Header) -> Result<Vec<DecodingKey>, String> {
        let (since, matching) = (Instant::now(), || {
            let known = self.known.lock();
            let named =
                known.keys.iter().filter(|(id, _)| header.kid.is_none() || *id == header.kid);
            Vec::from_iter(named.map(|(_, key)| key.clone()))
        });
        let keys = matching();
        if !keys.is_empty() {
            let is_stale =
                self.known.lock().look.as_ref().is_some_and(|(at, _)| at.elapsed() > FRESH_FOR);
            if is_stale && let Ok(turn) = self.turn.clone().try_lock_owned() {
                tokio::spawn(self.clone().look(turn));
            }
            return Ok(keys);
        }
        let turn = self.turn.clone().lock_owned().await;
        // Only a look that began after the token came is sure to have seen its key.
        if matching().is_empty()
            && self.known.lock().look.as_ref().is_none_or(|(at, _)| *at < since)
        {
            // A task, since this caller may leave while others wait for the same look.
            _ = tokio::spawn(self.clone().look(turn)).await;
        }
        match (matching(), &self.known.lock().look) {
            (keys, Some((_, Some(why)))) if keys.is_empty() => Err(why.clone()),
            (keys, _) => Ok(keys),
        }
    }

    async fn look(self: Arc<Self>, _turn: tokio::sync::OwnedMutexGuard<()>) {
        let earliest = self.known.lock().look.as_ref().map(|(at, _)| *at + PAUSE);
        sleep_until(earliest.unwrap_or_else(Instant::now)).await;
        let (began, fetched) = (Instant::now(), self.fetch().await);
        let mut known = self.known.lock();
        let fault = fetched.map(|keys| known.keys = keys).err();
        fault.iter().for_each(|why| tracing::warn!("no keys from {}: {why}", self.issuer));
        known.look = Some((began, fault));
    }

    async fn fetch(&self) -> Result<Vec<(Option<String>, DecodingKey)>, String> {
        let about = self
            .get(&format!("{}/.well-known/openid-configuration", self.issuer.trim_end_matches('/')))
            .await?;
        if about["issuer"] != self.issuer {
            return Err(format!(
                "its issuer calls itself {}, which `oidc.issuer` must match exactly",
                about["issuer"]
            ));
        }
        let url = about["jwks_uri"].as_str().and_then(|url| confidential_url(url).ok());
        let set = self.get(url.ok_or("its issuer has no `jwks_uri` with https")?.as_str()).await?;
        // A key of an unknown kind must not take the others with it.
        let keys = set["keys"].as_array().into_iter().flatten().filter_map(|key| {
            let key: Jwk = serde_json::from_value(key.clone()).ok()?;
            let signs =
                key.common.public_key_use.as_ref().is_none_or(|it| *it == PublicKeyUse::Signature);
            Some((key.common.key_id.clone(), DecodingKey::from_jwk(&key).ok().filter(|_| signs)?))
        });
        Some(Vec::from_iter(keys))
            .filter(|it| !it.is_empty())
            .ok_or_else(|| "its issuer has no key for signatures".into())
    }

    async fn get(&self, url: &str) -> Result<Value, String> {
        match self.outbound.ask_issuer(url, |client| client.get(url)).await? {
            (status, reply) if status.is_success() => Ok(reply),
            (status, _) => Err(format!("its issuer answered {}", status.as_u16())),
        }
    }
}
