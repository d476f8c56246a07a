//! A guest can tell a request that was never sent from one that may have arrived.

use serde_json::{Value, json};
use skillhost::Host;
use tokio::net::TcpSocket;

use super::network::granted;
use super::wire::Wire;
use super::{HTTP_OPS, value_of};
use crate::harness::assert_contains;

async fn post(host: &Host, op: &str, url: &str) -> Value {
    value_of(host, json!({"op": op, "method": "POST", "url": url, "body": "pay"})).await
}

#[tokio::test]
async fn a_refused_connection_is_unreachable() {
    // Bound, so that no other test gets the port, but not listening.
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let url = format!("http://{}", socket.local_addr().unwrap());
    let (_project, host) = granted(json!([url]), "").await;
    assert_eq!(post(&host, "http", &url).await["error"], "unreachable");
    assert_eq!(post(&host, "wasi_http", &url).await["error"], "DestinationUnavailable");
}

#[tokio::test]
async fn a_post_without_a_whole_answer_is_sent_once_and_its_outcome_is_unknown() {
    for answer in [
        "",
        "not HTTP\r\n\r\n",
        "HTTP/1.1 200 OK\r\ncontent-le",
        "HTTP/1.1 200 OK\r\ncontent-length: 9\r\n\r\npaid",
        "HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n4\r\npaid\r\n",
    ] {
        let server = Wire::start(move |_| answer.into());
        let (_project, host) = granted(json!([server.url]), "").await;
        let reply = post(&host, "http", &server.url).await;
        assert_eq!(reply["error"], "outcome_unknown", "{answer}");
        assert_contains(reply["message"].to_string(), "may have arrived");
        assert_eq!(post(&host, "wasi_http", &server.url).await["error"], "ConnectionTerminated");
        assert_eq!(server.requests(), 2);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_pooled_connection_that_the_server_closed_fails_no_post() {
    // The reply lets the client keep the connection.
    let server = Wire::start(|_| "HTTP/1.1 200 OK\r\ncontent-length: 4\r\n\r\npaid".into());
    let (_project, host) = granted(json!([server.url]), "").await;
    for op in HTTP_OPS.repeat(2) {
        assert_eq!(post(&host, op, &server.url).await["body"], "paid");
        assert_eq!(server.requests(), 1);
        server.closed.recv().unwrap();
    }
}
