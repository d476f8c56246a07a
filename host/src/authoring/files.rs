//! Writing into a skill's folder.

use std::path::Path;
use std::{fs, io};

pub(super) fn write(file: &Path, bytes: &[u8]) -> io::Result<()> {
    file.parent().map_or(Ok(()), fs::create_dir_all)?;
    fs::write(file, bytes)
}
