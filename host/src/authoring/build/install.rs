//! Puts a new handler in the place of the old one, which works until the new one is whole.

use std::fs;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::authoring::files;
use crate::bundle::Digest;

pub(super) fn install(handler: &Path, wasm: &[u8], parts: &[PathBuf]) -> io::Result<()> {
    let beside = handler.parent().unwrap_or(handler);
    let folder = crate::parts::folder(handler);
    fs::create_dir_all(if parts.is_empty() { beside } else { &folder })?;
    for part in parts {
        link(part, &folder)?;
    }
    files::replace(handler, wasm)?;

    for old in fs::read_dir(&folder).into_iter().flatten().flatten() {
        let name = old.file_name();
        let is_part = format!("sha256:{}", name.display()).parse::<Digest>().is_ok();
        if is_part && !parts.iter().any(|part| part.file_name() == Some(&name)) {
            fs::remove_file(old.path())?;
        }
    }
    Ok(())
}

/// A link takes no room, and stays whole if the cache is deleted. Another disk needs a copy.
fn link(part: &Path, folder: &Path) -> io::Result<()> {
    let target = folder.join(part.file_name().unwrap_or_default());
    let inode = |file: &Path| fs::metadata(file).map(|it| (it.dev(), it.ino()));
    if inode(&target).ok() == Some(inode(part)?) {
        return Ok(());
    }
    let make = |path: &Path| fs::hard_link(part, path).or_else(|_| fs::copy(part, path).map(drop));
    tempfile::Builder::new().make_in(folder, make)?.persist(target)?;
    Ok(())
}
