//! How a canary's calls went, in one process and summed over all of them.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use super::canary::Arm;
use super::latency::Histogram;
use crate::bundle::Digest;
use crate::store::Tally;

/// Bounds what piles up while the store is down. A verdict needs a few dozen failures at most.
const MAX_PENDING_KEYS: usize = 10_000;

/// One call that a rollout counts.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Observation {
    pub arm: Arm,
    /// The canary's share and phase when the call was routed.
    pub percent: u8,
    pub phase: u32,
    /// If it failed, the pin of its conversation, user or call id.
    pub failed: Option<Digest>,
    pub duration: Duration,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Counts {
    arms: [ArmCounts; 2],
    /// The canary's calls in each phase.
    pub(super) phases: BTreeMap<u32, u64>,
    pub(super) streak: Streak,
    /// `None` before the stable version's first call.
    pub(super) stable_just_failed: Option<bool>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct ArmCounts {
    pub calls: u64,
    pub failures: u64,
    /// Each key's first failure, by the canary's percentage at the time.
    pub first_failures: BTreeMap<u32, u64>,
    pub latency: Histogram,
}

/// What has happened since the canary last succeeded.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Streak {
    pub canary_failures: u64,
    pub stable_calls: u64,
    pub stable_failures: u64,
}

impl Counts {
    /// Reads the counters that [`Pending::tally`] names.
    pub fn from_counters(counters: &BTreeMap<String, i64>) -> Self {
        let get = |name: &str| counters.get(name).map_or(0, |count| count.unsigned_abs());
        let series = |prefix: &str| {
            let entry = |(name, count): (&String, &i64)| {
                Some((name.strip_prefix(prefix)?.parse().ok()?, count.unsigned_abs()))
            };
            counters.iter().filter_map(entry).collect()
        };
        Self {
            arms: Arm::BOTH.map(Arm::as_str).map(|arm| ArmCounts {
                calls: get(&format!("{arm}.calls")),
                failures: get(&format!("{arm}.failures")),
                first_failures: series(&format!("{arm}.first_failures.")),
                latency: Histogram(series(&format!("{arm}.latency."))),
            }),
            phases: series("phase."),
            streak: Streak {
                canary_failures: get("streak.canary_failures"),
                stable_calls: get("streak.stable_calls"),
                stable_failures: get("streak.stable_failures"),
            },
            stable_just_failed: counters.get("stable.just_failed").map(|flag| *flag != 0),
        }
    }

    pub(super) fn of(&self, arm: Arm) -> &ArmCounts {
        &self.arms[arm as usize]
    }
}

/// The calls of one process that the store has yet to hear of.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Pending {
    pub(super) counts: Counts,
    /// Only the store knows whether these keys have failed before, in another process.
    failed_keys: HashMap<Digest, (Arm, u8)>,
}

impl Pending {
    pub fn add(&mut self, call: Observation) {
        let failure = u64::from(call.failed.is_some());
        let Counts { arms, phases, streak, stable_just_failed } = &mut self.counts;
        let arm = &mut arms[call.arm as usize];
        arm.calls += 1;
        arm.failures += failure;
        arm.latency.add(call.duration);
        match call.arm {
            Arm::Stable => {
                streak.stable_calls += 1;
                streak.stable_failures += failure;
                *stable_just_failed = Some(call.failed.is_some());
            }
            Arm::Canary => {
                *phases.entry(call.phase).or_default() += 1;
                match call.failed {
                    Some(_) => streak.canary_failures += 1,
                    None => *streak = Streak::default(),
                }
            }
        }
        if let Some(key) = call.failed {
            self.note_failure(key, call.arm, call.percent);
        }
    }

    fn note_failure(&mut self, key: Digest, arm: Arm, percent: u8) {
        if self.failed_keys.len() < MAX_PENDING_KEYS && !self.failed_keys.contains_key(&key) {
            self.failed_keys.insert(key, (arm, percent));
            *self.counts.arms[arm as usize].first_failures.entry(percent.into()).or_default() += 1;
        }
    }

    /// Adds calls that came after these.
    pub fn append(&mut self, later: Self) {
        fn sum(ours: &mut BTreeMap<u32, u64>, theirs: &BTreeMap<u32, u64>) {
            theirs.iter().for_each(|(key, count)| *ours.entry(*key).or_default() += count);
        }
        let Counts { arms, phases, streak, stable_just_failed } = &mut self.counts;
        for (ours, theirs) in arms.iter_mut().zip(&later.counts.arms) {
            ours.calls += theirs.calls;
            ours.failures += theirs.failures;
            sum(&mut ours.latency.0, &theirs.latency.0);
        }
        sum(phases, &later.counts.phases);
        if later.ends_streak() {
            *streak = Streak::default();
        }
        streak.canary_failures += later.counts.streak.canary_failures;
        streak.stable_calls += later.counts.streak.stable_calls;
        streak.stable_failures += later.counts.streak.stable_failures;
        *stable_just_failed = later.counts.stable_just_failed.or(*stable_just_failed);
        for (key, (arm, percent)) in later.failed_keys {
            self.note_failure(key, arm, percent);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.counts.arms.iter().all(|arm| arm.calls == 0)
    }

    pub fn has_canary_failure(&self) -> bool {
        self.counts.of(Arm::Canary).failures > 0
    }

    fn ends_streak(&self) -> bool {
        let canary = self.counts.of(Arm::Canary);
        canary.calls > canary.failures
    }

    /// These calls as changes to the store's counters, whose names must never change.
    pub fn tally(&self) -> Tally {
        let counter = |name: String, count: u64| (name, count.cast_signed());
        let (mut add, mut set) = (Vec::new(), Vec::new());
        for (arm, counts) in Arm::BOTH.map(|arm| (arm.as_str(), self.counts.of(arm))) {
            add.push(counter(format!("{arm}.calls"), counts.calls));
            add.push(counter(format!("{arm}.failures"), counts.failures));
            for (bucket, calls) in &counts.latency.0 {
                add.push(counter(format!("{arm}.latency.{bucket}"), *calls));
            }
        }
        for (phase, calls) in &self.counts.phases {
            add.push(counter(format!("phase.{phase}"), *calls));
        }
        let Streak { canary_failures, stable_calls, stable_failures } = self.counts.streak;
        let streak = if self.ends_streak() { &mut set } else { &mut add };
        streak.extend([
            counter("streak.canary_failures".to_owned(), canary_failures),
            counter("streak.stable_calls".to_owned(), stable_calls),
            counter("streak.stable_failures".to_owned(), stable_failures),
        ]);
        if let Some(failed) = self.counts.stable_just_failed {
            set.push(counter("stable.just_failed".to_owned(), failed.into()));
        }
        add.retain(|(_, count)| *count != 0);

        let once = self.failed_keys.iter().map(|(key, (arm, percent))| {
            (key.hex(), vec![(format!("{}.first_failures.{percent}", arm.as_str()), 1)])
        });
        Tally { add, set, once: once.collect() }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn observation() -> impl Strategy<Value = Observation> {
        (any::<bool>(), 0..3_u8, prop::option::of(0..8_u8), 0..5_000_u64).prop_map(
            |(canary, phase, key, microseconds)| Observation {
                arm: if canary { Arm::Canary } else { Arm::Stable },
                percent: 10 + phase,
                phase: phase.into(),
                failed: key.map(|key| Digest::of([key])),
                duration: Duration::from_micros(microseconds),
            },
        )
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        /// This is also what lets the simulation do without a store.
        #[test]
        fn batching_changes_no_count(
            batches in prop::collection::vec(prop::collection::vec(observation(), 0..6), 0..8),
        ) {
            let (mut whole, mut appended) = (Pending::default(), Pending::default());
            let (mut counters, mut seen) = (BTreeMap::new(), HashSet::new());
            for calls in batches {
                let mut batch = Pending::default();
                for call in calls {
                    whole.add(call);
                    batch.add(call);
                }
                let Tally { add, set, once } = batch.tally();
                let first = once.into_iter().filter(|(key, _)| seen.insert(key.clone()));
                for (name, count) in first.flat_map(|(_, add)| add).chain(add) {
                    *counters.entry(name).or_default() += count;
                }
                counters.extend(set);
                appended.append(batch);
            }
            prop_assert_eq!(&Counts::from_counters(&counters), &whole.counts);
            prop_assert_eq!(appended, whole);
        }
    }
}
