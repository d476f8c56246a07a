//! Copying a store that is in use.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use rusqlite::Connection;

use super::Sqlite;
use crate::error::Error;
use crate::store::sql::Access;

/// Writes one moment of the store in `folder` to a new, private file, and gives that file's size.
/// The file appears only once it is whole.
pub(crate) async fn backup(folder: PathBuf, file: &Path) -> Result<u64, Error> {
    let cannot = |why: &dyn std::fmt::Display| format!("cannot write {}: {why}", file.display());
    let failed = |error: io::Error| Error::Unavailable(cannot(&error));
    let path = std::path::absolute(file).map_err(failed)?;
    if path.symlink_metadata().is_ok() {
        return Err(Error::Conflict(cannot(&"it exists, and a backup replaces nothing")));
    }
    let parent = path.parent().unwrap_or(&path);
    let draft = tempfile::NamedTempFile::with_prefix_in(".skillhost-backup-", parent);
    let draft = draft.map_err(|error| Error::Unavailable(cannot(&error.kind())))?;
    let name = draft.path().to_str().map(str::to_owned);
    let name = name.ok_or_else(|| Error::Invalid(cannot(&"its folder's name is not UTF-8")))?;

    let absent = Error::NotFound(format!("there is no store in {}", folder.display()));
    let store = Sqlite::open(folder).await?;
    let copied = store.with(Access::Read, move |db| Ok(copy_to(db, &name)));
    copied.await?.ok_or(absent)?.map_err(|error| Error::Unavailable(cannot(&error)))?;

    draft.as_file().sync_all().map_err(failed)?;
    let copy = draft.persist_noclobber(&path).map_err(|it| failed(it.error))?;
    File::open(parent).and_then(|folder| folder.sync_all()).map_err(failed)?;
    Ok(copy.metadata().map_err(failed)?.len())
}

fn copy_to(db: &Connection, file: &str) -> rusqlite::Result<()> {
    db.execute("VACUUM INTO ?1", [file])?;
    // The copy loses this, and a store that needs no migration is never given it again.
    let copy = Connection::open(file)?;
    copy.pragma_update(None, "journal_mode", "WAL")?;
    copy.close().map_err(|(_, error)| error)
}
