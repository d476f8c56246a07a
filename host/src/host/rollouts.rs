//! Changes which versions take a skill's calls, and reports on them.

use std::sync::Arc;

use super::Host;
use crate::error::Error;
use crate::rollout::{
    Attribution, Figures, Reading, RolloutStatus, Steer, SteerRequest, Transition,
};
use crate::rollouts::{Committed, Routes, Snapshot};
use crate::store::{Filter, Listing, Wanted};

impl Host {
    /// Changes the share of calls that a skill's canary takes. 0 pauses it, and 100 promotes it.
    pub async fn set_rollout(
        &self,
        name: &str,
        percent: u8,
        by: Attribution,
    ) -> Result<RolloutStatus, Error> {
        self.change(name, Steer::Set.transition(Some(percent))?, None, by).await
    }

    /// Makes a skill's canary its stable version.
    pub async fn promote(&self, name: &str, by: Attribution) -> Result<RolloutStatus, Error> {
        self.change(name, Transition::Promote, None, by).await
    }

    /// Ends a skill's canary or, if it has none, restores its previous stable version.
    pub async fn rollback(&self, name: &str, by: Attribution) -> Result<RolloutStatus, Error> {
        self.change(name, Transition::RollBack, None, by).await
    }

    /// Hands a skill back to its folder. Its versions stay in the store.
    pub async fn undeploy(&self, name: &str, by: Attribution) -> Result<RolloutStatus, Error> {
        self.change(name, Transition::Undeploy, None, by).await
    }

    /// Makes every host answer a skill's calls with `unavailable`. Callers are told the reason.
    pub async fn disable(&self, name: &str, by: Attribution) -> Result<RolloutStatus, Error> {
        self.change(name, Transition::Disable, None, by).await
    }

    /// Undoes [`Host::disable`].
    pub async fn enable(&self, name: &str, by: Attribution) -> Result<RolloutStatus, Error> {
        self.change(name, Transition::Enable, None, by).await
    }

    /// Which versions take a skill's calls, and how they are doing on all hosts.
    pub async fn rollout(&self, name: &str) -> Result<RolloutStatus, Error> {
        self.inner.dispatcher.rollouts.flush_counts().await;
        self.status(&self.known(&self.owner(name)).await?).await
    }

    /// [`Host::rollout`], after acting on the figures as they stand. Hosts that take calls do that
    /// by themselves, but commands that exit leave a step undone if only time was lacking for it.
    pub(crate) async fn judged_rollout(&self, name: &str) -> Result<RolloutStatus, Error> {
        self.inner.dispatcher.rollouts.judge_now(&self.owner(name)).await?;
        self.rollout(name).await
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

    /// How the figures of a skill's latest canary came about, oldest first.
    pub(crate) async fn readings(&self, name: &str) -> Result<Vec<Reading>, Error> {
        let rollouts = &self.inner.dispatcher.rollouts;
        rollouts.flush_counts().await;
        rollouts.readings(&self.known(&self.owner(name)).await?).await
    }

    pub(crate) async fn steer(
        &self,
        name: &str,
        steer: Steer,
        request: SteerRequest,
        who: &str,
    ) -> Result<RolloutStatus, Error> {
        self.change(name, request.transition(steer)?, request.rollout.as_deref(), request.by(who))
            .await
    }

    /// `rollout` is the id of the canary that the operator means, if they said.
    async fn change(
        &self,
        name: &str,
        transition: Transition,
        rollout: Option<&str>,
        by: Attribution,
    ) -> Result<RolloutStatus, Error> {
        let rollouts = &self.inner.dispatcher.rollouts;
        self.require_no_tool(name)?;
        let mut snapshot = self.known(name).await?;
        let seen = snapshot.deployment.clone();
        loop {
            snapshot.require_seen(&by)?;
            let (now, reason) = (&snapshot.deployment, snapshot.reason());
            let [was_running, running] =
                [&seen, now].map(|it| it.canary.as_ref().map(|it| &*it.id));
            if rollout.is_some() && rollout != running {
                return Err(Error::Conflict(format!("that canary of {name} has ended. {reason}")));
            }
            // Two rollbacks that race must come to one, and an `enable` undoes only what it saw.
            let is_overtaken = match transition {
                Transition::Disable => false,
                Transition::Enable => now.disabled.is_some() && now.disabled != seen.disabled,
                _ => (&now.stable, running) != (&seen.stable, was_running),
            };
            if is_overtaken {
                return Err(Error::Conflict(format!("{name} has just been changed. {reason}")));
            }
            let before = Arc::clone(&rollouts.routes());
            let committed =
                rollouts.commit(snapshot, transition.clone(), by.clone(), Vec::new()).await?;
            snapshot = rollouts.snapshot(name).await?;
            if committed != Committed::Overtaken {
                let mut status = self.status(&snapshot).await?;
                status.changed = Some(committed == Committed::Changed);
                if matches!(transition, Transition::RollBack) {
                    status.warnings.extend(self.faults_of_stable(&snapshot, &before).await?);
                }
                return Ok(status);
            }
        }
    }

    /// Whoever names one tool must not change the rest of its set unawares.
    pub(super) fn require_no_tool(&self, name: &str) -> Result<(), Error> {
        let routes = self.inner.dispatcher.rollouts.routes();
        match routes.owner(name) {
            set if set != name && routes.serving(name).is_none() => Err(Error::Invalid(format!(
                "`{name}` is a tool of `{set}`, whose tools change together; name `{set}`"
            ))),
            _ => Ok(()),
        }
    }

    /// A rollback passes no gate, since nothing may keep a bad version in force.
    async fn faults_of_stable(
        &self,
        snapshot: &Snapshot,
        before: &Routes,
    ) -> Result<Vec<String>, Error> {
        let (rollouts, name) = (&self.inner.dispatcher.rollouts, &snapshot.skill);
        let Some(version) = &snapshot.deployment.stable else { return Ok(Vec::new()) };
        let Some(stable) = rollouts.stored_version(name, version).await? else {
            return Ok(Vec::new());
        };
        let denial = rollouts.require_access(&stable).err();
        let denial = denial.map(|it| format!("cannot run here: {}", it.explain()));
        let clashes = before.clashes(&stable).into_iter().map(|clash| {
            format!("has a clash: {clash}. `skillhost show` says which of them gets the calls.")
        });
        let faults = denial.into_iter().chain(clashes);
        Ok(faults.map(|fault| format!("The restored version, {version}, {fault}")).collect())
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
        let calls = Filter { skill: Some(Wanted::Exactly(name.to_owned())), ..Filter::default() };
        if dispatcher
            .store
            .outlines(Listing::calls(calls))
            .await?
            .iter()
            .any(|call| call.version.is_some())
        {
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
        let Snapshot { skill, revision, deployment } = snapshot;
        let dispatcher = &self.inner.dispatcher;
        let figures = match deployment.latest_canary() {
            Some(canary) => dispatcher.rollouts.figures(&canary.id).await?,
            None => Figures::default(),
        };
        let (events, now) =
            (dispatcher.store.events(skill).await?, dispatcher.store.clock().stamp());
        let folder =
            dispatcher.rollouts.routes().catalog.lowest(skill).map(|it| it.version().clone());
        let status = RolloutStatus::new(skill, deployment, folder.as_ref(), &figures, events, now);
        let warnings = dispatcher.store.troubles(skill).await?;
        Ok(RolloutStatus { revision: *revision, warnings, ..status })
    }
}
