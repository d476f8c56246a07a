//! [`Host::replay`]: finds the calls and the version, and runs a few calls at a time.

use std::path::Path;
use std::sync::Arc;

use futures::{StreamExt, stream};
use tempfile::TempDir;

use super::query::{Against, Replay};
use super::report::ReplayReport;
use super::{replay, upload};
use crate::catalog::Skill;
use crate::error::Error;
use crate::host::{CallQuery, CallRecord, Host};
use crate::manifest::parse_version;
use crate::problem::Problem;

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
        query: Replay,
        progress: impl Fn(usize, usize),
    ) -> Result<ReplayReport, Error> {
        let single = match self.trace(&query.what).await {
            Err(Error::NotFound(_)) => None,
            trace => trace?.into_iter().find(|record| record.call_id() == query.what),
        };
        let is_single = single.is_some();
        let (name, records) = match single {
            Some(record) => (record.skill().to_owned(), vec![record]),
            None => (query.what.clone(), recent(self, &query).await?),
        };
        let candidate = match query.against {
            Some(against) => Some(candidate(self, name, against).await?),
            None => None,
        };

        let (against, total) = (candidate.as_ref().map(|(skill, _)| skill), records.len());
        let replays: Vec<_> = records.into_iter().map(|it| replay(self, it.0, against)).collect();
        let mut replays = stream::iter(replays).buffered(AT_ONCE);
        let mut report = ReplayReport::default();
        progress(0, total);
        while let Some(replayed) = replays.next().await {
            report.add(replayed?, is_single);
            progress(report.replayed + report.skipped, total);
        }
        Ok(report)
    }
}

async fn recent(host: &Host, query: &Replay) -> Result<Vec<CallRecord>, Error> {
    let Replay { what, from, since, limit, .. } = query;
    let from = from.as_deref().map(parse_version).transpose().map_err(Error::Invalid)?;
    let searched = if from.is_some() { SEARCHED.max(*limit) } else { *limit };
    let calls = CallQuery::new().skill(what).limit(searched);
    let mut records = host.calls(since.iter().copied().fold(calls, CallQuery::since)).await?;
    if records.is_empty() {
        let unknown = |error| Error::NotFound(format!("the journal has no such call, and {error}"));
        host.find(what).await.map_err(unknown)?;
    }
    if let Some(from) = from.map(|version| version.to_string()) {
        records.retain(|record| record.version() == Some(&from));
    }
    records.truncate(*limit);
    Ok(records)
}

/// With the folder that holds it, if it was uploaded.
async fn candidate(
    host: &Host,
    name: String,
    against: Against,
) -> Result<(Arc<Skill>, Option<TempDir>), Error> {
    let reading = match against {
        Against::Version(version) => {
            return Ok((host.find(&format!("{name}@{version}")).await?, None));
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
