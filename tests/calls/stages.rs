use serde_json::json;
use skillhost::{Actor, Call, ErrorKind, Stage};

use crate::harness::{Expect, Project, assert_contains, steps};

#[tokio::test]
async fn an_outcome_names_the_last_stage_reached() {
    let project = Project::new();
    project.probe(
        "probe",
        "parameters: {properties: {n: {type: integer}}}
returns: {type: object}
invocation: {actors: {model: deny}}",
    );
    project.probe("other", "permissions: {state: true}");
    project.write("skills/draft/manifest.yaml", "name: draft\ndescription: Not yet.");
    let host = project.host().await;

    for (call, stage, kind) in [
        (Call::new("absent", json!({})), None, ErrorKind::UnknownSkill),
        (Call::new("probe", json!({})).actor(Actor::Model), None, ErrorKind::NotEligible),
        (Call::new("probe@9", json!({})), Some(Stage::Eligible), ErrorKind::UnknownSkill),
        (Call::new("probe", json!({"n": "x"})), Some(Stage::Selected), ErrorKind::InvalidArguments),
        (Call::new("draft", json!({})), Some(Stage::Bound), ErrorKind::NotImplemented),
        (Call::new("other", json!({})), Some(Stage::Bound), ErrorKind::PermissionDenied),
        (steps("probe", json!([{"op": "fail"}])), Some(Stage::Executing), ErrorKind::SkillError),
        (
            steps("probe", json!([{"op": "echo", "value": 1}])),
            Some(Stage::Executing),
            ErrorKind::InvalidOutput,
        ),
    ] {
        let outcome = host.call(call).await;
        assert_eq!(outcome.stage, stage, "{outcome:?}");
        outcome.fails_with(kind);
    }

    let outcome = host.call(Call::new("probe", json!({"n": "7"}))).await;
    assert_eq!((outcome.stage, outcome.verified), (Some(Stage::Completed), true));
    assert_eq!(outcome.succeeds(), json!({"n": 7}));
}

#[tokio::test]
async fn a_result_is_verified_only_by_a_returns() {
    let project = Project::new();
    let outcome = project.probe("probe", "").host().await.call(Call::new("probe", json!({}))).await;
    assert!(!outcome.verified);
    outcome.succeeds();
}

#[tokio::test]
async fn the_nearest_name_is_one_that_the_actor_may_use() {
    let project = Project::new();
    let host = project.probe("probe", "invocation: {actors: {model: deny}}").host().await;
    let ask = async |actor| {
        host.call(Call::new("prbe", json!({})).actor(actor))
            .await
            .fails_with(ErrorKind::UnknownSkill)
            .message
    };
    assert_contains(ask(Actor::Human).await, "Did you mean `probe`?");
    assert!(!ask(Actor::Model).await.contains("probe"));
}

#[tokio::test]
async fn the_lowest_version_serves_and_the_others_answer_to_their_number() {
    let project = Project::new();
    project.probe_in("skills/a", "probe", "version: 1.10");
    project.probe_in("skills/b", "probe", "version: 1.9");
    project.probe_in("skills/c", "probe", "version: 2\ninvocation: {actors: {human: deny}}");
    let host = project.host().await;
    let call = |spec, actor| host.call(Call::new(spec, json!({})).actor(actor));

    assert_eq!(call("probe", Actor::Model).await.version.unwrap(), "1.9.0");
    assert_eq!(call("probe@1.10", Actor::Human).await.version.unwrap(), "1.10.0");
    assert_eq!(host.list()[0].idle, ["1.10.0", "2.0.0"]);
    call("probe@1.10", Actor::Model).await.fails_with(ErrorKind::NotEligible);
    call("probe@2", Actor::Human).await.fails_with(ErrorKind::NotEligible);
}

#[tokio::test]
async fn the_guest_is_told_who_calls() {
    let project = Project::new();
    let host = project.probe("probe", "").host().await;
    let call = steps("probe", json!([{"op": "context"}])).actor(Actor::Agent);
    let outcome = host.call(call.user("ada").conversation("c1").trace_id("t1")).await;
    let expected = json!({
        "call_id": outcome.call_id, "trace_id": "t1", "actor": "agent", "user": "ada", "conversation": "c1",
    });
    assert_eq!(outcome.succeeds(), expected);
}

#[tokio::test]
async fn a_label_that_is_empty_huge_or_not_text_is_refused() {
    let project = Project::new();
    let host = project.probe("probe", "").host().await;
    for user in ["", "a\0b", &"x".repeat(257)] {
        let outcome = host.call(Call::new("probe", json!({})).user(user)).await;
        assert_contains(
            outcome.fails_with(ErrorKind::InvalidArguments).message,
            "The user must be",
        );
    }
}
