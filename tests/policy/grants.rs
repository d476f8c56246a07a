use serde_json::json;
use skillhost::{Call, ErrorKind};

use crate::harness::{Expect, Project, assert_contains, steps};

#[test]
fn the_lines_that_a_denial_prints_work_when_pasted() {
    let mut project = Project::new();
    project.env("KEY", "k-0123456789").env("API", "https://shop.test").probe("other", "");
    project.write("my data/.keep", "").probe(
        "probe",
        r#"limits: {timeout: 2min}
permissions:
  network: ["${API}", "https://*.cdn.test:8443"]
  filesystem: [{write: my data, as: /data}]
  environment: [API]
  secrets: [{name: KEY, for: ["${API}"]}]
  skills: [other]
  state: true"#,
    );
    for start in ["", "grants:\n  other: {state: true}\n"] {
        let mut config = format!("max_limits: {{timeout: 2min}}\n{start}");
        let stderr = project.config(&config).cli(["call", "probe"]).exits(3).stderr;
        config += stderr.split_once("\n\n").unwrap().1;
        project.config(&config).cli(["call", "probe"]).ok();
    }

    let stderr = project.config("").cli(["call", "probe"]).exits(3).stderr;
    let stderr =
        project.config(stderr.split_once("\n\n").unwrap().1).cli(["call", "probe"]).exits(3).stderr;
    assert_contains(stderr, "not granted");
}

#[tokio::test]
async fn a_skill_gets_what_it_declares_and_not_all_that_is_granted() {
    let project = Project::new();
    project.config("vars: {A: 1.10, B: two}\ngrants: {'*': {environment: [A, B], state: true}}");
    let host = project.probe("probe", "permissions: {environment: [A]}").host().await;
    assert_eq!(
        host.call(steps("probe", json!([{"op": "env"}]))).await.succeeds(),
        json!({"A": "1.10"})
    );
    let state =
        host.call(steps("probe", json!([{"op": "state_get", "key": "k"}]))).await.succeeds();
    assert_eq!(state["error"], "permission_denied");
}

#[tokio::test]
async fn trust_grants_no_secret_and_a_missing_secret_is_named() {
    let mut project = Project::new();
    let secrets = "secrets: [{name: KEY, for: ['https://shop.test']}]";
    project.probe("probe", &format!("permissions: {{{secrets}}}"));
    let denial = async |project: &Project| {
        let outcome = project.trusting_host().await.call(Call::new("probe", json!({}))).await;
        outcome.fails_with(ErrorKind::PermissionDenied).message
    };
    assert_contains(denial(&project).await, "not granted");
    project.config(&format!("grants: {{probe: {{{secrets}}}}}"));
    assert_contains(denial(&project).await, "set the secret KEY");
    project
        .env("KEY", "k-0123456789")
        .host()
        .await
        .call(Call::new("probe", json!({})))
        .await
        .succeeds();
}

#[tokio::test]
async fn no_skill_reads_a_secret_or_a_token_as_environment() {
    for name in ["KEY", "TOKEN"] {
        let mut project = Project::new();
        project
            .env(name, "k-0123456789")
            .probe("probe", &format!("permissions: {{environment: [{name}]}}"));
        project.config("tokens: [{name: ops, env: TOKEN}]\ngrants: {other: {secrets: [{name: KEY, for: ['https://a.test']}]}}");
        let outcome = project.trusting_host().await.call(Call::new("probe", json!({}))).await;
        assert_contains(
            outcome.fails_with(ErrorKind::PermissionDenied).message,
            "no skill may read",
        );
    }
}

#[tokio::test]
async fn the_hosts_own_folders_are_never_mounted() {
    let cache = crate::harness::shared_cache();
    for (mount, allowed) in [
        ("write: data", true),
        ("read: skills", true),
        ("write: skills", false),
        ("write: skills/probe/new", false),
        ("write: absent/../skills", false),
        ("write: link", false),
        ("write: skillhost.yaml", false),
        ("read: .", false),
        ("read: .skillhost/locks", false),
        ("read: /proc/self", false),
        (&format!("read: '{}'", cache.display()), false),
    ] {
        let project = Project::new();
        project
            .write("data/.keep", "")
            .probe("probe", &format!("permissions: {{filesystem: [{mount}]}}"));
        std::os::unix::fs::symlink("skills", project.path("link")).unwrap();
        let result = project.trusting_host().await.call(Call::new("probe", json!({}))).await.result;
        let kind = result.as_ref().err().map(|failure| failure.kind);
        assert_eq!(kind, (!allowed).then_some(ErrorKind::PermissionDenied), "{mount}: {result:?}");
    }
}

#[tokio::test]
async fn a_lower_maximum_lowers_the_default() {
    let project = Project::new();
    let host = project.config("max_limits: {output: 1KiB}").probe("probe", "").host().await;
    let flood = |bytes| host.call(steps("probe", json!([{"op": "flood", "bytes": bytes}])));
    flood(500).await.succeeds();
    flood(2000).await.fails_with(ErrorKind::ResourceLimit);
}
