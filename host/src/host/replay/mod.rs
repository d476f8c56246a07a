//! [`Host::replay`]: finds the calls and the version, and runs a few calls at a time.

mod query;
mod request;
mod upload;

use std::path::Path;
use std::sync::Arc;

use futures::{StreamExt, stream};
use tempfile::TempDir;

use self::query::Against;
pub use self::query::Replay;
pub(crate) use self::request::{ReplayRequest, Target};
use crate::catalog::Skill;
use crate::dispatch::unreplayable;
use crate::error::Error;
use crate::host::{CallQuery, CallRecord, Host};
use crate::manifest::parse_version;
use crate::problem::Problem;
use crate::replay::{Ignored, ReplayReport, Replayed};
use crate::store::{Listing, Record};

/// Enough to overlap handlers that sleep, and too few to starve one into a timeout.
const AT_ONCE: usize = 4;
/// With `from`, how many calls are searched for that version's.
const SEARCHED: usize = 10_000;

impl Host {
    /// Runs recorded calls again, and reports those that differ. They are answered from their
    /// recordings, so nothing is sent or written, and no secret is needed.
    ///
    /// # Errors
    ///
    /// [`Error::NotFound`] if there is no such call, skill or version. [`Error::Refused`] if
    /// policy or a missing grant keeps the version from running.
    pub async fn replay(&self, replay: Replay) -> Result<ReplayReport, Error> {
        self.replay_with_progress(replay, |_, _| {}).await
    }

    /// `progress` is told how many calls are done, and of how many.
    pub(crate) async fn replay_with_progress(
        &self,
        mut query: Replay,
        progress: impl Fn(usize, usize),
    ) -> Result<ReplayReport, Error> {
        self.inner.dispatcher.journal.flush().await?;
        let single = one_call(self, &query.what).await?;
        let is_single = single.is_some();
        let (name, records) = match single {
            Some(record) => (record.skill().to_owned(), vec![record]),
            None if query.shadow => (query.what.clone(), differing(self, &mut query).await?),
            None => (query.what.clone(), recent(self, &query).await?),
        };
        let candidate = match query.against {
            Some(against) => Some(candidate(self, self.owner(&name), against).await?),
            None => None,
        };

        let (against, total) = (candidate.as_ref().map(|(skill, _)| skill), records.len());
        let replays: Vec<_> =
            records.into_iter().map(|it| replay(self, it, against, &query.ignored)).collect();
        let mut replays = stream::iter(replays).buffered(AT_ONCE);
        let mut report = ReplayReport::default();
        progress(0, total);
        while let Some(replayed) = replays.next().await {
            report.add(replayed?, is_single);
            progress(report.replayed + report.skipped, total);
        }
        Ok(report.finish())
    }
}

/// With no version to replay it against, a call runs on its own.
async fn replay(
    host: &Host,
    call: CallRecord,
    against: Option<&Arc<Skill>>,
    ignored: &Ignored,
) -> Result<Replayed, Error> {
    let (dispatcher, mut record) = (&host.inner.dispatcher, call.0);
    if let Some(reason) = unreplayable(&record) {
        return Ok(Replayed::skipped(&record.call_id, reason));
    }
    record.recording = host.recording(&record.call_id).await?;
    let skill = match (against, &record.version) {
        (Some(skill), _) => skill.clone(),
        (None, version) => {
            let version = version.as_deref().unwrap_or_default();
            match host.find(&format!("{}@{version}", record.skill)).await {
                Err(Error::NotFound(_)) => {
                    return Ok(Replayed::skipped(
                        &record.call_id,
                        "its version is gone; use --against",
                    ));
                }
                found => found?,
            }
        }
    };
    dispatcher.replay(record, &skill, ignored).await
}

/// The calls for which the skill's latest shadow differed. That is the version to run them on.
async fn differing(host: &Host, query: &mut Replay) -> Result<Vec<CallRecord>, Error> {
    let (dispatcher, name) = (&host.inner.dispatcher, &query.what);
    let status = host.rollout(name).await?;
    let Some((id, arms)) = status.id.zip(status.arms).filter(|_| status.shadow.is_some()) else {
        return Err(Error::NotFound(format!(
            "{name} has no shadow; start one with `deploy --shadow`"
        )));
    };
    query.against.get_or_insert(Against::Version(arms.canary.version));
    let mut records = Vec::new();
    for call_id in dispatcher.store.differences(&id, query.limit).await? {
        records.extend(one_call(host, &call_id).await?);
    }
    Ok(records)
}

async fn recent(host: &Host, query: &Replay) -> Result<Vec<CallRecord>, Error> {
    let Replay { what, from, since, limit, .. } = query;
    let from = from.as_deref().map(parse_version).transpose().map_err(Error::Invalid)?;
    let searched = if from.is_some() { SEARCHED.max(*limit) } else { *limit };
    let calls = CallQuery::new().skill(what).limit(searched);
    let calls = host.listing(since.iter().copied().fold(calls, CallQuery::since).0).await?;
    let from = from.map(|version| version.to_string());
    let (mut has_any, mut room) = (false, *limit);
    let keep = |record: Record| {
        has_any = true;
        let is_wanted = room > 0 && (from.is_none() || record.version == from);
        room -= usize::from(is_wanted);
        is_wanted.then_some(CallRecord(record))
    };
    let records = host.inner.dispatcher.store.gather(calls, keep).await?;
    if !has_any {
        let unknown = |error| Error::NotFound(format!("the journal has no such call, and {error}"));
        host.find(what).await.map_err(unknown)?;
    }
    Ok(records)
}

async fn one_call(host: &Host, id: &str) -> Result<Option<CallRecord>, Error> {
    let keep = |record: Record| (record.call_id == id).then_some(CallRecord(record));
    Ok(host.inner.dispatcher.store.gather(Listing::trace(id), keep).await?.pop())
}

/// With the folder that holds it, if it was uploaded.
async fn candidate(
    host: &Host,
    name: String,
    against: Against,
) -> Result<(Arc<Skill>, Option<TempDir>), Error> {
    let reading = match against {
        Against::Version(version) => {
            let version = parse_version(&version).map_err(Error::Invalid)?;
            let found = host.inner.dispatcher.rollouts.version(&name, &version).await?;
            let absent = || Error::NotFound(format!("`{name}` has no version {version}"));
            return Ok((found.ok_or_else(absent)?, None));
        }
        Against::Folder(folder) => tokio::task::spawn_blocking(move || {
            Ok((read(&folder, &name, &folder.to_string_lossy())?, None))
        }),
        Against::Files(bundle) => tokio::task::spawn_blocking(move || {
            let (folder, scratch) = upload::unpack(&name, &bundle)?;
            Ok((read(&folder, &name, "the upload")?, Some(scratch)))
        }),
    };
    reading.await.map_err(|error| Error::Unavailable(error.to_string()))?
}

fn read(folder: &Path, name: &str, source: &str) -> Result<Arc<Skill>, Error> {
    let skill = Skill::from_folder(folder).map_err(Problem::into_error)?;
    if skill.name().as_str() != name {
        return Err(Error::Invalid(format!("{source} holds {}, not {name}", skill.name())));
    }
    Ok(Arc::new(skill))
}
