//! OpenAPI's `nullable: true`, said in JSON Schema.

use percent_encoding::percent_decode_str;
use serde_json::{Map, Value, json};

pub(super) const NULLABLE: &str = "nullable";

/// Keywords that may refuse `null`, and have no list to add it to.
const MAY_REFUSE: [&str; 9] =
    ["$ref", "allOf", "anyOf", "const", "else", "if", "not", "oneOf", "then"];

/// Lets `keywords` allow `null`, if they say that they should. Any `anyOf` that they have
/// afterwards is of two branches: what was written, and `null`.
pub(super) fn heed(keywords: &mut Map<String, Value>) {
    if keywords.get(NULLABLE) != Some(&Value::Bool(true)) {
        return;
    }
    for (keyword, none) in [("type", json!("null")), ("enum", Value::Null)] {
        match keywords.get_mut(keyword) {
            Some(Value::Array(list)) if !list.contains(&none) => list.push(none),
            // A name that is no type stays, for the message about it.
            Some(name) if keyword == "type" && is_other_type(name) => *name = json!([name, none]),
            _ => {}
        }
    }
    let written: Map<_, _> =
        MAY_REFUSE.iter().filter_map(|&keyword| keywords.shift_remove_entry(keyword)).collect();
    if !written.is_empty() {
        keywords.insert("anyOf".into(), json!([written, {"type": "null"}]));
    }
}

/// Points a `$ref` to where [`heed`] moves its target. `root` is the schema as it was written.
pub(super) fn redirect(keywords: &mut Map<String, Value>, root: &Value) {
    let Some(Value::String(reference)) = keywords.get_mut("$ref") else { return };
    let Some(pointer) = reference.strip_prefix("#/") else { return };
    let (mut moved, mut schema) = ("#".to_owned(), Some(root));
    for key in pointer.split('/') {
        if MAY_REFUSE.contains(&key) && schema.is_some_and(|it| it[NULLABLE] == true) {
            moved.push_str("/anyOf/0");
        }
        let step = format!("/{key}");
        schema = schema.and_then(|it| it.pointer(&percent_decode_str(&step).decode_utf8_lossy()));
        moved.push_str(&step);
    }
    *reference = moved;
}

fn is_other_type(name: &Value) -> bool {
    name.as_str().is_some_and(|name| name != "null" && name.parse::<jsonschema::JsonType>().is_ok())
}
