//! How an idle host hears that another process has changed the store, without polling it.
//!
//! The bell is rung by closing a file of the store's folder that was open for writing. The system
//! closes the files of a process that is killed, so no commit goes unannounced.

use std::fs::File;
use std::io;
use std::path::Path;

pub(super) use self::listener::Listener;

/// Rings when it is dropped.
pub(super) fn pull(folder: &Path) -> io::Result<File> {
    File::options().append(true).create(true).open(folder.join("bell"))
}

#[cfg(target_os = "linux")]
mod listener {
    use std::io;
    use std::path::{Path, PathBuf};

    use rustix::fs::inotify::{self, CreateFlags, WatchFlags};
    use rustix::io::Errno;
    use tokio::io::AsyncReadExt;
    use tokio::net::unix::pipe::Receiver;

    pub(in super::super) struct Listener {
        events: Receiver,
        folder: PathBuf,
        watch: Option<i32>,
    }

    impl Listener {
        pub fn new(folder: &Path) -> io::Result<Self> {
            let events = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK)?;
            // It is no pipe, but is read as one is.
            let events = Receiver::from_owned_fd_unchecked(events)?;
            Ok(Self { events, folder: std::path::absolute(folder)?, watch: None })
        }

        /// Returns once the bell has rung since the last return, or may have rung unheard.
        pub async fn rung(&mut self) -> io::Result<()> {
            loop {
                let (watch, is_on_folder) = self.watch_nearest()?;
                let before = self.watch.replace(watch);
                if before != Some(watch) {
                    // It is gone already if its folder is.
                    _ = before.map(|before| inotify::remove_watch(&self.events, before));
                    return Ok(());
                }
                _ = self.events.read(&mut [0; 4096]).await?;
                if is_on_folder {
                    return Ok(());
                }
            }
        }

        /// The folder is made by the first write. Until then, this watches for it to appear.
        fn watch_nearest(&self) -> io::Result<(i32, bool)> {
            let mut wanted = WatchFlags::CLOSE_WRITE;
            for path in self.folder.ancestors() {
                let moves = WatchFlags::MOVED_TO | WatchFlags::MOVE_SELF;
                match inotify::add_watch(&self.events, path, wanted | moves) {
                    Err(Errno::NOENT) => wanted = WatchFlags::CREATE,
                    watch => return Ok((watch?, path == self.folder)),
                }
            }
            Err(io::ErrorKind::NotFound.into())
        }
    }
}

/// Only Linux says when a file is closed.
#[cfg(not(target_os = "linux"))]
mod listener {
    use std::io;

    pub(in super::super) enum Listener {}

    impl Listener {
        pub fn new(_: &std::path::Path) -> io::Result<Self> {
            Err(io::ErrorKind::Unsupported.into())
        }

        pub async fn rung(&mut self) -> io::Result<()> {
            match *self {}
        }
    }
}
