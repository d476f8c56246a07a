//! Which skills a watcher builds again.

use std::collections::HashMap;
use std::fs;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use super::Language;
use super::source::{Source, Stamp, handler_in};
use crate::bundle::Digest;
use crate::catalog::Skill;
use crate::manifest::Name;

/// What each folder held when it was last looked at, so that a faulty source is tried only once.
#[derive(Default)]
pub(crate) struct Sources(HashMap<PathBuf, (Name, Digest)>);

impl Sources {
    /// Whether the skill has changed since it was last asked about, and its handler has not kept up.
    pub fn needs_build(&mut self, skill: &Skill) -> bool {
        let Some(folder) = skill.folder.as_deref().filter(|it| Language::of(it).is_some()) else {
            return false;
        };
        let handler = handler_in(folder, skill);
        let Ok(source) = Source::read(folder, &handler) else { return false };
        let now = (skill.name().clone(), source.digest());
        let before = self.0.insert(folder.to_owned(), now.clone());
        // The name is built into the handler.
        let is_renamed = before.as_ref().is_some_and(|(name, _)| *name != now.0);
        let is_stale = match Stamp::read(&handler) {
            Some(stamp) => is_renamed || stamp.source != now.1,
            // Unless it was made some other way.
            None => !handler.exists(),
        };
        is_stale && before != Some(now)
    }
}

/// The folders in which this user has run `build` on this machine.
///
/// A toolchain runs a folder's build scripts outside any sandbox. So a server starts one only where
/// its user has, and the record is kept where nobody who can write only skills can add to it.
pub(crate) struct Workshops(PathBuf);

impl Workshops {
    pub fn in_cache(cache: &Path) -> Self {
        Self(cache.join("built"))
    }

    /// A failure costs only the rebuilds.
    pub fn add(&self, folder: &Path) {
        _ = fs::DirBuilder::new().recursive(true).mode(0o700).create(&self.0);
        _ = self.entry(folder).map(fs::File::create);
    }

    #[cfg(feature = "mcp")]
    pub fn contains(&self, folder: &Path) -> bool {
        self.entry(folder).is_some_and(|entry| entry.exists())
    }

    fn entry(&self, folder: &Path) -> Option<PathBuf> {
        let real = folder.canonicalize().ok()?;
        Some(self.0.join(Digest::of(real.as_os_str().as_encoded_bytes()).hex()))
    }
}
