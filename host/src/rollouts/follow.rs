//! Keeps the routes in step with the store and the folders.
//!
//! Invariant: on a running host, a new version gets calls only once it is compiled and has its
//! grants. Until then, and while the store is out of reach, the last known routing goes on.

use std::collections::{HashMap, VecDeque};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::{sleep, timeout};
use tokio_util::task::TaskTracker;

use super::Rollouts;
use super::deployments::Snapshot;
use super::routes::Routes;
use crate::bundle::Digest;
use crate::call::{ErrorKind, Failure};
use crate::catalog::{Catalog, Skill};
use crate::error::Error;

/// Between looks at a store that is out of reach, or at a replaced version that calls still hold.
const POLL_EVERY: Duration = Duration::from_millis(200);
/// Between attempts at a version that this host could not load.
const RETRY_EVERY: Duration = Duration::from_secs(1);
/// How long a host that is stopping waits for the webhook.
const FAREWELL: Duration = Duration::from_secs(3);

#[derive(Default)]
pub(super) struct Follower {
    /// Work that should finish before the process exits.
    pub tasks: TaskTracker,
    /// Stored versions that were read lately, the newest first.
    pub remembered: Mutex<VecDeque<Arc<Skill>>>,
    /// Versions that have lost their traffic, and whose handlers are still loaded. Holding this
    /// lock is also the turn to swap the routes.
    retired: Mutex<Vec<Arc<Skill>>>,
    /// Before that, nothing is compiled ahead of its first call, so that a host starts at once.
    is_following: AtomicBool,
}

/// What the following loop has already acted on.
#[derive(Default)]
struct Seen {
    generation: u64,
    revisions: HashMap<String, u64>,
}

impl Rollouts {
    pub async fn refresh(self: &Arc<Self>) -> Result<(), Error> {
        for row in self.store.deployments().await? {
            self.catch_up(&row.try_into()?).await;
        }
        Ok(())
    }

    pub fn follow(self: &Arc<Self>) {
        self.follower.is_following.store(true, Ordering::Relaxed);
        self.keep_counting();
        let (rollouts, store) = (Arc::downgrade(self), self.store.clone());
        let mut swaps = self.changes.subscribe();
        self.in_background(async move {
            let (mut seen, mut was_down, mut is_draining) = (Seen::default(), false, false);
            loop {
                tokio::select! {
                    () = store.changed() => {}
                    _ = swaps.changed() => {}
                    () = sleep(POLL_EVERY), if was_down || is_draining => {}
                }
                let Some(rollouts) = rollouts.upgrade() else { return };
                let result = rollouts.poll(&mut seen).await;
                match (&result, was_down) {
                    (Err(error), false) => {
                        tracing::warn!("keeping the last known routing: {error}")
                    }
                    (Ok(()), true) => tracing::info!("following the store again"),
                    _ => {}
                }
                was_down = result.is_err();
                is_draining = !rollouts.unload_retired();
            }
        });
    }

    /// Stores the last counts, and gives the webhook a moment.
    pub async fn settle(self: &Arc<Self>) {
        self.flush_counts().await;
        self.follower.tasks.close();
        if timeout(FAREWELL, self.follower.tasks.wait()).await.is_err() {
            tracing::warn!("stopping without an answer from the webhook or the store");
        }
    }

    /// Serves the folders as they are now. The skills that were in use are compiled first, and if
    /// one has a handler that no longer loads, the catalog stays as it was.
    pub async fn set_catalog(self: &Arc<Self>, catalog: Catalog) -> Result<(), Error> {
        let routes = self.routes.load_full();
        let mut replaced = Vec::new();
        for name in routes.catalog.names().filter(|name| !routes.is_deployed(name)) {
            let Some(old) = routes.serving(name).filter(|it| it.contents().is_some()) else {
                continue;
            };
            if let Some(new) = catalog.lowest(name)
                && let Err(failure) = self.prepare(new, None).await
                && failure.kind == ErrorKind::InvalidHandler
                && self.prepare(old, None).await.is_ok()
            {
                return Err(Error::Invalid(format!(
                    "{}: {}",
                    new.file().display(),
                    failure.explain()
                )));
            }
            replaced.push(old.clone());
        }
        let mut retired = self.follower.retired.lock();
        retired.extend(replaced);
        self.publish(Routes {
            catalog: Arc::new(catalog),
            stored: self.routes.load().stored.clone(),
        });
        Ok(())
    }

    pub(super) fn in_background(&self, work: impl Future<Output = ()> + Send + 'static) {
        tokio::spawn(self.stopping.clone().run_until_cancelled_owned(work));
    }

    async fn poll(self: &Arc<Self>, seen: &mut Seen) -> Result<(), Error> {
        // Read first, so that a change between the two reads is met again and not missed.
        let generation = self.store.generation().await?;
        if generation == seen.generation {
            return Ok(());
        }
        let rows = self.store.deployments().await?;
        if generation < seen.generation {
            tracing::warn!("the store has gone back to an earlier state; following it");
            seen.revisions.clear();
            self.follower.remembered.lock().clear();
            let _turn = self.follower.retired.lock();
            let mut routes = Routes::clone(&self.routes.load());
            routes.stored.retain(|name, _| rows.iter().any(|row| row.skill == *name));
            routes.stored.values_mut().for_each(|route| route.revision = 0);
            self.publish(routes);
        }
        seen.generation = generation;
        for row in rows {
            if seen.revisions.insert(row.skill.clone(), row.revision) != Some(row.revision) {
                // Each in a task, so that one skill's compilation holds up no other change.
                match row.try_into() {
                    Ok(target) => self.in_background(Self::pursue(Arc::downgrade(self), target)),
                    Err(error) => tracing::error!("{error}"),
                }
            }
        }
        Ok(())
    }

    /// Keeps trying until `target` is in force or out of date.
    async fn pursue(rollouts: Weak<Self>, target: Snapshot) {
        let mut complained = false;
        while let Some(rollouts) = rollouts.upgrade() {
            let Err(error) = rollouts.adopt(&target).await else { return };
            drop(rollouts);
            if !std::mem::replace(&mut complained, true) {
                tracing::error!(
                    "this host cannot follow the deployment of {}: {error}",
                    target.skill
                );
            }
            sleep(RETRY_EVERY).await;
        }
    }

    /// One attempt. On a running host the follower makes the further ones.
    pub(super) async fn catch_up(&self, target: &Snapshot) {
        let Err(error) = self.adopt(target).await else { return };
        tracing::error!("this host cannot follow the deployment of {}: {error}", target.skill);
        // With no last known routing, the folder would serve in the deployed version's place.
        if !self.follower.is_following.load(Ordering::Relaxed)
            && !self.routes.load().is_deployed(&target.skill)
        {
            let mut off = target.clone();
            off.deployment
                .disabled
                .get_or_insert_with(|| "its deployed version is unreadable".into());
            self.approach(&off, &[]);
        }
    }

    async fn adopt(&self, target: &Snapshot) -> Result<(), Error> {
        let Snapshot { skill: name, deployment, .. } = target;
        let Some(routes) = self.approach(target, &[]) else { return Ok(()) };
        // After a rollback, calls had better wait for the good version than go to the bad one.
        let compile_first = self.follower.is_following.load(Ordering::Relaxed)
            && !deployment.rolled_back
            && routes.serving(name).is_some();
        let mut wanted: Vec<_> = deployment
            .stable
            .iter()
            .chain(deployment.canary.as_ref().map(|it| &it.version))
            .collect();
        let at_hand = || routes.stored.get(name).into_iter().flat_map(|route| route.skills());
        wanted.retain(|version| at_hand().all(|skill| skill.version() != *version));
        drop(routes);

        let mut loaded = Vec::new();
        for version in wanted {
            let skill = self.stored_version(name, version).await?;
            let skill = skill.ok_or_else(|| Error::NotFound(format!("{version} is not stored")))?;
            if compile_first {
                let refused =
                    |failure: Failure| Error::Refused(format!("{version}: {}", failure.explain()));
                self.prepare(&skill, None).await.map_err(refused)?;
            }
            loaded.push(skill);
            self.approach(target, &loaded);
        }
        Ok(())
    }

    /// Applies as much of `target` as needs no waiting. `None` if a later one is already known.
    pub(super) fn approach(&self, target: &Snapshot, loaded: &[Arc<Skill>]) -> Option<Arc<Routes>> {
        let mut retired = self.follower.retired.lock();
        let old = self.routes.load_full();
        let before = old.stored.get(&target.skill).cloned().unwrap_or_default();
        if before.revision > target.revision || target.revision == 0 {
            return None;
        }
        let after = before.towards(target, loaded, &self.canaries);
        if before.revision == after.revision && loaded.is_empty() && after.disabled.is_none() {
            return Some(old);
        }
        let mut routes = Routes::clone(&old);
        routes.stored.insert(target.skill.clone(), after);
        if self.follower.is_following.load(Ordering::Relaxed) {
            let is_gone =
                |it: &&Arc<Skill>| !routes.live(&target.skill).any(|new| Arc::ptr_eq(it, new));
            for skill in old.live(&target.skill).filter(is_gone) {
                retired.retain(|earlier| !Arc::ptr_eq(earlier, skill));
                retired.push(skill.clone());
            }
        }
        Some(self.publish(routes))
    }

    fn publish(&self, routes: Routes) -> Arc<Routes> {
        let routes = Arc::new(routes);
        self.routes.store(routes.clone());
        self.changes.send_modify(|count| *count += 1);
        routes
    }

    /// A call that has chosen a version may load its handler again at any time, so the handler is
    /// freed only when no call holds the version. Says whether all are freed.
    fn unload_retired(&self) -> bool {
        let mut retired = self.follower.retired.lock();
        let (routes, remembered) = (self.routes.load(), self.follower.remembered.lock());
        retired.retain(|skill| {
            let name = skill.name();
            if routes.live(name).any(|live| handler(live) == handler(skill)) {
                return false;
            }
            let shelves = remembered.iter().chain(routes.catalog.version(name, skill.version()));
            let idle_holders = 1 + shelves.filter(|it| Arc::ptr_eq(it, skill)).count();
            let in_use = Arc::strong_count(skill) > idle_holders;
            if !in_use {
                self.handlers.unload(skill);
            }
            in_use
        });
        retired.is_empty()
    }
}

fn handler(skill: &Skill) -> Option<Digest> {
    skill.contents()?.files.get(&skill.manifest.handler.as_ref()?.file).copied()
}
