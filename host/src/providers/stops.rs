//! Why a model stopped writing.
//!
//! What has arrived of an unfinished call can look whole: no text yet, or the object that an SDK
//! made of the first half. Vendors keep adding reasons, so only the complete ones are listed.

use serde_json::{Value, json};

use super::Format;
use crate::text::truncate;

/// Besides OpenAI's own, the words of servers and gateways that speak its format.
const CHAT: &[&str] = &[
    "stop",
    "tool_calls",
    "function_call",
    "eos",
    "eos_token",
    "end_turn",
    "stop_sequence",
    "tool_use",
];

/// Gemini's reasons for a call that it has withheld. Gateways pass them on within their own.
const LOST_CALL: [&str; 4] = [
    "MALFORMED_FUNCTION_CALL",
    "MALFORMED_RESPONSE",
    "UNEXPECTED_TOOL_CALL",
    "TOO_MANY_TOOL_CALLS",
];

/// The stop reason and its key, unless it is known to be complete. A part of a reply has none.
pub(super) fn early(format: Format, reply: &Value) -> Option<String> {
    let only = |key: &str| reply[key].get(0).unwrap_or(reply);
    let (holder, keys, complete): (_, &[&str], &[&str]) = match format {
        Format::Openai => (only("choices"), &["finish_reason"], CHAT),
        Format::OpenaiResponses => (reply, &["status"], &["completed"]),
        Format::Anthropic => (reply, &["stop_reason"], &["tool_use", "end_turn", "stop_sequence"]),
        // Protobuf's own JSON may give an enum's number.
        Format::Gemini => (only("candidates"), &["finishReason", "finish_reason"], &["STOP", "1"]),
    };
    keys.iter().find_map(|key| {
        let reason = match holder.get(key)? {
            // These mark an unfinished call itself. To the others, null is a stream that broke off.
            Value::Null if matches!(format, Format::Gemini | Format::OpenaiResponses) => {
                return None;
            }
            Value::String(reason) => reason.clone(),
            other => other.to_string(),
        };
        let is_complete = complete.iter().any(|it| it.eq_ignore_ascii_case(&reason));
        (!is_complete).then(|| format!("`{key}` is `{}`", truncate(&reason, 64)))
    })
}

/// The next request's message, if `reply` lacks the call that the model tried to make.
pub(super) fn ask_again(format: Format, reply: &Value) -> Option<Value> {
    let stop = early(format, reply)?.to_uppercase();
    let reason = LOST_CALL.into_iter().find(|reason| stop.contains(reason))?;
    let text = format!(
        "Your last turn stopped with {reason}, so no function was called. If you need one, call \
         it again by its declared name, with arguments that fit its schema."
    );
    Some(match format {
        Format::Openai | Format::OpenaiResponses => json!([{"role": "user", "content": text}]),
        Format::Anthropic => json!({"role": "user", "content": [{"type": "text", "text": text}]}),
        Format::Gemini => json!({"role": "user", "parts": [{"text": text}]}),
    })
}
