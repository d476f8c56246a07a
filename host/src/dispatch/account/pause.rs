//! Putting a call aside, so that its repeat goes on where it was refused.

use std::mem;
use std::sync::Arc;

use futures::FutureExt;
use futures::future::BoxFuture;

use super::row::Views;
use super::{Account, Stake};
use crate::dispatch::Dispatcher;
use crate::dispatch::trail::{Invitation, Refused, Trail};
use crate::error::Error;
use crate::keys::{self, Claimed, Cue, Frame};
use crate::locks::Held;
use crate::store::{Pause, Tie, Writes};

const MASKED: &str = "it handled masked values";

impl Account<'_> {
    /// Puts this call's frame in front of those of the calls below it.
    pub(super) fn add_frame(&self, stake: &Stake, trail: &mut Trail) -> Option<Invitation> {
        let Refused { position, request: refused, mut invitation } = trail.refused.take()?;
        let (lineage, digest) = stake.lineage.as_ref().zip(self.row.digest)?;
        let (skill, told) = (&lineage.role.chain.skill, &lineage.role.identity);
        invitation.frames = invitation.frames.and_then(|below| {
            let events = trail.recorder.before(position)?;
            let frame = Frame {
                skill: skill.owner().to_string(),
                version: skill.version().clone(),
                digest,
                call_id: told.call_id.clone(),
                trace_id: told.trace_id.clone(),
                seed: lineage.seed.get().copied(),
                approval: self.row.notes.approval.clone(),
                cues: events.iter().map(Cue::from).collect(),
                refused,
            };
            Ok([frame].into_iter().chain(below).collect())
        });
        let (name, version) = (skill.owner().to_string(), skill.version().to_string());
        invitation.ties.push(Tie::Version { skill: name, version });
        invitation
            .ties
            .extend(stake.locks.iter().map(|&(key, exclusive)| Tie::Lock { key, exclusive }));
        invitation.held.extend((!stake.locks.is_empty()).then(|| trail.held.clone()));
        Some(invitation)
    }

    /// Stores the pause if this is the call that a repeat would name, and gives the locks that
    /// must outlast the write. Otherwise the invitation is left whole, for its caller.
    pub(super) fn pause(
        &self,
        key: &mut Option<Claimed>,
        invitation: &mut Invitation,
        views: &Views,
        writes: &mut Writes,
    ) -> Vec<Held> {
        let (request, behalf) = (&self.request, self.request.behalf());
        let (is_root, awaits_approval) =
            (request.parent.is_none(), invitation.approval_id.is_some());
        if key.is_none() && is_root && awaits_approval {
            *key = Some(self.dispatcher.keys.make_up(behalf, writes));
        }
        let Some(key) = key else { return Vec::new() };
        let plain = Invitation::plain(invitation.approval_id.clone());
        let Invitation { frames, ties, held, .. } = mem::replace(invitation, plain);
        let body = frames.and_then(|frames| {
            let secrets = self.dispatcher.redaction.for_pause(&self.row.masks).ok_or(MASKED)?;
            let mut cues = frames.iter().flat_map(|frame| &frame.cues);
            match cues.any(|cue| secrets.iter().any(|it| cue.holds(it))) {
                true => Err(MASKED.to_owned()),
                false => Ok(serde_json::json!(frames).to_string()),
            }
        });
        let needs_no_key = is_root && (awaits_approval || request.call.idempotency_key.is_none());
        let found_by = needs_no_key.then(|| keys::request_of(&request.call, request.user()));
        key.pause(views.answer(), Pause { request: found_by, body, ties }, behalf, writes);
        held
    }
}

/// Waits for a call's last write. The caller gets its result even if that fails, since the journal
/// goes on trying. But a pause that held locks may then have missed who took them next.
pub(super) fn after(
    written: impl Future<Output = Result<(), Error>> + Send + 'static,
    dispatcher: Arc<Dispatcher>,
    paused_with_locks: Option<Claimed>,
) -> BoxFuture<'static, bool> {
    let has_locks = paused_with_locks.is_some();
    let after = async move {
        let is_stored = written.await.is_ok();
        if let (false, Some(key)) = (is_stored, paused_with_locks) {
            let mut writes = Writes::default();
            writes.void_pause(key.key(), "the store was out of reach when it let go of its locks");
            drop(dispatcher.journal.commit(None, writes, Some(Box::new(key.held))));
        }
        is_stored
    };
    match tokio::runtime::Handle::try_current() {
        // A task, since the caller may leave or run out of patience first.
        Ok(runtime) if has_locks => runtime.spawn(after).map(|it| it.unwrap_or(false)).boxed(),
        _ => after.boxed(),
    }
}
