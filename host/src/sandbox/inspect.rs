//! What a component offers and needs, for writing its manifest.

use anyhow::anyhow;
use serde_json::Value;
use wasmtime::component::Component;
use wasmtime::{Engine, OptLevel};

use super::engine::Concurrency;
use super::function::Function;
use super::{engine, translate};

pub(crate) struct Inspection {
    /// The functions that `handler.export` can name. None if the handler needs no `export`, being
    /// in the `skill` world or a WASI command and nothing else.
    pub exports: Vec<Export>,
    /// Interfaces, such as `wasi:http/outgoing-handler@0.2.0`.
    pub imports: Vec<String>,
}

pub(crate) struct Export {
    pub name: String,
    /// JSON Schemas.
    pub parameters: Value,
    pub returns: Option<Value>,
}

/// Compiles `wasm`, which takes seconds for a large one, and runs none of it.
pub(crate) fn inspect(wasm: &[u8]) -> anyhow::Result<Inspection> {
    let wasm = translate::as_component(wasm).map_err(|failure| anyhow!(failure.message))?;
    let component =
        Engine::new(engine::config(Concurrency::On).cranelift_opt_level(OptLevel::None))
            .and_then(|engine| Component::from_binary(&engine, &wasm))
            .map_err(|error| anyhow!("it is not a component that this host can run: {error:#}"))?;

    let has = |name| component.get_export_index(None, name).is_some();
    let is_skill = has("name") && has("run");
    let functions = Function::all(&component).into_iter();
    let exports = functions.filter(|f| !is_skill && !f.is_plumbing()).filter_map(|function| {
        let (parameters, returns) = function.schemas().ok()?;
        Some(Export { name: function.name, parameters, returns })
    });
    let ty = component.component_type();
    let imports = ty.imports(component.engine()).map(|(name, _)| name.to_owned()).collect();
    let exports: Vec<_> = exports.collect();
    let is_command = has("wasi:cli/run@0.2.0") || has("wasi:cli/run@0.3.0");
    anyhow::ensure!(
        is_skill || is_command || !exports.is_empty(),
        "it exports no function whose parameters and result JSON can hold"
    );
    Ok(Inspection { exports, imports })
}

impl Function {
    /// A command's entry point, or what componentize-py leaves from building its snapshot.
    fn is_plumbing(&self) -> bool {
        let interface = self.interface.as_deref();
        interface.is_some_and(|name| name.starts_with("wasi:cli/run@") || name == "exports")
    }
}
