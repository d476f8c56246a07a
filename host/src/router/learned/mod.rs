//! Fit by past requests: what each term tells for or against each skill.

mod corpus;
mod sparse;
mod train;

use std::collections::BTreeMap;
use std::sync::Arc;

use self::corpus::Vocabulary;
pub(super) use self::corpus::{Corpus, Row};
use self::sparse::Sparse;
use self::train::Text;
use super::lexical::rarity;
use super::terms::{self, Kind};

/// What the learnt fit counts for.
const LEARNT: f32 = 0.35;
/// What the fit of a skill's own text counts for, with no examples and with many. With the first,
/// a skill that has none scores about as it would if no skill had any.
const DESCRIBED: (f32, f32) = (0.72, 0.05);
/// The number of examples at which it is halfway between the two.
const HALFWAY: f32 = 3.0;
/// What a word that no text has weighs, beside the rarest that one has. The more examples there
/// are, the surer it is that such a word is about something else.
const UNKNOWN: f32 = 1.5;
/// Bounds the work of a query in any catalog. The weakest of a commoner term's weights are dropped.
const SKILLS_OF_A_TERM: usize = 1024;
/// A word of less weight is no reason worth showing.
const TELLING: f32 = 0.1;

pub(super) struct Learned {
    vocabulary: Arc<Vocabulary>,
    /// By term, as are the weights.
    rarities: Vec<f32>,
    weights: Vec<Sparse>,
    /// By skill.
    pub examples: Vec<usize>,
}

/// A request's terms, as a vector of length 1.
pub(super) struct Request(Sparse);

impl Learned {
    /// Learns from the rows that `is_used` picks by their place.
    pub fn new(corpus: &Corpus<'_>, is_used: impl Fn(usize) -> bool) -> Self {
        let Corpus { skills, vocabulary, .. } = corpus;
        let rows = || corpus.rows.iter().enumerate().filter(|it| is_used(it.0)).map(|it| it.1);
        let terms = vocabulary.kinds.len();

        let (mut having, mut examples) = (vec![(0, None); terms], vec![0; *skills]);
        for row in rows() {
            let Some(skill) = row.skill else { continue };
            examples[skill] += usize::from(row.example.is_some());
            for (term, _) in &row.counts {
                let (count, last) = &mut having[*term as usize];
                *count += usize::from(last.replace(skill) != Some(skill));
            }
        }
        let rarities = vocabulary.kinds.iter().zip(having);
        let rarities = rarities.map(|(kind, (having, _))| weight(*kind, having, *skills)).collect();

        let mut learned =
            Self { vocabulary: vocabulary.clone(), rarities, weights: Vec::new(), examples };
        let texts = rows().map(|row| Text { skill: row.skill, vector: learned.row(row).0 });
        let weights = train::weights(&Vec::from_iter(texts), *skills, terms);
        learned.weights = sparse::invert(weights, terms, SKILLS_OF_A_TERM);
        learned
    }

    pub fn row(&self, row: &Row<'_>) -> Request {
        self.weigh(row.counts.clone(), 0.0)
    }

    /// Words that were never met stay in, and lower every fit.
    pub fn request(&self, text: &str) -> Request {
        let (mut counts, mut unknown) = (Sparse::new(), 0.0);
        for (term, count) in corpus::of_request(text) {
            match self.vocabulary.numbers.get(&term) {
                Some(number) => counts.push((*number, count)),
                None => unknown += (count * weight(term.kind, 0, self.examples.len())).powi(2),
            }
        }
        self.weigh(counts, unknown)
    }

    fn weigh(&self, mut counts: Sparse, unknown: f32) -> Request {
        counts.iter_mut().for_each(|(term, count)| *count *= self.rarities[*term as usize]);
        Request(sparse::unit(counts, unknown))
    }

    /// Mixes what was learnt into `fits`, which are those of the skills' own texts.
    pub fn blend(&self, request: &Request, fits: &mut [f32]) {
        let (most, least) = DESCRIBED;
        for (fit, examples) in fits.iter_mut().zip(&self.examples) {
            *fit *= least + (most - least) * HALFWAY / (HALFWAY + *examples as f32);
        }
        for &(term, value) in &request.0 {
            for &(skill, weight) in &self.weights[term as usize] {
                fits[skill as usize] += LEARNT * value * weight;
            }
        }
    }

    /// For each of `skills`, the words of `text` that tell for it, the weightiest first.
    pub fn explain(&self, text: &str, skills: &[usize]) -> Vec<Vec<String>> {
        let mut words = BTreeMap::new();
        terms::each(text, |term, word| {
            if matches!(term.kind, Kind::Word | Kind::Bigram)
                && let Some(number) = self.vocabulary.numbers.get(&term)
            {
                words.entry(*number).or_insert_with(|| word.to_owned());
            }
        });
        let explain = |skill: &usize| {
            let telling = words.iter().filter_map(|(term, word)| {
                let weights = &self.weights[*term as usize];
                let at = weights.binary_search_by_key(skill, |it| it.0 as usize).ok()?;
                Some((weights[at].1, word)).filter(|(weight, _)| *weight >= TELLING)
            });
            let mut telling = Vec::from_iter(telling);
            telling.sort_by(|a, b| b.0.total_cmp(&a.0));
            telling.into_iter().map(|(_, word)| word.clone()).collect()
        };
        skills.iter().map(explain).collect()
    }
}

fn weight(kind: Kind, having: usize, skills: usize) -> f32 {
    match having {
        0 if kind.spans_words() => 0.0,
        0 => UNKNOWN * rarity(kind, having, skills),
        _ => rarity(kind, having, skills),
    }
}
