//! Descriptions that will route badly, whether the router or a model reads them.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::Document;
use super::lexicon::LEXICON;
use super::terms::{self, Kind, Term};

/// Fewer cannot name both an action and what it is done to.
const MIN_SPECIFIC_WORDS: usize = 2;
/// Filler that the router has no reason to discount, since nobody asks for it.
#[rustfmt::skip]
const FILLER: [&str; 14] = [
    "stuff", "task", "tasks", "helper", "utility", "utilities", "misc", "miscellaneous", "purpose",
    "whatever", "whenever", "problems", "questions", "operations",
];
/// Prose repeats its subject, but not this often while saying so little else.
const MAX_REPEATS: usize = 4;
/// A sentence lists a few things. More than this in a row, with little else, is a tag cloud.
const MAX_LISTED: usize = 11;
/// The share of their words that two descriptions may have in common.
const MAX_OVERLAP: f64 = 0.7;
/// A twin shares nearly every word, so it is among the first few skills that have one of the rarest.
/// Looking no further keeps a large catalog linear.
const RAREST_WORDS: usize = 4;
const RIVALS_PER_WORD: usize = 32;

/// Warnings, each with the index of its document.
pub(crate) fn lint(documents: &[Document]) -> Vec<(usize, String)> {
    let words: Vec<BTreeSet<Term>> = documents.iter().map(|it| content(&it.purpose)).collect();
    let mut having: HashMap<Term, Vec<usize>> = HashMap::new();
    for (index, words) in words.iter().enumerate() {
        words.iter().for_each(|word| having.entry(*word).or_default().push(index));
    }
    let mut warnings = Vec::new();
    for (index, document) in documents.iter().enumerate() {
        let likeness = twin(index, &words, &having).map(|twin| {
            format!(
                "it is too like that of `{}`; say what sets them apart, or add `routing.not_for`",
                documents[twin].name
            )
        });
        let found = [vagueness(&document.purpose), stuffing(&document.purpose), likeness];
        warnings
            .extend(found.into_iter().flatten().map(|it| (index, format!("description: {it}"))));
    }
    warnings
}

fn content(text: &str) -> BTreeSet<Term> {
    let mut words = BTreeSet::new();
    terms::each(text, |term, _| {
        if matches!(term.kind, Kind::Word | Kind::Generic | Kind::Bigram) {
            words.insert(term);
        }
    });
    words
}

fn vagueness(text: &str) -> Option<String> {
    let mut specific = BTreeSet::new();
    terms::each(text, |term, word| {
        if matches!(term.kind, Kind::Word | Kind::Character) && !FILLER.contains(&word) {
            specific.insert(term);
        }
    });
    // A Chinese word is about two characters.
    let halves: usize = specific.iter().map(|it| if it.kind == Kind::Word { 2 } else { 1 }).sum();
    (halves < 2 * MIN_SPECIFIC_WORDS)
        .then(|| "it is vague; say what the skill does, to what, and when to use it".to_owned())
}

fn stuffing(text: &str) -> Option<String> {
    let words = terms::words(text);
    let mut repeats: BTreeMap<Term, (usize, String)> = BTreeMap::new();
    terms::each(text, |term, word| {
        if matches!(term.kind, Kind::Word | Kind::Bigram) {
            repeats.entry(term).or_insert_with(|| (0, word.to_owned())).0 += 1;
        }
    });
    let total: usize = repeats.values().map(|(count, _)| count).sum();
    let advice = "write a sentence or two, and put sample requests in `routing.examples`";
    if let Some((count, word)) = repeats.into_values().max()
        && count > MAX_REPEATS
        && count * 5 > total
    {
        return Some(format!("it is stuffed with keywords (`{word}`, {count} times); {advice}"));
    }
    let items = text.split([',', ';', '|', '，', '、']).map(|item| terms::words(item).len());
    let (listed, listed_words) = items
        .filter(|words| (1..=2).contains(words))
        .fold((0, 0), |(n, sum), it| (n + 1, sum + it));
    let is_list = listed > MAX_LISTED && listed_words * 3 > words.len() * 2;
    // English words that the lexicon knows, and yet no grammar between them.
    let known = words.iter().filter(|it| !LEXICON.topics(&LEXICON.stem(it)).is_empty()).count();
    let is_heap = words.len() > MAX_LISTED
        && known * 3 > words.len()
        && !words.iter().any(|it| LEXICON.is_stop(it));
    (is_list || is_heap).then(|| format!("it is stuffed with keywords; {advice}"))
}

/// An earlier document that says nearly the same.
fn twin(
    index: usize,
    words: &[BTreeSet<Term>],
    having: &HashMap<Term, Vec<usize>>,
) -> Option<usize> {
    let own = &words[index];
    let mut shared: Vec<&Vec<usize>> =
        own.iter().map(|word| &having[word]).filter(|skills| skills[0] < index).collect();
    shared.sort_by_key(|skills| skills.len());
    let rivals = shared.iter().take(RAREST_WORDS).flat_map(|it| it.iter().take(RIVALS_PER_WORD));
    rivals.copied().filter(|rival| *rival < index).find(|rival| {
        let common = own.intersection(&words[*rival]).count();
        common as f64 > MAX_OVERLAP * (own.len() + words[*rival].len() - common) as f64
    })
}
