//! Every id gets an answer.

use std::io::Write;

use serde_json::{Value, json};

use super::{over_http, over_stdio, request};
use crate::harness::{Project, assert_contains};
use crate::http::Server;
use crate::mcp::client::{Client, SESSIONS, STATELESS};

fn project() -> Project {
    let project = Project::new();
    project
        .probe("probe", "parameters: {properties: {region: {type: string, x-mcp-header: Region}}}");
    project
}

#[tokio::test]
async fn a_request_that_cannot_be_read_is_answered_under_its_id() {
    let project = project();
    let (server, mut client) = (Server::start(&project), Client::start(&project, SESSIONS, &[]));
    let call = |params: &str| request("7", "tools/call", params).into_bytes();
    let with_meta = |meta: &str| {
        let call = request("7", "tools/call", r#""name": "probe""#);
        call.replace(r#""_meta": {"#, &format!(r#""_meta": {{{meta}, "#)).into_bytes()
    };
    let mut latin1 = call(r#""name": "probe", "arguments": {"a": "?"}"#);
    *latin1.iter_mut().find(|it| **it == b'?').unwrap() = 0xe9;
    for (line, reason) in [
        (call(r#""name": "ab\ud83d""#), "lone surrogate"),
        (with_meta(r#""skillhost/idempotency_key": "ab\ud83d""#), "lone surrogate"),
        (with_meta(r#""\ud83d": 1"#), "lone surrogate"),
        (with_meta(r#""progressToken": 1e400"#), "too large"),
        (request("7", "resources/read", r#""uri": "skill://\ud83d""#).into(), "lone surrogate"),
        (call(r#""name": "probe", "arguments": {"a": 1,}"#), "not JSON"),
        (latin1, "UTF-8"),
    ] {
        let over_http: Value = over_http(&server, "probe", line.clone()).await.parse().unwrap();
        for answer in [over_stdio(&mut client, line), over_http] {
            assert_eq!(answer["id"], 7, "{answer}");
            assert_contains(answer["error"]["message"].as_str().unwrap(), reason);
        }
    }
    for (line, code) in [
        (br#"{"jsonrpc": "1.0", "id": 7, "method": "ping"}"#.to_vec(), -32600),
        (
            format!(r#"{{"id": 7, "method": "ping", "a": "{}"}}"#, "a".repeat(17 << 20)).into(),
            -32600,
        ),
    ] {
        let answer = over_stdio(&mut client, line);
        assert_eq!(json!([answer["id"], answer["error"]["code"]]), json!([7, code]));
    }
    let noise = "noise\r\n\n{\"jsonrpc\": \"2.0\", \"method\": \"other/note\", \"params\": 7}\n";
    client.child.stdin.as_ref().unwrap().write_all(noise.as_bytes()).unwrap();
    assert_eq!(client.call("probe", json!({"a": 1}))["structuredContent"], json!({"a": 1}));
}

#[tokio::test]
async fn an_id_comes_back_as_it_was_written() {
    let project = project();
    let server = Server::start(&project);
    for id in [r#""ab\ud83d""#, "30000000000000000007", "18446744073709551615", "1.5"] {
        let call = request(id, "tools/call", r#""name": "probe""#);
        let printed = project.cli(["mcp"]).stdin(call.clone()).ok().stdout;
        for answer in [printed, over_http(&server, "probe", call).await] {
            assert_contains(answer, &format!(r#""id":{id},"error""#));
        }
    }
}

#[test]
fn each_request_of_a_batch_is_refused_under_its_id() {
    let [first, second] = ["7", r#""b""#].map(|id| request(id, "tools/call", r#""name": "probe""#));
    let batch = format!(r#"[{first}, {{"jsonrpc": "2.0", "method": "other/note"}}, {second}]"#);
    let answers = project().cli(["mcp"]).stdin(batch).ok().json();
    let answers = answers.as_array().unwrap().iter();
    let answers = Value::from_iter(answers.map(|it| json!([it["id"], it["error"]["code"]])));
    assert_eq!(answers, json!([[7, -32600], ["b", -32600]]));
}

#[test]
fn a_cancellation_counts_whatever_its_reason_holds() {
    let project = Project::new();
    project.probe("probe", "limits: {timeout: 60s, wait: 30s}\nresources: [desk]");
    let mut client = Client::start(&project, SESSIONS, &[]);
    let steps = json!({"steps": [{"op": "progress", "done": 1}, {"op": "sleep", "ms": 60_000}]});
    let call = json!({"name": "probe", "arguments": steps, "_meta": {"progressToken": 1}});
    let id = client.send("tools/call", call);
    assert_eq!(client.receive()["method"], "notifications/progress");
    let params = format!(r#"{{"requestId": {id}, "reason": "ab\ud83d"}}"#);
    let cancel =
        format!(r#"{{"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {params}}}"#);
    writeln!(client.child.stdin.as_ref().unwrap(), "{cancel}").unwrap();
    assert_eq!(client.call("probe", json!({}))["isError"], false, "the lock is free");
}

#[tokio::test]
async fn arguments_in_a_string_are_still_held_to_their_headers() {
    let project = project();
    let server = Server::start(&project);
    for name in ["probe", "functions.probe"] {
        for (region, status) in [("north", 200), ("south", 400)] {
            let call = json!({"name": name, "arguments": r#"{"region": "north"}"#});
            let call = crate::http::mcp(&server, "tools/call", call);
            call.header("mcp-param-region", region).await.has(status);
        }
    }
}

#[test]
fn a_prompts_arguments_are_opened_or_refused() {
    let project = Project::new();
    let skill = "---\ndescription: Greets.\narguments: [who]\n---\nGreet $who.";
    project.write("skills/greet/SKILL.md", skill);
    let mut client = Client::start(&project, STATELESS, &[]);
    for (sent, expected) in [
        (r#""{\"who\": \"Ada\"}""#, "Greet Ada."),
        ("null", "Greet"),
        (r#"{"who": "ab\ud83d"}"#, "lone surrogate"),
    ] {
        let get = request("7", "prompts/get", &format!(r#""name": "greet", "arguments": {sent}"#));
        assert_contains(over_stdio(&mut client, get).to_string(), expected);
    }
}
