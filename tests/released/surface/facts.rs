//! Lines that say what is true of a command, a route or a file, and how two such lists compare.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

/// A fact with this in it narrows the fact that stands before it. It may go, but may not come.
pub const ONLY_WITH: &str = ", only with ";

/// Pairs of a subject and a fact.
#[derive(Debug, Default, PartialEq)]
pub struct Facts(BTreeSet<(String, String)>);

impl Facts {
    pub fn add(&mut self, subject: &str, fact: impl Into<String>) {
        self.0.insert((subject.to_owned(), fact.into()));
    }

    pub fn parse(text: &str) -> Self {
        let mut facts = Self::default();
        for block in text.split("\n\n") {
            for subject in block.lines().filter(|line| !line.starts_with(' ')) {
                for fact in block.lines().filter_map(|line| line.strip_prefix("  ")) {
                    facts.add(subject, fact);
                }
            }
        }
        assert!(!facts.0.is_empty());
        facts
    }

    /// What `later` has lost, and what it newly demands of something that was already there.
    pub fn breaches(&self, later: &Self) -> Vec<String> {
        let lost = self.0.difference(&later.0).filter(|(_, fact)| !fact.contains(ONLY_WITH));
        let demanded = later.0.difference(&self.0).filter(|(subject, fact)| {
            let narrowed = fact.split_once(ONLY_WITH);
            narrowed.is_some_and(|(it, _)| self.0.contains(&(subject.clone(), it.to_owned())))
        });
        let lost = lost.map(|(subject, fact)| format!("no longer true of {subject}: {fact}"));
        lost.chain(demanded.map(|(subject, fact)| format!("new in {subject}: {fact}"))).collect()
    }
}

/// In blocks: some subjects, and under them the facts that hold for just those.
impl fmt::Display for Facts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut subjects = BTreeMap::<_, Vec<_>>::new();
        for (subject, fact) in &self.0 {
            subjects.entry(fact).or_default().push(subject.as_str());
        }
        let mut blocks = BTreeMap::new();
        for (fact, subjects) in subjects {
            let block = blocks.entry(subjects).or_insert_with_key(|it| it.join("\n") + "\n");
            *block += &format!("  {fact}\n");
        }
        f.write_str(&blocks.into_values().collect::<Vec<_>>().join("\n"))
    }
}

#[test]
fn the_text_loses_nothing() {
    let text = "a\n  x\n\na\nb\n  y\n  z\n";
    assert_eq!(Facts::parse(text).0.len(), 5);
    assert_eq!(Facts::parse(text).to_string(), text);
}
