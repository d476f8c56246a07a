//! Skills as the tools of a vendor's request.

use serde_json::{Map, Value, json};

use super::Format;
use crate::arguments::{edit_subschemas, without_extensions};
use crate::manifest::Manifest;

/// At the top of one tool's schema, any of these makes OpenAI or Anthropic refuse the whole request.
const NOT_AT_THE_TOP: [&str; 6] = ["$ref", "allOf", "anyOf", "oneOf", "enum", "not"];

pub(super) fn tools<'a>(format: Format, skills: impl Iterator<Item = &'a Manifest>) -> Value {
    let tools: Vec<Value> = skills.map(|manifest| tool(format, manifest)).collect();
    match format {
        Format::Gemini if !tools.is_empty() => json!([{"functionDeclarations": tools}]),
        _ => tools.into(),
    }
}

fn tool(format: Format, manifest: &Manifest) -> Value {
    let Manifest { name, description, .. } = manifest;
    let schema = portable(&manifest.parameters);
    // `strict` would forbid optional properties, and the Responses API turns it on unless told.
    match format {
        Format::Openai => json!({
            "type": "function",
            "function":
                {"name": name, "description": description, "parameters": schema, "strict": false},
        }),
        Format::OpenaiResponses => json!({
            "type": "function",
            "name": name,
            "description": description,
            "parameters": schema,
            "strict": false,
        }),
        Format::Anthropic => {
            json!({"name": name, "description": description, "input_schema": schema})
        }
        Format::Gemini => {
            json!({"name": name, "description": description, "parametersJsonSchema": schema})
        }
    }
}

/// `parameters` in a form that every vendor takes. It may allow more than the original, by which
/// calls are still validated.
pub(super) fn portable(parameters: &Value) -> Value {
    let mut source = without_extensions(parameters);
    // OpenAI refuses an array that says nothing of its items.
    edit_subschemas(&mut source, &|keywords| {
        let is_array = |kind: &Value| match kind {
            Value::Array(kinds) => kinds.iter().any(|kind| kind == "array"),
            kind => kind == "array",
        };
        if keywords.get("type").is_some_and(is_array) {
            keywords.entry("items").or_insert_with(|| json!({}));
        }
    });

    let mut top = source.as_object().cloned().unwrap_or_default();
    top.shift_remove("$schema");
    let rules: Map<String, Value> =
        NOT_AT_THE_TOP.iter().filter_map(|&keyword| top.shift_remove_entry(keyword)).collect();

    let mut merged = Merged::default();
    merged.add(&source, &source, true);
    top.insert("type".into(), "object".into());
    top.insert("properties".into(), merged.properties());
    if !merged.required.is_empty() {
        top.insert("required".into(), json!(merged.required));
    }
    // The model still gets to read the rules that a list of properties can't express.
    if rules.keys().any(|keyword| keyword != "$ref") {
        let said = top.get("description").and_then(Value::as_str).unwrap_or_default();
        let said = format!("{said} The arguments must also fit {}", Value::Object(rules));
        top.insert("description".into(), said.trim_start().into());
    }
    top.into()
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

    fn properties(&self) -> Value {
        let schema = |forms: &Value| match forms.as_array().map(Vec::as_slice) {
            Some([only]) => only.clone(),
            _ => json!({"anyOf": forms}),
        };
        self.forms.iter().map(|(name, forms)| (name.clone(), schema(forms))).collect()
    }
}
