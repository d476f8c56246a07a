//! Metrics, logs and trace context.

use axum::Router;
use axum::http::HeaderMap;
use axum::routing::get;
use serde_json::{Value, json};

use super::{BOT, Server, steps, with_probe, with_tokens};
use crate::harness::{Mock, assert_contains};

#[tokio::test]
async fn metrics_count_calls_by_skill_version_and_outcome() {
    let project = with_probe("version: 1.2.0");
    let server = Server::start(&project);
    let failing = steps(json!([{"op": "fail", "message": "No."}]));
    for (skill, body) in [("probe", json!({})), ("probe", json!({})), ("probe", failing)] {
        server.call(skill, body).await.ok();
    }
    for invented in ["invented", "invented@1.0.0"] {
        server.call(invented, json!({})).await.has(404);
    }
    server.call("probe@9.0.0", json!({"actor": "human"})).await.has(404);
    server.get("/invented").await.has(404);

    let metrics = server.get("/metrics").await.text;
    for line in [
        r#"calls_total{skill="probe",version="1.2.0",outcome="ok"} 2"#,
        r#"calls_total{skill="probe",version="1.2.0",outcome="skill_error"} 1"#,
        r#"calls_total{skill="",version="",outcome="unknown_skill"} 2"#,
        r#"calls_total{skill="probe",version="",outcome="unknown_skill"} 1"#,
        r#"call_duration_seconds_count{skill="probe",version="1.2.0"} 3"#,
        r#"http_responses_total{route="/v1/skills/{name}/call",status="404"} 3"#,
        r#"calls_total{skill="probe",version="1.2.0",outcome="crashed"} 0"#,
        r#"calls_total{skill="probe",version="",outcome="unavailable"} 0"#,
        "store_up 1",
        "journal_lost_rows_total 0",
        "skills 1",
    ] {
        assert_contains(&metrics, &format!("\nskillhost_{line}\n"));
    }
    assert_contains(&metrics, "\nskillhost_store_size_bytes ");
    assert!(!metrics.contains("invented"), "{metrics}");
}

#[tokio::test]
async fn json_logs_have_a_line_for_each_call_and_nothing_confidential() {
    let schema =
        "parameters: {type: object, properties: {card: {type: string, x-sensitive: true}}}";
    let project = with_tokens(with_probe(schema));
    let mut server = Server::with(&project, &["--log-format", "json", "--log-level", "debug"]);
    let mut body = steps(json!([{"op": "log", "message": "two\nlines <arg:card>"}]));
    body["arguments"]["card"] = json!("4111-1111");
    let call = server.call("probe", body).token(BOT).await.ok();
    server.stop().await;

    let log = server.stderr();
    let lines: Vec<Value> =
        log.lines().map(|line| serde_json::from_str(line).expect(line)).collect();
    let line = lines.iter().find(|line| line["message"] == "call").expect(&log);
    assert_eq!([&line["call_id"], &line["trace_id"]], [&call["call_id"], &call["trace_id"]]);
    assert_eq!([&line["level"], &line["skill"], &line["outcome"]], ["INFO", "probe", "ok"]);
    assert_contains(&log, r"two\nlines");
    assert!(!log.contains("4111") && !log.contains(BOT), "{log}");
}

#[tokio::test]
async fn traceparent_names_the_trace_and_is_passed_on() {
    let echo = async |headers: HeaderMap| {
        headers.get("traceparent").map_or("none", |value| value.to_str().unwrap()).to_owned()
    };
    let backend = Mock::start(Router::new().route("/", get(echo)));
    let project = with_probe(&format!("permissions: {{network: ['{}']}}", backend.url));
    let server = Server::with(&project, &["--trust"]);
    let trace = "1a".repeat(16);
    let header = format!("00-{trace}-{}-01", "2b".repeat(8));
    for op in ["http", "wasi_http"] {
        let request = || server.call("probe", steps(json!([{"op": op, "url": backend.url}])));
        let call = request().header("traceparent", &header).await.ok();
        assert_eq!(call["trace_id"], trace);
        let span = &call["call_id"].as_str().unwrap()[16..];
        assert_eq!(call["result"]["body"], format!("00-{trace}-{span}-01"));

        let call = request().header("traceparent", &header.to_uppercase()).await.ok();
        assert_ne!(call["trace_id"], trace);
        assert_eq!(call["result"]["body"], "none");
    }
}
