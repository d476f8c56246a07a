//! From a file to a handler: lazily, once, and within the process's limits.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::process::Command;

use serde_json::json;
use skillhost::{Call, ErrorKind};

use super::{FOREIGN, component, manifest, probes};
use crate::harness::{Expect, Project, assert_contains, probe_wasm, shared_cache};

/// A handler that returns `number`, and differs from any that returns another.
fn constant(number: u32) -> Vec<u8> {
    component(&format!(
        r#"(component
            (core module $m (memory 1) (data (i32.const 0) "data")
                (func (export "f") (result i32) i32.const {number}))
            (core instance $i (instantiate $m))
            (func (export "f") (result u32) (canon lift (core func $i "f"))))"#
    ))
}

const EXPORT: &str = "handler: {file: handler.wasm, export: f}";

fn cached(project: &Project) -> Vec<PathBuf> {
    let entries = fs::read_dir(project.path("cache/handlers")).into_iter().flatten();
    entries.map(|entry| entry.unwrap().path()).collect()
}

#[tokio::test]
async fn a_handler_is_compiled_at_its_first_call_and_a_damaged_entry_is_a_miss() {
    let project = Project::new();
    project.skill(&manifest("one", EXPORT), constant(1)).skill(&manifest("two", ""), "not wasm");
    let start = async || project.builder().cache(project.path("cache")).build().await.unwrap();
    let call_anew = async || start().await.call(Call::new("one", json!({}))).await.succeeds();

    assert_eq!(start().await.list().len(), 2);
    assert_eq!(cached(&project), [] as [PathBuf; 0]);
    assert_eq!(call_anew().await, 1);
    let [entry] = &cached(&project)[..] else { panic!("one entry is expected") };
    let (inode, good) = (fs::metadata(entry).unwrap().ino(), fs::read(entry).unwrap());
    assert_eq!(call_anew().await, 1);
    assert_eq!(fs::metadata(entry).unwrap().ino(), inode, "it was compiled again");

    fs::remove_file(entry).unwrap();
    fs::write(entry, good.iter().map(|byte| byte.rotate_left(1)).collect::<Vec<_>>()).unwrap();
    assert_eq!(call_anew().await, 1);
    assert_eq!(fs::read(entry).unwrap(), good);
}

#[tokio::test]
async fn a_cache_that_cannot_be_written_costs_only_speed() {
    let project = Project::new();
    project.skill(&manifest("one", EXPORT), constant(1)).write("cache", "a file, not a folder");
    let host = project.builder().cache(project.path("cache")).build().await.unwrap();
    assert_eq!(host.call(Call::new("one", json!({}))).await.succeeds(), 1);
}

#[tokio::test]
async fn a_faulty_handler_is_refused_with_the_cause() {
    let lacking = r#"(component
        (import "acme:db/sql" (instance (export "query" (func))))
        (import "wasi:keyvalue/store@0.2.0" (instance (export "open" (func)))))"#;
    let mistyped = r#"(component
        (core module $m (func (export "f")))
        (core instance $i (instantiate $m))
        (func (export "name") (canon lift (core func $i "f")))
        (func (export "run") (canon lift (core func $i "f"))))"#;
    let plugin =
        r#"(module (import "extism:host/env" "alloc" (func)) (memory (export "memory") 1))"#;
    let cases = [
        (probe_wasm("probe"), r#"built for the skill "probe", but the manifest says "faulty""#),
        (component(lacking), "`acme:db/sql`, `wasi:keyvalue/store@0.2.0`"),
        (component(mistyped), "not those of the `skill` world"),
        (component(plugin), "no WASI preview 1 command"),
        (FOREIGN.to_vec(), "`count-vowels`"),
        (FOREIGN[..1000].to_vec(), "build it again"),
        (b"version https://git-lfs.github.com/spec/v1".to_vec(), "not a WebAssembly binary"),
    ];
    for (wasm, cause) in cases {
        let project = Project::new();
        project.skill(&manifest("faulty", ""), wasm);
        let outcome = project.host().await.call(Call::new("faulty", json!({}))).await;
        assert_contains(outcome.fails_with(ErrorKind::InvalidHandler).message, cause);
    }
}

#[tokio::test]
async fn compiling_holds_up_no_other_call() {
    // Hundreds of times the work of the other handler.
    let step = "(local.set 0 (call 0 (i32.div_u (i32.load (local.get 0)) (local.get 0))))";
    let functions = format!("(func (param i32) (result i32) {} local.get 0)", step.repeat(100));
    let heavy = component(&format!(
        r#"(component
            (core module $m (memory 1) {} (func (export "f")))
            (core instance $i (instantiate $m))
            (func (export "f") (canon lift (core func $i "f"))))"#,
        functions.repeat(300)
    ));
    let project = Project::new();
    project.skill(&manifest("heavy", EXPORT), heavy);
    project
        .skill(&manifest("one", EXPORT), constant(1))
        .skill(&manifest("two", EXPORT), constant(2));
    let host = project.builder().cache(project.path("cache")).build().await.unwrap();
    let call = |name| host.call(Call::new(name, json!({})));
    call("one").await.succeeds();

    let others = async {
        tokio::time::sleep(std::time::Duration::from_millis(50)).await;
        [call("one").await.succeeds(), call("two").await.succeeds()]
    };
    tokio::select! {
        outcome = call("heavy") => panic!("the others waited for {outcome:?}"),
        results = others => assert_eq!(results, [1, 2]),
    }
}

/// Runs `skillhost dispatch` on one call to each skill, under `ulimit`.
fn dispatch_under(limit: &str, project: &Project, calls: Vec<(String, String)>) -> Vec<String> {
    let calls = calls.iter().enumerate().map(|(id, (name, arguments))| {
        json!({"id": id.to_string(), "type": "function", "function": {"name": name, "arguments": arguments}})
    });
    let message = json!({"role": "assistant", "tool_calls": calls.collect::<Vec<_>>()});
    project.write("message.json", message.to_string());
    let script = format!(r#"ulimit {limit} && exec "$0" dispatch --format openai < message.json"#);
    let output = Command::new("sh")
        .args(["-c", &script, env!("CARGO_BIN_EXE_skillhost")])
        .current_dir(project.root())
        .env("SKILLHOST_CACHE", shared_cache())
        // As on a machine with 48 cores.
        .envs([("TOKIO_WORKER_THREADS", "48"), ("MALLOC_ARENA_MAX", "384")])
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let replies: Vec<serde_json::Value> = serde_json::from_slice(&output.stdout).unwrap();
    replies.iter().map(|reply| reply["content"].as_str().unwrap().to_owned()).collect()
}

#[cfg(target_os = "linux")]
#[test]
fn calls_run_with_4_gb_of_address_space() {
    let project = probes("limits: {timeout: 60s}");
    let work = json!({"steps": [{"op": "sleep", "ms": 200}, {"op": "allocate", "mib": 20}]});
    let calls = vec![("probe".to_owned(), work.to_string()); 16];
    assert_eq!(dispatch_under("-v 4000000", &project, calls), ["20"; 16]);
}

#[cfg(target_os = "linux")]
#[test]
fn calls_that_do_not_fit_in_the_address_space_wait() {
    // As large as a Python handler, and slow enough that all the calls overlap.
    let large = component(
        r#"(component
            (core module $m (memory 400)
                (func (export "f") (result i32) (local $n i32)
                    (loop (br_if 0 (i32.ne (i32.const 20000000)
                        (local.tee $n (i32.add (local.get $n) (i32.const 1))))))
                    i32.const 1))
            (core instance $i (instantiate $m))
            (func (export "f") (result u32) (canon lift (core func $i "f"))))"#,
    );
    let project = Project::new();
    let rest = format!("{EXPORT}\nlimits: {{timeout: 60s, wait: 60s}}");
    project.skill(&manifest("large", &rest), large);
    let calls = vec![("large".to_owned(), "{}".to_owned()); 128];
    assert_eq!(dispatch_under("-v 4000000", &project, calls), ["1"; 128]);
}

/// Half a megabyte, for which the compiler would keep 50,000 variables in each of 100,000 blocks.
fn bomb() -> Vec<u8> {
    let sets: String = (0..50_000).map(|n| format!("(local.set {n} (i32.const 0))")).collect();
    component(&format!(
        r#"(component
            (core module $m (func (export "f") (local {}) {} {sets}))
            (core instance $i (instantiate $m))
            (func (export "f") (canon lift (core func $i "f"))))"#,
        "i32 ".repeat(50_000),
        "(block)".repeat(100_000),
    ))
}

fn a_bomb_fails_alone_under(limit: &str) {
    let project = Project::new();
    project.skill(&manifest("bomb", EXPORT), bomb()).skill(&manifest("one", EXPORT), constant(1));
    let calls = ["bomb", "one"].map(|name| (name.to_owned(), "{}".to_owned()));
    let replies = dispatch_under(limit, &project, calls.into());
    assert_contains(&replies[0], "invalid_handler");
    assert_contains(&replies[0], "compiling it takes too much memory");
    assert_eq!(replies[1], "1");
}

#[cfg(target_os = "linux")]
#[test]
fn a_compiler_that_runs_out_of_memory_takes_nothing_with_it() {
    a_bomb_fails_alone_under("-d 1000000");
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "external: needs 4 GiB of free memory"]
fn the_compiler_has_a_limit_of_its_own() {
    a_bomb_fails_alone_under("-d unlimited");
}

#[test]
fn a_command_that_was_told_to_ignore_its_children_still_compiles() {
    let project = Project::new();
    project.skill(&manifest("one", EXPORT), constant(1));
    let output = Command::new("bash")
        .args(["-c", r#"trap '' CHLD; exec "$0" call one"#, env!("CARGO_BIN_EXE_skillhost")])
        .current_dir(project.root())
        .env("SKILLHOST_CACHE", project.path("cache"))
        .output()
        .unwrap();
    assert_eq!(output.stdout, b"1\n", "{}", String::from_utf8_lossy(&output.stderr));
}

#[test]
fn more_handlers_than_descriptors_are_evicted_in_turn() {
    let project = Project::new();
    let names: Vec<_> = (0..60).map(|number| format!("number_{number}")).collect();
    for (name, number) in names.iter().zip(0..) {
        // The shared lock has them run one after another.
        let rest = format!("{EXPORT}\nresources: [turn]");
        project.skill(&manifest(name, &rest), constant(number));
    }
    let calls = names.into_iter().map(|name| (name, "{}".to_owned())).collect();
    let expected: Vec<_> = (0..60).map(|number| number.to_string()).collect();
    assert_eq!(dispatch_under("-n 56", &project, calls), expected);
}
