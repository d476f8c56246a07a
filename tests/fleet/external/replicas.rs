//! Three replicas act as one host.

use std::time::Duration;

use futures::future::join_all;
use serde_json::json;

use super::{Fleet, count, with_locking_skills};
use crate::harness::{Project, eventually};
use crate::locks::{holding, started};

#[tokio::test]
#[ignore = "external: needs Postgres"]
async fn a_deploy_reaches_empty_replicas_and_a_conversation_keeps_its_version() {
    let fleet = Fleet::start(Project::new());
    fleet.deploy("1.0.0", json!([{"op": "echo"}]), &[]);
    fleet.until_all_serve("1.0.0", &json!({})).await;
    fleet.deploy("2.0.0", json!([{"op": "echo"}]), &["--canary", "50"]);
    for replica in &fleet.replicas {
        let on_canary = async || replica.call("probe", json!({})).await.ok()["version"] == "2.0.0";
        eventually("the canary has traffic", on_canary).await;
    }

    let mut on_canary = 0;
    for n in 0..40 {
        let replies = fleet.call_each("probe", &json!({"conversation": format!("chat {n}")})).await;
        assert!(replies.iter().all(|it| it["version"] == replies[0]["version"]), "{replies:#?}");
        on_canary += u32::from(replies[0]["version"] == "2.0.0");
    }
    assert!((1..40).contains(&on_canary));

    fleet.project.cli(["rollout", "promote", "probe"]).ok();
    fleet.project.cli(["disable", "probe"]).ok();
    eventually("it is off everywhere", async || {
        let replies = fleet.call_each("probe", &json!({})).await;
        replies.iter().all(|reply| reply["error"]["kind"] == "unavailable")
    })
    .await;
    assert!(!fleet.project.path(".skillhost").exists());
}

#[tokio::test]
#[ignore = "external: needs Postgres"]
async fn a_lock_loses_no_update_and_a_key_has_one_effect() {
    let fleet = Fleet::start(with_locking_skills());
    let body = count();
    let replies = join_all((0..20).map(|_| fleet.call_each("probe", &body))).await.concat();
    let mut counts: Vec<_> = replies.iter().map(|reply| reply["result"].as_u64()).collect();
    counts.sort();
    assert_eq!(counts, (1..=60).map(Some).collect::<Vec<_>>());

    let mut keyed = count();
    keyed["idempotency_key"] = "ticket-7".into();
    let replies = join_all((0..4).map(|_| fleet.call_each("probe", &keyed))).await.concat();
    assert!(replies.iter().all(|reply| reply["result"] == 61), "{replies:#?}");
    assert_eq!(fleet.replicas[0].call("probe", count()).await.ok()["result"], 62);

    // Each of these ends only once the other has started.
    for (skill, keys) in [("probe", ["a", "b"]), ("other", ["a", "a"])] {
        let calls = [0, 1].map(|n| {
            let arguments = holding(keys[n], &format!("{skill}{n}"), &format!("{skill}{}", 1 - n));
            fleet.replicas[n].call(skill, json!({"arguments": arguments})).into_future()
        });
        assert!(join_all(calls).await.iter().all(|reply| reply.ok()["ok"] == true));
    }
    eventually("the journal has every call, and no lock is left", async || {
        fleet.number("SELECT count(*) FROM skillhost.calls WHERE error IS NULL") == 77
            && fleet.number("SELECT count(*) FROM pg_locks WHERE locktype = 'advisory'") == 0
    })
    .await;
}

#[tokio::test]
#[ignore = "external: needs Postgres"]
async fn readers_on_one_replica_do_not_starve_a_writer_on_another() {
    let fleet = Fleet::start(with_locking_skills());
    let first = fleet.replicas[0].call("other", json!({"arguments": holding("a", "first", "go")}));
    let first = tokio::spawn(first.into_future());
    started(&fleet.project, "first").await;
    let writer = json!({"arguments": holding("a", "written", ".keep")});
    let writer = tokio::spawn(fleet.replicas[1].call("probe", writer).into_future());
    let turnstiles =
        "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND mode = 'ExclusiveLock'";
    eventually("the writer waits", async || fleet.number(turnstiles) == 1).await;

    let list = json!({"arguments": {"key": "a", "steps": [{"op": "list", "path": "/out"}]}});
    let late = tokio::spawn(fleet.replicas[0].call("other", list).into_future());
    // Gives the late reader its chance to overtake.
    tokio::time::sleep(Duration::from_millis(300)).await;
    fleet.project.write("out/go", "");
    assert_eq!(late.await.unwrap().ok()["result"], json!([".keep", "first", "go", "written"]));
    assert!(join_all([first, writer]).await.into_iter().all(|it| it.unwrap().ok()["ok"] == true));
}

#[tokio::test]
#[ignore = "external: needs Postgres"]
async fn an_approval_given_on_one_replica_is_spent_once_on_any() {
    let project = Project::new();
    project.probe("probe", "invocation: {approval: required}");
    let fleet = Fleet::start(project);
    let refusal = fleet.replicas[0].call("probe", json!({})).await.has(403);
    let id = refusal["error"]["approval_id"].as_str().unwrap();
    fleet.replicas[1].post(&format!("/v1/approvals/{id}"), json!({})).await.ok();

    let replies = fleet.call_each("probe", &json!({})).await;
    assert_eq!(replies.iter().filter(|reply| reply["ok"] == true).count(), 1, "{replies:#?}");
}

#[tokio::test]
#[ignore = "external: needs Postgres"]
async fn a_broken_canary_is_gone_everywhere_within_ten_failures() {
    let fleet = Fleet::start(Project::new());
    fleet.deploy("1.0.0", json!([{"op": "echo"}]), &[]);
    fleet.until_all_serve("1.0.0", &json!({})).await;
    fleet.deploy("2.0.0", json!([{"op": "fail", "message": "broken"}]), &["--canary", "10"]);

    // 100 calls a second, or as near as the machine comes. The rollback needs about 30.
    let mut pace = tokio::time::interval(Duration::from_millis(10));
    pace.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
    let (mut failures, mut since_failure) = (0, 0);
    for replica in fleet.replicas.iter().cycle().take(6000) {
        pace.tick().await;
        since_failure += 1;
        if replica.call("probe", json!({})).await.ok()["ok"] == false {
            (failures, since_failure) = (failures + 1, 0);
        }
        if failures > 10 || failures > 0 && since_failure == 200 {
            break;
        }
    }
    assert!((1..=10).contains(&failures), "{failures} calls failed");
    for replica in &fleet.replicas {
        assert_eq!(replica.get("/v1/rollouts/probe").await.ok()["state"], "rolled_back");
    }
}
