//! The core module that stands between a guest's `skillhost` imports and the component model.
//!
//! A component's import can write to memory only where an allocator tells it to. This module's
//! allocator names the buffer that the guest gave to `receive`.

use wasm_encoder::ValType::{I32, I64};
use wasm_encoder::{
    CodeSection, ConstExpr, EntityType, ExportKind, ExportSection, Function, FunctionSection,
    GlobalSection, GlobalType, ImportSection, MemArg, MemoryType, Module, TypeSection,
};
use wit_component::{StringEncoding, embed_component_metadata};
use wit_parser::Resolve;

/// The module from which a guest imports.
pub const NAME: &str = "skillhost";
/// Only the adapter imports this, so it is no part of the WIT that stays compatible.
pub(super) const INTERFACE: &str = "skillhost:adapter/messages";
const WIT: &str = "
    package skillhost:adapter;

    interface messages {
        send: func(json: list<u8>, body: list<u8>) -> u32;
        receive: func() -> list<u8>;
    }

    world adapter {
        import messages;
    }
";

// The imports and their types have the same indices.
const SEND: u32 = 0;
const RECEIVE: u32 = 1;
/// The one global.
const BUFFER: u32 = 0;

pub fn module() -> anyhow::Result<Vec<u8>> {
    let mut types = TypeSection::new();
    types.ty().function([I32; 4], [I32]);
    types.ty().function([I32], []);

    let mut imports = ImportSection::new();
    imports.import(INTERFACE, "send", EntityType::Function(SEND));
    imports.import(INTERFACE, "receive", EntityType::Function(RECEIVE));
    let memory = MemoryType {
        minimum: 0,
        maximum: None,
        memory64: false,
        shared: false,
        page_size_log2: None,
    };
    imports.import("env", "memory", memory);

    let mut globals = GlobalSection::new();
    let address = GlobalType { val_type: I32, mutable: true, shared: false };
    globals.global(address, &ConstExpr::i32_const(0));

    let (mut functions, mut exports, mut code) =
        (FunctionSection::new(), ExportSection::new(), CodeSection::new());
    let defined = [
        ("send", SEND, send()),
        ("receive", RECEIVE, receive()),
        // An allocator happens to have the type of `send`.
        ("cabi_import_realloc", SEND, allocate()),
    ];
    for (index, (name, ty, body)) in (RECEIVE + 1..).zip(defined) {
        functions.function(ty);
        exports.export(name, ExportKind::Func, index);
        code.function(&body);
    }

    let mut module = Module::new();
    module.section(&types).section(&imports).section(&functions);
    module.section(&globals).section(&exports).section(&code);
    let mut module = module.finish();
    let mut wit = Resolve::new();
    let package = wit.push_str("adapter.wit", WIT)?;
    let world = wit.select_world(&[package], None)?;
    embed_component_metadata(&mut module, &wit, world, StringEncoding::UTF8)?;
    Ok(module)
}

/// Some languages give an empty slice an address outside the memory, so that becomes 0.
fn send() -> Function {
    let mut function = Function::new([]);
    let mut code = function.instructions();
    for (address, length) in [(0, 1), (2, 3)] {
        code.local_get(address).i32_const(0).local_get(length).select().local_get(length);
    }
    code.call(SEND).end();
    function
}

/// The import also writes eight bytes that say where the list went. They are borrowed from the
/// start of the memory, or from its end if the buffer is there, and put back.
fn receive() -> Function {
    const WORD: MemArg = MemArg { offset: 0, align: 3, memory_index: 0 };
    let (buffer, borrowed, saved) = (0, 1, 2);
    let mut function = Function::new([(1, I32), (1, I64)]);
    let mut code = function.instructions();
    code.local_get(buffer).global_set(BUFFER);
    code.memory_size(0).i32_const(16).i32_shl().i32_const(8).i32_sub().i32_const(0);
    code.local_get(buffer).i32_const(8).i32_lt_u().select().local_set(borrowed);
    code.local_get(borrowed).i64_load(WORD).local_set(saved);
    code.local_get(borrowed).call(RECEIVE);
    code.local_get(borrowed).local_get(saved).i64_store(WORD).end();
    function
}

fn allocate() -> Function {
    let mut function = Function::new([]);
    function.instructions().global_get(BUFFER).end();
    function
}
