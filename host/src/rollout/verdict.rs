//! Whether a canary goes back, goes on, or stays where it is.
//!
//! A rollback needs evidence that chance rarely gives, however often it is looked at. A hold needs
//! much less, since it lifts by itself when more calls show that it was chance.

use std::time::{Duration, SystemTime};

use super::canary::{Arm, Canary};
use super::counts::{Counts, Mark};
use super::scores::Scores;
use super::slowness;
use super::trouble::{Trouble, score};

/// By Ville's inequality, the evidence against a canary that is no worse reaches this with a
/// probability of at most 1 in 100, however often it is looked at.
pub(super) const THRESHOLD: f64 = 100.0;
/// Long past any doubt, and finite, as JSON needs.
const MAX_EVIDENCE: f64 = 1e12;
/// Each rule's part of that 1 in 100. A crash counts under the first two, which together must
/// take back a broken canary at 10% after three calls.
const BUDGET: [(Rule, f64); 8] = [
    (Rule::Trouble(Trouble::Failure), 0.15),
    (Rule::Trouble(Trouble::Marked(Mark::Fault)), 0.25),
    (Rule::Trouble(Trouble::Marked(Mark::Refusal)), 0.05),
    (Rule::Trouble(Trouble::Marked(Mark::Limited)), 0.05),
    (Rule::Trouble(Trouble::Marked(Mark::AfterChild)), 0.05),
    (Rule::Trouble(Trouble::Marked(Mark::Abandoned)), 0.05),
    (Rule::Scores, 0.15),
    (Rule::Slowness, 0.15),
];
/// The part that is left for streaks.
const RESERVE: f64 = 0.1;
/// In a set's rollout, the part of every rule's budget that its tools share equally.
const TOOLS: f64 = 0.5;
/// A set is not promoted while the canary has had no call of a tool that the stable version has
/// had this many of.
const CALLS_OF_A_TOOL_IN_USE: u64 = 2;
/// The evidence counts a pin once, so it says little when there are few pins. This many failures
/// in a row do not come by chance from a version that mostly works.
const STREAK: u64 = 10;
/// What it takes when as many of the stable version's pins have failed, for its share. Then a few
/// retrying conversations can make the shorter streak.
const LONG_STREAK: u64 = 30;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Verdict {
    Stay,
    /// Each comes with the reason, as a clause.
    Advance(u8, String),
    RollBack(String),
}

#[derive(Clone, Copy)]
enum Rule {
    Trouble(Trouble),
    Scores,
    Slowness,
}

/// `just_failed` says whether the newest of `counts` include a failure of the canary. Without
/// one, a streak left over from an outage would be held against it once the other arm recovers.
pub(crate) fn verdict(
    canary: &Canary,
    counts: &Counts,
    scores: &Scores,
    just_failed: bool,
    now: SystemTime,
) -> Verdict {
    let evidence = evidence(canary, counts, scores);
    if evidence >= THRESHOLD {
        return Verdict::RollBack(format!(
            "{}; the evidence that it is worse reached {evidence:.0}, and the limit is {THRESHOLD}",
            charge(canary, counts, scores)
        ));
    }
    if just_failed && let Some(reason) = streak(canary, counts) {
        return Verdict::RollBack(reason);
    }
    let failing =
        counts.tools.counts.iter().filter(|(tool, _)| counts.tools.just_failed.contains(*tool));
    if let Some(reason) = in_a_tool(failing, |counts| streak(canary, counts)) {
        return Verdict::RollBack(reason);
    }
    match Wait::of(canary, counts, now) {
        Some(wait) if wait.is_over() && hold(canary, counts, scores).is_none() => {
            Verdict::Advance(wait.step, score(canary, counts))
        }
        _ => Verdict::Stay,
    }
}

/// Why the canary may not take a step, as a clause, whether or not one is due.
pub(crate) fn hold(canary: &Canary, counts: &Counts, scores: &Scores) -> Option<String> {
    let held_by = |holds: fn(Trouble, &Counts) -> bool, counts| {
        let trouble = Trouble::ALL.into_iter().find(|trouble| holds(*trouble, counts));
        trouble.map(|trouble| trouble.describe(canary, counts))
    };
    in_a_tool(&counts.tools.counts, |counts| held_by(Trouble::holds_tool, counts))
        .or_else(|| held_by(Trouble::holds, counts))
        .or_else(|| scores.holds().then(|| scores.describe(canary)))
        .or_else(|| slowness::hold(canary, counts))
}

/// A weighted mean of the rules' evidence, which needs no independence among them. It starts at 1.
pub(crate) fn evidence(canary: &Canary, counts: &Counts, scores: &Scores) -> f64 {
    let (whole, tools) = (sum(canary, counts, scores), &counts.tools);
    if tools.number == 0 {
        return (RESERVE + whole).min(MAX_EVIDENCE);
    }
    let called = tools.counts.values().map(|counts| sum(canary, counts, &Scores::default()));
    let uncalled = (tools.number - tools.counts.len()) as f64 * (1.0 - RESERVE);
    let mean = (called.sum::<f64>() + uncalled) / tools.number as f64;
    (RESERVE + (1.0 - TOOLS) * whole + TOOLS * mean).min(MAX_EVIDENCE)
}

fn sum(canary: &Canary, counts: &Counts, scores: &Scores) -> f64 {
    weighed(canary, counts, scores).iter().map(|(_, part)| part).sum()
}

/// The first finding about one of these tools, as a clause.
fn in_a_tool<'c>(
    tools: impl IntoIterator<Item = (&'c String, &'c Counts)>,
    find: impl Fn(&'c Counts) -> Option<String>,
) -> Option<String> {
    tools.into_iter().find_map(|(tool, counts)| Some(format!("in `{tool}`, {}", find(counts)?)))
}

fn weighed(canary: &Canary, counts: &Counts, scores: &Scores) -> [(Rule, f64); BUDGET.len()] {
    BUDGET.map(|(rule, weight)| {
        let evidence = match rule {
            Rule::Trouble(trouble) => trouble.evidence(counts),
            Rule::Scores => scores.evidence(),
            Rule::Slowness => slowness::evidence(canary, counts),
        };
        (rule, weight * evidence)
    })
}

/// The figures behind the greatest part of the evidence.
fn charge(canary: &Canary, counts: &Counts, scores: &Scores) -> String {
    let none = Scores::default();
    let tools = counts.tools.counts.iter().map(|tool| (sum(canary, tool.1, &none), tool));
    let worst =
        tools.max_by(|a, b| a.0.total_cmp(&b.0)).filter(|it| it.0 >= sum(canary, counts, scores));
    if let Some(charge) =
        in_a_tool(worst.map(|it| it.1), |counts| Some(charge(canary, counts, &none)))
    {
        return charge;
    }
    let greatest = weighed(canary, counts, scores).into_iter().max_by(|a, b| a.1.total_cmp(&b.1));
    let has_refusals = Arm::BOTH.iter().any(|arm| counts.of(*arm).marked(Mark::Refusal) > 0);
    let charge = greatest.and_then(|(rule, _)| match rule {
        // The failures are the faults.
        Rule::Trouble(Trouble::Marked(Mark::Fault)) if !has_refusals => None,
        Rule::Trouble(trouble) => Some(trouble.describe(canary, counts)),
        Rule::Scores => Some(scores.describe(canary)),
        Rule::Slowness => slowness::excess(canary, counts),
    });
    charge.unwrap_or_else(|| score(canary, counts))
}

fn streak(canary: &Canary, counts: &Counts) -> Option<String> {
    let is_long = |length, trouble: Trouble| {
        length >= LONG_STREAK || (length >= STREAK && trouble.evidence(counts) >= 1.0)
    };
    let ours = counts.of(Arm::Canary);
    // One caller who keeps asking for what is not there says nothing about the version.
    let is_one_refused_pin =
        ours.marked(Mark::Refusal) > 0 && ours.first_failures.values().sum::<u64>() == 1;
    let (failures, faults) = (counts.failure_streak.canary_failures, counts.faults_in_a_row());
    let (length, did, doing) = if is_long(failures, Trouble::Failure)
        && !is_one_refused_pin
        && !counts.failure_streak.stable_is_failing()
    {
        (failures, "failed", "failing")
    } else if is_long(faults, Trouble::Marked(Mark::Fault))
        && !counts.fault_streak.stable_is_failing()
    {
        (faults, "crashed on", "crashing")
    } else {
        return None;
    };
    Some(format!("it {did} {length} calls in a row while {} was not {doing}", canary.against))
}

/// What stands between a canary and its next step.
pub(super) struct Wait {
    pub step: u8,
    pub calls: u64,
    pub time: Duration,
    /// Its latest call was a fault. With a low `min_calls`, a broken canary could otherwise be promoted
    /// before there is evidence enough to roll it back.
    pub needs_success: bool,
    /// A tool that is in use, and that the canary has yet to run. Only a promotion waits for it.
    pub untried: Option<String>,
}

impl Wait {
    pub fn of(canary: &Canary, counts: &Counts, now: SystemTime) -> Option<Self> {
        let (step, schedule) = canary.next_step()?;
        let calls = counts.phases.get(&canary.phase).copied().unwrap_or_default();
        let time = now.duration_since(canary.phase_started_at).unwrap_or_default();
        let untried = counts.tools.counts.iter().find(|(_, counts)| {
            let [theirs, ours] = Arm::BOTH.map(|arm| counts.of(arm).attempts());
            step == 100 && ours == 0 && theirs >= CALLS_OF_A_TOOL_IN_USE
        });
        Some(Self {
            step,
            untried: untried.map(|(tool, _)| tool.clone()),
            calls: schedule.min_calls.saturating_sub(calls),
            time: schedule.min_time.saturating_sub(time),
            needs_success: counts.faults_in_a_row() > 0
                || (counts.failure_streak.canary_failures > 0
                    && counts.of(Arm::Canary).has_unmarked_failures()),
        })
    }

    fn is_over(&self) -> bool {
        self.calls == 0 && self.time.is_zero() && !self.needs_success && self.untried.is_none()
    }
}

#[cfg(test)]
mod tests;
