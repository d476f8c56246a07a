use serde::Serialize;
use serde_json::{Value, json};

/// One item of a result. A skill or a tool with `returns: content` returns a `Vec` of them.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Block(Value);

impl Block {
    pub fn text(text: impl Into<String>) -> Self {
        Self(json!({"type": "text", "text": text.into()}))
    }

    pub fn image(data: impl AsRef<[u8]>, mime_type: &str) -> Self {
        Self(json!({"type": "image", "data": base64(data.as_ref()), "mimeType": mime_type}))
    }

    pub fn audio(data: impl AsRef<[u8]>, mime_type: &str) -> Self {
        Self(json!({"type": "audio", "data": base64(data.as_ref()), "mimeType": mime_type}))
    }

    /// An embedded resource, whose URI is made from its name.
    pub fn file(name: &str, data: impl AsRef<[u8]>, mime_type: &str) -> Self {
        let name = String::from_iter(form_urlencoded::byte_serialize(name.as_bytes()));
        let (uri, blob) = (format!("file:///{}", name.replace('+', "%20")), base64(data.as_ref()));
        let resource = json!({"uri": uri, "mimeType": mime_type, "blob": blob});
        Self(json!({"type": "resource", "resource": resource}))
    }
}

/// A crate for this would put the lock file of every skill out of date.
fn base64(bytes: &[u8]) -> String {
    const DIGITS: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    let mut text = String::with_capacity(bytes.len().div_ceil(3) * 4);
    for chunk in bytes.chunks(3) {
        let byte = |at| usize::from(chunk.get(at).copied().unwrap_or(0));
        let bits = byte(0) << 16 | byte(1) << 8 | byte(2);
        for at in 0..4 {
            let digit = DIGITS[bits >> (18 - 6 * at) & 63];
            text.push(if at <= chunk.len() { digit.into() } else { '=' });
        }
    }
    text
}
