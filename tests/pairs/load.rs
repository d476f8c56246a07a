//! What one caller's load, and a host that is stopping, do to other calls.

use futures::future::join_all;
use rustix::process::{Pid, Signal, kill_process};

use super::*;
use crate::mcp::client::{Client, SESSIONS};

#[tokio::test]
async fn a_message_leaves_room_for_others() {
    let rig = Rig::new(&[("probe", ""), ("other", "limits: {wait: 50ms}")]);
    let flood = vec![held("probe"); 256];
    let flood = tokio::spawn(rig.try_dispatch(&flood));
    eventually("the host is full", async || rig.shop.paths().len() >= 128).await;
    for token in [BOT, RIVAL] {
        rig.call(&ask("other", []).token(token).key("once")).await.is("ok");
    }
    assert_eq!(rig.shop.paths().len(), 128);
    flood.abort();
}

#[tokio::test]
async fn crossing_chains_end_with_one_busy() {
    for replicas in [1, 2] {
        let rig = Rig::new(&[("probe", LOCKED), ("child", LOCKED)]);
        let rig = if replicas == 2 { rig.serve() } else { rig };
        let chains = [(1, 2), (2, 1)].map(|(own, other)| {
            let chain = ask("probe", [post("held"), ask("child", []).arg("order", other).nested()]);
            tokio::spawn(rig.replicas[own % replicas].try_call(&chain.arg("order", own)))
        });
        eventually("both have their lock", async || rig.shop.paths().len() == 2).await;
        rig.shop.let_go();
        let told: Vec<_> =
            join_all(chains).await.into_iter().map(|it| it.unwrap().unwrap()).collect();
        let failed: Vec<_> = told.into_iter().filter(|told| told.kind() != "ok").collect();
        // Two processes may give up at the same moment.
        assert!((1..=replicas).contains(&failed.len()));
        failed.into_iter().for_each(|told| drop(refused_below(told, "busy")));
    }
}

#[tokio::test]
async fn a_drain_finishes_what_has_started() {
    let mut rig = Rig::new(&[("probe", LOCKED), ("child", "")]).serve();
    let first = ask("probe", [post("held"), pay("child").nested()]).arg("order", 1);
    let waiting = pay("probe").arg("order", 1).key("next");
    let caller = hold(&rig, &first).await;
    let waiter = tokio::spawn(rig.try_call(&waiting));
    let is_in = async || rig.get("/metrics").await.text.contains("http_requests_in_flight 2");
    eventually("the second call is in", is_in).await;

    rig.signal(Signal::TERM);
    waiter.await.unwrap().unwrap().is("unavailable");
    finish(&rig, caller).await.is("ok");
    rig.shop.saw(&["held", "pay"]);
    rig.replicas.remove(0);
    rig.call(&waiting).await.is("ok");
}

#[tokio::test]
async fn readiness_follows_the_store() {
    let mut rig = Rig::new(&[("probe", ""), ("probe@2", "")]);
    rig.roll_out("probe", 2, 100).await;
    rig.crash(0).await;
    let is = async |rig: &Rig, status| rig.get("/readyz").anonymous().await.status == status;
    eventually("it is warm", async || is(&rig, 200).await).await;
    rig.break_store();
    rig.call(&pay("probe")).await.is("unavailable");
    eventually("it is not ready", async || is(&rig, 503).await).await;
    rig.get("/healthz").await.ok();
    rig.mend_store().await;
    eventually("it is ready again", async || is(&rig, 200).await).await;
}

#[tokio::test]
async fn a_silent_store_is_waited_for_only_within_the_limits() {
    let rig = Rig::new(&[("probe", "limits: {timeout: 3s}")]);
    rig.call(&ask("probe", [])).await.is("ok");
    let blocker = rusqlite::Connection::open(rig.project.path(".skillhost/store.db")).unwrap();
    blocker.busy_timeout(std::time::Duration::from_secs(60)).unwrap();
    blocker.execute_batch("BEGIN IMMEDIATE").unwrap();
    let keyed = pay("probe").key("once");
    let plain = pay("probe");
    for told in join_all([rig.call(&plain), rig.call(&keyed)]).await {
        assert_contains(told.is("unavailable").message(), "within this call's limits");
    }
    drop(blocker);
    eventually("the key is free", async || rig.call(&keyed).await.kind() == "ok").await;
    rig.shop.saw(&["pay"]);
}

#[tokio::test]
async fn a_signal_lets_a_call_over_stdio_finish() {
    let rig = Rig::idle(Store::Sqlite, &[("probe", ""), ("child", "")]);
    rig.project.cli(["check"]).ok();
    let mut client = Client::start(&rig.project, SESSIONS, &[]);
    let call =
        ask("probe", [post("first"), json!({"op": "sleep", "ms": 300}), pay("child").nested()]);
    client.send("tools/call", json!({"name": "probe", "arguments": call.arguments()}));
    rig.shop.until_it_sees("first").await;
    kill_process(Pid::from_child(&client.child), Signal::TERM).unwrap();
    assert_eq!(client.receive()["result"]["isError"], false);
    assert!(client.child.wait().unwrap().success());
    rig.shop.saw(&["first", "pay"]);
}

mod external {
    use super::*;

    #[tokio::test]
    #[ignore = "external: needs Postgres"]
    async fn a_holder_that_loses_its_server_stops_before_the_next_begins() {
        let mut rig = Rig::idle(Store::Postgres, &[("probe", LOCKED)]).serve().serve();
        let first = ask("probe", [post("held"), post("late")]).arg("order", 1).key("first");
        let holder = hold(&rig, &first).await;
        rig.break_store();
        rig.postgres.as_mut().unwrap().resume();
        let next = pay("probe").arg("order", 1).key("next");
        eventually("the lock is lent again", async || {
            rig.replicas[1].call(&next).await.kind() == "ok"
        })
        .await;
        finish(&rig, holder).await.is("cancelled");
        rig.replicas[1].call(&first).await.is("outcome_unknown");
        rig.shop.saw(&["held", "pay"]);
    }
}
