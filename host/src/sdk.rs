//! The files that the program carries for building guests.

use std::sync::LazyLock;

use include_dir::{Dir, DirEntry, include_dir};

use crate::bundle::Digest;

pub(crate) static GUEST_SDK: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/guest-sdk");
pub(crate) static WIT: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/wit");

/// Changes with anything that a script's runner is made from.
pub(crate) static RUNNERS: LazyLock<Digest> = LazyLock::new(|| {
    let folders = ["js", "python"].into_iter().filter_map(|name| GUEST_SDK.get_dir(name));
    let (mut pending, mut parts) = (Vec::from_iter(folders.chain([&WIT])), Vec::new());
    while let Some(folder) = pending.pop() {
        for entry in folder.entries() {
            match entry {
                // A checkout in which the SDK's own tools have run has these.
                DirEntry::Dir(below) if below.path().ends_with("__pycache__") => {}
                DirEntry::Dir(below) => pending.push(below),
                DirEntry::File(file) => parts.push(file.contents()),
            }
        }
    }
    Digest::of_parts(parts)
});
