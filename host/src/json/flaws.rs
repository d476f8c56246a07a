//! What would be lost in reading JSON text, or would stop its reader.

use std::ops::Range;
use std::{fmt, iter};

use serde_json::Value;

use super::tokens::tokens;

/// Beyond what arguments may have. With a message around it, `serde_json` still reads this much.
const MAX_DEPTH: isize = 100;

/// Below this, JavaScript and Go write a whole double as an integer. From here on, an integer is
/// meant as one, and a handler that reads 1e23 does not get 10^23.
const MAX_PLAIN_DOUBLE: f64 = 1e21;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Flaw {
    /// The only one that `serde_json` lets pass.
    Rounded,
    NotFinite,
    LoneSurrogate,
    TooDeep,
}

/// The rest of a sentence about the value that has it.
impl fmt::Display for Flaw {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Rounded => {
                "has a number that would be rounded; an integer may have 64 bits, \
                 and any other number 15 significant digits"
            }
            Self::NotFinite => "has a number that is too large, or is NaN",
            Self::LoneSurrogate => {
                "has half of a character, a lone surrogate; send it whole or leave it out"
            }
            Self::TooDeep => "nests too deeply; flatten it",
        })
    }
}

/// Each with the offset of the token that has it.
pub(crate) fn flaws(text: &str) -> impl Iterator<Item = (usize, Flaw)> {
    let mut depth = 0;
    tokens(text).filter_map(move |token| {
        depth += token.nesting();
        let flaw = match token.text.as_bytes()[0] {
            b'"' => lone_surrogates(token.text).next().map(|_| Flaw::LoneSurrogate),
            b'{' | b'[' => (depth > MAX_DEPTH).then_some(Flaw::TooDeep),
            // Python writes `NaN` and `Infinity`.
            b'-' | b'0'..=b'9' | b'N' | b'I' => number(token.text),
            _ => None,
        };
        Some((token.at, flaw?))
    })
}

fn number(word: &str) -> Option<Flaw> {
    if word.parse::<i64>().is_ok() || word.parse::<u64>().is_ok() {
        return None;
    }
    let double: f64 = word.parse().ok()?;
    if !double.is_finite() {
        return Some(Flaw::NotFinite);
    }
    let is_short = word.len() <= f64::DIGITS as usize && double.is_normal();
    (!is_short && !survives(word, double)).then_some(Flaw::Rounded)
}

/// Whether the host, which writes a double in the fewest digits, passes on what `word` means.
fn survives(word: &str, double: f64) -> bool {
    let written = significant(word);
    let is_written = |text: String| significant(&text) == written;
    let is_shortest = is_written(Value::from(double).to_string());
    match word.contains(['.', 'e', 'E']) {
        // C's `%.17g` is the other way to write a double, and makes 0.10000000000000001 of 0.1.
        true => is_shortest || is_written(format!("{double:.16e}")),
        false => is_shortest && double.abs() < MAX_PLAIN_DOUBLE,
    }
}

/// A number and the double nearest to it need no exponents to be compared.
fn significant(number: &str) -> String {
    let mantissa = number.split(['e', 'E']).next().unwrap_or_default();
    mantissa.trim_matches(['-', '.', '0']).replace('.', "")
}

/// The escapes that stand for half of a surrogate pair, and lack the other half.
pub(super) fn lone_surrogates(text: &str) -> impl Iterator<Item = Range<usize>> {
    const ESCAPE: usize = r"\ud83d".len();
    let unit = move |at: usize| {
        u16::from_str_radix(text.get(at..at + ESCAPE)?.strip_prefix(r"\u")?, 16).ok()
    };
    let mut next = 0;
    iter::from_fn(move || {
        loop {
            let at = next + memchr::memchr(b'\\', text.as_bytes().get(next..)?)?;
            next = at + 2;
            match unit(at) {
                Some(0xd800..0xdc00) if matches!(unit(at + ESCAPE), Some(0xdc00..0xe000)) => {
                    next = at + 2 * ESCAPE;
                }
                Some(0xd800..0xe000) => return Some(at..at + ESCAPE),
                _ => {}
            }
        }
    })
}
