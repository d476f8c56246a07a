use std::collections::HashMap;
use std::sync::Arc;

use axum::Router;
use axum::body::Bytes;
use axum::extract::Query;
use axum::http::header::{AUTHORIZATION, CONTENT_ENCODING, CONTENT_TYPE, LOCATION};
use axum::http::{HeaderMap, Method, StatusCode};
use axum::routing::{any, get};
use serde_json::json;
use tokio::sync::Barrier;

use super::start;
use crate::harness::{Mock, assert_contains};

/// What release 1 made of the template.
const RELEASE_1_BYTES: u64 = 4_634_504;

#[test]
#[ignore = "external: needs Node.js"]
fn the_web_platform_works_and_replays() {
    let [server, other] = [(); 2].map(|()| Mock::start(routes()));
    let project = start("platform", "platform", "");
    let origins = format!("network: [{}, {}, ", server.url, other.url);
    project.edit("skills/platform/manifest.yaml", "network: [", &origins).shipped("calculator");
    project.build("platform");
    project.cli(["test", "skills/platform", "--trust"]).ok();

    let mut decompressed = vec!["Hello, compressed world! é"; 7];
    decompressed.push("outcome_unknown");
    let cases = [
        ("overlap", json!([200, 200, 200])),
        ("time_out", json!(["TimeoutError", 200])),
        ("race", json!("timer")),
        ("poll", json!(200)),
        ("decompress", json!(decompressed)),
        ("form", json!(["é", "退款.bin", "a/b", [0, 13, 10, 255]])),
        ("forward", json!(["GET key ", "POST key paid", "POST - paid", "permission_denied"])),
    ];
    for (op, expected) in &cases {
        let arguments = json!({"op": op, "url": server.url, "to": other.url}).to_string();
        let called =
            project.cli(["call", "platform", &arguments, "--trust", "--json"]).run().json();
        assert_eq!(&called["result"], expected, "{op}: {called}");
        if *op == "race" {
            let trace = project.cli(["trace", called["trace_id"].as_str().unwrap(), "--json"]).ok();
            assert_contains(trace.json()[0]["logs"].to_string(), "was given up");
        }
    }
    drop((server, other));
    let replayed = project.cli(["replay", "platform", "--trust", "--json"]).ok().json();
    assert_eq!(replayed["same"], cases.len(), "{replayed}");

    let plain = "export const run = (_, { name }) => ({ greeting: `Hello, ${name}!` });";
    project.write("skills/platform/handler.ts", plain).build("platform");
    assert!(
        project.path("skills/platform/handler.wasm").metadata().unwrap().len() < RELEASE_1_BYTES
    );
}

fn routes() -> Router {
    // It answers none of three requests until all are there.
    let barrier = Arc::new(Barrier::new(3));
    let meet = move || async move { _ = barrier.wait().await };
    let echo = async |sent: HeaderMap, body: Bytes| {
        let mut headers = HeaderMap::new();
        headers.extend(sent.get(CONTENT_TYPE).map(|it| (CONTENT_TYPE, it.clone())));
        headers.extend(sent.get("coding").map(|it| (CONTENT_ENCODING, it.clone())));
        (headers, body)
    };
    let redirect = async |Query(query): Query<HashMap<String, String>>| {
        (query["status"].parse::<StatusCode>().unwrap(), [(LOCATION, query["to"].clone())])
    };
    let seen = async |method: Method, headers: HeaderMap, body: String| {
        let key = headers.get(AUTHORIZATION).map_or("-", |it| it.to_str().unwrap());
        format!("{method} {key} {body}")
    };
    Router::new()
        .route("/meet", get(meet))
        .route("/never", get(std::future::pending::<()>))
        .route("/echo", any(echo))
        .route("/redirect", any(redirect))
        .route("/seen", any(seen))
}
