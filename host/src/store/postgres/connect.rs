//! Finding the primary, and making sure that a connection to it is a session of its own.

use std::sync::Arc;
use std::time::Duration;

use rand::seq::SliceRandom;
use tokio::sync::Notify;
use tokio::time::timeout;
use tokio_postgres::config::{LoadBalanceHosts, SslMode};
use tokio_postgres::error::SqlState;
use tokio_postgres::{AsyncMessage, Client};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::location::{Location, Server, describe};
use crate::error::Error;

pub(super) const SILENT: &str = "it does not answer in time";
pub(super) const SHARED: &str = "a pooler in transaction or statement mode shares its sessions, so \
                                 locks would keep nothing apart; connect directly, or in session mode";
/// A server that can hear a request to cancel does so in a few round trips.
pub(super) const CANCEL_TIMEOUT: Duration = Duration::from_millis(500);

/// Dropping it closes the socket, whatever is still unanswered.
pub(super) struct Connection {
    pub client: Client,
    /// Cancelled when the connection ends. Cancelling it ends the connection.
    pub ended: CancellationToken,
    _close: DropGuard,
}

/// Connects to the first server that will do.
pub(super) async fn find(
    location: &Location,
    notified: &Arc<Notify>,
) -> Result<(Server, Connection), Error> {
    let mut servers = location.servers.clone();
    if location.order == LoadBalanceHosts::Random {
        servers.shuffle(&mut rand::rng());
    }
    let mut causes = Vec::new();
    for mut server in servers {
        let cause = match timeout(server.patience(), server.reach(notified)).await {
            Ok(Ok(connection)) => return Ok((server, connection)),
            Ok(Err(cause)) => cause,
            Err(_) => SILENT.to_owned(),
        };
        let is_alone = location.servers.len() == 1;
        causes.push(if is_alone { cause } else { format!("{}: {cause}", server.name) });
    }
    Err(location.unavailable(causes.join("; ")))
}

impl Server {
    /// For connecting, TLS and logging in together.
    pub fn patience(&self) -> Duration {
        self.config.get_connect_timeout().copied().unwrap_or_default()
    }

    /// A backend that waits for a standby does not notice that its client has gone. Without this,
    /// each one that is given up on would stay, until Postgres had no connections left.
    pub async fn cancel(&self, client: &Client) {
        _ = timeout(CANCEL_TIMEOUT, client.cancel_token().cancel_query(self.tls.clone())).await;
    }

    async fn reach(&mut self, notified: &Arc<Notify>) -> Result<Connection, String> {
        let failed = |error| describe(&error);
        let (first, second) = match self.connect_twice(notified).await {
            // As libpq does, for a server whose rules let this client in only without TLS.
            Err(error)
                if self.config.get_ssl_mode() == SslMode::Prefer
                    && error.code() == Some(&SqlState::INVALID_AUTHORIZATION_SPECIFICATION) =>
            {
                self.config.ssl_mode(SslMode::Disable);
                self.connect_twice(notified).await.map_err(|_| failed(error))?
            }
            other => other.map_err(failed)?,
        };
        // A pooler that lends the backend used last gives both the same one. A pooler that lends
        // them in turn gives one connection several.
        let (ours, theirs) = (backend(&first.client), backend(&second.client));
        let (ours, theirs) = (ours.await.map_err(failed)?, theirs.await.map_err(failed)?);
        for (connection, expected) in [(&second, theirs), (&first, ours), (&first, ours)] {
            if ours == theirs || backend(&connection.client).await.map_err(failed)? != expected {
                return Err(SHARED.to_owned());
            }
        }
        second.close();
        Ok(first)
    }

    async fn connect_twice(
        &self,
        notified: &Arc<Notify>,
    ) -> Result<(Connection, Connection), tokio_postgres::Error> {
        futures::try_join!(self.connect(notified.clone()), self.connect(Arc::default()))
    }

    async fn connect(&self, notified: Arc<Notify>) -> Result<Connection, tokio_postgres::Error> {
        let (client, mut connection) = self.config.connect(self.tls.clone()).await?;
        let ended = CancellationToken::new();
        let ending = ended.clone().drop_guard();
        tokio::spawn(ended.clone().run_until_cancelled_owned(async move {
            let _ending = ending;
            while let Some(message) = std::future::poll_fn(|cx| connection.poll_message(cx)).await {
                match message {
                    Ok(AsyncMessage::Notification(_)) => notified.notify_one(),
                    Ok(_) => {}
                    Err(error) => return tracing::debug!("Postgres: {}", describe(&error)),
                }
            }
        }));
        Ok(Connection { client, _close: ended.clone().drop_guard(), ended })
    }
}

impl Connection {
    /// Says goodbye first, which keeps the server's log quiet. Only for one that awaits no answer.
    fn close(self) {
        self._close.disarm();
    }
}

/// The id of the server's process that answers.
pub(super) async fn backend(client: &Client) -> Result<i32, tokio_postgres::Error> {
    client.query_typed_one("SELECT pg_backend_pid()", &[]).await?.try_get(0)
}
