//! Finding the one object in what a model or a gateway sent as a call's arguments.

use serde_json::{Deserializer, Map, Value};

use super::explain::Place;
use super::shape::Step;
use super::{Schema, kind_of};
use crate::json::{self, Flaw};

/// A vendor encodes the arguments once, and a model and a gateway may each do so again.
const MAX_ENCODINGS: usize = 3;

/// How far a message follows the way to a flaw. Each step reads the text again.
const MAX_STEPS: usize = 8;

/// The object that `value` stands for, where no schema is known yet.
pub(crate) fn opened(value: Value) -> Result<Value, String> {
    open(value, None, &mut Vec::new())
}

/// The object that `value` stands for. `schema` tells which keys a message may name.
pub(super) fn open(
    mut value: Value,
    schema: Option<&Schema>,
    repairs: &mut Vec<String>,
) -> Result<Value, String> {
    for decoded in 0..=MAX_ENCODINGS {
        match value {
            Value::Object(_) => {
                if decoded > 1 {
                    repairs.push(format!("decoded arguments that were encoded {decoded} times"));
                }
                return Ok(value);
            }
            Value::Null => {
                repairs.push("read empty arguments as {}".into());
                return Ok(Value::Object(Map::new()));
            }
            Value::String(text) => {
                let text = text.trim_start_matches('\u{feff}');
                if let Some((at, flaw)) = json::flaws(text).next() {
                    return Err(explain_flaw(schema, text, at, flaw));
                }
                value = decode(text, repairs)?;
            }
            _ => break,
        }
    }
    Err(format!("the arguments must be a JSON object, not {}", kind_of(&value)))
}

fn explain_flaw(schema: Option<&Schema>, mut text: &str, mut at: usize, flaw: Flaw) -> String {
    const WHOLE: &str = "an argument";
    let mut path = Vec::new();
    while path.len() < MAX_STEPS
        && let Some((index, member)) =
            json::members(text).enumerate().find(|(_, member)| member.span.contains(&at))
    {
        path.push(member.key.map_or(Step::Index(index), Step::Key));
        (text, at) = (member.text, at - member.span.start);
    }
    let place = schema.map(|schema| Place::new(schema, &path).name(WHOLE));
    format!("{} {flaw}", place.as_deref().unwrap_or(WHOLE))
}

/// Reads JSON text. Truncated text is never completed, and of two values neither is chosen.
fn decode(text: &str, repairs: &mut Vec<String>) -> Result<Value, String> {
    let mut found = None;
    let mut empty_objects = 0;
    for value in Deserializer::from_str(text).into_iter() {
        match value {
            Ok(Value::Object(map)) if map.is_empty() => empty_objects += 1,
            Ok(value) if found.is_none() => found = Some(value),
            Ok(_) => {
                return Err("the arguments hold more than one JSON value; \
                            send one object in each call"
                    .into());
            }
            Err(error) if error.is_eof() => {
                return Err(format!("the arguments are cut short ({error}); send them whole"));
            }
            Err(error) => {
                return Err(format!("the arguments are not JSON ({error}); send one JSON object"));
            }
        }
    }
    // Gateways that join streamed pieces start from `{}` rather than from nothing.
    if empty_objects > usize::from(found.is_none()) {
        repairs.push("dropped a stray {} beside the arguments".into());
    }
    Ok(match found {
        Some(value) => value,
        None if empty_objects > 0 => Value::Object(Map::new()),
        None => Value::Null,
    })
}
