//! The split, the counts and the verdict, with real calls.

use std::collections::BTreeSet;
use std::time::Duration;

use skillhost::{Actor, ErrorKind, RolloutState};

use super::*;
use crate::harness::{assert_contains, eventually};

/// Which of `keys` conversations get version 2.
async fn on_canary(host: &Host, keys: u32) -> BTreeSet<u32> {
    let mut chosen = BTreeSet::new();
    for key in 0..keys {
        if host.call(call().conversation(key.to_string())).await.succeeds() == 2 {
            chosen.insert(key);
        }
    }
    chosen
}

/// A conversation that is on the given version.
async fn conversation_on(host: &Host, version: &str) -> String {
    for key in (0..10_000).map(|key| format!("talk-{key}")) {
        // Both versions refuse these arguments, so the call is not counted.
        let outcome = host.call(Call::new(NAME, json!([])).conversation(&key)).await;
        if outcome.version.as_deref() == Some(version) {
            return key;
        }
    }
    panic!("nobody gets {version}");
}

/// `[calls, failures]` of the stable version, and then of the canary.
async fn counts(host: &Host) -> [[u64; 2]; 2] {
    let arms = host.rollout(NAME).await.unwrap().arms.unwrap();
    [arms.stable, arms.canary].map(|arm| [arm.calls, arm.failures])
}

#[tokio::test]
async fn conversations_keep_their_version_on_every_host_and_as_the_share_grows() {
    let project = Project::new();
    let host = project.good(1).good(2).host().await;
    start(&host, 2, RolloutPlan::canary(20)).await;
    let first = on_canary(&host, 300).await;
    // Five standard deviations.
    assert!((25..=95).contains(&first.len()), "{}", first.len());
    assert_eq!(on_canary(&project.host().await, 300).await, first);

    host.set_rollout(NAME, 70, ada()).await.unwrap();
    let second = on_canary(&host, 300).await;
    assert!(second.is_superset(&first) && (170..=250).contains(&second.len()), "{}", second.len());
    assert_eq!(host.list()[0].version, "1.0.0");
}

#[tokio::test]
async fn the_conversation_pins_and_else_the_user() {
    let project = Project::new();
    let host = project.good(1).good(2).host().await;
    start(&host, 2, RolloutPlan::canary(50)).await;
    let (old, new) = (conversation_on(&host, "1.0.0").await, conversation_on(&host, "2.0.0").await);
    for _ in 0..10 {
        assert_eq!(host.call(call().user(&new)).await.succeeds(), 2);
        assert_eq!(host.call(call().user(&new).conversation(&old)).await.succeeds(), 1);
    }
}

#[tokio::test]
async fn one_shot_calls_roll_a_broken_canary_back_after_three_failures() {
    let project = Project::new();
    let host = project.good(1).broken(2).host().await;
    start(&host, 2, RolloutPlan::canary(10)).await;
    // Finding the canary's conversations beforehand saves starting ten times as many processes.
    let mut keys = Vec::new();
    for key in (0..2_000).map(|key| key.to_string()) {
        let outcome = host.call(Call::new(NAME, json!([])).conversation(&key)).await;
        keys.extend((outcome.version.as_deref() == Some("2.0.0")).then_some(key));
        if keys.len() == 5 {
            break;
        }
    }
    host.shutdown().await.unwrap();

    let codes =
        keys.iter().map(|key| project.cli(["call", NAME, "--conversation", key]).run().code);
    assert_eq!(codes.collect::<Vec<_>>(), [1, 1, 1, 0, 0]);
    let status = project.status();
    assert_eq!(
        fields(&status, ["state", "stable", "canary", "percent"]),
        json!(["rolled_back", "1.0.0", null, 0])
    );
    assert_eq!(status["evidence"].as_f64().unwrap().round(), 116.0);
    assert_eq!(status["history"][0]["who"], "skillhost");
    let shown = project.exec("rollout status probe", 0).stdout;
    assert_contains(shown, "2.0.0 was rolled back to 1.0.0 automatically: it failed 3 of 3 calls");
}

#[tokio::test]
async fn two_running_hosts_lose_at_most_four_calls_to_a_broken_canary() {
    let project = Project::new();
    let first = project.good(1).broken(2).host().await;
    start(&first, 2, RolloutPlan::canary(10)).await;
    let hosts = [first, project.host().await];
    let mut failed = 0;
    for host in hosts.iter().cycle().take(400) {
        failed += u32::from(host.call(call()).await.result.is_err());
    }
    assert!((3..=4).contains(&failed), "{failed}");
    let history = project.status()["history"].take();
    assert_eq!(history.as_array().unwrap().len(), 2, "{history}");
}

#[tokio::test]
async fn one_conversation_is_one_piece_of_evidence_until_it_has_failed_ten_times() {
    let project = Project::new();
    let host = project.good(1).broken(2).host().await;
    start(&host, 2, RolloutPlan::canary(10)).await;
    let key = conversation_on(&host, "2.0.0").await;
    for _ in 0..10 {
        host.call(call().conversation(&key)).await.fails_with(ErrorKind::Crashed);
        assert!(host.rollout(NAME).await.unwrap().evidence.unwrap() < 6.0);
    }
    assert_eq!(host.call(call().conversation(&key)).await.succeeds(), 1);
    assert_contains(host.rollout(NAME).await.unwrap().reason, "10 calls in a row");
}

#[tokio::test]
async fn an_outage_of_both_arms_is_not_blamed_on_the_canary() {
    let project = Project::new();
    let host = project.broken(1).broken(2).host().await;
    start(&host, 2, RolloutPlan::canary(50)).await;
    let keys = [conversation_on(&host, "1.0.0").await, conversation_on(&host, "2.0.0").await];
    for key in keys.iter().cycle().take(40) {
        host.call(call().conversation(key)).await.fails_with(ErrorKind::Crashed);
    }
    assert_eq!(host.rollout(NAME).await.unwrap().state, RolloutState::Canary);
    assert_eq!(counts(&host).await, [[20, 20], [20, 20]]);
}

#[tokio::test]
async fn only_what_the_version_is_to_blame_for_is_counted() {
    let project = Project::new();
    let manifest = |version, limit| {
        format!(
            "version: {version}\npermissions: {{skills: [child]}}\n\
             parameters: {{properties: {{n: {{maximum: {limit}}}}}}}"
        )
    };
    project.probe_in("skills/v1", NAME, &manifest(1, 9)).probe_in(
        "skills/v2",
        NAME,
        &manifest(2, 5),
    );
    let host = project.probe("child", "").trusting_host().await;
    start(&host, 2, RolloutPlan::canary(50).accept_changes()).await;
    let key = conversation_on(&host, "2.0.0").await;
    let fail = json!({"steps": [{"op": "fail"}]});
    let through_child =
        json!({"steps": [{"op": "call", "skill": "child", "arguments": fail, "must": true}]});
    for (call, expected) in [
        (call(), [1, 0]),
        (Call::new(NAME, fail.clone()), [2, 1]),
        (Call::new("probe@2", fail.clone()), [2, 1]),
        (Call::new(NAME, through_child), [2, 1]),
        (Call::new(NAME, json!({"n": 10})), [2, 1]),
        (Call::new(NAME, json!({"n": 7})), [3, 2]),
        (Call::new(NAME, fail.clone()).idempotency_key("once"), [4, 3]),
        (Call::new(NAME, fail.clone()).idempotency_key("once"), [4, 3]),
    ] {
        let outcome = host.call(call.conversation(&key)).await;
        assert_eq!(counts(&host).await, [[0, 0], expected], "{outcome:?}");
    }
    project.exec("replay probe --trust", 0);
    assert_eq!(counts(&host).await, [[0, 0], [4, 3]]);
    host.call(Call::new("probe@2", json!({})).actor(Actor::Model))
        .await
        .fails_with(ErrorKind::NotEligible);
}

#[tokio::test]
async fn status_shows_the_latency_of_each_arm() {
    let project = Project::new();
    project.good(1).version_in("skills/v2", 2, json!([{"op": "sleep", "ms": 100}]), "");
    let host = project.host().await;
    start(&host, 2, RolloutPlan::canary(50)).await;
    host.call(call().conversation(conversation_on(&host, "2.0.0").await)).await.succeeds();
    // Another process sees it without anyone asking this host.
    eventually("the call is counted", async || project.status()["arms"]["canary"]["calls"] == 1)
        .await;
    let arms = project.status()["arms"].take();
    for key in ["p50_ms", "p90_ms", "p99_ms"] {
        assert!(arms["canary"][key].as_f64().unwrap() > 95.0 && arms["stable"][key].is_null());
    }
}

#[test]
fn steps_advance_on_one_shot_calls_up_to_promotion() {
    let project = Project::new();
    project
        .good(1)
        .good(2)
        .exec("deploy skills/v2 --steps 50,90,100 --min-calls 2 --min-time 0s", 0);
    assert_contains(
        project.exec("rollout status probe", 0).stdout,
        "moves to 90% after 2 more calls",
    );
    for expected in
        [json!([50, "canary"]), json!([90, "canary"]), json!([90, "canary"]), json!([0, "steady"])]
    {
        while project.answer() != 2 {}
        assert_eq!(fields(&project.status(), ["percent", "state"]), expected);
    }
    assert_contains(
        project.exec("rollout status probe", 0).stdout,
        "2.0.0 was promoted automatically",
    );
}

#[tokio::test]
async fn a_step_waits_for_both_its_calls_and_its_time() {
    let project = Project::new();
    let host = project.good(1).good(2).host().await;
    let plan = |time| RolloutPlan::steps([50, 100]).min_calls(1).min_time(time);

    start(&host, 2, plan(Duration::from_secs(3600))).await;
    on_canary(&host, 40).await;
    assert_eq!(host.rollout(NAME).await.unwrap().percent, 50);
    host.rollback(NAME, ada()).await.unwrap();

    start(&host, 2, plan(Duration::ZERO)).await;
    host.call(call().conversation(conversation_on(&host, "1.0.0").await)).await.succeeds();
    assert_eq!(host.rollout(NAME).await.unwrap().percent, 50);
    host.rollback(NAME, ada()).await.unwrap();

    start(&host, 2, plan(Duration::from_secs(1))).await;
    host.call(call().conversation(conversation_on(&host, "2.0.0").await)).await.succeeds();
    eventually("it is promoted with no further call", async || host.list()[0].version == "2.0.0")
        .await;
}

#[tokio::test]
async fn short_steps_do_not_outrun_the_rollback() {
    let project = Project::new();
    let host = project.good(1).broken(2).host().await;
    start(&host, 2, RolloutPlan::steps([50, 100]).min_calls(1).min_time(Duration::ZERO)).await;
    while host.rollout(NAME).await.unwrap().state == RolloutState::Canary {
        host.call(call()).await;
    }
    assert_eq!(host.rollout(NAME).await.unwrap().state, RolloutState::RolledBack);
}

#[tokio::test]
async fn a_successful_call_does_not_wait_for_the_store() {
    let project = Project::new();
    let host = project.good(1).good(2).host().await;
    start(&host, 2, RolloutPlan::canary(50)).await;
    let blocker = rusqlite::Connection::open(project.path(".skillhost/store.db")).unwrap();
    blocker.busy_timeout(Duration::from_secs(60)).unwrap();
    blocker.execute_batch("BEGIN IMMEDIATE").unwrap();

    let chosen = on_canary(&host, 200).await.len() as u64;
    drop(blocker);
    let expected = [[200 - chosen, 0], [chosen, 0]];
    eventually("no count is lost", async || counts(&host).await == expected).await;
}

#[test]
fn looking_at_a_rollout_does_not_move_it() {
    let project = Project::new();
    project.good(1).good(2).exec("deploy skills/v2 --steps 99,100 --min-calls 1 --min-time 2s", 0);
    while project.answer() != 2 {}
    // On a slow machine the call itself may already have come late enough to promote.
    let state = project.status()["state"].take();
    std::thread::sleep(Duration::from_secs(2));
    assert_eq!([&project.status()["state"], &project.status()["state"]], [&state; 2]);
}
