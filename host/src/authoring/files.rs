//! Writing into a skill's folder.

use std::io::Write;
use std::path::Path;
use std::{fs, io};

pub(super) fn write(file: &Path, bytes: &[u8]) -> io::Result<()> {
    file.parent().map_or(Ok(()), fs::create_dir_all)?;
    fs::write(file, bytes)
}

/// A host that watches the folder sees the old file or the new one, and never a part.
pub(super) fn replace(file: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder = file.parent().unwrap_or(file);
    // Not a private temporary file: the host may run as another user.
    let mut staged = tempfile::Builder::new().make_in(folder, |path| fs::File::create_new(path))?;
    staged.write_all(bytes)?;
    staged.persist(file)?;
    Ok(())
}
