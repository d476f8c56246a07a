//! What can't be adapted for a vendor, or only at a loss.

use std::collections::HashSet;

use serde_json::{Map, Value};

use super::{MAX_DESCRIPTION, Reader, names_latest_draft, parameters, top};
use crate::arguments::SchemaFault;

pub(crate) fn description_warning(description: &str) -> Option<String> {
    let length = description.chars().count();
    (length > MAX_DESCRIPTION).then(|| {
        format!(
            "it has {length} characters, and OpenAI on Azure takes {MAX_DESCRIPTION}; `tools` moves \
             the rest into the parameters, but an MCP client may not; shorten it"
        )
    })
}

/// About a skill's `parameters`.
pub(crate) fn warnings(source: &Value) -> Vec<SchemaFault> {
    let shown = Value::Object(parameters(source, Reader::Openai));
    let mut found = Vec::new();
    let mut note = |path: &[&str], message| {
        found.push(SchemaFault { path: path.iter().map(|&key| key.into()).collect(), message });
    };
    let names = shown["properties"].as_object().into_iter().flat_map(Map::keys);
    for name in names.filter(|name| !top::is_plain_name(name)) {
        let message = format!(
            "Anthropic takes only names of up to 64 ASCII letters, digits, `_`, `.` and `-`, so \
             there and over MCP `{name}` is only described, and a model may miss it; rename it"
        );
        note(&["properties", name], message);
    }
    if names_latest_draft(source) && source.get("allOf").is_some() {
        let message = "Anthropic and OpenAI refuse `allOf` at the top, and MCP keeps it there \
                       when `$schema` names 2020-12; remove `$schema` to have it merged";
        note(&["allOf"], message.into());
    }
    let definitions = shown["$defs"].as_object().into_iter().flat_map(Map::keys);
    let targets = definitions.map(|name| format!("#/$defs/{name}"));
    let mut targets = std::iter::once("#".to_owned()).chain(targets);
    if let Some((target, name)) =
        targets.find_map(|it| Some((it.clone(), required_loop(&shown, &it)?)))
    {
        let message = format!(
            "the required `{name}` leads back to `{target}`, and Gemini takes such a `$ref` only \
             within a list or an optional property; make it optional"
        );
        note(&[], message);
    }
    found
}

/// The property through which `target` leads back to itself, with none on the way optional.
fn required_loop<'a>(root: &'a Value, target: &str) -> Option<&'a str> {
    let resolve = |reference: &str| root.pointer(reference.strip_prefix('#')?);
    let (mut pending, mut seen) = (vec![(resolve(target)?, None)], HashSet::new());
    while let Some((schema, through)) = pending.pop() {
        match schema["$ref"].as_str() {
            Some(reference) if reference == target => return through,
            Some(reference) if seen.insert(reference) => {
                pending.extend(resolve(reference).map(|it| (it, through)));
            }
            _ => {}
        }
        let list = |keyword: &str| schema[keyword].as_array().into_iter().flatten();
        let parts = ["allOf", "anyOf", "oneOf"].into_iter().flat_map(list);
        pending.extend(parts.map(|part| (part, through)));
        let required = list("required").filter_map(Value::as_str);
        pending.extend(required.map(|name| (&schema["properties"][name], Some(name))));
    }
    None
}
