//! The command line. Data goes to stdout, and everything else to stderr.

#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod allocator;
mod approvals;
mod arriving;
mod authoring;
mod call;
mod catalog;
mod consent;
mod feedback;
#[cfg(any(feature = "oci", feature = "postgres"))]
mod fleet;
mod global;
mod journal;
mod lending;
mod logging;
#[cfg(feature = "mcp")]
mod mcp;
mod output;
#[cfg(feature = "mcp")]
mod rebuild;
mod remote;
mod replay;
mod rollout;
mod routing;
mod scripts;
#[cfg(feature = "http")]
mod serve;
mod upkeep;
mod vendors;

use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};
use tokio::runtime::{self, Runtime};

use self::global::Global;
use crate::error::Error;

/// The exit status for bad usage or configuration, as clap's own.
const USAGE: u8 = 2;
/// The exit status of a call that was refused by policy, a grant or the lack of an approval.
const DENIED: u8 = 3;

/// A WebAssembly host for an LLM agent's skills
#[derive(Parser)]
#[command(name = "skillhost", version)]
struct Cli {
    #[command(flatten, next_help_heading = "Global options")]
    global: Global,
    #[command(flatten, next_help_heading = "Global options")]
    logging: logging::Logging,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    #[command(flatten)]
    Catalog(catalog::Command),
    #[command(flatten)]
    Call(call::Command),
    #[command(flatten)]
    Authoring(authoring::Command),
    #[command(flatten)]
    Vendors(vendors::Command),
    #[cfg(feature = "mcp")]
    #[command(flatten)]
    Mcp(mcp::Command),
    #[cfg(feature = "http")]
    #[command(flatten)]
    Serve(serve::Command),
    #[command(flatten)]
    Routing(routing::Command),
    #[command(flatten)]
    Rollout(rollout::Command),
    #[command(flatten)]
    Feedback(feedback::Command),
    #[command(flatten)]
    Replay(replay::Command),
    #[command(flatten)]
    Journal(journal::Command),
    #[command(flatten)]
    Approvals(approvals::Command),
    #[command(flatten)]
    Upkeep(upkeep::Command),
    #[cfg(any(feature = "oci", feature = "postgres"))]
    #[command(flatten)]
    Fleet(fleet::Command),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
}

/// Runs the `skillhost` command. It is no part of the library's API.
pub fn main() -> ExitCode {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    allocator::configure();
    if let Some(status) = crate::sandbox::act_as_compiler() {
        return status;
    }
    let Cli { global, logging, command } = Cli::parse();
    logging.init();
    let done = runtime(&command).map_err(Into::into).and_then(|runtime| {
        let done = runtime.block_on(async {
            let done = run(command, &global).await;
            let flushed = global.shutdown().await;
            done.and_then(|code| flushed.map(|()| code))
        });
        // A read of stdin, or a compilation that nobody waits for, must not hold up the exit.
        runtime.shutdown_background();
        done
    });
    done.unwrap_or_else(|error| {
        output::note(format!("error: {error:#}"));
        match error.downcast_ref() {
            Some(Error::Invalid(_)) => USAGE.into(),
            _ => ExitCode::FAILURE,
        }
    })
}

fn runtime(command: &Command) -> std::io::Result<Runtime> {
    match command {
        // Handing one client's requests from thread to thread takes longer than serving them. A
        // guest that computes for long still moves to other threads.
        #[cfg(feature = "mcp")]
        Command::Mcp(_) => runtime::Builder::new_current_thread().enable_all().build(),
        _ => runtime::Builder::new_multi_thread()
            .enable_all()
            .on_thread_start(crate::arguments::allow_stepping_aside)
            .build(),
    }
}

async fn run(command: Command, global: &Global) -> Result<ExitCode> {
    match command {
        Command::Catalog(command) => catalog::run(command, global).await,
        Command::Call(command) => call::run(command, global).await,
        Command::Authoring(command) => authoring::run(command, global).await,
        Command::Vendors(command) => vendors::run(command, global).await,
        #[cfg(feature = "mcp")]
        Command::Mcp(command) => mcp::run(command, global).await,
        #[cfg(feature = "http")]
        Command::Serve(command) => serve::run(command, global).await,
        Command::Routing(command) => routing::run(command, global).await,
        Command::Rollout(command) => rollout::run(command, global).await,
        Command::Feedback(command) => feedback::run(command, global).await,
        Command::Replay(command) => replay::run(command, global).await,
        Command::Journal(command) => journal::run(command, global).await,
        Command::Upkeep(command) => upkeep::run(command, global).await,
        Command::Approvals(command) => approvals::run(command, global).await,
        #[cfg(any(feature = "oci", feature = "postgres"))]
        Command::Fleet(command) => fleet::run(command, global).await,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "skillhost", &mut script);
            output::print_line(String::from_utf8(script)?)?;
            Ok(ExitCode::SUCCESS)
        }
    }
}

/// Who the store says made a change from this command line.
fn operator() -> String {
    std::env::var("USER").unwrap_or_else(|_| format!("uid {}", rustix::process::getuid().as_raw()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_flags_clash() {
        Cli::command().debug_assert();
    }
}
