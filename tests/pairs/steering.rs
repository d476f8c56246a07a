//! What an operator decides on is what is so, and what they confirm happens once.

use futures::future::join_all;

use super::*;

async fn racers_make_one_change(store: Store) {
    let versions = [("probe", ""), ("probe@2", ""), ("probe@3", "")];
    let rig = Rig::idle(store, &versions).serve().serve();
    for version in [2, 3] {
        rig.roll_out("probe", version, 100).await;
    }
    let seen = rig.get("/v1/rollouts/probe").await.ok()["revision"].take();
    let racers = rig.replicas.iter().cycle().take(8).map(|replica| {
        replica.post("/v1/rollouts/probe/rollback", json!({"revision": seen})).into_future()
    });
    let mut statuses = Vec::from_iter(join_all(racers).await.iter().map(|reply| reply.status));
    statuses.sort_unstable();
    assert_eq!(statuses, [200, 409, 409, 409, 409, 409, 409, 409]);
    assert_eq!(rig.get("/v1/rollouts/probe").await.ok()["stable"], "2.0.0");
}

#[tokio::test]
async fn one_revision_one_change() {
    racers_make_one_change(Store::Sqlite).await;
}

#[tokio::test]
#[ignore = "external: needs Postgres"]
async fn one_revision_one_change_on_postgres() {
    racers_make_one_change(Store::Postgres).await;
}

#[tokio::test]
async fn no_change_is_reported_as_none() {
    let rig = Rig::new(&[("probe", "")]);
    for (action, changed) in [("enable", false), ("disable", true), ("disable", false)] {
        let reply = rig.post(&format!("/v1/skills/probe/{action}"), json!({})).await;
        assert_eq!(reply.ok()["changed"], changed, "{action}");
    }
    for is_news in [false, true] {
        let said = rig.project.cli(["enable", "probe"]).ok().stderr;
        assert_eq!(said.contains("nothing was changed"), is_news, "{said}");
    }
}

#[tokio::test]
async fn readings_outlive_the_rollout_and_the_host() {
    let mut rig = Rig::new(&[("probe", ""), ("probe@2", "")]);
    rig.roll_out("probe", 2, 0).await;
    let path = "/v1/rollouts/probe/readings";
    rig.call(&ask("probe", [fail()])).await.is("skill_error");
    eventually("a reading is kept", async || rig.get(path).await.ok()[1].is_object()).await;
    rig.call(&ask("probe", [])).await.is("ok");
    rig.get("/v1/rollouts/probe").await.ok();
    rig.operate("rollback", "probe").await;
    rig.crash(0).await;

    let (readings, status) = (rig.get(path).await.ok(), rig.get("/v1/rollouts/probe").await.ok());
    let [first, .., last] = &readings.as_array().unwrap()[..] else { panic!("{readings}") };
    for (reading, calls) in [(first, 1), (last, 2)] {
        assert_eq!([&reading["stable"]["calls"], &reading["stable"]["failures"]], [calls, 1]);
    }
    assert_eq!(last["at"], status["history"][0]["at"]);
    assert_eq!(last["evidence"], status["evidence"]);
}

#[tokio::test]
async fn a_request_says_what_stands_in_its_way() {
    let mut rig = Rig::new(&[("child", GATED), ("child@2", GATED)]);
    let obstacles = async |rig: &Rig| -> Value {
        rig.pending().await.iter().rev().map(|it| it["obstacle"].clone()).collect()
    };
    let first = rig.call(&pay("child").arg("order", 1)).await;
    rig.roll_out("child", 2, 100).await;
    rig.call(&pay("child").arg("order", 2)).await.is("approval_required");
    rig.call(&pay("child@2.0.0").arg("order", 3)).await.is("approval_required");
    assert_eq!(obstacles(&rig).await, json!([null, null, null]));
    let origin = rig.pending().await[2]["origin"].clone();
    assert_eq!((&origin["call_id"], &origin["token"]), (&first["call_id"], &json!("bot")));

    rig.post("/v1/skills/child/undeploy", json!({})).await.ok();
    let gone = "`child` 2.0.0 is no longer in use.";
    assert_eq!(obstacles(&rig).await, json!([null, gone, null]));

    let manifest = "skills/child-1/manifest.yaml";
    rig.project.write(manifest, rig.project.read(manifest) + "tags: [edited]");
    rig.crash(0).await;
    rig.operate("disable", "child").await;
    let edited = "The files of `child` 1.0.0 have changed.";
    assert_eq!(obstacles(&rig).await, json!([edited, gone, "`child` is disabled."]));
    assert_contains(rig.project.cli(["approve", first.approval()]).ok().stdout, edited);
}

#[tokio::test]
async fn a_full_disk_shows_in_the_stores_health() {
    let mut rig = Rig::new(&[("probe", "")]);
    let trouble = async |rig: &Rig| rig.get("/v1/store").await.ok()["trouble"].take();
    rig.call(&pay("probe")).await.is("ok");
    assert!(rig.get("/v1/store").await.ok()["size_bytes"].as_u64().unwrap() > 0);
    assert_eq!(trouble(&rig).await, Value::Null);
    rig.break_store();
    rig.call(&pay("probe")).await.is("unavailable");
    eventually("it is reported", async || trouble(&rig).await.is_string()).await;
    rig.mend_store().await;
    eventually("it is over", async || trouble(&rig).await.is_null()).await;
}
