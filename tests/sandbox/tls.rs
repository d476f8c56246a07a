//! HTTPS, against a server whose certificate the test issues.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::Arc;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use serde_json::{Value, json};

use super::{HTTP_OPS, probes};
use crate::harness::assert_contains;

type Authority = CertifiedIssuer<'static, KeyPair>;

pub(super) fn authority(name: &str) -> Authority {
    let mut params = CertificateParams::default();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.distinguished_name.push(DnType::CommonName, name);
    CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap()
}

/// Serves with a certificate for `name`, and returns its URL.
#[expect(deprecated, reason = "this builder picks the one provider that is compiled in")]
pub(super) fn serve(issuer: &Authority, name: &str) -> String {
    let key = KeyPair::generate().unwrap();
    let params = CertificateParams::new([name.to_owned()]).unwrap();
    let chain = vec![params.signed_by(&key, issuer).unwrap().into()];
    let config = ServerConfig::builder().with_no_client_auth().with_single_cert(chain, key.into());
    let config = Arc::new(config.unwrap());
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("https://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for socket in listener.incoming().flatten() {
            let mut tls = StreamOwned::new(ServerConnection::new(config.clone()).unwrap(), socket);
            let lines = BufReader::new(&mut tls).lines().map_while(Result::ok);
            if lines.take_while(|line| !line.is_empty()).count() > 0 {
                _ = tls.write_all(
                    b"HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: 6\r\n\r\nsealed",
                );
            }
        }
    });
    url
}

/// The replies through both interfaces, on a host that trusts only `trusted`.
fn fetch(url: &str, trusted: &Authority) -> Value {
    let mut project = probes(&format!("permissions: {{network: [{url}]}}"));
    let roots = project.write("roots.pem", trusted.pem()).path("roots.pem");
    project.env("SSL_CERT_FILE", roots.to_str().unwrap());
    let arguments = json!({"all": true, "steps": HTTP_OPS.map(|op| json!({"op": op, "url": url}))});
    let call = project.cli(["--trust", "--json", "call", "probe", &arguments.to_string()]);
    call.ok().json()["result"].take()
}

/// Other systems keep their roots elsewhere than in `SSL_CERT_FILE`.
#[cfg(target_os = "linux")]
#[test]
fn a_server_with_a_trusted_certificate_is_reached() {
    let issuer = authority("trusted");
    let replies = fetch(&serve(&issuer, "127.0.0.1"), &issuer);
    assert_eq!([&replies[0]["body"], &replies[1]["body"]], ["sealed"; 2], "{replies}");
}

#[test]
fn an_unknown_issuer_or_another_name_is_refused() {
    let (trusted, unknown) = (authority("trusted"), authority("unknown"));
    for url in [serve(&unknown, "127.0.0.1"), serve(&trusted, "other.test")] {
        let replies = fetch(&url, &trusted);
        assert_eq!(replies[0]["error"], "unreachable");
        assert_contains(replies[0]["message"].to_string(), "certificate");
        assert_eq!(replies[1]["error"], "DestinationUnavailable");
    }
}
