//! What a replay found.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::transcript::Transcript;
use crate::call::{LogLine, Outcome, OutcomeJson, milliseconds};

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
    /// How long the handlers took, if any call's recording says.
    timings: Option<Timings>,
    #[serde(skip)]
    times: [Vec<Duration>; 2],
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

/// The time in handlers, without their waits for the network, the store and other skills.
#[derive(Debug, Serialize, JsonSchema)]
struct Timings {
    calls: usize,
    recorded: Spread,
    replayed: Spread,
}

#[derive(Debug, Serialize, JsonSchema)]
struct Spread {
    p50_ms: f64,
    p90_ms: f64,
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
    pub(crate) recorded: Transcript,
    #[schemars(with = "Value")]
    pub(crate) replayed: Transcript,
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
pub(crate) enum Replayed {
    Skipped(ReplaySkip),
    Ran(Box<Run>),
}

pub(crate) struct Run {
    pub outcome: Outcome,
    pub logs: Vec<LogLine>,
    pub difference: Option<ReplayDifference>,
    /// In the handler, then and now.
    pub times: Option<(Duration, Duration)>,
}

impl Replayed {
    pub fn skipped(call_id: &str, reason: &str) -> Self {
        Self::Skipped(ReplaySkip { call_id: call_id.to_owned(), reason: reason.to_owned() })
    }
}

impl Spread {
    fn of(mut times: Vec<Duration>) -> Option<Self> {
        times.sort();
        let at = |percent: usize| times.get(times.len() * percent / 100).copied().map(milliseconds);
        Some(Self { p50_ms: at(50)?, p90_ms: at(90)? })
    }
}

impl ReplayReport {
    pub(crate) fn add(&mut self, replayed: Replayed, is_single: bool) {
        match replayed {
            Replayed::Skipped(skip) => self.skips.push(skip),
            Replayed::Ran(run) => {
                let Run { outcome, logs, difference, times } = *run;
                let [then, now] = &mut self.times;
                then.extend(times.map(|it| it.0));
                now.extend(times.map(|it| it.1));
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

    pub(crate) fn finish(mut self) -> Self {
        let calls = self.times[0].len();
        let [recorded, replayed] = std::mem::take(&mut self.times).map(Spread::of);
        self.timings = recorded.zip(replayed).map(|(recorded, replayed)| Timings {
            calls,
            recorded,
            replayed,
        });
        self
    }
}
