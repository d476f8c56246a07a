//! Large, slow and many requests.

use std::process::Command;

use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use super::{Held, Server, mcp, with_probe};
use crate::harness::{Project, assert_contains, eventually, shared_cache};

/// Sends `bytes` and no more, and returns all that the server says before it hangs up.
async fn exchange(server: &Server, bytes: &str) -> String {
    let mut stream = TcpStream::connect(server.address).await.unwrap();
    stream.write_all(bytes.as_bytes()).await.unwrap();
    let mut reply = Vec::new();
    stream.read_to_end(&mut reply).await.ok();
    String::from_utf8(reply).unwrap()
}

fn head(path: &str, length: usize) -> String {
    format!("POST {path} HTTP/1.1\r\nhost: localhost\r\ncontent-length: {length}\r\n\r\n")
}

#[tokio::test]
async fn a_body_over_the_limit_is_refused_before_it_is_sent() {
    let project = with_probe("");
    let server = Server::start(&project);
    for path in ["/v1/skills/probe/call", "/v1/dispatch", "/mcp"] {
        let reply = exchange(&server, &head(path, (4 << 20) + 1)).await;
        assert!(reply.starts_with("HTTP/1.1 413") && reply.contains("4MiB"), "{reply}");
    }
    assert_contains(exchange(&server, &head("/v1/deploy", 100 << 20)).await, "HTTP/1.1 401");

    let padded = |size: usize| format!("{{{}}}", " ".repeat(size - 2));
    server.call("probe", json!({})).body(padded(4 << 20)).await.ok();
    let deploy = server.post("/v1/deploy", json!({})).body(padded(5 << 20)).await;
    assert_contains(deploy.fails(400, "invalid_request"), "`files`");
}

#[tokio::test]
async fn slow_clients_are_cut_off_while_others_are_served() {
    let project = Project::new();
    let server = Server::start(&project);
    let unfinished = head("/v1/route", 100) + "{";
    let (silent, half_a_head, half_a_body, healthy) = tokio::join!(
        exchange(&server, ""),
        exchange(&server, "GET /healthz HTTP/1.1\r\n"),
        exchange(&server, &unfinished),
        server.get("/healthz"),
    );
    assert_eq!((&*silent, &*half_a_head), ("", ""));
    assert_contains(half_a_body, "HTTP/1.1 408");
    healthy.ok();
}

#[tokio::test]
async fn overload_is_a_503_that_leaves_operators_their_way_in() {
    for over_mcp in [false, true] {
        let held = Held::new();
        let server = Server::with(&held.0, &["--trust", "--max-requests", "1"]);
        let params = json!({"name": "probe", "arguments": Held::call()["arguments"]});
        let first = match over_mcp {
            true => mcp(&server, "tools/call", params),
            false => server.call("probe", Held::call()),
        };
        let first = tokio::spawn(first.into_future());
        held.started().await;

        for request in [server.call("probe", json!({})), mcp(&server, "tools/list", json!({}))] {
            let refused = request.await;
            refused.fails(503, "busy");
            assert_eq!(refused.headers["retry-after"], "1");
        }
        server.get("/healthz").await.ok();
        server.get("/v1/token").await.ok();
        server.get("/v1/rollouts").await.ok();

        held.let_go();
        assert_contains(first.await.unwrap().text, "finished");
        eventually("there is room", async || server.call("probe", json!({})).await.status == 200)
            .await;
    }
}

#[tokio::test]
async fn connections_leave_half_of_the_descriptors_to_calls() {
    let project = with_probe("");
    let mut command = Command::new("sh");
    command.args(["-c", "ulimit -n 256 && exec \"$0\" serve --json --listen 0"]);
    command.arg(env!("CARGO_BIN_EXE_skillhost")).env("SKILLHOST_CACHE", shared_cache());
    command.current_dir(project.root());
    let server = Server::spawn(command);

    let mut idle = Vec::new();
    for _ in 0..128 {
        idle.push(TcpStream::connect(server.address).await.unwrap());
    }
    assert_contains(server.get("/healthz").await.fails(503, "busy"), "128 connections");
    idle.pop();
    eventually("there is room", async || server.get("/healthz").await.status == 200).await;
    eventually("a call works", async || {
        server.call("probe", json!({})).await.text.contains("result")
    })
    .await;
}
