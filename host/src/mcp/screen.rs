//! What is done to a message before `rmcp` reads it, on either transport.
//!
//! `rmcp` takes only an object as arguments, rounds their numbers, and has no answer for a request
//! that it cannot parse. So other arguments go round it, and such a request is answered here.

use std::borrow::Cow;

use rmcp::ErrorData;
use rmcp::model::{JsonObject, RequestId};
use serde::Serialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use serde_json::value::RawValue;

use super::{Context, attached};
use crate::arguments::opened;
use crate::json::{self, Flaw, Member};

/// A message that is fit for `rmcp`.
pub(super) struct Screened<'a> {
    pub text: Cow<'a, str>,
    /// For the transport to attach to it.
    pub as_sent: Option<AsSent>,
}

/// A tool's arguments, for binding to repair or refuse as at any other door.
#[derive(Clone)]
pub(super) struct AsSent(Value);

/// A tool's arguments, of which `rmcp` has `parsed` what it was given.
pub(super) fn arguments(parsed: Option<JsonObject>, context: &Context) -> Value {
    let as_sent = attached::<AsSent>(context).map(|it| it.0.clone());
    as_sent.unwrap_or_else(|| parsed.unwrap_or_default().into())
}

pub(super) fn screen(message: &[u8]) -> Result<Screened<'_>, ErrorData> {
    let text = str::from_utf8(without_bom(message))
        .map_err(|why| ErrorData::parse_error(format!("The message is not UTF-8: {why}."), None))?;
    let Envelope { id: Some(id), method, params } = Envelope::of(text) else {
        // Nobody could be told of a flaw, and a cancellation or a user's answer still counts.
        return Ok(Screened { text: json::well_formed(text), as_sent: None });
    };
    if json::is_flawed(id) || serde_json::from_str::<RequestId>(id).is_err() {
        let message = "The `id` must be Unicode text, or a signed integer of 64 bits.";
        return Err(ErrorData::invalid_request(message, None));
    }
    let screened = match (method.as_deref(), params) {
        (Some("tools/call"), Some(params)) => open_arguments(text, &params, true)?,
        (Some("prompts/get"), Some(params)) => open_arguments(text, &params, false)?,
        _ => Screened { text: text.into(), as_sent: None },
    };
    // Mending a user or a key would make one of two.
    if let Some((_, flaw)) = json::flaws(&screened.text).find(|(_, flaw)| *flaw != Flaw::Rounded) {
        return Err(ErrorData::invalid_params(format!("The request {flaw}."), None));
    }
    serde_json::from_str::<IgnoredAny>(&screened.text).map_err(unreadable)?;
    Ok(screened)
}

/// `rmcp` gets the object that the arguments stand for, since it checks headers against them.
fn open_arguments<'a>(
    text: &'a str,
    params: &Member<'_>,
    is_tool: bool,
) -> Result<Screened<'a>, ErrorData> {
    let (written, as_sent) = match json::member(params.text, "arguments") {
        Some(it) if json::is_flawed(it.text) => (it.span, Value::from(it.text)),
        Some(it) if !it.text.starts_with('{') => (it.span, it.text.parse().map_err(unreadable)?),
        _ => return Ok(Screened { text: text.into(), as_sent: None }),
    };
    let object = match opened(as_sent.clone()) {
        Ok(object) => object.to_string(),
        // A tool's refusal is a result, which a model can act on, and a row in the journal.
        Err(_) if is_tool => "{}".to_owned(),
        Err(why) => return Err(ErrorData::invalid_params(why, None)),
    };
    let span = params.span.start + written.start..params.span.start + written.end;
    Ok(Screened { text: json::splice(text, [(span, object)]), as_sent: Some(AsSent(as_sent)) })
}

pub(super) fn unreadable(error: serde_json::Error) -> ErrorData {
    match error.is_data() {
        true => ErrorData::invalid_request("This is not a JSON-RPC message of MCP.", None),
        false => ErrorData::parse_error(format!("The message is not JSON: {error}."), None),
    }
}

pub(super) fn is_notification(message: &[u8]) -> bool {
    let text = String::from_utf8_lossy(without_bom(message));
    matches!(Envelope::of(&text), Envelope { id: None, method: Some(_), .. })
}

/// The answer to a message that `rmcp` never got.
#[derive(Serialize)]
pub(super) struct Refusal {
    jsonrpc: &'static str,
    /// As it was written, which no `Value` may be able to hold.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<Box<RawValue>>,
    pub error: ErrorData,
}

impl Refusal {
    pub fn of(message: &[u8], error: ErrorData) -> Self {
        let text = String::from_utf8_lossy(without_bom(message));
        let id = Envelope::of(&text).id.filter(|id| !id.starts_with(['{', '[', 't', 'f']));
        let id = id.and_then(|id| RawValue::from_string(id.to_owned()).ok());
        Self { jsonrpc: "2.0", id, error }
    }

    /// One for each request of a batch, which only the revision 2025-03-26 has.
    pub fn of_batch(message: &[u8]) -> Vec<Self> {
        let batch: Vec<&RawValue> =
            serde_json::from_slice(without_bom(message)).unwrap_or_default();
        let error =
            ErrorData::invalid_request("Send each request by itself, not in a batch.", None);
        let refusals = batch.iter().map(|it| Self::of(it.get().as_bytes(), error.clone()));
        refusals.filter(|it| it.id.is_some()).collect()
    }
}

#[derive(Default)]
struct Envelope<'a> {
    /// Only a request's.
    id: Option<&'a str>,
    method: Option<String>,
    params: Option<Member<'a>>,
}

impl<'a> Envelope<'a> {
    fn of(text: &'a str) -> Self {
        let (mut envelope, mut is_answer) = (Self::default(), false);
        for member in json::members(text) {
            match member.key.as_deref() {
                Some("id") if member.text != "null" => envelope.id = Some(member.text),
                Some("method") => envelope.method = serde_json::from_str(member.text).ok(),
                Some("params") => envelope.params = Some(member),
                Some("result" | "error") => is_answer = true,
                _ => {}
            }
        }
        if is_answer && envelope.method.is_none() { Self::default() } else { envelope }
    }
}

fn without_bom(message: &[u8]) -> &[u8] {
    message.strip_prefix("\u{feff}".as_bytes()).unwrap_or(message)
}
