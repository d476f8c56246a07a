//! Streamable HTTP. Tokens, `Origin` and `Host` are checked in front of this, as for every route.

use std::collections::HashMap;
use std::sync::Arc;

use axum::Json;
use axum::body::{Body, Bytes};
use axum::response::{IntoResponse, Response};
use futures::StreamExt;
use http::request::Parts;
use http::{Method, Request, StatusCode, header};
use parking_lot::Mutex;
use rmcp::model::{Extensions, ProtocolVersion};
use rmcp::transport::common::http_header::{
    HEADER_MCP_METHOD, HEADER_MCP_PROTOCOL_VERSION, HEADER_SESSION_ID,
};
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::screen::{Refusal, Screened, screen};
use super::{Door, Server, Tools};
use crate::Host;
use crate::call::{Actor, Call, Lent};

/// Sessions that one token may hold. Each is a few tasks, kept for five idle minutes.
const MAX_SESSIONS: usize = 1024;

/// From here on, those that have no session are dropped whenever the map would have to grow.
const MANY_TOKENS: usize = 256;

/// Who sent a request. [`HttpService`] finds it in the request's extensions.
#[derive(Clone)]
pub(crate) struct Caller {
    pub actor: Actor,
    /// The token's name.
    pub token: Option<String>,
    /// If the token names one.
    pub user: Option<String>,
    pub secrets: Lent,
    /// A valid header of version 00.
    pub traceparent: Option<String>,
}

impl Caller {
    pub(super) fn of(extensions: &Extensions) -> Option<&Self> {
        extensions.get::<Parts>()?.extensions.get()
    }

    pub(super) fn template(&self) -> Call {
        Call {
            token: self.token.clone(),
            user: self.user.clone(),
            secrets: self.secrets.clone(),
            trace_id: self.traceparent.as_ref().and_then(|it| it.split('-').nth(1)).map(Into::into),
            traceparent: self.traceparent.clone(),
            ..Call::new("", Value::Null).actor(self.actor)
        }
    }
}

/// Cancelling `closing` ends the streams that carry no call, so that a server can drain.
pub(crate) fn http_service(host: Host, tools: Tools, closing: CancellationToken) -> HttpService {
    HttpService { door: Door::new(host, tools, closing), by_token: Arc::default() }
}

#[derive(Clone)]
pub(crate) struct HttpService {
    door: Arc<Door>,
    /// Each token has sessions of its own, so that knowing a session's id is not enough to join it.
    by_token: Arc<Mutex<HashMap<Option<String>, Arc<Endpoint>>>>,
}

struct Endpoint {
    service: StreamableHttpService<Server, LocalSessionManager>,
    sessions: Arc<LocalSessionManager>,
}

impl HttpService {
    pub async fn handle(&self, request: Request<Bytes>) -> Response {
        let request = match screened(request) {
            Ok(request) => request,
            Err(refusal) => return (StatusCode::BAD_REQUEST, Json(refusal)).into_response(),
        };
        let Some(caller) = request.extensions().get::<Caller>() else {
            return StatusCode::UNAUTHORIZED.into_response();
        };
        let endpoint = self.endpoint(caller);
        if opens_session(&request) && endpoint.sessions.sessions.read().await.len() >= MAX_SESSIONS
        {
            let message = format!("This token has {MAX_SESSIONS} sessions. Close some, or wait.");
            return (StatusCode::SERVICE_UNAVAILABLE, [(header::RETRY_AFTER, "60")], message)
                .into_response();
        }
        let endless = request.method() == Method::GET;
        let response = endpoint.service.handle(request).await.map(Body::new);
        if !endless {
            return response;
        }
        let closing = self.door.closing.clone().cancelled_owned();
        response.map(|body| Body::from_stream(body.into_data_stream().take_until(closing)))
    }

    fn endpoint(&self, caller: &Caller) -> Arc<Endpoint> {
        let create = || {
            let (door, template) =
                (self.door.clone(), Call { secrets: Lent::default(), ..caller.template() });
            let server = move || Ok(Server::new(door.clone(), template.clone()));
            let sessions = Arc::new(LocalSessionManager::default());
            let config = StreamableHttpServerConfig::default()
                .disable_allowed_hosts()
                .with_json_response(true);
            let service = StreamableHttpService::new(server, sessions.clone(), config);
            Arc::new(Endpoint { service, sessions })
        };
        let mut all = self.by_token.lock();
        // Each user who signs in is a token.
        if all.len() >= MANY_TOKENS && all.len() == all.capacity() {
            let has_sessions =
                |it: &Endpoint| !it.sessions.sessions.try_read().is_ok_and(|all| all.is_empty());
            all.retain(|_, endpoint| Arc::strong_count(endpoint) > 1 || has_sessions(endpoint));
        }
        all.entry(caller.token.clone()).or_insert_with(create).clone()
    }
}

fn screened(request: Request<Bytes>) -> Result<Request<Body>, Box<Refusal>> {
    let (mut parts, body) = request.into_parts();
    let Screened { text, as_sent } = screen(&body).map_err(|error| Refusal::of(&body, error))?;
    if let Some(as_sent) = as_sent {
        parts.extensions.insert(as_sent);
    }
    Ok(Request::from_parts(parts, text.into_owned().into()))
}

/// Whether this may be an `initialize`. `rmcp` holds a stateless request to what its headers say.
fn opens_session(request: &Request<Body>) -> bool {
    let header = |name| request.headers().get(name);
    let stateless = header(HEADER_MCP_PROTOCOL_VERSION)
        .is_some_and(|version| version == ProtocolVersion::V_2026_07_28.as_str())
        && header(HEADER_MCP_METHOD).is_some_and(|method| method != "initialize");
    !stateless && header(HEADER_SESSION_ID).is_none()
}
