//! Hiding a sensitive value that was sent under a slightly wrong name, or in the wrong place.
//!
//! Most schemas let undeclared properties pass, so such a call is valid. They can't all be masked,
//! since a handler may act on one that an approver has to see.

use serde_json::Value;
use unicode_normalization::UnicodeNormalization;

use super::shape::{Node, Shape, Step};
use super::{MASK, budget};
use crate::text;

/// No name that anyone means is longer, and the comparison is quadratic.
const MAX_NAME_BYTES: usize = 128;
/// `key` may stand for `api_key`, but `id` hardly for `tax_id`.
const MIN_WORD: usize = 3;
/// A shorter name is a letter away from many others, and begins or ends many.
const MIN_STEM: usize = 4;

/// How close a name has to come to a sensitive one.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Likeness {
    /// But for letter case and separators. A handler means its `card_last4` to be read.
    Same,
    /// Also with a slip, or as a part of the other.
    Near,
}

/// Masks each undeclared property, at any depth, whose name is like that of a sensitive one.
/// Gives the values that it took out.
pub(super) fn mask(shape: &Shape, value: &mut Value, likeness: Likeness) -> Vec<Value> {
    let names = Vec::from_iter(shape.names_of_secrets().map(Spelling::of));
    let mut search =
        Search { shape, names, likeness, taken: Vec::new(), path: Vec::new(), in_text: false };
    search.visit(value);
    search.taken
}

struct Search<'a> {
    shape: &'a Shape,
    names: Vec<Spelling>,
    likeness: Likeness,
    taken: Vec<Value>,
    path: Vec<Step>,
    /// Within JSON text, no further text is opened.
    in_text: bool,
}

impl<'a> Search<'a> {
    fn visit(&mut self, value: &mut Value) {
        match value {
            Value::Object(map) => {
                for (key, member) in map.iter_mut().filter(|(_, it)| !it.is_null()) {
                    if self.is_misnamed(key) {
                        self.taken.push(std::mem::replace(member, MASK.into()));
                    } else {
                        self.enter(Step::Key(key.clone()), member);
                    }
                }
            }
            Value::Array(items) => {
                for (index, item) in items.iter_mut().enumerate() {
                    self.enter(Step::Index(index), item);
                }
            }
            // Models wrap their arguments as `{"input": "{...}"}`.
            Value::String(text) if !self.in_text && text.trim_start().starts_with(['{', '[']) => {
                if self.nodes().iter().all(|node| node.bare)
                    && let Ok(mut inner) = serde_json::from_str::<Value>(text)
                {
                    let found = self.taken.len();
                    self.in_text = true;
                    self.visit(&mut inner);
                    self.in_text = false;
                    if self.taken.len() > found {
                        *text = inner.to_string();
                    }
                }
            }
            _ => {}
        }
    }

    fn enter(&mut self, step: Step, member: &mut Value) {
        self.path.push(step);
        self.visit(member);
        self.path.pop();
    }

    fn is_misnamed(&self, key: &str) -> bool {
        let spelling = Spelling::of(key);
        if !budget::spend(self.names.len() as u64)
            || !self.names.iter().any(|name| name.is_near(&spelling))
        {
            return false;
        }
        let nodes = self.nodes();
        let mut declared = nodes.iter().flat_map(|node| &node.properties).peekable();
        // A map's keys are data, and "Cardiff" among them is no slip.
        let is_map = declared.peek().is_none() && nodes.iter().any(|node| !node.bare);
        let is_same = || self.names.iter().any(|name| name.is_same(&spelling));
        declared.all(|(name, _)| name != key)
            && (self.likeness == Likeness::Near && !is_map || is_same())
    }

    /// The subschemas that describe the value at `path`. Few values need them.
    fn nodes(&self) -> Vec<&'a Node> {
        let shape = self.shape;
        self.path.iter().fold(shape.expand([0]), |nodes, step| shape.descend(&nodes, step))
    }
}

/// A name without its letter case and separators.
pub(super) struct Spelling {
    letters: String,
    words: Vec<String>,
}

impl Spelling {
    pub(super) fn of(name: &str) -> Self {
        let (mut spaced, mut previous) = (String::new(), ' ');
        for c in text::truncate(name, MAX_NAME_BYTES).nfkc() {
            if !c.is_alphanumeric() || c.is_uppercase() && previous.is_lowercase() {
                spaced.push(' ');
            }
            spaced.extend(c.to_lowercase().filter(|it| it.is_alphanumeric()));
            previous = c;
        }
        let words = Vec::from_iter(spaced.split_whitespace().map(str::to_owned));
        Self { letters: words.concat(), words }
    }

    pub(super) fn is_same(&self, other: &Self) -> bool {
        self.letters == other.letters
    }

    fn is_near(&self, other: &Self) -> bool {
        let (a, b) = (&self.letters, &other.letters);
        // Swapped letters are a slip even in a short name.
        let is_slip = || {
            let is_swap = || a.chars().all(|c| b.contains(c)) && a.len() == b.len();
            (a.len().min(b.len()) >= MIN_STEM || is_swap()) && strsim::osa_distance(a, b) <= 1
        };
        self.is_same(other) || self.is_part_of(other) || other.is_part_of(self) || is_slip()
    }

    fn is_part_of(&self, whole: &Self) -> bool {
        let (part, letters) = (self.letters.as_str(), &whole.letters);
        part.len() >= MIN_STEM && (letters.starts_with(part) || letters.ends_with(part))
            || part.len() >= MIN_WORD && self.words.iter().all(|word| whole.words.contains(word))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::arguments::Schema;

    const CARD: &str = "4242424242424242";

    fn payment() -> Schema {
        let secret = json!({"$ref": "#/$defs/secret"});
        let source = json!({
            "$defs": {"secret": {"type": "string", "x-sensitive": true}},
            "properties": {
                "card": secret,
                "api_key": secret,
                "spares": {"items": secret},
                "payer": {"properties": {"pin": secret}},
                "card_holder": {},
                "address": {"properties": {"street": {}}},
                "fares": {"additionalProperties": {"type": "string"}},
                "body": {"type": "string"},
            },
        });
        Schema::compile(&source).unwrap()
    }

    #[test]
    fn a_misnamed_value_in_a_valid_call_is_masked() {
        let names = [
            "Card",
            "CARD",
            " card\u{200b}",
            "ｃａｒｄ",
            "crad",
            "cards",
            "card_number",
            "cardnumber",
            "creditCardNo",
            "apiKey",
            "X-API-Key",
            "key",
            "Spares",
            "PIN",
            "pni",
            "pin_code",
        ];
        let elsewhere = [
            json!({"payer": {"Pin": CARD}}),
            json!({"Payer": {"pin": CARD}}),
            json!({"address": {"card": CARD}}),
            json!({"fares": {"Card": CARD}}),
            json!({"arguments": [{"cardNumber": CARD}]}),
            json!({"input": json!({"card": CARD}).to_string()}),
            json!({"card": "1", "Card": CARD}),
        ];
        for sent in names.map(|name| json!({name: CARD})).into_iter().chain(elsewhere) {
            let (masked, literals) = payment().mask(&payment().bind(sent.clone()).unwrap().value);
            assert!(!masked.to_string().contains(CARD), "{sent}: {masked}");
            assert!(literals.contains(&CARD.to_owned()), "{sent}");
        }
    }

    #[test]
    fn other_properties_stay_readable() {
        let sent = json!({
            "card_holder": "Ada",
            "payee": "Bob",
            "shipping": "air",
            "Card": null,
            "fares": {"Cardiff": "12"},
            "body": "{\"card\": \"birthday\"}",
            "input": "{ \"to\": 1 }",
        });
        assert_eq!(payment().mask(&sent), (sent, Vec::new()));
    }

    #[test]
    fn in_a_result_only_the_same_name_counts() {
        let mut result = json!({"Card": CARD, "card_last4": "4242"});
        assert!(payment().mask_in_place(&mut result, Likeness::Same, &mut Vec::new()));
        assert_eq!(result, json!({"Card": MASK, "card_last4": "4242"}));
    }
}
