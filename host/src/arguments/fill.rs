//! Taking back those defaults and constants that make the arguments invalid, as one may beside a
//! `oneOf`, a `dependentRequired` or a `maxProperties`.

use std::collections::{BTreeMap, VecDeque};

use serde_json::Value;

use super::shape::{Node, Step};
use super::{MAX_BYTES, Schema, json_len};

/// How many bytes may be copied and checked again in search of what can be kept.
const TRIAL_BYTES: usize = 4 * MAX_BYTES;

/// What a trial counts for besides, so that there are at most a thousand.
const TRIAL: usize = 4096;

/// A property that was filled in.
struct Fill {
    /// A JSON pointer to its object.
    object: String,
    name: String,
    value: Value,
    is_required: bool,
}

/// `sent` with those additions of `filled` that leave it valid. `None` if it isn't valid anyway.
pub(super) fn cautiously(schema: &Schema, sent: &Value, mut filled: Value) -> Option<Value> {
    let mut fills = Vec::new();
    take_back(schema, &schema.shape.expand([0]), sent, &mut filled, "", &mut fills);
    if fills.is_empty() {
        return None;
    }
    let mut kept = filled;
    if !schema.is_valid(&kept) {
        kept = with(&kept, fills.iter().filter(|fill| fill.is_required));
        fills.retain(|fill| !fill.is_required);
        if !schema.is_valid(&kept) {
            return None;
        }
    }

    // The items of a long list mostly agree, so each name is first tried in all of them at once.
    let mut named = BTreeMap::<_, Vec<_>>::new();
    fills.iter().for_each(|fill| named.entry(&fill.name).or_default().push(fill));
    let mut groups: VecDeque<&[&Fill]> = named.values().map(Vec::as_slice).collect();
    for _ in 0..TRIAL_BYTES / (TRIAL + json_len(&kept)) {
        let Some(group) = groups.pop_front() else { break };
        let trial = with(&kept, group.iter().copied());
        if schema.is_valid(&trial) {
            kept = trial;
        } else if group.len() > 1 {
            let (left, right) = group.split_at(group.len() / 2);
            groups.extend([left, right]);
        }
    }
    Some(kept)
}

/// Moves what `filled` has and `sent` lacks to `fills`.
fn take_back(
    schema: &Schema,
    nodes: &[&Node],
    sent: &Value,
    filled: &mut Value,
    pointer: &str,
    fills: &mut Vec<Fill>,
) {
    let descend = |step: Step, sent: &Value, filled: &mut Value, fills: &mut Vec<Fill>| {
        if sent != filled {
            let pointer = match &step {
                Step::Key(key) => {
                    format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1"))
                }
                Step::Index(index) => format!("{pointer}/{index}"),
            };
            take_back(schema, &schema.shape.descend(nodes, &step), sent, filled, &pointer, fills);
        }
    };
    match filled {
        Value::Object(map) => map.retain(|name, value| {
            match sent.get(name) {
                Some(sent) => descend(Step::Key(name.clone()), sent, value, fills),
                None => fills.push(Fill {
                    object: pointer.to_owned(),
                    name: name.clone(),
                    value: value.take(),
                    is_required: nodes.iter().any(|node| requires_own(node, name)),
                }),
            }
            sent.get(name).is_some()
        }),
        Value::Array(items) => {
            for (index, item) in items.iter_mut().enumerate() {
                descend(Step::Index(index), &sent[index], item, fills);
            }
        }
        _ => {}
    }
}

/// A subschema that only lists the name may be a branch that the value is not meant for.
fn requires_own(node: &Node, name: &String) -> bool {
    node.required.contains(name) && node.properties.iter().any(|(declared, _)| declared == name)
}

fn with<'a>(value: &Value, fills: impl Iterator<Item = &'a Fill>) -> Value {
    let mut value = value.clone();
    for fill in fills {
        if let Some(Value::Object(object)) = value.pointer_mut(&fill.object) {
            object.insert(fill.name.clone(), fill.value.clone());
        }
    }
    value
}

/// Whether a property with this schema of its own is given a value when it is absent.
pub(crate) fn is_filled(property: &Value) -> bool {
    property["x-fill"] != false
        && ["default", "const"].iter().any(|key| property.get(key).is_some())
}
