//! `tools` and `dispatch`: both ends of a turn with a model.

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use serde_json::Value;

use super::Global;
use super::call::{Caller, interruptible, read_stdin};
use super::output::{note, print_json};
use crate::call::{Actor, Call};
use crate::error::Error;
use crate::providers::{self, Format};

/// Room for a whole response with inline images, beside its calls.
const MAX_MESSAGE_BYTES: usize = 16 << 20;

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Print the skills as tool definitions for a model
    Tools {
        /// The vendor's API
        #[arg(long, ignore_case = true)]
        format: Format,
        /// List what this actor may call
        #[arg(long, default_value_t = Actor::Model)]
        actor: Actor,
    },
    /// Run the tool calls of a model's message, from stdin, and print their results
    Dispatch {
        /// The vendor's API
        #[arg(long, ignore_case = true)]
        format: Format,
        #[command(flatten)]
        caller: Caller,
    },
}

pub(super) async fn run(command: Command, global: &Global) -> anyhow::Result<ExitCode> {
    let output = match command {
        Command::Tools { format, actor } => providers::tools(&global.host().await?, format, actor),
        Command::Dispatch { format, caller } => {
            let message = read_message()?;
            let template = caller.apply(Call::new("", Value::Null), Actor::Model)?;
            let host = global.host().await?;
            interruptible(providers::dispatch(&host, format, message, &template)).await??
        }
    };
    print_json(&output)?;
    Ok(ExitCode::SUCCESS)
}

fn read_message() -> anyhow::Result<Value> {
    if io::stdin().is_terminal() {
        note("Paste a model's message, then press Ctrl-D.");
    }
    let message = serde_json::from_str(&providers::screen(&read_stdin(MAX_MESSAGE_BYTES)?));
    Ok(message.map_err(|why| Error::Invalid(format!("the message on stdin is not JSON: {why}")))?)
}
