use serde_json::{Value, json};
use skillhost::{Call, ErrorKind};

use super::{DATA, held_open, started};
use crate::harness::{Expect, Project, assert_contains, steps};

const CARD: &str = "4111-1111-1111-1111";
const SENSITIVE: &str =
    "parameters: {properties: {card: {type: string, x-sensitive: true}, n: {type: integer}}}";

fn calls(project: &Project, flags: &[&str]) -> Vec<Value> {
    let listed = project.cli([&["calls", "--json"], flags].concat()).ok().json();
    listed.as_array().unwrap().clone()
}

#[test]
fn a_call_is_recorded_with_all_that_happened_to_it() {
    let project = Project::new();
    project.probe(
        "probe",
        "parameters: {properties: {n: {type: integer}}}\nresources: [shelf]\npermissions: {state: true}",
    );
    let steps = json!([
        {"op": "log", "message": "looking"},
        {"op": "http", "url": "http://127.0.0.1:9/"},
        {"op": "echo", "value": "done"},
    ]);
    let arguments = json!({"n": "7", "steps": steps}).to_string();
    let outcome = project
        .cli(["call", "probe", &arguments, "--trust", "--json", "--user", "ada"])
        .ok()
        .json();

    let [call] = &calls(&project, &[])[..] else { panic!("not one call") };
    for key in ["ok", "skill", "version", "call_id", "trace_id", "stage", "verified", "result"] {
        assert_eq!(call[key], outcome[key], "{key}");
    }
    assert_eq!(
        [&call["actor"], &call["user"], &call["arguments"]["n"]],
        [&json!("human"), &json!("ada"), &json!(7)]
    );
    assert_eq!(call["digest"], project.cli(["show", "probe", "--json"]).ok().json()["digest"]);
    assert_eq!(call["repairs"].as_array().unwrap().len(), 1);
    assert!(call["lock_wait_ms"].is_number());

    let trace = project.cli(["trace", outcome["call_id"].as_str().unwrap()]).ok().stdout;
    for part in ["probe 0.1.0  ok", "granted state", "denied:", "looking", "\"done\""] {
        assert_contains(&trace, part);
    }
}

#[test]
fn refused_calls_are_recorded_and_filters_narrow_the_list() {
    let project = Project::new();
    project.probe("probe", "").probe("other", "permissions: {state: true}");
    project.cli(["call", "probe", "--user", "ada", "--conversation", "c1"]).ok();
    project.cli(["call", "other", "--user", "bob"]).exits(3);
    project.cli(["call", "absent"]).exits(1);

    let skills = |flags: &[&str]| -> Vec<_> {
        calls(&project, flags).iter().map(|it| it["skill"].clone()).collect()
    };
    assert_eq!(skills(&[]), ["absent", "other", "probe"]);
    assert_eq!(skills(&["--failed"]), ["absent", "other"]);
    assert_eq!(skills(&["--skill", "other"]), ["other"]);
    assert_eq!(skills(&["--user", "ada"]), ["probe"]);
    assert_eq!(skills(&["--conversation", "c1"]), ["probe"]);
    assert_eq!(skills(&["--limit", "1", "--since", "1h"]), ["absent"]);
    assert!(skills(&["--since", "2200-01-01"]).is_empty());

    project.write("skills/broken/manifest.yaml", "nam: x");
    assert_eq!(skills(&[]).len(), 3, "the journal is readable whatever the manifests say");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_call_that_can_change_things_is_on_record_before_it_ends() {
    let project = Project::new();
    project.probe("probe", &format!("limits: {{timeout: 60s}}\npermissions: {{{DATA}}}"));
    let host = project.trusting_host().await;

    tokio::select! {
        outcome = host.call(steps("probe", held_open(&project, "a"))) => panic!("{outcome:?}"),
        () = async {
            started(&project, "a").await;
            assert_eq!(calls(&project, &[])[0]["error"]["kind"], "outcome_unknown");
        } => {}
    }
    host.shutdown().await.unwrap();
    let [call] = &calls(&project, &[])[..] else { panic!("not one call") };
    assert_eq!(call["error"]["kind"], "cancelled");
}

#[tokio::test]
async fn a_sensitive_value_is_nowhere_on_disk() {
    let project = Project::new();
    project.probe(
        "probe",
        &format!(
            "{SENSITIVE}
resources: ['card:{{card}}']
permissions: {{skills: [other]}}
invocation: {{actors: {{model: deny}}}}"
        ),
    );
    let host = project.probe("other", "").trusting_host().await;
    let with = |steps: Value| Call::new("probe", json!({"card": CARD, "steps": steps}));

    let echoed = host
        .call(
            with(json!([{"op": "log", "message": "<arg:card>"}, {"op": "echo"}]))
                .idempotency_key("k"),
        )
        .await;
    assert_eq!(echoed.succeeds()["card"], CARD, "the caller gets the real value");
    let crash = host.call(with(json!([{"op": "crash", "message": "<arg:card>"}]))).await;
    assert!(!format!("{crash:?}").contains(CARD));
    host.call(with(json!([{"op": "call", "skill": "other", "arguments": {"copy": CARD}}])))
        .await
        .succeeds();
    for refused in [
        Call::new("probe", json!({"card": CARD, "n": "x"})),
        Call::new("probe", json!(format!("{{\"card\": \"{CARD}\", \"n\": "))),
        Call::new("probe", json!({"card": CARD})).actor(skillhost::Actor::Model),
        Call::new("prbe", json!({"card": CARD})),
    ] {
        assert!(host.call(refused).await.result.is_err());
    }

    host.shutdown().await.unwrap();
    assert!(project.store_holds("[masked]"));
    assert!(!project.store_holds(CARD));
}

#[tokio::test]
async fn a_sensitive_result_is_masked_in_its_callers_record_too() {
    let project = Project::new();
    project.probe("probe", "permissions: {skills: [other]}");
    project.probe("other", "returns: {type: string, x-sensitive: true}");
    let host = project.trusting_host().await;
    let child = json!({"op": "call", "skill": "other", "arguments": {"steps": [{"op": "random"}]}});
    let password = host.call(steps("probe", json!([child]))).await.succeeds();
    host.shutdown().await.unwrap();
    assert!(!project.store_holds(password.as_str().unwrap()));
}

#[tokio::test]
async fn a_secret_that_a_caller_pastes_is_not_kept_or_returned() {
    let mut project = Project::new();
    project.env("SHOP_KEY", "sk-live-0123456789").probe("probe", "");
    project.config("grants: {other: {secrets: [{name: SHOP_KEY, for: ['https://shop.test']}]}}");
    let host = project.host().await;
    let result =
        host.call(Call::new("probe", json!({"note": "use sk-live-0123456789"}))).await.succeeds();
    host.shutdown().await.unwrap();
    assert!(!result.to_string().contains("sk-live"));
    assert!(!project.store_holds("sk-live"));
}

#[tokio::test]
async fn oversized_arguments_are_refused_and_not_kept() {
    let project = Project::new();
    let host = project.probe("probe", "").host().await;
    let call = Call::new("probe", json!({"text": "x".repeat(2 << 20)}));
    host.call(call).await.fails_with(ErrorKind::InvalidArguments);
    host.shutdown().await.unwrap();
    assert_eq!(calls(&project, &[])[0]["arguments"], "(too large to keep)");
}

#[test]
fn forget_erases_one_user() {
    let project = Project::new();
    project.probe("probe", "permissions: {state: true}");
    let count = json!({"steps": [{"op": "count_state", "key": "n", "scope": "user"}]}).to_string();
    let call = |user| project.cli(["call", "probe", &count, "--trust", "--user", user]).ok().json();
    assert_eq!([call("ada@example.test"), call("bob")], [1, 1]);

    project.cli(["forget", "--user", "ada@example.test"]).ok();
    assert!(!project.store_holds("ada@example.test"));
    assert_eq!([call("ada@example.test"), call("bob")], [1, 2]);
}
