//! Keeps the routes in step with the store and the folders.
//!
//! Invariant: while the store is out of reach, the last known routing goes on.

use std::collections::{HashMap, VecDeque};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::{sleep, timeout};

use super::Rollouts;
use super::routes::Routes;
use crate::bundle::Digest;
use crate::call::ErrorKind;
use crate::catalog::{Catalog, Skill};
use crate::error::Error;

/// Between looks at a store that is out of reach, or at a replaced version that calls still hold.
const POLL_EVERY: Duration = Duration::from_millis(200);
/// How long a host that is stopping waits for the webhook and for a shadow.
const FAREWELL: Duration = Duration::from_secs(3);

#[derive(Default)]
pub(super) struct Follower {
    /// Stored versions that were read lately, the newest first.
    pub remembered: Mutex<VecDeque<Arc<Skill>>>,
    /// The tools of each stored version that has been asked about, by its digest.
    pub tool_names: Mutex<HashMap<Digest, Vec<String>>>,
    /// Versions that have lost their traffic, and whose handlers are still loaded. Holding this
    /// lock is also the turn to swap the routes.
    pub retired: Mutex<Vec<Arc<Skill>>>,
    /// Before that, nothing is compiled ahead of its first call, so that a host starts at once.
    pub is_following: AtomicBool,
    /// Gone once each version that was deployed at the start has been compiled, or found unfit.
    cold: OnceLock<Weak<Cold>>,
}

pub(super) struct Cold;

/// What the following loop has already acted on.
#[derive(Default)]
struct Seen {
    /// Until the first look at the store.
    cold: Option<Arc<Cold>>,
    grants: u64,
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
        let cold = Arc::new(Cold);
        _ = self.follower.cold.set(Arc::downgrade(&cold));
        self.reconsider();
        self.in_background(async move {
            let mut seen = Seen { cold: Some(cold), ..Seen::default() };
            let (mut was_down, mut is_draining) = (false, false);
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
                seen.cold.take_if(|_| !was_down);
                is_draining = !rollouts.unload_retired();
            }
        });
    }

    /// A later deploy does not make a host cold, since the old version serves while it compiles.
    pub fn is_warm(&self) -> bool {
        self.follower.cold.get().is_none_or(|cold| cold.strong_count() == 0)
    }

    /// Stores the last counts, and gives the webhook a moment.
    pub async fn settle(self: &Arc<Self>) {
        self.flush_counts().await;
        self.tasks.close();
        let farewell = async {
            self.tasks.wait().await;
            // A shadow has counted more by now, and a verdict may have news for the webhook.
            self.flush_counts().await;
            self.tasks.wait().await;
            let troubled = self.troubled.lock().clone();
            for skill in troubled {
                self.report(&skill, None).await;
            }
        };
        if timeout(FAREWELL, farewell).await.is_err() {
            tracing::warn!("stopping without an answer from the webhook, a shadow or the store");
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
        self.publish(Routes { catalog: Arc::new(catalog), ..Routes::clone(&self.routes.load()) });
        Ok(())
    }

    pub(super) fn in_background(&self, work: impl Future<Output = ()> + Send + 'static) {
        tokio::spawn(self.stopping.clone().run_until_cancelled_owned(work));
    }

    async fn poll(self: &Arc<Self>, seen: &mut Seen) -> Result<(), Error> {
        let grants = self.grants.revision();
        if grants != seen.grants {
            *seen = Seen { grants, cold: seen.cold.take(), ..Seen::default() };
        }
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
                    Ok(target) => self.in_background(Self::pursue(
                        Arc::downgrade(self),
                        target,
                        grants,
                        seen.cold.clone(),
                    )),
                    Err(error) => tracing::error!("{error}"),
                }
            }
        }
        Ok(())
    }

    pub(super) fn publish(&self, mut routes: Routes) {
        routes.find_owners();
        self.routes.store(Arc::new(routes));
        self.changes.send_modify(|count| *count += 1);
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
            let in_use = Arc::strong_count(skill) > idle_holders
                || skill.tools().any(|tool| Arc::strong_count(tool) > 1);
            if !in_use {
                self.handlers.unload(skill);
            }
            in_use
        });
        retired.is_empty()
    }
}

fn handler(skill: &Skill) -> Option<Digest> {
    skill.contents()?.files.get(&skill.manifest.handler_file()?.file).copied()
}
