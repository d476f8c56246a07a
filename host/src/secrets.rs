//! Values that guests, logs and the journal must never see.

use std::borrow::Cow;
use std::fmt;

use aho_corasick::{AhoCorasick, MatchKind};
use serde_json::Value;
use url::Url;

use crate::bundle::Digest;
use crate::permissions::Origin;

/// What stands where a [`Scrubber`] removed something.
pub(crate) const REDACTED: &str = "[redacted]";

/// A value from the host's environment, which the guest knows only by its placeholder.
#[derive(Clone, PartialEq)]
pub(crate) struct Secret {
    name: String,
    value: String,
    placeholder: String,
    origins: Vec<Origin>,
}

impl Secret {
    pub fn new(name: &str, value: String, origins: Vec<Origin>) -> Self {
        // The suffix keeps the placeholder of KEY from being a prefix of that of KEY_2.
        let placeholder = format!("skillhost_secret_{name}_{}", &Digest::of(name).hex()[..8]);
        Self { name: name.to_owned(), value, placeholder, origins }
    }

    pub fn value(&self) -> &str {
        &self.value
    }

    /// It depends on the name alone, so a recorded request still matches after a key is rotated.
    /// No URL encoder changes it.
    pub fn placeholder(&self) -> &str {
        &self.placeholder
    }

    pub fn is_for(&self, url: &Url) -> bool {
        self.origins.iter().any(|origin| origin.matches(url))
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Secret").field("name", &self.name).finish_non_exhaustive()
    }
}

/// Replaces literals, in one pass however many there are.
#[derive(Clone, Default)]
pub(crate) struct Scrubber {
    finder: Option<AhoCorasick>,
    replacements: Vec<Cow<'static, str>>,
}

impl Scrubber {
    /// Redacts each literal, also as it is written inside a JSON string.
    pub fn new(literals: impl IntoIterator<Item = String>) -> Self {
        let forms = literals.into_iter().flat_map(|literal| {
            let escaped = Some(json_escaped(&literal)).filter(|escaped| *escaped != literal);
            escaped.into_iter().chain([literal])
        });
        Self::replacing(forms.map(|form| (form, REDACTED.into())))
    }

    pub fn replacing(pairs: impl IntoIterator<Item = (String, Cow<'static, str>)>) -> Self {
        let (literals, replacements): (Vec<_>, Vec<_>) =
            pairs.into_iter().filter(|(literal, _)| !literal.is_empty()).unzip();
        let finder = (!literals.is_empty()).then(|| {
            // A scrubber serves one call, so the automaton that is quickest to build wins.
            AhoCorasick::builder()
                .kind(Some(aho_corasick::AhoCorasickKind::NoncontiguousNFA))
                .match_kind(MatchKind::LeftmostLongest)
                .build(literals)
                .expect("arguments and variables are far below the automaton's 2 GiB")
        });
        Self { finder, replacements }
    }

    pub fn is_empty(&self) -> bool {
        self.finder.is_none()
    }

    pub fn text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        match &self.finder {
            Some(finder) if finder.is_match(text) => {
                finder.replace_all(text, &self.replacements).into()
            }
            _ => text.into(),
        }
    }

    pub fn bytes<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        match &self.finder {
            Some(finder) if finder.is_match(bytes) => {
                let replacements: Vec<_> = self.replacements.iter().map(|r| r.as_bytes()).collect();
                finder.replace_all_bytes(bytes, &replacements).into()
            }
            _ => bytes.into(),
        }
    }

    /// Scrubs strings and keys. A number that holds a literal becomes a string.
    pub fn value(&self, value: &mut Value) {
        let Some(finder) = &self.finder else { return };
        let scrubbed = match value {
            Value::Null | Value::Bool(_) => return,
            Value::Array(items) => return items.iter_mut().for_each(|item| self.value(item)),
            Value::Object(fields) => {
                if fields.keys().any(|key| finder.is_match(key)) {
                    let old = std::mem::take(fields).into_iter();
                    fields.extend(old.map(|(key, item)| (self.text(&key).into_owned(), item)));
                }
                return fields.values_mut().for_each(|item| self.value(item));
            }
            Value::Number(number) => self.changed(&number.to_string()),
            Value::String(text) => self.changed(text),
        };
        if let Some(text) = scrubbed {
            *value = text.into();
        }
    }

    fn changed(&self, text: &str) -> Option<String> {
        match self.text(text) {
            Cow::Owned(scrubbed) => Some(scrubbed),
            Cow::Borrowed(_) => None,
        }
    }
}

/// `text` as it appears between the quotes of a JSON string.
pub(crate) fn json_escaped(text: &str) -> String {
    let quoted = Value::from(text).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn scrubber(literals: &[&str]) -> Scrubber {
        Scrubber::new(literals.iter().map(|literal| literal.to_string()))
    }

    #[test]
    fn every_occurrence_goes_and_the_longest_wins() {
        for (literals, text, expected) in [
            (&["key"][..], "key, 退key款", "[redacted], 退[redacted]款"),
            (&["key", "key-2"], "key-2", "[redacted]"),
            (&["red", "x"], "x", "[redacted]"),
            (&["a\"b\n"], r#"{"card":"a\"b\n"}"#, r#"{"card":"[redacted]"}"#),
            (&[""], "untouched", "untouched"),
        ] {
            assert_eq!(scrubber(literals).text(text), expected);
        }
    }

    #[test]
    fn keys_and_numbers_are_scrubbed_too() {
        let mut value = json!({"4111": [4111, "a4111", 7, true]});
        scrubber(&["4111"]).value(&mut value);
        assert_eq!(value, json!({"[redacted]": ["[redacted]", "a[redacted]", 7, true]}));
    }

    #[test]
    fn a_secret_shows_nothing_of_its_value() {
        let secret = |name, value: &str| Secret::new(name, value.into(), Vec::new());
        assert!(!format!("{:?}", secret("KEY", "hunter2")).contains("hunter2"));
        assert_eq!(secret("KEY", "old").placeholder(), secret("KEY", "new").placeholder());
        assert!(!secret("KEY_2", "").placeholder().contains(secret("KEY", "").placeholder()));
    }
}
