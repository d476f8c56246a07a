//! A skill's rollout, as an operator sees it.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use schemars::JsonSchema;
use semver::Version;
use serde::{Deserialize, Serialize};

use super::canary::{Arm, Canary};
use super::counts::{ArmCounts, Counts, Mark};
use super::deployment::Deployment;
use super::figures::Figures;
use super::gate::Change;
use super::shadow::ShadowStatus;
use super::trouble::score;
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
    /// The same for each tool of a set that has been called. Scores are the set's alone.
    #[serde(default)]
    pub tools: BTreeMap<String, Arms>,
    /// The evidence that this canary is worse than the stable version. It starts at 1.
    pub evidence: Option<f64>,
    /// Why the skill is switched off, if it is.
    pub disabled: Option<String>,
    /// Why the canary may not move on, if it is measurably worse or slower.
    #[serde(default)]
    pub held: Option<String>,
    /// How the new version's replays have gone, if it is or was a shadow.
    #[serde(default)]
    pub shadow: Option<ShadowStatus>,
    /// Each host that cannot run what is deployed, and what a restored version lacks.
    #[serde(default)]
    pub warnings: Vec<String>,
    /// Rises with every change to the skill's deployment.
    #[serde(default)]
    pub revision: u64,
    /// The canary is rolled back if it is more than this many times slower.
    #[serde(default)]
    pub(crate) max_slowdown: Option<f64>,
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
    /// In the reply to a change: false if things already were as asked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) changed: Option<bool>,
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
    /// Failures that are crashes, timeouts, results in the wrong shape and the like.
    #[serde(default)]
    pub faults: u64,
    /// Calls that it refused, by `skill_error` or by its own schema.
    #[serde(default)]
    pub refusals: u64,
    /// Calls that its rate, its share, its locks or its mounts kept out.
    #[serde(default)]
    pub limited: u64,
    /// Calls that failed after a call of their own had.
    #[serde(default)]
    pub after_child: u64,
    /// Calls whose caller left while they ran.
    #[serde(default)]
    pub abandoned: u64,
    /// How many calls have a score.
    #[serde(default)]
    pub scores: u64,
    /// Their mean.
    #[serde(default)]
    pub score: Option<f64>,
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
    /// `folder` is the version that serves if none is deployed, and `figures` are those of the
    /// deployment's latest canary.
    pub(crate) fn new(
        skill: &str,
        deployment: &Deployment,
        folder: Option<&Version>,
        figures: &Figures,
        events: Vec<Event>,
        now: SystemTime,
    ) -> Self {
        let (running, latest) = (deployment.canary.as_ref(), deployment.latest_canary());
        let (stable, Figures { counts, scores, .. }) =
            (deployment.stable.as_ref().or(folder), figures);
        let held = running.and_then(|canary| verdict::hold(canary, counts, scores));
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
                (Some(canary), ..) if canary.shadow().is_some() => {
                    shadowing(canary, figures.shadow)
                }
                (Some(canary), ..) => progress(canary, counts, held.is_some(), now),
                (None, Some(reason), _) if deployment.stable.is_some() => reason.clone(),
                (None, _, Some(version)) => format!("{version} is served from its folder."),
                (None, _, None) => "Nothing is deployed, and no folder holds it.".to_owned(),
            },
            arms: latest.map(|canary| Arms::new(canary, &figures.shown, figures.scored)),
            tools: (figures.shown.tools.counts.iter())
                .filter_map(|(tool, counts)| {
                    Some((tool.clone(), Arms::new(latest?, counts, [(0, 0.0); 2])))
                })
                .collect(),
            evidence: latest.map(|canary| verdict::evidence(canary, counts, scores)),
            held,
            shadow: latest
                .filter(|canary| {
                    canary.shadow.is_some() || figures.shadow != ShadowStatus::default()
                })
                .map(|_| figures.shadow),
            warnings: Vec::new(),
            revision: 0,
            max_slowdown: latest.and_then(|canary| canary.max_slowdown),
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
            changed: None,
        }
    }
}

impl Arms {
    pub(super) fn new(canary: &Canary, counts: &Counts, [stable, new]: [(u64, f64); 2]) -> Self {
        Self {
            stable: ArmStatus::new(&canary.against, counts.of(Arm::Stable), stable),
            canary: ArmStatus::new(&canary.version, counts.of(Arm::Canary), new),
        }
    }
}

impl ArmStatus {
    fn new(version: &Version, counts: &ArmCounts, (scores, sum): (u64, f64)) -> Self {
        Self {
            version: version.to_string(),
            calls: counts.calls,
            failures: counts.failures,
            faults: counts.marked(Mark::Fault),
            refusals: counts.marked(Mark::Refusal),
            limited: counts.marked(Mark::Limited),
            after_child: counts.marked(Mark::AfterChild),
            abandoned: counts.marked(Mark::Abandoned),
            scores,
            score: (scores > 0).then(|| (sum / scores as f64 * 1e4).round() / 1e4),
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

pub(super) fn timestamp(time: SystemTime) -> String {
    humantime::format_rfc3339_millis(time).to_string()
}

fn shadowing(canary: &Canary, ShadowStatus { same, different, skipped }: ShadowStatus) -> String {
    format!(
        "{} is a shadow, and takes no calls until it is set; of its replays so far, {same} were \
         the same and {different} different, and {skipped} were skipped.",
        canary.version
    )
}

fn progress(canary: &Canary, counts: &Counts, is_held: bool, now: SystemTime) -> String {
    let next = match Wait::of(canary, counts, now) {
        // A step is earned with calls, and at 0% there are none.
        _ if canary.percent == 0 => "and stays paused until it is set or promoted".to_owned(),
        None => "until it is set or promoted".to_owned(),
        Some(Wait { step, calls, time, needs_success, untried }) => {
            let seconds = Span(Duration::from_secs(time.as_secs_f64().ceil() as u64));
            let needs = [
                (calls > 0)
                    .then(|| format!("{calls} more call{}", if calls > 1 { "s" } else { "" })),
                (!time.is_zero()).then(|| seconds.to_string()),
                (needs_success && calls == 0).then(|| "a call that succeeds".to_owned()),
                untried.map(|tool| format!("a call of `{tool}`")),
                is_held.then(|| "the end of its hold".to_owned()),
            ];
            let needs = needs.into_iter().flatten().reduce(|a, b| format!("{a} and {b}"));
            let then = if step == 100 { "is promoted".into() } else { format!("moves to {step}%") };
            format!("and {then} after {}", needs.as_deref().unwrap_or("the next call"))
        }
    };
    let so_far = match Arm::BOTH.map(|arm| counts.of(arm).calls) {
        [0, 0] => String::new(),
        _ => format!("; so far {}", score(canary, counts)),
    };
    format!("{} takes {}% of calls {next}{so_far}.", canary.version, canary.percent)
}
