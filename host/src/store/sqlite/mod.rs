//! The embedded store: one SQLite file, and lock files beside it.

#[cfg(feature = "postgres")]
mod export;
mod lock_files;

use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{fs, io};

use async_trait::async_trait;
use bytes::Bytes;
use parking_lot::Mutex;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, ErrorCode, OpenFlags, TransactionBehavior};
use tokio::sync::Semaphore;

use self::lock_files::LockFiles;
use super::sql::{Access, Cell, Cells, Ending, Reply, Statement, sql};
use super::{Lease, Store, schema};
use crate::bundle::Digest;
use crate::error::Error;

const FILE: &str = "store.db";
/// Longer than the largest deploy keeps other processes from writing.
const BUSY_TIMEOUT: Duration = Duration::from_secs(15);
/// Enough that a search of the journal does not hold up skills that read their state.
const READERS: usize = 4;
/// Room for every statement that skillhost has.
const CACHED_STATEMENTS: usize = 64;
/// Rewriting the file stops all writers. Up to this size that takes a few seconds.
const MAX_VACUUM_BYTES: u64 = 256 << 20;
/// Reading a log of this size adds about a millisecond to a command's start.
const LONG_LOG_BYTES: u64 = 1 << 20;

pub(super) struct Sqlite {
    database: Arc<Database>,
    /// Tasks queue here, so that they do not each block a thread.
    reading: Arc<Semaphore>,
    writing: Arc<Semaphore>,
    locks: LockFiles,
}

impl Sqlite {
    pub async fn open(folder: PathBuf) -> Result<Self, Error> {
        let store = Self {
            locks: LockFiles::new(folder.join("locks")),
            database: Arc::new(Database {
                name: format!("the store in {}", folder.display()),
                folder,
                readers: Mutex::default(),
                writers: Mutex::default(),
            }),
            reading: Arc::new(Semaphore::new(READERS)),
            writing: Arc::new(Semaphore::new(1)),
        };
        // Refuses a newer schema now, and not in the middle of a call.
        store.with(Access::Read, |_| Ok(())).await?;
        Ok(store)
    }

    /// [`Database::with`], off the async workers.
    async fn with<T: Send + 'static>(
        &self,
        access: Access,
        work: impl FnOnce(&mut Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<Option<T>, Error> {
        let queue = if access == Access::Read { &self.reading } else { &self.writing };
        let turn = queue.clone().acquire_owned().await;
        let database = self.database.clone();
        let task = tokio::task::spawn_blocking(move || {
            let _turn = turn;
            database.with(access, work)
        });
        task.await.map_err(|error| self.database.unavailable(error))?
    }
}

#[async_trait]
impl Store for Sqlite {
    async fn run(&self, access: Access, statements: Arc<[Statement]>) -> Result<Ending, Error> {
        let count = statements.len();
        let ending = self.with(access, move |db| transact(db, access, &statements)).await?;
        let nothing = || Ending::Committed((0..count).map(|_| Reply::default()).collect());
        Ok(ending.unwrap_or_else(nothing))
    }

    fn write_blocking(&self, statements: &[Statement]) -> Result<(), Error> {
        self.database.with(Access::Write, |db| transact(db, Access::Write, statements)).map(drop)
    }

    async fn try_lock(
        &self,
        key: &Digest,
        exclusive: bool,
        unless: Option<&Digest>,
    ) -> Result<Option<Lease>, Error> {
        let attempt = || self.locks.try_lock(key, exclusive, unless);
        let file = match attempt() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => self
                .database
                .make_folder()
                .and_then(|()| self.locks.make_folder())
                .and_then(|()| attempt()),
            other => other,
        };
        let file = file.map_err(|error| self.database.unavailable(error))?;
        Ok(file.map(|file| Lease { _guard: Box::new(file), revoked: None }))
    }

    async fn changed(&self) {
        std::future::pending().await
    }

    async fn size(&self) -> Result<Option<u64>, Error> {
        let used = sql!(
            "SELECT (page_count - freelist_count) * page_size
             FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
        );
        (self as &dyn Store).read(used).await?.first(Cells::count)
    }

    async fn scrub(&self) -> Result<(), Error> {
        let small = self.size().await?.is_some_and(|size| size <= MAX_VACUUM_BYTES);
        let emptied = self.with(Access::Amend, move |db| {
            // `secure_delete` has zeroed the rows, but not copies left where a page was once split.
            if small {
                db.execute_batch("VACUUM")?;
            }
            patiently(|| {
                match db.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0))? {
                    0 => Ok(()),
                    _ => Err(rusqlite::Error::SqliteFailure(
                        rusqlite::ffi::Error::new(rusqlite::ffi::SQLITE_BUSY),
                        None,
                    )),
                }
            })
        });
        emptied.await.map(drop)
    }
}

struct Database {
    folder: PathBuf,
    /// For messages.
    name: String,
    readers: Mutex<Vec<Connection>>,
    writers: Mutex<Vec<Connection>>,
}

impl Database {
    /// Lends `work` a connection. `None` if there is no store yet, and `access` does not make one.
    fn with<T>(
        &self,
        access: Access,
        work: impl FnOnce(&mut Connection) -> rusqlite::Result<T>,
    ) -> Result<Option<T>, Error> {
        let pool = if access == Access::Read { &self.readers } else { &self.writers };
        let idle = pool.lock().pop();
        let connection = match idle {
            Some(connection) => Some(connection),
            None => self.connect(access == Access::Write)?,
        };
        let Some(mut connection) = connection else { return Ok(None) };
        let result = work(&mut connection);
        // One that could not even roll back is closed.
        if connection.is_autocommit() {
            pool.lock().push(connection);
        }
        result.map(Some).map_err(|error| self.unavailable(error))
    }

    fn connect(&self, create: bool) -> Result<Option<Connection>, Error> {
        let path = std::path::absolute(self.folder.join(FILE)).map_err(|e| self.unavailable(e))?;
        let mut flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        if create {
            self.make_folder().map_err(|error| self.unavailable(error))?;
            flags |= OpenFlags::SQLITE_OPEN_CREATE;
        } else if !path.try_exists().map_err(|error| self.unavailable(error))? {
            return Ok(None);
        }
        let failed = |error| self.unavailable(error);
        let mut db = Connection::open_with_flags(path, flags).map_err(failed)?;
        db.busy_timeout(BUSY_TIMEOUT).map_err(failed)?;
        db.set_prepared_statement_cache_capacity(CACHED_STATEMENTS);
        // FULL, because a claim that a power cut takes back lets a refund be paid twice.
        let settings = "PRAGMA synchronous = FULL; PRAGMA secure_delete = ON;
                        PRAGMA journal_size_limit = 16777216";
        patiently(|| db.execute_batch(settings)).map_err(failed)?;
        match patiently(|| version(&db)).map_err(failed)? {
            schema::VERSION => {}
            // Its maker is not done yet, or was killed.
            0 if !create => return Ok(None),
            found => {
                schema::missing(found, &self.name)?;
                self.migrate(&mut db)?;
            }
        }
        if create {
            self.empty_long_log(&db).map_err(failed)?;
        }
        Ok(Some(db))
    }

    /// SQLite reuses its log only after a checkpoint that it remembers. Commands that write once
    /// and exit without closing would make it grow for ever, and each would read all of it.
    fn empty_long_log(&self, db: &Connection) -> rusqlite::Result<()> {
        let log = fs::metadata(self.folder.join(format!("{FILE}-wal")));
        if log.is_ok_and(|log| log.len() > LONG_LOG_BYTES) {
            // If others are busy with it, or the disk is full, a later command does it.
            db.busy_timeout(Duration::ZERO)?;
            let _ = db.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |_| Ok(()));
            db.busy_timeout(BUSY_TIMEOUT)?;
        }
        Ok(())
    }

    fn migrate(&self, db: &mut Connection) -> Result<(), Error> {
        let failed = |error| self.unavailable(error);
        patiently(|| db.pragma_update(None, "journal_mode", "WAL")).map_err(failed)?;
        let tx = db.transaction_with_behavior(TransactionBehavior::Immediate).map_err(failed)?;
        // Another process may have been quicker.
        for migration in schema::missing(version(&tx).map_err(failed)?, &self.name)? {
            tx.execute_batch(migration).map_err(failed)?;
        }
        tx.pragma_update(None, "user_version", schema::VERSION).map_err(failed)?;
        tx.commit().map_err(failed)
    }

    /// The journal holds users' data, so a new folder is private and stays out of Git.
    fn make_folder(&self) -> io::Result<()> {
        if self.folder.is_dir() {
            return Ok(());
        }
        fs::DirBuilder::new().recursive(true).mode(0o700).create(&self.folder)?;
        fs::write(self.folder.join(".gitignore"), "*\n")
    }

    fn unavailable(&self, cause: impl std::fmt::Display) -> Error {
        Error::Unavailable(format!(
            "cannot use {}: {cause}; check that it is a writable folder on a disk with room",
            self.name
        ))
    }
}

fn version(db: &Connection) -> rusqlite::Result<i64> {
    db.pragma_query_value(None, "user_version", |row| row.get(0))
}

/// For the few steps in which SQLite reports a busy database without waiting for it.
fn patiently<T>(mut step: impl FnMut() -> rusqlite::Result<T>) -> rusqlite::Result<T> {
    let start = Instant::now();
    loop {
        match step() {
            Err(error)
                if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy)
                    && start.elapsed() < BUSY_TIMEOUT =>
            {
                std::thread::sleep(Duration::from_millis(rand::random_range(1..10)));
            }
            other => return other,
        }
    }
}

fn transact(
    db: &mut Connection,
    access: Access,
    statements: &[Statement],
) -> rusqlite::Result<Ending> {
    if let (Access::Read, [statement]) = (access, statements) {
        return Ok(Ending::Committed(vec![execute(db, statement)?]));
    }
    let tx = db.transaction_with_behavior(match access {
        Access::Read => TransactionBehavior::Deferred,
        Access::Amend | Access::Write => TransactionBehavior::Immediate,
    })?;
    let mut replies = Vec::with_capacity(statements.len());
    for (index, statement) in statements.iter().enumerate() {
        let reply = execute(&tx, statement)?;
        if statement.required && reply.changed == 0 {
            return Ok(Ending::RolledBack(index));
        }
        replies.push(reply);
    }
    tx.commit()?;
    Ok(Ending::Committed(replies))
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
    Ok(Reply { rows: rows.collect::<Result<_, _>>()?, changed: db.changes() })
}

fn cells(row: &rusqlite::Row<'_>, columns: usize) -> rusqlite::Result<Vec<Cell>> {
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
