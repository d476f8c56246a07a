//! Calls whose requests pass a proxy.

use axum::http::StatusCode;
use serde_json::json;
use skillhost::ErrorKind;

use crate::harness::{Expect, Mock, Project, steps};

#[tokio::test]
async fn a_gateway_error_is_unknown() {
    for (status, repeated) in [
        (StatusCode::GATEWAY_TIMEOUT, ErrorKind::OutcomeUnknown),
        (StatusCode::PAYMENT_REQUIRED, ErrorKind::SkillError),
    ] {
        let proxy = Mock::start(axum::Router::new().fallback(async move || status));
        let project = Project::new();
        project.config(&format!("outbound: {{proxy: '{}'}}", proxy.url));
        let host = project.probe("probe", "permissions: {network: true}").trusting_host().await;
        let pay = json!({"op": "http", "method": "POST", "url": "http://shop.test"});
        let call = steps("probe", json!([pay, {"op": "fail", "message": "no"}]));
        let call = call.idempotency_key("k");
        host.call(call.clone()).await;
        host.call(call).await.fails_with(repeated);
    }
}
