//! Which of some skills fits a request. It is given only the skills that the actor may have, so
//! that the others cannot move a score.

mod clauses;
mod document;
mod lexical;
mod lexicon;
mod lint;
#[cfg(feature = "embeddings")]
mod meaning;
mod route;
mod terms;

pub(crate) use self::document::Document;
pub(crate) use self::lint::lint;
#[cfg(feature = "embeddings")]
pub(crate) use self::meaning::{Hub, Model};
pub use self::route::{Blocked, Candidate, Route, RouteDecision};
use crate::config::RouterConfig;
use crate::error::Error;
use crate::manifest::Ambiguity;

/// As many as a person, or a model, can choose among at a glance.
const CANDIDATES: usize = 5;
/// Below this lead, the first of two skills is right about as often as it is wrong.
const MARGIN: f64 = 0.02;

pub(crate) struct Router {
    skills: Vec<(String, Ambiguity)>,
    lexical: lexical::Index,
    #[cfg(feature = "embeddings")]
    meaning: Option<meaning::Index>,
    pub threshold: f64,
    pub margin: f64,
}

pub(crate) struct Choice {
    pub decision: RouteDecision,
    pub reason: String,
    pub candidates: Vec<Candidate>,
}

impl Router {
    pub fn new(documents: &[Document], config: &RouterConfig) -> Self {
        Self {
            skills: documents.iter().map(|it| (it.name.clone(), it.ambiguity)).collect(),
            lexical: lexical::Index::new(documents),
            #[cfg(feature = "embeddings")]
            meaning: None,
            threshold: config.threshold.unwrap_or_else(|| default_threshold(documents.len())),
            margin: config.margin.unwrap_or(MARGIN),
        }
    }

    /// Blends in `model`. This blocks while it embeds what is not in its cache.
    #[cfg(feature = "embeddings")]
    pub fn with_model(
        self,
        documents: &[Document],
        model: std::sync::Arc<Model>,
    ) -> Result<Self, Error> {
        Ok(Self { meaning: Some(meaning::Index::new(documents, model)?), ..self })
    }

    /// With a model, this blocks for some milliseconds.
    pub fn route(&self, text: &str) -> Result<Choice, Error> {
        let ranked = self.rank(text)?;
        let ambiguity = ranked.first().map(|(skill, _)| self.skills[*skill].1).unwrap_or_default();
        let candidates: Vec<_> = ranked.into_iter().map(|(_, candidate)| candidate).collect();
        let (decision, reason) = self.decide(&candidates, ambiguity);
        Ok(Choice { decision, reason, candidates })
    }

    fn rank(&self, text: &str) -> Result<Vec<(usize, Candidate)>, Error> {
        let query = self.lexical.query(text);
        let mut fits = self.lexical.fits(&query);
        let similarities = self.blend(text, &mut fits)?;

        // Only a skill's worst exclusion counts, so that listing many costs it nothing.
        let mut penalties = self.lexical.penalties(&query);
        penalties.sort_by(|a, b| a.0.cmp(&b.0).then(b.1.total_cmp(&a.1)));
        penalties.dedup_by_key(|(skill, ..)| *skill);
        for (skill, share, _) in &penalties {
            fits[*skill] *= 1.0 - share;
        }

        let candidates = best(&fits).into_iter().map(|skill| {
            let (matched, related) = self.lexical.explain(&query, skill);
            let penalty = penalties.binary_search_by_key(&skill, |(skill, ..)| *skill).ok();
            let candidate = Candidate {
                skill: self.skills[skill].0.clone(),
                // Fits crowd near 0. The root spreads them over the range.
                score: rounded(fits[skill].sqrt().min(1.0).into()),
                matched,
                related,
                similarity: similarities.get(skill).and_then(|it| Some(rounded((*it)?.into()))),
                lowered_by: penalty.map(|at| penalties[at].2.to_owned()),
            };
            (skill, candidate)
        });
        Ok(candidates.collect())
    }

    /// Mixes the model's opinion into `fits`, and returns it.
    #[cfg(feature = "embeddings")]
    fn blend(&self, text: &str, fits: &mut [f32]) -> Result<Vec<Option<f32>>, Error> {
        self.meaning.as_ref().map_or(Ok(Vec::new()), |meaning| meaning.blend(text, fits))
    }

    #[cfg(not(feature = "embeddings"))]
    fn blend(&self, _: &str, _: &mut [f32]) -> Result<Vec<Option<f32>>, Error> {
        Ok(Vec::new())
    }

    fn decide(&self, candidates: &[Candidate], ambiguity: Ambiguity) -> (RouteDecision, String) {
        let Self { threshold, margin, .. } = self;
        let Some(Candidate { skill, score, .. }) = candidates.first() else {
            return (RouteDecision::Abstain, "No eligible skill fits the request at all.".into());
        };
        if score < threshold {
            let reason = format!(
                "The best fit, {skill}, scores {score}, which is under the threshold of {threshold}."
            );
            return (RouteDecision::Abstain, reason);
        }
        let Some(rival) = candidates.get(1).filter(|it| rounded(score - it.score) < *margin) else {
            let reason = format!("{skill} scores {score}, and the threshold is {threshold}.");
            return (RouteDecision::Select, reason);
        };
        let close = format!(
            "{skill} ({score}) leads {} ({}) by less than the margin of {margin}",
            rival.skill, rival.score
        );
        match ambiguity {
            Ambiguity::AskUser => (RouteDecision::Ask, format!("{close}. Ask which is meant.")),
            Ambiguity::Abstain => {
                (RouteDecision::Abstain, format!("{close}, and has `ambiguity: abstain`."))
            }
        }
    }
}

/// Refuses a model that this build cannot run, rather than route without it.
pub(crate) fn check(config: &RouterConfig) -> Result<(), Error> {
    if config.model.is_some() && !cfg!(feature = "embeddings") {
        return Err(Error::Invalid(
            "router.model: this build has no embeddings; build skillhost with `--features \
             embeddings`, or remove the key"
                .to_owned(),
        ));
    }
    Ok(())
}

/// The more skills there are, the better the best of them fits by mere chance.
fn default_threshold(skills: usize) -> f64 {
    rounded((0.29 + 0.037 * (skills.max(1) as f64).ln()).min(0.5))
}

/// The skills that fit best, best first. Of equals, the earlier comes first.
fn best(fits: &[f32]) -> Vec<usize> {
    let mut best: Vec<usize> = Vec::with_capacity(CANDIDATES + 1);
    // What rounds to a score of 0 is no candidate.
    let mut floor = 1e-6;
    for (skill, fit) in fits.iter().enumerate() {
        if *fit > floor {
            best.insert(best.partition_point(|other| fits[*other] >= *fit), skill);
            best.truncate(CANDIDATES);
            floor = best.get(CANDIDATES - 1).map_or(floor, |last| fits[*last]);
        }
    }
    best
}

/// Decisions are made on the figures that are shown.
pub(crate) fn rounded(value: f64) -> f64 {
    (value * 1000.0).round() / 1000.0
}

#[cfg(test)]
mod tests;
