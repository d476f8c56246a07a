//! What of WebAssembly a handler needs.

use wasmparser::{Parser, Payload, Validator, WasmFeatures};
use wasmtime::Engine;

/// Proposals that toolchains emit and this host does not run, as people know them.
const NAMES: [(WasmFeatures, &str); 7] = [
    (WasmFeatures::THREADS, "threads (shared memory and atomics)"),
    (WasmFeatures::SHARED_EVERYTHING_THREADS, "shared-everything threads"),
    (WasmFeatures::MEMORY64, "memory64"),
    (
        WasmFeatures::LEGACY_EXCEPTIONS,
        "legacy exceptions (`wasm-opt --translate-to-exnref` turns them into the standard ones)",
    ),
    (WasmFeatures::STACK_SWITCHING, "stack switching"),
    (WasmFeatures::CUSTOM_PAGE_SIZES, "custom page sizes"),
    (WasmFeatures::WIDE_ARITHMETIC, "wide arithmetic"),
];

/// Whether it needs the engine in which a guest has several tasks, as WASI 0.3 does.
pub(super) fn is_concurrent(wasm: &[u8]) -> bool {
    let mut validator = Validator::new_with_features(WasmFeatures::all() - WasmFeatures::CM_ASYNC);
    let is_0_3 = |name: &str| name.starts_with("wasi:") && name.contains("@0.3.");
    for payload in Parser::new(0).parse_all(wasm).map_while(Result::ok) {
        if let Payload::ComponentImportSection(imports) = &payload
            && imports.clone().into_iter().flatten().any(|import| is_0_3(import.name.name))
        {
            return true;
        }
        // The bodies of functions are handed back unchecked.
        if let Err(error) = validator.payload(&payload) {
            return error.missing_wasm_feature() == Some(WasmFeatures::CM_ASYNC);
        }
    }
    false
}

/// The features for want of which `engine` refuses it. None, if it has some other fault.
pub(super) fn lacking(engine: &Engine, wasm: &[u8]) -> Vec<String> {
    let is_valid = |features| Validator::new_with_features(features).validate_all(wasm).is_ok();
    let mut enough = WasmFeatures::all();
    if !is_valid(enough) {
        return Vec::new();
    }
    let offered = WasmFeatures::from_bits_truncate(engine.get_wasm_features().bits());
    let mut lacking = Vec::new();
    // Later proposals build on earlier ones, so they are given up first.
    for (flag, feature) in Vec::from_iter((enough - offered).iter_names()).into_iter().rev() {
        if is_valid(enough - feature) {
            enough -= feature;
        } else {
            let name = NAMES.iter().find(|(known, _)| *known == feature).map(|(_, name)| *name);
            let spelled =
                || flag.to_lowercase().replace("cm_", "component model ").replace('_', " ");
            lacking.push(name.map_or_else(spelled, str::to_owned));
        }
    }
    lacking
}
