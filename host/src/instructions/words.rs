//! Splits what a person typed after a skill's name.
//!
//! It is prose as often as not, so a shell's rules would damage it: `#12` is no comment, `it's`
//! opens no quotation, and `C:\temp` keeps its backslash.

/// A word without its quotes. `key=value` and `--key=value` also have their parts.
#[derive(Debug, PartialEq)]
pub(super) struct Word {
    pub text: String,
    /// Whether it began with a quotation mark, which makes it a value whatever it looks like.
    quoted: bool,
}

impl Word {
    /// The parts of `key=value` or `--key=value`.
    pub fn pair(&self) -> Option<(&str, &str)> {
        let (key, value) = self.text.split_once('=')?;
        let key = key.strip_prefix("--").unwrap_or(key);
        (!self.quoted && is_key(key)).then_some((key, value))
    }

    /// The key of `--key`.
    pub fn flag(&self) -> Option<&str> {
        self.text.strip_prefix("--").filter(|key| !self.quoted && is_key(key))
    }
}

const QUOTES: [(char, char); 4] = [('"', '"'), ('\'', '\''), ('“', '”'), ('‘', '’')];

pub(super) fn split(text: &str) -> Vec<Word> {
    let mut words = Vec::new();
    // A mark that was never closed once is not looked for again, which keeps this linear.
    let mut quotes = QUOTES.to_vec();
    let mut rest = text.trim_start();
    while !rest.is_empty() {
        let key = rest.find(|c: char| !is_key_char(c)).filter(|at| rest[*at..].starts_with('='));
        let (prefix, value) = rest.split_at(key.map_or(0, |at| at + 1));
        let (word, after) = match quotation(value, &mut quotes) {
            Some((inner, after)) => {
                (Word { text: format!("{prefix}{inner}"), quoted: prefix.is_empty() }, after)
            }
            None => bare(rest),
        };
        words.push(word);
        rest = after.trim_start();
    }
    words
}

/// The quotation that `text` starts with, and what follows. It closes only at the end of a word.
fn quotation<'t>(text: &'t str, quotes: &mut Vec<(char, char)>) -> Option<(String, &'t str)> {
    let kind = quotes.iter().position(|(open, _)| text.starts_with(*open))?;
    let close = quotes[kind].1;
    let mut inner = String::new();
    let mut chars = text.chars();
    chars.next();
    while let Some(c) = chars.next() {
        let rest = chars.as_str();
        if c == close && rest.chars().next().is_none_or(char::is_whitespace) {
            return Some((inner, rest));
        }
        let escapes = c == '\\' && close == '"' && rest.starts_with(['"', '\\']);
        inner.extend(if escapes { chars.next() } else { Some(c) });
    }
    quotes.remove(kind);
    None
}

fn bare(text: &str) -> (Word, &str) {
    let mut previous = ' ';
    let end = text.find(|c: char| {
        let escaped = std::mem::replace(&mut previous, c) == '\\' && c == ' ';
        c.is_whitespace() && !escaped
    });
    let (word, rest) = text.split_at(end.unwrap_or(text.len()));
    (Word { text: word.replace("\\ ", " "), quoted: false }, rest)
}

/// The words as one line that splits into them again. `key=a b` stays a pair.
pub(crate) fn join(words: &[String]) -> String {
    let quote = |word: &String| {
        let pair = word.split_once('=').filter(|(key, _)| is_key(key.trim_start_matches("--")));
        let (key, value) = word.split_at(pair.map_or(0, |(key, _)| key.len() + 1));
        let is_bare = !word.is_empty()
            && !value.contains(char::is_whitespace)
            && !value.ends_with('\\')
            && !QUOTES.iter().any(|(open, _)| value.starts_with(*open));
        match is_bare {
            true => word.clone(),
            false => format!("{key}\"{}\"", value.replace('\\', "\\\\").replace('"', "\\\"")),
        }
    };
    words.iter().map(quote).collect::<Vec<_>>().join(" ")
}

pub(super) fn is_key(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') && text.chars().all(is_key_char)
}

pub(super) fn is_key_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '-')
}
