//! Roughly how much memory a record takes, found without serialising it.

use serde_json::Value;

use crate::services::{Event, StateOp, StateReply};
use crate::store::Record;

/// The struct itself, with its ids and names.
const RECORD: usize = 1024;
/// A JSON value, log line or event, without its text.
const ITEM: usize = 32;

pub(super) fn of(record: &Record) -> usize {
    let result = match &record.result {
        Some(Ok(result)) => value(result),
        Some(Err(failure)) => failure.message.len() + length(&failure.detail),
        None => 0,
    };
    let names = record.skill.len() + length(&record.user) + length(&record.conversation);
    let logs: usize = record.notes.logs.iter().map(|line| ITEM + line.message.len()).sum();
    let events = record.recording.iter().flat_map(|recording| &recording.events);
    let events: usize = events.map(|it| ITEM + event(it)).sum();
    RECORD + names + value(&record.arguments) + result + logs + events
}

fn value(json: &Value) -> usize {
    ITEM + match json {
        Value::String(text) => text.len(),
        Value::Array(items) => items.iter().map(value).sum(),
        Value::Object(fields) => fields.iter().map(|(key, field)| key.len() + value(field)).sum(),
        Value::Null | Value::Bool(_) | Value::Number(_) => 0,
    }
}

fn event(event: &Event) -> usize {
    match event {
        Event::Http { request, reply } => {
            RECORD + request.body.len() + reply.as_ref().map_or(0, |response| response.body.len())
        }
        Event::Skill { request, reply } => {
            request.arguments.len() + reply.as_ref().map_or(0, value)
        }
        Event::State { op: StateOp::Set { value, .. }, .. } => value.len(),
        Event::State { op: StateOp::Swap { old, new, .. }, .. } => length(old) + length(new),
        Event::State { reply: Ok(StateReply::Value(value)), .. } => length(value),
        Event::State { reply: Ok(StateReply::Keys(keys)), .. } => {
            keys.iter().map(String::len).sum()
        }
        _ => 0,
    }
}

fn length(text: &Option<String>) -> usize {
    text.as_ref().map_or(0, String::len)
}
