//! What is particular to streamable HTTP.

use reqwest::{RequestBuilder, Response};
use serde_json::{Value, json};

use super::client::{SESSIONS, STATELESS};
use crate::harness::{Project, assert_contains, eventually};
use crate::http::Server;

/// A server, and requests to its `/mcp` whose replies can be read as they stream.
struct Endpoint(Server);

impl Endpoint {
    fn start(project: &Project) -> Self {
        Self(Server::with(project, &["--trust"]))
    }

    fn request(&self, method: reqwest::Method, token: &str) -> RequestBuilder {
        let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
        let request = client.request(method, format!("{}/mcp", self.0.url)).bearer_auth(token);
        request.header("accept", "application/json, text/event-stream")
    }

    fn post(&self, token: &str, method: &str, params: Value) -> RequestBuilder {
        let message = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        self.request(reqwest::Method::POST, token).json(&message)
    }

    fn stateless(&self, token: &str, method: &str, mut params: Value) -> RequestBuilder {
        params["_meta"]["io.modelcontextprotocol/protocolVersion"] = STATELESS.into();
        params["_meta"]["io.modelcontextprotocol/clientCapabilities"] = json!({});
        let request = self.post(token, method, params.clone());
        let request =
            request.header("mcp-protocol-version", STATELESS).header("mcp-method", method);
        params["name"].as_str().into_iter().fold(request, |it, name| it.header("mcp-name", name))
    }

    async fn session(&self, token: &str) -> String {
        let info = json!({"name": "test", "version": "1"});
        let hello = json!({"protocolVersion": SESSIONS, "capabilities": {}, "clientInfo": info});
        let response = self.post(token, "initialize", hello).send().await.unwrap();
        response.headers()["mcp-session-id"].to_str().unwrap().to_owned()
    }
}

const BOT: &str = "bot-0123456789abcdef0123456789abcdef";
const APP: &str = "app-0123456789abcdef0123456789abcdef";

fn project() -> Project {
    let mut project = Project::new();
    project.env("BOT", BOT).env("APP", APP).config(
        "tokens: [{name: bot, env: BOT, actors: [model]}, {name: app, env: APP, actors: [application]}]",
    );
    project
        .probe("probe", "limits: {timeout: 60s}")
        .probe("other", "invocation: {actors: {model: deny}}");
    project
}

async fn result(request: RequestBuilder) -> Value {
    request.send().await.unwrap().json::<Value>().await.unwrap()["result"].take()
}

/// Calls the probe, and returns the reply's stream once the guest has reached `step`.
async fn running(server: &Endpoint, step: Value) -> Response {
    let steps = json!([{"op": "progress", "done": 1}, step]);
    let call =
        json!({"name": "probe", "arguments": {"steps": steps}, "_meta": {"progressToken": 1}});
    server.stateless(BOT, "tools/call", call).send().await.unwrap()
}

#[tokio::test]
async fn a_token_decides_the_actor_and_the_tools() {
    let project = project();
    let server = Endpoint::start(&project);
    let trace = "1a".repeat(16);
    for (token, actor, tools) in [(BOT, "model", 1), (APP, "application", 2)] {
        let list = result(server.stateless(token, "tools/list", json!({}))).await;
        assert_eq!(list["tools"].as_array().unwrap().len(), tools);
        assert_eq!(list["cacheScope"], "private");

        let call = json!({"name": "probe", "arguments": {"steps": [{"op": "context"}]}});
        let call = server.stateless(token, "tools/call", call);
        let seen =
            result(call.header("traceparent", format!("00-{trace}-{}-01", &trace[..16]))).await;
        assert_eq!(seen["structuredContent"]["actor"], actor);
        assert_eq!(seen["structuredContent"]["trace_id"], trace);
    }
    let stranger = server.stateless("wrong", "tools/list", json!({}));
    assert_eq!(stranger.send().await.unwrap().status(), 401);
}

#[tokio::test]
async fn a_session_belongs_to_the_token_that_opened_it() {
    let project = project();
    let server = Endpoint::start(&project);
    let session = server.session(BOT).await;
    for (token, status) in [(BOT, 200), (APP, 404)] {
        let request =
            server.post(token, "tools/list", json!({})).header("mcp-session-id", &session);
        assert_eq!(request.send().await.unwrap().status(), status);
    }
}

#[tokio::test]
async fn a_token_holds_only_so_many_sessions() {
    let project = project();
    let server = Endpoint::start(&project);
    for _ in 0..1024 {
        server.session(BOT).await;
    }
    assert_eq!(server.post(BOT, "initialize", json!({})).send().await.unwrap().status(), 503);
    assert!(result(server.stateless(BOT, "tools/list", json!({}))).await["tools"].is_array());
    server.session(APP).await;
}

#[tokio::test]
async fn hanging_up_cancels_a_stateless_call() {
    let project = project();
    let server = Endpoint::start(&project);
    drop(running(&server, json!({"op": "spin"})).await);
    let cancelled =
        async || project.cli(["calls", "--json"]).ok().json()[0]["error"]["kind"] == "cancelled";
    eventually("the call is cancelled", cancelled).await;
}

#[tokio::test]
async fn stopping_ends_idle_streams_and_lets_calls_finish() {
    let project = project();
    project.write("gate/keep", "").probe(
        "probe",
        "limits: {timeout: 60s}\npermissions: {filesystem: [{read: gate, as: /gate}]}",
    );
    let mut server = Endpoint::start(&project);
    let session = server.session(BOT).await;
    let events = server.request(reqwest::Method::GET, BOT).header("mcp-session-id", session);
    let lists = json!({"notifications": {"toolsListChanged": true}});
    let idle =
        [events.send().await, server.stateless(BOT, "subscriptions/listen", lists).send().await];
    let call = running(&server, json!({"op": "wait_for", "path": "/gate/open"})).await;

    server.0.signal(rustix::process::Signal::TERM);
    for stream in idle {
        stream.unwrap().error_for_status().unwrap().text().await.unwrap();
    }
    project.write("gate/open", "");
    assert_contains(call.text().await.unwrap(), r#""isError":false"#);
    assert!(server.0.exited().await.success());
}
