//! Hosts that cannot run what is deployed, and grants that change under them.

use skillhost::ErrorKind;

use super::*;
use crate::harness::{assert_contains, eventually};

const STATE: &str = "permissions: {state: true}";

async fn warnings(host: &Host) -> String {
    host.rollout(NAME).await.unwrap().warnings.join("\n")
}

#[tokio::test]
async fn a_host_that_lacks_a_grant_is_the_same_after_a_restart_and_follows_once_it_has_it() {
    let project = Project::new();
    let before = project.config("grants: {}").good(1).host().await;
    project.version_in("next", 2, answer(2), STATE).exec("deploy next --accept-changes --trust", 0);
    eventually("status says so", async || warnings(&before).await.contains("cannot run 2.0.0"))
        .await;
    let after = project.host().await;
    assert_eq!([answer_of(&before).await, answer_of(&after).await], [1, 1]);

    project.version_in("third", 3, answer(3), STATE).exec("deploy third --canary 50 --trust", 0);
    project.exec("rollout rollback probe", 0);
    assert_eq!(answer_of(&project.host().await).await, 1);

    project.exec("disable probe", 0);
    eventually("it is disabled", async || before.list()[0].disabled).await;
    project.exec("enable probe", 0);
    eventually("it is enabled", async || !before.list()[0].disabled).await;
    assert_eq!(answer_of(&before).await, 1);

    project.config("grants: {probe: {state: true}}");
    for host in [&before, &after] {
        eventually("it follows", async || host.call(call()).await.result.is_ok_and(|it| it == 2))
            .await;
    }
    eventually("status is clear", async || warnings(&before).await.is_empty()).await;
}

#[tokio::test]
async fn a_grant_is_withdrawn_with_no_restart_but_not_by_a_faulty_file() {
    let project = Project::new();
    project.config("grants: {probe: {state: true}}").version_in("skills/v1", 1, answer(1), STATE);
    let host = project.host().await;
    project.config("grants: {probe: {stat");
    tokio::time::sleep(std::time::Duration::from_millis(500)).await;
    assert_eq!(answer_of(&host).await, 1);
    project.config("grants: {}");
    eventually("it is denied", async || host.call(call()).await.result.is_err()).await;
    host.call(call()).await.fails_with(ErrorKind::PermissionDenied);
}

#[test]
fn a_rollback_says_what_the_restored_version_lacks() {
    let project = Project::new();
    project.config("grants: {probe: {state: true}}").version_in("skills/v1", 1, answer(1), STATE);
    project.good(2).good(3).exec("deploy skills/v2", 0);
    project.exec("deploy skills/v3", 0);
    project.config("grants: {}");
    assert_eq!(project.exec("rollout rollback probe", 0).stderr, "");
    let warned = project.exec("rollout rollback probe", 0).stderr;
    assert_contains(&warned, "The restored version, 1.0.0, cannot run here");
    assert_contains(&warned, "state: true");
}
