//! What the wheel and the npm package install around the command.

use std::path::{Path, PathBuf};
use std::{env, fs};

/// A folder with the command in `bin/`, and the Python SDK's prebuilt parts in `share/skillhost/`.
pub(crate) struct Installation {
    bin: PathBuf,
    /// For `builder/cache.py`.
    pub prebuilt: PathBuf,
    /// The version that made them.
    pub componentize_py: String,
}

impl Installation {
    /// That of the running program.
    pub fn current() -> Option<Self> {
        Self::around(&env::current_exe().ok()?)
    }

    /// `None` for a command that came alone, as Cargo's does.
    pub fn around(command: &Path) -> Option<Self> {
        // npm and pipx put a link on the PATH.
        let command = command.canonicalize().ok()?;
        let bin = command.parent().filter(|it| it.ends_with("bin"))?;
        let prebuilt = bin.parent()?.join("share/skillhost");
        let version = fs::read_to_string(prebuilt.join("componentize-py.version")).ok()?;
        Some(Self { bin: bin.to_owned(), prebuilt, componentize_py: version.trim().to_owned() })
    }
}

/// The Python of the environment that holds the command, which need not be activated. Or else the
/// one on the PATH.
pub(crate) fn python(installation: Option<&Installation>) -> PathBuf {
    let own = installation.map(|it| it.bin.join("python3"));
    own.filter(|it| it.is_file()).unwrap_or_else(|| "python3".into())
}
