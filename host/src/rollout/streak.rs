//! A run of the canary's failures, and how the stable version did meanwhile.

use std::collections::BTreeMap;

use super::canary::Arm;
use crate::store::Tally;

/// A stable version that fails one call in this many is failing too. At such rates a few retrying
/// conversations make a streak on a canary that is no worse.
const FAILING_TOO: u64 = 10;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Streak {
    pub canary_failures: u64,
    stable_calls: u64,
    stable_failures: u64,
    /// Outlasts the streak. `None` before the stable version's first call.
    stable_just_failed: Option<bool>,
}

/// The counter of each field.
type Names = [&'static str; 4];

impl Streak {
    pub const FAILURES: Names = [
        "streak.canary_failures",
        "streak.stable_calls",
        "streak.stable_failures",
        "stable.just_failed",
    ];
    pub const FAULTS: Names = [
        "fault_streak.canary_faults",
        "fault_streak.stable_calls",
        "fault_streak.stable_faults",
        "stable.just_faulted",
    ];

    pub fn from_counters(names: &Names, counters: &BTreeMap<String, i64>) -> Self {
        let [ours, calls, theirs, flag] =
            names.map(|name| counters.get(name).map(|count| count.unsigned_abs()));
        Self {
            canary_failures: ours.unwrap_or(0),
            stable_calls: calls.unwrap_or(0),
            stable_failures: theirs.unwrap_or(0),
            stable_just_failed: flag.map(|flag| flag != 0),
        }
    }

    pub fn add(&mut self, arm: Arm, failed: bool) {
        match arm {
            Arm::Stable => {
                self.stable_calls += 1;
                self.stable_failures += u64::from(failed);
                self.stable_just_failed = Some(failed);
            }
            Arm::Canary if failed => self.canary_failures += 1,
            Arm::Canary => self.end(),
        }
    }

    fn end(&mut self) {
        *self = Self { stable_just_failed: self.stable_just_failed, ..Self::default() };
    }

    /// `is_new` says that `later` began after this one had ended.
    pub fn append(&mut self, later: Self, is_new: bool) {
        if is_new {
            self.end();
        }
        self.canary_failures += later.canary_failures;
        self.stable_calls += later.stable_calls;
        self.stable_failures += later.stable_failures;
        self.stable_just_failed = later.stable_just_failed.or(self.stable_just_failed);
    }

    /// Appends this streak to the stored one.
    pub fn tally(self, names: &Names, is_new: bool, tally: &mut Tally) {
        let [names @ .., flag] = names.map(str::to_owned);
        let counts = [self.canary_failures, self.stable_calls, self.stable_failures];
        let changes = if is_new { &mut tally.set } else { &mut tally.add };
        changes.extend(names.into_iter().zip(counts.map(u64::cast_signed)));
        tally.set.extend(self.stable_just_failed.map(|failed| (flag, failed.into())));
    }

    /// Its latest call counts by itself, since old successes can outnumber a new outage's failures.
    pub fn stable_is_failing(self) -> bool {
        self.stable_failures > 0
            && (self.stable_just_failed == Some(true)
                || self.stable_failures * FAILING_TOO >= self.stable_calls)
    }
}
