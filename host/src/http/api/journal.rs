//! Recorded calls, and those that wait for consent.

use axum::Json;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::http::endpoint::{Answer, Request};
use crate::http::error::Kind;
use crate::store::{Approval, Filter, Record};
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

pub(super) async fn calls(Request { app, query, .. }: Request<CallsQuery>) -> Answer<Vec<Record>> {
    let CallsQuery { skill, user, conversation, since, failed, limit } = query;
    let since = since.as_deref().map(parse_since).transpose();
    let since = since.map_err(|fault| Kind::InvalidRequest.because(fault))?;
    let limit = limit.unwrap_or(Filter::default().limit);
    if limit > MAX_CALLS {
        return Err(Kind::InvalidRequest.because(format!("`limit` may be {MAX_CALLS} at most.")));
    }
    Ok(Json(app.host.calls(Filter { skill, user, conversation, since, failed, limit }).await?))
}

pub(super) async fn trace(request: Request) -> Answer<Vec<Record>> {
    Ok(Json(request.app.host.trace(&request.subject).await?))
}

pub(super) async fn approvals(request: Request) -> Answer<Vec<Approval>> {
    Ok(Json(request.app.host.approvals().await?))
}

pub(super) async fn approve(Request { app, holder, subject, .. }: Request) -> Answer<Approval> {
    Ok(Json(app.host.approve_as(&subject, holder.who()).await?))
}
