//! Remembers, by file metadata, what a root held last time. It only ever saves work: an entry
//! that does not match the disk, and an index that cannot be read or written, are misses.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::{self, Metadata};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use semver::Version;
use serde::{Deserialize, Serialize};

use super::folder::{Folder, Listing};
use super::skill::Skill;
use crate::bundle::{Digest, GENERATED_TOOLS, OPENAI_YAML};
use crate::manifest::Name;

/// Names the shape of what is stored, which does not describe itself.
const LAYOUT: &str = "with tools";

/// The default remembers nothing.
#[derive(Default)]
pub(super) struct Index {
    /// Where it is kept, and what tells it from another root's.
    file: Option<(PathBuf, Digest)>,
    folders: HashMap<OsString, Remembered>,
    changed: bool,
}

#[derive(Serialize, Deserialize)]
struct Remembered {
    stamp: Stamp,
    listing: Listing,
    skill: Option<(Stamps, Identity)>,
    /// Folders that a scan no longer comes across are forgotten.
    #[serde(skip)]
    seen: bool,
}

/// All that a catalog has to know of a version before anyone asks for it.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Identity {
    pub name: Name,
    pub version: Version,
    pub tools: Vec<Name>,
}

impl Identity {
    pub fn of(skill: &Skill) -> Self {
        let tools = skill.tools().map(|tool| tool.name().clone()).collect();
        Self { name: skill.name().clone(), version: skill.version().clone(), tools }
    }
}

/// Of the files that define one skill. `None` stands for an absent one.
pub(super) type Stamps = Vec<Option<Stamp>>;

/// The change time is the kernel's own, so no tool that restores modification times can fake it.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) struct Stamp {
    inode: u64,
    size: u64,
    changed: Duration,
    /// Whether a further change would be sure to alter the stamp.
    settled: bool,
}

impl Stamp {
    fn of(metadata: &Metadata) -> Self {
        let changed = Duration::new(metadata.ctime().max(0) as u64, metadata.ctime_nsec() as u32);
        // Two writes within one tick of the file system's clock get the same time.
        let tick = Duration::from_millis(if changed.subsec_nanos() == 0 { 2000 } else { 50 });
        let settled = UNIX_EPOCH + changed + tick < SystemTime::now();
        Self { inode: metadata.ino(), size: metadata.size(), changed, settled }
    }
}

impl Index {
    pub fn open(cache: &Path, root: &Path) -> Self {
        let absolute = std::path::absolute(root).unwrap_or_default();
        // Another release may judge the same manifest differently.
        let key = Digest::of_parts([
            LAYOUT.as_bytes(),
            env!("CARGO_PKG_VERSION").as_bytes(),
            root.as_os_str().as_encoded_bytes(),
            absolute.as_os_str().as_encoded_bytes(),
        ]);
        // One of 256 slots, which bounds the cache. Roots that share one merely miss.
        let file = cache.join("catalogs").join(&key.hex()[..2]);
        let stored = fs::read(&file).unwrap_or_default();
        let folders = stored
            .split_first_chunk()
            .filter(|(sum, body)| **sum == Digest::of(body).0)
            .and_then(|(_, body)| postcard::from_bytes(body.strip_prefix(&key.0)?).ok());
        Self { file: Some((file, key)), folders: folders.unwrap_or_default(), changed: false }
    }

    pub fn listing(&mut self, path: &Path, metadata: &Metadata) -> io::Result<Listing> {
        let stamp = Stamp::of(metadata);
        if let Some(known) = self.folders.get_mut(path.as_os_str())
            && known.stamp == stamp
        {
            known.seen = true;
            return Ok(known.listing.clone());
        }
        let listing = Listing::read(path)?;
        self.folders.remove(path.as_os_str());
        if self.file.is_some() && stamp.settled {
            let known = Remembered { stamp, listing: listing.clone(), skill: None, seen: true };
            self.folders.insert(path.into(), known);
            self.changed = true;
        }
        Ok(listing)
    }

    pub fn stamps(&self, folder: &Folder) -> Stamps {
        if self.file.is_none() {
            return Stamps::new();
        }
        let openai = folder.skill_md.as_ref().map(|_| OPENAI_YAML);
        let tools = folder.manifest.as_ref().map(|_| GENERATED_TOOLS);
        let files = [folder.manifest.as_deref(), folder.skill_md.as_deref(), openai, tools];
        let stamp = |file| fs::metadata(folder.path.join(file)).ok().map(|it| Stamp::of(&it));
        files.into_iter().flatten().map(stamp).collect()
    }

    /// The skill in `folder`, if these same files were found sound before.
    pub fn identity(&self, folder: &Folder, stamps: &Stamps) -> Option<Identity> {
        let (known, identity) = self.folders.get(folder.path.as_os_str())?.skill.as_ref()?;
        (known == stamps).then(|| identity.clone())
    }

    pub fn remember(&mut self, folder: &Folder, stamps: Stamps, skill: &Skill) {
        if let Some(known) = self.folders.get_mut(folder.path.as_os_str())
            && stamps.iter().flatten().all(|stamp| stamp.settled)
        {
            known.skill = Some((stamps, Identity::of(skill)));
            self.changed = true;
        }
    }

    pub fn save(mut self) {
        if let Some((file, key)) = self.file.take().filter(|_| self.changed) {
            self.folders.retain(|_, known| known.seen);
            if let Err(error) = self.write(&file, key) {
                tracing::debug!("cannot write {}: {error}", file.display());
            }
        }
    }

    fn write(&self, file: &Path, key: Digest) -> anyhow::Result<()> {
        let body = postcard::to_extend(&self.folders, key.0.to_vec())?;
        let folder = file.parent().unwrap_or(file);
        fs::DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        let mut temporary = tempfile::NamedTempFile::new_in(folder)?;
        temporary.write_all(&Digest::of(&body).0)?;
        temporary.write_all(&body)?;
        temporary.persist(file)?;
        Ok(())
    }
}
