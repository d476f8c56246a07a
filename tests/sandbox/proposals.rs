//! Exceptions and GC run under the usual limits, and what does not run is refused by name.

use serde_json::json;
use skillhost::{Call, ErrorKind, Outcome};

use super::{component, manifest};
use crate::harness::{Expect, Project, assert_contains};

/// A preview 1 command that runs `body`, and then answers 7.
async fn run(items: &str, body: &str, limits: &str) -> Outcome {
    let module = component(&format!(
        r#"(module
            (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
            (memory (export "memory") 1)
            (data (i32.const 0) "\08\00\00\00\01\00\00\007")
            {items}
            (func (export "_start")
                {body}
                (drop (call $write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 16)))))"#
    ));
    let project = Project::new();
    project.skill(&manifest("module", &format!("limits: {{{limits}}}")), module);
    project.host().await.call(Call::new("module", json!({}))).await
}

#[tokio::test]
async fn an_exception_is_caught_or_else_a_crash() {
    let items = "(tag $oops (param i32)) (func $throw (throw $oops (i32.const 1)))";
    let catch = "(drop (block $caught (result i32) (try_table (catch $oops $caught) (call $throw)) unreachable))";
    assert_eq!(run(items, catch, "").await.succeeds(), 7);
    run(items, "(call $throw)", "").await.fails_with(ErrorKind::Crashed);
    run(items, &format!("(loop $again {catch} (br $again))"), "timeout: 100ms")
        .await
        .fails_with(ErrorKind::Timeout);
}

#[tokio::test]
async fn garbage_is_collected_and_what_is_kept_counts_as_memory() {
    let items = "
        (type $bytes (array (mut i8)))
        (type $link (struct (field (ref $bytes)) (field (ref null $link))))
        (global $kept (mut (ref null $link)) (ref.null $link))";
    // Each link has 64 KiB.
    let make = |links: u32, next: &str| {
        format!(
            "(local $n i32)
            (loop $again
                (global.set $kept (struct.new $link (array.new_default $bytes (i32.const 65536)) {next}))
                (local.tee $n (i32.add (local.get $n) (i32.const 1)))
                (br_if $again (i32.ne (i32.const {links}))))"
        )
    };
    let (dropping, keeping, limits) =
        ("(ref.null $link)", "(global.get $kept)", "memory: 16MiB, timeout: 60s");
    assert_eq!(run(items, &make(1_000, dropping), limits).await.succeeds(), 7);
    assert_eq!(run(items, &make(32, keeping), limits).await.succeeds(), 7);
    let stopped = run(items, &make(1_000, keeping), limits).await;
    assert_contains(stopped.fails_with(ErrorKind::ResourceLimit).message, "16MiB of memory");
    let huge = run(items, "(drop (array.new_default $bytes (i32.const -1)))", limits).await;
    huge.fails_with(ErrorKind::ResourceLimit);
    run(items, &make(0, dropping), "timeout: 100ms").await.fails_with(ErrorKind::Timeout);
}

#[tokio::test]
async fn any_other_feature_is_refused_by_its_name() {
    for (items, body, name) in [
        ("(memory 1 1 shared)", "", "threads"),
        ("(memory i64 1)", "", "memory64"),
        ("", "try catch_all end", "legacy exceptions"),
        ("(type $f (func)) (type (cont $f))", "", "stack switching"),
    ] {
        let refused = run(items, body, "").await.fails_with(ErrorKind::InvalidHandler);
        assert_contains(refused.message, &format!("it needs {name}"));
    }
}
