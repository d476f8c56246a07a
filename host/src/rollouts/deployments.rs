//! Reads deployments and their versions from the store, and commits changes to them.

use std::collections::BTreeSet;
use std::sync::Arc;

use semver::Version;

use super::Rollouts;
use crate::bundle::{Bundle, DEFINING};
use crate::catalog::Skill;
use crate::error::Error;
use crate::problem::Problem;
use crate::rollout::{Attribution, Deployment, Milestone, Transition};
use crate::store::{Change, Commit, Event, Row, StoredVersion};

/// Stored versions that take no traffic, kept ready for `NAME@VERSION` and for a rollback.
const REMEMBERED: usize = 32;

/// A skill's deployment at one moment.
#[derive(Clone, Debug)]
pub(crate) struct Snapshot {
    pub skill: String,
    /// 0 if the store has never heard of the skill.
    pub revision: u64,
    pub deployment: Deployment,
}

/// What came of [`Rollouts::commit`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Committed {
    Changed,
    /// Things already were as asked.
    Unchanged,
    /// Someone else has changed the skill since the snapshot was taken.
    Overtaken,
}

impl TryFrom<Row> for Snapshot {
    type Error = Error;

    fn try_from(Row { skill, revision, document }: Row) -> Result<Self, Error> {
        match serde_json::from_str(&document) {
            Ok(deployment) => Ok(Self { skill, revision, deployment }),
            Err(error) => {
                Err(Error::Unavailable(format!("cannot read the deployment of {skill}: {error}")))
            }
        }
    }
}

impl Snapshot {
    /// Refuses a change that was decided on another revision.
    pub fn require_seen(&self, by: &Attribution) -> Result<(), Error> {
        let Self { skill, revision, .. } = self;
        match by.seen.filter(|seen| seen != revision) {
            None => Ok(()),
            Some(seen) => Err(Error::Conflict(format!(
                "{skill} is at revision {revision}, not {seen}, so nothing was changed; look at \
                 `rollout status {skill}` again"
            ))),
        }
    }

    pub fn reason(&self) -> &str {
        self.deployment.reason.as_deref().unwrap_or_default()
    }
}

impl Rollouts {
    pub async fn snapshot(&self, skill: &str) -> Result<Snapshot, Error> {
        match self.store.deployments().await?.into_iter().find(|row| row.skill == skill) {
            Some(row) => row.try_into(),
            None => {
                Ok(Snapshot { skill: skill.into(), revision: 0, deployment: Deployment::default() })
            }
        }
    }

    /// Makes the change in one transaction, and puts it in force on this host.
    pub async fn commit(
        self: &Arc<Self>,
        mut snapshot: Snapshot,
        transition: Transition,
        by: Attribution,
        versions: Vec<(Version, Bundle)>,
    ) -> Result<Committed, Error> {
        let (skill, at) = (snapshot.skill.clone(), self.store.clock().stamp());
        let Some(applied) = snapshot.deployment.apply(&skill, transition, &by, at)? else {
            self.catch_up(&snapshot).await;
            return Ok(Committed::Unchanged);
        };
        let event = Event {
            at,
            who: by.who().to_owned(),
            action: applied.action.to_owned(),
            reason: Some(applied.sentence.clone()),
        };
        let change = Change {
            skill: skill.clone(),
            expected: Some(snapshot.revision).filter(|revision| *revision > 0),
            document: serde_json::json!(snapshot.deployment).to_string(),
            versions,
            rolled_back: match &applied.milestone {
                Some(Milestone::RolledBack(version)) => Some(version.clone()),
                _ => None,
            },
            event: event.clone(),
        };
        // A task, so that a change is announced even if whoever asked for it has left.
        let rollouts = self.clone();
        let task = self.tasks.spawn(async move {
            match rollouts.store.commit(change).await? {
                Commit::Done => snapshot.revision += 1,
                Commit::Stale => return Ok(Committed::Overtaken),
                Commit::VersionConflict(version) => {
                    return Err(conflict(&skill, &version, "stored"));
                }
            }
            if by.is_automatic() && snapshot.deployment.rolled_back {
                tracing::warn!(skill, "{}", applied.sentence);
            } else {
                tracing::info!(skill, "{}", applied.sentence);
            }
            if let Some(milestone) = &applied.milestone {
                rollouts.announce(&snapshot, milestone, &event);
            }
            rollouts.catch_up(&snapshot).await;
            Ok(Committed::Changed)
        });
        task.await
            .map_err(|error| Error::Unavailable(format!("the change was cut off: {error}")))?
    }

    /// What a call by this name runs in that version of its skill or set, if it has such a tool.
    pub async fn tool_version(
        &self,
        name: &str,
        version: &Version,
    ) -> Result<Option<Arc<Skill>>, Error> {
        let owner = self.routes.load().owner(name).to_owned();
        Ok(self.version(&owner, version).await?.and_then(|it| it.callable(name).cloned()))
    }

    /// What `NAME@VERSION` means: the store's copy for a deployed skill, else the folder's.
    pub async fn version(
        &self,
        name: &str,
        version: &Version,
    ) -> Result<Option<Arc<Skill>>, Error> {
        let routes = self.routes.load_full();
        if let Some(live) = routes.live(name).find(|skill| skill.version() == version) {
            return Ok(Some(live.clone()));
        }
        let folder = routes.catalog.version(name, version).cloned();
        if !routes.stored.contains_key(name) || folder.is_some() && !routes.is_deployed(name) {
            return Ok(folder);
        }
        Ok(self.stored_version(name, version).await?.or(folder))
    }

    /// Reads only the files that define the version. Its handler is fetched when it is compiled.
    pub async fn stored_version(
        &self,
        name: &str,
        version: &Version,
    ) -> Result<Option<Arc<Skill>>, Error> {
        let is_wanted = |it: &&Arc<Skill>| it.name().as_str() == name && it.version() == version;
        if let Some(skill) = self.follower.remembered.lock().iter().find(is_wanted) {
            return Ok(Some(skill.clone()));
        }
        let versions = self.store.versions(name).await?;
        let Some(stored) = versions.into_iter().find(|it| it.version == *version) else {
            return Ok(None);
        };
        let skill = Arc::new(self.read_version(name, stored).await?);
        let mut remembered = self.follower.remembered.lock();
        remembered.truncate(REMEMBERED - 1);
        remembered.push_front(skill.clone());
        Ok(Some(skill))
    }

    /// The tools of every version of a set, in the folders or in the store.
    pub async fn tool_names(&self, name: &str) -> Result<BTreeSet<String>, Error> {
        let of = |set: &Skill| Vec::from_iter(set.tools().map(|tool| tool.name().to_string()));
        let routes = self.routes.load_full();
        let mut names = BTreeSet::from_iter(routes.versions(name).flat_map(|set| of(set)));
        for stored in self.store.versions(name).await? {
            let digest = stored.digest;
            if !self.follower.tool_names.lock().contains_key(&digest) {
                let tools = match self.read_version(name, stored).await {
                    // A later release may have deployed it.
                    Err(Error::Invalid(_)) => Vec::new(),
                    read => of(&read?),
                };
                self.follower.tool_names.lock().insert(digest, tools);
            }
            names.extend(self.follower.tool_names.lock()[&digest].iter().cloned());
        }
        Ok(names)
    }

    async fn read_version(&self, name: &str, stored: StoredVersion) -> Result<Skill, Error> {
        let (mut sources, version) = (Bundle::default(), &stored.version);
        for file in DEFINING {
            let Some(digest) = stored.files.get(file) else { continue };
            let lost =
                || Error::Unavailable(format!("the store has lost {file} of {name} {version}"));
            sources.files.insert(file.to_owned(), self.store.blob(digest).await?.ok_or_else(lost)?);
        }
        Skill::from_stored(name, &sources, stored.files).map_err(Problem::into_error)
    }
}

/// `place` says where the version is already, as in "stored".
pub(crate) fn conflict(skill: &str, version: &Version, place: &str) -> Error {
    Error::Conflict(format!(
        "conflict: {skill} {version} is already {place} with other files, and a version never \
         changes; raise `version` in the manifest"
    ))
}
