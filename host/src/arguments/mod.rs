//! A skill's JSON Schemas: binding what a caller sent, checking a result, and hiding what is
//! sensitive in either.

pub(crate) mod advertised;
mod budget;
#[cfg(test)]
mod cost_tests;
mod envelope;
mod explain;
mod fill;
mod formats;
#[cfg(test)]
mod keyword_tests;
pub(crate) mod lint;
mod mask;
mod metered;
mod misnamed;
mod nullable;
mod pattern;
mod repair;
mod shape;
#[cfg(test)]
mod tests;
mod walk;

use std::sync::{Arc, OnceLock};
use std::{fmt, io};

use jsonschema::{Draft, PatternOptions, Retrieve, ValidationOptions, Validator, ValidatorMap};
use serde_json::Value;

pub(crate) use self::budget::allow_stepping_aside;
pub(crate) use self::envelope::opened;
pub(crate) use self::fill::is_filled;
pub(crate) use self::formats::has_format;
pub(crate) use self::mask::mask_named;
use self::metered::{Metered, MeteredJson};
pub(crate) use self::misnamed::Likeness;
use self::pattern::{Pattern, Survey};
use self::shape::{Node, Shape};
pub(crate) use self::walk::edit_subschemas;
use crate::call::{ErrorKind, Failure};

/// The most that a call's arguments may take as JSON: more than a model writes in one turn.
pub(crate) const MAX_BYTES: usize = 1024 * 1024;

/// How deeply arguments may nest: half of what `serde_json` reads, so that a journal row or a
/// reply that wraps them can still be read back.
const MAX_DEPTH: usize = 64;

/// The weight of all the patterns in a guest's schema. They compile in a fraction of a second.
const MAX_GUEST_WEIGHT: u64 = 20_000;

/// How far the validator backtracks on a key. No name that anyone means needs more.
const KEY_BACKTRACKS: usize = 10_000;

/// What stands in for a sensitive value.
pub(crate) const MASK: &str = "[masked]";

/// A compiled `parameters` or `returns` schema.
pub(crate) struct Schema {
    /// As the validator reads it.
    source: Value,
    validator: Validator<MeteredJson>,
    patterns: Survey,
    shape: Shape,
    /// Whether any part has a `default` or a `const` to fill in.
    has_fallback: bool,
    /// A validator for each subschema. Only repairs and defaults need them.
    parts: OnceLock<Option<ValidatorMap<MeteredJson>>>,
}

/// Arguments that fit their schema.
#[derive(Debug)]
pub(crate) struct Bound {
    /// Always an object.
    pub(crate) value: Value,
    /// What was changed to make them fit. No sensitive value is quoted.
    pub(crate) repairs: Vec<String>,
}

/// What is wrong with a schema, and where in it.
#[derive(Debug)]
pub(crate) struct SchemaFault {
    pub(crate) path: Vec<String>,
    pub(crate) message: String,
}

impl SchemaFault {
    fn at(pointer: &str, message: String) -> Self {
        Self { path: keys(pointer).collect(), message }
    }
}

impl fmt::Display for SchemaFault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.path.is_empty() {
            write!(f, "{}: ", self.path.join("."))?;
        }
        f.write_str(&self.message)
    }
}

impl Schema {
    /// Compiles a schema. A `$ref` never reaches a file or the network.
    pub(crate) fn compile(source: &Value) -> Result<Self, SchemaFault> {
        Self::compile_within(source, u64::MAX)
    }

    /// [`Self::compile`] for a schema that a running guest has made up.
    pub(crate) fn compile_for_guest(source: &Value) -> Result<Self, SchemaFault> {
        Self::compile_within(source, MAX_GUEST_WEIGHT)
    }

    fn compile_within(source: &Value, max_weight: u64) -> Result<Self, SchemaFault> {
        let (written, mut source) = (source, source.clone());
        edit_subschemas(&mut source, &|keywords| {
            nullable::redirect(keywords, written);
            nullable::heed(keywords);
            pattern::respell(keywords);
        });
        let patterns = Survey::of(&source);
        if patterns.weight > max_weight {
            let message = "its patterns are too large; use `maxLength` in place of large counts";
            return Err(SchemaFault::at("#", message.to_owned()));
        }
        let shape = Shape::new(&source)?;
        let validator = options(&source, patterns).build(&source);
        let validator = validator.map_err(|error| explain::schema(&error))?;
        let has_fallback = shape.has_fallback();
        Ok(Self { source, validator, patterns, shape, has_fallback, parts: OnceLock::new() })
    }

    /// Repairs `arguments`, fills in defaults and constants, and validates the outcome.
    ///
    /// A string is taken as JSON text, which is how some vendors send arguments.
    pub(crate) fn bind(&self, arguments: Value) -> Result<Bound, Failure> {
        let invalid = |message| Failure::new(ErrorKind::InvalidArguments, message);
        check_size(&arguments).map_err(invalid)?;
        let bound = self.on_budget(&arguments, || self.mend(arguments.clone()));
        bound.unwrap_or_else(|| Err(too_costly("the arguments"))).map_err(invalid)
    }

    fn mend(&self, arguments: Value) -> Result<Bound, String> {
        let mut repairs = Vec::new();
        let mut value = envelope::open(arguments, Some(self), &mut repairs)?;
        check_depth(&value)?;
        if !self.is_valid(&value) {
            repair::repair(self, &mut value, &mut repairs);
            check_depth(&value)?;
        }
        let unfilled = self.has_fallback.then(|| value.clone());
        repair::complete(self, &mut value)?;

        if !self.is_valid(&value) {
            let valid = unfilled.and_then(|sent| fill::cautiously(self, &sent, value.clone()));
            value = valid.ok_or_else(|| explain::mismatch(self, &value, "the arguments"))?;
        }
        Ok(Bound { value, repairs })
    }

    /// A quick way to know that [`Self::bind`] would hand `arguments` back as they are. It may
    /// say no when it could have said yes.
    pub(crate) fn is_bound(&self, arguments: &Value) -> bool {
        arguments.is_object()
            && !self.has_fallback
            && check_size(arguments).is_ok()
            && !has_float(arguments)
            && self.on_budget(arguments, || self.is_valid(arguments)) == Some(true)
    }

    /// Validates a result as it is.
    pub(crate) fn check(&self, result: &Value) -> Result<(), String> {
        let check = || match self.is_valid(result) {
            true => Ok(()),
            false => Err(explain::mismatch(self, result, "the result")),
        };
        self.on_budget(result, check).unwrap_or_else(|| Err(too_costly("the result")))
    }

    /// Whether any part of the schema is `x-sensitive`.
    pub(crate) fn is_sensitive(&self) -> bool {
        self.shape.root().hides
    }

    /// A copy of `value` that is fit for the journal, and the literals that were taken out of it.
    ///
    /// `value` needn't be valid: whatever might hold a sensitive value is masked whole.
    pub(crate) fn mask(&self, value: &Value) -> (Value, Vec<String>) {
        let (mut value, mut literals) = (value.clone(), Vec::new());
        self.mask_in_place(&mut value, Likeness::Near, &mut literals);
        (value, literals)
    }

    /// [`Self::mask`], which also says whether anything was masked.
    pub(crate) fn mask_in_place(
        &self,
        value: &mut Value,
        likeness: Likeness,
        literals: &mut Vec<String>,
    ) -> bool {
        if !self.is_sensitive() {
            return false;
        }
        let masked = self.on_budget(value, || mask::mask(self, value, likeness));
        let (masked, found) = masked.unwrap_or_else(|| mask::whole(value));
        literals.extend(found);
        std::mem::replace(value, masked) != *value
    }

    /// The names of the properties, at any depth, that are `x-sensitive`.
    pub(crate) fn sensitive_names(&self) -> impl Iterator<Item = &str> {
        self.shape.sensitive_names()
    }

    /// Every look at a value goes through here. `None` if `check` is too much work.
    fn on_budget<T>(&self, value: &Value, check: impl Fn() -> T) -> Option<T> {
        budget::run(self.patterns.costly_on_keys, || json_len(value), check)
    }

    fn is_valid(&self, value: &Value) -> bool {
        self.validator.is_valid(Metered(value))
    }

    /// Whether `value` is valid by one subschema.
    fn fits(&self, node: &Node, value: &Value) -> bool {
        // With the budget spent, "yes" is what ends a repair or an explanation.
        !budget::spend(1) || self.part(node).is_none_or(|part| part.is_valid(Metered(value)))
    }

    fn part(&self, node: &Node) -> Option<&Validator<MeteredJson>> {
        let build = || options(&self.source, self.patterns).build_map(&self.source).ok();
        self.parts.get_or_init(build).as_ref()?.get(&node.pointer)
    }

    /// Whether `value` seems meant for this branch of a choice, going by its type and its tags.
    fn resembles(&self, branch: &Node, value: &Value) -> bool {
        let mut tags = branch.properties.iter().filter(|(_, id)| self.shape[*id].listed);
        branch.admits(value)
            && tags.all(|(key, id)| value.get(key).is_none_or(|it| self.fits(&self.shape[*id], it)))
            && branch.all.iter().all(|&id| self.resembles(&self.shape[id], value))
    }
}

impl fmt::Debug for Schema {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Schema").field(&self.source).finish()
    }
}

fn options(
    source: &Value,
    patterns: Survey,
) -> ValidationOptions<'static, Arc<dyn Retrieve>, MeteredJson> {
    let engine = PatternOptions::fancy_regex()
        .backtrack_limit(KEY_BACKTRACKS)
        .size_limit(pattern::COMPILED_BYTES);
    let options = jsonschema::options_for::<MeteredJson>().offline().with_pattern_options(engine);
    let options = formats::enforce(options, Draft::default().detect(source));
    match patterns.matched_here {
        false => options,
        true => options.with_keyword("pattern", |_, source, _| Ok(Box::new(Pattern::new(source)?))),
    }
}

fn too_costly(whole: &str) -> String {
    format!(
        "checking {whole} against the schema is too much work; use shorter texts or fewer items"
    )
}

fn check_size(arguments: &Value) -> Result<(), String> {
    check_depth(arguments)?;
    let size = match arguments {
        Value::String(text) => text.len(),
        value => json_len(value),
    };
    if size > MAX_BYTES {
        return Err(format!(
            "the arguments take {size} bytes, and the limit is {MAX_BYTES}; send less in one call"
        ));
    }
    Ok(())
}

fn check_depth(arguments: &Value) -> Result<(), String> {
    fn within(value: &Value, levels: usize) -> bool {
        match value {
            Value::Array(items) => levels > 0 && items.iter().all(|v| within(v, levels - 1)),
            Value::Object(map) => levels > 0 && map.values().all(|v| within(v, levels - 1)),
            _ => true,
        }
    }
    if within(arguments, MAX_DEPTH) {
        Ok(())
    } else {
        Err(format!("the arguments nest more than {MAX_DEPTH} levels deep; flatten them"))
    }
}

/// Binding may write such a number as an integer.
fn has_float(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(has_float),
        Value::Object(map) => map.values().any(has_float),
        other => other.is_f64(),
    }
}

/// The length of `value` as compact JSON.
fn json_len(value: &Value) -> usize {
    struct Counter(usize);

    impl io::Write for Counter {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.0 += bytes.len();
            Ok(bytes.len())
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }

    let mut counter = Counter(0);
    serde_json::to_writer(&mut counter, value).map_or(usize::MAX, |()| counter.0)
}

/// The keys and indices of a JSON pointer.
fn keys(pointer: &str) -> impl Iterator<Item = String> {
    pointer.split('/').skip(1).map(|key| key.replace("~1", "/").replace("~0", "~"))
}

/// "a string", "an array" and so on.
fn kind_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "a boolean",
        Value::Number(_) => "a number",
        Value::String(_) => "a string",
        Value::Array(_) => "an array",
        Value::Object(_) => "an object",
    }
}
