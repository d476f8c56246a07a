//! What a handler was built from, and whether that has changed since.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use super::tools::Tools;
use super::{Language, TESTS, quoted};
use crate::bundle::{self, Digest, GENERATED_TOOLS, MANIFEST, SKILL_MD};
use crate::catalog::{self, Skill};
use crate::manifest::HandlerFile;
use crate::parts;
use crate::problem::Problem;

/// A warning if the skill's source is not what `build` made its handler from.
///
/// A handler that was built some other way, or that comes without source, is never stale.
pub(crate) fn staleness(skill: &Skill) -> Option<Problem> {
    let folder = skill.folder.as_deref()?;
    let handler = handler_in(folder, skill);
    Language::of(folder)?;
    let built_from = Stamp::read(&handler)?.source;
    let stale = |why: &str| format!("it is stale: {why}; run `skillhost build {}`", quoted(folder));
    let message = match Source::read(folder, &handler) {
        Ok(source) if source.digest() != built_from => stale("its source has changed"),
        Ok(_) if ToolsStamp::read(&handler)?.is_of(Tools::recorded(folder)) => return None,
        Ok(_) => stale(&format!("it was built with another {GENERATED_TOOLS}")),
        Err(error) => format!("cannot tell whether it is stale: {error}"),
    };
    Some(Problem::warning(&handler, None, message))
}

pub(super) fn handler_in(folder: &Path, skill: &Skill) -> PathBuf {
    folder.join(skill.manifest.handler_file().map_or(HandlerFile::DEFAULT, |it| &it.file))
}

/// The files in a skill's folder that may go into its handler.
pub(super) struct Source {
    pub files: BTreeMap<String, Digest>,
}

impl Source {
    pub fn read(folder: &Path, handler: &Path) -> io::Result<Self> {
        let mut files = BTreeMap::new();
        let walk = WalkDir::new(folder).min_depth(1).follow_links(true).into_iter();
        let built = [handler.to_owned(), parts::folder(handler)];
        for entry in walk.filter_entry(|it| is_source(it) && !built.iter().any(|b| b == it.path()))
        {
            let entry = match entry {
                Ok(entry) if entry.file_type().is_file() => entry,
                // An editor's lock file is a link to nowhere.
                Err(error) if !error.path().is_some_and(Path::is_symlink) => Err(error)?,
                _ => continue,
            };
            let path = entry.path().strip_prefix(folder).unwrap_or(entry.path()).to_string_lossy();
            let bytes = catalog::read_file(entry.path(), bundle::MAX_FILE_BYTES)
                .map_err(|error| io::Error::new(error.kind(), format!("{path}: {error}")))?;
            files.insert(path.into_owned(), digest_of_lines(&bytes));
        }
        Ok(Self { files })
    }

    /// Takes in the lock files that a build has written. Any other edit made while it ran must
    /// still count as a change.
    pub fn with_locks_of(mut self, later: Self) -> Self {
        let locks = ["Cargo.lock", "go.sum", "package-lock.json"];
        self.files.extend(later.files.into_iter().filter(|(path, _)| locks.contains(&&**path)));
        self
    }

    pub fn digest(&self) -> Digest {
        Digest::of_files(&self.files)
    }
}

fn is_source(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy().to_lowercase();
    let about_the_skill = [
        MANIFEST,
        "manifest.yml",
        GENERATED_TOOLS,
        SKILL_MD,
        "readme.md",
        TESTS,
        "tests",
        "target",
    ];
    let is_test = name == "conftest.py"
        || name.starts_with("test_") && name.ends_with(".py")
        || name.contains(".test.")
        || name.ends_with("_test.go");
    !(name.starts_with('.')
        || name.ends_with('~')
        || is_test
        || catalog::is_passed_over(entry.file_name())
        || entry.depth() == 1 && about_the_skill.iter().any(|it| it.eq_ignore_ascii_case(&name))
        || entry.path().join(MANIFEST).exists())
}

/// Git may check the same text out with CRLF.
fn digest_of_lines(bytes: &[u8]) -> Digest {
    let lines = bytes.split(|byte| *byte == b'\n');
    Digest::of_parts(lines.map(|line| line.strip_suffix(b"\r").unwrap_or(line)))
}

/// The custom section that `build` appends to a handler.
///
/// It has a fixed size and comes last, so that it is found without parsing the rest.
#[derive(Debug, PartialEq)]
pub(super) struct Stamp {
    pub source: Digest,
    /// A handler keeps working when the SDK moves on, so this makes none stale.
    sdk: Digest,
}

impl Stamp {
    /// Section id 0, the size of what follows, and the section's name with its length.
    const HEADER: &[u8] = b"\x00\x51\x10skillhost.source";
    const LEN: usize = Self::HEADER.len() + 2 * size_of::<Digest>();

    pub fn new(source: &Source, language: Language) -> Self {
        let sdk = language.sdk().into_iter().map(|(path, bytes)| (path, digest_of_lines(bytes)));
        Self { source: source.digest(), sdk: Digest::of_files(&sdk.collect()) }
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        [Self::HEADER, &self.source.0, &self.sdk.0].concat()
    }

    pub fn read(handler: &Path) -> Option<Self> {
        let tail: [u8; Self::LEN] = tail(handler)?;
        let (source, sdk) = tail.strip_prefix(Self::HEADER)?.split_first_chunk()?;
        Some(Self { source: Digest(*source), sdk: Digest(sdk.try_into().ok()?) })
    }
}

/// The section before the [`Stamp`] of a handler whose tools were found in its source.
pub(super) struct ToolsStamp(Digest);

impl ToolsStamp {
    const HEADER: &[u8] = b"\x00\x30\x0fskillhost.tools";
    const LEN: usize = Self::HEADER.len() + size_of::<Digest>();

    pub fn bytes_for(tools: &Tools) -> Vec<u8> {
        [Self::HEADER, &tools.digest().0].concat()
    }

    fn read(handler: &Path) -> Option<Self> {
        let tail: [u8; Self::LEN + Stamp::LEN] = tail(handler)?;
        Some(Self(Digest(*tail.strip_prefix(Self::HEADER)?.first_chunk()?)))
    }

    fn is_of(&self, tools: Option<Tools>) -> bool {
        tools.is_some_and(|it| it.digest() == self.0)
    }
}

fn tail<const N: usize>(handler: &Path) -> Option<[u8; N]> {
    // Opening a pipe would hang.
    let mut file = handler.is_file().then(|| File::open(handler))?.ok()?;
    let mut tail = [0; N];
    file.seek(SeekFrom::End(-(N as i64))).ok()?;
    file.read_exact(&mut tail).ok()?;
    Some(tail)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_shipped_handler_is_older_than_its_source_or_the_sdk() {
        let skills = Path::new(env!("CARGO_MANIFEST_DIR")).join("skills");
        let mut checked = 0;
        for entry in skills.read_dir().unwrap() {
            let folder = entry.unwrap().path();
            let handler = folder.join(HandlerFile::DEFAULT);
            // The others are too large to commit.
            if let Some(language @ Language::Rust) = Language::of(&folder) {
                let current = Stamp::new(&Source::read(&folder, &handler).unwrap(), language);
                let remedy = format!("run `skillhost build {}`", folder.display());
                assert_eq!(Stamp::read(&handler), Some(current), "{remedy}");
                checked += 1;
            }
        }
        assert_ne!(checked, 0);
    }
}
