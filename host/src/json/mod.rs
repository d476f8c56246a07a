//! JSON text that a `Value` cannot hold as it was written.
//!
//! `serde_json` rounds a long number in silence, and turns a whole message away for half an emoji.
//! So text from outside is looked at first, and such arguments stay text until binding refuses them.

mod flaws;
#[cfg(test)]
mod tests;
mod tokens;

use std::borrow::Cow;
use std::ops::Range;

use serde_json::Value;

pub(crate) use self::flaws::{Flaw, flaws};
pub(crate) use self::tokens::{Member, member, members};
use crate::call::{ErrorKind, Failure};

pub(crate) fn is_flawed(text: &str) -> bool {
    flaws(text).next().is_some()
}

/// The value that `text` spells, unless reading would change it.
pub(crate) fn exact(text: &str) -> Option<Value> {
    serde_json::from_str(text).ok().filter(|_| !is_flawed(text))
}

/// With U+FFFD for each lone surrogate. Never for text that names something, or that is acted on.
pub(crate) fn well_formed(text: &str) -> Cow<'_, str> {
    splice(text, flaws::lone_surrogates(text).map(|escape| (escape, r"\ufffd")))
}

/// Makes a string of the text of each flawed value under one of `keys`, down to `levels` deep.
pub(crate) fn quote_flawed<'t>(text: &'t str, keys: &[&str], levels: usize) -> Cow<'t, str> {
    if levels == 0 || !is_flawed(text) {
        return text.into();
    }
    let edits = members(text).map(|member| {
        let is_wanted = member.key.as_deref().is_some_and(|key| keys.contains(&key));
        let new = match is_wanted && is_flawed(member.text) {
            true => Value::from(member.text).to_string().into(),
            false if is_wanted => member.text.into(),
            false => quote_flawed(member.text, keys, levels - 1),
        };
        (member.span, new)
    });
    splice(text, edits)
}

/// A handler's result. Text that was cut within an emoji is mended, as the SDKs mend it.
pub(crate) fn read_result(
    json: &[u8],
    not_json: impl Fn(&serde_json::Error) -> Failure,
) -> Result<Value, Failure> {
    let text = str::from_utf8(json).map_err(|it| not_json(&serde::de::Error::custom(it)))?;
    let result = serde_json::from_str(&well_formed(text)).map_err(|error| not_json(&error))?;
    require_exact_result(text).map(|()| result)
}

pub(crate) fn require_exact_result(text: &str) -> Result<(), Failure> {
    let Some((at, flaw)) = flaws(text).find(|(_, flaw)| *flaw == Flaw::Rounded) else {
        return Ok(());
    };
    // No key is named: unparsed, a sensitive one could not be masked.
    let detail = format!("at byte {at}; have the handler round it, or write it as a string");
    let message = format!("The skill ran, but its result {flaw}.");
    Err(Failure::new(ErrorKind::InvalidOutput, message).with_detail(detail))
}

/// Replaces parts of `text`, which come in order and do not overlap.
pub(crate) fn splice(
    text: &str,
    edits: impl IntoIterator<Item = (Range<usize>, impl AsRef<str>)>,
) -> Cow<'_, str> {
    let (mut spliced, mut done) = (String::new(), 0);
    for (old, new) in edits {
        spliced.extend([&text[done..old.start], new.as_ref()]);
        done = old.end;
    }
    if done == 0 { text.into() } else { (spliced + &text[done..]).into() }
}
