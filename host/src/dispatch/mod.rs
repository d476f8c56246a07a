//! The way of a call. Every door leads to [`Dispatcher::call`], and every rule is applied there.

mod access;
mod approval;
mod batch;
pub(crate) mod canary;
pub(crate) mod deployments;
mod entry;
mod files;
pub(crate) mod follow;
mod idempotency;
mod live;
mod pipeline;
mod recorder;
mod rehearsal;
pub(crate) mod routes;
mod throttle;
mod webhook;

use std::sync::Arc;

use arc_swap::ArcSwap;
use parking_lot::RwLock;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

pub(crate) use self::access::Machine;
pub(crate) use self::rehearsal::Rehearsal;
use self::routes::Routes;
use self::throttle::Throttle;
use crate::call::Approver;
use crate::catalog::Catalog;
use crate::config::Config;
use crate::egress::Gate;
use crate::journal::Journal;
use crate::locks::Locks;
use crate::sandbox::Sandbox;
use crate::secrets::Scrubber;
use crate::store::{Record, Store};

pub(crate) struct Dispatcher {
    pub config: Config,
    pub machine: Machine,
    pub store: Arc<dyn Store>,
    pub journal: Journal,
    pub sandbox: Sandbox,
    pub routes: ArcSwap<Routes>,
    /// Counts the times that `routes` was swapped.
    pub changes: watch::Sender<u64>,
    pub observers: RwLock<Vec<Observer>>,
    /// The process makes one call, or one batch, and exits.
    pub one_shot: bool,
    /// Ends the background tasks.
    pub stopping: CancellationToken,
    canaries: canary::Canaries,
    follower: follow::Follower,
    locks: Locks,
    gate: Gate,
    throttle: Throttle,
    approver: Option<Approver>,
    /// For every secret and token that the configuration names.
    secrets: Scrubber,
}

/// Told of every finished call.
pub(crate) type Observer = Box<dyn Fn(&Record) + Send + Sync>;

/// What a [`Dispatcher`] is made from.
pub(crate) struct Parts {
    pub config: Config,
    pub machine: Machine,
    pub catalog: Catalog,
    pub store: Arc<dyn Store>,
    pub sandbox: Sandbox,
    pub approver: Option<Approver>,
    pub one_shot: bool,
}

impl Dispatcher {
    pub fn new(parts: Parts) -> Self {
        let Parts { config, machine, catalog, store, sandbox, approver, one_shot } = parts;
        let confidential =
            machine.environment.iter().filter(|(name, _)| config.is_confidential(name));
        Self {
            secrets: Scrubber::new(confidential.map(|(_, value)| value.clone())),
            journal: Journal::new(store.clone(), config.journal.keep.0),
            locks: Locks::new(&store),
            routes: ArcSwap::from_pointee(Routes::new(Arc::new(catalog))),
            changes: watch::Sender::new(0),
            observers: RwLock::default(),
            stopping: CancellationToken::new(),
            canaries: canary::Canaries::default(),
            follower: follow::Follower::default(),
            gate: Gate::new(),
            throttle: Throttle::new(),
            config,
            machine,
            store,
            sandbox,
            approver,
            one_shot,
        }
    }
}
