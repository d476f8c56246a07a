//! Turns a handler's bytes into machine code, in a process or on threads that no call needs.

use std::collections::HashMap;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use tokio::sync::oneshot;

use super::engine::Runtime;
use super::entry::Entry;
use super::join::Form;
use super::packed::Mounted;
use super::pieces::{self, Pieces};
use super::program::{Plan, Program};
use super::shared::{Shared, Shelf};
use super::translate::{Task, cannot_run, compile};
use super::{schedule, split, unavailable};
use crate::bundle::Digest;
use crate::call::Failure;
use crate::parts::Parts;

/// One that runs longer than this gives up its place, so that pathological handlers cannot keep
/// others from loading.
const TURN: Duration = Duration::from_secs(15);

pub(super) enum Source {
    Compiled(Program),
    Files(Files),
}

/// A handler's file, and its parts if it has any.
pub(super) struct Files {
    pub handler: Bytes,
    pub runtime: Option<Bytes>,
    pub archives: Vec<(String, Digest, Bytes)>,
    pub form: Form,
}

/// What to make each of a plan's pieces from.
type Inputs = HashMap<Digest, Bytes>;

impl Source {
    /// Fetches nothing if every piece is in memory or in the cache.
    pub async fn find<F: Future<Output = Result<Bytes, Failure>>>(
        runtime: &Arc<Runtime>,
        digest: Digest,
        form: Form,
        fetch: impl Fn(Digest) -> F,
    ) -> Result<Self, Failure> {
        if let Some(program) = known(runtime, key(digest, form)).await {
            return Ok(Self::Compiled(program));
        }
        let mut files = Files { form, ..Files::whole(fetch(digest).await?) };
        if let Some((parts, _)) = Parts::read(&files.handler) {
            files.runtime = Some(fetch(parts.runtime).await?);
            for (path, digest) in parts.archives {
                files.archives.push((path, digest, fetch(digest).await?));
            }
        }
        Ok(Self::Files(files))
    }

    /// Code for the concurrent engine is in that engine's cache, so `find` never has it.
    pub async fn is_concurrent(&self) -> bool {
        let Self::Files(Files { handler, .. }) = self else { return false };
        let wasm = handler.clone();
        tokio::task::spawn_blocking(move || super::features::is_concurrent(&wasm))
            .await
            .unwrap_or(false)
    }

    pub async fn into_program(
        self,
        runtime: &Arc<Runtime>,
        digest: Digest,
    ) -> Result<Program, Failure> {
        let files = match self {
            Self::Compiled(program) => return Ok(program),
            Self::Files(files) => files,
        };
        let archives = files.archives.iter().map(|(.., bytes)| bytes);
        super::bounds::check(&files.handler, archives, runtime.settings.max_memory)?;
        let digest = key(digest, files.form);
        let turn = runtime.compilers.acquire().await;
        let mut compiling = pin!(async {
            let (plan, inputs) = files.plan(runtime, digest).await?;
            let program = assemble(runtime, &plan, &inputs).await?;
            if plan.component != digest {
                let bytes = postcard::to_stdvec(&plan).map_err(unavailable)?;
                keep::<Plan>(runtime, digest, bytes.into()).await?;
            }
            Ok(program)
        });
        match tokio::time::timeout(TURN, &mut compiling).await {
            Ok(program) => program,
            Err(_) => {
                drop(turn);
                compiling.await
            }
        }
    }
}

pub(super) async fn known(runtime: &Arc<Runtime>, digest: Digest) -> Option<Program> {
    let plan = runtime.cached(digest).await.unwrap_or_else(|| Plan::whole(digest));
    assemble(runtime, &plan, &Inputs::new()).await.ok()
}

/// What the cache has a handler under, when it is wanted in this form.
fn key(handler: Digest, form: Form) -> Digest {
    match form {
        Form::Written => handler,
        Form::Image => Digest::of_parts([&handler.0[..], b"image"]),
    }
}

impl Files {
    pub fn whole(handler: Bytes) -> Self {
        Self { handler, runtime: None, archives: Vec::new(), form: Form::Written }
    }

    async fn plan(self, runtime: &Runtime, digest: Digest) -> Result<(Plan, Inputs), Failure> {
        if self.runtime.is_none() && self.handler.len() < split::MIN_COMPONENT_BYTES {
            return Ok((Plan::whole(digest), [(digest, self.handler)].into()));
        }
        let request = pieces::request(&self.runtime.unwrap_or_default(), &self.handler, self.form);
        let answer = perform(runtime, Task::Pieces, request.map_err(unavailable)?.into()).await?;
        let pieces = Pieces::read(answer.into()).map_err(unavailable)?;
        let hashed = tokio::task::spawn_blocking(move || {
            let mut inputs = Inputs::new();
            let mut add = |bytes: Bytes| {
                let digest = Digest::of(&bytes);
                inputs.insert(digest, bytes);
                digest
            };
            let plan = Plan {
                component: add(pieces.component),
                modules: pieces.modules.into_iter().map(add).collect(),
                archives: Vec::new(),
                can_start_early: pieces.is_inert,
                form: pieces.form,
            };
            (plan, inputs)
        });
        let (mut plan, mut inputs) = hashed.await.map_err(unavailable)?;
        for (path, digest, bytes) in self.archives {
            plan.archives.push((path, digest));
            inputs.insert(digest, bytes);
        }
        Ok((plan, inputs))
    }
}

async fn assemble(
    runtime: &Arc<Runtime>,
    plan: &Plan,
    inputs: &Inputs,
) -> Result<Program, Failure> {
    let component =
        piece(runtime, &runtime.components, Some(Task::Component), plan.component, inputs).await?;
    let (mut modules, mut archives) = (Vec::new(), Vec::new());
    for digest in &plan.modules {
        modules.push(piece(runtime, &runtime.modules, Some(Task::Module), *digest, inputs).await?);
    }
    for (path, digest) in &plan.archives {
        let archive = piece(runtime, &runtime.archives, None, *digest, inputs).await?;
        archives.push(Arc::new(Mounted { path: path.clone(), archive }));
    }
    Ok(Program {
        component,
        modules,
        archives: archives.into(),
        can_start_early: plan.can_start_early,
        form: plan.form,
    })
}

/// From memory, from the cache, or else from its input, by `task` if it is code.
async fn piece<T: Entry>(
    runtime: &Arc<Runtime>,
    shelf: &Shelf<T>,
    task: Option<Task>,
    digest: Digest,
    inputs: &Inputs,
) -> Result<Shared<T>, Failure> {
    let make = async {
        if let Some(entry) = runtime.cached(digest).await {
            return Ok(entry);
        }
        let input = inputs.get(&digest).ok_or_else(|| unavailable("it is not in the cache"))?;
        let bytes = match task {
            Some(task) => perform(runtime, task, input.clone()).await?.into(),
            None => input.clone(),
        };
        keep(runtime, digest, bytes).await
    };
    shelf.get_or_make(digest, make).await
}

async fn keep<T: Entry>(
    runtime: &Arc<Runtime>,
    digest: Digest,
    bytes: Bytes,
) -> Result<T, Failure> {
    let runtime = runtime.clone();
    let kept = tokio::task::spawn_blocking(move || {
        // The copy that is mapped from the cache takes memory only for the pages in use.
        runtime.cache.put(digest, &bytes).map(Ok).unwrap_or_else(|| {
            // SAFETY: if it is code, this very program has just made it.
            unsafe { T::read(&runtime.engine, bytes) }
        })
    });
    kept.await.map_err(unavailable)?.map_err(cannot_run)
}

async fn perform(runtime: &Runtime, task: Task, wasm: Bytes) -> Result<Vec<u8>, Failure> {
    let gives_way = runtime.settings.pooling;
    if runtime.settings.compiles_apart {
        #[cfg(feature = "cli")]
        match super::apart::Compiler::start(gives_way, runtime.concurrency) {
            Ok(compiler) => return compiler.compile(task, &wasm).await,
            Err(error) => tracing::warn!("compiling in this process, without limits: {error}"),
        }
    }
    // A pool of its own, so that its functions do not queue behind another handler's.
    let pool = rayon::ThreadPoolBuilder::new()
        .thread_name(|_| "skillhost-build".into())
        .start_handler(move |_| gives_way.then(schedule::give_way).unwrap_or_default())
        .build()
        .map_err(unavailable)?;
    let (sender, receiver) = oneshot::channel();
    let engine = runtime.engine.clone();
    pool.spawn(move || _ = sender.send(compile(&engine, task, &wasm)));
    receiver.await.map_err(unavailable)?
}
