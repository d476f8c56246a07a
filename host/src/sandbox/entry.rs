//! The kinds of entry in the [cache](super::cache).

use std::fs::File;
use std::path::Path;

use bytes::Bytes;
use wasmtime::component::Component;
use wasmtime::{Engine, Module};

use super::archive::Archive;
use super::program::Plan;

pub(super) trait Entry: Sized + Send + Sync + 'static {
    const EXTENSION: &str;

    /// # Safety
    ///
    /// The bytes are what this program made for this kind of entry, and the file never changes.
    unsafe fn map(engine: &Engine, path: &Path) -> wasmtime::Result<Self> {
        // SAFETY: as above.
        unsafe { Self::read(engine, Bytes::from_owner(memmap2::Mmap::map(&File::open(path)?)?)) }
    }

    /// # Safety
    ///
    /// The bytes are what this program made for this kind of entry.
    unsafe fn read(engine: &Engine, bytes: Bytes) -> wasmtime::Result<Self>;
}

impl Entry for Component {
    const EXTENSION: &str = "cwasm";

    unsafe fn map(engine: &Engine, path: &Path) -> wasmtime::Result<Self> {
        // SAFETY: the caller's promise.
        unsafe { Self::deserialize_file(engine, path) }
    }

    unsafe fn read(engine: &Engine, bytes: Bytes) -> wasmtime::Result<Self> {
        // SAFETY: the caller's promise.
        unsafe { Self::deserialize(engine, bytes) }
    }
}

impl Entry for Module {
    const EXTENSION: &str = "module";

    unsafe fn map(engine: &Engine, path: &Path) -> wasmtime::Result<Self> {
        // SAFETY: the caller's promise.
        unsafe { Self::deserialize_file(engine, path) }
    }

    unsafe fn read(engine: &Engine, bytes: Bytes) -> wasmtime::Result<Self> {
        // SAFETY: the caller's promise.
        unsafe { Self::deserialize(engine, bytes) }
    }
}

impl Entry for Archive {
    const EXTENSION: &str = "archive";

    unsafe fn read(_: &Engine, bytes: Bytes) -> wasmtime::Result<Self> {
        Ok(Self::new(bytes))
    }
}

impl Entry for Plan {
    const EXTENSION: &str = "plan";

    unsafe fn read(_: &Engine, bytes: Bytes) -> wasmtime::Result<Self> {
        Ok(postcard::from_bytes(&bytes)?)
    }
}
