//! `NAME@VERSION` obeys the serving version's rules as well as its own.

use super::*;

/// `child` has an old version with no rules, and one that serves with `rules`.
async fn tightened(rules: &str) -> Rig {
    let old = "limits: {wait: 50ms}";
    let rig = Rig::new(&[
        ("probe", ""),
        ("other", LOCKED),
        ("child", old),
        ("child@2", rules),
        ("child@3", old),
    ]);
    rig.roll_out("child", 2, 100).await;
    rig
}

/// The superseded version and an idle one, each called directly and through a parent.
fn pinned() -> Vec<Ask> {
    let direct = ["child@1.0.0", "child@3.0.0"].map(|name| pay(name).arg("order", 1));
    direct.into_iter().flat_map(|call| [ask("probe", [call.nested()]), call]).collect()
}

#[track_caller]
fn refused(told: Told, kind: &str) -> Told {
    if told["skill"] == "probe" { refused_below(told, kind) } else { told.is(kind) }
}

#[tokio::test]
async fn need_the_serving_approval() {
    let rig = tightened(GATED).await;
    for (paid, call) in pinned().iter().enumerate() {
        let refusal = refused(rig.call(call).await, "approval_required");
        assert_eq!(rig.shop.paths().len(), paid);
        assert_ne!(rig.approve(&refusal).await["version"], "2.0.0");
        rig.call(call).await.is("ok");
    }
}

#[tokio::test]
async fn obey_the_serving_actors() {
    let rig = tightened("invocation: {actors: {application: deny}}").await;
    for call in pinned() {
        refused(rig.call(&call).await, "not_eligible");
    }
    rig.shop.saw(&[]);
}

#[tokio::test]
async fn take_the_serving_locks() {
    let rig = tightened(&format!("{LOCKED}limits: {{wait: 50ms}}")).await;
    let holder = hold(&rig, &held("other").arg("order", 1)).await;
    for call in pinned() {
        refused(rig.call(&call).await, "busy");
    }
    finish(&rig, holder).await.is("ok");
    for call in pinned() {
        rig.call(&call).await.is("ok");
    }
}

#[tokio::test]
async fn keep_their_own_rules() {
    let rig = Rig::new(&[("child", GATED), ("child@2", "")]);
    rig.roll_out("child", 2, 100).await;
    rig.call(&pay("child")).await.is("ok");
    rig.approve(&rig.call(&pay("child@1.0.0")).await.is("approval_required")).await;
    rig.operate("disable", "child").await;
    rig.call(&pay("child@1.0.0")).await.is("unavailable");
    rig.shop.saw(&["pay"]);
}

#[tokio::test]
async fn a_canary_obeys_too() {
    let rig = Rig::new(&[("child", GATED), ("child@2", "")]);
    rig.roll_out("child", 2, 99).await;
    for order in 0..4 {
        rig.call(&pay("child").arg("order", order)).await.is("approval_required");
    }
}
