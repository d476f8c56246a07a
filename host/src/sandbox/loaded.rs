//! The handlers in memory, kept within a budget of bytes and descriptors.

use std::collections::HashMap;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use parking_lot::RwLock;
use rustix::process::{Resource, getrlimit};
use tokio::sync::{Mutex, OwnedMutexGuard};

use super::{Code, Handler};
use crate::bundle::Digest;
use crate::call::{ErrorKind, Failure};

/// Of mapped code and data, of which a tenth or so is resident: some 25 Python handlers. An
/// evicted one comes back from the disk cache in milliseconds.
const MAX_BYTES: usize = 1 << 30;
/// Each handler takes several of the 65,530 mappings that Linux allows a process.
const MAX_HANDLERS: u64 = 2048;
/// Each handler holds a descriptor, and together they may hold one in this many.
const DESCRIPTOR_SHARE: u64 = 4;

/// The file, and the function in it.
type Key = (Digest, Option<String>);
type Known = Result<Arc<Handler>, Failure>;

pub(super) struct Loaded {
    slots: RwLock<HashMap<Key, Arc<Slot>>>,
    /// Advances with each load rather than each call, so that calls only read it.
    clock: AtomicU64,
    max_handlers: usize,
}

#[derive(Default)]
pub(super) struct Slot {
    known: OnceLock<Known>,
    loading: Arc<Mutex<()>>,
    used: AtomicU64,
}

impl Loaded {
    pub fn new() -> Self {
        let descriptors = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
        let max_handlers = (descriptors / DESCRIPTOR_SHARE).clamp(1, MAX_HANDLERS) as usize;
        Self { slots: RwLock::default(), clock: AtomicU64::new(0), max_handlers }
    }

    pub fn get(&self, code: &Code<'_>) -> Option<Known> {
        let slots = self.slots.read();
        let slot = slots.get(&key(code))?;
        let now = self.clock.load(Relaxed);
        if slot.used.load(Relaxed) != now {
            slot.used.store(now, Relaxed);
        }
        slot.get()
    }

    pub fn slot(&self, code: &Code<'_>) -> Arc<Slot> {
        self.slots.write().entry(key(code)).or_default().clone()
    }

    /// Remembers a handler, or that it is invalid. Any other failure may pass, and is tried again.
    pub fn settle(&self, slot: &Slot, known: &Known) {
        if known.as_ref().is_err_and(|failure| failure.kind != ErrorKind::InvalidHandler) {
            return;
        }
        slot.used.store(self.clock.fetch_add(2, Relaxed) + 1, Relaxed);
        _ = slot.known.set(known.clone());
        drop(self.evict());
    }

    /// Does nothing if the handler has been removed meanwhile.
    pub fn replace(&self, digest: Digest, export: Option<String>, handler: Handler) {
        let slot = Arc::<Slot>::default();
        let old = self.slots.write().get_mut(&(digest, export)).map(|it| {
            _ = slot.known.set(Ok(Arc::new(handler)));
            slot.used.store(self.clock.load(Relaxed), Relaxed);
            std::mem::replace(it, slot)
        });
        drop((old, self.evict()));
    }

    pub fn remove(&self, digest: &Digest) {
        let removed: Vec<_> = self.slots.write().extract_if(|key, _| key.0 == *digest).collect();
        drop(removed);
    }

    /// Returns what it removed, to be unmapped once the lock is free. A slot that is being loaded
    /// is shared with its loader, and stays.
    fn evict(&self) -> Vec<Arc<Slot>> {
        let mut slots = self.slots.write();
        let mut bytes: usize = slots.values().map(|slot| slot.bytes()).sum();
        let mut evicted = Vec::new();
        while slots.len() > self.max_handlers || bytes > MAX_BYTES {
            let idle = slots.iter().filter(|(_, slot)| Arc::strong_count(slot) == 1);
            let oldest = idle.min_by_key(|(_, slot)| slot.used.load(Relaxed));
            let key = oldest.map(|(key, _)| key.clone());
            let Some(slot) = key.and_then(|key| slots.remove(&key)) else { break };
            bytes = bytes.saturating_sub(slot.bytes());
            evicted.push(slot);
        }
        evicted
    }
}

impl Slot {
    pub fn get(&self) -> Option<Known> {
        self.known.get().cloned()
    }

    /// The right to load this handler.
    pub async fn turn(&self) -> OwnedMutexGuard<()> {
        self.loading.clone().lock_owned().await
    }

    fn bytes(&self) -> usize {
        self.known.get().and_then(|known| known.as_ref().ok()).map_or(0, |handler| handler.bytes())
    }
}

fn key(code: &Code<'_>) -> Key {
    (code.digest, code.export.map(str::to_owned))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn code(name: &str) -> Code<'_> {
        Code { digest: Digest::of(name), name, export: None, tool: None }
    }

    fn settle(loaded: &Loaded, name: &str, kind: ErrorKind) {
        loaded.settle(&loaded.slot(&code(name)), &Err(Failure::new(kind, name)));
    }

    #[test]
    fn the_least_recently_used_handler_is_evicted() {
        let loaded = Loaded { max_handlers: 2, ..Loaded::new() };
        settle(&loaded, "a", ErrorKind::InvalidHandler);
        settle(&loaded, "b", ErrorKind::InvalidHandler);
        loaded.get(&code("a"));
        settle(&loaded, "c", ErrorKind::InvalidHandler);
        let kept = ["a", "b", "c"].map(|name| loaded.get(&code(name)).is_some());
        assert_eq!(kept, [true, false, true]);
    }

    #[test]
    fn a_passing_failure_is_not_remembered() {
        let loaded = Loaded::new();
        settle(&loaded, "a", ErrorKind::Unavailable);
        assert!(loaded.get(&code("a")).is_none());
    }
}
