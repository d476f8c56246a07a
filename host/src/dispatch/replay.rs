//! Runs one recorded call again. Nothing is sent or written.

use std::sync::Arc;
use std::time::Duration;

use super::Dispatcher;
use super::rehearsal::Rehearsal;
use crate::call::{Call, ErrorKind, Failure};
use crate::catalog::Skill;
use crate::error::Error;
use crate::replay::{Ignored, Playback, ReplayDifference, Replayed, Run, Transcript};
use crate::store::Record;

const NEVER_RAN: &str = "no handler ran for it";

/// Why a call cannot be replayed on any version, as far as its row alone says.
pub(crate) fn unreplayable(record: &Record) -> Option<&'static str> {
    if record.result.is_none() {
        Some("it has not finished")
    } else if record.notes.repeat_of.is_some() {
        Some("it repeated an earlier call's outcome")
    } else {
        record.version.is_none().then_some(NEVER_RAN)
    }
}

impl Dispatcher {
    /// `record` comes with its recording, and is not [`unreplayable`].
    pub async fn replay(
        &self,
        record: Record,
        skill: &Arc<Skill>,
        ignored: &Ignored,
    ) -> Result<Replayed, Error> {
        let skill = &skill.narrowed(&record.skill);
        let Record { call_id, version, result, recording, .. } = record;
        let skipped = |reason: &str| Ok(Replayed::skipped(&call_id, reason));
        let Some((version, result)) = version.zip(result) else { return skipped(NEVER_RAN) };
        let recording = match recording {
            Some(recording) => recording,
            // Release 1 kept none for an instruction skill, which learns nothing.
            None if result.is_ok() && !skill.sensitive => Default::default(),
            None => return skipped(NEVER_RAN),
        };
        if let Some(reason) = &recording.skipped {
            return skipped(reason);
        }
        if self.grants.offered(skill).acting(&record.arguments).manifest.permissions.writes_files()
        {
            return skipped("it would get a writable mount");
        }

        let cut = result.as_ref().err().filter(|it| it.kind.cuts_off());
        let recorded = Transcript::recorded(&recording, &result, ignored);
        let (recorded_time, asked) = (recording.own_time(), recording.asked.clone());
        let arguments = asked.unwrap_or(record.arguments);
        let playback =
            Arc::new(Playback::new(recording, record.started_at, cut.is_some(), ignored.clone()));
        let call = Call {
            actor: record.actor,
            user: record.user,
            conversation: record.conversation,
            trace_id: Some(record.trace_id),
            ..Call::new(record.skill, arguments.clone())
        };
        let rehearsal = Rehearsal {
            services: playback.clone(),
            vars: Default::default(),
            call_id: Some(call_id.clone()),
            cut: cut.map(|failure| (playback.ran_out(), failure.clone())),
        };
        let (outcome, run_time) = self.rehearse(skill, call, rehearsal).await;
        // To a remote handler, a request that the recording lacks is a service out of reach.
        let asked_a_service = skill.manifest.remote().is_some() && run_time.is_some();
        if let Err(failure) = &outcome.result
            && !asked_a_service
            && matches!(
                failure.kind,
                ErrorKind::NotEligible | ErrorKind::PermissionDenied | ErrorKind::Unavailable
            )
        {
            let message = format!("cannot replay on {}: {}", skill.version(), failure.explain());
            return Err(Error::Refused(message));
        }

        let is_edited = skill.contents().map(|contents| contents.digest) != record.digest;
        let ending = match (cut, &outcome.result) {
            (Some(cut), Err(again)) if again.kind.cuts_off() => &Err(cut.clone()),
            (Some(cut), _) if !is_edited && left_too_soon(cut, recorded_time, run_time) => {
                return skipped("its caller left before it could end");
            }
            (_, ending) => ending,
        };
        let (requests, logs) = playback.finish();
        let replayed = Transcript::new(requests, ending, ignored);
        let difference = (recorded != replayed).then(|| {
            let is_edited = is_edited && skill.version().to_string() == version;
            let against =
                format!("{}{}", skill.version(), if is_edited { " (edited since)" } else { "" });
            let diff = recorded.diff(&replayed);
            ReplayDifference { call_id, version, against, arguments, recorded, replayed, diff }
        });
        let times = recorded_time.zip(run_time).filter(|_| !playback.ran_out().is_cancelled());
        Ok(Replayed::Ran(Box::new(Run { outcome, logs, difference, times })))
    }
}

/// A version that ends when it is given more time does not differ from itself.
fn left_too_soon(cut: &Failure, given: Option<Duration>, taken: Option<Duration>) -> bool {
    cut.kind == ErrorKind::Cancelled && given.is_none_or(|given| taken > Some(given / 2))
}
