//! Requests reach the granted origins, and no others.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::Arc;

use axum::Router;
use axum::extract::Request;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use parking_lot::Mutex;
use serde_json::{Value, json};
use skillhost::{ErrorKind, Host};

use super::{HTTP_OPS, probes, step, value_of};
use crate::harness::{Expect, Mock, Project, assert_contains};

/// Answers with the request as JSON, and keeps a copy. A few paths misbehave.
pub struct Echo {
    pub url: String,
    pub address: SocketAddr,
    seen: Arc<Mutex<Vec<Value>>>,
    _mock: Mock,
}

impl Echo {
    pub fn start() -> Self {
        let seen = Arc::<Mutex<Vec<Value>>>::default();
        let shared = seen.clone();
        let mock = Mock::start(Router::new().fallback(move |request| answer(request, shared)));
        Self { url: mock.url.clone(), address: mock.address, seen, _mock: mock }
    }

    pub fn seen(&self) -> Vec<Value> {
        std::mem::take(&mut self.seen.lock())
    }
}

async fn answer(request: Request, seen: Arc<Mutex<Vec<Value>>>) -> Response {
    let (head, body) = request.into_parts();
    let body = axum::body::to_bytes(body, usize::MAX).await.unwrap();
    let headers = head.headers.iter().map(|(k, v)| (k.as_str(), v.to_str().unwrap()));
    let headers: HashMap<_, _> = headers.collect();
    let query = head.uri.query().unwrap_or_default();
    let request = json!({
        "method": head.method.as_str(),
        "path": head.uri.path(),
        "query": query,
        "headers": headers,
        "body": String::from_utf8_lossy(&body),
    });
    seen.lock().push(request.clone());
    match head.uri.path() {
        "/redirect" => (StatusCode::FOUND, [("location", query.to_owned())]).into_response(),
        "/loop" => (StatusCode::FOUND, [("location", "/loop")]).into_response(),
        "/unavailable" => StatusCode::SERVICE_UNAVAILABLE.into_response(),
        "/silent" => std::future::pending().await,
        "/endless" => {
            let chunk = Ok::<_, String>(bytes::Bytes::from(vec![0; 1 << 20]));
            axum::body::Body::from_stream(futures::stream::repeat(chunk)).into_response()
        }
        _ => ([("x-query", query.to_owned())], request.to_string()).into_response(),
    }
}

pub async fn granted(network: Value, rest: &str) -> (Project, Host) {
    let project = probes(&format!("permissions: {{network: {network}}}\n{rest}"));
    let host = project.trusting_host().await;
    (project, host)
}

async fn get(host: &Host, op: &str, url: String) -> Value {
    value_of(host, json!({"op": op, "url": url})).await
}

#[track_caller]
fn assert_denied(reply: &Value) {
    let kind = reply["error"].as_str();
    assert!(matches!(kind, Some("permission_denied" | "HttpRequestDenied")), "{reply}");
}

#[tokio::test]
async fn a_request_to_a_granted_origin_arrives_whole() {
    let server = Echo::start();
    let (_project, host) = granted(json!([server.url]), "").await;
    for op in HTTP_OPS {
        let (url, body) = (format!("{}/a?b=c", server.url), "退款".repeat(30_000));
        let request =
            json!({"op": op, "method": "PUT", "url": url, "headers": {"X-A": "1"}, "body": body});
        let reply = value_of(&host, request).await;
        assert_eq!((&reply["status"], &reply["headers"]["x-query"]), (&json!(200), &json!("b=c")));
        let seen = server.seen().remove(0);
        assert_eq!(reply["body"], seen.to_string());
        assert_eq!([&seen["method"], &seen["headers"]["x-a"], &seen["body"]], ["PUT", "1", &body]);
    }
}

#[tokio::test]
async fn scheme_host_and_port_all_count() {
    let (server, other) = (Echo::start(), Echo::start());
    let (_project, host) = granted(json!([server.url]), "").await;
    let port = server.address.port();
    let urls = [
        other.url.clone(),
        format!("https://{}", server.address),
        format!("http://localhost:{port}"),
    ];
    for url in urls {
        for op in HTTP_OPS {
            assert_denied(&get(&host, op, url.clone()).await);
        }
    }
    assert_denied(&get(&host, "http", format!("{}@{}", server.url, other.address)).await);
    assert!(server.seen().is_empty() && other.seen().is_empty());
}

#[tokio::test]
async fn nothing_is_reached_by_default_and_raw_sockets_never() {
    let server = Echo::start();
    let (_project, host) = granted(json!([]), "").await;
    for op in HTTP_OPS {
        assert_denied(&get(&host, op, server.url.clone()).await);
    }
    let (_project, host) = granted(json!([server.url]), "").await;
    let reply = value_of(&host, json!({"op": "connect", "address": server.address})).await;
    assert_eq!(reply["error"], "PermissionDenied");
    assert!(server.seen().is_empty());
}

#[tokio::test]
async fn any_public_address_excludes_this_machine_however_it_is_spelt() {
    let server = Echo::start();
    let port = server.address.port();
    let project = probes("permissions: {network: true}");
    let named = format!("permissions: {{network: ['http://localhost:{port}']}}");
    project.skill(&super::manifest("command", &named), super::COMMAND);
    let host = project.trusting_host().await;

    // This leaves an open connection in the pool, which the other skill must not be lent.
    let by_name = json!({"op": "wasi_http", "url": format!("http://localhost:{port}")});
    assert_eq!(host.call(step("command", by_name)).await.succeeds()["status"], 200);
    for name in ["localhost", "127.0.0.1", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]"] {
        for op in HTTP_OPS {
            assert_denied(&get(&host, op, format!("http://{name}:{port}")).await);
        }
    }
    assert_eq!(server.seen().len(), 1);
}

#[tokio::test]
async fn every_hop_of_a_redirect_is_checked() {
    let (server, allowed, other) = (Echo::start(), Echo::start(), Echo::start());
    let (_project, host) = granted(json!([server.url, allowed.url]), "").await;
    let via = |to: &str| format!("{}/redirect?{to}/end", server.url);
    assert_eq!(get(&host, "http", via(&allowed.url)).await["status"], 200);
    assert_eq!(allowed.seen()[0]["path"], "/end");
    assert_denied(&get(&host, "http", via(&other.url)).await);
    assert_eq!(get(&host, "wasi_http", via(&other.url)).await["status"], 302);
    assert!(other.seen().is_empty());
    let looped = get(&host, "http", format!("{}/loop", server.url)).await;
    assert_contains(looped["message"].to_string(), "10 redirects");
}

#[tokio::test]
async fn only_get_and_head_are_retried() {
    let server = Echo::start();
    let (_project, host) = granted(json!([server.url]), "").await;
    for (method, attempts) in [("GET", 3), ("HEAD", 3), ("POST", 1), ("PUT", 1), ("DELETE", 1)] {
        let url = format!("{}/unavailable", server.url);
        let reply = value_of(&host, json!({"op": "http", "method": method, "url": url})).await;
        assert_eq!((&reply["status"], server.seen().len()), (&json!(503), attempts), "{method}");
    }
}

#[tokio::test]
async fn waiting_on_a_silent_server_times_out() {
    let server = Echo::start();
    let (_project, host) = granted(json!([server.url]), "limits: {timeout: 300ms}").await;
    for op in HTTP_OPS {
        let request = step("probe", json!({"op": op, "url": format!("{}/silent", server.url)}));
        host.call(request).await.fails_with(ErrorKind::Timeout);
    }
}

#[tokio::test]
async fn bodies_and_the_number_of_requests_are_limited() {
    let server = Echo::start();
    let (_project, host) = granted(json!([server.url]), "limits: {timeout: 60s}").await;
    let endless = get(&host, "http", format!("{}/endless", server.url)).await;
    assert_eq!(endless["error"], "too_large");
    let huge = json!({"op": "http", "method": "POST", "url": server.url, "bytes": (16 << 20) + 1});
    assert_eq!(value_of(&host, huge).await["error"], "too_large");
    assert_eq!(server.seen().len(), 1);

    let many = value_of(&host, json!({"op": "http", "url": server.url, "times": 1001})).await;
    assert_eq!((&many["error"], server.seen().len()), (&json!("too_large"), 1000));
}

#[test]
fn a_proxy_in_the_environment_is_not_used() {
    let (server, proxy) = (Echo::start(), Echo::start());
    let mut project = probes(&format!("permissions: {{network: [{}]}}", server.url));
    project.env("HTTP_PROXY", &proxy.url).env("NO_PROXY", "").env("no_proxy", "");
    let arguments = json!({"steps": [{"op": "http", "url": server.url}]}).to_string();
    project.cli(["--trust", "call", "probe", &arguments]).ok();
    assert_eq!((server.seen().len(), proxy.seen().len()), (1, 0));
}
