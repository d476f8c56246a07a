//! Tries each live call again on a version that has no traffic, from its recording.
//!
//! Invariant: no caller waits for it. It runs one call at a time, and skips what it has no room for.

use std::sync::Arc;

use tokio::sync::Semaphore;

use super::Dispatcher;
use crate::replay::{Ignored, Replayed};
use crate::rollout::Shadowed;
use crate::rollouts::Ticket;
use crate::store::Record;

/// Room for a burst of calls, whose arguments and recordings wait in memory.
const MAX_WAITING: usize = 256;
/// Together, in KiB.
const MAX_WAITING_KIB: usize = 32 << 10;

pub(super) struct Shadow {
    room: Arc<Semaphore>,
    turn: Semaphore,
}

impl Shadow {
    pub fn new() -> Self {
        Self { room: Arc::new(Semaphore::new(MAX_WAITING_KIB)), turn: Semaphore::new(1) }
    }
}

impl Dispatcher {
    /// Takes a call that has ended, if its rollout has a shadow and it is in the sample.
    pub(super) fn shadow(self: &Arc<Self>, ticket: &Ticket, record: &Record) {
        let Some(shadow) = ticket.shadow().filter(|_| record.recording.is_some()) else { return };
        let kib = (record.to_row().bytes() >> 10).max(MAX_WAITING_KIB / MAX_WAITING);
        let Ok(room) = self.shadow.room.clone().try_acquire_many_owned(kib as u32) else {
            return shadow.count(Shadowed::Skipped);
        };
        let (dispatcher, record) = (self.clone(), record.clone());
        self.rollouts.before_exit(async move {
            let (_room, _turn) = (room, dispatcher.shadow.turn.acquire().await);
            if !dispatcher.rollouts.is_running(&shadow) {
                return;
            }
            let (call_id, ignored) = (record.call_id.clone(), Ignored::default());
            shadow.count(match dispatcher.replay(record, shadow.version(), &ignored).await {
                Ok(Replayed::Ran(run)) if run.difference.is_none() => Shadowed::Same,
                Ok(Replayed::Ran(_)) => Shadowed::Different(call_id),
                Ok(Replayed::Skipped(_)) | Err(_) => Shadowed::Skipped,
            });
        });
    }
}
