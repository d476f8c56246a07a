//! Which of a deployment's versions this host runs.
//!
//! Invariant: that depends only on the deployment and on what the host can run, so it is the same
//! after a restart. A host that cannot run the canary sends it no calls. One that cannot run the
//! stable version serves the latest earlier one that it can, unless a rollback restored it.

use std::sync::atomic::Ordering;
use std::sync::{Arc, LazyLock, Weak};
use std::time::Duration;

use semver::Version;
use tokio::time::sleep;

use super::Rollouts;
use super::deployments::Snapshot;
use super::follow::Cold;
use super::routes::{Route, Routes};
use crate::call::ErrorKind;
use crate::catalog::Skill;
use crate::error::Error;

/// Between attempts at a version that this host cannot run. Each says so in the store.
const RETRY_EVERY: Duration = Duration::from_secs(1);

/// How `status` names this process.
static HOST: LazyLock<String> = LazyLock::new(|| {
    let machine = hostname::get().unwrap_or_default().to_string_lossy().into_owned();
    format!("{machine} (process {})", std::process::id())
});

/// How far a host looks before it gives a version calls.
#[derive(Clone, Copy, PartialEq)]
enum Care {
    /// A command runs what is deployed, and tells whoever ran it what is lacking.
    None,
    /// A host starts at once, and compiles afterwards.
    Grants,
    Handlers,
}

impl Rollouts {
    /// Keeps trying until `target` is wholly in force or out of date, or the grants have changed.
    pub(super) async fn pursue(
        rollouts: Weak<Self>,
        target: Snapshot,
        grants: u64,
        mut cold: Option<Arc<Cold>>,
    ) {
        let mut said = None;
        while let Some(rollouts) = rollouts.upgrade() {
            if rollouts.grants.revision() != grants || rollouts.is_outdated(&target) {
                return;
            }
            let trouble = rollouts.adopt(&target).await;
            cold.take_if(|_| !matches!(trouble, Err(Error::Unavailable(_))));
            let trouble = trouble.unwrap_or_else(|error| Some(error.to_string()));
            if let Some(trouble) = trouble.as_ref().filter(|_| trouble != said) {
                tracing::error!(
                    "this host cannot follow the deployment of {}: {trouble}",
                    target.skill
                );
            }
            rollouts.report(&target.skill, trouble.as_deref()).await;
            if trouble.is_none() {
                return;
            }
            said = trouble;
            drop(rollouts);
            sleep(RETRY_EVERY).await;
        }
    }

    /// Tells `status` of a trouble, or of its end.
    pub(super) async fn report(&self, skill: &str, trouble: Option<&str>) {
        let is_news = match trouble {
            Some(_) => self.troubled.lock().insert(skill.to_owned()) | true,
            None => self.troubled.lock().remove(skill),
        };
        if is_news {
            let trouble = trouble.map(|trouble| format!("The host {} {trouble}", *HOST));
            // The store's own trouble has been logged.
            _ = self.store.report_trouble(skill, &HOST, trouble.as_deref()).await;
        }
    }

    /// One attempt. On a running host the follower makes the further ones.
    pub(super) async fn catch_up(&self, target: &Snapshot) {
        let Err(error) = self.adopt(target).await else { return };
        tracing::error!("this host cannot follow the deployment of {}: {error}", target.skill);
        // With no last known routing, the folder would serve in the deployed version's place.
        if self.care() != Care::Handlers && !self.routes.load().is_deployed(&target.skill) {
            let mut off = target.clone();
            off.deployment
                .disabled
                .get_or_insert_with(|| "its deployed version is unreadable".into());
            self.approach(&off);
        }
    }

    /// Applies as much of `target` as needs no waiting.
    pub(super) fn approach(&self, target: &Snapshot) {
        self.install(target, |before| before.towards(target, &self.ledgers));
    }

    /// Gives what this host cannot run, as the end of a sentence.
    async fn adopt(&self, target: &Snapshot) -> Result<Option<String>, Error> {
        self.approach(target);
        let (Snapshot { skill: name, deployment, .. }, care) = (target, self.care());
        // After a rollback, calls had better wait for the good version than go to the bad one.
        let is_urgent = deployment.rolled_back || self.routes.load().serving(name).is_none();
        if care == Care::Handlers && is_urgent {
            self.settle_on(target, Care::Grants).await?;
        }
        self.settle_on(target, care).await
    }

    async fn settle_on(&self, target: &Snapshot, care: Care) -> Result<Option<String>, Error> {
        let (Snapshot { skill: name, deployment, .. }, grants) = (target, self.grants.revision());
        let Some(version) = &deployment.stable else { return Ok(None) };
        let deployed = self.load(name, version).await?;
        let (mut stable, mut candidate) = (deployed.clone(), None);
        let mut trouble = self.obstacle(&deployed, care).await?;
        if trouble.is_some() {
            let is_restored = deployment.rolled_back && deployment.ended.is_none();
            for earlier in deployment.earlier.iter().rev().filter(|_| !is_restored) {
                let earlier = self.load(name, earlier).await?;
                if self.obstacle(&earlier, care).await?.is_none() {
                    stable = earlier;
                    break;
                }
            }
        } else if let Some(canary) = &deployment.canary {
            let skill = self.load(name, &canary.version).await?;
            trouble = self.obstacle(&skill, care).await?;
            candidate = trouble.is_none().then_some(skill);
        }
        let instead = match trouble.as_ref().is_some_and(|(version, _)| version != stable.version())
        {
            true => format!(", and serves {} instead", stable.version()),
            false => String::new(),
        };
        if self.grants.revision() == grants {
            self.install(target, |_| {
                Route::new(target, deployed, stable, candidate, &self.ledgers)
            });
        }
        Ok(trouble.map(|(version, why)| format!("cannot run {version}{instead}: {why}")))
    }

    async fn load(&self, name: &str, version: &Version) -> Result<Arc<Skill>, Error> {
        let route = self.routes.load().stored.get(name).cloned().unwrap_or_default();
        if let Some(at_hand) = route.find(version) {
            return Ok(at_hand.clone());
        }
        let stored = self.stored_version(name, version).await?;
        stored.ok_or_else(|| Error::NotFound(format!("{version} is not stored")))
    }

    /// Fails if it cannot tell.
    async fn obstacle(
        &self,
        skill: &Arc<Skill>,
        care: Care,
    ) -> Result<Option<(Version, String)>, Error> {
        let prepared = match care {
            Care::None => Ok(()),
            Care::Grants => self.require_access(skill),
            Care::Handlers => self.prepare(skill, None).await,
        };
        match prepared {
            Ok(()) => Ok(None),
            Err(failure) if failure.kind == ErrorKind::Unavailable => {
                Err(Error::Unavailable(failure.explain()))
            }
            Err(failure) => Ok(Some((skill.version().clone(), failure.explain()))),
        }
    }

    fn care(&self) -> Care {
        match self.follower.is_following.load(Ordering::Relaxed) {
            true => Care::Handlers,
            false if self.one_shot => Care::None,
            false => Care::Grants,
        }
    }

    fn is_outdated(&self, target: &Snapshot) -> bool {
        self.routes.load().stored.get(&target.skill).is_some_and(|it| it.revision > target.revision)
    }

    /// Swaps in a skill's route, unless a later one is already known.
    fn install(&self, target: &Snapshot, route: impl FnOnce(&Route) -> Route) {
        let mut retired = self.follower.retired.lock();
        if self.is_outdated(target) || target.revision == 0 {
            return;
        }
        let old = self.routes.load_full();
        let before = old.stored.get(&target.skill).cloned().unwrap_or_default();
        let after = route(&before);
        if after.is_same_as(&before) {
            return;
        }
        let mut routes = Routes::clone(&old);
        routes.stored.insert(target.skill.clone(), after);
        if self.care() == Care::Handlers {
            let is_gone =
                |it: &&Arc<Skill>| !routes.live(&target.skill).any(|new| Arc::ptr_eq(it, new));
            for skill in old.live(&target.skill).filter(is_gone) {
                retired.retain(|earlier| !Arc::ptr_eq(earlier, skill));
                retired.push(skill.clone());
            }
        }
        self.publish(routes);
    }
}
