//! Reading a skill's files, within limits and without leaving its folder.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use bytes::Bytes;
use walkdir::WalkDir;

use super::folder::{Folder, is_passed_over};
use crate::bundle::{self, SKILL_MD};
use crate::units::Size;

pub(crate) fn read(path: &Path, limit: u64) -> io::Result<Bytes> {
    // Opening a pipe would hang.
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a plain file"));
    }
    if metadata.len() > limit {
        let message = format!("it is larger than {}", Size(limit));
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, message));
    }
    let mut bytes = Vec::with_capacity(metadata.len() as usize);
    File::open(path)?.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes.into())
}

/// The files that come with an instruction skill. Its tests, hidden files, other skills' folders
/// and links that lead outside are not among them.
pub(super) fn bundled(folder: &Folder) -> io::Result<Vec<String>> {
    let real = folder.path.canonicalize()?;
    let walk = WalkDir::new(&real).min_depth(1).into_iter().filter_entry(|entry| {
        let name = entry.file_name();
        !(is_hidden(name) || is_passed_over(name) || entry.path().join(SKILL_MD).exists())
    });
    let mut paths = Vec::new();
    for entry in walk {
        let entry = entry?;
        let is_inside = |target: &Path| {
            target.is_file() && target.strip_prefix(&real).is_ok_and(|it| !it.iter().any(is_hidden))
        };
        let relative = entry.path().strip_prefix(&real).ok().and_then(Path::to_str);
        if let Some(relative) = relative.filter(|path| bundle::is_inside(path))
            && relative != "tests.yaml"
            && ![&folder.manifest, &folder.skill_md]
                .iter()
                .any(|it| it.as_deref() == Some(relative))
            && entry.path().canonicalize().is_ok_and(|target| is_inside(&target))
        {
            paths.push(relative.to_owned());
        }
        if paths.len() > bundle::MAX_FILES {
            return Err(io::Error::other(format!("it has more than {} files", bundle::MAX_FILES)));
        }
    }
    Ok(paths)
}

fn is_hidden(name: &std::ffi::OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".")
}
