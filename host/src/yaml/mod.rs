//! Reads YAML into types, with limits, and reports every problem with its line.

mod comments;
mod either;
mod outline;

use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_path_to_error::Segment;
use serde_yaml::Value;

pub(crate) use self::comments::cut_values;
pub(crate) use self::either::Either;
use self::outline::Outline;
use crate::problem::Problem;
use crate::text;
use crate::units::Size;

/// Manifests with large schemas run to tens of kilobytes, and so do the grants of many skills.
pub(crate) const MAX_BYTES: usize = 1 << 20;
/// Each problem costs one more pass over the document, and nobody reads this many.
const MAX_PROBLEMS: usize = 50;

/// Turns a file's bytes into text, heeding a byte-order mark.
pub(crate) fn decode(bytes: &[u8]) -> Result<String, String> {
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) => Ok(text.into_owned()),
        (_, _, true) => Err("the file is not valid UTF-8; save it as UTF-8".to_owned()),
    }
}

pub(crate) fn parse<T: DeserializeOwned>(file: &Path, text: &str) -> Result<T, Vec<Problem>> {
    let mut document = Document::read(file, text).map_err(|problem| vec![problem])?;
    let value = document.salvage();
    document.finish(value)
}

/// For an optional key. One whose entries were all commented out is empty, and not absent.
pub(crate) fn present<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    deserializer: D,
) -> Result<Option<T>, D::Error> {
    T::deserialize(deserializer).map(Some)
}

/// A document that is within the limits, and the problems found in it so far.
pub(crate) struct Document<'a> {
    file: &'a Path,
    text: &'a str,
    outline: Outline,
    problems: Vec<Problem>,
    /// The paths of the entries that [`Self::salvage`] left out.
    dropped: Vec<Vec<String>>,
}

impl<'a> Document<'a> {
    pub fn read(file: &'a Path, text: &'a str) -> Result<Self, Problem> {
        if text.len() > MAX_BYTES {
            let message = format!("the file is larger than {}", Size(MAX_BYTES as u64));
            return Err(Problem::error(file, None, message));
        }
        let outline = Outline::of(text)
            .map_err(|(line, message)| Problem::error(file, Some(line), message))?;
        Ok(Self { file, text, outline, problems: Vec::new(), dropped: Vec::new() })
    }

    /// Deserialises as much as is sound. Each faulty entry is noted and left out, so that the
    /// faults after it are found as well.
    pub fn salvage<T: DeserializeOwned>(&mut self) -> Option<T> {
        let first = match serde_yaml::from_str(self.text) {
            Ok(value) => return Some(value),
            Err(error) => error,
        };
        let salvaged = serde_yaml::from_str(self.text).ok().and_then(|tree| self.prune(tree));
        if self.problems.is_empty() {
            let line = first.location().map(|location| location.line());
            self.problems.push(Problem::error(self.file, line, first.to_string()));
        }
        salvaged
    }

    fn prune<T: DeserializeOwned>(&mut self, mut tree: Value) -> Option<T> {
        for _ in 0..MAX_PROBLEMS {
            let error = match serde_path_to_error::deserialize(&tree) {
                Ok(value) => return Some(value),
                Err(error) => error,
            };
            let path: Vec<String> = error.path().iter().filter_map(step).collect();
            let message = error.into_inner().to_string();
            if let Some(scalar) = find(&mut tree, &path)
                && message.ends_with("expected a string")
                && let Some(text) = as_text(scalar)
            {
                // Read from the source, `1.10` is a fine string. Only this tree has typed it.
                *scalar = Value::String(text);
                continue;
            }
            let follows_a_drop = message.starts_with("missing field")
                && self.dropped.iter().any(|dropped| dropped.starts_with(&path));
            if !follows_a_drop {
                self.reject(&path, explain(&message));
            }
            let (last, parent) = path.split_last()?;
            match find(&mut tree, parent)? {
                Value::Sequence(items) => drop(items.remove(last.parse().ok()?)),
                Value::Mapping(entries) => entries.retain(|key, _| !is_key(key, last)),
                _ => return None,
            }
            self.outline.remove(parent, last);
            self.dropped.push(path);
        }
        None
    }

    /// Whether the document has this top-level key, sound or not.
    pub fn has(&self, key: &str) -> bool {
        self.outline.has(key) || self.dropped.iter().any(|path| path == &[key])
    }

    /// Whether anything under this top-level key was left out.
    pub fn lost(&self, key: &str) -> bool {
        self.dropped.iter().any(|path| path[0] == key)
    }

    /// The line of the entry at `path`, or of the nearest one above it.
    pub fn line(&self, path: &[impl AsRef<str>]) -> usize {
        self.outline.line(path)
    }

    /// Notes a problem with the entry at `path`.
    pub fn reject(&mut self, path: &[impl AsRef<str>], message: impl AsRef<str>) {
        let keys = path.iter().map(AsRef::as_ref).filter(|key| key.parse::<usize>().is_err());
        let message = match keys.collect::<Vec<_>>().join(".") {
            place if place.is_empty() => message.as_ref().to_owned(),
            place => format!("{place}: {}", message.as_ref()),
        };
        self.problems.push(Problem::error(self.file, Some(self.line(path)), message));
    }

    pub fn finish<T>(mut self, value: Option<T>) -> Result<T, Vec<Problem>> {
        self.problems.sort_by_key(|problem| problem.line);
        value.filter(|_| self.problems.is_empty()).ok_or(self.problems)
    }
}

fn step(segment: &Segment) -> Option<String> {
    match segment {
        Segment::Seq { index } => Some(index.to_string()),
        Segment::Map { key } => Some(key.clone()),
        Segment::Enum { .. } | Segment::Unknown => None,
    }
}

fn find<'v>(tree: &'v mut Value, path: &[String]) -> Option<&'v mut Value> {
    path.iter().try_fold(tree, |node, step| match node {
        Value::Sequence(items) => items.get_mut(step.parse::<usize>().ok()?),
        Value::Mapping(entries) => entries.iter_mut().find(|e| is_key(e.0, step)).map(|e| e.1),
        _ => None,
    })
}

fn is_key(key: &Value, step: &str) -> bool {
    key.as_str() == Some(step) || as_text(key).as_deref() == Some(step)
}

fn as_text(scalar: &Value) -> Option<String> {
    match scalar {
        Value::Number(number) => Some(number.to_string()),
        Value::Bool(bool) => Some(bool.to_string()),
        _ => None,
    }
}

/// Puts serde's message in the words of someone who writes YAML.
fn explain(message: &str) -> String {
    let mut quoted = message.split('`').skip(1).step_by(2);
    let noun = match message.split_once(" `") {
        Some(("unknown field", _)) => "key",
        Some(("unknown variant", _)) => "value",
        Some(("missing field", key)) => return format!("add the required key `{key}"),
        _ => {
            return message
                .replace("invalid type: ", "found ")
                .replace("unit value", "nothing")
                .replace("sequence", "list")
                .replace("a boolean", "true or false");
        }
    };
    let word = quoted.next().unwrap_or_default();
    let known: Vec<_> = quoted.collect();
    match text::nearest(word, known.iter().copied()) {
        Some(nearest) => format!("unknown {noun} `{word}`; did you mean `{nearest}`?"),
        None => format!("unknown {noun} `{word}`; use one of: {}", known.join(", ")),
    }
}
