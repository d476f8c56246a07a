//! Compiled handlers and their pieces on disk, keyed by their content and the engine's settings.
//!
//! An entry is machine code that the host will run. So the folder must be this user's alone,
//! entries appear only by rename, and whatever fails its checksum is a miss.

use std::fs::{self, DirBuilder, File, Metadata};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use wasmtime::Engine;

use super::entry::Entry;
use crate::bundle::Digest;

/// A hundred Python handlers with many packages each, or thousands of others.
const MAX_BYTES: u64 = 2 << 30;
/// The time of an entry's last use is kept this roughly, so that most loads write nothing.
const USE_RESOLUTION: Duration = Duration::from_secs(3600);
const CHECKSUM_BYTES: u64 = 4;

pub(super) struct Cache {
    folder: PathBuf,
    engine: Engine,
    settings: u64,
    max_bytes: u64,
}

impl Cache {
    pub fn new(folder: PathBuf, engine: &Engine) -> Self {
        let mut settings = DefaultHasher::new();
        engine.precompile_compatibility_hash().hash(&mut settings);
        Self { folder, engine: engine.clone(), settings: settings.finish(), max_bytes: MAX_BYTES }
    }

    pub fn get<T: Entry>(&self, digest: Digest) -> Option<T> {
        let path = self.path::<T>(digest);
        self.verify(&path, digest).ok()?;
        // SAFETY: only this user can have written the file, and it is what `put` wrote for this
        // digest. Entries are replaced and removed but never changed, so the mapping stays valid.
        unsafe { T::map(&self.engine, &path) }.ok()
    }

    /// Stores what the compiler made, and returns it as mapped from there. A failure costs only
    /// speed.
    pub fn put<T: Entry>(&self, digest: Digest, code: &[u8]) -> Option<T> {
        if let Err(error) = self.write(&self.path::<T>(digest), digest, code) {
            tracing::warn!("compiled code is not cached in {}: {error}", self.folder.display());
            return None;
        }
        let mapped = self.get(digest);
        _ = self.prune();
        mapped
    }

    fn path<T: Entry>(&self, digest: Digest) -> PathBuf {
        self.folder.join(format!("{}-{:016x}.{}", digest.hex(), self.settings, T::EXTENSION))
    }

    fn write(&self, path: &Path, digest: Digest, code: &[u8]) -> io::Result<()> {
        DirBuilder::new().recursive(true).mode(0o700).create(&self.folder)?;
        check_private(&fs::metadata(&self.folder)?)?;
        let mut checksum = checksum_for(digest);
        checksum.update(code);
        let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
        file.write_all(code)?;
        file.write_all(&checksum.finalize().to_le_bytes())?;
        file.persist(path)?;
        Ok(())
    }

    fn verify(&self, path: &Path, digest: Digest) -> io::Result<()> {
        check_private(&fs::metadata(&self.folder)?)?;
        let file = File::open(path)?;
        let metadata = file.metadata()?;
        check_private(&metadata)?;

        let code = (&file).take(metadata.len().saturating_sub(CHECKSUM_BYTES));
        let mut code = BufReader::with_capacity(128 << 10, code);
        let mut checksum = checksum_for(digest);
        while let read @ 1.. = code.fill_buf()?.len() {
            checksum.update(code.buffer());
            code.consume(read);
        }
        let mut recorded = [0; CHECKSUM_BYTES as usize];
        (&file).read_exact(&mut recorded)?;
        if recorded != checksum.finalize().to_le_bytes() {
            return Err(io::ErrorKind::InvalidData.into());
        }
        if metadata.modified()?.elapsed().is_ok_and(|age| age > USE_RESOLUTION) {
            _ = file.set_modified(SystemTime::now());
        }
        Ok(())
    }

    /// Keeps the most recently used entries that fit.
    fn prune(&self) -> io::Result<()> {
        let mut entries = Vec::new();
        for entry in fs::read_dir(&self.folder)?.flatten() {
            // Another process may be pruning too.
            let Ok(metadata) = entry.metadata() else { continue };
            entries.push((metadata.modified()?, metadata.len(), entry.path()));
        }
        entries.sort_unstable();
        let mut total = 0;
        for (_, bytes, path) in entries.into_iter().rev() {
            total += bytes;
            if total > self.max_bytes {
                _ = fs::remove_file(path);
            }
        }
        Ok(())
    }
}

/// Covers the digest too, so that an entry under another's name is a miss.
fn checksum_for(digest: Digest) -> crc32fast::Hasher {
    let mut checksum = crc32fast::Hasher::new();
    checksum.update(&digest.0);
    checksum
}

fn check_private(metadata: &Metadata) -> io::Result<()> {
    if metadata.uid() != rustix::process::geteuid().as_raw() || metadata.mode() & 0o022 != 0 {
        return Err(io::Error::other("other users can write there; make it private (chmod 700)"));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use wasmtime::component::Component;

    use super::*;

    fn cache() -> (tempfile::TempDir, Cache, Vec<u8>) {
        let folder = tempfile::tempdir().unwrap();
        let engine = Engine::default();
        let component =
            engine.precompile_component(&wat::parse_str("(component)").unwrap()).unwrap();
        let cache = Cache::new(folder.path().join("handlers"), &engine);
        (folder, cache, component)
    }

    #[test]
    fn any_damage_is_a_miss() {
        let (_folder, cache, component) = cache();
        let (digest, other) = (Digest::of("a"), Digest::of("b"));
        assert!(cache.put::<Component>(digest, &component).is_some());
        let good = fs::read(cache.path::<Component>(digest)).unwrap();
        let mut flipped = good.clone();
        flipped[good.len() / 2] ^= 1;
        for damaged in [&flipped, &good[..good.len() - 1], &good[..2], &[]] {
            fs::write(cache.path::<Component>(digest), damaged).unwrap();
            assert!(cache.get::<Component>(digest).is_none());
        }
        fs::write(cache.path::<Component>(digest), &good).unwrap();
        assert!(cache.get::<Component>(digest).is_some());
        fs::rename(cache.path::<Component>(digest), cache.path::<Component>(other)).unwrap();
        assert!(cache.get::<Component>(other).is_none());
    }

    #[test]
    fn other_engine_settings_have_other_entries() {
        let (_folder, cache, _) = cache();
        let engine = Engine::new(wasmtime::Config::new().memory_reservation(0)).unwrap();
        let other = Cache::new(cache.folder.clone(), &engine);
        assert_ne!(
            cache.path::<Component>(Digest::of("a")),
            other.path::<Component>(Digest::of("a"))
        );
    }

    #[test]
    fn a_folder_that_others_can_write_is_not_used() {
        let (_folder, cache, component) = cache();
        cache.put::<Component>(Digest::of("a"), &component).unwrap();
        assert_eq!(fs::metadata(&cache.folder).unwrap().mode() & 0o777, 0o700);
        fs::set_permissions(&cache.folder, fs::Permissions::from_mode(0o777)).unwrap();
        assert!(cache.get::<Component>(Digest::of("a")).is_none());
        assert!(cache.put::<Component>(Digest::of("b"), &component).is_none());
    }

    #[test]
    fn the_least_recently_used_entry_makes_room() {
        let (_folder, mut cache, component) = cache();
        let [a, b, c] = ["a", "b", "c"].map(Digest::of);
        for (digest, hours) in [(a, 3), (b, 2)] {
            cache.put::<Component>(digest, &component).unwrap();
            let file = File::open(cache.path::<Component>(digest)).unwrap();
            file.set_modified(SystemTime::now() - USE_RESOLUTION * hours).unwrap();
        }
        cache.max_bytes = 2 * fs::metadata(cache.path::<Component>(a)).unwrap().len();
        cache.get::<Component>(a).unwrap();
        cache.put::<Component>(c, &component).unwrap();
        assert_eq!(
            [a, b, c].map(|digest| cache.path::<Component>(digest).exists()),
            [true, false, true]
        );
    }
}
