//! Seeded rollouts through the real split, counts and verdict. The figures in the manual are what
//! `cargo test --lib simulation -- --nocapture` prints.

use std::time::Duration;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::{Arm, Canary, Observation, Pending, Verdict, verdict};
use crate::bundle::Digest;

/// The conversations that go on at any one time.
const OPEN: usize = 50;

#[derive(Clone, Copy)]
struct Scenario {
    /// The run is split evenly among these.
    percents: &'static [u8],
    /// Each arm's failure rate.
    stable: f64,
    canary: f64,
    /// The calls in a conversation. One that has failed goes on failing, as when a model retries.
    turns: u32,
    calls: u32,
}

const PLAIN: Scenario =
    Scenario { percents: &[10], stable: 0.01, canary: 0.01, turns: 1, calls: 1_000 };

#[derive(Clone, Copy)]
struct Conversation {
    key: u32,
    arm: Arm,
    turns_left: u32,
    pin: Option<Digest>,
}

impl Scenario {
    /// How many calls the canary had failed when it was rolled back, if it was.
    fn run(self, seed: u64) -> Option<u64> {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
        let mut canary = Canary { id: seed.to_string(), ..Canary::example(0) };
        let mut pending = Pending::default();
        let mut open = [None::<Conversation>; OPEN];
        for call in 0..self.calls {
            canary.percent =
                self.percents[call as usize * self.percents.len() / self.calls as usize];
            let slot = &mut open[random.random_range(0..OPEN)];
            let conversation = slot.get_or_insert_with(|| Conversation {
                key: call,
                // A call on its own has a random id, so hashing one would only take longer.
                arm: match self.turns {
                    1 if random.random_range(0..100) < canary.percent => Arm::Canary,
                    1 => Arm::Stable,
                    _ => canary.arm(&canary.pin(&call.to_string())),
                },
                turns_left: self.turns,
                pin: None,
            });
            let arm = conversation.arm;
            let rate = if arm == Arm::Canary { self.canary } else { self.stable };
            if conversation.pin.is_none() && random.random::<f64>() < rate {
                conversation.pin = Some(canary.pin(&conversation.key.to_string()));
            }
            let failed = conversation.pin;
            conversation.turns_left -= 1;
            slot.take_if(|conversation| conversation.turns_left == 0);

            let (percent, duration) = (canary.percent, Duration::ZERO);
            pending.add(Observation { arm, percent, phase: 0, failed, duration });
            // Nothing else can raise the evidence or lengthen the streak.
            if arm == Arm::Canary
                && failed.is_some()
                && let Verdict::RollBack(_) =
                    verdict(&canary, &pending.counts, true, canary.started_at)
            {
                return Some(pending.counts.of(Arm::Canary).failures);
            }
        }
        None
    }

    /// The runs that were rolled back, quickest first.
    fn rollbacks(self, runs: u64) -> Vec<u64> {
        let mut rollbacks: Vec<_> = (0..runs).filter_map(|seed| self.run(seed)).collect();
        rollbacks.sort_unstable();
        rollbacks
    }
}

#[test]
fn equal_arms_are_rolled_back_in_under_one_run_in_a_hundred() {
    const RUNS: u64 = 2_000;
    let both = |rate| Scenario { stable: rate, canary: rate, ..PLAIN };
    let mut worst = 0.0_f64;
    for (name, scenario) in [
        ("1% errors", PLAIN),
        ("5% errors", both(0.05)),
        ("5% errors, at 10% and then 50%", Scenario { percents: &[10, 50], ..both(0.05) }),
        ("1% errors, conversations of 8", Scenario { turns: 8, ..PLAIN }),
        ("2% errors, conversations of 8", Scenario { turns: 8, ..both(0.02) }),
        ("5% errors, conversations of 8", Scenario { turns: 8, ..both(0.05) }),
        ("an outage of both arms", Scenario { calls: 200, ..both(1.0) }),
    ] {
        let percent = scenario.rollbacks(RUNS).len() as f64 * 100.0 / RUNS as f64;
        println!("{name}: {percent:.2}% of {RUNS} runs of {} calls rolled back", scenario.calls);
        worst = worst.max(percent);
    }
    assert!(worst < 1.0);
}

#[test]
fn a_worse_canary_is_rolled_back_after_few_failures() {
    const RUNS: u64 = 200;
    let failing = |canary| Scenario { canary, calls: 10_000, ..PLAIN };
    let mut missed = Vec::new();
    for (name, scenario, least_caught, greatest_median) in [
        ("0% to 100%", Scenario { stable: 0.0, ..failing(1.0) }, RUNS, 3),
        ("1% to 100%", failing(1.0), RUNS, 3),
        ("1% to 20%", failing(0.2), RUNS, 5),
        ("1% to 5%", failing(0.05), RUNS * 9 / 10, 12),
        ("1% to 2%", failing(0.02), RUNS / 10, 25),
        ("1% to 100%, at 50%", Scenario { percents: &[50], ..failing(1.0) }, RUNS, 8),
        ("1% to 100%, conversations of 8", Scenario { turns: 8, ..failing(1.0) }, RUNS, 5),
        ("1% to 20%, conversations of 8", Scenario { turns: 8, ..failing(0.2) }, RUNS, 16),
    ] {
        let failures = scenario.rollbacks(RUNS);
        let caught = failures.len();
        let (median, p95) = (failures[caught / 2], failures[caught * 95 / 100]);
        println!("{name}: {caught} of {RUNS} caught, after {median} failed calls (p95 {p95})");
        if (caught as u64) < least_caught || median > greatest_median {
            missed.push(name);
        }
    }
    assert_eq!(missed, [""; 0]);
}
