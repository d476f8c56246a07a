//! Who hears of rollbacks and promotions.

use std::sync::atomic::{AtomicU32, Ordering};

use axum::http::StatusCode;
use skillhost::RolloutState;

use super::*;
use crate::harness::{assert_contains, eventually};

#[test]
fn it_hears_once_of_each_rollback_and_promotion() {
    let (project, inbox) = (Project::new(), Inbox::start());
    project.config(&format!("webhook: {}", inbox.mock.url)).good(1).broken(2).good(3);
    project.exec("deploy skills/v2 --canary 50", 0);
    while project.status()["state"] == "canary" {
        project.cli(["call", NAME]).run();
    }
    project.exec("deploy skills/v3 --canary 10", 0);
    project.exec("rollout set probe --percent 50", 0);
    project.exec("rollout promote probe", 0);
    project.exec("rollout rollback probe --reason <!channel>", 0);

    let heard: Vec<Value> = inbox.bodies().iter().map(|it| it.parse().unwrap()).collect();
    let events: Value =
        heard.iter().map(|it| fields(it, ["event", "skill", "version", "stable"])).collect();
    let expected = json!([
        ["rolled_back", "probe", "2.0.0", "1.0.0"],
        ["promoted", "probe", "3.0.0", "3.0.0"],
        ["rolled_back", "probe", "3.0.0", "1.0.0"],
    ]);
    assert_eq!(events, expected);
    assert_contains(
        heard[0]["reason"].as_str().unwrap(),
        "automatically: it failed 10 of 10 calls",
    );
    assert_contains(heard[2]["text"].as_str().unwrap(), "&lt;!channel&gt;");
}

#[test]
fn one_that_fails_or_hangs_blocks_nothing_and_its_url_stays_out_of_the_log() {
    let failing = Mock::start(axum::Router::new().fallback(async || StatusCode::BAD_GATEWAY));
    let hanging = Mock::start(axum::Router::new().fallback(std::future::pending::<()>));
    for mock in [failing, hanging] {
        let project = Project::new();
        project.config(&format!("webhook: {}/s3cret", mock.url)).good(1).good(2);
        project.exec("deploy skills/v2", 0);
        let log = project.exec("rollout rollback probe", 0).stderr;
        assert!(log.contains("webhook") && !log.contains("s3cret"), "{log}");
        assert_eq!(project.answer(), 1);
    }
}

#[tokio::test]
async fn a_running_host_tries_again() {
    let attempts = Arc::new(AtomicU32::new(0));
    let counted = attempts.clone();
    let mock = Mock::start(axum::Router::new().fallback(async move || {
        match counted.fetch_add(1, Ordering::SeqCst) {
            0 => StatusCode::BAD_GATEWAY,
            _ => StatusCode::OK,
        }
    }));
    let project = Project::new();
    let host = project.config(&format!("webhook: {}", mock.url)).good(1).good(2).host().await;
    start(&host, 2, RolloutPlan::canary(10)).await;
    assert_eq!(host.promote(NAME, ada()).await.unwrap().state, RolloutState::Steady);
    eventually("the second attempt", async || attempts.load(Ordering::SeqCst) == 2).await;
}
