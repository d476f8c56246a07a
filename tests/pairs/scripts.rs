//! A script is a call like any other.

use super::*;
use crate::model::rig::SCRIPT;

const ALONE: &str = "permissions: {}\n";

fn write(path: &str, text: &str) -> Value {
    json!({"op": "write", "path": path, "text": text, "must": true})
}

/// For any conversation, `steps.py` of version 2 takes these steps first.
fn with_a_second_version(first: Value) -> Rig {
    let rig = Rig::idle(Store::Sqlite, &[(SCRIPT, ""), ("script@2", "")]);
    rig.project.write("skills/script-2/steps.py", first.to_string());
    rig.serve()
}

#[tokio::test]
async fn an_approval_is_for_one_command_line() {
    let rig = Rig::new(&[(SCRIPT, GATED)]);
    let refusal = rig.call(&pay(SCRIPT)).await.is("approval_required");
    assert_eq!(rig.pending().await[0]["arguments"], *pay(SCRIPT).arguments());
    rig.approve(&refusal).await;
    rig.call(&pay(SCRIPT).arg("stdin", "more")).await.is("approval_required");
    rig.call(&pay(SCRIPT)).await.is("ok");
    rig.shop.saw(&["pay"]);
}

#[tokio::test]
async fn a_key_keeps_a_failed_exit_and_its_files() {
    let rig = Rig::new(&[("probe", ""), (SCRIPT, "")]);
    let failing = ask(SCRIPT, [post("pay"), write("out.txt", "half"), fail()]);
    let expected =
        json!({"exit_code": 3, "stdout": "", "stderr": "declined", "files": {"out.txt": "half"}});
    for call in [failing.clone(), ask("probe", [failing.nested()])] {
        for _ in 0..2 {
            assert_eq!(rig.call(&call.clone().key("k")).await.is("ok")["result"], expected);
        }
    }
    rig.shop.saw(&["pay", "pay"]);
}

#[tokio::test]
async fn hanging_up_frees_the_lock_and_the_folder() {
    let mut rig = Rig::idle(
        Store::Sqlite,
        &[(SCRIPT, &format!("{LOCKED}{CARD}limits: {{timeout: 60s, wait: 50ms}}"))],
    );
    let cache = rig.project.path("cache");
    rig.project.env("SKILLHOST_CACHE", cache.to_str().unwrap());
    let rig = rig.serve();
    let folders = || std::fs::read_dir(cache.join("scratch")).unwrap().count();

    let call = ask(SCRIPT, [write("a", "b"), post("held")]).arg("order", 1).key("k");
    let caller = hold(&rig, &call).await;
    rig.call(&pay(SCRIPT).arg("order", 1)).await.is("busy");
    assert_eq!(folders(), 1);
    caller.abort();
    eventually("its folder is gone", async || folders() == 0).await;
    rig.call(&call).await.is("outcome_unknown");
    rig.call(&pay(SCRIPT).arg("order", 1)).await.is("ok");
    assert_eq!(folders(), 0);
}

#[tokio::test]
async fn its_working_folder_is_no_effect() {
    let mut rig = Rig::new(&[("probe", ""), (SCRIPT, ALONE)]);
    let call = ask(SCRIPT, [write("a", "b"), write("/tmp/c", "d")]);
    let told = rig.call(&call).await.is("ok");
    assert_eq!(rig.row(&told).await["effect"], "none");
    rig.break_store();
    rig.call(&call).await.is("ok");
    rig.mend_store().await;
}

#[tokio::test]
async fn what_it_copies_is_masked() {
    let rig = Rig::new(&[(SCRIPT, CARD)]);
    let steps =
        [write("text", NUMBER), write("binary", &format!("\0{NUMBER}")), json!({"op": "stdin"})];
    let told =
        rig.call(&ask(SCRIPT, steps).arg("stdin", NUMBER).arg("card", NUMBER)).await.is("ok");
    assert_eq!(told["result"]["files"]["text"], NUMBER);
    let encoded = told["result"]["files"]["binary"]["base64"].as_str().unwrap();
    assert_eq!(rig.row(&told).await["result"]["exit_code"], 0);
    assert!(!rig.leaks(NUMBER) && !rig.leaks(encoded));
}

#[tokio::test]
async fn a_canary_that_exits_badly_is_rolled_back() {
    let rig = with_a_second_version(json!([fail()]));
    rig.roll_out(SCRIPT, 2, 50).await;
    let mut conversations = 0..;
    eventually("it is rolled back", async || {
        let conversation = conversations.next().unwrap().to_string();
        rig.call(&ask(SCRIPT, []).with("conversation", &conversation)).await.is("ok");
        rig.get("/v1/rollouts/script").await.ok()["state"] == "rolled_back"
    })
    .await;
}

#[tokio::test]
async fn a_replay_and_a_shadow_compare_its_files() {
    let rig = with_a_second_version(json!([write("extra", "new")]));
    rig.post("/v1/rollouts/script/start", json!({"version": "2.0.0", "shadow": true})).await.ok();
    let steps = [post("pay"), write("out", "same"), json!({"op": "random"})];
    rig.call(&ask(SCRIPT, steps).arg("files", json!({"in": "x"}))).await.is("ok");
    let expected = json!({"same": 0, "different": 1, "skipped": 0});
    let shadow = async || rig.get("/v1/rollouts/script").await.ok()["shadow"] == expected;
    eventually("the shadow has run", shadow).await;
    rig.rows().await;
    let replay =
        |version| rig.project.cli(["replay", SCRIPT, "--against", version, "--json", "--trust"]);
    assert_eq!(replay("1.0.0").ok().json()["replayed"], 1);
    assert_contains(replay("2.0.0").exits(1).stdout, "extra");
    rig.shop.saw(&["pay"]);
}
