//! What a skill asks for, what the host allows, and what a call then gets.

use std::fmt::Display;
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
    /// With each that it leaves out taken from `other`.
    pub fn or(&self, other: &Self) -> Self {
        Self {
            timeout: self.timeout.or(other.timeout),
            wait: self.wait.or(other.wait),
            memory: self.memory.or(other.memory),
            output: self.output.or(other.output),
            rate: self.rate.or(other.rate),
            concurrency: self.concurrency.or(other.concurrency),
        }
    }

    /// With the defaults filled in. A default above the host's maximum is lowered to it.
    pub fn or_defaults(&self, max: &MaxLimits) -> Self {
        let Limits { timeout, wait, memory, output } = self.effective(max);
        Self {
            timeout: Some(Span(timeout)),
            wait: Some(Span(wait)),
            memory: Some(Size(memory)),
            output: Some(Size(output)),
            ..*self
        }
    }

    /// Fails with the entries of `max_limits` that would allow what is asked for.
    pub fn within(&self, max: &MaxLimits) -> Result<Limits, Vec<String>> {
        fn over<T: Ord + Display>(key: &str, asked: Option<T>, max: T) -> Option<String> {
            asked.filter(|asked| *asked > max).map(|asked| format!("{key}: {asked}"))
        }
        let excess = [
            over("timeout", self.timeout, max.timeout),
            over("wait", self.wait, max.wait),
            over("memory", self.memory, max.memory),
            over("output", self.output, max.output),
        ];
        let excess: Vec<_> = excess.into_iter().flatten().collect();
        if excess.is_empty() { Ok(self.effective(max)) } else { Err(excess) }
    }

    fn effective(&self, max: &MaxLimits) -> Limits {
        let default = Limits::default();
        Limits {
            timeout: self.timeout.map_or(default.timeout.min(max.timeout.0), |it| it.0),
            wait: self.wait.map_or(default.wait.min(max.wait.0), |it| it.0),
            memory: self.memory.map_or(default.memory.min(max.memory.0), |it| it.0),
            output: self.output.map_or(default.output.min(max.output.0), |it| it.0),
        }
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
