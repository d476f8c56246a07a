//! What is sensitive in one call, by position.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::Value;

use super::marks::Marks;
use crate::arguments::{self, Likeness};
use crate::call::{ErrorKind, Failure, Lent};
use crate::catalog::Skill;
use crate::secrets::Scrubber;
use crate::text;

/// For a reason or a denial in the journal: a sentence or two.
const MAX_NOTE_BYTES: usize = 1024;

#[derive(Clone, Default)]
pub(crate) struct Masks {
    /// The versions whose `x-sensitive` marks apply.
    skills: Vec<Arc<Skill>>,
    /// The sensitive parameters of the skills that it can reach. An argument of the same name is
    /// taken for the same thing.
    pub(super) names: BTreeSet<String>,
    /// A call of its chain can reach a sensitive parameter, so what it holds may be marked later.
    pub(super) is_provisional: bool,
    is_nested: bool,
    /// Shared by its chain, and made at the first need.
    pub(super) marks: Option<Arc<Marks>>,
    /// For the secrets that its chain was lent.
    pub(super) lent: Option<Arc<Scrubber>>,
}

impl Masks {
    pub fn hiding(lent: &Lent) -> Self {
        Self { lent: lent.scrubber(), ..Self::default() }
    }

    /// Otherwise a caller could hide a payee from the approver and the journal, by lending it.
    pub fn require_nothing_lent(&self, arguments: &Value) -> Result<(), Failure> {
        if self.lent.as_ref().is_some_and(|lent| lent.value(&mut arguments.clone())) {
            let message = "The arguments hold the value of a secret that the call lends.";
            return Err(Failure::new(ErrorKind::InvalidArguments, message));
        }
        Ok(())
    }

    pub fn heed(&mut self, skill: &Arc<Skill>) {
        if skill.sensitive && !self.skills.iter().any(|known| Arc::ptr_eq(known, skill)) {
            self.skills.push(skill.clone());
        }
        if skill.sensitive || !skill.manifest.permissions.skills.is_empty() {
            self.marks.get_or_insert_default();
        }
    }

    /// `skill` may be called further down.
    pub fn foresee(&mut self, skill: &Skill) {
        if skill.sensitive && skill.parameters().is_sensitive() {
            self.names.extend(skill.parameters().sensitive_names().map(str::to_owned));
            self.is_provisional = true;
        }
    }

    pub fn for_children(&self) -> Self {
        let (marks, is_provisional) = (self.marks.clone(), self.is_provisional);
        Self { marks, is_provisional, is_nested: true, lent: self.lent.clone(), ..Self::default() }
    }

    /// Lets the rest of the chain know what is sensitive in these arguments.
    pub fn mark(&self, arguments: &Value) {
        if !self.is_plain() {
            self.mask_arguments(&mut arguments.clone());
        }
    }

    /// A guest's note, searched before it is cut, since half of a value would not be found later.
    pub fn brief(&self, note: &str) -> String {
        let mut note = note.to_owned();
        if let Some(marks) = self.marks.as_ref().filter(|_| note.len() > MAX_NOTE_BYTES) {
            marks.scrubber(|_| true).text(&mut note);
        }
        text::truncate(&note, MAX_NOTE_BYTES).to_owned()
    }

    pub fn is_plain(&self) -> bool {
        self.skills.is_empty() && self.names.is_empty()
    }

    /// Returns what it took out.
    pub(super) fn mask_arguments(&self, arguments: &mut Value) -> BTreeSet<String> {
        let (mut literals, mut is_own) = (Vec::new(), false);
        for skill in &self.skills {
            is_own |= skill.parameters().mask_in_place(arguments, Likeness::Near, &mut literals);
        }
        let mut names = arguments::mask_named(arguments, &self.names, &mut literals);
        if let Some(marks) = self.marks.as_ref().filter(|_| is_own || !names.is_empty()) {
            let own = self.skills.iter().flat_map(|skill| skill.parameters().sensitive_names());
            names.extend(own.filter(|_| self.is_nested).map(str::to_owned));
            marks.add(&literals, arguments, names);
        }
        literals.into_iter().collect()
    }

    pub(super) fn mask_result(&self, result: &mut Value) {
        let mut literals = Vec::new();
        for schema in self.skills.iter().filter_map(|skill| skill.returns()) {
            if let Some(marks) = &self.marks
                && schema.mask_in_place(result, Likeness::Same, &mut literals)
            {
                marks.add_result(&literals);
            }
        }
    }
}
