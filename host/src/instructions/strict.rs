//! Holds a `SKILL.md` to the Agent Skills specification, <https://agentskills.io/specification>.

use std::path::Path;

use serde_json::Value;
use unicode_normalization::UnicodeNormalization;

use super::Instructions;
use crate::problem::Problem;

const KEYS: [&str; 6] =
    ["name", "description", "license", "compatibility", "metadata", "allowed-tools"];

impl Instructions {
    /// Everything that was forgiven when `file` was read.
    pub fn strict_problems(&self, file: &Path) -> Vec<Problem> {
        let mut problems = Vec::new();
        let mut reject = |line: Option<usize>, message: String| {
            let message = format!("{message} (Agent Skills specification)");
            problems.push(Problem::error(file, line.or(Some(1)), message));
        };
        if !self.source.opens_the_file {
            reject(None, "the first line must be `---`, which opens the front matter".to_owned());
        }
        if let Some(Problem { line, message, .. }) = &self.source.fault {
            reject(*line, format!("the front matter is not valid YAML: {message}"));
        }
        for key in ["name", "description"] {
            if !self.front_matter.contains_key(key) {
                reject(None, format!("add the required key `{key}`"));
            }
        }
        for (key, value) in &self.front_matter {
            for fault in faults(key, value, super::folder(file)) {
                reject(self.source.line(key), format!("{key}: {fault}"));
            }
        }
        problems.sort_by_key(|problem| problem.line);
        problems
    }
}

fn faults(key: &str, value: &Value, folder: &str) -> Vec<String> {
    let fault = match (key, value) {
        ("name", Value::String(name)) => return name_faults(name, folder),
        ("description", Value::String(text)) => length(text, 1024),
        ("compatibility", Value::String(text)) => length(text, 500),
        ("license" | "allowed-tools", Value::String(_)) => None,
        ("allowed-tools", _) => Some("write the tools as one string, with spaces between".into()),
        ("metadata", Value::Object(entries)) => entries
            .iter()
            .find(|(_, value)| value.is_array() || value.is_object())
            .map(|(key, _)| format!("`{key}` must be a string")),
        ("metadata", _) => Some("write it as a map from names to strings".into()),
        _ if KEYS.contains(&key) => Some("write it as a string".into()),
        _ => Some(format!("move it under `metadata`; the only keys are {}", KEYS.join(", "))),
    };
    fault.into_iter().collect()
}

fn name_faults(name: &str, folder: &str) -> Vec<String> {
    let name: String = name.trim().nfkc().collect();
    let mut faults: Vec<String> = length(&name, 64).into_iter().collect();
    if name != name.to_lowercase() || !name.chars().all(|c| c.is_alphanumeric() || c == '-') {
        faults.push("use only lower-case letters, digits and `-`".into());
    }
    if name.starts_with('-') || name.ends_with('-') || name.contains("--") {
        faults.push("use `-` only singly, between words".into());
    }
    if !folder.nfkc().eq(name.chars()) {
        faults.push(format!("`{name}` must be the same as the folder's name, `{folder}`"));
    }
    faults
}

fn length(text: &str, most: usize) -> Option<String> {
    let length = text.trim().chars().count();
    (!(1..=most).contains(&length)).then(|| format!("use 1 to {most} characters, not {length}"))
}
