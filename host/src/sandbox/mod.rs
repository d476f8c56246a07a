//! Loads handlers, and runs each call in an instance made for it alone.
//!
//! A guest sees its arguments, its mounts, its environment and [`Services`]. Nothing that it does
//! outlives its call.

// From bytes to a handler.
#[cfg(feature = "cli")]
mod apart;
mod cache;
mod compile;
mod engine;
mod entry;
mod features;
mod go;
mod handler;
#[cfg(feature = "cli")]
mod inspect;
mod loaded;
mod program;
mod shared;
mod translate;

// Handlers that have pieces in common.
mod archive;
mod binary;
mod bounds;
mod changes;
mod join;
mod pieces;
#[cfg(feature = "cli")]
mod probe;
#[cfg(feature = "cli")]
mod snapshot;
mod split;

// One call.
mod fault;
mod function;
mod guest;
mod process;
mod schedule;
mod spares;
mod ticker;

// What a guest imports.
mod ambient;
mod config;
mod console;
mod exchanges;
mod file_guards;
mod files;
mod http;
mod messages;
mod p3;
mod packed;
mod world;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use rustix::process::{Resource, getrlimit};
use serde_json::Value;
use tokio::sync::OnceCell;

#[cfg(feature = "cli")]
pub(crate) use self::apart::act_as_compiler;
use self::engine::{Concurrency, Runtime};
pub(crate) use self::handler::Handler;
#[cfg(feature = "cli")]
pub(crate) use self::inspect::{Export, inspect};
use self::join::Form;
use self::loaded::Loaded;
pub(crate) use self::process::{Exited, Process, ReadOnly};
#[cfg(feature = "cli")]
pub(crate) use self::snapshot::{Keep, Script};
use crate::bundle::Digest;
use crate::call::{ErrorKind, Failure};
use crate::manifest::{Limits, Name};
use crate::permissions::Mount;
use crate::services::{Identity, Services};

/// Root calls admitted at once. Each may hold a client's socket, a lock, a mount and a request,
/// and that many still fit within the usual 1,024 descriptors.
const SLOTS: usize = 160;
/// Twice the addresses that a Python call takes, which leaves as many to the rest of the host.
const ADDRESSES_PER_SLOT: u64 = 64 << 20;

/// Ten times what the largest interpreters take to compile on two cores.
const LOAD_TIMEOUT: Duration = Duration::from_secs(300);
/// A call that can run already waits no longer for the files of a faster form of its handler.
const IMAGE_PATIENCE: Duration = Duration::from_secs(1);

pub(crate) struct Sandbox {
    settings: Settings,
    runtime: OnceCell<Arc<Runtime>>,
    /// For WASI 0.3. It is apart, since an engine that lets guests have tasks slows every call.
    concurrent: Arc<OnceCell<Arc<Runtime>>>,
    loaded: Arc<Loaded>,
}

#[derive(Clone, Debug)]
pub(crate) struct Settings {
    pub cache: PathBuf,
    /// For a long-lived host: the start takes a few milliseconds more, and each call less.
    pub pooling: bool,
    /// This program is the `skillhost` command, and so can start itself as a compiler.
    pub compiles_apart: bool,
    /// The most memory that any call may be given.
    pub max_memory: u64,
}

/// Names a handler without reading it.
pub(crate) struct Code<'a> {
    /// Of the handler's file.
    pub digest: Digest,
    pub name: &'a str,
    pub export: Option<&'a str>,
    /// In a toolset. With no `export`, it names the function of another host's component.
    pub tool: Option<&'a str>,
}

pub(crate) struct Job {
    pub tool: Tool,
    /// A JSON object.
    pub arguments: String,
    pub identity: Arc<Identity>,
    pub limits: Limits,
    pub mounts: Vec<Mount>,
    pub environment: Vec<(String, String)>,
    pub services: Arc<dyn Services>,
    /// Dropped only once the guest has stopped and the file work that it started has ended.
    pub keep: Option<Box<dyn Send + Sync>>,
}

/// What a call names.
#[derive(Clone)]
pub(crate) struct Tool {
    pub name: Name,
    /// Its handler serves others too.
    pub is_in_set: bool,
}

pub(crate) type Run = Result<Value, Failure>;

impl Sandbox {
    pub fn new(settings: Settings) -> Self {
        Self {
            settings,
            runtime: OnceCell::new(),
            concurrent: Arc::default(),
            loaded: Arc::new(Loaded::new()),
        }
    }

    /// Finds the handler in memory or on disk, or else compiles what `fetch` gives: once, however
    /// many callers wait, and to the end even if they all leave. `fetch` is asked for the handler's
    /// file and its parts, by their digests.
    pub async fn load<F: Future<Output = Result<Bytes, Failure>> + Send>(
        &self,
        code: &Code<'_>,
        fetch: impl Fn(Digest) -> F + Send,
    ) -> Result<Arc<Handler>, Failure> {
        let handler = match self.loaded.get(code) {
            Some(Ok(busy)) if busy.has_earned_an_image() => {
                _ = Box::pin(tokio::time::timeout(IMAGE_PATIENCE, self.start_image(code, fetch)))
                    .await;
                busy
            }
            Some(known) => known?,
            // Boxed, to keep the rare path out of every call's future.
            None => Box::pin(tokio::time::timeout(LOAD_TIMEOUT, self.first_load(code, fetch)))
                .await
                .map_err(|_| too_slow())??,
        };
        handler.check(code)?;
        Ok(handler)
    }

    /// Frees a handler's memory once the calls that are running it have ended.
    pub fn unload(&self, digest: &Digest) {
        self.loaded.remove(digest);
        self.runtime.get().into_iter().chain(self.concurrent.get()).for_each(|it| it.spares.trim());
    }

    /// The timeout starts here. Dropping the future stops the guest.
    pub fn run(&self, handler: &Handler, job: Job) -> impl Future<Output = Run> {
        handler.run(job)
    }

    /// The same for a runner of scripts.
    pub async fn run_script(
        &self,
        runner: &Handler,
        job: Job,
        process: Process,
    ) -> Result<Exited, Failure> {
        runner.run_script(job, process).await
    }

    #[cfg(feature = "cli")]
    pub async fn snapshot(&self, script: Script) -> Result<snapshot::Snapshot, Failure> {
        snapshot::take(self.runtime().await?, script).await
    }

    async fn first_load<F: Future<Output = Result<Bytes, Failure>> + Send>(
        &self,
        code: &Code<'_>,
        fetch: impl Fn(Digest) -> F + Send,
    ) -> Result<Arc<Handler>, Failure> {
        let slot = self.loaded.slot(code);
        let turn = slot.turn().await;
        if let Some(known) = slot.get() {
            return known;
        }
        let (digest, mut runtime) = (code.digest, self.runtime().await?.clone());
        let source = compile::Source::find(&runtime, digest, Form::Written, fetch).await?;
        let concurrent = self.concurrent.clone();
        let (loaded, export) = (self.loaded.clone(), code.export.map(str::to_owned));
        let finish = async move {
            let handler = async move {
                if source.is_concurrent().await {
                    runtime = start(&concurrent, &runtime.settings, Concurrency::On).await?.clone();
                }
                let program = source.into_program(&runtime, digest).await?;
                Handler::new(runtime, program, export.as_deref()).await.map(Arc::new)
            };
            let handler = handler.await;
            loaded.settle(&slot, &handler);
            drop(turn);
            handler
        };
        tokio::spawn(finish).await.map_err(unavailable)?
    }

    /// Fetches what an [image](join) needs, and leaves the rest to the background.
    async fn start_image<F: Future<Output = Result<Bytes, Failure>> + Send>(
        &self,
        code: &Code<'_>,
        fetch: impl Fn(Digest) -> F + Send,
    ) -> Result<(), Failure> {
        let (digest, runtime) = (code.digest, self.runtime().await?.clone());
        let source = compile::Source::find(&runtime, digest, Form::Image, fetch).await?;
        let (loaded, export) = (self.loaded.clone(), code.export.map(str::to_owned));
        tokio::spawn(async move {
            let program = source.into_program(&runtime, digest).await?;
            let handler = Handler::new(runtime, program, export.as_deref()).await?;
            loaded.replace(digest, export, handler);
            Ok::<_, Failure>(())
        });
        Ok(())
    }

    async fn runtime(&self) -> Result<&Arc<Runtime>, Failure> {
        start(&self.runtime, &self.settings, Concurrency::Off).await
    }
}

async fn start<'c>(
    cell: &'c OnceCell<Arc<Runtime>>,
    settings: &Settings,
    concurrency: Concurrency,
) -> Result<&'c Arc<Runtime>, Failure> {
    let start = || async {
        let settings = settings.clone();
        let started =
            tokio::task::spawn_blocking(move || Runtime::start(&settings, concurrency)).await;
        started.map_err(unavailable)?.map(Arc::new).map_err(unavailable)
    };
    cell.get_or_try_init(start).await
}

/// How many root calls may run at once. Where addresses are limited, calls had better wait for each
/// other than fail.
pub(crate) fn slots() -> usize {
    let addresses = getrlimit(Resource::As).current.unwrap_or(u64::MAX);
    (addresses / ADDRESSES_PER_SLOT).clamp(1, SLOTS as u64) as usize
}

fn invalid_handler(reason: impl std::fmt::Display) -> Failure {
    Failure::new(ErrorKind::InvalidHandler, format!("The skill's handler is unusable: {reason}."))
}

fn too_slow() -> Failure {
    invalid_handler("it takes too long to compile")
}

/// The host's own trouble, for which the skill is not to blame.
fn unavailable(error: impl std::fmt::Display) -> Failure {
    Failure::new(ErrorKind::Unavailable, "The host could not start a sandbox. Try again later.")
        .with_detail(format!("{error:#}"))
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use futures::FutureExt;

    use super::*;

    const WASM: &[u8] = include_bytes!("../../../tests/guests/foreign.wasm");

    #[tokio::test]
    async fn a_handler_is_fetched_once_however_many_wait_and_whoever_leaves() {
        let cache = tempfile::tempdir().unwrap();
        let settings = Settings {
            cache: cache.path().into(),
            pooling: false,
            compiles_apart: false,
            max_memory: 1 << 30,
        };
        let sandbox = Sandbox::new(settings);
        let code =
            Code { digest: Digest::of(WASM), name: "any", export: Some("greet"), tool: None };
        let fetches = AtomicUsize::new(0);
        let load = || {
            sandbox.load(&code, |_| async {
                fetches.fetch_add(1, Ordering::Relaxed);
                Ok(Bytes::from_static(WASM))
            })
        };

        let mut leaver = Box::pin(load());
        while fetches.load(Ordering::Relaxed) == 0 {
            assert!((&mut leaver).now_or_never().is_none());
            tokio::task::yield_now().await;
        }
        drop(leaver);
        let handlers = futures::future::try_join_all((0..8).map(|_| load())).await.unwrap();
        assert!(handlers.iter().all(|handler| Arc::ptr_eq(handler, &handlers[0])));

        let unloaded = Arc::downgrade(&handlers[0]);
        drop(handlers);
        sandbox.unload(&code.digest);
        assert!(unloaded.upgrade().is_none());
        load().await.unwrap();
        assert_eq!(fetches.load(Ordering::Relaxed), 1);
    }
}
