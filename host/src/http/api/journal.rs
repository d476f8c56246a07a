//! Recorded calls: listing, erasing and replaying them.

use axum::Json;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::host::ReplayRequest;
use crate::host::{CallQuery, CallRecord, Forgotten};
use crate::http::endpoint::{Answer, Nothing, Request};
use crate::http::error::Kind;
use crate::replay::ReplayReport;
use crate::store::Filter;
use crate::units::parse_since;

/// A reply is built in memory.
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
    /// Defaults to 50.
    #[schemars(range(max = MAX_CALLS))]
    limit: Option<usize>,
}

pub(super) async fn calls(
    Request { app, query, .. }: Request<CallsQuery>,
) -> Answer<Vec<CallRecord>> {
    let CallsQuery { skill, user, conversation, since, failed, limit } = query;
    let since = since.as_deref().map(parse_since).transpose();
    let since = since.map_err(|fault| Kind::InvalidRequest.because(fault))?;
    let limit = limit.unwrap_or(Filter::default().limit);
    if limit > MAX_CALLS {
        return Err(Kind::InvalidRequest.because(format!("`limit` may be {MAX_CALLS} at most.")));
    }
    let filter = Filter { skill, user, conversation, since, failed, limit };
    Ok(Json(app.host.calls(CallQuery(filter)).await?))
}

pub(super) async fn trace(request: Request) -> Answer<Vec<CallRecord>> {
    Ok(Json(request.app.host.trace(&request.subject).await?))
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
