//! A message's key covers the message.

use super::*;

#[tokio::test]
async fn another_message_conflicts() {
    let rig = Rig::new(&[("probe", ""), ("other", "")]);
    let (look, refund) = (ask("other", []).key("k"), pay("probe").key("k"));
    let message = [look.clone(), refund.clone()];
    let first = rig.dispatch(&message).await;
    for other in [
        vec![refund.clone()],
        vec![look.clone()],
        vec![refund.clone(), look.clone()],
        vec![look.clone(), refund.clone(), refund.clone()],
        vec![look.clone().arg("more", 1), refund.clone()],
    ] {
        assert_eq!(kinds(&rig.dispatch(&other).await), vec!["conflict"; other.len()]);
    }
    assert_eq!(rig.dispatch(&message).await[1].0, first[1].0);
    rig.shop.saw(&["pay"]);
}

#[tokio::test]
async fn only_the_refused_call_runs_again() {
    let mut rig = Rig::new(&[("probe", ""), ("child", GATED)]);
    let message =
        [ask("probe", [post("mail")]).key("k"), pay("child").arg("n", 1), restock_and_pay()];
    let first = rig.dispatch(&message).await;
    assert_eq!(kinds(&first), ["ok", "approval_required", "skill_error"]);
    for told in &first[1..] {
        rig.approve(told).await;
    }
    rig.crash(0).await;
    for _ in 0..2 {
        assert_eq!(kinds(&rig.dispatch(&message).await), ["ok"; 3]);
    }
    let mut paths = rig.shop.paths();
    paths.sort();
    assert_eq!(paths, ["mail", "pay", "pay", "restock"]);
}

#[tokio::test]
async fn twins_need_two_approvals() {
    let rig = Rig::new(&[("child", GATED)]);
    let message = [pay("child"), pay("child")];
    rig.approve(&rig.dispatch(&message).await[0]).await;
    let told = rig.dispatch(&message).await;
    assert_eq!(told.iter().filter(|it| it.kind() == "ok").count(), 1, "{told:?}");
    rig.shop.saw(&["pay"]);
}

#[tokio::test]
async fn a_cut_message_goes_on() {
    let rig = Rig::new(&[("probe", LOCKED)]);
    let message =
        ["held", "second", "third"].map(|it| ask("probe", [post(it)]).arg("order", 1).key("k"));
    let caller = tokio::spawn(rig.try_dispatch(&message));
    rig.shop.until_it_sees("held").await;
    caller.abort();
    assert_eq!(kinds(&rig.dispatch(&message).await), ["outcome_unknown", "ok", "ok"]);
    rig.shop.saw(&["held", "second", "third"]);
}

#[tokio::test]
async fn a_model_cannot_pin() {
    let rig = Rig::new(&[("probe", ""), ("other", "")]);
    rig.operate("disable", "other").await;
    let message = [pay("probe@1.0.0").with("actor", "model"), pay("other"), pay("probe")];
    let told = rig.dispatch(&message).await;
    assert_ne!(told[0].kind(), "ok");
    assert_eq!(kinds(&told[1..]), ["unavailable", "ok"]);
    rig.shop.saw(&["pay"]);
}
