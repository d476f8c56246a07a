//! The error of everything that is not a call. A call ends in an [`Outcome`](crate::Outcome).

/// Why a [`Host`](crate::Host) could not be built, or could not do what was asked.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The request, the configuration or a manifest is faulty.
    #[error("{0}")]
    Invalid(String),
    /// There is no such skill, version, call or approval.
    #[error("{0}")]
    NotFound(String),
    /// The request contradicts what is already stored.
    #[error("{0}")]
    Conflict(String),
    /// The request is well-formed, but a safeguard stopped it.
    #[error("{0}")]
    Refused(String),
    /// The store, or something else that the host needs, is out of reach. Trying again may help.
    #[error("{0}")]
    Unavailable(String),
}
