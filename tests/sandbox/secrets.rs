//! A secret reaches the origins that it is for, and never the guest or the disk.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};
use skillhost::{ErrorKind, Host};

use super::network::Echo;
use super::{HTTP_OPS, probes, step, value_of};
use crate::harness::{Expect, Project, assert_contains, steps};

const KEY: &str = "sk-live-7f3a9c";

/// Both servers are granted, and the secret is for `shop` alone.
fn project(shop: &Echo, other: &Echo) -> Project {
    let permissions = json!({
        "network": [shop.url, other.url],
        "secrets": [{"name": "SHOP_KEY", "for": [shop.url]}],
    });
    let project = probes(&format!("permissions: {permissions}"));
    project.config(&format!("grants: {{probe: {permissions}}}"));
    project
}

async fn start() -> (Echo, Echo, Project, Host) {
    let (shop, other) = (Echo::start(), Echo::start());
    let mut project = project(&shop, &other);
    let host = project.env("SHOP_KEY", KEY).host().await;
    (shop, other, project, host)
}

fn request(op: &str, url: String) -> Value {
    let headers = json!({"x-key": "Key <env:SHOP_KEY>", "accept-encoding": "gzip"});
    json!({"op": op, "method": "POST", "url": url, "headers": headers, "body": "<env:SHOP_KEY>"})
}

#[tokio::test]
async fn the_server_gets_the_value_and_the_guest_only_a_placeholder() {
    let (shop, _other, project, host) = start().await;
    let placeholder = value_of(&host, json!({"op": "env", "name": "SHOP_KEY"})).await;
    let placeholder = placeholder.as_str().unwrap();
    assert!(placeholder.starts_with("skillhost_secret_SHOP_KEY"));

    for op in HTTP_OPS {
        let reply = value_of(&host, request(op, format!("{}/?k=<env:SHOP_KEY>", shop.url))).await;
        let seen = shop.seen().remove(0);
        assert_eq!(seen["query"], format!("k={KEY}"));
        assert_eq!(seen["headers"]["x-key"], format!("Key {KEY}"));
        assert_eq!(seen["headers"]["accept-encoding"], "identity");
        assert_eq!(seen["body"], placeholder);
        // The placeholder shows that the gate scrubbed the echo before the guest saw it.
        assert_eq!(reply["body"], seen.to_string().replace(KEY, placeholder));
        assert_eq!(reply["headers"]["x-query"], format!("k={placeholder}"));
    }
    host.shutdown().await.unwrap();
    assert!(project.store_holds(placeholder) && !project.store_holds(KEY));
}

#[tokio::test]
async fn it_is_swapped_inside_basic_credentials() {
    let (shop, _other, _project, host) = start().await;
    let placeholder = value_of(&host, json!({"op": "env", "name": "SHOP_KEY"})).await;
    let [written, real] = [placeholder.as_str().unwrap(), KEY]
        .map(|password| format!("Basic {}", STANDARD.encode(format!("api:{password}"))));
    for op in HTTP_OPS {
        let request = json!({"op": op, "url": shop.url, "headers": {"Authorization": written}});
        let reply = value_of(&host, request).await.to_string();
        assert_eq!(shop.seen()[0]["headers"]["authorization"], real);
        assert!(reply.contains(&written) && !reply.contains(&real), "{reply}");
    }
}

#[tokio::test]
async fn another_granted_origin_gets_it_neither_directly_nor_by_redirect() {
    let (shop, other, _project, host) = start().await;
    let direct = format!("{}/?k=<env:SHOP_KEY>", other.url);
    let redirected = format!("{}/redirect?{direct}", shop.url);
    let requests = [
        request("http", direct.clone()),
        request("wasi_http", direct),
        request("http", redirected),
    ];
    host.call(steps("probe", json!(requests))).await.succeeds();

    assert_contains(shop.seen()[0]["query"].to_string(), KEY);
    let seen = other.seen();
    assert_eq!((seen.len(), &seen[2]["headers"]["x-key"]), (3, &Value::Null));
    assert!(!json!(seen).to_string().contains(KEY));
}

#[tokio::test]
async fn a_missing_secret_refuses_the_call() {
    let (shop, other) = (Echo::start(), Echo::start());
    let project = project(&shop, &other);
    let outcome = project.host().await.call(step("probe", request("http", shop.url.clone()))).await;
    assert_contains(outcome.fails_with(ErrorKind::PermissionDenied).message, "SHOP_KEY");
    assert!(shop.seen().is_empty());
}
