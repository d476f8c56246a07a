//! A guest that misbehaves ends in the right error, and the next call is healthy.

use std::time::Duration;

use serde_json::{Value, json};
use skillhost::{Call, ErrorKind, Failure, Host};

use super::{component, manifest, probes, step, value_of};
use crate::harness::{Expect, Project, assert_contains, eventually, steps};

/// Both shapes fail alike. Returns the failure of the `skill` world.
async fn stops(host: &Host, one: Value, kind: ErrorKind, saying: &str) -> Failure {
    let mut last = None;
    for skill in ["command", "probe"] {
        let failure = host.call(step(skill, one.clone())).await.fails_with(kind);
        assert_contains(&failure.message, saying);
        assert!(!failure.message.contains("wasm"), "a model gets no backtrace: {failure:?}");
        let healthy = async || host.call(step(skill, json!({"op": "instance"}))).await.result;
        eventually("a call succeeds", async || healthy().await == Ok(json!(1))).await;
        last = Some(failure);
    }
    last.unwrap()
}

#[tokio::test]
async fn spinning_and_sleeping_time_out() {
    let project = probes("limits: {timeout: 500ms}");
    let host = project.host().await;
    stops(&host, json!({"op": "spin"}), ErrorKind::Timeout, "500ms").await;
    stops(&host, json!({"op": "sleep", "ms": 3_600_000}), ErrorKind::Timeout, "500ms").await;
}

#[tokio::test]
async fn long_work_within_the_timeout_succeeds() {
    let project = probes("limits: {timeout: 60s}");
    let work = json!([{"op": "spin", "ms": 50}, {"op": "sleep", "ms": 50}, {"op": "instance"}]);
    assert_eq!(project.host().await.call(steps("probe", work)).await.succeeds(), 1);
}

#[tokio::test]
async fn spinning_while_being_instantiated_times_out() {
    let wasm = component(
        r#"(component
            (core module $m (func $spin (loop br 0)) (start $spin) (func (export "f")))
            (core instance $i (instantiate $m))
            (func (export "f") (canon lift (core func $i "f"))))"#,
    );
    let project = Project::new();
    let rest = "handler: {file: handler.wasm, export: f}\nlimits: {timeout: 100ms}";
    project.skill(&manifest("slow", rest), wasm);
    project.host().await.call(Call::new("slow", json!({}))).await.fails_with(ErrorKind::Timeout);
}

#[tokio::test]
async fn spinning_guests_neither_block_a_single_thread_nor_outlive_their_callers() {
    let project = probes(
        "limits: {timeout: 60s}\nresources: ['{key}']\nparameters: {type: object, properties: {key: {type: integer}}, required: [key]}",
    );
    let host = project.host().await;
    let call = |key: u32, op: &str| Call::new("probe", json!({"key": key, "steps": [{"op": op}]}));
    host.call(call(0, "instance")).await.succeeds();

    let spinners = futures::future::join_all((1..4).map(|key| host.call(call(key, "spin"))));
    let small = async {
        tokio::time::sleep(Duration::from_millis(100)).await;
        host.call(call(0, "instance")).await
    };
    tokio::select! {
        outcomes = spinners => panic!("the spinners ended first: {outcomes:?}"),
        outcome = small => outcome.succeeds(),
    };
    // A guest's lock comes free only when it has stopped.
    for key in 1..4 {
        host.call(call(key, "instance")).await.succeeds();
    }
}

#[tokio::test]
async fn memory_is_limited() {
    let project = probes("limits: {memory: 16MiB}");
    let host = project.host().await;
    assert_eq!(value_of(&host, json!({"op": "allocate", "mib": 8})).await, 8);
    stops(&host, json!({"op": "allocate", "mib": 17}), ErrorKind::ResourceLimit, "16MiB").await;
}

#[tokio::test]
async fn all_memories_and_tables_share_one_limit() {
    let project = Project::new();
    let rest = "handler: {file: handler.wasm, export: f}\nlimits: {memory: 1MiB}";
    let skills = [
        ("one", "(memory 10)"),
        ("two", "(memory 10) (memory 10)"),
        ("table", "(memory 10) (table 100000 funcref)"),
    ];
    for (name, parts) in skills {
        let text = format!(
            r#"(component
                (core module $m {parts} (func (export "f")))
                (core instance $i (instantiate $m))
                (func (export "f") (canon lift (core func $i "f"))))"#
        );
        project.skill(&manifest(name, rest), component(&text));
    }
    let host = project.host().await;
    host.call(Call::new("one", json!({}))).await.succeeds();
    host.call(Call::new("two", json!({}))).await.fails_with(ErrorKind::ResourceLimit);
    host.call(Call::new("table", json!({}))).await.fails_with(ErrorKind::ResourceLimit);
}

#[tokio::test]
async fn recursion_hoarding_and_huge_asks_are_limited() {
    let project = probes("");
    let host = project.host().await;
    stops(&host, json!({"op": "recurse"}), ErrorKind::ResourceLimit, "stack").await;
    stops(&host, json!({"op": "hoard"}), ErrorKind::ResourceLimit, "handles").await;
    let random = json!({"op": "random", "bytes": 1u64 << 32});
    stops(&host, random, ErrorKind::ResourceLimit, "at once").await;
    assert_eq!(value_of(&host, json!({"op": "hoard", "count": 500})).await, 500);
}

#[tokio::test]
async fn what_a_guest_has_the_host_hold_is_limited() {
    let own_handles = r#"(component
        (type $r (resource (rep i32)))
        (core func $new (canon resource.new $r))
        (core module $m
            (import "" "new" (func $new (param i32) (result i32)))
            (func (export "f") (loop (drop (call $new (i32.const 0))) br 0)))
        (core instance $i (instantiate $m (with "" (instance (export "new" (func $new))))))
        (func (export "f") (canon lift (core func $i "f"))))"#;
    // 8,000 strings, each of them the same 64 KB.
    let aliased_strings = r#"(component
        (core module $m
            (memory (export "memory") 2)
            (func (export "f") (result i32) (local $at i32)
                (loop
                    (local.set $at (i32.add (local.get $at) (i32.const 8)))
                    (i64.store (local.get $at) (i64.const 0x1_0000_0001_0000))
                    (br_if 0 (i32.lt_u (local.get $at) (i32.const 64000))))
                (i64.store (i32.const 0) (i64.const 0x1f40_0000_0008))
                i32.const 0))
        (core instance $i (instantiate $m))
        (func (export "f") (result (list string))
            (canon lift (core func $i "f") (memory (core memory $i "memory")))))"#;
    for (text, saying) in [(own_handles, "handles"), (aliased_strings, "at once")] {
        let project = Project::new();
        let rest = "handler: {file: handler.wasm, export: f}\nlimits: {memory: 1MiB}";
        project.skill(&manifest("greedy", rest), component(text));
        let outcome = project.host().await.call(Call::new("greedy", json!({}))).await;
        assert_contains(outcome.fails_with(ErrorKind::ResourceLimit).message, saying);
    }
}

#[tokio::test]
async fn output_is_limited() {
    let project = probes("limits: {output: 4KiB}");
    let host = project.host().await;
    let flood = |bytes: u32| json!({"op": "flood", "bytes": bytes});
    assert_eq!(value_of(&host, flood(4094)).await, "x".repeat(4094));
    stops(&host, flood(4095), ErrorKind::ResourceLimit, "4KiB").await;
    let endless = step("command", json!({"op": "flood", "to": "stdout"}));
    host.call(endless).await.fails_with(ErrorKind::ResourceLimit);
}

#[test]
fn floods_of_logs_are_truncated_and_stay_off_the_hosts_stdout() {
    let project = probes("limits: {timeout: 60s}");
    let arguments = json!({"steps": [
        {"op": "flood", "to": "stdout", "text": "退款", "bytes": 1_000_000},
        {"op": "flood", "to": "stderr", "text": "退款", "bytes": 1_000_000},
        {"op": "log", "message": "退款".repeat(100), "times": 2000},
        {"op": "echo", "value": "done"},
    ]});
    let outcome = project.cli(["--json", "call", "probe", &arguments.to_string()]).ok().json();
    assert_eq!(outcome["result"], "done");

    let logs = project.cli(["--json", "calls"]).ok().json()[0]["logs"].to_string();
    assert!(logs.len() < 150_000, "{} bytes were kept", logs.len());
    assert_eq!(logs.matches("truncated").count(), 3);
    assert!(!logs.contains(char::REPLACEMENT_CHARACTER));
}

#[tokio::test]
async fn a_crash_is_a_plain_sentence_with_the_panic_in_its_detail() {
    let project = probes("");
    let host = project.host().await;
    let crash = json!({"op": "crash", "message": "index 7 is out of range"});
    let failure = stops(&host, crash, ErrorKind::Crashed, "internal error").await;
    assert_contains(failure.detail.unwrap(), "index 7 is out of range");
    assert!(!failure.message.contains("index 7"));
}

#[test]
fn what_was_printed_before_a_timeout_is_in_the_journal() {
    let project = probes("limits: {timeout: 2s}");
    let arguments = json!({"steps": [{"op": "print", "text": "got this far"}, {"op": "spin"}]});
    project.cli(["call", "probe", &arguments.to_string()]).exits(1);
    let call = &project.cli(["--json", "calls"]).ok().json()[0];
    assert_eq!(call["error"]["kind"], "timeout");
    assert_contains(call["logs"].to_string(), "got this far");
}
