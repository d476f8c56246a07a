//! One instance's share of the host, and the limits on it.

use std::sync::Arc;

use bytes::Bytes;
use wasmtime::component::ResourceTable;
use wasmtime::{
    DEFAULT_MEMORY_LIMIT, DEFAULT_TABLE_LIMIT, Engine, ResourceLimiter, Store, UpdateDeadline,
};
use wasmtime_wasi::p2::pipe::MemoryInputPipe;
use wasmtime_wasi::{WasiCtx, WasiCtxBuilder, WasiCtxView, WasiView};
use wasmtime_wasi_http::{WasiHttpCtx, WasiHttpCtxView, WasiHttpView};

use super::ambient::Isolated;
use super::console::{Console, Streams};
use super::exchanges::Exchanges;
use super::fault::{Exceeded, MAX_HANDLES};
use super::files::Files;
use super::http::Http;
use super::{Job, Tool, ambient};
use crate::call::Failure;
use crate::manifest::Limits;
use crate::permissions::Mount;
use crate::services::{Identity, Services};

/// One `wasi:http` header section, with its overhead in memory. Every handle may be one.
const MAX_FIELD_BYTES: usize = 64 << 10;
/// A table holds a guest's function pointers, of which the largest interpreters have 20,000.
pub(super) const MAX_TABLE_ELEMENTS: usize = 200_000;
/// Of one call. The pool holds a component to these too, but cannot see into a module that is
/// imported.
pub(super) const MAX_MEMORIES: u32 = 8;
pub(super) const MAX_TABLES: u32 = 32;
/// A guest may always hand over this much at once, however little memory it has: a function's
/// typed result takes some fifty times more room in the host than in the guest.
const MIN_TRANSFER_BYTES: u64 = 64 << 20;

pub(super) struct Guest {
    pub tool: Tool,
    pub identity: Arc<Identity>,
    pub services: Arc<dyn Services>,
    pub limits: Limits,
    pub memory: Memory,
    pub table: ResourceTable,
    pub console: Arc<Streams>,
    pub stdin: Bytes,
    pub http: Http,
    pub exchanges: Exchanges,
    /// For a preview 1 module, between its `send` and its `receive`.
    pub reply: Option<Vec<u8>>,
    pub environment: Vec<(String, String)>,
    mounts: Vec<Mount>,
    /// Made at first use: a small handler may never call into WASI.
    wasi: Option<Box<WasiCtx>>,
    wasi_http: WasiHttpCtx,
    /// Last, because it must be dropped after everything that can hold a file.
    pub files: Files,
}

impl Guest {
    pub fn new(job: Job, console: Arc<Streams>) -> Self {
        let Job { tool, identity, limits, mounts, environment, services, keep, .. } = job;
        let mut table = ResourceTable::new();
        table.set_max_capacity(MAX_HANDLES);
        let mut wasi_http = WasiHttpCtx::new();
        wasi_http.set_field_size_limit(MAX_FIELD_BYTES);
        Self {
            tool,
            identity,
            http: Http::new(services.clone()),
            exchanges: Exchanges::default(),
            reply: None,
            services,
            limits,
            memory: Memory { left: limits.memory, is_pooled: false },
            table,
            console,
            stdin: Bytes::new(),
            environment,
            mounts,
            wasi: None,
            wasi_http,
            files: Files::new(keep),
        }
    }

    pub fn into_store(mut self, engine: &Engine) -> Result<Store<Self>, Failure> {
        if !self.mounts.is_empty() {
            let mut builder = self.wasi_builder();
            self.wasi = Some(Box::new(self.files.mount(&mut builder, &self.mounts)?));
        }
        self.memory.is_pooled = engine.get_pooling_config().is_some();
        let mut store = Store::new(engine, self);
        store.limiter(|guest| &mut guest.memory);
        store.set_max_component_handles(MAX_HANDLES);
        if let Some(tasks_and_streams) = store.concurrent_resource_table() {
            tasks_and_streams.set_max_capacity(MAX_HANDLES);
        }
        // Tokio's own yield lets the thread poll for I/O and timers before the guest goes on.
        store.epoch_deadline_callback(|_| {
            Ok(UpdateDeadline::YieldCustom(1, Box::pin(tokio::task::yield_now())))
        });
        Self::limit(&mut store);
        Ok(store)
    }

    /// Sets the store's limits that depend on the call, or count from its start.
    pub fn limit(store: &mut Store<Self>) {
        let transfer = store.data().limits.memory.max(MIN_TRANSFER_BYTES);
        store.set_hostcall_fuel(transfer.try_into().unwrap_or(usize::MAX));
        store.set_epoch_deadline(1);
    }

    /// For a store that is in no call.
    pub fn vacant(limits: Limits) -> Self {
        let job = Job::isolated(Isolated::default(), limits);
        let console = Console::open(job.services.clone(), None);
        Self::new(job, console.share())
    }

    fn wasi_builder(&self) -> WasiCtxBuilder {
        let mut builder = WasiCtx::builder();
        builder
            .arg("handler")
            .args(self.tool.is_in_set.then_some(self.tool.name.as_str()).as_slice())
            .envs(&self.environment)
            .stdin(MemoryInputPipe::new(self.stdin.clone()))
            .stdout(self.console.stdout())
            .stderr(self.console.stderr())
            .allow_tcp(false)
            .allow_udp(false)
            .allow_ip_name_lookup(false);
        ambient::lend(&self.services, &mut builder);
        builder
    }
}

impl WasiView for Guest {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        let wasi = self.wasi.take().unwrap_or_else(|| Box::new(self.wasi_builder().build()));
        WasiCtxView { ctx: self.wasi.insert(wasi).as_mut(), table: &mut self.table }
    }
}

impl WasiHttpView for Guest {
    fn http(&mut self) -> WasiHttpCtxView<'_> {
        WasiHttpCtxView { ctx: &mut self.wasi_http, table: &mut self.table, hooks: &mut self.http }
    }
}

/// One allowance for all of a guest's memories and tables, and for what the host holds for it.
pub(super) struct Memory {
    left: u64,
    is_pooled: bool,
}

impl Memory {
    pub fn take(&mut self, bytes: usize) -> wasmtime::Result<()> {
        self.left = self.left.checked_sub(bytes as u64).ok_or(Exceeded::Memory)?;
        Ok(())
    }

    pub fn left(&self) -> u64 {
        self.left
    }

    pub fn give_back(&mut self, bytes: usize) {
        self.left += bytes as u64;
    }
}

impl ResourceLimiter for Memory {
    fn memories(&self) -> usize {
        if self.is_pooled { MAX_MEMORIES as usize } else { DEFAULT_MEMORY_LIMIT }
    }

    fn tables(&self) -> usize {
        if self.is_pooled { MAX_TABLES as usize } else { DEFAULT_TABLE_LIMIT }
    }

    fn memory_growing(
        &mut self,
        from: usize,
        to: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.take(to - from).map(|()| true)
    }

    fn memory_grow_failed(&mut self, error: wasmtime::Error) -> wasmtime::Result<()> {
        Err(error.context(Exceeded::Memory))
    }

    fn table_growing(
        &mut self,
        from: usize,
        to: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        if to > MAX_TABLE_ELEMENTS {
            return Err(Exceeded::Memory.into());
        }
        self.take((to - from) * size_of::<usize>()).map(|()| true)
    }
}
