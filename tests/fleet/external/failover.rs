//! Another server takes over, and knows nothing of the locks that the last one lent.

use serde_json::json;

use super::connecting::{check, connect};
use super::relay::Relay;
use super::{count, with_locking_skills};
use crate::fleet::postgres::{PASSWORD, Postgres, free_port};
use crate::harness::{Project, eventually};
use crate::http::Server;
use crate::locks::{holding, started};

fn url_of(ports: &[u16]) -> String {
    let hosts = Vec::from_iter(ports.iter().map(|port| format!("127.0.0.1:{port}")));
    format!("postgres://admin:{PASSWORD}@{}/postgres", hosts.join(","))
}

/// A replica holds a lock and is not told of `take_over`. Another one asks for that lock.
async fn check_one_holder(
    mut primary: Postgres,
    with_standby: bool,
    take_over: impl FnOnce(&mut Postgres, Option<&Postgres>),
) {
    let (project, relay) = (with_locking_skills(), Relay::to(&primary).await);
    let old = Server::with(&project, &["--trust", "--state", &relay.url]);
    let standby = with_standby.then(|| primary.standby());
    let ports = Vec::from_iter(standby.iter().chain([&primary]).map(|server| server.port));
    let new = Server::with(&project, &["--trust", "--state", &url_of(&ports)]);
    new.call("probe", count()).await.ok();

    let hold = old.call("probe", json!({"arguments": holding("a", "old", "new")}));
    let hold = tokio::spawn(hold.into_future());
    started(&project, "old").await;
    relay.silence(|_| true);
    take_over(&mut primary, standby.as_ref());

    // The old holder would succeed if it saw the new one begin.
    let take = json!({"arguments": holding("a", "new", "new")});
    eventually("the lock is lent again", async || {
        new.call("probe", take.clone()).await.status == 200
    })
    .await;
    hold.await.unwrap().fails(503, "cancelled");
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "external: needs Postgres"]
async fn after_a_restart_a_lock_has_one_holder() {
    check_one_holder(Postgres::start(), false, |primary, _| {
        let stopped = primary.command("pg_ctl").args(["-D", "data", "-W", "stop"]).output();
        assert!(stopped.unwrap().status.success());
        primary.server.take().unwrap().wait().unwrap();
        primary.resume();
    })
    .await;
}

/// The server then starts over, but keeps its process and the time at which that started.
#[tokio::test(flavor = "multi_thread")]
#[ignore = "external: needs Postgres"]
async fn after_a_backend_is_killed_a_lock_has_one_holder() {
    check_one_holder(Postgres::start(), false, |primary, _| {
        let holder = "SELECT pid FROM pg_locks WHERE locktype = 'advisory' LIMIT 1";
        let holder =
            rustix::process::Pid::from_raw(primary.sql("postgres", holder).parse().unwrap());
        rustix::process::kill_process(holder.unwrap(), rustix::process::Signal::KILL).unwrap();
    })
    .await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "external: needs Postgres"]
async fn after_a_promotion_the_new_primary_is_found_and_a_lock_has_one_holder() {
    check_one_holder(Postgres::start(), true, |primary, standby| {
        primary.crash();
        assert_eq!(standby.unwrap().sql("postgres", "SELECT pg_promote()"), "t");
    })
    .await;
}

#[test]
#[ignore = "external: needs Postgres"]
fn hosts_that_are_dead_silent_or_standbys_are_passed_over() {
    let (project, primary) = (Project::new(), Postgres::start());
    let (standby, silent) =
        (primary.standby(), std::net::TcpListener::bind("127.0.0.1:0").unwrap());
    let ports = [free_port(), silent.local_addr().unwrap().port(), standby.port, primary.port];
    check(connect(&project, &url_of(&ports)), Ok(()));
    check(connect(&project, &url_of(&[ports[0], standby.port])), Err("does not allow writes"));
}
