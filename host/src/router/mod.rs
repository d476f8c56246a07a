//! Which of some skills fits a request. It is given only the skills that the actor may have, so
//! that the others cannot move a score.

mod bar;
mod calibrate;
mod cases;
mod clauses;
mod document;
mod examples;
mod known;
mod learned;
mod lexical;
mod lexicon;
mod lint;
#[cfg(feature = "embeddings")]
mod meaning;
mod route;
mod terms;

pub(crate) use self::bar::{Bar, rounded};
pub(crate) use self::cases::{Case, read_cases, read_examples, strays};
pub(crate) use self::document::Document;
use self::known::Known;
use self::learned::{Corpus, Learned};
pub(crate) use self::lint::lint;
#[cfg(feature = "embeddings")]
pub(crate) use self::meaning::{Hub, Model};
pub use self::route::{Blocked, Candidate, Route, RouteDecision};
use crate::config::RouterConfig;
use crate::error::Error;
use crate::manifest::Ambiguity;

/// A skill with fewer examples has had next to no say in the calibrated threshold.
const FEW_EXAMPLES: usize = 5;

pub(crate) struct Router {
    skills: Vec<(String, Ambiguity)>,
    known: Known,
    lexical: lexical::Index,
    learned: Option<Learned>,
    #[cfg(feature = "embeddings")]
    meaning: Option<meaning::Index>,
    pub bar: Bar,
    /// The most that is asked of a skill with few examples, so that it stays as easy to select as
    /// its description makes it.
    newcomers_threshold: f64,
}

pub(crate) struct Choice {
    pub decision: RouteDecision,
    pub reason: String,
    pub candidates: Vec<Candidate>,
    /// As it is for the best candidate.
    pub bar: Bar,
    pub is_example: bool,
}

impl Router {
    /// This blocks while it learns from `past`.
    pub fn new(documents: &[Document], past: &[Case], config: &RouterConfig) -> Self {
        let (lexical, usual) = (lexical::Index::new(documents), Bar::usual(documents.len()));
        let examples = examples::gather(documents, past);
        let (learned, bar) = if !documents.is_empty() && examples.iter().any(|it| !it.is_own) {
            let corpus = Corpus::new(documents, &examples);
            let learn = || Some(Learned::new(&corpus, |_| true));
            rayon::join(learn, || calibrate::calibrate(&corpus, &lexical, config))
        } else {
            let threshold = config.threshold.unwrap_or(usual.threshold);
            (None, Bar { threshold, margin: config.margin.unwrap_or(usual.margin) })
        };
        Self {
            skills: documents.iter().map(|it| (it.name.clone(), it.ambiguity)).collect(),
            known: Known::new(&examples),
            lexical,
            learned,
            #[cfg(feature = "embeddings")]
            meaning: None,
            bar,
            newcomers_threshold: config.threshold.unwrap_or(usual.threshold),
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

    pub fn is_example(&self, text: &str) -> bool {
        self.known.skills(text).is_some()
    }

    /// With a model, this blocks for some milliseconds.
    pub fn route(&self, text: &str) -> Result<Choice, Error> {
        let known = self.known.skills(text);
        let (skills, candidates) = self.rank(text, known.as_deref().unwrap_or_default())?;
        let ambiguity = skills.first().map(|skill| self.skills[*skill].1).unwrap_or_default();
        let bar = skills.first().map_or(self.bar, |skill| self.bar_for(*skill));
        let (decision, reason) = match &known {
            Some(known) => decide_by_label(&candidates[..known.len().min(skills.len())], ambiguity),
            None => decide(bar, &candidates, ambiguity),
        };
        Ok(Choice { decision, reason, candidates, bar, is_example: known.is_some() })
    }

    fn bar_for(&self, skill: usize) -> Bar {
        match &self.learned {
            Some(learned) if learned.examples[skill] < FEW_EXAMPLES => {
                Bar { threshold: self.bar.threshold.min(self.newcomers_threshold), ..self.bar }
            }
            _ => self.bar,
        }
    }

    /// The skills that `text` is `known` to be for come first.
    fn rank(&self, text: &str, known: &[usize]) -> Result<(Vec<usize>, Vec<Candidate>), Error> {
        let query = self.lexical.query(text);
        let mut fits = self.lexical.fits(&query);
        let similarities = self.blend(text, &mut fits)?;
        if let Some(learned) = &self.learned {
            learned.blend(&learned.request(text), &mut fits);
        }
        let mut penalties = self.lexical.penalize(&query, &mut fits);
        penalties.retain(|(skill, _)| !known.contains(skill));
        known.iter().for_each(|skill| fits[*skill] = f32::INFINITY);

        let best = bar::best(&fits);
        let learnt = self.learned.as_ref().map(|it| it.explain(text, &best));
        let mut learnt = learnt.into_iter().flatten();
        let candidates = best.iter().map(|&skill| {
            let (mut matched, mut related) = self.lexical.explain(&query, skill);
            for word in learnt.next().into_iter().flatten() {
                if matched.len() < lexical::MAX_EXPLAINED && !matched.contains(&word) {
                    related.retain(|it| *it != word);
                    matched.push(word);
                }
            }
            let penalty = penalties.binary_search_by_key(&skill, |(skill, _)| *skill).ok();
            Candidate {
                skill: self.skills[skill].0.clone(),
                score: bar::score(fits[skill]),
                matched,
                related,
                similarity: similarities.get(skill).and_then(|it| Some(rounded((*it)?.into()))),
                lowered_by: penalty.map(|at| penalties[at].1.to_owned()),
            }
        });
        let candidates = candidates.collect();
        Ok((best, candidates))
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
}

fn decide(bar: Bar, candidates: &[Candidate], ambiguity: Ambiguity) -> (RouteDecision, String) {
    let Bar { threshold, margin } = &bar;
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

/// For a request that is an example of these skills.
fn decide_by_label(skills: &[Candidate], ambiguity: Ambiguity) -> (RouteDecision, String) {
    let names = Vec::from_iter(skills.iter().map(|it| it.skill.as_str())).join(" and of ");
    let (decision, ending) = match (skills.len(), ambiguity) {
        (0, _) => (RouteDecision::Abstain, "what no skill is for."),
        (1, _) => (RouteDecision::Select, "."),
        (_, Ambiguity::AskUser) => (RouteDecision::Ask, ". Ask which is meant."),
        (_, Ambiguity::Abstain) => {
            (RouteDecision::Abstain, ". The first has `ambiguity: abstain`.")
        }
    };
    (decision, format!("The request is an example of {names}{ending}"))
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

#[cfg(test)]
mod tests;
