//! The figures of a run. A rate of nothing is unknown, and so is None.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use super::Answer;
use crate::router::{Case, RouteDecision, rounded};

#[derive(Debug, Serialize)]
pub(crate) struct Report {
    pub cases: usize,
    /// How many of them the router has as examples. They say nothing of new requests.
    pub examples: usize,
    pub top1: Option<f64>,
    pub recall_at_5: Option<f64>,
    pub accuracy: Option<f64>,
    pub precision: Option<f64>,
    pub recall: Option<f64>,
    pub f1: Option<f64>,
    pub false_activation: Option<f64>,
    /// The most frequent first.
    pub confusions: Vec<Confusion>,
    pub counts: Counts,
    pub repeat: usize,
    /// The share of cases that got the same answer every time.
    pub stability: Option<f64>,
    pub threshold: Option<f64>,
    /// The threshold that would have been the most accurate on these cases.
    pub suggested_threshold: Option<f64>,
    pub suggested_accuracy: Option<f64>,
    /// The median time of an answer.
    pub query_ms: f64,
    /// The first wrong answer to each case that got one.
    pub mistakes: Vec<Mistake>,
}

/// Of answers, so each case is in here `repeat` times. Asking the user selects nothing.
#[derive(Debug, Default, Serialize)]
pub(crate) struct Counts {
    /// The expected skill was selected.
    pub correct: usize,
    /// Another was.
    pub wrong_skill: usize,
    /// None was.
    pub missed: usize,
    /// None was expected, and one was selected.
    pub false_activations: usize,
    /// None was expected or selected.
    pub correct_abstentions: usize,
    /// Of all these, how many would have asked the user.
    pub asked: usize,
}

#[derive(Debug, Serialize)]
pub(crate) struct Confusion {
    pub expected: Option<String>,
    pub selected: String,
    pub count: usize,
}

#[derive(Debug, Serialize)]
pub(crate) struct Mistake {
    pub line: usize,
    pub prompt: String,
    pub expected: Option<String>,
    pub selected: Option<String>,
    pub reason: Option<String>,
}

type Trial<'a> = (&'a Case, &'a Answer);

impl Report {
    /// `answers` has `repeat` in a row for each case.
    pub(super) fn new(cases: &[Case], answers: &[Answer], repeat: usize) -> Self {
        let by_case = || cases.iter().zip(answers.chunks(repeat));
        let trials: Vec<Trial<'_>> = by_case()
            .flat_map(|(case, answers)| answers.iter().map(move |it| (case, it)))
            .collect();
        let counts = Counts::of(&trials);
        let Counts { correct, wrong_skill, missed, false_activations, correct_abstentions, .. } =
            counts;
        let (expecting, selected) =
            (correct + wrong_skill + missed, correct + wrong_skill + false_activations);
        // A skill with few examples may need less than the others.
        let thresholds = answers.iter().filter_map(|it| Some(it.route.as_ref()?.threshold));
        let threshold = thresholds.reduce(f64::max);
        let is_example = |answer: &&Answer| answer.route.as_ref().is_some_and(|it| it.example);
        let ranked_within = |places| trials.iter().filter(|it| is_within(it, places)).count();
        let steady = by_case().filter(|(_, all)| all.iter().all(|it| it.skill == all[0].skill));
        let suggestion = threshold.map(|current| suggest(&trials, current));
        let mut times: Vec<f64> = answers.iter().map(|it| it.milliseconds).collect();
        times.sort_by(f64::total_cmp);
        Self {
            cases: cases.len(),
            examples: answers.iter().step_by(repeat).filter(is_example).count(),
            top1: rate(ranked_within(1), expecting),
            recall_at_5: threshold.and(rate(ranked_within(5), expecting)),
            accuracy: rate(correct + correct_abstentions, trials.len()),
            precision: rate(correct, selected),
            recall: rate(correct, expecting),
            f1: rate(2 * correct, selected + expecting),
            false_activation: rate(false_activations, false_activations + correct_abstentions),
            confusions: confusions(&trials),
            counts,
            repeat,
            stability: rate(steady.count(), cases.len()).filter(|_| repeat > 1),
            threshold,
            suggested_threshold: suggestion.map(|(threshold, _)| threshold),
            suggested_accuracy: suggestion.and_then(|(_, right)| rate(right, trials.len())),
            query_ms: rounded(times.get(times.len() / 2).copied().unwrap_or_default()),
            mistakes: by_case()
                .filter_map(|(case, answers)| Mistake::among(case, answers))
                .collect(),
        }
    }
}

impl Counts {
    fn of(trials: &[Trial<'_>]) -> Self {
        let mut counts = Self::default();
        for (case, answer) in trials {
            *match (&case.expected, &answer.skill) {
                (Some(expected), Some(selected)) if expected == selected => &mut counts.correct,
                (Some(_), Some(_)) => &mut counts.wrong_skill,
                (Some(_), None) => &mut counts.missed,
                (None, Some(_)) => &mut counts.false_activations,
                (None, None) => &mut counts.correct_abstentions,
            } += 1;
            let decision = answer.route.as_ref().map(|route| route.decision);
            counts.asked += usize::from(decision == Some(RouteDecision::Ask));
        }
        counts
    }
}

impl Mistake {
    fn among(case: &Case, answers: &[Answer]) -> Option<Self> {
        let wrong = answers.iter().find(|answer| answer.skill != case.expected)?;
        Some(Self {
            line: case.line,
            prompt: case.prompt.clone(),
            expected: case.expected.clone(),
            selected: wrong.skill.clone(),
            reason: wrong.route.as_ref().map(|route| route.reason.clone()),
        })
    }
}

fn rate(part: usize, whole: usize) -> Option<f64> {
    (whole > 0).then(|| part as f64 / whole as f64)
}

/// Whether the expected skill is among the first `places`. A selector's one answer is its ranking.
fn is_within((case, answer): &Trial<'_>, places: usize) -> bool {
    case.expected.as_ref().is_some_and(|expected| match &answer.route {
        Some(route) => route.candidates.iter().take(places).any(|it| it.skill == *expected),
        None => answer.skill.as_ref() == Some(expected),
    })
}

fn confusions(trials: &[Trial<'_>]) -> Vec<Confusion> {
    let mut pairs = BTreeMap::new();
    for (case, answer) in trials.iter().filter(|(case, answer)| answer.skill != case.expected) {
        if let Some(selected) = &answer.skill {
            *pairs.entry((case.expected.clone(), selected.clone())).or_default() += 1;
        }
    }
    let confusion = |((expected, selected), count)| Confusion { expected, selected, count };
    let mut confusions: Vec<_> = pairs.into_iter().map(confusion).collect();
    confusions.sort_by_key(|it| Reverse(it.count));
    confusions
}

/// The threshold with the most right answers, and how many those are. Of equals, it is the one
/// nearest to `current`, so that few cases are no reason to move far.
fn suggest(trials: &[Trial<'_>], current: f64) -> (f64, usize) {
    let right_at = |threshold: f64| {
        let is_right = |(case, answer): &&Trial<'_>| {
            let route = answer.route.as_ref();
            let selected = route.and_then(|route| {
                if route.example {
                    return route.skill.as_ref();
                }
                let (best, next) = (route.candidates.first()?, route.candidates.get(1));
                let leads = next.is_none_or(|it| rounded(best.score - it.score) >= route.margin);
                (leads && best.score >= threshold).then_some(&best.skill)
            });
            selected == case.expected.as_ref()
        };
        trials.iter().filter(is_right).count()
    };
    let mut thresholds: Vec<f64> = (0..=100).map(|it| f64::from(it) / 100.0).collect();
    thresholds.push(current);
    // Of equal maxima the last is taken, so the nearest goes last.
    thresholds.sort_by(|a, b| (b - current).abs().total_cmp(&(a - current).abs()));
    let scored = thresholds.into_iter().map(|threshold| (threshold, right_at(threshold)));
    scored.max_by_key(|(_, right)| *right).unwrap_or((current, 0))
}
