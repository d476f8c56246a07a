//! Recorded calls: listing, erasing and replaying them.

use axum::Json;
use axum::body::Body;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use futures::{StreamExt, TryStreamExt, stream};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Deserialize;

use crate::host::ReplayRequest;
use crate::host::{CallRecord, CallStream, Forgotten};
use crate::http::endpoint::{Answer, Nothing, Reply, Request};
use crate::http::error::{ApiError, Kind};
use crate::replay::ReplayReport;
use crate::store::Filter;
use crate::units::parse_since;

/// A reply has to be read within its time limit. `before` reaches the rest.
const MAX_CALLS: usize = 10_000;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct CallsQuery {
    skill: Option<String>,
    user: Option<String>,
    conversation: Option<String>,
    /// An age such as `1h`, a date, or a time in UTC such as `2030-01-31T09:00:00Z`.
    since: Option<String>,
    /// Leaves out the calls that succeeded.
    #[serde(default)]
    failed: bool,
    /// A call's id, such as the last of the previous page. Only older calls are listed.
    before: Option<String>,
    /// Defaults to 50.
    #[schemars(range(max = MAX_CALLS))]
    limit: Option<usize>,
}

pub(super) async fn calls(
    Request { app, query, .. }: Request<CallsQuery>,
) -> Result<CallStream, ApiError> {
    let CallsQuery { skill, user, conversation, since, failed, before, limit } = query;
    let since = since.as_deref().map(parse_since).transpose();
    let since = since.map_err(|fault| Kind::InvalidRequest.because(fault))?;
    let limit = limit.unwrap_or(Filter::default().limit);
    if limit > MAX_CALLS {
        return Err(Kind::InvalidRequest.because(format!("`limit` may be {MAX_CALLS} at most.")));
    }
    let filter = Filter { skill, user, conversation, since, failed, before: None, limit };
    Ok(app.host.stream_calls(filter, before.as_deref()).await?)
}

pub(super) async fn trace(request: Request) -> Result<CallStream, ApiError> {
    Ok(request.app.host.stream_trace(&request.subject).await?)
}

/// A JSON array, written as it is read. If the store fails midway, the connection is cut.
impl Reply for CallStream {
    fn describe(generator: &mut SchemaGenerator) -> Schema {
        generator.subschema_for::<Vec<CallRecord>>()
    }

    fn respond(self) -> Response {
        let mut separator = "";
        let items = self.map_ok(move |call| {
            format!("{}{}", std::mem::replace(&mut separator, ","), call.0.to_json())
        });
        let mark = |text: &str| stream::iter([Ok(text.to_owned())]);
        let body = Body::from_stream(mark("[").chain(items).chain(mark("]")));
        ([(header::CONTENT_TYPE, "application/json")], body).into_response()
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ForgetRequest {
    /// As the calls named them.
    user: String,
}

pub(super) async fn forget(request: Request<Nothing, ForgetRequest>) -> Answer<Forgotten> {
    Ok(Json(request.app.host.forget(&request.body.user).await?))
}

pub(super) async fn replay(request: Request<Nothing, ReplayRequest>) -> Answer<ReplayReport> {
    let Request { app, body, .. } = request;
    let _place = app.replays.take()?;
    Ok(Json(app.host.replay(body.into_replay()?).await?))
}
