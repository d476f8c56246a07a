//! What is known about a call so far, and how that becomes its outcome and its journal row.

use std::borrow::Cow;
use std::mem;
use std::sync::Arc;
use std::time::{Instant, SystemTime};

use serde_json::Value;

use super::Dispatcher;
use super::canary::Ticket;
use super::live::Live;
use super::pipeline::Parent;
use crate::bundle::Digest;
use crate::call::{self, Call, ErrorKind, Failure, Notes, Outcome, Stage};
use crate::catalog::Skill;
use crate::secrets::Scrubber;
use crate::services::{Identity, Recording};
use crate::store::Record;
use crate::text;

/// For a user, conversation, trace id or idempotency key. E-mail addresses and UUIDs fit.
const MAX_LABEL_BYTES: usize = 256;
/// Of arguments that were never accepted, the journal keeps enough to see what was wrong.
const MAX_REFUSED_BYTES: usize = 64 << 10;

/// Invariant: each entry is recorded exactly once, by [`Entry::close`] or else when it is dropped.
pub(super) struct Entry<'a> {
    dispatcher: &'a Dispatcher,
    /// Its arguments are replaced by the bound ones.
    pub call: Call,
    pub parent: Option<Parent<'a>>,
    pub identity: Arc<Identity>,
    pub stage: Option<Stage>,
    /// The version that was selected, or that gave the outcome which is repeated.
    pub served_by: Option<String>,
    /// The arguments as they came, if binding changed them. Unlike the bound ones, they do not
    /// depend on a version's defaults.
    pub asked: Option<Value>,
    pub digest: Option<Digest>,
    pub verified: bool,
    pub notes: Notes,
    /// The skills whose `x-sensitive` marks apply.
    masks: Vec<Arc<Skill>>,
    pub live: Option<Arc<Live>>,
    /// Its place in a rollout.
    pub ticket: Option<Ticket>,
    /// Its caller's deadline left it less than its own timeout.
    pub hurried: bool,
    /// The stable version accepts the arguments that this one refused.
    narrower: bool,
    bound: bool,
    started_at: SystemTime,
    clock: Instant,
    closed: bool,
}

impl<'a> Entry<'a> {
    pub fn open(
        dispatcher: &'a Dispatcher,
        mut call: Call,
        mut parent: Option<Parent<'a>>,
    ) -> Self {
        let identity = Identity {
            call_id: call::new_id(),
            trace_id: call.trace_id.take().unwrap_or_else(call::new_id),
            actor: call.actor,
            user: call.user.take(),
            conversation: call.conversation.take(),
        };
        let reason = parent.as_mut().and_then(|parent| parent.reason.take());
        Self {
            dispatcher,
            notes: Notes { reason, traceparent: call.traceparent.clone(), ..Notes::default() },
            call,
            parent,
            identity: Arc::new(identity),
            stage: None,
            served_by: None,
            asked: None,
            digest: None,
            verified: false,
            masks: Vec::new(),
            live: None,
            ticket: None,
            hurried: false,
            narrower: false,
            bound: false,
            started_at: SystemTime::now(),
            clock: Instant::now(),
            closed: false,
        }
    }

    pub fn name(&self) -> &str {
        self.call.name_and_version().0
    }

    pub fn version(&self) -> Option<&str> {
        self.call.name_and_version().1
    }

    /// What keeps related calls on one side of a rollout.
    pub fn pin(&self) -> &str {
        let Identity { call_id, user, conversation, .. } = &*self.identity;
        conversation.as_ref().or(user.as_ref()).unwrap_or(call_id)
    }

    pub fn check_labels(&self) -> Result<(), Failure> {
        let Identity { trace_id, user, conversation, .. } = &*self.identity;
        for (what, label) in [
            ("trace id", Some(trace_id)),
            ("user", user.as_ref()),
            ("conversation", conversation.as_ref()),
            ("idempotency key", self.call.idempotency_key.as_ref()),
        ] {
            if label.is_some_and(|it| {
                !(1..=MAX_LABEL_BYTES).contains(&it.len()) || it.contains(char::is_control)
            }) {
                let message = format!(
                    "The {what} must be 1 to {MAX_LABEL_BYTES} bytes, with no control characters."
                );
                return Err(Failure::new(ErrorKind::InvalidArguments, message));
            }
        }
        Ok(())
    }

    pub fn mask_by(&mut self, skill: &Arc<Skill>) {
        if skill.sensitive && !self.masks.iter().any(|known| Arc::ptr_eq(known, skill)) {
            self.masks.push(skill.clone());
        }
    }

    /// For a call that never got a version. Its arguments may have been meant for any version of
    /// the skill or, if there is no such skill, for any skill at all.
    fn mask_by_any_version(&mut self) {
        let (routes, name) = (self.dispatcher.routes.load(), self.name());
        let meant: Vec<_> = match routes.serving(name) {
            Some(serving) => routes
                .catalog
                .versions(name)
                .chain(routes.canary(name))
                .chain([serving])
                .cloned()
                .collect(),
            None => routes.skills(),
        };
        meant.iter().for_each(|skill| self.mask_by(skill));
    }

    pub fn bind(&mut self, skill: &Skill, serving: &Skill) -> Result<(), Failure> {
        if skill.parameters().is_bound(&self.call.arguments) {
            self.bound = true;
            return Ok(());
        }
        let bind = |skill: &Skill| skill.parameters().bind(self.call.arguments.clone());
        match bind(skill) {
            Ok(bound) => {
                let asked = mem::replace(&mut self.call.arguments, bound.value);
                let parsed = asked.as_str().and_then(|text| serde_json::from_str(text).ok());
                self.asked = Some(parsed.unwrap_or(asked)).filter(|it| *it != self.call.arguments);
                self.notes.repairs = bound.repairs;
                self.bound = true;
                Ok(())
            }
            Err(failure) => {
                self.narrower = self.ticket.is_some() && bind(serving).is_ok();
                Err(failure)
            }
        }
    }

    /// Whether a rollout counts this call as failed, or `None` if it does not count it at all.
    pub fn verdict(&self, outcome: &Outcome) -> Option<bool> {
        if self.notes.repeat_of.is_some() {
            return None;
        }
        let Err(failure) = &outcome.result else { return Some(false) };
        let passed_up = self.live.as_ref().is_some_and(|live| live.child_failed());
        match failure.kind {
            ErrorKind::InvalidArguments => self.narrower,
            ErrorKind::Timeout if self.hurried => false,
            kind => kind.counts() && !passed_up,
        }
        .then_some(true)
    }

    /// The row that says that the call is about to run.
    pub fn begun(&self) -> Record {
        Record { stage: Some(Stage::Activated), ..self.concealed(None) }
    }

    /// The arguments and `result` as they may be stored or shown to an approver.
    pub fn concealed(&self, result: Option<Result<Value, Failure>>) -> Record {
        let mut record = self.record(self.call.arguments.clone(), self.notes.clone(), result);
        self.conceal(&mut record, self.passed_through());
        record
    }

    pub fn close(&mut self, mut result: Result<Value, Failure>) -> Outcome {
        self.closed = true;
        if self.served_by.is_none() {
            self.mask_by_any_version();
        }
        scrub_result(&self.dispatcher.secrets, &mut result);

        let mut notes = mem::take(&mut self.notes);
        self.notes.repeat_of.clone_from(&notes.repeat_of);
        let recording = self.live.as_ref().map(|live| live.finish(&mut notes, self.asked.take()));
        let arguments = mem::take(&mut self.call.arguments);
        let hidden = self.passed_through();
        let is_plain =
            hidden.is_empty() && self.masks.is_empty() && self.dispatcher.secrets.is_empty();
        let told = (!is_plain).then(|| result.clone());
        let mut record = self.record(arguments, notes, Some(result));
        record.recording = recording;
        let hidden = self.conceal(&mut record, hidden);
        if let Some(parent) = &self.parent {
            parent.live.hide(hidden);
        }
        log(&record);
        for observer in self.dispatcher.observers.read().iter() {
            observer(&record);
        }
        self.dispatcher.journal.record(&record);

        let Record { skill, version, call_id, trace_id, stage, duration, verified, .. } = record;
        let result = match (told, record.result.expect("it was recorded with a result")) {
            // The detail is for a terminal or a log, so it is the masked one.
            (Some(Err(told)), Err(masked)) => Err(Failure { detail: masked.detail, ..told }),
            (told, recorded) => told.unwrap_or(recorded),
        };
        Outcome { skill, version, call_id, trace_id, stage, duration, verified, result }
    }

    fn record(
        &self,
        arguments: Value,
        notes: Notes,
        result: Option<Result<Value, Failure>>,
    ) -> Record {
        let identity = &self.identity;
        Record {
            call_id: identity.call_id.clone(),
            trace_id: label(&identity.trace_id),
            parent_call_id: self.parent.as_ref().map(|it| it.live.identity.call_id.clone()),
            skill: label(self.name()),
            version: self.served_by.clone(),
            digest: self.digest,
            actor: identity.actor,
            user: identity.user.as_deref().map(label),
            conversation: identity.conversation.as_deref().map(label),
            token: self.call.token.clone(),
            started_at: self.started_at,
            duration: self.clock.elapsed(),
            stage: self.stage,
            verified: self.verified,
            arguments,
            result,
            notes,
            recording: None,
        }
    }

    /// The sensitive values that this call was given, or that its callers were.
    pub fn hidden(&self) -> Vec<String> {
        let mut hidden = self.parent.as_ref().map(|it| it.live.hidden()).unwrap_or_default();
        for skill in &self.masks {
            hidden.extend(skill.parameters().mask(&self.call.arguments).1);
        }
        hidden
    }

    /// The sensitive values that this call has met if it has started, or else its caller.
    fn passed_through(&self) -> Vec<String> {
        let running = self.live.as_deref().or(self.parent.as_ref().map(|parent| parent.live));
        running.map(Live::hidden).unwrap_or_default()
    }

    /// Takes `hidden`, further sensitive values and secrets out of `record`. Returns all but the
    /// secrets.
    fn conceal(&self, record: &mut Record, mut hidden: Vec<String>) -> Vec<String> {
        for skill in &self.masks {
            let result = record.result.as_mut().and_then(|result| result.as_mut().ok());
            let arguments = (skill.parameters(), &mut record.arguments);
            for (schema, value) in [arguments].into_iter().chain(skill.returns().zip(result)) {
                let (masked, literals) = schema.mask(value);
                *value = masked;
                hidden.extend(literals);
            }
        }
        if !self.bound && record.arguments.to_string().len() > MAX_REFUSED_BYTES {
            record.arguments = "(too large to keep)".into();
        }

        let mut changed = !hidden.is_empty();
        if changed {
            scrub(&Scrubber::new(hidden.iter().cloned()), record);
        }
        if !self.dispatcher.secrets.is_empty() {
            let secrets = &self.dispatcher.secrets;
            let holds_one = |json: String| matches!(secrets.text(&json), Cow::Owned(_));
            changed |= record.recording.as_ref().is_some_and(|recording| {
                holds_one(record.arguments.to_string()) || recording.texts().any(holds_one)
            });
            scrub(secrets, record);
        }
        if let Some(recording) = record.recording.as_mut().filter(|_| changed) {
            *recording = Recording::skipped("it handled masked values");
        }
        hidden
    }
}

impl Drop for Entry<'_> {
    fn drop(&mut self) {
        if !self.closed {
            self.close(Err(Failure::new(ErrorKind::Cancelled, "The caller left before the end.")));
        }
    }
}

/// A refused label is recorded too, so it has to be made fit for the store.
fn label(text: &str) -> String {
    text::printable(text::truncate(text, MAX_LABEL_BYTES)).into_owned()
}

fn scrub(scrubber: &Scrubber, record: &mut Record) {
    scrubber.value(&mut record.arguments);
    if let Some(result) = &mut record.result {
        scrub_result(scrubber, result);
    }
    let Notes { reason, repairs, permissions, logs, .. } = &mut record.notes;
    let logs = logs.iter_mut().map(|line| &mut line.message);
    for text in logs.chain(reason).chain(repairs).chain(permissions) {
        scrub_text(scrubber, text);
    }
}

pub(super) fn scrub_result(scrubber: &Scrubber, result: &mut Result<Value, Failure>) {
    match result {
        Ok(value) => scrubber.value(value),
        Err(Failure { message, detail, .. }) => {
            detail.iter_mut().chain([message]).for_each(|text| scrub_text(scrubber, text));
        }
    }
}

fn scrub_text(scrubber: &Scrubber, text: &mut String) {
    if let Cow::Owned(scrubbed) = scrubber.text(text) {
        *text = scrubbed;
    }
}

fn log(record: &Record) {
    let Record { skill, call_id, trace_id, .. } = record;
    for line in &record.notes.logs {
        tracing::debug!(target: "skillhost::guest", skill, call_id, stream = ?line.level, line = line.message);
    }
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
