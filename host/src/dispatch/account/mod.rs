//! The one way in which a call ends.
//!
//! Invariant: each account is closed exactly once, by [`Account::close`] or else when it is
//! dropped. The caller's outcome, the row, the key and the rollout's count all come from that.

mod pause;
mod row;

use std::mem;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use futures::future::BoxFuture;
use serde_json::Value;
use tokio::time::Instant;

use self::row::Row;
use super::Dispatcher;
use super::guard::expected_schema;
use super::lineage::Lineage;
use super::patience::Patience;
use super::request::Request;
use super::trail::{Invitation, Report, Setback, Trail};
use super::version::Chosen;
use crate::admission::Spent;
use crate::approvals::Consent;
use crate::arguments::Bound;
use crate::bundle::Digest;
use crate::call::{Approved, Blame, Effect, Ending, ErrorKind, Failure, Outcome, Stage, Stop};
use crate::journal::Keep;
use crate::keys::{self, Answer, Claimed, Fate};
use crate::rollouts::{self, Ticket};
use crate::store::{Record, Writes};

pub(super) struct Account<'a> {
    dispatcher: &'a Arc<Dispatcher>,
    pub request: Request<'a>,
    pub row: Row,
    pub stake: Stake,
    pub patience: Patience,
    is_closed: bool,
}

/// What a call has taken, and has to settle when it ends.
#[derive(Default)]
pub(super) struct Stake {
    ticket: Option<Ticket>,
    pub rate: Option<Spent>,
    pub key: Option<Claimed>,
    /// The locks that it adds to its ancestors', and whether each is for writing.
    pub locks: Vec<(Digest, bool)>,
    /// Pauses have been told that it may have an effect under those.
    pub is_rival: bool,
    spent_consent: bool,
    /// How long it may run.
    pub timeout: Duration,
    /// How it ended, if the caller may yet leave before it is told.
    end: Option<Box<End>>,
    pub lineage: Option<Arc<Lineage>>,
}

/// An ending, and what it means for the call's key.
#[derive(Clone)]
pub(super) struct End {
    pub ending: Ending,
    pub fate: Fate,
}

impl End {
    pub fn refused(stop: Stop) -> Self {
        Self { ending: stop.into(), fate: Fate::Free }
    }
}

/// What has to happen before the caller hears.
struct Closing {
    outcome: Outcome,
    written: Option<BoxFuture<'static, bool>>,
    to_judge: Option<Ticket>,
}

impl<'a> Account<'a> {
    pub fn open(dispatcher: &'a Arc<Dispatcher>, request: Request<'a>) -> Self {
        let row = Row::new(&request, dispatcher.store.clock());
        Self {
            dispatcher,
            request,
            row,
            stake: Stake::default(),
            patience: Patience::LEAST,
            is_closed: false,
        }
    }

    /// The bound ones, once there are any.
    pub fn arguments(&self) -> &Value {
        self.row.bound.as_ref().unwrap_or(&self.request.call.arguments)
    }

    pub fn served_by(&mut self, chosen: &Chosen, digest: Option<Digest>, ticket: Option<Ticket>) {
        self.row.heed([&chosen.skill, &chosen.serving], &self.dispatcher.rollouts);
        (self.row.version, self.row.digest) = (Some(chosen.skill.version().to_string()), digest);
        self.row.notes.arm = ticket.as_ref().map(|ticket| ticket.arm.as_str().into());
        self.row.notes.rollout = ticket.as_ref().map(Ticket::place);
        self.stake.ticket = ticket;
    }

    pub fn bound(&mut self, bound: Option<Bound>) {
        self.row.is_bound = true;
        if let Some(Bound { value, repairs }) = bound {
            (self.row.bound, self.row.notes.repairs) = (Some(value), repairs);
        }
        let call = &self.request.call;
        if let Some(namespace) = call.skill.strip_suffix(call.target()).filter(|it| !it.is_empty())
        {
            self.row.notes.repairs.push(format!("dropped `{namespace}` from the name"));
        }
    }

    pub fn consented(&mut self, consent: Option<&Consent>) {
        if let Some(consent) = consent {
            consent.note_in(&mut self.row.notes);
            self.stake.spent_consent = true;
        }
    }

    /// Its consent is about to be given back.
    pub fn came_to_nothing(&mut self, end: &End) {
        (self.row.notes.approval, self.stake.end) = (None, Some(Box::new(end.clone())));
    }

    /// The row that says that the call is about to run.
    pub fn begun(&self, consent: Option<&Consent>) -> Record {
        let mut notes = self.row.notes.clone();
        consent.inspect(|consent| consent.note_in(&mut notes));
        notes.timeout_ms = self.stake.timeout.as_millis().try_into().ok();
        let record = self.row.record(&self.request, self.arguments().clone(), notes, None);
        let record = Record { stage: Some(Stage::Activated), ..record };
        self.dispatcher.redaction.for_beginning(&self.row.masks, record)
    }

    /// Lets go of all that an attempt took before it lost a race.
    pub fn start_over(&mut self) {
        if let Some(rate) = mem::take(&mut self.stake).rate {
            self.dispatcher.admission.rates.refund(rate);
        }
        self.row.start_over();
    }

    pub fn repeat(&mut self, answer: Answer) -> End {
        let Answer { call_id, stage, verified, content, version, result, .. } = answer;
        (self.row.notes.repeat_of, self.row.content) = (Some(call_id), content);
        (self.row.stage, self.row.verified, self.row.version) = (stage, verified, version);
        End {
            ending: Ending { result, blame: Blame::Nobody, effect: Effect::None },
            fate: Fate::Kept,
        }
    }

    /// The end of a call that has started, or else of one that waited.
    pub fn ran(&self, result: Result<Value, Failure>) -> End {
        let (ending, fate) = match &self.stake.lineage {
            Some(lineage) => lineage.trail.lock().ending(result, self.stake.spent_consent),
            None => (Ending { result, blame: Blame::Caller, effect: Effect::None }, Fate::Free),
        };
        End { ending, fate }
    }

    pub async fn close(&mut self, end: End) -> Outcome {
        // With no key, only the stored pause keeps a retry from starting over.
        let rests_on_the_write = end.fate == Fate::Paused && self.stake.key.is_none();
        let Closing { mut outcome, written, to_judge } = self.conclude(end);
        if let Some(written) = written {
            // The write goes on without the caller, who had better hear of an effect than not.
            let is_stored = self.patience.bear(written.map(Ok)).await.unwrap_or(false);
            if rests_on_the_write && !is_stored {
                outcome.result = Err(keys::cannot_resume("the store is out of reach"));
            }
        }
        if let Some(ticket) = to_judge {
            Box::pin(self.dispatcher.rollouts.judge(ticket)).await;
        }
        outcome
    }

    fn conclude(&mut self, End { mut ending, fate }: End) -> Closing {
        self.is_closed = true;
        let (dispatcher, mut stake) = (self.dispatcher, mem::take(&mut self.stake));
        let mut trail = stake.lineage.as_ref().map(|it| mem::take(&mut *it.trail.lock()));
        if let Some(rate) = stake.rate.take().filter(|_| fate == Fate::Free) {
            dispatcher.admission.rates.refund(rate);
        }

        let mut invitation = self.invitation(&ending, fate, &stake, trail.as_mut());
        if let (Err(failure), Some(invitation)) = (&mut ending.result, &invitation) {
            failure.approval_id.clone_from(&invitation.approval_id);
        }
        dispatcher.redaction.for_caller(&mut ending.result);
        if self.breaks_the_expected_shape(&ending) {
            ending.blame = Blame::Version;
        }
        let (report, mark) = (self.report(&ending, trail.as_ref()), rollouts::mark(&ending));
        let Ending { result, effect, .. } = ending;
        let run_time = stake.lineage.as_ref().map(|lineage| lineage.started.elapsed());

        self.row.notes.effect = Some(effect);
        let recording = stake.lineage.as_ref().zip(trail).map(|(lineage, trail)| {
            let Trail { logs, mut denials, requests, recorder, waited, .. } = trail;
            (self.row.notes.logs, self.row.notes.requests) = (logs, requests);
            self.row.notes.permissions.append(&mut denials);
            let own_time = run_time.unwrap_or_default().saturating_sub(waited);
            recorder.finish(self.row.asked(&self.request), lineage.seed.get().copied(), own_time)
        });
        let views = self.row.finish(&mut self.request, dispatcher, result, recording, fate);

        let (mut writes, mut keep) = (Writes::default(), Vec::new());
        if stake.is_rival && effect == Effect::None {
            writes.withdraw(&views.stored.call_id);
        }
        if let Some(Approved { id: Some(id), .. }) = &views.stored.notes.approval {
            writes.drop_filing(id);
        }
        let mut is_unwatched = false;
        match (fate, &stake.key, invitation.as_mut()) {
            (Fate::Free, Some(key), _) => key.release(&mut writes),
            (Fate::Kept, Some(key), _) => key.keep(&views.answer(), &mut writes),
            (Fate::Paused, _, Some(invitation)) => {
                keep = self.pause(&mut stake.key, invitation, &views, &mut writes);
                is_unwatched = !keep.is_empty();
            }
            _ => {}
        }

        for observer in dispatcher.observers.read().iter() {
            observer(&views.stored);
        }
        // What a caller is told of an effect has to outlast the host.
        let is_awaited =
            stake.key.is_some() || effect != Effect::None && self.request.parent.is_none();
        let written = if is_awaited {
            keep.extend(stake.key.as_ref().map(|key| key.held.clone()));
            let kept = (!keep.is_empty()).then(|| Box::new(keep) as Keep);
            let written = dispatcher.journal.commit(Some(&views.stored), writes, kept);
            Some(pause::after(written, dispatcher.clone(), stake.key.filter(|_| is_unwatched)))
        } else {
            dispatcher.journal.record(&views.stored, writes);
            None
        };
        dispatcher.capture(&views.stored, &self.row.masks);

        if let Some((parent, report)) = self.request.parent.as_ref().zip(report) {
            parent
                .lineage
                .trail
                .lock()
                .child_ended(parent.request, Report { invitation, ..report });
        }
        let to_judge = stake.ticket.and_then(|ticket| {
            dispatcher.shadow(&ticket, &views.stored);
            dispatcher.rollouts.count(ticket, mark?, views.stored.duration, run_time)
        });
        Closing { outcome: views.into_outcome(), written, to_judge }
    }

    /// Its caller is then given a failure, though this call's own row has the result.
    fn breaks_the_expected_shape(&self, ending: &Ending) -> bool {
        let Some((parent, result)) = self.request.parent.as_ref().zip(ending.result.as_ref().ok())
        else {
            return false;
        };
        matches!(expected_schema(parent.request), Ok(Some(schema)) if schema.check(result).is_err())
    }

    /// What the call leaves behind if it may be tried again.
    fn invitation(
        &self,
        ending: &Ending,
        fate: Fate,
        stake: &Stake,
        trail: Option<&mut Trail>,
    ) -> Option<Invitation> {
        let failure = ending.result.as_ref().err()?;
        let trail = trail.filter(|trail| !trail.is_halted());
        match (fate, trail) {
            (Fate::Free, None) => {
                // The next try may bring the secret that this one lacks.
                let lacks_a_secret =
                    (failure.kind, ending.blame) == (ErrorKind::PermissionDenied, Blame::Refusal);
                (failure.kind.is_passing() || lacks_a_secret)
                    .then(|| Invitation::plain(failure.approval_id.clone()))
            }
            (Fate::Free, Some(trail)) => Some(Invitation::plain(
                trail.refused.take().and_then(|it| it.invitation.approval_id),
            )),
            (Fate::Paused, Some(trail)) => self.add_frame(stake, trail),
            _ => None,
        }
    }

    /// All but the invitation, for a nested call.
    fn report(&self, ending: &Ending, trail: Option<&Trail>) -> Option<Report> {
        use ErrorKind::{
            InvalidArguments, MissingDependency, NotEligible, OutcomeUnknown, UnknownSkill,
        };
        let parent = self.request.parent.as_ref()?;
        let setback = match ending.kind() {
            None if ending.blame == Blame::Version => Some(Setback::Failed),
            None | Some(InvalidArguments | MissingDependency | NotEligible | UnknownSkill) => None,
            Some(_) if self.has_overrun() => Some(Setback::Overran),
            Some(_) => Some(Setback::Failed),
        };
        let is_halted = parent.resumption.is_some() && trail.is_none_or(Trail::is_halted);
        Some(Report {
            effect: if ending.kind() == Some(OutcomeUnknown) {
                Effect::Unknown
            } else {
                ending.effect
            },
            setback,
            invitation: None,
            halt: ending.result.as_ref().err().filter(|_| is_halted).cloned(),
        })
    }

    fn has_overrun(&self) -> bool {
        self.request.parent.as_ref().is_some_and(|parent| parent.lineage.deadline <= Instant::now())
    }
}

impl Drop for Account<'_> {
    fn drop(&mut self) {
        if self.is_closed {
            return;
        }
        let left = Failure::new(ErrorKind::Cancelled, "The caller left before the end.");
        let mut end = self.stake.end.take().map_or_else(|| self.ran(Err(left)), |end| *end);
        if end.fate != Fate::Free {
            end.ending.blame = if self.has_overrun() { Blame::Version } else { Blame::Abandoned };
        }
        self.conclude(end);
    }
}
