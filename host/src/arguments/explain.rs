//! Saying what is wrong with a value so that a model can try again, without quoting the value.

use std::fmt::Write;

use jsonschema::ValidationError;
use jsonschema::error::ValidationErrorKind as Kind;
use serde_json::Value;

use super::shape::{Node, Step};
use super::{Schema, kind_of};
use crate::text::truncate;

/// How many faults one message lists: enough to mend a call in one more try.
const MAX_FAULTS: usize = 8;

/// The length of one fault's text, which has room for an `enum` of a hundred words.
const MAX_FAULT_BYTES: usize = 1024;

/// The length of a path, whose keys are the caller's own text.
const MAX_PATH_BYTES: usize = 200;

/// Why a schema doesn't compile.
pub(super) fn schema(error: &ValidationError<'_>) -> String {
    match error.kind() {
        Kind::Referencing(_) => format!("{error}; a `$ref` must point inside this schema"),
        _ => format!("{error} (at #{})", error.instance_path()),
    }
}

/// Why `value`, which is called `whole`, doesn't fit `schema`.
pub(super) fn mismatch(schema: &Schema, value: &Value, whole: &str) -> String {
    let explainer = Explainer { schema, value, whole };
    let mut errors = schema.validator.iter_errors(value);
    let mut faults: Vec<String> =
        errors.by_ref().take(MAX_FAULTS).map(|error| explainer.fault(&error)).collect();
    faults.dedup();
    if errors.next().is_some() {
        faults.push("and more".into());
    }
    faults.join("; ")
}

struct Explainer<'a> {
    schema: &'a Schema,
    value: &'a Value,
    whole: &'a str,
}

impl Explainer<'_> {
    fn fault(&self, error: &ValidationError<'_>) -> String {
        let mut path = self.path(error);
        if let Kind::Required { property: Value::String(name) } = error.kind() {
            path.push(Step::Key(name.clone()));
        }
        let place = Place::new(self.schema, &path);
        let name = place.name(self.whole);
        let text = match error.kind() {
            _ if place.inside_sensitive => format!("{name} does not fit its schema"),
            Kind::Required { .. } => format!("{name} is required"),
            Kind::Constant { expected_value } => format!("{name} must be {expected_value}"),
            Kind::Enum { options } => format!("{name} must be one of {options}"),
            Kind::Type { .. } => {
                format!("{}: it is {}", error.masked_with(&name), kind_of(error.instance()))
            }
            Kind::AnyOf { context } | Kind::OneOfNotValid { context } => {
                let firsts = context.iter().filter_map(|errors| errors.first()).take(MAX_FAULTS);
                let reasons: Vec<String> = firsts.map(|error| self.fault(error)).collect();
                format!("{name} fits none of its forms ({})", reasons.join(", or "))
            }
            // These quote keys, which in a sensitive object are sensitive.
            Kind::AdditionalProperties { .. }
            | Kind::UnevaluatedProperties { .. }
            | Kind::PropertyNames { .. }
                if place.nodes.iter().any(|node| node.sensitive) =>
            {
                format!("{name} has a property that is not allowed")
            }
            Kind::AdditionalProperties { unexpected }
            | Kind::UnevaluatedProperties { unexpected } => {
                let known = place.nodes.iter().flat_map(|node| &node.properties);
                let known: Vec<&String> = known.map(|(name, _)| name).collect();
                let unexpected = &unexpected[..unexpected.len().min(MAX_FAULTS)];
                format!("{name} can't have {unexpected:?}; the known properties are {known:?}")
            }
            Kind::AdditionalItems { .. } | Kind::UnevaluatedItems { .. } => {
                format!("{name} has more items than are allowed")
            }
            _ => error.masked_with(&name).to_string(),
        };
        truncate(&text, MAX_FAULT_BYTES).into()
    }

    /// The error's JSON pointer as steps. Only the value can tell the key "0" from an index.
    fn path(&self, error: &ValidationError<'_>) -> Vec<Step> {
        let mut at = self.value;
        let segments = error.instance_path().as_str().split('/').skip(1);
        segments
            .map(|segment| match segment.parse::<usize>() {
                Ok(index) if at.is_array() => {
                    at = &at[index];
                    Step::Index(index)
                }
                _ => {
                    let key = segment.replace("~1", "/").replace("~0", "~");
                    at = &at[&key];
                    Step::Key(key)
                }
            })
            .collect()
    }
}

/// A part of a value, named no further than the first sensitive value on the way to it.
pub(super) struct Place<'a> {
    path: String,
    nodes: Vec<&'a Node>,
    inside_sensitive: bool,
}

impl<'a> Place<'a> {
    pub(super) fn new(schema: &'a Schema, steps: &[Step]) -> Self {
        let nodes = schema.shape.expand([0]);
        let mut place = Self { path: String::new(), nodes, inside_sensitive: false };
        for step in steps {
            if place.nodes.iter().any(|node| node.sensitive) {
                place.inside_sensitive = true;
                break;
            }
            place.nodes = schema.shape.descend(&place.nodes, step);
            // Writing to a string can't fail.
            let _ = match step {
                Step::Key(key) if place.path.is_empty() => write!(place.path, "{key}"),
                Step::Key(key) => write!(place.path, ".{key}"),
                Step::Index(index) => write!(place.path, "[{index}]"),
            };
        }
        place
    }

    /// The path in backticks, or `whole` for the value itself.
    pub(super) fn name(&self, whole: &str) -> String {
        match self.path.as_str() {
            "" => whole.into(),
            path => format!("`{}`", truncate(path, MAX_PATH_BYTES)),
        }
    }
}
