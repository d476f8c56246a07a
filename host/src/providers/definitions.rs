//! Skills as the tools of a vendor's request.

use serde_json::{Value, json};

use super::Format;
use crate::arguments::advertised::{self, Reader};
use crate::manifest::Manifest;

pub(super) fn tools<'a>(format: Format, skills: impl Iterator<Item = &'a Manifest>) -> Value {
    let tools: Vec<Value> = skills.map(|manifest| tool(format, manifest)).collect();
    match format {
        Format::Gemini if !tools.is_empty() => json!([{"functionDeclarations": tools}]),
        _ => tools.into(),
    }
}

fn tool(format: Format, manifest: &Manifest) -> Value {
    let Manifest { name, description, .. } = manifest;
    let reader = match format {
        Format::Openai | Format::OpenaiResponses => Reader::Openai,
        Format::Anthropic => Reader::Anthropic,
        Format::Gemini => Reader::Gemini,
    };
    let mut schema = advertised::parameters(&manifest.parameters, reader);
    let description = match reader {
        Reader::Openai => advertised::shorten(description, &mut schema),
        _ => description,
    };
    // `strict` would forbid optional properties, and the Responses API turns it on unless told.
    match format {
        Format::Openai => json!({
            "type": "function",
            "function":
                {"name": name, "description": description, "parameters": schema, "strict": false},
        }),
        Format::OpenaiResponses => json!({
            "type": "function",
            "name": name,
            "description": description,
            "parameters": schema,
            "strict": false,
        }),
        Format::Anthropic => {
            json!({"name": name, "description": description, "input_schema": schema})
        }
        Format::Gemini => {
            json!({"name": name, "description": description, "parametersJsonSchema": schema})
        }
    }
}
