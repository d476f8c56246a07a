//! The task that moves records into the store, and old ones out of it.

use std::collections::VecDeque;
use std::mem;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::{Instant, timeout};

use super::{Entry, Inbox, Shared};
use crate::error::Error;
use crate::store::{CallBatch, Store};

/// How long a record waits for others to share its commit. A killed host loses about this much.
const LINGER: Duration = Duration::from_millis(50);
/// About a thousand small calls: few commits, and none that holds up other writers for long.
const BATCH_BYTES: usize = 1 << 20;
/// So few records take less time to serialise than to hand to another thread.
const INLINE_BYTES: usize = 16 << 10;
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
    keep: Duration,
    max_bytes: u64,
    /// Serialised and not yet written, oldest first. It is out here, and not in a future's frame,
    /// so that `drop` finds every record.
    backlog: Arc<Mutex<VecDeque<Arc<Batch>>>>,
    /// When old rows were last removed.
    pruned: Option<Instant>,
    /// The last pass left rows to remove.
    overgrown: bool,
    warned_of_size: bool,
}

struct Batch {
    rows: CallBatch,
    bytes: usize,
    finished_calls: u64,
}

impl Writer {
    pub fn new(shared: Arc<Shared>, store: Arc<dyn Store>, keep: Duration, max_bytes: u64) -> Self {
        let backlog = Arc::default();
        Self {
            shared,
            store,
            keep,
            max_bytes,
            backlog,
            pruned: None,
            overgrown: false,
            warned_of_size: false,
        }
    }

    pub async fn run(mut self) {
        loop {
            let idle = self.wait().await;
            let last = self.shared.closed.load(SeqCst);
            let waiters = mem::take(&mut self.shared.inbox.lock().waiters);
            self.serialise().await;
            let had_rows = !self.backlog.lock().is_empty();
            let result = self.write().await;
            let due = self.pruned.is_none_or(|at| at.elapsed() >= PRUNE_BUSY.min(self.keep));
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

    async fn serialise(&self) {
        let (shared, backlog) = (self.shared.clone(), self.backlog.clone());
        if shared.unwritten.load(SeqCst) <= INLINE_BYTES {
            serialise(&shared, &mut backlog.lock());
        } else {
            let _ =
                tokio::task::spawn_blocking(move || serialise(&shared, &mut backlog.lock())).await;
        }
    }

    async fn write(&self) -> Result<(), Error> {
        let shared = &self.shared;
        loop {
            let Some(batch) = self.backlog.lock().front().cloned() else { return Ok(()) };
            let result = self.store.write_calls(&batch.rows).await;
            match (&result, shared.failing.swap(result.is_err(), SeqCst)) {
                (Err(error), false) => tracing::warn!("the journal cannot be written: {error}"),
                (Ok(()), true) => tracing::info!("the journal is being written again"),
                _ => {}
            }
            if result.is_ok() {
                self.backlog.lock().pop_front();
                shared.unwritten.fetch_sub(batch.bytes, SeqCst);
            }
            shared.progress.notify_waiters();
            result?;
        }
    }

    async fn prune(&mut self) {
        let pass = async {
            let more = self.store.expire(self.keep).await?;
            Ok::<_, Error>((
                more,
                if more { 0 } else { self.store.trim_calls(self.max_bytes).await? },
            ))
        };
        let (more, trimmed) = pass.await.unwrap_or_else(|error| {
            tracing::warn!("old calls cannot be removed from the journal: {error}");
            (false, 0)
        });
        if trimmed > 0 && !mem::replace(&mut self.warned_of_size, true) {
            tracing::warn!(
                "the journal has reached {}, so its oldest calls go before `journal.keep` is over",
                bytesize::ByteSize(self.max_bytes)
            );
        }
        self.overgrown = more || trimmed > 0;
        self.pruned = Some(Instant::now());
    }
}

/// Also runs when the runtime shuts down under a host that was never told to.
impl Drop for Writer {
    fn drop(&mut self) {
        let shared = &self.shared;
        shared.closed.store(true, SeqCst);
        let mut backlog = self.backlog.lock();
        serialise(shared, &mut backlog);
        while backlog.front().is_some_and(|it| self.store.write_calls_blocking(&it.rows).is_ok()) {
            backlog.pop_front();
        }
        shared.lose(backlog.iter().map(|batch| batch.finished_calls).sum());
        *shared.inbox.lock() = Inbox::default();
        shared.failing.store(true, SeqCst);
        shared.progress.notify_waiters();
    }
}

/// Moves the records in the inbox to the backlog.
fn serialise(shared: &Shared, backlog: &mut VecDeque<Arc<Batch>>) {
    let mut entries = mem::take(&mut shared.inbox.lock().entries).into_iter();
    while entries.len() > 0 {
        let (mut bytes, mut finished_calls) = (0, 0);
        let rows = CallBatch::new(std::iter::from_fn(|| {
            let Entry { record, bytes: more } = (bytes < BATCH_BYTES).then(|| entries.next())??;
            bytes += more;
            finished_calls += u64::from(record.result.is_some());
            Some(record)
        }));
        backlog.push_back(Arc::new(Batch { rows, bytes, finished_calls }));
    }
}
