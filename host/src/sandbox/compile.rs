//! Turns a handler's bytes into machine code, in a process or on threads that no call needs.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use tokio::sync::oneshot;
use wasmtime::component::Component;

use super::engine::Runtime;
use super::translate::{cannot_run, compile};
use super::{schedule, unavailable};
use crate::bundle::Digest;
use crate::call::Failure;

/// One that runs longer than this gives up its place, so that pathological handlers cannot keep
/// others from loading.
const TURN: Duration = Duration::from_secs(15);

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
