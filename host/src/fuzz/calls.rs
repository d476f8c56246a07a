//! What models write: arguments, and the messages around them.

use serde_json::{Value, json};

use super::{fuzz_json, fuzz_text};
use crate::arguments::advertised::{self, Reader};
use crate::arguments::{MASK, Schema, edit_subschemas};
use crate::providers::{Format, read_calls};

fn order() -> Value {
    json!({
        "type": "object",
        "$defs": {"line": {
            "type": "object",
            "properties": {
                "sku": {"type": "string"},
                "count": {"type": "integer", "minimum": 1, "maximum": 9, "default": 1, "x-clamp": true},
                "parts": {"type": "array", "items": {"$ref": "#/$defs/line"}},
            },
        }},
        "properties": {
            "id": {"type": "string"},
            "publish": {"const": false},
            "card": {"type": "string", "maxLength": 20, "x-sensitive": true},
            "gift": {"anyOf": [{"type": "null"}, {"type": "boolean"}, {"$ref": "#/$defs/line"}]},
            "lines": {"type": "array", "items": {"$ref": "#/$defs/line"}},
        },
        "required": ["id"],
    })
}

fn orders() -> Vec<Value> {
    vec![
        json!({"id": "007", "card": "4242", "lines": [{"sku": "1", "count": 2}]}),
        json!({"id": "1", "publish": "false", "gift": {"count": "30", "parts": [{}]}}),
        json!({"id": "true", "card": null, "gift": "True", "lines": "[{\"count\": 0}]"}),
    ]
}

/// Whether every value of `sent` is still in `bound`.
fn keeps(sent: &Value, bound: &Value) -> bool {
    match (sent, bound) {
        (Value::Object(sent), Value::Object(bound)) => {
            sent.iter().all(|(key, sent)| bound.get(key).is_some_and(|bound| keeps(sent, bound)))
        }
        (Value::Array(sent), Value::Array(bound)) => {
            sent.len() == bound.len() && sent.iter().zip(bound).all(|(a, b)| keeps(a, b))
        }
        (Value::Number(sent), Value::Number(bound)) => sent.as_f64() == bound.as_f64(),
        _ => sent == bound,
    }
}

/// What holds of binding for every schema. Returns the bound value.
fn bind(schema: &Schema, sent: &Value) -> Option<Value> {
    schema.mask(sent);
    let bound = match schema.bind(sent.clone()) {
        Ok(bound) => bound,
        Err(failure) => {
            assert!(!failure.message.is_empty() && !schema.is_bound(sent));
            return None;
        }
    };
    assert!(bound.value.is_object() && schema.check(&bound.value).is_ok());
    assert!(!schema.is_bound(sent) || bound.value == *sent, "binding would have changed it");
    if sent.is_object() {
        assert!(keeps(sent, &bound.value) || !bound.repairs.is_empty(), "changed in silence");
        assert!(schema.check(sent).is_err() || bound.repairs.is_empty(), "repaired though valid");
    }
    Some(bound.value)
}

fn check_order(schema: &Schema, sent: &Value) -> bool {
    // Whatever else is wrong with a call, its card shows nowhere.
    if let Some(object) = sent.as_object() {
        let mut sent = Value::Object(object.clone());
        sent["card"] = json!({"number": "555-SECRET", "was": sent["card"]});
        let shown = format!("{} {}", schema.bind(sent.clone()).unwrap_err(), schema.mask(&sent).0);
        assert!(!shown.contains("555-SECRET"), "{shown}");
    }
    let Some(bound) = bind(schema, sent) else { return false };
    assert!(sent.get("id").is_none_or(|id| *id == bound["id"]), "a string stays as it is");
    assert_eq!(bound["publish"], false);
    assert!(bound.get("card").is_none() || schema.mask(&bound).0["card"] == MASK);
    let again = schema.bind(bound.to_string().into()).unwrap();
    assert_eq!((again.value, again.repairs), (bound, Vec::new()), "binding twice");
    true
}

#[test]
fn argument_values() {
    let schema = Schema::compile(&order()).unwrap();
    fuzz_json(orders(), |sent| check_order(&schema, sent));
}

#[test]
fn argument_text() {
    let schema = Schema::compile(&order()).unwrap();
    let mut seeds: Vec<String> = orders().iter().map(Value::to_string).collect();
    seeds.extend([format!("{{}}{}", seeds[0]), json!(seeds[1]).to_string()]);
    let seeds: Vec<&str> = seeds.iter().map(String::as_str).collect();
    fuzz_text(&seeds, &["{}", "\"", "\\\"", "null", ",", "\\u0000", "\\ud800", "1"], |text| {
        let accepted = check_order(&schema, &text.into());
        if let Some(object @ Value::Object(_)) = crate::json::exact(text) {
            assert_eq!(bind(&schema, &text.into()), bind(&schema, &object), "as text or as object");
        }
        accepted
    });
}

#[test]
fn schemas() {
    let other = json!({
        "allOf": [{"properties": {"id": {"enum": ["1", 2], "default": 2}}}],
        "patternProperties": {"^g": {"oneOf": [{"type": "boolean"}, {"$ref": "#"}]}},
        "additionalProperties": {"prefixItems": [{"x-sensitive": true}], "items": false},
        "if": {"required": ["card"]},
        "then": {"propertyNames": {"maxLength": 7}},
    });
    fuzz_json(vec![order(), other], |source| {
        let Ok(schema) = Schema::compile(source) else { return false };
        let mut plain = source.clone();
        edit_subschemas(&mut plain, &|keywords| keywords.retain(|key, _| !key.starts_with("x-")));
        let plain = Schema::compile(&plain).unwrap();
        let returns = Schema::compile(&advertised::returns(source).into()).unwrap();
        Schema::compile(&advertised::parameters(source, Reader::Mcp).into()).unwrap();
        assert!(!plain.is_sensitive());
        for sent in orders() {
            assert_eq!(plain.check(&sent).is_ok(), schema.check(&sent).is_ok());
            assert!(schema.check(&sent).is_err() || returns.check(&sent).is_ok(), "narrowed");
            bind(&schema, &sent);
        }
        true
    });
}

#[test]
fn vendors_messages() {
    let function =
        json!({"id": "1", "type": "function", "function": {"name": "f", "arguments": "{}"}});
    let part = json!({"functionCall": {"name": "f", "args": {"a": 1}}});
    let seeds = vec![
        json!({"choices": [{"finish_reason": "length", "message": {"role": "assistant", "tool_calls": [function, function]}}]}),
        json!({"output": [{"type": "reasoning"}, {"type": "function_call", "call_id": "1", "name": "f", "arguments": ""}]}),
        json!({"role": "assistant", "stop_reason": "max_tokens", "content": [{"type": "tool_use", "id": "1", "name": "f", "input": {}}]}),
        json!({"candidates": [{"content": {"role": "model", "parts": [{"text": "t"}, part]}}]}),
    ];
    fuzz_json(seeds, |message| {
        let text = message.to_string();
        let read = Format::ALL.map(|format| read_calls(format, message));
        let counts: Vec<usize> = read.iter().flatten().map(Vec::len).collect();
        // No format takes for a final answer what another finds calls in.
        assert!(!counts.contains(&0) || counts.iter().all(|&count| count == 0), "{read:?}");
        for calls in read.iter().flatten() {
            // Nothing is invented, and nothing runs twice.
            for call in calls.iter().filter(|call| !call.name.is_empty()) {
                let written = text.matches(&format!(r#""name":{}"#, json!(call.name))).count();
                assert!(calls.iter().filter(|it| it.name == call.name).count() <= written);
            }
        }
        !counts.is_empty()
    });
}
