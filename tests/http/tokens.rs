//! Who is let in, and as what.

use reqwest::Method;
use serde_json::json;

use super::{BOT, DESK, OPS, Server, steps, with_probe, with_tokens};
use crate::harness::{Project, assert_contains};

#[tokio::test]
async fn every_route_needs_a_token_and_every_admin_route_an_admin() {
    let project = with_tokens(with_probe(""));
    let server = Server::start(&project);
    let document = server.get("/v1/openapi.json").await.ok();
    let (mut for_callers, mut for_approvers) = (Vec::new(), Vec::new());
    for (path, item) in document["paths"].as_object().unwrap() {
        for (method, operation) in item.as_object().unwrap() {
            let method: Method = method.to_uppercase().parse().unwrap();
            let request = || server.request(method.clone(), &path.replace(['{', '}'], ""));
            request().await.fails(401, "unauthorized");
            request().token(&OPS[1..]).await.fails(401, "unauthorized");
            assert!(![401, 403, 405].contains(&request().token(OPS).await.status), "{path}");
            if request().token(BOT).await.status != 403 {
                for_callers.push(operation["operationId"].as_str().unwrap());
            } else if request().token(DESK).await.status != 403 {
                for_approvers.push(operation["operationId"].as_str().unwrap());
            }
        }
    }
    assert_eq!(
        for_callers,
        ["call", "dispatch", "listTools", "route", "listSkills", "showToken", "feedback"]
    );
    assert_eq!(for_approvers, ["listApprovals", "showApproval", "approve", "deny"]);

    for path in ["/metrics", "/mcp"] {
        let refused = server.get(path).await;
        refused.fails(401, "unauthorized");
        assert_eq!(refused.headers["www-authenticate"], "Bearer");
    }
    assert_eq!(server.get("/metrics").token(BOT).await.status, 200);
    server.get("/healthz").await.ok();
}

#[tokio::test]
async fn the_actor_is_one_of_the_tokens_and_defaults_to_its_first() {
    let project = with_tokens(with_probe(""));
    let server = Server::start(&project);
    for (token, asked, actor) in [
        (BOT, None, Some("agent")),
        (BOT, Some("human"), Some("human")),
        (BOT, Some("model"), None),
        (OPS, None, Some("model")),
        (OPS, Some("human"), None),
    ] {
        let mut body = steps(json!([{"op": "context"}]));
        body["actor"] = json!(asked);
        let reply = server.call("probe", body).token(token).await;
        match actor {
            Some(actor) => assert_eq!(reply.ok()["result"]["actor"], actor),
            None => assert_contains(reply.fails(403, "forbidden"), "`actors`"),
        }
    }
    for request in [
        server.get("/v1/tools?format=openai&actor=application"),
        server.get("/v1/skills?actor=application"),
        server.post("/v1/dispatch?format=openai&actor=application", json!({})),
        server.post("/v1/route", json!({"text": "hello", "actor": "application"})),
    ] {
        request.token(BOT).await.fails(403, "forbidden");
    }
    let lowercase = server.get("/v1/token").header("authorization", &format!("bearer  {BOT}"));
    assert_eq!(lowercase.await.ok()["name"], "bot");
}

#[tokio::test]
async fn mcp_calls_are_made_as_the_token() {
    let project = with_tokens(with_probe(""));
    let server = Server::start(&project);
    let trace = "1a".repeat(16);
    let request = super::mcp(&server, "tools/call", json!({"name": "probe", "arguments": {}}));
    let request = request.header("traceparent", &format!("00-{trace}-{}-01", "2b".repeat(8)));
    let reply = request.token(BOT).await;
    assert_eq!(reply.status, 200, "{}", reply.text);
    let call = &server.get("/v1/calls").token(OPS).await.ok()[0];
    assert_eq!([&call["actor"], &call["token"], &call["trace_id"]], ["agent", "bot", &trace]);
}

#[tokio::test]
async fn without_tokens_callers_are_models_and_only_the_printed_token_is_an_admin() {
    let project = with_probe("");
    let (server, other) = (Server::start(&project), Server::start(&project));
    let anyone = server.get("/v1/token").anonymous().await.ok();
    assert_eq!(
        anyone,
        json!({"name": null, "actors": ["model"], "admin": false, "approver": false})
    );
    server.call("probe", json!({"actor": "human"})).anonymous().await.fails(403, "forbidden");
    server.get("/v1/calls").anonymous().await.fails(401, "unauthorized");
    server.get("/v1/calls").token(other.token.as_ref().unwrap()).await.fails(401, "unauthorized");
    server.get("/v1/calls").await.ok();
}

#[tokio::test]
async fn other_sites_and_names_are_refused_on_every_path() {
    let project = with_tokens(with_probe(""));
    let server = Server::with(&project, &["--allow-host", "Skills.test"]);
    for path in ["/", "/healthz", "/mcp", "/metrics", "/v1/token", "/nothing"] {
        let get = || server.get(path).token(OPS);
        let refusal = get().header("host", "other.test").await.fails(403, "forbidden");
        assert_contains(refusal, "--allow-host other.test");
        get().header("origin", "http://other.test").await.fails(403, "forbidden");
        assert_ne!(get().header("origin", &server.url).await.status, 403, "{path}");
        let proxied = get().header("host", "skills.test").header("origin", "https://skills.test");
        assert_ne!(proxied.await.status, 403, "{path}");
    }
}

#[test]
fn a_server_that_others_could_reach_needs_tokens() {
    let project = Project::new();
    for flags in
        [["--listen", "0.0.0.0:0"], ["--listen", "[::]:0"], ["--allow-host", "skills.test"]]
    {
        let refused = project.cli(["serve"].iter().chain(&flags)).exits(2);
        assert_contains(refused.stderr, "tokens: [{name: bot");
    }
}

#[tokio::test]
async fn a_tokens_value_must_be_usable() {
    let mut project = with_tokens(Project::new());
    for (value, fault) in [(" ", "is not set"), ("two words", "no spaces"), (BOT, "same value")] {
        let refused = project.env("OPS_TOKEN", value).cli(["serve", "--listen", "0"]).exits(2);
        assert_contains(&refused.stderr, "OPS_TOKEN");
        assert_contains(&refused.stderr, fault);
    }
    let server = Server::start(project.env("OPS_TOKEN", "short\r\n"));
    server.get("/v1/calls").token("short").await.ok();
    assert_contains(server.stderr(), "short enough to guess");
    assert_eq!(server.token, None);
}
