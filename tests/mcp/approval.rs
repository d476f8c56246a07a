use serde_json::{Value, json};

use super::client::{Client, SESSIONS, STATELESS, error_kind};
use crate::harness::{Project, assert_contains};

fn project() -> Project {
    let project = Project::new();
    let parameters = "parameters: {properties: {card: {x-sensitive: true}}}";
    project.probe("probe", &format!("invocation: {{approval: required}}\n{parameters}"));
    project
}

fn asking(project: &Project, revision: &str) -> Client {
    Client::with(project, revision, &[], json!({"elicitation": {}}))
}

fn request(amount: u32) -> Value {
    json!({"name": "probe", "arguments": {"amount": amount, "card": "4242-4242"}})
}

fn answered(mut request: Value, question: &Value, action: &str) -> Value {
    request["requestState"] = question["requestState"].clone();
    request["inputResponses"] = json!({"approval": {"action": action}});
    request
}

#[track_caller]
fn assert_shows_the_call(question: &Value) {
    assert_eq!(question["method"], "elicitation/create");
    let message = question["params"]["message"].as_str().unwrap();
    assert_contains(message, "probe 0.1.0");
    assert_contains(message, r#""amount": 5"#);
    assert!(!message.contains("4242"), "{message}");
}

#[test]
fn a_session_is_asked_during_each_call() {
    let project = project();
    let mut client = asking(&project, SESSIONS);
    for (action, refused) in [("accept", false), ("decline", true), ("cancel", true)] {
        client.send("tools/call", request(5));
        let question = client.receive();
        assert_shows_the_call(&question);
        client.write(json!({"id": question["id"], "result": {"action": action}}));
        assert_eq!(client.receive()["result"]["isError"], refused);
    }
}

#[test]
fn a_stateless_answer_is_good_once_on_any_host_of_the_store() {
    let project = project();
    let question = asking(&project, STATELESS).result("tools/call", request(5));
    assert_shows_the_call(&question["inputRequests"]["approval"]);

    let mut client = asking(&project, STATELESS);
    let declined = client.result("tools/call", answered(request(5), &question, "decline"));
    assert_eq!(error_kind(&declined), "approval_required");
    let accepted = answered(request(5), &question, "accept");
    assert_eq!(client.result("tools/call", accepted.clone())["structuredContent"]["amount"], 5);
    assert_eq!(client.result("tools/call", accepted)["resultType"], "input_required");
}

#[test]
fn a_stateless_answer_approves_no_other_call() {
    let project = project();
    let mut client = asking(&project, STATELESS);
    let question = client.result("tools/call", request(5));
    let larger = client.result("tools/call", answered(request(500), &question, "accept"));
    assert_eq!(larger["resultType"], "input_required");
    assert_eq!(client.result("tools/call", request(5))["resultType"], "input_required");

    let unasked = answered(request(5), &json!({"requestState": "made up"}), "accept");
    assert_eq!(client.error("tools/call", unasked)["code"], -32602);
}

#[test]
fn a_client_that_cannot_ask_is_told_what_an_operator_can_approve() {
    let project = project();
    for revision in [SESSIONS, STATELESS] {
        let mut client = Client::start(&project, revision, &[]);
        let refusal = client.result("tools/call", request(5));
        let refusal: Value = refusal["content"][0]["text"].as_str().unwrap().parse().unwrap();
        project.cli(["approve", refusal["approval_id"].as_str().unwrap()]).ok();
        assert_eq!(client.result("tools/call", request(5))["isError"], false);
    }
}

#[test]
fn a_denied_call_is_told_so_and_its_user_is_not_asked_again() {
    let project = project();
    let mut client = asking(&project, STATELESS);
    let question = client.result("tools/call", request(5));
    project.cli(["deny", question["requestState"].as_str().unwrap(), "--reason", "too much"]).ok();
    let refusal = client.result("tools/call", answered(request(5), &question, "accept"));
    assert_eq!(error_kind(&refusal), "approval_denied");
    assert_contains(refusal.to_string(), "too much");
}
