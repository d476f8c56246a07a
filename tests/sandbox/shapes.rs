//! The contracts of the `skill` world and of WASI commands, and what each guest can see.

use serde_json::json;
use skillhost::{Call, ErrorKind};

use super::{component, manifest, probes, step, value_of};
use crate::harness::{Expect, Project, assert_contains, steps};

#[tokio::test]
async fn both_shapes_give_results_and_failures_alike() {
    let project = probes("");
    let host = project.host().await;
    for skill in ["probe", "command"] {
        let arguments = json!({"text": "退款 \u{0} \"", "big": u64::MAX, "list": [0.1, null]});
        assert_eq!(host.call(Call::new(skill, arguments.clone())).await.succeeds(), arguments);

        let call = async |one| host.call(step(skill, one)).await;
        let failed = call(json!({"op": "fail", "message": "No such order."})).await;
        assert_eq!(failed.fails_with(ErrorKind::SkillError).message, "No such order.");
        let failed = call(json!({"op": "internal", "message": "the cause"})).await;
        assert_contains(failed.fails_with(ErrorKind::Crashed).detail.unwrap(), "the cause");
        for text in ["", "not JSON", "{} {}", &"[".repeat(10_000)] {
            call(json!({"op": "raw", "text": text})).await.fails_with(ErrorKind::InvalidOutput);
        }
    }
}

#[tokio::test]
async fn a_commands_exit_status_decides() {
    let project = probes("");
    let host = project.host().await;
    let exit = async |skill, stdout: &str, code: u8| {
        let print = json!({"op": "print", "to": "stdout", "text": format!("{stdout}\r\n")});
        host.call(steps(skill, json!([print, {"op": "exit", "code": code}]))).await
    };
    assert_eq!(exit("command", r#"{"error": "data"}"#, 0).await.succeeds()["error"], "data");
    exit("command", r#"{"error": "No."}"#, 3).await.fails_with(ErrorKind::SkillError);
    exit("command", r#"{"result": 1}"#, 3).await.fails_with(ErrorKind::Crashed);
    exit("probe", "1", 0).await.fails_with(ErrorKind::Crashed);
}

#[tokio::test]
async fn a_preview_1_module_is_a_command() {
    let cat = component(
        r#"(module
            (import "wasi_snapshot_preview1" "fd_read" (func $read (param i32 i32 i32 i32) (result i32)))
            (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
            (memory (export "memory") 1)
            (data (i32.const 0) "\10\00\00\00\00\04\00\00")
            (func (export "_start")
                (drop (call $read (i32.const 0) (i32.const 0) (i32.const 1) (i32.const 4)))
                (drop (call $write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 8)))))"#,
    );
    let project = Project::new();
    project.skill(&manifest("cat", ""), cat);
    let outcome = project.host().await.call(Call::new("cat", json!({"name": "Ada"}))).await;
    assert_eq!(outcome.succeeds(), json!({"name": "Ada"}));
}

#[tokio::test]
async fn every_call_has_a_fresh_instance_and_fresh_randomness() {
    let project = probes("");
    let host = project.host().await;
    assert_eq!(value_of(&host, json!({"op": "instance", "times": 2})).await, 2);
    assert_eq!(value_of(&host, json!({"op": "instance"})).await, 1);
    let random = async || value_of(&host, json!({"op": "random"})).await;
    assert_ne!(random().await, random().await);
}

#[tokio::test]
async fn the_clocks_are_real() {
    let project = probes("");
    let now = || std::time::UNIX_EPOCH.elapsed().unwrap().as_millis() as u64;
    let before = now();
    let clock = json!([{"op": "sleep", "ms": 20}, {"op": "clock"}]);
    let clock = project.host().await.call(steps("probe", clock)).await.succeeds();
    assert!((before..=now()).contains(&clock["wall_ms"].as_u64().unwrap()));
    assert!(clock["monotonic_ns"].as_u64().unwrap() >= 20_000_000);
}

#[tokio::test]
async fn a_guest_sees_only_the_variables_that_it_declares() {
    let mut project = probes("permissions: {environment: [REGION]}");
    project.env("REGION", "eu").env("OTHER", "hidden");
    project.config("grants: {probe: {environment: [REGION, OTHER]}}");
    let host = project.host().await;
    assert_eq!(value_of(&host, json!({"op": "env"})).await, json!({"REGION": "eu"}));
}

#[tokio::test]
async fn every_state_operation_reaches_the_store_if_declared() {
    let work = json!({"all": true, "steps": [
        {"op": "state_set", "key": "a", "value": "1"},
        {"op": "state_swap", "key": "a", "old": "0", "new": "2"},
        {"op": "state_swap", "key": "b", "new": "3"},
        {"op": "state_keys", "after": "a"},
        {"op": "state_delete", "key": "b"},
        {"op": "state_get", "key": "b"},
        {"op": "state_get", "key": "a"},
    ]});
    let project = probes("permissions: {state: true}");
    let outcome = project.trusting_host().await.call(Call::new("probe", work.clone())).await;
    assert_eq!(outcome.succeeds(), json!([null, false, true, ["b"], null, null, "1"]));

    let project = probes("");
    let replies = project.trusting_host().await.call(Call::new("probe", work)).await.succeeds();
    assert!(replies.as_array().unwrap().iter().all(|reply| reply["error"] == "permission_denied"));
}
