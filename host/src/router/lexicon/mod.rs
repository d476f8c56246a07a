//! What the router knows of English and Chinese without a model. Other languages go without it.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use rust_stemmers::{Algorithm, Stemmer};

pub(super) static LEXICON: LazyLock<Lexicon> = LazyLock::new(Lexicon::read);

pub(super) struct Lexicon {
    stemmer: Stemmer,
    stop: HashSet<&'static str>,
    generic: HashSet<String>,
    topics: HashMap<String, Vec<usize>>,
}

impl Lexicon {
    fn read() -> Self {
        let stemmer = Stemmer::create(Algorithm::English);
        let stem = |word| stemmer.stem(word).into_owned();
        let mut topics: HashMap<String, Vec<usize>> = HashMap::new();
        for (topic, words) in lines(include_str!("topics.txt")).enumerate() {
            for stem in words.map(stem).collect::<HashSet<_>>() {
                topics.entry(stem).or_default().push(topic);
            }
        }
        Self {
            stop: lines(include_str!("stop.txt")).flatten().collect(),
            generic: lines(include_str!("generic.txt")).flatten().map(stem).collect(),
            topics,
            stemmer,
        }
    }

    pub fn stem(&self, word: &str) -> String {
        self.stemmer.stem(word).into_owned()
    }

    pub fn is_stop(&self, word: &str) -> bool {
        self.stop.contains(word)
    }

    pub fn is_generic(&self, stem: &str) -> bool {
        self.generic.contains(stem)
    }

    pub fn topics(&self, stem: &str) -> &[usize] {
        self.topics.get(stem).map_or(&[], Vec::as_slice)
    }
}

fn lines(text: &str) -> impl Iterator<Item = impl Iterator<Item = &str>> {
    text.lines().filter(|line| !line.starts_with('#')).map(str::split_whitespace)
}
