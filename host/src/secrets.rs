//! Values that guests, logs and the journal must never see.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fmt;
use std::ops::Range;

use aho_corasick::{AhoCorasick, MatchKind};
use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;
use url::Url;

use crate::bundle::Digest;
use crate::config::SecretSource;
use crate::content::{self, Block, Media};
use crate::permissions::Origin;

/// What stands where a [`Scrubber`] removed something.
pub(crate) const REDACTED: &str = "[redacted]";

/// A value which the guest knows only by its placeholder.
#[derive(Clone, PartialEq)]
pub(crate) struct Secret {
    name: String,
    value: String,
    placeholder: String,
    origins: Vec<Origin>,
    is_lent: bool,
}

impl Secret {
    pub fn new(name: &str, value: String, origins: Vec<Origin>) -> Self {
        // The suffix keeps the placeholder of KEY from being a prefix of that of KEY_2.
        let placeholder = format!("skillhost_secret_{name}_{}", &Digest::of(name).hex()[..8]);
        Self { name: name.to_owned(), value, placeholder, origins, is_lent: false }
    }

    pub fn with_value(&self, value: String) -> Self {
        Self { value, ..self.clone() }
    }

    pub fn lent(&self, value: String) -> Self {
        Self { value, is_lent: true, ..self.clone() }
    }

    pub fn is_lent(&self) -> bool {
        self.is_lent
    }

    pub fn name(&self) -> &str {
        &self.name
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

/// A secret that has no value yet, and where that is to come from.
pub(crate) struct Pending {
    pub secret: Secret,
    pub source: SecretSource,
    /// For OAuth, the client's secret.
    pub login: String,
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Secret").field("name", &self.name).finish_non_exhaustive()
    }
}

/// Text of this many characters does not turn up by chance inside other text.
const LONG: usize = 8;

/// Takes literals out of text: a long one anywhere, and a short one only where it stands whole.
#[derive(Clone, Default)]
pub(crate) struct Scrubber {
    long: Option<AhoCorasick>,
    short: Option<AhoCorasick>,
    /// Fields, by key and value, that are known to be equal to a literal by chance.
    spared: BTreeSet<(String, String)>,
}

impl Scrubber {
    /// Each literal is also found as it is written inside a JSON string.
    pub fn new(literals: impl IntoIterator<Item = String>) -> Self {
        let (long, short): (Vec<_>, Vec<_>) =
            literals.into_iter().filter(|it| !it.is_empty()).partition(|it| Self::is_long(it));
        let finder = |literals: Vec<String>, kind| {
            let escaped: Vec<_> = literals.iter().map(|it| json_escaped(it)).collect();
            let forms: BTreeSet<_> = literals.into_iter().chain(escaped).collect();
            // A scrubber serves one call, so the automaton that is quickest to build wins.
            (!forms.is_empty()).then(|| {
                AhoCorasick::builder()
                    .kind(Some(aho_corasick::AhoCorasickKind::NoncontiguousNFA))
                    .match_kind(kind)
                    .build(forms)
                    .expect("arguments and variables are far below the automaton's 2 GiB")
            })
        };
        Self {
            long: finder(long, MatchKind::LeftmostLongest),
            short: finder(short, MatchKind::Standard),
            spared: BTreeSet::new(),
        }
    }

    pub fn sparing(self, spared: BTreeSet<(String, String)>) -> Self {
        Self { spared, ..self }
    }

    pub fn is_long(literal: &str) -> bool {
        literal.chars().nth(LONG - 1).is_some()
    }

    /// The text by which a string or a number would be searched for.
    pub fn literal(value: &Value) -> Option<Cow<'_, str>> {
        match value {
            Value::String(text) => Some(text.into()),
            Value::Number(number) => Some(number.to_string().into()),
            _ => None,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.long.is_none() && self.short.is_none()
    }

    pub fn finds(&self, text: &str) -> bool {
        self.spans(text).next().is_some()
    }

    /// Says whether it changed anything, as [`Self::value`] does.
    pub fn text(&self, text: &mut String) -> bool {
        replace(self.spans(text).collect(), text)
    }

    /// A number that holds a literal becomes a string. A key is searched for long literals only.
    pub fn value(&self, value: &mut Value) -> bool {
        match value {
            _ if self.is_empty() => false,
            Value::Null | Value::Bool(_) => false,
            Value::String(text) => self.text(text),
            Value::Number(number) => {
                let mut text = number.to_string();
                self.text(&mut text).then(|| *value = text.into()).is_some()
            }
            Value::Array(items) => items.iter_mut().fold(false, |any, it| self.value(it) | any),
            Value::Object(_) => self.block(value).unwrap_or_else(|| self.fields(value, &[])),
        }
    }

    /// Those of an object, apart from the `kept` ones.
    fn fields(&self, object: &mut Value, kept: &[&str]) -> bool {
        let Value::Object(fields) = object else { return false };
        let is_open = |key: &str| !kept.contains(&key);
        let mut changed = fields.keys().any(|key| is_open(key) && self.finds_long(key));
        if changed {
            for (mut key, field) in std::mem::take(fields) {
                if is_open(&key) {
                    replace(self.long_spans(&key).collect(), &mut key);
                }
                fields.insert(key, field);
            }
        }
        for (key, field) in fields.iter_mut().filter(|(key, _)| is_open(key)) {
            changed |= key == "base64" && self.encoded(field);
            changed |= !self.spares(key, field) && self.value(field);
        }
        changed
    }

    /// A content block stays one, and its base64 stays base64. `None` if this is no block.
    fn block(&self, block: &mut Value) -> Option<bool> {
        let found = match Block::read(block).ok()? {
            Block::Media(media) => Some(self.media(media, media.bytes()?)),
            _ => None,
        };
        let (is_media, is_resource) = (found.is_some(), block["type"] == "resource");
        let mut changed = !matches!(found, None | Some(Found::Nothing));
        match found {
            None | Some(Found::Nothing) => {}
            Some(Found::InText(text)) => content::set_base64(block, STANDARD.encode(text)),
            Some(Found::InBytes) if is_resource => withhold(&mut block["resource"], "blob"),
            Some(Found::InBytes) => {
                withhold(block, "data");
                block["type"] = "text".into();
            }
        }
        // Their values are words and numbers that clients check.
        if block.get_mut("annotations").is_some_and(|annotations| self.value(annotations)) {
            changed = block.as_object_mut()?.shift_remove("annotations").is_some();
        }
        let (outer, inner): (&[&str], &[&str]) = match (is_resource, is_media) {
            (false, false) => (&["type"], &[]),
            (false, true) => (&["type", "mimeType", "data"], &[]),
            (true, false) => (&["type", "resource"], &[]),
            (true, true) => (&["type", "resource"], &["mimeType", "blob"]),
        };
        changed |= is_resource && self.fields(&mut block["resource"], inner);
        Some(changed | self.fields(block, outer))
    }

    /// A short literal turns up by chance in base64, and in any file that is not text.
    fn media(&self, Media { base64, label, .. }: Media<'_>, bytes: Vec<u8>) -> Found {
        // A PIN or a card number is valid base64 as it stands.
        let is_bare = self.spans(base64).any(|span| span.len() == base64.len());
        if is_bare || self.finds_long(base64) || label.is_some_and(|it| self.finds_long(it)) {
            return Found::InBytes;
        }
        match String::from_utf8(bytes) {
            // A PDF can be valid UTF-8, and has offsets that an edit would break.
            Ok(mut text) if content::type_of(text.as_bytes()).is_none() => {
                if self.text(&mut text) {
                    Found::InText(text)
                } else {
                    Found::Nothing
                }
            }
            other => {
                let bytes = other.map_or_else(|error| error.into_bytes(), String::into_bytes);
                if self.finds_long(bytes) { Found::InBytes } else { Found::Nothing }
            }
        }
    }

    fn finds_long(&self, bytes: impl AsRef<[u8]>) -> bool {
        self.long.as_ref().is_some_and(|finder| finder.is_match(bytes.as_ref()))
    }

    /// A script's binary file, which no search of the text would see into.
    fn encoded(&self, field: &mut Value) -> bool {
        let decoded = || STANDARD.decode(field.as_str()?).ok();
        let Some((finder, bytes)) = self.long.as_ref().and_then(|it| Some((it, decoded()?))) else {
            return false;
        };
        let scrubbed = finder.replace_all_bytes(&bytes, &vec![REDACTED; finder.patterns_len()]);
        (scrubbed != bytes).then(|| *field = STANDARD.encode(scrubbed).into()).is_some()
    }

    fn spares(&self, key: &str, field: &Value) -> bool {
        let is_spared = |text: Cow<'_, str>| self.spared.contains(&(key.to_owned(), text.into()));
        !self.spared.is_empty() && Self::literal(field).is_some_and(is_spared)
    }

    fn spans<'a>(&'a self, text: &'a str) -> impl Iterator<Item = Range<usize>> {
        let short = self.short.iter().flat_map(move |finder| finder.find_overlapping_iter(text));
        let whole = short.map(|found| found.range()).filter(move |span| {
            let before = &text[..span.start];
            // In JSON that is passed on as text, a line starts after a letter.
            let is_escaped = ["\\n", "\\r", "\\t"].iter().any(|escape| before.ends_with(escape));
            (is_escaped || !runs_on(before.bytes().rev())) && !runs_on(text[span.end..].bytes())
        });
        self.long_spans(text).chain(whole)
    }

    fn long_spans<'a>(&'a self, text: &'a str) -> impl Iterator<Item = Range<usize>> {
        self.long.iter().flat_map(move |finder| finder.find_iter(text)).map(|found| found.range())
    }
}

/// Where a literal is in a block's file.
enum Found {
    Nothing,
    /// With the text as it is without it.
    InText(String),
    InBytes,
}

/// A picture with bytes cut out of it would be refused, so text takes its place.
fn withhold(holder: &mut Value, bytes: &str) {
    if let Value::Object(fields) = holder {
        fields.retain(|key, _| key != bytes && key != "mimeType");
        fields.entry("text").or_insert_with(|| REDACTED.into());
    }
}

/// Whether a word or a number goes on in this direction, as in `R-500` and `500.25`. Scripts that
/// leave no space between words never do.
fn runs_on(mut bytes: impl Iterator<Item = u8>) -> bool {
    let next =
        bytes.next().and_then(|it| if b".-_".contains(&it) { bytes.next() } else { Some(it) });
    next.is_some_and(|byte| byte.is_ascii_alphanumeric())
}

fn replace(mut spans: Vec<Range<usize>>, text: &mut String) -> bool {
    if spans.is_empty() {
        return false;
    }
    spans.sort_unstable_by_key(|span| span.start);
    let (mut scrubbed, mut done) = (String::new(), 0);
    for span in spans {
        if span.start >= done {
            scrubbed.extend([&text[done..span.start], REDACTED]);
        }
        done = done.max(span.end);
    }
    *text = scrubbed + &text[done..];
    true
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
    fn a_long_literal_goes_anywhere_and_a_short_one_where_it_stands_whole() {
        for (literals, text, expected) in [
            (&["key"][..], "key, 退key款 keys", "[redacted], 退[redacted]款 keys"),
            (
                &["500"],
                "15000 R-500 500.25 a_500 cvv=500.",
                "15000 R-500 500.25 a_500 cvv=[redacted].",
            ),
            (&["41112222"], "x41112222y", "x[redacted]y"),
            (&["key", "key-2"], "key-2", "[redacted]"),
            (&["ab", "ab cd", "cd ef"], "ab cd ef!", "[redacted]!"),
            (&["red", "x"], "x", "[redacted]"),
            (&["a\"b\n"], r#"{"card":"a\"b\n"}"#, r#"{"card":"[redacted]"}"#),
            (&["500"], r#""cvv\n500""#, r#""cvv\n[redacted]""#),
            (&[""], "untouched", "untouched"),
        ] {
            let mut scrubbed = text.to_owned();
            assert_eq!(scrubber(literals).text(&mut scrubbed), text != expected);
            assert_eq!(scrubbed, expected);
        }
    }

    #[test]
    fn numbers_and_long_keys_are_scrubbed_but_no_coincidence() {
        let mut value = json!({"41112222": [500, 5000, true], "500": 500, "amount": 500});
        let spared = [("amount".to_owned(), "500".to_owned())].into();
        scrubber(&["41112222", "500"]).sparing(spared).value(&mut value);
        let expected = json!({REDACTED: [REDACTED, 5000, true], "500": REDACTED, "amount": 500});
        assert_eq!(value, expected);
    }

    #[test]
    fn a_block_stays_a_block_and_its_file_is_whole_or_gone() {
        let image = |data: &str| json!({"type": "image", "data": data, "mimeType": "image/png"});
        let file = |key: &str, value: &str| json!({"type": "resource", "resource": {"uri": "a:b", key: value}});
        let gone = json!({"type": "text", "text": REDACTED});
        let binary = STANDARD.encode(b"\x89PNG 41112222");
        let ranked = json!({"type": "text", "text": "a 1", "annotations": {"priority": 1}});
        for (literals, mut block, expected) in [
            (&["png", "image", "123", "mimeType"][..], image("//A/123+"), image("//A/123+")),
            (&["41112222"], image(&binary), gone.clone()),
            (&["41112222"], image("41112222"), gone.clone()),
            (&["1234"], image("1234"), gone.clone()),
            (&["41112222"], file("blob", &binary), file("text", REDACTED)),
            (&["resource"], file("blob", &binary), file("blob", &binary)),
            (
                &["123"],
                file("blob", &STANDARD.encode("cvv,123")),
                file("blob", &STANDARD.encode("cvv,[redacted]")),
            ),
            (&["123"], file("text", "123"), file("text", REDACTED)),
            (&["1", "text"], ranked, json!({"type": "text", "text": "a [redacted]"})),
            (&["41112222"], image("card 41112222"), image("card [redacted]")),
        ] {
            let differs = block != expected;
            assert_eq!(scrubber(literals).value(&mut block), differs, "{literals:?}");
            assert_eq!(block, expected);
        }
    }

    #[test]
    fn a_secret_shows_nothing_of_its_value() {
        let secret = |name, value: &str| Secret::new(name, value.into(), Vec::new());
        assert!(!format!("{:?}", secret("KEY", "hunter2")).contains("hunter2"));
        assert_eq!(secret("KEY", "old").placeholder(), secret("KEY", "new").placeholder());
        assert!(!secret("KEY_2", "").placeholder().contains(secret("KEY", "").placeholder()));
    }
}
