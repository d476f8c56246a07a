use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::error::Error;

/// Why a call has no result.
#[derive(
    Clone, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema, thiserror::Error,
)]
#[error("{kind}: {message}")]
#[non_exhaustive]
pub struct Failure {
    /// What to match on.
    pub kind: ErrorKind,
    /// A plain sentence that is safe to show to a model.
    pub message: String,
    /// A trap, a traceback or the like, for the skill's author. It is never serialised.
    #[serde(skip)]
    pub detail: Option<String>,
    /// What to approve before calling again: with [`ErrorKind::ApprovalRequired`], or when a
    /// nested call got that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub approval_id: Option<String>,
    /// With [`ErrorKind::RateLimited`], how long until a call would be let in.
    #[serde(skip)]
    pub retry_after: Option<Duration>,
}

impl Failure {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), detail: None, approval_id: None, retry_after: None }
    }

    pub(crate) fn with_detail(mut self, detail: impl Into<String>) -> Self {
        self.detail = Some(detail.into());
        self
    }

    /// As an operator should read it.
    pub(crate) fn explain(&self) -> String {
        match &self.detail {
            Some(detail) => format!("{}\n{detail}", self.message),
            None => self.message.clone(),
        }
    }

    /// The call would have to leave a key or a request of a user who has been erased.
    pub(crate) fn forgotten() -> Self {
        Self::new(
            ErrorKind::Cancelled,
            "The user's data was erased meanwhile, so this has not run.",
        )
    }

    /// The store failed a call that needs it.
    pub(crate) fn store(error: Error) -> Self {
        Self::new(ErrorKind::Unavailable, "The host's store is out of reach. Try again later.")
            .with_detail(error.to_string())
    }
}

super::words! {
    /// The ways in which a call can fail.
    pub enum ErrorKind {
        /// No skill has this name or version.
        UnknownSkill = "unknown_skill",
        /// Policy does not let this actor ask for the skill.
        NotEligible = "not_eligible",
        /// The skill declares more than it is granted.
        PermissionDenied = "permission_denied",
        /// A person has to consent first.
        ApprovalRequired = "approval_required",
        /// The arguments do not fit the skill's parameters.
        InvalidArguments = "invalid_arguments",
        /// The idempotency key was used with other arguments.
        Conflict = "conflict",
        /// The first call with this idempotency key never finished, or cannot be resumed.
        OutcomeUnknown = "outcome_unknown",
        /// The skill's rate is used up.
        RateLimited = "rate_limited",
        /// A lock or a slot did not come free in time.
        Busy = "busy",
        /// The store is out of reach, or the skill is disabled.
        Unavailable = "unavailable",
        /// The caller left.
        Cancelled = "cancelled",
        /// The handler has a message for the user.
        SkillError = "skill_error",
        /// The skill is a draft.
        NotImplemented = "not_implemented",
        /// A skill that this one calls is absent.
        MissingDependency = "missing_dependency",
        /// The handler ran out of time.
        Timeout = "timeout",
        /// The handler ran out of memory, stack, output or handles.
        ResourceLimit = "resource_limit",
        /// The handler trapped, or reported a fault of its own.
        Crashed = "crashed",
        /// The result is not JSON, or does not fit `returns`.
        InvalidOutput = "invalid_output",
        /// The handler cannot be loaded.
        InvalidHandler = "invalid_handler",
        /// A person refused to consent.
        ApprovalDenied = "approval_denied",
    }
}

impl ErrorKind {
    /// A skill's own failure is an answer, so it has status 200.
    pub(crate) fn http_status(self) -> u16 {
        match self {
            Self::UnknownSkill => 404,
            Self::NotEligible
            | Self::PermissionDenied
            | Self::ApprovalRequired
            | Self::ApprovalDenied => 403,
            Self::InvalidArguments => 422,
            Self::Conflict | Self::OutcomeUnknown => 409,
            Self::RateLimited => 429,
            Self::Busy | Self::Unavailable | Self::Cancelled => 503,
            Self::SkillError
            | Self::NotImplemented
            | Self::MissingDependency
            | Self::Timeout
            | Self::ResourceLimit
            | Self::Crashed
            | Self::InvalidOutput
            | Self::InvalidHandler => 200,
        }
    }

    /// Whether it is a refusal that invites the same call again.
    pub(crate) fn is_passing(self) -> bool {
        matches!(self, Self::Busy | Self::RateLimited | Self::Unavailable | Self::ApprovalRequired)
    }

    /// Whether it stops a call from outside, wherever that happens to be.
    pub(crate) fn cuts_off(self) -> bool {
        matches!(self, Self::Timeout | Self::Cancelled)
    }

    /// For a later kind, the nearest that release 1 can read.
    pub(crate) fn in_release_1(self) -> Option<Self> {
        (self == Self::ApprovalDenied).then_some(Self::NotEligible)
    }
}
