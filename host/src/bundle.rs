//! The files of one version of a skill, and the digests that name them.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use bytes::Bytes;
use sha2::{Digest as _, Sha256};

use crate::units::text_value;

/// The names that these files have in a bundle, however they are spelled in a folder.
pub(crate) const MANIFEST: &str = "manifest.yaml";
pub(crate) const SKILL_MD: &str = "SKILL.md";
pub(crate) const OPENAI_YAML: &str = "agents/openai.yaml";
pub(crate) const GENERATED_TOOLS: &str = "tools.generated.yaml";
/// Those that say what a version is.
pub(crate) const DEFINING: [&str; 4] = [MANIFEST, SKILL_MD, OPENAI_YAML, GENERATED_TOOLS];

/// The largest public instruction skills have a few hundred files.
pub(crate) const MAX_FILES: usize = 2_000;
/// A Python handler is about 20 MB, and more with its dependencies.
pub(crate) const MAX_FILE_BYTES: u64 = 128 << 20;
/// Room for the largest handler, and as much again for instruction files.
pub(crate) const MAX_BYTES: u64 = 256 << 20;

/// A version's manifest, handler and instruction files, by `/`-separated relative path.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Bundle {
    pub files: BTreeMap<String, Bytes>,
}

impl Bundle {
    pub fn digests(&self) -> BTreeMap<String, Digest> {
        self.files.iter().map(|(path, bytes)| (path.clone(), Digest::of(bytes))).collect()
    }

    pub fn digest(&self) -> Digest {
        Digest::of_files(&self.digests())
    }
}

/// Whether `path` stays inside the folder that it is joined to, on every platform.
pub(crate) fn is_inside(path: &str) -> bool {
    !path.contains(['\\', ':', '\0'])
        && path.split('/').all(|part| !matches!(part, "" | "." | ".."))
}

/// A SHA-256 hash, written `sha256:HEX`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Digest(pub [u8; 32]);

impl Digest {
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        Self(Sha256::digest(bytes).into())
    }

    /// Each part is preceded by its length, so no two lists hash alike.
    pub fn of_parts<P: AsRef<[u8]>>(parts: impl IntoIterator<Item = P>) -> Self {
        let mut hasher = Sha256::new();
        for part in parts {
            hasher.update((part.as_ref().len() as u64).to_le_bytes());
            hasher.update(part);
        }
        Self(hasher.finalize().into())
    }

    /// The digest of a version. Stores hold these, so the recipe must never change.
    pub fn of_files(files: &BTreeMap<String, Digest>) -> Self {
        Self::of_parts(files.iter().flat_map(|(path, digest)| [path.as_bytes(), &digest.0]))
    }

    pub fn hex(&self) -> String {
        hex::encode(self.0)
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut digits = [0; 64];
        hex::encode_to_slice(self.0, &mut digits).map_err(|_| fmt::Error)?;
        f.write_str("sha256:")?;
        f.write_str(str::from_utf8(&digits).map_err(|_| fmt::Error)?)
    }
}

impl fmt::Debug for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl FromStr for Digest {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.strip_prefix("sha256:")
            .and_then(|digits| hex::FromHex::from_hex(digits).ok())
            .map(Self)
            .ok_or_else(|| format!("`{text}` is not `sha256:` and 64 hex digits"))
    }
}

text_value!(Digest, {"type": "string", "pattern": "^sha256:[0-9a-f]{64}$"});

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_plain_relative_paths_are_inside() {
        for path in ["a", "a/b c/说明.md", ".hidden", "a..b"] {
            assert!(is_inside(path), "{path}");
        }
        for path in ["", "/a", "../a", "a/../../b", "a//b", "./a", "a\\b", "C:a", "a\0"] {
            assert!(!is_inside(path), "{path}");
        }
    }

    #[test]
    fn moving_a_boundary_changes_the_digest() {
        assert_ne!(Digest::of_parts(["ab", "c"]), Digest::of_parts(["a", "bc"]));
    }
}
