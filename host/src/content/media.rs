//! The bytes in a block.

use std::fmt;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Media<'a> {
    pub base64: &'a str,
    /// The media type that its author gave it.
    pub label: Option<&'a str>,
    /// Only a resource has one.
    pub uri: Option<&'a str>,
}

/// As much of a file's start as [`type_of`] looks at, in base64.
const HEAD: usize = 16;

impl Media<'_> {
    pub fn bytes(&self) -> Option<Vec<u8>> {
        STANDARD.decode(self.base64).ok()
    }

    /// By its bytes. A vendor refuses a whole request over a picture with the wrong label.
    pub fn actual_type(&self) -> Option<&'static str> {
        type_of(&STANDARD.decode(self.base64.get(..HEAD).unwrap_or(self.base64)).ok()?)
    }

    /// The text of a file such as CSV or SVG.
    pub fn text(&self) -> Option<String> {
        let label = essence(self.label?).to_ascii_lowercase();
        let is_text = label.starts_with("text/")
            || matches!(label.rsplit(['/', '+']).next(), Some("json" | "xml" | "yaml"));
        is_text.then(|| String::from_utf8(self.bytes()?).ok())?
    }
}

impl fmt::Display for Media<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(uri) = self.uri {
            write!(f, "{uri}, ")?;
        }
        let kind = self.actual_type().or(self.label.map(essence));
        let size = self.base64.trim_end_matches('=').len() * 3 / 4;
        write!(f, "{}, {size} bytes", kind.unwrap_or("application/octet-stream"))
    }
}

/// A media type without its parameters.
pub(super) fn essence(label: &str) -> &str {
    label.split(';').next().unwrap_or_default().trim()
}

/// The media type of a file that some model can be given, by its first bytes.
pub(crate) fn type_of(bytes: &[u8]) -> Option<&'static str> {
    Some(match bytes {
        [0x89, b'P', b'N', b'G', ..] => "image/png",
        [0xff, 0xd8, 0xff, ..] => "image/jpeg",
        [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => "image/gif",
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => "image/webp",
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'A', b'V', b'E', ..] => "audio/wav",
        [b'I', b'D', b'3', 2..=4, ..] | [0xff, 0xfb | 0xfa | 0xf3 | 0xf2 | 0xe3, ..] => {
            "audio/mpeg"
        }
        [b'%', b'P', b'D', b'F', b'-', ..] => "application/pdf",
        _ => return None,
    })
}
