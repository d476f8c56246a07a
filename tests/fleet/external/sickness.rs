//! A database that answers some things and not others, or has no room for more locks.

use serde_json::json;

use super::faults::{until_recovered, with_both_kinds};
use super::relay::Relay;
use super::{count, with_locking_skills};
use crate::fleet::postgres::Postgres;
use crate::harness::{Project, assert_contains, eventually};
use crate::http::Server;

#[tokio::test]
#[ignore = "external: needs Postgres"]
async fn a_database_that_cannot_commit_is_down_and_a_key_has_at_most_one_effect() {
    let fleet = with_both_kinds();
    until_recovered(&fleet).await;
    let await_standby = |name: &str| {
        fleet
            .postgres
            .sql("postgres", &format!("ALTER SYSTEM SET synchronous_standby_names = '{name}'"));
        fleet.postgres.sql("postgres", "SELECT pg_reload_conf()");
    };
    await_standby("absent");
    let waiting = "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'SyncRep'";
    eventually("commits hang", async || {
        fleet.replicas[1].call("other", json!({})).await.ok();
        fleet.number(waiting) > 0
    })
    .await;

    let (replica, mut keyed) = (&fleet.replicas[0], count());
    keyed["idempotency_key"] = "ticket-7".into();
    replica.call("probe", keyed.clone()).await.fails(503, "unavailable");
    eventually("it counts as down", async || replica.stderr().contains("it does not commit")).await;
    replica.call("probe", count()).await.fails(503, "unavailable");
    replica.call("other", json!({})).await.ok();
    // Commits that were given up on do not pile up in the server.
    eventually("few wait", async || fleet.number(waiting) <= 1).await;

    await_standby("");
    until_recovered(&fleet).await;
    eventually("the key is free", async || {
        replica.call("probe", keyed.clone()).await.status == 200
    })
    .await;
    assert_eq!(fleet.replicas[2].call("probe", keyed).await.ok()["result"], 7);
    assert_eq!(replica.call("probe", count()).await.ok()["result"], 8);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "external: needs Postgres"]
async fn a_silent_pooled_connection_is_thrown_away_and_the_session_stays() {
    let (project, postgres) = (with_locking_skills(), Postgres::start());
    let relay = Relay::to(&postgres).await;
    let replica = Server::with(&project, &["--trust", "--state", &relay.url]);
    replica.call("probe", count()).await.ok();

    let session = "SELECT client_port FROM pg_stat_activity
                   WHERE application_name = 'skillhost' AND query LIKE '%pg_backend_pid%'";
    let session = || postgres.sql("postgres", session).parse::<u16>().ok();
    let mut found = None;
    eventually("it pings", async || {
        found = session();
        found.is_some()
    })
    .await;
    relay.silence(|port| Some(port) != found);

    eventually("it recovers", async || replica.call("probe", count()).await.status == 200).await;
    eventually("the session is the same", async || session() == found).await;
}

#[tokio::test]
#[ignore = "external: needs Postgres"]
async fn a_host_takes_only_its_share_of_the_lock_table() {
    let (project, mut postgres) = (Project::new(), Postgres::initialise());
    postgres
        .write("data/postgresql.auto.conf", "max_connections = 12\nmax_locks_per_transaction = 10");
    postgres.resume();
    for (name, locks) in [("probe", 31), ("other", 30)] {
        let resources = Vec::from_iter((0..locks).map(|n| format!("order:{n}")));
        project.probe(name, &format!("resources: {}", json!(resources)));
    }
    let replica = Server::with(&project, &["--trust", "--state", &postgres.url("postgres")]);
    replica.call("other", json!({})).await.ok();
    replica.call("probe", json!({})).await.fails(503, "unavailable");
    assert_contains(replica.stderr(), "max_locks_per_transaction");
    eventually("there is room again", async || {
        replica.call("other", json!({})).await.status == 200
    })
    .await;
}
