//! Percentiles from counters that processes can simply add together.

use std::collections::BTreeMap;
use std::time::Duration;

/// Puts a percentile within 4.5% of the truth, with some 200 buckets from 1 µs to a minute.
/// Stores hold bucket numbers, so this must never change.
const BUCKETS_PER_DOUBLING: f64 = 8.0;

/// The number of calls in each bucket.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Histogram(pub BTreeMap<u32, u64>);

/// Where a time lies among the buckets. Bucket `n` runs from `n` to `n + 1`.
pub(super) fn place(milliseconds: f64) -> f64 {
    (milliseconds * 1e3).max(1.0).log2() * BUCKETS_PER_DOUBLING
}

pub(super) fn bucket(duration: Duration) -> u32 {
    place(duration.as_secs_f64() * 1e3) as u32
}

/// In milliseconds.
pub(super) fn middle(bucket: u32) -> f64 {
    ((f64::from(bucket) + 0.5) / BUCKETS_PER_DOUBLING).exp2() / 1e3
}

impl Histogram {
    pub fn add(&mut self, duration: Duration) {
        *self.0.entry(bucket(duration)).or_default() += 1;
    }

    pub fn calls(&self) -> u64 {
        self.0.values().sum()
    }

    /// In milliseconds, to the microsecond.
    pub fn percentile(&self, percent: u64) -> Option<f64> {
        let rank = (self.calls() * percent).div_ceil(100);
        let mut seen = 0;
        let (bucket, _) = self.0.iter().find(|(_, calls)| {
            seen += **calls;
            seen >= rank
        })?;
        Some((middle(*bucket) * 1e3).round() / 1e3)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_are_within_the_stated_error() {
        let mut histogram = Histogram::default();
        assert_eq!(histogram.percentile(50), None);
        (1..=1000).for_each(|ms| histogram.add(Duration::from_millis(ms)));
        for percent in 1..=100 {
            let ratio = histogram.percentile(percent).unwrap() / (percent * 10) as f64;
            assert!((0.955..1.045).contains(&ratio), "p{percent}: {ratio}");
        }
    }

    #[test]
    fn one_slow_call_shows_only_in_the_tail() {
        let mut histogram = Histogram::default();
        (0..9).for_each(|_| histogram.add(Duration::ZERO));
        histogram.add(Duration::from_secs(10));
        assert_eq!(histogram.percentile(90), Some(0.001));
        assert!(histogram.percentile(99).unwrap() > 9_500.0);
    }
}
