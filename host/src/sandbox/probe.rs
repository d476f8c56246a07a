//! Opens up a componentize-py component, so that it runs any code and shows its memory.
//!
//! The code goes straight to the interpreter. Through one of the component's own exports, it would
//! use up the setup that each call needs: its environment, and a seed for `random`.

use anyhow::{Context, Result};
use wasm_encoder::{
    Alias, CanonicalFunctionSection, CanonicalOption, CodeSection, Component,
    ComponentAliasSection, ComponentExportKind, ComponentExportSection, ComponentTypeSection,
    ComponentValType, EntityType, ExportKind, ExportSection, Function, FunctionSection, GlobalType,
    ImportSection, InstanceSection, MemArg, Module, ModuleArg, ModuleSection, PrimitiveValType,
    TypeSection, ValType,
};
use wasmparser::component_types::CoreInstanceTypeKind;
use wasmparser::types::Types;
use wasmparser::{Parser, ValidPayload, Validator, WasmFeatures};

use super::binary::sections;
use super::join::ANY_MEMORY;

/// `func(code: string) -> s32`. The code ends with a zero byte, and the result is 0 if it ran.
pub(super) const EXECUTE: &str = "skillhost-execute";
/// `func() -> list<u8>`
pub(super) const DUMP: &str = "skillhost-dump";
/// What a dump begins with is the list's own address and length.
pub(super) const DUMP_HEADER_BYTES: usize = 8;

/// The probe's imports come from three instances, each of which is known by one export.
const INSTANCES: [(&str, &str); 3] = [
    ("main", "__stack_pointer"),
    ("libc", "__wasilibc_reset_preopens"),
    ("python", "PyRun_SimpleStringFlags"),
];

pub(super) fn with_probe(runtime: &[u8]) -> Result<Vec<u8>> {
    let known = types_of(runtime)?;
    let counts = known.as_ref();
    let mut arguments = Vec::new();
    for (name, export) in INSTANCES {
        let has_it = |index: &u32| {
            let instance = &known[counts.core_instance_at(*index)];
            matches!(instance.kind, CoreInstanceTypeKind::Instantiated(_))
                && instance.exports(counts).contains_key(export)
        };
        let found = (0..counts.core_instance_count()).find(has_it);
        arguments.push((name, found.with_context(|| format!("the runtime has no {export}"))?));
    }
    let (main, probe) = (arguments[0].1, counts.core_instance_count());
    let mut instances = InstanceSection::new();
    let arguments = arguments.into_iter().map(|(name, index)| (name, ModuleArg::Instance(index)));
    instances.instantiate(counts.module_count(), arguments);

    let mut aliases = ComponentAliasSection::new();
    for (instance, kind, name) in [
        (probe, ExportKind::Func, EXECUTE),
        (probe, ExportKind::Func, DUMP),
        (main, ExportKind::Func, "cabi_realloc"),
        (main, ExportKind::Memory, "memory"),
    ] {
        aliases.alias(Alias::CoreInstanceExport { instance, kind, name });
    }
    let [execute, dump, realloc] = [0, 1, 2].map(|nth| counts.function_count() + nth);
    let memory = CanonicalOption::Memory(counts.memory_count());

    let [execute_type, bytes, dump_type] = [0, 1, 2].map(|nth| counts.component_type_count() + nth);
    let mut types = ComponentTypeSection::new();
    let status = Some(PrimitiveValType::S32.into());
    types.function().params([("code", PrimitiveValType::String)]).result(status);
    types.defined_type().list(PrimitiveValType::U8);
    types.function().params::<_, ComponentValType>([]).result(Some(ComponentValType::Type(bytes)));

    let mut lifts = CanonicalFunctionSection::new();
    lifts.lift(execute, execute_type, [memory, CanonicalOption::Realloc(realloc)]);
    lifts.lift(dump, dump_type, [memory]);
    let mut exports = ComponentExportSection::new();
    for (name, index) in [EXECUTE, DUMP].into_iter().zip(counts.component_function_count()..) {
        exports.export(name, ComponentExportKind::Func, index, None);
    }

    let mut component = Component::new();
    sections(runtime)?.iter().for_each(|section| _ = component.section(section));
    component.section(&ModuleSection(&module())).section(&instances).section(&aliases);
    component.section(&types).section(&lifts).section(&exports);
    Ok(component.finish())
}

/// Skips the functions' bodies.
fn types_of(component: &[u8]) -> Result<Types> {
    let (mut validator, mut last) = (Validator::new_with_features(WasmFeatures::all()), None);
    for payload in Parser::new(0).parse_all(component) {
        if let ValidPayload::End(types) = validator.payload(&payload?)? {
            last = Some(types);
        }
    }
    last.context("the runtime is empty")
}

pub(super) fn module() -> Module {
    let mut types = TypeSection::new();
    let [action, getter, setter, binary] = [0, 1, 2, 3];
    types.ty().function([], []);
    types.ty().function([], [ValType::I32]);
    types.ty().function([ValType::I32], []);
    types.ty().function([ValType::I32; 2], [ValType::I32]);

    let mut imports = ImportSection::new();
    let [lock, unlock, run, close_files, reset_adapter, execute_index, dump_index] =
        [0, 1, 2, 3, 4, 5, 6];
    for (instance, name, ty) in [
        ("python", "PyGILState_Ensure", getter),
        ("python", "PyGILState_Release", setter),
        ("python", "PyRun_SimpleStringFlags", binary),
        ("libc", "__wasilibc_reset_preopens", action),
        ("main", "wasi_snapshot_preview1:reset_adapter_state", action),
    ] {
        imports.import(instance, name, EntityType::Function(ty));
    }
    let pointer = GlobalType { val_type: ValType::I32, mutable: true, shared: false };
    imports.import("main", "__stack_pointer", pointer).import("main", "memory", ANY_MEMORY);

    let mut execute = Function::new([]);
    let (text, status) = (0, 1);
    let mut code = execute.instructions();
    code.call(lock).local_get(text).i32_const(0).call(run).local_set(status).call(unlock);
    // No handle of this instance's means anything in the next.
    code.call(reset_adapter).call(close_files).local_get(status).end();

    // The stack comes first, and holds only leftovers. The list's address and length go there.
    let mut dump = Function::new([]);
    let length = MemArg { offset: 4, align: 2, memory_index: 0 };
    let mut code = dump.instructions();
    code.i32_const(0).i32_const(0).global_get(0).memory_fill(0);
    code.i32_const(0).memory_size(0).i32_const(16).i32_shl().i32_store(length).i32_const(0).end();

    let mut exports = ExportSection::new();
    exports.export(EXECUTE, ExportKind::Func, execute_index);
    exports.export(DUMP, ExportKind::Func, dump_index);
    let mut module = Module::new();
    module
        .section(&types)
        .section(&imports)
        .section(FunctionSection::new().function(binary).function(getter))
        .section(&exports)
        .section(CodeSection::new().function(&execute).function(&dump));
    module
}
