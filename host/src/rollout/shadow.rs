//! How a shadow's replays of live calls have gone.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What came of one replay.
pub(crate) enum Shadowed {
    Same,
    /// With the call's id.
    Different(String),
    Skipped,
}

/// How a shadow's replays of live calls have gone, on all hosts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ShadowStatus {
    /// Calls for which it made the same requests, and ended the same way.
    pub same: u64,
    /// Calls for which it did not.
    pub different: u64,
    /// Calls that could not be replayed, or that came faster than it could take them.
    pub skipped: u64,
}

impl ShadowStatus {
    /// The store's counters, whose names must never change.
    const COUNTERS: [&str; 3] = ["shadow.same", "shadow.different", "shadow.skipped"];

    pub(crate) fn from_counters(counters: &BTreeMap<String, i64>) -> Self {
        let [same, different, skipped] =
            Self::COUNTERS.map(|name| counters.get(name).map_or(0, |count| count.unsigned_abs()));
        Self { same, different, skipped }
    }

    pub(crate) fn counters(self) -> impl Iterator<Item = (String, i64)> {
        let counts = Self::COUNTERS.into_iter().zip([self.same, self.different, self.skipped]);
        counts
            .filter(|(_, count)| *count > 0)
            .map(|(name, count)| (name.to_owned(), count.cast_signed()))
    }
}
