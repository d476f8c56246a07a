//! What a skill asks for, what the host allows, and what a call then gets.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::units::{Rate, Size, Span};

/// The limits of one call.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Limits {
    pub timeout: Duration,
    pub wait: Duration,
    /// In bytes, as `output` is.
    pub memory: u64,
    pub output: u64,
}

impl Default for Limits {
    fn default() -> Self {
        let ten_seconds = Duration::from_secs(10);
        Self { timeout: ten_seconds, wait: ten_seconds, memory: 128 << 20, output: 1 << 20 }
    }
}

/// Limits on a call.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "keys such as `timeout` and `memory`")]
pub(crate) struct AskedLimits {
    /// How long the handler may run. Defaults to 10s.
    pub timeout: Option<Span>,
    /// How long a call may wait for locks and for a slot. Defaults to 10s.
    pub wait: Option<Span>,
    /// Defaults to 128MiB.
    pub memory: Option<Size>,
    /// The size of the result. Defaults to 1MiB.
    pub output: Option<Size>,
    /// How often the skill may run, in each process.
    pub rate: Option<Rate>,
    /// How many of its calls may run at once, in each process.
    pub concurrency: Option<u32>,
}

/// The most that a manifest may ask for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "keys such as `timeout` and `memory`")]
pub(crate) struct MaxLimits {
    pub timeout: Span,
    pub wait: Span,
    pub memory: Size,
    pub output: Size,
}

impl Default for MaxLimits {
    fn default() -> Self {
        Self {
            timeout: Span(Duration::from_secs(60)),
            wait: Span(Duration::from_secs(300)),
            memory: Size(1 << 30),
            output: Size(16 << 20),
        }
    }
}

impl AskedLimits {
    /// A default above the maximum is lowered to it. Asking for more outright fails, with the
    /// entries of `max_limits` that would allow it.
    pub fn within(&self, max: &MaxLimits) -> Result<Limits, Vec<String>> {
        fn pick<T: Ord + Copy + std::fmt::Display>(
            over: &mut Vec<String>,
            key: &str,
            (asked, default, max): (Option<T>, T, T),
        ) -> T {
            over.extend(asked.filter(|asked| *asked > max).map(|asked| format!("{key}: {asked}")));
            asked.unwrap_or(default.min(max))
        }
        let default = Limits::default();
        let mut over = Vec::new();
        let limits = Limits {
            timeout: pick(&mut over, "timeout", (self.timeout, Span(default.timeout), max.timeout))
                .0,
            wait: pick(&mut over, "wait", (self.wait, Span(default.wait), max.wait)).0,
            memory: pick(&mut over, "memory", (self.memory, Size(default.memory), max.memory)).0,
            output: pick(&mut over, "output", (self.output, Size(default.output), max.output)).0,
        };
        if over.is_empty() { Ok(limits) } else { Err(over) }
    }

    pub(super) fn faults(&self) -> impl Iterator<Item = (&'static str, &'static str)> {
        [
            ("timeout", self.timeout == Some(Span(Duration::ZERO))),
            ("memory", self.memory == Some(Size(0))),
            ("output", self.output == Some(Size(0))),
            ("concurrency", self.concurrency == Some(0)),
        ]
        .into_iter()
        .filter(|(_, is_zero)| *is_zero)
        .map(|(key, _)| (key, "zero would let no call through; raise it, or leave it out"))
    }
}
