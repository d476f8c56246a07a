//! Handling text that someone else wrote.

use std::borrow::Cow;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC};

/// Everything but RFC 3986's unreserved characters.
pub(crate) const ESCAPED_IN_URL: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// Escapes what a terminal would act on. Line breaks and tabs stay.
pub(crate) fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_active) {
        return Cow::Borrowed(text);
    }
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        if is_active(c) {
            escaped.extend(c.escape_default());
        } else {
            escaped.push(c);
        }
    }
    Cow::Owned(escaped)
}

/// Control characters, and the marks that reorder a line.
pub(crate) fn is_active(c: char) -> bool {
    c.is_control() && !matches!(c, '\n' | '\t')
        || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// At most `bytes` of `text`, ending between characters.
pub(crate) fn truncate(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

/// The candidate that `word` is most likely a slip for.
pub(crate) fn nearest<'a>(
    word: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    // No key or name is longer, and the comparison is quadratic.
    let word = truncate(word, 128).to_lowercase();
    candidates
        .into_iter()
        .map(|candidate| (strsim::jaro_winkler(&word, &candidate.to_lowercase()), candidate))
        .filter(|(likeness, _)| *likeness > 0.7)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, candidate)| candidate)
}

/// A person's note, made so that it cannot pose as more than one line of text.
pub(crate) fn one_line(note: &str, max_bytes: usize) -> String {
    let words: Vec<_> = truncate(note, max_bytes).split_whitespace().collect();
    printable(&words.join(" ")).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn terminal_controls_become_text() {
        assert_eq!(printable("a\x1b[2J\r\u{202e}b\n\t退款"), "a\\u{1b}[2J\\r\\u{202e}b\n\t退款");
    }

    #[test]
    fn truncation_keeps_characters_whole() {
        assert_eq!(truncate("退款", 4), "退");
        assert_eq!(truncate("退款", 99), "退款");
    }

    #[test]
    fn only_a_likely_slip_is_suggested() {
        assert_eq!(nearest("Permisions", ["parameters", "permissions"]), Some("permissions"));
        assert_eq!(nearest("zebra", ["parameters", "permissions"]), None);
    }
}
