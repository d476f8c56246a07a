//! A promotion has to be earned: holds, speed, and `rollout wait`.

use std::time::Duration;

use skillhost::{ErrorKind, RolloutState};

use super::*;
use crate::harness::{assert_contains, eventually};

fn quick_steps() -> RolloutPlan {
    RolloutPlan::steps([50, 100]).min_calls(12).min_time(Duration::ZERO).accept_changes()
}

/// Calls from different conversations, until the canary has had `calls` or has ended.
async fn traffic(host: &Host, calls: u64, arguments: impl Fn(u32) -> Value) -> RolloutStatus {
    for index in 0.. {
        host.call(Call::new(NAME, arguments(index)).conversation(index.to_string())).await;
        let status = host.rollout(NAME).await.unwrap();
        if status.state != RolloutState::Canary
            || status.arms.as_ref().unwrap().canary.calls >= calls
        {
            return status;
        }
    }
    unreachable!()
}

#[tokio::test]
async fn refusals_do_not_hide_crashes_that_replace_them() {
    let project = Project::new();
    let crash = json!([{"op": "internal", "message": "no order", "if": "fail"}]);
    let host = project.good(1).version_in("skills/v2", 2, crash, "").host().await;
    start(&host, 2, quick_steps()).await;
    let status = traffic(&host, 500, |index| json!({"fail": index % 2 == 0})).await;
    assert_eq!(status.state, RolloutState::RolledBack, "{status:#?}");
    let arms = status.arms.unwrap();
    assert_eq!([arms.stable.faults, arms.canary.refusals], [0, 0]);
    assert_eq!(
        [arms.stable.refusals, arms.canary.faults],
        [arms.stable.failures, arms.canary.failures]
    );
}

#[tokio::test]
async fn a_slow_canary_is_held_and_the_webhook_hears_once() {
    let (project, inbox) = (Project::new(), Inbox::start());
    project.config(&format!("webhook: {}", inbox.mock.url)).good(1);
    let host =
        project.version_in("skills/v2", 2, json!([{"op": "sleep", "ms": 80}]), "").host().await;
    start(&host, 2, quick_steps().min_calls(20)).await;
    let status = traffic(&host, 26, |_| json!({})).await;
    assert_eq!((status.state, status.percent), (RolloutState::Canary, 50), "{status:#?}");
    assert_contains(project.exec("rollout status probe", 0).stdout, &status.held.unwrap()[..10]);
    eventually("the webhook hears", async || !inbox.bodies().is_empty()).await;
    let heard: Vec<Value> = inbox.bodies().iter().map(|it| it.parse().unwrap()).collect();
    assert_eq!(
        Value::from_iter(heard.iter().map(|it| fields(it, ["event", "version"]))),
        json!([["held", "2.0.0"]])
    );

    let waited = project.exec("rollout wait probe --timeout 300ms", 1);
    assert_contains(waited.stderr, "The time is up");
    assert_contains(waited.stdout, "Held: ");
    // An operator may know better.
    assert_eq!(host.promote(NAME, ada()).await.unwrap().held, None);
    assert_contains(project.exec("rollout wait probe", 0).stdout, "2.0.0 was promoted by ada");
}

#[tokio::test]
async fn past_the_most_slowdown_it_is_rolled_back() {
    let project = Project::new();
    let host = project
        .good(1)
        .version_in("skills/v2", 2, json!([{"op": "sleep", "ms": 80}]), "")
        .host()
        .await;
    project.exec("deploy skills/v2 --canary 30 --max-slowdown 0.9", 2);
    start(&host, 2, RolloutPlan::canary(30).max_slowdown(2.0)).await;
    assert_eq!(traffic(&host, 200, |_| json!({})).await.state, RolloutState::RolledBack);
    assert_contains(
        project.exec("rollout wait probe", 1).stdout,
        "was rolled back to 1.0.0 automatically",
    );
}

#[tokio::test]
async fn a_canary_that_hangs_until_its_callers_leave_is_rolled_back() {
    let project = Project::new();
    let hang = json!([{"op": "sleep", "ms": 60_000}]);
    let host =
        project.good(1).version_in("skills/v2", 2, hang, "limits: {timeout: 60s}").host().await;
    answer_of(&host).await;
    start(&host, 2, quick_steps()).await;
    eventually("it is rolled back", async || {
        let calls =
            (0..20).map(|_| tokio::time::timeout(Duration::from_millis(500), host.call(call())));
        futures::future::join_all(calls).await;
        host.rollout(NAME).await.unwrap().state == RolloutState::RolledBack
    })
    .await;
    let canary = host.rollout(NAME).await.unwrap().arms.unwrap().canary;
    assert!(canary.abandoned > 0 && canary.failures == 0, "{canary:?}");
}

#[tokio::test]
async fn its_own_rate_and_mounts_count_against_it() {
    for (rest, kind) in [
        ("limits: {rate: 1/h}", ErrorKind::RateLimited),
        ("permissions: {filesystem: [{read: absent, as: /d}]}", ErrorKind::Unavailable),
    ] {
        let project = Project::new();
        let host =
            project.good(1).version_in("skills/v2", 2, answer(2), rest).trusting_host().await;
        start(&host, 2, quick_steps()).await;
        eventually("it is rolled back", async || {
            for _ in 0..20 {
                let failure = host.call(call()).await.result.err();
                assert!(failure.is_none_or(|failure| failure.kind == kind));
            }
            host.rollout(NAME).await.unwrap().state == RolloutState::RolledBack
        })
        .await;
        assert!(host.rollout(NAME).await.unwrap().arms.unwrap().canary.limited > 2);
    }
}

#[test]
fn wait_needs_a_canary_and_takes_a_step_that_lacked_only_time() {
    let project = Project::new();
    project.good(1).good(2).exec("deploy skills/v1", 0);
    assert_contains(project.exec("rollout wait probe", 1).stderr, "no canary to wait for");
    project.exec("deploy skills/v2 --steps 99,100 --min-calls 1 --min-time 2s", 0);
    while project.answer() != 2 {}
    assert_eq!(project.exec("rollout wait probe --json", 0).json()["stable"], "2.0.0");
    project.exec("rollout wait probe@2", 0);
    assert_contains(project.exec("rollout wait probe@3", 1).stderr, "3.0.0 is not promoted");
}

#[test]
fn an_action_on_a_stale_view_changes_nothing() {
    let project = Project::new();
    project.good(1).good(2).good(3).exec("deploy skills/v2", 0);
    project.exec("deploy skills/v3", 0);
    project.exec("disable probe --reason night", 0);
    let seen = project.status()["revision"].take();
    project.exec("disable probe --reason fraud", 0);
    let before = project.status();
    for action in ["enable probe", "rollout rollback probe", "undeploy probe", "deploy skills/v1"] {
        let refused = project.exec(&format!("{action} --revision {seen}"), 1);
        assert_contains(refused.stderr, "nothing was changed");
    }
    assert_eq!(project.status(), before);
    project.exec(&format!("enable probe --revision {}", before["revision"]), 0);
    assert_eq!(project.answer(), 3);
}

#[tokio::test]
async fn failures_from_before_it_had_a_share_excuse_nothing() {
    let project = Project::new();
    let host = project.good(1).good(2).host().await;
    start(&host, 2, RolloutPlan::canary(0)).await;
    let failing = || Call::new(NAME, json!({"fail": true}));
    for _ in 0..30 {
        host.call(failing()).await.fails_with(ErrorKind::SkillError);
    }
    host.set_rollout(NAME, 50, ada()).await.unwrap();
    let mut talks = (0..).map(|talk| talk.to_string());
    let talk = loop {
        let talk = talks.next().unwrap();
        if host.call(call().conversation(&talk)).await.succeeds() == 2 {
            break talk;
        }
    };
    host.call(failing().conversation(talk)).await.fails_with(ErrorKind::SkillError);
    let status = host.rollout(NAME).await.unwrap();
    assert_eq!(status.arms.unwrap().stable.failures, 30);
    assert_contains(status.held.unwrap(), "refused on 1 of 2 calls, and 1.0.0 on 0 of");
}

#[tokio::test]
async fn a_step_waits_for_the_calls_that_are_still_running() {
    let (project, inbox) = (Project::new(), Inbox::start());
    let rest = format!("{}limits: {{timeout: 60s}}", inbox.permission());
    let host = project.good(1).version_in("skills/v2", 2, answer(2), &rest).trusting_host().await;
    start(
        &host,
        2,
        RolloutPlan::steps([99, 100]).min_calls(1).min_time(Duration::ZERO).accept_changes(),
    )
    .await;
    let hang = json!({"steps": [inbox.post("began"), {"op": "sleep", "ms": 60_000}]});
    let callers = [0; 4].map(|_| {
        let (host, call) = (host.clone(), Call::new(NAME, hang.clone()));
        tokio::spawn(async move { host.call(call).await })
    });
    eventually("one hangs", async || !inbox.bodies().is_empty()).await;
    while answer_of(&host).await != 2 {}
    assert_eq!(host.rollout(NAME).await.unwrap().state, RolloutState::Canary);
    callers.iter().for_each(|caller| caller.abort());
    let status = async || host.rollout(NAME).await.unwrap();
    eventually("they count against it", async || status().await.arms.unwrap().canary.abandoned > 0)
        .await;
    assert_ne!(status().await.state, RolloutState::Steady);
}
