//! Content blocks in each vendor's form. What a vendor has no form for becomes text.

use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

use super::Format;
use crate::content::{self, Block, Media};

const PDF: &str = "application/pdf";
/// Of one picture's base64. Anthropic refuses a request that has a larger one.
const MAX_ANTHROPIC_PICTURE: usize = 5 << 20;
/// In place of a result that says nothing, since vendors refuse empty text.
const EMPTY: &str = "(no content)";

pub(super) struct Parts {
    /// What stands where any other result's text would.
    pub body: Value,
    /// Files, for a vendor that takes them apart from that.
    pub attached: Vec<Value>,
}

pub(super) fn convert(format: Format, blocks: &[Value]) -> Parts {
    let (mut parts, mut texts) = (Vec::new(), Vec::new());
    let text_type = match format {
        Format::Anthropic => Some("text"),
        Format::OpenaiResponses => Some("input_text"),
        Format::Openai | Format::Gemini => None,
    };
    for block in blocks {
        if let Ok(Block::Media(media)) = Block::read(block)
            && let Some(part) = file(format, media)
        {
            parts.push(part);
            texts.push(format!("[attached: {media}]"));
            continue;
        }
        let text = content::as_text(block);
        if !text.trim().is_empty() {
            parts.extend(text_type.map(|kind| json!({"type": kind, "text": text})));
            texts.push(text.into_owned());
        }
    }
    match text_type {
        _ if texts.is_empty() => Parts { body: EMPTY.into(), attached: Vec::new() },
        Some(_) => Parts { body: parts.into(), attached: Vec::new() },
        None => Parts { body: texts.join("\n").into(), attached: parts },
    }
}

fn file(format: Format, media: Media<'_>) -> Option<Value> {
    let (kind, data) = (media.actual_type()?, media.base64);
    let is_picture = kind.starts_with("image/");
    let url = || format!("data:{kind};base64,{data}");
    let source = || json!({"type": "base64", "media_type": kind, "data": data});
    Some(match format {
        Format::Openai if is_picture => json!({"type": "image_url", "image_url": {"url": url()}}),
        Format::Openai if kind == PDF => {
            json!({"type": "file", "file": {"filename": pdf_name(media), "file_data": url()}})
        }
        Format::OpenaiResponses if is_picture => json!({"type": "input_image", "image_url": url()}),
        Format::OpenaiResponses if kind == PDF => {
            json!({"type": "input_file", "filename": pdf_name(media), "file_data": url()})
        }
        Format::OpenaiResponses => json!({"type": "input_audio", "audio_url": url()}),
        Format::Anthropic if is_picture && data.len() <= MAX_ANTHROPIC_PICTURE => {
            json!({"type": "image", "source": source()})
        }
        Format::Anthropic if kind == PDF => {
            json!({"type": "document", "title": pdf_name(media), "source": source()})
        }
        Format::Gemini if matches!(kind, "image/png" | "image/jpeg" | "image/webp" | PDF) => {
            json!({"inlineData": {"mimeType": kind, "data": data}})
        }
        _ => return None,
    })
}

/// OpenAI goes by the name's ending.
fn pdf_name(media: Media<'_>) -> String {
    let path = media.uri.and_then(|uri| uri.split(['?', '#']).next()).unwrap_or_default();
    let name = path.rsplit(['/', ':']).find(|name| !name.is_empty()).unwrap_or("file");
    let name = percent_decode_str(name).decode_utf8_lossy();
    format!("{}.pdf", crate::text::one_line(name.trim_end_matches(".pdf"), 100))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_picture_that_anthropic_would_refuse_is_a_note() {
        for (size, expected) in
            [(MAX_ANTHROPIC_PICTURE, "image"), (MAX_ANTHROPIC_PICTURE + 4, "text")]
        {
            let data = format!("/9j/{}", "A".repeat(size - 4));
            let picture = json!({"type": "image", "data": data, "mimeType": "image/jpeg"});
            assert_eq!(convert(Format::Anthropic, &[picture]).body[0]["type"], expected);
        }
    }
}
