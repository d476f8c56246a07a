//! What a check may cost.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use super::{MASK, Schema};

const TOO_COSTLY: &str = "too much work";

fn matching(pattern: &str) -> Schema {
    Schema::compile(&json!({"properties": {"x": {"pattern": pattern}}})).unwrap()
}

#[test]
fn look_arounds_and_back_references_work() {
    let long = "word ".repeat(20_000);
    for (pattern, fits, misfit) in [
        (r"^((?!\s\s)\w+\s?)*$", "Ada Lovelace", &*format!("{}!", "a".repeat(200))),
        (r"^(?=.*\d)(?=.*[a-z]).{8,}$", "passw0rd", "password"),
        (r"^((?!secret).)*$", &long, "a secret"),
        (r"(?<!\$)\b\d+$", "é 12", "$12"),
        (r"^(\w)\w*\1$", "level", "lever"),
        (r"^\p{L}{2,100}$", "艾达", "a1"),
    ] {
        let schema = matching(pattern);
        assert!(schema.bind(json!({"x": fits})).is_ok(), "{pattern}");
        let message = schema.bind(json!({"x": misfit})).unwrap_err().message;
        assert_eq!(message, format!("`x` does not match \"{pattern}\""));
    }
}

#[test]
fn a_check_that_would_take_too_long_is_refused_even_under_not() {
    let long = "a".repeat(20_000);
    let item = json!({"anyOf": vec![json!({"minimum": 0, "maximum": -1}); 2_000]});
    let costly = [
        (json!({"pattern": "(?=.*x)"}), json!(long)),
        (json!({"pattern": r"^(a*)*\1b"}), json!(long)),
        (json!({"patternProperties": {"(?=.*x)": false}}), json!({&long: 1})),
        (json!({"contains": item}), json!(vec![1; 5_000])),
    ];
    for (part, value) in costly {
        let schema = Schema::compile(&json!({"properties": {"x": {"not": part}}})).unwrap();
        let message = schema.check(&json!({"x": value})).unwrap_err();
        assert!(message.contains(TOO_COSTLY), "{message}");
        assert_eq!(schema.check(&json!({})), Ok(()));
    }
}

#[test]
fn arguments_that_cannot_be_checked_are_refused_and_masked_whole() {
    let properties = json!({"x": {"pattern": "(?=.*x)"}, "pin": {"x-sensitive": true}});
    let schema = Schema::compile(&json!({"properties": properties})).unwrap();
    let sent = json!({"x": "a".repeat(20_000), "pin": "4321"});
    assert!(schema.bind(sent.clone()).unwrap_err().message.contains(TOO_COSTLY));
    let (masked, literals) = schema.mask(&sent);
    assert_eq!(masked, MASK);
    assert!(literals.contains(&"4321".to_owned()));
}

#[test]
fn the_largest_arguments_can_be_repaired() {
    let schema = json!({"properties": {"x": {"items": {"type": "integer"}, "uniqueItems": true}}});
    let quoted = Vec::from_iter((0..100_000).map(|n| n.to_string()));
    let bound = Schema::compile(&schema).unwrap().bind(json!({"x": quoted})).unwrap();
    assert_eq!(bound.value["x"][99_999], 99_999);
}

#[test]
fn a_guest_may_not_have_huge_patterns_compiled() {
    let with = |count| json!({"anyOf": vec![json!({"pattern": "^.{1,1000}$"}); count]});
    assert!(Schema::compile_for_guest(&with(2)).is_ok());
    assert!(Schema::compile_for_guest(&with(100)).unwrap_err().message.contains("too large"));
}

fn patterns() -> impl Strategy<Value = String> {
    let atoms = ["a", "é", ".", r"\w", r"\s", "[^a]", "^", "$", "(?<=a)", "(?<!é.)"];
    prop::sample::select(atoms.to_vec()).prop_map(String::from).prop_recursive(4, 16, 2, |inner| {
        let forms = ["AB", "(A|B)", "(aA)*B", "(A.){1,2}B", "(.A)+?B", "(?=A)B", "(?!A)B"];
        (prop::sample::select(forms.to_vec()), inner.clone(), inner)
            .prop_map(|(form, a, b)| form.replace('A', &a).replace('B', &b))
    })
}

proptest! {
    #![proptest_config(Config {
        rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::with_cases(200)
    })]

    #[test]
    fn a_costly_pattern_means_what_the_validator_says(
        pattern in patterns(),
        texts in prop::collection::vec("[aé b\n]{0,6}", 16),
    ) {
        let source = json!({"pattern": format!("(?!x){pattern}")});
        let (ours, theirs) = (Schema::compile(&source), jsonschema::validator_for(&source));
        let (ours, theirs) = (ours.unwrap(), theirs.unwrap());
        for text in texts.into_iter().map(Value::from) {
            prop_assert_eq!(ours.check(&text).is_ok(), theirs.is_valid(&text), "{}", text);
        }
    }
}
