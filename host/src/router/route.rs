//! What the router answers.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use crate::call::Actor;

/// Which skill a request is for, if any, and why.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Route {
    /// What to do.
    pub decision: RouteDecision,
    /// The skill, if one was selected.
    pub skill: Option<String>,
    /// The best candidate's score, from 0 to 1.
    pub score: f64,
    /// Who asked.
    pub actor: Actor,
    /// The way by which this actor asks.
    pub channel: &'static str,
    /// The policy adapter in force.
    pub adapter: &'static str,
    /// The decision in a sentence.
    pub reason: String,
    /// The best of the eligible skills, best first.
    pub candidates: Vec<Candidate>,
    /// The skills that were removed before scoring. Show these to operators only.
    pub blocked: Vec<Blocked>,
    /// The score that a skill needs.
    pub threshold: f64,
    /// The lead that it needs over the next.
    pub margin: f64,
    /// Whether the request is one of the examples, whose label decides in place of the scores.
    pub example: bool,
    /// The arguments of a `/name arguments` request, with sensitive values masked.
    pub arguments: Option<Value>,
}

impl Route {
    /// The same, for someone who is not an operator.
    #[must_use]
    pub fn without_blocked(self) -> Self {
        Self { blocked: Vec::new(), ..self }
    }
}

/// What to do with a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum RouteDecision {
    /// One skill fits, and clearly best.
    Select,
    /// Several fit about equally, so the user should choose.
    Ask,
    /// None fits.
    Abstain,
}

/// A skill that fits to some degree, and where its score comes from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Candidate {
    /// Its name.
    pub skill: String,
    /// From 0 to 1.
    pub score: f64,
    /// The request's words that the skill or its past requests have too, weightiest first.
    pub matched: Vec<String>,
    /// The request's words that share only a topic or a beginning with one of the skill's.
    pub related: Vec<String>,
    /// How alike the embedding model finds the two, if there is one that can read both.
    pub similarity: Option<f64>,
    /// The `not_for` entry or "do not use for" clause that lowered the score.
    pub lowered_by: Option<String>,
}

/// A skill that the actor may not have.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Blocked {
    /// Its name.
    pub skill: String,
    /// The rule that keeps it from the actor.
    pub reason: String,
}
