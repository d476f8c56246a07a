//! Scores for answers.

use axum::Json;

use crate::host::{Feedback, Rated, Rater};
use crate::http::endpoint::{Answer, Nothing, Request};

pub(super) async fn rate(request: Request<Nothing, Feedback>) -> Answer<Rated> {
    let Request { app, holder, body, .. } = request;
    let rater = if holder.admin { Rater::Operator } else { Rater::Token(holder.name.as_deref()) };
    Ok(Json(app.host.feedback_as(body, rater).await?))
}
