//! Compares how often the arms' calls end badly, one kind of ending at a time.

use super::canary::{Arm, Canary};
use super::counts::{ArmCounts, ByPercent, Counts, Mark};
use super::measure::{self, MEASURABLY, Sample};

/// How many times as often a bad canary might fail: from slightly worse to broken.
const RATIOS: [f64; 4] = [2.0, 5.0, 20.0, 100.0];
/// This many hold a canary if the stable version has had none.
const A_FEW: u64 = 3;
/// Fewer hold it until it has had this many calls for each, so one mishap does not hold for good.
const CALLS_TO_OUTLIVE_ONE: u64 = 50;
/// The same for one tool's troubles other than faults. A rare tool may never have fifty calls.
const CALLS_OF_A_TOOL_TO_OUTLIVE_ONE: u64 = 2;
/// A rate of faults may be this many times the stable version's. With calls enough, any
/// difference is measurable.
const FAULT_TOLERANCE: f64 = 1.25;
/// The other endings depend more on who is calling.
const TOLERANCE: f64 = 1.5;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Trouble {
    Marked(Mark),
    /// A fault or a refusal. Hosts of release 1 count nothing else.
    Failure,
}

impl Trouble {
    /// The gravest first.
    pub const ALL: [Self; 6] = [
        Self::Marked(Mark::Fault),
        Self::Marked(Mark::Abandoned),
        Self::Marked(Mark::AfterChild),
        Self::Marked(Mark::Limited),
        Self::Marked(Mark::Refusal),
        Self::Failure,
    ];

    fn calls(self, arm: &ArmCounts) -> u64 {
        match self {
            Self::Marked(mark) => arm.marked(mark),
            Self::Failure => arm.failures,
        }
    }

    fn firsts(self, arm: &ArmCounts) -> &ByPercent {
        match self {
            Self::Marked(mark) => arm.first_marked(mark),
            Self::Failure => &arm.first_failures,
        }
    }

    /// If the arms are alike, a pin's first trouble lands on the canary with probability `w`, its
    /// share. If the canary has it `r` times as often, that is `w·r / (1 - w + w·r)`. This is the
    /// ratio of the two likelihoods, averaged over [`RATIOS`].
    pub fn evidence(self, counts: &Counts) -> f64 {
        let likelihood_ratio = |ratio: f64| {
            let mut log = 0.0;
            for arm in Arm::BOTH {
                for (percent, pins) in self.firsts(counts.of(arm)) {
                    log += *pins as f64 * measure::log_likelihood_ratio(arm, *percent, ratio);
                }
            }
            log.exp()
        };
        RATIOS.map(likelihood_ratio).iter().sum::<f64>() / RATIOS.len() as f64
    }

    /// Counts every call, so that it works with few pins too.
    pub fn holds(self, counts: &Counts) -> bool {
        self.holds_within(CALLS_TO_OUTLIVE_ONE, counts)
    }

    pub fn holds_tool(self, counts: &Counts) -> bool {
        let is_fault = self == Self::Marked(Mark::Fault);
        self.holds_within(
            if is_fault { CALLS_TO_OUTLIVE_ONE } else { CALLS_OF_A_TOOL_TO_OUTLIVE_ONE },
            counts,
        )
    }

    fn holds_within(self, calls_to_outlive_one: u64, counts: &Counts) -> bool {
        let [(theirs, m), (ours, n)] = self.figures(counts);
        if ours == 0 {
            return false;
        }
        if theirs == 0 {
            // One conversation that keeps asking for a missing order says nothing of the version.
            let pins = self.firsts(counts.of(Arm::Canary)).values().sum();
            let few = if self == Self::Marked(Mark::Fault) { ours } else { pins };
            return few >= A_FEW || ours * calls_to_outlive_one > n;
        }
        let samples = [
            (Arm::Stable, 1.0, theirs),
            (Arm::Stable, 0.0, m.saturating_sub(theirs)),
            (Arm::Canary, 1.0, ours),
            (Arm::Canary, 0.0, n.saturating_sub(ours)),
        ]
        .map(|(arm, value, count)| Sample { arm, percent: 0, value, count: count as f64 });
        let tolerance = if self == Self::Marked(Mark::Fault) { FAULT_TOLERANCE } else { TOLERANCE };
        let (our_rate, their_rate) = (ours as f64 / n as f64, theirs as f64 / m as f64);
        // A rate cannot rise by half from 70%, but what is left can fall by as much.
        let is_beyond_tolerance =
            our_rate > their_rate * tolerance || (1.0 - our_rate) * tolerance < 1.0 - their_rate;
        is_beyond_tolerance && measure::gap(&samples) >= MEASURABLY
    }

    /// Each arm's calls with this trouble, and all of its calls.
    fn figures(self, counts: &Counts) -> [(u64, u64); 2] {
        Arm::BOTH.map(|arm| (self.calls(counts.of(arm)), counts.of(arm).attempts()))
    }

    pub fn describe(self, canary: &Canary, counts: &Counts) -> String {
        let did = match self {
            Self::Marked(Mark::Fault) => "crashed, timed out or gave invalid output",
            Self::Marked(Mark::Refusal) => "refused",
            Self::Marked(Mark::Limited) => "was stopped by its own limits",
            Self::Marked(Mark::AfterChild) => "failed after a child's failure",
            Self::Marked(Mark::Abandoned) => "was abandoned by its caller",
            Self::Marked(Mark::Success) | Self::Failure => return score(canary, counts),
        };
        let [(theirs, m), (ours, n)] = self.figures(counts);
        format!("it {did} on {ours} of {n} calls, and {} on {theirs} of {m}", canary.against)
    }
}

pub(super) fn score(canary: &Canary, counts: &Counts) -> String {
    let (ours, theirs) = (counts.of(Arm::Canary), counts.of(Arm::Stable));
    format!(
        "it failed {} of {} calls, and {} failed {} of {}",
        ours.failures, ours.calls, canary.against, theirs.failures, theirs.calls
    )
}
