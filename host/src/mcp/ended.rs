//! How a request for a call ends.

use rmcp::ErrorData;
use rmcp::model::InputRequiredResult;

use crate::call::{Failure, Outcome};
use crate::providers::failure_json;

pub(super) enum Ended {
    Outcome(Outcome),
    /// The client is to ask its user for approval, and then send the request again.
    Question(InputRequiredResult),
    /// The user did not approve, and no call was made.
    Declined(Failure),
}

/// A failure as an error of the request, where there is no result to carry it.
pub(super) fn refusal(failure: &Failure) -> ErrorData {
    let (message, data) = (failure.message.clone(), Some(failure_json(failure)));
    match failure.kind.http_status() {
        400..500 => ErrorData::invalid_params(message, data),
        _ => ErrorData::internal_error(message, data),
    }
}
