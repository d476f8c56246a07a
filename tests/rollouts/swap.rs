//! A running host follows what others change.

use std::sync::atomic::{AtomicBool, Ordering};

use skillhost::ErrorKind;

use super::*;
use crate::harness::eventually;

#[tokio::test]
async fn it_follows_each_change_that_another_process_makes() {
    let project = Project::new();
    let host = project.good(1).host().await;
    assert_eq!(answer_of(&host).await, 1);
    project.version_in("next", 2, answer(2), "");
    for (command, expected) in [
        ("deploy next", Ok(json!(2))),
        ("disable probe", Err(ErrorKind::Unavailable)),
        ("enable probe", Ok(json!(2))),
        ("rollout rollback probe", Ok(json!(1))),
        ("rollout start probe@2 --percent 99", Ok(json!(2))),
        ("undeploy probe", Ok(json!(1))),
    ] {
        project.exec(command, 0);
        eventually(command, async || {
            host.call(call()).await.result.map_err(|it| it.kind) == expected
        })
        .await;
    }
}

#[tokio::test]
async fn a_call_in_flight_ends_on_the_version_that_it_began_on() {
    let project = Project::new();
    let steps = json!([
        {"op": "write", "path": "/d/began"},
        {"op": "wait_for", "path": "/d/go"},
        {"op": "echo", "value": 1},
    ]);
    let rest = "permissions: {filesystem: [{write: data, as: /d}]}\nlimits: {timeout: 60s}";
    project.write("data/keep", "").version_in("skills/v1", 1, steps, rest).good(2);
    let host = project.trusting_host().await;
    let (slow, ()) = tokio::join!(host.call(call()), async {
        eventually("it has begun", async || project.path("data/began").exists()).await;
        host.deploy(project.path("skills/v2"), RolloutPlan::all(), ada()).await.unwrap();
        assert_eq!(answer_of(&host).await, 2);
        project.write("data/go", "");
    });
    assert_eq!(slow.succeeds(), 1);
}

/// Writes a version with a handler of its own, small enough to compile at once.
fn tiny(project: &Project, version: u32) {
    let component = format!(
        r#"(component
            (core module $m (func (export "f") (result i32) i32.const {version}))
            (core instance $i (instantiate $m))
            (func (export "number") (result u32) (canon lift (core func $i "f"))))"#
    );
    let manifest = format!(
        "name: probe\nversion: {version}\ndescription: A number.\nhandler: {{export: number}}"
    );
    project.write("next/manifest.yaml", manifest);
    project.write("next/handler.wasm", wat::parse_str(component).unwrap());
}

/// The files in `cache` that this process has mapped: one for each loaded handler.
#[cfg(target_os = "linux")]
fn loaded(cache: &std::path::Path) -> usize {
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
    let files = maps.lines().filter_map(|line| line.split_once(cache.to_str().unwrap()));
    files.map(|(_, file)| file).collect::<std::collections::HashSet<_>>().len()
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn two_hundred_swaps_under_load_lose_no_call_and_keep_no_old_handler() {
    let project = Project::new();
    let cache = project.path("cache");
    let host = project.builder().cache(&cache).build().await.unwrap();
    let deploy = async |version| {
        tiny(&project, version);
        host.deploy(project.path("next"), RolloutPlan::all(), ada()).await.unwrap();
    };
    deploy(0).await;

    let done = Arc::new(AtomicBool::new(false));
    let callers = [(); 4].map(|()| {
        let (host, done) = (host.clone(), done.clone());
        tokio::spawn(async move {
            let (mut calls, mut newest) = (0, 0);
            while !done.load(Ordering::SeqCst) {
                let outcome = host.call(call()).await;
                let version = outcome.version.clone().unwrap();
                let number = outcome.succeeds().as_u64().unwrap();
                assert_eq!(version, format!("{number}.0.0"));
                assert!(number >= newest, "went back from {newest} to {number}");
                (calls, newest) = (calls + 1, number);
                tokio::time::sleep(std::time::Duration::from_millis(1)).await;
            }
            calls
        })
    });
    for version in 1..=200 {
        deploy(version).await;
        assert_eq!(answer_of(&host).await, version);
    }
    done.store(true, Ordering::SeqCst);
    for caller in callers {
        assert!(caller.await.unwrap() > 50);
    }
    #[cfg(target_os = "linux")]
    eventually("only the serving handler is loaded", async || loaded(&cache) == 1).await;
}

#[tokio::test]
async fn a_new_version_is_compiled_before_any_call_asks_for_it() {
    let project = Project::new();
    tiny(&project, 1);
    project.exec("deploy next", 0);
    let cache = project.path("cache");
    let compiled = || {
        let entries = walkdir::WalkDir::new(&cache).into_iter().flatten();
        entries.filter(|entry| entry.file_type().is_file()).count()
    };
    let host = project.builder().cache(&cache).build().await.unwrap();
    assert_eq!(compiled(), 0, "a start waits for no compilation");

    tiny(&project, 2);
    project.exec("deploy next", 0);
    eventually("it serves", async || host.list()[0].version == "2.0.0").await;
    assert!(compiled() > 0);
}
