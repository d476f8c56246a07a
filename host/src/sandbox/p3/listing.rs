//! A folder's entries, read at one go as in WASI 0.2.
//!
//! wasmtime's own stream holds a thread and a descriptor for as long as the guest leaves it unread.

use std::fs::File;
use std::io;

use rustix::fs::{AtFlags, Dir, FileType, statat};
use wasmtime::StoreContextMut;
use wasmtime::component::{FutureReader, Resource, StreamReader};
use wasmtime_wasi::filesystem::Descriptor;
use wasmtime_wasi::p3::bindings::filesystem::types::{DescriptorType, DirectoryEntry, ErrorCode};

use crate::sandbox::guest::Guest;

type Listing = (StreamReader<DirectoryEntry>, FutureReader<Result<(), ErrorCode>>);

pub(super) async fn read(
    mut cx: StoreContextMut<'_, Guest>,
    fd: Resource<Descriptor>,
) -> wasmtime::Result<(Listing,)> {
    let folder = match cx.data().table.get(&fd)? {
        Descriptor::Dir(folder) => Some(folder.dir.clone()),
        Descriptor::File(_) => None,
    };
    let listed = match folder {
        Some(folder) => {
            tokio::task::spawn_blocking(move || entries(&folder)).await?.map_err(Into::into)
        }
        None => Err(ErrorCode::NotDirectory),
    };
    let (entries, ended) = match listed {
        Ok(entries) => (entries, Ok(())),
        Err(code) => (Vec::new(), Err(code)),
    };
    let entries = StreamReader::new(&mut cx, entries)?;
    Ok(((entries, FutureReader::new(&mut cx, async { wasmtime::error::Ok(ended) })?),))
}

fn entries(folder: &File) -> io::Result<Vec<DirectoryEntry>> {
    // The guest's descriptor may be a mere path, which cannot be read.
    let flags = rustix::fs::OFlags::DIRECTORY | rustix::fs::OFlags::CLOEXEC;
    let opened = rustix::fs::openat(folder, ".", flags, rustix::fs::Mode::empty())?;
    let mut entries = Vec::new();
    for entry in Dir::new(opened)? {
        let entry = entry?;
        let name = entry.file_name().to_str().map_err(|_| rustix::io::Errno::ILSEQ)?;
        if name != "." && name != ".." {
            let mode = statat(folder, name, AtFlags::SYMLINK_NOFOLLOW)?.st_mode;
            let type_ = match FileType::from_raw_mode(mode) {
                FileType::Directory => DescriptorType::Directory,
                FileType::RegularFile => DescriptorType::RegularFile,
                FileType::Symlink => DescriptorType::SymbolicLink,
                _ => DescriptorType::Other(None),
            };
            entries.push(DirectoryEntry { type_, name: name.to_owned() });
        }
    }
    Ok(entries)
}
