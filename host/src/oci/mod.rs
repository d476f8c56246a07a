//! Skills in OCI registries.

mod artifact;
mod login;
mod pack;
mod registry;
mod session;

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use oci_client::RegistryOperation;

use self::artifact::{Artifact, Layers};
use self::registry::Registry;
use crate::bundle::{Bundle, Digest};
use crate::catalog::Skill;
use crate::egress::Outbound;
use crate::error::Error;

/// As many transfers as Docker makes at once.
const AT_ONCE: usize = 5;

/// A skill from a registry. Its files are only ever in memory and in the store.
pub(crate) struct Pulled {
    /// Stands in for the folder's name, where a SKILL.md has none.
    pub name: String,
    /// `oci://REPOSITORY@sha256:...`, which will always mean these files.
    pub pinned: String,
    pub bundle: Bundle,
}

pub(crate) fn is_reference(source: &str) -> bool {
    registry::strip_scheme(source).is_some()
}

/// Fetches the skill at `oci://REGISTRY/REPOSITORY[:TAG|@DIGEST]`.
pub(crate) async fn pull(reference: &str, outbound: &Outbound) -> Result<Pulled, Error> {
    let registry = Registry::connect(reference, RegistryOperation::Pull, outbound).await?;
    let (manifest, digest) = registry.manifest().await?;
    let layers = Layers::of(&manifest).map_err(|fault| registry.refuse(fault))?;
    let (registry, bar) = (&registry, &progress("Pulling", layers.bytes()));
    let downloads = stream::iter(layers.files).map(|(path, layer)| async move {
        Ok::<_, Error>((path, registry.download(layer, bar).await?))
    });
    let mut bundle = Bundle { files: downloads.buffer_unordered(AT_ONCE).try_collect().await? };
    if let Some(pack) = layers.pack {
        let pack = registry.download(pack, bar).await?;
        artifact::add_packed(&mut bundle, &pack).map_err(|fault| registry.refuse(fault))?;
    }
    Ok(Pulled {
        bundle,
        name: artifact::name(&manifest).unwrap_or(registry.last_segment()).to_owned(),
        pinned: registry.pin(digest),
    })
}

/// Fetches a component that was published for any host.
pub(crate) async fn pull_component(reference: &str, outbound: &Outbound) -> Result<Bytes, Error> {
    let registry = Registry::connect(reference, RegistryOperation::Pull, outbound).await?;
    let (manifest, _) = registry.manifest().await?;
    let layer = artifact::component(&manifest).map_err(|fault| registry.refuse(fault))?;
    registry.download(layer, &progress("Pulling", layer.size)).await
}

/// Publishes a skill's files, and returns the reference that will always mean them.
pub(crate) async fn push(
    reference: &str,
    skill: &Skill,
    bundle: &Bundle,
    outbound: &Outbound,
) -> Result<String, Error> {
    let Artifact { manifest, blobs } = Artifact::of(skill, bundle)?;
    let registry = Registry::connect(reference, RegistryOperation::Push, outbound).await?;
    let bar = progress("Pushing", blobs.values().map(|bytes| bytes.len() as u64).sum());
    let uploads = stream::iter(blobs).map(|(digest, bytes)| registry.upload(digest, bytes, &bar));
    uploads.buffer_unordered(AT_ONCE).try_collect::<()>().await?;
    let digest = Digest::of(&manifest);
    registry.publish(manifest).await?;
    Ok(registry.pin(digest))
}

/// It is drawn only if stderr is a terminal.
fn progress(verb: &'static str, bytes: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {bytes}/{total_bytes} {eta}");
    let bar = ProgressBar::new(bytes).with_style(style.expect("the template is valid"));
    bar.with_message(verb).with_finish(ProgressFinish::AndClear)
}
