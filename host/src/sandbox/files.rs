//! Mounts, and what one guest has open and has written.

use std::fs::File;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use wasmtime::component::ResourceTable;
use wasmtime_wasi::filesystem::{Descriptor, WasiFilesystemCtxView};
use wasmtime_wasi::p2::bindings::filesystem::preopens;
use wasmtime_wasi::p2::{DynOutputStream, OutputStream, Pollable, StreamError, StreamResult};
use wasmtime_wasi::{FsPerms, WasiCtx, WasiCtxBuilder};

use super::fault::{Exceeded, MAX_CREATED_FILES, MAX_CREATED_FOLDERS, MAX_WRITTEN_BYTES};
use super::packed::{Mounted, Unpacked};
use super::unavailable;
use crate::call::{ErrorKind, Failure};
use crate::permissions::Mount;

/// How often a stopped call looks whether its last file operation has ended.
const SETTLE_INTERVAL: Duration = Duration::from_millis(2);

/// The files that one guest has open.
///
/// An operation that has started cannot be cancelled, and holds its file or folder until it ends.
/// So once all of them are closed, nothing can still be writing.
pub(super) struct Files {
    open: Vec<Weak<File>>,
    /// Each open of WASI 0.3 that is under way has a clone.
    pub opening: Option<Arc<()>>,
    /// Set if any mount is writable.
    pub quota: Option<Quota>,
    /// Set for a script, which has folders of its own.
    pub private: Option<Private>,
    /// The handler's own files.
    pub archives: Option<Arc<[Arc<Mounted>]>>,
    pub unpacked: Option<Unpacked>,
    keep: Option<Box<dyn Send + Sync>>,
}

pub(super) struct Private {
    /// No other mount is writable, so no change to a file is an effect.
    pub is_all: bool,
    /// How many more it may make.
    files: usize,
    folders: usize,
}

impl Private {
    pub fn beside(others: &[Mount]) -> Self {
        let is_all = !others.iter().any(|mount| mount.writable);
        Self { is_all, files: MAX_CREATED_FILES, folders: MAX_CREATED_FOLDERS }
    }

    pub fn create(&mut self, is_folder: bool) -> wasmtime::Result<()> {
        let left = if is_folder { &mut self.folders } else { &mut self.files };
        *left = left.checked_sub(1).ok_or(Exceeded::Created)?;
        Ok(())
    }
}

impl Files {
    pub fn new(keep: Option<Box<dyn Send + Sync>>) -> Self {
        Self {
            open: Vec::new(),
            opening: None,
            quota: None,
            private: None,
            archives: None,
            unpacked: None,
            keep,
        }
    }

    pub fn mount(
        &mut self,
        wasi: &mut WasiCtxBuilder,
        mounts: &[Mount],
    ) -> Result<WasiCtx, Failure> {
        for mount in mounts {
            preopen(wasi, mount).map_err(|error| {
                let message = format!("The skill's folder {} cannot be opened.", mount.guest);
                Failure::new(ErrorKind::Unavailable, message)
                    .with_detail(format!("{}: {error:#}", mount.host.display()))
            })?;
        }
        let mut wasi = wasi.build();
        if mounts.iter().any(|mount| mount.writable) {
            self.quota = Some(Quota::default());
            let table = &mut ResourceTable::new();
            let mut view = WasiFilesystemCtxView { ctx: wasi.filesystem(), table };
            for (folder, _) in preopens::Host::get_directories(&mut view).map_err(unavailable)? {
                self.track(view.table.get(&folder).map_err(unavailable)?);
            }
        }
        Ok(wasi)
    }

    pub fn track(&mut self, descriptor: &Descriptor) {
        self.open.push(Arc::downgrade(match descriptor {
            Descriptor::File(file) => &file.file,
            Descriptor::Dir(folder) => &folder.dir,
        }));
    }

    pub fn count_open(&mut self) -> usize {
        self.open.retain(|file| file.strong_count() > 0);
        self.open.len()
    }

    pub fn spend(&self, bytes: u64) -> wasmtime::Result<()> {
        self.quota.as_ref().map_or(Ok(()), |quota| quota.spend(bytes))
    }
}

impl Drop for Files {
    fn drop(&mut self) {
        if self.quota.is_none() || self.keep.is_none() || self.count_open() == 0 {
            return;
        }
        let (open, keep) = (std::mem::take(&mut self.open), self.keep.take());
        let settle = async move {
            while open.iter().any(|file| file.strong_count() > 0) {
                tokio::time::sleep(SETTLE_INTERVAL).await;
            }
            drop(keep);
        };
        wasmtime_wasi::runtime::with_ambient_tokio_runtime(|| drop(tokio::spawn(settle)));
    }
}

/// A writable folder is made if it is missing.
fn preopen(wasi: &mut WasiCtxBuilder, mount: &Mount) -> wasmtime::Result<()> {
    let Mount { host, guest, writable } = mount;
    if *writable && !host.is_dir() {
        std::fs::create_dir_all(host)?;
    }
    let perms = if *writable { FsPerms::ReadWrite } else { FsPerms::ReadOnly };
    wasi.preopened_dir(host, guest, perms)?;
    Ok(())
}

/// The bytes written so far.
#[derive(Clone, Default)]
pub(super) struct Quota(Arc<AtomicU64>);

impl Quota {
    pub fn spend(&self, bytes: u64) -> wasmtime::Result<()> {
        if self.0.fetch_add(bytes, Relaxed).saturating_add(bytes) > MAX_WRITTEN_BYTES {
            return Err(Exceeded::Disk.into());
        }
        Ok(())
    }

    pub fn meter(self, stream: DynOutputStream) -> DynOutputStream {
        Box::new(Metered { stream, quota: self })
    }
}

struct Metered {
    stream: DynOutputStream,
    quota: Quota,
}

#[async_trait]
impl OutputStream for Metered {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        self.quota.spend(bytes.len() as u64).map_err(StreamError::Trap)?;
        self.stream.write(bytes)
    }

    fn flush(&mut self) -> StreamResult<()> {
        self.stream.flush()
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        self.stream.check_write()
    }

    async fn cancel(&mut self) {
        self.stream.cancel().await;
    }
}

#[async_trait]
impl Pollable for Metered {
    async fn ready(&mut self) {
        self.stream.ready().await;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn locks_are_kept_while_an_operation_holds_a_file() {
        let (locks, operation) = (Arc::new(()), Arc::new(tempfile::tempfile().unwrap()));
        drop(Files {
            open: vec![Arc::downgrade(&operation)],
            opening: None,
            quota: Some(Quota::default()),
            private: None,
            archives: None,
            unpacked: None,
            keep: Some(Box::new(locks.clone())),
        });
        tokio::time::sleep(10 * SETTLE_INTERVAL).await;
        assert_eq!(Arc::strong_count(&locks), 2);
        drop(operation);
        tokio::time::sleep(10 * SETTLE_INTERVAL).await;
        assert_eq!(Arc::strong_count(&locks), 1);
    }
}
