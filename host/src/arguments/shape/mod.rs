//! What repair and masking need to know of a schema: which subschemas describe which values.
//!
//! Whether a value is valid is always left to the `jsonschema` crate.

mod read;

use std::collections::BTreeMap;
use std::ops::Index;

use jsonschema::{JsonType, JsonTypeSet};
use serde_json::{Number, Value};

use super::pattern::Pattern;
use super::{SchemaFault, budget};

/// The longest chain of subschemas that describe one and the same value. Walks recurse along it
/// at every level of the arguments, and generated schemas stay under ten.
const MAX_CHAIN: usize = 16;

/// How many such chains may start at one subschema: room for a `oneOf` of every language or airport.
const MAX_CHAINS: usize = 20_000;

/// The subschemas that the root reaches, with `$ref`s resolved. The root comes first.
pub(super) struct Shape(Vec<Node>);

/// A position in a [`Shape`].
pub(super) type Id = usize;

/// One subschema.
#[derive(Default)]
pub(super) struct Node {
    /// Where it is in the document: `#/properties/city`.
    pub(super) pointer: String,
    /// The types that it names, through `type`, `enum` or `const`.
    types: Option<JsonTypeSet>,
    /// Whether it lists its values, through `enum` or `const`.
    pub(super) listed: bool,
    pub(super) properties: Vec<(String, Id)>,
    pub(super) required: Vec<String>,
    patterns: Vec<(Pattern, Id)>,
    other_properties: Option<Id>,
    first_items: Vec<Id>,
    other_items: Option<Id>,
    /// Subschemas that the same value must fit too.
    pub(super) all: Vec<Id>,
    /// Groups of subschemas, of which the same value must fit one.
    pub(super) choices: Vec<Vec<Id>>,
    /// Subschemas that may describe the same value. Only masking follows them.
    maybe: Vec<Id>,
    /// Subschemas that may describe any of its members. Only masking follows them.
    maybe_members: Vec<Id>,
    /// What an absent value becomes: `const`, else `default`.
    pub(super) fallback: Option<Value>,
    pub(super) has_default: bool,
    /// What `x-fill` says.
    pub(super) fills: Option<bool>,
    /// With `nullable`, the branch for any value but `null`.
    unless_null: Option<Id>,
    /// With `x-clamp`, the least and the greatest value.
    pub(super) clamp: (Option<Number>, Option<Number>),
    /// Whether it is just `true` or `false`.
    pub(super) bare: bool,
    pub(super) sensitive: bool,
    /// Whether it, or anything that it reaches, is sensitive.
    pub(super) hides: bool,
}

impl Shape {
    pub(super) fn new(root: &Value) -> Result<Self, SchemaFault> {
        let mut shape = Self(read::nodes(root)?);
        shape.check_chains()?;
        shape.spread_sensitivity();
        Ok(shape)
    }

    pub(super) fn root(&self) -> &Node {
        &self.0[0]
    }

    pub(super) fn has_fallback(&self) -> bool {
        self.0.iter().any(|node| node.fallback.is_some())
    }

    /// `node`, and the subschemas that it takes a `const`, a `default` or an `x-fill` from.
    pub(super) fn inherited<'a>(&'a self, node: &'a Node) -> Vec<&'a Node> {
        let bases = node.bases().flat_map(|id| self.inherited(&self[id]));
        std::iter::once(node).chain(bases).collect()
    }

    /// Whether `x-fill` lets `node`, and what is within it, be filled in.
    pub(super) fn may_fill(&self, node: &Node) -> bool {
        node.fills.unwrap_or_else(|| node.bases().all(|id| self.may_fill(&self[id])))
    }

    pub(super) fn sensitive_names(&self) -> impl Iterator<Item = &str> {
        let properties = self.0.iter().flat_map(|node| &node.properties);
        let is_sensitive =
            |id: Id| self[id].hides && self.expand([id]).iter().any(|it| it.sensitive);
        properties.filter(move |(_, id)| is_sensitive(*id)).map(|(name, _)| name.as_str())
    }

    /// [`Self::sensitive_names`], and the names of lists and maps of sensitive values.
    pub(super) fn names_of_secrets(&self) -> impl Iterator<Item = &str> {
        let holds_secrets = |id: Id| {
            let nodes = self.expand([id]);
            let members = nodes.iter().flat_map(|node| node.items().chain(node.other_properties));
            self.expand(members).iter().any(|it| it.sensitive)
        };
        let properties = self.0.iter().flat_map(|node| &node.properties);
        let holders = properties.filter(move |(_, id)| self[*id].hides && holds_secrets(*id));
        self.sensitive_names().chain(holders.map(|(name, _)| name.as_str()))
    }

    /// `ids`, and every subschema that may describe the same value as they do.
    pub(super) fn expand(&self, ids: impl IntoIterator<Item = Id>) -> Vec<&Node> {
        let mut found = BTreeMap::new();
        let mut pending: Vec<Id> = ids.into_iter().collect();
        while let Some(id) = pending.pop() {
            if found.insert(id, &self[id]).is_none() {
                pending.extend(self[id].peers());
            }
        }
        found.into_values().collect()
    }

    /// The subschemas that may describe the member `step` of a value that `nodes` describe.
    pub(super) fn descend<'a>(&'a self, nodes: &[&'a Node], step: &Step) -> Vec<&'a Node> {
        let members = nodes.iter().flat_map(|node| {
            let certain: Vec<Id> = match step {
                Step::Key(key) => node.property(key).collect(),
                Step::Index(index) => node.item(*index).into_iter().collect(),
            };
            certain.into_iter().chain(node.maybe_members.iter().copied())
        });
        self.expand(members)
    }

    /// Whether `node` asks for a type by name, rather than merely putting up with it.
    pub(super) fn names(&self, node: &Node, wanted: JsonType) -> bool {
        let implied = match wanted {
            JsonType::Object => !node.properties.is_empty(),
            JsonType::Array => node.other_items.is_some(),
            _ => false,
        };
        match node.types {
            Some(types) => types.contains(wanted),
            None => implied || node.peers().any(|id| self.names(&self[id], wanted)),
        }
    }

    /// Refuses subschemas that refer to each other without end, or in too many ways, so that
    /// every walk is short.
    fn check_chains(&self) -> Result<(), SchemaFault> {
        let mut chains = vec![1_usize; self.0.len()];
        for _ in 0..MAX_CHAIN {
            let count =
                |node: &Node| node.peers().map(|id| chains[id]).fold(1, usize::saturating_add);
            let longer: Vec<usize> = self.0.iter().map(count).collect();
            if longer == chains {
                return Ok(());
            }
            chains = longer;
            if chains.iter().any(|&count| count > MAX_CHAINS) {
                break;
            }
        }
        let worst = (0..chains.len()).max_by_key(|&id| chains[id]).unwrap_or_default();
        let message = format!(
            "`$ref`, `allOf` and the like go in a circle, more than {MAX_CHAIN} deep or in more \
             than {MAX_CHAINS} ways, without reaching a property or an item"
        );
        Err(SchemaFault::at(&self[worst].pointer, message))
    }

    fn spread_sensitivity(&mut self) {
        let mut pending: Vec<Id> = (0..self.0.len()).filter(|&id| self[id].sensitive).collect();
        if pending.is_empty() {
            return;
        }
        let mut parents = vec![Vec::new(); self.0.len()];
        for (parent, node) in self.0.iter().enumerate() {
            for child in node.peers().chain(node.properties()).chain(node.items()) {
                parents[child].push(parent);
            }
        }
        while let Some(id) = pending.pop() {
            self.0[id].hides = true;
            pending.append(&mut parents[id]);
        }
    }
}

impl Index<Id> for Shape {
    type Output = Node;

    fn index(&self, id: Id) -> &Node {
        &self.0[id]
    }
}

/// One step from a value to a member of it.
#[derive(Clone)]
pub(super) enum Step {
    Key(String),
    Index(usize),
}

impl Node {
    /// Whether the type of `value` is among those that it names, if it names any.
    pub(super) fn admits(&self, value: &Value) -> bool {
        self.types.is_none_or(|types| {
            types.contains(value.into()) || value.is_number() && types.contains(JsonType::Integer)
        })
    }

    /// The subschemas of the property `key`.
    pub(super) fn property(&self, key: &str) -> impl Iterator<Item = Id> + use<> {
        let named = self.properties.iter().find(|(name, _)| name == key).map(|(_, id)| *id);
        let matching = self.patterns.iter().filter(|(pattern, _)| pattern.is_match(key));
        let matching: Vec<Id> = matching.map(|(_, id)| *id).collect();
        let other = self.other_properties.filter(|_| named.is_none() && matching.is_empty());
        named.into_iter().chain(matching).chain(other).filter(|_| budget::spend(1))
    }

    /// The subschema of the item at `index`.
    pub(super) fn item(&self, index: usize) -> Option<Id> {
        self.first_items.get(index).copied().or(self.other_items).filter(|_| budget::spend(1))
    }

    /// Every subschema that may describe a property.
    pub(super) fn properties(&self) -> impl Iterator<Item = Id> {
        let named = self.properties.iter().map(|(_, id)| *id);
        let matching = self.patterns.iter().map(|(_, id)| *id);
        named.chain(matching).chain(self.other_properties).chain(self.maybe_members.clone())
    }

    /// Every subschema that may describe an item.
    pub(super) fn items(&self) -> impl Iterator<Item = Id> {
        self.first_items.iter().chain(&self.other_items).chain(&self.maybe_members).copied()
    }

    /// The subschemas that a property or an item must fit.
    pub(super) fn members(&self) -> impl Iterator<Item = Id> {
        self.properties().chain(self.items()).filter(|id| !self.maybe_members.contains(id))
    }

    /// The subschemas that it takes a `const`, a `default` or an `x-fill` from.
    pub(super) fn bases(&self) -> impl Iterator<Item = Id> {
        self.all.iter().copied().chain(self.unless_null)
    }

    fn peers(&self) -> impl Iterator<Item = Id> {
        self.all.iter().chain(self.choices.iter().flatten()).chain(&self.maybe).copied()
    }
}
