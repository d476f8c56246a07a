//! Recordings, and calls run again from them.

use super::*;
use crate::harness::{assert_contains, eventually, steps};

const TOTALS: [&str; 4] = ["replayed", "same", "different", "skipped"];

#[tokio::test]
async fn a_call_is_reproduced_from_what_it_learned_and_does_nothing_again() {
    let (project, inbox) = (Project::new(), Inbox::start());
    let url = &inbox.mock.url;
    let permissions = format!("permissions: {{network: ['{url}'], state: true, skills: [child]}}");
    project.probe(NAME, &permissions).probe("child", "permissions: {state: true}");
    let count = json!({"op": "count_state", "key": "n"});
    let arguments = json!({"all": true, "steps": [
        inbox.post("refund"),
        {"op": "wasi_http", "url": url},
        {"op": "http", "url": "https://undeclared.test"},
        count, count,
        {"op": "call", "skill": "child", "arguments": {"steps": [count]}},
        {"op": "clock"}, {"op": "sleep", "ms": 5}, {"op": "clock"},
        {"op": "random"}, {"op": "random"}, {"op": "context"},
        {"op": "log", "message": "said again"},
    ]});
    let host = project.trusting_host().await;
    let first = host.call(Call::new(NAME, arguments).user("ada").conversation("talk")).await;
    host.shutdown().await.unwrap();

    let ran = project.exec(&format!("replay {} --json", first.call_id), 0);
    assert_eq!(fields(&ran.json(), TOTALS), json!([1, 1, 0, 0]));
    assert_eq!(ran.json()["outcome"]["result"], first.succeeds());
    assert_contains(ran.stderr, "said again");

    assert_eq!(inbox.bodies().len(), 2);
    assert_eq!(project.exec("calls --json", 0).json().as_array().unwrap().len(), 2);
    let host = project.trusting_host().await;
    for (name, next) in [(NAME, 3), ("child", 2)] {
        assert_eq!(host.call(steps(name, json!([count]))).await.succeeds(), next);
    }
}

#[test]
fn a_candidate_is_held_against_recent_calls() {
    let (project, inbox) = (Project::new(), Inbox::start());
    let (refund, done) = (inbox.post("refund <arg:id>"), json!({"op": "echo", "value": "done"}));
    let crash = json!({"op": "crash", "if": "odd"});
    for (version, steps) in [
        (1, json!([refund, done])),
        (2, json!([{"op": "log", "message": "new"}, {"op": "clock"}, refund, done])),
        (3, json!([refund, {"op": "echo", "value": "sent"}])),
        (4, json!([refund, refund, done])),
        (5, json!([done])),
        (6, json!([inbox.post("charge <arg:id>"), done])),
        (7, json!([refund, crash, done])),
        (8, json!([refund, {"op": "state_get", "key": "undeclared"}, done])),
    ] {
        project.version_in(&format!("skills/v{version}"), version, steps, &inbox.permission());
    }
    project.exec("call probe id=A1 --trust", 0);
    project.cli(["call", NAME, r#"{"id": "A2", "odd": true}"#, "--trust"]).ok();
    project.exec("call probe", 3);

    for (against, different, line) in [
        ("1", 0, "2 replayed: 2 same, 0 different; 1 skipped"),
        ("skills/v2", 0, "1 skipped: no handler ran for it"),
        ("3", 2, "-  \"result\": \"done\"\n+  \"result\": \"sent\""),
        ("4", 2, "not in the recording"),
        ("5", 2, "-      \"body\": \"refund A1\""),
        ("6", 2, "+      \"body\": \"charge A2\""),
        ("8", 2, "\"key\": \"undeclared\""),
        ("7", 1, "+    \"kind\": \"crashed\""),
    ] {
        let (command, code) = (format!("replay probe --against {against}"), different.min(1));
        assert_contains(project.exec(&command, code).stdout, line);
        let report = project.exec(&format!("{command} --json"), code).json();
        assert_eq!(fields(&report, TOTALS), json!([2, 2 - different, different, 1]));
        assert_eq!(report["differences"].as_array().unwrap().len(), different as usize);
    }
    assert_eq!(inbox.bodies(), ["refund A1", "refund A2"]);
}

#[test]
fn calls_can_be_picked_by_the_version_that_ran_them() {
    let project = Project::new();
    project.good(1).broken(2).exec("call probe", 0);
    project.exec("call probe@2", 1);
    for (flags, code, totals) in [
        ("", 0, [2, 2, 0, 0]),
        (" --limit 1", 0, [1, 1, 0, 0]),
        (" --against 1", 1, [2, 1, 1, 0]),
        (" --against 1 --from 1 --limit 1", 0, [1, 1, 0, 0]),
    ] {
        let report = project.exec(&format!("replay probe --json{flags}"), code).json();
        assert_eq!(fields(&report, TOTALS), json!(totals), "{flags}");
    }
    assert_contains(project.exec("replay prboe", 1).stderr, "did you mean `probe`");
    assert_contains(project.exec("replay probe --against 9", 1).stderr, "no version 9.0.0");
}

#[test]
fn what_cannot_be_replayed_safely_is_skipped() {
    let write = json!([{"op": "append", "path": "/d/log", "text": "x"}]);
    let mount = "permissions: {filesystem: [{write: data, as: /d}]}";
    let project = Project::new();
    project.write("data/log", "").good(1).version_in("skills/v2", 2, write, mount);
    project.probe_in(
        "skills/v3",
        NAME,
        "version: 3\nparameters: {properties: {card: {x-sensitive: true}}}",
    );
    for (call, flags, reason) in [
        ("probe@2", "", "writable mount"),
        ("probe@1", " --against 2", "writable mount"),
        ("probe@3 card=4111-1111", "", "masked"),
    ] {
        let called = project.exec(&format!("call {call} --trust --json"), 0).json();
        let command =
            format!("replay {} --trust --json{flags}", called["call_id"].as_str().unwrap());
        let ran = project.exec(&command, 0);
        assert_eq!(fields(&ran.json(), TOTALS), json!([0, 0, 0, 1]));
        assert_contains(ran.json()["skips"][0]["reason"].as_str().unwrap(), reason);
        assert_contains(ran.stderr, "no call was replayed");
    }
    assert_eq!(project.read("data/log"), "x");
    assert!(!project.store_holds("4111-1111"));
}

#[test]
fn a_recording_is_bounded() {
    let mock = Mock::start(axum::Router::new().fallback(async || "x".repeat(200_000)));
    let project = Project::new();
    let fetch = json!([{"op": "http", "url": mock.url, "times": 20, "must": true}, {"op": "echo", "value": 1}]);
    project.version_in(
        "skills/v1",
        1,
        fetch,
        &format!("permissions: {{network: ['{}']}}", mock.url),
    );
    project.exec("call probe --trust", 0);
    assert_contains(project.exec("replay probe", 0).stdout, "1 skipped: it exchanged more than");
    let files = walkdir::WalkDir::new(project.path(".skillhost")).into_iter().flatten();
    assert!(files.map(|file| file.metadata().unwrap().len()).sum::<u64>() < 1_000_000);
}

#[test]
fn a_recording_holds_no_secret_and_replays_without_it() {
    const SECRET: &str = "sk-live-9f8e7d6c5b4a";
    let mirror = axum::Router::new().fallback(async |headers: axum::http::HeaderMap| {
        assert_eq!(headers["x-key"], SECRET);
        ([("x-seen", SECRET)], format!("you sent {SECRET}"))
    });
    let (mut project, mock) = (Project::new(), Mock::start(mirror));
    let permissions =
        json!({"network": [mock.url], "secrets": [{"name": "KEY", "for": [mock.url]}]});
    let send =
        json!([{"op": "http", "url": mock.url, "headers": {"x-key": "<env:KEY>"}, "must": true}]);
    project.config(&format!("grants: {{probe: {permissions}}}"));
    project.version_in("skills/v1", 1, send, &format!("permissions: {permissions}"));
    let mut without_secret = project.command(["replay", NAME, "--json"]);
    assert_eq!(project.env("KEY", SECRET).answer()["status"], 200);

    // Bodies are stored in base64, so look at the recording as a replay reads it, too.
    let replayed = String::from_utf8(without_secret.output().unwrap().stdout).unwrap();
    assert_eq!(fields(&replayed.parse().unwrap(), TOTALS), json!([1, 1, 0, 0]));
    let id = project.exec("calls --json", 0).json()[0]["call_id"].take();
    let shown = project.cli(["replay", id.as_str().unwrap()]).ok().stdout;
    assert!(shown.contains("you sent") && !shown.contains(SECRET), "{shown}");
    assert!(!project.store_holds(SECRET));
}

#[tokio::test]
async fn recordings_expire_with_the_journal() {
    let project = Project::new();
    let id = project.good(1).exec("call probe --json", 0).json()["call_id"].take();
    let replay = || project.cli(["replay", id.as_str().unwrap()]).run();
    assert_eq!(replay().code, 0);

    project.config("journal: {keep: 1ms}");
    eventually("it has expired", async || {
        project.answer();
        replay().stderr.contains("no such call")
    })
    .await;
}

#[test]
fn forgetting_a_user_erases_their_calls_recordings_and_state() {
    let project = Project::new();
    let steps = json!([
        {"op": "state_set", "scope": "user", "key": "address", "value": "<arg:address>", "if": "set"},
        {"op": "state_get", "scope": "user", "key": "address"},
    ]);
    project.config("grants: {probe: {state: true}}");
    project.version_in("skills/v1", 1, steps, "permissions: {state: true}");
    for (user, address) in [("ada", "12 Analytical Row"), ("grace", "7 Compiler Way")] {
        let arguments = json!({"set": true, "address": address}).to_string();
        project.cli(["call", NAME, &arguments, "--user", user, "--idempotency-key", "k"]).ok();
    }
    project.exec("forget --user ada", 0);

    assert!(!project.store_holds("Analytical") && project.store_holds("Compiler"));
    assert_eq!(project.exec("replay probe --json", 0).json()["replayed"], 1);
    for (user, address) in [("ada", json!(null)), ("grace", json!("7 Compiler Way"))] {
        assert_eq!(
            project.exec(&format!("call probe --user {user} --json"), 0).json()["result"],
            address
        );
    }
}
