//! What the store says about one skill, and every way in which that can change.

use std::time::SystemTime;

use semver::Version;
use serde::{Deserialize, Serialize};

use crate::error::Error;
use crate::rollout::attribution::Attribution;
use crate::rollout::canary::{Canary, Schedule, Shadow, Unknown};

/// Nobody walks back further one rollback at a time, and any stored version can be started again.
const MAX_EARLIER: usize = 20;

/// Stored as one JSON document, so that a change is wholly there or not at all.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Deployment {
    /// `None` while the skill is served from its folder.
    pub stable: Option<Version>,
    /// What rollbacks would restore, the last one first. It never gains a version that was rolled
    /// back, so a second rollback cannot undo the first.
    pub earlier: Vec<Version>,
    pub canary: Option<Canary>,
    /// The canary that the latest change of versions ended, so that its figures can still be shown.
    pub ended: Option<Canary>,
    pub rolled_back: bool,
    /// The latest change of traffic, in a sentence.
    pub reason: Option<String>,
    /// Why the skill is switched off. Empty if nobody said.
    pub disabled: Option<String>,
    #[serde(flatten)]
    pub unknown: Unknown,
}

#[derive(Clone, Debug)]
pub(crate) enum Transition {
    /// `serving` has the traffic now, from the store or from its folder.
    Deploy {
        version: Version,
        serving: Option<Version>,
    },
    Start {
        id: String,
        version: Version,
        serving: Version,
        split: Split,
    },
    Set(u8),
    /// Gives the running canary or shadow another plan.
    Replan(Split),
    /// Says that a step is held.
    Hold,
    /// Takes over a schedule that release 1 wrote.
    Guard,
    Promote,
    RollBack,
    Undeploy,
    Disable,
    Enable,
}

/// How a canary gets its calls.
#[derive(Clone, Debug, Default)]
pub(crate) struct Split {
    pub percent: u8,
    pub schedule: Option<Schedule>,
    pub max_slowdown: Option<f64>,
    pub shadow: Option<Shadow>,
}

/// What a transition did.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Applied {
    pub action: &'static str,
    pub sentence: String,
    pub milestone: Option<Milestone>,
}

/// What the webhook hears of.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Milestone {
    Held(Version),
    Promoted(Version),
    RolledBack(Version),
}

/// The action's name, what happened as a clause, and whether that is a milestone.
type Step = (&'static str, String, Option<Milestone>);

impl Deployment {
    /// `None` if things already are as asked. Nothing is changed then, nor on an error.
    pub fn apply(
        &mut self,
        skill: &str,
        transition: Transition,
        by: &Attribution,
        now: SystemTime,
    ) -> Result<Option<Applied>, Error> {
        use Transition::{Disable, Enable, Guard, Hold};
        let moves_traffic = !matches!(transition, Disable | Enable | Guard | Hold);
        let step = match transition {
            Transition::Deploy { version, serving } => self.deploy(version, serving),
            Transition::Start { id, version, serving, split } => {
                let Split { percent, schedule, max_slowdown, shadow } = split;
                let canary = Canary {
                    id,
                    version,
                    against: serving,
                    percent,
                    is_guarded: schedule.is_some(),
                    schedule,
                    started_at: now,
                    phase: 0,
                    phase_started_at: now,
                    max_slowdown,
                    shadow,
                    held_in: None,
                    unknown: Unknown::new(),
                };
                Some(self.start(skill, canary)?)
            }
            Transition::Set(100..) | Transition::Promote => {
                let version = self.running(skill)?.version.clone();
                self.deploy(version, self.stable.clone())
            }
            Transition::Set(percent) => self.set(skill, percent, now)?,
            Transition::Replan(split) => Some(self.replan(skill, split, now)?),
            Transition::Hold => {
                let canary = self.running(skill)?;
                canary.held_in = Some(canary.phase);
                let clause = format!("{} was held at {}%", canary.version, canary.percent);
                Some(("hold", clause, Some(Milestone::Held(canary.version.clone()))))
            }
            Transition::Guard => {
                let canary = self.running(skill)?;
                canary.is_guarded = true;
                Some(("guard", format!("The steps of {} were taken over", canary.version), None))
            }
            Transition::RollBack => Some(self.roll_back(skill)?),
            Transition::Undeploy => self.undeploy(),
            Transition::Disable => self.disable(by),
            Transition::Enable => {
                self.disabled.take().map(|_| ("enable", "It was enabled".to_owned(), None))
            }
        };
        let Some((action, clause, milestone)) = step else { return Ok(None) };
        let sentence = by.sign(&clause);
        if moves_traffic {
            self.rolled_back = matches!(milestone, Some(Milestone::RolledBack(_)));
            self.reason = Some(sentence.clone());
        }
        Ok(Some(Applied { action, sentence, milestone }))
    }

    fn deploy(&mut self, version: Version, serving: Option<Version>) -> Option<Step> {
        if self.stable.as_ref() == Some(&version) && self.canary.is_none() {
            return None;
        }
        self.earlier.extend(serving);
        self.earlier.retain(|earlier| *earlier != version);
        self.earlier.drain(..self.earlier.len().saturating_sub(MAX_EARLIER));
        self.stable = Some(version.clone());
        self.ended = self.canary.take();
        Some(match &self.ended {
            Some(canary) if canary.version == version => {
                ("promote", format!("{version} was promoted"), Some(Milestone::Promoted(version)))
            }
            Some(Canary { version: ended, .. }) => {
                ("deploy", format!("The canary {ended} was ended, and {version} deployed"), None)
            }
            None => ("deploy", format!("{version} was deployed"), None),
        })
    }

    fn start(&mut self, skill: &str, canary: Canary) -> Result<Step, Error> {
        if let Some(running @ Canary { version, percent, .. }) = &self.canary {
            let role =
                running.shadow().map_or(format!("a canary, at {percent}%"), |_| "a shadow".into());
            return Err(Error::Conflict(format!(
                "{skill} {version} is already {role}; go on with \
                 `rollout set` or `rollout promote`, or end it with `rollout rollback`"
            )));
        }
        if canary.version == canary.against {
            return Err(Error::Conflict(format!(
                "{skill} {} already serves, so there is nothing to compare it with; deploy a \
                 version before you edit it, or keep the new one in a folder of its own",
                canary.version
            )));
        }
        let clause = match canary.shadow() {
            Some(_) => format!("{} was started as a shadow", canary.version),
            None => format!("{} was started at {}%", canary.version, canary.percent),
        };
        self.stable = Some(canary.against.clone());
        self.ended = None;
        self.canary = Some(canary);
        Ok(("start", clause, None))
    }

    fn set(&mut self, skill: &str, percent: u8, now: SystemTime) -> Result<Option<Step>, Error> {
        let canary = self.running(skill)?;
        if canary.percent == percent {
            return Ok(None);
        }
        let clause = format!("{} was moved from {}% to {percent}%", canary.version, canary.percent);
        (canary.percent, canary.shadow) = (percent, None);
        canary.phase += 1;
        canary.phase_started_at = now;
        Ok(Some(("set", clause, None)))
    }

    fn replan(&mut self, skill: &str, split: Split, now: SystemTime) -> Result<Step, Error> {
        let canary = self.running(skill)?;
        let mut clause = format!("{} was set to {}%", canary.version, split.percent);
        if let Some(Schedule { steps, .. }) = &split.schedule {
            let steps = Vec::from_iter(steps.iter().map(u8::to_string));
            clause += &format!(", with the steps {},", steps.join(","));
        }
        (canary.percent, canary.schedule, canary.shadow) = (split.percent, split.schedule, None);
        canary.max_slowdown = split.max_slowdown.or(canary.max_slowdown);
        (canary.phase, canary.phase_started_at, canary.is_guarded) = (canary.phase + 1, now, true);
        Ok(("set", clause, None))
    }

    fn roll_back(&mut self, skill: &str) -> Result<Step, Error> {
        let (from, to) = match (self.canary.take(), self.stable.clone()) {
            (Some(canary), _) => {
                let versions = (canary.version.clone(), canary.against.clone());
                self.earlier.retain(|earlier| *earlier != canary.version);
                self.ended = Some(canary);
                versions
            }
            (None, Some(stable)) if let Some(earlier) = self.earlier.pop() => {
                self.stable = Some(earlier.clone());
                self.ended = None;
                (stable, earlier)
            }
            (None, _) => {
                return Err(Error::Conflict(format!(
                    "{skill} has no canary and no earlier version to go back to; to stop its \
                     calls, use `disable {skill}`"
                )));
            }
        };
        Ok((
            "rollback",
            format!("{from} was rolled back to {to}"),
            Some(Milestone::RolledBack(from)),
        ))
    }

    fn undeploy(&mut self) -> Option<Step> {
        let stable = self.stable.take()?;
        let (disabled, unknown) = (self.disabled.take(), std::mem::take(&mut self.unknown));
        *self = Self { disabled, unknown, ..Self::default() };
        Some(("undeploy", format!("{stable} was undeployed"), None))
    }

    fn disable(&mut self, by: &Attribution) -> Option<Step> {
        if self.disabled.is_some() && (by.reason.is_none() || by.reason == self.disabled) {
            return None;
        }
        self.disabled = Some(by.reason.clone().unwrap_or_default());
        Some(("disable", "It was disabled".to_owned(), None))
    }

    fn running(&mut self, skill: &str) -> Result<&mut Canary, Error> {
        self.canary.as_mut().ok_or_else(|| {
            Error::Conflict(match &self.reason {
                Some(reason) => format!("{skill} has no canary. {reason}"),
                None => format!("{skill} has no canary; start one with `rollout start`"),
            })
        })
    }

    /// The running canary, or else the one that has just ended.
    pub fn latest_canary(&self) -> Option<&Canary> {
        self.canary.as_ref().or(self.ended.as_ref())
    }
}

#[cfg(test)]
mod tests;
