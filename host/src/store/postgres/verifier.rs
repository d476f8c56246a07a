//! Checks the server's certificate.
//!
//! The recipes in Postgres's manual make three things that the web's rules forbid: a certificate of
//! X.509 version 1, one that is its own authority, and a host name that is only a common name. These
//! pass here too, but only under an authority from the user's own file.

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{
    WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature,
    verify_tls13_signature_with_raw_key,
};
use rustls::pki_types::{CertificateDer, ServerName, SignatureVerificationAlgorithm, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use x509_cert::der::oid::AssociatedOid;
use x509_cert::der::oid::db::rfc4519::COMMON_NAME;
use x509_cert::der::{Decode, Encode, EncodeValue};
use x509_cert::ext::pkix::{
    BasicConstraints, ExtendedKeyUsage, KeyUsage, NameConstraints, SubjectAltName,
};
use x509_cert::spki::AlgorithmIdentifierOwned;
use x509_cert::{Certificate, Version};

/// What the server's certificate has to prove.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Check {
    Nothing,
    Issuer,
    IssuerAndName,
}

#[derive(Debug)]
pub(super) struct Verifier {
    pub check: Check,
    pub roots: RootCertStore,
    /// The roots again, unless they are the system's.
    pub own: Vec<CertificateDer<'static>>,
    pub algorithms: WebPkiSupportedAlgorithms,
}

impl Verifier {
    fn verify_issuer(
        &self,
        certificate: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        now: UnixTime,
    ) -> Result<(), Error> {
        if self.own.iter().any(|root| root[..] == certificate[..]) {
            return verify_dates(&parse(certificate)?, now);
        }
        let Some(mut subject) = of_version_1(certificate) else {
            let (parsed, all) = (ParsedCertificate::try_from(certificate)?, self.algorithms.all);
            return verify_server_cert_signed_by_trust_anchor(
                &parsed,
                &self.roots,
                chain,
                now,
                all,
            );
        };
        let mut chain = chain.iter();
        for below in 0..=u8::MAX {
            verify_dates(&subject, now)?;
            let mut roots = self.own.iter().flat_map(parse);
            if roots.any(|root| !has::<NameConstraints>(&root) && self.issued(&root, &subject)) {
                return Ok(());
            }
            match chain.next().map(parse).transpose()? {
                Some(next) if may_issue(&next, below) && self.issued(&next, &subject) => {
                    subject = next;
                }
                _ => break,
            }
        }
        Err(CertificateError::UnknownIssuer.into())
    }

    fn issued(&self, issuer: &Certificate, subject: &Certificate) -> bool {
        let algorithm = contents(&subject.signature_algorithm);
        let fitting = self.algorithms.all.iter().filter(|it| *it.signature_alg_id() == *algorithm);
        issuer.tbs_certificate.subject == subject.tbs_certificate.issuer
            && subject.tbs_certificate.to_der().is_ok_and(|message| {
                signed(issuer, fitting, &message, subject.signature.raw_bytes())
            })
    }

    fn verify_name(
        &self,
        certificate: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
    ) -> Result<(), Error> {
        // Nothing has checked a common name against an authority's constraints.
        let is_free =
            |it: &CertificateDer<'_>| parse(it).is_ok_and(|it| !has::<NameConstraints>(&it));
        let is_lenient =
            !self.own.is_empty() && self.own.iter().all(is_free) && chain.iter().all(is_free);
        let Some(parsed) =
            parse(certificate).ok().filter(|it| is_lenient && !has::<SubjectAltName>(it))
        else {
            return verify_server_name(&ParsedCertificate::try_from(certificate)?, name);
        };
        let mut parts = parsed.tbs_certificate.subject.0.iter().flat_map(|part| part.0.iter());
        let common = parts.find(|part| part.oid == COMMON_NAME).map(|part| part.value.value());
        if common.is_some_and(|common| names(common, name)) {
            return Ok(());
        }
        Err(CertificateError::NotValidForName.into())
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if self.check != Check::Nothing {
            self.verify_issuer(certificate, chain, now)?;
        }
        if self.check == Check::IssuerAndName {
            self.verify_name(certificate, chain, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let Some(signer) = of_version_1(certificate) else {
            return verify_tls12_signature(message, certificate, signature, &self.algorithms);
        };
        let fitting = self.algorithms.mapping.iter().filter(|it| it.0 == signature.scheme);
        if signed(&signer, fitting.flat_map(|it| it.1), message, signature.signature()) {
            return Ok(HandshakeSignatureValid::assertion());
        }
        Err(CertificateError::BadSignature.into())
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let Some(signer) = of_version_1(certificate) else {
            return verify_tls13_signature(message, certificate, signature, &self.algorithms);
        };
        let key = signer.tbs_certificate.subject_public_key_info.to_der();
        let key = key.map_err(|_| CertificateError::BadEncoding)?;
        verify_tls13_signature_with_raw_key(message, &key.into(), signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

fn parse(certificate: &CertificateDer<'_>) -> Result<Certificate, Error> {
    Certificate::from_der(certificate).map_err(|_| CertificateError::BadEncoding.into())
}

fn of_version_1(certificate: &CertificateDer<'_>) -> Option<Certificate> {
    let parsed = parse(certificate).ok()?;
    let fields = &parsed.tbs_certificate;
    (fields.version == Version::V1 && fields.extensions.is_none()).then_some(parsed)
}

fn has<Extension: AssociatedOid>(certificate: &Certificate) -> bool {
    certificate.tbs_certificate.extensions.iter().flatten().any(|it| it.extn_id == Extension::OID)
}

fn verify_dates(certificate: &Certificate, now: UnixTime) -> Result<(), Error> {
    let validity = &certificate.tbs_certificate.validity;
    if now.as_secs() < validity.not_before.to_unix_duration().as_secs() {
        return Err(CertificateError::NotValidYet.into());
    }
    if now.as_secs() > validity.not_after.to_unix_duration().as_secs() {
        return Err(CertificateError::Expired.into());
    }
    Ok(())
}

/// Whether it is an authority that may have `below` others under it. One with a restriction that is
/// not checked here is not.
fn may_issue(certificate: &Certificate, below: u8) -> bool {
    let fields = &certificate.tbs_certificate;
    let is_checked = |id| [BasicConstraints::OID, KeyUsage::OID].contains(id);
    let Ok(Some((_, basic))) = fields.get::<BasicConstraints>() else { return false };
    basic.ca
        && basic.path_len_constraint.is_none_or(|most| below <= most)
        && fields.get::<KeyUsage>().is_ok_and(|it| it.is_none_or(|(_, it)| it.key_cert_sign()))
        && fields.extensions.iter().flatten().all(|it| !it.critical || is_checked(&it.extn_id))
        && !has::<NameConstraints>(certificate)
        && !has::<ExtendedKeyUsage>(certificate)
}

fn signed<'a>(
    signer: &Certificate,
    algorithms: impl Iterator<Item = &'a &'static dyn SignatureVerificationAlgorithm>,
    message: &[u8],
    signature: &[u8],
) -> bool {
    let key = &signer.tbs_certificate.subject_public_key_info;
    let (kind, key) = (contents(&key.algorithm), key.subject_public_key.raw_bytes());
    let mut fitting = algorithms.filter(|it| *it.public_key_alg_id() == *kind);
    fitting.any(|it| it.verify_signature(key, message, signature).is_ok())
}

/// The identifier as rustls has it, without its tag and length.
fn contents(algorithm: &AlgorithmIdentifierOwned) -> Vec<u8> {
    let mut bytes = Vec::new();
    algorithm.encode_value(&mut bytes).map(|()| bytes).unwrap_or_default()
}

/// `*` stands for the first label of a DNS name.
fn names(common_name: &[u8], server: &ServerName<'_>) -> bool {
    let host = server.to_str();
    match (common_name.strip_prefix(b"*."), server, host.split_once('.')) {
        (Some(domain), ServerName::DnsName(_), Some((_, rest))) => {
            domain.eq_ignore_ascii_case(rest.as_bytes())
        }
        _ => common_name.eq_ignore_ascii_case(host.as_bytes()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_common_name_covers_one_host_or_one_label() {
        for (common_name, host, expected) in [
            ("DB.shop.test", "db.shop.test", true),
            ("*.shop.test", "db.shop.test", true),
            ("*.shop.test", "a.db.shop.test", false),
            ("*.shop.test", "shop.test", false),
            ("db.shop.test\0.other.test", "db.shop.test", false),
            ("127.0.0.1", "127.0.0.1", true),
            ("*.0.0.1", "127.0.0.1", false),
        ] {
            let found = names(common_name.as_bytes(), &host.try_into().unwrap());
            assert_eq!(found, expected, "{common_name} for {host}");
        }
    }
}
