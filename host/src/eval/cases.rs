//! The file of labelled prompts: a JSON object on each line.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::{Map, Value};

use crate::error::Error;
use crate::problem::Problem;
use crate::{text, yaml};

/// A wrong file has a fault on every line, and the first few say so.
const MAX_PROBLEMS: usize = 20;
const SHAPE: &str =
    r#"write each case on one line, as {"prompt": "...", "expected": "skill_name"}"#;

#[derive(Debug)]
pub(crate) struct Case {
    pub line: usize,
    pub prompt: String,
    /// None if no skill should be selected.
    pub expected: Option<String>,
}

/// A label that names none of `skills` is refused, since it would pass for a fault of the router.
pub(crate) fn read_cases(file: &Path, skills: &BTreeSet<&str>) -> Result<Vec<Case>, Error> {
    let whole = |message| Problem::into_error([Problem::error(file, None, message)]);
    let bytes = std::fs::read(file).map_err(|error| whole(format!("cannot read it: {error}")))?;
    let text = yaml::decode(&bytes).map_err(whole)?.replace("\r\n", "\n");
    let (mut cases, mut problems) = (Vec::new(), Vec::new());
    for (line, written) in (1..).zip(text.split(['\n', '\r'])) {
        if written.trim().is_empty() || problems.len() == MAX_PROBLEMS {
            continue;
        }
        match case(line, written, skills) {
            Ok(case) => cases.push(case),
            Err(message) => problems.push(Problem::error(file, Some(line), message)),
        }
    }
    match (problems.is_empty(), cases.is_empty()) {
        (false, _) => Err(Problem::into_error(problems)),
        (true, true) => Err(whole(format!("it has no cases; {SHAPE}"))),
        (true, false) => Ok(cases),
    }
}

fn case(line: usize, written: &str, skills: &BTreeSet<&str>) -> Result<Case, String> {
    let keys: Map<String, Value> = serde_json::from_str(written.trim()).map_err(|error| {
        format!("this is not a JSON object (column {}); {SHAPE}", error.column().max(1))
    })?;
    let Some(Value::String(prompt)) = keys.get("prompt") else {
        return Err(format!("`prompt` is missing, or is not a string; {SHAPE}"));
    };
    let expected = match keys.get("expected") {
        Some(Value::Null) => None,
        Some(Value::String(name)) if skills.contains(name.as_str()) => Some(name.clone()),
        Some(Value::String(name)) => {
            let hint = match text::nearest(name, skills.iter().copied()) {
                Some(nearest) => format!("did you mean `{nearest}`?"),
                None => "use null if none should be selected".to_owned(),
            };
            return Err(format!("expected: there is no skill named `{name}`; {hint}"));
        }
        _ => return Err("set `expected` to a skill's name, or to null for none".to_owned()),
    };
    Ok(Case { line, prompt: prompt.clone(), expected })
}
