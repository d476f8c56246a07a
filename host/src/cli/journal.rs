//! `calls`, `trace` and `forget`. Each renders the same JSON, local or remote.

use std::collections::HashMap;
use std::process::ExitCode;
use std::time::SystemTime;

use anyhow::Result;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use semver::Version;
use serde_json::{Value, json};

use super::Global;
use super::output::{self, items, plain, print_json, print_line};
use super::remote::{Server, segment};
use crate::call::ErrorKind;
use crate::content;
use crate::host::CallStream;
use crate::manifest::parse_version;
use crate::store::{Filter, Wanted};
use crate::units::{Span, parse_since};

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// List recorded calls, newest first
    Calls {
        #[command(flatten)]
        query: Query,
        #[command(flatten)]
        server: Server,
    },
    /// Show all that is recorded about a trace, as a tree
    Trace {
        /// A trace id, or the id of any call in it
        id: String,
        #[command(flatten)]
        server: Server,
    },
    /// Erase a user's calls, state, idempotency keys and approvals
    Forget {
        #[arg(long)]
        user: String,
        #[command(flatten)]
        server: Server,
    },
    /// Show how long the store keeps calls, or set that for every host
    Retention {
        /// Such as 30d. Calls that are older are then erased
        keep: Option<Span>,
    },
}

#[derive(clap::Args)]
pub(super) struct Query {
    /// A skill, a tool, or a toolset for all of its tools
    #[arg(long, value_name = "NAME")]
    skill: Option<String>,
    #[arg(long, value_parser = parse_version)]
    version: Option<Version>,
    #[arg(long)]
    user: Option<String>,
    #[arg(long)]
    conversation: Option<String>,
    /// A call's id, or a trace's
    #[arg(long)]
    id: Option<String>,
    /// Let the skill, user, conversation and id be a part of the whole, in any letter case
    #[arg(long)]
    partial: bool,
    /// A time ago, such as 2h, or a date or an RFC 3339 time
    #[arg(long, value_name = "WHEN", value_parser = parse_since)]
    since: Option<SystemTime>,
    /// Only those that started before this
    #[arg(long, value_name = "WHEN", value_parser = parse_since)]
    until: Option<SystemTime>,
    /// Only those that failed
    #[arg(long)]
    failed: bool,
    /// Only those that failed in this way, such as timeout
    #[arg(long, value_name = "KIND")]
    error: Option<ErrorKind>,
    /// Only those older than this call, such as the last of the previous page
    #[arg(long, value_name = "ID")]
    before: Option<String>,
    #[arg(long, default_value_t = 50)]
    limit: usize,
}

pub(super) async fn run(command: Command, global: &Global) -> Result<ExitCode> {
    let (data, render): (Value, fn(&Value) -> Result<()>) = match command {
        Command::Calls { query, server } => {
            let calls = calls(query, &server, global).await?;
            match global.json {
                true => output::print_json_items(calls).await?,
                false => print_calls(calls).await?,
            }
            return Ok(ExitCode::SUCCESS);
        }
        Command::Trace { id, server } => {
            let calls = trace(&id, &server, global).await?;
            if global.json {
                return output::print_json_items(calls).await.map(|()| ExitCode::SUCCESS);
            }
            (calls.map_ok(flatten).try_collect::<Vec<_>>().await?.into(), print_trace)
        }
        Command::Forget { user, server } => match server.remote()? {
            Some(remote) => {
                (remote.post("/v1/forget", &json!({"user": user})).await?, print_erased)
            }
            None => (json!(global.store_host().await?.forget(&user).await?), print_erased),
        },
        Command::Retention { keep } => {
            let retention = global.store_host().await?.retention(keep.map(|span| span.0)).await?;
            let (keep, by) = retention.map(|it| (Span(it.keep), it.by)).unzip();
            (json!({"keep": keep, "set_by": by}), print_retention)
        }
    };
    if global.json {
        print_json(&data)?
    } else {
        render(&data)?
    }
    Ok(ExitCode::SUCCESS)
}

/// Calls as JSON, one at a time.
type Calls = BoxStream<'static, Result<Value>>;

fn as_json(calls: CallStream) -> Calls {
    calls.map(|call| Ok(call?.0.to_json())).boxed()
}

async fn trace(id: &str, server: &Server, global: &Global) -> Result<Calls> {
    match server.remote()? {
        Some(remote) => remote.list(&format!("/v1/traces/{}", segment(id)), &[]).await,
        None => Ok(as_json(global.store_host().await?.stream_trace(id).await?)),
    }
}

async fn calls(query: Query, server: &Server, global: &Global) -> Result<Calls> {
    let Query {
        skill,
        version,
        user,
        conversation,
        id,
        partial,
        since,
        until,
        failed,
        error,
        before,
        limit,
    } = query;
    let Some(remote) = server.remote()? else {
        let [skill, user, conversation, id] =
            [skill, user, conversation, id].map(|it| it.map(|text| Wanted::new(text, partial)));
        let filter = Filter {
            skill,
            user,
            conversation,
            id,
            version,
            since,
            until,
            failed,
            error,
            limit,
            ..Filter::default()
        };
        let host = global.store_host().await?;
        return Ok(as_json(host.stream_calls(filter, before.as_deref()).await?));
    };
    let time = |time| humantime::format_rfc3339(time).to_string();
    // A server refuses a key that it does not know, so none is sent without need.
    let pairs = [
        ("skill", skill),
        ("version", version.map(|version| version.to_string())),
        ("user", user),
        ("conversation", conversation),
        ("id", id),
        ("partial", partial.then(|| partial.to_string())),
        ("since", since.map(time)),
        ("until", until.map(time)),
        ("failed", Some(failed.to_string())),
        ("error", error.map(|kind| kind.to_string())),
        ("before", before),
        ("limit", Some(limit.to_string())),
    ];
    let pairs: Vec<_> = pairs.into_iter().filter_map(|(key, value)| Some((key, value?))).collect();
    remote.list("/v1/calls", &pairs).await
}

fn print_retention(retention: &Value) -> Result<()> {
    print_line(match ["keep", "set_by"].map(|key| retention[key].as_str()) {
        [Some(keep), Some(by)] => format!("Calls are kept for {keep}, as set from {by}."),
        _ => "Nobody has said how long calls are kept, so none is erased for its age.".to_owned(),
    })
}

fn outcome(call: &Value) -> &str {
    if call["running"] == true { "running" } else { call["error"]["kind"].as_str().unwrap_or("ok") }
}

async fn print_calls(calls: Calls) -> Result<()> {
    let rows = calls.map_ok(|call| {
        let cells = ["started_at", "call_id", "skill", "version", "actor", "user", "duration_ms"];
        cells.into_iter().map(|key| plain(&call[key])).chain([outcome(&call).to_owned()]).collect()
    });
    let rows: Vec<Vec<String>> = rows.try_collect().await?;
    output::table(&["STARTED", "CALL", "SKILL", "VERSION", "ACTOR", "USER", "MS", "OUTCOME"], rows)
}

fn print_erased(counts: &Value) -> Result<()> {
    let counts = counts.as_object().into_iter().flatten();
    let counts: Vec<_> = counts.map(|(what, count)| format!("{what}: {count}")).collect();
    print_line(format!("Erased {}.", counts.join(", ")))
}

/// Turns a call's values into the text that a trace shows, which takes far less memory.
fn flatten(mut call: Value) -> Value {
    call["arguments"] = plain(&call["arguments"]).into();
    if call["content"] == true {
        content::abridge(&mut call["result"]);
    }
    if let Some(result) = call.get_mut("result") {
        *result = result.to_string().into();
    }
    call
}

fn print_trace(calls: &Value) -> Result<()> {
    // A call whose parent is not in the journal, or not yet, is drawn as a root.
    let mut children: HashMap<_, Vec<_>> =
        items(calls).map(|call| (call["call_id"].as_str(), Vec::new())).collect();
    let mut roots = Vec::new();
    for call in items(calls) {
        children.get_mut(&call["parent_call_id"].as_str()).unwrap_or(&mut roots).push(call);
    }
    let mut lines = vec![format!("trace {}", plain(&calls[0]["trace_id"]))];
    draw(&roots, &children, "", &mut lines);
    print_line(lines.join("\n"))
}

fn draw(
    calls: &[&Value],
    children: &HashMap<Option<&str>, Vec<&Value>>,
    indent: &str,
    lines: &mut Vec<String>,
) {
    for (index, call) in calls.iter().enumerate() {
        let (branch, below) =
            if index + 1 == calls.len() { ("└─", "   ") } else { ("├─", "│  ") };
        let [skill, version, ms] = ["skill", "version", "duration_ms"].map(|key| plain(&call[key]));
        let title = format!("{skill} {version}").replace('\n', " ");
        lines.push(format!("{indent}{branch} {}  {}  {ms} ms", title.trim_end(), outcome(call)));

        let indent = format!("{indent}{below}");
        let nested = &children[&call["call_id"].as_str()];
        let rail = if nested.is_empty() { " " } else { "│" };
        for (label, text) in facts(call) {
            lines.extend(text.lines().map(|line| format!("{indent}{rail} {label:<12} {line}")));
        }
        draw(nested, children, &indent, lines);
    }
}

/// Labelled texts, of which the empty ones are not shown.
fn facts(call: &Value) -> Vec<(String, String)> {
    let keys = [
        "call_id",
        "started_at",
        "actor",
        "user",
        "conversation",
        "token",
        "rule",
        "reason",
        "stage",
        "arm",
        "digest",
        "repeat_of",
        "resume_of",
        "effect",
        "lock_wait_ms",
        "arguments",
    ];
    let mut facts: Vec<_> =
        keys.into_iter().map(|key| (key.to_owned(), plain(&call[key]))).collect();
    facts.push(("approval".to_owned(), approval(&call["approval"])));
    for key in ["repairs", "permissions"] {
        facts.extend(items(&call[key]).map(|line| (key.to_owned(), plain(line))));
    }
    facts.extend(items(&call["requests"]).map(|request| ("http".to_owned(), exchange(request))));
    facts.extend(items(&call["logs"]).map(|line| (plain(&line["level"]), plain(&line["message"]))));
    facts.extend(call.get("result").map(|result| ("result".to_owned(), plain(result))));
    facts.push(("error".to_owned(), plain(&call["error"]["message"])));
    facts.push(("detail".to_owned(), plain(&call["error"]["detail"])));
    facts
}

fn exchange(request: &Value) -> String {
    let [method, url, status, ms] =
        ["method", "url", "status", "duration_ms"].map(|key| plain(&request[key]));
    match (&*status, &*ms) {
        (_, "") => format!("{method} {url}  cut off"),
        ("", _) => format!("{method} {url}  no answer  {ms} ms"),
        _ => format!("{method} {url}  {status}  {ms} ms"),
    }
}

/// Consent that was given during the call has no id or time of its own.
fn approval(approval: &Value) -> String {
    let parts = [("", "id"), ("by ", "by"), ("at ", "at")].into_iter();
    let known = parts.filter_map(|(word, key)| Some(format!("{word}{}", approval[key].as_str()?)));
    known.collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(call: Value) -> Vec<String> {
        let facts = facts(&call).into_iter().filter(|(_, text)| !text.is_empty());
        facts.map(|(label, text)| format!("{label}: {text}")).collect()
    }

    #[test]
    fn a_trace_shows_as_much_of_consent_and_effect_as_the_row_has() {
        let approval = json!({"id": "a1", "by": "ops", "at": "2030-01-31T09:00:00Z"});
        assert_eq!(
            shown(json!({"approval": approval, "effect": "happened", "resume_of": "c1"})),
            ["resume_of: c1", "effect: happened", "approval: a1 by ops at 2030-01-31T09:00:00Z"]
        );
        let asked = json!({"approval": {"id": null, "by": "ada", "at": null}});
        assert_eq!(shown(asked), ["approval: by ada"]);
        assert_eq!(shown(json!({"approval": null, "skill": "probe"})), [""; 0]);
    }
}
