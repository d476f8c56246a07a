//! A version that is tried with no traffic, and what a replay can leave out or time.

use skillhost::{ErrorKind, Replay};

use super::*;
use crate::harness::{assert_contains, eventually};

#[test]
fn it_shows_what_differs_and_becomes_a_canary() {
    let project = Project::new();
    project.good(1).good(2).exec("deploy skills/v2 --shadow", 0);
    assert_eq!([project.answer(), project.answer()], [1, 1]);
    project.exec(r#"call probe {"fail":true}"#, 1);
    let status = project.status();
    assert_eq!(
        fields(&status, ["percent", "shadow"]),
        json!([0, {"same": 1, "different": 2, "skipped": 0}])
    );
    assert_contains(project.exec("rollout status probe", 0).stdout, "replay probe --shadow");
    let shown = project.exec("replay probe --shadow", 1).stdout;
    assert_contains(&shown, "+  \"result\": 2");
    assert_contains(&shown, "2 replayed: 0 same, 2 different");

    project.exec("rollout set probe --percent 99", 0);
    while project.answer() != 2 {}
    assert_eq!(project.status()["shadow"], status["shadow"]);
}

#[test]
fn steps_turn_it_into_a_canary_with_no_second_acceptance() {
    for command in ["deploy skills/v2", "rollout start probe@2.0.0", "rollout set probe"] {
        let project = Project::new();
        project.config("grants: {probe: {state: true}}").good(1);
        project.version_in("skills/v2", 2, answer(2), "permissions: {state: true}");
        project.exec("deploy skills/v2 --shadow --canary 10 --accept-changes", 2);
        project.exec("deploy skills/v2 --shadow --sample 50 --accept-changes", 0);
        project.exec(&format!("{command} --steps 10,100"), 0);
        assert_eq!(fields(&project.status(), ["percent", "steps"]), json!([10, [10, 100]]));
    }
}

#[tokio::test]
async fn no_caller_waits_for_it() {
    let project = Project::new();
    let hang = json!([{"op": "sleep", "ms": 60_000}]);
    let host =
        project.good(1).version_in("skills/v2", 2, hang, "limits: {timeout: 60s}").host().await;
    start(&host, 2, RolloutPlan::shadow(100)).await;
    for _ in 0..300 {
        assert_eq!(answer_of(&host).await, 1);
    }
    let shadow = async || host.rollout(NAME).await.unwrap().shadow.unwrap();
    eventually("what finds no room is skipped", async || shadow().await.skipped > 0).await;
}

#[tokio::test]
async fn a_replay_leaves_out_named_headers_and_fields() {
    let (project, inbox) = (Project::new(), Inbox::start());
    for version in [1, 2] {
        let mut post = inbox.post(&json!({"at": version, "sum": 5}).to_string());
        post["headers"] = json!({"X-Request-Id": version.to_string()});
        let steps = json!([post, {"op": "echo", "value": {"at": version}}]);
        project.version_in(&format!("skills/v{version}"), version, steps, &inbox.permission());
    }
    let id = project.exec("call probe --trust --json", 0).json()["call_id"].take();
    let replay = |flags: &str, code| {
        project.exec(&format!("replay probe --against 2.0.0 --trust --json {flags}"), code)
    };
    replay("--ignore-field at", 1);
    replay("--ignore-header x-request-id", 1);
    let report = replay("--ignore-header x-request-id --ignore-field at", 0).json();
    assert_eq!(fields(&report, ["same", "different"]), json!([1, 0]));
    assert_eq!(report["timings"]["calls"], 1);
    let trace = project.exec(&format!("trace {}", id.as_str().unwrap()), 0).stdout;
    assert_contains(trace, &format!("POST {}/  200  ", inbox.mock.url));
}

#[tokio::test]
async fn a_call_that_timed_out_is_run_again() {
    let project = Project::new();
    let hanging = Mock::start(axum::Router::new().fallback(std::future::pending::<()>));
    let rest = format!("permissions: {{network: ['{}']}}\nlimits: {{timeout: 1s}}", hanging.url);
    project.version_in("skills/v1", 1, json!([{"op": "http", "url": hanging.url}]), &rest);
    let host = project.good(2).trusting_host().await;
    host.call(call()).await.fails_with(ErrorKind::Timeout);
    for (version, expected) in [("1.0.0", (1, 0)), ("2.0.0", (0, 1))] {
        let report = host.replay(Replay::new(NAME).against(version)).await.unwrap();
        assert_eq!((report.same, report.different), expected, "{report:#?}");
    }
}

#[test]
fn a_pipeline_can_fail_when_nothing_was_replayed() {
    let project = Project::new();
    project.good(1).exec("replay probe", 0);
    project.exec("replay probe --fail-if-none", 1);
    project.answer();
    project.exec("replay probe --fail-if-none", 0);
}
