//! The results of tool calls, as a vendor's next request takes them.

use serde_json::{Value, json};

use super::Format;
use super::blocks::{self, Parts};
use super::messages::ToolCall;
use crate::call::{Failure, Outcome};

/// Up to here, a double holds every integer.
const MAX_EXACT: u128 = 1 << 53;

/// What a model is told of a failure.
pub(crate) fn failure_json(failure: &Failure) -> Value {
    let mut json = json!({"error": failure.kind, "reason": failure.message});
    if let Some(id) = &failure.approval_id {
        json["approval_id"] = id.as_str().into();
    }
    json
}

pub(super) fn reply(format: Format, answers: impl Iterator<Item = (ToolCall, Outcome)>) -> Value {
    let mut shown = Vec::new();
    let mut results =
        Vec::from_iter(answers.map(|(call, outcome)| answer(format, call, outcome, &mut shown)));
    // Nothing may come between the tool messages, which take only text.
    if !shown.is_empty() {
        results.push(json!({"role": "user", "content": shown}));
    }
    match format {
        Format::Openai | Format::OpenaiResponses => results.into(),
        Format::Anthropic => json!({"role": "user", "content": results}),
        Format::Gemini => json!({"role": "user", "parts": results}),
    }
}

/// `shown` gets the parts that have to follow in a message of their own.
fn answer(format: Format, call: ToolCall, outcome: Outcome, shown: &mut Vec<Value>) -> Value {
    let failed = outcome.result.is_err();
    let Parts { body, attached } = match outcome.result {
        Ok(Value::Array(blocks)) if outcome.content => blocks::convert(format, &blocks),
        result => {
            let json = result.unwrap_or_else(|failure| failure_json(&failure));
            let is_structured = format == Format::Gemini && gemini_keeps(&json);
            let body = if is_structured { json } else { json.to_string().into() };
            Parts { body, attached: Vec::new() }
        }
    };
    let id = call.id.as_deref().unwrap_or_default();
    match format {
        Format::Openai => {
            if !attached.is_empty() {
                let text = format!("Attached to the result of the tool call {id}:");
                shown.push(json!({"type": "text", "text": text}));
                shown.extend(attached);
            }
            json!({"role": "tool", "tool_call_id": id, "content": body})
        }
        Format::OpenaiResponses => {
            json!({"type": "function_call_output", "call_id": id, "output": body})
        }
        Format::Anthropic => {
            json!({"type": "tool_result", "tool_use_id": id, "content": body, "is_error": failed})
        }
        Format::Gemini => {
            // Unwrapped, a result with a key named `error` would be taken for a failure.
            let response = if failed { body } else { json!({"output": body}) };
            let mut answer = json!({"name": call.name, "response": response});
            if !attached.is_empty() {
                answer["parts"] = attached.into();
            }
            if let Some(id) = call.id {
                answer["id"] = id.into();
            }
            json!({"functionResponse": answer})
        }
    }
}

/// Gemini takes a `$ref` at any depth for the name of an attachment, and refuses the request for
/// want of it. It also reads every number as a double. In JSON text, it touches neither.
fn gemini_keeps(json: &Value) -> bool {
    match json {
        Value::Object(fields) => !fields.contains_key("$ref") && fields.values().all(gemini_keeps),
        Value::Array(items) => items.iter().all(gemini_keeps),
        Value::Number(number) => {
            number.as_i128().is_none_or(|integer| integer.unsigned_abs() <= MAX_EXACT)
        }
        _ => true,
    }
}
