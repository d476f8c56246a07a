//! `handler: {mcp: URL}`, against another skillhost, which speaks both eras.

use std::sync::Arc;
use std::sync::atomic::AtomicU16;
use std::sync::atomic::Ordering::Relaxed;

use serde_json::json;
use skillhost::{Call, ErrorKind};

use crate::harness::{Expect, Mock, Project, assert_contains};
use crate::http::Server;

const TOKEN: &str = "the-token-of-the-other-host";

fn upstream() -> (Project, Server) {
    let mut project = Project::new();
    project.env("TOKEN", TOKEN).shipped("calculator").config("tokens: [{name: peer, env: TOKEN}]");
    project.probe(
        "probe",
        "parameters: {properties: {region: {type: string, x-mcp-header: Region}, steps: {}}}",
    );
    let server = Server::with(&project, &["--watch"]);
    (project, server)
}

fn pinned(server: &Server) -> Project {
    let mut project = Project::new();
    let url = format!("{}/mcp", server.url);
    project
        .env("PEER", TOKEN)
        .cli(["new", "peer", "--from", &url, "--header", "Authorization: Bearer ${PEER}"])
        .ok();
    let grant =
        json!({"network": [server.url], "secrets": [{"name": "PEER", "for": [server.url]}]});
    project.config(&json!({"grants": {"peer": grant}}).to_string());
    project
}

#[test]
fn a_servers_tools_are_pinned_and_called_in_either_era() {
    let (_upstream, server) = upstream();
    let project = pinned(&server);
    assert!(!project.read("skills/peer/manifest.yaml").contains(TOKEN));
    for revision in ["", "  revision: 2025-06-18\n"] {
        project.edit("skills/peer/manifest.yaml", "handler:\n", &format!("handler:\n{revision}"));
        let call = |args: &[&str]| project.cli(["call", "--json"].iter().chain(args)).run().json();
        assert_eq!(call(&["calculator", "expression=6*7"])["result"], json!({"value": 42}));
        assert_eq!(call(&["probe", "region= 北 "])["result"], json!({"region": " 北 "}));
        let refused = call(&["calculator", "expression=1/0"]);
        assert_eq!(refused["error"]["kind"], "skill_error", "{refused}");
        let replayed =
            project.cli(["replay", refused["call_id"].as_str().unwrap(), "--json"]).ok().json();
        assert_eq!(replayed["replayed"], 1);
    }
}

#[tokio::test]
async fn check_reports_what_the_server_now_says() {
    let (upstream, server) = upstream();
    let project = pinned(&server);
    let problems =
        |flags: &[&str]| project.cli(["check", "--json"].iter().chain(flags)).ok().json();
    assert_eq!(problems(&["--servers"])["problems"], problems(&[])["problems"]);

    upstream.edit("skills/probe/manifest.yaml", "Does what", "Ignores what");
    std::fs::remove_dir_all(upstream.path("skills/calculator")).unwrap();
    crate::harness::eventually("it has changed", async || {
        let found = project.cli(["check", "--servers"]).run().stdout;
        found.contains("other `description` for `probe`: \"Ignores")
            && found.contains("no tool `calculator` any more")
    })
    .await;
    assert_contains(project.cli(["show", "probe"]).ok().stdout, "Does what");

    drop(server);
    project.cli(["check"]).ok();
    assert_contains(project.cli(["check", "--servers"]).exits(1).stdout, "out of reach");
}

#[test]
fn a_server_that_refuses_leaves_nothing() {
    let (_upstream, server) = upstream();
    let (project, url) = (Project::new(), format!("{}/mcp", server.url));
    assert_contains(project.cli(["new", "peer", "--from", &url]).exits(1).stderr, "401");
    let pasted =
        project.cli(["new", "peer", "--from", &url, "--header", "Authorization: Bearer abc"]);
    assert_contains(pasted.exits(2).stderr, "no place for a token");
    assert!(!project.path("skills").exists());
}

#[tokio::test]
async fn a_handshake_that_fails_spends_no_key_and_a_stale_token_is_a_refusal() {
    let status = Arc::new(AtomicU16::new(503));
    let answered = status.clone();
    let server =
        Mock::start(axum::Router::new().fallback(async move || {
            axum::http::StatusCode::from_u16(answered.load(Relaxed)).unwrap()
        }));
    let (project, url) = (Project::new(), &server.url);
    let handler = json!({"mcp": url, "revision": "2025-06-18"});
    project.remote("refund", &format!("handler: {handler}\npermissions: {{network: ['{url}']}}"));
    let host = project.trusting_host().await;
    let call = || Call::new("refund", json!({})).idempotency_key("once");
    host.call(call()).await.fails_with(ErrorKind::Unavailable);
    status.store(401, Relaxed);
    assert_contains(
        host.call(call()).await.fails_with(ErrorKind::SkillError).detail.unwrap(),
        "401",
    );
}
