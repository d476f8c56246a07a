//! Stopping loses no call and no journal row.

use rustix::process::Signal;
use serde_json::json;
use tokio::net::TcpStream;

use super::{Held, Server, mcp, with_probe};
use crate::harness::{assert_contains, eventually};

async fn stops_listening(server: &Server) {
    let closed = async || server.stderr().contains("stopping");
    eventually("the listener is closed", closed).await;
}

#[tokio::test]
async fn sigterm_lets_running_calls_finish_and_ends_streams() {
    let held = Held::new();
    let mut server = Server::with(&held.0, &["--trust", "--log-level", "info"]);
    let filter = json!({"notifications": {"toolsListChanged": true}});
    let stream = mcp(&server, "subscriptions/listen", filter).send().await.unwrap();
    assert_eq!(stream.status(), 200);
    let _idle = TcpStream::connect(server.address).await.unwrap();
    let call = tokio::spawn(server.call("probe", Held::call()).into_future());
    held.started().await;

    server.signal(Signal::TERM);
    stops_listening(&server).await;
    stream.text().await.unwrap();
    held.let_go();
    assert_eq!(call.await.unwrap().ok()["result"], "finished");
    assert!(server.exited().await.success());
    assert!(!server.stderr().contains("cancelling"), "{}", server.stderr());
    assert_eq!(held.0.cli(["calls", "--json"]).ok().json()[0]["result"], "finished");
}

#[tokio::test]
async fn sigterm_lets_an_mcp_call_finish() {
    let held = Held::new();
    let mut server = Server::with(&held.0, &["--trust", "--log-level", "info"]);
    let params = json!({"name": "probe", "arguments": Held::call()["arguments"]});
    let call = tokio::spawn(mcp(&server, "tools/call", params).into_future());
    held.started().await;
    server.signal(Signal::TERM);
    stops_listening(&server).await;
    held.let_go();
    assert_contains(call.await.unwrap().text, "finished");
    assert!(server.exited().await.success());
}

#[tokio::test]
async fn a_second_signal_cancels_calls_and_records_that() {
    let held = Held::new();
    let mut server = Server::with(&held.0, &["--trust", "--log-level", "info"]);
    let call = tokio::spawn(server.call("probe", Held::call()).send());
    held.started().await;
    server.signal(Signal::TERM);
    stops_listening(&server).await;
    server.signal(Signal::INT);
    assert!(server.exited().await.success());
    assert!(call.await.unwrap().is_err());
    assert_eq!(held.0.cli(["calls", "--json"]).ok().json()[0]["error"]["kind"], "cancelled");
}

#[tokio::test]
async fn buffered_journal_rows_are_written_before_the_exit() {
    let project = with_probe("");
    let mut server = Server::start(&project);
    for reply in
        futures::future::join_all((0..40).map(|_| server.call("probe", json!({})).into_future()))
            .await
    {
        reply.ok();
    }
    server.stop().await;
    assert_eq!(project.cli(["calls", "--json"]).ok().json().as_array().unwrap().len(), 40);
}

#[test]
fn a_taken_address_is_a_clear_error() {
    let project = with_probe("");
    let server = Server::start(&project);
    let second = project.cli(["serve", "--listen", &server.address.to_string()]).exits(1);
    assert_contains(second.stderr, "choose another with --listen");
}
