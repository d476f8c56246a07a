//! Schemas as vendors and MCP clients are shown them.
//!
//! One schema that a reader dislikes fails its whole request or list, so each is adapted. The
//! outcome may allow more than the original, by which values are still checked.

mod references;
mod rewrite;
#[cfg(test)]
mod tests;
mod top;
mod warnings;

use jsonschema::Draft;
use serde_json::{Map, Value, json};

use self::rewrite::{Purpose, add, rewrite};
pub(crate) use self::warnings::{description_warning, warnings};
use super::walk::edit_keywords;

/// MCP's own `x-` key, which has a client repeat an argument in an HTTP header.
pub(crate) const HEADER: &str = "x-mcp-header";

/// In characters. Azure's OpenAI refuses a longer description of a tool.
const MAX_DESCRIPTION: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reader {
    Openai,
    Anthropic,
    Gemini,
    /// A client, which hands the schema on to any of the others.
    Mcp,
}

pub(crate) fn parameters(source: &Value, reader: Reader) -> Map<String, Value> {
    let is_mcp = reader == Reader::Mcp;
    let mut schema = rewrite(source, Purpose::Arguments { is_mcp });
    top::flatten(&mut schema, is_mcp && names_latest_draft(source));
    if is_mcp || reader == Reader::Anthropic {
        top::set_aside_odd_names(&mut schema);
    }
    if reader == Reader::Gemini {
        edit_keywords(&mut schema, &isolate_reference);
    }
    if is_mcp { with_draft(schema, source) } else { schema }
}

/// For MCP. Its clients check each result by this, after the call has had its effects.
pub(crate) fn returns(source: &Value) -> Map<String, Value> {
    with_draft(rewrite(source, Purpose::Results), source)
}

/// As much of `description` as OpenAI takes. The rest goes to the description of `parameters`.
pub(crate) fn shorten<'a>(description: &'a str, parameters: &mut Map<String, Value>) -> &'a str {
    let Some((limit, _)) = description.char_indices().nth(MAX_DESCRIPTION) else {
        return description;
    };
    let between_words =
        description[..limit].rfind(char::is_whitespace).filter(|&at| at > limit / 2);
    let (head, rest) = description.split_at(between_words.unwrap_or(limit));
    let own = parameters.insert("description".into(), rest.trim_start().into());
    if let Some(Value::String(own)) = own {
        rewrite::describe(parameters, &own);
    }
    head
}

/// MCP's conformance suite demands that such a schema keep its `$schema` and its `allOf`.
fn names_latest_draft(source: &Value) -> bool {
    source["$schema"].as_str().is_some_and(|uri| Draft::from_schema_uri(uri) == Draft::Draft202012)
}

fn with_draft(mut schema: Map<String, Value>, source: &Value) -> Map<String, Value> {
    if names_latest_draft(source) {
        let uri = "https://json-schema.org/draft/2020-12/schema";
        schema.shift_insert(0, "$schema".into(), uri.into());
    }
    schema
}

/// Gemini takes no other keyword beside a `$ref`.
fn isolate_reference(keywords: &mut Map<String, Value>) {
    if keywords.keys().any(|keyword| !keyword.starts_with('$'))
        && let Some(target) = keywords.shift_remove("$ref")
    {
        add(keywords, "anyOf", json!([{"$ref": target}]));
    }
}
