//! The validator's view of a value, in which each look is paid for from the [`budget`].

use std::borrow::Cow;

use jsonschema::JsonType;
use jsonschema::json::{self, Array, Json, Node, NodeIdentity, Object, SerdeJson};
use serde_json::{Map, Number, Value};

use super::budget::{self, spend};

pub(super) struct MeteredJson;

/// A value or a part of one, or an iterator over its members.
#[derive(Clone, Copy)]
pub(super) struct Metered<T>(pub T);

impl Json for MeteredJson {
    type Node<'a> = Metered<&'a Value>;
    type PreparedKey = String;
    type StringBuffer = ();

    const KEYS_PER_LOOKUP: usize = SerdeJson::KEYS_PER_LOOKUP;
    const ACYCLIC: bool = true;

    fn prepare_key(key: &str) -> String {
        key.to_owned()
    }

    fn with_string_node<T>((): &mut (), text: &str, with: impl FnOnce(Self::Node<'_>) -> T) -> T {
        SerdeJson::with_string_node(&mut (), text, |value| with(Metered(value)))
    }
}

impl<'a> Metered<&'a Value> {
    fn look(&self) -> &'a Value {
        spend(1);
        self.0
    }
}

impl<'a> Node<'a, MeteredJson> for Metered<&'a Value> {
    type Object = Metered<&'a Map<String, Value>>;
    type Array = Metered<&'a [Value]>;
    type Number = &'a Number;

    fn as_object(&self) -> Option<Self::Object> {
        self.look().as_object().map(Metered)
    }

    fn as_array(&self) -> Option<Self::Array> {
        self.look().as_array().map(|items| Metered(&items[..]))
    }

    fn as_string(&self) -> Option<Cow<'a, str>> {
        let text = self.look().as_str()?;
        Some(if budget::spend_on_text(text) { text } else { "" }.into())
    }

    fn as_number(&self) -> Option<&'a Number> {
        self.look().as_number()
    }

    fn as_boolean(&self) -> Option<bool> {
        self.look().as_bool()
    }

    fn is_null(&self) -> bool {
        self.look().is_null()
    }

    fn json_type(&self) -> JsonType {
        Node::<SerdeJson>::json_type(&self.look())
    }

    fn equals_value(&self, expected: &Value) -> bool {
        spend(1) && json::cmp::equal(self.0, expected)
    }

    fn to_value(&self) -> Cow<'a, Value> {
        Cow::Borrowed(self.look())
    }

    fn identity(&self) -> Option<NodeIdentity> {
        Node::<SerdeJson>::identity(&self.0)
    }
}

impl<'a> Object<'a, MeteredJson> for Metered<&'a Map<String, Value>> {
    type Node = Metered<&'a Value>;
    type MemberName = &'a str;
    type MembersIter = Metered<serde_json::map::Iter<'a>>;

    fn len(&self) -> usize {
        self.0.len()
    }

    fn get(&self, key: &String) -> Option<Self::Node> {
        Object::<SerdeJson>::get(&self.0, key).filter(|_| spend(1)).map(Metered)
    }

    fn members(&self) -> Self::MembersIter {
        Metered(self.0.iter())
    }
}

impl<'a> Array<'a, MeteredJson> for Metered<&'a [Value]> {
    type Node = Metered<&'a Value>;
    type ElementsIter = Metered<std::slice::Iter<'a, Value>>;

    fn len(&self) -> usize {
        self.0.len()
    }

    fn elements(&self) -> Self::ElementsIter {
        Metered(self.0.iter())
    }

    fn is_unique(&self) -> bool {
        self.0.iter().all(spend_on_whole) && json::unique::is_unique(self.0)
    }
}

impl<'a> Iterator for Metered<serde_json::map::Iter<'a>> {
    type Item = (&'a str, Metered<&'a Value>);

    fn next(&mut self) -> Option<Self::Item> {
        let (key, value) = self.0.next()?;
        budget::spend_on_key(key).then_some((key, Metered(value)))
    }
}

impl<'a> Iterator for Metered<std::slice::Iter<'a, Value>> {
    type Item = Metered<&'a Value>;

    fn next(&mut self) -> Option<Self::Item> {
        self.0.next().filter(|_| spend(1)).map(Metered)
    }
}

fn spend_on_whole(value: &Value) -> bool {
    spend(1)
        && match value {
            Value::String(text) => budget::spend_on_text(text),
            Value::Array(items) => items.iter().all(spend_on_whole),
            Value::Object(map) => {
                map.iter().all(|(key, it)| budget::spend_on_text(key) && spend_on_whole(it))
            }
            _ => true,
        }
}
