//! The one gate through which guests' requests leave.
//!
//! Every hop is checked against the skill's network and gets only the secrets that are meant for
//! it. No reply gets back with a secret in it.

mod address;
mod client;
mod coding;
mod echo;
mod hop;
mod issuer;
mod outbound;
mod reply;
mod spelling;
mod swap;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::time::Duration;

use http::header::{LOCATION, PROXY_AUTHENTICATE, RETRY_AFTER};
use http::{Method, StatusCode};

use self::client::Clients;
use self::echo::Echoes;
use self::hop::Hop;
use self::outbound::Proxy;
pub(crate) use self::outbound::{Outbound, install_crypto};
use self::reply::Reply;
use self::swap::Swap;
use crate::call::Effect;
use crate::permissions::{Network, Reach};
use crate::secrets::Secret;
use crate::services::{HttpRequest, HttpResponse, Refusal, RefusalKind};

/// Bodies are buffered, in either direction. This is far more than a model can read.
const MAX_BODY_BYTES: usize = 16 << 20;
/// As in curl's and Go's clients, enough for any sign-in flow.
const MAX_REDIRECTS: usize = 10;
/// The pauses before each retry: enough to outlast a stale connection or a restarting proxy.
const RETRY_PAUSES: [Duration; 2] = [Duration::from_millis(50), Duration::from_millis(250)];

/// Shared by all calls, so that they share connections.
pub(crate) struct Gate {
    clients: Clients,
}

/// What one call may reach, and with which secrets.
pub(crate) struct Egress<'a> {
    pub network: &'a Network,
    pub secrets: &'a [Secret],
    pub traceparent: Option<&'a str>,
}

/// What came of a request.
pub(crate) struct Trip {
    pub reply: Result<HttpResponse, Refusal>,
    /// `None` if no byte can have left, `Happened` if every hop that left was answered, and
    /// `Unknown` otherwise.
    pub effect: Effect,
    pub was_redirected: bool,
}

impl Gate {
    pub fn new(outbound: Arc<Outbound>) -> Self {
        Self { clients: Clients::new(outbound) }
    }

    /// Whoever drops this future must assume that the effect is unknown.
    pub async fn send(&self, request: HttpRequest, egress: &Egress<'_>) -> Trip {
        let mut journey = Journey {
            clients: &self.clients,
            network: egress.network,
            swap: Swap::new(egress.secrets),
            effect: Effect::None,
            was_redirected: false,
        };
        let reply = journey.follow(&request, egress.traceparent).await;
        let reply = reply.map_err(|refusal| journey.explain(refusal));
        Trip { reply, effect: journey.effect, was_redirected: journey.was_redirected }
    }
}

/// One request, through all of its redirects and retries.
struct Journey<'a> {
    clients: &'a Clients,
    network: &'a Network,
    swap: Swap<'a>,
    /// A hop starts only once the last was answered, and the answer to a retry stands for the
    /// attempts before it. So the latest attempt that left decides.
    effect: Effect,
    was_redirected: bool,
}

impl Journey<'_> {
    async fn follow(
        &mut self,
        request: &HttpRequest,
        traceparent: Option<&str>,
    ) -> Result<HttpResponse, Refusal> {
        let mut hop = Hop::first(request, traceparent)?;
        for _ in 0..=MAX_REDIRECTS {
            let reply = self.exchange(&hop).await?;
            let response = match self.echoes(&hop) {
                Some(echoes) => reply.scrubbed(echoes, &hop.url).await?,
                None => reply.untouched(),
            };
            let location = response.headers.iter().find(|(name, _)| name == LOCATION.as_str());
            match location {
                // The location is already scrubbed, so a secret cannot ride along in it.
                Some((_, to)) if request.follow_redirects && hop::is_redirect(response.status) => {
                    self.was_redirected = true;
                    hop.redirect(response.status, to)?;
                }
                _ => return Ok(response),
            }
        }
        let message = format!(
            "the request arrived, but the gate gave up after {MAX_REDIRECTS} redirects, at {}",
            hop.origin()
        );
        Err(Refusal::new(RefusalKind::OutcomeUnknown, message))
    }

    async fn exchange(&mut self, hop: &Hop) -> Result<Reply, Refusal> {
        let client = self.clients.get(&hop.url, admit(hop, self.network)?).await?;
        let is_relayed = self.relay(hop).is_some();
        let is_safe = matches!(hop.method, Method::GET | Method::HEAD);
        let mut pauses = RETRY_PAUSES.iter().filter(|_| is_safe);
        loop {
            let head = client.execute(self.swap.request(hop)?).await;
            match &head {
                Ok(head) if is_relayed && wants_proxy_login(head) => {
                    let message =
                        format!("{} is unreachable: the proxy wants a login", hop.origin());
                    return Err(Refusal::new(RefusalKind::Unreachable, message));
                }
                // This may be the proxy's word for a server that took the request and fell silent.
                Ok(head) if is_relayed && head.status().is_server_error() => {
                    self.effect = Effect::Unknown;
                }
                Ok(_) => self.effect = Effect::Happened,
                Err(error) if client::sent_nothing(error) => {}
                Err(_) => self.effect = Effect::Unknown,
            }
            if let Some(pause) = pauses.next().filter(|_| is_transient(&head)) {
                drop(head);
                tokio::time::sleep(*pause).await;
                continue;
            }
            let head = head.map_err(|error| {
                let mut refusal = client::refusal(error, &hop.url);
                if self.clients.outbound.proxy_for(&hop.url).is_some() {
                    refusal.message.insert_str(0, "through the proxy, ");
                }
                refusal
            })?;
            let reply = Reply::read(head, &hop.url).await;
            // A body that the gate declines is an answer still. One that breaks off is not.
            if reply.as_ref().is_err_and(|refusal| refusal.kind != RefusalKind::TooLarge) {
                self.effect = Effect::Unknown;
            }
            return reply;
        }
    }

    /// The proxy, if it reads this hop and may answer it itself. HTTPS passes in a tunnel.
    fn relay(&self, hop: &Hop) -> Option<&Proxy> {
        self.clients.outbound.proxy_for(&hop.url).filter(|_| hop.url.scheme() == "http")
    }

    fn echoes(&self, hop: &Hop) -> Option<Echoes> {
        let of_login = self.relay(hop).and_then(Proxy::echoes);
        self.swap.echoes(Some(&hop.url)).into_iter().chain(of_login).reduce(Echoes::and)
    }

    /// Makes what went wrong with the last attempt true of the whole request.
    fn explain(&self, Refusal { mut kind, mut message }: Refusal) -> Refusal {
        use RefusalKind::{InvalidRequest, OutcomeUnknown, PermissionDenied, Unreachable};
        if matches!(kind, Unreachable | PermissionDenied | InvalidRequest) {
            message += match self.effect {
                Effect::None => "",
                Effect::Happened => "; before that, the request had arrived",
                Effect::Unknown => "; before that, the request may have arrived",
            };
        }
        if kind == Unreachable && self.effect != Effect::None {
            kind = OutcomeUnknown;
        }
        if let Some(echoes) = self.swap.echoes(None) {
            message = echoes.text(&message);
        }
        Refusal { kind, message }
    }
}

/// Every check of the first hop that needs no I/O, for where nothing is really sent.
pub(crate) fn permit(request: &HttpRequest, network: &Network) -> Result<(), Refusal> {
    admit(&Hop::first(request, None)?, network).map(drop)
}

fn admit(hop: &Hop, network: &Network) -> Result<Reach, Refusal> {
    let reach = network.reach(&hop.url).ok_or_else(|| {
        let message = format!("{} is not in the skill's `permissions.network`", hop.origin());
        Refusal::new(RefusalKind::PermissionDenied, message)
    })?;
    client::check(&hop.url, reach)?;
    Ok(reach)
}

/// A proxy does not pass this header on from a server, so the answer is its own.
fn wants_proxy_login(head: &reqwest::Response) -> bool {
    head.status() == StatusCode::PROXY_AUTHENTICATION_REQUIRED
        && head.headers().contains_key(PROXY_AUTHENTICATE)
}

fn is_transient(head: &reqwest::Result<reqwest::Response>) -> bool {
    match head {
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
        Err(error) => client::is_transient(error),
    }
}

fn too_large(what: &str) -> Refusal {
    let message = format!("the {what} body is over {} MiB", MAX_BODY_BYTES >> 20);
    Refusal::new(RefusalKind::TooLarge, message)
}

fn invalid(message: impl Into<String>) -> Refusal {
    Refusal::new(RefusalKind::InvalidRequest, message)
}
