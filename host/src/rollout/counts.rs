//! How a canary's calls went, in one process and summed over all of them.
//!
//! Hosts of other releases read and add to the same counters, so no name may change its meaning.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use self::first::{First, Key, SLOTS, What};
use self::tools::Tools;
use super::canary::Arm;
use super::latency::{self, Histogram};
use super::streak::Streak;
use crate::bundle::Digest;
use crate::store::Tally;

mod first;
mod tools;

/// Bounds what piles up while the store is down. A verdict needs a few dozen failures at most.
const MAX_PENDING_KEYS: usize = 10_000;
/// Keeps a busy host's transactions short. A slot that is left out is filled by a later call.
const MAX_SLOTS_IN_A_TALLY: usize = 64;

/// How a call ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Mark {
    Success,
    /// A crash, a timeout or invalid output.
    Fault,
    /// A `skill_error`, or arguments that the version's own schema refuses.
    Refusal,
    /// Refused by the version's own rate, concurrency, grants or mounts.
    Limited,
    /// Failed after its child did.
    AfterChild,
    /// The caller left while it ran.
    Abandoned,
}

impl Mark {
    const ALL: [Self; 6] = [
        Self::Success,
        Self::Fault,
        Self::Refusal,
        Self::Limited,
        Self::AfterChild,
        Self::Abandoned,
    ];

    fn counter(self) -> &'static str {
        match self {
            Self::Success => "successes",
            Self::Fault => "faults",
            Self::Refusal => "refusals",
            Self::Limited => "limited",
            Self::AfterChild => "after_child",
            Self::Abandoned => "abandoned",
        }
    }

    fn is_failure(self) -> bool {
        matches!(self, Self::Fault | Self::Refusal)
    }
}

/// One call that a rollout counts.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Observation {
    pub arm: Arm,
    /// The canary's share and phase when the call was routed.
    pub percent: u8,
    pub phase: u32,
    /// Stands for its conversation, user or call id.
    pub pin: Digest,
    /// The pin is the call's id, and never recurs.
    pub is_alone: bool,
    pub mark: Mark,
    /// What the caller waited, which `status` shows.
    pub duration: Duration,
    /// The handler's own time. Slowness is judged on that of successes, since failing is quick.
    pub run_time: Option<Duration>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Counts {
    arms: [ArmCounts; 2],
    /// The canary's calls in each phase.
    pub(super) phases: BTreeMap<u32, u64>,
    /// Since the canary last succeeded.
    pub(super) failure_streak: Streak,
    /// Since it last succeeded or refused.
    pub(super) fault_streak: Streak,
    pub(super) tools: Tools,
}

/// A count for each percentage that the canary has had.
pub(super) type ByPercent = BTreeMap<u32, u64>;

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct ArmCounts {
    /// Successes, faults and refusals.
    pub calls: u64,
    /// Faults and refusals.
    pub failures: u64,
    pub latency: Histogram,
    pub run_time: Histogram,
    marks: [u64; Mark::ALL.len()],
    /// A pin's calls are not independent of each other, so evidence rests on its first of a kind.
    pub first_failures: ByPercent,
    first_marks: [ByPercent; Mark::ALL.len()],
    /// By percentage and bucket.
    pub first_run_times: BTreeMap<(u32, u32), u64>,
}

impl ArmCounts {
    /// Hosts of release 1 mark nothing, so the marks may add up to less than `calls`.
    pub fn marked(&self, mark: Mark) -> u64 {
        self.marks[mark as usize]
    }

    pub fn first_marked(&self, mark: Mark) -> &ByPercent {
        &self.first_marks[mark as usize]
    }

    /// Every call, however it ended.
    pub fn attempts(&self) -> u64 {
        let others = [Mark::Limited, Mark::AfterChild, Mark::Abandoned];
        self.calls + others.map(|mark| self.marked(mark)).iter().sum::<u64>()
    }

    /// Whether there are failures that may be faults or refusals.
    pub fn has_unmarked_failures(&self) -> bool {
        self.failures > self.marked(Mark::Fault) + self.marked(Mark::Refusal)
    }
}

impl Counts {
    /// Reads the counters that [`Pending::tally`] names.
    pub fn from_counters(counters: &BTreeMap<String, i64>) -> Self {
        let get = |name: &str| counters.get(name).map_or(0, |count| count.unsigned_abs());
        let series = |prefix: &str| {
            let entry = |(key, count): (&str, u64)| Some((key.parse().ok()?, count));
            under(counters, prefix).filter_map(entry).collect()
        };
        let grid = |prefix: &str| {
            let entry = |(key, count): (&str, u64)| {
                let (percent, bucket) = key.split_once('.')?;
                Some(((percent.parse().ok()?, bucket.parse().ok()?), count))
            };
            under(counters, prefix).filter_map(entry).collect()
        };
        let marks = Mark::ALL.map(Mark::counter);
        Self {
            arms: Arm::BOTH.map(Arm::as_str).map(|arm| ArmCounts {
                calls: get(&format!("{arm}.calls")),
                failures: get(&format!("{arm}.failures")),
                latency: Histogram(series(&format!("{arm}.latency."))),
                run_time: Histogram(series(&format!("{arm}.run_time."))),
                marks: marks.map(|mark| get(&format!("{arm}.{mark}"))),
                first_failures: series(&format!("{arm}.first_failures.")),
                first_marks: marks.map(|mark| series(&format!("{arm}.first_{mark}."))),
                first_run_times: grid(&format!("{arm}.first_run_times.")),
            }),
            phases: series("phase."),
            failure_streak: Streak::from_counters(&Streak::FAILURES, counters),
            fault_streak: Streak::from_counters(&Streak::FAULTS, counters),
            tools: Tools::from_counters(counters),
        }
    }

    pub(super) fn of(&self, arm: Arm) -> &ArmCounts {
        &self.arms[arm as usize]
    }

    /// A success on a host of release 1 ends only the streak of failures.
    pub(super) fn faults_in_a_row(&self) -> u64 {
        self.fault_streak.canary_failures.min(self.failure_streak.canary_failures)
    }
}

/// The counters whose names start with `prefix`, by the rest of their names.
fn under<'a>(
    counters: &'a BTreeMap<String, i64>,
    prefix: &'a str,
) -> impl Iterator<Item = (&'a str, u64)> {
    counters
        .range(prefix.to_owned()..)
        .map_while(move |(name, count)| Some((name.strip_prefix(prefix)?, count.unsigned_abs())))
}

/// The calls of one process that the store has yet to hear of.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Pending {
    /// As if there had been no other calls.
    pub(super) counts: Counts,
    /// Only the store knows whether these really are the first.
    firsts: HashMap<Key, First>,
    tools: BTreeMap<String, Self>,
}

impl Pending {
    pub fn add(&mut self, call: Observation) {
        let Observation { arm, percent, mark, .. } = call;
        let Counts { arms, phases, failure_streak, fault_streak, .. } = &mut self.counts;
        let counts = &mut arms[arm as usize];
        counts.marks[mark as usize] += 1;
        if mark == Mark::Success || mark.is_failure() {
            counts.calls += 1;
            counts.failures += u64::from(mark.is_failure());
            counts.latency.add(call.duration);
            failure_streak.add(arm, mark.is_failure());
            fault_streak.add(arm, mark == Mark::Fault);
            if arm == Arm::Canary {
                *phases.entry(call.phase).or_default() += 1;
            }
        }
        let run_time = call.run_time.filter(|_| mark == Mark::Success);
        if let Some(run_time) = run_time {
            counts.run_time.add(run_time);
        }

        let firsts = [
            mark.is_failure().then_some(What::Failure),
            (mark != Mark::Success).then_some(What::Mark(mark)),
            // A paused canary must not use up the slots.
            run_time
                .filter(|_| percent > 0)
                .map(|it| What::RunTime { bucket: latency::bucket(it) }),
        ];
        for what in firsts.into_iter().flatten() {
            let first = First { arm, percent, what };
            if call.is_alone || self.note(first.key(call.pin), first) {
                *first.count_in(&mut self.counts) += 1;
            }
        }
    }

    /// Whether the key is new, and there is room for it.
    fn note(&mut self, key: Key, first: First) -> bool {
        let has_room = self.firsts.len() < MAX_PENDING_KEYS + usize::from(SLOTS);
        let is_noted = has_room && !self.firsts.contains_key(&key);
        if is_noted {
            self.firsts.insert(key, first);
        }
        is_noted
    }

    /// Adds calls that came after these.
    pub fn append(&mut self, later: Self) {
        fn sum<K: Ord + Copy>(ours: &mut BTreeMap<K, u64>, theirs: &BTreeMap<K, u64>) {
            theirs.iter().for_each(|(key, count)| *ours.entry(*key).or_default() += count);
        }
        let Counts { arms, phases, failure_streak, fault_streak, .. } = &mut self.counts;
        for (ours, theirs) in arms.iter_mut().zip(&later.without_pinned_firsts().arms) {
            ours.calls += theirs.calls;
            ours.failures += theirs.failures;
            sum(&mut ours.latency.0, &theirs.latency.0);
            sum(&mut ours.run_time.0, &theirs.run_time.0);
            sum(&mut ours.first_failures, &theirs.first_failures);
            sum(&mut ours.first_run_times, &theirs.first_run_times);
            for mark in Mark::ALL {
                ours.marks[mark as usize] += theirs.marked(mark);
                sum(&mut ours.first_marks[mark as usize], theirs.first_marked(mark));
            }
        }
        sum(phases, &later.counts.phases);
        let [ends_failures, ends_faults] = later.ends_streaks();
        failure_streak.append(later.counts.failure_streak, ends_failures);
        fault_streak.append(later.counts.fault_streak, ends_faults);
        for (key, first) in later.firsts {
            if self.note(key, first) {
                *first.count_in(&mut self.counts) += 1;
            }
        }
        self.counts.tools.number = self.counts.tools.number.max(later.counts.tools.number);
        for (tool, calls) in later.tools {
            self.tools.entry(tool).or_default().append(calls);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.counts.arms.iter().all(|arm| arm.attempts() == 0)
    }

    pub fn has_canary_failure(&self) -> bool {
        self.counts.of(Arm::Canary).failures > 0
    }

    /// That of failures, and that of faults.
    fn ends_streaks(&self) -> [bool; 2] {
        let canary = self.counts.of(Arm::Canary);
        [canary.failures, canary.marked(Mark::Fault)].map(|count| canary.calls > count)
    }

    /// The counts that hold whatever came before.
    fn without_pinned_firsts(&self) -> Counts {
        let mut counts = self.counts.clone();
        self.firsts.values().for_each(|first| *first.count_in(&mut counts) -= 1);
        for arm in &mut counts.arms {
            arm.first_run_times.retain(|_, count| *count > 0);
            for firsts in arm.first_marks.iter_mut().chain([&mut arm.first_failures]) {
                firsts.retain(|_, count| *count > 0);
            }
        }
        counts
    }

    /// These calls as changes to the store's counters.
    pub fn tally(&self) -> Tally {
        let counts = self.without_pinned_firsts();
        let mut tally = Tally::default();
        let mut add = |name: String, count: u64| tally.add.push((name, count.cast_signed()));
        for (arm, counts) in Arm::BOTH.map(|arm| (arm.as_str(), counts.of(arm))) {
            let mut series = |name: &str, series: &BTreeMap<u32, u64>| {
                series.iter().for_each(|(key, count)| add(format!("{arm}.{name}.{key}"), *count));
            };
            series("latency", &counts.latency.0);
            series("run_time", &counts.run_time.0);
            series("first_failures", &counts.first_failures);
            for mark in Mark::ALL {
                series(&format!("first_{}", mark.counter()), counts.first_marked(mark));
            }
            for ((percent, bucket), count) in &counts.first_run_times {
                add(format!("{arm}.first_run_times.{percent}.{bucket}"), *count);
            }
            add(format!("{arm}.calls"), counts.calls);
            add(format!("{arm}.failures"), counts.failures);
            for mark in Mark::ALL {
                add(format!("{arm}.{}", mark.counter()), counts.marked(mark));
            }
        }
        for (phase, calls) in &counts.phases {
            add(format!("phase.{phase}"), *calls);
        }
        let [ends_failures, ends_faults] = self.ends_streaks();
        counts.failure_streak.tally(&Streak::FAILURES, ends_failures, &mut tally);
        counts.fault_streak.tally(&Streak::FAULTS, ends_faults, &mut tally);
        tally.add.retain(|(_, count)| *count != 0);

        let (slots, others): (Vec<_>, Vec<_>) =
            self.firsts.iter().partition(|(key, _)| matches!(key, Key::Slot(_)));
        let firsts = others.into_iter().chain(slots.into_iter().take(MAX_SLOTS_IN_A_TALLY));
        tally.once = firsts.map(|(key, first)| (key.name(), vec![(first.counter(), 1)])).collect();
        self.tally_tools(&mut tally);
        tally
    }
}

#[cfg(test)]
mod tests;
