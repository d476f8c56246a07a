//! What people and judges thought of each arm's answers.

use std::collections::BTreeMap;

use super::canary::{Arm, Canary};
use super::measure::{self, MEASURABLY, Sample};

/// The best score, in twentieths.
const BEST: u8 = 20;
/// A mean score may be this much lower, which is about what rounding to twentieths can do.
const TOLERANCE: f64 = 0.03;

/// One mean score for each pin, since one person's scores are not independent.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Scores {
    /// Each arm's pins, by the canary's percentage when they were routed and by their score.
    pins: [BTreeMap<(u8, u8), u64>; 2],
}

impl Scores {
    pub fn add(&mut self, arm: Arm, percent: u8, twentieths: u8, pins: u64) {
        *self.pins[arm as usize].entry((percent, twentieths.min(BEST))).or_default() += pins;
    }

    /// A sample's value is what its score falls short by.
    fn samples(&self, arm: Arm) -> impl Iterator<Item = Sample> {
        self.pins[arm as usize].iter().map(move |((percent, score), pins)| Sample {
            arm,
            percent: (*percent).into(),
            value: f64::from(BEST - score) / f64::from(BEST),
            count: *pins as f64,
        })
    }

    fn all_samples(&self) -> Vec<Sample> {
        Arm::BOTH.into_iter().flat_map(|arm| self.samples(arm)).collect()
    }

    /// Each arm's pins and mean score.
    fn means(&self) -> [(f64, f64); 2] {
        Arm::BOTH.map(|arm| {
            let (pins, shortfall) = measure::mean(&self.samples(arm).collect::<Vec<_>>());
            (pins, 1.0 - shortfall)
        })
    }

    fn is_beyond_tolerance(&self) -> bool {
        let [(_, theirs), (_, ours)] = self.means();
        theirs - ours > TOLERANCE
    }

    pub(super) fn holds(&self) -> bool {
        self.is_beyond_tolerance() && measure::gap(&self.all_samples()) >= MEASURABLY
    }

    pub(super) fn evidence(&self) -> f64 {
        if self.is_beyond_tolerance() { measure::evidence(&self.all_samples()) } else { 1.0 }
    }

    pub(super) fn describe(&self, canary: &Canary) -> String {
        let [(m, theirs), (n, ours)] = self.means();
        format!(
            "its mean score is {ours:.2} from {n} rated, and that of {} is {theirs:.2} from {m}",
            canary.against
        )
    }
}
