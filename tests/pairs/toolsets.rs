//! Rollouts, grants and state go by a set's name, and all else by a tool's.

use super::*;

/// The tools `pay`, with `rules` as its entry's keys, and `refund`.
fn set(rules: &str) -> String {
    format!(
        "tools:\n  pay: {{description: Pays., {rules}}}\n  refund: {{description: Pays back.}}\n"
    )
}

/// Its steps are the default, so they differ by version.
fn with_steps(steps: Value) -> String {
    set(&format!("parameters: {}", json!({"properties": {"steps": {"default": steps}}})))
}

fn bare(tool: &str, conversation: usize) -> Ask {
    let body = json!({"arguments": {}, "conversation": conversation.to_string()});
    Ask { body, ..ask(tool, []) }
}

async fn start(rig: &Rig, plan: Value) {
    let mut body = json!({"version": "2.0.0", "accept_changes": true});
    body.as_object_mut().unwrap().extend(plan.as_object().unwrap().clone());
    rig.post("/v1/rollouts/child/start", body).await.ok();
}

async fn status(rig: &Rig) -> Value {
    rig.get("/v1/rollouts/child").await.ok()
}

#[tokio::test]
async fn consent_and_keys_are_for_one_tool() {
    let rig = Rig::new(&[("child", &format!("{GATED}{}", set("")))]);
    let [paying, refunding] = ["pay", "refund"].map(|tool| ask(tool, [post("x")]));
    let approved = rig.approve(&rig.call(&paying).await.is("approval_required")).await;
    assert_eq!(json!([approved["skill"], approved["set"]]), json!(["pay", "child"]));
    let refusal = rig.call(&refunding).await.is("approval_required");
    rig.call(&paying.clone().key("k")).await.is("ok");
    rig.approve(&refusal).await;
    rig.call(&refunding.key("k")).await.is("ok");
    rig.call(&paying.key("k")).await.is("ok");
    rig.shop.saw(&["x", "x"]);
}

#[tokio::test]
async fn a_rollback_voids_the_approvals_and_pauses_of_every_tool() {
    let gated = set("invocation: {approval: required}");
    let rig = Rig::new(&[
        ("probe", "permissions: {network: ['${SHOP}'], environment: [SHOP], skills: [pay]}"),
        ("child", &gated),
        ("child@2", &gated),
    ]);
    let old = rig.call(&pay("pay").arg("order", 1)).await.is("approval_required");
    rig.roll_out("child", 2, 100).await;
    let parent = ask("probe", [post("restock"), pay("pay").nested()]).key("k");
    refused_below(rig.call(&parent).await, "approval_required");
    assert_eq!(rig.pending().await.len(), 2);
    rig.operate("rollback", "child").await;
    assert_eq!(Vec::from_iter(rig.pending().await.iter().map(|it| &it["id"])), [old.approval()]);

    rig.approve(&refused_below(rig.call(&parent).await, "approval_required")).await;
    rig.call(&parent).await.is("ok");
    rig.shop.saw(&["restock", "pay"]);
}

#[tokio::test]
async fn state_is_shared_and_permissions_narrow() {
    let tools = set("permissions: {state: true, skills: [refund]}");
    let permissions =
        "permissions: {network: ['${SHOP}'], environment: [SHOP], state: true, skills: [refund]}";
    let rig = Rig::new(&[("child", &format!("{permissions}\n{tools}"))]);
    let request = json!({"op": "http", "url": rig.shop.url(), "must": true});
    refused_below(rig.call(&ask("pay", [request])).await, "permission_denied");
    let recall = ask("refund", [post("back"), json!({"op": "state_get", "key": "k"})]);
    let mut nested = recall.nested();
    nested["arguments"]["steps"][0]["url"] = format!("{}/back", rig.shop.url()).into();
    let told = rig.call(&ask("pay", [remember("k", "shared"), nested])).await.is("ok");
    assert_contains(told["result"].to_string(), "shared");
    rig.shop.saw(&["back"]);
}

#[tokio::test]
async fn locks_and_masks_are_a_tools_own() {
    let rules = "resources: ['order:{order}'], limits: {wait: 50ms}, \
                 parameters: {properties: {card: {x-sensitive: true}, order: {}}}";
    let rig = Rig::new(&[("child", &set(rules))]);
    let holder = hold(&rig, &held("pay").arg("order", 1).arg("card", NUMBER)).await;
    rig.call(&pay("pay").arg("order", 1)).await.is("busy");
    rig.call(&pay("refund").arg("order", 1)).await.is("ok");
    finish(&rig, holder).await.is("ok");
    rig.call(&pay("child").arg("card", NUMBER)).await.is("unknown_skill");
    assert_eq!(rig.rows().await.len(), 4);
    assert!(!rig.leaks(NUMBER));
}

#[tokio::test]
async fn a_conversation_gets_one_version_of_all_tools() {
    let rig = Rig::new(&[("child", &set("")), ("child@2", &set(""))]);
    start(&rig, json!({"percent": 50})).await;
    let mut on_canary = 0;
    for conversation in 0..30 {
        let paid = rig.call(&bare("pay", conversation)).await.is("ok");
        assert_eq!(rig.call(&bare("refund", conversation)).await["version"], paid["version"]);
        on_canary += usize::from(paid["version"] == "2.0.0");
    }
    assert!((1..30).contains(&on_canary));
    let status = status(&rig).await;
    assert_eq!(status["arms"]["canary"]["calls"], 2 * on_canary);
    assert_eq!(status["tools"]["refund"]["canary"]["calls"], on_canary);
    assert_contains(rig.project.cli(["rollout", "status", "refund"]).ok().stdout, "TOOL");
}

#[tokio::test]
async fn one_rare_broken_tool_stops_a_canary() {
    let broken = with_steps(json!([{"op": "internal", "message": "broken"}]));
    let rig = Rig::new(&[("child", &with_steps(json!([]))), ("child@2", &broken)]);
    start(&rig, json!({"steps": [50, 100], "min_calls": 5, "min_time": "0s"})).await;
    let mut conversations = 0..;
    let mut call = async |tool| rig.call(&bare(tool, conversations.next().unwrap())).await;
    while call("pay").await.kind() == "ok" {}
    for _ in 0..150 {
        call("refund").await.is("ok");
    }
    assert_contains(status(&rig).await["held"].to_string(), "in `pay`, it crashed");

    eventually("it is rolled back", async || {
        call("pay").await;
        call("refund").await.is("ok");
        status(&rig).await["state"] != "canary"
    })
    .await;
    let status = status(&rig).await;
    assert_eq!(status["stable"], "1.0.0");
    assert_contains(status["reason"].to_string(), "in `pay`, it failed");
}

#[tokio::test]
async fn the_gate_and_pins_go_by_each_version_s_tools() {
    let renamed = set("").replace("refund", "repay");
    let rig = Rig::new(&[("child", &set("")), ("child@2", &renamed)]);
    let refused = rig
        .project
        .cli(["rollout", "start", "child@2", "--percent", "50", "--trust"])
        .exits(1)
        .stderr;
    assert_contains(refused, "tools: adds repay\n  ! tools: drops refund");
    rig.call(&ask("repay", [])).await.is("unknown_skill");
    rig.call(&ask("repay@2.0.0", [])).await.is("ok");
    rig.call(&ask("refund@2.0.0", [])).await.is("unknown_skill");

    start(&rig, json!({"percent": 50})).await;
    let mut conversations = 0..;
    eventually("those who still call it take the canary back", async || {
        rig.call(&bare("refund", conversations.next().unwrap())).await;
        status(&rig).await["state"] == "rolled_back"
    })
    .await;
}

#[tokio::test]
async fn a_set_is_disabled_whole() {
    let rig = Rig::new(&[("child", &set(""))]);
    let reply = rig.post("/v1/skills/pay/disable", json!({})).await;
    assert_eq!(reply.status, 400);
    rig.call(&ask("pay", [])).await.is("ok");
    rig.operate("disable", "child").await;
    for tool in ["pay", "refund", "refund@1.0.0"] {
        rig.call(&ask(tool, [])).await.is("unavailable");
    }
}

#[tokio::test]
async fn a_replay_and_a_shadow_run_each_calls_own_tool() {
    let [old, new] = [1, 2].map(|value| with_steps(json!([{"op": "echo", "value": value}])));
    let rig = Rig::new(&[("child", &old), ("child@2", &new)]);
    start(&rig, json!({"shadow": true})).await;
    for tool in ["pay", "refund", "refund"] {
        rig.call(&bare(tool, 0)).await.is("ok");
    }
    let expected = json!({"same": 2, "different": 1, "skipped": 0});
    eventually("the shadow has run", async || status(&rig).await["shadow"] == expected).await;
    rig.rows().await;
    for (what, replayed, code) in [("child", 3, 1), ("refund", 2, 0)] {
        let report = rig
            .project
            .cli(["replay", what, "--against", "2.0.0", "--json", "--trust"])
            .exits(code)
            .json();
        assert_eq!(report["replayed"], replayed);
    }
}

#[tokio::test]
async fn a_tool_that_the_serving_version_lacks_is_under_its_sets_rules() {
    let rules = "invocation: {approval: required, actors: {human: deny}}";
    let rig = Rig::new(&[
        ("probe", "permissions: {skills: [repay]}\ninvocation: {missing_dependency: continue}"),
        ("child", &format!("{rules}\n{}", set(""))),
        ("child@2", &set("").replace("refund", "repay")),
    ]);
    let repay = pay("repay@2.0.0");
    let by_hand = rig.project.cli(["call", "repay@2.0.0", "--actor", "human", "--json", "--trust"]);
    assert_contains(by_hand.run().stdout, "invocation.actors.human: deny");
    refused_below(rig.call(&ask("probe", [repay.nested()])).await, "approval_required");
    rig.approve(&rig.call(&repay).await.is("approval_required")).await;
    rig.call(&repay).await.is("ok");
    rig.shop.saw(&["pay"]);
}

#[tokio::test]
async fn a_dropped_tool_takes_the_locks_of_the_serving_set() {
    let next = format!("{LOCKED}{}", set("").replace("refund", "repay"));
    let rig =
        Rig::new(&[("child", &format!("limits: {{wait: 50ms}}\n{}", set(""))), ("child@2", &next)]);
    rig.roll_out("child", 2, 100).await;
    let holder = hold(&rig, &held("pay").arg("order", 1)).await;
    rig.call(&pay("refund@1.0.0").arg("order", 1)).await.is("busy");
    rig.call(&pay("refund@1.0.0").arg("order", 2)).await.is("ok");
    finish(&rig, holder).await.is("ok");
}

#[tokio::test]
async fn a_stand_in_brings_back_no_dropped_tool() {
    let secrets = "secrets: [{name: KEY, for: ['https://shop.test']}]";
    let next = format!(
        "permissions: {{{secrets}, network: ['https://shop.test']}}\n{}",
        set("").replace("refund", "repay")
    );
    let rig = Rig::new(&[("child", &set("")), ("child@2", &next)]);
    rig.configure(&format!("grants: {{child: {{{secrets}}}}}"));
    let mut deploy =
        rig.project.command(["deploy", "skills/child-2", "--accept-changes", "--trust"]);
    assert!(deploy.env("KEY", "only-here").output().unwrap().status.success());
    eventually("it is gone", async || rig.call(&ask("refund", [])).await.kind() == "unknown_skill")
        .await;
    assert_eq!(rig.call(&ask("pay", [])).await.is("ok")["version"], "1.0.0");
    let listed = rig.get("/v1/skills").await.text;
    assert!(listed.contains("\"pay\"") && !listed.contains("refund"), "{listed}");
}

#[tokio::test]
async fn a_rollback_takes_no_name_from_a_deployed_skill() {
    let project = Project::new();
    project.probe_in("one", "child", &format!("version: 1.0.0\n{}", set("")));
    project.probe_in("two", "child", "version: 2.0.0\ntools: {pay: {description: Pays.}}");
    project.probe_in("alone", "refund", "version: 7.0.0");
    project.cli(["deploy", "one"]).ok();
    project.cli(["deploy", "two", "--accept-changes"]).ok();
    let refused = project.cli(["deploy", "alone"]).exits(1).stderr;
    assert_contains(refused, "! name: a rollback of child to 1.0.0 would claim refund too");
    project.cli(["deploy", "alone", "--accept-changes"]).ok();

    let status = project.cli(["rollout", "rollback", "child", "--json"]).ok().json();
    let clash = "`refund` is a tool of `child`, and also the name of a skill";
    assert_contains(status["warnings"].to_string(), clash);
    let call = |name| project.cli(["call", name, "--json"]).run();
    assert_eq!(call("refund").json()["version"], "7.0.0");
    project.cli(["disable", "refund"]).ok();
    assert_contains(call("refund").stdout, "`refund` is disabled");
    assert_eq!(call("pay").json()["version"], "1.0.0");
}

#[tokio::test]
async fn a_set_has_the_slots_of_one_skill() {
    let rig = Rig::new(&[("child", &set("")), ("other", "limits: {wait: 50ms}")]);
    let flood = [vec![held("pay"); 128], vec![held("refund"); 128]].concat();
    let flood = tokio::spawn(rig.try_dispatch(&flood));
    eventually("the host is full", async || rig.shop.paths().len() >= 128).await;
    rig.call(&ask("other", []).key("once")).await.is("ok");
    assert_eq!(rig.shop.paths().len(), 128);
    flood.abort();
}

#[tokio::test]
async fn concurrency_counts_each_tool_apart() {
    let limits = "limits: {concurrency: 1, wait: 50ms, timeout: 60s}";
    let rig = Rig::new(&[("child", &format!("{limits}\n{}", set("")))]);
    let holder = hold(&rig, &held("pay")).await;
    rig.call(&pay("pay")).await.is("busy");
    rig.call(&pay("refund")).await.is("ok");
    finish(&rig, holder).await.is("ok");
}
