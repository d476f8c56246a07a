//! `deploy`, `undeploy`, `rollout`, `disable` and `enable`, on the store or through a server.

mod status;

use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use serde_json::{from_value, json};

use super::output::note;
use super::remote::{Remote, Server, segment};
use super::{Global, operator};
use crate::bundle::Bundle;
use crate::catalog::Skill;
use crate::error::Error;
use crate::host::Host;
use crate::problem::Problem;
use crate::rollout::{ReleaseRequest, RolloutStatus, Steer, SteerRequest};
use crate::units::Span;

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
        #[arg(long, value_parser = parse_percent, required_unless_present_any = ["steps", "shadow"])]
        percent: Option<u8>,
        #[command(flatten)]
        plan: Plan,
    },
    /// Change the canary's share, or give a shadow one: 0 pauses it, and 100 promotes it
    Set {
        /// Its share [default: the first step]
        #[arg(long, value_parser = parse_percent, required_unless_present = "steps")]
        percent: Option<u8>,
        #[command(flatten)]
        steps: Steps,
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
    /// Wait for the canary to end. Exits with 0 if it is promoted, and with 1 if not
    Wait {
        #[arg(value_name = "NAME[@VERSION]")]
        name: String,
        /// Give up after this long, such as 30m [default: never]
        #[arg(long, value_name = "TIME")]
        timeout: Option<Span>,
        #[command(flatten)]
        server: Server,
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
    /// Change nothing unless the skill is still at this revision, which `rollout status` shows
    #[arg(long, value_name = "N")]
    revision: Option<u64>,
    /// Why, for the history
    #[arg(long)]
    reason: Option<String>,
    #[command(flatten)]
    server: Server,
}

#[derive(clap::Args)]
pub(super) struct Steps {
    /// Shares to move through by itself, such as 10,50,100
    #[arg(long, value_name = "PERCENTS", value_delimiter = ',', value_parser = parse_percent)]
    steps: Vec<u8>,
    /// The calls that the canary must take at each step [default: 100]
    #[arg(long, value_name = "N", requires = "steps")]
    min_calls: Option<u64>,
    /// How long each step lasts at least [default: 5m]
    #[arg(long, value_name = "TIME", requires = "steps")]
    min_time: Option<Span>,
}

#[derive(clap::Args)]
pub(super) struct Plan {
    #[command(flatten)]
    steps: Steps,
    /// Roll the canary back if it is more than X times slower [default: a slowdown only holds it]
    #[arg(long, value_name = "X", value_parser = parse_factor)]
    max_slowdown: Option<f64>,
    /// Give it no calls, and replay the live ones on it in the background
    #[arg(long, conflicts_with = "steps")]
    shadow: bool,
    /// The share of the calls to replay [default: 100]
    #[arg(long, value_name = "PERCENT", value_parser = parse_percent, requires = "shadow")]
    sample: Option<u8>,
    /// Go ahead although the handler is older than its source
    #[arg(long)]
    allow_stale: bool,
    /// Change nothing unless the skill is still at this revision, which `rollout status` shows
    #[arg(long, value_name = "N")]
    revision: Option<u64>,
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
            let (name, bundle) = fetch(&source, plan.allow_stale, global).await?;
            request.set_bundle(name, bundle);
            release(None, request, &plan, global).await?
        }
        Command::Rollout(Rollout::Start { version, percent, plan }) => {
            let unversioned =
                || Error::Invalid(format!("say which version, as in {version}@1.2.0"));
            let (name, version) = version.split_once('@').ok_or_else(unversioned)?;
            let request = ReleaseRequest { version: Some(version.into()), ..plan.request(percent) };
            release(Some(name), request, &plan, global).await?
        }
        Command::Rollout(Rollout::Set { percent, steps, subject }) => {
            let Steps { steps, min_calls, min_time } = steps;
            let request = SteerRequest { percent, steps, min_calls, min_time, ..plain };
            subject.steer(Steer::Set, request, global).await?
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
        Command::Rollout(Rollout::Wait { name, timeout, server }) => {
            return status::wait(&name, timeout, &server, global).await;
        }
        Command::Rollout(Rollout::Status { name, server }) => {
            status::show(name, &server, global).await?;
            return Ok(ExitCode::SUCCESS);
        }
    };
    status::print_change(&status, global)?;
    Ok(ExitCode::SUCCESS)
}

fn parse_percent(text: &str) -> Result<u8, &'static str> {
    let percent = text.trim().trim_end_matches('%').parse().ok();
    percent.filter(|percent| *percent <= 100).ok_or("use a whole percentage, from 0 to 100")
}

fn parse_factor(text: &str) -> Result<f64, &'static str> {
    text.trim().trim_end_matches(['x', 'X', '×']).parse().map_err(|_| "use a factor, such as 1.5")
}

impl Plan {
    fn request(&self, percent: Option<u8>) -> ReleaseRequest {
        ReleaseRequest {
            percent,
            steps: self.steps.steps.clone(),
            min_calls: self.steps.min_calls,
            min_time: self.steps.min_time,
            max_slowdown: self.max_slowdown,
            shadow: self.shadow,
            sample: self.sample,
            revision: self.revision,
            accept_changes: self.accept_changes,
            dry_run: self.dry_run,
            reason: self.reason.clone(),
            ..ReleaseRequest::default()
        }
    }
}

/// The files, and the name to go by if they hold none.
#[cfg_attr(not(feature = "oci"), expect(unused_variables))]
async fn fetch(source: &str, allow_stale: bool, global: &Global) -> Result<(String, Bundle)> {
    #[cfg(feature = "oci")]
    if crate::oci::is_reference(source) {
        let pulled = crate::oci::pull(source, &global.builder().outbound()?).await?;
        note(format!("Pulled {}", pulled.pinned));
        return Ok((pulled.name, pulled.bundle));
    }
    let skill = Skill::from_folder(Path::new(source)).map_err(Problem::into_error)?;
    require_fresh(&skill, allow_stale)?;
    let bundle = skill.bundle().map_err(|error| Error::Invalid(format!("cannot read {error}")))?;
    Ok((skill.name().to_string(), bundle))
}

/// A stale handler would ship the old behaviour under the new version's number, for good.
fn require_fresh(skill: &Skill, allow_stale: bool) -> Result<(), Error> {
    match crate::authoring::staleness(skill) {
        Some(problem) if !allow_stale => {
            Err(Error::Refused(format!("{problem}\nTo deploy it as it is, add --allow-stale.")))
        }
        problem => {
            problem.inspect(|problem| note(format!("warning: {problem}")));
            Ok(())
        }
    }
}

/// Goes through the gate twice, so that the changes are on the screen before any traffic moves.
/// With a `name` it starts a rollout, and without one it deploys files.
async fn release(
    name: Option<&str>,
    request: ReleaseRequest,
    plan: &Plan,
    global: &Global,
) -> Result<RolloutStatus> {
    let admin = match plan.server.remote()? {
        Some(remote) => Admin::Remote(remote),
        None => Admin::Local(global.host().await?),
    };
    if let (Admin::Local(host), Some((name, version))) =
        (&admin, name.zip(request.version.as_ref()))
        && let Ok(skill) = host.find(&format!("{name}@{version}")).await
    {
        require_fresh(&skill, plan.allow_stale)?;
    }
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
        let request = SteerRequest { reason: self.reason, revision: self.revision, ..request };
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
