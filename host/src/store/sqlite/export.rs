//! Reading a whole store out.

use std::collections::BTreeMap;

use rusqlite::Connection;
use tokio::sync::mpsc;

use super::Sqlite;
use super::statements::cells;
use crate::error::Error;
use crate::store::sql::{Access, Cell, Statement};

/// Some thousands of small rows: few round trips, and little memory.
const CHUNK_BYTES: usize = 2 << 20;

impl Sqlite {
    /// How many rows each table has. `None` if there is no store.
    pub async fn tables(&self) -> Result<Option<BTreeMap<String, u64>>, Error> {
        self.with(Access::Read, |db| {
            let counted = table_names(db)?.into_iter().map(|name| {
                let count = format!("SELECT COUNT(*) FROM {name}");
                let count: i64 = db.query_row(&count, [], |row| row.get(0))?;
                Ok((name, count.unsigned_abs()))
            });
            counted.collect()
        })
        .await
    }

    /// Sends each table's rows, all from one moment, as the statements that insert them. Says
    /// whether anyone has written since that moment.
    pub async fn export(
        &self,
        to: mpsc::Sender<(String, Vec<Statement>)>,
    ) -> Result<Option<bool>, Error> {
        self.with(Access::Read, move |db| {
            let before = data_version(db)?;
            let snapshot = db.transaction()?;
            for table in table_names(&snapshot)? {
                let mut select = snapshot.prepare(&format!("SELECT * FROM {table}"))?;
                let columns = select.column_count();
                let holes: Vec<_> = (1..=columns).map(|index| format!("?{index}")).collect();
                let insert = format!("INSERT INTO {table} VALUES ({})", holes.join(", "));
                let mut rows = select.query_map([], |row| cells(row, columns))?.peekable();
                while rows.peek().is_some() {
                    let (mut chunk, mut bytes) = (Vec::new(), 0);
                    while let Some(row) = rows.next_if(|_| bytes < CHUNK_BYTES).transpose()? {
                        bytes += row.iter().map(size).sum::<usize>();
                        chunk.push(Statement::new(insert.clone(), row));
                    }
                    if to.blocking_send((table.clone(), chunk)).is_err() {
                        return Ok(false);
                    }
                }
            }
            snapshot.finish()?;
            Ok(data_version(db)? != before)
        })
        .await
    }
}

/// Leaves out the tables of SQLite itself, and those of replication tools.
fn table_names(db: &Connection) -> rusqlite::Result<Vec<String>> {
    let find = "SELECT name FROM sqlite_schema
                WHERE type = 'table' AND name GLOB '[a-z]*' AND name NOT GLOB 'sqlite_*'";
    db.prepare(find)?.query_map([], |row| row.get(0))?.collect()
}

fn data_version(db: &Connection) -> rusqlite::Result<i64> {
    db.pragma_query_value(None, "data_version", |row| row.get(0))
}

fn size(cell: &Cell) -> usize {
    size_of::<Cell>()
        + match cell {
            Cell::Text(text) => text.len(),
            Cell::Blob(bytes) => bytes.len(),
            Cell::Null | Cell::Integer(_) => 0,
        }
}
