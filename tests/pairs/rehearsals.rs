//! `test` and `replay` hold a guest to the rules of a live call.

use super::*;

/// How many children, and how many requests, one call may have.
const MOST: usize = 1000;

fn child() -> Value {
    optional(ask("child", []).nested())
}

fn with(mut step: Value, field: &str, value: impl Into<Value>) -> Value {
    step[field] = value.into();
    step
}

/// A live call of `probe` that takes `step` ends with the refusal `kind`, or with none. A test whose
/// mocks would answer anything must end in the same way.
fn agrees(manifest: &str, step: Value, kind: Option<&str>) {
    let rig = Rig::idle(Store::Sqlite, &[("probe", manifest), ("child", "")]);
    let arguments = json!({"steps": [step]});
    let live =
        rig.project.cli(["call", "probe", &arguments.to_string(), "--trust", "--json"]).ok().json();
    assert_eq!(live["result"]["error"].as_str(), kind, "{live}");
    rig.project.cli(["replay", live["call_id"].as_str().unwrap(), "--trust"]).ok();
    tests_as(&rig, arguments, kind);
}

fn tests_as(rig: &Rig, arguments: Value, kind: Option<&str>) {
    // A step's refusal fails the call, with its kind in the message.
    let step = with(arguments["steps"][0].clone(), "must", true);
    let cases = json!([{
        "arguments": {"steps": [step, {"op": "echo", "value": "done"}]},
        "skills": {"child": {"result": null}, "probe": {"result": null}},
        "http": [{"url": format!("{}/pay", rig.shop.url())}],
        "expect": kind.map_or(json!("done"), |kind| json!({"error": "skill_error", "message": kind})),
    }]);
    rig.project.write("skills/probe-1/tests.yaml", cases.to_string());
    rig.project.cli(["test", "skills/probe-1", "--trust"]).ok();
}

#[test]
fn depth() {
    agrees("invocation: {max_depth: 1}", child(), None);
    agrees("invocation: {max_depth: 0}", child(), Some("not_eligible"));
    agrees("", with(child(), "max_depth", 0), Some("not_eligible"));
}

#[test]
fn cycles() {
    for name in ["probe", "probe@1.0.0"] {
        let step = with(child(), "skill", name);
        agrees("permissions: {skills: [probe]}", step, Some("not_eligible"));
    }
}

#[test]
fn shapes() {
    for (shape, kind) in [("null", None), ("object", Some("invalid_output"))] {
        agrees("", with(child(), "expected_schema", json!({"type": shape})), kind);
    }
}

#[test]
fn permissions() {
    let none = "permissions: {}";
    agrees(none, child(), Some("not_eligible"));
    agrees(none, json!({"op": "http", "url": "http://127.0.0.1:1"}), Some("permission_denied"));
    agrees(none, json!({"op": "state_get", "key": "n"}), Some("permission_denied"));
}

#[test]
fn limits() {
    let rig = Rig::idle(Store::Sqlite, &[("probe", ""), ("child", "")]);
    for (step, kind) in [
        (with(child(), "times", MOST), None),
        (with(child(), "times", MOST + 1), Some("resource_limit")),
        (with(post("pay"), "times", MOST), None),
        (with(post("pay"), "times", MOST + 1), Some("too_large")),
        (with(post("pay"), "bytes", (16 << 20) + 1), Some("too_large")),
        (with(post("pay"), "method", "TRACE"), Some("invalid_request")),
        (with(remember("n", ""), "bytes", (1 << 20) + 1), Some("too_large")),
    ] {
        tests_as(&rig, json!({"steps": [step]}), kind);
    }
    rig.shop.saw(&[]);
}

#[test]
fn a_candidates_rules() {
    let rig = Rig::idle(
        Store::Sqlite,
        &[
            ("probe", ""),
            ("probe@2", "invocation: {max_depth: 1}"),
            ("probe@3", "invocation: {max_depth: 0}"),
            ("probe@4", "permissions: {}"),
            ("child", ""),
        ],
    );
    rig.project.cli(["call", "probe", &json!({"steps": [child()]}).to_string(), "--trust"]).ok();
    for (version, different) in [("2", 0), ("3", 1), ("4", 1)] {
        let replay = ["replay", "probe", "--against", version, "--trust", "--json"];
        assert_eq!(rig.project.cli(replay).exits(different).json()["different"], different);
    }
}

#[tokio::test]
async fn need_no_consent() {
    let rig = Rig::new(&[
        ("probe", &format!("{GATED}resources: [till]")),
        ("other", "resources: [till]"),
    ]);
    rig.approve(&rig.call(&pay("probe")).await).await;
    let paid = rig.call(&pay("probe")).await.is("ok");
    let holder = hold(&rig, &held("other")).await;
    let rows = rig.rows().await.len();
    let replay = ["replay", paid["call_id"].as_str().unwrap(), "--trust", "--json"];
    assert_eq!(rig.project.cli(replay).ok().json()["same"], 1);
    tests_as(&rig, pay("probe").arguments().clone(), None);
    finish(&rig, holder).await.is("ok");
    assert_eq!((rig.rows().await.len(), rig.pending().await.len()), (rows, 0));
    rig.shop.saw(&["pay", "held"]);
}
