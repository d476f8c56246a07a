//! What a schema does that its author may not expect.

use std::collections::HashSet;

use serde_json::{Map, Value};

use super::formats::FORMATS;
use super::pattern::syntax;
use super::shape::{Id, Node, Shape};
use super::{Schema, SchemaFault, walk};

/// Patterns and formats that don't say what they seem to.
pub(crate) fn misleading(source: &Value) -> Vec<SchemaFault> {
    let mut found = Vec::new();
    for (path, schema) in walk::subschemas(source) {
        let mut note = |keyword: &str, message: Option<String>| {
            let path = [&path[..], &[keyword.to_owned()]].concat();
            found.extend(message.map(|message| SchemaFault { path, message }));
        };
        note("pattern", schema["pattern"].as_str().and_then(pattern));
        for key in schema["patternProperties"].as_object().into_iter().flat_map(Map::keys) {
            note("patternProperties", pattern(key));
        }
        note("format", schema["format"].as_str().and_then(format));
    }
    found
}

fn pattern(written: &str) -> Option<String> {
    match syntax::read(written) {
        Ok(reading) => reading.false_friend.map(|text| {
            format!("to JavaScript `{text}` is plain text, as it is here; spell out what is meant")
        }),
        Err(why) => Some(format!(
            "`{written}` is not JavaScript's syntax ({why}), and is read as Rust's; rewrite it"
        )),
    }
}

fn format(written: &str) -> Option<String> {
    let letters = |name: &str| name.to_lowercase().replace(['-', '_', ' '], "");
    let spelt = if written == "url" { "uri".to_owned() } else { letters(written) };
    let meant = FORMATS.iter().find(|it| letters(it.name) == spelt && it.name != written)?;
    Some(format!("`{written}` is not enforced; did you mean `{}`?", meant.name))
}

/// The constants that a caller seems free to leave out, and is not.
pub(crate) fn optional_constants(schema: &Schema) -> Vec<SchemaFault> {
    let shape = &schema.shape;
    let (mut found, mut seen) = (Vec::new(), HashSet::new());
    // Each subschema comes with what those around it require of the same value.
    let mut pending: Vec<(Id, Vec<&String>)> = vec![(0, Vec::new())];
    while let Some((id, mut required)) = pending.pop() {
        let node = &shape[id];
        if node.fills == Some(false) || !seen.insert(id) {
            continue;
        }
        add_required(shape, node, &mut required);
        for (name, id) in node.properties.iter().filter(|(name, _)| !required.contains(&name)) {
            let parts = shape.inherited(&shape[*id]);
            if parts.iter().all(|part| part.fills.is_none() && !part.has_default)
                && let Some(value) = parts.iter().find_map(|part| part.fallback.as_ref())
            {
                let message = format!(
                    "`{name}` is optional, but its `const` is filled in, so it is always {value}; \
                     add `x-fill: false` to let it be absent, or `x-fill: true` to keep this"
                );
                found.push(SchemaFault::at(&shape[*id].pointer, message));
            }
        }
        let peers = node.all.iter().chain(node.choices.iter().flatten());
        pending.extend(peers.map(|&id| (id, required.clone())));
        pending.extend(node.members().map(|id| (id, Vec::new())));
    }
    found
}

fn add_required<'a>(shape: &'a Shape, node: &'a Node, required: &mut Vec<&'a String>) {
    required.extend(&node.required);
    node.all.iter().for_each(|&id| add_required(shape, &shape[id], required));
}
