//! Seeing and freeing what the store holds.

use semver::Version;
use serde::Serialize;

use super::Host;
use crate::error::Error;
use crate::store::{Event, StateUse};

/// A stored version that nothing can reach.
#[derive(Debug, Serialize)]
pub(crate) struct Garbage {
    pub skill: String,
    pub version: Version,
}

impl Host {
    pub(crate) async fn state_use(&self) -> Result<Vec<StateUse>, Error> {
        self.inner.dispatcher.store.state_use().await
    }

    pub(crate) async fn clear_state(&self, skill: &str, user: Option<&str>) -> Result<u64, Error> {
        let set = self.owner(skill);
        // A skill of that name may have left state behind.
        if set != skill && self.state_use().await?.iter().all(|it| it.skill != skill) {
            return Err(Error::Invalid(format!(
                "`{skill}` is a tool of `{set}`, whose tools share their state; name `{set}`"
            )));
        }
        self.inner.dispatcher.store.clear_state(skill, user).await
    }

    /// The versions that no deployment names, and no approval or pause waits for. With `remover`,
    /// they are removed in that name.
    pub(crate) async fn collect_garbage(
        &self,
        remover: Option<&str>,
    ) -> Result<Vec<Garbage>, Error> {
        let mut garbage = Vec::new();
        for row in self.inner.dispatcher.store.deployments().await? {
            let versions = self.collect_garbage_of(&row.skill, remover).await?.into_iter();
            garbage.extend(versions.map(|version| Garbage { skill: row.skill.clone(), version }));
        }
        Ok(garbage)
    }

    async fn collect_garbage_of(
        &self,
        skill: &str,
        remover: Option<&str>,
    ) -> Result<Vec<Version>, Error> {
        let (store, rollouts) = (&self.inner.dispatcher.store, &self.inner.dispatcher.rollouts);
        // If someone else changes the skill meanwhile, other versions may be needed.
        loop {
            let snapshot = rollouts.snapshot(skill).await?;
            let deployment = &snapshot.deployment;
            let canaries = deployment.canary.iter().chain(&deployment.ended);
            let named = canaries.flat_map(|canary| [&canary.version, &canary.against]);
            let named = Vec::from_iter(named.chain(&deployment.stable).chain(&deployment.earlier));
            let mut unreached = Vec::new();
            for stored in store.versions(skill).await? {
                let version = &stored.version;
                if !named.contains(&version) && !store.is_awaited(skill, version).await? {
                    unreached.push(stored);
                }
            }
            let versions = Vec::from_iter(unreached.iter().map(|it| it.version.clone()));
            let Some(who) = remover.filter(|_| !versions.is_empty()) else { return Ok(versions) };
            let numbers = Vec::from_iter(versions.iter().map(Version::to_string)).join(", ");
            let event = Event {
                at: store.clock().stamp(),
                who: who.to_owned(),
                action: "gc".to_owned(),
                reason: Some(format!("The files of {numbers} were removed by {who}.")),
            };
            if store.remove_versions(skill, snapshot.revision, &unreached, event).await? {
                return Ok(versions);
            }
        }
    }
}
