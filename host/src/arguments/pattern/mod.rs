//! Matching a `pattern` as JavaScript does, within the [`budget`].
//!
//! The validator's own engine is linear for most patterns. With a look-around, a back-reference or
//! a large count, one of its matches can take minutes, so those are matched here.

#[cfg(test)]
mod external;
mod sets;
pub(super) mod syntax;

use fancy_regex::{Expr, Regex, RegexBuilder};
use jsonschema::{Keyword, ValidationError, Validator};
use serde_json::{Map, Value, json};

use self::sets::Part;
use self::syntax::Reading;
use super::budget::{self, spend};
use super::metered::{Metered, MeteredJson};

/// Up to this weight, even the engine's slowest way takes under a microsecond for each byte.
const LIGHT: u64 = 64;
/// The weight of `\p{L}`, which has hundreds of ranges where most classes have a few.
const UNICODE_CLASS: u64 = 40;
/// The engine does not say how much it has backtracked, so it is given more by turns.
const BACKTRACKS: [usize; 3] = [100, 10_000, 1_000_000];
/// Each backtrack may scan the text again. This much of that counts as a step.
const RESCANNED_PER_STEP: u64 = 64;
/// For a pattern that an engine must compile, as for keys. `\p{L}{1,1000}` fits.
pub(super) const COMPILED_BYTES: usize = 64 * 1024 * 1024;

pub(super) struct Pattern {
    source: Value,
    engine: Engine,
}

enum Engine {
    Linear(Box<Validator>),
    Sets(Part),
    /// One for each of [`BACKTRACKS`].
    Backtracking(Vec<Regex>),
}

impl Engine {
    fn new(pattern: &str, for_backtracking: impl Fn() -> String) -> Result<Self, String> {
        const UNKNOWN: &str = r"it nests too deeply, is too large, or has an unknown `\p{…}`";
        match parse(pattern).filter(is_costly) {
            None => {
                let linear = jsonschema::options().offline().build(&json!({"pattern": pattern}));
                Ok(Self::Linear(linear.map_err(|_| UNKNOWN)?.into()))
            }
            Some(expr) if let Some(part) = Part::new(&expr) => Ok(Self::Sets(part)),
            Some(_) => {
                let pattern = for_backtracking();
                let text = jsonschema_regex::to_rust_regex(&pattern).map_err(|()| UNKNOWN)?;
                let build = |limit| {
                    let mut builder = RegexBuilder::new(&text);
                    builder.backtrack_limit(limit).delegate_size_limit(COMPILED_BYTES).build()
                };
                let turns = BACKTRACKS.into_iter().map(build).collect::<Result<_, _>>();
                Ok(Self::Backtracking(turns.map_err(|error| error.to_string())?))
            }
        }
    }
}

impl Pattern {
    pub(super) fn new(source: &Value) -> Result<Self, ValidationError<'static>> {
        let written = source.as_str().ok_or_else(|| ValidationError::custom("must be a string"))?;
        let engine = match syntax::read(written) {
            Ok(Reading { standard, .. }) => {
                Engine::new(&standard, || syntax::without_boundaries(&standard))
            }
            // Rust's own syntax, such as a leading `(?i)`, keeps its meaning.
            Err(fault) => Engine::new(written, || written.to_owned()).map_err(|_| fault.to_owned()),
        };
        let refuse = |why| ValidationError::custom(format!("`{written}` is not a pattern: {why}"));
        Ok(Self { source: source.clone(), engine: engine.map_err(refuse)? })
    }

    pub(super) fn is_match(&self, text: &str) -> bool {
        match &self.engine {
            Engine::Linear(linear) => budget::spend_on_text(text) && linear.is_valid(&text.into()),
            Engine::Sets(part) => part.is_match(text),
            Engine::Backtracking(turns) => {
                let bytes = text.len() as u64;
                for (limit, regex) in BACKTRACKS.into_iter().zip(turns) {
                    if !spend((limit as u64 + bytes) * (1 + bytes / RESCANNED_PER_STEP)) {
                        break;
                    }
                    if let Ok(matches) = regex.is_match(text) {
                        return matches;
                    }
                }
                spend(u64::MAX)
            }
        }
    }
}

impl<'i> Keyword<'i, MeteredJson> for Pattern {
    fn validate(&self, value: Metered<&'i Value>) -> Result<(), ValidationError<'i>> {
        match Keyword::is_valid(self, value) {
            true => Ok(()),
            false => {
                let source = self.source.as_str().unwrap_or_default();
                Err(ValidationError::custom(format!("does not match \"{source}\"")))
            }
        }
    }

    fn is_valid(&self, value: Metered<&'i Value>) -> bool {
        value.0.as_str().is_none_or(|text| self.is_match(text))
    }
}

/// What a schema's patterns cost.
#[derive(Clone, Copy, Default)]
pub(super) struct Survey {
    /// About how many states they compile to.
    pub weight: u64,
    /// Whether some `pattern` is costly, or spelt in a way that the validator might misread.
    pub matched_here: bool,
    pub costly_on_keys: u64,
}

impl Survey {
    /// It looks everywhere, since a `$ref` can make a schema of any part.
    pub(super) fn of(schema: &Value) -> Self {
        let (mut survey, mut pending) = (Self::default(), vec![schema]);
        while let Some(value) = pending.pop() {
            pending.extend(value.as_array().into_iter().flatten());
            let Some(map) = value.as_object() else { continue };
            pending.extend(map.values());
            if let Some(pattern) = value["pattern"].as_str() {
                let reading = syntax::read(pattern).ok();
                let is_costly = survey.add(reading.as_ref().map_or(pattern, |it| &it.standard));
                let is_plain = reading.is_some_and(|it| !it.is_exotic && it.standard == pattern);
                survey.matched_here |= is_costly || !is_plain;
            }
            for key in value["patternProperties"].as_object().into_iter().flat_map(Map::keys) {
                survey.costly_on_keys += u64::from(survey.add(key));
            }
        }
        survey
    }

    /// Says whether it is costly.
    fn add(&mut self, pattern: &str) -> bool {
        let Some(expr) = parse(pattern) else { return false };
        self.weight = self.weight.saturating_add(weight(&expr));
        is_costly(&expr)
    }
}

/// Spells the patterns among `keywords` so that the validator takes them.
pub(super) fn respell(keywords: &mut Map<String, Value>) {
    // Older drafts' metaschemas look at it. Any other stays as it is written, for messages.
    if let Some(Value::String(pattern)) = keywords.get_mut("pattern")
        && !jsonschema_regex::is_valid_ecma_regex(pattern)
        && let Ok(reading) = syntax::read(pattern)
    {
        *pattern = reading.standard;
    }
    if let Some(Value::Object(keyed)) = keywords.get_mut("patternProperties") {
        for (written, schema) in std::mem::take(keyed) {
            let reading = syntax::read(&written);
            let key = reading.map_or(written, |it| syntax::without_boundaries(&it.standard));
            insert_pattern(keyed, key, schema);
        }
    }
}

/// Adds to `patternProperties`, where another pattern may have come to the same spelling.
pub(super) fn insert_pattern(keyed: &mut Map<String, Value>, key: String, schema: Value) {
    let slot = keyed.entry(key).or_insert(Value::Null);
    *slot = match slot.take() {
        Value::Null => schema,
        earlier => json!({"allOf": [earlier, schema]}),
    };
}

fn parse(pattern: &str) -> Option<Expr> {
    let text = jsonschema_regex::to_rust_regex(pattern).ok()?;
    Some(Expr::parse_tree(&text).ok()?.expr)
}

fn is_costly(expr: &Expr) -> bool {
    !is_regular(expr) || weight(expr) > LIGHT
}

fn is_regular(expr: &Expr) -> bool {
    use fancy_regex::Assertion::{EndLine, EndText, StartLine, StartText};
    match expr {
        Expr::Empty | Expr::Any { .. } | Expr::Literal { .. } | Expr::Delegate { .. } => true,
        Expr::Assertion(it) => {
            matches!(it, StartText | EndText | StartLine { .. } | EndLine { .. })
        }
        Expr::Concat(_) | Expr::Alt(_) | Expr::Group(_) | Expr::Repeat { .. } => {
            expr.children_iter().all(is_regular)
        }
        _ => false,
    }
}

fn weight(expr: &Expr) -> u64 {
    let within = expr.children_iter().map(weight).fold(0, u64::saturating_add).max(1);
    match expr {
        Expr::Delegate { inner, .. } if inner.to_lowercase().contains(r"\p") => UNICODE_CLASS,
        Expr::Repeat { lo, hi, .. } => {
            within.saturating_mul(if *hi == usize::MAX { *lo } else { *hi }.max(1) as u64)
        }
        _ => within,
    }
}
