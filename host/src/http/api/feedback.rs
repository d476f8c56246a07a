//! Scores for answers.

use axum::Json;

use crate::host::{Feedback, Rated, Rater};
use crate::http::endpoint::{Answer, Nothing, Request};
use crate::http::labels::{CONVERSATION, label};

pub(super) async fn rate(request: Request<Nothing, Feedback>) -> Answer<Rated> {
    let Request { app, holder, headers, mut body, .. } = request;
    // A client sends the header with everything, also with the score for one call.
    if body.call_id.is_none() && body.trace_id.is_none() {
        body.conversation = label(&headers, CONVERSATION, body.conversation)?;
    }
    let rater = if holder.admin { Rater::Operator } else { Rater::Token(holder.name.as_deref()) };
    Ok(Json(app.host.feedback_as(body, rater).await?))
}
