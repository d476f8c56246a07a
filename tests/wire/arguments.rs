//! The same name and arguments get the same answer at every door.

use serde_json::{Value, json};
use skillhost::{Call, Format};

use super::{over_http, over_stdio, request};
use crate::harness::{Expect, Project, assert_contains, steps};
use crate::http::Server;
use crate::mcp::client::{Client, STATELESS};

/// A name, the arguments' text, and what the probe echoes or a part of the refusal.
const CASES: &[(&str, &str, Result<&str, &str>)] = &[
    ("probe", r#"{"units": 30000000000000000007}"#, Err("`units` has a number that would be")),
    ("probe", r#"{"n": 18446744073709551615}"#, Ok(r#"{"n":18446744073709551615}"#)),
    ("probe", r#"{"a": [0, {"b": 0.1234567890123456789}]}"#, Err("`a[1].b` has a number")),
    ("probe", r#""{\"units\": 9007199254740993.0}""#, Err("`units` has a number")),
    ("probe", r#"{"count": "9007199254740993.0"}"#, Err("would be rounded")),
    ("probe", r#"{"n": 0.10000000000000001}"#, Ok(r#"{"n":0.1}"#)),
    ("probe", r#"{"n": 1e400}"#, Err("`n` has a number that is too large")),
    ("probe", r#"{"n": NaN}"#, Err("NaN")),
    ("probe", r#"{"text": "ab\ud83d"}"#, Err("`text` has half of a character")),
    ("probe", r#"{"\ude00": 1}"#, Err("lone surrogate")),
    ("probe", r#""{\"text\": \"ab\ud83d\"}""#, Err("lone surrogate")),
    ("probe", r#"{"text": "\ud83d\ude00 \\ud83d"}"#, Ok(r#"{"text":"😀 \\ud83d"}"#)),
    ("probe", "null", Ok("{}")),
    ("probe", r#""{}{\"count\": \"3\"}""#, Ok(r#"{"count":3}"#)),
    ("probe", r#""{\"count\": 3""#, Err("cut short")),
    ("probe", "[1]", Err("must be a JSON object")),
    ("functions.probe", r#"{"a": 1}"#, Ok(r#"{"a":1}"#)),
    ("default_api:probe", r#"{"a": 1}"#, Ok(r#"{"a":1}"#)),
];

fn project() -> Project {
    let project = Project::new();
    project.probe("probe", "parameters: {properties: {count: {type: integer}}}");
    project
}

/// `told` is a result, or a failure as a model gets it.
#[track_caller]
fn check(told: &Value, (_, sent, expected): &(&str, &str, Result<&str, &str>)) {
    match expected {
        Ok(echo) => assert_eq!(told.to_string(), *echo, "{sent}"),
        Err(reason) => {
            assert_eq!(told["error"], "invalid_arguments", "{sent}: {told}");
            assert_contains(told["reason"].as_str().unwrap(), reason);
        }
    }
}

fn by_outcome(outcome: &Value) -> Value {
    let Value::Object(error) = &outcome["error"] else { return outcome["result"].clone() };
    json!({"error": error["kind"], "reason": error["message"]})
}

fn by_text(text: &Value) -> Value {
    text.as_str().unwrap().parse().unwrap()
}

fn by_tool(reply: &Value) -> Value {
    assert!(reply["id"] == 7 && reply["result"].is_object(), "{reply}");
    by_text(&reply["result"]["content"][0]["text"])
}

#[tokio::test]
async fn one_call() {
    let project = project();
    project.probe("other", "permissions: {skills: [probe]}");
    let (server, host) = (Server::start(&project), project.trusting_host().await);
    for case @ &(name, sent, expected) in CASES {
        check(&by_outcome(&project.cli(["call", "--json", name, sent]).run().json()), case);
        check(&by_outcome(&json!(host.call(Call::new(name, sent.into())).await)), case);
        let reply =
            server.call(name, Value::Null).body(format!(r#"{{"arguments": {sent}}}"#)).await;
        check(&by_outcome(&reply.has(if expected.is_ok() { 200 } else { 422 })), case);

        let nested = json!([{"op": "call", "skill": name, "arguments": sent}]);
        let mut told = host.call(steps("other", nested)).await.succeeds();
        if expected.is_err() {
            told["reason"] = told["message"].take();
        }
        check(&told, case);
    }
    let call = server.call("functions.probe", json!({})).await.ok();
    let rows = server.get(&format!("/v1/traces/{}", call["call_id"].as_str().unwrap())).await.ok();
    let noted = json!([rows[0]["skill"], rows[0]["repairs"]]);
    assert_eq!(noted, json!(["probe", ["dropped `functions.` from the name"]]));
}

#[test]
fn words_on_a_command_line() {
    let project = project();
    for words in [["probe", "count=30000000000000000007"], ["/probe", "30000000000000000007"]] {
        assert_contains(
            project.cli([["call"].as_slice(), &words].concat()).exits(1).stderr,
            "64 bits",
        );
    }
}

#[tokio::test]
async fn an_explicit_request_binds_no_rounded_number() {
    let project = project();
    let server = Server::start(&project);
    let prompt = json!({"text": r#"/probe {"units": 30000000000000000007}"#});
    assert_contains(server.post("/v1/route", prompt).await.text, "would be rounded");
}

#[tokio::test]
async fn mcp_on_both_transports() {
    let project = project();
    let server = Server::start(&project);
    let mut all = Client::start(&project, STATELESS, &[]);
    let mut search = Client::start(&project, STATELESS, &["--tools", "search"]);
    for case @ &(name, sent, expected) in CASES {
        let params = format!(r#""name": "{name}", "arguments": {sent}"#);
        let call = request("7", "tools/call", &params);
        check(&by_tool(&over_stdio(&mut all, &call)), case);
        check(&by_tool(&over_http(&server, name, call).await.parse().unwrap()), case);

        let params = format!(r#""name": "functions.call_skill", "arguments": {{{params}}}"#);
        let told = by_tool(&over_stdio(&mut search, request("7", "tools/call", &params)));
        // The way to a flaw starts at `call_skill`'s own arguments.
        check(&told, &(name, sent, expected.map_err(|it| it.trim_start_matches('`'))));
    }
    let unknown = all.error("tools/call", json!({"name": "github.probe"}));
    assert_eq!(unknown["data"]["error"], "unknown_skill");
}

/// A whole reply with every case as a call, after text that ends in half an emoji.
fn reply(format: Format) -> String {
    let deep = format!(r#"{{"a": {}{}}}"#, "[".repeat(200), "]".repeat(200));
    let calls = CASES.iter().map(|it| (it.0, it.1)).chain([("probe", &*deep), (r"\ud83d", "{}")]);
    let (call, reply) = match format {
        Format::Openai => (
            r#"{"id": "1", "function": {"name": "NAME", "arguments": SENT}}"#,
            r#"{"choices": [{"message": {"content": "\ud83d", "tool_calls": [CALLS]}}]}"#,
        ),
        Format::OpenaiResponses => (
            r#"{"type": "function_call", "call_id": "1", "name": "NAME", "arguments": SENT}"#,
            r#"{"output": [{"type": "reasoning", "summary": "\ud83d"}, CALLS]}"#,
        ),
        Format::Anthropic => (
            r#"{"type": "tool_use", "id": "1", "name": "NAME", "input": SENT}"#,
            r#"{"content": [{"type": "text", "text": "\ud83d"}, CALLS]}"#,
        ),
        _ => (
            r#"{"functionCall": {"name": "NAME", "args": SENT}}"#,
            r#"{"candidates": [{"content": {"parts": [{"text": "\ud83d"}, CALLS]}}]}"#,
        ),
    };
    let calls = calls.map(|(name, sent)| call.replace("NAME", name).replace("SENT", sent));
    reply.replace("CALLS", &Vec::from_iter(calls).join(","))
}

#[tokio::test]
async fn in_a_message_each_bad_call_fails_alone() {
    let project = project();
    let (server, host) = (Server::start(&project), project.host().await);
    for (format, list, result) in [
        (Format::Openai, "", "/content"),
        (Format::OpenaiResponses, "", "/output"),
        (Format::Anthropic, "/content", "/content"),
        (Format::Gemini, "/parts", "/functionResponse/response"),
    ] {
        let (text, flag) = (reply(format), format.to_string());
        let answers = host.dispatch(format, text.clone().into(), |call| call).await.unwrap();
        let command = project.cli(["dispatch", "--format", &flag]).stdin(text.clone());
        assert_eq!(command.ok().json(), answers);
        let request = server.post(&format!("/v1/dispatch?format={format}"), Value::Null);
        assert_eq!(request.body(text).await.ok(), answers);

        let answers = answers.pointer(list).unwrap().as_array().unwrap();
        let told = Vec::from_iter(answers.iter().map(|answer| {
            let told = answer.pointer(result).unwrap();
            let told = told.get("output").unwrap_or(told);
            if told.is_string() { by_text(told) } else { told.clone() }
        }));
        let [cases @ .., deep, misnamed] = &told[..] else { panic!("{told:?}") };
        assert_eq!(cases.len(), CASES.len());
        cases.iter().zip(CASES).for_each(|(told, case)| check(told, case));
        check(deep, &("probe", "deep", Err("nests too deeply")));
        assert_eq!(misnamed["error"], "unknown_skill");
    }
}

#[tokio::test]
async fn a_user_or_a_key_is_never_mended() {
    let project = project();
    let server = Server::start(&project);
    for key in ["user", "conversation", "idempotency_key"] {
        let call = server.call("probe", Value::Null).body(format!(r#"{{"{key}": "ab\ud83d"}}"#));
        assert_contains(call.await.fails(400, "invalid_request"), "lone surrogate");
        let path = format!("/v1/dispatch?format=openai&{key}=ab%ED%A0%BD");
        assert_contains(server.post(&path, json!([])).await.fails(400, "invalid_request"), "UTF-8");
    }
}
