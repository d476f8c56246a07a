//! Chooses the threshold and the margin by cross-validation.
//!
//! Each past request is put to two routers that have not learnt from it. One should select its
//! skill. The other lacks that skill and all of its examples, and should select nothing. So near
//! misses are tried even where no example is `null`.

use rayon::prelude::*;

use super::bar::{Bar, best, rounded, score};
use super::learned::{Corpus, Learned};
use super::lexical;
use crate::config::RouterConfig;

const FOLDS: usize = 5;
/// Folds are left out once they would learn from more rows than this in all. One of a large file
/// has trials enough.
const MAX_ROWS: usize = 50_000;
/// Of one fold. More would not move the choice by a step.
const MAX_TRIALS: usize = 2_000;

// What a selection is worth, where selecting nothing is worth 0.
const RIGHT: f64 = 1.0;
const WRONG: f64 = -0.25;
const NULL: f64 = -1.0;
/// Less than a `null` example, since another skill can often do what the absent one did.
const NEAR_MISS: f64 = -0.5;

/// How many trials must gain from a move of 1 from the usual bar, so that a few move it little.
const INERTIA: f64 = 20.0;
/// Scores this near a bar count as partly over it, or the choice would follow single trials.
const BLUR: Bar = Bar { threshold: 0.04, margin: 0.02 };
/// The least share of the usual threshold. Examples show little of what else users may say.
const FLOOR: f64 = 0.8;

struct Trial {
    score: f64,
    lead: f64,
    /// If the best skill is selected.
    worth: f64,
}

/// What `config` sets stands, and the rest is chosen to suit it.
pub(super) fn calibrate(
    corpus: &Corpus<'_>,
    lexical: &lexical::Index,
    config: &RouterConfig,
) -> Bar {
    if let Some((threshold, margin)) = config.threshold.zip(config.margin) {
        return Bar { threshold, margin };
    }
    let places = places(corpus);
    let folds = (0..(MAX_ROWS / corpus.rows.len()).clamp(1, FOLDS)).into_par_iter();
    let trials: Vec<_> = folds.flat_map_iter(|it| trials(corpus, lexical, &places, it)).collect();

    let usual = Bar::usual(corpus.skills);
    let steps = |set: Option<f64>, least: f64, most: f64, step: f64| match set {
        Some(set) => vec![set],
        None => {
            let all = (0..).map(|at| rounded(f64::from(at) * step));
            all.take_while(|it| *it <= most).filter(|it| *it >= least).collect()
        }
    };
    let ceiling = ceiling(&trials).max(usual.threshold);
    let thresholds = steps(config.threshold, FLOOR * usual.threshold, ceiling, 0.005);
    let margins = steps(config.margin, 0.01, 0.1, 0.01);
    let bars = thresholds
        .into_iter()
        .flat_map(|threshold| margins.iter().map(move |&margin| Bar { threshold, margin }));
    let worths = bars.map(|bar| (bar, worth(bar, usual, &trials)));
    worths.max_by(|a, b| a.1.total_cmp(&b.1)).map_or(usual, |(bar, _)| bar)
}

/// The median score of a right answer. Where every skill has a near twin, selecting nothing at all
/// would otherwise come out best.
fn ceiling(trials: &[Trial]) -> f64 {
    let mut scores = Vec::from_iter(trials.iter().filter(|it| it.worth > 0.0).map(|it| it.score));
    scores.sort_by(f64::total_cmp);
    scores.get(scores.len() / 2).copied().unwrap_or_default()
}

fn worth(bar: Bar, usual: Bar, trials: &[Trial]) -> f64 {
    let over = |excess: f64, blur: f64| (0.5 + 0.5 * excess / blur).clamp(0.0, 1.0);
    let worths = trials.iter().map(|Trial { score, lead, worth }| {
        worth * over(score - bar.threshold, BLUR.threshold) * over(lead - bar.margin, BLUR.margin)
    });
    let distance = (bar.threshold - usual.threshold).abs() + (bar.margin - usual.margin).abs();
    worths.sum::<f64>() - INERTIA * distance
}

/// The folds that do not learn from a row.
#[derive(Clone, Copy)]
struct Place {
    /// The one that lacks its skill.
    absent: Option<usize>,
    /// The one that lacks the row alone, if it is a past request.
    held_out: Option<usize>,
}

fn places(corpus: &Corpus<'_>) -> Vec<Place> {
    let mut places = Vec::new();
    let mut taught = 0;
    for rows in corpus.rows.chunk_by(|a, b| a.skill == b.skill) {
        // A manifest's examples are in the lexical index, which all folds share.
        let is_past = |at: usize| rows[at].example.is_some_and(|it| !it.is_own);
        let is_taught = rows[0].skill.is_some() && (0..rows.len()).any(is_past);
        let absent = is_taught.then_some(taught % FOLDS);
        taught += usize::from(is_taught);
        let fold = |at| absent.map_or(at, |absent| absent + 1 + at % (FOLDS - 1)) % FOLDS;
        let place = |at| Place { absent, held_out: is_past(at).then(|| fold(at)) };
        places.extend((0..rows.len()).map(place));
    }
    places
}

fn trials(
    corpus: &Corpus<'_>,
    lexical: &lexical::Index,
    places: &[Place],
    fold: usize,
) -> Vec<Trial> {
    let is_used = |at: usize| ![places[at].absent, places[at].held_out].contains(&Some(fold));
    let learned = Learned::new(corpus, is_used);
    let rows = || corpus.rows.iter().zip(places);
    let absent = rows().filter(|(row, place)| row.example.is_none() && place.absent == Some(fold));
    let absent = Vec::from_iter(absent.filter_map(|(row, _)| row.skill));

    let unseen = rows().enumerate().filter(|(at, (_, it))| it.held_out.is_some() && !is_used(*at));
    let unseen = Vec::from_iter(unseen.map(|(_, it)| it));
    let sample = unseen.iter().step_by(unseen.len().div_ceil(MAX_TRIALS).max(1));
    let trials = sample.filter_map(|(row, place)| {
        let query = lexical.query(row.example?.text);
        let mut fits = lexical.fits(&query);
        learned.blend(&learned.row(row), &mut fits);
        lexical.penalize(&query, &mut fits);
        absent.iter().for_each(|skill| fits[*skill] = 0.0);

        let best = best(&fits);
        let worth = match row.skill {
            None => NULL,
            Some(_) if place.absent == Some(fold) => NEAR_MISS,
            Some(skill) if best.first() == Some(&skill) => RIGHT,
            Some(_) => WRONG,
        };
        let [first, next] = [0, 1].map(|at| best.get(at).map_or(0.0, |it| score(fits[*it])));
        Some(Trial { score: first, lead: first - next, worth })
    });
    trials.collect()
}
