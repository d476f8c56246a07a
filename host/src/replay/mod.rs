//! Runs recorded calls again, and compares what they ask for and answer.

mod operation;
mod playback;
mod query;
mod report;
mod request;
mod transcript;
mod upload;

use std::sync::Arc;

use self::playback::Playback;
pub use self::query::Replay;
pub use self::report::{ReplayDifference, ReplayReport, ReplaySkip};
use self::report::{Replayed, Run};
pub(crate) use self::request::{ReplayRequest, Target};
use self::transcript::Transcript;
use crate::call::{Call, ErrorKind};
use crate::catalog::Skill;
use crate::dispatch::Rehearsal;
use crate::error::Error;
use crate::host::Host;
use crate::services::Recording;
use crate::store::Record;

/// Runs a call on `against`, or else on the version that ran it. Nothing is sent or written.
async fn replay(
    host: &Host,
    record: Record,
    against: Option<&Arc<Skill>>,
) -> Result<Replayed, Error> {
    let skipped = |reason: &str| {
        Ok(Replayed::Skipped(ReplaySkip {
            call_id: record.call_id.clone(),
            reason: reason.to_owned(),
        }))
    };
    let (Some(result), Some(version)) = (&record.result, &record.version) else {
        return skipped(if record.result.is_none() { "it has not finished" } else { NEVER_RAN });
    };
    if record.notes.repeat_of.is_some() {
        return skipped("it repeated an earlier call's outcome");
    }
    if result.as_ref().is_err_and(|failure| failure.kind == ErrorKind::Cancelled) {
        return skipped("it was cancelled");
    }
    let skill = match against {
        Some(skill) => skill.clone(),
        None => match host.find(&format!("{}@{version}", record.skill)).await {
            Err(Error::NotFound(_)) => return skipped("its version is gone; use --against"),
            found => found?,
        },
    };
    let recording = match host.recording(&record.call_id).await? {
        Some(Recording { skipped: Some(reason), .. }) => return skipped(&reason),
        Some(recording) => recording,
        // An instruction skill runs no handler, and learns nothing.
        None if result.is_ok() && !skill.sensitive => Recording::default(),
        None => return skipped(NEVER_RAN),
    };
    if skill.manifest.permissions.writes_files() {
        return skipped("it would get a writable mount");
    }

    let recorded = Transcript::new(recording.events.iter().filter_map(transcript::request), result);
    let arguments = recording.asked.clone().unwrap_or(record.arguments);
    let playback = Arc::new(Playback::new(recording, record.started_at));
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
        call_id: Some(record.call_id.clone()),
    };
    let outcome = host.rehearse(&skill, call, rehearsal).await;
    if let Err(failure) = &outcome.result
        && matches!(
            failure.kind,
            ErrorKind::NotEligible | ErrorKind::PermissionDenied | ErrorKind::Unavailable
        )
    {
        return Err(Error::Refused(format!(
            "cannot replay on {}: {}",
            skill.version(),
            failure.explain()
        )));
    }

    let (requests, logs) = playback.finish();
    let replayed = Transcript::new(requests, &outcome.result);
    let difference = (recorded != replayed).then(|| {
        let is_edited = skill.version().to_string() == *version
            && skill.contents().map(|contents| contents.digest) != record.digest;
        ReplayDifference {
            call_id: record.call_id,
            version: version.clone(),
            against: format!(
                "{}{}",
                skill.version(),
                if is_edited { " (edited since)" } else { "" }
            ),
            arguments,
            diff: recorded.diff(&replayed),
            recorded,
            replayed,
        }
    });
    Ok(Replayed::Ran(Box::new(Run { outcome, logs, difference })))
}

const NEVER_RAN: &str = "no handler ran for it";
