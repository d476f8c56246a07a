//! The skills in the folders on disk. Loading them reads no wasm.

mod files;
mod folder;
mod index;
mod scan;
mod skill;
mod toolset;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use rayon::prelude::*;
use semver::Version;

pub(crate) use self::files::read as read_file;
use self::folder::Folder;
pub(crate) use self::folder::is_passed_over;
use self::index::{Identity, Index};
pub use self::skill::SkillKind;
pub(crate) use self::skill::{Contents, Skill};
use crate::manifest::Name;
use crate::problem::Problem;

/// An immutable view of the roots, as they were when it was loaded.
#[derive(Default)]
pub(crate) struct Catalog {
    /// Each name's versions, lowest first. No list is empty.
    skills: BTreeMap<Name, Vec<Entry>>,
    /// The set that has each tool, in any of its versions.
    owners: BTreeMap<Name, Name>,
    /// Errors stop a host from starting. Warnings are about what was skipped or shadowed.
    pub problems: Vec<Problem>,
    /// How many of the errors a build may mend.
    unbuilt: usize,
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
    tools: Vec<Name>,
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
        catalog.find_owners();
        catalog
    }

    fn find_owners(&mut self) {
        for (set, entries) in &self.skills {
            for (entry, tool) in
                entries.iter().flat_map(|it| it.tools.iter().map(move |tool| (it, tool)))
            {
                let owner = self.owners.entry(tool.clone()).or_insert_with(|| set.clone());
                let Some((other, theirs)) = [tool, &*owner]
                    .into_iter()
                    .filter(|it| *it != set)
                    .find_map(|it| self.skills.get_key_value(it))
                else {
                    continue;
                };
                let message = format!(
                    "{}, in {}; rename one",
                    clash(tool, set, other),
                    theirs[0].folder.file().display()
                );
                self.problems.push(Problem::error(&entry.folder.file(), None, message));
            }
        }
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
                Some(Identity { name, version, tools }) => {
                    found.push((name, Entry { version, tools, folder, skill: OnceLock::new() }));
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
                    match skill.undescribed() {
                        problems if problems.is_empty() => index.remember(&folder, stamps, &skill),
                        problems => {
                            self.unbuilt += problems.len();
                            self.problems.extend(problems);
                        }
                    }
                    let Identity { name, version, tools } = Identity::of(&skill);
                    found.push((name, Entry { version, tools, folder, skill: Some(skill).into() }));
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

    /// Whether it has no errors but those that a build may mend.
    pub fn can_be_built(&self) -> bool {
        self.errors().count() == self.unbuilt
    }

    /// The set that has this tool, in any of its versions.
    pub fn owner(&self, tool: &str) -> Option<&Name> {
        self.owners.get(tool)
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

/// Says that `name` is taken twice: by the skill or set `ours`, and by `theirs`.
pub(crate) fn clash(name: &str, ours: &str, theirs: &str) -> String {
    let [ours, theirs] = [ours, theirs].map(|owner| match owner == name {
        true => "the name of a skill".to_owned(),
        false => format!("a tool of `{owner}`"),
    });
    format!("`{name}` is {ours}, and also {theirs}")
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
