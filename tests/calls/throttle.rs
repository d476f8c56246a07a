use serde_json::json;
use skillhost::{Call, ErrorKind};

use super::{DATA, held_open, release, started};
use crate::harness::{Expect, Project, steps};

#[tokio::test]
async fn the_rate_holds_and_a_refused_call_does_not_use_it() {
    let project = Project::new();
    project
        .probe("probe", "limits: {rate: 2/hour}\nparameters: {properties: {n: {type: integer}}}");
    let host = project.probe("other", "").host().await;

    host.call(Call::new("probe", json!({"n": "x"}))).await.fails_with(ErrorKind::InvalidArguments);
    host.call(Call::new("probe", json!({}))).await.succeeds();
    host.call(Call::new("probe", json!({}))).await.succeeds();
    let failure = host.call(Call::new("probe", json!({}))).await.fails_with(ErrorKind::RateLimited);
    assert!((3000..=3600).contains(&failure.retry_after.unwrap().as_secs()));
    host.call(Call::new("other", json!({}))).await.succeeds();
}

#[tokio::test(flavor = "multi_thread")]
async fn concurrency_lets_exactly_that_many_run() {
    let project = Project::new();
    let limits = "limits: {concurrency: 2, wait: 100ms, timeout: 60s}";
    let host =
        project.probe("probe", &format!("{limits}\npermissions: {{{DATA}}}")).trusting_host().await;

    let running = ["a", "b"].map(|tag| {
        let (host, call) = (host.clone(), steps("probe", held_open(&project, tag)));
        tokio::spawn(async move { host.call(call).await })
    });
    started(&project, "a").await;
    started(&project, "b").await;
    host.call(Call::new("probe", json!({}))).await.fails_with(ErrorKind::Busy);

    for (tag, call) in ["a", "b"].into_iter().zip(running) {
        release(&project, tag);
        call.await.unwrap().succeeds();
        host.call(Call::new("probe", json!({}))).await.succeeds();
    }
}
