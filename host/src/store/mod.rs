//! Everything that outlives a process, on SQLite or Postgres.
//!
//! A back end only runs transactions and lends locks. The queries are written once, as methods of
//! `dyn Store`, in the SQL that both understand.

mod approvals;
mod bulk;
mod calls;
mod captures;
mod claims;
mod clock;
mod deployments;
mod filter;
mod forget;
mod gc;
mod judging;
mod pauses;
#[cfg(feature = "postgres")]
mod postgres;
mod quota;
mod record;
mod retention;
mod schema;
mod sql;
mod sqlite;
mod state;
mod tallies;
#[cfg(test)]
pub(crate) mod tests;
mod trim;
mod writes;

use std::sync::Arc;

use async_trait::async_trait;
use tokio_util::sync::CancellationToken;

pub(crate) use self::approvals::{Approval, Filed, Filing, Origin, Standing};
pub(crate) use self::bulk::Bulk;
pub(crate) use self::calls::Listing;
pub(crate) use self::captures::Captured;
pub(crate) use self::claims::Claim;
pub(crate) use self::clock::Clock;
pub(crate) use self::deployments::{Change, Commit, Event, Row, StoredVersion};
pub(crate) use self::filter::{Cursor, Filter, Wanted};
pub(crate) use self::forget::{Forgotten, OnBehalf};
pub(crate) use self::judging::{Placed, ScoreGroup};
pub(crate) use self::pauses::{Pause, Tie};
#[cfg(feature = "postgres")]
pub(crate) use self::postgres::copy;
pub(crate) use self::quota::StateUse;
pub(crate) use self::record::Record;
pub(crate) use self::retention::Retention;
use self::sql::{Access, Statement, Transacted};
pub(crate) use self::sqlite::backup;
pub(crate) use self::tallies::Tally;
pub(crate) use self::trim::Trimmed;
pub(crate) use self::writes::Writes;
use crate::bundle::Digest;
use crate::error::Error;

/// Opens the store in a folder, or at a `postgres://` URL. A folder is made by the first write.
pub(crate) async fn open(location: &str) -> Result<Arc<dyn Store>, Error> {
    // No message quotes the location, which may hold a password.
    let fault = match location.split_once("://") {
        #[cfg(feature = "postgres")]
        _ if is_postgres(location) => {
            return Ok(Arc::new(postgres::Postgres::open(location).await?));
        }
        #[cfg(not(feature = "postgres"))]
        _ if is_postgres(location) => "this build lacks the cargo feature `postgres`",
        Some(_) => "its URL is not a postgres:// one",
        // Taking a mistyped URL for a folder would give each replica a store of its own.
        None if ["postgres:", "postgresql:", "dbname=", "host="]
            .iter()
            .any(|it| location.contains(it)) =>
        {
            "write a database as postgres://USER@HOST/DATABASE"
        }
        None => return Ok(Arc::new(sqlite::Sqlite::open(location.into()).await?)),
    };
    Err(Error::Invalid(format!("cannot open the store: {fault}")))
}

pub(crate) fn is_postgres(location: &str) -> bool {
    let scheme = location.trim_start().split_once("://").map(|(scheme, _)| scheme.to_lowercase());
    matches!(scheme.as_deref(), Some("postgres" | "postgresql"))
}

/// What a database has to provide.
#[async_trait]
pub(crate) trait Store: Send + Sync {
    /// Runs the statements as one transaction, which is durable when this returns. If the future
    /// is dropped or fails, as it does past [`Access::deadline`], the transaction may still commit.
    async fn run(&self, access: Access, statements: Arc<[Statement]>) -> Result<Transacted, Error>;

    /// Writes the rows in order, as one transaction of [`Self::run`] would.
    async fn write_bulk(&self, bulk: Arc<Bulk>) -> Result<(), Error>;

    /// The same without a runtime, for when that is shutting down.
    fn write_bulk_blocking(&self, bulk: &Bulk) -> Result<(), Error>;

    /// Takes a lock if it is free, and if nobody holds `unless`. It keeps other processes out; the
    /// caller has to keep the tasks of this one apart.
    async fn try_lock(
        &self,
        key: &Digest,
        exclusive: bool,
        unless: Option<&Digest>,
    ) -> Result<Option<Lease>, Error>;

    /// Resolves once the generation may have moved since it last did. One task at a time asks.
    async fn changed(&self);

    fn clock(&self) -> &Clock;

    /// Makes sure that the clock is right, before something is erased by it.
    async fn set_clock(&self) -> Result<(), Error>;

    /// Returns once each transaction that has begun to write users' data has ended.
    async fn outwait_writers(&self) -> Result<(), Error>;

    /// The bytes in use, if nobody but skillhost looks after the space.
    async fn size(&self) -> Result<Option<u64>, Error>;

    /// The bytes in use, whoever looks after the space.
    async fn footprint(&self) -> Result<u64, Error> {
        Ok(self.size().await?.unwrap_or(0))
    }

    /// Removes what deleted rows have left on the disk.
    async fn scrub(&self) -> Result<(), Error>;
}

/// A lock in the store. Dropping it frees the lock.
pub(crate) struct Lease {
    _guard: Box<dyn Send + Sync>,
    /// Cancelled if the store takes the lock back.
    pub revoked: Option<CancellationToken>,
}
