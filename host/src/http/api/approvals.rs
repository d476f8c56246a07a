//! The calls that wait for consent. Each decision is recorded under the token's name.

use axum::Json;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::approvals::not_pending;
use crate::host::{ApprovalStatus, MAX_APPROVALS};
use crate::http::endpoint::{Answer, Nothing, Request};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct PageQuery {
    /// Defaults to 1,000.
    #[schemars(range(min = 1, max = MAX_APPROVALS))]
    limit: Option<usize>,
    /// The last id of the page before.
    before: Option<String>,
}

pub(super) async fn list(
    Request { app, query, .. }: Request<PageQuery>,
) -> Answer<Vec<ApprovalStatus>> {
    let limit = query.limit.unwrap_or(MAX_APPROVALS);
    Ok(Json(app.host.approvals(query.before.as_deref(), limit).await?))
}

pub(super) async fn show(Request { app, subject, .. }: Request) -> Answer<ApprovalStatus> {
    let pending = app.host.approval(&subject).await?.ok_or_else(|| not_pending(&subject))?;
    Ok(Json(app.host.approval_status(pending).await))
}

pub(super) async fn approve(
    Request { app, holder, subject, .. }: Request,
) -> Answer<ApprovalStatus> {
    Ok(Json(app.host.approve_as(&subject, holder.who()).await?))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct DenyRequest {
    /// What the caller is told when it tries again.
    reason: Option<String>,
}

pub(super) async fn deny(request: Request<Nothing, DenyRequest>) -> Answer<ApprovalStatus> {
    let Request { app, holder, subject, body, .. } = request;
    Ok(Json(app.host.deny_as(&subject, holder.who(), &body.reason.unwrap_or_default()).await?))
}
