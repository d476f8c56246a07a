//! `feedback`.

use std::process::ExitCode;

use anyhow::Result;
use serde_json::{from_value, json};

use super::Global;
use super::output::{print_json, print_line};
use super::remote::Server;
use crate::host::{Feedback, Rated};

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Rate an answer, so that a canary which answers worse is taken back
    Feedback {
        /// From 0, the worst, to 1. It replaces any earlier score
        #[arg(long, allow_negative_numbers = true)]
        score: f64,
        #[command(flatten)]
        subject: Subject,
        #[command(flatten)]
        server: Server,
    },
}

#[derive(clap::Args)]
#[group(id = "rated", required = true, multiple = false)]
pub(super) struct Subject {
    /// One call, and those that it made
    #[arg(long, value_name = "ID")]
    call_id: Option<String>,
    /// All calls of a trace
    #[arg(long, value_name = "ID")]
    trace_id: Option<String>,
    /// The calls that a conversation has made so far
    #[arg(long)]
    conversation: Option<String>,
}

pub(super) async fn run(command: Command, global: &Global) -> Result<ExitCode> {
    let Command::Feedback { score, subject, server } = command;
    let Subject { call_id, trace_id, conversation } = subject;
    let feedback = Feedback { score, call_id, trace_id, conversation };
    let rated: Rated = match server.remote()? {
        Some(remote) => from_value(remote.post("/v1/feedback", &json!(feedback)).await?)?,
        None => global.store_host().await?.feedback(feedback).await?,
    };
    if global.json {
        print_json(&rated)?;
    } else {
        print_line(format!(
            "Calls rated: {}, of which in a rollout: {}.",
            rated.calls, rated.counted
        ))?;
    }
    Ok(ExitCode::SUCCESS)
}
