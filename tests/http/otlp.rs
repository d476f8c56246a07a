//! Spans, as a collector receives them.

use std::sync::Arc;

use axum::routing::post;
use axum::{Json, Router};
use parking_lot::Mutex;
use serde_json::json;

use super::{Server, steps, with_probe};
use crate::harness::{Mock, eventually};

/// A field of a protobuf `Span` that holds an id.
fn field(number: u8, id: &str) -> Vec<u8> {
    [vec![number << 3 | 2, id.len() as u8 / 2], hex::decode(id).unwrap()].concat()
}

#[tokio::test]
async fn nested_calls_become_spans_of_the_callers_trace() {
    let received = Arc::new(Mutex::new(Vec::new()));
    let sink = received.clone();
    let collect = async move |body: bytes::Bytes| sink.lock().extend(body);
    let collector = Mock::start(Router::new().route("/v1/traces", post(collect)));
    let has = |bytes: &[u8]| memchr::memmem::find(&received.lock(), bytes).is_some();

    let mut project = with_probe("permissions: {skills: [child]}");
    project.env("OTEL_EXPORTER_OTLP_ENDPOINT", &collector.url).probe("child", "");
    let mut server = Server::with(&project, &["--trust"]);
    let (trace, unsampled, parent) = ("1a".repeat(16), "3c".repeat(16), "2b".repeat(8));
    let inner = json!({"steps": [{"op": "context"}], "note": "private"});
    let body = steps(json!([{"op": "call", "skill": "child", "arguments": inner}]));
    let call = |header: String| server.call("probe", body.clone()).header("traceparent", &header);
    call(format!("00-{unsampled}-{parent}-00")).await.ok();
    let outcome = call(format!("00-{trace}-{parent}-01")).await.ok();

    let [root, child] =
        [&outcome, &outcome["result"]].map(|it| &it["call_id"].as_str().unwrap()[16..]);
    let span = |id, parent| [field(1, &trace), field(2, id), field(4, parent)].concat();
    eventually("both spans came", async || has(&span(root, &parent)) && has(&span(child, root)))
        .await;
    assert!(has(b"execute_tool child") && has(b"skillhost"));
    assert!(!has(b"private") && !has(&field(1, &unsampled)));

    server.call("probe", steps(json!([{"op": "fail", "message": "No."}]))).await.ok();
    server.stop().await;
    assert!(has(b"skill_error"), "the last span is sent before the exit");
}

#[tokio::test]
async fn a_collector_that_never_answers_holds_up_neither_calls_nor_the_exit() {
    let collector = Mock::start(Router::new().fallback(std::future::pending::<Json<()>>));
    let mut project = with_probe("");
    let mut server = Server::start(project.env("OTEL_EXPORTER_OTLP_ENDPOINT", &collector.url));
    for _ in 0..3 {
        assert_eq!(server.call("probe", json!({})).await.ok()["ok"], true);
    }
    server.stop().await;
}
