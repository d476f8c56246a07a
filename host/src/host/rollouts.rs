//! Changes which versions take a skill's calls, and reports on them.

use std::collections::BTreeMap;
use std::time::SystemTime;

use super::Host;
use crate::error::Error;
use crate::rollout::{Attribution, Counts, RolloutStatus, Steer, SteerRequest};
use crate::rollouts::Snapshot;
use crate::store::{Filter, Tally};

impl Host {
    /// Changes the share of calls that a skill's canary takes. 0 pauses it, and 100 promotes it.
    pub async fn set_rollout(
        &self,
        name: &str,
        percent: u8,
        by: Attribution,
    ) -> Result<RolloutStatus, Error> {
        self.change(name, Steer::Set, Some(percent), None, by).await
    }

    /// Makes a skill's canary its stable version.
    pub async fn promote(&self, name: &str, by: Attribution) -> Result<RolloutStatus, Error> {
        self.change(name, Steer::Promote, None, None, by).await
    }

    /// Ends a skill's canary or, if it has none, restores its previous stable version.
    pub async fn rollback(&self, name: &str, by: Attribution) -> Result<RolloutStatus, Error> {
        self.change(name, Steer::Rollback, None, None, by).await
    }

    /// Hands a skill back to its folder. Its versions stay in the store.
    pub async fn undeploy(&self, name: &str, by: Attribution) -> Result<RolloutStatus, Error> {
        self.change(name, Steer::Undeploy, None, None, by).await
    }

    /// Makes every host answer a skill's calls with `unavailable`. Callers are told the reason.
    pub async fn disable(&self, name: &str, by: Attribution) -> Result<RolloutStatus, Error> {
        self.change(name, Steer::Disable, None, None, by).await
    }

    /// Undoes [`Host::disable`].
    pub async fn enable(&self, name: &str, by: Attribution) -> Result<RolloutStatus, Error> {
        self.change(name, Steer::Enable, None, None, by).await
    }

    /// Which versions take a skill's calls, and how they are doing on all hosts.
    pub async fn rollout(&self, name: &str) -> Result<RolloutStatus, Error> {
        self.inner.dispatcher.rollouts.flush_counts().await;
        self.status(&self.known(name).await?).await
    }

    /// Every skill that has been deployed or disabled, by name.
    pub(crate) async fn rollouts(&self) -> Result<Vec<RolloutStatus>, Error> {
        self.inner.dispatcher.rollouts.flush_counts().await;
        let mut statuses = Vec::new();
        for row in self.inner.dispatcher.store.deployments().await? {
            statuses.push(self.status(&row.try_into()?).await?);
        }
        Ok(statuses)
    }

    pub(crate) async fn steer(
        &self,
        name: &str,
        steer: Steer,
        request: SteerRequest,
        who: &str,
    ) -> Result<RolloutStatus, Error> {
        let by = Attribution::new(who).reason(request.reason.unwrap_or_default());
        self.change(name, steer, request.percent, request.rollout, by).await
    }

    /// `rollout` is the id of the canary that the operator means, if they said.
    async fn change(
        &self,
        name: &str,
        steer: Steer,
        percent: Option<u8>,
        mut rollout: Option<String>,
        by: Attribution,
    ) -> Result<RolloutStatus, Error> {
        let transition = steer.transition(percent)?;
        let dispatcher = &self.inner.dispatcher;
        let mut snapshot = self.known(name).await?;
        let is_about_a_canary = matches!(steer, Steer::Set | Steer::Promote | Steer::Rollback);
        loop {
            let running = snapshot.deployment.canary.as_ref().map(|canary| canary.id.clone());
            if rollout.is_some() && rollout != running {
                let reason = snapshot.deployment.reason.unwrap_or_default();
                return Err(Error::Conflict(format!("that canary of {name} has ended. {reason}")));
            }
            let stable = snapshot.deployment.stable.clone();
            if dispatcher
                .rollouts
                .commit(snapshot, transition.clone(), by.clone(), Vec::new())
                .await?
            {
                return self.status(&dispatcher.rollouts.snapshot(name).await?).await;
            }
            // Two rollbacks that race must come to one, and not go two versions back.
            snapshot = dispatcher.rollouts.snapshot(name).await?;
            rollout = running.filter(|_| is_about_a_canary);
            if is_about_a_canary && snapshot.deployment.stable != stable {
                let reason = snapshot.deployment.reason.unwrap_or_default();
                return Err(Error::Conflict(format!("{name} has just been changed. {reason}")));
            }
        }
    }

    /// A mistyped `disable` must not look as if it had worked. But it has to work where the skill's
    /// manifest is faulty, or its folder is on another machine.
    async fn known(&self, name: &str) -> Result<Snapshot, Error> {
        name.parse::<crate::manifest::Name>().map_err(Error::Invalid)?;
        let dispatcher = &self.inner.dispatcher;
        let snapshot = dispatcher.rollouts.snapshot(name).await?;
        if snapshot.revision > 0 {
            return Ok(snapshot);
        }
        let Err(unknown) = self.find(name).await else { return Ok(snapshot) };
        let calls = Filter { skill: Some(name.to_owned()), ..Filter::default() };
        if dispatcher.store.calls(&calls).await?.iter().any(|call| call.version.is_some()) {
            return Ok(snapshot);
        }
        if dispatcher.rollouts.routes().catalog.errors().next().is_some() {
            tracing::warn!(
                "{unknown}; going on, since one of the faulty manifests may have that name"
            );
            return Ok(snapshot);
        }
        Err(unknown)
    }

    pub(super) async fn status(&self, snapshot: &Snapshot) -> Result<RolloutStatus, Error> {
        let Snapshot { skill, deployment, .. } = snapshot;
        let dispatcher = &self.inner.dispatcher;
        let counters = match deployment.latest_canary() {
            Some(canary) => dispatcher.store.tally(&canary.id, Tally::default()).await?,
            None => BTreeMap::new(),
        };
        let events = dispatcher.store.events(skill).await?;
        let folder =
            dispatcher.rollouts.routes().catalog.lowest(skill).map(|it| it.version().clone());
        let counts = Counts::from_counters(&counters);
        Ok(RolloutStatus::new(
            skill,
            deployment,
            folder.as_ref(),
            &counts,
            events,
            SystemTime::now(),
        ))
    }
}
