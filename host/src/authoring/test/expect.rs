//! Holding an outcome against what a case expects.

use serde::Deserialize;
use serde_json::Value;
use similar::TextDiff;

use crate::call::{ErrorKind, Failure};

#[derive(Deserialize)]
#[serde(from = "Value")]
pub(super) enum Expect {
    /// A subset of the result.
    Result(Value),
    /// `message` is a part of the failure's message or detail.
    Error { kind: ErrorKind, message: Option<String> },
}

impl From<Value> for Expect {
    fn from(written: Value) -> Self {
        #[derive(Deserialize)]
        #[serde(untagged, deny_unknown_fields)]
        enum Failing {
            Kind(ErrorKind),
            Keys { error: ErrorKind, message: Option<String> },
        }

        // serde would also read a kind from a map with that one key.
        let may_fail = written.is_string() || written.get("error").is_some();
        match Failing::deserialize(&written).ok().filter(|_| may_fail) {
            Some(Failing::Kind(kind)) => Self::Error { kind, message: None },
            Some(Failing::Keys { error, message }) => Self::Error { kind: error, message },
            None => Self::Result(written),
        }
    }
}

impl Expect {
    pub fn fault(&self, outcome: &Result<Value, Failure>) -> Option<String> {
        let wanted = match (self, outcome) {
            (Self::Result(expected), Ok(result)) => {
                return diff(expected, result).map(|diff| format!("the result differs:\n{diff}"));
            }
            (Self::Result(_), Err(_)) => "a result".to_owned(),
            (Self::Error { kind, message }, _) => {
                let part = message.as_deref().unwrap_or_default();
                if outcome.as_ref().is_err_and(|it| it.kind == *kind && told(it).contains(part)) {
                    return None;
                }
                message.as_ref().map_or(kind.to_string(), |part| format!("{kind} with {part:?}"))
            }
        };
        Some(match outcome {
            Ok(result) => format!("expected {wanted}, but got the result {result:#}"),
            Err(failure) => {
                format!("expected {wanted}, but got {}: {}", failure.kind, told(failure))
            }
        })
    }
}

fn told(failure: &Failure) -> String {
    match &failure.detail {
        Some(detail) => format!("{}\n{}", failure.message, detail.trim_end()),
        None => failure.message.clone(),
    }
}

pub(super) fn mentions(value: &Value, part: &str) -> bool {
    match value {
        Value::String(text) => text.contains(part),
        Value::Array(items) => items.iter().any(|item| mentions(item, part)),
        Value::Object(entries) => entries.values().any(|item| mentions(item, part)),
        _ => false,
    }
}

/// `None` if `expected` is a subset of `actual`.
pub(super) fn diff(expected: &Value, actual: &Value) -> Option<String> {
    let actual = narrowed(actual, expected);
    (actual != *expected).then(|| {
        let (expected, actual) = (format!("{expected:#}\n"), format!("{actual:#}\n"));
        let diff = TextDiff::from_lines(&expected, &actual);
        diff.unified_diff().header("expected", "actual").to_string().trim_end().to_owned()
    })
}

/// `actual` without the keys that `expected` is silent about.
fn narrowed(actual: &Value, expected: &Value) -> Value {
    match (actual, expected) {
        // Where a key is missing, the others show what it may be called.
        (Value::Object(all), Value::Object(wanted))
            if wanted.keys().all(|k| all.contains_key(k)) =>
        {
            wanted.iter().map(|(key, value)| (key.clone(), narrowed(&all[key], value))).collect()
        }
        (Value::Array(all), Value::Array(wanted)) => {
            let items = all.iter().enumerate();
            items.map(|(at, item)| narrowed(item, wanted.get(at).unwrap_or(item))).collect()
        }
        // Languages differ on whether to write 2 or 2.0.
        (Value::Number(a), Value::Number(b))
            if a.is_f64() != b.is_f64() && a.as_f64() == b.as_f64() =>
        {
            expected.clone()
        }
        _ => actual.clone(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn what_counts_as_a_subset() {
        for (expected, actual, holds) in [
            (json!({"a": {"b": 1}}), json!({"z": 0, "a": {"c": 2, "b": 1}}), true),
            (json!([{"a": 1}]), json!([{"a": 1, "b": 2}]), true),
            (json!(2), json!(2.0), true),
            (json!(2), json!("2"), false),
            (json!(9_007_199_254_740_993_u64), json!(9_007_199_254_740_992_u64), false),
            (json!({"a": null}), json!({}), false),
            (json!({}), json!([]), false),
            (json!([1]), json!([1, 2]), false),
            (json!([1, 2]), json!([1]), false),
            (json!([1, 2]), json!([2, 1]), false),
        ] {
            assert_eq!(diff(&expected, &actual).is_none(), holds, "{expected} in {actual}");
        }
    }

    #[test]
    fn only_a_known_kind_expects_an_error() {
        for (written, is_error) in [
            (json!("timeout"), true),
            (json!({"error": "crashed"}), true),
            (json!({"error": "skill_error", "message": "no"}), true),
            (json!("done"), false),
            (json!({"timeout": null}), false),
            (json!({"error": "none"}), false),
            (json!({"error": "timeout", "attempts": 3}), false),
        ] {
            let expect = Expect::from(written.clone());
            assert_eq!(matches!(expect, Expect::Error { .. }), is_error, "{written}");
        }
    }
}
