//! A rollout's figures at one moment. A series of them is what the console draws.

use std::time::SystemTime;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::canary::Canary;
use super::figures::Figures;
use super::status::{ArmStatus, Arms, timestamp};
use super::verdict;

/// Readings thin out as a rollout ages, so a minute has some 45 and a month some 290.
const SLOTS_PER_DOUBLING: f64 = 16.0;
/// The age up to which they are about evenly spaced.
const YOUTH_SECONDS: f64 = 10.0;

/// What the status said at one moment. The figures cover all calls up to then.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Reading {
    pub at: String,
    stable: ArmReading,
    canary: ArmReading,
    evidence: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
struct ArmReading {
    calls: u64,
    failures: u64,
    p50_ms: Option<f64>,
    score: Option<f64>,
}

impl Reading {
    pub fn new(canary: &Canary, figures: &Figures, at: SystemTime) -> Self {
        let arms = Arms::new(canary, &figures.shown, figures.scored);
        Self {
            at: timestamp(at),
            stable: arms.stable.into(),
            canary: arms.canary.into(),
            evidence: verdict::evidence(canary, &figures.counts, &figures.scores),
        }
    }

    /// A rollout keeps one reading for each slot. They count from 1.
    pub fn slot(canary: &Canary, at: SystemTime) -> u64 {
        let age = at.duration_since(canary.started_at).unwrap_or_default().as_secs_f64();
        1 + ((1.0 + age / YOUTH_SECONDS).log2() * SLOTS_PER_DOUBLING) as u64
    }
}

impl From<ArmStatus> for ArmReading {
    fn from(ArmStatus { calls, failures, p50_ms, score, .. }: ArmStatus) -> Self {
        Self { calls, failures, p50_ms, score }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_long_rollout_has_few_slots() {
        let canary = Canary::example(10);
        let slot = |age| Reading::slot(&canary, canary.started_at + Duration::from_secs(age));
        assert_eq!([0, 1, 60, 30 * 86_400].map(slot), [1, 3, 45, 288]);
    }
}
