//! Moving from the embedded store to Postgres.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Serialize;
use tokio::sync::mpsc;

use super::{Postgres, pipeline};
use crate::error::Error;
use crate::store::sql::Access;
use crate::store::sqlite::Sqlite;

/// Tables about the store itself, which even an empty one has rows in.
const OF_THE_STORE: [&str; 2] = ["generation", "settings"];

#[derive(Debug, Serialize)]
pub(crate) struct Copied {
    /// How many of each table.
    pub rows: BTreeMap<String, u64>,
    /// A host wrote to the source meanwhile. What it wrote is not in the copy.
    pub source_changed: bool,
}

/// Copies one moment of the store in `folder` into an empty store, in one transaction.
/// `progress` is told the rows done and the rows in all.
pub(crate) async fn copy(
    folder: PathBuf,
    url: &str,
    progress: impl Fn(u64, u64),
) -> Result<Copied, Error> {
    let absent = Error::NotFound(format!("there is no store in {}", folder.display()));
    let source = Sqlite::open(folder).await?;
    let tables = source.tables().await?.ok_or_else(|| absent.clone())?;
    let target = Postgres::open(url).await?;
    let location = &target.link.location;
    let (pool, each) = (target.link.stay()?.pool, Access::Sweep.deadline());

    let mut loan = pool.lend().await?;
    let transaction = pool.within(each, loan.client().transaction()).await??;
    let names: Vec<_> = tables.keys().map(String::as_str).collect();
    let exclude_others = format!(
        "SET LOCAL idle_in_transaction_session_timeout = 0; LOCK {} IN EXCLUSIVE MODE",
        names.join(", ")
    );
    pool.within(each, transaction.batch_execute(&exclude_others)).await??;
    for name in names.iter().filter(|name| !OF_THE_STORE.contains(name)) {
        let any = format!("SELECT 1 FROM {name} LIMIT 1");
        if pool.within(each, transaction.query_opt(&any, &[])).await??.is_some() {
            return Err(Error::Conflict(format!(
                "the store in {} already has rows in `{name}`, so nothing was copied; use a new \
                 database, or empty this one with DROP SCHEMA skillhost CASCADE",
                location.name
            )));
        }
    }
    for name in OF_THE_STORE {
        pool.within(each, transaction.batch_execute(&format!("DELETE FROM {name}"))).await??;
    }

    let (sender, receiver) = mpsc::channel::<(String, Vec<_>)>(1);
    let write = async {
        // Owned here, so that a failure also stops the reader.
        let mut receiver = receiver;
        let mut rows: BTreeMap<_, _> = tables.keys().map(|name| (name.clone(), 0)).collect();
        while let Some((table, inserts)) = receiver.recv().await {
            pool.within(each, pipeline(&transaction, &inserts)).await??;
            *rows.entry(table).or_default() += inserts.len() as u64;
            progress(rows.values().sum(), tables.values().sum());
        }
        Ok::<_, Error>(rows)
    };
    let (source_changed, mut rows) = tokio::try_join!(source.export(sender), write)?;
    let source_changed = source_changed.ok_or(absent)?;
    // Tells the replicas that are already running.
    pool.within(each, transaction.batch_execute("UPDATE generation SET value = value + 1"))
        .await??;
    pool.within(each, transaction.commit()).await??;
    rows.retain(|name, _| !OF_THE_STORE.contains(&name.as_str()));
    Ok(Copied { rows, source_changed })
}
