//! Who can switch scripts on, and what they get.

use super::*;
use crate::harness::{Mock, eventually};

#[tokio::test]
async fn only_the_operator_switches_them_on() {
    let project = project("grants: {other: {scripts: true}, '*': {network: true}}");
    let skill = "---\ndescription: Has scripts.\nscripts: true\nallowed-tools: Bash\n---\nRun it.";
    project.write("skills/tidy/SKILL.md", skill);
    let result = project.trusting_host().await.call(script([])).await.succeeds();
    assert_eq!(result["files"], json!(["steps.py"]));
    assert!(!result["instructions"].as_str().unwrap().contains("To run"));
    let before = project.cli(["show", "tidy", "--json", "--trust"]).ok().json();
    assert!(before["parameters"]["properties"].get("run_script").is_none());
    assert_contains(before["scripts"][0]["reason"].to_string(), "not granted `scripts: true`");

    project.config("grants: {'*': {scripts: true}}");
    let after = project.cli(["show", "tidy", "--json"]).ok().json();
    assert_eq!(after["digest"], before["digest"]);
    assert_eq!(after["scripts"], json!([{"path": "steps.py", "runs": true, "reason": null}]));

    project.write("skills/tidy/manifest.yaml", "permissions: {scripts: true}");
    assert_contains(project.cli(["check"]).exits(1).stdout, "scripts");
}

#[tokio::test]
async fn a_running_host_follows_the_grant() {
    let project = project("");
    let host = project.host().await;
    for (config, runs) in [(GRANTED, true), ("", false)] {
        project.config(config);
        let has_run = async || host.call(script([])).await.succeeds().get("exit_code").is_some();
        eventually("the grant is taken up", async || has_run().await == runs).await;
    }
}

#[tokio::test]
async fn a_script_gets_nothing_else_unless_that_is_granted_too() {
    let echo = async |headers: axum::http::HeaderMap| headers["x-key"].to_str().unwrap().to_owned();
    let seen =
        async |headers: axum::http::HeaderMap| (headers["x-key"] == "hunter2-hunter2").to_string();
    let mock =
        Mock::start(axum::Router::new().route("/seen", axum::routing::get(seen)).fallback(echo));
    let request = |path| json!({"op": "http", "url": format!("{}/{path}", mock.url), "headers": {"x-key": "<env:KEY>"}});
    let read = json!({"op": "read", "path": "/data/key"});
    let mut project = project("grants: {tidy: {scripts: true}, '*': {environment: [MODE]}}");
    project.env("MODE", "fast").env("KEY", "hunter2-hunter2").write("data/key", "hunter2-hunter2");

    let host = project.trusting_host().await;
    assert_eq!(value_of(&host, json!({"op": "env"})).await, json!({}));
    assert_eq!(value_of(&host, request("seen")).await["error"], "permission_denied");
    assert_eq!(value_of(&host, read.clone()).await["error"], "NotFound");

    let grant = json!({
        "scripts": true, "network": [mock.url], "environment": ["MODE"],
        "secrets": [{"name": "KEY", "for": [mock.url]}], "filesystem": [{"read": "data", "as": "/data"}],
    });
    let host = project.config(&json!({"grants": {"tidy": grant}}).to_string()).host().await;
    assert_eq!(value_of(&host, json!({"op": "env", "name": "MODE"})).await, "fast");
    assert_eq!(value_of(&host, request("seen")).await["body"], "true");
    assert_contains(value_of(&host, request("echo")).await.to_string(), "skillhost_secret_KEY");
    assert_eq!(value_of(&host, read).await, "[redacted]");

    // A skill that declares anything gets just that.
    project.write("skills/tidy/manifest.yaml", "permissions: {environment: [MODE]}");
    assert_eq!(
        value_of(&project.host().await, json!({"op": "env"})).await,
        json!({"MODE": "fast"})
    );
    project.write("skills/tidy/manifest.yaml", "permissions: {environment: [HOME]}");
    let denial =
        project.host().await.call(script([])).await.fails_with(ErrorKind::PermissionDenied);
    assert_contains(denial.message, "scripts: true");
}

#[tokio::test]
async fn the_instructions_need_none_of_what_the_scripts_get() {
    let secret = "secrets: [{name: UNSET_KEY, for: ['https://a.test']}]";
    let project = project(&format!("grants: {{tidy: {{scripts: true, {secret}}}}}"));
    let host = project.host().await;
    let result = host.call(Call::new("tidy", json!({"run_script": ""}))).await.succeeds();
    assert_contains(result["instructions"].to_string(), "call `tidy` again with `run_script`");
    assert_contains(
        host.call(script([])).await.fails_with(ErrorKind::PermissionDenied).message,
        "UNSET_KEY",
    );
}

#[tokio::test]
async fn a_writable_mount_is_an_effect() {
    let project = project("grants: {tidy: {scripts: true, filesystem: [{write: out, as: /out}]}}");
    let arguments = script_steps([json!({"op": "write", "path": "/out/a", "text": "kept"})]);
    let outcome = project.cli(["call", "tidy", &arguments.to_string(), "--json"]).ok().json();
    assert_eq!((project.read("out/a"), &outcome["result"]["files"]), ("kept".into(), &json!({})));
    assert_eq!(project.cli(["calls", "--json"]).ok().json()[0]["effect"], "happened");
}
