//! Large components, whose modules are compiled apart and whose instances are made ahead.

use std::fs;
use std::time::Duration;

use serde_json::json;
use skillhost::{Call, ErrorKind, Host};

use crate::harness::{Expect, Project};

/// `next` counts on from `first`, in a library. `more` is added to the component.
fn counter(first: u8, more: &str) -> Vec<u8> {
    let padding = "x".repeat(8 << 20);
    wat::parse_str(format!(
        r#"(component
            (import "wasi:random/random@0.2.0" (instance $random
                (export "get-random-u64" (func (result u64)))))
            (core module $main (memory (export "memory") 32) (data (i32.const 0) "\{first:02x}"))
            (core module $library
                (@custom "dylink.0" (before first) "")
                (import "main" "memory" (memory 1))
                (func (export "next") (param $grow i32) (result i32)
                    (drop (memory.grow (local.get $grow)))
                    (i32.store (i32.const 0) (i32.add (i32.load (i32.const 0)) (i32.const 1)))
                    (i32.load (i32.const 0)))
                (@custom "padding" "{padding}"))
            (core instance $main (instantiate $main))
            (core instance $library (instantiate $library (with "main" (instance $main))))
            {more}
            (func (export "next") (param "grow" u32) (result u32)
                (canon lift (core func $library "next"))))"#
    ))
    .unwrap()
}

fn add(project: &Project, name: &str, memory: &str, wasm: &[u8]) {
    let manifest = format!(
        "name: {name}\ndescription: Counts.\nparameters: {{type: object}}\n\
         handler: {{file: handler.wasm, export: next}}\nlimits: {{memory: {memory}}}"
    );
    project.skill(&manifest, wasm);
}

/// Leaves time for the next instance to be made. A slow machine can only make this see less.
async fn next(host: &Host, name: &str, grow: u32) -> skillhost::Outcome {
    tokio::time::sleep(Duration::from_millis(20)).await;
    host.call(Call::new(name, json!({"grow": grow}))).await
}

#[tokio::test]
async fn a_library_is_compiled_once_and_a_piece_that_is_gone_is_a_miss() {
    let project = Project::new();
    add(&project, "one", "8MiB", &counter(10, ""));
    add(&project, "two", "8MiB", &counter(20, ""));
    let entries = |extension: &str| {
        let all =
            fs::read_dir(project.path("cache/handlers")).unwrap().map(|it| it.unwrap().path());
        all.filter(|path| path.extension().unwrap() == extension).collect::<Vec<_>>()
    };
    for lost in ["module", "cwasm", "plan"] {
        let host = project.builder().cache(project.path("cache")).build().await.unwrap();
        assert_eq!(next(&host, "one", 0).await.succeeds(), 11);
        assert_eq!(next(&host, "two", 0).await.succeeds(), 21);
        assert_eq!(["module", "cwasm", "plan"].map(|it| entries(it).len()), [3, 1, 2]);
        entries(lost).iter().for_each(|path| fs::remove_file(path).unwrap());
    }
}

#[tokio::test]
async fn an_instance_made_ahead_is_untouched_and_within_the_calls_limit() {
    let (project, wasm) = (Project::new(), counter(10, ""));
    for (name, memory) in [("roomy", "8MiB"), ("tight", "3MiB"), ("short", "1MiB")] {
        add(&project, name, memory, &wasm);
    }
    let host = project.host().await;
    for _ in 0..3 {
        assert_eq!(next(&host, "roomy", 17).await.succeeds(), 11);
        next(&host, "short", 0).await.fails_with(ErrorKind::ResourceLimit);
        next(&host, "tight", 17).await.fails_with(ErrorKind::ResourceLimit);
        assert_eq!(next(&host, "tight", 16).await.succeeds(), 11);
    }
}

#[tokio::test]
async fn a_component_that_asks_the_host_as_it_starts_does_so_in_its_call() {
    const DRAWS: &str = r#"
        (core func $draw (canon lower (func $random "get-random-u64")))
        (core module $drawing
            (import "main" "memory" (memory 1))
            (import "host" "draw" (func $draw (result i64)))
            (func $start (i64.store (i32.const 0) (call $draw)))
            (start $start))
        (core instance (instantiate $drawing
            (with "main" (instance $main))
            (with "host" (instance (export "draw" (func $draw))))))"#;
    let project = Project::new();
    add(&project, "drawing", "8MiB", &counter(0, DRAWS));
    let (host, mut seen) = (project.host().await, std::collections::HashSet::new());
    for _ in 0..5 {
        assert!(seen.insert(next(&host, "drawing", 0).await.succeeds().to_string()));
    }
}

#[tokio::test]
async fn a_module_that_is_compiled_apart_cannot_take_the_pool() {
    let project = Project::new();
    add(
        &project,
        "greedy",
        "128MiB",
        &counter(0, &"(core instance (instantiate $main))".repeat(8)),
    );
    let failure =
        next(&project.host().await, "greedy", 0).await.fails_with(ErrorKind::ResourceLimit);
    assert!(failure.detail.unwrap().contains("memory count"));
}
