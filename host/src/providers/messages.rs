//! Finding the tool calls in a model's message.
//!
//! A message is read leniently, as a whole response or as the part of it that holds the calls, and
//! a faulty call is kept, to be refused by itself. But what isn't a message of the format is an
//! error, never a message without calls.

use std::borrow::Cow;

use serde_json::Value;

use super::{Format, stops};
use crate::json;

/// How deep the deepest arguments lie: `candidates[0].content.parts[0].functionCall.args`.
const LEVELS: usize = 7;

/// One call, as the model made it.
#[derive(Debug, PartialEq)]
pub(crate) struct ToolCall {
    pub id: Option<String>,
    pub name: String,
    pub arguments: Value,
    /// Why the model may not have finished writing it.
    pub unfinished: Option<String>,
}

/// A message's text, made so that a flaw fails only the call whose arguments have it.
pub(crate) fn screen(text: &str) -> Cow<'_, str> {
    match json::quote_flawed(text, &["arguments", "input", "args"], LEVELS) {
        Cow::Borrowed(text) => json::well_formed(text),
        Cow::Owned(text) => json::well_formed(&text).into_owned().into(),
    }
}

/// The calls in `message`, in order.
pub(crate) fn read(format: Format, message: &Value) -> Result<Vec<ToolCall>, String> {
    let found = read_as(format, message);
    let found =
        found.map_err(|why| format!("this is not a message in the format `{format}`: {why}"));
    if found.as_ref().is_ok_and(|calls| !calls.is_empty()) {
        return found;
    }
    let has_calls = |other: &Format| read_as(*other, message).is_ok_and(|calls| !calls.is_empty());
    match Format::ALL.into_iter().find(has_calls) {
        Some(other) => Err(format!("this message is in the format `{other}`, not `{format}`")),
        None => found,
    }
}

type Found = Result<Vec<ToolCall>, &'static str>;

fn read_as(format: Format, message: &Value) -> Found {
    let mut calls = match format {
        Format::Openai => chat(message),
        Format::OpenaiResponses => responses(message),
        Format::Anthropic => anthropic(message),
        Format::Gemini => gemini(message),
    }?;
    if let Some(reason) = stops::early(format, message) {
        calls.iter_mut().for_each(|call| call.unfinished = Some(reason.clone()));
    }
    Ok(calls)
}

const HISTORY: &str = "it has tool results in it; send the model's latest turn alone";

fn chat(value: &Value) -> Found {
    let choice = the_one(&value["choices"])?;
    let message = choice.map_or(value, |choice| &choice["message"]);
    let calls = match (message, &message["tool_calls"]) {
        (Value::Array(calls), _) if calls.iter().all(|call| call["function"].is_object()) => calls,
        (_, Value::Array(calls)) => calls,
        _ if !message["function_call"].is_null() => {
            return Err("it has the older `function_call`; ask the model with `tools`");
        }
        (_, Value::Null) if message["role"] == "assistant" => return Ok(Vec::new()),
        _ => return Err("expected an assistant message, whose `tool_calls` is a list"),
    };
    let calls = calls.iter().map(|call| {
        let function = &call["function"];
        ToolCall::new(&call["id"], &function["name"], &function["arguments"])
    });
    Ok(calls.collect())
}

fn responses(value: &Value) -> Found {
    let items = match (value, &value["output"]) {
        (Value::Array(items), _) | (_, Value::Array(items)) => items.as_slice(),
        _ => std::slice::from_ref(value),
    };
    let calls = blocks(items, "function_call", "function_call_output")
        .map_err(|why| why.unwrap_or("expected a response, or the items of its `output`"))?;
    let calls = calls.map(|call| ToolCall {
        unfinished: stops::early(Format::OpenaiResponses, call),
        ..ToolCall::new(&call["call_id"], &call["name"], &call["arguments"])
    });
    Ok(calls.collect())
}

fn anthropic(value: &Value) -> Found {
    const EXPECTED: &str = "expected an assistant message, or the blocks of its `content`";
    let content = match (value, &value["content"]) {
        (Value::Array(content), _) | (_, Value::Array(content)) => content.as_slice(),
        (_, Value::String(_)) if value["role"] == "assistant" => &[],
        _ if value["type"] == "tool_use" => std::slice::from_ref(value),
        _ => return Err(EXPECTED),
    };
    let calls =
        blocks(content, "tool_use", "tool_result").map_err(|why| why.unwrap_or(EXPECTED))?;
    Ok(calls.map(|call| ToolCall::new(&call["id"], &call["name"], &call["input"])).collect())
}

/// The REST API writes keys in camel case, and Google's Python SDK in snake case.
fn gemini(value: &Value) -> Found {
    let either = |value: &'_ Value, keys: [&'static str; 2]| {
        keys.into_iter().find(|&key| !value[key].is_null())
    };
    let call_key = |part: &Value| either(part, ["functionCall", "function_call"]);
    let candidate = the_one(&value["candidates"])?;
    let content = candidate.map_or(value, |candidate| &candidate["content"]);
    let parts = match (content, &content["parts"]) {
        (_, Value::Array(parts)) => parts.as_slice(),
        (Value::Array(parts), _) if parts.iter().all(is_part) => parts,
        // A candidate that was blocked, or ran out of tokens while thinking, has no parts.
        (_, Value::Null) if candidate.is_some() => &[],
        _ if is_part(content) && call_key(content).is_some() => std::slice::from_ref(content),
        _ => return Err("expected a response, or a candidate's `content` with its `parts`"),
    };
    if parts.iter().any(|part| either(part, ["functionResponse", "function_response"]).is_some()) {
        return Err(HISTORY);
    }
    let calls = parts.iter().filter_map(|part| Some(&part[call_key(part)?])).map(|call| {
        let no_arguments = Value::Object(Default::default());
        let arguments = call.get("args").filter(|args| !args.is_null()).unwrap_or(&no_arguments);
        let continues = ["willContinue", "will_continue"].into_iter().find(|&it| call[it] == true);
        let is_piece =
            ["partialArgs", "partial_args"].into_iter().find(|&it| call[it][0].is_object());
        ToolCall {
            unfinished: continues.or(is_piece).map(|key| format!("`{key}` is set")),
            ..ToolCall::new(&call["id"], &call["name"], arguments)
        }
    });
    Ok(calls.collect())
}

/// Parts have no tag, but they lack the keys of a message and of other vendors' blocks.
fn is_part(value: &Value) -> bool {
    value.is_object() && ["role", "parts", "type"].iter().all(|&key| value.get(key).is_none())
}

/// The only alternative of a response, or `None` if this is not a whole response.
fn the_one(alternatives: &Value) -> Result<Option<&Value>, &'static str> {
    match alternatives.as_array().map(Vec::as_slice) {
        None => Ok(None),
        Some([only]) => Ok(Some(only)),
        Some(_) => Err("it must have exactly one choice or candidate; send the one to act on"),
    }
}

/// Those of `items` whose `type` is `call`. The error is `None` if they aren't tagged at all.
fn blocks<'a>(
    items: &'a [Value],
    call: &'static str,
    result: &str,
) -> Result<impl Iterator<Item = &'a Value> + use<'a>, Option<&'static str>> {
    // Running the calls of a whole conversation would repeat what was done in its earlier turns.
    if items.iter().any(|item| item["type"] == result) {
        return Err(Some(HISTORY));
    }
    if !items.iter().all(|item| item["type"].is_string()) {
        return Err(None);
    }
    Ok(items.iter().filter(move |item| item["type"] == call))
}

impl ToolCall {
    fn new(id: &Value, name: &Value, arguments: &Value) -> Self {
        let id = match id {
            Value::String(id) => Some(id.clone()),
            Value::Number(id) => Some(id.to_string()),
            _ => None,
        };
        let name = name.as_str().unwrap_or_default().into();
        Self { id, name, arguments: arguments.clone(), unfinished: None }
    }
}
