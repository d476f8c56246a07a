//! Locks as Postgres's advisory locks, which end with their connection.
//!
//! They are only ever tried and never waited for, so any number of calls share the session's.

use std::sync::{Arc, Once};
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, timeout};
use tokio_postgres::{Client, Statement};

use super::connect::{SHARED, SILENT};
use super::session::{Session, TERM};
use crate::bundle::Digest;
use crate::error::Error;
use crate::store::Lease;

/// A server that has just taken over knows nothing of the locks that the last one lent. Their
/// holders stop within a term, and get a second more to unwind.
const GRACE: Duration = TERM.saturating_add(Duration::from_secs(1));
/// Enough to keep the connection busy, and few enough that a ping is never far back in its queue.
const QUESTIONS: usize = 64;
/// A process takes at most one of this many parts of the server's lock table. With that table
/// full, every client of the server fails.
const PARTS: i64 = 4;

/// `$3` is a lock that nobody else may be holding.
const TRY_LOCK: &str =
    "SELECT CASE WHEN NOT COALESCE(pg_try_advisory_xact_lock_shared($3), true) THEN false
                                    WHEN $2 THEN pg_try_advisory_lock($1)
                                    ELSE pg_try_advisory_lock_shared($1) END";
const UNLOCK: &str =
    "SELECT CASE WHEN $2 THEN pg_advisory_unlock($1) ELSE pg_advisory_unlock_shared($1) END";

pub(super) struct Locks {
    session: Arc<Session>,
    try_lock: Statement,
    unlock: Statement,
    /// No lock is lent before this.
    from: Instant,
    questions: Arc<Semaphore>,
    room: Arc<Semaphore>,
    share: usize,
    warned: Once,
}

impl Locks {
    pub async fn prepare(session: Arc<Session>) -> Result<Arc<Self>, Error> {
        let (client, location) = (&session.connection.client, &session.location);
        let questions = futures::future::try_join4(
            client.prepare(TRY_LOCK),
            client.prepare(UNLOCK),
            table_size(client),
            reign(client),
        );
        let answers = timeout(TERM, questions).await.map_err(|_| location.unavailable(SILENT))?;
        let (try_lock, unlock, size, reign) = answers.map_err(|error| location.failed(error))?;
        let share = (size / PARTS) as usize;
        Ok(Arc::new(Self {
            session,
            try_lock,
            unlock,
            from: Instant::now() + GRACE.saturating_sub(reign),
            questions: Arc::new(Semaphore::new(QUESTIONS)),
            room: Arc::new(Semaphore::new(share)),
            share,
            warned: Once::new(),
        }))
    }

    /// Whether any is held or asked for.
    pub fn are_in_use(&self) -> bool {
        self.room.available_permits() < self.share
    }

    pub async fn try_lock(
        self: &Arc<Self>,
        key: &Digest,
        exclusive: bool,
        unless: Option<&Digest>,
    ) -> Result<Option<Lease>, Error> {
        if Instant::now() < self.from {
            return Ok(None);
        }
        let (key, unless) = (number(key), unless.map(number));
        let session = &self.session;
        let ask = async {
            let turn = self.questions.clone().acquire_owned().await;
            // Calls that waited for room could each hold a part of what the others need.
            let room = self.room.clone().try_acquire_owned().map_err(|_| {
                let error = session.location.unavailable(format!(
                    "this host holds {} locks, which is its share; raise max_locks_per_transaction",
                    self.share
                ));
                self.warned.call_once(|| tracing::warn!("{error}"));
                error
            })?;
            // In a task, so that a lock which is granted after the caller has left is freed again.
            let locks = self.clone();
            let asking = tokio::spawn(async move {
                let _turn = turn;
                locks.ask_for(key, exclusive, unless, room).await
            });
            asking
                .await
                .map_err(|_| session.lost())?
                .map_err(|error| session.location.failed(error))
        };
        session.while_up(ask).await
    }

    async fn ask_for(
        self: Arc<Self>,
        key: i64,
        exclusive: bool,
        unless: Option<i64>,
        room: OwnedSemaphorePermit,
    ) -> Result<Option<Lease>, tokio_postgres::Error> {
        let client = &self.session.connection.client;
        let row = client.query_one(&self.try_lock, &[&key, &exclusive, &unless]).await?;
        Ok(row.try_get::<_, bool>(0)?.then(|| Lease {
            revoked: Some(self.session.connection.ended.clone()),
            _guard: Box::new(AdvisoryLock { locks: self, key, exclusive, room: Some(room) }),
        }))
    }
}

async fn table_size(client: &Client) -> Result<i64, tokio_postgres::Error> {
    let size = "SELECT CAST(current_setting('max_locks_per_transaction') AS BIGINT)
                     * CAST(current_setting('max_connections') AS BIGINT)";
    client.query_typed_one(size, &[]).await?.try_get(0)
}

/// For how long, at least, the server has kept the locks that it has.
async fn reign(client: &Client) -> Result<Duration, tokio_postgres::Error> {
    let age = "SELECT CAST(EXTRACT(EPOCH FROM clock_timestamp() - began) * 1000 AS BIGINT)
               FROM reigns WHERE server = pg_postmaster_start_time()";
    let begin = "INSERT INTO reigns VALUES (pg_postmaster_start_time(), clock_timestamp())
                 ON CONFLICT DO NOTHING";
    let known = async {
        let Some(row) = client.query_typed(age, &[]).await?.pop() else {
            return client.batch_execute(begin).await.map(|()| 0);
        };
        row.try_get::<_, i64>(0)
    };
    match known.await {
        Ok(age) => Ok(Duration::from_millis(age.try_into().unwrap_or(0))),
        // A role that may not use the table waits for the whole time.
        Err(error) if error.as_db_error().is_some() => Ok(Duration::ZERO),
        Err(error) => Err(error),
    }
}

/// Two names that share these 64 bits merely wait for each other.
fn number(key: &Digest) -> i64 {
    i64::from_le_bytes(std::array::from_fn(|index| key.0[index]))
}

struct AdvisoryLock {
    locks: Arc<Locks>,
    key: i64,
    exclusive: bool,
    room: Option<OwnedSemaphorePermit>,
}

/// Postgres counts how often a session has taken a lock, so it does not matter if the next call of
/// this process takes it before this one has given it back.
impl Drop for AdvisoryLock {
    fn drop(&mut self) {
        let (locks, key, exclusive) = (self.locks.clone(), self.key, self.exclusive);
        let room = self.room.take();
        self.locks.session.runtime.spawn(async move {
            let (_room, connection) = (room, &locks.session.connection);
            let reply = connection.client.query_one(&locks.unlock, &[&key, &exclusive]).await;
            match reply.and_then(|row| row.try_get(0)) {
                Ok(true) => return,
                Ok(false) => {
                    tracing::error!("Postgres does not know of a lock that it lent: {SHARED}")
                }
                Err(_) => {}
            }
            // The only other way to be sure that the lock is free.
            connection.ended.cancel();
        });
    }
}
