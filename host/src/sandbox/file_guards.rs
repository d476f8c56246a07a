//! `wasi:filesystem`, with what WASI leaves to its host: limits on open files, bytes written and
//! links, notice of each change to a file, which is an effect, and the handler's own archives.

use wasmtime::component::{HasSelf, Linker, Resource};
use wasmtime_wasi::filesystem::{Descriptor, WasiFilesystemView};
use wasmtime_wasi::p2::bindings::filesystem::preopens;
use wasmtime_wasi::p2::bindings::filesystem::types::{
    self, Advice, DescriptorFlags, DescriptorStat, DescriptorType, DirectoryEntry,
    DirectoryEntryStream, ErrorCode, HostDescriptor, HostDirectoryEntryStream, MetadataHashValue,
    NewTimestamp, OpenFlags, PathFlags,
};
use wasmtime_wasi::p2::pipe::MemoryInputPipe;
use wasmtime_wasi::p2::{DynInputStream, DynOutputStream, FsError, FsResult};

use super::fault::{Exceeded, MAX_OPEN};
use super::guest::Guest;
use super::packed::{Listing, Packed};

type Fd = Resource<Descriptor>;

/// Takes the place of wasmtime-wasi's own, to which it passes on all that concerns a mount.
pub(super) fn add_to_linker(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    linker.allow_shadowing(true);
    types::add_to_linker::<_, HasSelf<_>>(linker, |guest| guest)?;
    preopens::add_to_linker::<_, HasSelf<_>>(linker, |guest| guest)
}

impl Guest {
    fn packed(&self, fd: &Fd) -> Option<&Packed> {
        self.table.get(&retyped(fd)).ok()
    }

    fn refuse_packed(&self, fd: &Fd) -> FsResult<()> {
        self.packed(fd).map_or(Ok(()), |_| Err(ErrorCode::NotPermitted.into()))
    }

    pub fn changing_files(&self) {
        if self.files.quota.is_some() && !self.files.private.as_ref().is_some_and(|it| it.is_all) {
            self.services.changing_files();
        }
    }

    /// Counts a script's new file or folder, unless `path` is taken.
    async fn creating(&mut self, fd: &Fd, path: &str, is_folder: bool) -> FsResult<()> {
        if self.files.private.is_none() {
            return Ok(());
        }
        let folder = Resource::new_borrow(fd.rep());
        let is_new =
            self.filesystem().stat_at(folder, PathFlags::empty(), path.into()).await.is_err();
        let private = self.files.private.as_mut().filter(|_| is_new);
        private.map_or(Ok(()), |private| private.create(is_folder)).map_err(FsError::trap)
    }

    /// Hands the guest a `value` as the resource that WASI has in its place.
    fn lend<T: Send + 'static, U: 'static>(&mut self, value: T) -> FsResult<Resource<U>> {
        Ok(retyped(&self.table.push(value)?))
    }

    fn meter(&mut self, stream: Resource<DynOutputStream>) -> FsResult<Resource<DynOutputStream>> {
        let Some(quota) = self.files.quota.clone() else { return Ok(stream) };
        let stream = self.table.delete(stream)?;
        Ok(self.table.push(quota.meter(stream))?)
    }
}

fn retyped<T: 'static, U: 'static>(resource: &Resource<T>) -> Resource<U> {
    Resource::new_own(resource.rep())
}

impl preopens::Host for Guest {
    /// Of two at one path a guest's libc takes the last, which is the skill's own mount.
    fn get_directories(&mut self) -> wasmtime::Result<Vec<(Fd, String)>> {
        let mut folders = Vec::new();
        for mounted in self.files.archives.iter().flat_map(|archives| archives.iter()) {
            let root = self.table.push(Packed::root(mounted.clone()))?;
            folders.push((retyped(&root), mounted.path.clone()));
        }
        folders.extend(preopens::Host::get_directories(&mut self.filesystem())?);
        Ok(folders)
    }
}

impl types::Host for Guest {
    fn convert_error_code(&mut self, error: FsError) -> wasmtime::Result<ErrorCode> {
        error.downcast()
    }

    fn filesystem_error_code(
        &mut self,
        error: Resource<wasmtime::Error>,
    ) -> wasmtime::Result<Option<ErrorCode>> {
        self.filesystem().filesystem_error_code(error)
    }
}

/// Methods that change something: an archive refuses them, and the call hears of them.
macro_rules! changing {
    ($($method:ident($($argument:ident: $type:ty),*) $(and $other:ident)?;)*) => {$(
        async fn $method(&mut self, fd: Fd, $($argument: $type),*) -> FsResult<()> {
            self.refuse_packed(&fd)?;
            $(self.refuse_packed(&$other)?;)?
            self.changing_files();
            self.filesystem().$method(fd, $($argument),*).await
        }
    )*};
}

/// Methods that only look, with what an archive answers.
macro_rules! looking {
    ($($method:ident($($argument:ident: $type:ty),*) -> $result:ty = |$it:pat_param| $answer:expr;)*) => {$(
        async fn $method(&mut self, fd: Fd, $($argument: $type),*) -> FsResult<$result> {
            match self.packed(&fd) {
                Some($it) => $answer,
                None => self.filesystem().$method(fd, $($argument),*).await,
            }
        }
    )*};
}

impl HostDescriptor for Guest {
    changing! {
        remove_directory_at(path: String);
        unlink_file_at(path: String);
        rename_at(path: String, to: Fd, to_path: String) and to;
        set_times(read: NewTimestamp, written: NewTimestamp);
        set_times_at(follow: PathFlags, path: String, read: NewTimestamp, written: NewTimestamp);
    }

    looking! {
        advise(offset: u64, length: u64, advice: Advice) -> () = |_| Ok(());
        sync() -> () = |_| Ok(());
        sync_data() -> () = |_| Ok(());
        get_flags() -> DescriptorFlags = |_| Ok(DescriptorFlags::READ);
        get_type() -> DescriptorType = |it| Ok(it.stat()?.type_);
        stat() -> DescriptorStat = |it| it.stat();
        stat_at(follow: PathFlags, path: String) -> DescriptorStat = |it| it.at(&path)?.stat();
        metadata_hash() -> MetadataHashValue = |it| Ok(it.identity());
        metadata_hash_at(follow: PathFlags, path: String) -> MetadataHashValue =
            |it| Ok(it.at(&path)?.identity());
        readlink_at(path: String) -> String = |it| it.at(&path).and(Err(ErrorCode::Invalid.into()));
        read(length: u64, offset: u64) -> (Vec<u8>, bool) = |it| {
            let rest = it.read_from(offset)?;
            Ok((rest[..length.min(rest.len() as u64) as usize].to_vec(), rest.is_empty()))
        };
    }

    async fn create_directory_at(&mut self, fd: Fd, path: String) -> FsResult<()> {
        self.refuse_packed(&fd)?;
        self.creating(&fd, &path, true).await?;
        self.changing_files();
        self.filesystem().create_directory_at(fd, path).await
    }

    async fn link_at(
        &mut self,
        fd: Fd,
        follow: PathFlags,
        path: String,
        to: Fd,
        to_path: String,
    ) -> FsResult<()> {
        self.refuse_packed(&fd).and(self.refuse_packed(&to))?;
        self.creating(&to, &to_path, false).await?;
        self.changing_files();
        self.filesystem().link_at(fd, follow, path, to, to_path).await
    }

    async fn open_at(
        &mut self,
        fd: Fd,
        follow: PathFlags,
        path: String,
        how: OpenFlags,
        flags: DescriptorFlags,
    ) -> FsResult<Fd> {
        let writes = flags.contains(DescriptorFlags::WRITE)
            || how.intersects(OpenFlags::CREATE | OpenFlags::TRUNCATE);
        if let Some(folder) = self.packed(&fd) {
            if writes {
                return Err(ErrorCode::NotPermitted.into());
            }
            let found = folder.at(&path)?;
            if how.contains(OpenFlags::DIRECTORY) {
                found.list()?;
            }
            let unpacked = self.files.unpacked.get_or_insert_default().clone();
            let opened = found.open(&unpacked, self.limits.memory).await?;
            return self.lend(opened);
        }
        if self.files.count_open() >= MAX_OPEN {
            return Err(FsError::trap(Exceeded::OpenFiles));
        }
        if how.contains(OpenFlags::CREATE) {
            self.creating(&fd, &path, false).await?;
        }
        if writes {
            self.changing_files();
        }
        let opened = self.filesystem().open_at(fd, follow, path, how, flags).await?;
        self.files.track(self.table.get(&opened)?);
        Ok(opened)
    }

    async fn read_directory(&mut self, fd: Fd) -> FsResult<Resource<DirectoryEntryStream>> {
        match self.packed(&fd).map(Packed::list) {
            Some(listing) => self.lend(listing?),
            None => self.filesystem().read_directory(fd).await,
        }
    }

    fn read_via_stream(&mut self, fd: Fd, offset: u64) -> FsResult<Resource<DynInputStream>> {
        match self.packed(&fd).map(|file| file.read_from(offset)) {
            Some(rest) => self.lend::<DynInputStream, _>(Box::new(MemoryInputPipe::new(rest?))),
            None => self.filesystem().read_via_stream(fd, offset),
        }
    }

    fn write_via_stream(&mut self, fd: Fd, offset: u64) -> FsResult<Resource<DynOutputStream>> {
        self.refuse_packed(&fd)?;
        let stream = self.filesystem().write_via_stream(fd, offset)?;
        self.meter(stream)
    }

    fn append_via_stream(&mut self, fd: Fd) -> FsResult<Resource<DynOutputStream>> {
        self.refuse_packed(&fd)?;
        let stream = self.filesystem().append_via_stream(fd)?;
        self.meter(stream)
    }

    async fn write(&mut self, fd: Fd, bytes: Vec<u8>, offset: u64) -> FsResult<u64> {
        self.refuse_packed(&fd)?;
        self.files.spend(bytes.len() as u64).map_err(FsError::trap)?;
        self.filesystem().write(fd, bytes, offset).await
    }

    async fn set_size(&mut self, fd: Fd, size: u64) -> FsResult<()> {
        self.refuse_packed(&fd)?;
        let before = self.filesystem().stat(Resource::new_borrow(fd.rep())).await;
        let growth = size.saturating_sub(before.map_or(0, |stat| stat.size));
        self.files.spend(growth).map_err(FsError::trap)?;
        self.filesystem().set_size(fd, size).await
    }

    /// The guest could not follow a link out of its mount, but the next program to come by would.
    async fn symlink_at(&mut self, _: Fd, _: String, _: String) -> FsResult<()> {
        Err(ErrorCode::NotPermitted.into())
    }

    async fn is_same_object(&mut self, a: Fd, b: Fd) -> wasmtime::Result<bool> {
        match [&a, &b].map(|fd| self.packed(fd).map(Packed::identity).map(|it| it.lower)) {
            [None, None] => self.filesystem().is_same_object(a, b).await,
            [a, b] => Ok(a == b),
        }
    }

    fn drop(&mut self, fd: Fd) -> wasmtime::Result<()> {
        match self.packed(&fd) {
            Some(_) => Ok(self.table.delete::<Packed>(retyped(&fd)).map(drop)?),
            None => HostDescriptor::drop(&mut self.filesystem(), fd),
        }
    }
}

impl HostDirectoryEntryStream for Guest {
    async fn read_directory_entry(
        &mut self,
        stream: Resource<DirectoryEntryStream>,
    ) -> FsResult<Option<DirectoryEntry>> {
        match self.table.get_mut::<Listing>(&retyped(&stream)) {
            Ok(listing) => Ok(listing.advance()),
            Err(_) => self.filesystem().read_directory_entry(stream).await,
        }
    }

    fn drop(&mut self, stream: Resource<DirectoryEntryStream>) -> wasmtime::Result<()> {
        match self.table.get::<Listing>(&retyped(&stream)) {
            Ok(_) => Ok(self.table.delete::<Listing>(retyped(&stream)).map(drop)?),
            Err(_) => HostDirectoryEntryStream::drop(&mut self.filesystem(), stream),
        }
    }
}
