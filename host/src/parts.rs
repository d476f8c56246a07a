//! A handler that holds only what is its own, and names the rest by digest.
//!
//! The rest are its *parts*: files of the version like the handler itself, which many handlers have
//! in common. They lie in a folder beside it.

use std::path::Path;

use serde::{Deserialize, Serialize};
use wasmparser::{Parser, Payload};

use crate::bundle::Digest;

/// The custom section that such a handler begins with.
const SECTION: &str = "skillhost.parts";
/// Each is a folder to the guest, and a mapping to the host. A Python handler has half a dozen.
const MAX_ARCHIVES: usize = 64;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Parts {
    /// A deflated component, whose memory the handler changes.
    pub runtime: Digest,
    /// Read-only folders, each with the path at which the guest sees it.
    pub archives: Vec<(String, Digest)>,
}

impl Parts {
    /// The parts and the changes to the runtime's memory. `None` for a handler that is whole.
    pub fn read(handler: &[u8]) -> Option<(Self, &[u8])> {
        let Payload::CustomSection(section) = Parser::new(0).parse_all(handler).nth(1)?.ok()?
        else {
            return None;
        };
        let data = (section.name() == SECTION).then(|| section.data())?;
        let read: (Self, _) = postcard::take_from_bytes(data).ok()?;
        (read.0.archives.len() <= MAX_ARCHIVES).then_some(read)
    }

    /// The handler: a component that a host which knows nothing of parts refuses, by its import.
    #[cfg(any(feature = "cli", test))]
    pub fn write(&self, changes: &[u8]) -> Vec<u8> {
        use wasm_encoder::{ComponentBuilder, ComponentTypeRef, ComponentValType};
        use wasm_encoder::{CustomSection, InstanceType};

        let mut data = postcard::to_stdvec(self).expect("it holds only lists and text");
        data.extend_from_slice(changes);
        let mut needed = InstanceType::new();
        needed.ty().function().params::<_, ComponentValType>([]).result(None);
        needed.export("join", ComponentTypeRef::Func(0));

        let mut component = ComponentBuilder::default();
        component.custom_section(&CustomSection { name: SECTION.into(), data: data.into() });
        let needed = component.type_instance(None, &needed);
        component.import("skillhost:host/parts@1.0.0", ComponentTypeRef::Instance(needed));
        component.finish()
    }
}

/// Where the parts of `handler.wasm` are: in `handler.parts`.
pub(crate) fn folder(handler: &Path) -> std::path::PathBuf {
    handler.with_extension("parts")
}

/// The files that a version has for the handler at `path`, with the digest that each must have.
pub(crate) fn paths(path: &str, handler: &[u8]) -> impl Iterator<Item = (String, Digest)> + use<> {
    let folder = folder(path.as_ref());
    let parts = Parts::read(handler).map(|(Parts { runtime, archives }, _)| {
        archives.into_iter().map(|(_, digest)| digest).chain([runtime])
    });
    parts.into_iter().flatten().map(move |it| (format!("{}/{}", folder.display(), it.hex()), it))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_handler_gives_back_its_parts_and_is_a_component() {
        let parts =
            Parts { runtime: Digest::of("a"), archives: vec![("/b".into(), Digest::of("b"))] };
        let handler = parts.write(b"changes");
        assert_eq!(Parts::read(&handler), Some((parts, &b"changes"[..])));
        assert!(matches!(
            wit_component::decode(&handler),
            Ok(wit_component::DecodedWasm::Component(..))
        ));
        assert_eq!(Parts::read(&handler[..40]), None);
        assert_eq!(Parts::read(include_bytes!("../../tests/guests/vowels.wasm")), None);
    }
}
