//! What the host can refuse, and how a handler can fail.

use std::fmt;

/// What a handler returns.
pub type Result<T, E = Failure> = std::result::Result<T, E>;

/// Why a handler has no result.
///
/// `?` turns any error into [`Failure::Internal`], except that another skill's message for the
/// user stays one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Failure {
    /// A message for the user. The caller sees `skill_error`.
    User(String),
    /// A fault. The caller sees `crashed`, and the text goes to the journal.
    Internal(String),
}

impl Failure {
    pub fn user(message: impl Into<String>) -> Self {
        Self::User(message.into())
    }

    pub fn internal(message: impl Into<String>) -> Self {
        Self::Internal(message.into())
    }
}

impl<E: std::error::Error + 'static> From<E> for Failure {
    fn from(error: E) -> Self {
        let error: &dyn std::error::Error = &error;
        match error.downcast_ref::<Error>() {
            Some(error) if error.kind == "skill_error" => Self::User(error.message.clone()),
            _ => {
                let chain = std::iter::successors(Some(error), |error| error.source());
                Self::Internal(chain.map(ToString::to_string).collect::<Vec<_>>().join(": "))
            }
        }
    }
}

/// Why an HTTP request, a state operation or a call to another skill did not succeed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Error {
    /// Such as `permission_denied` or `timeout`. The SDK adds `status` and `invalid_json`.
    pub kind: String,
    pub message: String,
}

impl Error {
    pub fn new(kind: impl Into<String>, message: impl Into<String>) -> Self {
        Self { kind: kind.into(), message: message.into() }
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::new("invalid_json", error.to_string())
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.kind, self.message)
    }
}

impl std::error::Error for Error {}
