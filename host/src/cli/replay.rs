//! `replay`.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::Result;
use futures::{StreamExt, stream};
use indicatif::{ProgressBar, ProgressStyle};
use semver::Version;
use serde_json::json;

use super::Global;
use super::output::{note, plain, print_json, print_line, shorten};
use crate::catalog::Skill;
use crate::error::Error;
use crate::host::Host;
use crate::manifest::parse_version;
use crate::problem::Problem;
use crate::replay::{Replay, Report, Run, replay};
use crate::store::{Filter, Record};
use crate::units::parse_since;

/// Enough to overlap handlers that sleep, and too few to starve one into a timeout.
const AT_ONCE: usize = 4;
/// With `--from`, how many calls are searched for that version's.
const SEARCHED: usize = 10_000;
/// What fits a screen or two. `--json` has everything.
const SHOWN_DIFFERENCES: usize = 10;
const SHOWN_LINES: usize = 40;
const SHOWN_COLUMNS: usize = 200;

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Run recorded calls again, with no side effect, and show what differs
    Replay(Arguments),
}

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// One call, or a skill for its recent calls
    #[arg(value_name = "CALL_ID|NAME")]
    what: String,
    /// The version to run them on, or its folder [default: the version that ran each]
    #[arg(long, value_name = "VERSION|DIR")]
    against: Option<String>,
    /// Only calls that this version ran
    #[arg(long, value_name = "VERSION", value_parser = parse_version)]
    from: Option<Version>,
    /// A time ago, such as 2h, or a date or an RFC 3339 time
    #[arg(long, value_name = "WHEN", value_parser = parse_since)]
    since: Option<SystemTime>,
    /// How many calls, at most
    #[arg(long, default_value_t = 100)]
    limit: usize,
}

pub(super) async fn run(Command::Replay(arguments): Command, global: &Global) -> Result<ExitCode> {
    let host = global.store_host().await?;
    let what = &arguments.what;
    let traced = host.inner.dispatcher.store.trace(what).await?;
    let single = traced.into_iter().find(|record| record.call_id == *what);
    let (name, is_single) =
        (single.as_ref().map_or(what, |it| &it.skill).clone(), single.is_some());
    let records = match single {
        Some(record) => vec![record],
        None => recent(&host, &arguments).await?,
    };
    let against = match &arguments.against {
        Some(against) => Some(candidate(&host, &name, against).await?),
        None => None,
    };

    let style = ProgressStyle::with_template("replaying {wide_bar} {pos}/{len}")?;
    let bar = ProgressBar::new(records.len() as u64).with_style(style);
    let replays = stream::iter(records).map(|record| replay(&host, record, against.as_ref()));
    let (mut replays, mut report) = (replays.buffered(AT_ONCE), Report::default());
    while let Some(replay) = replays.next().await {
        let replay = replay.inspect_err(|_| bar.finish_and_clear())?;
        if let (Replay::Ran(run), true) = (&replay, is_single) {
            bar.suspend(|| show_logs(run));
            report.outcome = Some(run.outcome.clone());
        }
        report.add(replay);
        bar.inc(1);
    }
    bar.finish_and_clear();

    if global.json {
        print_json(&report)?
    } else {
        print_report(&report)?
    }
    if report.replayed == 0 {
        note("warning: no call was replayed, so this shows nothing about the version");
    }
    Ok(if report.different == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

async fn recent(host: &Host, arguments: &Arguments) -> Result<Vec<Record>, Error> {
    let Arguments { what, from, since, limit, .. } = arguments;
    let searched = if from.is_some() { SEARCHED.max(*limit) } else { *limit };
    let filter =
        Filter { skill: Some(what.clone()), since: *since, limit: searched, ..Filter::default() };
    let mut records = host.calls(filter).await?;
    if records.is_empty() {
        let unknown = |error| Error::NotFound(format!("the journal has no such call, and {error}"));
        host.find(what).await.map_err(unknown)?;
    }
    let from = from.as_ref().map(Version::to_string);
    records.retain(|record| from.is_none() || record.version == from);
    records.truncate(*limit);
    Ok(records)
}

async fn candidate(host: &Host, name: &str, against: &str) -> Result<Arc<Skill>, Error> {
    if parse_version(against).is_ok() || !Path::new(against).is_dir() {
        return host.find(&format!("{name}@{against}")).await;
    }
    let skill = Skill::from_folder(against.as_ref()).map_err(Problem::into_error)?;
    if skill.name().as_str() != name {
        return Err(Error::Invalid(format!("{against} holds {}, not {name}", skill.name())));
    }
    Ok(Arc::new(skill))
}

fn show_logs(run: &Run) {
    for line in &run.logs {
        note(format!("{}: {}", plain(&json!(line.level)), line.message.trim_end()));
    }
    if let Some(detail) = run.outcome.result.as_ref().err().and_then(|it| it.detail.as_ref()) {
        note(detail);
    }
}

fn print_report(report: &Report) -> Result<()> {
    match report.outcome.as_ref().map(|outcome| &outcome.result) {
        Some(Ok(result)) => print_line(format!("{result:#}\n"))?,
        Some(Err(failure)) => print_line(format!("{failure}\n"))?,
        None => {}
    }
    for difference in report.differences.iter().take(SHOWN_DIFFERENCES) {
        let arguments = shorten(&difference.arguments.to_string(), SHOWN_COLUMNS);
        print_line(format!("call {} with {arguments}", difference.call_id))?;
        print_line(format!(
            "--- recorded on {}\n+++ replayed on {}",
            difference.version, difference.against
        ))?;
        for (index, line) in difference.diff.lines().enumerate().take(SHOWN_LINES + 1) {
            print_line(if index < SHOWN_LINES {
                shorten(line, SHOWN_COLUMNS)
            } else {
                "...".into()
            })?;
        }
        print_line("")?;
    }
    if report.different > SHOWN_DIFFERENCES {
        print_line(format!(
            "{} more differ; --json shows all.",
            report.different - SHOWN_DIFFERENCES
        ))?;
    }
    let mut reasons = BTreeMap::<_, usize>::new();
    report.skips.iter().for_each(|skip| *reasons.entry(&skip.reason).or_default() += 1);
    for (reason, calls) in reasons {
        print_line(format!("{calls} skipped: {reason}"))?;
    }
    let Report { replayed, same, different, skipped, .. } = report;
    print_line(format!(
        "{replayed} replayed: {same} same, {different} different; {skipped} skipped"
    ))
}
