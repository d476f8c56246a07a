//! The four arguments that ask for a script.

use std::collections::BTreeMap;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD_PAD_INDIFFERENT;
use serde_json::{Map, Value, json};

use crate::call::{ErrorKind, Failure};
use crate::{bundle, text};

pub(crate) const RUN_SCRIPT: &str = "run_script";

/// Far more than anyone passes, and few enough to write out in a moment.
const MAX_ARGUMENTS: usize = 1_000;
const MAX_FILES: usize = 256;
/// As on Linux.
const MAX_NAME_BYTES: usize = 255;
const MAX_PATH_BYTES: usize = 1_024;
const MAX_DEPTH: usize = 32;

/// A skill's own schema, with the four added. `None` if it has a `run_script` of its own.
///
/// Where it has one of the other three, `run_script` decides which is meant. Its required
/// parameters are required only of a call for its instructions.
pub(crate) fn parameters(own: &Value) -> Option<Value> {
    let mut schema = own.as_object().cloned().unwrap_or_default();
    let mut properties = own["properties"].as_object().cloned().unwrap_or_default();
    if properties.contains_key(RUN_SCRIPT) {
        return None;
    }
    let (mut for_script, mut for_instructions) = (Map::new(), Map::new());
    for (name, ours) in added() {
        match properties.get_mut(name) {
            Some(theirs) => {
                for_script.insert(name.to_owned(), ours.clone());
                for_instructions.insert(name.to_owned(), theirs.clone());
                *theirs = json!({"anyOf": [theirs, ours]});
            }
            None => _ = properties.insert(name.to_owned(), ours),
        }
    }
    schema.insert("properties".into(), properties.into());
    let required = schema.shift_remove("required");
    if required.is_some() || !for_script.is_empty() {
        let rule = json!({
            "if": {"required": [RUN_SCRIPT], "properties": {RUN_SCRIPT: {"minLength": 1}}},
            "then": {"properties": for_script},
            "else": {"properties": for_instructions, "required": required.unwrap_or(json!([]))},
        });
        match rule {
            Value::Object(rule) if !schema.contains_key("if") => schema.extend(rule),
            rule => schema.entry("allOf").or_insert(json!([])).as_array_mut()?.push(rule),
        }
    }
    Some(schema.into())
}

fn added() -> [(&'static str, Value); 4] {
    let binary = json!({
        "type": "object",
        "properties": {"base64": {"type": "string"}},
        "required": ["base64"],
        "additionalProperties": false,
    });
    let run_script = "The path of a bundled script to run in place of returning the instructions.";
    let files = "With run_script: files to put in its working folder, from each relative path to \
                 its text, or to {\"base64\": ...}.";
    [
        (RUN_SCRIPT, json!({"type": "string", "description": run_script})),
        (
            "script_args",
            json!({
                "type": "array",
                "items": {"type": "string"},
                "maxItems": MAX_ARGUMENTS,
                "description": "With run_script: its arguments, one to an item. No shell reads them.",
            }),
        ),
        ("stdin", json!({"type": "string", "description": "With run_script: its standard input."})),
        (
            "files",
            json!({
                "type": "object",
                "additionalProperties": {"anyOf": [{"type": "string"}, binary]},
                "maxProperties": MAX_FILES,
                "description": files,
            }),
        ),
    ]
}

/// Models fill in parameters that they have no use for with empty text.
pub(crate) fn is_asked_for(arguments: &Value) -> bool {
    arguments[RUN_SCRIPT].as_str().is_some_and(|path| !path.is_empty())
}

/// The arguments of a call for the instructions, less those of the four that were left empty.
pub(crate) fn without_blanks(arguments: &Value) -> Value {
    let blanks = [Value::Null, json!(""), json!([]), json!({})];
    let mut arguments = arguments.as_object().cloned().unwrap_or_default();
    let ours = added().map(|(name, _)| name);
    arguments.retain(|name, value| !(ours.contains(&&**name) && blanks.contains(value)));
    arguments.into()
}

#[derive(Debug, PartialEq)]
pub(crate) struct Request {
    /// Within the skill.
    pub script: String,
    pub arguments: Vec<String>,
    pub stdin: String,
    pub files: BTreeMap<String, Vec<u8>>,
}

impl Request {
    /// `arguments` fit [`parameters`]. `folder` is where the script sees its skill.
    pub fn read(arguments: &Value, folder: &str) -> Result<Self, Failure> {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let script = text(&arguments[RUN_SCRIPT]);
        let within = script.strip_prefix(folder).and_then(|rest| rest.strip_prefix('/'));
        let script = inside(RUN_SCRIPT, within.unwrap_or(&script), "the skill")?;

        let words: Vec<_> =
            arguments["script_args"].as_array().into_iter().flatten().map(text).collect();
        if words.iter().any(|word| word.contains('\0')) {
            return Err(invalid("script_args: an argument cannot hold a zero byte.".into()));
        }
        let mut files = BTreeMap::new();
        for (path, content) in arguments["files"].as_object().into_iter().flatten() {
            let path = inside("files", path, "the working folder")?;
            let bytes = match content["base64"].as_str() {
                Some(encoded) => decode(&path, encoded)?,
                None => text(content).into_bytes(),
            };
            if files.insert(path.clone(), bytes).is_some() {
                return Err(invalid(format!("files: `{path}` is given twice.")));
            }
        }
        let mut folders =
            files.keys().flat_map(|it| it.match_indices('/').map(|(at, _)| &it[..at]));
        if let Some(path) = folders.find(|folder| files.contains_key(*folder)) {
            return Err(invalid(format!("files: `{path}` cannot be both a file and a folder.")));
        }
        drop(folders);
        Ok(Self { script, arguments: words, stdin: text(&arguments["stdin"]), files })
    }
}

fn inside(key: &str, path: &str, place: &str) -> Result<String, Failure> {
    let (plain, shown) = (path.trim_start_matches("./"), text::truncate(path, 100));
    if !bundle::is_inside(plain) {
        return Err(invalid(format!(
            "{key}: `{shown}` is not a plain path within {place}. Write it like `folder/name`."
        )));
    }
    let is_long = plain.len() > MAX_PATH_BYTES
        || plain.split('/').count() > MAX_DEPTH
        || plain.split('/').any(|name| name.len() > MAX_NAME_BYTES);
    if is_long {
        return Err(invalid(format!("{key}: the path `{shown}` is too long.")));
    }
    Ok(plain.to_owned())
}

/// Tools wrap base64 into lines.
fn decode(path: &str, encoded: &str) -> Result<Vec<u8>, Failure> {
    STANDARD_PAD_INDIFFERENT
        .decode(encoded.split_ascii_whitespace().collect::<String>())
        .map_err(|_| invalid(format!("files: the `base64` of `{path}` does not decode.")))
}

fn invalid(message: String) -> Failure {
    Failure::new(ErrorKind::InvalidArguments, message)
}
