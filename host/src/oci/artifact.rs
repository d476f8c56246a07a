//! How a skill is laid out in a registry.
//!
//! It is the CNCF's layout for wasm artifacts, with the handler as the first layer. Every other file
//! is one more layer, titled with its path as ORAS does it. Where registries would refuse that,
//! the lesser files share one archive. Nothing is compressed, so every size is known before the
//! first byte is fetched.

use std::collections::BTreeMap;

use bytes::Bytes;
use oci_client::annotations::{
    ORG_OPENCONTAINERS_IMAGE_DESCRIPTION as DESCRIPTION, ORG_OPENCONTAINERS_IMAGE_TITLE as TITLE,
    ORG_OPENCONTAINERS_IMAGE_VERSION as VERSION,
};
use oci_client::manifest::{
    OCI_IMAGE_MEDIA_TYPE, OciDescriptor, OciImageManifest, WASM_LAYER_MEDIA_TYPE,
};
use serde_json::{Value, json};
use wit_component::DecodedWasm;

use super::pack;
use crate::bundle::{self, Bundle, Digest};
use crate::catalog::Skill;
use crate::error::Error;
use crate::text;
use crate::units::Size;

const WASM_CONFIG: &str = "application/vnd.wasm.config.v0+json";
const WASM_LAYER: &str = "application/wasm";
/// For a skill with no handler, which is no wasm artifact.
const SKILL_CONFIG: &str = "application/vnd.skillhost.config.v1+json";
const FILE_LAYER: &str = "application/vnd.skillhost.file.v1";
/// It has no title, so a release that cannot unpack it refuses the artifact.
const PACK_LAYER: &str = "application/vnd.skillhost.files.v1.tar";
/// Well under ECR's 500. Each layer also costs three requests of a registry's rate limit.
const MAX_LAYERS: usize = 100;

pub(super) struct Artifact {
    pub manifest: Bytes,
    pub blobs: BTreeMap<Digest, Bytes>,
}

impl Artifact {
    /// The same files always give the same digest.
    pub fn of(skill: &Skill, bundle: &Bundle) -> Result<Self, Error> {
        let handler = skill.manifest.handler_file().map(|handler| &handler.file);
        let mut files: Vec<_> = bundle.files.iter().collect();
        files.sort_by_key(|(path, _)| Some(*path) != handler);
        // ECR and Google's registry take no empty blob.
        let must_pack = files.len() > MAX_LAYERS || files.iter().any(|(_, it)| it.is_empty());
        let (files, packed): (Vec<_>, Vec<_>) = files.into_iter().partition(|&(path, bytes)| {
            !must_pack || Some(path) == handler || describes_skill(path) && !bytes.is_empty()
        });

        let mut blobs = BTreeMap::new();
        let mut describe = |media_type: &str, bytes: Bytes| {
            let digest = Digest::of(&bytes);
            let descriptor =
                json!({"mediaType": media_type, "digest": digest, "size": bytes.len()});
            blobs.insert(digest, bytes);
            descriptor
        };
        let layers = files.iter().map(|&(path, bytes)| {
            let media_type = if Some(path) == handler { WASM_LAYER } else { FILE_LAYER };
            let mut layer = describe(media_type, bytes.clone());
            layer["annotations"] = json!({TITLE: path});
            layer
        });
        let mut layers: Vec<_> = layers.collect();
        if !packed.is_empty() {
            let pack = pack::pack(&packed)
                .map_err(|error| Error::Invalid(format!("cannot pack the files: {error}")))?;
            layers.push(describe(PACK_LAYER, pack));
        }
        let config = match handler.and_then(|path| bundle.files.get_key_value(path)) {
            Some((path, wasm)) => {
                let config = wasm_config(wasm, &layers).map_err(|error| {
                    Error::Invalid(format!("{path} is not WebAssembly ({error}); build it again"))
                })?;
                describe(WASM_CONFIG, config.to_string().into())
            }
            None => describe(SKILL_CONFIG, Bytes::from_static(b"{}")),
        };
        let manifest = json!({
            "schemaVersion": 2,
            "mediaType": OCI_IMAGE_MEDIA_TYPE,
            "config": config,
            "layers": layers,
            "annotations": {
                TITLE: skill.name(),
                VERSION: skill.version(),
                // GitHub's registry takes no more.
                DESCRIPTION: text::truncate(&skill.manifest.description, 512),
            },
        });
        Ok(Self { manifest: manifest.to_string().into(), blobs })
    }
}

fn wasm_config(wasm: &[u8], layers: &[Value]) -> anyhow::Result<Value> {
    let mut config = json!({
        // Readers require a time, and a real one would change the digest.
        "created": "1970-01-01T00:00:00Z",
        "architecture": "wasm",
        "os": "wasip1",
        "layerDigests": layers.iter().map(|layer| &layer["digest"]).collect::<Vec<_>>(),
    });
    if wasm.starts_with(b"\0asm\x01\0\0\0") {
        return Ok(config);
    }
    anyhow::ensure!(wasm.starts_with(b"\0asm"), "it does not begin as a module or component does");
    let DecodedWasm::Component(resolve, world) = wit_component::decode(wasm)? else {
        anyhow::bail!("it holds only WIT");
    };
    let world = &resolve.worlds[world];
    let [exports, imports] = [&world.exports, &world.imports]
        .map(|items| items.keys().map(|key| resolve.name_world_key(key)).collect::<Vec<_>>());
    config["os"] = "wasip2".into();
    config["component"] = json!({"exports": exports, "imports": imports});
    Ok(config)
}

/// A blob that is small enough to fetch.
#[derive(Clone, Copy)]
pub(super) struct Layer {
    pub digest: Digest,
    pub size: u64,
}

impl Layer {
    fn of(descriptor: &OciDescriptor, limit: u64) -> Result<Self, String> {
        let size = u64::try_from(descriptor.size).ok().filter(|it| *it <= limit);
        Ok(Self { digest: descriptor.digest.parse()?, size: size.ok_or_else(|| too_large(limit))? })
    }
}

/// What to fetch of a skill.
#[derive(Default)]
pub(super) struct Layers {
    pub files: BTreeMap<String, Layer>,
    pub pack: Option<Layer>,
}

impl Layers {
    pub fn of(manifest: &OciImageManifest) -> Result<Self, String> {
        fn title(layer: &OciDescriptor) -> Option<&str> {
            layer.annotations.as_ref()?.get(TITLE).map(String::as_str)
        }
        if !manifest.layers.iter().filter_map(title).any(describes_skill) {
            return Err(match component(manifest) {
                Ok(_) => {
                    "it is a plain component; make a skill of it with `skillhost new NAME --from`"
                }
                Err(_) => "it is not a skill; publish one with `skillhost push`",
            }
            .to_owned());
        }
        let (mut layers, mut room) = (Self::default(), bundle::MAX_BYTES);
        for layer in &manifest.layers {
            if layer.media_type == PACK_LAYER && layers.pack.is_none() {
                room += pack::MAX_OVERHEAD_BYTES;
                layers.pack = Some(Layer::of(layer, room)?);
            } else {
                let path = title(layer).ok_or("one of its layers has no file name")?;
                add(&mut layers.files, path, Layer::of(layer, bundle::MAX_FILE_BYTES)?)?;
            }
        }
        if layers.bytes() > room { Err(too_large_in_all()) } else { Ok(layers) }
    }

    pub fn bytes(&self) -> u64 {
        self.files.values().chain(&self.pack).map(|layer| layer.size).sum()
    }
}

/// Packed files are held to the same rules as the others.
pub(super) fn add_packed(bundle: &mut Bundle, pack: &Bytes) -> Result<(), String> {
    for (path, bytes) in pack::unpack(pack)? {
        if bytes.len() as u64 > bundle::MAX_FILE_BYTES {
            return Err(too_large(bundle::MAX_FILE_BYTES));
        }
        add(&mut bundle.files, &path, bytes)?;
    }
    let size: u64 = bundle.files.values().map(|bytes| bytes.len() as u64).sum();
    if size > bundle::MAX_BYTES { Err(too_large_in_all()) } else { Ok(()) }
}

fn add<T>(files: &mut BTreeMap<String, T>, path: &str, file: T) -> Result<(), String> {
    let shown = text::truncate(path, 200);
    if !bundle::is_inside(path) {
        return Err(format!("its file `{shown}` would be outside the skill's folder"));
    }
    if files.insert(path.to_owned(), file).is_some() {
        return Err(format!("it has the file `{shown}` twice"));
    }
    if files.len() > bundle::MAX_FILES {
        return Err(format!("it has more than {} files", bundle::MAX_FILES));
    }
    Ok(())
}

fn describes_skill(path: &str) -> bool {
    [bundle::MANIFEST, bundle::SKILL_MD].contains(&path)
}

fn too_large(limit: u64) -> String {
    format!("it has a file larger than {}", Size(limit))
}

fn too_large_in_all() -> String {
    format!("its files are larger than {} in all", Size(bundle::MAX_BYTES))
}

/// The first wasm layer, in the CNCF's layout or the one that came before it.
pub(super) fn component(manifest: &OciImageManifest) -> Result<Layer, String> {
    let is_wasm =
        |layer: &&OciDescriptor| [WASM_LAYER, WASM_LAYER_MEDIA_TYPE].contains(&&*layer.media_type);
    let layer = manifest.layers.iter().find(is_wasm).ok_or("it has no `application/wasm` layer")?;
    Layer::of(layer, bundle::MAX_FILE_BYTES)
}

pub(super) fn name(manifest: &OciImageManifest) -> Option<&str> {
    manifest.annotations.as_ref()?.get(TITLE).map(String::as_str)
}
