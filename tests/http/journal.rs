//! The journal, `forget` and `replay` say the same on `Host`, over HTTP and on the command line.

use std::time::{Duration, SystemTime};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use skillhost::{Call, CallQuery, Error, ErrorKind, Replay};

use super::admin::Remote;
use super::{BOT, Held, OPS, Server, steps, with_probe, with_tokens};
use crate::harness::{Expect, Project, assert_contains};

/// The rest of a probe's manifest, for a version that answers with its number.
fn version(number: u32) -> String {
    let steps = json!([{"op": "echo", "value": number}]);
    format!(
        "version: {number}\nparameters: {}",
        json!({"properties": {"steps": {"default": steps}}})
    )
}

#[tokio::test]
async fn the_library_lists_traces_replays_and_forgets() {
    let project = with_probe(&version(1));
    let host = project.probe_in("next", "probe", &version(2)).host().await;
    let first = host.call(Call::new("probe", json!({})).user("ada").conversation("talk")).await;
    host.call(Call::new("absent", json!({})).user("bob")).await.fails_with(ErrorKind::UnknownSkill);

    for (query, skills) in [
        (CallQuery::new(), &["absent", "probe"][..]),
        (CallQuery::new().limit(1), &["absent"]),
        (CallQuery::new().failed(), &["absent"]),
        (CallQuery::new().skill("probe"), &["probe"]),
        (CallQuery::new().user("ada"), &["probe"]),
        (CallQuery::new().conversation("talk"), &["probe"]),
        (CallQuery::new().since(SystemTime::now() + Duration::from_secs(3600)), &[]),
    ] {
        let calls = host.calls(query).await.unwrap();
        assert_eq!(calls.iter().map(|it| it.skill()).collect::<Vec<_>>(), skills);
    }
    let trace = host.trace(&first.call_id).await.unwrap();
    assert_eq!((trace[0].user(), trace[0].result()), (Some("ada"), Some(Ok(&json!(1)))));
    assert_eq!(json!(trace), project.cli(["trace", &first.trace_id, "--json"]).ok().json());

    let again = host.replay(Replay::new(&first.call_id)).await.unwrap();
    assert_eq!((again.same, again.outcome.unwrap().succeeds()), (1, json!(1)));
    let next = Replay::new("probe").from("1").against_folder(project.path("next"));
    let report = host.replay(next).await.unwrap();
    assert_contains(&report.differences[0].diff, r#"+  "result": 2"#);

    assert_eq!(host.forget("ada").await.unwrap().calls, 1);
    assert!(matches!(host.trace(&first.call_id).await, Err(Error::NotFound(_))));
    assert_eq!(host.calls(CallQuery::new()).await.unwrap().len(), 1);
}

#[tokio::test]
async fn a_running_call_is_no_failure() {
    let held = Held::new();
    let server = Server::with(&held.0, &["--trust"]);
    let outcome = async || server.get("/v1/calls/summaries").await.ok()[0]["outcome"].clone();
    let watch = async {
        held.started().await;
        assert_eq!(outcome().await, "running");
        assert_eq!(server.get("/v1/calls").await.ok()[0]["running"], true);
        assert_eq!(server.get("/v1/calls/summaries?failed=true").await.ok(), json!([]));
        assert_eq!(server.get("/v1/calls?error=outcome_unknown").await.ok(), json!([]));
        // It has not succeeded, and its host might be gone.
        assert_eq!(server.get("/v1/calls?failed=true").await.ok()[0]["running"], true);
        assert_contains(held.0.cli(["calls"]).ok().stdout, "running");
        held.let_go();
    };
    tokio::join!(async { server.call("probe", Held::call()).await.ok() }, watch);
    assert_eq!(outcome().await, "ok");
    assert_eq!(server.get("/v1/calls").await.ok()[0].get("running"), None);
}

#[tokio::test]
async fn summaries_are_small_and_a_whole_name_means_one_skill() {
    let project = with_probe("");
    let server = Server::start(project.probe("probe_two", ""));
    for skill in ["probe", "probe_two"] {
        server.call(skill, json!({"arguments": {"text": "x".repeat(100_000)}})).await.ok();
    }
    for (query, count) in [("skill=prob", 2), ("skill=Probe%20", 1)] {
        let reply = server.get(&format!("/v1/calls/summaries?partial=true&{query}")).await;
        assert_eq!(reply.ok().as_array().unwrap().len(), count, "{query}");
        assert!(reply.text.len() < 1000, "{}", reply.text);
    }
    for (query, fault) in
        [("version=x", "semantic version"), ("until=soon", "2h"), ("error=x", "timeout")]
    {
        let reply = server.get(&format!("/v1/calls?{query}")).await;
        assert_contains(reply.fails(400, "invalid_request"), fault);
    }
}

#[test]
fn a_sets_calls_include_the_tools_that_only_a_stored_version_has() {
    let project = Project::new();
    for (version, tool) in [(1, "old"), (2, "new")] {
        let rest = format!("version: {version}\ntools: {{{tool}: {{description: A tool.}}}}");
        project.probe_in("draft", "shop", &rest);
        project.cli(["deploy", "draft", "--accept-changes"]).ok();
        project.cli(["call", tool]).ok();
    }
    let calls = project.cli(["calls", "--skill", "shop", "--json"]).ok().json();
    assert_eq!([&calls[0]["skill"], &calls[1]["skill"]], ["new", "old"]);
}

#[tokio::test]
async fn a_user_is_forgotten_from_another_machine() {
    let project = with_tokens(with_probe(""));
    let server = Server::start(&project);
    for user in ["a&b=c/é", "bob"] {
        server.call("probe", json!({"user": user, "idempotency_key": "k"})).token(BOT).await.ok();
    }
    for body in [json!({}), json!({"user": ""})] {
        server.post("/v1/forget", body).token(OPS).await.fails(400, "invalid_request");
    }
    let remote = Remote::new(&server.url, OPS);
    let erased = remote.run("forget --user a&b=c/é");
    assert_eq!([&erased["calls"], &erased["keys"]], [1, 1]);
    let left = remote.run("calls");
    assert_eq!((left.as_array().unwrap().len(), &left[0]["user"]), (1, &json!("bob")));
}

#[tokio::test]
async fn calls_are_replayed_from_another_machine_on_a_version_or_an_upload() {
    let mut project = with_tokens(with_probe(&version(1)));
    project.probe_in("skills/next", "probe", &version(2)).write("tmp/.keep", "");
    let temporary = project.path("tmp");
    let server = Server::start(project.env("TMPDIR", temporary.to_str().unwrap()));
    let remote = Remote::new(&server.url, OPS);
    server.call("probe", json!({})).token(BOT).await.ok();

    assert_eq!(remote.run("replay probe --since 1h --from 1")["same"], 1);
    let local = project.cli("replay probe --against 2 --json".split(' ')).exits(1);
    let mut reports = [remote.exits(1, "replay probe --against 2").json(), local.json()];
    reports.iter_mut().for_each(|report| report["timings"]["replayed"] = json!(null));
    assert_eq!(reports[0], reports[1]);

    remote.desk.probe_in("draft", "probe", &version(3)).probe_in("wrong", "other", "");
    let report = remote.exits(1, "replay probe --against draft").json();
    assert_contains(report["differences"][0]["diff"].as_str().unwrap(), r#"+  "result": 3"#);
    assert_contains(remote.exits(2, "replay probe --against wrong").stderr, "holds other");
    assert_contains(remote.exits(1, "replay probe --against 3").stderr, "no version 3.0.0");
    assert_eq!(temporary.read_dir().unwrap().count(), 1);

    let crash = json!([{"op": "log", "message": "hello"}, {"op": "internal", "message": "broken"}]);
    let crashed = server.call("probe", steps(crash)).token(BOT).await.ok();
    let said = remote.exits(0, &format!("replay {}", crashed["call_id"].as_str().unwrap())).stderr;
    assert!(said.contains("info: hello") && said.contains("broken"), "{said}");
    assert!(!remote.desk.path(".skillhost").exists());
}

#[tokio::test]
async fn an_uploaded_instruction_skill_replays_with_its_files() {
    let project = with_tokens(Project::new());
    let write = |project: &Project, folder: &str, note: &str| {
        project.write(&format!("{folder}/SKILL.md"), "---\ndescription: Review.\n---\nReview.");
        project.write(&format!("{folder}/notes/style.md"), note);
    };
    write(&project, "skills/review", "Be kind.");
    let server = Server::start(&project);
    let read = json!({"arguments": {"read_file": "notes/style.md"}});
    server.call("review", read).token(BOT).await.ok();
    let remote = Remote::new(&server.url, OPS);
    write(&remote.desk, "review", "Be brief.");
    assert_contains(remote.exits(1, "replay review --against review").stdout, "Be brief.");
}

#[tokio::test]
async fn a_replay_is_bounded_and_names_no_path_on_the_server() {
    let project = with_tokens(with_probe(&version(1)));
    project.probe_in("next", "probe", &version(2));
    let server = Server::start(&project);
    let replay = |key: &str, value: Value| {
        server.post("/v1/replay", json!({"what": "probe", key: value})).token(OPS)
    };
    let manifest = BASE64_STANDARD.encode("name: probe\ndescription: A draft.");
    for (against, fault) in [
        (json!("next"), "version"),
        (json!(project.path("next")), "version"),
        (json!({"folder": "next"}), "`files`"),
        (json!({"files": {}}), "`files`"),
        (json!({"files": {"manifest.yaml": "not base64"}}), "base64"),
        (json!({"files": {"manifest.yaml": manifest, "../out": ""}}), "relative path"),
        (json!({"files": {"manifest.yaml": manifest, "a": "", "a/b": ""}}), "cannot unpack"),
    ] {
        assert_contains(replay("against", against).await.fails(400, "invalid_request"), fault);
    }
    assert_contains(replay("limit", json!(501)).await.fails(400, "invalid_request"), "500");
    replay("limit", json!(500)).await.ok();
    let large = json!({"files": {"manifest.yaml": manifest, "data": "A".repeat(5 << 20)}});
    replay("against", large).await.ok();
}
