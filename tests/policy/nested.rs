//! Skills that call skills.

use serde_json::{Value, json};
use skillhost::{Actor, Call, ErrorKind};

use crate::harness::{Expect, Project, assert_contains, steps};

/// A step that has `skill` take `inner`.
fn call(skill: &str, inner: Value) -> Value {
    json!({"op": "call", "skill": skill, "arguments": {"steps": [inner]}})
}

fn echo() -> Value {
    json!({"op": "echo", "value": "reached"})
}

/// `probe` may call `other`, which may call `third` and `probe`.
fn chain(probe: &str, other: &str, third: &str) -> Project {
    let project = Project::new();
    project.probe("probe", &format!("permissions: {{skills: [other]}}\n{probe}"));
    project.probe("other", &format!("permissions: {{skills: [third, probe]}}\n{other}"));
    project.probe("third", third);
    project
}

async fn run(project: &Project, actor: Actor, step: Value) -> Value {
    project.trusting_host().await.call(steps("probe", json!([step])).actor(actor)).await.succeeds()
}

#[track_caller]
fn assert_refused(reply: &Value, rule: &str) {
    assert_eq!(reply["error"], "not_eligible", "{reply}");
    assert_contains(reply["message"].as_str().unwrap(), rule);
}

#[tokio::test]
async fn only_a_declared_skill_can_be_called_and_never_in_a_circle() {
    let project = chain("", "", "");
    let run = |step| run(&project, Actor::Model, step);
    assert_eq!(run(call("other", call("third", echo()))).await, "reached");
    assert_refused(&run(call("third", echo())).await, "permissions.skills");
    assert_refused(&run(call("other", call("probe", echo()))).await, "already in this chain");
}

#[tokio::test]
async fn a_wrapper_is_no_way_round_a_denied_model() {
    let step = || call("other", call("third", echo()));
    let project = chain("", "", "invocation: {actors: {model: deny}}");
    assert_refused(&run(&project, Actor::Model, step()).await, "model: deny");
    assert_eq!(run(&project, Actor::Human, step()).await, "reached");

    let project = chain("", "", "invocation: {actors: {model: deny, skill: allow}}");
    assert_eq!(run(&project, Actor::Model, step()).await, "reached");
    project.config("policy: {skill_caller_allowlist: [probe]}");
    assert_refused(&run(&project, Actor::Model, step()).await, "skill_caller_allowlist");
}

#[tokio::test]
async fn the_smallest_max_depth_in_the_chain_applies() {
    let step = || call("other", call("third", echo()));
    let depth = |n| format!("invocation: {{max_depth: {n}}}");
    assert_eq!(run(&chain(&depth(2), "", ""), Actor::Human, step()).await, "reached");
    assert_refused(&run(&chain(&depth(1), &depth(5), ""), Actor::Human, step()).await, "max_depth");
    assert_refused(&run(&chain(&depth(5), &depth(1), ""), Actor::Human, step()).await, "max_depth");

    let mut lowered = step();
    lowered["max_depth"] = json!(1);
    assert_refused(&run(&chain("", "", ""), Actor::Human, lowered).await, "max_depth");
}

#[tokio::test]
async fn a_result_must_fit_the_expected_schema() {
    let project = chain("", "", "");
    let expecting = |kind| {
        let mut step = call("other", echo());
        step["expected_schema"] = json!({"type": kind});
        run(&project, Actor::Human, step)
    };
    assert_eq!(expecting("string").await, "reached");
    assert_eq!(expecting("object").await["error"], "invalid_output");

    let mut step = call("other", echo());
    step["expected_schema"] = json!({"description": "x".repeat(16 << 10)});
    assert_contains(run(&project, Actor::Human, step).await.to_string(), "larger than 16KiB");
}

#[tokio::test]
async fn a_missing_dependency_stops_the_call_unless_it_may_continue() {
    let project = Project::new();
    project.probe("probe", "permissions: {skills: [other]}");
    let outcome = project.trusting_host().await.call(Call::new("probe", json!({}))).await;
    outcome.fails_with(ErrorKind::MissingDependency);

    project.probe(
        "probe",
        "permissions: {skills: [other]}\ninvocation: {missing_dependency: continue}",
    );
    assert_eq!(
        run(&project, Actor::Human, call("other", echo())).await["error"],
        "missing_dependency"
    );
}

#[tokio::test]
async fn a_child_has_its_own_permissions() {
    let project = Project::new();
    project.probe("probe", "permissions: {skills: [other], state: true}").probe("other", "");
    let reply =
        run(&project, Actor::Human, call("other", json!({"op": "state_get", "key": "k"}))).await;
    assert_eq!(reply["error"], "permission_denied");
}

#[tokio::test]
async fn a_child_re_enters_its_ancestors_locks_but_cannot_upgrade_one() {
    let step = || call("other", call("third", echo()));
    let project = chain("resources: [shelf]", "", "resources: [shelf]");
    assert_eq!(run(&project, Actor::Human, step()).await, "reached");
    let project = chain("resources: [read: shelf]", "", "resources: [shelf]\nlimits: {wait: 5min}");
    assert_eq!(run(&project, Actor::Human, step()).await["error"], "busy");
}

#[tokio::test]
async fn a_child_ends_with_its_parents_deadline() {
    let project = chain("limits: {timeout: 300ms}", "limits: {timeout: 60s}", "");
    let host = project.trusting_host().await;
    host.call(Call::new("other", json!({}))).await.succeeds();
    let sleep = json!({"op": "sleep", "ms": 59_000});
    host.call(steps("probe", json!([call("other", sleep), {"op": "spin"}])))
        .await
        .fails_with(ErrorKind::Timeout);
    host.shutdown().await.unwrap();
    let child = &project.cli(["calls", "--skill", "other", "--json"]).ok().json()[0];
    assert_eq!(child["ok"], false);
}

#[test]
fn trace_draws_one_tree() {
    let project = chain("", "", "");
    let mut step = call("other", call("third", json!({"op": "context"})));
    step["reason"] = json!("to look it up");
    let arguments = json!({"steps": [step]}).to_string();
    let outcome = project
        .cli(["call", "probe", &arguments, "--trust", "--json", "--user", "ada"])
        .ok()
        .json();
    let seen = &outcome["result"];
    assert_eq!(
        [&seen["actor"], &seen["user"], &seen["trace_id"]],
        [&json!("skill"), &json!("ada"), &outcome["trace_id"]]
    );

    let trace = project.cli(["trace", seen["call_id"].as_str().unwrap()]).ok().stdout;
    for part in [
        "\n└─ probe 0.1.0  ok",
        "\n   └─ other 0.1.0  ok",
        "\n      └─ third 0.1.0  ok",
        "to look it up",
    ] {
        assert_contains(&trace, part);
    }
}
