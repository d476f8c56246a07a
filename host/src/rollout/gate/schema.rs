//! Whether a new JSON Schema may refuse what the old one accepted.
//!
//! That cannot be decided in general, so a change to a keyword that is not known here is taken to
//! be narrowing.

use std::collections::BTreeSet;

use serde_json::{Map, Value};

use super::Finding;
use crate::arguments::is_filled;
use crate::text;

/// Enough to recognise a value, and short enough for one line.
const SHOWN_BYTES: usize = 80;

pub(super) fn parameters(old: &Value, new: &Value) -> Vec<Finding> {
    let mut comparison = Comparison { is_parameters: true, found: Vec::new() };
    comparison.schema("", old, new);
    comparison.found
}

/// A result's schema refuses no caller. It matters only where it stops hiding a value.
pub(super) fn returns(old: Option<&Value>, new: Option<&Value>) -> Vec<Finding> {
    let mut comparison = Comparison { is_parameters: false, found: Vec::new() };
    comparison.schema("", old.unwrap_or(&Value::Null), new.unwrap_or(&Value::Null));
    comparison.found
}

struct Comparison {
    is_parameters: bool,
    found: Vec<Finding>,
}

impl Comparison {
    /// `null` stands for a schema that is absent, and so accepts anything.
    fn schema(&mut self, path: &str, old: &Value, new: &Value) {
        if old == new {
            return;
        }
        if *old == false || *new == false {
            let now = if *new == false { "refused" } else { "allowed" };
            return self.note(path, format!("is now {now}"), *new == false);
        }
        for keyword in keys(old, new) {
            let (before, after) = (&old[keyword], &new[keyword]);
            match keyword {
                // Whether a required property has a default decides too.
                "required" => self.required(path, old, new),
                _ if old.get(keyword) == new.get(keyword) => {}
                "description" | "title" | "examples" | "$comment" | "deprecated" => {}
                // Arguments are an object whether or not the schema says so.
                "type" if path.is_empty() && self.is_parameters => {}
                "properties" => self.properties(path, old, new),
                "items" if !before.is_array() && !after.is_array() => {
                    self.schema(&format!("{path}[]"), before, after);
                }
                "additionalProperties" => self.schema(&join(path, "*"), before, after),
                "$defs" | "definitions" => {
                    for name in keys(before, after) {
                        if let (Some(old), Some(new)) = (before.get(name), after.get(name)) {
                            self.schema(&join(path, &format!("{keyword}.{name}")), old, new);
                        }
                    }
                }
                "x-sensitive" if *before == true => {
                    self.found.push((located(path, "is no longer x-sensitive"), true));
                }
                _ => {
                    let (was, now) = (show(old.get(keyword)), show(new.get(keyword)));
                    let narrower = narrows(keyword, old, new);
                    self.note(path, format!("{keyword} was {was}, now {now}"), narrower);
                }
            }
        }
    }

    fn properties(&mut self, path: &str, old: &Value, new: &Value) {
        let (before, after) = (&old["properties"], &new["properties"]);
        for name in keys(before, after) {
            let path = join(path, name);
            match (before.get(name), after.get(name)) {
                (Some(old), Some(new)) => self.schema(&path, old, new),
                (Some(old), None) if old.to_string().contains(r#""x-sensitive":true"#) => {
                    self.found.push((located(&path, "is dropped, and was x-sensitive"), true));
                }
                // Callers go on sending it, and it would be refused or silently passed over.
                (Some(_), None) => self.note(&path, "is dropped".to_owned(), true),
                (None, _) => self.note(&path, "is new".to_owned(), false),
            }
        }
    }

    fn required(&mut self, path: &str, old: &Value, new: &Value) {
        let (before, after) = (demanded(old), demanded(new));
        for name in after.difference(&before) {
            self.note(&join(path, name), "is now required".to_owned(), true);
        }
        for name in before.difference(&after).filter(|name| new["properties"].get(**name).is_some())
        {
            self.note(&join(path, name), "is no longer required".to_owned(), false);
        }
    }

    fn note(&mut self, path: &str, text: String, narrower: bool) {
        self.found.push((located(path, &text), narrower && self.is_parameters));
    }
}

/// Whether the change of one keyword may refuse more.
fn narrows(keyword: &str, old: &Value, new: &Value) -> bool {
    let Some(after) = new.get(keyword) else {
        // These make a call valid that would not be otherwise.
        return matches!(keyword, "x-clamp" | "patternProperties" | "prefixItems")
            || keyword == "nullable" && old[keyword] == true;
    };
    let before = old.get(keyword);
    let bounds = before.and_then(Value::as_f64).zip(after.as_f64());
    match keyword {
        "default" | "x-sensitive" => false,
        "x-clamp" => *after == false,
        "nullable" => old[keyword] == true,
        // For a property's own value, what matters is whether it is required.
        "x-fill" => *after == false && new.get("const").or(new.get("default")).is_none(),
        "uniqueItems" => *after == true,
        "minimum" | "maximum" if new["x-clamp"] == true => false,
        "minimum" | "exclusiveMinimum" | "minLength" | "minItems" | "minProperties" => {
            bounds.is_none_or(|(before, after)| after > before)
        }
        "maximum" | "exclusiveMaximum" | "maxLength" | "maxItems" | "maxProperties" => {
            bounds.is_none_or(|(before, after)| after < before)
        }
        "type" | "enum" | "anyOf" => before.is_none_or(|before| {
            let kept = |it: &Value| {
                let widened = keyword == "type" && it == "integer";
                members(after).iter().any(|now| now == it || widened && now == "number")
            };
            !members(before).iter().all(kept)
        }),
        _ => true,
    }
}

/// The properties that a caller must send, since the host has nothing to fill in.
fn demanded(schema: &Value) -> BTreeSet<&str> {
    let required = members(&schema["required"]).iter().filter_map(Value::as_str);
    required.filter(|name| !is_filled(&schema["properties"][*name])).collect()
}

fn members(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

fn keys<'a>(old: &'a Value, new: &'a Value) -> BTreeSet<&'a str> {
    [old, new]
        .into_iter()
        .filter_map(Value::as_object)
        .flat_map(Map::keys)
        .map(|it| &**it)
        .collect()
}

fn join(path: &str, name: &str) -> String {
    if path.is_empty() { name.to_owned() } else { format!("{path}.{name}") }
}

fn located(path: &str, text: &str) -> String {
    if path.is_empty() { text.to_owned() } else { format!("`{path}` {text}") }
}

fn show(value: Option<&Value>) -> String {
    match value.map(Value::to_string) {
        None => "unset".to_owned(),
        Some(json) if json.len() > SHOWN_BYTES => {
            format!("{}…", text::truncate(&json, SHOWN_BYTES))
        }
        Some(json) => json,
    }
}
