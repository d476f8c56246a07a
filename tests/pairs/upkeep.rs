//! Quotas, pages, `gc` and backups cost no call what it needs.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use skillhost::CallQuery;

use super::*;
use crate::model::rig::OPS;

fn cli(rig: &Rig, command: &str) -> Value {
    rig.project.cli(command.split(' ').chain(["--json"])).ok().json()
}

#[tokio::test]
async fn a_write_past_the_quota_has_no_effect() {
    let rig = Rig::idle(Store::Sqlite, &[("probe", "")]);
    rig.configure("state_quota: 1KiB");
    let rig = rig.serve();
    let keep = |key| ask("probe", [remember(key, &"x".repeat(600))]);
    rig.call(&keep("a")).await.is("ok");
    let refused = rig.call(&keep("b")).await.is("skill_error");
    assert_contains(refused.message(), "quota of 1KiB");
    assert_eq!(rig.row(&refused).await["effect"], "none");

    let skills = json!([{"skill": "probe", "entries": 1, "bytes": 665}]);
    assert_eq!(cli(&rig, "state"), json!({"quota_bytes": 1024, "skills": skills}));
    assert_eq!(cli(&rig, "state --clear probe --user ada")["entries"], 0);
    assert_eq!(cli(&rig, "state --clear probe")["entries"], 1);
    rig.call(&keep("b")).await.is("ok");
}

#[tokio::test]
async fn every_door_pages_alike() {
    let rig = Rig::new(&[("probe", "")]);
    let mut ids = Vec::new();
    for _ in 0..5 {
        let call = ask("probe", [remember("k", "v")]).arg("text", "x".repeat(600_000));
        ids.insert(0, rig.call(&call).await.is("ok")["call_id"].as_str().unwrap().to_owned());
    }
    let older = rig.get(&format!("/v1/calls?before={}&limit=3", ids[0])).await.ok();
    let listed = older.as_array().unwrap().iter().map(|call| call["call_id"].as_str().unwrap());
    assert_eq!(Vec::from_iter(listed), ids[1..4]);
    let command = format!("calls --before {} --limit 3", ids[0]);
    assert!(cli(&rig, &command) == older);
    let mut remote = rig.project.command(command.split(' '));
    remote.args(["--json", "--server", &rig.url]).env("SKILLHOST_TOKEN", OPS);
    assert!(serde_json::from_slice::<Value>(&remote.output().unwrap().stdout).unwrap() == older);
    rig.get("/v1/calls?before=nothing").await.fails(404, "not_found");

    let host = rig.project.host().await;
    let (mut query, mut pages) = (CallQuery::new(), Vec::new());
    while let page = host.page_of_calls(query.clone()).await.unwrap()
        && let Some(last) = page.last()
    {
        query = query.before(last);
        pages.push(Vec::from_iter(page.iter().map(|call| call.call_id().to_owned())));
    }
    assert_eq!(pages, Vec::from_iter(ids.chunks(2)));
}

#[tokio::test]
async fn gc_spares_what_can_be_reached() {
    let versions = ["child", "child@2", "child@3", "child@4", "child@5", "child@6"];
    let rig = Rig::new(&versions.map(|name| (name, GATED)));
    rig.roll_out("child", 2, 100).await;
    for version in [3, 4, 5] {
        rig.roll_out("child", version, 1).await;
        rig.operate("rollback", "child").await;
    }
    let pinned = pay("child@4.0.0");
    let waiting = rig.call(&pinned).await.is("approval_required");

    // 1 is earlier, 2 stable, 4 awaited and 5 the canary that has just ended.
    let only = |version| json!([{"skill": "child", "version": version}]);
    assert_eq!(cli(&rig, "gc --dry-run")["versions"], only("3.0.0"));
    assert_eq!(cli(&rig, "gc")["versions"], only("3.0.0"));
    rig.roll_out("child", 6, 1).await;
    assert_eq!(cli(&rig, "gc")["versions"], only("5.0.0"));
    rig.approve(&waiting).await;
    rig.call(&pinned).await.is("ok");
    assert_eq!(cli(&rig, "gc")["versions"], only("4.0.0"));
    for _ in 0..2 {
        rig.operate("rollback", "child").await;
    }
    rig.roll_out("child", 3, 100).await;
}

#[tokio::test]
async fn gc_spares_a_paused_version() {
    let rig = Rig::new(&[("probe", ""), ("probe@2", ""), ("child", GATED)]);
    rig.roll_out("probe", 2, 100).await;
    refused_below(rig.call(&restock_and_pay().key("k")).await, "approval_required");
    cli(&rig, "undeploy probe");
    assert_eq!(cli(&rig, "gc")["versions"], json!([{"skill": "probe", "version": "1.0.0"}]));
}

#[tokio::test]
async fn a_live_backup_restores() {
    let mut rig = Rig::new(&[("probe", ""), ("probe@2", "")]);
    rig.roll_out("probe", 2, 100).await;
    let call = ask("probe", [remember("k", "v"), post("pay")]).key("k");
    rig.call(&call).await.is("ok");
    cli(&rig, "backup copy.db");
    assert_contains(rig.project.cli(["backup", "copy.db"]).exits(1).stderr, "it exists");
    let [copy, folder, away] = ["copy.db", ".skillhost", "away"].map(|it| rig.project.path(it));
    assert_eq!(copy.metadata().unwrap().permissions().mode() & 0o777, 0o600);

    rig.replicas.remove(0).kill().await;
    fs::rename(&folder, away).unwrap();
    rig.project.cli(["backup", "nothing.db"]).exits(1);
    fs::create_dir(&folder).unwrap();
    fs::copy(copy, folder.join("store.db")).unwrap();
    let rig = rig.serve();
    rig.call(&call).await.is("ok");
    rig.shop.saw(&["pay"]);
    assert_eq!(cli(&rig, "state")["skills"][0]["entries"], 1);
    assert_eq!(rig.call(&pay("probe")).await.is("ok")["version"], "2.0.0");
    let log = folder.join("store.db-wal");
    assert!(log.exists(), "readers would hold up writers");
}
