//! What one folder holds, going by the names in it.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::{Deserialize, Serialize};

use crate::bundle::SKILL_MD;

/// Folders that tools fill. Other hidden folders are searched, since collections use them.
const PASSED_OVER: &[&str] =
    &[".git", ".skillhost", ".venv", "venv", "__pycache__", "node_modules", "skillhost-sdk"];

/// A folder with a manifest, a SKILL.md or both, under the names that they have there.
#[derive(Clone, Debug)]
pub(super) struct Folder {
    pub path: PathBuf,
    pub manifest: Option<String>,
    pub skill_md: Option<String>,
}

impl Folder {
    pub fn at(path: &Path) -> io::Result<Option<Self>> {
        Ok(Listing::read(path)?.folder(path))
    }

    /// The file that defines the skill.
    pub fn file(&self) -> PathBuf {
        self.path.join(self.manifest.as_deref().or(self.skill_md.as_deref()).unwrap_or_default())
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        matches!((self.path.canonicalize(), other.path.canonicalize()), (Ok(a), Ok(b)) if a == b)
    }
}

/// What matters in one folder.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Listing {
    pub manifest: Option<String>,
    pub skill_md: Option<String>,
    /// Folders, and links that may lead to one, with whether each is a link.
    pub below: Vec<(OsString, bool)>,
}

impl Listing {
    pub fn read(path: &Path) -> io::Result<Self> {
        let mut listing = Self::default();
        let mut is_build_output = false;
        for entry in fs::read_dir(path)? {
            let entry = entry?;
            let (name, kind) = (entry.file_name(), entry.file_type()?);
            let is = |known: &str| !kind.is_dir() && name.eq_ignore_ascii_case(known);
            let slot = if is("manifest.yaml") || is("manifest.yml") {
                &mut listing.manifest
            } else if is(SKILL_MD) {
                &mut listing.skill_md
            } else {
                is_build_output |= is("CACHEDIR.TAG");
                if !kind.is_file() && !is_passed_over(&name) {
                    listing.below.push((name, kind.is_symlink()));
                }
                continue;
            };
            let name = name.to_string_lossy();
            if let Some(other) = slot.replace(name.to_string()) {
                return Err(io::Error::other(format!("it has both {name} and {other}; keep one")));
            }
        }
        listing.below.sort();
        Ok(if is_build_output { Self::default() } else { listing })
    }

    pub fn folder(&self, path: &Path) -> Option<Folder> {
        (self.manifest.is_some() || self.skill_md.is_some()).then(|| Folder {
            path: path.to_owned(),
            manifest: self.manifest.clone(),
            skill_md: self.skill_md.clone(),
        })
    }
}

pub(crate) fn is_passed_over(name: &OsStr) -> bool {
    PASSED_OVER.iter().any(|known| name == *known)
}
