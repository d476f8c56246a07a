//! Takes a large component apart, so that what many have in common is compiled and mapped once.
//!
//! Its large core modules become imports, which the linker gives back. A module is only code and
//! initial values, so this changes nothing that the component does. Of two Python handlers, all
//! but the module with the memory's contents then have the same digest.

use anyhow::{Context, Result, bail};
use wasm_encoder::reencode::{Reencode, RoundtripReencoder};
use wasm_encoder::{
    Component, ComponentImportSection, ComponentSectionId, ComponentTypeRef, CoreTypeSection,
    EntityType, ModuleType, SectionId,
};
use wasmparser::{ExternalKind, Parser, Payload, TypeRef};

use super::binary::sections;

/// An imported module is linked by name at each instantiation. Below this size, a component
/// compiles quickly and is better left whole.
pub(super) const MIN_COMPONENT_BYTES: usize = 8 << 20;
/// A smaller module compiles in less time than it takes to start a compiler.
const MIN_MODULE_BYTES: usize = 128 << 10;
/// Each holds a descriptor. Python with a native package has five.
const MAX_MODULES: usize = 16;

const MODULE: u8 = ComponentSectionId::CoreModule as u8;

pub(super) struct Split<'a> {
    /// The component, which imports the modules under their [`import_name`]s.
    pub shell: Vec<u8>,
    pub modules: Vec<&'a [u8]>,
    /// Instantiating it cannot reach the host, and so comes out the same whenever it is done.
    pub is_inert: bool,
}

pub(super) fn import_name(index: usize) -> String {
    format!("skillhost-module{index}")
}

/// `None` for a component that stays whole. If it is faulty, the compiler says how.
pub(super) fn split(wasm: &[u8]) -> Option<Split<'_>> {
    if wasm.len() < MIN_COMPONENT_BYTES || !Parser::is_component(wasm) {
        return None;
    }
    let sections = sections(wasm).ok()?;
    // New core types would renumber the component's own.
    if sections.iter().any(|section| section.id == ComponentSectionId::CoreType as u8)
        || !sections.iter().any(|section| section.id == MODULE && is_library(section.data))
    {
        return None;
    }
    let (mut shell, mut modules) = (Component::new(), Vec::new());
    for section in &sections {
        if section.id == MODULE
            && modules.len() < MAX_MODULES
            && (section.data.len() >= MIN_MODULE_BYTES || has_data(section.data))
            && let Ok(ty) = type_of(section.data)
        {
            let mut types = CoreTypeSection::new();
            types.ty().module(&ty);
            let mut imports = ComponentImportSection::new();
            let ty = ComponentTypeRef::Module(modules.len() as u32);
            imports.import(import_name(modules.len()).as_str(), ty);
            shell.section(&types).section(&imports);
            modules.push(section.data);
        } else if section.id != ComponentSectionId::CoreCustom as u8 {
            shell.section(section);
        }
    }
    Some(Split { shell: shell.finish(), modules, is_inert: is_inert(wasm).ok()? })
}

/// Whether it was built to be linked dynamically, and so is the same in every component.
fn is_library(module: &[u8]) -> bool {
    matches!(Parser::new(0).parse_all(module).nth(1),
        Some(Ok(Payload::CustomSection(section))) if section.name() == "dylink.0")
}

/// Data is what differs between handlers, so however little there is, it must leave the shell.
fn has_data(module: &[u8]) -> bool {
    sections(module).is_ok_and(|all| all.iter().any(|it| it.id == SectionId::Data as u8))
}

/// Only a start function runs at instantiation, and it reaches no further than its imports.
fn is_inert(component: &[u8]) -> Result<bool> {
    let mut imports_only_memory = true;
    for payload in Parser::new(0).parse_all(component) {
        match payload? {
            Payload::Version { .. } => imports_only_memory = true,
            Payload::ImportSection(imports) => {
                for import in imports.into_imports() {
                    imports_only_memory &= matches!(import?.ty, TypeRef::Memory(_));
                }
            }
            Payload::StartSection { .. } if !imports_only_memory => return Ok(false),
            Payload::ComponentStartSection { .. } => return Ok(false),
            _ => {}
        }
    }
    Ok(true)
}

fn type_of(module: &[u8]) -> Result<ModuleType> {
    let (mut ty, mut convert) = (ModuleType::new(), RoundtripReencoder);
    let [mut functions, mut tables, mut memories, mut globals] = [const { Vec::new() }; 4];
    for payload in Parser::new(0).parse_all(module) {
        match payload? {
            Payload::TypeSection(types) => {
                for function in types.into_iter_err_on_gc_types() {
                    ty.ty().func_type(&convert.func_type(function?)?);
                }
            }
            Payload::ImportSection(imports) => {
                for import in imports.into_imports() {
                    let import = import?;
                    let entity = convert.entity_type(import.ty)?;
                    ty.import(import.module, import.name, entity);
                    match entity {
                        EntityType::Function(_) => functions.push(entity),
                        EntityType::Table(_) => tables.push(entity),
                        EntityType::Memory(_) => memories.push(entity),
                        EntityType::Global(_) => globals.push(entity),
                        _ => bail!("it imports {entity:?}"),
                    }
                }
            }
            Payload::FunctionSection(section) => {
                for index in section {
                    functions.push(EntityType::Function(index?));
                }
            }
            Payload::TableSection(section) => {
                for table in section {
                    tables.push(convert.table_type(table?.ty)?.into());
                }
            }
            Payload::MemorySection(section) => {
                for memory in section {
                    memories.push(convert.memory_type(memory?)?.into());
                }
            }
            Payload::GlobalSection(section) => {
                for global in section {
                    globals.push(convert.global_type(global?.ty)?.into());
                }
            }
            Payload::ExportSection(exports) => {
                for export in exports {
                    let export = export?;
                    let space = match export.kind {
                        ExternalKind::Func => &functions,
                        ExternalKind::Table => &tables,
                        ExternalKind::Memory => &memories,
                        ExternalKind::Global => &globals,
                        other => bail!("it exports {other:?}"),
                    };
                    let entity = space.get(export.index as usize).context("no such item")?;
                    ty.export(export.name, *entity);
                }
            }
            _ => {}
        }
    }
    Ok(ty)
}
