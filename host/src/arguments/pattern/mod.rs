//! Matching a `pattern` within the [`budget`].
//!
//! The validator's own engine is linear for most patterns. With a look-around, a back-reference or
//! a large count, one of its matches can take minutes, so those are matched here.

mod sets;

use fancy_regex::{Expr, Regex, RegexBuilder};
use jsonschema::{Keyword, ValidationError, Validator};
use serde_json::{Value, json};

use self::sets::Part;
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

impl Pattern {
    pub(super) fn new(source: &Value) -> Result<Self, ValidationError<'static>> {
        // Built in any case, since it decides what is a valid pattern.
        let linear = jsonschema::options().offline().build(&json!({"pattern": source}))?;
        let engine = match source.as_str().and_then(parse).filter(|(_, expr)| is_costly(expr)) {
            None => Engine::Linear(linear.into()),
            Some((_, expr)) if let Some(part) = Part::new(&expr) => Engine::Sets(part),
            Some((text, _)) => {
                let build = |limit| RegexBuilder::new(&text).backtrack_limit(limit).build();
                let turns = BACKTRACKS.into_iter().map(build).collect::<Result<_, _>>();
                Engine::Backtracking(turns.map_err(|it| ValidationError::custom(it.to_string()))?)
            }
        };
        Ok(Self { source: source.clone(), engine })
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
    pub costly_on_values: u64,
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
            survey.costly_on_values += survey.add(value["pattern"].as_str());
            let keyed = value["patternProperties"].as_object().into_iter().flatten();
            survey.costly_on_keys += survey.add(keyed.map(|(pattern, _)| pattern.as_str()));
        }
        survey
    }

    /// Says how many of them are costly.
    fn add<'a>(&mut self, patterns: impl IntoIterator<Item = &'a str>) -> u64 {
        let mut costly = 0;
        for (_, expr) in patterns.into_iter().filter_map(parse) {
            self.weight = self.weight.saturating_add(weight(&expr));
            costly += u64::from(is_costly(&expr));
        }
        costly
    }
}

/// The pattern in the engine's own syntax, and its tree.
fn parse(pattern: &str) -> Option<(String, Expr)> {
    let text = jsonschema_regex::to_rust_regex(pattern).ok()?.into_owned();
    let expr = Expr::parse_tree(&text).ok()?.expr;
    Some((text, expr))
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
