//! Instances made ahead of their calls, for handlers that take long to start.
//!
//! Invariant: a spare has run none of the handler's code that could reach the host, and goes to one
//! call. So it is what that call would have made for itself.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Semaphore;
use wasmtime::Store;
use wasmtime::component::{Instance, InstancePre};

use super::guest::Guest;
use super::schedule;
use super::ticker::Ticker;
use crate::manifest::Limits;

/// For the handlers that were called last. An agent seldom alternates between more.
const MAX_SPARES: usize = 4;
/// Instances being torn down or made. When calls come faster, they do that themselves.
const MAX_JOBS: usize = 2;
/// The pool has room for these besides those of calls.
pub(super) const MAX_INSTANCES: usize = MAX_SPARES + MAX_JOBS;
/// It takes a millisecond.
const TIMEOUT: Duration = Duration::from_secs(1);

pub(super) struct Spares {
    /// The oldest first.
    ready: Mutex<VecDeque<(Owner, Spare)>>,
    jobs: Arc<Semaphore>,
    ticker: Arc<Ticker>,
}

/// Stands for a handler, for as long as that is loaded.
pub(super) type Owner = std::sync::Weak<InstancePre<Guest>>;

struct Spare {
    store: Store<Guest>,
    instance: Instance,
    /// Of its call's allowance.
    memory: u64,
}

impl Spares {
    pub fn new(ticker: Arc<Ticker>) -> Arc<Self> {
        Arc::new(Self { ready: Mutex::default(), jobs: Arc::new(Semaphore::new(MAX_JOBS)), ticker })
    }

    /// Trades a call's empty store for one with an instance, if there is one within its limits.
    pub fn take(&self, of: &Arc<InstancePre<Guest>>, store: &mut Store<Guest>) -> Option<Instance> {
        let limit = store.data().limits.memory;
        let (_, mut spare) = {
            let mut ready = self.ready.lock();
            let fits = |(owner, spare): &(Owner, Spare)| is(owner, of) && spare.memory <= limit;
            let index = ready.iter().position(fits)?;
            ready.remove(index)?
        };
        std::mem::swap(spare.store.data_mut(), store.data_mut());
        std::mem::swap(&mut spare.store, store);
        store.data_mut().memory.take(spare.memory as usize).expect("it is within the limit");
        Guest::limit(store);
        Some(spare.instance)
    }

    /// Ends the call now. Its instance is torn down, and the next one made, on another thread.
    pub fn replace(self: &Arc<Self>, of: &Arc<InstancePre<Guest>>, mut used: Store<Guest>) {
        let (Ok(job), Some(background)) =
            (self.jobs.clone().try_acquire_owned(), schedule::background())
        else {
            return;
        };
        let limits = used.data().limits;
        *used.data_mut() = Guest::vacant(limits);
        let (spares, of) = (self.clone(), of.clone());
        background.spawn(async move {
            drop(used);
            let is_needed = !spares.ready.lock().iter().any(|(owner, _)| is(owner, &of));
            if is_needed && let Some(spare) = spares.make(&of, limits).await {
                spares.ready.lock().push_back((Arc::downgrade(&of), spare));
            }
            drop(of);
            spares.trim();
            drop(job);
        });
    }

    /// Drops those of handlers that are gone, and the oldest of too many.
    pub fn trim(&self) {
        let mut ready = self.ready.lock();
        let (mut kept, mut dropped): (VecDeque<_>, VecDeque<_>) =
            ready.drain(..).partition(|(owner, _)| owner.strong_count() > 0);
        dropped.extend(kept.drain(..kept.len().saturating_sub(MAX_SPARES)));
        *ready = kept;
        drop(ready);
    }

    async fn make(&self, pre: &InstancePre<Guest>, limits: Limits) -> Option<Spare> {
        let mut store = Guest::vacant(limits).into_store(pre.engine()).ok()?;
        let instance = {
            let mut starting = std::pin::pin!(pre.instantiate_async(&mut store));
            let ticking =
                std::future::poll_fn(|cx| self.ticker.during(|| starting.as_mut().poll(cx)));
            tokio::time::timeout(TIMEOUT, ticking).await.ok()?.ok()?
        };
        let memory = limits.memory - store.data().memory.left();
        Some(Spare { store, instance, memory })
    }
}

fn is(owner: &Owner, handler: &Arc<InstancePre<Guest>>) -> bool {
    owner.as_ptr() == Arc::as_ptr(handler)
}
