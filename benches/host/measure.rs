//! Timing that treats every contender alike.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};

/// Contenders take turns, so that a change in the machine's speed reaches them all.
const ROUNDS: u32 = 10;
const TURN: Duration = Duration::from_millis(200);

/// A name, and one operation that checks its own result.
pub type Contender<'a> = (String, Box<dyn FnMut() -> Result<()> + 'a>);

pub fn contender<'a>(name: &str, once: impl FnMut() -> Result<()> + 'a) -> Contender<'a> {
    (name.to_owned(), Box::new(once))
}

/// Prints each contender's times, and its median as a multiple of the first one's.
pub fn race(title: &str, mut contenders: Vec<Contender<'_>>) -> Result<()> {
    let mut samples = vec![Samples::default(); contenders.len()];
    for round in 0..=ROUNDS {
        for ((name, once), samples) in contenders.iter_mut().zip(&mut samples) {
            let turn = Samples::take(TURN, once).with_context(|| name.clone())?;
            // The first round compiles and warms up.
            if round > 0 {
                samples.0.extend(turn.0);
            }
            // What a contender does in the background must not fall into the next one's turn.
            std::thread::sleep(TURN / 2);
        }
    }
    heading(&[title, "Median, µs", "p90, µs", "Mean, µs", "Ratio of medians"]);
    for ((name, _), times) in contenders.iter().zip(&samples) {
        let (median, p90, mean) = (times.micros(0.5), times.micros(0.9), times.mean_micros());
        let ratio = median / samples[0].micros(0.5);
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
    pub fn take(span: Duration, mut once: impl FnMut() -> Result<()>) -> Result<Self> {
        let (begun, mut times) = (Instant::now(), Vec::new());
        while times.is_empty() || begun.elapsed() < span {
            let start = Instant::now();
            once()?;
            times.push(start.elapsed());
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
