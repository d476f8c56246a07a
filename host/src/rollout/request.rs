//! What an operator asks for, in Rust and as JSON.

use std::collections::BTreeMap;
use std::time::Duration;

use bytes::Bytes;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::attribution::Attribution;
use super::canary::Schedule;
use super::deployment::Transition;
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

    /// The canary's first percentage and its schedule, or `None` for all traffic at once.
    pub(crate) fn split(&self) -> Result<Option<(u8, Option<Schedule>)>, Error> {
        let invalid = |message: &str| Err(Error::Invalid(message.to_owned()));
        let percent = checked(self.percent.or(self.steps.first().copied()).unwrap_or(100))?;
        let Some(last) = self.steps.last() else {
            if self.min_calls.is_some() || self.min_time.is_some() {
                return invalid("a minimum of calls or time needs steps, such as 10,50,100");
            }
            return Ok((percent < 100).then_some((percent, None)));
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
        Ok(Some((
            percent,
            Some(Schedule {
                steps: self.steps.clone(),
                min_calls,
                min_time,
                unknown: Default::default(),
            }),
        )))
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
            accept_changes: self.accept_changes,
            dry_run: self.dry_run,
        }
    }

    pub fn by(&self, who: &str) -> Attribution {
        Attribution::new(who).reason(self.reason.as_deref().unwrap_or_default())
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
            (RolloutPlan::canary(101), None),
            (RolloutPlan::canary(10).min_calls(5), None),
            (RolloutPlan::steps([100]), None),
            (RolloutPlan::steps([0, 100]), None),
            (RolloutPlan::steps([50, 10, 100]), None),
            (RolloutPlan::steps([10, 10, 100]), None),
            (RolloutPlan::steps([10, 101]), None),
            (RolloutPlan::steps([10, 100]).min_calls(0), None),
        ] {
            let percent = plan.split().ok().map(|split| split.map_or(100, |(percent, _)| percent));
            assert_eq!(percent, expected, "{plan:?}");
        }
    }
}
