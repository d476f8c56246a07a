//! Finding the one object in what a model or a gateway sent as a call's arguments.

use serde_json::{Deserializer, Map, Value};

use super::kind_of;

/// A vendor encodes the arguments once, and a model and a gateway may each do so again.
const MAX_ENCODINGS: usize = 3;

/// The object that `value` stands for.
pub(super) fn open(mut value: Value, repairs: &mut Vec<String>) -> Result<Value, String> {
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
            Value::String(text) => value = decode(&text, repairs)?,
            _ => break,
        }
    }
    Err(format!("the arguments must be a JSON object, not {}", kind_of(&value)))
}

/// Reads JSON text. Truncated text is never completed, and of two values neither is chosen.
fn decode(text: &str, repairs: &mut Vec<String>) -> Result<Value, String> {
    let mut found = None;
    let mut empty_objects = 0;
    for value in Deserializer::from_str(text.trim_start_matches('\u{feff}')).into_iter() {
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
