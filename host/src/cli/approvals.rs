//! `approve` and `deny`. Each renders the same JSON, local or remote.

use std::process::ExitCode;

use anyhow::Result;
use serde_json::{Value, json};

use super::output::{self, items, note, plain, print_json, print_line};
use super::remote::{Remote, Server, segment};
use super::{Global, operator};
use crate::host::{Host, MAX_APPROVALS};

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Let a call that was refused with `approval_required` run, once
    Approve {
        /// The refusal's approval id. Without one, list what is pending, newest first
        id: Option<String>,
        /// List only the requests that are older than this one
        #[arg(long, value_name = "ID", conflicts_with = "id")]
        before: Option<String>,
        /// List at most this many [default: 1000]
        #[arg(long, conflicts_with = "id")]
        limit: Option<usize>,
        #[command(flatten)]
        server: Server,
    },
    /// Refuse a call that waits for approval
    Deny {
        /// The refusal's approval id
        id: String,
        /// What the caller is told when it tries again
        #[arg(long)]
        reason: Option<String>,
        #[command(flatten)]
        server: Server,
    },
}

pub(super) async fn run(command: Command, global: &Global) -> Result<ExitCode> {
    let (Command::Approve { server, .. } | Command::Deny { server, .. }) = &command;
    let approvals = match server.remote()? {
        Some(remote) => Approvals::Remote(remote),
        None => Approvals::Local(global.store_host().await?),
    };
    let decided = |approval: Value, verb: &str, next: &str| {
        if global.json {
            return print_json(&approval);
        }
        let (skill, arguments) = (plain(&approval["skill"]), &approval["arguments"]);
        print_line(format!("{verb} {skill} with {arguments}. {next}"))
    };
    match command {
        Command::Approve { id: Some(id), .. } => {
            let approved = approvals.approve(&id).await?;
            let next = match approved["obstacle"].as_str() {
                Some(obstacle) => format!("As things stand, it cannot run: {obstacle}"),
                None => "Make the call again.".to_owned(),
            };
            decided(approved, "Approved", &next)?
        }
        Command::Deny { id, reason, .. } => {
            let denied = approvals.deny(&id, &reason.unwrap_or_default()).await?;
            decided(denied, "Denied", "Its caller is told at the next try.")?
        }
        Command::Approve { id: None, before, limit, .. } => {
            list(&approvals, before.as_deref(), limit, global).await?
        }
    }
    Ok(ExitCode::SUCCESS)
}

async fn list(
    approvals: &Approvals,
    before: Option<&str>,
    limit: Option<usize>,
    global: &Global,
) -> Result<()> {
    let page = approvals.page(before, limit).await?;
    if global.json {
        print_json(&page)?
    } else {
        let rows = items(&page)
            .map(|it| ["id", "skill", "version", "user", "arguments"].map(|key| plain(&it[key])));
        output::table(&["ID", "SKILL", "VERSION", "USER", "ARGUMENTS"], rows)?
    }
    let is_full = items(&page).count() == limit.unwrap_or(MAX_APPROVALS);
    if let Some(last) = items(&page).last().filter(|_| is_full).map(|it| plain(&it["id"]))
        && items(&approvals.page(Some(&last), Some(1)).await?).next().is_some()
    {
        note(format!("There are more. To list them, add: --before {last}"));
    }
    Ok(())
}

enum Approvals {
    Local(Host),
    Remote(Remote),
}

impl Approvals {
    async fn page(&self, before: Option<&str>, limit: Option<usize>) -> Result<Value> {
        match self {
            Self::Local(host) => {
                Ok(json!(host.approvals(before, limit.unwrap_or(MAX_APPROVALS)).await?))
            }
            Self::Remote(remote) => {
                // Only what was asked for, since a server that cannot page refuses these.
                let mut query = Vec::new();
                query.extend(before.map(|id| ("before", id.to_owned())));
                query.extend(limit.map(|limit| ("limit", limit.to_string())));
                remote.get("/v1/approvals", &query).await
            }
        }
    }

    async fn approve(&self, id: &str) -> Result<Value> {
        match self {
            Self::Local(host) => Ok(json!(host.approve_as(id, &operator()).await?)),
            Self::Remote(remote) => {
                remote.post(&format!("/v1/approvals/{}", segment(id)), &json!({})).await
            }
        }
    }

    async fn deny(&self, id: &str, reason: &str) -> Result<Value> {
        match self {
            Self::Local(host) => Ok(json!(host.deny_as(id, &operator(), reason).await?)),
            Self::Remote(remote) => {
                let path = format!("/v1/approvals/{}/deny", segment(id));
                remote.post(&path, &json!({"reason": reason})).await
            }
        }
    }
}
