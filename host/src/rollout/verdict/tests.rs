use super::*;
use crate::bundle::Digest;
use crate::rollout::canary::Schedule;
use crate::rollout::{Observation, Pending};

/// `c` and `s` are successes of the canary and of the stable version, and `C` and `S` are faults,
/// each for a pin of its own. `X` and `Y` are faults for one pin on each arm, and `R` and `Q` are
/// refusals for those pins. `L`, `F` and `A` are limited, after a child and abandoned, on `X`'s.
fn counts(canary: &Canary, calls: &str) -> Counts {
    let mut pending = Pending::default();
    for call in calls.chars() {
        let arm = if "sSYQ".contains(call) { Arm::Stable } else { Arm::Canary };
        let mark = match call {
            'c' | 's' => Mark::Success,
            'R' | 'Q' => Mark::Refusal,
            'L' => Mark::Limited,
            'F' => Mark::AfterChild,
            'A' => Mark::Abandoned,
            _ => Mark::Fault,
        };
        pending
            .add(Observation { is_alone: "csCS".contains(call), ..observation(canary, arm, mark) });
    }
    pending.counts
}

fn observation(canary: &Canary, arm: Arm, mark: Mark) -> Observation {
    let (percent, phase, pin) = (canary.percent, canary.phase, Digest::of(arm.as_str()));
    Observation {
        arm,
        percent,
        phase,
        pin,
        is_alone: true,
        mark,
        duration: Duration::ZERO,
        run_time: None,
    }
}

fn rolls_back(canary: &Canary, counts: &Counts, scores: &Scores, just_failed: bool) -> bool {
    matches!(verdict(canary, counts, scores, just_failed, canary.started_at), Verdict::RollBack(_))
}

#[test]
fn the_evidence_starts_at_one_and_stays_a_number() {
    let canary = Canary::example(1);
    let evidence = |calls: &str| evidence(&canary, &counts(&canary, calls), &Scores::default());
    assert!((evidence("") - 1.0).abs() < 1e-9);
    assert_eq!(evidence(&"C".repeat(5_000)), MAX_EVIDENCE);
    assert!(evidence(&"S".repeat(5_000)) < 1.0);
}

#[test]
fn the_evidence_of_a_trouble_is_the_formula() {
    for (percent, c, s) in [(10, 0, 0), (10, 3, 0), (10, 4, 7), (50, 8, 1), (1, 2, 30)] {
        let calls = "C".repeat(c as usize) + &"S".repeat(s as usize);
        let w = f64::from(percent) / 100.0;
        let terms = [2.0, 5.0, 20.0, 100.0].map(|r: f64| r.powi(c) / (1.0 - w + w * r).powi(c + s));
        let evidence = Trouble::Failure.evidence(&counts(&Canary::example(percent), &calls));
        assert!((evidence * 4.0 / terms.iter().sum::<f64>() - 1.0).abs() < 1e-9, "{calls}");
    }
}

#[test]
fn a_failure_is_weighed_by_the_share_that_it_was_routed_at() {
    let mut pending = Pending::default();
    pending.add(observation(&Canary::example(10), Arm::Canary, Mark::Fault));
    pending.add(observation(&Canary::example(50), Arm::Stable, Mark::Fault));
    let terms = [2.0, 5.0, 20.0, 100.0].map(|r| r / (0.9 + 0.1 * r) / (0.5 + 0.5 * r));
    let evidence = Trouble::Failure.evidence(&pending.counts);
    assert!((evidence - terms.iter().sum::<f64>() / 4.0).abs() < 1e-9);
}

#[test]
fn rollbacks() {
    let quiet_then_outage = "s".repeat(500) + &"XY".repeat(10) + "X";
    for (percent, calls, expected) in [
        (10, "CC", false),
        (10, "CCC", true),
        (10, "CcccCcccC", true),
        (10, "SSSSSSSSSCSSSSSSSSSCSSSSSSSSSC", false),
        (50, "CCCCCCCCC", false),
        (50, "CCCCCCCCCC", true),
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
        (10, "XXXXXQQQQQXXXXX", true),
        (10, &"R".repeat(50), false),
        (10, "CRRRRRRRRR", true),
        (10, &("SSSSSc".to_owned() + &"X".repeat(29)), false),
        (10, &("SSSSSc".to_owned() + &"X".repeat(30)), true),
    ] {
        let canary = Canary::example(percent);
        let (counts, just_failed) = (counts(&canary, calls), calls.ends_with(['C', 'X', 'R']));
        let actual = rolls_back(&canary, &counts, &Scores::default(), just_failed);
        assert_eq!(actual, expected, "{percent}% {calls}");
    }
}

#[test]
fn the_counters_of_release_1_are_enough_to_hold_and_roll_back() {
    let canary = Canary::example(10);
    for (failures, expected) in [(1, false), (4, true)] {
        let names = ["canary.calls", "canary.failures", "canary.first_failures.10"];
        let counts = Counts::from_counters(&names.map(|name| (name.to_owned(), failures)).into());
        assert!(hold(&canary, &counts, &Scores::default()).is_some());
        assert_eq!(rolls_back(&canary, &counts, &Scores::default(), true), expected);
    }
}

#[test]
fn holds() {
    let canary = Canary::example(10);
    for (calls, expected) in [
        ("cs".to_owned(), None),
        ("Xcss".to_owned(), Some("invalid output on 1 of 2 calls, and 1.0.0 on 0 of 2")),
        ("X".to_owned() + &"c".repeat(49), None),
        ("XXX".to_owned() + &"c".repeat(999), Some("on 3 of 1002 calls")),
        ("RRR".to_owned() + &"c".repeat(999), None),
        ("XcQs".repeat(5), Some("crashed")),
        ("RcQs".repeat(50), None),
        ("RRRRcQssss".repeat(5), Some("refused on 20 of 25")),
        ("Lcs".to_owned(), Some("its own limits")),
        ("Fcs".to_owned(), Some("a child's failure")),
        ("Acs".to_owned(), Some("abandoned")),
    ] {
        match (hold(&canary, &counts(&canary, &calls), &Scores::default()), expected) {
            (Some(reason), Some(expected)) => assert!(reason.contains(expected), "{reason}"),
            (reason, expected) => assert_eq!(reason.as_deref(), expected, "{calls}"),
        }
    }
}

#[test]
fn a_worse_score_holds_before_it_rolls_back() {
    let (canary, counts) = (Canary::example(10), Counts::default());
    for (theirs, ours, pins, expected) in [
        (16, 16, 1_000, [false, false]),
        (16, 20, 1_000, [false, false]),
        (16, 4, 0, [false, false]),
        (16, 4, 1, [true, false]),
        (16, 4, 10, [true, true]),
    ] {
        let mut scores = Scores::default();
        scores.add(Arm::Stable, 10, theirs, pins * 9);
        scores.add(Arm::Canary, 10, ours, pins);
        let is_held = hold(&canary, &counts, &scores).is_some();
        assert_eq!([is_held, rolls_back(&canary, &counts, &scores, false)], expected, "{ours}");
    }
}

#[test]
fn slowness_holds_and_rolls_back_only_beyond_a_limit() {
    for (theirs, ours, max_slowdown, expected) in [
        (10_000, 30_000, None, [true, false]),
        (10_000, 30_000, Some(2.0), [true, true]),
        (10_000, 30_000, Some(4.0), [true, false]),
        (10_000, 11_000, None, [false, false]),
        (30_000, 10_000, Some(1.0), [false, false]),
        (50, 500, Some(1.0), [false, false]),
    ] {
        let canary = Canary { max_slowdown, ..Canary::example(50) };
        let mut pending = Pending::default();
        for (arm, microseconds) in [(Arm::Stable, theirs), (Arm::Canary, ours)].repeat(50) {
            let run_time = Some(Duration::from_micros(microseconds));
            pending.add(Observation { run_time, ..observation(&canary, arm, Mark::Success) });
        }
        let (counts, scores) = (&pending.counts, &Scores::default());
        let actual =
            [hold(&canary, counts, scores).is_some(), rolls_back(&canary, counts, scores, false)];
        assert_eq!(actual, expected, "{theirs} to {ours} with {max_slowdown:?}");
    }
}

#[test]
fn steps() {
    let min_time = Duration::from_secs(60);
    let schedule =
        Schedule { steps: vec![10, 50, 90], min_calls: 3, min_time, unknown: Default::default() };
    for (percent, calls, seconds, expected) in [
        (10, "ccc", 60, Some(50)),
        (10, "sSscCc", 60, Some(50)),
        (10, "sQsccR", 60, Some(50)),
        (10, "cCc", 60, None),
        (70, "ccc", 60, Some(90)),
        (10, "ccc", 59, None),
        (10, "ccsssss", 60, None),
        (10, "", 86_400, None),
        (50, "sSsccC", 60, None),
        (90, "ccc", 60, None),
    ] {
        let canary = Canary { schedule: Some(schedule.clone()), ..Canary::example(percent) };
        let counts = counts(&canary, calls);
        let now = canary.started_at + Duration::from_secs(seconds);
        let step = |canary| match verdict(canary, &counts, &Scores::default(), false, now) {
            Verdict::Advance(step, _) => Some(step),
            _ => None,
        };
        assert_eq!(step(&canary), expected, "{percent}% {calls} {seconds}s");
        assert_eq!(step(&Canary { phase: 1, ..canary.clone() }), None, "earlier calls count");
    }
}
