//! TLS as libpq's settings mean it, so that a URL which works in `psql` works here.

use std::path::Path;
use std::sync::Arc;

use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::version::{TLS12, TLS13};
use rustls::{ClientConfig, RootCertStore, SupportedProtocolVersion};
use tokio_postgres::config::SslMode;
use tokio_postgres_rustls::MakeRustlsConnect;

use super::settings::Settings;
use super::verifier::{Check, Verifier};

pub(super) fn configure(settings: &Settings) -> Result<(SslMode, MakeRustlsConnect), String> {
    let is_system = settings.get("sslrootcert") == Some("system");
    let file = settings.file("sslrootcert", ".postgresql/root.crt").filter(|_| !is_system);
    let unset = if settings.get("requiressl") == Some("1") { "require" } else { "prefer" };
    let source = settings.source("sslmode");
    let if_given = if file.is_some() { Check::Issuer } else { Check::Nothing };
    let (mode, check) = match settings.get("sslmode").unwrap_or(unset) {
        "disable" => (SslMode::Disable, Check::Nothing),
        mode if is_system || mode == "verify-full" => (SslMode::Require, Check::IssuerAndName),
        "verify-ca" if file.is_none() => {
            return Err(format!("`{source}=verify-ca` needs `sslrootcert`"));
        }
        "verify-ca" | "require" => (SslMode::Require, if_given),
        // libpq would go on without TLS where the usual file does not vouch for the server.
        "prefer" | "allow" if settings.get("sslrootcert").is_none() => {
            (SslMode::Prefer, Check::Nothing)
        }
        "prefer" | "allow" => (SslMode::Prefer, Check::Issuer),
        _ => {
            return Err(format!(
                "`{source}` is disable, prefer, require, verify-ca or verify-full"
            ));
        }
    };

    let (mut roots, mut own) = (RootCertStore::empty(), Vec::new());
    if check != Check::Nothing {
        if let Some(list) = settings.file("sslcrl", ".postgresql/root.crl") {
            return Err(format!("revocation lists such as {} are not supported", list.display()));
        }
        match &file {
            Some(file) => {
                own = certificates(settings.source("sslrootcert"), file)?;
                roots.add_parsable_certificates(own.iter().cloned())
            }
            None => roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs),
        };
        if roots.is_empty() {
            let place = file.map_or("the system's store".into(), |it| it.display().to_string());
            return Err(format!("{place} has no certificate; give `sslrootcert` a PEM file"));
        }
    }

    #[expect(deprecated, reason = "ring lacks post-quantum key exchange, but builds in seconds")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let identity = if mode == SslMode::Disable { None } else { identity(settings, &provider)? };
    let algorithms = provider.signature_verification_algorithms;
    let builder = ClientConfig::builder_with_provider(provider)
        .with_protocol_versions(&versions(settings)?)
        .map_err(|error| error.to_string())?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(Verifier { check, roots, own, algorithms }));
    let mut config = match identity {
        Some(key) => builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(key))),
        None => builder.with_no_client_auth(),
    };
    config.alpn_protocols = vec![b"postgresql".to_vec()];
    config.enable_sni = settings.get("sslsni") != Some("0");
    Ok((mode, MakeRustlsConnect::new(config)))
}

/// The client's certificate and key, if it has them.
fn identity(
    settings: &Settings,
    provider: &CryptoProvider,
) -> Result<Option<CertifiedKey>, String> {
    let Some(file) = settings.file("sslcert", ".postgresql/postgresql.crt") else {
        return Ok(None);
    };
    let chain = certificates(settings.source("sslcert"), &file)?;
    if chain.is_empty() {
        return Err(format!("{} has no certificate; give `sslcert` a PEM file", file.display()));
    }
    let file = settings.file("sslkey", ".postgresql/postgresql.key");
    let file = file.ok_or("a client certificate needs `sslkey`")?;
    let load = || -> anyhow::Result<_> {
        let bytes = std::fs::read(&file)?;
        let key = PrivateKeyDer::from_pem_slice(&bytes).or_else(|_| PrivateKeyDer::try_from(bytes));
        let key = key.ok().and_then(|key| provider.key_provider.load_private_key(key).ok());
        key.ok_or_else(|| anyhow::anyhow!("it is not an unencrypted RSA, ECDSA or Ed25519 key"))
    };
    let key = load().map_err(|error| unreadable(settings.source("sslkey"), &file, &error))?;
    // The constructor that compares the two would refuse a certificate of version 1.
    Ok(Some(CertifiedKey::new(chain, key)))
}

fn versions(settings: &Settings) -> Result<Vec<&'static SupportedProtocolVersion>, String> {
    let minor = |name, unset: u8| match settings.get(name).map(str::to_lowercase).as_deref() {
        None => Ok(unset),
        Some("tlsv1" | "tlsv1.1") => Ok(1),
        Some("tlsv1.2") => Ok(2),
        Some("tlsv1.3") => Ok(3),
        Some(_) => Err(format!("`{}` is TLSv1.2 or TLSv1.3", settings.source(name))),
    };
    let wanted = minor("ssl_min_protocol_version", 2)?..=minor("ssl_max_protocol_version", 3)?;
    let allowed = [(3, &TLS13), (2, &TLS12)].into_iter().filter(|it| wanted.contains(&it.0));
    let allowed = Vec::from_iter(allowed.map(|it| it.1));
    if allowed.is_empty() {
        let source = settings.source("ssl_max_protocol_version");
        return Err(format!("`{source}` leaves neither TLSv1.2 nor TLSv1.3"));
    }
    Ok(allowed)
}

fn certificates(setting: &str, file: &Path) -> Result<Vec<CertificateDer<'static>>, String> {
    let read = || -> anyhow::Result<_> {
        let text = crate::yaml::decode(&std::fs::read(file)?).map_err(anyhow::Error::msg)?;
        Ok(CertificateDer::pem_slice_iter(text.as_bytes()).collect::<Result<_, _>>()?)
    };
    read().map_err(|error| unreadable(setting, file, &error))
}

fn unreadable(setting: &str, file: &Path, error: &anyhow::Error) -> String {
    format!("cannot read the `{setting}` {}: {error}", file.display())
}
