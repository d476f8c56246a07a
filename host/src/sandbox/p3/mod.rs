//! WASI 0.3, under the limits of 0.2.
//!
//! Its clocks, randomness, streams and requests come from the same context and hooks as 0.2's, so
//! only the filesystem needs guards of its own.

mod files;
mod listing;

use wasmtime::Store;
use wasmtime::component::{Instance, Linker};
use wasmtime_wasi::p3::bindings::CommandIndices;

use super::guest::Guest;

pub(super) fn add_to_linker(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    wasmtime_wasi::p3::add_to_linker(linker)?;
    wasmtime_wasi_http::p3::add_to_linker(linker)?;
    files::add_to_linker(linker)
}

pub(super) async fn run(
    store: &mut Store<Guest>,
    instance: Instance,
    command: &CommandIndices,
) -> wasmtime::Result<Result<(), ()>> {
    let command = command.load(&mut *store, &instance)?;
    store.run_concurrent(async |store| command.wasi_cli_run().call_run(store).await).await?
}
