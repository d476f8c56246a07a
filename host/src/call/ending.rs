use serde_json::Value;

use super::effect::Effect;
use super::failure::{ErrorKind, Failure};

/// How a call ended. Its row, its key and its rollout all go by this one value.
#[derive(Clone, Debug)]
pub(crate) struct Ending {
    /// What the caller hears.
    pub result: Result<Value, Failure>,
    /// What a rollout counts.
    pub blame: Blame,
    /// What a key, an approval and a parent need to know.
    pub effect: Effect,
}

/// Why a call has no result. It is set where the cause is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Blame {
    Nobody,
    /// No version would have taken the call.
    Caller,
    Host,
    /// The version said no: by `skill_error`, or by its own schema, limits or mounts.
    Refusal,
    /// The version crashed, hung or answered in the wrong shape.
    Version,
    /// It failed after a call of its own had.
    Child,
    /// The caller left while it ran.
    Abandoned,
}

/// Why a call does not go on to its next step.
#[derive(Debug)]
pub(crate) struct Stop {
    pub failure: Failure,
    pub blame: Blame,
}

impl Blame {
    /// For `map_err`. Whatever is `unavailable` is the host's doing, at any step.
    pub fn of(self) -> impl Fn(Failure) -> Stop {
        move |failure| {
            let blame = if failure.kind == ErrorKind::Unavailable { Self::Host } else { self };
            Stop { failure, blame }
        }
    }
}

impl Ending {
    /// Whether it was stopped from outside, wherever it happened to be.
    pub fn is_cut_off(&self) -> bool {
        self.kind().is_some_and(ErrorKind::cuts_off)
    }

    pub fn kind(&self) -> Option<ErrorKind> {
        self.result.as_ref().err().map(|failure| failure.kind)
    }
}

impl From<Stop> for Ending {
    fn from(Stop { failure, blame }: Stop) -> Self {
        Self { result: Err(failure), blame, effect: Effect::None }
    }
}
