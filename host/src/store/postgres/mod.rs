//! The store that replicas share.
//!
//! Queries go through a pool. One more connection, the session, holds this process's locks, hears
//! of changes, and tells whether Postgres is up: without it, everything fails at once.

mod connect;
mod copy;
mod link;
mod location;
mod locks;
mod passfile;
mod pool;
mod session;
mod settings;
mod setup;
mod tls;
mod verifier;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::{Bytes, BytesMut};
use deadpool_postgres::GenericClient;
use futures::TryStreamExt;
use futures::stream::FuturesOrdered;
use tokio_postgres::types::{IsNull, ToSql, Type, to_sql_checked};
use tokio_util::sync::DropGuard;

pub(crate) use self::copy::copy;
use self::link::Link;
use self::location::Location;
use super::sql::{Access, Cell, Cells, Reply, Statement, Transacted};
use super::{Bulk, Clock, Lease, Store};
use crate::bundle::Digest;
use crate::error::Error;

/// A transaction gets a second more for each this many bytes that it sends: a slow link's worth.
const BYTES_A_SECOND: usize = 512 << 10;
/// For a notification that was sent while the session was down, or never, as after a restore.
const POLL_EVERY: Duration = Duration::from_millis(500);

pub(super) struct Postgres {
    link: Arc<Link>,
    _disconnect: DropGuard,
}

impl Postgres {
    pub async fn open(url: &str) -> Result<Self, Error> {
        let location = Location::parse(url, &|name| std::env::var(name).ok())?;
        let (link, disconnect) = Link::establish(location).await?;
        Ok(Self { link, _disconnect: disconnect })
    }
}

#[async_trait]
impl Store for Postgres {
    async fn run(&self, access: Access, statements: Arc<[Statement]>) -> Result<Transacted, Error> {
        let bytes: usize = statements.iter().flat_map(|it| &it.values).map(size).sum();
        let deadline = access.deadline() + Duration::from_secs((bytes / BYTES_A_SECOND) as u64);
        let pool = self.link.stay()?.pool;
        let mut loan = pool.lend().await?;
        let result = pool.within(deadline, transact(loan.client(), &statements)).await;
        loan.give_back(result).await
    }

    async fn write_bulk(&self, bulk: Arc<Bulk>) -> Result<(), Error> {
        self.run(Access::Write, bulk.statements().collect()).await.map(drop)
    }

    fn write_bulk_blocking(&self, _: &Bulk) -> Result<(), Error> {
        Err(self.link.location.unavailable("the host was not shut down before its runtime"))
    }

    async fn try_lock(
        &self,
        key: &Digest,
        exclusive: bool,
        unless: Option<&Digest>,
    ) -> Result<Option<Lease>, Error> {
        self.link.stay()?.locks.try_lock(key, exclusive, unless).await
    }

    async fn changed(&self) {
        _ = tokio::time::timeout(POLL_EVERY, self.link.changed.notified()).await;
    }

    fn clock(&self) -> &Clock {
        &self.link.clock
    }

    /// Each ping sets it.
    async fn set_clock(&self) -> Result<(), Error> {
        Ok(())
    }

    /// One table at a time, so that it cannot deadlock with a writer of several.
    async fn outwait_writers(&self) -> Result<(), Error> {
        for table in ["calls", "state", "claims", "approvals"] {
            let lock = format!("DO 'BEGIN LOCK {table} IN SHARE MODE; END'");
            self.run(Access::Amend, [Statement::new(lock, vec![])].into()).await?;
        }
        Ok(())
    }

    async fn size(&self) -> Result<Option<u64>, Error> {
        Ok(None)
    }

    async fn footprint(&self) -> Result<u64, Error> {
        let text = "SELECT CAST(SUM(pg_total_relation_size(oid)) AS BIGINT) FROM pg_class
                    WHERE relnamespace = to_regnamespace('skillhost') AND relkind = 'r'";
        let reply = (self as &dyn Store).read(Statement::new(text, vec![])).await?;
        Ok(reply.first(Cells::count)?.unwrap_or(0))
    }

    /// Frees the rows for reuse. Postgres cannot be made to overwrite them, or its log.
    async fn scrub(&self) -> Result<(), Error> {
        let vacuum =
            "VACUUM (SKIP_LOCKED) calls, state, claims, approvals, denials, filings, pauses";
        let vacuum = Statement::new(vacuum, vec![]);
        self.run(Access::Sweep, [vacuum].into()).await.map(drop)
    }
}

async fn transact(
    client: &mut deadpool_postgres::Client,
    statements: &[Statement],
) -> Result<Transacted, tokio_postgres::Error> {
    if let [Statement { required: false, .. }] = statements {
        return pipeline(client, statements).await.map(Transacted::Committed);
    }
    let transaction = client.transaction().await?;
    let mut replies = Vec::with_capacity(statements.len());
    for run in statements.split_inclusive(|statement| statement.required) {
        replies.extend(pipeline(&transaction, run).await?);
        let last = replies.len() - 1;
        if statements[last].required && replies[last].changed == 0 {
            return Ok(Transacted::RolledBack(last));
        }
    }
    transaction.commit().await?;
    Ok(Transacted::Committed(replies))
}

/// Runs the statements in order, in one round trip.
async fn pipeline(
    client: &impl GenericClient,
    statements: &[Statement],
) -> Result<Vec<Reply>, tokio_postgres::Error> {
    // Each is sent when it is first polled, which is in the order of pushing.
    let mut replies = FuturesOrdered::new();
    for alike in statements.chunk_by(|a, b| a.text == b.text) {
        let prepared = client.prepare_cached(&alike[0].text.replace('?', "$")).await?;
        replies.extend(alike.iter().map(|it| execute(client, prepared.clone(), &it.values)));
    }
    replies.try_collect().await
}

async fn execute(
    client: &impl GenericClient,
    statement: tokio_postgres::Statement,
    values: &[Cell],
) -> Result<Reply, tokio_postgres::Error> {
    let mut stream = std::pin::pin!(client.query_raw(&statement, values).await?);
    let mut rows = Vec::new();
    while let Some(row) = stream.try_next().await? {
        let cells = row.columns().iter().enumerate().map(|(index, column)| {
            Ok(match *column.type_() {
                Type::INT8 => row.try_get::<_, Option<i64>>(index)?.into(),
                Type::BYTEA => Cell::Blob(Bytes::copy_from_slice(row.try_get(index)?)),
                _ => row.try_get::<_, Option<String>>(index)?.into(),
            })
        });
        rows.push(Cells(cells.collect::<Result<Vec<_>, tokio_postgres::Error>>()?.into_iter()));
    }
    Ok(Reply { rows, changed: stream.rows_affected().unwrap_or(0) })
}

fn size(cell: &Cell) -> usize {
    match cell {
        Cell::Null | Cell::Integer(_) => size_of::<i64>(),
        Cell::Text(text) => text.len(),
        Cell::Blob(bytes) => bytes.len(),
    }
}

impl ToSql for Cell {
    fn to_sql(
        &self,
        wanted: &Type,
        out: &mut BytesMut,
    ) -> Result<IsNull, Box<dyn std::error::Error + Sync + Send>> {
        match self {
            Self::Null => Ok(IsNull::Yes),
            Self::Integer(number) => number.to_sql_checked(wanted, out),
            Self::Text(text) => text.to_sql_checked(wanted, out),
            Self::Blob(bytes) => (&bytes[..]).to_sql_checked(wanted, out),
        }
    }

    /// Each variant checks for itself.
    fn accepts(_: &Type) -> bool {
        true
    }

    to_sql_checked!();
}
