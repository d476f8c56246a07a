//! Finding one's way in JSON text without reading its values. Nothing here checks its syntax.

use std::iter;
use std::ops::Range;

pub(super) struct Token<'t> {
    pub at: usize,
    /// A string with its quotes, a punctuation mark, or a bare word.
    pub text: &'t str,
}

impl Token<'_> {
    /// By how many levels it goes in.
    pub fn nesting(&self) -> isize {
        match self.text {
            "{" | "[" => 1,
            "}" | "]" => -1,
            _ => 0,
        }
    }
}

pub(super) fn tokens(text: &str) -> impl Iterator<Item = Token<'_>> {
    let is_mark = |byte: &u8| matches!(byte, b'{' | b'}' | b'[' | b']' | b':' | b',');
    let ends_word = move |byte: &u8| is_mark(byte) || *byte == b'"' || byte.is_ascii_whitespace();
    let mut end = 0;
    iter::from_fn(move || {
        let rest = text.as_bytes()[end..].trim_ascii_start();
        let length = match rest.first()? {
            b'"' => string_length(rest),
            mark if is_mark(mark) => Some(1),
            _ => rest.iter().position(ends_word),
        };
        let at = text.len() - rest.len();
        end = at + length.unwrap_or(rest.len());
        Some(Token { at, text: &text[at..end] })
    })
}

fn string_length(text: &[u8]) -> Option<usize> {
    let mut at = 1;
    loop {
        at += memchr::memchr2(b'"', b'\\', text.get(at..)?)?;
        if text[at] == b'"' {
            return Some(at + 1);
        }
        at += 2;
    }
}

/// A value directly inside an object or an array.
pub(crate) struct Member<'t> {
    pub key: Option<String>,
    pub span: Range<usize>,
    pub text: &'t str,
}

/// As far as they can be told apart, so that a faulty message still gives its id.
pub(crate) fn members(text: &str) -> impl Iterator<Item = Member<'_>> {
    let mut tokens = tokens(text);
    let opener = tokens.next().filter(|token| token.nesting() > 0).map(|token| token.text);
    iter::from_fn(move || {
        let (is_object, mut key) = (opener? == "{", None);
        let mut token = tokens.find(|token| token.text != ",")?;
        if is_object {
            key = Some(serde_json::from_str(token.text).unwrap_or_default());
            tokens.next().filter(|token| token.text == ":")?;
            token = tokens.next()?;
        }
        let (start, mut depth) = (token.at, token.nesting());
        while depth > 0 {
            token = tokens.next()?;
            depth += token.nesting();
        }
        let span = start..token.at + token.text.len();
        (depth == 0).then(|| Member { key, text: &text[span.clone()], span })
    })
}

/// The last of that name, which is the one that a parser keeps.
pub(crate) fn member<'t>(text: &'t str, key: &str) -> Option<Member<'t>> {
    members(text).filter(|member| member.key.as_deref() == Some(key)).last()
}
