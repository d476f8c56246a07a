//! Turns text into the terms that are matched.

use std::hash::{DefaultHasher, Hash, Hasher};

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::lexicon::LEXICON;

/// Enough letters to tell words apart, and few enough to pass over an ending in any language.
const PREFIX_CHARS: usize = 5;
/// No language has longer words. What is longer is a hash or a blob.
const MAX_WORD_BYTES: usize = 128;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Term {
    pub kind: Kind,
    hash: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Kind {
    /// A word's stem.
    Word,
    /// The stem of a word such as `information`.
    Generic,
    /// A word's first letters.
    Prefix,
    /// Two words in a row.
    Pair,
    /// A line of the lexicon's topics.
    Topic,
    /// One character of a script that has no spaces.
    Character,
    /// Two such characters, which is the length of most Chinese words.
    Bigram,
}

impl Term {
    fn new(kind: Kind, of: impl Hash) -> Self {
        let mut hasher = DefaultHasher::new();
        of.hash(&mut hasher);
        Self { kind, hash: hasher.finish() }
    }
}

impl Kind {
    /// What a match is worth, beside one of a whole word.
    pub fn worth(self) -> f32 {
        match self {
            Self::Word | Self::Topic | Self::Bigram => 1.0,
            Self::Generic | Self::Character => 0.5,
            Self::Prefix => 0.3,
            Self::Pair => 0.2,
        }
    }

    /// Most of these are accidents of two neighbours, so one that no skill has means nothing.
    pub fn spans_words(self) -> bool {
        matches!(self, Self::Pair | Self::Bigram)
    }
}

/// Calls `found` with each term of `text`, and the word that gave it.
pub(super) fn each(text: &str, mut found: impl FnMut(Term, &str)) {
    let mut previous: Option<String> = None;
    for word in words(text) {
        if word.starts_with(is_unspaced) {
            unspaced(&word, &mut found);
        } else if word.len() <= MAX_WORD_BYTES && !LEXICON.is_stop(&word) {
            let end = word.char_indices().nth(PREFIX_CHARS).map_or(word.len(), |(at, _)| at);
            // The stemmer knows only English. In other alphabets, a word's start stands in.
            let stem = if word.is_ascii() { LEXICON.stem(&word) } else { word[..end].to_owned() };
            if LEXICON.is_generic(&stem) {
                found(Term::new(Kind::Generic, &stem), &word);
            } else {
                found(Term::new(Kind::Word, &stem), &word);
                found(Term::new(Kind::Prefix, &word[..end]), &word);
            }
            topics(&stem, &word, &mut found);
            if let Some(previous) = &previous {
                found(Term::new(Kind::Pair, (previous, &stem)), &word);
            }
            previous = Some(stem);
        }
    }
}

fn unspaced(run: &str, found: &mut impl FnMut(Term, &str)) {
    let characters: Vec<(usize, &str)> = run.match_indices(|_| true).collect();
    for (_, character) in characters.iter().filter(|(_, it)| !LEXICON.is_stop(it)) {
        found(Term::new(Kind::Character, character), character);
    }
    for &[(start, first), (_, second)] in characters.array_windows() {
        if !(LEXICON.is_stop(first) && LEXICON.is_stop(second)) {
            let bigram = &run[start..start + first.len() + second.len()];
            found(Term::new(Kind::Bigram, bigram), bigram);
            topics(bigram, bigram, found);
        }
    }
}

fn topics(stem: &str, word: &str, found: &mut impl FnMut(Term, &str)) {
    for topic in LEXICON.topics(stem) {
        found(Term::new(Kind::Topic, topic), word);
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Letter,
    Digit,
    Unspaced,
    Other,
}

/// Runs of letters, of digits or of an unspaced script, in lower case. `camelCase` is two words.
pub(super) fn words(text: &str) -> Vec<String> {
    let mut words: Vec<String> = Vec::new();
    let (mut previous, mut open) = (' ', Class::Other);
    for c in text.nfkc().map(without_accent) {
        let class = match c {
            _ if is_combining_mark(c) => open,
            _ if c.is_numeric() => Class::Digit,
            _ if !c.is_alphabetic() => Class::Other,
            _ if is_unspaced(c) => Class::Unspaced,
            _ => Class::Letter,
        };
        let continues = class == open && !(previous.is_lowercase() && c.is_uppercase());
        match words.last_mut() {
            _ if class == Class::Other => {}
            Some(word) if continues => word.extend(c.to_lowercase()),
            _ => words.push(c.to_lowercase().collect()),
        }
        (previous, open) = (c, class);
    }
    words
}

/// People leave accents off Latin letters as often as not.
fn without_accent(c: char) -> char {
    match c {
        '\u{c0}'..='\u{24f}' => c.nfd().next().unwrap_or(c),
        _ => c,
    }
}

/// Thai, Lao, Burmese, Khmer, kana and Han. Korean has spaces, but joins endings to its words.
pub(super) fn is_unspaced(c: char) -> bool {
    matches!(c,
        '\u{e00}'..='\u{eff}' | '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{17ff}'
        | '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}'
        | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{323af}')
}
