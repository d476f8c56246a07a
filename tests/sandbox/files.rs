//! A guest sees its mounts, and nothing else of the disk.

use std::io::Read;
use std::os::unix::fs::symlink;

use serde_json::json;
use skillhost::ErrorKind;

use super::{probes, step, value_of};
use crate::harness::{Expect, Project, assert_contains, steps};

const MOUNTS: &str = "permissions: {filesystem: [{write: out, as: /out}, {read: in, as: /in}]}";

fn project(rest: &str) -> Project {
    let project = probes(&format!("{MOUNTS}\n{rest}"));
    project.write("in/note", "退款").write("private", "not for guests");
    project
}

#[tokio::test]
async fn mounts_can_be_read_and_a_writable_one_is_made_and_written() {
    let project = project("");
    let host = project.trusting_host().await;
    assert_eq!(value_of(&host, json!({"op": "read", "path": "/in/note"})).await, "退款");
    let work = json!([
        {"op": "mkdir", "path": "/out/a b"},
        {"op": "write", "path": "/out/a b/c", "text": "one"},
        {"op": "append", "path": "/out/a b/c", "text": ", two", "times": 100},
        {"op": "list", "path": "/out/a b"},
    ]);
    assert_eq!(host.call(steps("command", work)).await.succeeds(), json!(["c"]));
    assert_eq!(project.read("out/a b/c"), format!("one{}", ", two".repeat(100)));
}

#[tokio::test]
async fn a_folder_without_as_is_seen_at_the_path_as_written() {
    let project = Project::new();
    let absolute = project.write("in/note", "text").path("in").display().to_string();
    for (folder, seen) in [("in", "in"), ("./in", "in"), ("in/", "in"), (&absolute, &absolute)] {
        project.probe("probe", &format!("permissions: {{filesystem: [{{read: {folder:?}}}]}}"));
        let read = json!({"op": "read", "path": format!("{seen}/note")});
        assert_eq!(value_of(&project.trusting_host().await, read).await, "text", "{folder}");
    }
}

#[tokio::test]
async fn a_read_only_mount_cannot_be_changed() {
    let project = project("");
    let host = project.trusting_host().await;
    for (op, path) in [
        ("write", "new"),
        ("append", "note"),
        ("resize", "note"),
        ("remove", "note"),
        ("mkdir", "d"),
    ] {
        let reply = value_of(&host, json!({"op": op, "path": format!("/in/{path}")})).await;
        assert_eq!(reply["error"], "PermissionDenied", "{op}");
    }
    assert_eq!(value_of(&host, json!({"op": "list", "path": "/in"})).await, json!(["note"]));
    assert_eq!(project.read("in/note"), "退款");
}

#[tokio::test]
async fn no_path_or_link_leads_out_of_a_mount() {
    let project = project("");
    project.write("out/file", "");
    symlink("../private", project.path("out/relative")).unwrap();
    symlink(project.path("private"), project.path("out/absolute")).unwrap();
    let host = project.trusting_host().await;
    let private = project.path("private").display().to_string();
    for path in ["/out/../private", "/out/relative", "/out/absolute", "private", &private] {
        for op in ["read", "write"] {
            let reply = value_of(&host, json!({"op": op, "path": path})).await;
            assert!(reply["error"].is_string(), "{op} {path}: {reply}");
        }
    }
    assert_eq!(project.read("private"), "not for guests");

    let planted = json!({"op": "symlink", "path": "planted", "target": "../private"});
    assert_eq!(value_of(&host, planted).await["message"], "not-permitted");
    assert!(project.path("out/planted").symlink_metadata().is_err());
}

#[tokio::test]
async fn a_missing_read_only_folder_is_named() {
    let project = probes(MOUNTS);
    let outcome = project.trusting_host().await.call(step("probe", json!({"op": "echo"}))).await;
    assert_contains(outcome.fails_with(ErrorKind::Unavailable).message, "/in");
}

#[tokio::test]
async fn open_files_and_bytes_written_are_limited() {
    let project = project("");
    let host = project.trusting_host().await;
    let hoard = |count: u32| json!({"op": "hoard", "path": "/in/note", "count": count});
    assert_eq!(value_of(&host, hoard(50)).await, 50);
    let failure = host.call(step("probe", hoard(500))).await.fails_with(ErrorKind::ResourceLimit);
    assert_contains(failure.message, "open files");

    for op in ["write", "append"] {
        let fill = |bytes: u32| {
            let sparse = json!({"op": "resize", "path": "/out/sparse", "bytes": (256 << 20) - 100});
            steps("probe", json!([sparse, {"op": op, "path": "/out/more", "bytes": bytes}]))
        };
        assert_eq!(host.call(fill(100)).await.succeeds(), json!(null));
        let failure = host.call(fill(101)).await.fails_with(ErrorKind::ResourceLimit);
        assert_contains(failure.message, "256MiB");
    }
}

/// Opening a pipe for writing blocks until it has a reader, as a stalled disk would.
#[tokio::test]
async fn a_timed_out_call_keeps_its_locks_until_its_file_work_ends() {
    let project = project("resources: [ledger]\nlimits: {timeout: 3s, wait: 100ms}");
    let pipe = project.write("out/file", "").path("out/pipe");
    assert!(std::process::Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    let host = project.trusting_host().await;
    let echo = async || host.call(step("probe", json!({"op": "echo"}))).await;

    let stalled = host.call(step("probe", json!({"op": "write", "path": "/out/pipe"}))).await;
    stalled.fails_with(ErrorKind::Timeout);
    let meanwhile = echo().await;
    std::fs::File::open(pipe).unwrap().read_to_end(&mut Vec::new()).unwrap();
    meanwhile.fails_with(ErrorKind::Busy);
    crate::harness::eventually("the lock is free", async || echo().await.result.is_ok()).await;
}
