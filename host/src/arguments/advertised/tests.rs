use serde_json::{Value, json};

use super::*;

fn portable(source: &Value) -> Value {
    parameters(source, Reader::Openai).into()
}

#[test]
fn schemas_are_made_acceptable_to_every_vendor() {
    let text = json!({"type": "string"});
    for (source, expected) in [
        (json!({}), json!({"type": "object", "properties": {}})),
        (
            json!({"required": ["a"]}),
            json!({"type": "object", "properties": {"a": {}}, "required": ["a"]}),
        ),
        (
            json!({"$schema": "s", "properties": {"a": {"type": "array", "x-sensitive": true}}}),
            json!({"type": "object", "properties": {"a": {"type": "array", "items": {}}}}),
        ),
        (
            json!({"$ref": "#/$defs/a", "$defs": {"a": {"properties": {"b": text}, "required": ["b"]}}}),
            json!({
                "$defs": {"a": {"properties": {"b": text}, "required": ["b"]}},
                "type": "object",
                "properties": {"b": text},
                "required": ["b"],
            }),
        ),
    ] {
        assert_eq!(portable(&source), expected);
    }
}

#[test]
fn a_choice_at_the_top_becomes_properties_and_a_description() {
    let schema = portable(&json!({
        "properties": {"id": {"type": "string"}},
        "oneOf": [
            {"properties": {"by": {"const": "mail"}, "id": {"minLength": 1}}, "required": ["id"]},
            {"properties": {"by": {"const": "phone"}}},
        ],
    }));
    let by = json!({"anyOf": [{"const": "mail"}, {"const": "phone"}]});
    assert_eq!(schema["properties"], json!({"id": {"type": "string"}, "by": by}));
    assert!(schema.get("oneOf").is_none() && schema.get("required").is_none());
    assert!(
        schema["description"]
            .as_str()
            .unwrap()
            .starts_with(r#"The arguments must also fit {"oneOf""#)
    );
}

#[test]
fn each_keyword_is_said_as_2020_12_says_it() {
    let (text, none) = (json!({"type": "string"}), json!({"type": "null"}));
    for (draft, property, expected) in [
        (
            7,
            json!({"type": "array", "items": [text, true], "additionalItems": false}),
            json!({"type": "array", "prefixItems": [text, {}], "maxItems": 2, "items": {}}),
        ),
        (
            7,
            json!({"items": [text], "additionalItems": none}),
            json!({"prefixItems": [text], "items": none}),
        ),
        (7, json!({"items": text, "additionalItems": false}), json!({"items": text})),
        (
            4,
            json!({"id": "#x", "minimum": 0, "exclusiveMinimum": true, "maximum": 9, "exclusiveMaximum": false}),
            json!({"exclusiveMinimum": 0, "maximum": 9}),
        ),
        (
            7,
            json!({"dependencies": {"a": ["b"], "c": text}, "unevaluatedProperties": false}),
            json!({"dependentRequired": {"a": ["b"]}, "dependentSchemas": {"c": text}}),
        ),
        (7, json!({"type": "string", "nullable": true}), json!({"type": ["string", "null"]})),
        (7, json!({"const": 1, "nullable": true}), json!({"anyOf": [{"const": 1}, none]})),
        (
            7,
            json!({"x-own": 1, "properties": {"x-id": {"x-fill": false, "default": {"x-a": 1}}}}),
            json!({"properties": {"x-id": {"default": {"x-a": 1}}}}),
        ),
        (7, json!({"pattern": r"^\d{5}\-[\w-.]{2}$"}), json!({"pattern": r"^\d{5}-[\w\-.]{2}$"})),
        (7, json!({"pattern": r"^[a-z_-]+\/\.$"}), json!({"pattern": r"^[a-z_-]+\/\.$"})),
        (
            7,
            json!({"description": "A name.", "pattern": r"^\p{L}+$"}),
            json!({"description": "A name.\nIt must match the pattern ^\\p{L}+$"}),
        ),
        (7, json!({"not": {"pattern": "(?=a)"}, "maxLength": 1}), json!({"maxLength": 1})),
    ] {
        let draft = format!("http://json-schema.org/draft-0{draft}/schema#");
        let source = json!({"$schema": draft, "properties": {"x": property}});
        for reader in [Reader::Openai, Reader::Anthropic, Reader::Gemini, Reader::Mcp] {
            let shown = Value::Object(parameters(&source, reader));
            assert_eq!(shown, json!({"type": "object", "properties": {"x": expected}}));
        }
    }
}

#[test]
fn every_reference_leads_to_the_definitions() {
    let [a, b, c, d] = [1, 2, 3, 4].map(|n| json!({"minimum": n}));
    let shown = portable(&json!({
        "$id": "https://example.com/tool",
        "x-shared": {"a b": a},
        "$defs": {
            "unused": {},
            "named": {"$anchor": "c", "minimum": 3},
            "other": {"$id": "other", "$defs": {"b": d}, "$ref": "#/$defs/b"},
        },
        "oneOf": [{"properties": {"b": b}}],
        "properties": {
            "p": {"$ref": "#/x-shared/a%20b"},
            "q": {"$ref": "#/oneOf/0/properties/b"},
            "r": {"$ref": "#c"},
            "s": {"$ref": "other"},
            "t": {"$ref": "https://example.com/tool"},
        },
    }));
    let follow = |from: &Value| shown.pointer(&from["$ref"].as_str().unwrap()[1..]).unwrap();
    let target = |name: &str| follow(&shown["properties"][name]);
    assert_eq!([target("p"), target("q"), target("r"), follow(target("s"))], [&a, &b, &c, &d]);
    assert_eq!((target("t"), shown["$defs"].as_object().unwrap().len()), (&shown, 5));
    assert!(!shown.to_string().contains("$id"));
}

#[test]
fn gemini_gets_a_reference_alone() {
    let source =
        json!({"properties": {"a": {"$ref": "#", "description": "d"}, "b": {"$ref": "#"}}});
    let expected = json!({"a": {"description": "d", "anyOf": [{"$ref": "#"}]}, "b": {"$ref": "#"}});
    assert_eq!(parameters(&source, Reader::Gemini)["properties"], expected);
}

#[test]
fn a_name_that_anthropic_refuses_is_declared_by_a_pattern() {
    let source =
        json!({"properties": {"f[id]": {"type": "string"}, "a.b-c": {}}, "required": ["f[id]"]});
    let expected = json!({
        "type": "object",
        "properties": {"a.b-c": {}},
        "required": [],
        "patternProperties": {r"^f\[id\]$": {"type": "string"}},
        "description": r#"The arguments must also have the key "f[id]": {"type":"string"}"#,
    });
    for reader in [Reader::Anthropic, Reader::Mcp] {
        assert_eq!(Value::Object(parameters(&source, reader)), expected);
    }
    assert_eq!(portable(&source)["properties"], source["properties"]);
}

#[test]
fn a_long_description_loses_no_word() {
    let long = "é word".repeat(300);
    let mut schema = Map::from_iter([("description".to_owned(), "Own.".into())]);
    let head = shorten(&long, &mut schema);
    assert!((1000..=MAX_DESCRIPTION).contains(&head.chars().count()));
    assert_eq!(
        format!("{head} {}", schema["description"].as_str().unwrap()),
        format!("{long}\nOwn.")
    );
    let longest = "é".repeat(MAX_DESCRIPTION);
    assert_eq!(
        (shorten(&longest, &mut Map::new()), description_warning(&longest)),
        (&*longest, None)
    );
}

#[test]
fn a_results_schema_stays_whole_where_clients_agree_with_it() {
    let source = json!({
        "type": "object",
        "properties": {
            "at": {"type": "string", "format": "date-time", "pattern": r"^\d"},
            "pet": {"not": {"const": 1}, "multipleOf": 5},
        },
        "additionalProperties": false,
    });
    assert_eq!(Value::Object(returns(&source)), source);
    let choice =
        json!({"oneOf": [{"$ref": "#/$defs/a"}, {"const": 1}], "$defs": {"a": {"const": 2}}});
    assert_eq!(Value::Object(returns(&choice)), choice);
}

#[test]
fn only_a_loop_of_required_properties_is_warned_of() {
    let next = json!({"$ref": "#/$defs/node"});
    for (property, required, count) in [
        (json!({"anyOf": [next, {"type": "null"}]}), json!(["next"]), 1),
        (next.clone(), json!([]), 0),
        (json!({"type": "array", "items": next}), json!(["next"]), 0),
    ] {
        let node = json!({"properties": {"next": property}, "required": required});
        let source = json!({"properties": {"first": next}, "$defs": {"node": node}});
        assert_eq!(warnings(&source).len(), count, "{source}");
    }
}
