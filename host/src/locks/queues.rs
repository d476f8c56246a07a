//! The order in which the calls of one process get a key: first come, first served.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::bundle::Digest;

/// Has an entry for a lock only while someone holds it or waits for it.
#[derive(Default)]
pub(super) struct Queues(Mutex<HashMap<Digest, Queue>>);

struct Queue {
    seat: Arc<Semaphore>,
    places: usize,
}

impl Queues {
    pub async fn enter(self: &Arc<Self>, key: Digest) -> Place {
        let seat = {
            let mut queues = self.0.lock();
            let new = || Queue { seat: Arc::new(Semaphore::new(1)), places: 0 };
            let queue = queues.entry(key).or_insert_with(new);
            queue.places += 1;
            queue.seat.clone()
        };
        let mut place = Place { queues: self.clone(), key, seat: None };
        place.seat = seat.acquire_owned().await.ok();
        place
    }
}

pub(super) struct Place {
    queues: Arc<Queues>,
    key: Digest,
    seat: Option<OwnedSemaphorePermit>,
}

impl Drop for Place {
    fn drop(&mut self) {
        drop(self.seat.take());
        if let Entry::Occupied(mut queue) = self.queues.0.lock().entry(self.key) {
            queue.get_mut().places -= 1;
            if queue.get().places == 0 {
                queue.remove();
            }
        }
    }
}
