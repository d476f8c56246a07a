//! The order in which the calls of one process get a lock: first come, first served.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::bundle::Digest;

/// A reader takes one seat and a writer takes them all. No process has this many calls.
const SEATS: u32 = 1 << 24;

/// Has an entry for a lock only while someone holds it or waits for it.
#[derive(Default)]
pub(super) struct Queues(Mutex<HashMap<Digest, Queue>>);

struct Queue {
    seats: Arc<Semaphore>,
    places: usize,
}

impl Queues {
    #[cfg(test)]
    pub fn places(&self) -> usize {
        self.0.lock().values().map(|queue| queue.places.max(1)).sum()
    }

    pub async fn enter(self: &Arc<Self>, key: Digest, exclusive: bool) -> Place {
        let seats = {
            let mut queues = self.0.lock();
            let new = || Queue { seats: Arc::new(Semaphore::new(SEATS as usize)), places: 0 };
            let queue = queues.entry(key).or_insert_with(new);
            queue.places += 1;
            queue.seats.clone()
        };
        let mut place = Place { queues: self.clone(), key, seats: None };
        place.seats = seats.acquire_many_owned(if exclusive { SEATS } else { 1 }).await.ok();
        place
    }
}

pub(super) struct Place {
    queues: Arc<Queues>,
    key: Digest,
    seats: Option<OwnedSemaphorePermit>,
}

impl Drop for Place {
    fn drop(&mut self) {
        drop(self.seats.take());
        if let Entry::Occupied(mut queue) = self.queues.0.lock().entry(self.key) {
            queue.get_mut().places -= 1;
            if queue.get().places == 0 {
                queue.remove();
            }
        }
    }
}
