//! A version on trial, and the split of calls between it and the stable one.

use std::time::{Duration, SystemTime};

use semver::Version;
use serde::{Deserialize, Serialize};

use crate::bundle::Digest;

/// The keys of a stored object that a later release wrote. They are written back as they were.
pub(crate) type Unknown = serde_json::Map<String, serde_json::Value>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Canary {
    /// Salts the split, so that the same people are not the first to get every new version.
    pub id: String,
    pub version: Version,
    /// The stable version that it is held against.
    pub against: Version,
    pub percent: u8,
    pub schedule: Option<Schedule>,
    pub started_at: SystemTime,
    /// How often `percent` has changed. Each phase earns its step with calls of its own.
    pub phase: u32,
    pub phase_started_at: SystemTime,
    /// How many times slower it may be before it is rolled back.
    #[serde(default)]
    pub max_slowdown: Option<f64>,
    #[serde(default)]
    pub(super) shadow: Option<Shadow>,
    /// The latest phase in which a hold was announced.
    #[serde(default)]
    pub held_in: Option<u32>,
    /// Its schedule has been stored as [`guarded`].
    #[serde(default)]
    pub(super) is_guarded: bool,
    #[serde(flatten)]
    pub unknown: Unknown,
}

/// How a canary gains traffic by itself.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Schedule {
    /// Rising percentages.
    pub steps: Vec<u8>,
    #[serde(with = "guarded")]
    pub min_calls: u64,
    pub min_time: Duration,
    #[serde(flatten)]
    pub unknown: Unknown,
}

/// A canary at 0%, on which the stable version's calls are replayed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Shadow {
    /// The percentage of calls that are replayed.
    pub sample: u8,
    #[serde(flatten)]
    pub unknown: Unknown,
}

/// A host of release 1 knows nothing of holds, and would move a held canary on. So it is told that
/// a step takes more calls than there will ever be. It still counts, and still rolls back.
mod guarded {
    use serde::{Deserialize, Deserializer, Serializer};

    const NEVER: u64 = 1_000_000_000_000_000;

    pub fn serialize<S: Serializer>(calls: &u64, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_u64(NEVER + calls.min(&(NEVER - 1)))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u64, D::Error> {
        let calls = u64::deserialize(deserializer)?;
        Ok(calls.checked_sub(NEVER).filter(|calls| *calls > 0).unwrap_or(calls))
    }
}

/// Stands for a conversation or user in a rollout, without naming them.
pub(crate) fn pin(rollout: &str, key: &str) -> Digest {
    Digest::of_parts([rollout, key])
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Arm {
    Stable,
    Canary,
}

impl Arm {
    pub const BOTH: [Self; 2] = [Self::Stable, Self::Canary];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Stable => "stable",
            Self::Canary => "canary",
        }
    }
}

impl Canary {
    /// A key keeps its place among a hundred, so raising the percentage moves nobody back.
    /// Replicas of different releases must agree on that place, so the recipe must never change.
    pub fn arm(&self, pin: &Digest) -> Arm {
        let [a, b, c, d, e, f, g, h, ..] = pin.0;
        let place = u64::from_be_bytes([a, b, c, d, e, f, g, h]) % 100;
        if place < u64::from(self.percent) { Arm::Canary } else { Arm::Stable }
    }

    pub fn pin(&self, key: &str) -> Digest {
        pin(&self.id, key)
    }

    /// Release 1 gives a shadow traffic without taking the mark away.
    pub fn shadow(&self) -> Option<&Shadow> {
        self.shadow.as_ref().filter(|_| self.percent == 0)
    }

    /// Whether release 1 started it, and could still move it on.
    pub fn is_unguarded(&self) -> bool {
        self.schedule.is_some() && !self.is_guarded
    }

    /// The percentage that the schedule leads to from here.
    pub fn next_step(&self) -> Option<(u8, &Schedule)> {
        let schedule = self.schedule.as_ref()?;
        Some((*schedule.steps.iter().find(|step| **step > self.percent)?, schedule))
    }

    /// Whether there is a next step, and only calls can still be lacking for it.
    pub fn has_served_its_time(&self, now: SystemTime) -> bool {
        let served = now.duration_since(self.phase_started_at).unwrap_or_default();
        self.percent > 0
            && self.next_step().is_some_and(|(_, schedule)| served >= schedule.min_time)
    }

    #[cfg(test)]
    pub fn example(percent: u8) -> Self {
        Self {
            id: "rollout".to_owned(),
            version: Version::new(2, 0, 0),
            against: Version::new(1, 0, 0),
            percent,
            schedule: None,
            started_at: SystemTime::UNIX_EPOCH,
            phase: 0,
            phase_started_at: SystemTime::UNIX_EPOCH,
            max_slowdown: None,
            shadow: None,
            held_in: None,
            is_guarded: true,
            unknown: Unknown::new(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const KEYS: usize = 20_000;

    fn chosen(canary: &Canary) -> Vec<usize> {
        (0..KEYS)
            .filter(|key| canary.arm(&canary.pin(&format!("user-{key}"))) == Arm::Canary)
            .collect()
    }

    #[test]
    fn the_share_is_the_percentage_and_raising_it_moves_nobody_back() {
        let mut before = Vec::new();
        for percent in [0, 1, 10, 11, 50, 99, 100] {
            let now = chosen(&Canary::example(percent));
            let share = f64::from(percent) / 100.0;
            let deviation = (KEYS as f64 * share * (1.0 - share)).sqrt();
            assert!((now.len() as f64 - KEYS as f64 * share).abs() <= 3.5 * deviation, "{percent}");
            assert!(before.iter().all(|key| now.binary_search(key).is_ok()), "{percent}");
            before = now;
        }
    }

    #[test]
    fn each_rollout_draws_its_own_users() {
        let first = chosen(&Canary::example(10));
        let second = chosen(&Canary { id: "another".to_owned(), ..Canary::example(10) });
        let twice = first.iter().filter(|key| second.binary_search(key).is_ok()).count();
        assert!((150..250).contains(&twice), "{twice}");
    }

    #[test]
    fn the_recipe_is_fixed() {
        let first_percent = |key| {
            let pin = Canary::example(0).pin(key);
            (0..=100).find(|percent| Canary::example(*percent).arm(&pin) == Arm::Canary)
        };
        assert_eq!([first_percent("ada"), first_percent("退款")], [Some(93), Some(53)]);
    }
}
