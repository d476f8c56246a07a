//! Reads the configuration, and takes up its grants and variables again when it changes.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::Duration;

use notify::{Event, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use tokio::sync::Notify;
use tokio::time::timeout;

use super::{Host, Inner};
use crate::config::Config;
use crate::problem::Problem;
use crate::{catalog, yaml};

/// Longer than the gaps within one save, since half of the file would take grants away.
const QUIET: Duration = Duration::from_millis(200);

pub(super) fn read_config(file: &Path) -> (Config, Vec<Problem>) {
    let bytes = catalog::read_file(file, yaml::MAX_BYTES as u64);
    match bytes.map_err(|error| format!("cannot read it: {error}")).and_then(|it| yaml::decode(&it))
    {
        Ok(text) => Config::salvage(file, &text),
        Err(message) => (Config::default(), vec![Problem::error(file, None, message)]),
    }
}

pub(super) fn start(host: &Host, file: PathBuf) {
    let stirred = Arc::new(Notify::new());
    match watch(&file, stirred.clone()) {
        Ok(watcher) => {
            let work = run(Arc::downgrade(&host.inner), file, stirred, watcher);
            tokio::spawn(host.inner.stopping.clone().run_until_cancelled_owned(work));
        }
        Err(error) => tracing::warn!("changed grants will need a restart: {error}"),
    }
}

/// Editors replace the file, and a mounted one changes when a hidden link beside it is replaced.
/// So this watches its folder, and that of its target.
fn watch(file: &Path, stirred: Arc<Notify>) -> notify::Result<RecommendedWatcher> {
    let paths = [file.to_owned(), file.canonicalize().unwrap_or_else(|_| file.to_owned())];
    let names = paths.clone();
    let matters = move |path: &PathBuf| names.contains(path) || path.is_symlink();
    let mut watcher = RecommendedWatcher::new(
        move |event: notify::Result<Event>| {
            if event.is_ok_and(|event| event.need_rescan() || event.paths.iter().any(&matters)) {
                stirred.notify_one();
            }
        },
        notify::Config::default().with_event_kinds(EventKindMask::CORE),
    )?;
    for folder in paths.iter().filter_map(|path| path.parent()) {
        watcher.watch(folder, RecursiveMode::NonRecursive)?;
    }
    Ok(watcher)
}

async fn run(host: Weak<Inner>, file: PathBuf, stirred: Arc<Notify>, _watcher: RecommendedWatcher) {
    loop {
        stirred.notified().await;
        while timeout(QUIET, stirred.notified()).await.is_ok() {}
        let Some(host) = host.upgrade() else { return };
        match read_config(&file) {
            (config, problems) if problems.is_empty() => host.dispatcher.regrant(config),
            (_, problems) => {
                tracing::warn!(
                    "keeping the grants as they were:\n{}",
                    Problem::into_error(problems)
                );
            }
        }
    }
}
