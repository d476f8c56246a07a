use serde_json::json;
use skillhost::{Call, Error, ErrorKind};

use crate::harness::{Expect, Project, assert_contains};

const REQUIRED: &str = "invocation: {approval: required}";

#[tokio::test]
async fn an_approval_is_for_one_user_version_and_arguments_and_is_used_once() {
    let project = Project::new();
    project.probe("probe", REQUIRED).probe_in(
        "skills/next",
        "probe",
        &format!("version: 2\n{REQUIRED}"),
    );
    let host = project.host().await;
    let call =
        |skill, user, amount| host.call(Call::new(skill, json!({"amount": amount})).user(user));

    let id =
        call("probe", "ada", 5).await.fails_with(ErrorKind::ApprovalRequired).approval_id.unwrap();
    host.approve(&id).await.unwrap();
    call("probe", "bob", 5).await.fails_with(ErrorKind::ApprovalRequired);
    call("probe", "ada", 500).await.fails_with(ErrorKind::ApprovalRequired);
    call("probe@2", "ada", 5).await.fails_with(ErrorKind::ApprovalRequired);

    let (a, b) = tokio::join!(call("probe", "ada", 5), call("probe", "ada", 5));
    assert!(a.result.is_ok() != b.result.is_ok(), "{a:?} {b:?}");
    assert!(matches!(host.approve(&id).await, Err(Error::NotFound(_))));
}

#[tokio::test]
async fn a_callback_sees_the_bound_and_masked_arguments() {
    let project = Project::new();
    let parameters =
        "parameters: {properties: {amount: {type: integer}, card: {x-sensitive: true}}}";
    project.probe("probe", &format!("{REQUIRED}\n{parameters}"));
    let builder = project.builder().approver(async |request| {
        assert_eq!(request.arguments["card"], "[masked]");
        request.arguments["amount"].as_u64().unwrap() < 100
    });
    let host = builder.build().await.unwrap();
    let call = |amount| host.call(Call::new("probe", json!({"amount": amount, "card": "4111"})));
    call("5").await.succeeds();
    call("500").await.fails_with(ErrorKind::ApprovalRequired);
}

#[test]
fn the_command_line_approves_by_flag_or_by_id() {
    let project = Project::new();
    project.probe("probe", REQUIRED);
    project.cli(["call", "probe", "--yes"]).ok();

    let refusal = project.cli(["call", "probe", "--json"]).exits(3).json();
    let id = refusal["error"]["approval_id"].as_str().unwrap();
    assert_contains(project.cli(["approve"]).ok().stdout, id);
    project.cli(["approve", id]).ok();
    project.cli(["call", "probe"]).ok();
    project.cli(["call", "probe"]).exits(3);
}

#[test]
fn consent_to_a_wrapper_is_not_consent_to_what_it_calls() {
    let project = Project::new();
    project
        .probe("probe", &format!("{REQUIRED}\npermissions: {{skills: [other]}}"))
        .probe("other", REQUIRED);
    let arguments =
        json!({"steps": [{"op": "call", "skill": "other", "arguments": {}}]}).to_string();
    let result = project.cli(["call", "probe", &arguments, "--yes", "--trust"]).ok().json();
    assert_eq!(result["error"], "approval_required");
}
