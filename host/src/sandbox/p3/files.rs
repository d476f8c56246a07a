//! The guards of `file_guards`, in front of WASI 0.3's filesystem.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use futures::FutureExt;
use rustix::fs::{OFlags, fcntl_getfl, fcntl_setfl};
use tokio::sync::oneshot;
use tokio::task::JoinHandle;
use wasmtime::component::{
    Accessor, FutureReader, Linker, Resource, Source, StreamConsumer, StreamReader, StreamResult,
};
use wasmtime::{AsContextMut, StoreContextMut};
use wasmtime_wasi::filesystem::{Descriptor, WasiFilesystem, WasiFilesystemView};
use wasmtime_wasi::p3::bindings::filesystem::types::{
    DescriptorFlags, ErrorCode, HostDescriptorWithStore, NewTimestamp, OpenFlags, PathFlags,
};
use wasmtime_wasi::p3::filesystem::FilesystemResult;

use super::listing;
use crate::sandbox::fault::{Exceeded, MAX_OPEN};
use crate::sandbox::guest::Guest;

/// Must be the version that wasmtime-wasi defines, or the guards would replace nothing.
const INTERFACE: &str = "wasi:filesystem/types@0.3.0";
/// What one write holds in the host's memory.
const CHUNK_BYTES: usize = 256 << 10;

type Fd = Resource<Descriptor>;
type Reply<T> = wasmtime::Result<(Result<T, ErrorCode>,)>;
type Written = Result<(), ErrorCode>;

pub(super) fn add_to_linker(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    let mut types = linker.allow_shadowing(true).instance(INTERFACE)?;
    types.func_wrap_concurrent("[method]descriptor.open-at", |cx, it| Box::pin(open_at(cx, it)))?;
    types
        .func_wrap_concurrent("[method]descriptor.set-size", |cx, it| Box::pin(set_size(cx, it)))?;
    types.func_wrap("[method]descriptor.write-via-stream", |cx, (fd, data, offset)| {
        write(cx, &fd, data, Some(offset))
    })?;
    types.func_wrap("[method]descriptor.append-via-stream", |cx, (fd, data)| {
        write(cx, &fd, data, None)
    })?;
    types.func_wrap_async("[method]descriptor.read-directory", |cx, (fd,)| {
        Box::new(listing::read(cx, fd))
    })?;
    macro_rules! announce {
        ($($name:literal => $method:ident($($argument:ident: $type:ty),*);)*) => {$(
            types.func_wrap_concurrent(
                concat!("[method]descriptor.", $name),
                |cx: &Accessor<Guest>, ($($argument,)*): ($($type,)*)| Box::pin(async move {
                    cx.with(|mut it| it.get().changing_files());
                    reply(WasiFilesystem::$method(&unguarded(cx), $($argument),*).await)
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
    types.func_wrap_concurrent("[method]descriptor.symlink-at", |_, _: (Fd, String, String)| {
        Box::pin(async { Ok((Written::Err(ErrorCode::NotPermitted),)) })
    })
}

fn unguarded(cx: &Accessor<Guest>) -> Accessor<Guest, WasiFilesystem> {
    cx.with_getter::<WasiFilesystem>(|guest| guest.filesystem())
}

async fn open_at(
    cx: &Accessor<Guest>,
    (fd, follow, path, how, flags): (Fd, PathFlags, String, OpenFlags, DescriptorFlags),
) -> Reply<Fd> {
    let writes = flags.contains(DescriptorFlags::WRITE)
        || how.intersects(OpenFlags::CREATE | OpenFlags::TRUNCATE);
    // Opens overlap, so one that is under way counts already.
    let _opening = cx.with(|mut it| {
        let guest = it.get();
        let opening = guest.files.opening.get_or_insert_default().clone();
        // One of the clones is the original.
        if guest.files.count_open() + Arc::strong_count(&opening) - 1 > MAX_OPEN {
            return Err(Exceeded::OpenFiles);
        }
        if writes {
            guest.changing_files();
        }
        Ok(opening)
    })?;
    let opened = WasiFilesystem::open_at(&unguarded(cx), fd, follow, path, how, flags).await;
    if let Ok(fd) = &opened {
        cx.with(|mut it| {
            let Guest { files, table, .. } = it.get();
            table.get(fd).map(|descriptor| files.track(descriptor))
        })?;
    }
    reply(opened)
}

async fn set_size(cx: &Accessor<Guest>, (fd, size): (Fd, u64)) -> Reply<()> {
    let before = WasiFilesystem::stat(&unguarded(cx), Resource::new_borrow(fd.rep())).await;
    let growth = size.saturating_sub(before.map_or(0, |stat| stat.size));
    cx.with(|mut it| it.get().files.spend(growth))?;
    reply(WasiFilesystem::set_size(&unguarded(cx), fd, size).await)
}

fn reply<T>(result: FilesystemResult<T>) -> Reply<T> {
    Ok((match result {
        Ok(value) => Ok(value),
        Err(error) => Err(error.downcast()?),
    },))
}

/// With no `offset`, it appends.
fn write(
    mut cx: StoreContextMut<'_, Guest>,
    fd: &Fd,
    mut data: StreamReader<u8>,
    offset: Option<u64>,
) -> wasmtime::Result<(FutureReader<Written>,)> {
    let (failure, failed) = oneshot::channel();
    match cx.data().table.get(fd)? {
        Descriptor::File(file) if !file.perms.write_not_permitted() => {
            let file = file.file.clone();
            data.pipe(&mut cx, Writer { file, offset, writing: None, failure: Some(failure) })?;
        }
        _ => {
            data.close(&mut cx)?;
            _ = failure.send(ErrorCode::NotPermitted);
        }
    }
    let written = failed.map(|failure| wasmtime::error::Ok(failure.map_or(Ok(()), Err)));
    Ok((FutureReader::new(&mut cx, written)?,))
}

/// wasmtime's own cannot be metered.
struct Writer {
    file: Arc<File>,
    offset: Option<u64>,
    writing: Option<JoinHandle<io::Result<()>>>,
    /// Dropped unused if all went well.
    failure: Option<oneshot::Sender<ErrorCode>>,
}

impl StreamConsumer<Guest> for Writer {
    type Item = u8;

    fn poll_consume(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        mut store: StoreContextMut<'_, Guest>,
        source: Source<'_, u8>,
        _: bool,
    ) -> Poll<wasmtime::Result<StreamResult>> {
        let Self { file, offset, writing, failure } = &mut *self;
        let task = match writing {
            Some(task) => task,
            None => {
                let mut source = source.as_direct(store.as_context_mut());
                let rest = source.remaining();
                let chunk = rest[..rest.len().min(CHUNK_BYTES)].to_vec();
                source.mark_read(chunk.len());
                store.data().files.spend(chunk.len() as u64)?;
                let (file, at) = (file.clone(), *offset);
                *offset = at.map(|at| at.saturating_add(chunk.len() as u64));
                writing.insert(tokio::task::spawn_blocking(move || match at {
                    Some(at) => file.write_all_at(&chunk, at),
                    None => append(&file, &chunk),
                }))
            }
        };
        let written = ready!(task.poll_unpin(cx))?;
        *writing = None;
        Poll::Ready(Ok(match written {
            Ok(()) => StreamResult::Completed,
            Err(error) => {
                _ = failure.take().map(|failure| failure.send(error.into()));
                StreamResult::Dropped
            }
        }))
    }
}

fn append(mut file: &File, bytes: &[u8]) -> io::Result<()> {
    let flags = fcntl_getfl(file)?;
    fcntl_setfl(file, flags | OFlags::APPEND)?;
    let written = file.write_all(bytes);
    fcntl_setfl(file, flags)?;
    written
}
