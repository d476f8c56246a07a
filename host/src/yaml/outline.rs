//! A first pass over a document's events. It finds each entry's line, and stops what would make
//! the real parse slow, huge or silently wrong.

use std::collections::{HashMap, HashSet};

use saphyr_parser::{Event, Parser, ScalarStyle};

/// A JSON Schema takes two levels for each level of the data that it describes.
const MAX_DEPTH: usize = 64;
/// In bytes of text and nodes, with aliases expanded. No file within the size limit gets here
/// without them.
const MAX_WEIGHT: usize = 4 << 20;
/// What a node weighs beyond its text.
const NODE_WEIGHT: usize = 8;

#[derive(Default)]
pub(super) struct Outline {
    line: usize,
    /// `None` for an item of a list.
    key: Option<String>,
    children: Vec<Outline>,
}

/// A list or map whose end has not come yet.
struct Open {
    node: Outline,
    anchor: usize,
    weight_before: usize,
    /// `None` for a list.
    keys: Option<HashSet<String>>,
    /// The key whose value comes next, and its line.
    pending: Option<(String, usize)>,
}

impl Outline {
    /// Fails with a line and a message.
    pub fn of(text: &str) -> Result<Self, (usize, String)> {
        let mut open: Vec<Open> = Vec::new();
        let mut root = None;
        let mut weight = 0;
        let mut anchored = HashMap::new();
        for event in Parser::new_from_str(text) {
            let (event, span) = event.map_err(|e| (e.marker().line(), syntax(text, e.info())))?;
            let line = span.start.line();
            let fail = |message: &str| Err((line, message.to_owned()));
            let leaf = Outline { line, ..Outline::default() };
            let (node, scalar) = match event {
                Event::Scalar(text, ScalarStyle::Plain, ..) if text == "<<" => {
                    return fail("merge keys (`<<`) are not supported; write the keys out");
                }
                Event::Scalar(text, _, anchor, _) => {
                    weight += NODE_WEIGHT + text.len();
                    anchored.insert(anchor, NODE_WEIGHT + text.len());
                    (leaf, Some(text))
                }
                Event::Alias(anchor) => {
                    // An anchor that is still open contains its own alias, and has no end.
                    weight += anchored.get(&anchor).unwrap_or(&MAX_WEIGHT);
                    if weight > MAX_WEIGHT {
                        return fail("aliases expand the file to more than 4MiB");
                    }
                    (leaf, None)
                }
                Event::SequenceStart(anchor, _) | Event::MappingStart(anchor, _) => {
                    if open.len() == MAX_DEPTH {
                        return fail(&too_deep());
                    }
                    let keys = matches!(event, Event::MappingStart(..)).then(HashSet::new);
                    open.push(Open {
                        node: leaf,
                        anchor,
                        weight_before: weight,
                        keys,
                        pending: None,
                    });
                    weight += NODE_WEIGHT;
                    continue;
                }
                Event::SequenceEnd | Event::MappingEnd => {
                    let Some(ended) = open.pop() else { continue };
                    anchored.insert(ended.anchor, weight - ended.weight_before);
                    (ended.node, None)
                }
                Event::DocumentStart(_) if root.is_some() => {
                    return fail("`---` starts a second document; keep one in a file");
                }
                _ => continue,
            };
            match open.last_mut() {
                Some(parent) => parent.add(node, scalar.as_deref())?,
                None => root = Some(node),
            }
        }
        Ok(root.unwrap_or_default())
    }

    pub fn has(&self, key: &str) -> bool {
        self.position(key).is_some()
    }

    pub fn line(&self, path: &[impl AsRef<str>]) -> usize {
        let mut node = self;
        for step in path {
            match node.position(step.as_ref()) {
                Some(index) => node = &node.children[index],
                None => break,
            }
        }
        node.line.max(1)
    }

    pub fn remove(&mut self, parent: &[String], step: &str) {
        let parent = parent.iter().try_fold(self, |node, step| {
            let index = node.position(step)?;
            Some(&mut node.children[index])
        });
        if let Some(parent) = parent
            && let Some(index) = parent.position(step)
        {
            parent.children.remove(index);
        }
    }

    fn position(&self, step: &str) -> Option<usize> {
        match self.children.first()?.key {
            Some(_) => self.children.iter().position(|child| child.key.as_deref() == Some(step)),
            None => step.parse().ok().filter(|index| *index < self.children.len()),
        }
    }
}

impl Open {
    fn add(&mut self, node: Outline, scalar: Option<&str>) -> Result<(), (usize, String)> {
        match (&mut self.keys, self.pending.take(), scalar) {
            (None, ..) => self.node.children.push(node),
            (Some(_), Some((key, line)), _) => {
                self.node.children.push(Outline { line, key: Some(key), ..node });
            }
            (Some(keys), None, Some(key)) => {
                if !keys.insert(key.to_owned()) {
                    return Err((node.line, format!("`{key}` is given twice; merge the two")));
                }
                self.pending = Some((key.to_owned(), node.line));
            }
            (Some(_), None, None) => return Err((node.line, "a key must be text".to_owned())),
        }
        Ok(())
    }
}

fn too_deep() -> String {
    format!("nested more than {MAX_DEPTH} levels deep")
}

fn syntax(text: &str, info: &str) -> String {
    if info.contains("recursion limit") {
        return too_deep();
    }
    // The first two come with text that was copied from a page, and one cannot be seen.
    let remedy = if text.contains(":\u{a0}") || text.contains("\n\u{a0}") {
        "Replace its no-break spaces with plain ones"
    } else if text.trim_start().starts_with("```") {
        "Remove the Markdown fence around it"
    } else {
        "Indent with spaces, and quote text that holds `: ` or `{`"
    };
    format!("not valid YAML: {info}. {remedy}")
}
