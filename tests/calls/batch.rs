use serde_json::json;
use skillhost::{Call, Error, ErrorKind};

use super::DATA;
use crate::harness::{Expect, Project};

fn locking_project() -> Project {
    let project = Project::new();
    let rest =
        format!("resources: ['order:{{id}}']\nlimits: {{timeout: 60s}}\npermissions: {{{DATA}}}");
    project.probe("probe", &rest).write("data/.keep", "");
    project
}

#[tokio::test(flavor = "multi_thread")]
async fn calls_that_conflict_run_in_message_order() {
    let project = locking_project();
    let calls = (0..8).map(|n| {
        let steps = json!([{"op": "sleep", "ms": 8 - n}, {"op": "append", "path": "/data/log", "text": n.to_string()}]);
        Call::new("probe", json!({"id": 1, "steps": steps}))
    });
    let outcomes = project.trusting_host().await.batch(calls.collect()).await.unwrap();
    assert_eq!(project.read("data/log"), "01234567");
    assert!(outcomes.iter().all(|outcome| outcome.trace_id == outcomes[0].trace_id));
}

#[tokio::test(flavor = "multi_thread")]
async fn the_others_run_in_parallel_and_a_bad_one_fails_alone() {
    let project = locking_project();
    // The first can only end once the last has run.
    let waits = json!([{"op": "wait_for", "path": "/data/go"}, {"op": "echo", "value": "first"}]);
    let frees =
        json!([{"op": "write", "path": "/data/go", "text": ""}, {"op": "echo", "value": "last"}]);
    let calls = vec![
        Call::new("probe", json!({"id": 1, "steps": waits})),
        Call::new("probe", json!({"id": [2]})),
        Call::new("probe", json!({"id": 3, "steps": frees})),
    ];
    let outcomes = project.trusting_host().await.batch(calls).await.unwrap();
    let [first, bad, last] = outcomes.try_into().unwrap();
    assert_eq!((first.succeeds(), last.succeeds()), (json!("first"), json!("last")));
    bad.fails_with(ErrorKind::InvalidArguments);
}

#[tokio::test]
async fn a_batch_past_the_limit_is_refused_whole() {
    let project = Project::new();
    let host = project.host().await;
    let batch = |size| host.batch(vec![Call::new("absent", json!({})); size]);
    assert_eq!(batch(256).await.unwrap().len(), 256);
    assert!(matches!(batch(257).await, Err(Error::Invalid(_))));
}

#[tokio::test(flavor = "multi_thread")]
async fn two_parallel_refunds_pay_once() {
    let project = Project::new();
    let host = project.shipped("order_status").shipped("refund_order").trusting_host().await;
    let refund = || host.call(Call::new("refund_order", json!({"order_id": "A1001"})));
    let (a, b) = tokio::join!(refund(), refund());
    let mut statuses =
        [a, b].map(|outcome| outcome.succeeds()["status"].as_str().unwrap().to_owned());
    statuses.sort();
    assert_eq!(statuses, ["already_refunded", "refunded"]);
}
