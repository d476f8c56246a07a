//! `/mcp`, behind the same token and limits as `/v1`.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::Method;
use axum::response::Response;
use http_body_util::BodyExt;
use serde::Deserialize;

use super::App;
use super::error::ApiError;
use super::labels::{CONVERSATION, USER, label};
use super::limits::BodyLimit;
use crate::call::Traceparent;
use crate::mcp::{Caller, Stated};

pub(super) async fn handle(
    State(app): State<Arc<App>>,
    request: Request,
) -> Result<Response, ApiError> {
    let (mut parts, body) = request.into_parts();
    let holder = app.tokens.holder(&parts.headers).await?;
    parts.extensions.insert(Caller {
        actor: holder.actor(None)?,
        token: holder.name.clone(),
        user: holder.user.clone(),
        secrets: super::lending::lent(&parts.headers)?,
        traceparent: Traceparent::of(&parts.headers).map(Traceparent::into_string),
    });
    parts.extensions.insert(Stated {
        user: holder.user(label(&parts.headers, USER, None)?)?,
        conversation: label(&parts.headers, CONVERSATION, None)?,
    });
    let mut place = app.requests.take(holder.name.as_deref(), parts.uri.path())?;
    let body = BodyLimit::USUAL.read(body).await?;
    // Clients that only listen stay for hours, and must not use up the places for calls.
    if parts.method == Method::GET || only_listens(&body) {
        place = app.streams.take()?;
    }
    let response = app.mcp.handle(Request::from_parts(parts, body)).await;
    // A call runs while its reply streams, so the place is held until the body is dropped.
    Ok(response.map(|body| {
        Body::new(body.map_err(move |error| {
            let _held = &place;
            error
        }))
    }))
}

fn only_listens(body: &[u8]) -> bool {
    #[derive(Deserialize)]
    struct Message {
        method: String,
    }
    serde_json::from_slice(body).is_ok_and(|Message { method }| method == "subscriptions/listen")
}
