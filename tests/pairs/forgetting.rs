//! `forget` leaves nothing of a user, and repeats nothing.

use super::*;

const ADDRESS: &str = "12 Lovelace Lane";

fn keep_address() -> Value {
    json!({"op": "state_set", "scope": "user", "key": "address", "value": "<arg:address>"})
}

fn forget(rig: &Rig) {
    rig.project.cli(["forget", "--user", "ada"]).ok();
}

#[tokio::test]
async fn keys_stay_spent() {
    let rig = Rig::new(&[("probe", "")]);
    let [ada, bob] = ["ada", "bob"].map(|user| pay("probe").user(user).key("k"));
    let ada = ada.arg("address", ADDRESS);
    for call in [&ada, &bob] {
        rig.call(call).await.is("ok");
    }
    rig.post("/v1/forget", json!({"user": "ada"})).token(BOT).await.fails(403, "forbidden");
    assert_eq!(rig.post("/v1/forget", json!({"user": "ada"})).await.ok()["calls"], 1);
    assert!(!rig.leaks(ADDRESS));
    rig.call(&ada).await.is("outcome_unknown");
    rig.call(&bob).await.is("ok");
    rig.shop.saw(&["pay"; 2]);
}

#[tokio::test]
async fn calls_in_flight_leave_nothing() {
    let mut rig = Rig::new(&[("probe", ""), ("other", ""), ("child", GATED)]);
    let below = |skill| optional(ask(skill, [keep_address()]).arg("address", ADDRESS).nested());
    let steps =
        [post("held"), keep_address(), below("other"), below("child"), json!({"op": "echo"})];
    let call = ask("probe", steps).arg("address", ADDRESS).user("ada").key("k");
    let caller = hold(&rig, &call).await;
    forget(&rig);
    finish(&rig, caller).await;
    assert!(rig.rows().await.is_empty() && rig.pending().await.is_empty());
    assert!(!rig.leaks(ADDRESS));
    rig.crash(0).await;
    rig.call(&call).await.is("outcome_unknown");
    rig.shop.saw(&["held"]);

    let recall = json!({"op": "state_get", "scope": "user", "key": "address"});
    let later = ask("probe", [recall.clone(), keep_address(), recall]).arg("address", "new");
    let told = rig.call(&later.arg("all", true).user("ada")).await;
    assert_eq!(rig.row(&told).await["result"], json!([null, null, "new"]));
}

#[tokio::test]
async fn a_waiting_duplicate_does_not_run() {
    let rig = Rig::new(&[("probe", "")]).serve();
    let call = held("probe").user("ada").key("k");
    let first = hold(&rig, &call).await;
    let duplicate = tokio::spawn(rig.replicas[1].try_call(&call));
    tokio::task::yield_now().await;
    forget(&rig);
    finish(&rig, first).await;
    finish(&rig, duplicate).await.is("outcome_unknown");
    rig.shop.saw(&["held"]);
}

#[tokio::test]
async fn a_cancelled_call_leaves_nothing() {
    let mut rig = Rig::new(&[("probe", "")]);
    let caller = hold(&rig, &held("probe").arg("address", ADDRESS).user("ada")).await;
    forget(&rig);
    caller.abort();
    rig.replicas[0].stop().await;
    assert_eq!(rig.project.cli(["calls", "--json"]).ok().json(), json!([]));
    assert!(!rig.leaks(ADDRESS));
}

#[tokio::test]
async fn pauses_and_approvals_go() {
    let rig = Rig::new(&[("probe", ""), ("child", GATED)]);
    let call = restock_and_pay().arg("address", ADDRESS).user("ada").key("k");
    rig.approve(&rig.call(&call).await).await;
    assert_eq!(rig.rows().await.len(), 2);
    forget(&rig);
    assert!(!rig.leaks(ADDRESS));
    rig.call(&call).await.is("outcome_unknown");
    rig.call(&pay("child").user("ada")).await.is("approval_required");
    rig.shop.saw(&["restock"]);
}
