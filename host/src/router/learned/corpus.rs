//! What is learnt from: each skill's own text and the examples, as counts of numbered terms.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use rayon::prelude::*;

use super::sparse::Sparse;
use crate::router::examples::Example;
use crate::router::lexical::{self, Counts};
use crate::router::terms::{self, Kind, Term};
use crate::router::{Document, known};

/// More of one skill's examples add little, and would let a busy skill outweigh the rest.
const MAX_EXAMPLES: usize = 200;
/// So many texts are cut into terms at a time, which take more room until they are numbered.
const CHUNK: usize = 4096;

pub(in crate::router) struct Corpus<'a> {
    pub skills: usize,
    /// Each skill's are together.
    pub rows: Vec<Row<'a>>,
    pub(super) vocabulary: Arc<Vocabulary>,
}

pub(in crate::router) struct Row<'a> {
    pub skill: Option<usize>,
    /// None for the skill's own text.
    pub example: Option<Example<'a>>,
    pub(super) counts: Sparse,
}

#[derive(Default)]
pub(super) struct Vocabulary {
    pub numbers: HashMap<Term, u32>,
    pub kinds: Vec<Kind>,
}

impl<'a> Corpus<'a> {
    pub fn new(documents: &[Document], examples: &[Example<'a>]) -> Self {
        let skills = documents.len();
        let (mut seen, mut taken) = (HashSet::new(), HashMap::<_, usize>::new());
        // A second spelling of a request would give its answer away in cross-validation.
        let distinct = examples.iter().filter(|it| seen.insert((it.skill, known::plain(it.text))));
        let newest = distinct.filter(|it| {
            let taken = taken.entry(it.skill).or_default();
            *taken += 1;
            *taken <= MAX_EXAMPLES * if it.skill.is_some() { 1 } else { skills }
        });
        let own = (0..skills).map(|skill| (Some(skill), None));
        let mut sources = Vec::from_iter(own.chain(newest.map(|it| (it.skill, Some(*it)))));
        sources.sort_by_key(|(skill, _)| *skill);

        let (mut vocabulary, mut rows) = (Vocabulary::default(), Vec::new());
        for sources in sources.chunks(CHUNK) {
            let counts = sources.par_iter().map(|source| match source {
                (_, Some(example)) => of_request(example.text),
                (skill, None) => of_skill(&documents[skill.expect("a skill's own text")]),
            });
            for (&(skill, example), counts) in sources.iter().zip(counts.collect::<Vec<_>>()) {
                let counts = counts.into_iter().map(|(term, it)| (vocabulary.number(term), it));
                rows.push(Row { skill, example, counts: counts.collect() });
            }
        }
        Self { skills, rows, vocabulary: Arc::new(vocabulary) }
    }
}

impl Vocabulary {
    fn number(&mut self, term: Term) -> u32 {
        *self.numbers.entry(term).or_insert_with(|| {
            self.kinds.push(term.kind);
            self.kinds.len() as u32 - 1
        })
    }
}

pub(super) fn of_request(text: &str) -> Counts {
    let mut counts = Counts::new();
    terms::each(text, |term, _| *counts.entry(term).or_default() += 1.0);
    saturated(counts, 1.0)
}

fn of_skill(document: &Document) -> Counts {
    saturated(lexical::counts(document), lexical::SATURATION)
}

fn saturated(mut counts: Counts, half: f32) -> Counts {
    counts.values_mut().for_each(|count| *count /= *count + half);
    counts
}
