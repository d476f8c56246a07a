//! The task that keeps a process connected. While it has no session, everything fails at once.

use std::sync::Arc;
use std::time::Duration;

use futures::TryFutureExt;
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::sleep;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::location::Location;
use super::locks::Locks;
use super::pool::Pool;
use super::session::{Proof, Session};
use crate::error::Error;
use crate::store::clock::Clock;

const RECONNECT_EVERY: Duration = Duration::from_millis(250);

pub(super) struct Link {
    pub location: Arc<Location>,
    pub changed: Arc<Notify>,
    pub clock: Clock,
    /// Or why there is none.
    stay: Mutex<Result<Stay, Error>>,
}

/// A session, and what ends with it.
#[derive(Clone)]
pub(super) struct Stay {
    session: Arc<Session>,
    pub locks: Arc<Locks>,
    pub pool: Arc<Pool>,
}

impl Stay {
    async fn begin(session: Arc<Session>) -> Result<Self, Error> {
        let locks = Locks::prepare(session.clone()).await?;
        Ok(Self { locks, pool: Pool::new(session.clone()), session })
    }
}

impl Link {
    /// Connects, and then reconnects whenever needed until the guard is dropped.
    pub async fn establish(location: Location) -> Result<(Arc<Self>, DropGuard), Error> {
        let (location, changed, clock) = (Arc::new(location), Arc::default(), Clock::new(false));
        // A command that only reads works on a server that cannot commit.
        let session = Session::open(&location, &changed, &clock, Proof::Answer).await?;
        let stay = Mutex::new(Ok(Stay::begin(session).await?));
        let link = Arc::new(Self { location, changed, clock, stay });
        let stop = CancellationToken::new();
        tokio::spawn(stop.clone().run_until_cancelled_owned(link.clone().maintain()));
        Ok((link, stop.drop_guard()))
    }

    pub fn stay(&self) -> Result<Stay, Error> {
        self.stay.lock().clone()
    }

    async fn maintain(self: Arc<Self>) {
        let Self { location, changed, clock, .. } = &*self;
        loop {
            match self.stay() {
                Ok(Stay { session, locks, .. }) => {
                    let cause = session.watch(clock, || locks.are_in_use()).await;
                    *self.stay.lock() = Err(location.unavailable(&cause));
                    tracing::warn!(
                        "lost the connection to {}: {cause}; reconnecting",
                        location.name
                    );
                    session.end().await;
                }
                Err(_) => sleep(RECONNECT_EVERY.mul_f64(rand::random_range(0.5..1.5))).await,
            }
            let stay =
                Session::open(location, changed, clock, Proof::Commit).and_then(Stay::begin).await;
            if let Ok(Stay { session, .. }) = &stay {
                tracing::info!("connected to Postgres at {} again", session.server.name);
            }
            *self.stay.lock() = stay.map_err(|error| Error::Unavailable(error.to_string()));
        }
    }
}
