//! The way of a call. Every door leads to [`Dispatcher::call`], which asks each owner in turn.
//!
//! Start reading at `pipeline`.

// A call, from the door to the journal.
mod account;
mod batch;
mod capture;
mod patience;
mod pipeline;
mod request;
mod run;
mod steps;
mod version;

// What a running guest may do, and the worlds that answer it.
mod chain;
mod guard;
mod lineage;
mod live;
mod outfit;
mod recorder;
mod resume;
mod trail;

// Calls that have no effect.
mod listing;
mod rehearsal;
mod replay;
mod shadow;

use std::sync::Arc;

use parking_lot::RwLock;
use tokio_util::sync::CancellationToken;

pub(crate) use self::capture::{Search, Searcher};
pub(crate) use self::rehearsal::Rehearsal;
pub(crate) use self::replay::unreplayable;
use crate::admission::Admission;
use crate::approvals::Approvals;
use crate::call::Approver;
use crate::catalog::Catalog;
use crate::config::Config;
use crate::credentials::Credentials;
use crate::egress::{Gate, Outbound};
use crate::grants::{Grants, Machine};
use crate::handlers::{Handlers, Premises};
use crate::journal::{Journal, Keeping};
use crate::keys::Keys;
use crate::redaction::Redaction;
use crate::rollouts::{self, Rollouts};
use crate::sandbox::{self, Sandbox};
use crate::store::{Record, Store};

/// The owners, each with its own state and its own invariant.
pub(crate) struct Dispatcher {
    pub config: Arc<Config>,
    pub store: Arc<dyn Store>,
    pub journal: Journal,
    pub grants: Arc<Grants>,
    pub handlers: Arc<Handlers>,
    pub rollouts: Arc<Rollouts>,
    pub approvals: Approvals,
    keys: Keys,
    pub admission: Admission,
    redaction: Redaction,
    pub outbound: Arc<Outbound>,
    credentials: Credentials,
    gate: Gate,
    shadow: shadow::Shadow,
    searches: capture::Searches,
    pub observers: RwLock<Vec<Observer>>,
}

/// Told of every finished call.
pub(crate) type Observer = Box<dyn Fn(&Record) + Send + Sync>;

/// What a [`Dispatcher`] is made from.
pub(crate) struct Parts {
    pub config: Config,
    pub machine: Machine,
    pub catalog: Catalog,
    pub store: Arc<dyn Store>,
    pub keeping: Keeping,
    pub sandbox: Sandbox,
    pub premises: Premises,
    pub outbound: Arc<Outbound>,
    pub approver: Option<Approver>,
    /// The process makes one call, or one batch, and exits.
    pub one_shot: bool,
    /// Ends the background tasks.
    pub stopping: CancellationToken,
}

impl Dispatcher {
    pub fn new(parts: Parts) -> Self {
        let Parts { config, machine, catalog, store, keeping, sandbox, approver, .. } = parts;
        let config = Arc::new(config);
        let grants = Arc::new(Grants::new(config.clone(), machine));
        let handlers = Arc::new(Handlers::new(&store, sandbox, parts.premises));
        let rollouts = Rollouts::new(rollouts::Parts {
            catalog,
            store: store.clone(),
            grants: grants.clone(),
            handlers: handlers.clone(),
            webhook: config.webhook.clone(),
            outbound: parts.outbound.clone(),
            one_shot: parts.one_shot,
            stopping: parts.stopping,
        });
        Self {
            journal: Journal::new(store.clone(), keeping),
            rollouts: Arc::new(rollouts),
            approvals: Approvals::new(&store, approver),
            keys: Keys::new(&store),
            admission: Admission::new(&store, sandbox::slots()),
            redaction: Redaction::new(grants.confidential(&config)),
            outbound: parts.outbound.clone(),
            credentials: Credentials::new(parts.outbound.clone()),
            gate: Gate::new(parts.outbound),
            shadow: shadow::Shadow::new(),
            searches: capture::Searches::default(),
            observers: RwLock::default(),
            config,
            store,
            grants,
            handlers,
        }
    }

    /// Takes up the grants and variables of `config`. A running call keeps those that it has.
    pub fn regrant(&self, config: Config) {
        // First, so that no call has a secret that its row would show.
        self.redaction.learn(self.grants.confidential(&config));
        if self.grants.replace(config) {
            tracing::info!("the grants have changed");
            self.rollouts.reconsider();
        }
    }
}
