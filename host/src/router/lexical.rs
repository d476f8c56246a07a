//! Fit by shared terms: the cosine of a request and a skill, over an inverted index.
//!
//! A cosine ranks as well as BM25 does, and unlike it has one scale for every catalog and every
//! length of request, so that one threshold can serve them all.

use std::collections::{BTreeMap, HashMap};

use rayon::prelude::*;

use super::Document;
use super::terms::{self, Kind, Term};

// What an occurrence counts for, beside one in the description. docs/routing.md has the figures.
const NAME: f32 = 1.5;
const PARAMETERS: f32 = 0.5;
const EXAMPLES: f32 = 0.4;
/// The count at which a term has half of its greatest weight, so that stuffing gains little.
pub(super) const SATURATION: f32 = 3.0;
/// How far a skill's length is divided out. All the way would punish saying more, and not at all
/// would let skills that have examples crowd out those that have none.
const PIVOT: f32 = 0.75;
/// As many words as fit on a line of an explanation.
pub(super) const MAX_EXPLAINED: usize = 6;

pub(super) type Counts = BTreeMap<Term, f32>;

pub(super) struct Index {
    skills: usize,
    /// The skills that have each term, in order, with its weight in each.
    postings: HashMap<Term, Vec<(u32, f32)>>,
    exclusions: Vec<Exclusion>,
    excluded: HashMap<Term, Vec<Excluded>>,
}

/// One thing that a skill is not for.
struct Exclusion {
    skill: usize,
    text: String,
    /// Whether it has terms that the skill's purpose lacks. In "not for past weather", only `past`
    /// tells against a weather skill.
    distinct: bool,
}

/// A term of an exclusion.
struct Excluded {
    exclusion: u32,
    weight: f32,
    /// Its share of the terms that tell against the skill.
    share: f32,
}

/// A request's terms, as a vector of length 1.
pub(super) struct Query(Vec<Weighted>);

struct Weighted {
    term: Term,
    weight: f32,
    word: String,
}

impl Index {
    pub fn new(documents: &[Document]) -> Self {
        let counts: Vec<Counts> = documents.par_iter().map(counts).collect();
        let mut postings: HashMap<Term, Vec<(u32, f32)>> = HashMap::new();
        for (skill, counts) in (0..).zip(&counts) {
            for (term, count) in counts {
                postings.entry(*term).or_default().push((skill, count / (count + SATURATION)));
            }
        }
        let (exclusions, excluded) = Default::default();
        let mut index = Self { skills: documents.len(), postings, exclusions, excluded };
        index.normalize();
        for (skill, (document, counts)) in documents.iter().zip(&counts).enumerate() {
            for text in &document.exclusions {
                index.exclude(skill, text, counts);
            }
        }
        index
    }

    fn normalize(&mut self) {
        // Summed in a map's order, so in f64, where that order cannot move a rounded score.
        let mut squares = vec![0.0; self.skills];
        for (term, postings) in &mut self.postings {
            let rarity = rarity(term.kind, postings.len(), self.skills);
            for (skill, weight) in postings {
                *weight *= rarity;
                squares[*skill as usize] += f64::from(*weight).powi(2);
            }
        }
        let lengths: Vec<f32> = squares.iter().map(|it| it.sqrt() as f32).collect();
        let mean = lengths.iter().sum::<f32>() / self.skills as f32;
        let pivoted: Vec<f32> = lengths.iter().map(|it| mean * (it / mean).powf(PIVOT)).collect();
        for (skill, weight) in self.postings.values_mut().flatten() {
            *weight /= pivoted[*skill as usize];
        }
    }

    fn exclude(&mut self, skill: usize, text: &str, purpose: &Counts) {
        let Query(terms) = self.vector(text, |_| true);
        let is_new = |it: &Weighted| !purpose.contains_key(&it.term);
        let is_word = |it: &Weighted| !matches!(it.term.kind, Kind::Pair | Kind::Generic);
        // Without a word of its own, as in "Word to PDF" beside "PDF to Word", its order tells.
        let has_word = terms.iter().any(|it| is_new(it) && is_word(it));
        let is_distinct = |it: &Weighted| is_new(it) && (is_word(it) || !has_word);
        let distinct = terms.iter().any(is_distinct);
        let mass =
            |it: &Weighted| if !distinct || is_distinct(it) { it.weight.powi(2) } else { 0.0 };
        let total: f32 = terms.iter().map(mass).sum();
        let exclusion = self.exclusions.len() as u32;
        for it in &terms {
            let excluded = Excluded { exclusion, weight: it.weight, share: mass(it) / total };
            self.excluded.entry(it.term).or_default().push(excluded);
        }
        self.exclusions.push(Exclusion { skill, text: text.to_owned(), distinct });
    }

    /// Words that no skill has stay in, and lower every fit: they are what the catalog cannot do.
    pub fn query(&self, text: &str) -> Query {
        let is_known =
            |term| self.postings.contains_key(&term) || self.excluded.contains_key(&term);
        self.vector(text, |term| !term.kind.spans_words() || is_known(term))
    }

    fn vector(&self, text: &str, keep: impl Fn(Term) -> bool) -> Query {
        let mut counts: BTreeMap<Term, (f32, String)> = BTreeMap::new();
        terms::each(text, |term, word| {
            if keep(term) {
                counts.entry(term).or_insert_with(|| (0.0, word.to_owned())).0 += 1.0;
            }
        });
        let weigh = |(term, (count, word)): (Term, (f32, String))| {
            let rarity = rarity(term.kind, self.postings(term).len(), self.skills);
            Weighted { term, weight: rarity * count / (count + 1.0), word }
        };
        let mut terms: Vec<Weighted> = counts.into_iter().map(weigh).collect();
        let length = terms.iter().map(|it| it.weight.powi(2)).sum::<f32>().sqrt();
        terms.iter_mut().for_each(|it| it.weight /= length);
        Query(terms)
    }

    fn postings(&self, term: Term) -> &[(u32, f32)] {
        self.postings.get(&term).map_or(&[], Vec::as_slice)
    }

    /// The fit of each skill, from 0 to about 1.
    pub fn fits(&self, query: &Query) -> Vec<f32> {
        let mut fits = vec![0.0; self.skills];
        for it in &query.0 {
            for &(skill, weight) in self.postings(it.term) {
                fits[skill as usize] += it.weight * weight;
            }
        }
        fits
    }

    /// Lowers the fits of the skills that are not for the request, and says why, by skill.
    pub fn penalize(&self, query: &Query, fits: &mut [f32]) -> Vec<(usize, &str)> {
        // Only a skill's worst exclusion counts, so that listing many costs it nothing.
        let mut penalties = self.penalties(query);
        penalties.sort_by(|a, b| a.0.cmp(&b.0).then(b.1.total_cmp(&a.1)));
        penalties.dedup_by_key(|(skill, ..)| *skill);
        penalties.iter().for_each(|(skill, share, _)| fits[*skill] *= 1.0 - share);
        penalties.into_iter().map(|(skill, _, text)| (skill, text)).collect()
    }

    /// The exclusions that the request touches: the skill, the share of its fit to take, the text.
    fn penalties(&self, query: &Query) -> Vec<(usize, f32, &str)> {
        let mut sums = vec![(0.0_f32, 0.0_f32); self.exclusions.len()];
        for it in &query.0 {
            for excluded in self.excluded.get(&it.term).into_iter().flatten() {
                let (cosine, share) = &mut sums[excluded.exclusion as usize];
                *cosine += it.weight * excluded.weight;
                *share += excluded.share;
            }
        }
        let touched = self.exclusions.iter().zip(sums).filter(|(_, (_, share))| *share > 0.0);
        let penalties = touched.map(|(exclusion, (cosine, share))| {
            // Made only of the skill's own words, it must be matched almost whole.
            let share = if exclusion.distinct { share } else { share.powi(4) };
            (exclusion.skill, (cosine.sqrt() * share).min(1.0), exclusion.text.as_str())
        });
        penalties.collect()
    }

    /// The request's words that a skill has, and those that only share a topic or a beginning with
    /// one of its words. The weightiest come first.
    pub fn explain(&self, query: &Query, skill: usize) -> (Vec<String>, Vec<String>) {
        let mut words: BTreeMap<&str, (f32, bool)> = BTreeMap::new();
        for it in &query.0 {
            let postings = self.postings(it.term);
            if let Ok(at) = postings.binary_search_by_key(&skill, |(skill, _)| *skill as usize) {
                let (gain, exact) = words.entry(&it.word).or_default();
                *gain += it.weight * postings[at].1;
                *exact |= !matches!(it.term.kind, Kind::Topic | Kind::Prefix);
            }
        }
        let mut words: Vec<_> = words.into_iter().collect();
        words.sort_by(|(_, a), (_, b)| b.0.total_cmp(&a.0));
        let pick = |exact: bool| {
            let words = words.iter().filter(|(_, it)| it.1 == exact).take(MAX_EXPLAINED);
            words.map(|(word, _)| (*word).to_owned()).collect()
        };
        (pick(true), pick(false))
    }
}

pub(super) fn counts(document: &Document) -> Counts {
    let fields = [
        (std::slice::from_ref(&document.name), NAME),
        (std::slice::from_ref(&document.purpose), 1.0),
        (&document.tags, 1.0),
        (&document.keywords, PARAMETERS),
        (&document.details, PARAMETERS),
        (&document.examples, EXAMPLES),
    ];
    let mut counts = Counts::new();
    for (texts, weight) in fields {
        for text in texts {
            terms::each(text, |term, _| *counts.entry(term).or_default() += weight);
        }
    }
    counts
}

/// The root of BM25's inverse document frequency, since both sides of a match carry it.
pub(super) fn rarity(kind: Kind, having: usize, skills: usize) -> f32 {
    let (having, skills) = (having.max(1) as f32, skills.max(1) as f32);
    (kind.worth() * ((skills - having + 0.5) / (having + 0.5)).ln_1p()).sqrt()
}
