//! Requests that name their skill: `/release-readiness v2.4.0 channel=beta`.

use serde_json::{Map, Value};

use super::front_matter::same_key;
pub(crate) use super::words::join;
use super::words::{self, Word};
use super::{RAW, READ_FILE};
use crate::call::{ErrorKind, Failure};

/// The name, with its `@VERSION` if it has one, and the text after it. A path is not a request.
pub(crate) fn parse(text: &str) -> Option<(&str, &str)> {
    let text = text.trim().strip_prefix('/')?;
    let (target, raw) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    let name = target.split_once('@').map_or(target, |(name, _)| name);
    words::is_key(name).then_some((target, raw.trim_start()))
}

/// Turns the text after the name into arguments for `schema`. Values stay text: the schema's
/// repairs give them their types. Messages quote no value, since it may be a sensitive one.
pub(crate) fn bind(raw: &str, schema: &Value) -> Result<Value, Failure> {
    let none = Map::new();
    let properties = schema.get("properties").and_then(Value::as_object).unwrap_or(&none);
    // Instructions take any text, so no word of it can be out of place.
    let takes_text = properties.contains_key(RAW) && properties.contains_key(READ_FILE);
    if !takes_text && raw.starts_with('{') && crate::json::is_flawed(raw) {
        // Binding says what is wrong with it.
        return Ok(raw.into());
    }
    if !takes_text && let Ok(object @ Value::Object(_)) = serde_json::from_str(raw) {
        return Ok(object);
    }
    let (mut bound, positional) = sort(words::split(raw), properties, takes_text)?;
    let mut open: Vec<(&String, &Value)> = properties
        .iter()
        .filter(|(key, property)| !bound.contains_key(*key) && property.get("const").is_none())
        .filter(|(key, _)| *key != READ_FILE && !(takes_text && *key == RAW))
        .collect();

    // With too few words to go round, the optional parameters go without, the last one first.
    let required = schema.get("required").and_then(Value::as_array);
    let is_required = |key: &str| required.is_some_and(|keys| keys.iter().any(|it| it == key));
    while open.len() > positional.len()
        && let Some(optional) = open.iter().rposition(|(key, _)| !is_required(key))
    {
        open.remove(optional);
    }

    let mut values = positional.into_iter().map(Value::String).peekable();
    for (index, (key, property)) in open.iter().enumerate() {
        let is_json = |word: &Value| word.as_str().is_some_and(|word| word.starts_with('['));
        let Some(word) = values.peek() else { break };
        let takes_the_rest =
            index + 1 == open.len() && property["type"] == "array" && !is_json(word);
        let value = if takes_the_rest { Some(values.by_ref().collect()) } else { values.next() };
        bound.extend(value.map(|value| ((*key).clone(), value)));
    }
    if takes_text && !raw.trim().is_empty() {
        bound.entry(RAW).or_insert_with(|| raw.trim().into());
    } else if values.len() > 0 {
        let places: Vec<&str> = open.iter().map(|(key, _)| key.as_str()).collect();
        let room = if places.is_empty() { "none".to_owned() } else { places.join(", ") };
        return Err(invalid(format!(
            "There are more words than parameters to take them ({room}). Put quotes around a \
             value that has spaces, or write name=value."
        )));
    }
    Ok(Value::Object(bound))
}

/// Parts the named words from the positional ones.
fn sort(
    words: Vec<Word>,
    properties: &Map<String, Value>,
    takes_text: bool,
) -> Result<(Map<String, Value>, Vec<String>), Failure> {
    let declared = |key: &str| {
        properties.get_key_value(key).or_else(|| properties.iter().find(|it| same_key(it.0, key)))
    };
    let (mut named, mut positional) = (Map::new(), Vec::new());
    let mut words = words.into_iter();
    while let Some(word) = words.next() {
        let (key, value) = if let Some((key, value)) = word.pair()
            && let Some(key) =
                declared(key).map(|it| it.0.as_str()).or((!takes_text).then_some(key))
        {
            (key.to_owned(), Value::from(value))
        } else if let Some((key, property)) = word.flag().and_then(declared) {
            let value = match property["type"].as_str() {
                Some("boolean") => Some(Value::Bool(true)),
                _ => words.next().map(|word| word.text.into()),
            };
            (key.clone(), value.ok_or_else(|| invalid(format!("`--{key}` needs a value.")))?)
        } else if let Some(key) = word.flag().filter(|_| !takes_text) {
            return Err(invalid(format!(
                "There is no parameter `{key}`. Quote it if it is a value."
            )));
        } else {
            positional.push(word.text);
            continue;
        };
        if named.insert(key.clone(), value).is_some() {
            return Err(invalid(format!("`{key}` is given twice. Give it once.")));
        }
    }
    Ok((named, positional))
}

fn invalid(message: String) -> Failure {
    Failure::new(ErrorKind::InvalidArguments, message)
}
