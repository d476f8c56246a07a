//! Feedback on answers.

use skillhost::{Error, Feedback, RolloutState};

use super::*;
use crate::harness::assert_contains;

#[tokio::test]
async fn late_scores_hold_a_canary_and_then_take_it_back() {
    let project = Project::new();
    let host = project.good(1).good(2).host().await;
    start(&host, 2, RolloutPlan::canary(50)).await;
    let mut outcomes = Vec::new();
    for talk in 0..100 {
        outcomes.push(host.call(call().conversation(talk.to_string())).await);
    }
    let (mut was_held, mut status) = (false, host.rollout(NAME).await.unwrap());
    for outcome in outcomes {
        was_held |= status.held.is_some();
        let score = if outcome.version.as_deref() == Some("1.0.0") { 0.9 } else { 0.1 };
        assert_eq!(host.feedback(Feedback::call(outcome.call_id, score)).await.unwrap().counted, 1);
        status = host.rollout(NAME).await.unwrap();
    }
    assert!(was_held && status.state == RolloutState::RolledBack, "{status:#?}");
    let arms = status.arms.unwrap();
    assert_eq!([arms.stable.score, arms.canary.score], [Some(0.9), Some(0.1)]);
    assert_eq!(arms.stable.scores + arms.canary.scores, 100);
}

#[tokio::test]
async fn a_second_score_replaces_the_first_whatever_names_the_call() {
    let project = Project::new();
    let host = project.good(1).good(2).host().await;
    start(&host, 2, RolloutPlan::canary(0)).await;
    let outcome = host.call(call().conversation("talk")).await;
    host.shutdown().await.unwrap();
    let subjects =
        [("call-id", &*outcome.call_id), ("trace-id", &outcome.trace_id), ("conversation", "talk")];
    for ((flag, subject), score) in subjects.into_iter().zip([1.0, 0.25, 0.0]) {
        let rated = project.exec(&format!("feedback --{flag} {subject} --score {score} --json"), 0);
        assert_eq!(rated.json(), json!({"calls": 1, "counted": 1}));
        assert_eq!(
            fields(&project.status()["arms"]["stable"], ["scores", "score"]),
            json!([1, score])
        );
    }
}

#[tokio::test]
async fn a_score_needs_a_range_and_a_call_but_no_rollout() {
    let project = Project::new();
    let host = project.good(1).host().await;
    let id = host.call(call()).await.call_id;
    for score in [-0.1, 1.1, f64::NAN] {
        assert!(matches!(host.feedback(Feedback::call(&id, score)).await, Err(Error::Invalid(_))));
    }
    assert!(matches!(host.feedback(Feedback::trace("none", 1.0)).await, Err(Error::NotFound(_))));
    let rated = host.feedback(Feedback::call(&id, 1.0)).await.unwrap();
    assert_eq!((rated.calls, rated.counted), (1, 0));
    let both = project.exec(&format!("feedback --call-id {id} --conversation talk --score 1"), 2);
    assert_contains(both.stderr, "cannot be used with");
}
