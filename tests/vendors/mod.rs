//! `tools` and `dispatch`, in each vendor's format.

mod external;
mod schemas;

use serde_json::{Value, json};
use skillhost::{Actor, Format};

use crate::harness::{Project, assert_contains, repository};

fn shop() -> Project {
    let project = Project::new();
    project.shipped("calculator").shipped("order_status").shipped("refund_order");
    project
}

/// An assistant message of OpenAI's with these names and arguments.
fn message(calls: &[(&str, &str)]) -> Value {
    let calls = calls.iter().enumerate().map(|(index, (name, arguments))| {
        let function = json!({"name": name, "arguments": arguments});
        json!({"id": format!("call_{index}"), "type": "function", "function": function})
    });
    json!({"role": "assistant", "content": null, "tool_calls": calls.collect::<Value>()})
}

/// The parsed content of each tool message.
fn contents(messages: &Value) -> Vec<Value> {
    let content = |message: &Value| serde_json::from_str(message["content"].as_str().unwrap());
    messages.as_array().unwrap().iter().map(|message| content(message).unwrap()).collect()
}

fn dispatch(project: &Project, flags: &[&str], message: &Value) -> Vec<Value> {
    let args = [&["--trust", "dispatch", "--format", "openai"], flags].concat();
    contents(&project.cli(args).stdin(message.to_string()).ok().json())
}

#[test]
fn the_example_message_runs_however_it_was_saved() {
    let text = std::fs::read_to_string(repository().join("examples/messages/openai.json")).unwrap();
    let utf16 = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let asked: Value = serde_json::from_str(&text).unwrap();
    for saved in [text.into_bytes(), windows.into_bytes(), utf16] {
        let project = shop();
        let replies = project.cli(["--trust", "dispatch", "--format", "openai"]).stdin(saved).ok();
        let results = contents(&replies.json());
        assert_eq!(results[0]["status"], "shipped");
        assert_eq!(results[1]["status"], "refunded");
        assert_eq!(results[2]["value"], 93.9);
        assert_eq!(replies.json()[2]["tool_call_id"], asked["tool_calls"][2]["id"]);
    }
}

#[test]
fn one_bad_call_does_not_fail_its_batch() {
    let mut message = message(&[
        ("calculater", "{}"),
        ("calculator", r#"{"expression":"#),
        ("order_status", r#"{"order_id":"Z9999"}"#),
        ("calculator", r#"{}{"expression":"1+1"}"#),
    ]);
    message["tool_calls"].as_array_mut().unwrap().push(json!({"id": "nameless"}));
    let results = dispatch(&shop(), &[], &message);
    let errors: Value = results.iter().map(|result| result["error"].clone()).collect();
    assert_eq!(
        errors,
        json!(["unknown_skill", "invalid_arguments", "skill_error", null, "unknown_skill"])
    );
    assert_contains(results[0]["reason"].as_str().unwrap(), "calculator");
    assert_eq!(results[3]["value"], 2.0);
}

#[test]
fn an_idempotency_key_covers_each_call_of_a_message() {
    let project = shop();
    let refunds = message(&[
        ("refund_order", r#"{"order_id":"A1001"}"#),
        ("refund_order", r#"{"order_id":"A1004"}"#),
    ]);
    let first = dispatch(&project, &["--idempotency-key", "turn-1"], &refunds);
    assert!(first.iter().all(|result| result["status"] == "refunded"), "{first:?}");
    assert_eq!(dispatch(&project, &["--idempotency-key", "turn-1"], &refunds), first);
    assert_eq!(dispatch(&project, &[], &refunds)[0]["status"], "already_refunded");
}

#[test]
fn a_refusal_for_want_of_approval_says_what_to_approve() {
    let project = Project::new();
    project.probe("probe", "invocation: {approval: required}");
    let message = message(&[("probe", r#"{"a":1}"#)]);
    let refusal = dispatch(&project, &[], &message).remove(0);
    assert_eq!(refusal["error"], "approval_required");
    project.cli(["approve", refusal["approval_id"].as_str().unwrap()]).ok();
    assert_eq!(dispatch(&project, &[], &message), [json!({"a": 1})]);
    assert_eq!(dispatch(&project, &["--yes"], &message), [json!({"a": 1})]);
}

#[test]
fn what_is_not_a_message_is_a_usage_error() {
    let project = shop();
    let too_many = message(&[("calculator", "{}"); 257]).to_string();
    for (stdin, reason) in [
        ("", "not JSON"),
        ("{}", "expected an assistant message"),
        (r#"[{"type": "tool_use", "name": "calculator"}]"#, "`anthropic`, not `openai`"),
        (&too_many, "256"),
        (&" ".repeat((16 << 20) + 1), "limit"),
    ] {
        let ran = project.cli(["dispatch", "--format", "openai"]).stdin(stdin).exits(2);
        assert_contains(ran.stderr, reason);
        assert_eq!(ran.stdout, "");
    }
}

#[tokio::test]
async fn each_vendor_gets_its_own_shapes() {
    let project = Project::new();
    let parameters = "parameters: {properties: {a: {type: integer, x-sensitive: true}}}";
    project.probe("probe", parameters).probe("other", "invocation: {actors: {model: deny}}");
    let host = project.host().await;

    let (name, description) = ("probe", "Does what its steps say.");
    let schema = json!({"type": "object", "properties": {"a": {"type": "integer"}}});
    let function =
        json!({"name": name, "description": description, "parameters": schema, "strict": false});
    let mut flat = function.clone();
    flat["type"] = "function".into();
    let declaration =
        json!({"name": name, "description": description, "parametersJsonSchema": schema});
    let text = r#"{"b":1}"#;

    for (format, tools, message, reply) in [
        (
            Format::Openai,
            json!([{"type": "function", "function": function}]),
            json!([{"id": "1", "function": {"name": name, "arguments": text}}]),
            json!([{"role": "tool", "tool_call_id": "1", "content": text}]),
        ),
        (
            Format::OpenaiResponses,
            json!([flat]),
            json!([{"type": "function_call", "call_id": "1", "name": name, "arguments": text}]),
            json!([{"type": "function_call_output", "call_id": "1", "output": text}]),
        ),
        (
            Format::Anthropic,
            json!([{"name": name, "description": description, "input_schema": schema}]),
            json!([{"type": "tool_use", "id": "1", "name": name, "input": {"b": 1}}]),
            json!({"role": "user", "content": [
                {"type": "tool_result", "tool_use_id": "1", "content": text, "is_error": false},
            ]}),
        ),
        (
            Format::Gemini,
            json!([{"functionDeclarations": [declaration]}]),
            json!([{"functionCall": {"name": name, "args": {"b": 1}}}]),
            json!({"role": "user", "parts": [
                {"functionResponse": {"name": name, "response": {"output": {"b": 1}}}},
            ]}),
        ),
    ] {
        assert_eq!(host.tools(format, Actor::Model), tools);
        assert_eq!(host.dispatch(format, message, |call| call).await.unwrap(), reply);
    }

    let hidden = message(&[("other", "{}"), ("probe", r#"{"steps":[{"op":"context"}]}"#)]);
    let replies = host.dispatch(Format::Openai, hidden, |call| call.user("ada")).await.unwrap();
    let results = contents(&replies);
    assert_eq!(results[0]["error"], "not_eligible");
    assert_eq!((&results[1]["actor"], &results[1]["user"]), (&json!("model"), &json!("ada")));
}
