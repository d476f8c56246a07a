//! Turns a handler's bytes into machine code, in a process or on threads that no call needs.

use std::borrow::Cow;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use tokio::sync::oneshot;
use wasi_preview1_component_adapter_provider::{
    WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME, WASI_SNAPSHOT_PREVIEW1_COMMAND_ADAPTER,
};
use wasmtime::Engine;
use wasmtime::component::Component;

use super::engine::Runtime;
use super::{invalid_handler, schedule, unavailable};
use crate::bundle::Digest;
use crate::call::Failure;

/// Each compilation uses every core, and a large one takes hundreds of megabytes.
pub(super) const AT_ONCE: usize = 4;
/// One that runs longer than this gives up its place, so that pathological handlers cannot keep
/// others from loading.
const TURN: Duration = Duration::from_secs(15);

const MAGIC: &[u8] = b"\0asm";
const CORE_MODULE: &[u8] = b"\0asm\x01\0\0\0";

pub(super) enum Source {
    Compiled(Component),
    Wasm(Bytes),
}

impl Source {
    pub async fn into_component(
        self,
        runtime: &Arc<Runtime>,
        digest: Digest,
    ) -> Result<Component, Failure> {
        let wasm = match self {
            Self::Compiled(component) => return Ok(component),
            Self::Wasm(wasm) => wasm,
        };
        let turn = runtime.compilers.acquire().await;
        let mut compiling = pin!(machine_code(runtime, wasm));
        let code = match tokio::time::timeout(TURN, &mut compiling).await {
            Ok(code) => code?,
            Err(_) => {
                drop(turn);
                compiling.await?
            }
        };
        let runtime = runtime.clone();
        let loaded = tokio::task::spawn_blocking(move || {
            // The copy that is mapped from the cache takes memory only for the pages in use.
            runtime.cache.put(digest, &code).map(Ok).unwrap_or_else(|| {
                // SAFETY: this very program has just made it.
                unsafe { Component::deserialize(&runtime.engine, &code) }
            })
        });
        loaded.await.map_err(unavailable)?.map_err(cannot_run)
    }
}

async fn machine_code(runtime: &Runtime, wasm: Bytes) -> Result<Vec<u8>, Failure> {
    let gives_way = runtime.settings.pooling;
    if runtime.settings.compiles_apart {
        #[cfg(feature = "cli")]
        match super::apart::Compiler::start(gives_way) {
            Ok(compiler) => return compiler.compile(&wasm).await,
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
    pool.spawn(move || _ = sender.send(compile(&engine, &wasm)));
    receiver.await.map_err(unavailable)?
}

pub(super) fn compile(engine: &Engine, wasm: &[u8]) -> Result<Vec<u8>, Failure> {
    let compile = || engine.precompile_component(&as_component(wasm)?).map_err(cannot_run);
    catch_unwind(AssertUnwindSafe(compile))
        .unwrap_or_else(|_| Err(invalid_handler("the compiler failed on it")))
}

fn cannot_run(error: wasmtime::Error) -> Failure {
    invalid_handler("it is not a component that this host can run; build it again")
        .with_detail(format!("{error:#}"))
}

/// Wraps a WASI preview 1 command, so that there is one sandbox for everything.
pub(super) fn as_component(wasm: &[u8]) -> Result<Cow<'_, [u8]>, Failure> {
    if !wasm.starts_with(MAGIC) {
        return Err(invalid_handler("it is not a WebAssembly binary"));
    }
    if !wasm.starts_with(CORE_MODULE) {
        return Ok(wasm.into());
    }
    let wasm = super::go::make_room(wasm)
        .ok_or_else(|| invalid_handler("it is a Go module whose memory layout is unknown"))?;
    let adapted = wit_component::ComponentEncoder::default().module(&wasm).and_then(|encoder| {
        encoder
            .adapter(WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME, WASI_SNAPSHOT_PREVIEW1_COMMAND_ADAPTER)?
            .encode()
    });
    adapted.map(Cow::Owned).map_err(|error| {
        let cause = error.root_cause().to_string();
        let cause = crate::text::truncate(&cause, 300);
        invalid_handler(format!("it is a core module but no WASI preview 1 command ({cause})"))
            .with_detail(format!("{error:#}"))
    })
}
