//! Fit by meaning: an embedding model's opinion, blended with the fit by shared terms.

mod encoder;
mod hub;
mod model;
mod recipe;

use std::sync::Arc;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use rayon::prelude::*;

pub(crate) use self::hub::Hub;
pub(crate) use self::model::Model;
use self::recipe::Role;
use super::{Document, terms};
use crate::error::Error;

/// The model's share of the blend. A small multilingual model spreads itself over fifty languages,
/// and is worth less in each. docs/routing.md has the figures.
const SHARE: f32 = 0.55;
const MULTILINGUAL_SHARE: f32 = 0.35;
/// Brings a blend to the scale of a fit by terms alone, so that a threshold means the same in both.
const SCALE: f32 = 0.85;
/// How many examples the description weighs as much as.
const DESCRIPTION: f32 = 2.0;

/// A vector of length 1.
type Vector = Vec<f32>;

pub(super) struct Index {
    model: Arc<Model>,
    /// None for a skill that the model cannot read.
    skills: Vec<Option<Vector>>,
}

impl Index {
    pub fn new(documents: &[Document], model: Arc<Model>) -> Result<Self, Error> {
        let bar = progress("Indexing skills", documents.len() as u64, "{pos}/{len}");
        let skills = documents.par_iter().map(|it| embed(it, &model).inspect(|_| bar.inc(1)));
        Ok(Self { skills: skills.collect::<Result<_, _>>()?, model })
    }

    /// Mixes the similarity of `text` to each skill into `fits`, and returns the similarities.
    pub fn blend(&self, text: &str, fits: &mut [f32]) -> Result<Vec<Option<f32>>, Error> {
        let Some(request) = self.model.embed(text, Role::Query)? else { return Ok(Vec::new()) };
        let share = if self.model.is_multilingual() { MULTILINGUAL_SHARE } else { SHARE };
        let similarities = self.skills.iter().zip(fits).map(|(skill, fit)| {
            let similarity = self.model.similarity(&request, skill.as_ref()?);
            *fit = SCALE * (share * similarity + (1.0 - share) * *fit).max(0.0);
            Some(similarity)
        });
        Ok(similarities.collect())
    }
}

/// The mean of a skill's texts. Taking the nearest of them instead ranks worse.
fn embed(document: &Document, model: &Model) -> Result<Option<Vector>, Error> {
    let head = format!("{}: {}", terms::words(&document.name).join(" "), document.purpose);
    let passages = match document.details.join(" ") {
        details if details.is_empty() => vec![(head, DESCRIPTION)],
        details => {
            vec![(format!("{head} {details}"), DESCRIPTION / 2.0), (head, DESCRIPTION / 2.0)]
        }
    };
    let passages = passages.iter().map(|(text, weight)| (text, *weight, Role::Passage));
    let examples = document.examples.iter().map(|text| (text, 1.0, Role::Query));
    let mut vectors = Vec::new();
    for (text, weight, role) in passages.chain(examples) {
        vectors.extend(model.embed_cached(text, role)?.map(|vector| (vector, weight)));
    }
    Ok(mean(vectors))
}

/// The direction of the weighted sum, if there is one.
fn mean(vectors: impl IntoIterator<Item = (Vec<f32>, f32)>) -> Option<Vector> {
    let mut sum = Vec::new();
    for (vector, weight) in vectors {
        sum.resize(vector.len(), 0.0);
        sum.iter_mut().zip(vector).for_each(|(sum, value)| *sum += weight * value);
    }
    let length = dot(&sum, &sum).sqrt();
    length.is_normal().then(|| sum.iter().map(|value| value / length).collect())
}

fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// A bar on stderr, drawn only if that is a terminal.
fn progress(message: &str, length: u64, count: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(&format!("{{msg}} {{wide_bar}} {count}"));
    ProgressBar::new(length)
        .with_style(style.expect("the template is a constant"))
        .with_message(message.to_owned())
        .with_finish(ProgressFinish::AndClear)
}
