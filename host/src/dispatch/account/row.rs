//! What is known of a call so far, and how that becomes its row.

use std::mem;
use std::sync::Arc;
use std::time::{Instant, SystemTime};

use serde_json::Value;

use crate::bundle::Digest;
use crate::call::{self, Failure, Notes, Outcome, Stage};
use crate::catalog::Skill;
use crate::dispatch::Dispatcher;
use crate::dispatch::request::{MAX_LABEL_BYTES, Request};
use crate::keys::{Answer, Fate};
use crate::redaction::Masks;
use crate::rollouts::Rollouts;
use crate::services::Recording;
use crate::store::{Clock, Record, Writes};
use crate::{json, text};

/// Of arguments that were never accepted, the journal keeps enough to see what was wrong.
const MAX_REFUSED_BYTES: usize = 64 << 10;

pub(in crate::dispatch) struct Row {
    pub stage: Option<Stage>,
    /// The version that was selected, or that gave the outcome which is repeated.
    pub(super) version: Option<String>,
    pub(super) digest: Option<Digest>,
    /// The arguments, if binding may have changed them.
    pub(super) bound: Option<Value>,
    pub(super) is_bound: bool,
    pub verified: bool,
    pub content: bool,
    pub notes: Notes,
    pub masks: Masks,
    started_at: SystemTime,
    clock: Instant,
}

/// A finished call, for each of its readers.
pub(super) struct Views {
    pub stored: Record,
    /// The result for a repeat and that for the caller, where they are not the stored one.
    others: Option<[Result<Value, Failure>; 2]>,
    /// Whether those are content. A result that is withheld from the row is none.
    content: bool,
}

impl Row {
    pub(super) fn new(request: &Request<'_>, clock: &Clock) -> Self {
        let masks = request
            .parent
            .as_ref()
            .map_or_else(|| Masks::hiding(&request.call.secrets), |it| it.lineage.masks.clone());
        let reason = request.parent.as_ref().and_then(|parent| parent.request.reason.as_ref());
        let reason = reason.map(|reason| masks.brief(reason));
        Self {
            stage: None,
            version: None,
            digest: None,
            bound: None,
            is_bound: false,
            verified: false,
            content: false,
            notes: Notes {
                reason,
                traceparent: request.call.traceparent.clone(),
                ..Notes::default()
            },
            masks,
            started_at: clock.stamp(),
            clock: Instant::now(),
        }
    }

    pub(super) fn start_over(&mut self) {
        let Notes { reason, traceparent, .. } = mem::take(&mut self.notes);
        self.notes = Notes { reason, traceparent, ..Notes::default() };
        (self.version, self.digest, self.bound, self.is_bound) = (None, None, None, false);
    }

    /// Applies the marks of these versions, and foresees those of the skills that they can call.
    pub(super) fn heed<'s>(
        &mut self,
        skills: impl IntoIterator<Item = &'s Arc<Skill>>,
        rollouts: &Rollouts,
    ) {
        for skill in skills {
            self.masks.heed(skill);
            if !skill.manifest.permissions.skills.is_empty() {
                let routes = rollouts.routes();
                routes
                    .reachable_from(skill)
                    .into_iter()
                    .for_each(|below| self.masks.foresee(below));
            }
        }
    }

    /// The arguments as they came, if binding changed them.
    pub(super) fn asked(&self, request: &Request<'_>) -> Option<Value> {
        let (bound, asked) = (self.bound.as_ref()?, &request.call.arguments);
        let parsed = asked.as_str().and_then(json::exact);
        Some(parsed.unwrap_or_else(|| asked.clone())).filter(|asked| asked != bound)
    }

    pub(super) fn record(
        &self,
        request: &Request<'_>,
        arguments: Value,
        notes: Notes,
        result: Option<Result<Value, Failure>>,
    ) -> Record {
        let identity = &request.identity;
        Record {
            call_id: identity.call_id.clone(),
            trace_id: label(&identity.trace_id),
            parent_call_id: request.parent.as_ref().map(|it| it.lineage.identity.call_id.clone()),
            skill: label(request.name()),
            version: self.version.clone(),
            digest: self.digest,
            actor: identity.actor,
            user: identity.user.as_deref().map(label),
            conversation: identity.conversation.as_deref().map(label),
            token: request.call.token.clone(),
            started_at: self.started_at,
            since: request.since,
            duration: self.clock.elapsed(),
            stage: self.stage,
            verified: self.verified,
            content: self.content,
            arguments,
            result,
            notes,
            recording: None,
        }
    }

    /// Also writes the rows of the calls below that have waited for this one's marks.
    pub(super) fn finish(
        &mut self,
        request: &mut Request<'_>,
        dispatcher: &Dispatcher,
        result: Result<Value, Failure>,
        recording: Option<Recording>,
        fate: Fate,
    ) -> Views {
        let arguments = self.take_arguments(request, dispatcher, fate);
        let (notes, redaction) = (mem::take(&mut self.notes), &dispatcher.redaction);
        let told = (!redaction.is_idle(&self.masks)).then(|| result.clone());
        let record = Record { recording, ..self.record(request, arguments, notes, Some(result)) };
        let Some(told) = told else {
            log_guest(&record);
            log_call(&record);
            return Views { stored: record, others: None, content: self.content };
        };
        let ended =
            redaction.for_ending(&self.masks, record, request.parent.is_none(), fate == Fate::Kept);
        for below in &ended.below {
            log_guest(below);
            dispatcher.journal.record(below, Writes::default());
        }
        log_guest(&ended.row);
        log_call(&ended.row);
        let told = match (told, &ended.result) {
            // The detail is for a terminal or a log, so it is the masked one.
            (Err(told), Err(masked)) => Err(Failure { detail: masked.detail.clone(), ..told }),
            (told, _) => told,
        };
        Views { stored: ended.row, others: Some([ended.result, told]), content: self.content }
    }

    /// The row of a repeat points to the first call's arguments, which were masked by what was
    /// known then.
    fn take_arguments(
        &mut self,
        request: &mut Request<'_>,
        dispatcher: &Dispatcher,
        fate: Fate,
    ) -> Value {
        if self.digest.is_none() {
            // They may have been meant for any version or, if there is no such skill, for any skill.
            let routes = Arc::clone(&dispatcher.rollouts.routes());
            let tool = routes.tool(request.name());
            self.heed(tool.versions(), &dispatcher.rollouts);
            if tool.serving().is_none() {
                routes.skills().iter().for_each(|skill| self.masks.heed(skill));
            }
        }
        // A pause is found by them.
        let asked = &mut request.call.arguments;
        let asked = || if fate == Fate::Paused { asked.clone() } else { mem::take(asked) };
        let mut arguments = self.bound.take().unwrap_or_else(asked);
        // A guest's are JSON text until they are bound, and text would be masked whole.
        if let Some(text) =
            arguments.as_str().filter(|_| request.parent.is_some() && !self.masks.is_plain())
            && let Some(opened @ Value::Object(_)) = json::exact(text)
        {
            arguments = opened;
        }
        if self.notes.repeat_of.is_some() {
            self.masks.mark(&arguments);
            Value::Null
        } else if !self.is_bound && arguments.to_string().len() > MAX_REFUSED_BYTES {
            self.masks.mark(&arguments);
            "(too large to keep)".into()
        } else {
            arguments
        }
    }
}

impl Views {
    pub fn answer(&self) -> Answer {
        let Record { call_id, stage, verified, version, result, .. } = &self.stored;
        let result = self.others.as_ref().map(|[repeated, _]| repeated).or(result.as_ref());
        Answer {
            call_id: call_id.clone(),
            stage: *stage,
            verified: *verified,
            content: self.content,
            version: version.clone(),
            result: result.expect(ENDED).clone(),
            paused: false,
        }
    }

    pub fn into_outcome(self) -> Outcome {
        let Record { skill, version, call_id, trace_id, stage, duration, verified, result, .. } =
            self.stored;
        let result = self.others.map(|[_, told]| told).or(result).expect(ENDED);
        let content = self.content;
        Outcome { skill, version, call_id, trace_id, stage, duration, verified, content, result }
    }
}

const ENDED: &str = "a finished call has a result";

/// A refused label is recorded too, so it has to be made fit for the store.
fn label(text: &str) -> String {
    text::printable(text::truncate(text, MAX_LABEL_BYTES)).into_owned()
}

fn log_guest(Record { skill, call_id, notes, .. }: &Record) {
    for line in &notes.logs {
        tracing::debug!(target: "skillhost::guest", skill, call_id, stream = ?line.level, line = line.message);
    }
}

fn log_call(record: &Record) {
    let Record { skill, call_id, trace_id, .. } = record;
    let failure = record.result.as_ref().and_then(|result| result.as_ref().err());
    tracing::info!(
        target: "skillhost::call",
        skill,
        version = record.version,
        call_id,
        trace_id,
        actor = record.actor.as_str(),
        outcome = failure.map_or("ok", |failure| failure.kind.as_str()),
        duration_ms = call::milliseconds(record.duration),
        "call",
    );
}
