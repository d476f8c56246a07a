//! The floor: wasmtime alone, tuned, making a fresh instance and calling it once. It has no
//! limits, and unless it is made interruptible, a guest can neither wait nor be stopped.

use futures::FutureExt;
use wasmtime::component::{Component, ComponentExportIndex, InstancePre, Linker, ResourceTable};
use wasmtime::{Config, Enabled, Engine, PoolingAllocationConfig, Result, Store, format_err};
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};

wasmtime::component::bindgen!({ path: "wit", world: "skill" });

pub struct Bare {
    pre: InstancePre<Wasi>,
    run: ComponentExportIndex,
    interruptible: bool,
}

#[derive(Default)]
struct Wasi(WasiCtx, ResourceTable);

impl WasiView for Wasi {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.0, table: &mut self.1 }
    }
}

impl Bare {
    pub fn new(wasm: &[u8], interruptible: bool) -> Result<Self> {
        let mut pool = PoolingAllocationConfig::new();
        pool.linear_memory_keep_resident(8 << 20).table_keep_resident(8 << 20);
        pool.pagemap_scan(Enabled::Auto);
        let mut config = Config::new();
        let engine =
            Engine::new(config.allocation_strategy(pool).epoch_interruption(interruptible))?;
        let component = Component::new(&engine, wasm)?;
        let mut linker = Linker::new(&engine);
        match interruptible {
            true => wasmtime_wasi::p2::add_to_linker_async(&mut linker)?,
            false => wasmtime_wasi::p2::add_to_linker_sync(&mut linker)?,
        }
        let run = component.get_export_index(None, "run").ok_or_else(|| format_err!("no `run`"))?;
        Ok(Self { pre: linker.instantiate_pre(&component)?, run, interruptible })
    }

    pub fn call(&self, arguments: &str) -> Result<String> {
        let mut store = Store::new(self.pre.engine(), Wasi::default());
        let (result,): (Result<String, Failure>,) = if self.interruptible {
            store.set_epoch_deadline(1);
            let call = async {
                let instance = self.pre.instantiate_async(&mut store).await?;
                let run = instance.get_typed_func(&mut store, self.run)?;
                run.call_async(&mut store, (arguments,)).await
            };
            call.now_or_never().ok_or_else(|| format_err!("the guest waited"))??
        } else {
            let instance = self.pre.instantiate(&mut store)?;
            instance.get_typed_func(&mut store, self.run)?.call(&mut store, (arguments,))?
        };
        result.map_err(|failure| format_err!("{failure:?}"))
    }
}
