//! One repository of a registry. Nothing that it sends is believed until its digest is checked.

use std::fmt::Display;
use std::path::PathBuf;
use std::time::Duration;

use bytes::{Bytes, BytesMut};
use docker_credential::{CredentialRetrievalError, DockerCredential};
use futures::{Stream, StreamExt, stream};
use http::StatusCode;
use http::header::{ACCEPT, HeaderValue};
use indicatif::ProgressBar;
use oci_client::client::{ClientConfig, ClientProtocol};
use oci_client::errors::{OciDistributionError, OciErrorCode};
use oci_client::manifest::{self, OciImageManifest, OciManifest};
use oci_client::secrets::RegistryAuth;
use oci_client::{Client, Reference, RegistryOperation};

use super::Layer;
use crate::bundle::Digest;
use crate::error::Error;
use crate::{text, yaml};

/// The size that the distribution specification asks every client to take.
const MAX_MANIFEST_BYTES: u64 = 4 << 20;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
/// How long a registry may be silent during a pull.
const SILENCE: Duration = Duration::from_secs(60);
/// A registry is silent until an upload has ended. This fits the largest file at 1 Mbit/s.
const SILENCE_IN_PUSH: Duration = Duration::from_secs(20 * 60);
/// Small enough for the progress bar to move.
const UPLOAD_CHUNK: usize = 64 << 10;
const USER_AGENT: &str = concat!("skillhost/", env!("CARGO_PKG_VERSION"));

pub(super) struct Registry {
    client: Client,
    reference: Reference,
    credentials: RegistryAuth,
    /// Why there are no credentials, where that is worth saying.
    login_fault: Option<String>,
    token: Option<String>,
}

impl Registry {
    pub async fn connect(reference: &str, operation: RegistryOperation) -> Result<Self, Error> {
        let reference = parse(reference)?;
        let is_push = operation == RegistryOperation::Push;
        if is_push && reference.digest().is_some() {
            return Err(Error::Invalid("push to a tag; the digest follows from the files".into()));
        }
        crate::egress::install_crypto();
        let config = ClientConfig {
            protocol: if is_loopback(reference.registry()) {
                ClientProtocol::Http
            } else {
                ClientProtocol::Https
            },
            // Several large registries take no chunked upload.
            use_monolithic_push: true,
            connect_timeout: Some(CONNECT_TIMEOUT),
            read_timeout: Some(if is_push { SILENCE_IN_PUSH } else { SILENCE }),
            user_agent: USER_AGENT,
            ..ClientConfig::default()
        };
        let client = Client::try_from(config)
            .map_err(|error| Error::Unavailable(format!("cannot set up TLS: {error}")))?;
        let (credentials, login_fault) = match credentials(reference.registry()) {
            Ok(credentials) => (credentials, None),
            // A public repository needs none.
            Err(fault) => (RegistryAuth::Anonymous, Some(fault)),
        };
        let mut registry = Self { client, reference, credentials, login_fault, token: None };
        let login = registry.client.auth(&registry.reference, &registry.credentials, operation);
        let token = tokio::time::timeout(SILENCE, login).await;
        let token = token.map_err(|_| registry.unreachable("it does not answer"))?;
        registry.token = token.map_err(|error| registry.failed(error))?;
        Ok(registry)
    }

    /// The client library would read a manifest of any size, so this one request is our own.
    pub async fn manifest(&self) -> Result<(OciImageManifest, Digest), Error> {
        let reference = &self.reference;
        let url = format!(
            "{}://{}/v2/{}/manifests/{}",
            if is_loopback(reference.registry()) { "http" } else { "https" },
            reference.resolve_registry(),
            reference.repository(),
            reference.digest().or(reference.tag()).unwrap_or("latest"),
        );
        let kinds = [
            manifest::OCI_IMAGE_MEDIA_TYPE,
            manifest::IMAGE_MANIFEST_MEDIA_TYPE,
            manifest::OCI_IMAGE_INDEX_MEDIA_TYPE,
        ];
        let failed = |error: reqwest::Error| self.failed(error.into());
        let client = reqwest::Client::builder().user_agent(USER_AGENT).timeout(SILENCE).build();
        let request = client.map_err(failed)?.get(url).header(ACCEPT, kinds.join(", "));
        let request = match (&self.token, &self.credentials) {
            (Some(token), _) => request.bearer_auth(token),
            (None, RegistryAuth::Basic(user, password)) => request.basic_auth(user, Some(password)),
            (None, _) => request,
        };
        let response = request.send().await.map_err(failed)?;
        match response.status() {
            StatusCode::OK => {}
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => return Err(self.denied()),
            StatusCode::NOT_FOUND => {
                return Err(Error::NotFound(format!("there is nothing at oci://{reference}")));
            }
            status => return Err(self.unreachable(format!("it answered {status}"))),
        }
        let bytes =
            self.read(response.bytes_stream(), MAX_MANIFEST_BYTES, &ProgressBar::hidden()).await?;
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
        let digest = layer.digest.to_string();
        let blob = self.client.pull_blob_stream(&self.reference, digest.as_str()).await;
        let bytes =
            self.read(blob.map_err(|error| self.failed(error))?.stream, layer.size, bar).await?;
        let is_right =
            |bytes: &Bytes| bytes.len() as u64 == layer.size && Digest::of(bytes) == layer.digest;
        bytes.filter(is_right).ok_or_else(|| {
            self.refuse(format!("the layer {digest} is not the size that the manifest says"))
        })
    }

    pub async fn upload(
        &self,
        digest: Digest,
        bytes: Bytes,
        bar: &ProgressBar,
    ) -> Result<(), Error> {
        let (digest, size, bar) = (digest.to_string(), bytes.len() as u64, bar.clone());
        // An error here is met again, and better explained, by the upload.
        if self.client.blob_exists(&self.reference, &digest).await.unwrap_or(false) {
            bar.inc(size);
            return Ok(());
        }
        let chunks: Vec<_> =
            bytes.chunks(UPLOAD_CHUNK).map(|chunk| bytes.slice_ref(chunk)).collect();
        let body = stream::iter(chunks).inspect(move |chunk| bar.inc(chunk.len() as u64)).map(Ok);
        let sent = self.client.push_blob_stream(&self.reference, body, &digest, Some(size)).await;
        sent.map(drop).map_err(|error| self.failed(error))
    }

    pub async fn publish(&self, manifest: Bytes) -> Result<(), Error> {
        let kind = HeaderValue::from_static(manifest::OCI_IMAGE_MEDIA_TYPE);
        let sent = self.client.push_manifest_raw(&self.reference, manifest, kind).await;
        sent.map(drop).map_err(|error| self.failed(error))
    }

    pub fn pin(&self, digest: Digest) -> String {
        format!("oci://{}", self.reference.clone_with_digest(digest.to_string()))
    }

    pub fn last_segment(&self) -> &str {
        self.reference.repository().rsplit('/').next().unwrap_or_default()
    }

    pub fn refuse(&self, fault: impl Display) -> Error {
        Error::Refused(format!("cannot use oci://{}: {fault}", self.reference))
    }

    /// `None` as soon as there is more than `limit`.
    async fn read<E: Into<anyhow::Error>>(
        &self,
        mut body: impl Stream<Item = Result<Bytes, E>> + Unpin,
        limit: u64,
        bar: &ProgressBar,
    ) -> Result<Option<Bytes>, Error> {
        let mut bytes = BytesMut::new();
        while let Some(chunk) = body.next().await {
            let chunk = chunk.map_err(|error| self.refuse(format!("{:#}", error.into())))?;
            if (bytes.len() + chunk.len()) as u64 > limit {
                return Ok(None);
            }
            bytes.extend_from_slice(&chunk);
            bar.inc(chunk.len() as u64);
        }
        Ok(Some(bytes.freeze()))
    }

    fn failed(&self, error: OciDistributionError) -> Error {
        use OciDistributionError::*;
        let is_denial =
            |code: &_| matches!(code, OciErrorCode::Unauthorized | OciErrorCode::Denied);
        match error {
            AuthenticationFailure(_)
            | UnauthorizedError { .. }
            | ServerError { code: 401 | 403, .. } => self.denied(),
            RegistryError { envelope, .. }
                if envelope.errors.iter().any(|it| is_denial(&it.code)) =>
            {
                self.denied()
            }
            // The URL may be a signed one.
            RequestError(error) => {
                self.unreachable(format!("{:#}", anyhow::Error::from(error.without_url())))
            }
            other => self.unreachable(text::truncate(&other.to_string(), 500)),
        }
    }

    fn unreachable(&self, cause: impl Display) -> Error {
        Error::Unavailable(format!(
            "cannot use the registry {}: {cause}",
            self.reference.registry()
        ))
    }

    fn denied(&self) -> Error {
        let why = match (&self.credentials, &self.login_fault) {
            (_, Some(fault)) => format!("Docker's credentials cannot be used ({fault})"),
            (RegistryAuth::Anonymous, _) => "the registry wants a login".to_owned(),
            _ => "the registry does not allow this with your credentials".to_owned(),
        };
        self.refuse(format!("{why}; run `docker login {}`", self.reference.registry()))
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

/// As with Docker, a registry on this machine needs no TLS.
fn is_loopback(registry: &str) -> bool {
    url::Url::parse(&format!("http://{registry}")).is_ok_and(|url| match url.host() {
        Some(url::Host::Domain(name)) => name == "localhost",
        Some(url::Host::Ipv4(address)) => address.is_loopback(),
        Some(url::Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    })
}

fn credentials(registry: &str) -> Result<RegistryAuth, String> {
    use CredentialRetrievalError::*;
    let server = if registry == "docker.io" { "https://index.docker.io/v1/" } else { registry };
    let folder = std::env::var_os("DOCKER_CONFIG").map(PathBuf::from);
    let folder = folder.or_else(|| Some(dirs::home_dir()?.join(".docker")));
    let Some(file) = folder.map(|it| it.join("config.json")).filter(|it| it.exists()) else {
        return Ok(RegistryAuth::Anonymous);
    };
    let config = std::fs::read(&file).map_err(|it| it.to_string()).and_then(|it| yaml::decode(&it));
    let config = config.map_err(|error| format!("{}: {error}", file.display()))?;
    match docker_credential::get_credential_from_reader(config.as_bytes(), server) {
        Ok(DockerCredential::UsernamePassword(user, password)) => {
            Ok(RegistryAuth::Basic(user, password))
        }
        Ok(DockerCredential::IdentityToken(_)) => {
            Err("they are an identity token, and skillhost needs a user name and password".into())
        }
        Err(NoCredentialConfigured) => Ok(RegistryAuth::Anonymous),
        Err(ConfigReadError) => Err(format!("{} is not valid JSON", file.display())),
        // What the helper printed may hold a secret.
        Err(HelperFailure { helper, .. }) => Err(format!("`{helper}` has none for this registry")),
        Err(other) => Err(other.to_string()),
    }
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

    #[test]
    fn only_this_machine_is_reached_without_tls() {
        for registry in ["localhost", "localhost:5000", "127.0.0.1:5000", "[::1]:5000"] {
            assert!(is_loopback(registry), "{registry}");
        }
        for registry in ["localhost.example", "127.0.0.1.example", "10.0.0.1:5000"] {
            assert!(!is_loopback(registry), "{registry}");
        }
    }
}
