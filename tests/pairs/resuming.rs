//! A parent that had an effect before its child was refused goes on from there, or says why not.

use super::*;

/// Makes `call` up to its child's refusal, and approves the child.
async fn pause(rig: &Rig, call: &Ask) -> Told {
    let told = refused_below(rig.call(call).await, "approval_required");
    rig.approve(&told).await;
    told
}

/// Nothing runs, however often it is asked.
async fn stays_unknown(rig: &Rig, call: &Ask) {
    let before = rig.shop.paths();
    for _ in 0..2 {
        rig.call(call).await.is("outcome_unknown");
    }
    assert_eq!(rig.shop.paths(), before);
}

#[tokio::test]
async fn with_the_same_ids() {
    let mut rig = Rig::new(&[("probe", ""), ("child", GATED)]);
    let [context, clock] = ["context", "clock"].map(|op| json!({"op": op}));
    let steps = [context, clock, post("restock"), pay("child").nested()];
    let call = ask("probe", steps).arg("all", true).key("k");
    let first = refused_below(rig.call(&call).await, "approval_required");
    assert_eq!(rig.call(&call).await.approval(), first.approval());
    rig.approve(&first).await;
    let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_millis() as u64;
    rig.crash(0).await;

    let resumed = rig.call(&call).await.is("ok");
    assert_eq!(resumed["result"][0]["call_id"], first["call_id"]);
    assert_eq!(resumed["result"][0]["trace_id"], first["trace_id"]);
    assert!(resumed["result"][1]["wall_ms"].as_u64().unwrap() <= now);
    assert_ne!(resumed["call_id"], first["call_id"]);
    assert!(rig.row(&resumed).await["resume_of"].is_string());
    assert_eq!(rig.call(&call).await["result"], resumed["result"]);
    rig.shop.saw(&["restock", "pay"]);
}

#[tokio::test]
async fn with_no_key() {
    let rig = Rig::new(&[("probe", ""), ("child", GATED)]);
    let call = restock_and_pay().user("ada");
    let first = refused_below(rig.call(&call).await, "approval_required");
    for stranger in [call.clone().token(RIVAL), call.clone().user("bob"), call.clone().key("new")] {
        refused_below(rig.call(&stranger).await, "approval_required");
    }
    rig.shop.saw(&["restock"; 4]);
    rig.approve(&first).await;
    let resumed = rig.call(&call).await.is("ok");
    assert_eq!(rig.row(&resumed).await["resume_of"], first["call_id"]);
    assert_eq!(rig.shop.paths()[4..], ["pay"]);
}

#[tokio::test]
async fn at_every_depth() {
    let rig = Rig::new(&[("probe", ""), ("other", ""), ("child", GATED)]);
    let gated = |path| ask("child", [post(path)]).nested();
    let middle = ask("other", [post("c"), gated("d"), post("e"), gated("f")]);
    let sibling = ask("other", [post("b")]);
    let call = ask("probe", [post("a"), sibling.nested(), middle.nested(), post("g")]).key("k");
    pause(&rig, &call).await;
    pause(&rig, &call).await;
    rig.call(&call).await.is("ok");
    rig.shop.saw(&["a", "b", "c", "d", "e", "f", "g"]);
}

#[tokio::test]
async fn only_once() {
    let rig = Rig::new(&[("probe", ""), ("child", GATED)]).serve();
    let call = restock_and_pay().key("k");
    pause(&rig, &call).await;
    let told = futures::future::join_all((0..6).map(|n| rig.replicas[n % 2].call(&call))).await;
    assert_eq!(kinds(&told), ["ok"; 6]);
    rig.shop.saw(&["restock", "pay"]);
}

#[tokio::test]
async fn after_any_passing_refusal() {
    // A sensitive parameter that is given no value is no obstacle.
    let child = format!("{CARD}{LOCKED}limits: {{wait: 50ms}}");
    let rig = Rig::new(&[("probe", ""), ("other", LOCKED), ("child", &child)]);
    let call = ask("probe", [post("restock"), pay("child").arg("order", 1).nested()]).key("k");
    rig.operate("disable", "child").await;
    refused_below(rig.call(&call).await, "unavailable");
    rig.operate("enable", "child").await;
    rig.operate("disable", "probe").await;
    rig.call(&call).await.is("unavailable");
    rig.operate("enable", "probe").await;
    let holder = hold(&rig, &held("other").arg("order", 1)).await;
    refused_below(rig.call(&call).await, "busy");
    finish(&rig, holder).await.is("ok");
    rig.call(&call).await.is("ok");
    rig.shop.saw(&["restock", "held", "pay"]);
}

#[tokio::test]
async fn not_after_a_later_effect() {
    let rig = Rig::new(&[("probe", ""), ("child", GATED)]);
    let steps = [post("restock"), optional(pay("child").nested()), post("apologise"), fail()];
    let call = ask("probe", steps).key("k");
    rig.call(&call).await.is("skill_error");
    let id = rig.pending().await[0]["id"].take();
    rig.post(&format!("/v1/approvals/{}", id.as_str().unwrap()), json!({})).await.ok();
    rig.call(&call).await.is("skill_error");
    rig.shop.saw(&["restock", "apologise"]);
}

#[tokio::test]
async fn into_a_denial() {
    let rig = Rig::new(&[("probe", ""), ("child", GATED)]);
    let call = restock_and_pay().key("k");
    rig.deny(&rig.call(&call).await, "no").await;
    for _ in 0..2 {
        refused_below(rig.call(&call).await, "approval_denied");
    }
    rig.shop.saw(&["restock"]);
}

#[tokio::test]
async fn unless_its_state_changed() {
    let rig = Rig::new(&[("probe", ""), ("child", GATED)]);
    let count = json!({"op": "count_state", "key": "stock"});
    let call = ask("probe", [count, pay("child").nested()]);
    pause(&rig, &call.clone().key("a")).await;
    rig.call(&ask("probe", [remember("unrelated", "9")])).await.is("ok");
    rig.call(&call.clone().key("a")).await.is("ok");
    pause(&rig, &call.clone().key("b")).await;
    rig.call(&ask("probe", [remember("stock", "9")])).await.is("ok");
    stays_unknown(&rig, &call.key("b")).await;
}

#[tokio::test]
async fn unless_its_lock_was_used() {
    let rig = Rig::new(&[("probe", LOCKED), ("other", LOCKED), ("child", GATED)]);
    let call = restock_and_pay().arg("order", 1);
    pause(&rig, &call.clone().key("a")).await;
    rig.call(&ask("other", []).arg("order", 1)).await.is("ok");
    rig.call(&pay("other").arg("order", 2)).await.is("ok");
    rig.call(&call.clone().key("a")).await.is("ok");
    pause(&rig, &call.clone().key("b")).await;
    rig.call(&pay("other").arg("order", 1)).await.is("ok");
    stays_unknown(&rig, &call.key("b")).await;
}

#[tokio::test]
async fn unless_values_were_masked() {
    let rig = Rig::new(&[("probe", CARD), ("child", GATED)]);
    let call = restock_and_pay().arg("card", NUMBER);
    for call in [call.clone().key("k"), call.user("ada")] {
        pause(&rig, &call).await;
        stays_unknown(&rig, &call).await;
    }
    assert!(!rig.leaks(NUMBER));
}

#[tokio::test]
async fn unless_it_could_write_files() {
    let mounting = "permissions: {filesystem: [{write: out, as: /out}], skills: [child]}";
    let rig = Rig::new(&[("probe", mounting), ("child", GATED)]);
    let append = json!({"op": "append", "path": "/out/ledger", "text": "x"});
    let call = ask("probe", [append, pay("child").nested()]).key("k");
    pause(&rig, &call).await;
    stays_unknown(&rig, &call).await;
    assert_eq!(rig.project.read("out/ledger"), "x");
}

#[tokio::test]
async fn unless_it_strays() {
    let permissions =
        "permissions: {network: ['${SHOP}'], environment: [SHOP, AISLE], skills: [child]}";
    let mut rig = Rig::idle(Store::Sqlite, &[("probe", permissions), ("child", GATED)]);
    rig.project.env("AISLE", "north");
    let mut rig = rig.serve();
    let call = ask("probe", [post("<env:AISLE>"), pay("child").nested()]).key("k");
    pause(&rig, &call).await;
    rig.project.env("AISLE", "south");
    rig.crash(0).await;
    stays_unknown(&rig, &call).await;
    rig.shop.saw(&["north"]);
}

#[tokio::test]
async fn on_its_own_version() {
    let rig = Rig::new(&[("probe", ""), ("probe@2", ""), ("child", GATED)]);
    let (kept, voided) = (restock_and_pay().key("a"), restock_and_pay().key("b"));
    pause(&rig, &kept).await;
    rig.roll_out("probe", 2, 99).await;
    assert_eq!(rig.call(&kept).await.is("ok")["version"], "1.0.0");
    rig.operate("promote", "probe").await;
    pause(&rig, &voided).await;
    rig.operate("rollback", "probe").await;
    stays_unknown(&rig, &voided).await;
}

#[tokio::test]
async fn unless_its_folder_was_edited() {
    let mut rig = Rig::new(&[("probe", ""), ("child", GATED)]);
    let call = restock_and_pay().key("k");
    pause(&rig, &call).await;
    let manifest = "skills/probe-1/manifest.yaml";
    rig.project.write(manifest, rig.project.read(manifest) + "tags: [edited]\n");
    rig.crash(0).await;
    stays_unknown(&rig, &call).await;
}

#[tokio::test]
async fn not_twice_after_a_kill() {
    let mut rig = Rig::new(&[("probe", ""), ("child", GATED)]);
    let call = ask("probe", [post("restock"), held("child").nested()]).key("k");
    pause(&rig, &call).await;
    let _caller = hold(&rig, &call).await;
    rig.crash(0).await;
    stays_unknown(&rig, &call).await;
}
