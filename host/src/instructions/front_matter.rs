//! The YAML at the top of a `SKILL.md`, which is often not quite YAML.

use std::collections::HashMap;
use std::path::Path;

use serde_json::{Map, Value};

use crate::problem::Problem;
use crate::units::Size;
use crate::yaml;

/// The specification's keys fit in 2 KiB. Files that also declare hooks reach a few more.
const MAX_BYTES: usize = 64 << 10;

#[derive(Default)]
pub(super) struct FrontMatter {
    pub values: Map<String, Value>,
    pub source: Source,
}

/// How the keys were written.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Source {
    entries: Vec<Entry>,
    /// Whether the file's very first line opens the front matter.
    pub opens_the_file: bool,
    /// Why it is not valid YAML, if it is not.
    pub fault: Option<Problem>,
}

/// A top-level key, and everything up to the next one.
#[derive(Clone, Debug, PartialEq)]
struct Entry {
    key: String,
    line: usize,
    written: String,
}

impl FrontMatter {
    /// Separates the keys from the body. A file without front matter is all body.
    pub fn split<'t>(file: &Path, text: &'t str) -> Result<(Self, &'t str), Problem> {
        let start = text.trim_start();
        let skipped = text[..text.len() - start.len()].matches('\n').count();
        let Some(("---", rest)) = start.split_once('\n').map(|(a, b)| (a.trim_end(), b)) else {
            return Ok((Self::default(), text));
        };
        let mut length = 0;
        for line in rest.split_inclusive('\n') {
            if matches!(line.trim_end(), "---" | "...") {
                let mut keys = Self::parse(file, &rest[..length], skipped + 2)?;
                keys.source.opens_the_file = start.len() == text.len();
                return Ok((keys, &rest[length + line.len()..]));
            }
            length += line.len();
        }
        let message = "the front matter never ends; close it with a line of `---`";
        Err(Problem::error(file, Some(skipped + 1), message))
    }

    /// Reads `text`, which starts at `first_line`. If it is not YAML as a whole, each key is read by
    /// itself, and one that is still not YAML is taken as plain text.
    pub fn parse(file: &Path, text: &str, first_line: usize) -> Result<Self, Problem> {
        if text.len() > MAX_BYTES {
            let message =
                format!("the keys take more than {}; shorten them", Size(MAX_BYTES as u64));
            return Err(Problem::error(file, Some(first_line), message));
        }
        let entries = entries(text, first_line);
        let mut seen = HashMap::new();
        for entry in &entries {
            if seen.insert(fold(&entry.key), entry.plain()).is_some_and(|it| it != entry.plain()) {
                let message = format!("`{}` is given twice, differently; keep one", entry.key);
                return Err(Problem::error(file, Some(entry.line), message));
            }
        }
        let (values, fault) = match yaml::parse::<Option<Map<String, Value>>>(file, text) {
            Ok(values) => (values.unwrap_or_default(), None),
            Err(problems) => {
                let fault = problems.into_iter().next().map(|problem| Problem {
                    line: problem.line.map(|line| line + first_line - 1),
                    ..problem
                });
                (
                    entries.iter().map(|entry| (entry.key.clone(), entry.value(file))).collect(),
                    fault,
                )
            }
        };
        Ok(Self { values, source: Source { entries, opens_the_file: false, fault } })
    }

    pub fn get(&self, key: &str) -> Option<&Value> {
        get(&self.values, key)
    }

    /// A value as text, also where YAML sees a number or a list: `1.10`, `[version]`.
    pub fn text(&self, key: &str) -> Option<String> {
        let text = match self.get(key)? {
            Value::Null => return None,
            Value::String(text) => text.trim().to_owned(),
            other => self.source.entry(key).map_or_else(|| other.to_string(), Entry::plain),
        };
        (!text.is_empty()).then_some(text)
    }

    /// Text for a model to read, with what YAML would drop after a `#`, as in `the #alerts channel`.
    pub fn prose(&self, key: &str) -> Option<String> {
        let is_cut = |entry: &&Entry| !yaml::cut_values(Path::new(key), &entry.alone()).is_empty();
        self.source.entry(key).filter(is_cut).map(Entry::plain).or_else(|| self.text(key))
    }

    /// A yes or no. Guessing here could let in an actor whom the author meant to keep out.
    pub fn switch(&self, file: &Path, key: &str) -> Result<Option<bool>, Problem> {
        let Some(value) = self.get(key).filter(|value| !value.is_null()) else {
            // Indented by mistake, it would have been taken for more of the previous key's text.
            let mut entries = self.source.entries.iter().filter(|_| self.source.fault.is_some());
            return match entries.find(|entry| fold(&entry.written).contains(&format!("{key}:"))) {
                Some(entry) => {
                    let message = format!("`{key}` is inside `{}`; unindent it", entry.key);
                    Err(Problem::error(file, Some(entry.line), message))
                }
                None => Ok(None),
            };
        };
        boolean(value).map(Some).ok_or_else(|| {
            let message = format!("{key}: found {value}; use true or false");
            Problem::error(file, self.source.line(key), message)
        })
    }
}

impl Source {
    pub fn line(&self, key: &str) -> Option<usize> {
        self.entry(key).map(|entry| entry.line)
    }

    fn entry(&self, key: &str) -> Option<&Entry> {
        self.entries.iter().find(|entry| same_key(&entry.key, key))
    }
}

impl Entry {
    fn value(&self, file: &Path) -> Value {
        let parsed = yaml::parse::<Map<String, Value>>(file, &self.alone());
        let value = parsed.ok().filter(|map| map.len() == 1).and_then(|mut map| map.remove("key"));
        value.unwrap_or_else(|| Value::String(self.plain()))
    }

    /// As a document of its own.
    fn alone(&self) -> String {
        format!("key: {}", self.written.strip_prefix(' ').unwrap_or(&self.written))
    }

    fn plain(&self) -> String {
        let mut words = self.written.split_whitespace().peekable();
        words.next_if(|word| matches!(word.trim_end_matches(['-', '+']), ">" | "|"));
        words.collect::<Vec<_>>().join(" ")
    }
}

fn entries(text: &str, first_line: usize) -> Vec<Entry> {
    let lines = || text.split_inclusive('\n');
    let first = lines().find(|line| !line.trim().is_empty() && !line.trim().starts_with('#'));
    let indent = first.map_or("", |line| &line[..line.len() - line.trim_start().len()]);
    let mut entries: Vec<Entry> = Vec::new();
    for (line, written) in (first_line..).zip(lines()) {
        let written = written.strip_prefix(indent).unwrap_or(written);
        let pair = written.split_once([':', '：']);
        let pair = pair.map(|(key, rest)| (key.trim_end().trim_matches(['"', '\'']), rest));
        match (pair, entries.last_mut()) {
            (Some((key, rest)), _) if super::words::is_key(key) => {
                entries.push(Entry { key: key.to_owned(), line, written: rest.to_owned() });
            }
            (_, Some(entry)) if !written.starts_with('#') => entry.written.push_str(written),
            _ => {}
        }
    }
    entries
}

/// The same text, whichever editor saved it.
pub(super) fn normalize(text: &str) -> String {
    text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n")
}

/// Looks `key` up in any letter case, with `-` and `_` alike.
pub(super) fn get<'v>(values: &'v Map<String, Value>, key: &str) -> Option<&'v Value> {
    values.iter().find(|(written, _)| same_key(written, key)).map(|(_, value)| value)
}

pub(super) fn same_key(a: &str, b: &str) -> bool {
    a.len() == b.len() && fold(a) == fold(b)
}

fn fold(key: &str) -> String {
    key.to_ascii_lowercase().replace('_', "-")
}

pub(super) fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.trim().to_owned()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

pub(super) fn boolean(value: &Value) -> Option<bool> {
    match scalar(value)?.to_ascii_lowercase().as_str() {
        "true" | "yes" | "on" | "1" => Some(true),
        "false" | "no" | "off" | "0" => Some(false),
        _ => None,
    }
}
