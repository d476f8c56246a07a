use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;

use super::*;

#[test]
fn a_flaw_is_what_reading_would_change_or_refuse() {
    let deep = "[".repeat(101);
    let cases: [(Option<Flaw>, &[&str]); 5] = [
        (None, &["18446744073709551615", "-9223372036854775808", "9007199254740993", "-0"]),
        (
            Some(Flaw::Rounded),
            &[
                "30000000000000000007",
                "18446744073709551616",
                "-9223372036854775809",
                "100000000000000000000000",
                "9007199254740993.0",
                "9.007199254740993e15",
                "99999999999999.99",
                "70368744177664.09",
                "1.0000000000000001",
                "0.1234567890123456789",
                "1e-400",
            ],
        ),
        (Some(Flaw::NotFinite), &["1e400", "-1E+400", "NaN", "-Infinity"]),
        (
            Some(Flaw::LoneSurrogate),
            &[r#""ab\ud83d""#, r#""\uDE00\uD83D""#, r#""\ud83d\n""#, r#"{"\\\ud83d": 1}"#],
        ),
        (Some(Flaw::TooDeep), &[deep.as_str()]),
    ];
    let sound: &[&str] = &[
        "100000000000000000000",
        "73786976294838210000",
        "0.10000000000000001",
        "19.990000000000000000000",
        "0.0e-999",
        "5e-324",
        "1e23",
        r#""30000000000000000007 \" NaN""#,
        r#""\uD83D\ude00 \\ud83d 😀""#,
    ];
    for (expected, texts) in cases.into_iter().chain([(None, sound)]) {
        for text in texts {
            let found = flaws(&format!("[true, {text}]")).next();
            assert_eq!(found.map(|(_, flaw)| flaw), expected, "{text}");
        }
    }
}

#[test]
fn only_a_flawed_value_under_a_key_becomes_text() {
    let text = r#"[{"\u0061": {"a": [1e400]}, "b": "\ud83d"}, {"a": {"n": 1}}, {"a": "\ud83d"}]"#;
    let read: Value = well_formed(&quote_flawed(text, &["a"], 2)).parse().unwrap();
    let first = json!({"a": r#"{"a": [1e400]}"#, "b": "\u{fffd}"});
    assert_eq!(read, json!([first, {"a": {"n": 1}}, {"a": r#""\ud83d""#}]));
    assert_eq!(quote_flawed(text, &["a"], 1), text);
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn every_double_passes_as_programs_write_it(bits: u64) {
        let double = f64::from_bits(bits);
        prop_assume!(double.is_finite());
        for text in [json!(double).to_string(), format!("{double:.16e}")] {
            prop_assert_eq!(exact(&text), Some(json!(double)), "{}", text);
        }
    }

    #[test]
    fn any_text_can_be_looked_at(text in r#"([\[\]{}:," \\é1]|"a":|\\ud83d|1e400){0,24}"#) {
        let quoted = quote_flawed(&text, &["a"], 3);
        prop_assert!(is_flawed(&text) || quoted == text);
        prop_assert!(flaws::lone_surrogates(&well_formed(&text)).next().is_none());
    }
}
