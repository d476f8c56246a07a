//! Access tokens by OAuth's client credentials.
//!
//! Invariant: there is one fetch at a time, which all callers share, and which goes on if they
//! leave. A token that still works is used while the next is fetched.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use futures::FutureExt;
use futures::future::{BoxFuture, Shared};
use http::StatusCode;
use http::header::{ACCEPT, CONTENT_TYPE};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::time::Instant;
use url::form_urlencoded::{Serializer, byte_serialize};

use crate::config::OAuth;
use crate::egress::Outbound;
use crate::text::one_line;

/// For an issuer that names no lifetime. A 401 ends it sooner.
const DEFAULT_LIFETIME: Duration = Duration::from_secs(3600);
const MAX_LIFETIME: Duration = Duration::from_secs(86_400);
/// The parts of a lifetime after which the next token is fetched, and this one no longer used.
const RENEW_AFTER: f64 = 0.75;
const USE_UNTIL: f64 = 0.95;
/// An issuer that is down is not asked by every call.
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(500);

type Fetch = Shared<BoxFuture<'static, Result<String, String>>>;

pub(super) struct Tokens {
    pub oauth: OAuth,
    client_secret: String,
    outbound: Arc<Outbound>,
    /// Issuers must take the login in a header, but some take it only in the form.
    wants_form: AtomicBool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    token: Option<Token>,
    fetch: Option<Fetch>,
    failure: Option<(Instant, String)>,
}

struct Token {
    value: String,
    asked_at: Instant,
    lifetime: Duration,
}

impl Token {
    fn is_within(&self, part: f64) -> bool {
        self.asked_at.elapsed() < self.lifetime.mul_f64(part)
    }
}

impl Tokens {
    pub fn new(oauth: OAuth, client_secret: String, outbound: Arc<Outbound>) -> Self {
        Self { oauth, client_secret, outbound, wants_form: false.into(), state: Mutex::default() }
    }

    pub fn last(&self) -> Option<String> {
        self.state.lock().token.as_ref().map(|token| token.value.clone())
    }

    pub fn discard(&self, value: &str) {
        self.state.lock().token.take_if(|token| token.value == value);
    }

    /// Fails with a clause.
    pub async fn current(self: &Arc<Self>) -> Result<String, String> {
        let fetch = {
            let State { token, fetch, failure } = &mut *self.state.lock();
            failure.take_if(|(at, _)| at.elapsed() > PAUSE_AFTER_FAILURE);
            if fetch.is_none()
                && failure.is_none()
                && !token.as_ref().is_some_and(|it| it.is_within(RENEW_AFTER))
            {
                let task = tokio::spawn(self.clone().renew());
                *fetch =
                    Some(task.map(|it| it.map_err(|error| error.to_string())?).boxed().shared());
            }
            if let Some(token) = token.as_ref().filter(|it| it.is_within(USE_UNTIL)) {
                return Ok(token.value.clone());
            }
            fetch.clone().ok_or_else(|| failure.clone().map(|(_, why)| why).unwrap_or_default())?
        };
        fetch.await
    }

    async fn renew(self: Arc<Self>) -> Result<String, String> {
        let fetched = self.fetch().await;
        let mut state = self.state.lock();
        state.fetch = None;
        match fetched {
            Ok(token) => Ok(state.token.insert(token).value.clone()),
            Err(why) => {
                tracing::warn!("no token from {}: {why}", self.oauth.token_url);
                Err(state.failure.insert((Instant::now(), why)).1.clone())
            }
        }
    }

    async fn fetch(&self) -> Result<Token, String> {
        let (asked_at, in_form) = (Instant::now(), self.wants_form.load(Relaxed));
        let (mut status, mut reply) = self.ask(in_form).await?;
        if matches!(status, StatusCode::BAD_REQUEST | StatusCode::UNAUTHORIZED)
            && let Ok(other) = self.ask(!in_form).await
            && other.0.is_success()
        {
            self.wants_form.store(!in_form, Relaxed);
            (status, reply) = other;
        }
        let Some(value) =
            reply["access_token"].as_str().filter(|it| status.is_success() && super::is_sound(it))
        else {
            // Its description is left out, since that may quote the login.
            let error = reply["error"]
                .as_str()
                .filter(|it| !it.contains(&self.client_secret))
                .unwrap_or("no token");
            return Err(format!(
                "its issuer answered {} ({})",
                status.as_u16(),
                one_line(error, 64)
            ));
        };
        // Some issuers write the number as a string.
        let seconds =
            reply["expires_in"].as_f64().or_else(|| reply["expires_in"].as_str()?.parse().ok());
        let lifetime =
            seconds.and_then(|it| Duration::try_from_secs_f64(it).ok()).filter(|it| !it.is_zero());
        Ok(Token {
            value: value.to_owned(),
            asked_at,
            lifetime: lifetime.unwrap_or(DEFAULT_LIFETIME).min(MAX_LIFETIME),
        })
    }

    async fn ask(&self, in_form: bool) -> Result<(StatusCode, Value), String> {
        let OAuth { token_url, client_id, scope, audience, resource, .. } = &self.oauth;
        let login = [("client_id", client_id), ("client_secret", &self.client_secret)];
        let wanted = [("scope", scope), ("audience", audience), ("resource", resource)];
        let form = Serializer::new(String::new())
            .append_pair("grant_type", "client_credentials")
            .extend_pairs(
                wanted.into_iter().filter_map(|(key, value)| Some((key, value.as_ref()?))),
            )
            .extend_pairs(login.into_iter().filter(|_| in_form))
            .finish();
        let [id, secret] = login.map(|(_, it)| String::from_iter(byte_serialize(it.as_bytes())));
        let request = |client: &reqwest::Client| {
            let request = client.post(token_url).header(ACCEPT, "application/json");
            let request =
                request.header(CONTENT_TYPE, "application/x-www-form-urlencoded").body(form);
            if in_form { request } else { request.basic_auth(id, Some(secret)) }
        };
        self.outbound.ask_issuer(token_url, request).await
    }
}
