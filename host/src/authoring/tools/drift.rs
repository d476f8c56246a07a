//! Where what a manifest says of a set's tools has parted from what the code says.

use std::collections::BTreeSet;

use serde_json::Value;

use super::Tools;
use crate::arguments::is_filled;
use crate::bundle::GENERATED_TOOLS;
use crate::catalog::Skill;
use crate::problem::{Problem, Severity};
use crate::text;

/// There is none for a set whose tools are all written by hand.
pub(crate) fn drift(set: &Skill) -> Vec<Problem> {
    let Some(Tools(found)) = set.folder.as_deref().and_then(Tools::recorded) else {
        return Vec::new();
    };
    let mut problems = Vec::new();
    for tool in set.tools() {
        let name = tool.name();
        let Some(code) = found.get(name) else {
            let advice = match text::nearest(name, found.keys().map(|it| it.as_str())) {
                Some(nearest) => format!("did you mean `{nearest}`?"),
                None => "remove it, or define it and run `skillhost build`".to_owned(),
            };
            let message = format!("tools.{name}: {GENERATED_TOOLS} has no such tool; {advice}");
            problems.push(tool.problem(&[], message));
            continue;
        };
        for difference in differences(&tool.manifest.parameters, &code["parameters"]) {
            let message = format!("tools.{name}.parameters: {difference}; make the two agree");
            let problem = tool.problem(&["parameters"], message);
            problems.push(Problem { severity: Severity::Warning, ..problem });
        }
    }
    problems
}

/// A manifest may be stricter than the code, but must let nothing through that the code cannot take.
fn differences(written: &Value, code: &Value) -> Vec<String> {
    let mut found = Vec::new();
    let is_required = |schema: &Value, name: &str| {
        schema["required"].as_array().is_some_and(|names| names.iter().any(|it| it == name))
    };
    for (name, ours) in written["properties"].as_object().into_iter().flatten() {
        let Some(theirs) = code["properties"].get(name) else {
            found.extend(code.get("properties").map(|_| format!("the code takes no `{name}`")));
            continue;
        };
        if let Some((allowed, taken)) = types(ours).zip(types(theirs)) {
            let is_taken = |it| taken.contains(it) || it == "integer" && taken.contains("number");
            let untaken = allowed.into_iter().filter(|it| !is_taken(*it));
            found.extend(untaken.map(|it| format!("the code does not take `{name}` as {it}")));
        }
    }
    for name in code["required"].as_array().into_iter().flatten().filter_map(Value::as_str) {
        if !is_required(written, name) && !is_filled(&written["properties"][name]) {
            found.push(format!("the code requires `{name}`"));
        }
    }
    let is_sensitive = |schema: &Value| schema.to_string().contains(r#""x-sensitive":true"#);
    for (name, theirs) in code["properties"].as_object().into_iter().flatten() {
        if is_sensitive(theirs) && !is_sensitive(&written["properties"][name]) {
            found.push(format!("the code marks `{name}` as sensitive, and here it is not masked"));
        }
    }
    found
}

/// `None` if the schema does not name them all.
fn types(schema: &Value) -> Option<BTreeSet<&str>> {
    match (&schema["type"], &schema["anyOf"]) {
        (Value::String(one), _) => Some([one.as_str()].into()),
        (Value::Array(several), _) => several.iter().map(Value::as_str).collect(),
        (_, Value::Array(choices)) => {
            let each: Option<Vec<_>> = choices.iter().map(types).collect();
            Some(each?.into_iter().flatten().collect())
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_manifest_may_only_be_stricter() {
        let read = |text: &str| serde_yaml::from_str::<Value>(text).unwrap();
        let code = read(
            "{required: [a], properties: {a: {type: number}, b: {anyOf: [{type: string}, \
             {type: 'null'}]}}}",
        );
        for (written, expected) in [
            ("{required: [a, b], properties: {a: {type: integer}, b: {type: string}}}", None),
            ("{properties: {a: {const: 1}}}", None),
            ("{properties: {a: {type: number}}}", Some("the code requires `a`")),
            ("{required: [a], properties: {c: {}}}", Some("the code takes no `c`")),
            (
                "{required: [a], properties: {b: {type: [string, array]}}}",
                Some("the code does not take `b` as array"),
            ),
        ] {
            assert_eq!(differences(&read(written), &code), Vec::from_iter(expected), "{written}");
        }
        let code = read("{properties: {pin: {x-sensitive: true}}}");
        assert_eq!(differences(&code, &code), [""; 0]);
        assert!(differences(&read("{properties: {pin: {}}}"), &code)[0].contains("not masked"));
    }
}
