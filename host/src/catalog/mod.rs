//! The skills in the folders on disk. Loading them reads no wasm.

mod files;
mod folder;
mod index;
mod scan;
mod skill;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use rayon::prelude::*;
use semver::Version;

pub(crate) use self::files::read as read_file;
use self::folder::Folder;
pub(crate) use self::folder::is_passed_over;
use self::index::Index;
pub use self::skill::SkillKind;
pub(crate) use self::skill::{Contents, Skill};
use crate::manifest::Name;
use crate::problem::Problem;

/// An immutable view of the roots, as they were when it was loaded.
#[derive(Default)]
pub(crate) struct Catalog {
    /// Each name's versions, lowest first. No list is empty.
    skills: BTreeMap<Name, Vec<Entry>>,
    /// Errors stop a host from starting. Warnings are about what was skipped or shadowed.
    pub problems: Vec<Problem>,
    /// The real paths of the folders that links under the roots lead to.
    pub linked: Vec<PathBuf>,
}

/// Where skills are looked for.
#[derive(Clone, Debug, Default)]
pub(crate) struct Roots {
    /// By rank: the first that has a name wins it.
    pub paths: Vec<PathBuf>,
    /// Nobody named them, so it is no fault if they are absent.
    pub implied: bool,
}

struct Entry {
    version: Version,
    folder: Folder,
    /// Empty while the index vouches for the folder and nobody has asked for the skill.
    skill: OnceLock<Option<Arc<Skill>>>,
}

impl Catalog {
    /// With a `cache` folder, a skill whose files have not changed since an earlier load is read
    /// only when it is asked for. That suits a process that makes one call and exits.
    pub fn load(roots: &Roots, cache: Option<&Path>) -> Self {
        let mut catalog = Self::default();
        for root in &roots.paths {
            if roots.implied && !root.exists() {
                continue;
            }
            let mut index = cache.map(|cache| Index::open(cache, root)).unwrap_or_default();
            for (name, versions) in catalog.load_root(root, &mut index) {
                match catalog.skills.get(&name).map(|winner| &winner[0].folder) {
                    None => drop(catalog.skills.insert(name, versions)),
                    // One root may lie within another.
                    Some(winner) if winner.is_same_as(&versions[0].folder) => {}
                    Some(winner) => {
                        let message = format!("`{name}` is shadowed by {}", winner.path.display());
                        catalog.problems.push(Problem::warning(
                            &versions[0].folder.file(),
                            None,
                            message,
                        ));
                    }
                }
            }
            index.save();
        }
        catalog
    }

    fn load_root(&mut self, root: &Path, index: &mut Index) -> BTreeMap<Name, Vec<Entry>> {
        let scan = scan::scan(root, index);
        self.problems.extend(scan.problems);
        self.linked.extend(scan.linked);

        let mut found = Vec::new();
        let mut unread = Vec::new();
        for folder in scan.folders {
            // Stamped before they are read, so that an edit in between is seen next time.
            let stamps = index.stamps(&folder);
            match index.identity(&folder, &stamps) {
                Some((name, version)) => {
                    found.push((name, Entry { version, folder, skill: OnceLock::new() }));
                }
                None => unread.push((folder, stamps)),
            }
        }
        let read: Vec<_> = match unread.len() {
            // Not worth starting threads for.
            ..32 => unread.iter().map(|(folder, _)| Skill::read(folder).map(Arc::new)).collect(),
            _ => unread.par_iter().map(|(folder, _)| Skill::read(folder).map(Arc::new)).collect(),
        };
        for ((folder, stamps), skill) in unread.into_iter().zip(read) {
            match skill {
                Ok(skill) => {
                    index.remember(&folder, stamps, &skill);
                    let (name, version) = (skill.name().clone(), skill.version().clone());
                    found.push((name, Entry { version, folder, skill: Some(skill).into() }));
                }
                Err(problems) if folder.manifest.is_some() => self.problems.extend(problems),
                Err(problems) => self.problems.extend(problems.into_iter().map(Problem::into_skip)),
            }
        }
        self.group(found)
    }

    fn group(&mut self, mut found: Vec<(Name, Entry)>) -> BTreeMap<Name, Vec<Entry>> {
        // Among twins, a manifest comes before a bare SKILL.md, and then the shallower folder.
        found.sort_by(|(a_name, a), (b_name, b)| {
            let rank = |it: &Folder| (it.manifest.is_none(), it.path.components().count());
            (a_name, &a.version).cmp(&(b_name, &b.version)).then_with(|| {
                (rank(&a.folder), &a.folder.path).cmp(&(rank(&b.folder), &b.folder.path))
            })
        });
        let mut skills = BTreeMap::<Name, Vec<Entry>>::new();
        for (name, entry) in found {
            let versions = skills.entry(name.clone()).or_insert_with(|| Vec::with_capacity(1));
            let Some(twin) = versions.last().filter(|last| last.version == entry.version) else {
                versions.push(entry);
                continue;
            };
            let message = format!(
                "{name} {} is also in {}; change the name or version of one",
                entry.version,
                twin.folder.file().display()
            );
            let problem = Problem::error(&entry.folder.file(), None, message);
            self.problems.push(if entry.folder.manifest.is_some() {
                problem
            } else {
                problem.into_skip()
            });
        }
        skills
    }

    pub fn errors(&self) -> impl Iterator<Item = &Problem> {
        self.problems.iter().filter(|problem| problem.is_error())
    }

    /// In order.
    pub fn names(&self) -> impl Iterator<Item = &Name> {
        self.skills.keys()
    }

    /// The version that serves unless the store says otherwise: the lowest, so that a newer one
    /// never takes traffic merely by appearing.
    pub fn lowest(&self, name: &str) -> Option<&Arc<Skill>> {
        self.versions(name).next()
    }

    pub fn version(&self, name: &str, version: &Version) -> Option<&Arc<Skill>> {
        self.versions(name).find(|skill| skill.version() == version)
    }

    /// Lowest first.
    pub fn versions<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a Arc<Skill>> + use<'a> {
        let named = self.skills.get_key_value(name).into_iter();
        named.flat_map(|(name, entries)| entries.iter().filter_map(|entry| entry.skill(name)))
    }
}

impl Entry {
    /// `None` if the folder has become something else since the catalog was loaded.
    fn skill(&self, name: &Name) -> Option<&Arc<Skill>> {
        let is_same = |skill: &Skill| skill.name() == name && *skill.version() == self.version;
        self.skill
            .get_or_init(|| Skill::read(&self.folder).ok().filter(is_same).map(Arc::new))
            .as_ref()
    }
}
