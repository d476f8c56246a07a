//! Registries that a real one cannot stand in for: faulty ones, and those that hand out tokens.

use std::collections::HashMap;

use axum::Router;
use axum::body::Body;
use axum::extract::Path;
use axum::http::{HeaderMap, StatusCode};
use axum::response::IntoResponse;
use axum::routing::get;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::logged_out;
use crate::harness::{Mock, assert_contains, probe_wasm};

const MANIFEST: &[u8] = b"name: probe\ndescription: Echoes.";
/// In place of a body, this has the registry send bytes for ever.
const ENDLESS: &[u8] = b"endless";

fn digest(bytes: &[u8]) -> String {
    format!("sha256:{}", hex::encode(Sha256::digest(bytes)))
}

fn layer(title: &str, bytes: &[u8]) -> Value {
    json!({
        "mediaType": if title.ends_with(".wasm") { "application/wasm" } else { "text/plain" },
        "digest": digest(bytes),
        "size": bytes.len(),
        "annotations": {"org.opencontainers.image.title": title},
    })
}

fn artifact(layers: &[Value]) -> Vec<u8> {
    json!({"schemaVersion": 2, "config": layer("", b"{}"), "layers": layers}).to_string().into()
}

/// Serves `manifest` under every name, and each blob under the digest of its first half. Like the
/// public registries, it wants a token even from strangers.
fn registry(manifest: Vec<u8>, blobs: &[(&[u8], &[u8])]) -> Mock {
    let blobs: HashMap<_, _> =
        blobs.iter().map(|(named, sent)| (digest(named), sent.to_vec())).collect();
    let challenge = async |headers: HeaderMap| {
        let realm = format!(
            "Bearer realm=\"http://{}/token\",service=\"test\"",
            headers["host"].to_str().unwrap()
        );
        (StatusCode::UNAUTHORIZED, [("www-authenticate", realm)])
    };
    let serve = async move |Path((kind, name)): Path<(String, String)>, headers: HeaderMap| {
        if headers.get("authorization").is_none_or(|it| it != "Bearer granted") {
            return StatusCode::UNAUTHORIZED.into_response();
        }
        match if kind == "manifests" { Some(&manifest) } else { blobs.get(&name) } {
            Some(body) if body == ENDLESS => {
                Body::from_stream(futures::stream::repeat(Ok::<_, String>(&[b' '; 8192][..])))
                    .into_response()
            }
            Some(body) => body.clone().into_response(),
            None => StatusCode::NOT_FOUND.into_response(),
        }
    };
    let router =
        Router::new().route("/v2/", get(challenge)).route("/v2/probe/{kind}/{name}", get(serve));
    Mock::start(router.route("/token", get(async || r#"{"token": "granted"}"#)))
}

#[test]
fn a_registry_that_hands_out_tokens_is_pulled_from() {
    let (project, wasm) = (logged_out(), probe_wasm("probe"));
    let manifest = artifact(&[layer("handler.wasm", &wasm), layer("manifest.yaml", MANIFEST)]);
    let pinned = digest(&manifest);
    let registry = registry(manifest, &[(&wasm, &wasm), (MANIFEST, MANIFEST)]);

    let wrong =
        project.cli(["deploy", &format!("oci://{}/probe@{}", registry.address, digest(b""))]);
    assert_contains(wrong.exits(1).stderr, &format!("sent {pinned} in its place"));
    assert_contains(
        project.cli(["deploy", &format!("oci://{}/probe:1", registry.address)]).ok().stderr,
        &pinned,
    );
    project.cli(["call", "probe"]).ok();
}

#[test]
fn a_faulty_artifact_is_refused_and_nothing_is_stored() {
    let project = logged_out();
    let good = || layer("manifest.yaml", MANIFEST);
    let with = |key: &str, value: Value| {
        let mut layer = good();
        layer[key] = value;
        artifact(&[layer])
    };
    let large = |n: u32| {
        let mut layer = layer(&n.to_string(), b"");
        layer["size"] = (100 << 20).into();
        layer
    };
    let many: Vec<_> = (0..2000).map(|n| layer(&n.to_string(), b"")).chain([good()]).collect();
    let altered = MANIFEST.to_ascii_uppercase();
    for (manifest, sent, expected) in [
        (artifact(&[good()]), &altered[..], "digest"),
        (artifact(&[good()]), ENDLESS, "not the size"),
        (with("size", 999.into()), MANIFEST, "not the size"),
        (with("size", (-1).into()), MANIFEST, "larger than 128MiB"),
        (with("size", (1_u64 << 40).into()), MANIFEST, "larger than 128MiB"),
        (with("digest", "../../token".into()), MANIFEST, "64 hex digits"),
        (artifact(&[good(), large(1), large(2), large(3)]), MANIFEST, "256MiB in all"),
        (artifact(&many), MANIFEST, "more than 2000 files"),
        (artifact(&[good(), good()]), MANIFEST, "twice"),
        (
            artifact(&[good(), layer("../outside", MANIFEST)]),
            MANIFEST,
            "outside the skill's folder",
        ),
        (artifact(&[good(), layer("/outside", MANIFEST)]), MANIFEST, "outside the skill's folder"),
        (artifact(&[layer("tool.wasm", MANIFEST)]), MANIFEST, "skillhost new NAME --from"),
        (artifact(&[]), MANIFEST, "not a skill"),
        (br#"{"schemaVersion": 2, "manifests": []}"#.into(), MANIFEST, "list of artifacts"),
        (b"<html>".into(), MANIFEST, "not an OCI manifest"),
        (ENDLESS.into(), MANIFEST, "larger than 4MiB"),
    ] {
        let registry = registry(manifest, &[(MANIFEST, sent)]);
        let ran = project.cli(["deploy", &format!("oci://{}/probe:1", registry.address)]).exits(1);
        assert_contains(ran.stderr, expected);
        assert!(!project.path(".skillhost").exists());
    }
}
