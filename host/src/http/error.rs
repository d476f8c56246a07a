//! The answer to a request that never became a call, or whose operation failed.

use axum::Json;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use schemars::JsonSchema;
use serde::Serialize;

use crate::error::Error;

#[derive(Debug, Serialize, JsonSchema)]
#[schemars(rename = "RequestError")]
pub(super) struct ApiError {
    pub kind: Kind,
    /// What happened, and what to do next.
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
pub(super) enum Kind {
    InvalidRequest,
    Unauthorized,
    Forbidden,
    NotFound,
    MethodNotAllowed,
    TooSlow,
    Conflict,
    TooLarge,
    Refused,
    Busy,
    Unavailable,
}

impl Kind {
    pub fn because(self, message: impl Into<String>) -> ApiError {
        ApiError { kind: self, message: message.into() }
    }

    fn status(self) -> StatusCode {
        match self {
            Self::InvalidRequest => StatusCode::BAD_REQUEST,
            Self::Unauthorized => StatusCode::UNAUTHORIZED,
            Self::Forbidden => StatusCode::FORBIDDEN,
            Self::NotFound => StatusCode::NOT_FOUND,
            Self::MethodNotAllowed => StatusCode::METHOD_NOT_ALLOWED,
            Self::TooSlow => StatusCode::REQUEST_TIMEOUT,
            Self::Conflict => StatusCode::CONFLICT,
            Self::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            Self::Refused => StatusCode::UNPROCESSABLE_ENTITY,
            Self::Busy | Self::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
        }
    }
}

/// A request that failed. `ok` and `error` are where a failed call has them.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "FailedRequest")]
pub(super) struct ErrorBody {
    ok: bool,
    error: ApiError,
}

impl From<Error> for ApiError {
    fn from(error: Error) -> Self {
        match error {
            Error::Invalid(message) => Kind::InvalidRequest.because(message),
            Error::NotFound(message) => Kind::NotFound.because(message),
            Error::Conflict(message) => Kind::Conflict.because(message),
            Error::Refused(message) => Kind::Refused.because(message),
            Error::Unavailable(message) => Kind::Unavailable.because(message),
        }
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let kind = self.kind;
        let mut response =
            (kind.status(), Json(ErrorBody { ok: false, error: self })).into_response();
        let mut set = |name, value| {
            response.headers_mut().insert(name, HeaderValue::from_static(value));
        };
        match kind {
            Kind::Unauthorized => set(header::WWW_AUTHENTICATE, "Bearer"),
            Kind::Busy => {
                set(header::RETRY_AFTER, "1");
                // Leaves the connection's place to someone who can be served.
                set(header::CONNECTION, "close");
            }
            _ => {}
        }
        response
    }
}
