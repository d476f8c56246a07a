//! A file of labelled prompts, for `eval` or `router.examples`: a JSON object on each line.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::Read;
use std::path::Path;

use serde_json::{Map, Value};

use crate::error::Error;
use crate::problem::Problem;
use crate::units::Size;
use crate::{text, yaml};

/// Some 400,000 requests of a sentence or two.
const MAX_BYTES: u64 = 64 << 20;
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
    let vet = |name: &str| match skills.contains(name) {
        true => Ok(()),
        false => Err(no_such_skill(name, skills, "use null if none should be selected")),
    };
    let cases = read(file, vet).map_err(Problem::into_error)?;
    if cases.is_empty() {
        let message = format!("it has no cases; {SHAPE}");
        return Err(Problem::into_error([Problem::error(file, None, message)]));
    }
    Ok(cases)
}

/// Past requests outlive their skills, so any label is taken. See [`strays`].
pub(crate) fn read_examples(file: &Path) -> Result<Vec<Case>, Vec<Problem>> {
    read(file, |_| Ok(()))
}

/// A warning for each name among the labels that none of `skills` has.
pub(crate) fn strays(file: &Path, cases: &[Case], skills: &BTreeSet<&str>) -> Vec<Problem> {
    let mut names: BTreeMap<&str, (usize, usize)> = BTreeMap::new();
    for case in cases {
        if let Some(name) = case.expected.as_deref().filter(|name| !skills.contains(name)) {
            names.entry(name).or_insert((case.line, 0)).1 += 1;
        }
    }
    let mut names = Vec::from_iter(names);
    names.sort_by_key(|(_, (line, _))| *line);
    let warn = |(at, (name, (line, count))): (usize, (&str, (usize, usize)))| {
        // A hint searches the whole catalog.
        let near = if at < MAX_PROBLEMS { skills } else { &BTreeSet::new() };
        let fault = no_such_skill(name, near, "rename or remove them");
        Problem::warning(file, Some(line), format!("{count} of the examples left out: {fault}"))
    };
    names.into_iter().enumerate().map(warn).collect()
}

fn no_such_skill(name: &str, skills: &BTreeSet<&str>, advice: &str) -> String {
    let hint = match text::nearest(name, skills.iter().copied()) {
        Some(nearest) => format!("did you mean `{nearest}`?"),
        None => advice.to_owned(),
    };
    format!("there is no skill named `{name}`; {hint}")
}

fn read(file: &Path, vet: impl Fn(&str) -> Result<(), String>) -> Result<Vec<Case>, Vec<Problem>> {
    let text = text_of(file).map_err(|message| vec![Problem::error(file, None, message)])?;
    let (mut cases, mut problems) = (Vec::new(), Vec::new());
    for (line, written) in (1..).zip(text.split(['\n', '\r'])) {
        // Files that were joined end to end have a byte order mark at each seam.
        let written = written.trim_start_matches('\u{feff}').trim();
        if written.is_empty() || problems.len() == MAX_PROBLEMS {
            continue;
        }
        match case(line, written, &vet) {
            Ok(case) => cases.push(case),
            Err(message) => problems.push(Problem::error(file, Some(line), message)),
        }
    }
    if problems.is_empty() { Ok(cases) } else { Err(problems) }
}

fn text_of(file: &Path) -> Result<String, String> {
    let mut bytes = Vec::new();
    let read = File::open(file).and_then(|it| it.take(MAX_BYTES + 1).read_to_end(&mut bytes));
    if read.map_err(|error| format!("cannot read it: {error}"))? as u64 > MAX_BYTES {
        return Err(format!("it is larger than {}; keep its newest lines", Size(MAX_BYTES)));
    }
    Ok(yaml::decode(&bytes)?.replace("\r\n", "\n"))
}

fn case(
    line: usize,
    written: &str,
    vet: impl Fn(&str) -> Result<(), String>,
) -> Result<Case, String> {
    let keys: Map<String, Value> = serde_json::from_str(written).map_err(|error| {
        format!("this is not a JSON object (column {}); {SHAPE}", error.column().max(1))
    })?;
    let Some(Value::String(prompt)) = keys.get("prompt") else {
        return Err(format!("`prompt` is missing, or is not a string; {SHAPE}"));
    };
    let expected = match keys.get("expected") {
        Some(Value::Null) => None,
        Some(Value::String(name)) => {
            vet(name).map_err(|fault| format!("expected: {fault}"))?;
            Some(name.clone())
        }
        _ => return Err("set `expected` to a skill's name, or to null for none".to_owned()),
    };
    Ok(Case { line, prompt: prompt.clone(), expected })
}
