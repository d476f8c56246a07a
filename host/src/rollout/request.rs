//! What an operator asks for, in Rust and as JSON.

use std::collections::BTreeMap;
use std::time::Duration;

use bytes::Bytes;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::attribution::Attribution;
use super::canary::{Schedule, Shadow};
use super::deployment::{Split, Transition};
use crate::bundle::{self, Bundle};
use crate::error::Error;
use crate::services::as_base64;
use crate::units::Span;

/// A version that fails one call in twenty gets through this many unharmed once in 170 tries.
const DEFAULT_MIN_CALLS: u64 = 100;
/// Time for slow calls to end, and for an operator to look.
const DEFAULT_MIN_TIME: Duration = Duration::from_secs(300);

/// How a new version gets its traffic.
///
/// ```
/// # use std::time::Duration;
/// # use skillhost::RolloutPlan;
/// let plan = RolloutPlan::steps([10, 50, 100]).min_calls(200).min_time(Duration::from_secs(600));
/// ```
#[derive(Clone, Debug, Default)]
pub struct RolloutPlan {
    pub(crate) percent: Option<u8>,
    pub(crate) steps: Vec<u8>,
    pub(crate) min_calls: Option<u64>,
    pub(crate) min_time: Option<Duration>,
    pub(crate) max_slowdown: Option<f64>,
    /// The percentage of calls to replay.
    pub(crate) shadow: Option<u8>,
    pub(crate) accept_changes: bool,
    pub(crate) dry_run: bool,
}

impl RolloutPlan {
    /// All calls, at once.
    pub fn all() -> Self {
        Self::canary(100)
    }

    /// This percentage of calls, until it is changed or the version is rolled back.
    pub fn canary(percent: u8) -> Self {
        Self { percent: Some(percent), ..Self::default() }
    }

    /// Each of these rising percentages in turn. 100 promotes the version.
    pub fn steps(percents: impl IntoIterator<Item = u8>) -> Self {
        let steps: Vec<_> = percents.into_iter().collect();
        // An empty list must not come to mean all traffic.
        Self { percent: steps.is_empty().then_some(0), steps, ..Self::default() }
    }

    /// No calls. This percentage of the stable version's are replayed on it, in the background.
    pub fn shadow(sample: u8) -> Self {
        Self { shadow: Some(sample), ..Self::default() }
    }

    /// Rolls the canary back if it is more than this many times slower, in the median or the tail.
    /// Without it, a clear slowdown only holds its steps.
    #[must_use]
    pub fn max_slowdown(mut self, factor: f64) -> Self {
        self.max_slowdown = Some(factor);
        self
    }

    /// Sets how many calls the canary must take at each step. The default is 100.
    #[must_use]
    pub fn min_calls(mut self, calls: u64) -> Self {
        self.min_calls = Some(calls);
        self
    }

    /// Sets how long each step lasts at least. The default is five minutes.
    #[must_use]
    pub fn min_time(mut self, time: Duration) -> Self {
        self.min_time = Some(time);
        self
    }

    /// Lets through wider permissions, a narrower schema, and other resources or invocation rules.
    #[must_use]
    pub fn accept_changes(mut self) -> Self {
        self.accept_changes = true;
        self
    }

    /// `None` for all traffic at once.
    pub(crate) fn split(&self) -> Result<Option<Split>, Error> {
        let invalid = |message: &str| Err(Error::Invalid(message.to_owned()));
        let percent = self.percent.or(self.steps.first().copied());
        let (percent, max_slowdown) = match (percent, self.shadow) {
            (percent, None) => (checked(percent.unwrap_or(100))?, self.max_slowdown),
            (None, Some(1..=100)) => (0, self.max_slowdown),
            (None, Some(_)) => return invalid("a shadow's sample is a percentage from 1 to 100"),
            (Some(_), Some(_)) => {
                return invalid("a shadow takes no calls, so it has no share or steps");
            }
        };
        if max_slowdown.is_some_and(|factor| !(1.0..f64::INFINITY).contains(&factor)) {
            return invalid("the most slowdown is a factor of 1 or more, such as 1.5");
        }
        if max_slowdown.is_some() && percent == 100 && self.steps.is_empty() {
            return invalid("only a canary is compared for speed; give it a share or steps");
        }
        let shadow = self.shadow.map(|sample| Shadow { sample, unknown: Default::default() });
        let split = Split { percent, schedule: None, max_slowdown, shadow };
        let Some(last) = self.steps.last() else {
            if self.min_calls.is_some() || self.min_time.is_some() {
                return invalid("a minimum of calls or time needs steps, such as 10,50,100");
            }
            return Ok((percent < 100).then_some(split));
        };
        if self.steps[0] == 0 || *last > 100 || !self.steps.is_sorted_by(|a, b| a < b) {
            return invalid("steps are rising percentages from 1 to 100, such as 10,50,100");
        }
        if percent >= *last {
            return invalid("no step is above the first percentage; add one, such as 10,50,100");
        }
        let min_calls = self.min_calls.unwrap_or(DEFAULT_MIN_CALLS);
        if min_calls == 0 {
            return invalid("a step needs at least one call, or it would test nothing");
        }
        let min_time = self.min_time.unwrap_or(DEFAULT_MIN_TIME);
        let schedule = Schedule {
            steps: self.steps.clone(),
            min_calls,
            min_time,
            unknown: Default::default(),
        };
        Ok(Some(Split { schedule: Some(schedule), ..split }))
    }
}

fn checked(percent: u8) -> Result<u8, Error> {
    match percent {
        0..=100 => Ok(percent),
        _ => Err(Error::Invalid(format!("{percent} is not a percentage; use 0 to 100"))),
    }
}

/// A version to give traffic to.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ReleaseRequest {
    /// To deploy: the manifest, the handler and any instruction files, in base64, by path.
    #[schemars(with = "BTreeMap<String, String>")]
    pub files: BTreeMap<String, File>,
    /// To deploy: the skill's name, for a SKILL.md that does not state one.
    pub name: Option<String>,
    /// To start a rollout: a version in the store or in the server's folders.
    pub version: Option<String>,
    /// The canary's share. It defaults to the first step, and a deploy with neither takes all.
    pub percent: Option<u8>,
    /// Rising percentages to move through. 100 promotes.
    pub steps: Vec<u8>,
    /// The calls that the canary must take at each step. Defaults to 100.
    pub min_calls: Option<u64>,
    /// How long each step lasts at least. Defaults to 5m.
    pub min_time: Option<Span>,
    /// Rolls the canary back if it is more than this many times slower.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_slowdown: Option<f64>,
    /// Gives it no calls, and replays the stable version's on it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub shadow: bool,
    /// The percentage of calls that a shadow replays. Defaults to 100.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sample: Option<u8>,
    /// The `revision` of the status that was seen. If there is a later one, nothing is changed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revision: Option<u64>,
    /// Lets through wider permissions, a narrower schema, and other resources or invocation rules.
    pub accept_changes: bool,
    /// Checks everything and reports the changes, but stores nothing.
    pub dry_run: bool,
    pub reason: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct File(#[serde(with = "as_base64")] Bytes);

impl ReleaseRequest {
    pub fn plan(&self) -> RolloutPlan {
        RolloutPlan {
            percent: self.percent,
            steps: self.steps.clone(),
            min_calls: self.min_calls,
            min_time: self.min_time.map(|Span(time)| time),
            max_slowdown: self.max_slowdown,
            shadow: self.sample.or(self.shadow.then_some(100)),
            accept_changes: self.accept_changes,
            dry_run: self.dry_run,
        }
    }

    pub fn by(&self, who: &str) -> Attribution {
        let by = Attribution::new(who).reason(self.reason.as_deref().unwrap_or_default());
        self.revision.into_iter().fold(by, Attribution::seen)
    }

    pub fn set_bundle(&mut self, name: String, bundle: Bundle) {
        self.name = Some(name);
        self.files = bundle.files.into_iter().map(|(path, bytes)| (path, File(bytes))).collect();
    }

    pub fn bundle(&self) -> Result<Bundle, Error> {
        let size: u64 = self.files.values().map(|File(bytes)| bytes.len() as u64).sum();
        if self.files.is_empty() || self.files.len() > bundle::MAX_FILES || size > bundle::MAX_BYTES
        {
            return Err(Error::Invalid(format!(
                "`files` must hold 1 to {} files, of at most {} in all",
                bundle::MAX_FILES,
                crate::units::Size(bundle::MAX_BYTES)
            )));
        }
        if let Some(path) = self.files.keys().find(|path| !bundle::is_inside(path)) {
            return Err(Error::Invalid(format!("{path:?} must be a relative path, with `/`")));
        }
        let files = self.files.iter().map(|(path, File(bytes))| (path.clone(), bytes.clone()));
        Ok(Bundle { files: files.collect() })
    }
}

/// The changes that bring in no new version.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Steer {
    Set,
    Promote,
    Rollback,
    Disable,
    Enable,
    Undeploy,
}

/// A change to a skill's traffic.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct SteerRequest {
    /// For `set`: the canary's new share. 100 promotes.
    pub percent: Option<u8>,
    pub reason: Option<String>,
    /// The `id` of the canary that is meant. If it has ended, nothing is changed.
    pub rollout: Option<String>,
    /// The `revision` of the status that was seen. If there is a later one, nothing is changed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revision: Option<u64>,
    /// For `set`: rising percentages to move through from here. `percent` defaults to the first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub steps: Vec<u8>,
    /// With `steps`: the calls that the canary must take at each. Defaults to 100.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min_calls: Option<u64>,
    /// With `steps`: how long each lasts at least. Defaults to 5m.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub min_time: Option<Span>,
}

impl SteerRequest {
    pub fn by(&self, who: &str) -> Attribution {
        let by = Attribution::new(who).reason(self.reason.as_deref().unwrap_or_default());
        self.revision.into_iter().fold(by, Attribution::seen)
    }

    pub fn transition(&self, steer: Steer) -> Result<Transition, Error> {
        let Self { percent, min_calls, min_time, .. } = *self;
        if self.steps.is_empty() && min_calls.is_none() && min_time.is_none() {
            return steer.transition(percent);
        }
        let (steps, min_time) = (self.steps.clone(), min_time.map(|Span(time)| time));
        match (RolloutPlan { percent, steps, min_calls, min_time, ..RolloutPlan::default() })
            .split()?
        {
            Some(split) if steer == Steer::Set => Ok(Transition::Replan(split)),
            _ => Err(Error::Invalid("only `set` takes `steps`".into())),
        }
    }
}

impl Steer {
    pub fn transition(self, percent: Option<u8>) -> Result<Transition, Error> {
        Ok(match (self, percent) {
            (Self::Set, Some(percent)) => Transition::Set(checked(percent)?),
            (Self::Set, None) | (_, Some(_)) => {
                return Err(Error::Invalid("`set` needs a `percent`, and only `set` does".into()));
            }
            (Self::Promote, None) => Transition::Promote,
            (Self::Rollback, None) => Transition::RollBack,
            (Self::Disable, None) => Transition::Disable,
            (Self::Enable, None) => Transition::Enable,
            (Self::Undeploy, None) => Transition::Undeploy,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plans() {
        let from = |percent| RolloutPlan { percent: Some(percent), ..RolloutPlan::steps([10, 50]) };
        for (plan, expected) in [
            (RolloutPlan::all(), Some(100)),
            (RolloutPlan::canary(0), Some(0)),
            (RolloutPlan::canary(99), Some(99)),
            (RolloutPlan::steps([10, 50, 100]), Some(10)),
            (RolloutPlan::steps([]), Some(0)),
            (from(5), Some(5)),
            (from(50), None),
            (RolloutPlan::shadow(100).max_slowdown(1.5), Some(0)),
            (RolloutPlan::shadow(0), None),
            (RolloutPlan { shadow: Some(100), ..RolloutPlan::canary(10) }, None),
            (RolloutPlan::canary(10).max_slowdown(0.5), None),
            (RolloutPlan::canary(10).max_slowdown(f64::NAN), None),
            (RolloutPlan::all().max_slowdown(2.0), None),
            (RolloutPlan::canary(101), None),
            (RolloutPlan::canary(10).min_calls(5), None),
            (RolloutPlan::steps([100]), None),
            (RolloutPlan::steps([0, 100]), None),
            (RolloutPlan::steps([50, 10, 100]), None),
            (RolloutPlan::steps([10, 10, 100]), None),
            (RolloutPlan::steps([10, 101]), None),
            (RolloutPlan::steps([10, 100]).min_calls(0), None),
        ] {
            let percent = plan.split().ok().map(|split| split.map_or(100, |it| it.percent));
            assert_eq!(percent, expected, "{plan:?}");
        }
    }
}
