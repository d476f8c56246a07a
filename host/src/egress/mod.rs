//! The one gate through which guests' requests leave.
//!
//! Every hop is checked against the skill's network and gets only the secrets that are meant for
//! it. No reply gets back with a secret in it.

mod address;
mod client;
mod hop;
mod swap;

use std::borrow::Cow;
use std::time::Duration;

use bytes::BytesMut;
use http::header::{CONTENT_LENGTH, LOCATION, RETRY_AFTER};
use http::{Method, StatusCode};
use url::Url;

use self::client::Clients;
pub(crate) use self::client::install_crypto;
use self::hop::Hop;
use self::swap::Swap;
use crate::permissions::{Network, Reach};
use crate::secrets::{Scrubber, Secret};
use crate::services::{HttpRequest, HttpResponse, Refusal, RefusalKind};

/// Bodies are buffered, in either direction. This is far more than a model can read.
const MAX_BODY_BYTES: usize = 16 << 20;
/// As in curl's and Go's clients, enough for any sign-in flow.
const MAX_REDIRECTS: usize = 10;
/// The pauses before each retry: enough to outlast a stale connection or a restarting proxy.
const RETRY_PAUSES: [Duration; 2] = [Duration::from_millis(50), Duration::from_millis(250)];

/// Shared by all calls, so that they share connections.
#[derive(Default)]
pub(crate) struct Gate {
    clients: Clients,
}

/// What one call may reach, and with which secrets.
pub(crate) struct Egress<'a> {
    pub network: &'a Network,
    pub secrets: &'a [Secret],
    pub traceparent: Option<&'a str>,
}

impl Gate {
    pub fn new() -> Self {
        Self::default()
    }

    pub async fn send(
        &self,
        request: HttpRequest,
        egress: &Egress<'_>,
    ) -> Result<HttpResponse, Refusal> {
        if request.body.len() > MAX_BODY_BYTES {
            return Err(too_large("request"));
        }
        let follow_redirects = request.follow_redirects;
        let mut hop = Hop::first(request, egress.traceparent)?;
        let mut swap = Swap::new(egress.secrets);
        for _ in 0..=MAX_REDIRECTS {
            let response = self.exchange(&hop, egress.network, &mut swap).await?;
            let location = response.headers.iter().find(|(name, _)| name == LOCATION.as_str());
            match location {
                // The location is already scrubbed, so a secret cannot ride along in it.
                Some((_, to)) if follow_redirects && hop::is_redirect(response.status) => {
                    hop.redirect(response.status, to)?;
                }
                _ => return Ok(response),
            }
        }
        let message = format!("gave up after {MAX_REDIRECTS} redirects, at {}", hop.origin());
        Err(Refusal::new(RefusalKind::Unreachable, message))
    }

    async fn exchange(
        &self,
        hop: &Hop,
        network: &Network,
        swap: &mut Swap<'_>,
    ) -> Result<HttpResponse, Refusal> {
        let client = self.clients.get(&hop.url, reach(&hop.url, network)?).await?;
        let is_safe = matches!(hop.method, Method::GET | Method::HEAD);
        let mut pauses = RETRY_PAUSES.iter().filter(|_| is_safe);
        loop {
            let reply = client.execute(swap.request(hop)?).await;
            let reply = reply.map_err(|error| client::refusal(error, &hop.url));
            match pauses.next() {
                Some(pause) if is_transient(&reply) => tokio::time::sleep(*pause).await,
                _ => return read(reply?, hop, &swap.scrubber()).await,
            }
        }
    }
}

/// The gate's first check, for where nothing is really sent.
pub(crate) fn permit(url: &str, network: &Network) -> Result<Reach, Refusal> {
    reach(&hop::parse(url)?, network)
}

fn reach(url: &Url, network: &Network) -> Result<Reach, Refusal> {
    network.reach(url).ok_or_else(|| {
        let message = format!("{} is not in the skill's `permissions.network`", hop::origin(url));
        Refusal::new(RefusalKind::PermissionDenied, message)
    })
}

fn is_transient(reply: &Result<reqwest::Response, Refusal>) -> bool {
    match reply {
        // A server that names its own pause is left to the guest.
        Ok(response) => {
            !response.headers().contains_key(RETRY_AFTER)
                && matches!(
                    response.status(),
                    StatusCode::BAD_GATEWAY
                        | StatusCode::SERVICE_UNAVAILABLE
                        | StatusCode::GATEWAY_TIMEOUT
                )
        }
        Err(refusal) => refusal.kind == RefusalKind::Unreachable,
    }
}

async fn read(
    mut response: reqwest::Response,
    hop: &Hop,
    scrubber: &Scrubber,
) -> Result<HttpResponse, Refusal> {
    if response.content_length().is_some_and(|length| length > MAX_BODY_BYTES as u64) {
        return Err(too_large("response"));
    }
    let mut body = BytesMut::new();
    while let Some(chunk) = response.chunk().await.map_err(|e| client::refusal(e, &hop.url))? {
        if body.len() + chunk.len() > MAX_BODY_BYTES {
            return Err(too_large("response"));
        }
        body.extend_from_slice(&chunk);
    }
    let body = match scrubber.bytes(&body) {
        Cow::Owned(scrubbed) => {
            response.headers_mut().insert(CONTENT_LENGTH, scrubbed.len().into());
            scrubbed.into()
        }
        Cow::Borrowed(_) => body.freeze(),
    };
    let headers = response.headers().iter().map(|(name, value)| {
        let value = String::from_utf8_lossy(&scrubber.bytes(value.as_bytes())).into_owned();
        (scrubber.text(name.as_str()).into_owned(), value)
    });
    Ok(HttpResponse { status: response.status().as_u16(), headers: headers.collect(), body })
}

fn too_large(what: &str) -> Refusal {
    let message = format!("the {what} body is over {} MiB", MAX_BODY_BYTES >> 20);
    Refusal::new(RefusalKind::TooLarge, message)
}

fn invalid(message: impl Into<String>) -> Refusal {
    Refusal::new(RefusalKind::InvalidRequest, message)
}
