//! Approving and denying, and the tokens that may.

use serde_json::{Value, json};
use skillhost::{Call, Error};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use super::admin::Remote;
use super::{BOT, DESK, Held, OPS, Server, with_probe, with_tokens};
use crate::harness::{Project, assert_contains};

fn guarded() -> Project {
    with_tokens(with_probe("invocation: {approval: required}"))
}

/// Makes a call that needs approval, and returns the request's id.
async fn ask(server: &Server, amount: u32) -> String {
    let refused = server.call("probe", json!({"arguments": {"amount": amount}})).token(BOT).await;
    refused.fails(403, "approval_required");
    refused.has(403)["error"]["approval_id"].as_str().unwrap().to_owned()
}

fn ids(page: &Value) -> Vec<&str> {
    page.as_array().unwrap().iter().map(|it| it["id"].as_str().unwrap()).collect()
}

/// Denies four requests, each at another door, with the reason `no-N` for the amount N.
async fn deny_at_each_door(project: &Project, server: &Server) {
    let path = format!("/v1/approvals/{}/deny", ask(server, 0).await);
    let denied = server.post(&path, json!({"reason": "no-0"})).token(DESK).await.ok();
    assert_eq!(denied["arguments"], json!({"amount": 0}));
    Remote::new(&server.url, DESK).run(&format!("deny {} --reason no-1", ask(server, 1).await));
    project.cli(["deny", &ask(server, 2).await, "--reason", "no-2"]).ok();
    project.host().await.deny(&ask(server, 3).await, "no-3").await.unwrap();
}

#[tokio::test]
async fn a_denial_at_any_door_closes_that_request_alone() {
    let project = guarded();
    let server = Server::start(&project);
    let other = ask(&server, 9).await;
    deny_at_each_door(&project, &server).await;
    assert_eq!(ids(&server.get("/v1/approvals").token(DESK).await.ok()), [&other]);

    let decide = |verb: &str, body| server.post(&format!("/v1/approvals/{other}{verb}"), body);
    let essay = json!({"reason": "x".repeat(1001)});
    decide("/deny", essay).token(OPS).await.fails(400, "invalid_request");
    decide("/deny", json!({})).token(OPS).await.ok();
    for verb in ["", "/deny"] {
        decide(verb, json!({})).token(OPS).await.fails(404, "not_found");
    }
    assert!(matches!(project.host().await.deny(&other, "").await, Err(Error::NotFound(_))));
}

#[tokio::test]
async fn the_next_try_of_a_denied_call_is_told_the_reason() {
    let project = guarded();
    let server = Server::start(&project);
    deny_at_each_door(&project, &server).await;
    for amount in [0, 1] {
        let again = server.call("probe", json!({"arguments": {"amount": amount}})).token(BOT).await;
        assert_contains(again.fails(403, "approval_denied"), &format!("no-{amount}"));
    }
    let said = project.cli(["call", "probe", r#"{"amount": 2}"#]).exits(3).stderr;
    assert_contains(&said, "approval_denied");
    assert!(said.contains("no-2") && !said.contains("skillhost approve"), "{said}");
    let again = project.host().await.call(Call::new("probe", json!({"amount": 3}))).await;
    assert_eq!(again.result.unwrap_err().kind.as_str(), "approval_denied");
}

#[tokio::test]
async fn an_approver_lets_a_call_run() {
    let project = guarded();
    let server = Server::start(&project);
    let token = server.get("/v1/token").token(DESK).await.ok();
    assert_eq!([&token["approver"], &token["admin"]], [true, false]);
    let id = ask(&server, 1).await;
    assert_contains(Remote::new(&server.url, BOT).exits(2, "approve").stderr, "`approver: true`");
    Remote::new(&server.url, DESK).run(&format!("approve {id}"));
    server.call("probe", json!({"arguments": {"amount": 1}})).token(BOT).await.ok();
    let deny = server.post(&format!("/v1/approvals/{id}/deny"), json!({}));
    deny.token(DESK).await.fails(404, "not_found");
}

#[tokio::test]
async fn the_list_pages_and_the_command_says_when_there_are_more() {
    let project = guarded();
    let server = Server::start(&project);
    let mut all = Vec::new();
    for amount in 0..4 {
        all.insert(0, ask(&server, amount).await);
    }
    let page = |query: &str| server.get(&format!("/v1/approvals?{query}")).token(DESK);
    assert_eq!(ids(&page("").await.ok()), all);
    assert_eq!(ids(&page("limit=3").await.ok()), all[..3]);
    for limit in ["limit=0", "limit=1001"] {
        page(limit).await.fails(400, "invalid_request");
    }

    let remote = Remote::new(&server.url, DESK);
    let last = format!("approve --limit 2 --before {}", all[1]);
    for (command, listed, has_more) in
        [("approve --limit 2", &all[..2], true), (&last, &all[2..], false)]
    {
        let local = project.cli(command.split(' ').chain(["--json"])).ok();
        for ran in [local, remote.exits(0, command)] {
            assert_eq!(ids(&ran.json()), listed);
            assert_eq!(ran.stderr.contains(&format!("--before {}", listed[1])), has_more);
        }
    }

    // An approver works through a page before asking for the next.
    remote.run(&format!("deny {}", all[1]));
    assert_eq!(ids(&page(&format!("before={}", all[1])).await.ok()), all[2..]);
}

#[tokio::test]
async fn approvers_have_places_of_their_own() {
    let held = Held(with_tokens(Held::new().0));
    let server = Server::with(&held.0, &["--trust", "--max-requests", "1"]);

    // The server asks for a body only once the request has its place.
    let head = format!(
        "POST /v1/approvals/x/deny HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer {DESK}\r\n\
         expect: 100-continue\r\ncontent-length: 2\r\n\r\n"
    );
    let mut deciding = TcpStream::connect(server.address).await.unwrap();
    deciding.write_all(head.as_bytes()).await.unwrap();
    let mut status = [0; 12];
    deciding.read_exact(&mut status).await.unwrap();
    assert_eq!(&status, b"HTTP/1.1 100");

    let call = tokio::spawn(server.call("probe", Held::call()).token(BOT).into_future());
    held.started().await;
    server.call("probe", json!({})).token(DESK).await.fails(503, "busy");
    server.get("/v1/token").token(DESK).await.ok();
    server.get("/v1/approvals").token(DESK).await.ok();
    server.post("/v1/approvals/x", json!({})).token(DESK).await.fails(404, "not_found");
    held.let_go();
    call.await.unwrap().ok();
}

#[tokio::test]
async fn an_approver_reads_one_request_while_it_is_pending() {
    let project = guarded();
    let server = Server::start(&project);
    let path = format!("/v1/approvals/{}", ask(&server, 7).await);
    assert_eq!(server.get(&path).token(DESK).await.ok()["arguments"], json!({"amount": 7}));
    server.get(&path).token(BOT).await.fails(403, "forbidden");
    server.post(&path, json!({})).token(DESK).await.ok();
    server.get(&path).token(DESK).await.fails(404, "not_found");
}
