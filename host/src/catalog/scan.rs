//! Finds the folders that hold a skill.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::{Deserialize, Serialize};

use super::index::Index;
use crate::bundle::SKILL_MD;
use crate::problem::Problem;

/// Folders that tools fill. Other hidden folders are searched, since collections use them.
const PASSED_OVER: &[&str] =
    &[".git", ".skillhost", ".venv", "venv", "__pycache__", "node_modules", "skillhost-sdk"];
/// Public collections nest six deep.
const MAX_DEPTH: usize = 16;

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
    manifest: Option<String>,
    skill_md: Option<String>,
    /// Folders, and links that may lead to one, with whether each is a link.
    below: Vec<(OsString, bool)>,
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

    fn folder(&self, path: &Path) -> Option<Folder> {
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

#[derive(Default)]
pub(super) struct Scan {
    pub folders: Vec<Folder>,
    pub linked: Vec<PathBuf>,
    pub problems: Vec<Problem>,
    /// Device and inode, so that links cause no loops and no twins.
    visited: HashSet<(u64, u64)>,
}

pub(super) fn scan(root: &Path, index: &mut Index) -> Scan {
    let mut scan = Scan::default();
    scan.visit(root, 0, false, index);
    scan
}

impl Scan {
    fn visit(&mut self, path: &Path, depth: usize, in_instructions: bool, index: &mut Index) {
        let listing = match self.list(path, depth, index) {
            Ok(Some(listing)) => listing,
            Ok(None) => return,
            Err(error) => {
                let message = format!("cannot look for skills here: {error}");
                let problem = if in_instructions { Problem::warning } else { Problem::error };
                return self.problems.push(problem(path, None, message));
            }
        };
        // Among an instruction skill's files, a manifest.yaml is a sample of something else.
        let is_sample = in_instructions && listing.skill_md.is_none();
        self.folders.extend(listing.folder(path).filter(|_| !is_sample));
        let in_instructions =
            in_instructions || listing.skill_md.is_some() && listing.manifest.is_none();
        for (name, is_link) in listing.below {
            let below = path.join(name);
            if is_link {
                let Some(target) = below.canonicalize().ok().filter(|it| it.is_dir()) else {
                    continue;
                };
                self.linked.push(target);
            }
            self.visit(&below, depth + 1, in_instructions, index);
        }
    }

    /// `None` for a folder that was seen before.
    fn list(
        &mut self,
        path: &Path,
        depth: usize,
        index: &mut Index,
    ) -> io::Result<Option<Listing>> {
        if depth > MAX_DEPTH {
            return Err(io::Error::other(format!("it is more than {MAX_DEPTH} folders deep")));
        }
        let metadata = fs::metadata(path)?;
        if !self.visited.insert((metadata.dev(), metadata.ino())) {
            return Ok(None);
        }
        index.listing(path, &metadata).map(Some)
    }
}
