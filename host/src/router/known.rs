//! Requests that are examples, word for word. Their labels need no score.

use std::collections::HashMap;

use unicode_normalization::UnicodeNormalization;

use super::examples::Example;
use crate::bundle::Digest;

/// The examples, by their plain spelling.
pub(super) struct Known(HashMap<Digest, Vec<Label>>);

struct Label {
    verbatim: Digest,
    is_own: bool,
    skill: Option<usize>,
}

impl Known {
    pub fn new(examples: &[Example<'_>]) -> Self {
        let mut known: HashMap<Digest, Vec<Label>> = HashMap::new();
        for &Example { text, skill, is_own } in examples {
            let label = Label { verbatim: Digest::of(text), is_own, skill };
            known.entry(plain(text)).or_default().push(label);
        }
        Self(known)
    }

    /// The skills that `text` is an example of, which for a `null` one are none. Where labels
    /// disagree, a manifest's comes first, then the very spelling, then any that names a skill.
    pub fn skills(&self, text: &str) -> Option<Vec<usize>> {
        if self.0.is_empty() || text.trim().is_empty() {
            return None;
        }
        let (labels, verbatim) = (self.0.get(&plain(text))?, Digest::of(text.trim()));
        let rank = |label: &Label| (label.is_own, label.verbatim == verbatim);
        let best = labels.iter().map(rank).max()?;
        let skills = labels.iter().filter(|it| rank(it) == best).filter_map(|it| it.skill);
        let mut skills = Vec::from_iter(skills);
        skills.sort_unstable();
        skills.dedup();
        Some(skills)
    }
}

/// The same whatever the letter case, the spacing and the closing punctuation.
pub(super) fn plain(text: &str) -> Digest {
    let text: String = text.nfkc().flat_map(char::to_lowercase).collect();
    let words = Vec::from_iter(text.split_whitespace()).join(" ");
    Digest::of(words.trim_end_matches([' ', '.', '?', '!', '。']))
}
