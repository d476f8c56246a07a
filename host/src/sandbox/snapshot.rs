//! Runs code in a Python runtime at build time, and keeps the memory that it leaves.
//!
//! The guest has its archives and nothing else, so the same inputs give the same bytes.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use wasmtime::Store;
use wasmtime::component::{InstancePre, WasmList};

use super::ambient::Isolated;
use super::archive::Archive;
use super::changes::{self, Changes, MAX_MEMORY_BYTES};
use super::compile::{self, Files, Source};
use super::console::Console;
use super::engine::Runtime;
use super::guest::Guest;
use super::packed::Mounted;
use super::program::Program;
use super::{Job, fault, invalid_handler, join, probe, schedule};
use crate::bundle::Digest;
use crate::call::Failure;
use crate::manifest::Limits;
use crate::parts::Parts;

/// Compiling the largest packages to bytecode takes a minute, on an idle machine.
const TIMEOUT: Duration = Duration::from_secs(600);

pub(crate) struct Script {
    /// A component made by componentize-py, or an earlier snapshot, deflated.
    pub runtime: Bytes,
    /// Each with the path at which the guest sees it.
    pub archives: Vec<(String, Bytes)>,
    pub code: String,
    /// The time at which the clock starts, and the seed of all randomness.
    pub moment: Duration,
    pub keep: Option<Keep>,
}

#[derive(Clone, Copy)]
pub(crate) enum Keep {
    /// One that later scripts and handlers start from.
    Runtime,
    /// One that has the script's runtime and archives as its parts.
    Handler,
}

pub(crate) struct Snapshot {
    pub stdout: Vec<u8>,
    pub kept: Option<Vec<u8>>,
}

pub(super) async fn take(runtime: &Arc<Runtime>, script: Script) -> Result<Snapshot, Failure> {
    let archives = script.archives.iter().map(|(path, bytes)| (path.clone(), Digest::of(bytes)));
    let parts = Parts { runtime: Digest::of(&script.runtime), archives: archives.collect() };
    let program = probed(runtime, parts.runtime, &script.runtime).await?;
    let pre = program.link(&runtime.linker).map_err(unusable)?;

    let memory = MAX_MEMORY_BYTES as u64;
    let limits = Limits { memory, output: memory, timeout: TIMEOUT, ..Limits::default() };
    let job = Job::isolated(Isolated::at(script.moment), limits);
    let console = Console::open(job.services.clone(), Some(limits.output));
    let mut guest = Guest::new(job, console.share());
    let archives = script.archives.into_iter();
    let archives = archives.map(|(path, it)| Mounted { path, archive: Archive::new(it).into() });
    guest.files.archives = Some(archives.map(Arc::new).collect());
    let run = execute(pre, guest.into_store(&runtime.engine)?, script.code, script.keep.is_some());

    let changes = schedule::run(&runtime.ticker, TIMEOUT, Box::pin(run)).await;
    let changes = changes.ok_or_else(|| fault::timeout(TIMEOUT))?;
    let changes = changes.map_err(|error| console.explain(fault::of_guest(&error, &limits)))?;
    let kept = script.keep.zip(changes).map(|(keep, changes)| match keep {
        Keep::Handler => Ok(parts.write(&changes.pack())),
        Keep::Runtime => {
            let joined = join::with_image(&join::unpack(&script.runtime)?, changes)?;
            anyhow::Ok(changes::deflate(&joined))
        }
    });
    Ok(Snapshot {
        stdout: console.share().take_result(),
        kept: kept.transpose().map_err(unusable)?,
    })
}

async fn probed(runtime: &Arc<Runtime>, digest: Digest, packed: &[u8]) -> Result<Program, Failure> {
    let digest = Digest::of_parts([&digest.0[..], &probe::module().finish()]);
    if let Some(program) = compile::known(runtime, digest).await {
        return Ok(program);
    }
    let wasm = join::unpack(packed).and_then(|it| probe::with_probe(&it)).map_err(unusable)?;
    Source::Files(Files::whole(wasm.into())).into_program(runtime, digest).await
}

async fn execute(
    pre: InstancePre<Guest>,
    mut store: Store<Guest>,
    code: String,
    is_kept: bool,
) -> wasmtime::Result<Option<Changes>> {
    let instance = pre.instantiate_async(&mut store).await?;
    let execute = instance.get_typed_func::<(&str,), (i32,)>(&mut store, probe::EXECUTE)?;
    let dump = instance.get_typed_func::<(), (WasmList<u8>,)>(&mut store, probe::DUMP)?;
    let memory = async |store: &mut Store<Guest>| {
        let (memory,) = dump.call_async(&mut *store, ()).await?;
        let mut memory = memory.as_le_slice(&*store).to_vec();
        memory[..probe::DUMP_HEADER_BYTES].fill(0);
        wasmtime::Result::<_>::Ok(memory)
    };

    let before = if is_kept { Some(memory(&mut store).await?) } else { None };
    let (status,) = execute.call_async(&mut store, (&format!("{code}\0"),)).await?;
    wasmtime::ensure!(status == 0, "the code raised an exception");
    let Some(before) = before else { return Ok(None) };
    Ok(Some(Changes::between(&before, &memory(&mut store).await?)))
}

fn unusable(error: impl std::fmt::Display) -> Failure {
    invalid_handler(format!("{error:#}; is componentize-py at version 0.25?"))
}
