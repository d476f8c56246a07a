//! What a replay found.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::transcript::Transcript;
use crate::call::{LogLine, Outcome, OutcomeJson};

/// What [`Host::replay`](crate::Host::replay) found. It serialises as `replay --json` prints it.
#[derive(Debug, Default, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct ReplayReport {
    /// `same` and `different` together.
    pub replayed: usize,
    /// Calls that made the same requests, and ended the same way.
    pub same: usize,
    /// Calls that did not.
    pub different: usize,
    /// Calls that could not be run again.
    pub skipped: usize,
    /// One for each call that differs.
    pub differences: Vec<ReplayDifference>,
    /// One for each call that was skipped.
    pub skips: Vec<ReplaySkip>,
    /// For a single call, how its replay ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<OutcomeJson<'static>>")]
    pub outcome: Option<Outcome>,
    /// For a single call, what its replay logged.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    logs: Vec<LogLine>,
    /// For a single call, its replay's trap or traceback.
    #[serde(skip_serializing_if = "Option::is_none")]
    detail: Option<String>,
}

/// A call whose replay asked for something else, or ended otherwise.
#[derive(Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct ReplayDifference {
    /// The recorded call.
    pub call_id: String,
    /// The version that ran it.
    pub version: String,
    /// The version that replayed it.
    pub against: String,
    /// What both were given.
    pub arguments: Value,
    #[schemars(with = "Value")]
    pub(super) recorded: Transcript,
    #[schemars(with = "Value")]
    pub(super) replayed: Transcript,
    /// From the recording to the replay, as a unified diff.
    pub diff: String,
}

/// A call that could not be run again.
#[derive(Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct ReplaySkip {
    /// The recorded call.
    pub call_id: String,
    /// Why not.
    pub reason: String,
}

/// What came of one call.
pub(super) enum Replayed {
    Skipped(ReplaySkip),
    Ran(Box<Run>),
}

pub(super) struct Run {
    pub outcome: Outcome,
    pub logs: Vec<LogLine>,
    pub difference: Option<ReplayDifference>,
}

impl ReplayReport {
    pub(super) fn add(&mut self, replayed: Replayed, is_single: bool) {
        match replayed {
            Replayed::Skipped(skip) => self.skips.push(skip),
            Replayed::Ran(run) => {
                let Run { outcome, logs, difference } = *run;
                self.replayed += 1;
                self.differences.extend(difference);
                if is_single {
                    self.detail = outcome.result.as_ref().err().and_then(|it| it.detail.clone());
                    (self.outcome, self.logs) = (Some(outcome), logs);
                }
            }
        }
        (self.skipped, self.different) = (self.skips.len(), self.differences.len());
        self.same = self.replayed - self.different;
    }
}
