//! The languages that a handler can be written in, and the files that the binary carries for each.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use include_dir::{Dir, DirEntry};

use crate::catalog::is_passed_over;
use crate::sdk::{GUEST_SDK, WIT};

/// The folder in a skill that holds its copy of the SDK. Every build refreshes it.
pub(super) const SDK_FOLDER: &str = "skillhost-sdk";

/// Embedded files, by relative path.
pub(super) type Files = BTreeMap<String, &'static [u8]>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Language {
    Rust,
    Python,
    Js,
    Ts,
    Go,
    C,
}

impl Language {
    /// Tells by the files in a skill's folder. `None` if there is no source.
    pub fn of(folder: &Path) -> Option<Self> {
        let markers = [
            ("Cargo.toml", Self::Rust),
            ("go.mod", Self::Go),
            ("handler.py", Self::Python),
            ("handler.ts", Self::Ts),
            ("handler.js", Self::Js),
            ("handler.c", Self::C),
        ];
        markers.into_iter().find(|(file, _)| folder.join(file).is_file()).map(|marker| marker.1)
    }

    /// What building takes, for a person to read.
    pub fn toolchain(self) -> &'static str {
        match self {
            Self::Rust => "Rust",
            Self::Python => "Python",
            Self::Js | Self::Ts => "Node.js",
            Self::Go => "Go",
            Self::C => "a C compiler",
        }
    }

    /// The source of a skill that greets its `name` argument.
    pub(super) fn template(self) -> Files {
        let mut files = embedded(&format!("{}/template", self.folder()));
        files.remove(if self == Self::Ts { "handler.js" } else { "handler.ts" });
        files
    }

    pub(super) fn sdk(self) -> Files {
        let mut files = embedded(&format!("{}/sdk", self.folder()));
        // The others build WASI commands.
        if !matches!(self, Self::Go | Self::C) {
            collect(&WIT, Path::new("wit"), &mut files);
        }
        files
    }

    /// Leaves unchanged files alone, so that compilers do not take them for new.
    pub(super) fn install_sdk(self, skill: &Path) -> std::io::Result<()> {
        for (path, bytes) in self.sdk() {
            let file = skill.join(SDK_FOLDER).join(path);
            if fs::read(&file).ok().as_deref() != Some(bytes) {
                super::files::write(&file, bytes)?;
            }
        }
        Ok(())
    }

    fn folder(self) -> &'static str {
        match self {
            Self::Rust => "rust",
            Self::Python => "python",
            Self::Js | Self::Ts => "js",
            Self::Go => "go",
            Self::C => "c",
        }
    }
}

/// The files below `guest-sdk/{folder}`.
pub(super) fn embedded(folder: &str) -> Files {
    let mut files = Files::new();
    let folder = GUEST_SDK.get_dir(folder).expect("the folder is part of the package");
    collect(folder, Path::new(""), &mut files);
    files
}

/// A final `.in` is dropped. It hides templates from tools, and above all keeps a `Cargo.toml`
/// from making `cargo package` leave out its folder.
fn collect(folder: &'static Dir<'_>, prefix: &Path, files: &mut Files) {
    for entry in folder.entries() {
        let Some(name) = entry.path().file_name().filter(|name| !is_passed_over(name)) else {
            continue;
        };
        let path = prefix.join(name);
        match entry {
            DirEntry::Dir(below) => collect(below, &path, files),
            DirEntry::File(file) => {
                let path = path.to_string_lossy();
                files.insert(path.trim_end_matches(".in").to_owned(), file.contents());
            }
        }
    }
}
