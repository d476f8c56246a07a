//! Taking our own keywords out of a schema before it is shown to a model.

use serde_json::{Map, Value};

/// Keywords whose value is a schema, or a list of them.
const SUBSCHEMAS: [&str; 16] = [
    "additionalItems",
    "additionalProperties",
    "allOf",
    "anyOf",
    "contains",
    "contentSchema",
    "else",
    "if",
    "items",
    "not",
    "oneOf",
    "prefixItems",
    "propertyNames",
    "then",
    "unevaluatedItems",
    "unevaluatedProperties",
];

/// Keywords whose value maps names to schemas.
const NAMED_SUBSCHEMAS: [&str; 6] =
    ["$defs", "definitions", "dependencies", "dependentSchemas", "patternProperties", "properties"];

/// `schema` without its `x-` keys, which some vendors refuse. Properties and data so named stay.
pub(crate) fn without_extensions(schema: &Value) -> Value {
    let mut schema = schema.clone();
    edit_subschemas(&mut schema, &|keywords| keywords.retain(|key, _| !key.starts_with("x-")));
    schema
}

/// Calls `edit` with the keywords of `schema`, and of every schema within it.
pub(crate) fn edit_subschemas(schema: &mut Value, edit: &dyn Fn(&mut Map<String, Value>)) {
    match schema {
        Value::Array(schemas) => schemas.iter_mut().for_each(|it| edit_subschemas(it, edit)),
        Value::Object(keywords) => {
            edit(keywords);
            for (keyword, value) in keywords {
                if SUBSCHEMAS.contains(&keyword.as_str()) {
                    edit_subschemas(value, edit);
                } else if NAMED_SUBSCHEMAS.contains(&keyword.as_str()) {
                    let schemas = value.as_object_mut().into_iter().flat_map(Map::values_mut);
                    schemas.for_each(|it| edit_subschemas(it, edit));
                }
            }
        }
        _ => {}
    }
}
