//! Replicas that die, connections that break, and a database that goes away.

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use super::{Fleet, count, with_locking_skills};
use crate::harness::{assert_contains, eventually};
use crate::locks::{holding, started};

pub fn hold_for_ever() -> Value {
    json!({"arguments": holding("a", "holder", "never"), "idempotency_key": "ticket-7"})
}

/// `probe` needs the database, and `other` does not.
pub fn with_both_kinds() -> Fleet {
    let project = with_locking_skills();
    project.probe("other", "");
    Fleet::start(project)
}

pub async fn until_recovered(fleet: &Fleet) {
    for replica in &fleet.replicas {
        eventually("the replica recovers", async || {
            replica.call("probe", count()).await.status == 200
        })
        .await;
    }
}

#[tokio::test]
#[ignore = "external: needs Postgres"]
async fn a_killed_holder_frees_its_lock_and_its_call_is_not_repeated() {
    let fleet = Fleet::start(with_locking_skills());
    let doomed = tokio::spawn(fleet.replicas[0].call("probe", hold_for_ever()).send());
    started(&fleet.project, "holder").await;
    let waiter = tokio::spawn(fleet.replicas[1].call("probe", count()).into_future());

    fleet.replicas[0].signal(Signal::KILL);
    assert!(doomed.await.unwrap().is_err());
    assert_eq!(waiter.await.unwrap().ok()["result"], 1);
    fleet.replicas[2].call("probe", hold_for_ever()).await.fails(409, "outcome_unknown");
}

#[tokio::test]
#[ignore = "external: needs Postgres"]
async fn losing_the_connection_cancels_the_holder() {
    let fleet = Fleet::start(with_locking_skills());
    let holder = tokio::spawn(fleet.replicas[0].call("probe", hold_for_ever()).into_future());
    started(&fleet.project, "holder").await;

    let cut = "SELECT pg_terminate_backend(pid) FROM pg_locks WHERE locktype = 'advisory'";
    fleet.postgres.sql("postgres", cut);
    assert_contains(holder.await.unwrap().fails(503, "cancelled"), "lost its locks");
    until_recovered(&fleet).await;
    fleet.replicas[1].call("probe", hold_for_ever()).await.fails(409, "outcome_unknown");
}

#[tokio::test]
#[ignore = "external: needs Postgres"]
async fn in_an_outage_plain_calls_go_on_and_their_rows_arrive_afterwards() {
    let mut fleet = with_both_kinds();
    fleet.project.probe_in("draft", "other", "version: 2.0.0").cli(["deploy", "draft"]).ok();
    let plain = json!({"user": "ada"});
    let is_deployed = |reply: &Value| reply["ok"] == true && reply["version"] == "2.0.0";
    eventually("it is deployed", async || {
        fleet.call_each("other", &json!({})).await.iter().all(is_deployed)
    })
    .await;
    until_recovered(&fleet).await;

    fleet.postgres.crash();
    for _ in 0..20 {
        assert!(fleet.call_each("other", &plain).await.iter().all(is_deployed));
    }
    for replica in &fleet.replicas {
        replica.call("probe", count()).await.fails(503, "unavailable");
        replica.call("other", json!({"idempotency_key": "k"})).await.fails(503, "unavailable");
    }

    fleet.postgres.resume();
    until_recovered(&fleet).await;
    assert_eq!(fleet.replicas[0].call("probe", count()).await.ok()["result"], 7);
    let arrived = "SELECT count(*) FROM skillhost.calls WHERE owner = 'ada'";
    eventually("the rows arrive", async || fleet.number(arrived) == 60).await;
    assert_contains(fleet.replicas[0].get("/metrics").await.text, "journal_lost_rows_total 0");
}

#[tokio::test]
#[ignore = "external: needs Postgres"]
async fn a_database_that_hangs_counts_as_down() {
    /// The processes of this test's server, which go on when this is dropped.
    struct Paused(Vec<Pid>);
    impl Drop for Paused {
        fn drop(&mut self) {
            self.0.iter().for_each(|pid| _ = kill_process(*pid, Signal::CONT));
        }
    }
    let fleet = with_both_kinds();
    let holder = tokio::spawn(fleet.replicas[0].call("probe", hold_for_ever()).into_future());
    started(&fleet.project, "holder").await;

    let ours = "SELECT pid FROM pg_stat_activity WHERE application_name = 'skillhost'";
    let ours = fleet.postgres.sql("postgres", ours);
    let ours = ours.lines().map(|pid| Pid::from_raw(pid.parse().unwrap()).unwrap());
    let paused = Paused(ours.chain(fleet.postgres.server.as_ref().map(Pid::from_child)).collect());
    paused.0.iter().for_each(|pid| kill_process(*pid, Signal::STOP).unwrap());

    assert!(fleet.call_each("other", &json!({})).await.iter().all(|reply| reply["ok"] == true));
    holder.await.unwrap().fails(503, "cancelled");
    let replies = fleet.call_each("probe", &count()).await;
    assert!(replies.iter().all(|reply| reply["error"]["kind"] == "unavailable"), "{replies:#?}");

    drop(paused);
    until_recovered(&fleet).await;
}
