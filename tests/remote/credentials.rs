//! `secrets` in skillhost.yaml.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use futures::future::join_all;
use serde_json::{Value, json};
use skillhost::{Call, ErrorKind};

use super::service::{CLIENT_SECRET, Service};
use crate::harness::{Expect, Mock, Project, assert_contains, eventually, steps};
use crate::http::Server;
use crate::mcp::client::{Client, STATELESS};
use crate::model::rig::{ask, message};

const ADA: &str = "the-token-of-ada";

/// `refund` is remote and `probe` a guest. Both have KEY, and `child` has only the network.
fn project(service: &Service, source: &str) -> Project {
    let url = service.url();
    let permissions = json!({"network": [url], "secrets": [{"name": "KEY", "for": [url]}]});
    let mut project = Project::new();
    project.env("CLIENT_SECRET", CLIENT_SECRET);
    project.config(&format!("secrets: {{KEY: {source}}}\ngrants: {{'*': {permissions}}}"));
    let handler = json!({"http": url, "headers": {"Authorization": "Bearer ${KEY}"}});
    project.remote("refund", &format!("handler: {handler}\npermissions: {permissions}"));
    project.probe("probe", &format!("permissions: {permissions}"));
    project.probe("child", &format!("permissions: {{network: ['{url}']}}"));
    project
}

fn oauth(service: &Service) -> String {
    format!(
        "{{oauth: {{token_url: '{}/token', client_id: client, client_secret_env: CLIENT_SECRET, scope: read write}}}}",
        service.url()
    )
}

fn refund() -> Call {
    Call::new("refund", json!({}))
}

fn request(service: &Service, key: &str) -> Value {
    json!([{"op": "http", "url": service.url(), "headers": {"authorization": format!("Bearer {key}")}, "must": true}])
}

#[tokio::test]
async fn a_callers_secret_goes_only_where_it_is_declared_and_is_kept_nowhere() {
    let service = Service::start();
    let mut project = project(&service, "{from: caller}");
    let host = project.env("KEY", "the-hosts-own").host().await;
    for call in [
        refund(),
        Call::new(
            "refund",
            json!({"KEY": ADA, "secrets": {"KEY": ADA}}).to_string().replace(ADA, "x").into(),
        ),
    ] {
        assert_contains(
            host.call(call).await.fails_with(ErrorKind::PermissionDenied).message,
            "KEY",
        );
    }
    host.call(refund().secret("KEY", ADA).secret("OTHER", "x"))
        .await
        .fails_with(ErrorKind::InvalidArguments);
    host.call(refund().secret("KEY", "a\nb")).await.fails_with(ErrorKind::InvalidArguments);

    let placeholder = host
        .call(steps("probe", json!([{"op": "env", "name": "KEY"}])).secret("KEY", ADA))
        .await
        .succeeds();
    let sent = request(&service, placeholder.as_str().unwrap());
    let echoed = host.call(steps("probe", sent.clone()).secret("KEY", ADA)).await.succeeds();
    assert!(!echoed.to_string().contains(ADA));
    host.call(steps("child", sent).secret("KEY", ADA)).await.succeeds();
    let hiding = Call::new("refund", json!({"payee": ADA})).secret("KEY", ADA);
    host.call(hiding).await.fails_with(ErrorKind::InvalidArguments);
    host.call(refund().secret("KEY", ADA).idempotency_key("k")).await.succeeds();
    host.call(refund().secret("KEY", "the-token-of-bob")).await.succeeds();
    let bearers = [ADA, placeholder.as_str().unwrap(), ADA, "the-token-of-bob"]
        .map(|it| format!("Bearer {it}"));
    assert_eq!(service.headers("authorization"), json!(bearers));
    host.shutdown().await.unwrap();
    assert!(!project.store_holds(ADA));
}

#[tokio::test]
async fn every_door_takes_a_callers_secret() {
    let service = Service::start();
    let mut project = project(&service, "{from: caller}");
    let server = Server::with(&project, &["--log-level", "debug"]);
    let (lent, header) = (json!({"KEY": ADA}), format!("KEY={ADA}"));
    server.call("refund", json!({"secrets": lent})).await.ok();
    server.call("refund", json!({})).header("skillhost-secret", &header).await.ok();
    assert!(
        !server
            .call("refund", json!({"secrets": ADA}))
            .await
            .fails(400, "invalid_request")
            .contains(ADA)
    );
    let mut turn = message(&[ask("refund", [])]);
    server
        .post("/v1/dispatch?format=anthropic", turn.clone())
        .header("skillhost-secret", &header)
        .await
        .ok();
    project
        .env("KEY", ADA)
        .cli(["dispatch", "--format", "anthropic", "--secret", "KEY"])
        .stdin(turn.to_string())
        .ok();
    turn["secrets"] = lent.clone();
    server.post("/v1/dispatch?format=anthropic", turn).await.ok();

    project.cli(["call", "refund"]).exits(3);
    project.cli(["call", "refund", "--secret", "KEY"]).ok();
    assert!(!project.cli(["call", "refund", "--secret", &header]).exits(2).stderr.contains(ADA));
    Client::start(&project, STATELESS, &["--secret", "KEY"]).call("refund", json!({}));
    Client::start(&project, STATELESS, &[])
        .result("tools/call", json!({"name": "refund", "_meta": {"skillhost/secrets": lent}}));

    assert_eq!(service.headers("authorization"), json!(vec![format!("Bearer {ADA}"); 8]));
    assert!(!server.stderr().contains(ADA) && !project.store_holds(ADA));
}

#[tokio::test]
async fn a_token_is_fetched_once_and_again_after_a_401() {
    let service = Service::start();
    let project = project(&service, &oauth(&service));
    let host = project.host().await;
    host.call(Call::new("probe", json!({}))).await.succeeds();
    assert_eq!(service.state.issued.load(Relaxed), 0);
    for outcome in join_all((0..20).map(|_| host.call(refund()))).await {
        assert!(!outcome.succeeds().to_string().contains("issued-token"));
    }
    assert_eq!(service.state.issued.load(Relaxed), 1);

    service.state.revoked.store(1, Relaxed);
    join_all((0..5).map(|_| host.call(refund())))
        .await
        .into_iter()
        .for_each(|it| _ = it.succeeds());
    assert_eq!(service.state.issued.load(Relaxed), 2);
    // A service that takes no token gets one new one for each call, and no more.
    service.state.revoked.store(u64::MAX, Relaxed);
    host.call(refund()).await.fails_with(ErrorKind::SkillError);
    assert_eq!(service.state.issued.load(Relaxed), 3);
    host.shutdown().await.unwrap();
    assert!(!project.store_holds("issued-token") && !project.store_holds(CLIENT_SECRET));
}

#[tokio::test]
async fn an_issuers_outage_fails_only_the_calls_that_need_a_token() {
    let service = Service::start();
    let project = project(&service, &oauth(&service));
    let host = project.host().await;
    service.state.issuer_is_down.store(true, Relaxed);
    let keyed = || refund().idempotency_key("once");
    assert_contains(
        host.call(keyed()).await.fails_with(ErrorKind::Unavailable).detail.unwrap(),
        "no token for KEY",
    );
    host.call(steps("probe", request(&service, "none"))).await.succeeds();

    service.state.issuer_is_down.store(false, Relaxed);
    eventually("the key runs", async || host.call(keyed()).await.result.is_ok()).await;
    service.state.issuer_is_down.store(true, Relaxed);
    host.call(refund()).await.succeeds();

    // Its token is revoked, and there is no other to be had.
    service.state.revoked.store(1, Relaxed);
    let later = || refund().idempotency_key("later");
    host.call(later()).await.fails_with(ErrorKind::Unavailable);
    service.state.issuer_is_down.store(false, Relaxed);
    eventually("that key runs too", async || host.call(later()).await.result.is_ok()).await;
}

#[tokio::test]
async fn a_request_that_was_redirected_to_a_401_is_not_sent_again() {
    let (service, orders) = (Service::start(), Arc::new(AtomicUsize::new(0)));
    let counted = orders.clone();
    let order = axum::routing::post(async move || {
        counted.fetch_add(1, Relaxed);
        axum::response::Redirect::to("/receipt")
    });
    let refuse = async || axum::http::StatusCode::UNAUTHORIZED;
    let shop = Mock::start(axum::Router::new().route("/", order).fallback(refuse));
    let project = project(&service, &oauth(&service));
    let permissions =
        json!({"network": [shop.url], "secrets": [{"name": "KEY", "for": [shop.url]}]});
    project.config(&format!(
        "secrets: {{KEY: {}}}\ngrants: {{probe: {permissions}}}",
        oauth(&service)
    ));
    let host = project.probe("probe", &format!("permissions: {permissions}")).host().await;
    let key = host.call(steps("probe", json!([{"op": "env", "name": "KEY"}]))).await.succeeds();
    let post = json!([{"op": "http", "method": "POST", "url": shop.url, "headers": {"authorization": key}}]);
    for _ in 0..2 {
        assert_eq!(host.call(steps("probe", post.clone())).await.succeeds()["status"], 401);
    }
    assert_eq!((orders.load(Relaxed), service.state.issued.load(Relaxed)), (2, 1));
}

#[tokio::test]
async fn a_file_is_read_as_it_is_now_and_is_never_mounted() {
    let service = Service::start();
    let project = project(&service, "{file: run/key}");
    let host = project.trusting_host().await;
    assert_contains(host.call(refund()).await.fails_with(ErrorKind::Unavailable).message, "KEY");
    for text in ["the-first-key\n", "\u{feff}the-other-key\r\n\r\n"] {
        project.write("run/key", text);
        host.call(Call::new("refund", json!({"note": text.trim()}))).await.succeeds();
    }
    assert_eq!(
        service.headers("authorization"),
        json!(["Bearer the-first-key", "Bearer the-other-key"])
    );
    host.shutdown().await.unwrap();
    assert!(!project.store_holds("the-first-key"));

    project.probe("child", "permissions: {filesystem: [{read: run}]}");
    assert_contains(project.cli(["call", "child", "--trust"]).exits(3).stderr, "no skill may see");
    project.probe("child", "permissions: {environment: [CLIENT_SECRET]}");
    project.config(&format!("secrets: {{KEY: {}}}", oauth(&service)));
    assert_contains(project.cli(["call", "child", "--trust"]).exits(3).stderr, "no skill may read");
}
