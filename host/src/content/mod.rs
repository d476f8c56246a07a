//! Results that are lists of MCP content blocks: text, pictures, sound and files.
//!
//! Such a result stays plain JSON on its whole way. A [`Block`] is a view of one item.

mod media;
#[cfg(test)]
mod tests;

use std::borrow::Cow;

use base64::Engine as _;
use base64::engine::general_purpose::{STANDARD, STANDARD_PAD_INDIFFERENT};
use serde_json::Value;

pub(crate) use self::media::{Media, type_of};
use crate::arguments::has_format;
use crate::bundle::Digest;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Block<'a> {
    Text(&'a str),
    /// An image, audio, or a resource with a `blob`.
    Media(Media<'a>),
    /// A resource with `text`.
    Document {
        uri: &'a str,
        text: &'a str,
    },
    Link {
        uri: &'a str,
        name: &'a str,
    },
}

impl<'a> Block<'a> {
    /// Looks at the shape alone. The error names the fault, and quotes no value.
    pub fn read(block: &'a Value) -> Result<Self, &'static str> {
        let text = |value: &'a Value, fault: &'static str| value.as_str().ok_or(fault);
        match block["type"].as_str() {
            Some("text") => text(&block["text"], "it needs `text`, a string").map(Self::Text),
            Some("image" | "audio") => Ok(Self::Media(Media {
                base64: text(&block["data"], "it needs `data`, a string of base64")?,
                label: Some(text(&block["mimeType"], "it needs `mimeType`, such as image/png")?),
                uri: None,
            })),
            Some("resource") => {
                let resource = &block["resource"];
                let uri = text(&resource["uri"], "it needs `resource.uri`, a string")?;
                match (&resource["text"], &resource["blob"]) {
                    (Value::String(text), Value::Null) => Ok(Self::Document { uri, text }),
                    (Value::Null, Value::String(base64)) => {
                        let label = resource["mimeType"].as_str();
                        Ok(Self::Media(Media { base64, label, uri: Some(uri) }))
                    }
                    _ => Err("its `resource` needs either `text` or `blob`, a string"),
                }
            }
            Some("resource_link") => Ok(Self::Link {
                uri: text(&block["uri"], "it needs `uri`, a string")?,
                name: text(&block["name"], "it needs `name`, a string")?,
            }),
            _ => Err("it must be an object whose `type` is text, image, audio, resource or \
                      resource_link"),
        }
    }
}

/// For a reader that takes only text: the block's own, or else a note of what is left out.
pub(crate) fn as_text(block: &Value) -> Cow<'_, str> {
    match Block::read(block) {
        Ok(Block::Text(text)) => text.into(),
        Ok(Block::Document { uri, text }) => format!("[{uri}]\n{text}").into(),
        Ok(Block::Link { uri, name }) => {
            let about = block["description"].as_str().map(|it| format!(". {it}"));
            format!("[link: {name}, {uri}{}]", about.unwrap_or_default()).into()
        }
        Ok(Block::Media(media)) => match media.text() {
            Some(text) => format!("[{media}]\n{text}").into(),
            None => format!("[left out, since it cannot be shown here: {media}]").into(),
        },
        Err(_) => block.to_string().into(),
    }
}

/// Whether `result` has the shape of content, with more in it than text.
pub(crate) fn has_media(result: &Value) -> bool {
    result.as_array().is_some_and(|blocks| {
        blocks.iter().all(|block| Block::read(block).is_ok())
            && blocks.iter().any(|block| block["type"] != "text")
    })
}

/// Holds a result to what MCP's clients accept, since one faulty block makes them drop it all.
/// Base64 that is wrapped in lines or lacks its padding is written anew.
pub(crate) fn check(result: &mut Value) -> Result<(), String> {
    let blocks = result.as_array_mut().ok_or("it must be a list of content blocks")?;
    blocks.iter_mut().enumerate().try_for_each(|(index, block)| {
        check_block(block).map_err(|fault| format!("block {index}: {fault}"))
    })
}

fn check_block(block: &mut Value) -> Result<(), &'static str> {
    // Libraries write an absent field as null, which the protocol does not allow.
    for place in ["", "/resource", "/annotations"] {
        if let Some(Value::Object(fields)) = block.pointer_mut(place) {
            fields.retain(|_, field| !field.is_null());
        }
    }
    let read = Block::read(block)?;
    for (place, fits, fault) in OPTIONAL {
        if block.pointer(place).is_some_and(|field| !fits(field)) {
            return Err(*fault);
        }
    }
    let Block::Media(media) = read else { return Ok(()) };
    if media.uri.is_none() {
        let family = media.label.and_then(|label| label.split('/').next()).unwrap_or_default();
        if !block["type"].as_str().is_some_and(|kind| kind.eq_ignore_ascii_case(family)) {
            return Err("its `mimeType` must start with its `type`; other files are resources");
        }
        if media.base64.trim().is_empty() {
            return Err("its `data` is empty");
        }
    }
    if media.bytes().is_none() {
        let bytes = STANDARD_PAD_INDIFFERENT.decode(media.base64.replace(['\r', '\n'], ""));
        let bytes =
            bytes.map_err(|_| "its bytes must be standard base64, with no `data:` prefix")?;
        set_base64(block, STANDARD.encode(bytes));
    }
    Ok(())
}

type Rule = (&'static str, fn(&Value) -> bool, &'static str);

/// The fields that a block need not have, or whose form [`Block::read`] leaves open.
const OPTIONAL: &[Rule] = &[
    ("/mimeType", is_media_type, "`mimeType` must be like image/png"),
    ("/resource/mimeType", is_media_type, "`resource.mimeType` must be like text/csv"),
    ("/uri", is_uri, "`uri` must have a scheme, as file:///report.pdf has"),
    ("/resource/uri", is_uri, "`resource.uri` must have a scheme, as file:///report.pdf has"),
    ("/title", Value::is_string, "`title` must be a string"),
    ("/description", Value::is_string, "`description` must be a string"),
    ("/size", Value::is_u64, "`size` must be a number of bytes"),
    ("/icons", is_icons, "`icons` must be a list of objects with a `src`"),
    ("/_meta", Value::is_object, "`_meta` must be an object"),
    ("/resource/_meta", Value::is_object, "`resource._meta` must be an object"),
    ("/annotations", Value::is_object, "`annotations` must be an object"),
    ("/annotations/audience", is_audience, "`audience` must be a list of user and assistant"),
    ("/annotations/priority", is_share, "`priority` must be from 0 to 1"),
    ("/annotations/lastModified", is_time, "`lastModified` must be like 2026-01-31T09:00:00Z"),
];

fn is_media_type(value: &Value) -> bool {
    let is_name = |name: &str| {
        (1..128).contains(&name.len())
            && name.bytes().all(|it| it.is_ascii_alphanumeric() || b"!#$&-^_.+".contains(&it))
    };
    let names = value.as_str().and_then(|it| media::essence(it).split_once('/'));
    names.is_some_and(|(family, kind)| is_name(family) && is_name(kind))
}

fn is_uri(value: &Value) -> bool {
    value.as_str().is_some_and(|uri| url::Url::parse(uri).is_ok())
}

fn is_icons(value: &Value) -> bool {
    value.as_array().is_some_and(|icons| icons.iter().all(|icon| icon["src"].is_string()))
}

fn is_audience(value: &Value) -> bool {
    value.as_array().is_some_and(|roles| roles.iter().all(|it| it == "user" || it == "assistant"))
}

fn is_share(value: &Value) -> bool {
    value.as_f64().is_some_and(|share| (0.0..=1.0).contains(&share))
}

fn is_time(value: &Value) -> bool {
    value.as_str().is_some_and(|text| has_format("date-time", text))
}

/// `block` is a [`Block::Media`].
pub(crate) fn set_base64(block: &mut Value, base64: String) {
    match block["type"] == "resource" {
        true => block["resource"]["blob"] = base64.into(),
        false => block["data"] = base64.into(),
    }
}

/// For a person to read or compare: a size and a digest stand for the bytes of each block.
pub(crate) fn abridge(result: &mut Value) {
    for block in result.as_array_mut().into_iter().flatten() {
        if let Ok(Block::Media(media)) = Block::read(block)
            && let Some(bytes) = media.bytes()
        {
            set_base64(block, format!("({} bytes, {})", bytes.len(), Digest::of(&bytes)));
        }
    }
}
