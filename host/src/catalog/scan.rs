//! Finds the folders that hold a skill.

use std::collections::HashSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::folder::{Folder, Listing};
use super::index::Index;
use crate::problem::Problem;

/// Public collections nest six deep.
const MAX_DEPTH: usize = 16;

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
