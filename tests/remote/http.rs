//! `handler: {http: URL}`.

use serde_json::json;
use skillhost::{Call, ErrorKind};

use super::service::Service;
use crate::harness::{Expect, Project, assert_contains};

const NETWORK: &str = "permissions: {network: ['${API}']}";

fn project(service: &Service, rest: &str) -> Project {
    let project = Project::new();
    project
        .config(&format!("vars: {{API: '{}', REGION: north}}", service.url()))
        .remote("refund", rest);
    project
}

#[tokio::test]
async fn bound_arguments_go_out_and_the_reply_is_the_result() {
    let service = Service::start();
    let mut project = project(
        &service,
        "handler: {http: '${API}/moved?key=${KEY}', headers: {X-Region: '${REGION}', Authorization: 'Bearer ${KEY}'}}
parameters: {properties: {cents: {type: integer}, currency: {default: EUR}}}
permissions: {network: ['${API}'], secrets: [{name: KEY, for: ['${API}']}]}",
    );
    let grants = "grants: {refund: {network: ['${API}'], secrets: [{name: KEY, for: ['${API}']}]}}";
    let config = format!("{}\n{grants}", project.read("skillhost.yaml"));
    let host = project.env("KEY", "the-real-key").config(&config).host().await;
    let outcome = host.call(Call::new("refund", json!({"cents": "250"}))).await;
    let trace = format!("00-{}-", outcome.trace_id);
    let result = outcome.succeeds();
    assert_eq!(result["got"], json!({"cents": 250, "currency": "EUR"}));
    assert_contains(result["as"].to_string(), "skillhost_secret_KEY");

    let seen = service.seen();
    assert_eq!(
        json!([seen[0]["uri"], seen[1]["uri"]]),
        json!(["/moved?key=the-real-key", "/moved/"])
    );
    assert_eq!(
        json!([seen[1]["headers"]["x-region"], seen[1]["headers"]["authorization"]]),
        json!(["north", "Bearer the-real-key"])
    );
    assert_contains(seen[1]["headers"]["traceparent"].to_string(), &trace);
    assert_contains(project.cli(["show", "refund"]).ok().stdout, "not sandboxed");
}

#[tokio::test]
async fn each_reply_has_its_kind() {
    use ErrorKind::{Crashed, InvalidOutput, ResourceLimit, SkillError, Timeout};
    let service = Service::start();
    let project = project(
        &service,
        &format!("handler: {{http: '${{API}}'}}\n{NETWORK}\nlimits: {{output: 1KiB, timeout: 3s}}"),
    );
    let host = project.trusting_host().await;
    let call = async |arguments| host.call(Call::new("refund", arguments)).await;
    let refused =
        call(json!({"status": 404, "text": r#"{"error": {"message": "No such order."}}"#})).await;
    assert_eq!(refused.fails_with(SkillError).message, "No such order.");
    assert_eq!(call(json!({"status": 204})).await.succeeds(), json!(null));
    for (arguments, kind) in [
        (json!({"status": 404, "type": "text/html", "text": "<h1>Gone</h1>"}), Crashed),
        (json!({"status": 500, "text": r#"{"error": "The database is down."}"#}), Crashed),
        (json!({"status": 302}), Crashed),
        (json!({"status": 200, "text": "{"}), InvalidOutput),
        (json!({"filler": "x".repeat(2000)}), ResourceLimit),
        (json!({"hang": true}), Timeout),
    ] {
        assert!(!call(arguments).await.fails_with(kind).message.contains("database"));
    }
}

#[tokio::test]
async fn it_needs_its_network_declared_and_granted_and_reads_no_other_variable() {
    let service = Service::start();
    for (rest, trust, expected) in [
        (format!("handler: {{http: '${{API}}'}}\n{NETWORK}"), false, "not granted"),
        ("handler: {http: '${API}'}".to_owned(), true, "permissions.network"),
        (
            format!("handler: {{http: '${{API}}', headers: {{X: '${{OTHER}}'}}}}\n{NETWORK}"),
            true,
            "OTHER",
        ),
    ] {
        let mut project = project(&service, &rest);
        let host = project.env("OTHER", "private").builder().trust(trust).build().await.unwrap();
        let denied = host.call(Call::new("refund", json!({}))).await;
        assert_contains(denied.fails_with(ErrorKind::PermissionDenied).message, expected);
    }
    assert_eq!(service.seen().len(), 0);
}

#[test]
fn a_handler_that_cannot_work_is_a_fault_of_its_manifest() {
    for (rest, expected) in [
        ("handler: https://a.test", "{http: URL}"),
        ("handler: {http: 'https://a.test', mcp: 'https://a.test'}", "give one of"),
        ("handler: {http: 'https://a.test', tool: a}", "go with `mcp`"),
        ("handler: {http: 'https://a.test', headers: {'a b': c}}", "not the name of a header"),
        (
            "handler: {http: 'https://a.test/${K}'}\npermissions: {secrets: [{name: K, for: ['https://a.test']}]}",
            "not before the `?`",
        ),
        ("handler: {http: 'https://a.test'}\ntools: {a: {description: A.}}", "needs `{tool}`"),
    ] {
        assert_contains(
            Project::new().remote("refund", rest).cli(["check"]).exits(1).stdout,
            expected,
        );
    }
}

#[test]
fn a_sets_url_names_each_tool_and_a_test_needs_no_service() {
    let project = Project::new();
    let tools =
        "tools: {pay: {description: Pays.}, look: {description: Looks., export: orders.get}}";
    project.remote("shop", &format!("handler: {{http: 'https://shop.test/{{tool}}'}}\npermissions: {{network: [https://shop.test]}}\n{tools}"));
    let case = |tool, path| {
        format!(
            "- {{tool: {tool}, arguments: {{n: 1}}, expect: 7, http: [{{url: 'https://shop.test/{path}', method: POST, with_json: {{n: 1}}, json: 7}}]}}\n"
        )
    };
    project.write("skills/shop/tests.yaml", case("pay", "pay") + &case("look", "orders.get"));
    assert_contains(project.cli(["test"]).ok().stdout, "2 passed");
}
