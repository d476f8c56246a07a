//! The engine's settings, and what all handlers share.

use std::sync::Arc;

use rustix::process::{Resource, getrlimit};
use tokio::sync::Semaphore;
use wasmtime::component::{Component, Linker};
use wasmtime::{Config, Enabled, Engine, Module, PoolingAllocationConfig, WasmBacktraceDetails};

use super::archive::Archive;
use super::cache::Cache;
use super::entry::Entry;
use super::guest::{Guest, MAX_MEMORIES, MAX_TABLE_ELEMENTS, MAX_TABLES};
use super::shared::Shelf;
use super::spares::{self, Spares};
use super::ticker::Ticker;
use super::{SLOTS, Settings, config, file_guards, messages, p3, world};
use crate::bundle::Digest;

/// Twice wasmtime's default, for interpreters that recurse on the native stack.
const WASM_STACK_BYTES: usize = 1 << 20;
/// Host functions run on the guest's stack, and one of them is a whole nested call.
const HOST_STACK_BYTES: usize = 2 << 20;
/// Each compilation uses every core, and a large one takes hundreds of megabytes.
const COMPILERS: usize = 4;
/// Room for every root call and three calls below it. Each reserves 4 GiB of addresses.
const POOLED_INSTANCES: u32 = (4 * SLOTS + spares::MAX_INSTANCES) as u32;
/// A Python handler, the largest in common use, is some twenty modules with three tables.
const MODULES_PER_INSTANCE: u32 = 64;
const TABLES_PER_INSTANCE: u32 = 4;
/// Covers the 1.4 MiB that a Python handler dirties, which are then reset without a fault. A slot
/// never gives back what it has kept, so a greedy guest leaves this much in each that it runs in.
const RESIDENT_BYTES: usize = 2 << 20;
/// Without `PAGEMAP_SCAN`, all that is kept is cleared after every call, dirty or not.
const RESIDENT_BYTES_UNSCANNED: usize = 128 << 10;
/// Under this limit on addresses, reserving 4 GiB for each memory would soon fail.
const AMPLE_ADDRESS_SPACE: u64 = 1 << 40;

/// Whether a guest may have several tasks at once.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Concurrency {
    Off,
    On,
}

pub(super) struct Runtime {
    pub concurrency: Concurrency,
    pub engine: Engine,
    pub linker: Linker<Guest>,
    pub ticker: Arc<Ticker>,
    pub spares: Arc<Spares>,
    pub cache: Cache,
    pub components: Shelf<Component>,
    pub modules: Shelf<Module>,
    pub archives: Shelf<Archive>,
    pub compilers: Semaphore,
    pub settings: Settings,
}

impl Runtime {
    pub fn start(settings: &Settings, concurrency: Concurrency) -> wasmtime::Result<Self> {
        let engine = engine(settings, concurrency)?;
        let mut linker = Linker::new(&engine);
        wasmtime_wasi::p2::add_to_linker_async(&mut linker)?;
        wasmtime_wasi_http::p2::add_only_http_to_linker_async(&mut linker)?;
        world::add_to_linker(&mut linker)?;
        messages::add_to_linker(&mut linker)?;
        config::add_to_linker(&mut linker)?;
        file_guards::add_to_linker(&mut linker)?;
        if concurrency == Concurrency::On {
            p3::add_to_linker(&mut linker)?;
        }
        let ticker = Arc::new(Ticker::start(engine.clone())?);
        Ok(Self {
            concurrency,
            linker,
            spares: Spares::new(ticker.clone()),
            ticker,
            cache: Cache::new(settings.cache.join("handlers"), &engine),
            components: Shelf::new(),
            modules: Shelf::new(),
            archives: Shelf::new(),
            compilers: Semaphore::new(COMPILERS),
            settings: settings.clone(),
            engine,
        })
    }

    pub async fn cached<T: Entry>(self: &Arc<Self>, digest: Digest) -> Option<T> {
        let runtime = self.clone();
        tokio::task::spawn_blocking(move || runtime.cache.get(digest)).await.ok()?
    }
}

/// Pooled and on-demand engines compile alike, so servers and commands share one cache.
fn engine(settings: &Settings, concurrency: Concurrency) -> wasmtime::Result<Engine> {
    if settings.pooling && has_ample_addresses() {
        match Engine::new(config(concurrency).allocation_strategy(pool())) {
            Ok(engine) => return Ok(engine),
            Err(error) => tracing::warn!("calls will be slower without a pool: {error:#}"),
        }
    }
    on_demand(concurrency)
}

pub(super) fn on_demand(concurrency: Concurrency) -> wasmtime::Result<Engine> {
    let mut config = config(concurrency);
    if !has_ample_addresses() {
        // Memories are bounds-checked instead, and move when they outgrow their reservation.
        config.memory_reservation(0).memory_guard_size(64 << 10);
        config.memory_reservation_for_growth(8 << 20);
        config
            .gc_heap_reservation(0)
            .gc_heap_guard_size(64 << 10)
            .gc_heap_reservation_for_growth(8 << 20);
    }
    Engine::new(&config)
}

fn has_ample_addresses() -> bool {
    getrlimit(Resource::As).current.is_none_or(|limit| limit >= AMPLE_ADDRESS_SPACE)
}

pub(super) fn config(concurrency: Concurrency) -> Config {
    let mut config = Config::new();
    config
        .epoch_interruption(true)
        .concurrency_support(concurrency == Concurrency::On)
        .max_wasm_stack(WASM_STACK_BYTES)
        .async_stack_size(WASM_STACK_BYTES + HOST_STACK_BYTES)
        .wasm_memory64(false)
        .wasm_backtrace_details(WasmBacktraceDetails::Disable)
        .generate_address_map(false)
        // Only native debuggers use it, and registering it slows every load.
        .native_unwind_info(false);
    config
}

fn pool() -> PoolingAllocationConfig {
    let can_scan = PoolingAllocationConfig::is_pagemap_scan_available();
    let resident = if can_scan { RESIDENT_BYTES } else { RESIDENT_BYTES_UNSCANNED };
    let mut pool = PoolingAllocationConfig::new();
    pool.total_component_instances(POOLED_INSTANCES)
        .total_memories(POOLED_INSTANCES)
        .total_stacks(POOLED_INSTANCES)
        .total_gc_heaps(POOLED_INSTANCES)
        .total_core_instances(POOLED_INSTANCES * MODULES_PER_INSTANCE)
        .total_tables(POOLED_INSTANCES * TABLES_PER_INSTANCE)
        // No one call can take the pool from the others.
        .max_memories_per_component(MAX_MEMORIES)
        .max_memories_per_module(8)
        .max_tables_per_component(MAX_TABLES)
        .max_tables_per_module(8)
        .max_core_instances_per_component(8 * MODULES_PER_INSTANCE)
        .max_core_instance_size(16 << 20)
        .table_elements(MAX_TABLE_ELEMENTS)
        .linear_memory_keep_resident(resident)
        .table_keep_resident(resident)
        .pagemap_scan(Enabled::Auto);
    pool
}
