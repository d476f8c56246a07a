use serde_json::{Value, json};
use skillhost::{Call, ErrorKind};

use crate::harness::{Expect, Project, steps};

fn count() -> Value {
    json!([{"op": "count_state", "key": "n"}])
}

#[tokio::test]
async fn a_key_is_scoped_to_its_user_and_skill_but_not_its_version() {
    let project = Project::new();
    let state = "permissions: {state: true}";
    project.probe("probe", state).probe("other", state);
    project.probe_in(
        "skills/next",
        "probe",
        &format!("version: 2\n{state}\nparameters: {{properties: {{new: {{default: 1}}}}}}"),
    );
    let host = project.trusting_host().await;
    let call = |skill, user| host.call(steps(skill, count()).user(user).idempotency_key("k"));

    assert_eq!(call("probe", "ada").await.succeeds(), 1);
    assert_eq!(call("probe", "ada").await.succeeds(), 1);
    let repeat = call("probe@2", "ada").await;
    assert_eq!(repeat.version.as_deref(), Some("0.1.0"));
    assert_eq!(repeat.succeeds(), 1);
    assert_eq!(call("probe", "bob").await.succeeds(), 2);
    assert_eq!(call("other", "ada").await.succeeds(), 1);
}

#[tokio::test]
async fn other_arguments_conflict_but_another_spelling_does_not() {
    let project = Project::new();
    let host = project.probe("probe", "").host().await;
    let call = |arguments| host.call(Call::new("probe", arguments).idempotency_key("k"));
    call(json!({"a": 1, "b": 2})).await.succeeds();
    call(json!(r#"{"b": 2, "a": 1}"#)).await.succeeds();
    call(json!({"a": 1, "b": 3})).await.fails_with(ErrorKind::Conflict);
}

#[tokio::test]
async fn a_refusal_does_not_use_the_key() {
    let project = Project::new();
    project.probe("probe", "permissions: {state: true}");
    let call = || steps("probe", count()).idempotency_key("k");
    project.host().await.call(call()).await.fails_with(ErrorKind::PermissionDenied);
    assert_eq!(project.trusting_host().await.call(call()).await.succeeds(), 1);
}

#[tokio::test]
async fn a_failure_is_repeated_but_a_timeout_is_unknown() {
    let project = Project::new();
    let host = project.probe("probe", "").probe("other", "limits: {timeout: 50ms}").host().await;
    let fail =
        || host.call(steps("probe", json!([{"op": "fail", "message": "no"}])).idempotency_key("k"));
    let hang = || host.call(steps("other", json!([{"op": "spin"}])).idempotency_key("k"));
    assert_eq!(
        fail().await.fails_with(ErrorKind::SkillError),
        fail().await.fails_with(ErrorKind::SkillError)
    );
    hang().await.fails_with(ErrorKind::Timeout);
    hang().await.fails_with(ErrorKind::OutcomeUnknown);
}
