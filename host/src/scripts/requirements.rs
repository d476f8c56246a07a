//! The packages that a Python script declares: in itself (PEP 723), or in a requirements.txt.

use std::collections::{BTreeMap, BTreeSet};

use bytes::Bytes;
use serde::Deserialize;
use toml::de::DeTable;

use super::paths::{join, parent};
use super::places::PACKAGES;
use crate::bundle::Digest;
use crate::{text, yaml};

const FILE: &str = "requirements.txt";
/// An installer takes a name with one of these endings for a file.
const ARCHIVES: [&str; 11] =
    ["whl", "zip", "gz", "tgz", "tar", "bz2", "tbz", "xz", "txz", "tlz", "zst"];

/// Each names a package on the operator's own index, so a stranger's skill cannot point `build` at
/// a file or a server.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Requirements(pub BTreeSet<String>);

/// What `build` says of the packages that it has fetched.
#[derive(Debug, Default, Deserialize)]
pub(super) struct Fetched {
    /// The top-level modules in the archive.
    pub modules: BTreeSet<String>,
    /// The modules that are native packages or need one, each with that package.
    pub native: BTreeMap<String, String>,
    /// The modules that need pydantic.
    pub pydantic: BTreeSet<String>,
}

impl Requirements {
    /// The script's own block, or else the nearest file at or above it.
    pub(super) fn of(script: &str, files: &BTreeMap<String, Bytes>) -> Result<Self, String> {
        let mut found = Self::default();
        if let Some(block) = inline_block(&String::from_utf8_lossy(&files[script])) {
            found.add_block(&block).map_err(|why| format!("its `# /// script` block {why}"))?;
            return Ok(found);
        }
        let folders = std::iter::successors(Some(parent(script)), |folder| {
            (!folder.is_empty()).then(|| parent(folder))
        });
        let mut nearest = folders.filter_map(|folder| join(folder, FILE));
        let mut pending = Vec::from_iter(nearest.find(|file| files.contains_key(file)));
        let mut seen = BTreeSet::new();
        while let Some(file) = pending.pop() {
            if seen.insert(file.clone()) {
                let included = found.add_file(&file, files);
                pending.extend(included.map_err(|why| format!("{file} {why}"))?);
            }
        }
        Ok(found)
    }

    /// The archive of these packages in a version.
    pub fn archive(&self) -> String {
        format!("{PACKAGES}/{}.archive", self.key())
    }

    /// Its [`Fetched`].
    pub fn report(&self) -> String {
        format!("{PACKAGES}/{}.json", self.key())
    }

    /// Whether each is a bare name from `provided`, so that there is nothing to fetch.
    pub(super) fn are_among(&self, provided: &[&str]) -> bool {
        self.0.iter().all(|it| provided.contains(&&*it.to_lowercase().replace('-', "_")))
    }

    fn key(&self) -> String {
        Digest::of_parts(&self.0).hex()[..16].to_owned()
    }

    fn add_block(&mut self, block: &str) -> Result<(), String> {
        let table = DeTable::parse(block).map_err(|it| format!("is not TOML: {}", it.message()))?;
        let Some(listed) = table.get_ref().get("dependencies") else { return Ok(()) };
        let mistyped = || "must have a list of strings as `dependencies`".to_owned();
        for item in listed.get_ref().as_array().ok_or_else(mistyped)?.iter() {
            self.add(item.get_ref().as_str().ok_or_else(mistyped)?)?;
        }
        Ok(())
    }

    /// Gives the files that it includes.
    fn add_file(
        &mut self,
        file: &str,
        files: &BTreeMap<String, Bytes>,
    ) -> Result<Vec<String>, String> {
        let bytes = files.get(file).ok_or("is not among the skill's files")?;
        let text = yaml::decode(bytes).map_err(|why| format!("cannot be read: {why}"))?;
        let mut included = Vec::new();
        for line in text.replace("\r\n", "\n").replace("\\\n", " ").split(['\n', '\r']) {
            let is_kept = |word: &&str| !word.starts_with('#') && !word.starts_with("--hash");
            match Vec::from_iter(line.split_whitespace().take_while(is_kept))[..] {
                [] => {}
                ["-r" | "--requirement", ref path @ ..] => included
                    .push(join(parent(file), &path.join(" ")).ok_or("leads out of the skill")?),
                ref words => self.add(&words.join(" "))?,
            }
        }
        Ok(included)
    }

    fn add(&mut self, requirement: &str) -> Result<(), String> {
        let requirement = requirement.trim();
        let package = requirement.split(';').next().unwrap_or_default().trim_end();
        let is_file = package.split('.').skip(1).any(|part| {
            let word = part.split(|c: char| !c.is_ascii_alphanumeric()).next().unwrap_or_default();
            ARCHIVES.iter().any(|ending| word.eq_ignore_ascii_case(ending))
        });
        let is_plain = package.starts_with(|c: char| c.is_ascii_alphanumeric())
            && package.chars().all(|c| c.is_ascii_alphanumeric() || "._-[](),<>=!~*+ ".contains(c))
            && !requirement.contains(char::is_control)
            && !requirement.contains("--");
        if is_file || !is_plain {
            let shown = text::one_line(requirement, 100);
            return Err(format!("has `{shown}`, but only names and versions are fetched"));
        }
        self.0.insert(requirement.to_owned());
        Ok(())
    }
}

/// The TOML between `# /// script` and `# ///`.
fn inline_block(source: &str) -> Option<String> {
    let lines = source.trim_start_matches('\u{feff}').lines().map(str::trim_end);
    let after = lines.skip_while(|line| *line != "# /// script").skip(1);
    let comments: Vec<_> = after.map_while(|line| line.strip_prefix('#')).collect();
    let end = comments.iter().position(|line| *line == " ///")?;
    Some(comments[..end].join("\n"))
}
