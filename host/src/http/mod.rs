//! The HTTP door: `/v1`, `/mcp`, `/metrics`, `/healthz`, `/readyz` and the console.
//!
//! A request passes the limit on connections, the `Host` and `Origin` check, its token, the limit
//! on requests and the limit on bodies, in that order. What a call may do is not decided here.

mod api;
mod connections;
mod console;
mod endpoint;
mod error;
mod labels;
mod lending;
mod limits;
mod mcp;
mod metrics;
mod oidc;
mod openapi;
mod otel;
#[cfg(feature = "otlp")]
mod otlp;
mod site;
mod socket;
mod tokens;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use axum::extract::{MatchedPath, Request, State};
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{any, get};
use axum::{Json, Router};
use serde_json::json;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use self::connections::Connections;
use self::error::Kind;
use self::limits::{FairPlaces, Places};
use self::metrics::Metrics;
use self::oidc::{METADATA, SignIn};
use self::site::Site;
use self::tokens::Tokens;
use crate::{Error, Host};

/// Operators have places of their own, so that they can roll back a skill that uses up the others.
const MAX_ADMIN_REQUESTS: usize = 32;
/// So do approvers, whom waiting callers need, and who must not keep an operator out either.
const MAX_APPROVER_REQUESTS: usize = 32;
/// A replay runs several handlers outside the limits on calls, and holds its report in memory.
const MAX_REPLAYS: usize = 2;
/// What a drain allows beyond the longest timeout, for the wait for locks and for the reply.
const DRAIN_MARGIN: Duration = Duration::from_secs(15);

pub(crate) struct Options {
    pub address: SocketAddr,
    pub allowed_hosts: Vec<url::Host>,
    /// Callers' requests in progress. `None` takes half of the connections.
    pub max_requests: Option<usize>,
    pub mcp_tools: crate::mcp::Tools,
    /// Lets in the fresh token alone, whatever the configuration says.
    pub private: bool,
}

pub(crate) struct Server {
    pub address: SocketAddr,
    /// The admin token that was made for this run, if the configuration's are absent or unused.
    pub fresh_token: Option<String>,
    listener: TcpListener,
    app: Arc<App>,
    /// Ends the MCP streams that would otherwise never end.
    closing: CancellationToken,
    #[cfg(feature = "otlp")]
    spans: Option<otlp::Spans>,
}

struct App {
    host: Host,
    site: Site,
    tokens: Tokens,
    metrics: Metrics,
    mcp: crate::mcp::HttpService,
    connections: Places,
    requests: FairPlaces,
    admin_requests: Places,
    approver_requests: Places,
    replays: Places,
    streams: Places,
}

impl Server {
    pub async fn bind(host: Host, options: Options) -> Result<Self> {
        let Options { address, allowed_hosts, max_requests, mcp_tools, private } = options;
        let on_network = !address.ip().to_canonical().is_loopback();
        let sign_in = host.config().oidc.clone().map(|it| SignIn::new(it, host.outbound().clone()));
        let (tokens, fresh_token) = match (&host.config().tokens[..], sign_in) {
            _ if private => Tokens::private(),
            ([], None) if on_network => {
                return Err(needs_tokens(&format!("listening on {address}")));
            }
            ([], None) if !allowed_hosts.is_empty() => return Err(needs_tokens("`--allow-host`")),
            ([], None) => Tokens::open(),
            (tokens, sign_in) => (
                Tokens::configured(tokens, sign_in, |name| host.env(name).map(str::to_owned))?,
                None,
            ),
        };
        let listener = TcpListener::bind(address).await;
        let listener = listener
            .with_context(|| format!("cannot listen on {address}; choose another with --listen"))?;

        let wants_spans = otel::Variables(&|name| host.env(name).map(str::to_owned)).want_spans();
        if wants_spans && !cfg!(feature = "otlp") {
            tracing::warn!("no spans are sent: this skillhost was built without `--features otlp`");
        }
        let metrics = Metrics::new();
        let observed = metrics.clone();
        host.observe(Box::new(move |record| observed.call(record)));
        let closing = CancellationToken::new();
        let connections = limits::max_connections();
        Ok(Self {
            address: listener.local_addr()?,
            fresh_token,
            listener,
            #[cfg(feature = "otlp")]
            spans: wants_spans.then(|| otlp::Spans::export(&host)).transpose()?,
            app: Arc::new(App {
                site: Site { names: allowed_hosts, any_address: on_network },
                tokens,
                metrics,
                mcp: crate::mcp::http_service(host.clone(), mcp_tools, closing.clone()),
                connections: Places::new(connections, "connections"),
                requests: FairPlaces::new(max_requests.unwrap_or(connections / 2)),
                admin_requests: Places::new(MAX_ADMIN_REQUESTS, "admin requests at once"),
                approver_requests: Places::new(MAX_APPROVER_REQUESTS, "approver requests at once"),
                replays: Places::new(MAX_REPLAYS, "replays at once"),
                streams: Places::new(connections / 4, "MCP streams"),
                host,
            }),
            closing,
        })
    }

    /// Serves until `signal` resolves, and then lets calls finish unless it resolves again.
    pub async fn run(self, mut signal: impl AsyncFnMut()) {
        let router = router(&self.app);
        let connections = Connections::accept(self.listener, &self.app, router, signal()).await;
        self.app.host.drain();
        tracing::info!(requests = self.app.requests.taken(), "stopping");
        self.closing.cancel();
        let patience = self.app.host.config().max_limits.timeout.0 + DRAIN_MARGIN;
        connections.drain(tokio::time::timeout(patience, signal())).await;
        #[cfg(feature = "otlp")]
        if let Some(spans) = self.spans {
            spans.flush().await;
        }
    }
}

fn needs_tokens(what: &str) -> anyhow::Error {
    Error::Invalid(format!(
        "{what} would let other machines call skills, so it needs tokens in skillhost.yaml, such as\n\
         \n    tokens: [{{name: bot, env: BOT_TOKEN, actors: [model]}}]"
    ))
    .into()
}

fn router(app: &Arc<App>) -> Router {
    let document = || async { Json(openapi::document(&api::endpoints())) };
    let hint = "/v1/openapi.json lists the routes and their methods.";
    (api::endpoints().into_iter())
        .fold(console::router(), |router, endpoint| router.route(endpoint.path, endpoint.handler))
        .route("/v1/openapi.json", get(document))
        .route("/mcp", any(mcp::handle))
        .route(METADATA, get(resource_metadata))
        .route(&format!("{METADATA}/mcp"), get(resource_metadata))
        .route("/metrics", get(metrics::scrape))
        .route("/healthz", get(|| async { Json(json!({"ok": true})) }))
        .route("/readyz", get(ready))
        .fallback(move || async move { Kind::NotFound.because(format!("No such route. {hint}")) })
        .method_not_allowed_fallback(move || async move {
            Kind::MethodNotAllowed.because(format!("This route takes another method. {hint}"))
        })
        .layer(middleware::from_fn_with_state(app.clone(), around_every_request))
        .with_state(app.clone())
}

async fn ready(State(app): State<Arc<App>>) -> Response {
    match app.host.unreadiness().await {
        None => Json(json!({"ok": true})).into_response(),
        Some(why) => Kind::Unavailable.because(why).into_response(),
    }
}

async fn resource_metadata(State(app): State<Arc<App>>, headers: HeaderMap) -> Response {
    match &app.tokens.sign_in {
        Some(sign_in) => Json(sign_in.metadata(authority(&headers))).into_response(),
        None => Kind::NotFound.because("This server has no `oidc`.").into_response(),
    }
}

fn authority(headers: &HeaderMap) -> &str {
    headers.get(header::HOST).and_then(|it| it.to_str().ok()).unwrap_or_default()
}

async fn around_every_request(
    State(app): State<Arc<App>>,
    request: Request,
    next: Next,
) -> Response {
    let route = request.extensions().get::<MatchedPath>().cloned();
    let asked = app.tokens.sign_in.as_ref().map(|sign_in| {
        let headers = request.headers();
        (sign_in, authority(headers).to_owned(), headers.contains_key(header::AUTHORIZATION))
    });
    let mut response = match app.site.check(request.headers()) {
        Ok(()) => next.run(request).await,
        Err(refusal) => refusal.into_response(),
    };
    app.metrics.response(route.as_ref(), response.status());
    let asked = asked.filter(|_| response.status() == StatusCode::UNAUTHORIZED);
    let challenge = asked.and_then(|(it, authority, had_token)| {
        HeaderValue::try_from(it.challenge(&authority, had_token)).ok()
    });
    let headers = response.headers_mut();
    if let Some(challenge) = challenge {
        headers.insert(header::WWW_AUTHENTICATE, challenge);
    }
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    headers.entry(header::CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    response
}
