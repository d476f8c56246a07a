//! A read-only folder that is one file: a part of a handler.
//!
//! It begins with the length of its index, in four bytes. The index is a JSON object from each
//! file's path to its place, and the files follow, each deflated by itself. Nothing is unpacked to
//! disk, so a guest sees the same on every host: no dates, no owners, and names in order.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::sync::OnceLock;

use bytes::Bytes;
use serde::Deserialize;

use super::changes::inflate;

/// The largest packages have 20,000 files, which take a quarter of this.
pub(super) const MAX_INDEX_BYTES: usize = 8 << 20;
/// An index of the shortest paths takes about this many times its length once it is read.
const INDEX_GROWTH: usize = 8;

pub(super) struct Archive {
    bytes: Bytes,
    /// Read at first use, since most calls open no file. `None` if it is damaged.
    index: OnceLock<Option<Index>>,
}

struct Index {
    places: BTreeMap<Box<str>, Place>,
    files: Bytes,
}

/// A file's offset and length among the deflated files, and its own size.
#[derive(Clone, Copy, Deserialize)]
struct Place(usize, usize, usize);

pub(super) enum Entry {
    Folder,
    File(File),
}

pub(super) struct File {
    deflated: Bytes,
    pub size: usize,
}

impl Archive {
    pub fn new(bytes: Bytes) -> Self {
        Self { bytes, index: OnceLock::new() }
    }

    /// The most memory that it takes, mapped or not.
    pub fn bytes(&self) -> usize {
        self.bytes.len() + INDEX_GROWTH * self.index_bytes()
    }

    pub fn index_bytes(&self) -> usize {
        self.halves().map_or(0, |(index, _)| index.len())
    }

    /// `path` has no empty, `.` or `..` step, and is empty for the archive itself.
    pub fn get(&self, path: &str) -> Option<Entry> {
        let index = self.index()?;
        let Some(&Place(offset, length, size)) = index.places.get(path) else {
            return (path.is_empty() || self.next_in(path, "").is_some()).then_some(Entry::Folder);
        };
        let deflated = index.files.slice_ref(index.files.get(offset..)?.get(..length)?);
        Some(Entry::File(File { deflated, size }))
    }

    /// The entry of `folder` that follows the one named `after`. A folder's name ends with `/`.
    pub fn next_in(&self, folder: &str, after: &str) -> Option<&str> {
        let prefix = prefix(folder);
        // `0` follows `/`, and so follows all that is in that folder.
        let from = match after.strip_suffix('/') {
            Some(name) => Bound::Included(format!("{prefix}{name}0")),
            None => Bound::Excluded(format!("{prefix}{after}")),
        };
        let from = from.as_ref().map(String::as_str);
        let (path, _) = self.index()?.places.range::<str, _>((from, Bound::Unbounded)).next()?;
        path.strip_prefix(&prefix)?.split_inclusive('/').next()
    }

    /// The index and the files.
    fn halves(&self) -> Option<(&[u8], &[u8])> {
        let (length, rest) = self.bytes.split_first_chunk()?;
        let length = Some(u32::from_le_bytes(*length) as usize);
        rest.split_at_checked(length.filter(|it| *it <= MAX_INDEX_BYTES)?)
    }

    fn index(&self) -> Option<&Index> {
        let read = || {
            let (index, files) = self.halves()?;
            let places = serde_json::from_slice(index).ok()?;
            Some(Index { places, files: self.bytes.slice_ref(files) })
        };
        self.index.get_or_init(read).as_ref()
    }
}

impl File {
    pub fn read(&self) -> Option<Vec<u8>> {
        inflate(&self.deflated, self.size).ok().filter(|bytes| bytes.len() == self.size)
    }
}

fn prefix(folder: &str) -> String {
    if folder.is_empty() { String::new() } else { format!("{folder}/") }
}
