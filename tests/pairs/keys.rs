//! One key, at most one effect, and an invited retry that can succeed.

use super::*;

#[tokio::test]
async fn survives_new_rules() {
    let rig = Rig::new(&[
        ("probe", ""),
        ("probe@2", "parameters: {required: [why]}"),
        ("probe@3", GATED),
        ("probe@4", "parameters: {properties: {amount: {default: 5}}}\nlimits: {rate: 1/600s}"),
    ]);
    let paid = pay("probe").key("paid");
    let failed = ask("probe", [post("tried"), fail()]).key("failed");
    let firsts = [rig.call(&paid).await.is("ok"), rig.call(&failed).await.is("skill_error")];
    let repeat = async || {
        for (call, first) in [&paid, &failed].into_iter().zip(&firsts) {
            let again = rig.call(call).await.is(first.kind());
            assert_eq!((&again["result"], again.message()), (&first["result"], first.message()));
            assert_eq!(again["version"], "1.0.0");
        }
        rig.call(&paid.clone().arg("why", "mended")).await.is("conflict");
    };
    for version in 2..=4 {
        rig.roll_out("probe", version, 100).await;
        repeat().await;
    }
    for action in ["rollback", "disable"] {
        rig.operate(action, "probe").await;
        repeat().await;
    }
    rig.call(&pay("probe").key("new")).await.is("unavailable");
    assert!(rig.pending().await.is_empty());
    rig.shop.saw(&["pay", "tried"]);
}

#[tokio::test]
async fn obeys_policy() {
    let denying = "invocation: {actors: {application: deny}}";
    let rig = Rig::new(&[("probe", ""), ("probe@2", denying)]);
    rig.call(&pay("probe").key("k")).await.is("ok");
    rig.roll_out("probe", 2, 100).await;
    rig.call(&pay("probe").key("k")).await.is("not_eligible");
}

#[tokio::test]
async fn spans_versions() {
    let rig = Rig::new(&[("probe", ""), ("probe@2", "")]);
    let first = rig.call(&pay("probe@2.0.0").key("k")).await.is("ok");
    for name in ["probe", "probe@2.0.0"] {
        assert_eq!(rig.call(&pay(name).key("k")).await["result"], first["result"]);
    }
    rig.shop.saw(&["pay"]);
    rig.call(&pay("probe").key("k").user("ada")).await.is("ok");
    rig.call(&pay("probe").key("k").token(RIVAL)).await.is("ok");
    rig.shop.saw(&["pay"; 3]);
}

#[tokio::test]
async fn busy_spends_nothing() {
    let impatient = format!("{LOCKED}limits: {{wait: 50ms, rate: 1/600s}}");
    let rig = Rig::new(&[("other", LOCKED), ("probe", &impatient)]);
    let holder = hold(&rig, &held("other").arg("order", 1)).await;
    let call = pay("probe").arg("order", 1).key("k");
    for _ in 0..2 {
        rig.call(&call).await.is("busy");
    }
    finish(&rig, holder).await.is("ok");
    for _ in 0..2 {
        rig.call(&call).await.is("ok");
    }
    rig.call(&call.key("new")).await.is("rate_limited");
    rig.shop.saw(&["held", "pay"]);
}

#[tokio::test]
async fn missing_mount_spends_nothing() {
    let manifest = "permissions: {filesystem: [{read: data, as: /data}]}\nlimits: {rate: 1/600s}";
    let rig = Rig::new(&[("probe", manifest)]);
    let call = ask("probe", [json!({"op": "read", "path": "/data/price"})]).key("k");
    rig.call(&call).await.is("unavailable");
    rig.project.write("data/price", "5");
    assert_eq!(rig.call(&call).await.is("ok")["result"], "5");
}

#[tokio::test]
async fn childs_refusal_spends_nothing() {
    let child = format!("{GATED}{LOCKED}limits: {{wait: 50ms}}");
    let rig =
        Rig::new(&[("probe", "limits: {rate: 1/600s}"), ("other", LOCKED), ("child", &child)]);
    let call = ask("probe", [pay("child").arg("order", 1).nested()]).key("k");
    rig.operate("disable", "child").await;
    refused_below(rig.call(&call).await, "unavailable");
    rig.operate("enable", "child").await;
    rig.approve(&refused_below(rig.call(&call).await, "approval_required")).await;
    let holder = hold(&rig, &held("other").arg("order", 1)).await;
    refused_below(rig.call(&call).await, "busy");
    finish(&rig, holder).await.is("ok");
    for _ in 0..2 {
        rig.call(&call).await.is("ok");
    }
    rig.shop.saw(&["held", "pay"]);
}

#[tokio::test]
async fn childs_own_failure_is_kept() {
    let rig = Rig::new(&[("probe", ""), ("child", "")]);
    let failing = ask("probe", [ask("child", [post("pay"), fail()]).nested()]).key("a");
    let coping = ask("probe", [post("restock"), optional(pay("child").nested())]).key("b");
    rig.call(&failing).await.is("skill_error");
    rig.operate("disable", "child").await;
    let first = rig.call(&coping).await.is("ok");
    rig.operate("enable", "child").await;
    rig.call(&failing).await.is("skill_error");
    assert_eq!(rig.call(&coping).await.is("ok")["result"], first["result"]);
    rig.shop.saw(&["pay", "restock"]);
}

#[tokio::test]
async fn unanswered_is_unknown() {
    // Port 1 is outside the range that any test listens on.
    let closed = "permissions: {network: ['http://127.0.0.1:1']}";
    let rig = Rig::new(&[("probe", ""), ("child", ""), ("other", closed)]);
    let nested = ask("child", [post("dropped")]).nested();
    for (key, step) in [("own", post("dropped")), ("nested", nested)] {
        let call = ask("probe", [step]).key(key);
        let first = rig.call(&call).await.is("skill_error");
        assert_contains(first.message(), "outcome_unknown");
        assert_eq!(rig.row(&first).await["effect"], "unknown");
        rig.call(&call).await.is("outcome_unknown");
    }
    rig.shop.saw(&["dropped"; 2]);

    let unsent = json!({"op": "http", "method": "POST", "url": "http://127.0.0.1:1", "must": true});
    let call = ask("other", [unsent]).key("k");
    let first = rig.call(&call).await.is("skill_error");
    assert_contains(first.message(), "unreachable");
    assert_eq!(rig.row(&first).await["effect"], "none");
    rig.call(&call).await.is("skill_error");
}

#[tokio::test]
async fn childs_timeout_is_unknown() {
    let rig = Rig::new(&[("probe", ""), ("child", "limits: {timeout: 2s}")]);
    let call = ask("probe", [held("child").nested()]).key("k");
    assert_contains(rig.call(&call).await.is("skill_error").message(), "timeout");
    rig.shop.let_go();
    rig.call(&call).await.is("outcome_unknown");
    rig.shop.saw(&["held"]);
}

#[tokio::test]
async fn hanging_up_is_unknown() {
    let rig = Rig::new(&[("probe", ""), ("child", LOCKED)]);
    let call = ask("probe", [held("child").arg("order", 1).nested()]).key("k");
    hold(&rig, &call).await.abort();
    rig.call(&call).await.is("outcome_unknown");
    rig.call(&pay("child").arg("order", 1)).await.is("ok");
    rig.shop.saw(&["held", "pay"]);
}

#[tokio::test]
async fn duplicates_wait() {
    let rig = Rig::new(&[("probe", LOCKED)]).serve();
    let call = held("probe").arg("order", 1).key("k");
    let first = hold(&rig, &call).await;
    rig.operate("disable", "probe").await;
    let duplicates = [0, 1, 1].map(|replica| tokio::spawn(rig.replicas[replica].try_call(&call)));
    let first = finish(&rig, first).await.is("ok");
    for duplicate in duplicates {
        assert_eq!(finish(&rig, duplicate).await.is("ok")["result"], first["result"]);
    }
    rig.shop.saw(&["held"]);
}

#[tokio::test]
async fn answers_outlive_a_kill() {
    let mut rig = Rig::new(&[("probe", ""), ("child", "")]);
    for (call, kind) in [
        (pay("probe").key("a"), "ok"),
        (ask("probe", [post("pay"), fail()]).key("b"), "skill_error"),
        (ask("probe", [pay("child").nested()]), "ok"),
        (ask("probe", [remember("seen", "yes")]), "ok"),
    ] {
        let told = rig.call(&call).await.is(kind);
        rig.crash(0).await;
        for row in rig.rows().await.into_iter().filter(|row| row["trace_id"] == told["trace_id"]) {
            assert_eq!(row.is(kind)["effect"], "happened");
        }
        assert_eq!(rig.row(&told).await["result"], told["result"]);
        if call.body["idempotency_key"].is_string() {
            assert_eq!(rig.call(&call).await.is(kind)["result"], told["result"]);
        }
    }
    rig.shop.saw(&["pay"; 3]);
}

#[tokio::test]
async fn a_kill_is_unknown() {
    let mut rig = Rig::new(&[("probe", ""), ("child", LOCKED)]);
    let call = ask("probe", [held("child").arg("order", 1).nested()]).key("k");
    let _caller = hold(&rig, &call).await;
    rig.crash(0).await;
    assert_eq!(kinds(&rig.rows().await), ["outcome_unknown"; 2]);
    rig.call(&call).await.is("outcome_unknown");
    rig.call(&pay("child").arg("order", 1)).await.is("ok");
    rig.shop.saw(&["held", "pay"]);
}

#[tokio::test]
async fn an_outage_spends_nothing() {
    let mut rig = Rig::new(&[("probe", ""), ("child", GATED)]);
    let call = pay("child").key("k");
    rig.approve(&rig.call(&call).await).await;
    rig.break_store();
    rig.call(&call).await.is("unavailable");
    rig.mend_store().await;
    rig.call(&call).await.is("ok");
    rig.shop.saw(&["pay"]);
}

#[tokio::test]
async fn an_outcome_waits_for_the_store() {
    let mut rig = Rig::new(&[("probe", "")]);
    let call = held("probe").key("k");
    let caller = hold(&rig, &call).await;
    rig.break_store();
    let told = finish(&rig, caller).await.is("ok");
    rig.mend_store().await;
    rig.row(&told).await.is("ok");
    assert_eq!(rig.call(&call).await.is("ok")["result"], told["result"]);
    rig.shop.saw(&["held"]);
}
