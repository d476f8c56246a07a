use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use super::*;

fn schema(source: Value) -> Schema {
    Schema::compile(&source).unwrap()
}

/// A schema whose one optional property, `x`, is `property`.
fn with_x(property: &Value) -> Schema {
    schema(json!({"type": "object", "properties": {"x": property}}))
}

fn refusal(schema: &Schema, arguments: Value) -> String {
    let failure = schema.bind(arguments).unwrap_err();
    assert_eq!(failure.kind, ErrorKind::InvalidArguments);
    failure.message
}

#[test]
fn binding_is_skipped_only_where_it_would_change_nothing() {
    let integers = with_x(&json!({"type": "array", "items": {"type": "integer"}}));
    assert!(integers.is_bound(&json!({"x": [1], "y": "z"})));
    let large = json!({"y": "z".repeat(MAX_BYTES)});
    for sent in [json!({"x": [1.0]}), json!({"x": ["1"]}), json!("{}"), json!(null), large] {
        assert!(!integers.is_bound(&sent));
    }
    for filled in [json!({"default": 1}), json!({"allOf": [{"const": 1}]})] {
        assert!(!with_x(&filled).is_bound(&json!({})), "{filled}");
    }
}

#[test]
fn finds_the_object_in_what_gateways_send() {
    let any = schema(json!({}));
    for (sent, expected, repairs) in [
        (json!({"a": 1}), json!({"a": 1}), 0),
        (json!(r#"{"a":1}"#), json!({"a": 1}), 0),
        (json!("\u{feff} {\"a\":1}\r\n"), json!({"a": 1}), 0),
        (json!("{}"), json!({}), 0),
        (json!(null), json!({}), 1),
        (json!(""), json!({}), 1),
        (json!(" \n"), json!({}), 1),
        (json!("null"), json!({}), 1),
        (json!(r#""{\"a\":1}""#), json!({"a": 1}), 1),
        (json!(r#"{}{"a":1}"#), json!({"a": 1}), 1),
        (json!(r#"{"a":1}{}"#), json!({"a": 1}), 1),
        (json!("{}{}"), json!({}), 1),
    ] {
        let bound = any.bind(sent.clone()).unwrap();
        assert_eq!((bound.value, bound.repairs.len()), (expected, repairs), "{sent}");
    }
}

#[test]
fn never_guesses_at_the_object() {
    let any = schema(json!({}));
    for (sent, reason) in [
        (json!(r#"{"a":1"#), "cut short"),
        (json!(r#"{}{"a":"#), "cut short"),
        (json!(r#"{"a":1}{"a":2}"#), "more than one"),
        (json!(r#"{"a":1}{"a":1}"#), "more than one"),
        (json!("{'a': 1}"), "not JSON"),
        (json!(r#"{"a":1} thanks"#), "not JSON"),
        (json!([1]), "not an array"),
        (json!("7"), "not a number"),
    ] {
        let message = refusal(&any, sent.clone());
        assert!(message.contains(reason), "{sent}: {message}");
    }
}

#[test]
fn repairs_values_as_their_schema_directs() {
    let days = json!({"type": "integer", "minimum": 1, "maximum": 7, "x-clamp": true});
    let point = json!({"type": "object", "properties": {"n": {"type": "number"}}});
    for (property, sent, expected) in [
        (json!({"type": "integer"}), json!("3"), json!(3)),
        (json!({"type": "integer"}), json!(" -3 "), json!(-3)),
        (json!({"type": "integer"}), json!("3.0"), json!(3)),
        (json!({"type": "number"}), json!("2.5"), json!(2.5)),
        (json!({"type": "boolean"}), json!("false"), json!(false)),
        (json!({"type": "boolean"}), json!("True"), json!(true)),
        (json!({"enum": [1, 2]}), json!("2"), json!(2)),
        (json!({"const": false}), json!("false"), json!(false)),
        (json!({"type": ["integer", "null"]}), json!("null"), json!(null)),
        (
            json!({"type": "array", "items": {"type": "integer"}}),
            json!(r#"[1,"2"]"#),
            json!([1, 2]),
        ),
        (json!({"prefixItems": [{}, {"type": "integer"}]}), json!(["1", "2"]), json!(["1", 2])),
        (point.clone(), json!(r#"{"n":"1"}"#), json!({"n": 1})),
        (json!({"anyOf": [{"type": "null"}, point]}), json!({"n": "1"}), json!({"n": 1})),
        (json!({"allOf": [days]}), json!(0), json!(1)),
        (json!({"additionalProperties": days}), json!({"a": 9}), json!({"a": 7})),
        (
            json!({"patternProperties": {"^a": days}}),
            json!({"a": 9, "b": 9}),
            json!({"a": 7, "b": 9}),
        ),
        (days.clone(), json!("30"), json!(7)),
        (days, json!(-1e30), json!(1)),
        (json!({"type": "integer", "exclusiveMinimum": 0, "x-clamp": true}), json!(0), json!(1)),
        (json!({"type": "integer", "default": 5}), json!(null), json!(5)),
        (json!({"type": "integer", "default": 5}), json!(""), json!(5)),
    ] {
        let bound = with_x(&property).bind(json!({"x": sent})).unwrap();
        assert_eq!(bound.value, json!({"x": expected}), "{sent} for {property}");
        assert!(bound.repairs[0].starts_with("`x"), "{:?}", bound.repairs);
    }
}

#[test]
fn leaves_alone_what_fits_even_beside_a_repair() {
    for (property, sent) in [
        (json!({"type": "string"}), json!("007")),
        (json!({"type": "string"}), json!("true")),
        (json!({"type": "string"}), json!(r#"{"a":1}"#)),
        (json!({"type": "string", "default": "d"}), json!("")),
        (json!({"type": ["string", "integer"]}), json!("7")),
        (json!({"anyOf": [{"type": "integer"}, {"type": "string"}]}), json!("7")),
        (json!({"type": ["integer", "null"], "default": 1}), json!(null)),
        (json!({}), json!("7")),
    ] {
        let schema = schema(json!({"properties": {"x": property, "n": {"type": "integer"}}}));
        let bound = schema.bind(json!({"x": sent, "n": "1", "extra": "2"})).unwrap();
        assert_eq!(bound.value, json!({"x": sent, "n": 1, "extra": "2"}));
        assert_eq!(bound.repairs, ["`n`: read a string as a number"]);
    }
}

#[test]
fn refuses_with_the_argument_and_what_would_do() {
    let nullable = json!({"anyOf": [{"type": "integer"}, {"type": "null"}]});
    let closed = json!({"properties": {"city": {}}, "additionalProperties": false});
    for (property, sent, expected) in [
        (
            json!({"type": "integer"}),
            json!("007"),
            r#"`x` is not of type "integer": it is a string"#,
        ),
        (json!({"type": "integer"}), json!("1,000"), "not of type"),
        (json!({"type": "integer"}), json!("2.5"), "not of type"),
        (json!({"type": "integer"}), json!("123456789012345678901234"), "not of type"),
        (json!({"type": "integer"}), "18446744073709551617".parse().unwrap(), "more than 64 bits"),
        (json!({"type": "integer"}), "-9223372036854775809".parse().unwrap(), "more than 64 bits"),
        (json!({"type": "string"}), json!(7), "it is a number"),
        (json!({"type": "boolean"}), json!("yes"), "not of type"),
        (json!({"maxLength": 2}), json!("12345"), "longer than 2"),
        (json!({"type": "integer", "maximum": 7}), json!("8"), "maximum of 7"),
        (json!({"const": false}), json!(true), "`x` must be false"),
        (json!({"enum": ["a", "b", "c", "d"]}), json!("e"), r#"one of ["a","b","c","d"]"#),
        (json!({"format": "email"}), json!("nobody"), "email"),
        (json!({"items": {"required": ["id"]}}), json!([{"id": 1}, {}]), "`x[1].id` is required"),
        (closed, json!({"cty": 1}), r#"can't have ["cty"]; the known properties are ["city"]"#),
        (nullable, json!("many"), r#"not of type "integer""#),
    ] {
        let message = refusal(&with_x(&property), json!({"x": sent}));
        assert!(message.contains(expected), "{sent} for {property}: {message}");
    }
}

#[test]
fn drops_a_blank_only_where_it_is_optional() {
    let schema = schema(json!({
        "properties": {"id": {"type": "integer"}, "note": {"type": "string"}},
        "required": ["id"],
    }));
    assert_eq!(schema.bind(json!({"id": 1, "note": null})).unwrap().value, json!({"id": 1}));
    assert!(refusal(&schema, json!({"id": null})).contains("`id` is not of type"));
}

#[test]
fn fills_in_defaults_and_constants() {
    let schema = schema(json!({
        "$defs": {"line": {"properties": {"count": {"type": "integer", "default": 1}}}},
        "properties": {
            "publish": {"const": false},
            "lines": {"items": {"$ref": "#/$defs/line"}},
            "gift": {"anyOf": [{"type": "null"}, {"$ref": "#/$defs/line"}]},
            "absent": {"$ref": "#/$defs/line"},
            "unfit": {"type": "string", "default": null},
        },
        "required": ["publish"],
    }));
    let bound = schema.bind(json!({"lines": [{}, {"count": 2.0}], "gift": {}})).unwrap();
    let lines = json!([{"count": 1}, {"count": 2}]);
    assert_eq!(bound.value, json!({"lines": lines, "gift": {"count": 1}, "publish": false}));
    assert!(bound.repairs.is_empty());
}

#[test]
fn refuses_arguments_past_the_limits() {
    let any = schema(json!({}));
    assert!(any.bind(json!({"a": "x".repeat(MAX_BYTES - 8)})).is_ok());
    assert!(refusal(&any, json!({"a": "x".repeat(MAX_BYTES - 7)})).contains("the limit is"));
    assert!(refusal(&any, json!(" ".repeat(MAX_BYTES + 1))).contains("the limit is"));

    let nested = |levels| (1..levels).fold(json!({}), |inner, _| json!({"a": inner}));
    assert!(any.bind(nested(MAX_DEPTH)).is_ok());
    assert!(refusal(&any, nested(MAX_DEPTH + 1)).contains("levels deep"));
    assert!(refusal(&any, nested(MAX_DEPTH + 1).to_string().into()).contains("levels deep"));

    let endless = schema(json!({"properties": {"a": {"$ref": "#", "default": {}}}}));
    assert!(refusal(&endless, json!({})).contains("defaults"));
    let wordy = with_x(&json!({"items": {"properties": {"a": {"default": "x".repeat(2000)}}}}));
    assert!(refusal(&wordy, json!({"x": vec![json!({}); 1000]})).contains("defaults"));
}

/// Each level doubles the ways through such a schema, so these would never end if all were tried.
#[test]
fn deep_trees_of_choices_are_repaired_and_explained() {
    let tree = |leaf| (0..60).fold(leaf, |inner, _| json!({"of": inner, "op": "or"}));
    let schema = |and: Value, or: Value| {
        let branch = |op| json!({"type": "object", "properties": {"of": {"$ref": "#"}, "op": op}});
        schema(json!({"anyOf": [branch(and), branch(or), {"type": "integer"}]}))
    };
    let tagged = schema(json!({"const": "and"}), json!({"const": "or"}));
    assert_eq!(tagged.bind(tree(json!("1"))).unwrap().value, tree(json!(1)));
    let message = refusal(&tagged, tree(json!("one")));
    assert!(message.starts_with("`of.of.of.") && message.contains("integer"), "{message}");

    let heavy = json!({"of": "1", "op": "or", "text": "x".repeat(MAX_BYTES / 2)});
    assert_eq!(tagged.bind(tree(heavy)).unwrap().repairs.len(), 1, "no level is copied");

    let untagged = schema(json!({}), json!({}));
    assert_eq!(untagged.bind(tree(json!("1"))).unwrap().value, tree(json!(1)));
    assert!(refusal(&untagged, tree(json!("one"))).contains("fits none of its forms"));
}

#[test]
fn one_message_lists_several_faults_but_not_all() {
    let list = json!({"items": {"type": "integer"}});
    let schema = schema(json!({"properties": {"x": list}, "required": ["id"]}));
    let message = refusal(&schema, json!({"x": vec![true; 1000]}));
    assert!(message.starts_with("`id` is required; `x[0]` is not of type"), "{message}");
    assert!(message.ends_with("`x[6]` is not of type \"integer\": it is a boolean; and more"));
}

#[test]
fn a_long_list_of_repairs_is_summed_up() {
    let schema = with_x(&json!({"items": {"type": "integer"}}));
    let bound = schema.bind(json!({"x": vec!["1"; 100]})).unwrap();
    assert_eq!(bound.value, json!({"x": vec![1; 100]}));
    assert_eq!(bound.repairs.last().unwrap(), "and 68 more");
}

#[test]
fn refuses_schemas_that_would_not_do_what_they_say() {
    for (source, reason) in [
        (json!({"type": "text"}), r#"type: "text" is not a type; use string,"#),
        (json!({"properties": {"a": {"required": true}}}), "properties.a.required: name the"),
        (json!({"properties": {"a": "string"}}), "a property's schema looks like"),
        (json!({"$ref": "https://schemas.example/a.json"}), "inside this schema"),
        (json!({"$ref": "file:///a.json"}), "inside this schema"),
        (json!({"$ref": "#/$defs/absent"}), "inside this schema"),
        (json!({"anyOf": [{"$ref": "#"}]}), "circle"),
        (json!({"properties": {"a": {"x-sensitive": "yes"}}}), "true or false"),
        (json!({"properties": {"a": {"x-sensitve": true}}}), "did you mean `x-sensitive`"),
        (json!({"properties": {"a": {"X-Clamp": true}}}), "did you mean `x-clamp`"),
        (json!({"properties": {"a": {"x-clamp": true}}}), "properties.a: `x-clamp` needs"),
        (json!({"$ref": "#a", "$defs": {"a": {"$anchor": "a", "x-sensitive": true}}}), "followed"),
    ] {
        let message = Schema::compile(&source).unwrap_err().to_string();
        assert!(message.contains(reason), "{source}: {message}");
    }
}

#[test]
fn refuses_a_small_schema_that_fans_out_without_measure() {
    let level = |n: usize| {
        (n.to_string(), json!({"allOf": vec![json!({"$ref": format!("#/$defs/{}", n + 1)}); 20]}))
    };
    let mut source = json!({"$ref": "#/$defs/0", "$defs": (0..6).map(level).collect::<Value>()});
    source["$defs"]["6"] = json!({});
    assert!(Schema::compile(&source).unwrap_err().message.contains("20000 ways"));
}

#[test]
fn a_result_is_checked_but_never_repaired() {
    let schema = with_x(&json!({"type": "integer"}));
    assert_eq!(schema.check(&json!({"x": 1})), Ok(()));
    assert!(schema.check(&json!({"x": "1"})).unwrap_err().contains("`x`"));
    assert!(schema.check(&json!([])).unwrap_err().starts_with("the result"));
}

const CARD: &str = "4242424242424242";

fn payment() -> Schema {
    schema(json!({
        "type": "object",
        "$defs": {"card": {"type": "string", "maxLength": 16, "x-sensitive": true}},
        "properties": {
            "amount": {"type": "integer"},
            "card": {"$ref": "#/$defs/card"},
            "spares": {"type": "array", "items": {"$ref": "#/$defs/card"}},
            "payer": {"type": "object", "properties": {"card": {"$ref": "#/$defs/card"}}},
            "pins": {"x-sensitive": true, "additionalProperties": {"type": "integer"}},
        },
        "required": ["amount"],
    }))
}

#[test]
fn masks_only_what_is_sensitive() {
    let sent = json!({"amount": 5, "note": "n", "spares": [CARD], "payer": {"card": "1", "id": 2}});
    let masked =
        json!({"amount": 5, "note": "n", "spares": [MASK], "payer": {"card": MASK, "id": 2}});
    assert_eq!(payment().mask(&sent), (masked.clone(), vec!["1".into(), CARD.into()]));
    assert_eq!(payment().mask(&sent.to_string().into()).0, masked);
    assert!(payment().is_sensitive());
    assert!(!with_x(&json!({"x-sensitive": false})).is_sensitive());
}

#[test]
fn a_sensitive_value_sent_wrongly_shows_nowhere() {
    let schema = payment();
    for sent in [
        json!({"card": CARD.repeat(2)}),
        json!({"card": 4_242_424_242_424_242_u64}),
        json!({"card": {"number": CARD}}),
        json!({"Card": CARD}),
        json!({"arguments": {"amount": 1, "card": CARD}}),
        json!({"spares": CARD}),
        json!({"amount": 1, "payer": json!({"card": CARD}).to_string()}),
        json!({"payer": [{"card": CARD}]}),
        json!({"amount": 1, "pins": {CARD: "x"}}),
        json!({"amount": 1, "pins": {CARD: "1"}}),
        json!(format!(r#"{{"card":"{CARD}"#)),
        json!([{"card": CARD}]),
    ] {
        let said = match schema.bind(sent.clone()) {
            Ok(bound) => format!("{:?} {}", bound.repairs, schema.mask(&bound.value).0),
            Err(failure) => failure.message,
        };
        let shown = format!("{said} {}", schema.mask(&sent).0);
        assert!(!shown.contains(CARD), "{sent}: {shown}");
    }
}

/// A schema, a value that fits it, and the same value as a careless model would send it.
fn case() -> impl Strategy<Value = (Value, Value, Value)> {
    fn scalar(kind: &str, value: Value) -> (Value, Value, Value) {
        (json!({"type": kind}), value.clone(), value)
    }
    let quoted = |(case, quote): ((Value, Value, Value), bool)| match case {
        (schema, value, sent) if quote && !sent.is_string() => {
            (schema, value, sent.to_string().into())
        }
        case => case,
    };
    let leaf = prop_oneof![
        any::<i64>().prop_map(|n| scalar("integer", n.into())),
        (-1e9..1e9).prop_map(|n: f64| scalar("number", n.into())),
        any::<bool>().prop_map(|b| scalar("boolean", b.into())),
        "[0-9]{0,4}|true|null|\\[\\]|\\PC{0,8}".prop_map(|s| scalar("string", s.into())),
    ];
    (leaf, any::<bool>()).prop_map(quoted).prop_recursive(4, 24, 3, move |inner| {
        let list = inner.clone().prop_map(|(schema, value, sent)| {
            (json!({"type": "array", "items": schema}), json!([value, value]), json!([sent, value]))
        });
        let object = (inner.clone(), inner).prop_map(|(a, b)| {
            let schema = json!({"type": "object", "properties": {"a": a.0, "b/~": b.0}});
            (schema, json!({"a": a.1, "b/~": b.1}), json!({"a": a.2, "b/~": b.2}))
        });
        (prop_oneof![list, object], any::<bool>()).prop_map(quoted)
    })
}

proptest! {
    #![proptest_config(Config {
        cases: 128,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn valid_arguments_pass_unchanged((property, value, _) in case()) {
        let bound = with_x(&property).bind(json!({"x": value})).unwrap();
        prop_assert_eq!(bound.value, json!({"x": value}));
        prop_assert!(bound.repairs.is_empty());
    }

    #[test]
    fn quoting_is_undone_and_recorded((property, value, sent) in case()) {
        let bound = with_x(&property).bind(json!({"x": sent}).to_string().into()).unwrap();
        prop_assert_eq!(bound.repairs.is_empty(), sent == value);
        prop_assert_eq!(bound.value, json!({"x": value}));
    }

    #[test]
    fn truncated_text_is_never_completed((property, value, _) in case(), cut: prop::sample::Index) {
        let text = json!({"x": value}).to_string();
        let kept: String = text.chars().take(1 + cut.index(text.chars().count() - 1)).collect();
        prop_assert!(with_x(&property).bind(kept.into()).is_err());
    }
}
