//! What a guest has open in its handler's archives.
//!
//! These are its own code and data, so they need no permission and are not recorded.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use bytes::Bytes;
use wasmtime_wasi::p2::bindings::filesystem::types::{
    DescriptorStat, DescriptorType, DirectoryEntry, ErrorCode, MetadataHashValue,
};
use wasmtime_wasi::p2::{FsError, FsResult};

use super::archive::{Archive, Entry, File};
use super::fault::Exceeded;
use super::shared::Shared;
use crate::bundle::Digest;

/// Unpacking this much takes about a tick. More is done on another thread.
const MAX_INLINE_BYTES: usize = 256 << 10;
/// As on Linux.
const MAX_PATH_BYTES: usize = 4096;

/// An archive, and the path at which the guest sees it.
pub(super) struct Mounted {
    pub path: String,
    pub archive: Shared<Archive>,
}

/// A file or a folder. In a guest's table, it stands where a descriptor would.
#[derive(Clone)]
pub(super) struct Packed {
    mounted: Arc<Mounted>,
    path: String,
    /// Of a file, once it is open.
    contents: Option<Bytes>,
}

/// A folder being read.
pub(super) struct Listing {
    folder: Packed,
    last: String,
}

impl Packed {
    pub fn root(mounted: Arc<Mounted>) -> Self {
        Self { mounted, path: String::new(), contents: None }
    }

    pub fn at(&self, relative: &str) -> FsResult<Self> {
        if self.contents.is_some() {
            return Err(ErrorCode::NotDirectory.into());
        }
        if relative.len() > MAX_PATH_BYTES {
            return Err(ErrorCode::NameTooLong.into());
        }
        let mut steps = Vec::new();
        for step in self.path.split('/').chain(relative.split('/')) {
            match step {
                "" | "." => {}
                ".." => _ = steps.pop().ok_or(ErrorCode::NotPermitted)?,
                name => steps.push(name),
            }
        }
        let found = Self { mounted: self.mounted.clone(), path: steps.join("/"), contents: None };
        found.entry().map(|_| found)
    }

    pub async fn open(self, unpacked: &Unpacked, limit: u64) -> FsResult<Self> {
        let Entry::File(file) = self.entry()? else { return Ok(self) };
        Ok(Self { contents: Some(unpacked.read(file, limit).await?), ..self })
    }

    pub fn read_from(&self, offset: u64) -> FsResult<Bytes> {
        let contents = self.contents.as_ref().ok_or(ErrorCode::IsDirectory)?;
        Ok(contents.slice(offset.min(contents.len() as u64) as usize..))
    }

    pub fn list(&self) -> FsResult<Listing> {
        match self.entry()? {
            Entry::Folder => Ok(Listing { folder: self.clone(), last: String::new() }),
            Entry::File(_) => Err(ErrorCode::NotDirectory.into()),
        }
    }

    pub fn stat(&self) -> FsResult<DescriptorStat> {
        let (type_, size) = match self.entry()? {
            Entry::Folder => (DescriptorType::Directory, 0),
            Entry::File(file) => (DescriptorType::RegularFile, file.size as u64),
        };
        Ok(DescriptorStat {
            type_,
            link_count: 1,
            size,
            data_access_timestamp: None,
            data_modification_timestamp: None,
            status_change_timestamp: None,
        })
    }

    /// What a guest's libc takes for an inode's number.
    pub fn identity(&self) -> MetadataHashValue {
        let digest = Digest::of_parts([&self.mounted.path, &self.path]);
        let [lower, upper] = [0, 1].map(|nth| u64::from_le_bytes(digest.0.as_chunks().0[nth]));
        MetadataHashValue { lower, upper }
    }

    fn entry(&self) -> FsResult<Entry> {
        Ok(self.mounted.archive.get(&self.path).ok_or(ErrorCode::NoEntry)?)
    }
}

impl Listing {
    pub fn advance(&mut self) -> Option<DirectoryEntry> {
        let Packed { mounted, path, .. } = &self.folder;
        self.last = mounted.archive.next_in(path, &self.last)?.to_owned();
        let (name, type_) = match self.last.strip_suffix('/') {
            Some(name) => (name, DescriptorType::Directory),
            None => (&*self.last, DescriptorType::RegularFile),
        };
        Some(DirectoryEntry { type_, name: name.to_owned() })
    }
}

/// The bytes that the host holds for one guest's open files, and the streams that read them.
#[derive(Clone, Default)]
pub(super) struct Unpacked(Arc<AtomicU64>);

impl Unpacked {
    async fn read(&self, file: File, limit: u64) -> FsResult<Bytes> {
        let size = file.size as u64;
        if self.0.load(Relaxed).saturating_add(size) > limit {
            return Err(FsError::trap(Exceeded::Memory));
        }
        let bytes = match file.size {
            ..=MAX_INLINE_BYTES => file.read(),
            _ => wasmtime_wasi::runtime::spawn_blocking(move || file.read()).await,
        };
        let bytes = bytes.ok_or(ErrorCode::Io)?;
        self.0.fetch_add(size, Relaxed);
        Ok(Bytes::from_owner(Held { bytes, total: self.clone() }))
    }
}

struct Held {
    bytes: Vec<u8>,
    total: Unpacked,
}

impl AsRef<[u8]> for Held {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        self.total.0.fetch_sub(self.bytes.len() as u64, Relaxed);
    }
}
