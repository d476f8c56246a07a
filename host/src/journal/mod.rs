//! Puts every call on record, at almost no cost to the call.
//!
//! Records wait in memory for one task, which writes them in batches. While the store works, no
//! record is dropped: callers are slowed down instead. While it does not, records are kept up to a
//! limit, and those beyond it are counted.

mod keeping;
#[cfg(test)]
mod tests;
mod writer;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::SeqCst};

use parking_lot::Mutex;
use tokio::sync::{Notify, oneshot};

pub(crate) use self::keeping::Keeping;
use self::writer::Writer;
use crate::error::Error;
use crate::store::{Bulk, Record, Store, Writes};

/// With this much unwritten, new calls wait. It is some thousands of small calls, which is enough to
/// ride out a slow commit.
const SLOW_DOWN_BYTES: usize = 4 << 20;
/// With this much unwritten and the store down, records are dropped: some twenty minutes of small
/// calls at 100 a second.
const GIVE_UP_BYTES: usize = 64 << 20;
/// Some thousands of small calls: few commits, and none that holds up other writers for long.
const BATCH_BYTES: usize = 1 << 20;
/// The size at which an embedded store loses its oldest calls early: some millions of small ones.
const MAX_BYTES: u64 = 4 << 30;

pub(crate) struct Journal(Arc<Shared>);

impl Journal {
    /// Starts the task that writes records, and removes those that have expired.
    pub fn new(store: Arc<dyn Store>, keeping: Keeping) -> Self {
        let shared = Arc::<Shared>::default();
        tokio::spawn(Writer::new(shared.clone(), store, keeping, MAX_BYTES).run());
        Self(shared)
    }

    /// Waits until the journal has room for another call.
    pub async fn admit(&self) -> Result<(), Error> {
        let shared = &self.0;
        let is_behind =
            || shared.unwritten.load(SeqCst) > SLOW_DOWN_BYTES && !shared.failing.load(SeqCst);
        while is_behind() {
            let progress = shared.progress.notified();
            shared.hurry.notify_one();
            if is_behind() {
                progress.await;
            }
        }
        // A call that is let in now could never be written.
        if shared.closed.load(SeqCst) { Err(stopped()) } else { Ok(()) }
    }

    /// Queues a record and `writes` for one transaction, which concurrent calls share. The future
    /// says how the first attempt went. Further ones are made until one succeeds, and `keep` is
    /// dropped only then.
    pub fn commit(
        &self,
        record: Option<&Record>,
        writes: Writes,
        keep: Option<Keep>,
    ) -> impl Future<Output = Result<(), Error>> + use<> {
        let (done, written) = oneshot::channel();
        let batch = Batch { kept: Vec::from_iter(keep), ..Batch::of(record, writes) };
        self.push(Some(batch), Some(done));
        async { written.await.unwrap_or_else(|_| Err(stopped())) }
    }

    /// Queues the record of a finished call, which replaces the one that it began with.
    pub fn record(&self, record: &Record, writes: Writes) {
        self.push(Some(Batch::of(Some(record), writes)), None);
    }

    /// Waits until everything queued so far is in the store.
    pub async fn flush(&self) -> Result<(), Error> {
        let (done, written) = oneshot::channel();
        self.push(None, Some(done));
        written.await.unwrap_or_else(|_| Err(stopped()))
    }

    /// How many finished calls this process has given up on recording.
    pub fn lost(&self) -> u64 {
        self.0.lost.load(SeqCst)
    }

    /// Whether the store refused the latest write.
    pub fn is_stalled(&self) -> bool {
        self.0.failing.load(SeqCst)
    }

    fn push(&self, row: Option<Batch>, waiter: Option<Waiter>) {
        let shared = &self.0;
        let hurry = waiter.is_some();
        let mut inbox = shared.inbox.lock();
        let closed = shared.closed.load(SeqCst);
        let full = shared.failing.load(SeqCst) && shared.unwritten.load(SeqCst) > GIVE_UP_BYTES;
        let was_empty = inbox.batches.is_empty();
        match row {
            // No call gets a key while the store is down, so few can have one to settle.
            Some(row) if closed || full && row.kept.is_empty() => {
                drop(inbox);
                if let Some(waiter) = waiter {
                    let message = "the journal is full, because the store is out of reach";
                    let _ = waiter.send(Err(Error::Unavailable(message.to_owned())));
                }
                return shared.lose(row.finished_calls);
            }
            Some(row) => {
                shared.unwritten.fetch_add(row.rows.bytes(), SeqCst);
                inbox.add(row);
            }
            None => {}
        }
        inbox.waiters.extend(waiter.filter(|_| !closed));
        drop(inbox);
        if was_empty || hurry {
            shared.arrived.notify_one();
        }
        if hurry {
            shared.hurry.notify_one();
        }
    }
}

impl Drop for Journal {
    fn drop(&mut self) {
        self.0.closed.store(true, SeqCst);
        self.0.arrived.notify_one();
        self.0.hurry.notify_one();
    }
}

fn stopped() -> Error {
    Error::Unavailable("the runtime that this host was built in has shut down".to_owned())
}

/// What callers and the writer both see.
#[derive(Default)]
struct Shared {
    inbox: Mutex<Inbox>,
    /// The bytes of all records that are not yet in the store.
    unwritten: AtomicUsize,
    /// The last write failed.
    failing: AtomicBool,
    closed: AtomicBool,
    lost: AtomicU64,
    /// The inbox is no longer empty.
    arrived: Notify,
    /// Someone is waiting for the writer.
    hurry: Notify,
    /// `unwritten` has fallen, or `failing` has been set.
    progress: Notify,
}

impl Shared {
    fn lose(&self, calls: u64) {
        let before = self.lost.fetch_add(calls, SeqCst);
        // At each power of ten, so that an outage does not flood the log.
        if (before + calls).checked_ilog10() != before.checked_ilog10() {
            tracing::error!(lost = before + calls, "calls are missing from the journal");
        }
    }
}

#[derive(Default)]
struct Inbox {
    batches: Vec<Batch>,
    waiters: Vec<Waiter>,
}

impl Inbox {
    fn add(&mut self, row: Batch) {
        match self.batches.last_mut().filter(|last| last.rows.bytes() < BATCH_BYTES) {
            Some(last) => {
                last.rows.append(row.rows);
                last.kept.extend(row.kept);
                last.finished_calls += row.finished_calls;
            }
            None => self.batches.push(row),
        }
    }
}

/// Records that share a commit. Writing them twice does no harm.
struct Batch<Rows = Bulk> {
    rows: Rows,
    kept: Vec<Keep>,
    finished_calls: u64,
}

impl Batch {
    fn of(record: Option<&Record>, writes: Writes) -> Self {
        let rows = record.map(Record::to_row).unwrap_or_default().with(writes);
        let finished_calls = record.is_some_and(|record| record.result.is_some()).into();
        Self { rows, kept: Vec::new(), finished_calls }
    }
}

/// Locks that must outlast a write.
pub(crate) type Keep = Box<dyn Send + Sync>;

/// Is told when all that was queued before it is written, or cannot be.
type Waiter = oneshot::Sender<Result<(), Error>>;
