//! A schema of any draft as JSON Schema 2020-12, less what its readers refuse or misread.

use std::collections::HashSet;

use jsonschema::Draft;
use serde_json::{Map, Value, json};

use super::HEADER;
use super::references::{self, Definitions, Scope};
use crate::arguments::nullable::{self, NULLABLE};
use crate::arguments::pattern::{insert_pattern, syntax};

/// What names or holds subschemas for references, and what is a command to Ajv, which the
/// TypeScript clients check with.
const LEFT_OUT: [&str; 15] = [
    "$anchor",
    "$async",
    "$defs",
    "$dynamicAnchor",
    "$id",
    "$recursiveAnchor",
    "$schema",
    "$vocabulary",
    "definitions",
    "formatExclusiveMaximum",
    "formatExclusiveMinimum",
    "formatMaximum",
    "formatMinimum",
    "id",
    NULLABLE,
];

/// The formats of which Ajv takes whatever we take. It refuses `root@localhost` as an `email`.
const AGREED_FORMATS: [&str; 5] = ["date", "date-time", "ipv4", "time", "uuid"];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    Arguments {
        is_mcp: bool,
    },
    /// Each client must take whatever the host does. The older TypeScript one reads any schema as
    /// draft 7, and the Python one heeds no `format`.
    Results,
}

pub(super) fn rewrite(source: &Value, purpose: Purpose) -> Map<String, Value> {
    let registry = references::registry(source);
    let scope = Scope::of_root(source, registry.as_ref());
    let pass = |doubts_references| {
        let mut rewriter = Rewriter {
            purpose,
            definitions: Definitions::new(source),
            headers: HashSet::new(),
            doubts: 0,
            doubts_references,
        };
        (rewriter.document(source, &scope), rewriter.doubts)
    };
    match pass(false) {
        (schema, 0) => schema,
        _ => pass(true).0,
    }
}

struct Rewriter<'a> {
    purpose: Purpose,
    definitions: Definitions<'a>,
    /// In lower case.
    headers: HashSet<String>,
    /// Counts the places where a reader may allow more than the host. Under a `not`, an `if` or
    /// a `oneOf`, that would have it allow less.
    doubts: usize,
    doubts_references: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Top,
    /// Reached from the top through `properties` alone.
    Property,
    Other,
}

impl<'a> Rewriter<'a> {
    fn document(&mut self, root: &'a Value, scope: &Scope<'a>) -> Map<String, Value> {
        let mut top = self.schema(root, scope, Place::Top);
        let (mut definitions, mut anchors) = (Map::new(), HashSet::new());
        while let Some((name, source, scope)) = self.definitions.pending.pop_front() {
            let mut schema = self.schema(source, &scope, Place::Other);
            // Nothing refers to it, but MCP's conformance suite looks for it.
            if self.purpose == (Purpose::Arguments { is_mcp: true })
                && scope.draft == Draft::Draft202012
                && let Some(anchor) = source["$anchor"].as_str().filter(|it| anchors.insert(*it))
            {
                schema.insert("$anchor".into(), anchor.into());
            }
            definitions.insert(name, schema.into());
        }
        if !definitions.is_empty() {
            top.insert("$defs".into(), definitions.into());
        }
        top
    }

    fn part(&mut self, source: &'a Value, outer: &Scope<'a>, place: Place) -> Value {
        self.schema(source, &outer.enter(source), place).into()
    }

    /// Always an object: before 2026-07-28, one `true` for a property fails a client's whole list.
    fn schema(&mut self, source: &'a Value, scope: &Scope<'a>, place: Place) -> Map<String, Value> {
        let mut out = Map::new();
        if *source == false {
            out.insert("not".into(), json!({}));
        }
        let (mut doubted, mut notes) = (Vec::new(), Vec::new());
        for (keyword, value) in source.as_object().into_iter().flatten() {
            if is_heeded(source, keyword, scope.draft) {
                let doubts = self.doubts;
                notes.extend(self.keyword(source, keyword, value, scope, place, &mut out));
                doubted.extend((self.doubts > doubts).then_some(keyword.as_str()));
            }
        }
        notes.iter().for_each(|note| describe(&mut out, note));
        loosen(&mut out, &doubted);
        self.items(&mut out);

        // Arguments are an object in any case.
        if source[NULLABLE] == true && (place != Place::Top || self.purpose == Purpose::Results) {
            out.insert(NULLABLE.into(), true.into());
            nullable::heed(&mut out);
            out.shift_remove(NULLABLE);
        }
        if let Some(name) = source[HEADER].as_str()
            && place == Place::Property
            && self.takes_header(name, &out)
        {
            out.insert(HEADER.into(), name.into());
        }
        out
    }

    /// Writes one keyword of `source` to `out`, or returns words to take its place.
    fn keyword(
        &mut self,
        source: &'a Value,
        keyword: &str,
        value: &'a Value,
        scope: &Scope<'a>,
        place: Place,
        out: &mut Map<String, Value>,
    ) -> Option<String> {
        let is_result = self.purpose == Purpose::Results;
        self.doubts += usize::from(is_result && is_read_unevenly(keyword));
        let (name, value) = match (keyword, value) {
            ("$ref" | "$dynamicRef" | "$recursiveRef", Value::String(reference)) => {
                let target = self.definitions.refer(reference, scope);
                self.doubts += usize::from(target.is_none() || self.doubts_references);
                ("$ref", target?.into())
            }
            ("allOf" | "anyOf" | "oneOf" | "prefixItems" | "items", Value::Array(parts)) => {
                let parts: Vec<_> =
                    parts.iter().map(|it| self.part(it, scope, Place::Other)).collect();
                parts.first()?;
                (if keyword == "items" { "prefixItems" } else { keyword }, parts.into())
            }
            ("additionalItems", _) if !source["items"].is_array() => return None,
            ("items" | "additionalItems", Value::Bool(false)) => ("items", false.into()),
            ("items" | "additionalItems", _) => ("items", self.part(value, scope, Place::Other)),
            (
                "additionalProperties" | "unevaluatedItems" | "unevaluatedProperties",
                Value::Bool(_),
            ) => (keyword, value.clone()),
            // Draft 7 would demand one such item.
            ("contains", _) if is_result && source["minContains"] == 0 => return self.doubt(None),
            (
                "additionalProperties"
                | "contains"
                | "contentSchema"
                | "else"
                | "if"
                | "not"
                | "propertyNames"
                | "then"
                | "unevaluatedItems"
                | "unevaluatedProperties",
                _,
            ) => (keyword, self.part(value, scope, Place::Other)),
            ("properties", Value::Object(named)) => {
                let place = if place == Place::Other { place } else { Place::Property };
                let part = |(name, it): (&String, _)| (name.clone(), self.part(it, scope, place));
                (keyword, named.iter().map(part).collect())
            }
            ("patternProperties", Value::Object(keyed)) => {
                let patterns: Option<Vec<_>> = keyed.keys().map(|it| self.pattern(it)).collect();
                let Some(patterns) = patterns else {
                    let all = keyed.keys().map(String::as_str).collect::<Vec<_>>().join(" or ");
                    return self.doubt(Some(format!("It may have keys that match {all}")));
                };
                let mut rewritten = Map::new();
                for (pattern, part) in patterns.into_iter().zip(keyed.values()) {
                    insert_pattern(&mut rewritten, pattern, self.part(part, scope, Place::Other));
                }
                (keyword, rewritten.into())
            }
            ("dependencies" | "dependentRequired" | "dependentSchemas", Value::Object(named)) => {
                for (name, rule) in named {
                    let (keyword, rule) = match rule {
                        Value::Array(_) => ("dependentRequired", rule.clone()),
                        _ => ("dependentSchemas", self.part(rule, scope, Place::Other)),
                    };
                    out.entry(keyword).or_insert_with(|| json!({}))[name] = rule;
                }
                return None;
            }
            ("pattern", Value::String(written)) => match self.pattern(written) {
                Some(pattern) => (keyword, pattern.into()),
                None => return self.doubt(Some(format!("It must match the pattern {written}"))),
            },
            ("format", Value::String(name)) if is_result && !AGREED_FORMATS.contains(&&**name) => {
                return Some(format!("Its format is {name}."));
            }
            // Clients divide in floating point, where 0.07 is no multiple of 0.01.
            ("multipleOf", _) if is_result && !value.is_u64() => {
                return self.doubt(Some(format!("It is a multiple of {value}.")));
            }
            // Draft 4 has a flag beside the bound.
            ("exclusiveMinimum" | "exclusiveMaximum", Value::Bool(_)) => return None,
            ("minimum", _) if source["exclusiveMinimum"] == true => {
                ("exclusiveMinimum", value.clone())
            }
            ("maximum", _) if source["exclusiveMaximum"] == true => {
                ("exclusiveMaximum", value.clone())
            }
            ("enum", Value::Array(options)) if options.is_empty() => ("not", json!({})),
            _ if is_kept(keyword, value) => (keyword, value.clone()),
            _ => return None,
        };
        add(out, name, value);
        None
    }

    fn doubt(&mut self, note: Option<String>) -> Option<String> {
        self.doubts += 1;
        note
    }

    fn pattern(&self, written: &str) -> Option<String> {
        let reading = syntax::read(written).ok()?;
        let is_misread = reading.leans_on_ascii && self.purpose == Purpose::Results;
        (!reading.is_exotic && !is_misread).then_some(reading.standard)
    }

    fn items(&mut self, out: &mut Map<String, Value>) {
        let listed = out.get("prefixItems").and_then(Value::as_array).map(Vec::len);
        if out.get("items") == Some(&Value::Bool(false)) {
            let most = out.get("maxItems").and_then(Value::as_u64).unwrap_or(u64::MAX);
            out.insert("maxItems".into(), most.min(listed.unwrap_or(0) as u64).into());
            out.shift_remove("items");
        }
        let is_array = out.get("type").is_some_and(|kind| match kind {
            Value::Array(kinds) => kinds.iter().any(|kind| kind == "array"),
            kind => kind == "array",
        });
        if self.purpose != Purpose::Results {
            // OpenAI and Gemini refuse an array that says nothing of its items.
            if is_array {
                out.entry("items").or_insert_with(|| json!({}));
            }
        } else if listed.is_some() {
            // Draft 7 would hold the first items to it too.
            out.shift_remove("items");
            out.shift_remove("unevaluatedItems");
            self.doubts += 1;
        }
    }

    /// A client drops a tool whose header is not a token of its own, on a plain value.
    fn takes_header(&mut self, name: &str, schema: &Map<String, Value>) -> bool {
        let kind = schema.get("type").and_then(Value::as_str);
        self.purpose == (Purpose::Arguments { is_mcp: true })
            && matches!(kind, Some("string" | "integer" | "boolean"))
            && http::HeaderName::from_bytes(name.as_bytes()).is_ok()
            && self.headers.insert(name.to_ascii_lowercase())
    }
}

/// False for a keyword that means nothing in `draft`, and would mean something in 2020-12.
fn is_heeded(schema: &Value, keyword: &str, draft: Draft) -> bool {
    if draft.is_known_keyword(keyword) {
        draft >= Draft::Draft201909 || keyword == "$ref" || schema.get("$ref").is_none()
    } else {
        !Draft::Draft202012.is_known_keyword(keyword)
    }
}

/// Whether some client allows more by this keyword than the host does.
fn is_read_unevenly(keyword: &str) -> bool {
    matches!(keyword, "format" | "pattern" | "patternProperties" | "dependencies")
        || Draft::Draft202012.is_known_keyword(keyword)
            && !Draft::Draft7.is_known_keyword(keyword)
            && !keyword.starts_with('$')
}

/// Whether a keyword that holds no subschema is passed on.
fn is_kept(keyword: &str, value: &Value) -> bool {
    match keyword {
        "const" | "default" | "enum" | "example" => true,
        // Older drafts allow anything under these names.
        "examples" => value.is_array(),
        "deprecated" | "readOnly" | "writeOnly" => value.is_boolean(),
        "$comment" => value.is_string(),
        // What holds objects may hold references and identifiers, and is nothing to a model.
        _ => {
            let is_flat = match value {
                Value::Array(items) => !items.iter().any(Value::is_object),
                value => !value.is_object(),
            };
            is_flat && !keyword.starts_with("x-") && !LEFT_OUT.contains(&keyword)
        }
    }
}

/// Keeps keywords that may allow more than they did from making others allow less.
fn loosen(out: &mut Map<String, Value>, doubted: &[&str]) {
    for &keyword in doubted {
        let lost: &[&str] = match keyword {
            "not" => &["not"],
            "if" => &["if", "then", "else"],
            "contains" => &["maxContains"],
            "patternProperties" if !out.contains_key(keyword) => &["additionalProperties"],
            _ => &[],
        };
        out.retain(|keyword, _| !lost.contains(&keyword.as_str()));
        if keyword != "properties" && !keyword.starts_with("unevaluated") {
            out.retain(|keyword, _| !keyword.starts_with("unevaluated"));
        }
    }
    if doubted.contains(&"oneOf")
        && let Some(branches) = out.shift_remove("oneOf")
    {
        add(out, "anyOf", branches);
    }
}

/// Adds a rule to `schema`, which may have another by the same keyword.
pub(super) fn add(schema: &mut Map<String, Value>, keyword: &str, value: Value) {
    if !schema.contains_key(keyword) {
        schema.insert(keyword.into(), value);
    } else if let Value::Array(parts) = schema.entry("allOf").or_insert_with(|| json!([])) {
        parts.push(json!({keyword: value}));
    }
}

/// Adds a paragraph to the description, where a model still gets to read what a keyword can't say.
pub(super) fn describe(schema: &mut Map<String, Value>, text: &str) {
    let said = schema.get("description").and_then(Value::as_str).unwrap_or_default();
    let said = format!("{}\n{text}", said.trim_end());
    schema.insert("description".into(), said.trim_start().into());
}
