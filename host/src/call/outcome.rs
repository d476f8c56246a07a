use std::time::Duration;

use serde::Serialize;
use serde_json::Value;

use super::Failure;

/// How a call ended. It serialises to the object that `skillhost call --json` prints.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Outcome {
    /// The skill's name, as it was asked for.
    pub skill: String,
    /// The version that was selected, if the call came that far.
    pub version: Option<String>,
    /// Names this call in the journal.
    pub call_id: String,
    /// Shared by a batch and its nested calls.
    pub trace_id: String,
    /// The last stage that was reached. `None` if the call was not even eligible.
    pub stage: Option<Stage>,
    /// From the call's arrival to its end, waiting included.
    pub duration: Duration,
    /// Whether the result was checked against the manifest's `returns`.
    pub verified: bool,
    /// Whether the result is a list of MCP content blocks, such as text and images.
    pub content: bool,
    /// The skill's result, or why there is none.
    pub result: Result<Value, Failure>,
}

super::words! {
    /// The steps of every call, in order.
    #[derive(PartialOrd, Ord)]
    pub enum Stage {
        /// Policy lets this actor ask for this skill.
        Eligible = "eligible",
        /// The version is chosen.
        Selected = "selected",
        /// The arguments are repaired, completed and valid.
        Bound = "bound",
        /// Permissions, approval, rate, handler and locks are all in place.
        Activated = "activated",
        /// The handler has started.
        Executing = "executing",
        /// The host has checked the result.
        Completed = "completed",
    }
}

/// A call's outcome: `result` and `verified` if it is `ok`, and `error` if not.
#[derive(Serialize, schemars::JsonSchema)]
#[schemars(rename = "Outcome")]
pub(crate) struct OutcomeJson<'a> {
    ok: bool,
    skill: &'a str,
    version: Option<&'a str>,
    call_id: &'a str,
    trace_id: &'a str,
    stage: Option<Stage>,
    duration_ms: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    verified: Option<bool>,
    /// True if `result` is a list of MCP content blocks, and otherwise absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    content: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    result: Option<&'a Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<&'a Failure>,
}

impl Serialize for Outcome {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        OutcomeJson {
            ok: self.result.is_ok(),
            skill: &self.skill,
            version: self.version.as_deref(),
            call_id: &self.call_id,
            trace_id: &self.trace_id,
            stage: self.stage,
            duration_ms: milliseconds(self.duration),
            verified: self.result.is_ok().then_some(self.verified),
            content: (self.content && self.result.is_ok()).then_some(true),
            result: self.result.as_ref().ok(),
            error: self.result.as_ref().err(),
        }
        .serialize(serializer)
    }
}

/// To the microsecond, so that it prints short.
pub(crate) fn milliseconds(duration: Duration) -> f64 {
    duration.as_micros() as f64 / 1000.0
}
