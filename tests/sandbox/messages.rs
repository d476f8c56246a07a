//! The two imports through which a preview 1 module reaches the host's services.

use axum::Router;
use axum::body::Bytes;
use axum::response::Redirect;
use axum::routing::{get, post};
use serde_json::{Value, json};
use skillhost::{Call, ErrorKind};

use super::{component, manifest};
use crate::harness::{Expect, Mock, Project, assert_contains};

/// A command with no allocator, whose `_start` is `code`. `$relay` sends a request, and prints its
/// reply.
fn module(data: &str, code: &str) -> Vec<u8> {
    component(&format!(
        r#"(module
            (import "skillhost" "send" (func $send (param i32 i32 i32 i32) (result i32)))
            (import "skillhost" "receive" (func $receive (param i32)))
            (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
            (memory (export "memory") 1)
            (data (i32.const 64) "[,]")
            {data}
            (func $print (param i32 i32)
                (i32.store (i32.const 16) (local.get 0))
                (i32.store (i32.const 20) (local.get 1))
                (drop (call $write (i32.const 1) (i32.const 16) (i32.const 1) (i32.const 24))))
            (func $relay (param i32 i32 i32 i32) (local $size i32)
                (local.set $size (call $send (local.get 0) (local.get 1) (local.get 2) (local.get 3)))
                (call $receive (i32.const 32769))
                (call $print (i32.const 32769) (local.get $size)))
            (func (export "_start") {code}))"#
    ))
}

/// A command whose result lists the replies to requests, each with its body. A reply's body is
/// printed right after its JSON, so a server that answers `,1` adds an item to the list.
fn asking(requests: &[(String, &str)]) -> Vec<u8> {
    let (mut data, mut code, mut at) = (String::new(), String::new(), 128);
    for (index, (json, body)) in requests.iter().enumerate() {
        let bytes: String =
            json.bytes().chain(body.bytes()).map(|it| format!("\\{it:02x}")).collect();
        data += &format!(r#"(data (i32.const {at}) "{bytes}")"#);
        // An empty body needs no address within the memory.
        let body_at = if body.is_empty() { u32::MAX as usize } else { at + json.len() };
        code += &format!("(call $print (i32.const {}) (i32.const 1))", 64 + index.min(1));
        let arguments = [at, json.len(), body_at, body.len()].map(|it| format!("(i32.const {it})"));
        code += &format!("(call $relay {})", arguments.concat());
        at += json.len() + body.len();
    }
    module(&data, &format!("{code} (call $print (i32.const 66) (i32.const 1))"))
}

async fn replies(permissions: &str, requests: &[(String, &str)]) -> Value {
    let project = Project::new();
    project.skill(&manifest("asks", permissions), asking(requests)).probe("probe", "");
    project.trusting_host().await.call(Call::new("asks", json!({})).user("ada")).await.succeeds()
}

fn bare(request: Value) -> (String, &'static str) {
    (request.to_string(), "")
}

#[tokio::test]
async fn a_module_has_the_caller_state_and_other_skills() {
    let key = |more: Value| {
        let mut fields = json!({"scope": "user", "key": "退"});
        fields.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        fields
    };
    let (requests, expected): (Vec<_>, Vec<_>) = [
        (json!({"log": {"level": "warn", "message": "m"}}), json!(null)),
        (json!({"progress": {"done": 1}}), json!(null)),
        (json!({"state.set": key(json!({"value": "a\n"}))}), json!(null)),
        (json!({"state.swap": key(json!({"new": "b"}))}), json!(false)),
        (json!({"state.swap": key(json!({"old": "a\n", "new": "b"}))}), json!(true)),
        (json!({"state.get": key(json!({}))}), json!("b")),
        (json!({"state.keys": {"scope": "user"}}), json!(["退"])),
        (json!({"state.keys": {"scope": "skill"}}), json!([])),
        (json!({"state.delete": key(json!({}))}), json!(null)),
        (json!({"state.get": key(json!({}))}), json!(null)),
        (json!({"call": {"name": "probe", "arguments": {"n": u64::MAX}}}), json!({"n": u64::MAX})),
    ]
    .into_iter()
    .map(|(request, value)| (bare(request), json!({"ok": value})))
    .unzip();
    let requests = [vec![bare(json!({"context": {}}))], requests].concat();
    let replies = replies("permissions: {state: true, skills: [probe]}", &requests).await;
    assert_eq!([&replies[0]["ok"]["user"], &replies[0]["ok"]["tool"]], ["ada", "asks"]);
    assert_eq!(replies.as_array().unwrap()[1..], expected);
}

#[tokio::test]
async fn requests_have_bodies_and_can_overlap() {
    let router = Router::new()
        .route("/moved", post(async || Redirect::temporary("/echo")))
        .route("/echo", post(async |body: Bytes| body))
        .route("/never", get(std::future::pending::<()>));
    let mock = Mock::start(router);
    let (moved, never) = (format!("{}/moved", mock.url), format!("{}/never", mock.url));
    let requests = [
        (json!({"http": {"method": "POST", "url": moved}}).to_string(), ",\n\"one\""),
        bare(json!({"http": {"method": "POST", "url": moved, "follow_redirects": false}})),
        bare(json!({"http.start": {"method": "GET", "url": never}})),
        (json!({"http.start": {"method": "POST", "url": moved}}).to_string(), ",\"two\""),
        bare(json!({"http.next": {}})),
        bare(json!({"http.next": {"patience_ns": 1000}})),
        bare(json!({"http.cancel": {"number": 1}})),
        bare(json!({"http.next": {}})),
    ];
    let replies = replies(&format!("permissions: {{network: ['{}']}}", mock.url), &requests).await;
    let at = |pointer| replies.pointer(pointer).unwrap_or_else(|| panic!("{replies}"));
    let statuses = ["/0/ok/status", "/2/ok/status", "/5/ok/reply/ok/status"].map(at);
    assert_eq!(statuses, [200, 307, 200]);
    assert_eq!(["/1", "/6"].map(at), ["one", "two"]);
    assert_eq!(["/3/ok", "/4/ok", "/5/ok/number"].map(at), [1, 2, 2]);
    assert_eq!(["/7/ok", "/8/ok", "/9/ok"].map(at), [&Value::Null; 3]);
}

#[tokio::test]
async fn a_request_that_is_faulty_or_not_permitted_gets_an_error() {
    let mock = Mock::start(Router::new());
    let http = json!({"http": {"method": "GET", "url": mock.url}}).to_string();
    let cases = [
        (&*http, "", "permission_denied", ""),
        (r#"{"state.get": {"scope": "skill", "key": "a"}}"#, "", "permission_denied", ""),
        (r#"{"call": {"name": "probe", "arguments": {}}}"#, "", "not_eligible", ""),
        ("", "", "invalid_request", "EOF"),
        (r#"{"fetch": {}}"#, "", "invalid_request", "`fetch`, expected one of `context`"),
        (r#"{"http": {"method": "GET"}}"#, "", "invalid_request", "missing field `url`"),
        (r#"{"progress": {"done": 1, "of": 2}}"#, "", "invalid_request", "unknown field `of`"),
        (r#"{"log": {"level": "stdout", "message": ""}}"#, "", "invalid_request", "`stdout`"),
        (r#"{"context": {}}"#, "body", "invalid_request", "take a body"),
    ];
    let replies = replies("", &cases.map(|(json, body, ..)| (json.to_owned(), body))).await;
    for (index, (json, _, kind, part)) in cases.into_iter().enumerate() {
        assert_eq!(replies[index]["error"]["kind"], kind, "{json}");
        assert_contains(replies[index]["error"]["message"].as_str().unwrap(), part);
    }
}

const CANCEL: &str = r#"(data (i32.const 128) "{\"http.cancel\":{\"number\":1}}")"#;
const SEND: &str = "(drop (call $send (i32.const 128) (i32.const 28) (i32.const 0) (i32.const 0)))";

async fn outcome_of(code: &str) -> skillhost::Outcome {
    let project = Project::new();
    project.skill(&manifest("asks", ""), module(CANCEL, code));
    project.host().await.call(Call::new("asks", json!({}))).await
}

#[tokio::test]
async fn a_reply_changes_no_memory_but_its_buffer() {
    let code = format!(
        "{SEND} (call $receive (i32.const 0))
        {SEND} (call $receive (i32.const 1000))
        (call $print (i32.const 0) (i32.const 12))"
    );
    assert_eq!(outcome_of(&code).await.succeeds(), json!({"ok": null}));
}

#[tokio::test]
async fn a_misused_import_traps_with_the_cause() {
    let receive = "(call $receive (i32.const 1000))";
    for (code, cause) in [
        (format!("{SEND} {receive} {receive}"), "no `send` before it"),
        (format!("{SEND} (call $receive (i32.const -4))"), "beyond end of memory"),
        (SEND.replace("128", "-128"), "out of bounds"),
    ] {
        assert_contains(
            outcome_of(&code).await.fails_with(ErrorKind::Crashed).detail.unwrap(),
            cause,
        );
    }
}

#[tokio::test]
async fn an_import_that_the_host_lacks_is_named() {
    for (import, name) in [(r#""fetch" (func)"#, "fetch"), (r#""receive" (func)"#, "receive")] {
        let project = Project::new();
        let wasm = component(&format!(
            r#"(module (import "skillhost" {import}) (memory (export "memory") 1) (func (export "_start")))"#
        ));
        project.skill(&manifest("asks", ""), wasm);
        let outcome = project.host().await.call(Call::new("asks", json!({}))).await;
        assert_contains(outcome.fails_with(ErrorKind::InvalidHandler).message, name);
    }
}
