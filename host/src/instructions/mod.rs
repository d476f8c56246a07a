//! `SKILL.md`: a skill that is instructions for a model, in the Agent Skills format.
//!
//! These files come from other people's collections, so whatever can be understood is accepted.
//! The exception is a switch that restricts who may ask: one that cannot be read is an error.

pub(crate) mod explicit;
mod front_matter;
mod render;
mod strict;
mod words;

use std::path::Path;

use serde_json::{Map, Value, json};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use self::front_matter::FrontMatter;
use crate::bundle::{self, Digest};
use crate::manifest::{self, Name};
use crate::policy::Extension;
use crate::problem::Problem;
use crate::text;

/// The argument that holds a request's text as it was typed.
pub(crate) const RAW: &str = "arguments";
/// The argument that asks for a bundled file in place of the body.
pub(crate) const READ_FILE: &str = "read_file";
/// Skills have a handful, and each `$` in a body is compared with all of them.
const MAX_NAMED: usize = 256;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Instructions {
    pub name: Name,
    pub description: String,
    pub version: Option<semver::Version>,
    pub tags: Vec<String>,
    pub extension: Extension,
    /// Every key, known or not.
    pub front_matter: Map<String, Value>,
    pub body: String,
    /// The named arguments, in the order in which words fill them.
    named: Vec<Named>,
    /// What the author says that the arguments look like.
    hint: Option<String>,
    source: front_matter::Source,
}

#[derive(Clone, Debug, PartialEq)]
struct Named {
    name: String,
    description: Option<String>,
}

impl Instructions {
    /// Reads a `SKILL.md` that stands alone. Its folder names it if it does not name itself.
    pub fn parse(file: &Path, skill_md: &str, openai_yaml: Option<&str>) -> Result<Self, Problem> {
        let instructions = Self::parse_beside_manifest(file, skill_md, openai_yaml)?;
        if instructions.description.is_empty() {
            let message = "there is no description; start the file with a line of `---`, then \
                           `description: what it does, and when to use it`, then `---` again";
            return Err(Problem::error(file, Some(1), message));
        }
        Ok(instructions)
    }

    /// The same, but the description may be empty, since the manifest may have one.
    pub fn parse_beside_manifest(
        file: &Path,
        skill_md: &str,
        openai_yaml: Option<&str>,
    ) -> Result<Self, Problem> {
        let skill_md = front_matter::normalize(skill_md);
        let (keys, body) = FrontMatter::split(file, &skill_md)?;
        let description =
            ["description", "when_to_use"].into_iter().filter_map(|it| keys.prose(it));
        let no_implicit_invocation = match openai_yaml {
            Some(text) => forbids_implicit(&file.with_file_name(bundle::OPENAI_YAML), text)?,
            None => false,
        };
        let metadata = |key| front_matter::get(keys.get("metadata")?.as_object()?, key);
        let version =
            keys.text("version").or_else(|| metadata("version")?.as_str().map(str::to_owned));
        Ok(Self {
            name: name(keys.text("name").as_deref(), folder(file)),
            description: description.collect::<Vec<_>>().join(" "),
            version: version.and_then(|version| manifest::parse_version(&version).ok()),
            tags: list(keys.get("tags").or_else(|| metadata("tags")), &[',']),
            extension: Extension {
                no_user_invocation: keys.switch(file, "user-invocable")? == Some(false),
                no_model_invocation: keys.switch(file, "disable-model-invocation")? == Some(true),
                no_implicit_invocation,
            },
            body: body.trim_start_matches('\n').trim_end().to_owned(),
            named: named(keys.get("arguments")),
            hint: keys.prose("argument-hint"),
            front_matter: keys.values,
            source: keys.source,
        })
    }

    /// Makes the properties of a manifest's schema the body's `$name` placeholders.
    pub fn declare(&mut self, parameters: &Value) {
        self.named = named(parameters.get("properties"));
    }

    /// The schema of a call's arguments, unless a manifest has its own.
    pub fn parameters(&self) -> Value {
        let mut properties = Map::new();
        for Named { name, description } in &self.named {
            let mut schema = json!({"type": "string"});
            if let Some(description) = description {
                schema["description"] = json!(description);
            }
            properties.insert(name.clone(), schema);
        }
        let raw = match &self.hint {
            Some(hint) => format!("What to apply the instructions to: {hint}"),
            None => "What to apply the instructions to.".to_owned(),
        };
        let read_file = "The path of a bundled file to return in place of the instructions.";
        properties.insert(RAW.to_owned(), json!({"type": "string", "description": raw}));
        properties
            .insert(READ_FILE.to_owned(), json!({"type": "string", "description": read_file}));
        json!({"type": "object", "properties": properties})
    }
}

fn folder(file: &Path) -> &str {
    file.parent().and_then(|folder| folder.file_name()?.to_str()).unwrap_or_default()
}

/// The first of the two that can be spelled in ASCII. The answer is the same when it is given back
/// as the folder, which is how a stored version is read.
fn name(declared: Option<&str>, folder: &str) -> Name {
    declared.and_then(portable).or_else(|| portable(folder)).unwrap_or_else(|| {
        let digest = Digest::of(declared.unwrap_or(folder).nfc().collect::<String>()).hex();
        format!("skill-{}", &digest[..8]).parse().expect("hexadecimal digits fit a name")
    })
}

/// None if letters would be lost, since names that differ only in those would collide.
fn portable(written: &str) -> Option<Name> {
    if let Ok(name) = written.parse() {
        return Some(name);
    }
    let plain: String = written.nfkd().filter(|c| !is_combining_mark(*c)).collect();
    let words = plain.split(|c: char| !c.is_alphanumeric() && c != '_');
    let name = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-").to_lowercase();
    let lead = if name.starts_with(|c: char| c.is_ascii_digit()) { "_" } else { "" };
    text::truncate(&format!("{lead}{name}"), 64).parse().ok()
}

fn forbids_implicit(file: &Path, text: &str) -> Result<bool, Problem> {
    const KEY: &str = "allow_implicit_invocation";
    let keys = FrontMatter::parse(file, &front_matter::normalize(text), 1)?;
    let allowed = match keys.get("policy") {
        // Unindented, the key is still meant.
        None | Some(Value::Null) => keys.get(KEY).map_or(Some(true), front_matter::boolean),
        Some(Value::Object(policy)) => {
            front_matter::get(policy, KEY).map_or(Some(true), front_matter::boolean)
        }
        Some(_) => None,
    };
    allowed.map(|allowed| !allowed).ok_or_else(|| {
        let message = format!("policy: write it as `policy: {{{KEY}: false}}`, or with `true`");
        Problem::error(file, keys.source.line("policy"), message)
    })
}

/// A YAML list, or one string with separators.
fn list(value: Option<&Value>, separators: &[char]) -> Vec<String> {
    let items: Vec<String> = match value {
        Some(Value::Array(items)) => items.iter().filter_map(front_matter::scalar).collect(),
        Some(Value::String(text)) => text.split(separators).map(|it| it.trim().into()).collect(),
        _ => Vec::new(),
    };
    items.into_iter().filter(|item| !item.is_empty()).collect()
}

/// `arguments` is names in a string or a list, or a list of `{name, description}`.
fn named(arguments: Option<&Value>) -> Vec<Named> {
    let plain = |name| Named { name, description: None };
    let read = |item: &Value| match item {
        Value::Object(keys) => {
            let field = |key| front_matter::get(keys, key).and_then(front_matter::scalar);
            Some(Named { name: field("name")?, description: field("description") })
        }
        _ => front_matter::scalar(item).map(plain),
    };
    let mut named: Vec<Named> = match arguments {
        Some(Value::Array(items)) => items.iter().filter_map(read).collect(),
        Some(Value::Object(keys)) => keys.keys().cloned().map(plain).collect(),
        _ => list(arguments, &[',', ' ']).into_iter().map(plain).collect(),
    };
    named.retain(|it| words::is_key(&it.name) && it.name != RAW && it.name != READ_FILE);
    named.truncate(MAX_NAMED);
    named
}

#[cfg(test)]
mod tests;
