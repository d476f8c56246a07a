//! Vendors' rules for the top of a tool's parameters.

use serde_json::{Map, Value, json};

use super::HEADER;
use super::rewrite::describe;
use crate::arguments::pattern::insert_pattern;
use crate::arguments::pattern::syntax::SYNTAX;
use crate::arguments::walk::edit_subschemas;

/// At the top of one tool's schema, any of these makes OpenAI or Anthropic refuse the whole request.
const NOT_AT_THE_TOP: [&str; 7] = ["$ref", "allOf", "anyOf", "oneOf", "enum", "const", "not"];

/// Makes `top` an object with a list of properties, whatever it is combined from.
pub(super) fn flatten(top: &mut Map<String, Value>, keeps_all_of: bool) {
    let source = Value::Object(top.clone());
    let banned = NOT_AT_THE_TOP.iter().filter(|&&keyword| !keeps_all_of || keyword != "allOf");
    let rules: Map<_, _> = banned.filter_map(|&it| top.shift_remove_entry(it)).collect();

    let mut merged = Merged::default();
    merged.add(&source, &source, true);
    let mut properties = merged.properties();
    // Gemini refuses to require what is not declared.
    for name in merged.required.iter().filter_map(|name| name.as_str()) {
        let other = source.get("additionalProperties").filter(|it| it.is_object());
        let other = other.filter(|_| source.get("patternProperties").is_none());
        properties.entry(name).or_insert_with(|| other.cloned().unwrap_or_else(|| json!({})));
    }
    top.insert("type".into(), "object".into());
    top.insert("properties".into(), properties.into());
    if !merged.required.is_empty() {
        top.insert("required".into(), json!(merged.required));
    }
    if rules.keys().any(|keyword| keyword != "$ref") {
        describe(top, &format!("The arguments must also fit {}", Value::Object(rules)));
    }
}

/// Anthropic's rule for the name of a parameter.
pub(super) fn is_plain_name(name: &str) -> bool {
    (1..=64).contains(&name.len())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c))
}

/// Declares each property with another name by a pattern that matches that name alone.
pub(super) fn set_aside_odd_names(top: &mut Map<String, Value>) {
    let Some(Value::Object(properties)) = top.get_mut("properties") else { return };
    let (plain, odd): (Map<_, _>, Map<_, _>) =
        std::mem::take(properties).into_iter().partition(|(name, _)| is_plain_name(name));
    *properties = plain;
    for (name, mut schema) in odd {
        let mut verb = "may";
        if let Some(Value::Array(required)) = top.get_mut("required")
            && let Some(at) = required.iter().position(|it| *it == name)
        {
            required.remove(at);
            verb = "must";
        }
        edit_subschemas(&mut schema, &|keywords| _ = keywords.shift_remove(HEADER));
        describe(top, &format!("The arguments {verb} also have the key {}: {schema}", json!(name)));
        let escape = |c| SYNTAX.contains(c).then_some('\\').into_iter().chain([c]);
        let pattern = format!("^{}$", name.chars().flat_map(escape).collect::<String>());
        if let Value::Object(keyed) = top.entry("patternProperties").or_insert_with(|| json!({})) {
            insert_pattern(keyed, pattern, schema);
        }
    }
}

/// The properties of a schema and of those that it combines.
#[derive(Default)]
struct Merged<'a> {
    /// Each property, with the different schemas that it was given.
    forms: Map<String, Value>,
    required: Vec<&'a Value>,
    seen: Vec<&'a Value>,
}

impl<'a> Merged<'a> {
    /// `always` says whether every call must fit `schema`, or only those of one branch.
    fn add(&mut self, root: &'a Value, schema: &'a Value, always: bool) {
        if self.seen.iter().any(|&seen| std::ptr::eq(seen, schema)) {
            return;
        }
        self.seen.push(schema);
        let list = |keyword: &str| schema[keyword].as_array().into_iter().flatten();

        for (name, form) in schema["properties"].as_object().into_iter().flatten() {
            // What the top says of a property is complete; a branch only narrows it.
            let settled = !std::ptr::eq(schema, root) && root["properties"].get(name).is_some();
            if let Value::Array(forms) = self.forms.entry(name).or_insert_with(|| json!([]))
                && !settled
                && !forms.contains(form)
            {
                forms.push(form.clone());
            }
        }
        for name in list("required").filter(|_| always) {
            if !self.required.contains(&name) {
                self.required.push(name);
            }
        }
        let target = schema["$ref"].as_str().and_then(|to| root.pointer(to.strip_prefix('#')?));
        target.into_iter().chain(list("allOf")).for_each(|part| self.add(root, part, always));
        list("anyOf").chain(list("oneOf")).for_each(|branch| self.add(root, branch, false));
    }

    fn properties(&self) -> Map<String, Value> {
        let schema = |forms: &Value| match forms.as_array().map(Vec::as_slice) {
            Some([only]) => only.clone(),
            _ => json!({"anyOf": forms}),
        };
        self.forms.iter().map(|(name, forms)| (name.clone(), schema(forms))).collect()
    }
}
