//! A skill's rollout, as an operator sees it.

use std::time::{Duration, SystemTime};

use schemars::JsonSchema;
use semver::Version;
use serde::{Deserialize, Serialize};

use super::canary::{Arm, Canary};
use super::counts::Counts;
use super::deployment::Deployment;
use super::gate::Change;
use super::verdict::{self, THRESHOLD, Wait};
use crate::store::Event;
use crate::units::Span;

/// Enough to tell last night's story.
const HISTORY: usize = 50;

/// Which versions of a skill take its calls, and how they are doing. It serialises to the object
/// that `skillhost rollout status --json` prints.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct RolloutStatus {
    /// The skill's name.
    pub skill: String,
    /// The version that takes the calls that no canary does.
    pub stable: Option<String>,
    /// The version on trial.
    pub canary: Option<String>,
    /// The canary's share of the calls.
    pub percent: u8,
    /// Where the rollout stands.
    pub state: RolloutState,
    /// Why it stands there, in words.
    pub reason: String,
    /// The figures of the running canary, or of the one that has just ended.
    pub arms: Option<Arms>,
    /// The evidence that this canary is worse than the stable version. It starts at 1.
    pub evidence: Option<f64>,
    /// Why the skill is switched off, if it is.
    pub disabled: Option<String>,
    /// The evidence at which a canary is rolled back.
    pub(crate) threshold: f64,
    /// Names the canary that `arms` is about.
    pub(crate) id: Option<String>,
    pub(crate) started_at: Option<String>,
    pub(crate) steps: Vec<u8>,
    /// Whether the store decides what serves, and not the folder.
    pub(crate) deployed: bool,
    /// What a rollback would restore if there were no canary.
    pub(crate) previous: Option<String>,
    /// Newest first.
    pub(crate) history: Vec<HistoryEntry>,
    /// In the reply to a deploy or a start: how the new version differs from the one that served.
    pub(crate) changes: Vec<Change>,
}

/// Where a skill's rollout stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum RolloutState {
    /// One version takes all calls.
    Steady,
    /// A new version takes a share of them.
    Canary,
    /// One version takes all calls, because the latest change was a rollback.
    RolledBack,
}

/// The two sides of a canary.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Arms {
    /// The version that served before.
    pub stable: ArmStatus,
    /// The new version.
    pub canary: ArmStatus,
}

/// How one version has done since the canary started, on all hosts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ArmStatus {
    /// The version.
    pub version: String,
    /// The calls that a rollout counts: successes, and failures that the version is to blame for.
    pub calls: u64,
    /// How many of them failed.
    pub failures: u64,
    /// The median duration, to within 4.5%.
    pub p50_ms: Option<f64>,
    /// The 90th percentile.
    pub p90_ms: Option<f64>,
    /// The 99th percentile.
    pub p99_ms: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct HistoryEntry {
    pub at: String,
    pub who: String,
    pub action: String,
    pub reason: String,
}

impl RolloutStatus {
    /// `folder` is the version that serves if none is deployed, and `counts` are those of the
    /// deployment's latest canary.
    pub(crate) fn new(
        skill: &str,
        deployment: &Deployment,
        folder: Option<&Version>,
        counts: &Counts,
        events: Vec<Event>,
        now: SystemTime,
    ) -> Self {
        let (running, latest) = (deployment.canary.as_ref(), deployment.latest_canary());
        let stable = deployment.stable.as_ref().or(folder);
        Self {
            skill: skill.to_owned(),
            stable: stable.map(Version::to_string),
            canary: running.map(|canary| canary.version.to_string()),
            percent: running.map_or(0, |canary| canary.percent),
            state: match running {
                Some(_) => RolloutState::Canary,
                None if deployment.rolled_back => RolloutState::RolledBack,
                None => RolloutState::Steady,
            },
            reason: match (running, &deployment.reason, stable) {
                (Some(canary), ..) => progress(canary, counts, now),
                (None, Some(reason), _) if deployment.stable.is_some() => reason.clone(),
                (None, _, Some(version)) => format!("{version} is served from its folder."),
                (None, _, None) => "Nothing is deployed, and no folder holds it.".to_owned(),
            },
            arms: latest.map(|canary| Arms {
                stable: ArmStatus::new(&canary.against, counts, Arm::Stable),
                canary: ArmStatus::new(&canary.version, counts, Arm::Canary),
            }),
            evidence: latest.map(|_| verdict::evidence(counts)),
            disabled: deployment.disabled.as_deref().map(|reason| {
                if reason.is_empty() { "no reason was given" } else { reason }.to_owned()
            }),
            threshold: THRESHOLD,
            id: latest.map(|canary| canary.id.clone()),
            started_at: latest.map(|canary| timestamp(canary.started_at)),
            steps: latest
                .and_then(|it| Some(it.schedule.as_ref()?.steps.clone()))
                .unwrap_or_default(),
            deployed: deployment.stable.is_some(),
            previous: deployment.earlier.last().map(Version::to_string),
            history: events.into_iter().rev().take(HISTORY).map(HistoryEntry::from).collect(),
            changes: Vec::new(),
        }
    }
}

impl ArmStatus {
    fn new(version: &Version, counts: &Counts, arm: Arm) -> Self {
        let counts = counts.of(arm);
        Self {
            version: version.to_string(),
            calls: counts.calls,
            failures: counts.failures,
            p50_ms: counts.latency.percentile(50),
            p90_ms: counts.latency.percentile(90),
            p99_ms: counts.latency.percentile(99),
        }
    }
}

impl From<Event> for HistoryEntry {
    fn from(Event { at, who, action, reason }: Event) -> Self {
        Self { at: timestamp(at), who, action, reason: reason.unwrap_or_default() }
    }
}

fn timestamp(time: SystemTime) -> String {
    humantime::format_rfc3339_millis(time).to_string()
}

fn progress(canary: &Canary, counts: &Counts, now: SystemTime) -> String {
    let next = match Wait::of(canary, counts, now) {
        None => "until it is set or promoted".to_owned(),
        Some(Wait { step, calls, time, needs_success }) => {
            let seconds = Span(Duration::from_secs(time.as_secs_f64().ceil() as u64));
            let needs = [
                (calls > 0)
                    .then(|| format!("{calls} more call{}", if calls > 1 { "s" } else { "" })),
                (!time.is_zero()).then(|| seconds.to_string()),
                (needs_success && calls == 0).then(|| "a call that succeeds".to_owned()),
            ];
            let needs = needs.into_iter().flatten().reduce(|a, b| format!("{a} and {b}"));
            let then = if step == 100 { "is promoted".into() } else { format!("moves to {step}%") };
            format!("and {then} after {}", needs.as_deref().unwrap_or("the next call"))
        }
    };
    let score = match Arm::BOTH.map(|arm| counts.of(arm).calls) {
        [0, 0] => String::new(),
        _ => format!("; so far {}", verdict::score(canary, counts)),
    };
    format!("{} takes {}% of calls {next}{score}.", canary.version, canary.percent)
}
