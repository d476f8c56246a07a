//! `Skillhost-User` and `Skillhost-Conversation`.

use serde_json::{Value, json};

use super::{Server, mcp, steps, with_probe};
use crate::harness::assert_contains;

const USER: &str = "skillhost-user";
const CONVERSATION: &str = "skillhost-conversation";

fn whoami() -> Value {
    steps(json!([{"op": "context"}]))
}

fn tool_call(meta: Value) -> Value {
    json!({"name": "probe", "arguments": whoami()["arguments"], "_meta": meta})
}

fn labels(context: &Value) -> Value {
    json!([context["user"], context["conversation"]])
}

#[tokio::test]
async fn they_reach_the_guest_through_every_route_in_any_script() {
    let project = with_probe("");
    let server = Server::start(&project);
    let message = json!({"functionCall": {"name": "probe", "args": whoami()["arguments"]}});
    for (sent, meant) in [("a%40b", "a%40b"), ("阿达", "阿达"), ("=?base64?6Zi/6L6+?=", "阿达")]
    {
        for (request, context) in [
            (server.call("probe", whoami()), "/result"),
            (
                server.post("/v1/dispatch?format=gemini", message.clone()),
                "/parts/0/functionResponse/response/output",
            ),
            (mcp(&server, "tools/call", tool_call(json!({}))), "/result/structuredContent"),
        ] {
            let reply = request.header(USER, sent).header(CONVERSATION, "chat 7").await.ok();
            assert_eq!(labels(reply.pointer(context).unwrap()), json!([meant, "chat 7"]));
        }
    }
    let calls = server.get("/v1/calls").header(USER, "nobody").await.ok();
    assert_eq!(calls.as_array().unwrap().len(), 9, "a header is no filter");

    let rate = |body| server.post("/v1/feedback", body).header(CONVERSATION, "chat 7");
    assert_eq!(rate(json!({"score": 1})).await.ok()["calls"], 9);
    assert_eq!(rate(json!({"score": 1, "call_id": calls[0]["call_id"]})).await.ok()["calls"], 1);

    let document = server.get("/v1/openapi.json").await.ok();
    let parameters = &document["paths"]["/v1/dispatch"]["post"]["parameters"];
    assert_contains(parameters.to_string(), r#""name":"Skillhost-User","in":"header""#);
}

#[tokio::test]
async fn of_two_values_neither_is_chosen() {
    let project = with_probe("");
    let server = Server::start(&project);
    for (header, key) in [(USER, "user"), (CONVERSATION, "conversation")] {
        let meta = json!({format!("skillhost/{key}"): "a"});
        let call = || server.call("probe", json!({key: "a"}));
        let dispatch = || server.post(&format!("/v1/dispatch?format=openai&{key}=a"), json!([]));
        let tool = || mcp(&server, "tools/call", tool_call(meta.clone()));
        call().header(header, "a").await.ok();
        dispatch().header(header, "a").await.ok();
        assert_eq!(tool().header(header, "a").await.ok()["result"]["structuredContent"][key], "a");

        for request in [call(), dispatch(), tool().header(header, "a")] {
            let refused = request.header(header, "b").await;
            assert_contains(refused.fails(400, "invalid_request"), "differs");
        }
        assert_contains(
            tool().header(header, "b").await.text,
            "differs from this request's header",
        );
        let latin1 = call().header(header, "=?base64?Sm9z6Q==?=").await;
        assert_contains(latin1.fails(400, "invalid_request"), "UTF-8");
        server.call("probe", json!({})).header(header, "").await.fails(422, "invalid_arguments");
    }
}

#[tokio::test]
async fn each_request_of_a_session_speaks_for_itself() {
    let project = with_probe("");
    let server = Server::start(&project);
    let post = |method, params| {
        let message = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        server.post("/mcp", message).header("accept", "application/json, text/event-stream")
    };
    let info = json!({"name": "test", "version": "1"});
    let hello = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": info});
    let opened = post("initialize", hello).header(USER, "ada").await;
    let session = opened.headers["mcp-session-id"].to_str().unwrap();
    let call = || post("tools/call", tool_call(json!({}))).header("mcp-session-id", session);
    assert_contains(call().header(USER, "bob").await.text, r#""user":"bob""#);
    assert_contains(call().await.text, r#""user":null"#);
}
