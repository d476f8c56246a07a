//! All that the store knows of one rollout.

use std::collections::BTreeMap;
use std::time::SystemTime;

use super::canary::{Arm, Canary};
use super::counts::Counts;
use super::scores::Scores;
use super::shadow::ShadowStatus;
use super::verdict::{Wait, hold};
use crate::store::ScoreGroup;

/// Starts the counters of calls that came while the canary had no share. Nothing of the canary's
/// can be compared with those, so they are shown but not judged.
pub(crate) const UNMATCHED: &str = "unmatched.";

#[derive(Default)]
pub(crate) struct Figures {
    pub counts: Counts,
    /// With the [`UNMATCHED`] ones.
    pub(super) shown: Counts,
    pub scores: Scores,
    /// For each arm, how many calls have a score, and the sum of those.
    pub(super) scored: [(u64, f64); 2],
    pub(super) shadow: ShadowStatus,
}

impl Figures {
    pub fn new(counters: &BTreeMap<String, i64>, scores: &[ScoreGroup]) -> Self {
        let (counts, shadow) =
            (Counts::from_counters(counters), ShadowStatus::from_counters(counters));
        let mut shown = BTreeMap::new();
        for (name, count) in counters {
            *shown.entry(name.trim_start_matches(UNMATCHED).to_owned()).or_default() += count;
        }
        let shown = Counts::from_counters(&shown);
        let mut figures = Self { counts, shown, shadow, ..Self::default() };
        for group in scores {
            let arm = if group.arm == Arm::Canary.as_str() { Arm::Canary } else { Arm::Stable };
            if group.percent > 0 {
                figures.scores.add(arm, group.percent, group.twentieths, group.pins);
            }
            let (calls, sum) = &mut figures.scored[arm as usize];
            (*calls, *sum) = (*calls + group.calls, *sum + group.sum);
        }
        figures
    }

    /// Why a step is held, if that has not been said at this share. Chance holds many a sound
    /// canary for a moment, so it is news only once the step has had its calls.
    pub fn news_of_a_hold(&self, canary: &Canary, now: SystemTime) -> Option<String> {
        let wait = Wait::of(canary, &self.counts, now)?;
        let is_news = wait.calls == 0 && canary.held_in != Some(canary.phase);
        is_news.then(|| hold(canary, &self.counts, &self.scores)).flatten()
    }
}
