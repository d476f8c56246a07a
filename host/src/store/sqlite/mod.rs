//! The embedded store: one SQLite file, and lock files beside it.

mod anchor;
mod backup;
mod bell;
mod deadline;
#[cfg(feature = "postgres")]
mod export;
mod lock_files;
mod statements;

use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{fs, io};

use async_trait::async_trait;
use parking_lot::Mutex;
use rusqlite::{Connection, ErrorCode, OpenFlags, TransactionBehavior};
use tokio::sync::{Notify, Semaphore};

pub(crate) use self::backup::backup;
use self::bell::Listener;
use self::lock_files::LockFiles;
use self::statements::{transact, write_bulk};
use super::sql::{Access, Cells, Reply, Statement, Transacted, sql};
use super::{Bulk, Clock, Lease, Store, schema};
use crate::bundle::Digest;
use crate::error::Error;

const FILE: &str = "store.db";
/// Longer than the largest deploy keeps other processes from writing.
const BUSY_TIMEOUT: Duration = Duration::from_secs(15);
/// Enough that a search of the journal does not hold up skills that read their state.
const READERS: usize = 4;
/// Room for every statement that skillhost has.
const CACHED_STATEMENTS: usize = 128;
/// Rewriting the file stops all writers. Up to this size that takes a few seconds.
const MAX_VACUUM_BYTES: u64 = 256 << 20;
/// Reading a log of this size adds about a millisecond to a command's start.
const LONG_LOG_BYTES: u64 = 1 << 20;
/// Between hints of a change. It leaves most of the promised second for loading a new version.
const HINT_EVERY: Duration = Duration::from_millis(200);

pub(super) struct Sqlite {
    database: Arc<Database>,
    /// Tasks queue here, so that they do not each block a thread.
    reading: Arc<Semaphore>,
    writing: Arc<Semaphore>,
    locks: LockFiles,
    /// Made at the first need, which a one-shot command never has.
    listener: tokio::sync::Mutex<Option<Listener>>,
    written: Notify,
}

impl Sqlite {
    pub async fn open(folder: PathBuf) -> Result<Self, Error> {
        let store = Self {
            locks: LockFiles::new(folder.join("locks")),
            database: Arc::new(Database {
                name: format!("the store in {}", folder.display()),
                folder,
                clock: Clock::new(true),
                readers: Mutex::default(),
                writers: Mutex::default(),
            }),
            reading: Arc::new(Semaphore::new(READERS)),
            writing: Arc::new(Semaphore::new(1)),
            listener: tokio::sync::Mutex::default(),
            written: Notify::new(),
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
    async fn run(&self, access: Access, statements: Arc<[Statement]>) -> Result<Transacted, Error> {
        let count = statements.len();
        let announced = (access == Access::Announce).then(|| self.database.folder.clone());
        let work = move |db: &mut Connection| {
            let _bell = announced.as_deref().map(bell::pull);
            transact(db, access, &statements)
        };
        let ending = self.in_time(access, work).await?;
        let nothing = || Transacted::Committed((0..count).map(|_| Reply::default()).collect());
        Ok(ending.unwrap_or_else(nothing))
    }

    async fn write_bulk(&self, bulk: Arc<Bulk>) -> Result<(), Error> {
        self.written.notify_one();
        self.in_time(Access::Write, move |db| write_bulk(db, &bulk)).await.map(drop)
    }

    fn write_bulk_blocking(&self, bulk: &Bulk) -> Result<(), Error> {
        self.database.with(Access::Write, |db| write_bulk(db, bulk)).map(drop)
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
        tokio::time::sleep(HINT_EVERY).await;
        let mut listener = self.listener.lock().await;
        if listener.is_none() {
            *listener = Listener::new(&self.database.folder).ok();
        }
        // A host that cannot hear the bell polls. So does one that is recording calls, lest the off
        // switch depend on a file system's events alone.
        let Some(listener) = listener.as_mut() else { return };
        tokio::select! {
            _ = listener.rung() => {}
            () = self.written.notified() => {}
        }
    }

    fn clock(&self) -> &Clock {
        &self.database.clock
    }

    async fn set_clock(&self) -> Result<(), Error> {
        let database = self.database.clone();
        self.in_time(Access::Amend, move |db| anchor::set(&database.clock, db)).await.map(drop)
    }

    /// Writers take turns.
    async fn outwait_writers(&self) -> Result<(), Error> {
        Ok(())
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
    clock: Clock,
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
            None => self.connect(matches!(access, Access::Write | Access::Announce))?,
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
            schema::VERSION
                if db.table_exists(None, schema::last_addition()).map_err(failed)? => {}
            // Its maker is not done yet, or was killed.
            0 if !create => return Ok(None),
            found => {
                schema::missing(found, &self.name)?;
                self.migrate(&mut db)?;
            }
        }
        anchor::set(&self.clock, &db).map_err(failed)?;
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
        tx.execute_batch(schema::ADDITIONS).map_err(failed)?;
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
