//! WASI 0.3, under the same limits and through the same gate.

use std::sync::Arc;

use axum::http::Uri;
use serde_json::{Value, json};
use skillhost::{Call, CallQuery, ErrorKind, Replay};
use tokio::sync::Barrier;

use super::manifest;
use crate::harness::{Expect, Mock, Project, assert_contains};

fn project(rest: &str) -> Project {
    let project = Project::new();
    project.skill(&manifest("tasks", rest), include_bytes!("../guests/concurrent.wasm"));
    project
}

fn call(arguments: Value) -> Call {
    Call::new("tasks", arguments)
}

#[tokio::test]
async fn a_command_has_the_same_contract_beside_one_of_0_2() {
    let mut project = project("");
    let host = project.probe("probe", "").host().await;
    let arguments = json!({"op": "echo", "text": "退款"});
    for skill in ["tasks", "probe"] {
        assert_eq!(host.call(Call::new(skill, arguments.clone())).await.succeeds(), arguments);
    }
    let failed = host.call(call(json!({"op": "fail", "text": "No."}))).await;
    assert_eq!(failed.fails_with(ErrorKind::SkillError).message, "No.");
    host.call(call(json!({"op": "absent"}))).await.fails_with(ErrorKind::Crashed);
    host.call(call(json!({"op": "print", "text": "a line"}))).await.succeeds();
    assert_contains(
        json!(host.calls(CallQuery::new()).await.unwrap()[0])["logs"].to_string(),
        "a line",
    );
    let refused = host.call(call(json!({"op": "socket"}))).await;
    assert_contains(refused.fails_with(ErrorKind::SkillError).message, "AccessDenied");

    // A command compiles in another process, and the second finds its work.
    let cache = project.path("own cache");
    project.env("SKILLHOST_CACHE", cache.to_str().unwrap());
    for _ in 0..2 {
        project.cli(["call", "tasks", "op=echo"]).ok();
    }
}

#[tokio::test]
async fn time_memory_output_and_tasks_are_limited() {
    let hasty = project("limits: {timeout: 100ms}");
    let host = hasty.host().await;
    for op in ["spin", "sleep"] {
        host.call(call(json!({"op": op}))).await.fails_with(ErrorKind::Timeout);
    }
    let project = project("limits: {memory: 32MiB, timeout: 60s}");
    let host = project.host().await;
    assert_eq!(host.call(call(json!({"op": "allocate", "times": 8}))).await.succeeds(), 8 << 20);
    for (op, times, what) in
        [("allocate", 40, "memory"), ("flood", 2, "output"), ("sleep", 20_000, "handles")]
    {
        let stopped = host.call(call(json!({"op": op, "times": times}))).await;
        assert_contains(stopped.fails_with(ErrorKind::ResourceLimit).message, what);
    }
}

#[tokio::test]
async fn requests_overlap_pass_the_gate_and_are_replayed() {
    // It answers only once both requests are there.
    let both = Arc::new(Barrier::new(2));
    let mock = Mock::start(axum::Router::new().fallback(async move |uri: Uri| {
        both.wait().await;
        uri.path().to_owned()
    }));
    let get = json!({"op": "get", "authority": mock.url.trim_start_matches("http://"), "paths": ["/a", "/b"]});

    let closed = project("");
    let denied = closed.trusting_host().await.call(call(get.clone())).await;
    assert_contains(denied.fails_with(ErrorKind::SkillError).message, "HttpRequestDenied");

    let project = project(&format!("permissions: {{network: ['{}']}}", mock.url));
    let host = project.trusting_host().await;
    assert_eq!(host.call(call(get)).await.succeeds(), json!(["/a", "/b"]));
    let ambient = async || host.call(call(json!({"op": "ambient"}))).await.succeeds();
    assert_ne!(ambient().await[2], ambient().await[2]);
    drop(mock);
    let report = json!(host.replay(Replay::new("tasks")).await.unwrap());
    assert_eq!(json!([report["replayed"], report["differences"]]), json!([3, []]));
}

#[tokio::test]
async fn files_have_the_same_guards() {
    let project = project("permissions: {filesystem: [{write: data}]}\nlimits: {timeout: 60s}");
    let host = project.trusting_host().await;
    let ask = async |op, times: u32| {
        host.call(call(json!({"op": op, "path": "f", "text": "ab", "times": times}))).await
    };
    ask("write", 2).await.succeeds();
    ask("append", 1).await.succeeds();
    assert_eq!(ask("read", 1).await.succeeds(), "ababab");
    let rows = json!(host.calls(CallQuery::new()).await.unwrap());
    assert_eq!(json!([rows[0]["effect"], rows[1]["effect"]]), json!(["none", "happened"]));
    // Listings that are left unread count as handles, and as no open files.
    project.write("data/folder/g", "");
    let listed = ask("list", 200).await.succeeds();
    assert_eq!(listed.as_array().unwrap().len(), 2);
    for kind in ["RegularFile", "Directory"] {
        assert_contains(listed.to_string(), kind);
    }
    assert_eq!(ask("hoard", 20).await.succeeds(), 20);
    assert_contains(
        ask("hoard", 100).await.fails_with(ErrorKind::ResourceLimit).message,
        "open files",
    );
    assert_contains(
        ask("fill", 300).await.fails_with(ErrorKind::ResourceLimit).message,
        "wrote more",
    );
    assert_contains(
        ask("symlink", 1).await.fails_with(ErrorKind::SkillError).message,
        "NotPermitted",
    );

    let read_only = self::project("permissions: {filesystem: [{read: data}]}");
    let host = read_only.write("data/f", "kept").trusting_host().await;
    host.call(call(json!({"op": "write", "path": "f", "text": "lost"})))
        .await
        .fails_with(ErrorKind::SkillError);
    assert_eq!(read_only.read("data/f"), "kept");
}
