//! The one connection that holds a process's locks, and tells whether its server is up.
//!
//! Invariant: a session with locks ends at most [`TERM`] after it last asked a question that was
//! answered. So no call keeps a lock longer than that on a server that has gone.

use std::sync::Arc;
use std::time::Duration;

use tokio::runtime::Handle;
use tokio::sync::Notify;
use tokio::time::{Instant, timeout, timeout_at};
use tokio_postgres::Client;
use tokio_postgres::config::TargetSessionAttrs;

use super::connect::{self, Connection, SHARED, SILENT};
use super::location::{Location, Server, describe};
use super::setup;
use crate::error::Error;
use crate::store::clock::{Clock, uptime};
use crate::store::sql::Access;

/// Well under the time after which the server frees a silent replica's locks.
pub(super) const TERM: Duration = Duration::from_secs(6);
const PING_EVERY: Duration = Duration::from_secs(1);
const LOST: &str = "the connection was lost";

/// What a server has to do, to count as up.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Proof {
    Answer,
    /// One that waits for a standby or a disk still answers questions.
    Commit,
}

pub(super) struct Session {
    pub location: Arc<Location>,
    pub server: Server,
    pub connection: Connection,
    /// A transaction is slow, so the next ping asks for a commit.
    pub doubt: Notify,
    /// A lock or a loan may be dropped on any thread.
    pub runtime: Handle,
    backend: i32,
}

impl Session {
    pub async fn open(
        location: &Arc<Location>,
        changed: &Arc<Notify>,
        clock: &Clock,
        proof: Proof,
    ) -> Result<Arc<Self>, Error> {
        let (server, connection) = connect::find(location, changed).await?;
        let client = &connection.client;
        let failed = |error| location.failed(error);
        let look = async {
            setup::configure(client).await.map_err(failed)?;
            setup::is_current(client, location).await
        };
        let prepare = async {
            if proof == Proof::Commit {
                commit(client).await.map_err(failed)?;
            }
            let listen = client.batch_execute("LISTEN skillhost");
            futures::try_join!(ask(client, clock), listen).map(|it| it.0.backend).map_err(failed)
        };
        if !step(location, &server, client, TERM, look).await? {
            let migrate = setup::migrate(client, location);
            step(location, &server, client, Access::Sweep.deadline(), migrate).await?;
        }
        let backend = step(location, &server, client, TERM, prepare).await?;
        let (location, doubt, runtime) = (location.clone(), Notify::new(), Handle::current());
        Ok(Arc::new(Self { location, server, connection, doubt, runtime, backend }))
    }

    /// Gives up on `work` if the session ends.
    pub async fn while_up<T>(
        &self,
        work: impl Future<Output = Result<T, Error>>,
    ) -> Result<T, Error> {
        self.connection.ended.run_until_cancelled(work).await.unwrap_or_else(|| Err(self.lost()))
    }

    pub fn lost(&self) -> Error {
        self.location.unavailable(LOST)
    }

    /// Returns when the server no longer counts as up, and says why.
    pub async fn watch(&self, clock: &Clock, has_locks: impl Fn() -> bool) -> String {
        let pings = async {
            let mut confirmed = Instant::now();
            loop {
                let doubt = timeout_at(confirmed + PING_EVERY, self.doubt.notified()).await;
                let proof = if doubt.is_ok() { Proof::Commit } else { Proof::Answer };
                let asked = Instant::now();
                // A process that was itself held up has no quarrel with the server.
                let since = if has_locks() { confirmed } else { asked };
                match timeout_at(since + TERM, self.ping(clock, proof)).await {
                    Ok(Ok(())) => confirmed = asked,
                    Ok(Err(cause)) => return cause,
                    Err(_) if proof == Proof::Commit => return "it does not commit".to_owned(),
                    Err(_) => return SILENT.to_owned(),
                }
                // However many transactions are slow, locks get most of the connection's time.
                if proof == Proof::Commit {
                    tokio::time::sleep_until(asked + PING_EVERY).await;
                }
            }
        };
        self.connection.ended.run_until_cancelled(pings).await.unwrap_or_else(|| LOST.to_owned())
    }

    /// Revokes the locks, and leaves nothing waiting in the server.
    pub async fn end(&self) {
        self.connection.ended.cancel();
        self.server.cancel(&self.connection.client).await;
    }

    async fn ping(&self, clock: &Clock, proof: Proof) -> Result<(), String> {
        let client = &self.connection.client;
        if proof == Proof::Commit {
            commit(client).await.map_err(|error| describe(&error))?;
        }
        let answer = ask(client, clock).await.map_err(|error| describe(&error))?;
        let must_write =
            self.server.config.get_target_session_attrs() == TargetSessionAttrs::ReadWrite;
        if answer.backend != self.backend {
            Err(SHARED.to_owned())
        } else if must_write && answer.is_read_only {
            Err("it no longer allows writes".to_owned())
        } else {
            Ok(())
        }
    }
}

/// Bounds one step of opening a session.
async fn step<T>(
    location: &Location,
    server: &Server,
    client: &Client,
    deadline: Duration,
    work: impl Future<Output = Result<T, Error>>,
) -> Result<T, Error> {
    let Ok(result) = timeout(deadline, work).await else {
        server.cancel(client).await;
        return Err(location.unavailable(SILENT));
    };
    result
}

/// Writes a row as it is. A refusal, as to a role that only reads, shows as well that nothing hangs.
async fn commit(client: &Client) -> Result<(), tokio_postgres::Error> {
    match client.batch_execute("UPDATE schema_version SET value = value").await {
        Err(error) if error.as_db_error().is_none() => Err(error),
        _ => Ok(()),
    }
}

struct Answer {
    backend: i32,
    is_read_only: bool,
}

/// Also sets the clock. The server read its own at some moment between the question and the answer.
async fn ask(client: &Client, clock: &Clock) -> Result<Answer, tokio_postgres::Error> {
    let question = "SELECT CAST(EXTRACT(EPOCH FROM clock_timestamp()) * 1000000 AS BIGINT),
                           pg_backend_pid(), current_setting('transaction_read_only') = 'on'";
    let asked = uptime();
    let row = client.query_typed_one(question, &[]).await?;
    let time: i64 = row.try_get(0)?;
    clock.confine(time - uptime(), time - asked);
    Ok(Answer { backend: row.try_get(1)?, is_read_only: row.try_get(2)? })
}
