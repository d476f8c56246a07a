//! `replay`. It renders the same JSON, local or remote.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::ExitCode;
use std::time::SystemTime;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};
use semver::Version;
use serde_json::{Value, json};

use super::Global;
use super::output::{items, note, plain, print_json, print_line, shorten};
use super::remote::{Remote, Server};
use crate::catalog::Skill;
use crate::error::Error;
use crate::host::{Replay, ReplayRequest, Target};
use crate::manifest::parse_version;
use crate::problem::Problem;
use crate::units::parse_since;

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
    #[arg(long, default_value_t = Replay::DEFAULT_LIMIT)]
    limit: usize,
    /// Only calls for which the skill's shadow differed, and on that version
    #[arg(long, conflicts_with_all = ["from", "since"])]
    shadow: bool,
    /// Leave this header out of the comparison. Repeat it, or use commas
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    ignore_header: Vec<String>,
    /// Leave this key out of the comparison, wherever it is in JSON or a query
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    ignore_field: Vec<String>,
    /// Exit with 1 if no call could be replayed
    #[arg(long)]
    fail_if_none: bool,
    #[command(flatten)]
    server: Server,
}

pub(super) async fn run(Command::Replay(arguments): Command, global: &Global) -> Result<ExitCode> {
    let fail_if_none = arguments.fail_if_none;
    let report = match arguments.server.remote()? {
        Some(remote) => replay_there(arguments, &remote).await?,
        None => replay_here(arguments, global).await?,
    };
    for line in items(&report["logs"]) {
        note(format!("{}: {}", plain(&line["level"]), plain(&line["message"]).trim_end()));
    }
    if let Some(detail) = report["detail"].as_str() {
        note(detail);
    }
    if global.json {
        print_json(&report)?
    } else {
        print_report(&report)?
    }
    if report["replayed"] == 0 {
        note("warning: no call was replayed, so this shows nothing about the version");
        if fail_if_none {
            return Ok(ExitCode::FAILURE);
        }
    }
    Ok(if report["different"] == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

async fn replay_here(arguments: Arguments, global: &Global) -> Result<Value> {
    let Arguments { what, against, from, since, limit, .. } = arguments;
    let mut replay = Replay::new(what).limit(limit);
    replay = from.iter().map(Version::to_string).fold(replay, Replay::from);
    replay = since.into_iter().fold(replay, Replay::since);
    replay = arguments.ignore_header.into_iter().fold(replay, Replay::ignore_header);
    replay = arguments.ignore_field.into_iter().fold(replay, Replay::ignore_field);
    replay = if arguments.shadow { replay.shadow() } else { replay };
    replay = match against {
        Some(folder) if is_folder(&folder) => replay.against_folder(folder),
        Some(version) => replay.against(version),
        None => replay,
    };
    let host = global.store_host().await?;
    let style = ProgressStyle::with_template("replaying {wide_bar} {pos}/{len}")?;
    let bar = ProgressBar::no_length().with_style(style);
    let show = |done: usize, total: usize| {
        bar.set_length(total as u64);
        bar.set_position(done as u64);
    };
    let report = host.replay_with_progress(replay, show).await;
    bar.finish_and_clear();
    Ok(json!(report?))
}

async fn replay_there(arguments: Arguments, remote: &Remote) -> Result<Value> {
    let Arguments { what, against, from, since, limit, .. } = arguments;
    let request = ReplayRequest {
        what,
        against: match against {
            Some(folder) if is_folder(&folder) => Some(upload(folder.as_ref())?),
            version => version.map(Target::Version),
        },
        from: from.as_ref().map(Version::to_string),
        since: since.map(|time| humantime::format_rfc3339(time).to_string()),
        limit: Some(limit),
        shadow: arguments.shadow,
        ignore_headers: arguments.ignore_header,
        ignore_fields: arguments.ignore_field,
    };
    remote.post("/v1/replay", &json!(request)).await
}

fn is_folder(against: &str) -> bool {
    parse_version(against).is_err() && Path::new(against).is_dir()
}

fn upload(folder: &Path) -> Result<Target, Error> {
    let skill = Skill::from_folder(folder).map_err(Problem::into_error)?;
    let bundle = skill.bundle().map_err(|error| Error::Invalid(format!("cannot read {error}")))?;
    Ok(Target::upload(skill.name().to_string(), bundle))
}

fn print_report(report: &Value) -> Result<()> {
    let outcome = &report["outcome"];
    if let Some(result) = outcome.get("result") {
        print_line(format!("{result:#}\n"))?;
    } else if let Some(error) = outcome.get("error") {
        print_line(format!("{}: {}\n", plain(&error["kind"]), plain(&error["message"])))?;
    }
    for difference in items(&report["differences"]).take(SHOWN_DIFFERENCES) {
        let [call_id, version, against, diff] =
            ["call_id", "version", "against", "diff"].map(|key| plain(&difference[key]));
        let arguments = shorten(&difference["arguments"].to_string(), SHOWN_COLUMNS);
        print_line(format!("call {call_id} with {arguments}"))?;
        print_line(format!("--- recorded on {version}\n+++ replayed on {against}"))?;
        for (index, line) in diff.lines().enumerate().take(SHOWN_LINES + 1) {
            print_line(if index < SHOWN_LINES {
                shorten(line, SHOWN_COLUMNS)
            } else {
                "...".into()
            })?;
        }
        print_line("")?;
    }
    let unshown = items(&report["differences"]).skip(SHOWN_DIFFERENCES).count();
    if unshown > 0 {
        print_line(format!("{unshown} more differ; --json shows all."))?;
    }
    let mut reasons = BTreeMap::<_, usize>::new();
    for skip in items(&report["skips"]) {
        *reasons.entry(plain(&skip["reason"])).or_default() += 1;
    }
    for (reason, calls) in reasons {
        print_line(format!("{calls} skipped: {reason}"))?;
    }
    if let Some(timings) = report["timings"].as_object() {
        let [recorded, replayed] = ["recorded", "replayed"].map(|key| {
            format!("p50 {} ms, p90 {} ms", timings[key]["p50_ms"], timings[key]["p90_ms"])
        });
        note(format!("Time in the handler: recorded {recorded}; replayed {replayed}"));
    }
    let [replayed, same, different, skipped] =
        ["replayed", "same", "different", "skipped"].map(|key| &report[key]);
    print_line(format!(
        "{replayed} replayed: {same} same, {different} different; {skipped} skipped"
    ))
}
