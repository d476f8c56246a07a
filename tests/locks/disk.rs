//! The embedded store and its disk.

use serde_json::json;
use skillhost::ErrorKind;

use super::{holding, project};
use crate::harness::{Expect, assert_contains, steps};

#[tokio::test]
async fn only_calls_that_need_the_store_are_refused() {
    let project = project();
    project.probe("other", "");
    let host = project.trusting_host().await;
    // Unlike a folder's permissions, this also stops root.
    project.write(".skillhost", "not a folder");

    let locking = skillhost::Call::new("probe", holding("a", "ran", ".keep"));
    let failure = host.call(locking.clone()).await.fails_with(ErrorKind::Unavailable);
    assert_contains(failure.detail.unwrap(), ".skillhost");
    assert!(!project.path("out/ran").exists());
    host.call(steps("other", json!([{"op": "echo"}]))).await.succeeds();

    std::fs::remove_file(project.path(".skillhost")).unwrap();
    host.call(locking).await.succeeds();
    host.shutdown().await.unwrap();
    assert_eq!(project.cli(["calls", "--json"]).ok().json().as_array().unwrap().len(), 3);
}

#[test]
fn one_command_after_another_does_not_pile_up_a_log() {
    let project = project();
    project.probe("other", "");
    let arguments = json!({"filler": "x".repeat(200_000)}).to_string();
    for _ in 0..20 {
        project.cli(["call", "other", "-"]).stdin(arguments.clone()).ok();
    }
    let size = |file| std::fs::metadata(project.path(file)).map_or(0, |it| it.len());
    assert!(size(".skillhost/store.db") > 2 << 20);
    assert!(size(".skillhost/store.db-wal") < 2 << 20);
}

/// A limit on the size of files stands in for a full disk, which only root could arrange.
#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_disk_that_fills_up_and_is_cleared_leaves_no_gap() {
    use rustix::process::{Pid, Resource, Rlimit, getrlimit, prlimit};

    let project = project();
    project.probe("other", "").probe("probe", "permissions: {state: true}");
    let cache = crate::harness::shared_cache();
    let mut command = std::process::Command::new("sh");
    let script =
        r#"echo $$ >pid; trap '' XFSZ; exec "$0" serve --trust --json --listen 127.0.0.1:0"#;
    command.args(["-c", script, env!("CARGO_BIN_EXE_skillhost")]);
    command.current_dir(project.root()).env("SKILLHOST_CACHE", &cache);
    let mut server = crate::http::Server::spawn(command);
    let limit_files = |current| {
        let pid = Pid::from_raw(project.read("pid").trim().parse().unwrap());
        prlimit(pid, Resource::Fsize, Rlimit { current, ..getrlimit(Resource::Fsize) }).unwrap();
    };
    let count = json!({"arguments": {"steps": [{"op": "count_state", "key": "n", "ms": 0}]}});
    assert_eq!(server.call("probe", count.clone()).await.ok()["result"], 1);
    server.call("other", json!({})).await.ok();

    limit_files(Some(0));
    server.call("probe", count.clone()).await.fails(503, "unavailable");
    assert_eq!(server.call("other", json!({})).await.ok()["ok"], true);

    limit_files(getrlimit(Resource::Fsize).current);
    assert_eq!(server.call("probe", count).await.ok()["result"], 2);
    server.stop().await;
    let calls = project.cli(["calls", "--json"]).ok().json();
    let errors: Vec<_> =
        calls.as_array().unwrap().iter().map(|it| it["error"]["kind"].as_str()).collect();
    assert_eq!(errors, [None, None, Some("unavailable"), None, None]);
}
