//! `mcp`: the Model Context Protocol on stdin and stdout.

use std::process::ExitCode;

use super::Global;
use super::call::interruptible;
use super::lending::Lending;
use crate::call::{Actor, Call};
use crate::mcp::{self, Tools};

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Serve the skills to an MCP client over stdin and stdout
    Mcp {
        /// Who calls the tools
        #[arg(long, default_value_t = Actor::Model)]
        actor: Actor,
        /// The person on whose behalf every call is made
        #[arg(long)]
        user: Option<String>,
        #[command(flatten)]
        lending: Lending,
        /// How skills are offered as tools
        #[arg(long, value_enum, default_value_t)]
        tools: Tools,
        /// Reload the skills when their files change, and rebuild those that you built here
        #[arg(long)]
        watch: bool,
    },
}

pub(super) async fn run(command: Command, global: &Global) -> anyhow::Result<ExitCode> {
    let Command::Mcp { actor, user, lending, tools, watch } = command;
    let template = Call {
        user,
        secrets: lending.lent()?,
        ..Call::new("", serde_json::Value::Null).actor(actor)
    };
    // A signal is how clients end a server, so it is no failure.
    let stop = async { drop(interruptible(std::future::pending::<()>()).await) };
    mcp::serve_stdio(global.server_host(watch).await?, tools, template, stop).await?;
    Ok(ExitCode::SUCCESS)
}
