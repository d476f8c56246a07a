//! Gathering whatever a schema refers to under its own `$defs`.
//!
//! A reference then survives any change to the rest, and needs no `$id`. The TypeScript client
//! takes two tools' schemas for one if they share an `$id`.

use std::collections::{HashMap, HashSet, VecDeque};

use referencing::{Draft, Registry, Resolver, uri};
use serde_json::Value;

const BASE: &str = "json-schema:///";

/// How a subschema is to be read.
#[derive(Clone)]
pub(super) struct Scope<'a> {
    pub draft: Draft,
    resolver: Option<Resolver<'a>>,
}

pub(super) fn registry(root: &Value) -> Option<Registry<'_>> {
    let draft = Draft::default().detect(root);
    let builder = Registry::new().draft(draft).retrieve_known_draft_meta_schemas(true);
    builder.add(BASE, draft.create_resource_ref(root)).ok()?.prepare().ok()
}

impl<'a> Scope<'a> {
    pub(super) fn of_root(root: &Value, registry: Option<&'a Registry<'a>>) -> Self {
        let resolver = registry.zip(uri::from_str(BASE).ok()).map(|(it, base)| it.resolver(base));
        Self { draft: Draft::default(), resolver }.enter(root)
    }

    pub(super) fn enter(&self, schema: &Value) -> Self {
        let draft = self.draft.detect(schema);
        let enter = |outer: &Resolver<'a>| outer.in_subresource(draft.create_resource_ref(schema));
        Self { draft, resolver: self.resolver.as_ref().and_then(|outer| enter(outer).ok()) }
    }
}

pub(super) struct Definitions<'a> {
    root: &'a Value,
    names: HashMap<*const Value, String>,
    taken: HashSet<String>,
    /// Those that have a name, and are yet to be written.
    pub pending: VecDeque<(String, &'a Value, Scope<'a>)>,
}

impl<'a> Definitions<'a> {
    pub(super) fn new(root: &'a Value) -> Self {
        Self { root, names: HashMap::new(), taken: HashSet::new(), pending: VecDeque::new() }
    }

    /// What `reference` becomes. `None` for a metaschema, which no model needs spelt out.
    pub(super) fn refer(&mut self, reference: &str, scope: &Scope<'a>) -> Option<String> {
        let resolver =
            scope.resolver.as_ref().filter(|_| !reference.contains("json-schema.org/"))?;
        let (target, resolver, draft) = resolver.lookup(reference).ok()?.into_inner();
        if std::ptr::eq(target, self.root) {
            return Some("#".to_owned());
        }
        let name = self.names.entry(target).or_insert_with(|| {
            let last = reference.rsplit(['/', '#']).find(|it| !it.is_empty()).unwrap_or("schema");
            let stem = last.replace(|c: char| !c.is_ascii_alphanumeric() && !"-.".contains(c), "_");
            let (mut name, mut number) = (stem.clone(), self.taken.len());
            while !self.taken.insert(name.clone()) {
                number += 1;
                name = format!("{stem}_{number}");
            }
            self.pending.push_back((
                name.clone(),
                target,
                Scope { draft, resolver: Some(resolver) },
            ));
            name
        });
        Some(format!("#/$defs/{name}"))
    }
}
