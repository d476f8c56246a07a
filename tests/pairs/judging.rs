//! What a rollout is told of calls that use other features.

use super::*;
use crate::model::rig::OPS;

async fn status(rig: &Rig, skill: &str) -> Value {
    rig.get(&format!("/v1/rollouts/{skill}")).await.ok()
}

/// A canary with no calls, so that the stable arm has them all.
async fn watched(skills: &[(&str, &str)], skill: &str) -> Rig {
    let rig = Rig::new(skills);
    rig.roll_out(skill, 2, 0).await;
    rig
}

async fn stable(rig: &Rig, skill: &str, keys: &[&str]) -> Value {
    let status = status(rig, skill).await;
    keys.iter().map(|key| status["arms"]["stable"][key].clone()).collect()
}

async fn shadowed(skills: &[(&str, &str)]) -> Rig {
    let rig = Rig::new(skills);
    let plan = json!({"version": "2.0.0", "shadow": true, "accept_changes": true});
    rig.post("/v1/rollouts/probe/start", plan).await.ok();
    rig
}

async fn shadow_comes_to(rig: &Rig, [same, different, skipped]: [u32; 3]) {
    let expected = json!({"same": same, "different": different, "skipped": skipped});
    eventually("the shadow has counted", async || status(rig, "probe").await["shadow"] == expected)
        .await;
}

#[tokio::test]
async fn a_parents_crash_is_its_own() {
    let rig = watched(&[("probe", ""), ("probe@2", ""), ("child", "")], "probe").await;
    let failing = ask("child", [fail()]).nested();
    rig.call(&ask("probe", [failing.clone()])).await.is("skill_error");
    let crash = json!({"op": "internal", "message": "no result"});
    rig.call(&ask("probe", [optional(failing), crash])).await.is("crashed");
    assert_eq!(
        stable(&rig, "probe", &["after_child", "faults", "refusals"]).await,
        json!([1, 1, 0])
    );
}

#[tokio::test]
async fn a_child_answers_for_the_deadline_and_the_shape() {
    let skills =
        [("probe", "limits: {timeout: 2s}"), ("probe@2", ""), ("child", ""), ("child@2", "")];
    let rig = watched(&skills, "child").await;
    rig.roll_out("probe", 2, 0).await;
    let mut shaped = ask("child", [json!({"op": "echo", "value": 1})]).nested();
    shaped["expected_schema"] = json!({"type": "string"});
    rig.call(&ask("probe", [shaped])).await.is("skill_error");
    let hanging = ask("child", [json!({"op": "sleep", "ms": 60_000})]).nested();
    rig.call(&ask("probe", [hanging])).await;
    assert_eq!(stable(&rig, "child", &["faults", "abandoned"]).await, json!([2, 0]));
    assert_eq!(stable(&rig, "probe", &["faults", "after_child"]).await, json!([0, 2]));
}

#[tokio::test]
async fn a_token_rates_its_own_calls() {
    let rig = watched(&[("probe", ""), ("probe@2", "")], "probe").await;
    for token in [BOT, RIVAL] {
        rig.call(&ask("probe", []).with("conversation", "talk").token(token)).await.is("ok");
    }
    let id = rig.call(&ask("probe", [])).await["call_id"].clone();
    let rate = |body| rig.post("/v1/feedback", body);
    rate(json!({"call_id": id, "score": 0})).token(RIVAL).await.has(404);
    for (token, calls) in [(RIVAL, 1), (OPS, 2)] {
        let rated = rate(json!({"conversation": "talk", "score": 1})).token(token).await.ok();
        assert_eq!(rated["counted"], calls);
    }
    rate(json!({"call_id": id, "score": 0.25})).token(BOT).await.ok();
    assert_eq!(stable(&rig, "probe", &["scores", "score"]).await, json!([3, 0.75]));
}

#[tokio::test]
async fn a_score_reaches_children_and_first_calls_until_forgotten() {
    let rig = watched(&[("probe", ""), ("child", ""), ("child@2", "")], "child").await;
    let call = restock_and_pay().key("once").user("ada");
    rig.call(&call).await.is("ok");
    let repeat = rig.call(&call).await;
    let feedback = json!({"trace_id": repeat["trace_id"], "score": 0.5});
    assert_eq!(rig.post("/v1/feedback", feedback).await.ok(), json!({"calls": 2, "counted": 1}));
    assert_eq!(stable(&rig, "child", &["scores"]).await, json!([1]));
    rig.post("/v1/forget", json!({"user": "ada"})).await.ok();
    assert_eq!(stable(&rig, "child", &["scores"]).await, json!([0]));
}

#[tokio::test]
async fn a_shadow_has_no_effect() {
    let rig = shadowed(&[("probe", LOCKED), ("probe@2", GATED), ("child", "")]).await;
    let count = json!({"op": "count_state", "key": "n", "ms": 0});
    let call = ask("probe", [post("restock"), pay("child").nested(), count]).arg("order", 1);
    for (key, expected) in [("a", 1), ("a", 1), ("b", 2)] {
        assert_eq!(rig.call(&call.clone().key(key)).await["result"], expected);
    }
    shadow_comes_to(&rig, [2, 0, 0]).await;
    rig.shop.saw(&["restock", "pay", "restock", "pay"]);
    assert_eq!((rig.pending().await.len(), rig.rows().await.len()), (0, 5));
}

#[tokio::test]
async fn a_shadow_skips_masked_calls() {
    let rig = shadowed(&[("probe", CARD), ("probe@2", "")]).await;
    let told = rig.call(&ask("probe", [post(NUMBER)]).arg("card", NUMBER)).await.is("ok");
    shadow_comes_to(&rig, [0, 0, 1]).await;
    assert_eq!(rig.row(&told).await["requests"][0]["url"], "[masked]");
    assert!(!rig.leaks(NUMBER));
}

#[tokio::test]
async fn a_stand_in_obeys_the_deployed_version() {
    let next = format!(
        "{GATED}permissions: {{secrets: [{{name: KEY, for: ['https://shop.test']}}], network: ['https://shop.test']}}"
    );
    let rig = Rig::new(&[("probe", ""), ("probe@2", &next)]);
    let grant = "grants: {probe: {secrets: [{name: KEY, for: ['https://shop.test']}]}}";
    rig.configure(grant);
    let mut deploy =
        rig.project.command(["deploy", "skills/probe-2", "--accept-changes", "--trust"]);
    assert!(deploy.env("KEY", "only-here").output().unwrap().status.success());
    eventually("the host says so", async || status(&rig, "probe").await["warnings"] != json!([]))
        .await;
    let refusal = rig.call(&pay("probe")).await.is("approval_required");
    rig.approve(&refusal).await;
    assert_eq!(rig.call(&pay("probe")).await.is("ok")["version"], "1.0.0");
}
