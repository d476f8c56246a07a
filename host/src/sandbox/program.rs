//! A handler as machine code: one component, or pieces that other handlers may have too.

use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use wasmtime::Module;
use wasmtime::component::{Component, InstancePre, Linker};

use super::join::Form;
use super::packed::Mounted;
use super::shared::Shared;
use super::split;
use crate::bundle::Digest;

pub(super) struct Program {
    pub component: Shared<Component>,
    /// Those that were [split](super::split) off, in the order of the component's imports.
    pub modules: Vec<Shared<Module>>,
    pub archives: Arc<[Arc<Mounted>]>,
    /// Instantiating it takes long, and can be done before there is a call.
    pub can_start_early: bool,
    pub form: Form,
}

/// The digests of a [`Program`]'s pieces. The cache has one for each handler that is in pieces.
#[derive(Serialize, Deserialize)]
pub(super) struct Plan {
    pub component: Digest,
    pub modules: Vec<Digest>,
    pub archives: Vec<(String, Digest)>,
    pub can_start_early: bool,
    pub form: Form,
}

impl Plan {
    pub fn whole(component: Digest) -> Self {
        Self {
            component,
            modules: Vec::new(),
            archives: Vec::new(),
            can_start_early: false,
            form: Form::Image,
        }
    }
}

impl Program {
    pub fn link<T>(&self, linker: &Linker<T>) -> wasmtime::Result<InstancePre<T>> {
        if self.modules.is_empty() {
            return linker.instantiate_pre(&self.component);
        }
        let mut linker = linker.clone();
        for (index, module) in self.modules.iter().enumerate() {
            linker.root().module(&split::import_name(index), module)?;
        }
        linker.instantiate_pre(&self.component)
    }

    /// Its share of the mapped code and data.
    pub fn bytes(&self) -> usize {
        let share =
            |image: Range<*const u8>, holders| (image.end.addr() - image.start.addr()) / holders;
        let modules = self.modules.iter().map(|it| share(it.image_range(), it.holders()));
        let archives = self.archives.iter().map(|it| it.archive.bytes() / it.archive.holders());
        share(self.component.image_range(), self.component.holders())
            + modules.chain(archives).sum::<usize>()
    }
}
