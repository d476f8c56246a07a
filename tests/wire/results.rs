//! A result's numbers are exact, or the result is refused.

use axum::{Json, Router};
use serde_json::{Value, json};
use skillhost::{Call, ErrorKind, Outcome};

use crate::harness::{Expect, Mock, Project, assert_contains, steps};
use crate::remote::service::Service;

#[track_caller]
fn check(outcome: Outcome, expected: Option<&Value>) {
    match expected {
        Some(expected) => assert_eq!(outcome.succeeds(), *expected),
        None => assert_contains(outcome.fails_with(ErrorKind::InvalidOutput).message, "rounded"),
    }
}

#[tokio::test]
async fn of_a_guest_a_service_and_an_mcp_server() {
    let (service, project) = (Service::start(), Project::new());
    let (url, network) =
        (service.url(), format!("permissions: {{network: ['{}']}}", service.url()));
    project.probe("probe", "").remote("plain", &format!("handler: {{http: '{url}'}}\n{network}"));
    let answer = async |Json(request): Json<Value>| {
        let result = request["params"]["arguments"]["result"].as_str().unwrap();
        format!(r#"{{"jsonrpc": "2.0", "id": {}, "result": {result}}}"#, request["id"])
    };
    let peer = Mock::start(Router::new().fallback(answer));
    let url = &peer.url;
    project
        .remote("peer", &format!("handler: {{mcp: '{url}'}}\npermissions: {{network: ['{url}']}}"));
    let host = project.trusting_host().await;

    for (text, expected) in [
        (r#"{"n": 18446744073709551615}"#, Some(json!({"n": u64::MAX}))),
        (r#"{"n": 0.30000000000000004}"#, Some(json!({"n": 0.1 + 0.2}))),
        (r#"{"n": 30000000000000000007}"#, None),
        (r#"{"n": [1234567890123456.78]}"#, None),
        (r#"{"cut": "ab\ud83d"}"#, Some(json!({"cut": "ab\u{fffd}"}))),
    ] {
        let structured = format!(r#"{{"content": [], "structuredContent": {text}}}"#);
        for call in [
            steps("probe", json!([{"op": "raw", "text": text}])),
            Call::new("plain", json!({"status": 200, "text": text})),
            Call::new("peer", json!({"result": structured})),
        ] {
            check(host.call(call).await, expected.as_ref());
        }
    }

    let text = r#"{"n": 30000000000000000007}"#;
    let result = json!({"content": [{"type": "text", "text": text}]}).to_string();
    check(host.call(Call::new("peer", json!({"result": result}))).await, Some(&text.into()));
}
