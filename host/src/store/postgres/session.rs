//! The one connection that holds a process's locks, and the task that keeps it alive.
//!
//! Locks are Postgres's advisory locks, which end with their connection. They are only ever tried
//! and never waited for, so any number of calls can share it.

use std::sync::Arc;
use std::time::Duration;

use deadpool_postgres::Pool;
use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};
use tokio_postgres::{AsyncMessage, Client, Statement};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::location::{Location, describe};
use super::setup;
use crate::bundle::Digest;
use crate::error::Error;
use crate::store::Lease;
use crate::store::clock::{Clock, uptime};

/// Long enough for a sleeping serverless database to wake.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const RECONNECT_EVERY: Duration = Duration::from_millis(250);
/// Together, these two are well under the time after which the server frees a silent replica's locks.
const PING_EVERY: Duration = Duration::from_secs(1);
const PING_TIMEOUT: Duration = Duration::from_secs(5);

/// `$3` is a lock that nobody else may be holding.
const TRY_LOCK: &str =
    "SELECT CASE WHEN NOT COALESCE(pg_try_advisory_xact_lock_shared($3), true) THEN false
                                    WHEN $2 THEN pg_try_advisory_lock($1)
                                    ELSE pg_try_advisory_lock_shared($1) END";
const UNLOCK: &str =
    "SELECT CASE WHEN $2 THEN pg_advisory_unlock($1) ELSE pg_advisory_unlock_shared($1) END";

/// All of a process's connections.
pub(super) struct Link {
    pub location: Location,
    pub pool: Pool,
    pub changed: Arc<Notify>,
    pub clock: Clock,
    /// Or why there is none.
    session: Mutex<Result<Arc<Session>, Error>>,
}

impl Link {
    /// Connects, and then reconnects whenever needed until the guard is dropped.
    pub async fn establish(
        location: Location,
        pool: Pool,
    ) -> Result<(Arc<Self>, DropGuard), Error> {
        let changed = Arc::<Notify>::default();
        let clock = Clock::new(false);
        let session = Mutex::new(Ok(Session::connect(&location, &changed, &clock).await?));
        let link = Arc::new(Self { location, pool, changed, clock, session });
        let stop = CancellationToken::new();
        tokio::spawn(stop.clone().run_until_cancelled_owned(link.clone().maintain()));
        Ok((link, stop.drop_guard()))
    }

    pub fn session(&self) -> Result<Arc<Session>, Error> {
        self.session.lock().clone()
    }

    /// Gives up on `work` if the session ends, so that nothing waits on a server that has hung.
    pub async fn while_up<T>(
        &self,
        session: &Session,
        work: impl Future<Output = Result<T, Error>>,
    ) -> Result<T, Error> {
        session.ended.run_until_cancelled(work).await.unwrap_or_else(|| Err(self.lost()))
    }

    pub async fn try_lock(
        &self,
        key: &Digest,
        exclusive: bool,
        unless: Option<&Digest>,
    ) -> Result<Option<Lease>, Error> {
        let session = self.session()?;
        // In a task, so that a lock which is granted after the caller has left is freed again.
        let asking =
            tokio::spawn(session.clone().try_lock(number(key), exclusive, unless.map(number)));
        let answer =
            async { asking.await.map_err(|_| self.lost())?.map_err(|it| self.location.failed(it)) };
        self.while_up(&session, answer).await
    }

    async fn maintain(self: Arc<Self>) {
        loop {
            match self.session() {
                Ok(session) => {
                    session.ended.run_until_cancelled(session.ping(&self.clock)).await;
                    session.ended.cancel();
                    *self.session.lock() = Err(self.lost());
                    tracing::warn!("lost the connection to {}; reconnecting", self.location.name);
                }
                Err(_) => sleep(RECONNECT_EVERY.mul_f64(rand::random_range(0.5..1.5))).await,
            }
            let session = Session::connect(&self.location, &self.changed, &self.clock).await;
            if session.is_ok() {
                // The pool's connections are as old as the one that failed.
                self.pool.retain(|_, _| false);
                tracing::info!("connected to {} again", self.location.name);
            }
            *self.session.lock() = session.map_err(|error| Error::Unavailable(error.to_string()));
        }
    }

    fn lost(&self) -> Error {
        self.location.unavailable("the connection was lost")
    }
}

pub(super) struct Session {
    client: Client,
    try_lock: Statement,
    unlock: Statement,
    /// Cancelled when the connection ends. Cancelling it ends the connection.
    ended: CancellationToken,
    /// A lock may be dropped on any thread.
    runtime: Handle,
}

impl Session {
    async fn connect(
        location: &Location,
        changed: &Arc<Notify>,
        clock: &Clock,
    ) -> Result<Arc<Self>, Error> {
        let failed = |error| location.failed(error);
        let patience =
            location.config.get_connect_timeout().copied().unwrap_or_default().max(CONNECT_TIMEOUT);
        let (client, mut connection) =
            timeout(patience, location.config.connect(location.tls.clone()))
                .await
                .map_err(|_| location.unavailable("it does not answer"))?
                .map_err(failed)?;

        let (ended, changed) = (CancellationToken::new(), changed.clone());
        let ending = ended.clone().drop_guard();
        tokio::spawn(ended.clone().run_until_cancelled_owned(async move {
            let _ending = ending;
            while let Some(message) = std::future::poll_fn(|cx| connection.poll_message(cx)).await {
                match message {
                    Ok(AsyncMessage::Notification(_)) => changed.notify_one(),
                    Ok(_) => {}
                    Err(error) => return tracing::debug!("Postgres: {}", describe(&error)),
                }
            }
        }));

        setup::configure(&client).await.map_err(failed)?;
        setup::migrate(&client, location).await?;
        let (try_lock, unlock, (), ()) = futures::try_join!(
            client.prepare(TRY_LOCK),
            client.prepare(UNLOCK),
            client.batch_execute("LISTEN skillhost"),
            set_clock(&client, clock),
        )
        .map_err(failed)?;
        Ok(Arc::new(Self { client, try_lock, unlock, ended, runtime: Handle::current() }))
    }

    /// Returns when the server no longer answers.
    async fn ping(&self, clock: &Clock) {
        loop {
            sleep(PING_EVERY).await;
            if !matches!(timeout(PING_TIMEOUT, set_clock(&self.client, clock)).await, Ok(Ok(()))) {
                return;
            }
        }
    }

    async fn try_lock(
        self: Arc<Self>,
        key: i64,
        exclusive: bool,
        unless: Option<i64>,
    ) -> Result<Option<Lease>, tokio_postgres::Error> {
        let row = self.client.query_one(&self.try_lock, &[&key, &exclusive, &unless]).await?;
        Ok(row.try_get::<_, bool>(0)?.then(|| Lease {
            revoked: Some(self.ended.clone()),
            _guard: Box::new(AdvisoryLock { session: self, key, exclusive }),
        }))
    }
}

/// The server read its clock at some moment between the question and the answer.
async fn set_clock(client: &Client, clock: &Clock) -> Result<(), tokio_postgres::Error> {
    let ask = "SELECT CAST(EXTRACT(EPOCH FROM clock_timestamp()) * 1000000 AS BIGINT)";
    let asked = uptime();
    let time: i64 = client.query_typed_one(ask, &[]).await?.try_get(0)?;
    clock.confine(time - uptime(), time - asked);
    Ok(())
}

/// Two names that share these 64 bits merely wait for each other.
fn number(key: &Digest) -> i64 {
    i64::from_le_bytes(std::array::from_fn(|index| key.0[index]))
}

struct AdvisoryLock {
    session: Arc<Session>,
    key: i64,
    exclusive: bool,
}

/// Postgres counts how often a session has taken a lock, so it does not matter if the next call of
/// this process takes it before this one has given it back.
impl Drop for AdvisoryLock {
    fn drop(&mut self) {
        let (session, key, exclusive) = (self.session.clone(), self.key, self.exclusive);
        self.session.runtime.spawn(async move {
            let reply = session.client.query_one(&session.unlock, &[&key, &exclusive]).await;
            match reply.and_then(|row| row.try_get(0)) {
                Ok(true) => return,
                Ok(false) => tracing::error!(
                    "Postgres does not know of a lock that it gave us, so locks keep nothing apart; \
                     connect directly, or through a pooler in session mode"
                ),
                Err(_) => {}
            }
            // The only other way to be sure that the lock is free.
            session.ended.cancel();
        });
    }
}
