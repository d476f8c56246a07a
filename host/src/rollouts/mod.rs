//! The routes follow the store, and verdicts are acted on. The rules themselves are in `rollout`.

mod canary;
mod deployments;
mod follow;
mod routes;
mod webhook;

use std::sync::Arc;

use arc_swap::ArcSwap;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

pub(crate) use self::canary::Ticket;
pub(crate) use self::deployments::{Snapshot, conflict};
pub(crate) use self::routes::Routes;
use crate::bundle::Bundle;
use crate::call::Failure;
use crate::catalog::{Catalog, Skill};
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
    canaries: canary::Canaries,
    follower: follow::Follower,
    webhook: Option<String>,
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
    pub one_shot: bool,
    pub stopping: CancellationToken,
}

impl Rollouts {
    pub fn new(parts: Parts) -> Self {
        let Parts { catalog, store, grants, handlers, webhook, one_shot, stopping } = parts;
        Self {
            routes: ArcSwap::from_pointee(Routes::new(Arc::new(catalog))),
            changes: watch::Sender::new(0),
            canaries: canary::Canaries::default(),
            follower: follow::Follower::default(),
            store,
            grants,
            handlers,
            webhook,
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

    /// What a call to this version would get, on this host.
    pub fn access(&self, skill: &Skill) -> Result<Access, Failure> {
        self.grants.access(skill, &self.routes().catalog, None)
    }

    /// Checks the grants and loads the handler, so that the first call finds nothing wrong.
    /// `bundle` has the files of a version that is not in the store yet.
    pub async fn prepare(
        &self,
        skill: &Arc<Skill>,
        bundle: Option<&Bundle>,
    ) -> Result<(), Failure> {
        self.access(skill)?;
        self.handlers.prepare(skill, bundle).await
    }
}
