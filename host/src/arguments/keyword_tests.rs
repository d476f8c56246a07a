//! What `pattern`, `format`, `nullable` and filling mean.

use serde_json::{Value, json};

use super::formats::FORMATS;
use super::{MASK, Schema, lint};

const DRAFTS: [&str; 3] = [
    "http://json-schema.org/draft-04/schema#",
    "http://json-schema.org/draft-07/schema#",
    "https://json-schema.org/draft/2020-12/schema",
];

fn bind(source: &Value, sent: Value) -> Result<Value, String> {
    let schema = Schema::compile(source).unwrap_or_else(|fault| panic!("{source}: {fault}"));
    schema.bind(sent).map(|bound| bound.value).map_err(|failure| failure.message)
}

#[test]
fn patterns_are_javascripts_on_values_and_keys_in_every_draft() {
    for (pattern, fits, misfit) in [
        (r"^[\w-.]+$", "a-b.c", "a,b"),
        (r"^\p{L}{1,300}$", "Zoë", "Zoë1"),
        (r"^\d{5}\-\d{4}$", "12345-6789", "١٢٣٤٥-٦٧٨٩"),
        (r"^\p{Lu}\_[^]$", "É_\n", "é_a"),
        (r"^{\w+}$", "{a}", "a"),
        (r"^caf\b", "café", "cafe"),
        (r"^\<\uD83D\uDE00\>$", "<😀>", "😀"),
        (r"^(?<c>\w)\k<c>\b", "aaé", "aab"),
        (r"^(?s:.)(?i:a)(?m:$)", "\nA\rb", "\nAb"),
    ] {
        for draft in DRAFTS {
            let keyed = json!({"patternProperties": {pattern: {}}, "additionalProperties": false});
            let source =
                json!({"$schema": draft, "properties": {"x": {"pattern": pattern}, "y": keyed}});
            let sent = json!({"x": fits, "y": {fits: 1}});
            assert_eq!(bind(&source, sent.clone()), Ok(sent), "{pattern}");
            let message = bind(&source, json!({"x": misfit})).unwrap_err();
            assert!(message.starts_with("`x` does not match"), "{pattern}: {message}");
            assert!(bind(&source, json!({"y": {misfit: 1}})).is_err(), "{pattern}");
        }
    }
}

#[test]
fn rusts_own_syntax_keeps_its_meaning() {
    for pattern in ["(?i)^ab$", r"\AAB\z", r"^\pL\x{42}$", "^(?P<n>A)B$"] {
        let source = json!({"properties": {"x": {"pattern": pattern}}});
        assert!(bind(&source, json!({"x": "AB"})).is_ok(), "{pattern}");
        assert!(bind(&source, json!({"x": "AABz"})).is_err(), "{pattern}");
    }
}

#[test]
fn what_is_no_pattern_is_refused_with_its_place_and_the_reason() {
    for (pattern, reason) in [
        ("(a", "not closed"),
        ("[z-a]", "out of order"),
        ("*.txt", "nothing to repeat"),
        (r"\p{Lettre}", "unknown"),
    ] {
        let fault = Schema::compile(&json!({"properties": {"x": {"pattern": pattern}}}));
        let message = fault.unwrap_err().to_string();
        assert!(message.starts_with("properties.x.pattern: "), "{message}");
        assert!(message.contains(reason), "{message}");
    }
}

#[test]
fn each_format_is_enforced_in_every_draft_and_a_refusal_shows_a_valid_value() {
    let page = include_str!("../../../docs/manifest.md");
    for format in FORMATS {
        assert!(page.contains(&format!("`{}`", format.name)), "{}", format.name);
        for draft in DRAFTS {
            let source = json!({"$schema": draft, "properties": {"x": {"format": format.name}}});
            assert!(bind(&source, json!({"x": format.example})).is_ok(), "{}", format.name);
            let message = bind(&source, json!({"x": "not ({ one"})).unwrap_err();
            assert!(message.contains(format.example) && !message.contains("({"), "{message}");
        }
    }
    let source = json!({"properties": {"at": {"format": "date-time"}}});
    assert_eq!(
        bind(&source, json!({"at": "2026-03-01T10:00:00"})).unwrap_err(),
        "`at` is not a \"date-time\", such as 2026-01-31T09:30:00Z, with seconds, and `Z` or an \
         offset like +02:00"
    );
}

#[test]
fn nullable_allows_null_and_nothing_else() {
    for property in [
        json!({"type": "string"}),
        json!({"type": ["string"], "default": "d"}),
        json!({"type": "string", "enum": ["a"]}),
        json!({"$ref": "#/components/text"}),
        json!({"allOf": [{"$ref": "#/components/text"}]}),
        json!({"oneOf": [{"enum": ["a"]}, {"type": "boolean"}]}),
    ] {
        for draft in DRAFTS {
            let mut source = json!({
                "$schema": draft,
                "components": {"text": {"type": "string"}},
                "properties": {"x": property},
                "required": ["x"],
            });
            assert_ne!(bind(&source, json!({"x": null})), Ok(json!({"x": null})), "{source}");
            source["properties"]["x"]["nullable"] = true.into();
            for value in [json!({"x": null}), json!({"x": "a"})] {
                assert_eq!(bind(&source, value.clone()).as_ref(), Ok(&value), "{source}");
                assert_eq!(Schema::compile(&source).unwrap().check(&value), Ok(()));
            }
            assert!(bind(&source, json!({"x": 1})).is_err(), "{source}");
        }
    }
}

#[test]
fn what_is_nullable_is_still_filled_repaired_and_masked() {
    let source = json!({
        "$defs": {"pin": {"type": "integer", "default": 7, "x-sensitive": true}},
        "properties": {
            "pin": {"$ref": "#/$defs/pin", "nullable": true},
            "by": {"anyOf": [{"const": "a"}, {"const": "b"}], "nullable": true},
        },
    });
    assert_eq!(bind(&source, json!({})), Ok(json!({"pin": 7})));
    assert_eq!(bind(&source, json!({"pin": "12"})), Ok(json!({"pin": 12})));
    let schema = Schema::compile(&source).unwrap();
    assert_eq!(schema.mask(&json!({"pin": 12})).0, json!({"pin": MASK}));
}

#[test]
fn a_reference_reaches_into_what_is_nullable() {
    let source = json!({"properties": {
        "a b": {"nullable": true, "allOf": [{"type": "integer"}]},
        "c": {"$ref": "#/properties/a%20b/allOf/0"},
    }});
    assert_eq!(bind(&source, json!({"a b": null, "c": "1"})), Ok(json!({"a b": null, "c": 1})));
    assert!(bind(&source, json!({"c": "one"})).is_err());
}

#[test]
fn x_fill_stops_filling_at_and_below_it() {
    let source = json!({
        "$defs": {"on": {"const": true}, "off": {"const": true, "x-fill": false}},
        "properties": {
            "force": {"const": true, "x-fill": false},
            "days": {"default": 1, "x-fill": false},
            "beside": {"$ref": "#/$defs/on", "x-fill": false},
            "behind": {"$ref": "#/$defs/off"},
            "patch": {"x-fill": false, "properties": {"n": {"type": "integer"}, "a": {"default": 1}}},
            "filled": {"$ref": "#/$defs/on"},
        },
    });
    let bound = bind(&source, json!({"patch": {"n": 1.0}, "force": null}));
    assert_eq!(bound, Ok(json!({"patch": {"n": 1}, "filled": true})));
    assert_eq!(bind(&source, json!({"force": false})), Err("`force` must be true".into()));

    let confirm =
        json!({"properties": {"ok": {"const": true, "x-fill": false}}, "required": ["ok"]});
    assert_eq!(bind(&confirm, json!({})), Err("`ok` is required".into()));
}

#[test]
fn filling_leaves_out_only_what_would_make_the_arguments_invalid() {
    let either = json!([{"required": ["id"]}, {"required": ["all"]}]);
    for rule in [
        json!({"oneOf": either}),
        json!({"not": {"required": ["id", "all"]}}),
        json!({"dependentRequired": {"all": ["reason"]}}),
        json!({"if": {"required": ["all"]}, "then": {"required": ["reason"]}}),
        json!({"allOf": [{"properties": {"all": false}}]}),
    ] {
        let mut line = rule.clone();
        line["properties"] =
            json!({"all": {"const": true}, "days": {"default": 1}, "kind": {"const": "k"}});
        let expected = json!({"id": 1, "days": 1, "kind": "k"});
        assert_eq!(bind(&line, json!({"id": 1})).as_ref(), Ok(&expected), "{rule}");
        line["required"] = json!(["kind"]);
        assert_eq!(bind(&line, json!({"id": 1})).as_ref(), Ok(&expected), "{rule}");

        let list = json!({"properties": {"a/b": {"items": line}}});
        let bound = bind(&list, json!({"a/b": vec![json!({"id": 1}); 50]}));
        assert_eq!(bound, Ok(json!({"a/b": vec![expected; 50]})), "{rule}");
    }

    let item = json!({"properties": {"n": {"default": 1}}});
    let unique = json!({"properties": {"x": {"items": item, "uniqueItems": true}}});
    let bound = bind(&unique, json!({"x": [{"n": 1}, {}, {"m": 1}]}));
    assert_eq!(bound, Ok(json!({"x": [{"n": 1}, {}, {"m": 1, "n": 1}]})));
    let few = json!({"properties": {"a": {"default": 1}}, "maxProperties": 1});
    assert_eq!(bind(&few, json!({"b": 1})), Ok(json!({"b": 1})));
    assert!(bind(&few, json!({"b": 1, "c": 1})).is_err());
}

#[test]
fn only_a_constant_that_seems_optional_is_warned_of() {
    let on = json!({"const": true});
    let tagged = json!({"properties": {"x": on}});
    for (source, places) in [
        (tagged.clone(), &["properties.x"][..]),
        (
            json!({"properties": {"x": {"$ref": "#/$defs/on"}}, "$defs": {"on": on}}),
            &["properties.x"],
        ),
        (json!({"properties": {"a": {"items": tagged}}}), &["properties.a.items.properties.x"]),
        (json!({"anyOf": [tagged]}), &["anyOf.0.properties.x"]),
        (json!({"properties": {"x": on}, "required": ["x"]}), &[]),
        (json!({"oneOf": [tagged], "required": ["x"]}), &[]),
        (json!({"if": tagged, "not": tagged}), &[]),
        (json!({"properties": {"x": {"const": 1, "x-fill": true}}}), &[]),
        (json!({"properties": {"x": {"const": 1, "x-fill": false}}}), &[]),
        (json!({"properties": {"x": {"const": 1, "default": 1}}}), &[]),
        (json!({"properties": {"x": on}, "x-fill": false}), &[]),
    ] {
        let found = lint::optional_constants(&Schema::compile(&source).unwrap());
        assert_eq!(Vec::from_iter(found.iter().map(|it| it.path.join("."))), places, "{source}");
    }
}

#[test]
fn patterns_and_formats_that_mislead_are_warned_of() {
    for (keyword, written, warning) in [
        ("pattern", r"^a\Z", Some(r"`\Z` is plain text")),
        ("pattern", "^a{,3}$", Some("`{,3}` is plain text")),
        ("pattern", "[[:alpha:]]", Some("`[:alpha:]` is plain text")),
        ("pattern", "(?i)a", Some("read as Rust's")),
        ("pattern", r"^[\w-.]{1,3}\-\p{L}{a}$", None),
        ("format", "dateTime", Some("did you mean `date-time`")),
        ("format", "url", Some("did you mean `uri`")),
        ("format", "int64", None),
        ("format", "date", None),
    ] {
        let found = lint::misleading(&json!({"properties": {"x": {keyword: written}}}));
        assert_eq!(found.len(), usize::from(warning.is_some()), "{written}");
        assert!(found.iter().all(|it| it.message.contains(warning.unwrap())), "{found:?}");
    }
}
