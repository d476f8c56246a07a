//! Locks as the operating system's file locks, which end with their process.
//!
//! A file exists only while its lock is in use. Invariant: a file is removed only by someone who
//! holds it exclusively, and a lock on a removed file counts for nothing.

use std::fs::{self, File, TryLockError};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::Once;

use crate::bundle::Digest;

pub(super) struct LockFiles {
    folder: PathBuf,
    swept: Once,
}

impl LockFiles {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, swept: Once::new() }
    }

    pub fn make_folder(&self) -> io::Result<()> {
        fs::create_dir_all(&self.folder)
    }

    pub fn try_lock(
        &self,
        key: &Digest,
        exclusive: bool,
        unless: Option<&Digest>,
    ) -> io::Result<Option<LockFile>> {
        self.swept.call_once(|| self.sweep());
        if unless.is_some_and(|other| is_held(self.folder.join(other.hex()))) {
            return Ok(None);
        }
        let path = self.folder.join(key.hex());
        loop {
            let file = File::options().append(true).read(true).create(true).open(&path)?;
            match if exclusive { file.try_lock() } else { file.try_lock_shared() } {
                Ok(()) if file.metadata()?.nlink() > 0 => return Ok(Some(LockFile { file, path })),
                // Its last holder removed it after we opened it.
                Ok(()) => {}
                Err(TryLockError::WouldBlock) => return Ok(None),
                Err(TryLockError::Error(error)) => return Err(error),
            }
        }
    }

    /// Removes the files of holders that were killed.
    fn sweep(&self) {
        for entry in fs::read_dir(&self.folder).into_iter().flatten().flatten() {
            let is_ours =
                format!("sha256:{}", entry.file_name().display()).parse::<Digest>().is_ok();
            if is_ours && let Ok(file) = File::open(entry.path()) {
                drop(LockFile { file, path: entry.path() });
            }
        }
    }
}

fn is_held(path: PathBuf) -> bool {
    File::open(&path).is_ok_and(|file| LockFile { file, path }.file.try_lock_shared().is_err())
}

pub(super) struct LockFile {
    file: File,
    path: PathBuf,
}

impl Drop for LockFile {
    fn drop(&mut self) {
        // If any of this fails, closing the file still frees the lock.
        let is_last = self.file.try_lock().is_ok();
        if is_last && self.file.metadata().is_ok_and(|metadata| metadata.nlink() > 0) {
            let _ = fs::remove_file(&self.path);
        }
        // A child process that is being started shares the descriptor, and so would keep the lock.
        let _ = self.file.unlock();
    }
}
