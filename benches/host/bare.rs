//! The floor: wasmtime alone, tuned, making a fresh instance and calling it once. It is
//! synchronous and has no limits, so a guest could neither wait nor be stopped.

use wasmtime::component::{Component, ComponentExportIndex, InstancePre, Linker, ResourceTable};
use wasmtime::{Config, Enabled, Engine, PoolingAllocationConfig, Result, Store, format_err};
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};

wasmtime::component::bindgen!({ path: "wit", world: "skill" });

pub struct Bare {
    pre: InstancePre<Wasi>,
    run: ComponentExportIndex,
}

#[derive(Default)]
struct Wasi(WasiCtx, ResourceTable);

impl WasiView for Wasi {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.0, table: &mut self.1 }
    }
}

impl Bare {
    pub fn new(wasm: &[u8]) -> Result<Self> {
        let mut pool = PoolingAllocationConfig::new();
        pool.linear_memory_keep_resident(8 << 20).table_keep_resident(8 << 20);
        pool.pagemap_scan(Enabled::Auto);
        let engine = Engine::new(Config::new().allocation_strategy(pool))?;
        let component = Component::new(&engine, wasm)?;
        let mut linker = Linker::new(&engine);
        wasmtime_wasi::p2::add_to_linker_sync(&mut linker)?;
        let run = component.get_export_index(None, "run").ok_or_else(|| format_err!("no `run`"))?;
        Ok(Self { pre: linker.instantiate_pre(&component)?, run })
    }

    pub fn call(&self, arguments: &str) -> Result<String> {
        let mut store = Store::new(self.pre.engine(), Wasi::default());
        let instance = self.pre.instantiate(&mut store)?;
        let run = instance.get_typed_func::<_, (Result<_, Failure>,)>(&mut store, self.run)?;
        run.call(&mut store, (arguments,))?.0.map_err(|failure| format_err!("{failure:?}"))
    }
}
