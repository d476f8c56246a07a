//! Pooled connections, which go only to the addresses that a grant covers.

use std::error::Error;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::{Client, ClientBuilder};
use tokio::sync::OnceCell;
use url::{Host, Url};

use super::address::is_public;
use super::hop::origin;
use super::invalid;
use super::outbound::Outbound;
use crate::permissions::Reach;
use crate::services::{Refusal, RefusalKind};

/// Half of a call's default timeout, which leaves the guest time to report a dead server.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// Idle connections hold descriptors, and servers close them after about a minute anyway.
const IDLE_TIMEOUT: Duration = Duration::from_secs(30);
const IDLE_PER_HOST: usize = 32;

/// One pool for each way, so that a connection which one skill may open to a private address is
/// never lent to another. Plain HTTP has pools of its own, which need no root certificates.
pub(super) struct Clients {
    pub outbound: Arc<Outbound>,
    pools: [[OnceCell<Client>; 2]; 3],
}

#[derive(Clone, Copy, PartialEq)]
enum Way {
    ToAnyAddress,
    ToPublicAddresses,
    /// The proxy resolves the name, so which addresses it may have is for the proxy to check.
    ThroughProxy,
}

impl Clients {
    pub fn new(outbound: Arc<Outbound>) -> Self {
        Self { outbound, pools: Default::default() }
    }

    pub async fn get(&self, url: &Url, reach: Reach) -> Result<&Client, Refusal> {
        let (proxy, tls) = (self.outbound.proxy_for(url), url.scheme() == "https");
        let way = match (proxy, reach) {
            (Some(_), _) => Way::ThroughProxy,
            (None, Reach::Public) => Way::ToPublicAddresses,
            (None, Reach::Named) => Way::ToAnyAddress,
        };
        let client = self.pools[way as usize][usize::from(tls)].get_or_try_init(|| async {
            let builder = self.outbound.guest_client(proxy, tls)?;
            // Reading the system's certificates takes milliseconds.
            anyhow::Ok(tokio::task::spawn_blocking(move || build(builder, way)).await??)
        });
        client.await.map_err(|error| {
            Refusal::new(RefusalKind::Unreachable, format!("TLS could not be set up: {error:#}"))
        })
    }
}

/// What can be told from the URL alone. No client may be given one that fails this.
pub(super) fn check(url: &Url, reach: Reach) -> Result<(), Refusal> {
    // An address in the URL never reaches the resolver.
    let literal = match url.host() {
        Some(Host::Ipv4(address)) => Some(IpAddr::from(address)),
        Some(Host::Ipv6(address)) => Some(IpAddr::from(address)),
        _ => None,
    };
    if reach == Reach::Public && literal.is_some_and(|address| !is_public(address)) {
        return Err(not_public(url));
    }
    match http::Uri::try_from(url.as_str()) {
        Ok(_) => Ok(()),
        Err(error) => Err(invalid(format!("the URL is malformed: {error}"))),
    }
}

/// Silence has no limit here: the call's own timeout drops the request.
fn build(builder: ClientBuilder, way: Way) -> reqwest::Result<Client> {
    let mut builder = builder
        .redirect(reqwest::redirect::Policy::none())
        .retry(reqwest::retry::never())
        .connect_timeout(CONNECT_TIMEOUT)
        .pool_idle_timeout(IDLE_TIMEOUT)
        .pool_max_idle_per_host(IDLE_PER_HOST);
    if way == Way::ToPublicAddresses {
        builder = builder.dns_resolver(PublicResolver);
    }
    builder.build()
}

/// The client connects to exactly the addresses that this returns, so a name cannot change its
/// answer between the check and the connection.
struct PublicResolver;

#[derive(Debug, thiserror::Error)]
#[error("the name has no public address")]
struct NotPublic;

impl Resolve for PublicResolver {
    fn resolve(&self, name: Name) -> Resolving {
        Box::pin(async move {
            let found = tokio::net::lookup_host((name.as_str(), 0)).await?;
            let public: Vec<_> = found.filter(|address| is_public(address.ip())).collect();
            if public.is_empty() {
                return Err(NotPublic.into());
            }
            Ok(Box::new(public.into_iter()) as Addrs)
        })
    }
}

/// Connecting covers the look-up, a proxy's tunnel and the TLS handshake.
///
/// The pool replaces a connection that it finds closed before writing to it. One that the server
/// closes at that very moment looks like a server that read the request and then failed.
pub(super) fn sent_nothing(error: &reqwest::Error) -> bool {
    error.is_connect() || error.is_builder()
}

/// A second wait would leave the guest no time to report the first.
pub(super) fn is_transient(error: &reqwest::Error) -> bool {
    !(error.is_timeout() || error.is_builder() || root_cause(error).is::<NotPublic>())
}

pub(super) fn refusal(error: reqwest::Error, url: &Url) -> Refusal {
    // Its URL may hold a secret.
    let error = error.without_url();
    let (cause, origin) = (root_cause(&error), origin(url));
    if cause.is::<NotPublic>() {
        return not_public(url);
    }
    if error.is_builder() {
        return invalid(format!("the request is malformed: {cause}"));
    }
    let (kind, what) = match (sent_nothing(&error), error.is_timeout()) {
        // The Python SDK knows these words, and raises `ConnectTimeout` for them.
        (true, true) => (RefusalKind::Unreachable, "is unreachable: connecting timed out".into()),
        (true, false) => (RefusalKind::Unreachable, format!("is unreachable: {cause}")),
        (false, true) => {
            (RefusalKind::Timeout, "did not answer in time; the request may have arrived".into())
        }
        (false, false) => (
            RefusalKind::OutcomeUnknown,
            format!("gave no whole answer ({cause}); the request may have arrived"),
        ),
    };
    Refusal::new(kind, format!("{origin} {what}"))
}

fn root_cause(error: &reqwest::Error) -> &(dyn Error + 'static) {
    let mut cause: &(dyn Error + 'static) = error;
    while let Some(source) = cause.source() {
        cause = source;
    }
    cause
}

fn not_public(url: &Url) -> Refusal {
    let message = format!(
        "{} is not a public address; to reach it, name it in `permissions.network` and in the grant",
        origin(url)
    );
    Refusal::new(RefusalKind::PermissionDenied, message)
}
