//! `Skillhost-User` and `Skillhost-Conversation`, for clients that can add nothing to a body.

use axum::http::HeaderMap;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::error::{ApiError, Kind};

pub(super) const USER: &str = "Skillhost-User";
pub(super) const CONVERSATION: &str = "Skillhost-Conversation";

/// What the request says, in `header` or as `elsewhere`. Of two answers, neither is chosen.
pub(super) fn label(
    headers: &HeaderMap,
    header: &str,
    elsewhere: Option<String>,
) -> Result<Option<String>, ApiError> {
    let mut label = elsewhere;
    for value in headers.get_all(header) {
        let sent = decode(value.as_bytes()).ok_or_else(|| {
            Kind::InvalidRequest.because(format!(
                "`{header}` is not UTF-8. If your client cannot send that, write it as \
                 `=?base64?TEXT?=`, where TEXT is its UTF-8 in padded base64."
            ))
        })?;
        if *label.get_or_insert_with(|| sent.clone()) != sent {
            return Err(Kind::InvalidRequest.because(format!(
                "`{header}` differs from another value for it in this request. Send one."
            )));
        }
    }
    Ok(label)
}

/// Many clients send only Latin-1, so this takes the encoding that MCP has for its own headers.
/// Percent-encoding would make one user of `a%40b` and `a@b`.
fn decode(value: &[u8]) -> Option<String> {
    let bytes = match value.strip_prefix(b"=?base64?").and_then(|it| it.strip_suffix(b"?=")) {
        Some(encoded) => STANDARD.decode(encoded).ok()?,
        None => value.to_vec(),
    };
    String::from_utf8(bytes).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_utf8_as_it_is_or_in_base64() {
        for (sent, expected) in [
            ("阿达".as_bytes(), Some("阿达")),
            (b"=?base64?6Zi/6L6+?=", Some("阿达")),
            (b"a%40b, c+d", Some("a%40b, c+d")),
            (b"Jos\xe9", None),
            (b"=?base64?Sm9z6Q==?=", None),
            (b"=?base64?ada!?=", None),
        ] {
            assert_eq!(decode(sent).as_deref(), expected);
        }
    }
}
