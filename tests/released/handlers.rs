//! Handlers that were built for release 1. The files in `handlers/` are never rebuilt.

use axum::routing::post;
use serde_json::json;
use sha2::{Digest, Sha256};
use skillhost::{Call, ErrorKind};

use crate::harness::{Expect, Mock, Project, steps};

const PROBE: &[u8] = include_bytes!("handlers/probe.wasm");
pub const COMMAND: &[u8] = include_bytes!("handlers/probe-command.wasm");
const FOREIGN: &[u8] = include_bytes!("handlers/foreign.wasm");

/// Release 1's probe, built for `name`.
pub fn probe(name: &str) -> Vec<u8> {
    let mut wasm = PROBE.to_vec();
    let at = memchr::memmem::find(&wasm, b"PROBE_NAME_MARKER").unwrap();
    wasm[at..at + 64].copy_from_slice(format!("{name:64}").as_bytes());
    wasm
}

pub fn manifest(name: &str, rest: &str) -> String {
    format!("name: {name}\ndescription: Does what its steps say.\n{rest}")
}

fn echoing_server() -> Mock {
    Mock::start(axum::Router::new().route("/", post(async |body: String| body)))
}

#[test]
fn the_files_are_those_of_release_1() {
    let digest = Sha256::digest([PROBE, COMMAND, FOREIGN].concat());
    assert_eq!(
        hex::encode(digest),
        "918b91fc176f96511d150cd8c177705d9d2bd5a110deea3622c22a5d677ac309"
    );
}

#[tokio::test]
async fn the_skill_world_has_its_context_http_state_and_nested_calls() {
    let (project, server) = (Project::new(), echoing_server());
    let rest =
        format!("permissions: {{network: ['{}'], state: true, skills: [child]}}", server.url);
    project.skill(&manifest("probe", &rest), probe("probe"));
    project.skill(&manifest("child", ""), probe("child"));
    let host = project.trusting_host().await;
    // Or compiling the child would come out of its parent's time.
    host.call(Call::new("child", json!({}))).await.succeeds();
    let call = |step| steps("probe", json!([step])).user("ada").conversation("chat").trace_id("t");

    let outcome = host.call(call(json!({"op": "context"}))).await;
    let context = json!({
        "call_id": outcome.call_id, "trace_id": "t", "actor": "application", "user": "ada",
        "conversation": "chat",
    });
    assert_eq!(outcome.succeeds(), context);

    for op in ["http", "wasi_http"] {
        let step = json!({"op": op, "method": "POST", "url": server.url, "body": "hello"});
        let response = host.call(call(step)).await.succeeds();
        assert_eq!([&response["status"], &response["body"]], [&json!(200), &json!("hello")]);
        assert_eq!(response["headers"]["content-length"], "5");
    }

    let nested = json!({
        "op": "call", "skill": "child", "arguments": {"n": 1}, "reason": "to see", "max_depth": 1,
        "expected_schema": {"type": "object"}, "idempotency_key": "k",
    });
    for (step, value) in [
        (json!({"op": "log", "level": "warn", "message": "hello"}), json!(null)),
        (json!({"op": "progress", "done": 1, "total": 2, "message": "half"}), json!(null)),
        (json!({"op": "state_set", "key": "a", "value": "1"}), json!(null)),
        (json!({"op": "state_swap", "key": "a", "old": "1", "new": "2"}), json!(true)),
        (json!({"op": "state_get", "key": "a"}), json!("2")),
        (json!({"op": "state_get", "key": "a", "scope": "user"}), json!(null)),
        (json!({"op": "state_keys"}), json!(["a"])),
        (json!({"op": "state_delete", "key": "a"}), json!(null)),
        (json!({"op": "state_keys"}), json!([])),
        (nested, json!({"n": 1})),
    ] {
        assert_eq!(host.call(call(step.clone())).await.succeeds(), value, "{step}");
    }

    let fail = json!({"op": "fail", "message": "no"});
    for (step, kind) in [
        (json!({"op": "http", "url": "not a URL"}), "invalid_request"),
        (json!({"op": "call", "skill": "child", "arguments": {"steps": [fail]}}), "skill_error"),
        (
            json!({"op": "call", "skill": "child", "expected_schema": {"type": "array"}}),
            "invalid_output",
        ),
    ] {
        assert_eq!(host.call(call(step)).await.succeeds()["error"], kind);
    }
    assert_eq!(host.call(call(fail)).await.fails_with(ErrorKind::SkillError).message, "no");
    host.call(call(json!({"op": "internal"}))).await.fails_with(ErrorKind::Crashed);
}

#[tokio::test]
async fn a_wasi_command_has_its_streams_files_variables_and_http() {
    let (mut project, server) = (Project::new(), echoing_server());
    let rest = format!(
        "permissions: {{network: ['{}'], environment: [REGION], filesystem: [{{write: out, as: /out}}]}}",
        server.url
    );
    project.env("REGION", "eu").write("out/.keep", "").skill(&manifest("command", &rest), COMMAND);
    let host = project.trusting_host().await;

    let work = json!([
        {"op": "write", "path": "/out/region", "text": "<env:REGION>"},
        {"op": "wasi_http", "method": "POST", "url": server.url, "body": "hello"},
    ]);
    assert_eq!(host.call(steps("command", work)).await.succeeds()["body"], "hello");
    assert_eq!(project.read("out/region"), "eu");
    let fail = steps("command", json!([{"op": "fail", "message": "no"}]));
    assert_eq!(host.call(fail).await.fails_with(ErrorKind::SkillError).message, "no");
}

#[tokio::test]
async fn a_foreign_export_keeps_the_json_of_its_values() {
    let project = Project::new();
    for export in ["mirror", "divide"] {
        let rest = format!("handler: {{file: handler.wasm, export: {export}}}");
        project.skill(&manifest(export, &rest), FOREIGN);
    }
    let host = project.host().await;

    let value = json!({
        "yes": true, "small": 255, "signed": -128, "big": u64::MAX, "ratio": 0.5, "letter": "退",
        "bytes": [0, 255], "pair": ["a", -1], "colour": "dark-green", "style": ["strike-through"],
        "shape": {"path": [{"x": 1, "y": -2, "display-name": "start"}]},
        "maybe": {"some": 7}, "outcome": {"err": "no"},
    });
    assert_eq!(host.call(Call::new("mirror", json!({"value": value}))).await.succeeds(), value);
    let divide = |by: u8| host.call(Call::new("divide", json!({"dividend": 1, "divisor": by})));
    assert_eq!(divide(4).await.succeeds(), 0.25);
    divide(0).await.fails_with(ErrorKind::SkillError);
}
