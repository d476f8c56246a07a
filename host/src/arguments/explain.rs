//! Saying what is wrong with a value so that a model can try again, without quoting the value.

use std::fmt::Write;

use jsonschema::ValidationError;
use jsonschema::error::ValidationErrorKind as Kind;
use serde_json::Value;

use super::metered::Metered;
use super::shape::{Id, Node, Step};
use super::{Schema, SchemaFault, formats, keys, kind_of};
use crate::text::truncate;

/// How many faults one message lists: enough to mend a call in one more try.
const MAX_FAULTS: usize = 8;

/// How many choices one message explains branch by branch. More would not fit in it.
const MAX_CHOICES: usize = 8;

/// The length of one fault's text, which has room for an `enum` of a hundred words.
const MAX_FAULT_BYTES: usize = 1024;

/// The length of a path, whose keys are the caller's own text.
const MAX_PATH_BYTES: usize = 200;

/// Why a schema doesn't compile.
pub(super) fn schema(error: &ValidationError<'_>) -> SchemaFault {
    let (pointer, written) = (error.instance_path().as_str(), error.instance());
    let message = match (error.kind(), pointer.rsplit('/').next()) {
        (Kind::Referencing(_), _) => format!("{error}; a `$ref` must point inside this schema"),
        (Kind::AnyOf { .. }, Some("type")) => format!(
            "{written} is not a type; use string, integer, number, boolean, array, object \
             or \"null\", or a list of them"
        ),
        (Kind::Type { .. }, Some("required")) if written.is_boolean() => {
            "name the required properties beside `properties`, as `required: [a, b]`".into()
        }
        (Kind::Type { .. }, Some("items")) if written.is_array() => {
            "a list of schemas goes under `prefixItems`, unless `$schema` names an older draft"
                .into()
        }
        (Kind::Type { .. }, _) if written.is_string() && pointer.contains("/properties/") => {
            format!("{error}; a property's schema looks like `{{type: string, maxLength: 80}}`")
        }
        _ => error.to_string(),
    };
    SchemaFault::at(pointer, message)
}

/// Why `value`, which is called `whole`, doesn't fit `schema`.
pub(super) fn mismatch(schema: &Schema, value: &Value, whole: &str) -> String {
    let mut explainer = Explainer { schema, whole, path: Vec::new(), choices: MAX_CHOICES };
    let mut faults = explainer.faults(schema.shape.root(), value, MAX_FAULTS + 1);
    if let Some(last) = faults.get_mut(MAX_FAULTS) {
        *last = "and more".into();
    }
    faults.dedup();
    faults.join("; ")
}

/// Walks down to the parts that are at fault, and asks the validator about those alone. Asked about
/// the whole, it builds an error for every item and for every way through nested choices.
struct Explainer<'a> {
    schema: &'a Schema,
    whole: &'a str,
    path: Vec<Step>,
    /// How many more choices may be explained branch by branch.
    choices: usize,
}

impl Explainer<'_> {
    /// At most `limit` of the faults that `node` finds in `value`.
    fn faults(&mut self, node: &Node, value: &Value, limit: usize) -> Vec<String> {
        let (schema, shape) = (self.schema, &self.schema.shape);
        if limit == 0 || schema.fits(node, value) {
            return Vec::new();
        }
        let mut faults = Vec::new();
        let properties = value.as_object().into_iter().flatten().flat_map(|(key, member)| {
            node.property(key).map(move |id| (Step::Key(key.clone()), id, member))
        });
        let items = value.as_array().into_iter().flatten().enumerate();
        let items = items.map_while(|(at, item)| Some((Step::Index(at), node.item(at)?, item)));
        // A member that is not allowed at all is its parent's fault.
        for (step, id, member) in properties.chain(items).filter(|(_, id, _)| !shape[*id].bare) {
            self.path.push(step);
            faults.extend(self.faults(&shape[id], member, limit - faults.len()));
            self.path.pop();
        }
        for &id in &node.all {
            faults.extend(self.faults(&shape[id], value, limit - faults.len()));
        }
        for choice in &node.choices {
            faults.extend(self.choice(choice, value, limit - faults.len()));
        }

        if faults.is_empty() {
            let errors =
                schema.part(node).into_iter().flat_map(|part| part.iter_errors(Metered(value)));
            return errors.take(limit).map(|error| self.fault(&error, value)).collect();
        }
        let missing =
            node.required.iter().filter(|key| value.is_object() && value.get(key).is_none());
        let missing = missing.map(|key| self.place([Step::Key(key.clone())]).missing(self.whole));
        missing.chain(faults).take(limit).collect()
    }

    fn choice(&mut self, choice: &[Id], value: &Value, limit: usize) -> Vec<String> {
        let schema = self.schema;
        let mut branches: Vec<&Node> = choice.iter().map(|&id| &schema.shape[id]).collect();
        if limit == 0 || branches.iter().any(|branch| schema.fits(branch, value)) {
            return Vec::new();
        }
        if branches.iter().any(|branch| schema.resembles(branch, value)) {
            branches.retain(|branch| schema.resembles(branch, value));
        }
        if let [meant] = branches[..] {
            return self.faults(meant, value, limit);
        }
        let mut text = format!("{} fits none of its forms", self.place([]).name(self.whole));
        if self.choices > 0 {
            self.choices -= 1;
            let reasons = branches.iter().take(MAX_FAULTS).flat_map(|it| self.faults(it, value, 1));
            text = format!("{text} ({})", reasons.collect::<Vec<_>>().join(", or "));
        }
        vec![truncate(&text, MAX_FAULT_BYTES).into()]
    }

    fn place(&self, further: impl IntoIterator<Item = Step>) -> Place<'_> {
        Place::new(self.schema, &self.path.iter().cloned().chain(further).collect::<Vec<_>>())
    }

    /// One of the validator's errors about `value`.
    fn fault(&self, error: &ValidationError<'_>, value: &Value) -> String {
        let mut steps = steps(error, value);
        if let Kind::Required { property: Value::String(key) } = error.kind() {
            steps.push(Step::Key(key.clone()));
            return self.place(steps).missing(self.whole);
        }
        let place = self.place(steps);
        let name = place.name(self.whole);
        let text = match error.kind() {
            _ if place.inside_sensitive => format!("{name} does not fit its schema"),
            Kind::Custom { message, .. } => format!("{name} {message}"),
            Kind::Format { format } => {
                format!("{}{}", error.masked_with(&name), formats::advice(format))
            }
            Kind::Constant { expected_value } => format!("{name} must be {expected_value}"),
            Kind::Enum { options } => format!("{name} must be one of {options}"),
            Kind::Type { .. } => {
                let (fault, sent) = (error.masked_with(&name), error.instance());
                // On a command line every value is a string, so that alone would explain nothing.
                match sent.as_str().and_then(|text| crate::json::flaws(text).next()) {
                    Some((_, flaw)) => format!("{fault}: it is a string that {flaw}"),
                    None => format!("{fault}: it is {}", kind_of(sent)),
                }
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
}

/// The error's JSON pointer as steps from `at`. Only the value can tell the key "0" from an index.
fn steps(error: &ValidationError<'_>, mut at: &Value) -> Vec<Step> {
    let step = |key: String| match key.parse::<usize>() {
        Ok(index) if at.is_array() => {
            at = &at[index];
            Step::Index(index)
        }
        _ => {
            at = &at[&key];
            Step::Key(key)
        }
    };
    keys(error.instance_path().as_str()).map(step).collect()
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

    fn missing(&self, whole: &str) -> String {
        let fault = if self.inside_sensitive { "lacks a required property" } else { "is required" };
        format!("{} {fault}", self.name(whole))
    }

    /// The path in backticks, or `whole` for the value itself.
    pub(super) fn name(&self, whole: &str) -> String {
        match self.path.as_str() {
            "" => whole.into(),
            path => format!("`{}`", truncate(path, MAX_PATH_BYTES)),
        }
    }
}
