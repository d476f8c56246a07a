//! Pooled connections, which go only to the addresses that a grant covers.

use std::error::Error;
use std::net::IpAddr;
use std::time::Duration;

use reqwest::Client;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use tokio::sync::OnceCell;
use url::{Host, Url};

use super::address::is_public;
use super::hop::origin;
use super::invalid;
use crate::permissions::Reach;
use crate::services::{Refusal, RefusalKind};

/// Half of a call's default timeout, which leaves the guest time to report a dead server.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// A call's own timeout usually comes first. This suits a slow model behind a raised one.
const SILENCE_TIMEOUT: Duration = Duration::from_secs(120);
/// Idle connections hold descriptors, and servers close them after about a minute anyway.
const IDLE_TIMEOUT: Duration = Duration::from_secs(30);
const IDLE_PER_HOST: usize = 32;

/// Makes *ring* the process's TLS provider, unless it already has one.
#[expect(deprecated, reason = "ring lacks post-quantum key exchange, but builds in seconds")]
pub(crate) fn install_crypto() {
    _ = rustls::crypto::ring::default_provider().install_default();
}

/// One pool for each reach, so that a connection which one skill may open to a private address is
/// never lent to another. Plain HTTP has pools of its own, which need no root certificates.
#[derive(Default)]
pub(super) struct Clients([[OnceCell<Client>; 2]; 2]);

impl Clients {
    pub async fn get(&self, url: &Url, reach: Reach) -> Result<&Client, Refusal> {
        let public_only = reach == Reach::Public;
        let tls = url.scheme() == "https";
        let client = self.0[usize::from(public_only)][usize::from(tls)].get_or_try_init(|| async {
            // Reading the system's certificates takes milliseconds.
            anyhow::Ok(tokio::task::spawn_blocking(move || build(public_only, tls)).await??)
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

fn build(public_only: bool, tls: bool) -> reqwest::Result<Client> {
    install_crypto();
    let mut builder = Client::builder()
        // A proxy would resolve names out of the gate's sight.
        .no_proxy()
        .redirect(reqwest::redirect::Policy::none())
        .retry(reqwest::retry::never())
        .user_agent(concat!("skillhost/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(CONNECT_TIMEOUT)
        .read_timeout(SILENCE_TIMEOUT)
        .pool_idle_timeout(IDLE_TIMEOUT)
        .pool_max_idle_per_host(IDLE_PER_HOST);
    if public_only {
        builder = builder.dns_resolver(PublicResolver);
    }
    if !tls {
        builder = builder.tls_certs_only([]);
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

/// Connecting covers the look-up and the TLS handshake.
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
