//! Makes one component of a runtime and a handler's changes to its memory.
//!
//! The changes are written into each new instance, and the runtime's image stays one for all skills.
//! If they are many, or the handler is busy, they go into an image of its own, which takes more room
//! and less time.

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};
use wasm_encoder::{
    BlockType, CodeSection, Component, ComponentSectionId, ConstExpr, DataCountSection,
    DataSection, Encode, Function, FunctionSection, ImportSection, InstanceSection, MemArg,
    MemorySection, MemoryType, Module, ModuleArg, ModuleSection, RawSection, SectionId,
    StartSection, TypeSection, ValType,
};
use wasmparser::{DataKind, DataSectionReader, Instance, InstanceSectionReader, Operator};

use super::binary::{reader, sections};
use super::changes::{Changes, RUN_HEADER_BYTES, WASM_PAGE, inflate};
use crate::bundle::MAX_FILE_BYTES;

/// Writing this much takes some milliseconds, and an image would be little larger.
const MAX_WRITTEN_BYTES: usize = 16 << 20;

const MODULE: u8 = ComponentSectionId::CoreModule as u8;
pub(super) const ANY_MEMORY: MemoryType =
    MemoryType { minimum: 0, maximum: None, memory64: false, shared: false, page_size_log2: None };

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) enum Form {
    Written,
    Image,
}

/// `runtime` and `changes` are as a version's files hold them.
pub(super) fn join(runtime: &[u8], changes: &[u8], wanted: Form) -> Result<(Vec<u8>, Form)> {
    let (runtime, changes) = (unpack(runtime)?, Changes::unpack(changes)?);
    Ok(match (wanted, changes.dirtied_bytes()) {
        (Form::Written, 1..=MAX_WRITTEN_BYTES) => (with_writer(&runtime, &changes)?, Form::Written),
        _ => (with_image(&runtime, changes)?, Form::Image),
    })
}

pub(super) fn unpack(runtime: &[u8]) -> Result<Vec<u8>> {
    inflate(runtime, MAX_FILE_BYTES as usize)
}

/// Replaces the memory and its contents in the first module, which is where a runtime has them.
pub(super) fn with_image(runtime: &[u8], mut changes: Changes) -> Result<Vec<u8>> {
    let (mut component, mut is_first) = (Component::new(), true);
    for section in sections(runtime)? {
        if section.id == MODULE && std::mem::take(&mut is_first) {
            component.section(&ModuleSection(&rewritten(section.data, &mut changes)?));
        } else {
            component.section(&section);
        }
    }
    Ok(component.finish())
}

/// Uses up the changes, so that the memory is held twice at most.
fn rewritten(original: &[u8], changes: &mut Changes) -> Result<Module> {
    let mut module = Module::new();
    for section in sections(original)? {
        if section.id == SectionId::Memory as u8 {
            let memory = MemoryType { minimum: changes.pages.into(), ..ANY_MEMORY };
            module.section(MemorySection::new().memory(memory));
        } else if section.id == SectionId::DataCount as u8 {
            module.section(&DataCountSection { count: 1 });
        } else if section.id == SectionId::Data as u8 {
            // As one segment it is dense, which wasmtime asks of an image that it is to map.
            let image = image(&section, changes)?;
            changes.encoded = Vec::new();
            let mut data = Vec::with_capacity(image.len() + 16);
            let (segments, active) = (1, 0);
            data.extend([segments, active]);
            ConstExpr::i32_const(0).encode(&mut data);
            image[..].encode(&mut data);
            drop(image);
            module.section(&RawSection { id: section.id, data: &data });
        } else {
            module.section(&section);
        }
    }
    Ok(module)
}

fn image(data: &RawSection<'_>, changes: &Changes) -> Result<Vec<u8>> {
    let mut image = vec![0; changes.pages as usize * WASM_PAGE];
    let mut write = |address: usize, bytes: &[u8]| {
        let place = image.get_mut(address..address + bytes.len());
        place
            .map(|it| it.copy_from_slice(bytes))
            .context("its memory is smaller than the runtime's")
    };
    for segment in DataSectionReader::new(reader(data))? {
        let segment = segment?;
        if let DataKind::Active { memory_index: 0, offset_expr } = segment.kind
            && let Operator::I32Const { value } = offset_expr.get_operators_reader().read()?
        {
            write(value.cast_unsigned() as usize, segment.data)?;
        } else {
            bail!("its runtime is not a snapshot");
        }
    }
    changes.runs().try_for_each(|(address, run)| write(address, run))?;
    Ok(image)
}

/// Adds a last module, which writes the changes as it starts.
fn with_writer(runtime: &[u8], changes: &Changes) -> Result<Vec<u8>> {
    let (mut component, mut modules, mut instances) = (Component::new(), 0, Vec::new());
    for section in sections(runtime)? {
        modules += u32::from(section.id == MODULE);
        if section.id == ComponentSectionId::CoreInstance as u8 {
            for instance in InstanceSectionReader::new(reader(&section))? {
                instances.push(matches!(instance?, Instance::Instantiate { module_index: 0, .. }));
            }
        }
        component.section(&section);
    }
    let first = instances.iter().position(|is_of_first_module| *is_of_first_module);
    let first = ModuleArg::Instance(first.context("its runtime has no memory")? as u32);
    component.section(&ModuleSection(&writer(changes)));
    component.section(InstanceSection::new().instantiate(modules, [("runtime", first)]));
    Ok(component.finish())
}

/// Each run's header is read through address 0, which is the far end of a stack that is empty.
fn writer(changes: &Changes) -> Module {
    const HEADER: i32 = RUN_HEADER_BYTES as i32;
    let field = |offset| MemArg { offset, align: 2, memory_index: 0 };
    let (at, length) = (0, 1);
    let mut start = Function::new([(2, ValType::I32)]);
    let mut code = start.instructions();
    code.i32_const(changes.pages.cast_signed()).memory_size(0).i32_sub().memory_grow(0).drop();
    code.loop_(BlockType::Empty);
    code.i32_const(0).local_get(at).i32_const(HEADER).memory_init(0, 0);
    code.i32_const(0).i32_load(field(0));
    code.local_get(at).i32_const(HEADER).i32_add().local_tee(at);
    code.i32_const(0).i32_load(field(4)).local_tee(length).memory_init(0, 0);
    code.local_get(at).local_get(length).i32_add().local_tee(at);
    code.i32_const(changes.encoded.len() as i32).i32_lt_u().br_if(0).end();
    code.i32_const(0).i64_const(0).i64_store(field(0)).end();

    let mut types = TypeSection::new();
    types.ty().function([], []);
    let mut module = Module::new();
    module
        .section(&types)
        .section(ImportSection::new().import("runtime", "memory", ANY_MEMORY))
        .section(FunctionSection::new().function(0))
        .section(&StartSection { function_index: 0 })
        .section(&DataCountSection { count: 1 })
        .section(CodeSection::new().function(&start))
        .section(DataSection::new().passive(changes.encoded.iter().copied()));
    module
}
