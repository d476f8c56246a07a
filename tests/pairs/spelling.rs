//! Names and arguments as models really write them.

use skillhost::Format;

use super::*;
use crate::model::rig::message;

/// Arguments as JSON text, with `units` written as given.
fn with_units(call: &Ask, units: &str) -> Ask {
    let text = call.clone().arg("units", "UNITS").arguments().to_string();
    call.clone().with("arguments", &text.replace(r#""UNITS""#, units))
}

#[tokio::test]
async fn a_rounded_number_is_nobodys_repeat() {
    let rig = Rig::new(&[("probe", "")]);
    let call = pay("probe").key("k");
    rig.call(&with_units(&call, "30000000000000000007")).await.is("invalid_arguments");
    rig.call(&with_units(&call, "3e19")).await.is("ok");
    rig.call(&with_units(&call, "30000000000000000007")).await.is("conflict");
    rig.shop.saw(&["pay"]);
}

#[tokio::test]
async fn flawed_arguments_stay_masked() {
    let rig = Rig::new(&[("probe", ""), ("child", CARD)]);
    let to_child = pay("child").arg("card", NUMBER);
    let flawed = with_units(&to_child, r#""ab\ud83d""#);
    rig.call(&flawed).await.is("invalid_arguments");
    let parent = ask("probe", [to_child.nested()]).arg("card", NUMBER);
    rig.call(&with_units(&parent, "1e400")).await.is("invalid_arguments");
    rig.call(&pay("probe")).await.is("ok");
    assert!(!rig.leaks(NUMBER));
}

#[tokio::test]
async fn a_namespace_makes_no_other_call() {
    let rig = Rig::new(&[("probe", ""), ("child", GATED)]);
    let qualified = |call: Ask| Ask { skill: format!("functions.{}", call.skill), ..call };
    for (path, call) in [("keyless", restock_and_pay()), ("keyed", restock_and_pay().key("k"))] {
        let call = call.arg("path", path);
        let refusal = refused_below(rig.call(&qualified(call.clone())).await, "approval_required");
        rig.project.cli(["approve", refusal.approval()]).ok();
        rig.call(&call).await.is("ok");
    }
    rig.shop.saw(&["restock", "pay", "restock", "pay"]);
}

#[tokio::test]
async fn an_unfinished_reply_spends_nothing() {
    let rig = Rig::new(&[("probe", GATED)]);
    let host = rig.project.trusting_host().await;
    let send = async |reason: &str| {
        let mut reply = message(&[pay("probe")]);
        reply["stop_reason"] = reason.into();
        let answers = host.dispatch(Format::Anthropic, reply, |call| call.idempotency_key("k"));
        Told::by_message(&answers.await.unwrap()).unwrap().remove(0)
    };
    let refusal = send("tool_use").await.is("approval_required");
    rig.project.cli(["approve", refusal.approval()]).ok();
    send("max_tokens").await.is("invalid_arguments");
    rig.shop.saw(&[]);
    send("tool_use").await.is("ok");
    rig.shop.saw(&["pay"]);
}
