//! The connections that run transactions.
//!
//! Invariant: a connection goes back to the pool only once it has answered all that it was asked.

use std::sync::Arc;
use std::time::Duration;

use deadpool_postgres::{Client, Hook, HookError, Manager, PoolError};
use tokio::time::timeout;

use super::connect::{CANCEL_TIMEOUT, SILENT};
use super::session::Session;
use super::setup;
use crate::error::Error;
use crate::store::sql::Access;

/// With the session, ten replicas fit in the 100 connections that Postgres allows by default.
const SIZE: usize = 8;
/// A transaction that takes this long may be the first sign of a server that cannot commit.
const SLOW: Duration = Duration::from_secs(1);

/// It ends with its session, so that locks and rows are always on one server.
pub(super) struct Pool {
    session: Arc<Session>,
    clients: deadpool_postgres::Pool,
}

/// The server may yet do what it was asked.
pub(super) struct Unanswered(Error);

impl From<Unanswered> for Error {
    fn from(Unanswered(error): Unanswered) -> Self {
        error
    }
}

impl Pool {
    pub fn new(session: Arc<Session>) -> Arc<Self> {
        let manager = Manager::new(session.server.config.clone(), session.server.tls.clone());
        let clients = deadpool_postgres::Pool::builder(manager)
            .max_size(SIZE)
            .post_create(Hook::async_fn(|client, _| {
                Box::pin(async move { setup::configure(client).await.map_err(HookError::Backend) })
            }))
            .build()
            .expect("a pool without timeouts of its own needs no runtime");
        Arc::new(Self { session, clients })
    }

    /// The wait has a deadline of its own, so that a queue does not cut commits short.
    pub async fn lend(self: &Arc<Self>) -> Result<Loan, Error> {
        let patience = self.session.server.patience().max(Access::Write.deadline());
        let wait = async {
            match timeout(patience, self.clients.get()).await {
                Ok(Ok(client)) => Ok(client),
                Ok(Err(PoolError::Backend(error))) => Err(self.session.location.failed(error)),
                Ok(Err(other)) => Err(self.session.location.unavailable(other)),
                Err(_) => Err(self.session.location.unavailable("no connection came free in time")),
            }
        };
        Ok(Loan { client: Some(self.session.while_up(wait).await?), pool: self.clone() })
    }

    /// Waits for the server's answer, until `deadline` or the end of the session.
    pub async fn within<T>(
        &self,
        deadline: Duration,
        work: impl Future<Output = Result<T, tokio_postgres::Error>>,
    ) -> Result<Result<T, Error>, Unanswered> {
        let wait = async {
            let mut work = std::pin::pin!(work);
            // The doubt is raised anew, since a commit may begin to hang at any point.
            for _ in 0..deadline.as_millis().div_ceil(SLOW.as_millis()) {
                match timeout(SLOW, &mut work).await {
                    Ok(answer) => {
                        return Ok(answer.map_err(|error| self.session.location.failed(error)));
                    }
                    Err(_) => self.session.doubt.notify_one(),
                }
            }
            Err(self.session.location.unavailable(SILENT))
        };
        self.session.while_up(wait).await.map_err(Unanswered)
    }

    /// Waits a moment for the server to stop, so that a write which undoes this one comes after it.
    async fn discard(&self, client: Client) {
        self.session.server.cancel(&client).await;
        _ = timeout(CANCEL_TIMEOUT, client.batch_execute("")).await;
        drop(Client::take(client));
        // Whatever silenced it has probably silenced the idle ones too.
        self.clients.retain(|_, _| false);
    }
}

pub(super) struct Loan {
    /// Taken only as the loan ends.
    client: Option<Client>,
    pool: Arc<Pool>,
}

impl Loan {
    pub fn client(&mut self) -> &mut Client {
        self.client.as_mut().expect("the loan has not ended")
    }

    pub async fn give_back<T>(
        mut self,
        result: Result<Result<T, Error>, Unanswered>,
    ) -> Result<T, Error> {
        if let Some(client) = self.client.take().filter(|_| result.is_err()) {
            // In a task, which goes on if the caller leaves.
            let pool = self.pool.clone();
            _ = tokio::spawn(async move { pool.discard(client).await }).await;
        }
        result?
    }
}

/// The caller has left, perhaps in the middle of a commit.
impl Drop for Loan {
    fn drop(&mut self) {
        let Some(client) = self.client.take() else { return };
        let pool = self.pool.clone();
        self.pool.session.runtime.spawn(async move {
            if pool.within(Access::Write.deadline(), client.batch_execute("")).await.is_err() {
                pool.discard(client).await;
            }
        });
    }
}
