//! The folders that one run of a script may write to.
//!
//! They are in the cache, which no skill can mount, and are removed when the last holder lets go.

use std::collections::BTreeMap;
use std::fs::{self, DirBuilder};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::Once;
use std::time::Duration;

use tempfile::TempDir;
use walkdir::WalkDir;

use crate::permissions::Mount;
use crate::scripts::{Made, TEMPORARY_FOLDER, WORKING_FOLDER};

/// No call runs this long, so an older folder was left by a process that was killed.
const ABANDONED_AFTER: Duration = Duration::from_secs(24 * 3600);

pub(super) struct Scratch {
    folder: TempDir,
    given: BTreeMap<String, Vec<u8>>,
}

/// All of these block.
impl Scratch {
    pub fn new(parent: &Path, given: BTreeMap<String, Vec<u8>>) -> io::Result<Self> {
        static SWEPT: Once = Once::new();
        DirBuilder::new().recursive(true).mode(0o700).create(parent)?;
        SWEPT.call_once(|| sweep(parent));
        let scratch = Self { folder: tempfile::tempdir_in(parent)?, given };
        scratch.mounts().iter().try_for_each(|mount| fs::create_dir(&mount.host))?;
        for (path, bytes) in &scratch.given {
            let file = scratch.working().join(path);
            file.parent().map_or(Ok(()), fs::create_dir_all)?;
            // Where names ignore case, two that differ may be one file.
            io::Write::write_all(&mut fs::File::create_new(file)?, bytes)?;
        }
        Ok(scratch)
    }

    pub fn mounts(&self) -> [Mount; 2] {
        [(self.working(), WORKING_FOLDER), (self.folder.path().join("tmp"), TEMPORARY_FOLDER)]
            .map(|(host, guest)| Mount { host, guest: guest.to_owned(), writable: true })
    }

    /// What is new or changed in the working folder. The smallest are read, up to `limit` in all.
    pub fn made(&self, mut limit: u64) -> io::Result<BTreeMap<String, Made>> {
        let (root, mut found) = (self.working(), Vec::new());
        for entry in WalkDir::new(&root) {
            let entry = entry?;
            if entry.file_type().is_file() {
                found.push((entry.metadata()?.len(), entry.into_path()));
            }
        }
        found.sort();
        let mut made = BTreeMap::new();
        for (size, file) in found {
            let path = file.strip_prefix(&root).unwrap_or(&file).to_string_lossy().into_owned();
            if let Some(given) = self.given.get(&path)
                && given.len() as u64 == size
                && *given == fs::read(&file)?
            {
                continue;
            }
            let content = if size <= limit {
                limit -= size;
                Made::Bytes(fs::read(&file)?)
            } else {
                Made::Large(size)
            };
            made.insert(path, content);
        }
        Ok(made)
    }

    fn working(&self) -> PathBuf {
        self.folder.path().join("work")
    }
}

fn sweep(parent: &Path) {
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        let age = || entry.metadata().ok()?.modified().ok()?.elapsed().ok();
        if age().is_some_and(|age| age > ABANDONED_AFTER) {
            _ = fs::remove_dir_all(entry.path());
        }
    }
}
