//! Running statements on a connection.

use std::cell::LazyCell;

use bytes::Bytes;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, TransactionBehavior};

use crate::store::bulk::{Bulk, COLUMNS, UPSERT, Unpacked};
use crate::store::sql::{Access, Cell, Cells, Reply, Statement, Transacted};

/// More at a time gain nothing.
const ROWS_TOGETHER: usize = 32;

pub(super) fn transact(
    db: &mut Connection,
    access: Access,
    statements: &[Statement],
) -> rusqlite::Result<Transacted> {
    if let (Access::Read, [statement]) = (access, statements) {
        return Ok(Transacted::Committed(vec![execute(db, statement)?]));
    }
    let tx = db.transaction_with_behavior(match access {
        Access::Read => TransactionBehavior::Deferred,
        Access::Amend | Access::Sweep | Access::Write | Access::Announce => {
            TransactionBehavior::Immediate
        }
    })?;
    let mut replies = Vec::with_capacity(statements.len());
    for (index, statement) in statements.iter().enumerate() {
        let reply = execute(&tx, statement)?;
        if statement.required && reply.changed == 0 {
            return Ok(Transacted::RolledBack(index));
        }
        replies.push(reply);
    }
    tx.commit()?;
    Ok(Transacted::Committed(replies))
}

pub(super) fn write_bulk(db: &mut Connection, bulk: &Bulk) -> rusqlite::Result<()> {
    let tx = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
    if let Some(earliest) = bulk.owners.iter().map(|(.., since)| since).min()
        && tx.prepare_cached("SELECT 1 FROM forgotten WHERE at >= ?1")?.exists([earliest])?
    {
        bulk.statements().try_for_each(|statement| execute(&tx, &statement).map(drop))?;
        return tx.commit();
    }
    let run = |text: &str, values: &[Unpacked<'_>]| {
        let values = values.iter().map(|value| match *value {
            Unpacked::Null => ValueRef::Null,
            Unpacked::Integer(number) => ValueRef::Integer(number),
            Unpacked::Text(text) => ValueRef::Text(text),
        });
        tx.prepare_cached(text)?.execute(rusqlite::params_from_iter(values))
    };
    // Nearly all rows are new, and go in faster together. With an upsert in its place, SQLite would
    // keep a copy of each page, to undo the statement by.
    let insert_new = LazyCell::new(|| {
        let holes = vec![format!("({})", ["?"; COLUMNS].join(",")); ROWS_TOGETHER];
        format!("INSERT OR IGNORE INTO calls VALUES {}", holes.join(","))
    });
    for values in bulk.chunks(ROWS_TOGETHER) {
        let is_full = values.len() == ROWS_TOGETHER * COLUMNS;
        if !is_full || run(&insert_new, &values)? < ROWS_TOGETHER {
            values.chunks(COLUMNS).try_for_each(|row| run(UPSERT, row).map(drop))?;
        }
    }
    bulk.writes.0.iter().try_for_each(|statement| execute(&tx, statement).map(drop))?;
    tx.commit()
}

fn execute(db: &Connection, statement: &Statement) -> rusqlite::Result<Reply> {
    let mut prepared = db.prepare_cached(&statement.text)?;
    let columns = prepared.column_count();
    let values = statement.values.iter().map(|cell| match cell {
        Cell::Null => ValueRef::Null,
        Cell::Integer(number) => ValueRef::Integer(*number),
        Cell::Text(text) => ValueRef::Text(text.as_bytes()),
        Cell::Blob(bytes) => ValueRef::Blob(bytes),
    });
    let rows = prepared.query_map(rusqlite::params_from_iter(values), |row| {
        Ok(Cells(cells(row, columns)?.into_iter()))
    })?;
    let rows: Vec<_> = rows.collect::<Result<_, _>>()?;
    Ok(Reply { changed: if prepared.readonly() { rows.len() as u64 } else { db.changes() }, rows })
}

pub(super) fn cells(row: &rusqlite::Row<'_>, columns: usize) -> rusqlite::Result<Vec<Cell>> {
    let cells = (0..columns).map(|index| {
        Ok(match row.get_ref(index)? {
            ValueRef::Null => Cell::Null,
            ValueRef::Text(_) => Cell::Text(row.get(index)?),
            ValueRef::Blob(bytes) => Cell::Blob(Bytes::copy_from_slice(bytes)),
            ValueRef::Integer(_) | ValueRef::Real(_) => Cell::Integer(row.get(index)?),
        })
    });
    cells.collect()
}
