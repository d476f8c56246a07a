//! Reading a schema document into [`Node`]s.

use std::collections::HashMap;

use jsonschema::{JsonType, JsonTypeSet};
use percent_encoding::percent_decode_str;
use serde_json::{Map, Number, Value};

use super::{Id, Node};
use crate::arguments::SchemaFault;
use crate::arguments::nullable::NULLABLE;
use crate::arguments::pattern::Pattern;

const SENSITIVE: &str = "x-sensitive";
const CLAMP: &str = "x-clamp";
const FILL: &str = "x-fill";

/// Every subschema that `root` reaches, itself first.
pub(super) fn nodes(root: &Value) -> Result<Vec<Node>, SchemaFault> {
    let mut reader = Reader { root, ids: HashMap::new(), queue: Vec::new(), opaque: None };
    reader.id("#".into(), root);
    let mut nodes = Vec::new();
    while let Some((pointer, schema)) = reader.queue.get(nodes.len()).cloned() {
        let node = reader.node(&pointer, schema);
        nodes.push(node.map_err(|why| SchemaFault::at(&pointer, why))?);
    }
    if let Some(keyword) = reader.opaque
        && root.to_string().contains(SENSITIVE)
    {
        let message = format!(
            "`{SENSITIVE}` can't be followed through {keyword}; \
             refer to subschemas as `$ref: \"#/$defs/NAME\"`"
        );
        return Err(SchemaFault::at("#", message));
    }

    Ok(nodes)
}

/// Numbers subschemas as it meets them, and reads each once.
struct Reader<'a> {
    root: &'a Value,
    ids: HashMap<String, Id>,
    queue: Vec<(String, &'a Value)>,
    /// A keyword that hides from us which subschema applies.
    opaque: Option<String>,
}

impl<'a> Reader<'a> {
    fn id(&mut self, pointer: String, schema: &'a Value) -> Id {
        *self.ids.entry(pointer).or_insert_with_key(|pointer| {
            self.queue.push((pointer.clone(), schema));
            self.queue.len() - 1
        })
    }

    /// The subschemas under a keyword that holds one, or a list.
    fn list(&mut self, pointer: String, value: &'a Value) -> Vec<Id> {
        match value {
            Value::Array(items) => items
                .iter()
                .enumerate()
                .map(|(i, v)| self.id(format!("{pointer}/{i}"), v))
                .collect(),
            _ => vec![self.id(pointer, value)],
        }
    }

    /// The subschemas under a keyword that maps names to them.
    fn named(&mut self, pointer: &str, value: &'a Value) -> Vec<(String, Id)> {
        let entries = value.as_object().into_iter().flatten();
        entries
            .map(|(name, schema)| {
                let escaped = name.replace('~', "~0").replace('/', "~1");
                (name.clone(), self.id(format!("{pointer}/{escaped}"), schema))
            })
            .collect()
    }

    fn follow(&mut self, reference: &Value) -> Option<Id> {
        let pointer = percent_decode_str(reference.as_str()?).decode_utf8().ok()?;
        let schema = self.root.pointer(pointer.strip_prefix('#')?)?;
        Some(self.id(pointer.into_owned(), schema))
    }

    fn node(&mut self, pointer: &str, schema: &'a Value) -> Result<Node, String> {
        let mut node =
            Node { pointer: pointer.into(), bare: schema.is_boolean(), ..Node::default() };
        let Some(schema) = schema.as_object() else { return Ok(node) };
        node.types = types(schema);
        node.listed = schema.contains_key("const") || schema.contains_key("enum");
        node.fallback = schema.get("const").or(schema.get("default")).cloned();
        node.has_default = schema.contains_key("default");
        node.fills = schema.get(FILL).and_then(Value::as_bool);
        if schema.get(NULLABLE) == Some(&Value::Bool(true))
            && let Some(written) = schema.get("anyOf").and_then(|branches| branches.get(0))
        {
            node.unless_null = Some(self.id(format!("{pointer}/anyOf/0"), written));
        }

        for (keyword, value) in schema {
            let at = || format!("{pointer}/{keyword}");
            match keyword.as_str() {
                "properties" => node.properties = self.named(&at(), value),
                "patternProperties" => {
                    for (pattern, id) in self.named(&at(), value) {
                        let matcher = Pattern::new(&pattern.into());
                        node.patterns.push((matcher.map_err(|error| error.to_string())?, id));
                    }
                }
                "additionalProperties" => node.other_properties = Some(self.id(at(), value)),
                "required" => {
                    let names = value.as_array().into_iter().flatten().filter_map(Value::as_str);
                    node.required = names.map(String::from).collect();
                }
                "prefixItems" | "items" if value.is_array() => {
                    node.first_items = self.list(at(), value);
                }
                "items" | "additionalItems" => node.other_items = Some(self.id(at(), value)),
                "allOf" => node.all.extend(self.list(at(), value)),
                "anyOf" | "oneOf" => node.choices.push(self.list(at(), value)),
                "if" | "then" | "else" | "not" | "contentSchema" => {
                    node.maybe.push(self.id(at(), value));
                }
                "dependentSchemas" | "dependencies" => {
                    node.maybe.extend(self.named(&at(), value).into_iter().map(|(_, id)| id));
                }
                "contains" | "unevaluatedItems" | "unevaluatedProperties" => {
                    node.maybe_members.push(self.id(at(), value));
                }
                // Keys can't be masked one by one, so the whole object is.
                "propertyNames" => node.maybe.push(self.id(at(), value)),
                "$ref" => match self.follow(value) {
                    Some(id) => node.all.push(id),
                    None => self.opaque = Some(format!("`$ref: {value}`")),
                },
                "$dynamicRef" | "$recursiveRef" => self.opaque = Some(format!("`{keyword}`")),
                "$id" if pointer != "#" => self.opaque = Some("a nested `$id`".into()),
                SENSITIVE => node.sensitive = flag(keyword, value)?,
                CLAMP if flag(keyword, value)? => node.clamp = bounds(schema, node.types)?,
                CLAMP => {}
                other => check_spelling(other)?,
            }
        }
        Ok(node)
    }
}

fn types(schema: &Map<String, Value>) -> Option<JsonTypeSet> {
    let listed =
        |value: &'_ Value| value.as_array().cloned().unwrap_or_else(|| vec![value.clone()]);
    let types: Vec<JsonType> = if let Some(names) = schema.get("type") {
        listed(names).iter().filter_map(|name| name.as_str()?.parse().ok()).collect()
    } else if let Some(value) = schema.get("const") {
        vec![value.into()]
    } else {
        schema.get("enum")?.as_array()?.iter().map(JsonType::from).collect()
    };
    Some(types.into_iter().fold(JsonTypeSet::empty(), JsonTypeSet::insert))
}

fn flag(keyword: &str, value: &Value) -> Result<bool, String> {
    value.as_bool().ok_or_else(|| format!("`{keyword}` must be true or false, not {value}"))
}

/// Other `x-` keys are the author's own, but a misspelt one of ours would silently do nothing.
fn check_spelling(keyword: &str) -> Result<(), String> {
    let lower = keyword.to_lowercase();
    let near = |ours: &&str| lower.starts_with('x') && strsim::osa_distance(&lower, ours) <= 1;
    match [SENSITIVE, CLAMP].into_iter().find(near) {
        Some(ours) => Err(format!("unknown key `{keyword}`; did you mean `{ours}`?")),
        None => Ok(()),
    }
}

fn bounds(
    schema: &Map<String, Value>,
    types: Option<JsonTypeSet>,
) -> Result<(Option<Number>, Option<Number>), String> {
    let whole =
        types.is_some_and(|t| t.contains(JsonType::Integer) && !t.contains(JsonType::Number));
    // An exclusive bound has a nearest value only among integers.
    let bound = |inclusive: &str, exclusive: &str, inward: i64| {
        let stepped = || schema.get(exclusive).filter(|_| whole)?.as_i64()?.checked_add(inward);
        schema
            .get(inclusive)
            .and_then(Value::as_number)
            .cloned()
            .or_else(|| stepped().map(Into::into))
    };
    match (bound("minimum", "exclusiveMinimum", 1), bound("maximum", "exclusiveMaximum", -1)) {
        (None, None) => Err(format!("`{CLAMP}` needs a `minimum` or a `maximum` beside it")),
        bounds => Ok(bounds),
    }
}
