//! The operator's proxy and root certificates, for every request that the host or a guest makes.

use std::collections::HashMap;
use std::io;
use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;
use http::HeaderValue;
use reqwest::{Certificate, ClientBuilder};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use url::Url;

use super::echo::Echoes;
use crate::config::OutboundConfig;
use crate::permissions::{Origin, is_this_machine};

/// What a guest reads where a reply quotes the proxy's login.
const LOGIN_STAND_IN: &str = "[proxy login]";

/// It has no `Debug`, since it holds a password.
#[derive(Default)]
pub(crate) struct Outbound {
    proxy: Option<Proxy>,
    roots: Vec<Certificate>,
    /// A host that has to start in spite of these sends nothing.
    pub faults: Vec<String>,
}

#[derive(Clone)]
pub(super) struct Proxy {
    url: Url,
    /// `USER:PASSWORD`
    login: Option<String>,
    direct: Vec<Origin>,
}

/// Makes *ring* the process's TLS provider, unless it already has one.
#[expect(deprecated, reason = "ring lacks post-quantum key exchange, but builds in seconds")]
pub(crate) fn install_crypto() {
    _ = rustls::crypto::ring::default_provider().install_default();
}

impl Outbound {
    pub fn new(
        config: &OutboundConfig,
        environment: &HashMap<String, String>,
        read: impl Fn(&Path) -> io::Result<Bytes>,
    ) -> Self {
        let mut it = Self::default();
        match Proxy::new(config, environment) {
            Ok(proxy) => it.proxy = proxy,
            Err(fault) => it.faults.push(fault),
        }
        for file in &config.root_certificates {
            match read(file).map_err(|error| error.to_string()).and_then(|pem| roots(&pem)) {
                Ok(roots) => it.roots.extend(roots),
                Err(fault) => it.faults.push(format!(
                    "outbound.root_certificates: cannot use {}: {fault}",
                    file.display()
                )),
            }
        }
        it
    }

    /// For the host's own requests. With no proxy of ours, those of the environment apply.
    pub fn client(&self, tls: bool) -> anyhow::Result<ClientBuilder> {
        let Some(proxy) = &self.proxy else { return self.trusting(tls) };
        let rule = proxy.clone();
        let rule = reqwest::Proxy::custom(move |url| rule.carries(url).then(|| rule.url.clone()));
        Ok(self.trusting(tls || proxy.has_tls())?.proxy(proxy.log_in(rule)))
    }

    /// For guests' requests: every one of them goes through `proxy`, or none through any.
    pub(super) fn guest_client(
        &self,
        proxy: Option<&Proxy>,
        tls: bool,
    ) -> anyhow::Result<ClientBuilder> {
        let Some(proxy) = proxy else { return Ok(self.trusting(tls)?.no_proxy()) };
        let rule = reqwest::Proxy::all(proxy.url.clone())?;
        Ok(self.trusting(tls || proxy.has_tls())?.proxy(proxy.log_in(rule)))
    }

    pub(super) fn proxy_for(&self, url: &Url) -> Option<&Proxy> {
        self.proxy.as_ref().filter(|proxy| proxy.carries(url))
    }

    fn trusting(&self, tls: bool) -> anyhow::Result<ClientBuilder> {
        anyhow::ensure!(self.faults.is_empty(), "{}", self.faults.join("; "));
        install_crypto();
        let builder =
            ClientBuilder::new().user_agent(concat!("skillhost/", env!("CARGO_PKG_VERSION")));
        // A minimal container has no root certificates, and plain HTTP needs none.
        Ok(if tls {
            builder.tls_certs_merge(self.roots.clone())
        } else {
            builder.tls_certs_only([])
        })
    }
}

impl Proxy {
    fn new(
        config: &OutboundConfig,
        environment: &HashMap<String, String>,
    ) -> Result<Option<Self>, String> {
        let Some(url) = config.proxy_url().map_err(|fault| format!("outbound.proxy: {fault}"))?
        else {
            return Ok(None);
        };
        let login = config.proxy_user.as_ref().zip(config.proxy_password_env.as_ref());
        let login = login.map(|(user, variable)| {
            // A value that was read from a file often ends as its line did.
            let password = environment.get(&**variable).map(|it| it.trim_end_matches(['\r', '\n']));
            // The name is not quoted, since it may be the password in the wrong place.
            let password = password.filter(|it| !it.is_empty()).ok_or(
                "outbound.proxy_password_env: that variable is not set in the host's environment",
            );
            password.map(|password| format!("{user}:{password}"))
        });
        let direct = config.direct.iter().map(|origin| origin.parse()).collect::<Result<_, _>>()?;
        Ok(Some(Self { url, login: login.transpose()?, direct }))
    }

    /// A proxy's error page may quote the request. The password is not sought alone: to find a
    /// common word replaced would give it away.
    pub fn echoes(&self) -> Option<Echoes> {
        let login = self.login.as_deref()?;
        Some(Echoes::new([(login, LOGIN_STAND_IN), (&*STANDARD.encode(login), LOGIN_STAND_IN)]))
    }

    /// To a proxy, this machine's names would mean its own.
    fn carries(&self, url: &Url) -> bool {
        !is_this_machine(url) && !self.direct.iter().any(|origin| origin.matches(url))
    }

    fn has_tls(&self) -> bool {
        self.url.scheme() == "https"
    }

    fn log_in(&self, rule: reqwest::Proxy) -> reqwest::Proxy {
        let Some(login) = &self.login else { return rule };
        let value = HeaderValue::try_from(format!("Basic {}", STANDARD.encode(login)));
        let mut value = value.expect("base64 is ASCII");
        value.set_sensitive(true);
        rule.custom_http_auth(value)
    }
}

/// Every certificate of a PEM file. Its faults quote nothing, since the file may hold a key.
fn roots(pem: &[u8]) -> Result<Vec<Certificate>, String> {
    const START: &str = "-----BEGIN CERTIFICATE-----";
    // The parser passes over a start that does not begin its line, as in files that were joined.
    let text = encoding_rs::UTF_8.decode(pem).0.replace(START, &format!("\n{START}"));
    let text = text.lines().map(str::trim).collect::<Vec<_>>().join("\n");
    let sound = CertificateDer::pem_slice_iter(text.as_bytes()).map_while(|der| {
        let der = der.ok()?;
        rustls::RootCertStore::empty().add(der.clone()).ok()?;
        Certificate::from_der(&der).ok()
    });
    let sound: Vec<_> = sound.collect();
    match text.matches(START).count() {
        0 => Err(format!(
            "it has no `{START}`; if it is DER, convert it with `openssl x509 -inform der`"
        )),
        count if sound.len() < count => {
            Err(format!("its certificate number {} is damaged", sound.len() + 1))
        }
        _ => Ok(sound),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_proxy_carries_all_but_this_machine_and_the_direct_origins() {
        let direct = vec!["https://*.corp.test".parse().unwrap()];
        let proxy = Proxy { url: "http://proxy.test".parse().unwrap(), login: None, direct };
        let carried = "https://shop.test http://a.corp.test https://corp.test http://10.0.0.1
                       http://localhost.test http://notlocalhost";
        let direct = "https://a.corp.test/x http://localhost:1 http://LOCALHOST. http://a.localhost
                      http://127.0.0.2 http://[::1] http://[::ffff:127.0.0.1]";
        for (urls, expected) in [(carried, true), (direct, false)] {
            for url in urls.split_whitespace() {
                assert_eq!(proxy.carries(&url.parse().unwrap()), expected, "{url}");
            }
        }
    }

    #[test]
    fn every_certificate_is_read_however_the_file_was_saved() {
        let made = rcgen::generate_simple_self_signed(["a.test".to_owned()]).unwrap();
        let (pem, key) = (made.cert.pem(), made.signing_key.serialize_pem());
        let count = |bytes: &[u8]| roots(bytes).map(|roots| roots.len());
        for (text, expected) in [
            (pem.replace('\n', "\r\n"), 1),
            (pem.replace('\n', "\r"), 1),
            (pem.replace('\n', " \n  "), 1),
            (format!("\u{feff}{pem}\u{feff}{pem}"), 2),
            (pem.trim().repeat(2), 2),
            (format!("# Société\n{key}{pem}"), 1),
        ] {
            assert_eq!(count(text.as_bytes()), Ok(expected), "{text}");
        }
        let wide = format!("\u{feff}{pem}");
        let wide: Vec<_> = wide.encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert_eq!(count(&wide), Ok(1));

        for (bytes, fault) in [
            (made.cert.der().to_vec(), "if it is DER"),
            (key.into(), "it has no"),
            (format!("{pem}{}", &pem[..100]).into(), "number 2 is damaged"),
            (pem.replacen("MI", "AA", 1).into(), "number 1 is damaged"),
        ] {
            assert!(count(&bytes).unwrap_err().contains(fault), "{fault}");
        }
    }
}
