//! Hiding `x-sensitive` values, also in arguments that were sent wrongly.

use std::collections::BTreeSet;

use serde_json::Value;

use super::misnamed::{self, Likeness, Spelling};
use super::shape::{Node, Shape, Step};
use super::{MASK, Schema, check_depth, envelope};

pub(super) fn mask(schema: &Schema, value: &Value, likeness: Likeness) -> (Value, Vec<String>) {
    let mut value = match check_depth(value) {
        Ok(()) => value.clone(),
        Err(_) => return (MASK.into(), Vec::new()),
    };
    if value.is_string()
        && !schema.is_valid(&value)
        && let Ok(opened) = envelope::opened(value.clone())
    {
        value = opened;
    }
    let shape = &schema.shape;
    let mut masker = Masker { shape, valid: schema.is_valid(&value), hidden: Vec::new() };
    collect(misnamed::mask(shape, &mut value, likeness).into(), &mut masker.hidden);
    masker.visit(&shape.expand([0]), &mut value);
    masker.hidden.sort_unstable();
    masker.hidden.dedup();
    (value, masker.hidden)
}

/// For a value in which the sensitive parts cannot be found.
pub(super) fn whole(value: &Value) -> (Value, Vec<String>) {
    let mut hidden = Vec::new();
    collect(value.clone(), &mut hidden);
    (MASK.into(), hidden)
}

struct Masker<'a> {
    shape: &'a Shape,
    /// Whether the whole value fits its schema.
    valid: bool,
    hidden: Vec<String>,
}

impl<'a> Masker<'a> {
    fn visit(&mut self, nodes: &[&'a Node], value: &mut Value) {
        let shape = self.shape;
        if value.is_null() || !nodes.iter().any(|node| node.hides) {
            return;
        }
        let sensitive = nodes.iter().any(|node| node.sensitive);
        let in_properties = || nodes.iter().flat_map(|n| n.properties()).any(|id| shape[id].hides);
        let in_items = || nodes.iter().flat_map(|n| n.items()).any(|id| shape[id].hides);
        match value {
            Value::Object(map) if !sensitive && in_properties() => {
                for (key, member) in map {
                    let nodes = shape.descend(nodes, &Step::Key(key.clone()));
                    // In a refused call, a stray property may be the sensitive one misnamed.
                    if !self.valid && nodes.iter().all(|node| node.bare) {
                        *member = MASK.into();
                    }
                    self.visit(&nodes, member);
                }
            }
            Value::Array(items) if !sensitive && in_items() => {
                for (index, item) in items.iter_mut().enumerate() {
                    self.visit(&shape.descend(nodes, &Step::Index(index)), item);
                }
            }
            // Sensitive itself, or of a shape in which the sensitive part can't be found.
            _ => {
                let original = std::mem::replace(value, MASK.into());
                if !sensitive
                    && let Some(text) = original.as_str()
                    && let Ok(mut inner) = serde_json::from_str::<Value>(text)
                    && (inner.is_object() || inner.is_array())
                {
                    self.visit(nodes, &mut inner);
                }
                collect(original, &mut self.hidden);
            }
        }
    }
}

/// Masks each property, at any depth, that has one of these names in any letter case and with any
/// separators. Gives those that it met.
pub(crate) fn mask_named(
    value: &mut Value,
    names: &BTreeSet<String>,
    literals: &mut Vec<String>,
) -> Vec<String> {
    let names = Vec::from_iter(names.iter().map(|name| Spelling::of(name)));
    let mut met = Vec::new();
    let mut pending = Vec::from_iter((!names.is_empty()).then_some(value));
    while let Some(value) = pending.pop() {
        match value {
            Value::Array(items) => pending.extend(items),
            Value::Object(fields) => {
                for (key, field) in fields {
                    let spelling = Spelling::of(key);
                    if names.iter().any(|name| name.is_same(&spelling)) && !field.is_null() {
                        collect(std::mem::replace(field, MASK.into()), literals);
                        met.push(key.clone());
                    } else {
                        pending.push(field);
                    }
                }
            }
            _ => {}
        }
    }
    met
}

fn collect(value: Value, literals: &mut Vec<String>) {
    match value {
        Value::String(text) if !text.is_empty() && text != MASK => literals.push(text),
        Value::Number(number) => literals.push(number.to_string()),
        Value::Array(items) => items.into_iter().for_each(|item| collect(item, literals)),
        Value::Object(map) => map.into_iter().for_each(|(_, member)| collect(member, literals)),
        _ => {}
    }
}
