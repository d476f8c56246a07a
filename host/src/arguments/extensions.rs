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
    fn strip(schema: &mut Value) {
        match schema {
            Value::Array(schemas) => schemas.iter_mut().for_each(strip),
            Value::Object(keywords) => keywords.retain(|keyword, value| {
                if SUBSCHEMAS.contains(&keyword.as_str()) {
                    strip(value);
                } else if NAMED_SUBSCHEMAS.contains(&keyword.as_str()) {
                    value.as_object_mut().into_iter().flat_map(Map::values_mut).for_each(strip);
                }
                !keyword.starts_with("x-")
            }),
            _ => {}
        }
    }
    let mut schema = schema.clone();
    strip(&mut schema);
    schema
}
