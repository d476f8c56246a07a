//! The requests whose answer is given: those of the manifests, and the deployment's past ones.

use std::collections::{HashMap, HashSet};

use super::{Case, Document};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Example<'a> {
    pub text: &'a str,
    /// None if no skill should be selected.
    pub skill: Option<usize>,
    /// Whether it is from the skill's manifest.
    pub is_own: bool,
}

/// Each once, and the newest first. The past requests of a skill that is not among `documents` are
/// left out, so that a blocked skill moves no score.
pub(super) fn gather<'a>(documents: &'a [Document], past: &'a [Case]) -> Vec<Example<'a>> {
    let own = documents.iter().enumerate().flat_map(|(skill, document)| {
        let skill = Some(skill);
        document.examples.iter().map(move |it| Example { text: it.trim(), skill, is_own: true })
    });
    let skills: HashMap<&str, usize> = documents.iter().map(|it| &*it.name).zip(0..).collect();
    let past = past.iter().rev().filter_map(|case| {
        let skill = match &case.expected {
            Some(name) => Some(*skills.get(name.as_str())?),
            None => None,
        };
        Some(Example { text: case.prompt.trim(), skill, is_own: false })
    });
    let mut seen = HashSet::new();
    own.chain(past).filter(|it| !it.text.is_empty() && seen.insert((it.text, it.skill))).collect()
}
