//! Turns a handler's bytes into machine code, on threads that no call needs.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use tokio::sync::oneshot;
use wasi_preview1_component_adapter_provider::{
    WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME, WASI_SNAPSHOT_PREVIEW1_COMMAND_ADAPTER,
};
use wasmtime::component::Component;

use super::engine::Runtime;
use super::{invalid_handler, schedule, unavailable};
use crate::bundle::Digest;
use crate::call::Failure;

/// Each compilation uses every core, and a large one takes hundreds of megabytes.
pub(super) const AT_ONCE: usize = 4;
/// Compiling cannot be interrupted. One that runs longer than this gives up its place, so that
/// pathological handlers cannot keep others from loading.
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
        // A pool of its own, so that its functions do not queue behind another handler's.
        let gives_way = runtime.settings.pooling;
        let pool = rayon::ThreadPoolBuilder::new()
            .thread_name(|_| "skillhost-build".into())
            .start_handler(move |_| gives_way.then(schedule::give_way).unwrap_or_default())
            // The default aborts the process. Here the sender is dropped, which says enough.
            .panic_handler(drop)
            .build()
            .map_err(unavailable)?;
        let (sender, mut receiver) = oneshot::channel();
        let shared = runtime.clone();
        pool.spawn(move || _ = sender.send(compile(&shared, digest, &wasm)));

        let compiled = match tokio::time::timeout(TURN, &mut receiver).await {
            Ok(compiled) => compiled,
            Err(_) => {
                drop(turn);
                receiver.await
            }
        };
        compiled.map_err(|_| invalid_handler("the compiler failed on it"))?
    }
}

fn compile(runtime: &Runtime, digest: Digest, wasm: &[u8]) -> Result<Component, Failure> {
    let component =
        Component::from_binary(&runtime.engine, &as_component(wasm)?).map_err(|error| {
            invalid_handler("it is not a component that this host can run; build it again")
                .with_detail(format!("{error:#}"))
        })?;
    // The copy that is mapped from the cache takes memory only for the pages in use.
    Ok(runtime.cache.put(digest, &component).unwrap_or(component))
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
