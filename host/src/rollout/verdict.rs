//! Whether a canary goes back, goes on, or stays where it is.

use std::time::{Duration, SystemTime};

use super::canary::{Arm, Canary};
use super::counts::Counts;

/// By Ville's inequality, the evidence against a canary that is no worse reaches this with a
/// probability of at most 1 in 100, however often it is looked at.
pub(super) const THRESHOLD: f64 = 100.0;
/// How many times as often a bad canary might fail: from slightly worse to broken.
const RATIOS: [f64; 4] = [2.0, 5.0, 20.0, 100.0];
/// Long past any doubt, and finite, as JSON needs.
const MAX_EVIDENCE: f64 = 1e12;
/// The evidence counts a key once, so it says little when there are few keys. This many failures
/// in a row do not come by chance from a version that mostly works.
const STREAK: u64 = 10;
/// A stable version that fails one call in this many is failing too. At such rates a few retrying
/// conversations make a streak on a canary that is no worse.
const FAILING_TOO: u64 = 10;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Verdict {
    Hold,
    /// Each comes with the reason, as a clause.
    Advance(u8, String),
    RollBack(String),
}

/// `just_failed` says whether the newest of `counts` include a failure of the canary. Without
/// one, a streak left over from an outage would be held against it once the other arm recovers.
pub(crate) fn verdict(
    canary: &Canary,
    counts: &Counts,
    just_failed: bool,
    now: SystemTime,
) -> Verdict {
    let evidence = evidence(counts);
    if evidence >= THRESHOLD {
        return Verdict::RollBack(format!(
            "{}; the evidence that it is worse reached {evidence:.0}, and the limit is {THRESHOLD}",
            score(canary, counts)
        ));
    }
    let in_a_row = counts.streak.canary_failures;
    if just_failed && in_a_row >= STREAK && !stable_is_failing(counts) {
        return Verdict::RollBack(format!(
            "it failed {in_a_row} calls in a row while {} was not failing",
            canary.against
        ));
    }
    match Wait::of(canary, counts, now) {
        Some(wait) if wait.is_over() => Verdict::Advance(wait.step, score(canary, counts)),
        _ => Verdict::Hold,
    }
}

/// If the arms are alike, a failure lands on the canary with probability `w`, its share. If the
/// canary fails `r` times as often, that is `w·r / (1 - w + w·r)`. This is the ratio of the two
/// likelihoods, averaged over [`RATIOS`].
pub(super) fn evidence(counts: &Counts) -> f64 {
    let likelihood_ratio = |ratio: f64| {
        let mut log = 0.0;
        for (arm, weight) in [(Arm::Stable, 1.0), (Arm::Canary, ratio)] {
            for (percent, failures) in &counts.of(arm).first_failures {
                let share = f64::from(*percent) / 100.0;
                log += *failures as f64 * (weight / (1.0 - share + share * ratio)).ln();
            }
        }
        log.exp()
    };
    (RATIOS.into_iter().map(likelihood_ratio).sum::<f64>() / RATIOS.len() as f64).min(MAX_EVIDENCE)
}

/// Its latest call counts by itself, since old successes can outnumber a new outage's failures.
fn stable_is_failing(counts: &Counts) -> bool {
    let streak = counts.streak;
    streak.stable_failures > 0
        && (counts.stable_just_failed == Some(true)
            || streak.stable_failures * FAILING_TOO >= streak.stable_calls)
}

pub(super) fn score(canary: &Canary, counts: &Counts) -> String {
    let (ours, theirs) = (counts.of(Arm::Canary), counts.of(Arm::Stable));
    format!(
        "it failed {} of {} calls, and {} failed {} of {}",
        ours.failures, ours.calls, canary.against, theirs.failures, theirs.calls
    )
}

/// What stands between a canary and its next step.
pub(super) struct Wait {
    pub step: u8,
    pub calls: u64,
    pub time: Duration,
    /// Its latest call failed. With a low `min_calls`, a broken canary could otherwise be promoted
    /// before there is evidence enough to roll it back.
    pub needs_success: bool,
}

impl Wait {
    pub fn of(canary: &Canary, counts: &Counts, now: SystemTime) -> Option<Self> {
        let (step, schedule) = canary.next_step()?;
        let calls = counts.phases.get(&canary.phase).copied().unwrap_or_default();
        let time = now.duration_since(canary.phase_started_at).unwrap_or_default();
        Some(Self {
            step,
            calls: schedule.min_calls.saturating_sub(calls),
            time: schedule.min_time.saturating_sub(time),
            needs_success: counts.streak.canary_failures > 0,
        })
    }

    fn is_over(&self) -> bool {
        self.calls == 0 && self.time.is_zero() && !self.needs_success
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bundle::Digest;
    use crate::rollout::canary::Schedule;
    use crate::rollout::{Observation, Pending};

    /// `c` and `s` are successes of the canary and of the stable version. `C` and `S` are failures,
    /// each for a key of its own, and `X` and `Y` are failures for one key on each arm.
    fn add(pending: &mut Pending, canary: &Canary, calls: &str) {
        for (index, call) in calls.chars().enumerate() {
            let key = if "XY".contains(call) { call.into() } else { index.to_string() };
            pending.add(Observation {
                arm: if "cCX".contains(call) { Arm::Canary } else { Arm::Stable },
                percent: canary.percent,
                phase: canary.phase,
                failed: call
                    .is_uppercase()
                    .then(|| Digest::of_parts([key, canary.percent.to_string()])),
                duration: Duration::ZERO,
            });
        }
    }

    fn counts(canary: &Canary, calls: &str) -> Counts {
        let mut pending = Pending::default();
        add(&mut pending, canary, calls);
        pending.counts
    }

    #[test]
    fn the_evidence_is_the_formula() {
        for (percent, c, s) in [(10, 0, 0), (10, 3, 0), (10, 4, 7), (50, 8, 1), (1, 2, 30)] {
            let calls = "C".repeat(c as usize) + &"S".repeat(s as usize);
            let w = f64::from(percent) / 100.0;
            let terms =
                [2.0, 5.0, 20.0, 100.0].map(|r: f64| r.powi(c) / (1.0 - w + w * r).powi(c + s));
            let ratio = evidence(&counts(&Canary::example(percent), &calls)) * 4.0
                / terms.iter().sum::<f64>();
            assert!((ratio - 1.0).abs() < 1e-9, "{percent}% {calls}");
        }
    }

    #[test]
    fn a_failure_is_weighed_by_the_share_that_it_was_routed_at() {
        let mut pending = Pending::default();
        add(&mut pending, &Canary::example(10), "C");
        add(&mut pending, &Canary::example(50), "S");
        let terms = RATIOS.map(|r| r / (0.9 + 0.1 * r) / (0.5 + 0.5 * r));
        assert!((evidence(&pending.counts) - terms.iter().sum::<f64>() / 4.0).abs() < 1e-9);
    }

    #[test]
    fn the_evidence_stays_a_number() {
        let canary = Canary::example(1);
        assert_eq!(evidence(&counts(&canary, &"C".repeat(5_000))), MAX_EVIDENCE);
        assert!(evidence(&counts(&canary, &"S".repeat(5_000))) < 1e-9);
    }

    #[test]
    fn rollbacks() {
        let quiet_then_outage = "s".repeat(500) + &"XY".repeat(10) + "X";
        for (percent, calls, rolls_back) in [
            (10, "CC", false),
            (10, "CCC", true),
            (10, "CcccCcccC", true),
            (10, "SSSSSSSSSCSSSSSSSSSCSSSSSSSSSC", false),
            (50, "CCCCCCC", false),
            (50, "CCCCCCCC", true),
            // One conversation that keeps failing is one piece of evidence, until it is a streak.
            (10, "XXXXXXXXX", false),
            (10, "XXXXXXXXXX", true),
            (10, "XXXXXcXXXXXXXXX", false),
            (10, "XXXXXYssssssssssXXXXX", true),
            (10, "XXXXXYsssssssssXXXXX", false),
            (10, "YcXXXXXXXXXX", true),
            (10, "XXXXXYYYsXXXXX", false),
            (10, &quiet_then_outage, false),
            (10, "XXXXXXXXXYXsssssssssss", false),
        ] {
            let canary = Canary::example(percent);
            let just_failed = calls.ends_with(['C', 'X']);
            let verdict = verdict(&canary, &counts(&canary, calls), just_failed, canary.started_at);
            assert_eq!(matches!(verdict, Verdict::RollBack(_)), rolls_back, "{percent}% {calls}");
        }
    }

    #[test]
    fn steps() {
        let min_time = Duration::from_secs(60);
        let schedule = Schedule {
            steps: vec![10, 50, 90],
            min_calls: 3,
            min_time,
            unknown: Default::default(),
        };
        for (percent, calls, seconds, expected) in [
            (10, "ccc", 60, Some(50)),
            (10, "cCc", 60, Some(50)),
            (70, "ccc", 60, Some(90)),
            (10, "ccc", 59, None),
            (10, "ccsssss", 60, None),
            (10, "", 86_400, None),
            (50, "ccC", 60, None),
            (90, "ccc", 60, None),
        ] {
            let canary = Canary { schedule: Some(schedule.clone()), ..Canary::example(percent) };
            let counts = counts(&canary, calls);
            let now = canary.started_at + Duration::from_secs(seconds);
            let step = |canary| match verdict(canary, &counts, false, now) {
                Verdict::Advance(step, _) => Some(step),
                _ => None,
            };
            assert_eq!(step(&canary), expected, "{percent}% {calls} {seconds}s");
            assert_eq!(step(&Canary { phase: 1, ..canary.clone() }), None, "earlier calls count");
        }
    }
}
