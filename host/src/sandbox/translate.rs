//! From a module or a component to machine code, on this thread.

use std::borrow::Cow;
use std::panic::{AssertUnwindSafe, catch_unwind};

use serde::Deserialize;
use wasi_preview1_component_adapter_provider::{
    WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME, WASI_SNAPSHOT_PREVIEW1_COMMAND_ADAPTER,
};
use wasmtime::Engine;

use super::messages::adapter;
use super::{features, invalid_handler, pieces};
use crate::call::Failure;

const MAGIC: &[u8] = b"\0asm";
const CORE_MODULE: &[u8] = b"\0asm\x01\0\0\0";

#[derive(Clone, Copy, Deserialize)]
pub(super) enum Task {
    /// Or a command, which is made into one.
    Component,
    /// One that was split off a component.
    Module,
    /// A request for [`pieces`], which come before the machine code.
    Pieces,
}

pub(super) fn compile(engine: &Engine, task: Task, input: &[u8]) -> Result<Vec<u8>, Failure> {
    let name_the_lack = |failure: Failure| match features::lacking(engine, input).join(" and ") {
        lacking if lacking.is_empty() => failure,
        lacking => Failure {
            detail: failure.detail,
            ..invalid_handler(format!("it needs {lacking}, which this host does not run"))
        },
    };
    let compile = || match task {
        Task::Component => as_component(input)
            .and_then(|it| engine.precompile_component(&it).map_err(cannot_run))
            .map_err(name_the_lack),
        Task::Module => engine.precompile_module(input).map_err(cannot_run).map_err(name_the_lack),
        Task::Pieces => pieces::answer(input).map_err(|error| {
            invalid_handler("it does not fit its runtime; build it again")
                .with_detail(format!("{error:#}"))
        }),
    };
    catch_unwind(AssertUnwindSafe(compile))
        .unwrap_or_else(|_| Err(invalid_handler("the compiler failed on it")))
}

pub(super) fn cannot_run(error: wasmtime::Error) -> Failure {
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
            .adapter(adapter::NAME, &adapter::module()?)?
            .encode()
    });
    adapted.map(Cow::Owned).map_err(|error| {
        let cause = error.root_cause().to_string();
        let cause = crate::text::truncate(&cause, 300);
        invalid_handler(format!("it is a core module but no WASI preview 1 command ({cause})"))
            .with_detail(format!("{error:#}"))
    })
}
