//! `call`, and what other commands that make calls share with it.

use std::io::{self, IsTerminal, Read};
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use serde_json::{Map, Value};
use tokio::signal::unix::{SignalKind, signal};

use super::lending::Lending;
use super::{DENIED, Global, output};
use crate::call::{Actor, Approver, Call, Outcome};
use crate::catalog::SkillKind;
use crate::error::Error;
use crate::host::Host;
use crate::instructions::explicit;
use crate::units::Size;
use crate::{arguments, content, yaml};

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Run one skill
    Call {
        /// The skill. With a leading `/`, arguments are also bound by position
        #[arg(value_name = "NAME[@VERSION]")]
        skill: String,
        /// One JSON object, `-` to read one from stdin, or key=value pairs
        arguments: Vec<String>,
        #[command(flatten)]
        caller: Caller,
    },
}

/// Who makes a call.
#[derive(clap::Args)]
pub(super) struct Caller {
    /// human, model, agent, application or harness
    #[arg(long)]
    pub actor: Option<Actor>,
    /// The person on whose behalf it is made
    #[arg(long)]
    user: Option<String>,
    /// Calls of one conversation stay on one side of a rollout
    #[arg(long)]
    conversation: Option<String>,
    /// A trace to join, in place of a new one
    #[arg(long, value_name = "ID")]
    trace_id: Option<String>,
    /// Repeats with this key return the first outcome, for 24 hours
    #[arg(long, value_name = "KEY")]
    idempotency_key: Option<String>,
    #[command(flatten)]
    lending: Lending,
    /// Approve it, if it needs approval
    #[arg(long, short)]
    yes: bool,
}

impl Caller {
    pub fn apply(&self, call: Call, default_actor: Actor) -> Result<Call, Error> {
        Ok(Call {
            secrets: self.lending.lent()?,
            actor: self.actor.unwrap_or(default_actor),
            user: self.user.clone(),
            conversation: self.conversation.clone(),
            trace_id: self.trace_id.clone(),
            idempotency_key: self.idempotency_key.clone(),
            approver: self.yes.then(|| Approver::new(super::operator(), async |_| true)),
            ..call
        })
    }
}

pub(super) async fn run(command: Command, global: &Global) -> Result<ExitCode> {
    let Command::Call { skill, arguments, caller } = command;
    let host = global.host().await?;
    let call = match skill.starts_with('/') {
        true => explicit_call(&host, skill, &arguments).await?,
        false => Call::new(skill, read_arguments(&arguments)?),
    };
    let mut call = caller.apply(call, Actor::Human)?;
    if io::stderr().is_terminal() {
        call.progress = Some(Arc::new(|progress| {
            let total = progress.total.map(|total| format!("/{total}")).unwrap_or_default();
            output::note(format!(
                "[{}{total}] {}",
                progress.done,
                progress.message.unwrap_or_default()
            ));
        }));
    }
    let is_human = call.actor == Actor::Human;
    let outcome = interruptible(host.call(call)).await?;

    if global.json {
        output::print_json(&outcome)?;
    } else {
        report(&host, &outcome, is_human)?;
    }
    Ok(match outcome.result {
        Ok(_) => ExitCode::SUCCESS,
        Err(failure) if failure.kind.http_status() == 403 => DENIED.into(),
        Err(_) => ExitCode::FAILURE,
    })
}

fn report(host: &Host, outcome: &Outcome, with_detail: bool) -> Result<()> {
    let failure = match &outcome.result {
        Err(failure) => failure,
        Ok(result) if outcome.content && io::stdout().is_terminal() => {
            let mut result = result.clone();
            content::abridge(&mut result);
            return output::print_json(&result);
        }
        Ok(result) => {
            let instructs =
                host.skill(&outcome.skill).is_some_and(|it| it.kind == SkillKind::Instructions);
            let text = result["instructions"].as_str().or(result["content"].as_str());
            let Some(text) = text.filter(|_| instructs) else { return output::print_json(result) };
            for file in result["files"].as_array().into_iter().flatten() {
                output::note(format!("file: {}", output::plain(file)));
            }
            return output::print_line(text.replace("\r\n", "\n").trim_end());
        }
    };
    output::note(format!("error: {failure}"));
    if let Some(detail) = failure.detail.as_ref().filter(|_| with_detail) {
        output::note(detail.trim_end());
    }
    match failure.approval_id.as_ref() {
        Some(id) => output::note(format!("To approve it: skillhost approve {id}")),
        None if failure.kind.http_status() == 200 => {
            output::note(format!("For more: skillhost trace {}", outcome.call_id))
        }
        None => {}
    }
    Ok(())
}

/// `/name words`, as a person would type it in a chat.
async fn explicit_call(host: &Host, name: String, words: &[String]) -> Result<Call> {
    let request = format!("{name} {}", explicit::join(words));
    let (name, raw) = explicit::parse(&request)
        .ok_or_else(|| Error::Invalid(format!("`{request}` does not start with /NAME")))?;
    // An unknown name goes on to be refused, and recorded, like any other.
    let arguments = match host.find(name).await {
        Ok(skill) => explicit::bind(raw, &skill.manifest.parameters)
            .map_err(|it| Error::Invalid(it.message))?,
        Err(_) => Value::Null,
    };
    Ok(Call { raw_arguments: Some(raw.to_owned()), ..Call::new(name, arguments) })
}

/// Values stay text here. The skill's schema decides which of them are numbers or the like.
fn read_arguments(words: &[String]) -> Result<Value> {
    let pair = |word: &'_ String| {
        let (key, value) = word.split_once('=')?;
        let is_key = !key.is_empty() && !key.contains(['{', '[', '"']);
        is_key.then(|| (key.to_owned(), value.into()))
    };
    match words {
        [dash] if dash == "-" => return Ok(read_stdin(arguments::MAX_BYTES)?.into()),
        [json] if pair(json).is_none() => return Ok(json.as_str().into()),
        _ => {}
    }
    let mut object = Map::new();
    for word in words {
        let Some((key, value)) = pair(word) else {
            bail!(Error::Invalid(format!(
                "`{word}` is not key=value; quote a value that has spaces"
            )));
        };
        if object.insert(key.clone(), value).is_some() {
            bail!(Error::Invalid(format!(
                "`{key}` is given twice; write a list as {key}='[1, 2]'"
            )));
        }
    }
    Ok(object.into())
}

pub(super) fn read_stdin(limit: usize) -> Result<String> {
    let mut bytes = Vec::new();
    io::stdin().take(limit as u64 + 1).read_to_end(&mut bytes).context("cannot read stdin")?;
    if bytes.len() > limit {
        bail!(Error::Invalid(format!("stdin holds more than the limit of {}", Size(limit as u64))));
    }
    Ok(yaml::decode(&bytes).map_err(|_| Error::Invalid("stdin is not valid UTF-8".to_owned()))?)
}

/// On Ctrl-C or SIGTERM this drops `work`, so that its calls are recorded as cancelled.
pub(super) async fn interruptible<T>(work: impl Future<Output = T>) -> Result<T> {
    let (mut interrupt, mut terminate) =
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    tokio::select! {
        done = work => Ok(done),
        _ = interrupt.recv() => bail!("interrupted"),
        _ = terminate.recv() => bail!("terminated"),
    }
}
