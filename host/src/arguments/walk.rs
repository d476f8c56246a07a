//! Every subschema of a schema.
//!
//! An unknown keyword is taken to hold schemas, since a `$ref` can make one of any part.

use serde_json::{Map, Value};

/// Keywords whose value is data, which may look like a schema.
const DATA: [&str; 5] = ["const", "default", "enum", "example", "examples"];

/// Keywords whose value maps names to schemas.
const NAMED: [&str; 6] =
    ["$defs", "definitions", "dependencies", "dependentSchemas", "patternProperties", "properties"];

/// Calls `edit` with the keywords of `schema`, and of every schema within it.
pub(crate) fn edit_subschemas(schema: &mut Value, edit: &dyn Fn(&mut Map<String, Value>)) {
    match schema {
        Value::Array(schemas) => schemas.iter_mut().for_each(|it| edit_subschemas(it, edit)),
        Value::Object(keywords) => edit_keywords(keywords, edit),
        _ => {}
    }
}

pub(super) fn edit_keywords(
    keywords: &mut Map<String, Value>,
    edit: &dyn Fn(&mut Map<String, Value>),
) {
    edit(keywords);
    for (keyword, value) in keywords {
        if NAMED.contains(&keyword.as_str()) {
            let schemas = value.as_object_mut().into_iter().flat_map(Map::values_mut);
            schemas.for_each(|it| edit_subschemas(it, edit));
        } else if !DATA.contains(&keyword.as_str()) {
            edit_subschemas(value, edit);
        }
    }
}

/// `root` and every schema within it, each with the keys that lead to it.
pub(super) fn subschemas(root: &Value) -> Vec<(Vec<String>, &Value)> {
    let (mut found, mut pending) = (Vec::new(), vec![(Vec::new(), root)]);
    while let Some((path, schema)) = pending.pop() {
        let below = |keys: &[&String]| path.iter().chain(keys.iter().copied()).cloned().collect();
        let items = schema.as_array().into_iter().flatten().enumerate();
        pending.extend(items.map(|(at, item)| (below(&[&at.to_string()]), item)));
        for (keyword, value) in schema.as_object().into_iter().flatten() {
            if NAMED.contains(&keyword.as_str()) {
                let named = value.as_object().into_iter().flatten();
                pending.extend(named.map(|(name, it)| (below(&[keyword, name]), it)));
            } else if !DATA.contains(&keyword.as_str()) {
                pending.push((below(&[keyword]), value));
            }
        }
        if schema.is_object() {
            found.push((path, schema));
        }
    }
    found.reverse();
    found
}
