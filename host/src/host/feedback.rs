//! Scores for answers, which a rollout compares between its arms.

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Host;
use crate::call::Stage;
use crate::error::Error;
use crate::rollout::pin;
use crate::store::{Filter, Listing, Placed, Record, Wanted, Writes};

/// The newest calls of a conversation that one score is given to.
const MAX_CALLS: usize = 1_000;
/// Longer than another host's journal takes to write a call that has just answered.
const JOURNAL_LAG: Duration = Duration::from_millis(250);

/// How good an answer was, from 0 to 1. It goes to every call that had a part in that answer, in
/// place of any earlier score.
///
/// ```
/// let thumbs_down = skillhost::Feedback::conversation("chat-7", 0.0);
/// ```
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Feedback {
    /// From 0, the worst, to 1.
    #[schemars(range(min = 0, max = 1))]
    pub(crate) score: f64,
    /// Rates a call, and those that it made. Give this, `trace_id` or `conversation`.
    pub(crate) call_id: Option<String>,
    /// Rates all calls of a trace.
    pub(crate) trace_id: Option<String>,
    /// Rates the calls that a conversation has made so far.
    pub(crate) conversation: Option<String>,
}

impl Feedback {
    /// For one call, and those that it made.
    pub fn call(call_id: impl Into<String>, score: f64) -> Self {
        Self { score, call_id: Some(call_id.into()), ..Self::default() }
    }

    /// For all calls of a trace.
    pub fn trace(trace_id: impl Into<String>, score: f64) -> Self {
        Self { score, trace_id: Some(trace_id.into()), ..Self::default() }
    }

    /// For the calls that a conversation has made so far.
    pub fn conversation(conversation: impl Into<String>, score: f64) -> Self {
        Self { score, conversation: Some(conversation.into()), ..Self::default() }
    }
}

/// What a score was given to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Rated {
    /// The calls that it names.
    pub calls: usize,
    /// Those of them that ran in a rollout. The score is kept for these alone.
    pub counted: usize,
}

/// Whose calls a score may be for.
#[derive(Clone, Copy)]
pub(crate) enum Rater<'a> {
    Operator,
    /// By its name, which a caller with no token lacks.
    Token(Option<&'a str>),
}

impl Host {
    /// Rates an answer. A canary that scores worse than the stable version is held, and then
    /// rolled back.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] for a score outside 0 to 1. [`Error::NotFound`] if the journal has no
    /// such call.
    pub async fn feedback(&self, feedback: Feedback) -> Result<Rated, Error> {
        self.feedback_as(feedback, Rater::Operator).await
    }

    pub(crate) async fn feedback_as(
        &self,
        feedback: Feedback,
        rater: Rater<'_>,
    ) -> Result<Rated, Error> {
        if !(0.0..=1.0).contains(&feedback.score) {
            return Err(Error::Invalid("`score` must be a number from 0 to 1".to_owned()));
        }
        let mut calls = self.rated_by(&feedback, rater).await?;
        if calls.is_empty() {
            tokio::time::sleep(JOURNAL_LAG).await;
            calls = self.rated_by(&feedback, rater).await?;
        }
        if calls.is_empty() {
            let whose = if matches!(rater, Rater::Operator) { "" } else { " of this token's" };
            return Err(Error::NotFound(format!("the journal has no such call{whose}")));
        }

        let (dispatcher, mut rollouts) = (&self.inner.dispatcher, BTreeMap::new());
        let (mut writes, mut counted) = (Writes::default(), 0);
        for call in calls.iter().filter(|call| call.stage >= Some(Stage::Activated)) {
            let Some((place, arm)) = call.notes.rollout.as_ref().zip(call.notes.arm.as_deref())
            else {
                continue;
            };
            let (call_id, user) = (&*call.call_id, call.user.as_deref());
            let pin = pin(&place.id, call.conversation.as_deref().or(user).unwrap_or(call_id));
            let placed =
                Placed { call_id, user, rollout: &place.id, arm, percent: place.percent, pin };
            writes.score(&placed, feedback.score, dispatcher.store.clock().stamp());
            rollouts.insert(&place.id, &call.skill);
            counted += 1;
        }
        if counted > 0 {
            dispatcher.store.apply(writes).await?;
        }
        for (rollout, skill) in rollouts {
            dispatcher.rollouts.scores_changed(rollout).await?;
            dispatcher.rollouts.judge_now(&self.owner(skill)).await?;
        }
        Ok(Rated { calls: calls.len(), counted })
    }

    async fn rated_by(&self, feedback: &Feedback, rater: Rater<'_>) -> Result<Vec<Record>, Error> {
        let dispatcher = &self.inner.dispatcher;
        dispatcher.journal.flush().await?;
        let mut calls = match (&feedback.call_id, &feedback.trace_id, &feedback.conversation) {
            (Some(id), None, None) => self.with_descendants(id).await?,
            (None, Some(id), None) => {
                let mut calls = dispatcher.store.outlines(Listing::trace(id)).await?;
                calls.retain(|call| call.trace_id == *id);
                calls
            }
            (None, None, conversation @ Some(_)) => {
                let conversation = conversation.clone().map(Wanted::Exactly);
                dispatcher
                    .store
                    .outlines(Listing::calls(Filter {
                        conversation,
                        limit: MAX_CALLS,
                        ..Filter::default()
                    }))
                    .await?
            }
            _ => {
                return Err(Error::Invalid(
                    "give one of `call_id`, `trace_id` and `conversation`".to_owned(),
                ));
            }
        };
        if let Rater::Token(token) = rater {
            calls.retain(|call| call.token.as_deref() == token);
        }
        // A repeat gave the answer of the call that it repeats.
        let mut answered = Vec::new();
        for call in calls {
            match &call.notes.repeat_of {
                Some(first) => answered.extend(self.with_descendants(first).await?),
                None => answered.push(call),
            }
        }
        answered.sort_by(|a, b| a.call_id.cmp(&b.call_id));
        answered.dedup_by(|a, b| a.call_id == b.call_id);
        Ok(answered)
    }

    async fn with_descendants(&self, call_id: &str) -> Result<Vec<Record>, Error> {
        // A call comes before those that it made.
        let mut calls = self.inner.dispatcher.store.outlines(Listing::trace(call_id)).await?;
        let mut family = HashSet::new();
        calls.retain(|call| {
            let is_below = call.parent_call_id.as_ref().is_some_and(|it| family.contains(it));
            (is_below || call.call_id == call_id) && family.insert(call.call_id.clone())
        });
        Ok(calls)
    }
}
