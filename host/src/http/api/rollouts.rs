//! Versions and their traffic. Each change is recorded under the token's name.

use axum::Json;

use crate::http::endpoint::{Answer, Nothing, Request};
use crate::rollout::{Reading, ReleaseRequest, RolloutStatus, Steer, SteerRequest};

pub(super) async fn all(request: Request) -> Answer<Vec<RolloutStatus>> {
    Ok(Json(request.app.host.rollouts().await?))
}

pub(super) async fn status(request: Request) -> Answer<RolloutStatus> {
    Ok(Json(request.app.host.rollout(&request.subject).await?))
}

pub(super) async fn readings(request: Request) -> Answer<Vec<Reading>> {
    Ok(Json(request.app.host.readings(&request.subject).await?))
}

pub(super) async fn deploy(request: Request<Nothing, ReleaseRequest>) -> Answer<RolloutStatus> {
    let Request { app, holder, body, .. } = request;
    Ok(Json(app.host.deploy_files(body, holder.who()).await?))
}

pub(super) async fn start(request: Request<Nothing, ReleaseRequest>) -> Answer<RolloutStatus> {
    let Request { app, holder, subject, body, .. } = request;
    Ok(Json(app.host.start_version(&subject, body, holder.who()).await?))
}

pub(super) async fn steer(
    steer: Steer,
    request: Request<Nothing, SteerRequest>,
) -> Answer<RolloutStatus> {
    let Request { app, holder, subject, body, .. } = request;
    Ok(Json(app.host.steer(&subject, steer, body, holder.who()).await?))
}
