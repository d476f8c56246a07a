//! One repository of a registry. Nothing that it sends is believed until its digest is checked.

use std::fmt::Display;

use bytes::Bytes;
use futures::{StreamExt, stream};
use http::header::{ACCEPT, CONTENT_LENGTH, CONTENT_TYPE, LOCATION};
use http::{Method, StatusCode};
use indicatif::ProgressBar;
use oci_client::manifest::{self, OciImageManifest, OciManifest};
use oci_client::{Reference, RegistryOperation};
use reqwest::{Body, RequestBuilder};
use url::Url;

use super::artifact::Layer;
use super::session::Session;
use crate::bundle::Digest;
use crate::egress::Outbound;
use crate::error::Error;

/// The size that the distribution specification asks every client to take.
const MAX_MANIFEST_BYTES: u64 = 4 << 20;
/// Small enough for the progress bar to move.
const UPLOAD_CHUNK: usize = 64 << 10;

pub(super) struct Registry {
    session: Session,
}

impl Registry {
    pub async fn connect(
        reference: &str,
        operation: RegistryOperation,
        outbound: &Outbound,
    ) -> Result<Self, Error> {
        let reference = parse(reference)?;
        if operation == RegistryOperation::Push && reference.digest().is_some() {
            return Err(Error::Invalid("push to a tag; the digest follows from the files".into()));
        }
        Ok(Self { session: Session::open(reference, operation, outbound).await? })
    }

    pub async fn manifest(&self) -> Result<(OciImageManifest, Digest), Error> {
        let (session, reference) = (&self.session, &self.session.reference);
        let kinds = [
            manifest::OCI_IMAGE_MEDIA_TYPE,
            manifest::IMAGE_MANIFEST_MEDIA_TYPE,
            manifest::OCI_IMAGE_INDEX_MEDIA_TYPE,
        ];
        let fill = |request: RequestBuilder| request.header(ACCEPT, kinds.join(", "));
        let response = session.send(Method::GET, &self.manifest_url(), fill).await?;
        if response.status() == StatusCode::NOT_FOUND {
            return Err(Error::NotFound(format!("there is nothing at oci://{reference}")));
        }
        let response = session.accept(response).await?;
        let bytes = session.read(response, MAX_MANIFEST_BYTES, &ProgressBar::hidden()).await?;
        let bytes = bytes.ok_or_else(|| self.refuse("its OCI manifest is larger than 4MiB"))?;
        let digest = Digest::of(&bytes);
        if reference.digest().is_some_and(|wanted| wanted != digest.to_string()) {
            return Err(self.refuse(format!("the registry sent {digest} in its place")));
        }
        match serde_json::from_slice(&bytes) {
            Ok(OciManifest::Image(manifest)) => Ok((manifest, digest)),
            Ok(OciManifest::ImageIndex(_)) => {
                Err(self.refuse("it is a list of artifacts; name one of them by its digest"))
            }
            Err(_) => Err(self.refuse("the registry's answer is not an OCI manifest")),
        }
    }

    /// Asks by digest alone, so that no other address which the manifest names is ever visited.
    pub async fn download(&self, layer: Layer, bar: &ProgressBar) -> Result<Bytes, Error> {
        let (session, Layer { digest, size }) = (&self.session, layer);
        let response = session.send(Method::GET, &self.blob_url(digest), |it| it).await?;
        let bytes = session.read(session.accept(response).await?, size, bar).await?;
        let bytes = bytes.filter(|bytes| bytes.len() as u64 == size).ok_or_else(|| {
            self.refuse(format!("the layer {digest} is not the size that the manifest says"))
        })?;
        if Digest::of(&bytes) != digest {
            return Err(self.refuse(format!("the layer {digest} came with another digest")));
        }
        Ok(bytes)
    }

    /// In one piece, since several large registries take no chunked upload.
    pub async fn upload(
        &self,
        digest: Digest,
        bytes: Bytes,
        bar: &ProgressBar,
    ) -> Result<(), Error> {
        let session = &self.session;
        // A refusal here is met again, and better explained, by the upload.
        if session.send(Method::HEAD, &self.blob_url(digest), |it| it).await?.status().is_success()
        {
            bar.inc(bytes.len() as u64);
            return Ok(());
        }
        let uploads = session.url("blobs/uploads/");
        let begun = session.send(Method::POST, &uploads, |it| it.header(CONTENT_LENGTH, 0)).await?;
        let begun = session.accept(begun).await?;
        let place = begun.headers().get(LOCATION).and_then(|it| it.to_str().ok());
        let place = place.and_then(|it| begun.url().join(it).ok());
        let mut place =
            place.ok_or_else(|| session.unreachable("it named no place to upload to"))?;
        place.query_pairs_mut().append_pair("digest", &digest.to_string());

        let fill = |request: RequestBuilder| {
            let chunks: Vec<_> = bytes.chunks(UPLOAD_CHUNK).map(|it| bytes.slice_ref(it)).collect();
            let bar = bar.clone();
            let body = stream::iter(chunks).inspect(move |chunk| bar.inc(chunk.len() as u64));
            request
                .header(CONTENT_TYPE, "application/octet-stream")
                .header(CONTENT_LENGTH, bytes.len())
                .body(Body::wrap_stream(body.map(Ok::<_, std::convert::Infallible>)))
        };
        session.accept(session.send(Method::PUT, &place, fill).await?).await.map(drop)
    }

    pub async fn publish(&self, manifest: Bytes) -> Result<(), Error> {
        let fill = |request: RequestBuilder| {
            request.header(CONTENT_TYPE, manifest::OCI_IMAGE_MEDIA_TYPE).body(manifest.clone())
        };
        let response = self.session.send(Method::PUT, &self.manifest_url(), fill).await?;
        self.session.accept(response).await.map(drop)
    }

    pub fn pin(&self, digest: Digest) -> String {
        format!("oci://{}", self.session.reference.clone_with_digest(digest.to_string()))
    }

    pub fn last_segment(&self) -> &str {
        self.session.reference.repository().rsplit('/').next().unwrap_or_default()
    }

    pub fn refuse(&self, fault: impl Display) -> Error {
        self.session.refuse(fault)
    }

    fn manifest_url(&self) -> Url {
        let reference = &self.session.reference;
        let name = reference.digest().or(reference.tag()).unwrap_or("latest");
        self.session.url(&format!("manifests/{name}"))
    }

    fn blob_url(&self, digest: Digest) -> Url {
        self.session.url(&format!("blobs/{digest}"))
    }
}

pub(super) fn strip_scheme(source: &str) -> Option<&str> {
    let (scheme, rest) = source.trim().split_once("://")?;
    scheme.eq_ignore_ascii_case("oci").then_some(rest)
}

fn parse(source: &str) -> Result<Reference, Error> {
    // The text is not quoted, because people put passwords in URLs.
    let invalid = |cause: &dyn Display| {
        Error::Invalid(format!(
            "that is not a place in a registry ({cause}); write oci://REGISTRY/NAME:TAG or \
             oci://REGISTRY/NAME@sha256:DIGEST, with NAME in lower case"
        ))
    };
    let rest = strip_scheme(source).ok_or_else(|| invalid(&"it does not start with oci://"))?;
    let reference: Reference = rest.parse().map_err(|error| invalid(&error))?;
    // Anyone may own a name on Docker Hub, so a slip must not lead there.
    if !rest.contains('/')
        || reference.registry() == "docker.io"
            && !rest.split('/').next().is_some_and(|it| it.ends_with("docker.io"))
    {
        return Err(invalid(&"it names no registry"));
    }
    Ok(reference)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reference_names_its_registry() {
        for (source, expected) in [
            ("oci://registry.test/shop/refund:1.2.0", Some("registry.test/shop/refund:1.2.0")),
            (" OCI://localhost:5000/refund\n", Some("localhost:5000/refund:latest")),
            ("oci://docker.io/shop/refund:1", Some("docker.io/shop/refund:1")),
            ("oci://shop/refund:1", None),
            ("oci://refund", None),
            ("oci://registry.test/Refund", None),
            ("oci://registry.test/a/../b", None),
            ("oci://ada:hunter@registry.test/refund", None),
            ("registry.test/refund", None),
        ] {
            let parsed = parse(source).map(|reference| reference.to_string());
            assert_eq!(parsed.as_deref().ok(), expected, "{source}");
            assert!(!format!("{parsed:?}").contains("hunter"));
        }
    }
}
