//! The task that moves records into the store, and old ones out of it.

use std::collections::VecDeque;
use std::mem;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, SystemTime};

use tokio::time::{Instant, timeout};

use super::keeping::Keeping;
use super::{Batch, Inbox, Shared, Waiter};
use crate::error::Error;
use crate::store::{Bulk, Store, Trimmed};

/// How long a record waits for others to share its commit. A killed host loses about this much.
const LINGER: Duration = Duration::from_millis(50);
/// Soon enough that rows arrive just after the store is back.
const RETRY: Duration = Duration::from_millis(500);
/// How often old rows are removed while calls come in. Even the fastest host adds only a few
/// percent of the journal's limit in this time.
const PRUNE_BUSY: Duration = Duration::from_secs(10);
/// How often while none do. It is the only timer of an idle journal.
const PRUNE_IDLE: Duration = Duration::from_secs(3600);

pub(super) struct Writer {
    shared: Arc<Shared>,
    store: Arc<dyn Store>,
    keeping: Keeping,
    max_bytes: u64,
    /// Not yet written, oldest first. It is out here, and not in a future's frame, so that `drop`
    /// finds every record.
    backlog: VecDeque<Batch<Arc<Bulk>>>,
    /// When old rows were last removed.
    pruned: Option<Instant>,
    /// The last pass left rows to remove.
    overgrown: bool,
    /// How far trimming has got among the calls that are still fresh.
    spared: SystemTime,
    warned_of_size: bool,
}

impl Writer {
    pub fn new(
        shared: Arc<Shared>,
        store: Arc<dyn Store>,
        keeping: Keeping,
        max_bytes: u64,
    ) -> Self {
        Self {
            shared,
            store,
            keeping,
            max_bytes,
            backlog: VecDeque::new(),
            pruned: None,
            overgrown: false,
            spared: SystemTime::UNIX_EPOCH,
            warned_of_size: false,
        }
    }

    pub async fn run(mut self) {
        loop {
            let idle = self.wait().await;
            let last = self.shared.closed.load(SeqCst);
            let waiters = self.empty_inbox();
            let had_rows = !self.backlog.is_empty();
            let result = self.write().await;
            let due = self
                .pruned
                .is_none_or(|at| at.elapsed() >= PRUNE_BUSY.min(self.keeping.wanted.keep));
            // Before the waiters hear, because a one-shot command exits as soon as they do.
            if result.is_ok() && (idle || self.overgrown || had_rows && due) {
                self.prune().await;
            }
            for waiter in waiters {
                let _ = waiter.send(result.clone());
            }
            if last {
                return;
            }
        }
    }

    /// Waits until there is work, and says whether that is only because of the time.
    async fn wait(&self) -> bool {
        let shared = &self.shared;
        if shared.failing.load(SeqCst) {
            let _ = timeout(RETRY, shared.hurry.notified()).await;
            return false;
        }
        let patience = if self.overgrown { LINGER } else { PRUNE_IDLE };
        if timeout(patience, shared.arrived.notified()).await.is_err() {
            return true;
        }
        // A wake-up that was left over from an earlier round only makes one batch smaller.
        if shared.inbox.lock().waiters.is_empty() {
            let _ = timeout(LINGER, shared.hurry.notified()).await;
        }
        false
    }

    /// Moves the records to the backlog, and returns those who wait for them.
    fn empty_inbox(&mut self) -> Vec<Waiter> {
        let Inbox { batches, waiters } = mem::take(&mut *self.shared.inbox.lock());
        let share = |Batch { rows, kept, finished_calls }| Batch {
            rows: Arc::new(rows),
            kept,
            finished_calls,
        };
        self.backlog.extend(batches.into_iter().map(share));
        waiters
    }

    async fn write(&mut self) -> Result<(), Error> {
        let shared = &self.shared;
        while let Some(batch) = self.backlog.front() {
            let result = self.store.write_bulk(batch.rows.clone()).await;
            match (&result, shared.failing.swap(result.is_err(), SeqCst)) {
                (Err(error), false) => tracing::warn!("the journal cannot be written: {error}"),
                (Ok(()), true) => tracing::info!("the journal is being written again"),
                _ => {}
            }
            if result.is_ok() {
                shared.unwritten.fetch_sub(batch.rows.bytes(), SeqCst);
                self.backlog.pop_front();
            }
            shared.progress.notify_waiters();
            result?;
        }
        Ok(())
    }

    async fn prune(&mut self) {
        let pass = async {
            let keep = self.keeping.settle(&*self.store, self.pruned.is_none()).await?;
            let more = self.store.expire(keep).await?;
            Ok::<_, Error>((
                more,
                if more {
                    Trimmed::Fits
                } else {
                    self.store.trim_calls(self.max_bytes, &mut self.spared).await?
                },
            ))
        };
        let (more, trimmed) = pass.await.unwrap_or_else(|error| {
            tracing::warn!("old calls cannot be removed from the journal: {error}");
            (false, Trimmed::Fits)
        });
        if trimmed != Trimmed::Fits && !mem::replace(&mut self.warned_of_size, true) {
            tracing::warn!(
                "the store has reached {}, so its oldest calls go before `journal.keep` is over; \
                 `skillhost state` and `skillhost gc` can free room",
                bytesize::ByteSize(self.max_bytes)
            );
        }
        self.overgrown = more || trimmed == Trimmed::Partly;
        self.pruned = Some(Instant::now());
    }
}

/// Also runs when the runtime shuts down under a host that was never told to.
impl Drop for Writer {
    fn drop(&mut self) {
        self.shared.closed.store(true, SeqCst);
        let _waiters = self.empty_inbox();
        let Self { shared, store, backlog, .. } = self;
        while backlog.pop_front_if(|it| store.write_bulk_blocking(&it.rows).is_ok()).is_some() {}
        shared.lose(backlog.iter().map(|batch| batch.finished_calls).sum());
        shared.failing.store(true, SeqCst);
        shared.progress.notify_waiters();
    }
}
