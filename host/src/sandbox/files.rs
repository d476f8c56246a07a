//! Mounts, and the limits that WASI leaves to its host: open files, bytes written and links.

use std::fs::File;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use wasmtime::StoreContextMut;
use wasmtime::component::{Linker, Resource, ResourceTable};
use wasmtime_wasi::filesystem::{Descriptor, WasiFilesystemCtxView, WasiFilesystemView};
use wasmtime_wasi::p2::bindings::filesystem::preopens;
use wasmtime_wasi::p2::bindings::filesystem::types::{
    DescriptorFlags, ErrorCode, HostDescriptor, OpenFlags, PathFlags,
};
use wasmtime_wasi::p2::{
    DynOutputStream, FsResult, OutputStream, Pollable, StreamError, StreamResult,
};
use wasmtime_wasi::{FsPerms, WasiCtx, WasiCtxBuilder};

use super::fault::Exceeded;
use super::guest::Guest;
use super::unavailable;
use crate::call::{ErrorKind, Failure};
use crate::permissions::Mount;

/// Descriptors are the whole process's, and there are often only 1,024.
pub(super) const MAX_OPEN: usize = 64;
/// Twice a call's default memory: more than a tool saves, less than fills a disk.
pub(super) const MAX_WRITTEN_BYTES: u64 = 256 << 20;
/// How often a stopped call looks whether its last file operation has ended.
const SETTLE_INTERVAL: Duration = Duration::from_millis(2);

/// Must be the version that wasmtime-wasi defines, or the guards would replace nothing.
const INTERFACE: &str = "wasi:filesystem/types@0.2.12";

/// The files that one guest has open.
///
/// An operation that has started cannot be cancelled, and holds its file or folder until it ends.
/// So once all of them are closed, nothing can still be writing.
pub(super) struct Files {
    open: Vec<Weak<File>>,
    /// Set if any mount is writable.
    quota: Option<Quota>,
    keep: Option<Box<dyn Send + Sync>>,
}

impl Files {
    pub fn new(keep: Option<Box<dyn Send + Sync>>) -> Self {
        Self { open: Vec::new(), quota: None, keep }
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

    fn track(&mut self, descriptor: &Descriptor) {
        self.open.push(Arc::downgrade(match descriptor {
            Descriptor::File(file) => &file.file,
            Descriptor::Dir(folder) => &folder.dir,
        }));
    }

    fn count_open(&mut self) -> usize {
        self.open.retain(|file| file.strong_count() > 0);
        self.open.len()
    }

    fn spend(&self, bytes: u64) -> wasmtime::Result<()> {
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

type Context<'a> = StoreContextMut<'a, Guest>;
type Fd = Resource<Descriptor>;
type Reply<T> = wasmtime::Result<(Result<T, ErrorCode>,)>;

/// Puts a guard in front of each WASI function that opens, writes or links.
pub(super) fn guard_in_linker(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    let mut types = linker.allow_shadowing(true).instance(INTERFACE)?;
    types.func_wrap_async("[method]descriptor.open-at", |cx, args| Box::new(open_at(cx, args)))?;
    types.func_wrap_async("[method]descriptor.write", |cx, args| Box::new(write(cx, args)))?;
    types
        .func_wrap_async("[method]descriptor.set-size", |cx, args| Box::new(set_size(cx, args)))?;
    types.func_wrap("[method]descriptor.write-via-stream", |mut cx, (fd, offset): (Fd, u64)| {
        let stream = cx.data_mut().filesystem().write_via_stream(fd, offset);
        meter(cx.data_mut(), stream)
    })?;
    types.func_wrap("[method]descriptor.append-via-stream", |mut cx, (fd,): (Fd,)| {
        let stream = cx.data_mut().filesystem().append_via_stream(fd);
        meter(cx.data_mut(), stream)
    })?;
    // The guest could not follow a link out of its mount, but the next program to come by would.
    types.func_wrap("[method]descriptor.symlink-at", |_, _: (Fd, String, String)| -> Reply<()> {
        Ok((Err(ErrorCode::NotPermitted),))
    })
}

async fn open_at(
    mut cx: Context<'_>,
    (fd, follow, path, how, flags): (Fd, PathFlags, String, OpenFlags, DescriptorFlags),
) -> Reply<Fd> {
    let guest = cx.data_mut();
    if guest.files.count_open() >= MAX_OPEN {
        return Err(Exceeded::OpenFiles.into());
    }
    let opened = guest.filesystem().open_at(fd, follow, path, how, flags).await;
    if let Ok(fd) = &opened {
        guest.files.track(guest.table.get(fd)?);
    }
    reply(opened)
}

async fn write(mut cx: Context<'_>, (fd, bytes, offset): (Fd, Vec<u8>, u64)) -> Reply<u64> {
    cx.data().files.spend(bytes.len() as u64)?;
    reply(cx.data_mut().filesystem().write(fd, bytes, offset).await)
}

async fn set_size(mut cx: Context<'_>, (fd, size): (Fd, u64)) -> Reply<()> {
    let guest = cx.data_mut();
    let before = guest.filesystem().stat(Resource::new_borrow(fd.rep())).await;
    guest.files.spend(size.saturating_sub(before.map_or(0, |stat| stat.size)))?;
    reply(guest.filesystem().set_size(fd, size).await)
}

fn meter(
    guest: &mut Guest,
    stream: FsResult<Resource<DynOutputStream>>,
) -> Reply<Resource<DynOutputStream>> {
    match (stream, guest.files.quota.clone()) {
        (Ok(stream), Some(quota)) => {
            let stream = guest.table.delete(stream)?;
            let metered: DynOutputStream = Box::new(Metered { stream, quota });
            Ok((Ok(guest.table.push(metered)?),))
        }
        (stream, _) => reply(stream),
    }
}

fn reply<T>(result: FsResult<T>) -> Reply<T> {
    Ok((match result {
        Ok(value) => Ok(value),
        Err(error) => Err(error.downcast()?),
    },))
}

/// The bytes written so far.
#[derive(Clone, Default)]
struct Quota(Arc<AtomicU64>);

impl Quota {
    fn spend(&self, bytes: u64) -> wasmtime::Result<()> {
        if self.0.fetch_add(bytes, Relaxed).saturating_add(bytes) > MAX_WRITTEN_BYTES {
            return Err(Exceeded::Disk.into());
        }
        Ok(())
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
            quota: Some(Quota::default()),
            keep: Some(Box::new(locks.clone())),
        });
        tokio::time::sleep(10 * SETTLE_INTERVAL).await;
        assert_eq!(Arc::strong_count(&locks), 2);
        drop(operation);
        tokio::time::sleep(10 * SETTLE_INTERVAL).await;
        assert_eq!(Arc::strong_count(&locks), 1);
    }
}
