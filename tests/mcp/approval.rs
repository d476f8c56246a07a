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
    request["inputResponses"] = json!({"approval": answer(action)});
    request
}

/// `yes` and `no` fill in the form. Any other word is an action with an empty one.
fn answer(word: &str) -> Value {
    match word {
        "yes" | "no" => json!({"action": "accept", "content": {"approve": word == "yes"}}),
        action => json!({"action": action, "content": {}}),
    }
}

/// Makes a call, and answers its question as the revision has it.
fn exchange(client: &mut Client, request: Value, word: &str) -> Value {
    client.send("tools/call", request.clone());
    let message = client.receive();
    if message.get("result").is_some() {
        assert_shows_the_call(&message["result"]["inputRequests"]["approval"]);
        return client.result("tools/call", answered(request, &message["result"], word));
    }
    assert_shows_the_call(&message);
    client.write(json!({"id": message["id"], "result": answer(word)}));
    client.receive()["result"].take()
}

fn pending(project: &Project) -> Vec<Value> {
    serde_json::from_value(project.cli(["approve", "--json"]).ok().json()).unwrap()
}

#[track_caller]
fn assert_shows_the_call(question: &Value) {
    assert_eq!(question["method"], "elicitation/create");
    let message = question["params"]["message"].as_str().unwrap();
    assert_contains(message, "probe 0.1.0");
    assert_contains(message, r#""amount": 5"#);
    assert!(!message.contains("4242"), "{message}");
    let form = &question["params"]["requestedSchema"];
    let field = &form["properties"]["approve"];
    assert_eq!((&form["required"], &field["type"]), (&json!(["approve"]), &json!("boolean")));
    assert_eq!(field.get("default"), None);
}

#[test]
fn only_a_yes_approves_and_a_no_or_a_decline_denies() {
    let project = project();
    for revision in [SESSIONS, STATELESS] {
        let mut client = asking(&project, revision);
        for (word, kind, is_pending) in [
            ("no", "approval_denied", false),
            ("accept", "approval_required", true),
            ("cancel", "approval_required", true),
            ("decline", "approval_denied", false),
        ] {
            let refusal = exchange(&mut client, request(5), word);
            assert_eq!(error_kind(&refusal), kind, "{revision}, {word}");
            let pending = pending(&project);
            assert_eq!(pending.len(), usize::from(is_pending), "{revision}, {word}");
            for approval in pending {
                assert_contains(refusal.to_string(), approval["id"].as_str().unwrap());
            }
        }
        assert_eq!(exchange(&mut client, request(5), "yes")["isError"], false);
    }
}

#[test]
fn a_decline_holds_for_the_calls_key() {
    let project = project();
    for revision in [SESSIONS, STATELESS] {
        let (mut client, mut keyed) = (asking(&project, revision), request(5));
        keyed["_meta"] = json!({"skillhost/idempotency_key": revision});
        assert_eq!(error_kind(&exchange(&mut client, keyed.clone(), "decline")), "approval_denied");
        assert_eq!(error_kind(&client.result("tools/call", keyed)), "approval_denied");
        assert_eq!(exchange(&mut client, request(5), "yes")["isError"], false);
    }
}

#[test]
fn a_decline_runs_nothing_and_closes_no_other_users_request() {
    let project = project();
    let mut client = asking(&project, STATELESS);
    let question = client.result("tools/call", request(5));
    let declined = answered(request(5), &question, "decline");
    let mut by_another = declined.clone();
    by_another["_meta"] = json!({"skillhost/user": "eve"});
    assert_eq!(error_kind(&client.result("tools/call", by_another)), "approval_denied");

    project.cli(["approve", question["requestState"].as_str().unwrap()]).ok();
    assert_eq!(error_kind(&client.result("tools/call", declined)), "approval_denied");
}

#[test]
fn a_person_may_take_longer_than_the_skills_timeout() {
    let project = Project::new();
    project.probe("probe", "invocation: {approval: required}\nlimits: {timeout: 3s}");
    let mut client = asking(&project, SESSIONS);
    client.send("tools/call", request(5));
    let question = client.receive();
    std::thread::sleep(std::time::Duration::from_millis(3_200));
    client.write(json!({"id": question["id"], "result": answer("yes")}));
    assert_eq!(client.receive()["result"]["isError"], false);
}

#[test]
fn a_stateless_answer_is_good_once_on_any_host_of_the_store() {
    let project = project();
    let question = asking(&project, STATELESS).result("tools/call", request(5));
    assert_shows_the_call(&question["inputRequests"]["approval"]);

    let mut client = asking(&project, STATELESS);
    let accepted = answered(request(5), &question, "yes");
    assert_eq!(client.result("tools/call", accepted.clone())["structuredContent"]["amount"], 5);
    assert_eq!(client.result("tools/call", accepted)["resultType"], "input_required");
}

#[test]
fn a_stateless_answer_approves_no_other_call() {
    let project = project();
    let mut client = asking(&project, STATELESS);
    let question = client.result("tools/call", request(5));
    let larger = client.result("tools/call", answered(request(500), &question, "yes"));
    assert_eq!(larger["resultType"], "input_required");
    assert_eq!(client.result("tools/call", request(5))["resultType"], "input_required");

    let unasked = answered(request(5), &json!({"requestState": "made up"}), "yes");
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
    let refusal = client.result("tools/call", answered(request(5), &question, "yes"));
    assert_eq!(error_kind(&refusal), "approval_denied");
    assert_contains(refusal.to_string(), "too much");
}
