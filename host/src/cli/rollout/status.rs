//! `rollout status` and `rollout wait`.

use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::{from_value, json};

use crate::cli::Global;
use crate::cli::output::{self, note, print_json, print_line};
use crate::cli::remote::{Remote, Server, segment};
use crate::error::Error;
use crate::manifest::parse_version;
use crate::rollout::{RolloutState, RolloutStatus};
use crate::units::Span;

/// `--json` has the rest.
const SHOWN_HISTORY: usize = 10;
const LOOK_EVERY: Duration = Duration::from_millis(250);
/// While calls come, their hosts take the steps: only they know which calls are still running.
const QUIET: Duration = Duration::from_secs(2);
/// A wait outlasts a restart of the server or the store.
const MAX_SILENCE: Duration = Duration::from_secs(60);

async fn fetch(remote: &Remote, name: &str) -> Result<RolloutStatus> {
    Ok(from_value(remote.get(&format!("/v1/rollouts/{}", segment(name)), &[]).await?)?)
}

/// Waits for the end of the canary that is running now. With none, it goes by the latest change.
pub(super) async fn wait(
    name: &str,
    timeout: Option<Span>,
    server: &Server,
    global: &Global,
) -> Result<ExitCode> {
    let (name, meant) =
        name.split_once('@').map_or((name, None), |(name, version)| (name, Some(version)));
    let meant =
        meant.map(parse_version).transpose().map_err(Error::Invalid)?.map(|it| it.to_string());
    let (started, remote) = (Instant::now(), server.remote()?);
    let host = match remote {
        Some(_) => None,
        None => Some(global.store_host().await?),
    };
    let look = async |is_quiet| match (&host, &remote) {
        (Some(host), _) if is_quiet => Ok(host.judged_rollout(name).await?),
        (Some(host), _) => Ok(host.rollout(name).await?),
        (None, remote) => fetch(remote.as_ref().expect("there is a server or a host"), name).await,
    };
    let (mut status, mut heard, mut held) = (look(false).await?, started, None);
    let mut moved = started;
    let (id, version) = (status.id.clone(), meant.or(status.canary.clone()));
    let is_running = |status: &RolloutStatus| {
        status.canary.is_some() && (&status.canary, &status.id) == (&version, &id)
    };
    let is_late = || timeout.is_some_and(|Span(timeout)| started.elapsed() >= timeout);
    while is_running(&status) && !is_late() {
        if held.is_some() != status.held.is_some() {
            held = status.held.clone().inspect(|why| note(format!("Held: {why}")));
        }
        tokio::time::sleep(LOOK_EVERY).await;
        match look(moved.elapsed() >= QUIET).await {
            Ok(now) => {
                heard = Instant::now();
                moved = if now.arms == status.arms { moved } else { heard };
                status = now;
            }
            Err(error) if heard.elapsed() > MAX_SILENCE => return Err(error),
            Err(_) => {}
        }
    }
    let is_running = is_running(&status);
    let version = version.or_else(|| status.arms.as_ref().map(|arms| arms.canary.version.clone()));
    let is_promoted = match &version {
        Some(version) => !is_running && status.stable.as_ref() == Some(version),
        None if status.state == RolloutState::RolledBack => false,
        None => {
            Err(Error::Conflict(format!("{name} has no canary to wait for. {}", status.reason)))?
        }
    };
    if is_running {
        note(format!("The time is up, and {} is not promoted.", version.unwrap_or_default()));
    } else if let Some(version) = version.filter(|_| !is_promoted) {
        note(format!("{version} is not promoted."));
    }
    print_change(&status, global)?;
    Ok(if is_promoted { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

pub(super) fn print_change(status: &RolloutStatus, global: &Global) -> Result<()> {
    status.warnings.iter().for_each(|warning| note(format!("warning: {warning}")));
    if status.changed == Some(false) {
        note("It already was as asked, so nothing was changed.");
    }
    if global.json { print_json(status) } else { print_line(headline(status)) }
}

pub(super) async fn show(name: Option<String>, server: &Server, global: &Global) -> Result<()> {
    let remote = server.remote()?;
    if let Some(name) = name {
        let status = match remote {
            Some(remote) => fetch(&remote, &name).await?,
            None => global.store_host().await?.rollout(&name).await?,
        };
        return if global.json { print_json(&status) } else { print_status(&status) };
    }
    let all: Vec<RolloutStatus> = match remote {
        Some(remote) => from_value(remote.get("/v1/rollouts", &[]).await?)?,
        None => global.store_host().await?.rollouts().await?,
    };
    if global.json {
        return print_json(&all);
    }
    let rows = all.into_iter().map(|it| {
        let state = match (&it.disabled, &it.held) {
            (Some(_), _) => "disabled".into(),
            (None, Some(_)) => "held".into(),
            (None, None) => output::plain(&json!(it.state)),
        };
        it.warnings.iter().for_each(|warning| note(format!("warning: {}: {warning}", it.skill)));
        let canary = it.canary.map(|version| format!("{version} at {}%", it.percent));
        [it.skill, state, it.stable.unwrap_or_default(), canary.unwrap_or_default(), it.reason]
    });
    output::table(&["SKILL", "STATE", "STABLE", "CANARY", "REASON"], rows)
}

fn headline(status: &RolloutStatus) -> String {
    let RolloutStatus { skill, reason, .. } = status;
    let held = status.held.as_ref().map(|why| format!("\nHeld: {why}")).unwrap_or_default();
    match &status.disabled {
        Some(why) => format!("{skill} is disabled: {why}\nOnce it is enabled: {reason}{held}"),
        None => format!("{skill}: {reason}{held}"),
    }
}

fn print_tools(status: &RolloutStatus) -> Result<()> {
    if status.tools.is_empty() {
        return Ok(());
    }
    let rows = status.tools.iter().flat_map(|(tool, arms)| {
        [("stable", &arms.stable), ("canary", &arms.canary)].map(|(name, arm)| {
            let counts =
                [arm.calls, arm.failures, arm.faults, arm.refusals].map(|it| it.to_string());
            let times = [arm.p50_ms, arm.p99_ms].map(milliseconds);
            [tool.clone(), name.to_owned()].into_iter().chain(counts).chain(times)
        })
    });
    print_line("")?;
    output::table(
        &["TOOL", "ARM", "CALLS", "FAILURES", "FAULTS", "REFUSALS", "P50 MS", "P99 MS"],
        rows,
    )
}

fn milliseconds(time: Option<f64>) -> String {
    time.map_or("-".into(), |ms| format!("{ms:.1}"))
}

fn print_status(status: &RolloutStatus) -> Result<()> {
    print_line(headline(status))?;
    status.warnings.iter().try_for_each(|warning| print_line(format!("Warning: {warning}")))?;
    if status.shadow.is_some_and(|shadow| shadow.different > 0) {
        print_line(format!(
            "To see how the shadow differed: skillhost replay {} --shadow",
            status.skill
        ))?;
    }
    if let (Some(arms), Some(evidence), Some(id)) = (&status.arms, status.evidence, &status.id) {
        let canary_share =
            if status.stable == Some(arms.canary.version.clone()) { 100 } else { status.percent };
        let stable_share =
            if status.stable == Some(arms.stable.version.clone()) { 100 - canary_share } else { 0 };
        let rows = [("stable", &arms.stable, stable_share), ("canary", &arms.canary, canary_share)]
            .map(|(name, arm, share)| {
                let counts = [
                    name.into(),
                    arm.version.clone(),
                    format!("{share}%"),
                    arm.calls.to_string(),
                    arm.failures.to_string(),
                ];
                let times = [arm.p50_ms, arm.p90_ms, arm.p99_ms];
                counts.into_iter().chain(times.map(milliseconds))
            });
        print_line("")?;
        output::table(
            &["ARM", "VERSION", "SHARE", "CALLS", "FAILURES", "P50 MS", "P90 MS", "P99 MS"],
            rows,
        )?;
        let rows = [("stable", &arms.stable), ("canary", &arms.canary)].map(|(name, arm)| {
            let counts =
                [arm.faults, arm.refusals, arm.limited, arm.after_child, arm.abandoned, arm.scores];
            let score = arm.score.map_or("-".into(), |score| format!("{score:.2}"));
            [name.to_owned()].into_iter().chain(counts.map(|it| it.to_string())).chain([score])
        });
        print_line("")?;
        output::table(
            &["ARM", "FAULTS", "REFUSALS", "LIMITED", "AFTER CHILD", "ABANDONED", "SCORES", "MEAN"],
            rows,
        )?;
        print_tools(status)?;
        print_line(format!(
            "\nEvidence: {evidence:.2}; a canary is rolled back at {}. Rollout id: {id}",
            status.threshold
        ))?;
    }
    if let (None, Some(previous)) = (&status.canary, &status.previous) {
        print_line(format!("A rollback would restore {previous}."))?;
    }
    if status.history.is_empty() {
        return Ok(());
    }
    print_line(format!("\nRevision {}:", status.revision))?;
    let history = status.history.iter().take(SHOWN_HISTORY);
    output::table(&["WHEN", "WHAT"], history.map(|entry| [entry.at.clone(), entry.reason.clone()]))
}
