//! The routes follow the store, and verdicts are acted on. The rules themselves are in `rollout`.

mod adopt;
mod canary;
mod deployments;
mod follow;
mod readings;
mod routes;
mod tools;
mod trial;
mod webhook;

use std::collections::HashSet;
use std::sync::Arc;

use arc_swap::ArcSwap;
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub(crate) use self::canary::mark;
pub(crate) use self::deployments::{Committed, Snapshot, conflict};
pub(crate) use self::routes::Routes;
pub(crate) use self::trial::{Pin, Ticket};
use crate::bundle::Bundle;
use crate::call::Failure;
use crate::catalog::{Catalog, Skill};
use crate::egress::Outbound;
use crate::grants::{Access, Grants};
use crate::handlers::Handlers;
use crate::store::Store;

pub(crate) struct Rollouts {
    routes: ArcSwap<Routes>,
    /// Counts the times that `routes` was swapped.
    changes: watch::Sender<u64>,
    store: Arc<dyn Store>,
    grants: Arc<Grants>,
    handlers: Arc<Handlers>,
    ledgers: trial::Ledgers,
    /// Work that should finish before the process exits.
    tasks: TaskTracker,
    /// The skills of which this host has said that it cannot run them as they are deployed.
    troubled: Mutex<HashSet<String>>,
    follower: follow::Follower,
    webhook: Option<String>,
    outbound: Arc<Outbound>,
    /// The process makes one call, or one batch, and exits.
    one_shot: bool,
    /// Ends the background tasks.
    stopping: CancellationToken,
}

/// What [`Rollouts`] is made from.
pub(crate) struct Parts {
    pub catalog: Catalog,
    pub store: Arc<dyn Store>,
    pub grants: Arc<Grants>,
    pub handlers: Arc<Handlers>,
    pub webhook: Option<String>,
    pub outbound: Arc<Outbound>,
    pub one_shot: bool,
    pub stopping: CancellationToken,
}

impl Rollouts {
    pub fn new(parts: Parts) -> Self {
        let Parts { catalog, store, grants, handlers, webhook, outbound, one_shot, stopping } =
            parts;
        Self {
            routes: ArcSwap::from_pointee(Routes::new(Arc::new(catalog))),
            changes: watch::Sender::new(0),
            ledgers: trial::Ledgers::default(),
            tasks: TaskTracker::new(),
            troubled: Mutex::default(),
            follower: follow::Follower::default(),
            store,
            grants,
            handlers,
            webhook,
            outbound,
            one_shot,
            stopping,
        }
    }

    /// Whoever keeps these keeps their versions alive.
    pub fn routes(&self) -> arc_swap::Guard<Arc<Routes>> {
        self.routes.load()
    }

    /// Moves whenever the skills or their routing may have changed.
    pub fn changes(&self) -> watch::Receiver<u64> {
        self.changes.subscribe()
    }

    /// Has the follower look again at which versions this host can run.
    pub fn reconsider(&self) {
        self.changes.send_modify(|count| *count += 1);
    }

    /// Runs `work` in the background. A host that is stopping gives it a moment.
    pub fn before_exit(&self, work: impl Future<Output = ()> + Send + 'static) {
        self.tasks.spawn(self.stopping.clone().run_until_cancelled_owned(work));
    }

    /// What a call to this version would get, on this host.
    pub fn access(&self, skill: &Skill) -> Result<Access, Failure> {
        self.grants.access(skill, &self.routes().catalog, None)
    }

    /// Whether this host would let the version run, with each of its tools.
    pub fn require_access(&self, skill: &Skill) -> Result<(), Failure> {
        let mut all = [skill].into_iter().chain(skill.tools().map(|tool| &**tool));
        all.try_for_each(|skill| self.access(skill).map(drop))
    }

    /// Checks the grants and loads the handler, so that the first call finds nothing wrong.
    /// `bundle` has the files of a version that is not in the store yet.
    pub async fn prepare(
        &self,
        skill: &Arc<Skill>,
        bundle: Option<&Bundle>,
    ) -> Result<(), Failure> {
        self.require_access(skill)?;
        for callable in skill.callables() {
            self.handlers.prepare(callable, bundle).await?;
        }
        Ok(())
    }
}
