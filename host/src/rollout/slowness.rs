//! Compares the arms' run times by rank, so that a heavy tail weighs no more than its calls.

use std::collections::BTreeMap;

use super::canary::{Arm, Canary};
use super::counts::Counts;
use super::latency;
use super::measure::{self, MEASURABLY, Sample};

/// A canary may take this many times as long without being held.
const TOLERANCE: f64 = 1.2;
/// No caller of a skill notices this much more, whatever the ratio.
const TOLERANCE_MS: f64 = 1.0;
/// Each arm needs this many run times for a hold. The first few are those of cold caches.
const MIN_CALLS: u64 = 5;
/// One or two slow calls are not a tail.
const MIN_CALLS_IN_TAIL: f64 = 3.0;
const TAIL_PERCENTILE: u64 = 95;

#[derive(Clone, Copy)]
enum Part {
    Median,
    Tail,
}

/// An arm, the canary's percentage, a bucket, and the calls in it.
type Timed = (Arm, u32, u32, f64);

impl Part {
    const BOTH: [Self; 2] = [Self::Median, Self::Tail];

    /// The two arms' percentiles, if the canary's is over `ratio` times the other.
    fn beyond(self, ratio: f64, counts: &Counts) -> Option<[f64; 2]> {
        let percentile = match self {
            Self::Median => 50,
            Self::Tail => TAIL_PERCENTILE,
        };
        let [theirs, ours] = Arm::BOTH.map(|arm| counts.of(arm).run_time.percentile(percentile));
        let (theirs, ours) = (theirs?, ours?);
        (discounted(ours, ratio) > theirs).then_some([theirs, ours])
    }

    /// Values a call by its rank among those of both arms, or by whether that is in the tail.
    fn samples(self, calls: &[Timed]) -> Vec<Sample> {
        let mut ranks = BTreeMap::<u32, f64>::new();
        calls.iter().for_each(|(.., bucket, count)| *ranks.entry(*bucket).or_default() += count);
        let (total, mut below) = (ranks.values().sum::<f64>(), 0.0);
        for rank in ranks.values_mut() {
            let (from, to) = (below / total, (below + *rank) / total);
            below += *rank;
            *rank = match self {
                Self::Median => (from + to) / 2.0,
                Self::Tail => f64::from(to * 100.0 > TAIL_PERCENTILE as f64),
            };
        }
        let sample = |&(arm, percent, bucket, count): &Timed| Sample {
            arm,
            percent,
            value: ranks[&bucket],
            count,
        };
        calls.iter().map(sample).collect()
    }

    fn describe(self, canary: &Canary, [theirs, ours]: [f64; 2]) -> String {
        let part = match self {
            Self::Median => "median".to_owned(),
            Self::Tail => format!("{TAIL_PERCENTILE}th percentile"),
        };
        format!(
            "its {part} run time is {ours:.1} ms, and that of {} is {theirs:.1} ms",
            canary.against
        )
    }
}

/// The canary's time without the slowdown that is allowed.
fn discounted(milliseconds: f64, ratio: f64) -> f64 {
    (milliseconds / ratio).min(milliseconds - TOLERANCE_MS)
}

/// Counts every call, so that it works with few pins too.
pub(super) fn hold(canary: &Canary, counts: &Counts) -> Option<String> {
    if Arm::BOTH.iter().any(|arm| counts.of(*arm).run_time.calls() < MIN_CALLS) {
        return None;
    }
    let ratio = canary.max_slowdown.map_or(TOLERANCE, |limit| limit.min(TOLERANCE));
    Part::BOTH.into_iter().find_map(|part| {
        let times = part.beyond(ratio, counts)?;
        let calls = Arm::BOTH.into_iter().flat_map(|arm| {
            let buckets = counts.of(arm).run_time.0.iter();
            buckets.map(move |(bucket, count)| (arm, 0, *bucket, *count as f64))
        });
        let samples = part.samples(&calls.collect::<Vec<_>>());
        let (calls, mean) = measure::mean(samples.iter().filter(|it| it.arm == Arm::Canary));
        let is_enough = matches!(part, Part::Median) || (calls * mean).round() >= MIN_CALLS_IN_TAIL;
        (is_enough && measure::gap(&samples) >= MEASURABLY).then(|| part.describe(canary, times))
    })
}

/// The figures by which the canary is over its `max_slowdown`, if it is.
pub(super) fn excess(canary: &Canary, counts: &Counts) -> Option<String> {
    let ratio = canary.max_slowdown?;
    Part::BOTH.into_iter().find_map(|part| Some(part.describe(canary, part.beyond(ratio, counts)?)))
}

/// The evidence that the canary is still slower once its `max_slowdown` is taken off.
pub(super) fn evidence(canary: &Canary, counts: &Counts) -> f64 {
    let Some(ratio) = canary.max_slowdown else { return 1.0 };
    let evidence = Part::BOTH.map(|part| match part.beyond(ratio, counts) {
        Some(_) => measure::evidence(&part.samples(&first_calls(counts, ratio))),
        None => 1.0,
    });
    evidence.iter().sum::<f64>() / evidence.len() as f64
}

fn first_calls(counts: &Counts, ratio: f64) -> Vec<Timed> {
    let mut calls = Vec::new();
    for (&(percent, bucket), &count) in &counts.of(Arm::Stable).first_run_times {
        calls.push((Arm::Stable, percent, bucket, count as f64));
    }
    for (&(percent, bucket), &count) in &counts.of(Arm::Canary).first_run_times {
        // Moved down, a bucket lies across two.
        let start = (latency::place(discounted(latency::middle(bucket), ratio)) - 0.5).max(0.0);
        calls.push((Arm::Canary, percent, start as u32, count as f64 * (1.0 - start.fract())));
        calls.push((Arm::Canary, percent, start as u32 + 1, count as f64 * start.fract()));
    }
    calls
}
