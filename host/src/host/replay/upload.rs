//! An uploaded version, which gets a folder for as long as its replay lasts.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use tempfile::TempDir;

use crate::bundle::Bundle;
use crate::catalog::Skill;
use crate::error::Error;
use crate::problem::Problem;

/// The skill's folder, and the one around it that removes both when it is dropped. `name` is for a
/// SKILL.md that states none. The bundle's paths must have been checked.
pub(super) fn unpack(name: &str, bundle: &Bundle) -> Result<(PathBuf, TempDir), Error> {
    // Parsed first, so that a fault's message names the file as its sender knows it.
    let skill = Skill::from_bundle(name, bundle).map_err(Problem::into_error)?;
    let private = Permissions::from_mode(0o700);
    let scratch =
        tempfile::Builder::new().prefix("skillhost-replay").permissions(private).tempdir();
    let scratch = scratch.map_err(|error| {
        Error::Unavailable(format!("cannot make a temporary folder for the files: {error}"))
    })?;
    let folder = scratch.path().join(skill.name().as_str());
    for (path, bytes) in &bundle.files {
        let file = folder.join(path);
        let written = fs::create_dir_all(file.parent().unwrap_or(&folder));
        written
            .and_then(|()| fs::write(&file, bytes))
            .map_err(|error| Error::Invalid(format!("cannot unpack {path:?}: {error}")))?;
    }
    Ok((folder, scratch))
}
