//! Reloads the skill folders when they change.
//!
//! An editor saves in several steps, and half a manifest can be valid YAML that lacks its approval
//! rule. So the folders are read only once they are quiet and no such file is open for writing.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::Duration;

use notify::event::{AccessKind, AccessMode, ModifyKind};
use notify::{Event, EventKind, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::{Instant, timeout};

use super::{Host, Inner};
use crate::catalog;
use crate::error::Error;

/// Longer than the gaps within one save, and short enough to feel immediate.
const QUIET: Duration = Duration::from_millis(200);
/// A build may keep a folder busy for minutes, and other edits should not wait for its end.
const LONGEST_BUSY: Duration = Duration::from_secs(5);
/// A file that stays open for longer than this is as written as it is going to be.
const LONGEST_WRITE: Duration = Duration::from_secs(60);

pub(super) fn start(host: &Host) -> Result<(), Error> {
    let work = run(Arc::downgrade(&host.inner), host.edits()?);
    tokio::spawn(host.inner.stopping.clone().run_until_cancelled_owned(work));
    Ok(())
}

async fn run(host: Weak<Inner>, mut edits: Edits) {
    loop {
        edits.next().await;
        let Some(inner) = host.upgrade() else { return };
        match (Host { inner }).reload().await {
            Ok(()) => tracing::info!("reloaded the skills"),
            Err(error) => tracing::warn!("keeping the skills as they were:\n{error}"),
        }
    }
}

impl Host {
    pub(crate) fn edits(&self) -> Result<Edits, Error> {
        let private = self.inner.dispatcher.grants.machine.private().cloned().collect();
        Edits::watch(self.inner.roots.paths.clone(), private)
    }
}

/// The changes below some folders, a whole save at a time.
pub(crate) struct Edits {
    activity: Arc<Activity>,
    watcher: RecommendedWatcher,
}

impl Edits {
    /// The paths are absolute. What happens in `private` is no edit.
    pub fn watch(roots: Vec<PathBuf>, private: Vec<PathBuf>) -> Result<Self, Error> {
        let (stirred, being_written) = Default::default();
        let activity = Arc::new(Activity { roots, private, stirred, being_written });
        Ok(Self { watcher: activity.watch()?, activity })
    }

    /// Returns at once if there has been one since the last time.
    pub async fn next(&mut self) {
        loop {
            self.activity.stirred.notified().await;
            self.activity.calm_down().await;
            // A root or a link may now lead to a folder that the old watcher knows nothing of.
            let renewing = self.activity.clone();
            match tokio::task::spawn_blocking(move || renewing.watch()).await {
                Ok(Ok(renewed)) => self.watcher = renewed,
                Ok(Err(error)) => tracing::warn!("{error}"),
                // The runtime is shutting down.
                Err(_) => return std::future::pending().await,
            }
            if self.activity.being_written.lock().is_empty() {
                return;
            }
        }
    }
}

struct Activity {
    roots: Vec<PathBuf>,
    /// The store and the cache, which may lie under a root and change with every call.
    private: Vec<PathBuf>,
    stirred: Notify,
    being_written: Mutex<HashSet<PathBuf>>,
}

impl Activity {
    fn watch(self: &Arc<Self>) -> Result<RecommendedWatcher, Error> {
        let activity = self.clone();
        let kinds = EventKindMask::CORE | EventKindMask::ACCESS_CLOSE;
        let watcher = RecommendedWatcher::new(
            move |event: notify::Result<Event>| match event {
                Ok(event) => activity.note(&event),
                Err(error) => tracing::warn!("watching the skills: {error}"),
            },
            notify::Config::default().with_event_kinds(kinds),
        );
        let fault = |error| Error::Unavailable(format!("cannot watch the skills: {error}"));
        let mut watcher = watcher.map_err(fault)?;
        // From above, a root is seen to appear or to be replaced.
        for above in
            self.roots.iter().filter_map(|root| root.ancestors().skip(1).find(|it| it.exists()))
        {
            watcher.watch(above, RecursiveMode::NonRecursive).map_err(fault)?;
        }
        for root in self.roots.iter().filter(|root| root.exists()) {
            watcher.watch(root, RecursiveMode::Recursive).map_err(fault)?;
        }
        Ok(watcher)
    }

    fn note(&self, event: &Event) {
        if event.need_rescan() {
            self.being_written.lock().clear();
            self.stirred.notify_one();
        }
        for path in event.paths.iter().filter(|path| self.matters(path)) {
            let mut being_written = self.being_written.lock();
            match event.kind {
                // Only Linux says when a file is closed again.
                EventKind::Modify(ModifyKind::Data(_))
                    if cfg!(target_os = "linux") && defines(path) =>
                {
                    being_written.insert(path.clone());
                }
                EventKind::Access(AccessKind::Close(AccessMode::Write))
                | EventKind::Remove(_)
                | EventKind::Modify(ModifyKind::Name(_)) => {
                    being_written.retain(|it| !it.starts_with(path))
                }
                _ => {}
            }
            self.stirred.notify_one();
        }
    }

    fn matters(&self, path: &Path) -> bool {
        let is_read = |root: &PathBuf| match path.strip_prefix(root) {
            Ok(below) => !below.iter().any(catalog::is_passed_over),
            Err(_) => root.starts_with(path),
        };
        self.roots.iter().any(is_read) && !self.private.iter().any(|it| path.starts_with(it))
    }

    async fn calm_down(&self) {
        let since = Instant::now();
        loop {
            let is_quiet = timeout(QUIET, self.stirred.notified()).await.is_err();
            let mut being_written = self.being_written.lock();
            if since.elapsed() > LONGEST_WRITE {
                being_written.clear();
            }
            if being_written.is_empty() && (is_quiet || since.elapsed() > LONGEST_BUSY) {
                return;
            }
        }
    }
}

/// Other files, such as an editor's swap file, may stay open for hours.
fn defines(path: &Path) -> bool {
    let is = |known: &&str| path.extension().is_some_and(|it| it.eq_ignore_ascii_case(known));
    ["yaml", "yml", "md", "wasm"].iter().any(is)
}
