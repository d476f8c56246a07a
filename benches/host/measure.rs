//! Timing that treats every contender alike.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};

/// Contenders take turns, and are compared within each round: a shared machine's speed can change
/// by half from one second to the next.
const ROUNDS: usize = 31;
const TURN: Duration = Duration::from_millis(150);
/// What a contender does in the background must not fall into the next one's turn.
const PAUSE: Duration = Duration::from_millis(75);

/// A name, and one operation that checks its own result.
pub type Contender<'a> = (String, Box<dyn FnMut() -> Result<()> + 'a>);

pub fn contender<'a>(name: &str, once: impl FnMut() -> Result<()> + 'a) -> Contender<'a> {
    (name.to_owned(), Box::new(once))
}

/// Prints each contender's times, and how many times the first one's median it takes in the median
/// round.
pub fn race(title: &str, contenders: Vec<Contender<'_>>) -> Result<()> {
    race_with_gaps(title, Duration::ZERO, contenders)
}

/// The same, with an untimed `gap` after each operation.
pub fn race_with_gaps(
    title: &str,
    gap: Duration,
    mut contenders: Vec<Contender<'_>>,
) -> Result<()> {
    let mut turns = vec![Vec::new(); contenders.len()];
    for round in 0..=ROUNDS {
        for ((name, once), turns) in contenders.iter_mut().zip(&mut turns) {
            let turn = Samples::with_gaps(TURN, gap, once).with_context(|| name.clone())?;
            // The first round compiles and warms up.
            if round > 0 {
                turns.push(turn);
            }
            std::thread::sleep(PAUSE);
        }
    }
    heading(&[title, "Median, µs", "p90, µs", "Mean, µs", "Ratio"]);
    for ((name, _), own) in contenders.iter().zip(&turns) {
        let ratios =
            own.iter().zip(&turns[0]).map(|(it, first)| it.micros(0.5) / first.micros(0.5));
        let ratio = median(ratios.collect());
        let times = Samples(own.iter().flat_map(|turn| &turn.0).copied().collect());
        let (median, p90, mean) = (times.micros(0.5), times.micros(0.9), times.mean_micros());
        println!("| {name} | {median:.1} | {p90:.1} | {mean:.1} | {ratio:.2} |");
    }
    Ok(())
}

/// Starts a Markdown table.
pub fn heading(columns: &[&str]) {
    println!("\n| {} |\n|---|{}", columns.join(" | "), "--:|".repeat(columns.len() - 1));
}

#[derive(Clone, Default)]
pub struct Samples(pub Vec<Duration>);

impl Samples {
    /// Times `once` again and again for `span`, and at least once.
    pub fn take(span: Duration, once: impl FnMut() -> Result<()>) -> Result<Self> {
        Self::with_gaps(span, Duration::ZERO, once)
    }

    fn with_gaps(
        span: Duration,
        gap: Duration,
        mut once: impl FnMut() -> Result<()>,
    ) -> Result<Self> {
        let (begun, mut times) = (Instant::now(), Vec::new());
        while times.is_empty() || begun.elapsed() < span {
            let start = Instant::now();
            once()?;
            times.push(start.elapsed());
            std::thread::sleep(gap);
        }
        Ok(Self(times))
    }

    pub fn micros(&self, quantile: f64) -> f64 {
        let mut sorted = self.0.clone();
        sorted.sort_unstable();
        sorted[((sorted.len() - 1) as f64 * quantile) as usize].as_secs_f64() * 1e6
    }

    fn mean_micros(&self) -> f64 {
        self.0.iter().sum::<Duration>().as_secs_f64() * 1e6 / self.0.len() as f64
    }
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
