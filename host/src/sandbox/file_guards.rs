//! The limits that WASI leaves to its host: open files, bytes written and links. They also see
//! each change to a file, which is an effect.

use async_trait::async_trait;
use bytes::Bytes;
use wasmtime::StoreContextMut;
use wasmtime::component::{Linker, Resource};
use wasmtime_wasi::filesystem::{Descriptor, WasiFilesystemView};
use wasmtime_wasi::p2::bindings::filesystem::types::{
    DescriptorFlags, ErrorCode, HostDescriptor, NewTimestamp, OpenFlags, PathFlags,
};
use wasmtime_wasi::p2::{
    DynOutputStream, FsResult, OutputStream, Pollable, StreamError, StreamResult,
};

use super::fault::{Exceeded, MAX_OPEN};
use super::files::Quota;
use super::guest::Guest;

/// Must be the version that wasmtime-wasi defines, or the guards would replace nothing.
const INTERFACE: &str = "wasi:filesystem/types@0.2.12";

type Context<'a> = StoreContextMut<'a, Guest>;
type Fd = Resource<Descriptor>;
type Reply<T> = wasmtime::Result<(Result<T, ErrorCode>,)>;

/// Puts a guard in front of each WASI function that opens, changes or links.
pub(super) fn add_to_linker(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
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
    macro_rules! announce {
        ($($name:literal => $method:ident($($argument:ident: $type:ty),*);)*) => {$(
            types.func_wrap_async(
                concat!("[method]descriptor.", $name),
                |mut cx: Context<'_>, ($($argument,)*): ($($type,)*)| Box::new(async move {
                    cx.data().changing_files();
                    reply(cx.data_mut().filesystem().$method($($argument),*).await)
                }),
            )?;
        )*};
    }
    announce! {
        "create-directory-at" => create_directory_at(fd: Fd, path: String);
        "remove-directory-at" => remove_directory_at(fd: Fd, path: String);
        "unlink-file-at" => unlink_file_at(fd: Fd, path: String);
        "rename-at" => rename_at(fd: Fd, path: String, to: Fd, to_path: String);
        "link-at" => link_at(fd: Fd, follow: PathFlags, path: String, to: Fd, to_path: String);
        "set-times" => set_times(fd: Fd, read: NewTimestamp, written: NewTimestamp);
        "set-times-at" => set_times_at(
            fd: Fd, follow: PathFlags, path: String, read: NewTimestamp, written: NewTimestamp
        );
    }
    // The guest could not follow a link out of its mount, but the next program to come by would.
    types.func_wrap("[method]descriptor.symlink-at", |_, _: (Fd, String, String)| -> Reply<()> {
        Ok((Err(ErrorCode::NotPermitted),))
    })
}

impl Guest {
    fn changing_files(&self) {
        if self.files.quota.is_some() {
            self.services.changing_files();
        }
    }
}

async fn open_at(
    mut cx: Context<'_>,
    (fd, follow, path, how, flags): (Fd, PathFlags, String, OpenFlags, DescriptorFlags),
) -> Reply<Fd> {
    let guest = cx.data_mut();
    if guest.files.count_open() >= MAX_OPEN {
        return Err(Exceeded::OpenFiles.into());
    }
    if flags.contains(DescriptorFlags::WRITE)
        || how.intersects(OpenFlags::CREATE | OpenFlags::TRUNCATE)
    {
        guest.changing_files();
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
