//! Mending the slips that models make, and filling in what they left out.

use std::cmp::Ordering;

use jsonschema::JsonType;
use serde_json::{Map, Number, Value};

use super::shape::{Node, Step};
use super::{MAX_BYTES, MAX_DEPTH, Schema, explain, json_len, kind_of};

/// How many bytes may be copied to try the branches of choices. Without a bound, a recursive schema
/// would take time exponential in the depth of the arguments, and a copy of them for each level.
const TRIAL_BYTES: usize = 2 * MAX_BYTES;

/// What a failed trial counts for besides, so that there are at most two thousand.
const FAILED_TRIAL: usize = 1024;

/// How many repairs are described. A long list of numbers in quotes needs no line for each.
const MAX_NOTES: usize = 32;

/// Changes only those parts of `value` that fail their subschema, and says what it did.
pub(super) fn repair(schema: &Schema, value: &mut Value, repairs: &mut Vec<String>) {
    let mut repairer =
        Repairer { schema, path: Vec::new(), notes: Vec::new(), count: 0, budget: TRIAL_BYTES };
    repairer.visit(schema.shape.root(), value);
    repairs.append(&mut repairer.notes);
    if repairer.count > MAX_NOTES {
        repairs.push(format!("and {} more", repairer.count - MAX_NOTES));
    }
}

struct Repairer<'a> {
    schema: &'a Schema,
    path: Vec<Step>,
    notes: Vec<String>,
    count: usize,
    budget: usize,
}

impl Repairer<'_> {
    fn visit(&mut self, node: &Node, value: &mut Value) {
        let schema = self.schema;
        if self.path.len() > MAX_DEPTH || schema.fits(node, value) {
            return;
        }
        self.unquote(node, value);
        match value {
            Value::Number(number) => self.clamp(node, number),
            Value::Object(map) => self.properties(node, map),
            Value::Array(items) => {
                for (index, item) in items.iter_mut().enumerate() {
                    let Some(id) = node.item(index) else { break };
                    self.path.push(Step::Index(index));
                    self.visit(&schema.shape[id], item);
                    self.path.pop();
                }
            }
            _ => {}
        }
        for &id in &node.all {
            self.visit(&schema.shape[id], value);
        }
        for choice in &node.choices {
            let branches = || choice.iter().map(|&id| &schema.shape[id]);
            if !branches().any(|branch| schema.fits(branch, value)) {
                let (likely, others): (Vec<_>, Vec<_>) =
                    branches().partition(|branch| schema.resembles(branch, value));
                // A string may turn out to be of any type, and so for any branch.
                let others = others.into_iter().filter(|_| likely.is_empty() || value.is_string());
                let candidates: Vec<_> = likely.iter().copied().chain(others).collect();
                match candidates[..] {
                    [meant] => self.visit(meant, value),
                    _ => _ = candidates.iter().any(|branch| self.attempt(branch, value)),
                }
            }
        }
    }

    /// Repairs `value` for one branch of a choice, if that makes it fit.
    fn attempt(&mut self, branch: &Node, value: &mut Value) -> bool {
        // Numbers and the like have nothing below them, so a long list of them costs nothing.
        let nests =
            value.is_object() || value.is_array() || value.as_str().is_some_and(opens_container);
        if nests && (self.budget == 0 || !self.spend(json_len(value))) {
            return false;
        }
        let (mut trial, count) = (value.clone(), self.count);
        self.visit(branch, &mut trial);
        let fits = self.schema.fits(branch, &trial);
        if fits {
            *value = trial;
        } else {
            self.count = count;
            self.notes.truncate(count);
            self.spend(if nests { FAILED_TRIAL } else { 0 });
        }
        fits
    }

    fn spend(&mut self, bytes: usize) -> bool {
        let affordable = bytes <= self.budget;
        self.budget = self.budget.saturating_sub(bytes);
        affordable
    }

    fn properties(&mut self, node: &Node, map: &mut Map<String, Value>) {
        let schema = self.schema;
        map.retain(|key, value| {
            self.path.push(Step::Key(key.clone()));
            let keep = node.property(key).map(|id| &schema.shape[id]).all(|property| {
                self.visit(property, value);
                let blank = value.is_null() || value.as_str() == Some("");
                let is_filled =
                    || schema.shape.may_fill(property) && fallback(schema, property).is_some();
                let needed = || node.required.contains(key) && !is_filled();
                !blank || schema.fits(property, value) || needed()
            });
            if !keep {
                self.note("left out, as it was empty");
            }
            self.path.pop();
            keep
        });
    }

    /// Reads a number, boolean, array or object that was sent as a string.
    fn unquote(&mut self, node: &Node, value: &mut Value) {
        let Some(parsed) = value.as_str().and_then(parse) else { return };
        let names = |wanted| self.schema.shape.names(node, wanted);
        let wanted =
            names(JsonType::from(&parsed)) || parsed.is_number() && names(JsonType::Integer);
        // Where a string would do, this one is at fault for another reason, which the caller
        // should hear, unless reading it settles the matter.
        if wanted && (!names(JsonType::String) || self.schema.fits(node, &parsed)) {
            self.note(&format!("read a string as {}", kind_of(&parsed)));
            *value = parsed;
        }
    }

    fn clamp(&mut self, node: &Node, number: &mut Number) {
        let (least, greatest) = &node.clamp;
        for (bound, beyond, note) in [
            (least, Ordering::Less, "raised to the minimum"),
            (greatest, Ordering::Greater, "lowered to the maximum"),
        ] {
            if let Some(bound) = bound
                && compare(number, bound) == Some(beyond)
            {
                *number = bound.clone();
                self.note(note);
            }
        }
    }

    fn note(&mut self, what: &str) {
        self.count += 1;
        if self.count <= MAX_NOTES {
            let place = explain::Place::new(self.schema, &self.path);
            self.notes.push(format!("{}: {what}", place.name("the arguments")));
        }
    }
}

fn opens_container(text: &str) -> bool {
    text.trim_start().starts_with(['{', '['])
}

/// The value, other than a string, that `text` spells exactly.
fn parse(text: &str) -> Option<Value> {
    let text = text.trim();
    if let Some(flag) =
        [true, false].into_iter().find(|b| text.eq_ignore_ascii_case(&b.to_string()))
    {
        return Some(flag.into());
    }
    match crate::json::exact(text)? {
        Value::String(_) => None,
        // Too long for an integer: as a float it would lose its last digits.
        Value::Number(number) if number.is_f64() && !text.contains(['.', 'e', 'E']) => None,
        value => Some(value),
    }
}

fn compare(a: &Number, b: &Number) -> Option<Ordering> {
    match (a.as_i128(), b.as_i128()) {
        (Some(a), Some(b)) => Some(a.cmp(&b)),
        _ => a.as_f64()?.partial_cmp(&b.as_f64()?),
    }
}

/// Gives absent properties their `const` or `default`, and writes integers without a fraction.
pub(super) fn complete(schema: &Schema, value: &mut Value) -> Result<(), String> {
    let mut completer = Completer { schema, room: MAX_BYTES, fills: true };
    Ok(completer.visit(schema.shape.root(), value, 0)?)
}

const TOO_LARGE: &str = "the arguments grow too large or too deep once their defaults are filled in; \
                         send less in one call";
const TOO_LONG: &str = "an integer has more than 64 bits, and would lose its last digits";

struct Completer<'a> {
    schema: &'a Schema,
    /// How many bytes defaults may still add. Each item of a long list can ask for its own.
    room: usize,
    /// False within an `x-fill: false`.
    fills: bool,
}

impl Completer<'_> {
    fn visit(&mut self, node: &Node, value: &mut Value, depth: usize) -> Result<(), &'static str> {
        let outer = self.fills;
        self.fills = outer && node.fills != Some(false);
        self.complete(node, value, depth)?;
        self.fills = outer;
        Ok(())
    }

    fn complete(
        &mut self,
        node: &Node,
        value: &mut Value,
        depth: usize,
    ) -> Result<(), &'static str> {
        let (schema, shape) = (self.schema, &self.schema.shape);
        match value {
            Value::Object(_) | Value::Array(_) if depth >= MAX_DEPTH => return Err(TOO_LARGE),
            Value::Object(map) => {
                for (name, id) in &node.properties {
                    if self.fills
                        && !map.contains_key(name)
                        && shape.may_fill(&shape[*id])
                        && let Some(fallback) = fallback(schema, &shape[*id])
                    {
                        self.room = self
                            .room
                            .checked_sub(name.len() + json_len(fallback))
                            .ok_or(TOO_LARGE)?;
                        map.insert(name.clone(), fallback.clone());
                    }
                }
                for (key, member) in map {
                    node.property(key)
                        .try_for_each(|id| self.visit(&shape[id], member, depth + 1))?;
                }
            }
            Value::Array(items) => {
                for (index, item) in items.iter_mut().enumerate() {
                    let Some(id) = node.item(index) else { break };
                    self.visit(&shape[id], item, depth + 1)?;
                }
            }
            // JSON Schema takes 3.0 for an integer, but a handler's own parser may not.
            Value::Number(number) if number.is_f64() && shape.names(node, JsonType::Integer) => {
                let fits = |it: f64| (i64::MIN as f64) < it && it < u64::MAX as f64;
                if !number.as_f64().is_some_and(fits) && !shape.names(node, JsonType::Number) {
                    return Err(TOO_LONG);
                }
                *number = whole(number).unwrap_or_else(|| number.clone());
                return Ok(());
            }
            _ => return Ok(()),
        }
        for &id in &node.all {
            self.visit(&shape[id], value, depth)?;
        }
        for choice in &node.choices {
            let mut branches = choice.iter().map(|&id| &shape[id]);
            if let Some(branch) = branches.find(|branch| schema.fits(branch, value)) {
                self.visit(branch, value, depth)?;
            }
        }
        Ok(())
    }
}

/// What `node` gives an absent value. Generated schemas often pair `default: null` with a type
/// that refuses it, so a default that doesn't fit counts as none.
fn fallback<'a>(schema: &'a Schema, node: &'a Node) -> Option<&'a Value> {
    let inherited = || node.bases().find_map(|id| fallback(schema, &schema.shape[id]));
    node.fallback.as_ref().or_else(inherited).filter(|value| schema.fits(node, value))
}

fn whole(number: &Number) -> Option<Number> {
    /// Floats hold every integer up to here.
    const EXACT: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;
    let float = number.as_f64()?;
    (float.fract() == 0.0 && float.abs() <= EXACT).then(|| (float as i64).into())
}
