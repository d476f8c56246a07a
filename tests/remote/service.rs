//! A plain service on loopback, which answers as its arguments say, and an issuer of tokens.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use axum::extract::{Request, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Json, Router};
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::harness::Mock;

/// `client:p@ss word`, each part form-encoded.
const LOGIN: &str = "Basic Y2xpZW50OnAlNDBzcyt3b3Jk";
pub const CLIENT_SECRET: &str = "p@ss word";

pub struct Service {
    mock: Mock,
    pub state: Arc<Shared>,
}

#[derive(Default)]
pub struct Shared {
    /// Each request's `uri`, `headers` and `body`.
    seen: Mutex<Vec<Value>>,
    /// How many tokens have been issued. The latest is `issued-token-N`.
    pub issued: AtomicU64,
    /// Tokens up to this number get a 401.
    pub revoked: AtomicU64,
    pub issuer_is_down: AtomicBool,
}

impl Service {
    pub fn start() -> Self {
        let state = Arc::<Shared>::default();
        let router =
            Router::new().route("/token", post(token)).fallback(answer).with_state(state.clone());
        Self { mock: Mock::start(router), state }
    }

    pub fn url(&self) -> &str {
        &self.mock.url
    }

    pub fn seen(&self) -> Vec<Value> {
        self.state.seen.lock().clone()
    }

    /// One header of each request.
    pub fn headers(&self, name: &str) -> Value {
        self.seen().iter().map(|it| it["headers"][name].clone()).collect()
    }
}

async fn answer(State(state): State<Arc<Shared>>, request: Request) -> Response {
    let (head, body) = request.into_parts();
    let body: Value =
        serde_json::from_slice(&axum::body::to_bytes(body, usize::MAX).await.unwrap())
            .unwrap_or_default();
    let headers = Value::from_iter(
        head.headers.iter().map(|(name, it)| (name.as_str(), it.to_str().unwrap())),
    );
    state.seen.lock().push(json!({"uri": head.uri.to_string(), "headers": headers, "body": body}));

    let number = headers["authorization"]
        .as_str()
        .and_then(|it| it.strip_prefix("Bearer issued-token-")?.parse().ok());
    if number.is_some_and(|number: u64| number <= state.revoked.load(Relaxed)) {
        return (StatusCode::UNAUTHORIZED, "That token is revoked.").into_response();
    }
    if head.uri.path() == "/moved" {
        return (StatusCode::TEMPORARY_REDIRECT, [("location", "/moved/")]).into_response();
    }
    if body["hang"] == true {
        std::future::pending::<()>().await;
    }
    match body["status"].as_u64() {
        Some(status) => {
            let kind =
                [("content-type", body["type"].as_str().unwrap_or("application/json").to_owned())];
            (
                StatusCode::from_u16(status as u16).unwrap(),
                kind,
                body["text"].as_str().unwrap_or_default().to_owned(),
            )
                .into_response()
        }
        None => Json(json!({"got": body, "as": headers["authorization"]})).into_response(),
    }
}

async fn token(State(state): State<Arc<Shared>>, headers: HeaderMap, form: String) -> Response {
    if state.issuer_is_down.load(Relaxed) {
        return StatusCode::BAD_GATEWAY.into_response();
    }
    if headers.get("authorization").is_none_or(|it| it != LOGIN)
        || form != "grant_type=client_credentials&scope=read+write"
    {
        return (StatusCode::UNAUTHORIZED, Json(json!({"error": "invalid_client"})))
            .into_response();
    }
    // Long enough for calls that begin together to meet here.
    tokio::time::sleep(std::time::Duration::from_millis(50)).await;
    let number = state.issued.fetch_add(1, Relaxed) + 1;
    Json(json!({"access_token": format!("issued-token-{number}"), "token_type": "Bearer", "expires_in": 3600})).into_response()
}
