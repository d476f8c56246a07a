//! What the router reads of a skill.

use serde_json::Value;

use super::clauses;
use crate::instructions::{RAW, READ_FILE};
use crate::manifest::{Ambiguity, Manifest};

pub(crate) struct Document {
    pub(super) name: String,
    /// The description, less its "do not use for" clauses.
    pub(super) purpose: String,
    pub(super) tags: Vec<String>,
    /// The names of the parameters at any depth, and the values of their enums.
    pub(super) keywords: Vec<String>,
    /// The descriptions of the parameters.
    pub(super) details: Vec<String>,
    pub(super) examples: Vec<String>,
    /// Those clauses, and `routing.not_for`.
    pub(super) exclusions: Vec<String>,
    pub(super) ambiguity: Ambiguity,
}

impl Document {
    pub fn new(manifest: &Manifest) -> Self {
        let clauses = clauses::split(&manifest.description);
        let mut document = Self {
            name: manifest.name.to_string(),
            purpose: clauses.purpose,
            tags: manifest.tags.clone(),
            keywords: Vec::new(),
            details: Vec::new(),
            examples: manifest.routing.examples.clone(),
            exclusions: [clauses.exclusions, manifest.routing.not_for.clone()].concat(),
            ambiguity: manifest.invocation.ambiguity,
        };
        document.read_schema(&manifest.parameters);
        document
    }

    fn read_schema(&mut self, schema: &Value) {
        let list = |key: &str| schema[key].as_array().into_iter().flatten();
        let map = |key: &str| schema[key].as_object().into_iter().flatten();
        self.details.extend(schema["description"].as_str().map(str::to_owned));
        self.keywords.extend(list("enum").filter_map(Value::as_str).map(str::to_owned));
        // Every instruction skill has these two, in the same words.
        let is_stock = |name: &str| {
            schema["properties"].get(READ_FILE).is_some() && [RAW, READ_FILE].contains(&name)
        };
        for (name, property) in map("properties").filter(|(name, _)| !is_stock(name)) {
            self.keywords.push(name.clone());
            self.read_schema(property);
        }
        let branches = ["anyOf", "oneOf", "allOf"].into_iter().flat_map(list);
        let definitions = ["$defs", "definitions"].into_iter().flat_map(map).map(|(_, it)| it);
        for inner in branches.chain(definitions).chain(schema.get("items")) {
            self.read_schema(inner);
        }
    }
}
