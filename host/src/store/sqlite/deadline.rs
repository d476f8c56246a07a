//! One deadline for a transaction's place in the queue, its wait for other processes, and its work.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rusqlite::{Connection, InterruptHandle};
use tokio::time::{Instant, timeout_at};

use super::{BUSY_TIMEOUT, Sqlite};
use crate::error::Error;
use crate::store::sql::Access;

/// Lets SQLite give up first, since it can say why.
const LEEWAY: Duration = Duration::from_secs(1);

impl Sqlite {
    /// [`Self::with`], but it answers even if the disk does not. A write that is given up on keeps
    /// its turn until it ends, so no later one of this process overtakes it.
    pub(super) async fn in_time<T: Send + 'static>(
        &self,
        access: Access,
        work: impl FnOnce(&mut Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<Option<T>, Error> {
        let deadline = Instant::now() + access.deadline().max(BUSY_TIMEOUT);
        // Set only while the connection is this transaction's.
        let running = Arc::new(Mutex::new(None::<InterruptHandle>));
        let slot = running.clone();
        let bounded = move |db: &mut Connection| {
            db.busy_timeout(deadline.saturating_duration_since(Instant::now()).min(BUSY_TIMEOUT))?;
            *slot.lock() = Some(db.get_interrupt_handle());
            let result = work(db);
            *slot.lock() = None;
            db.busy_timeout(BUSY_TIMEOUT).and(result)
        };
        timeout_at(deadline + LEEWAY, self.with(access, bounded)).await.unwrap_or_else(|_| {
            if let Some(statement) = &*running.lock() {
                statement.interrupt();
            }
            Err(self.database.unavailable("it does not answer in time"))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The clock is moved by hand, since it stands still while a thread is at work.
    #[tokio::test(start_paused = true)]
    async fn endless_work_and_all_that_queues_behind_it_end_at_one_deadline() {
        let folder = tempfile::tempdir().unwrap();
        let store = Sqlite::open(folder.path().into()).await.unwrap();
        let (began, has_begun) = tokio::sync::oneshot::channel();
        let endless = store.in_time(Access::Write, move |db| {
            let text =
                "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT i FROM n";
            let (mut statement, mut began) = (db.prepare(text)?, Some(began));
            let mut rows = statement.query([])?;
            while rows.next()?.is_some() {
                began.take().map(|began| began.send(()));
            }
            Ok(())
        });
        let queued =
            futures::future::join_all((0..3).map(|_| store.in_time(Access::Write, |_| Ok(()))));
        let pass_time = async {
            has_begun.await.unwrap();
            tokio::time::advance(BUSY_TIMEOUT + 2 * LEEWAY).await;
        };
        let (queued, endless, ()) = {
            let mut endless = std::pin::pin!(endless);
            assert!(futures::poll!(&mut endless).is_pending());
            tokio::join!(biased; queued, endless, pass_time)
        };
        for result in queued.into_iter().chain([endless]) {
            assert!(result.unwrap_err().to_string().contains("does not answer in time"));
        }
        let after = store.in_time(Access::Write, |db| db.execute_batch("DELETE FROM state")).await;
        assert_eq!(after.unwrap(), Some(()));
    }
}
