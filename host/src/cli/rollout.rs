//! `deploy`, `undeploy`, `rollout`, `disable` and `enable`, on the store or through a server.

use std::process::ExitCode;

use anyhow::Result;
use serde_json::{from_value, json};

use super::output::{self, note, print_json, print_line};
use super::remote::{Remote, Server, segment};
use super::{Global, operator};
use crate::bundle::Bundle;
use crate::catalog::Skill;
use crate::error::Error;
use crate::host::Host;
use crate::problem::Problem;
use crate::rollout::{ReleaseRequest, RolloutStatus, Steer, SteerRequest};
use crate::units::Span;

/// `--json` has the rest.
const SHOWN_HISTORY: usize = 10;

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Store a version, and give it traffic on every host
    Deploy {
        #[arg(value_name = "DIR|oci://REF")]
        source: String,
        /// Give it this share of the calls, and roll it back if it is worse [default: all calls]
        #[arg(long, value_name = "PERCENT", value_parser = parse_percent)]
        canary: Option<u8>,
        #[command(flatten)]
        plan: Plan,
    },
    /// Hand a skill back to its folder
    Undeploy(Subject),
    /// Start, steer and watch a canary
    #[command(subcommand)]
    Rollout(Rollout),
    /// Refuse a skill's calls on every host. Callers are told the reason
    Disable(Subject),
    /// Let a disabled skill run again
    Enable(Subject),
}

#[derive(clap::Subcommand)]
pub(super) enum Rollout {
    /// Give a share of the calls to a version in a skill folder or in the store
    Start {
        #[arg(value_name = "NAME@VERSION")]
        version: String,
        /// Its share [default: the first step]
        #[arg(long, value_parser = parse_percent, required_unless_present = "steps")]
        percent: Option<u8>,
        #[command(flatten)]
        plan: Plan,
    },
    /// Change the canary's share: 0 pauses it, and 100 promotes it
    Set {
        #[arg(long, value_parser = parse_percent)]
        percent: u8,
        #[command(flatten)]
        subject: Subject,
    },
    /// Make the canary the stable version
    Promote(Subject),
    /// End the canary or, if there is none, restore the previous stable version
    Rollback {
        /// Change nothing unless the canary with this id is still running
        #[arg(long, value_name = "ID")]
        rollout: Option<String>,
        #[command(flatten)]
        subject: Subject,
    },
    /// Show how a skill's versions are doing, or list every rollout
    Status {
        name: Option<String>,
        #[command(flatten)]
        server: Server,
    },
}

#[derive(clap::Args)]
pub(super) struct Subject {
    name: String,
    /// Why, for the history
    #[arg(long)]
    reason: Option<String>,
    #[command(flatten)]
    server: Server,
}

#[derive(clap::Args)]
pub(super) struct Plan {
    /// Shares to move through by itself, such as 10,50,100
    #[arg(long, value_name = "PERCENTS", value_delimiter = ',', value_parser = parse_percent)]
    steps: Vec<u8>,
    /// The calls that the canary must take at each step [default: 100]
    #[arg(long, value_name = "N", requires = "steps")]
    min_calls: Option<u64>,
    /// How long each step lasts at least [default: 5m]
    #[arg(long, value_name = "TIME", requires = "steps")]
    min_time: Option<Span>,
    /// Accept wider permissions, a narrower schema, and other resources or invocation rules
    #[arg(long)]
    accept_changes: bool,
    /// Check it and show what would change, and stop there
    #[arg(long)]
    dry_run: bool,
    /// Why, for the history
    #[arg(long)]
    reason: Option<String>,
    #[command(flatten)]
    server: Server,
}

pub(super) async fn run(command: Command, global: &Global) -> Result<ExitCode> {
    let plain = SteerRequest::default();
    let status = match command {
        Command::Deploy { source, canary, plan } => {
            let mut request = plan.request(canary);
            let (name, bundle) = fetch(&source).await?;
            request.set_bundle(name, bundle);
            release(None, request, &plan.server, global).await?
        }
        Command::Rollout(Rollout::Start { version, percent, plan }) => {
            let unversioned =
                || Error::Invalid(format!("say which version, as in {version}@1.2.0"));
            let (name, version) = version.split_once('@').ok_or_else(unversioned)?;
            let request = ReleaseRequest { version: Some(version.into()), ..plan.request(percent) };
            release(Some(name), request, &plan.server, global).await?
        }
        Command::Rollout(Rollout::Set { percent, subject }) => {
            subject
                .steer(Steer::Set, SteerRequest { percent: Some(percent), ..plain }, global)
                .await?
        }
        Command::Rollout(Rollout::Rollback { rollout, subject }) => {
            subject.steer(Steer::Rollback, SteerRequest { rollout, ..plain }, global).await?
        }
        Command::Rollout(Rollout::Promote(subject)) => {
            subject.steer(Steer::Promote, plain, global).await?
        }
        Command::Undeploy(subject) => subject.steer(Steer::Undeploy, plain, global).await?,
        Command::Disable(subject) => subject.steer(Steer::Disable, plain, global).await?,
        Command::Enable(subject) => subject.steer(Steer::Enable, plain, global).await?,
        Command::Rollout(Rollout::Status { name, server }) => {
            show(name, &server, global).await?;
            return Ok(ExitCode::SUCCESS);
        }
    };
    if global.json {
        print_json(&status)?
    } else {
        print_line(headline(&status))?
    }
    Ok(ExitCode::SUCCESS)
}

fn parse_percent(text: &str) -> Result<u8, &'static str> {
    let percent = text.trim().trim_end_matches('%').parse().ok();
    percent.filter(|percent| *percent <= 100).ok_or("use a whole percentage, from 0 to 100")
}

impl Plan {
    fn request(&self, percent: Option<u8>) -> ReleaseRequest {
        ReleaseRequest {
            percent,
            steps: self.steps.clone(),
            min_calls: self.min_calls,
            min_time: self.min_time,
            accept_changes: self.accept_changes,
            dry_run: self.dry_run,
            reason: self.reason.clone(),
            ..ReleaseRequest::default()
        }
    }
}

/// The files, and the name to go by if they hold none.
async fn fetch(source: &str) -> Result<(String, Bundle)> {
    #[cfg(feature = "oci")]
    if crate::oci::is_reference(source) {
        let pulled = crate::oci::pull(source).await?;
        note(format!("Pulled {}", pulled.pinned));
        return Ok((pulled.name, pulled.bundle));
    }
    let skill = Skill::from_folder(source.as_ref()).map_err(Problem::into_error)?;
    let bundle = skill.bundle().map_err(|error| Error::Invalid(format!("cannot read {error}")))?;
    Ok((skill.name().to_string(), bundle))
}

/// Goes through the gate twice, so that the changes are on the screen before any traffic moves.
/// With a `name` it starts a rollout, and without one it deploys files.
async fn release(
    name: Option<&str>,
    request: ReleaseRequest,
    server: &Server,
    global: &Global,
) -> Result<RolloutStatus> {
    let admin = match server.remote()? {
        Some(remote) => Admin::Remote(remote),
        None => Admin::Local(global.host().await?),
    };
    let preview = admin.release(name, ReleaseRequest { dry_run: true, ..request.clone() }).await?;
    match (&preview.stable, preview.changes.is_empty()) {
        (Some(stable), true) => note(format!(
            "No change from {stable} in permissions, schema, resources or invocation rules."
        )),
        (Some(stable), false) => note(format!("Changes from {stable}:")),
        (None, true) => note("It declares no permissions."),
        (None, false) => note("It declares:"),
    }
    preview.changes.iter().for_each(|change| note(format!("  {change}")));
    if request.dry_run {
        note("It would pass the gate. Nothing was changed.");
        return Ok(preview);
    }
    admin.release(name, request).await
}

enum Admin {
    Local(Host),
    Remote(Remote),
}

impl Admin {
    async fn release(&self, name: Option<&str>, request: ReleaseRequest) -> Result<RolloutStatus> {
        Ok(match (self, name) {
            (Self::Local(host), None) => host.deploy_files(request, &operator()).await?,
            (Self::Local(host), Some(name)) => {
                host.start_version(name, request, &operator()).await?
            }
            (Self::Remote(remote), name) => {
                let path = name.map_or("/v1/deploy".into(), |it| {
                    format!("/v1/rollouts/{}/start", segment(it))
                });
                from_value(remote.post(&path, &json!(request)).await?)?
            }
        })
    }
}

impl Subject {
    async fn steer(
        self,
        steer: Steer,
        request: SteerRequest,
        global: &Global,
    ) -> Result<RolloutStatus> {
        let request = SteerRequest { reason: self.reason, ..request };
        let Some(remote) = self.server.remote()? else {
            return Ok(global
                .store_host()
                .await?
                .steer(&self.name, steer, request, &operator())
                .await?);
        };
        let (group, verb) = match steer {
            Steer::Set => ("rollouts", "set"),
            Steer::Promote => ("rollouts", "promote"),
            Steer::Rollback => ("rollouts", "rollback"),
            Steer::Disable => ("skills", "disable"),
            Steer::Enable => ("skills", "enable"),
            Steer::Undeploy => ("skills", "undeploy"),
        };
        let path = format!("/v1/{group}/{}/{verb}", segment(&self.name));
        Ok(from_value(remote.post(&path, &json!(request)).await?)?)
    }
}

async fn show(name: Option<String>, server: &Server, global: &Global) -> Result<()> {
    let remote = server.remote()?;
    if let Some(name) = name {
        let status = match remote {
            Some(remote) => {
                from_value(remote.get(&format!("/v1/rollouts/{}", segment(&name)), &[]).await?)?
            }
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
        let state =
            if it.disabled.is_some() { "disabled".into() } else { output::plain(&json!(it.state)) };
        let canary = it.canary.map(|version| format!("{version} at {}%", it.percent));
        [it.skill, state, it.stable.unwrap_or_default(), canary.unwrap_or_default(), it.reason]
    });
    output::table(&["SKILL", "STATE", "STABLE", "CANARY", "REASON"], rows)
}

fn headline(status: &RolloutStatus) -> String {
    let RolloutStatus { skill, reason, .. } = status;
    match &status.disabled {
        Some(why) => format!("{skill} is disabled: {why}\nOnce it is enabled: {reason}"),
        None => format!("{skill}: {reason}"),
    }
}

fn print_status(status: &RolloutStatus) -> Result<()> {
    print_line(headline(status))?;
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
                counts
                    .into_iter()
                    .chain(times.map(|ms| ms.map_or("-".into(), |ms| format!("{ms:.1}"))))
            });
        print_line("")?;
        output::table(
            &["ARM", "VERSION", "SHARE", "CALLS", "FAILURES", "P50 MS", "P90 MS", "P99 MS"],
            rows,
        )?;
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
    print_line("")?;
    let history = status.history.iter().take(SHOWN_HISTORY);
    output::table(&["WHEN", "WHAT"], history.map(|entry| [entry.at.clone(), entry.reason.clone()]))
}
