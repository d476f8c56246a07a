//! What the typed clients need of a server that they start.

use std::process::Stdio;

use serde_json::json;

use super::{Held, OPS, Server, with_probe, with_tokens};
use crate::harness::{Project, eventually};

fn child(project: &Project) -> Server {
    let mut command = project.command("serve --child --json --listen 0 --trust".split(' '));
    command.env("SKILLHOST_LOG_LEVEL", "info").stdin(Stdio::piped());
    Server::spawn(command)
}

#[tokio::test]
async fn only_its_fresh_token_gets_in() {
    for project in [with_probe(""), with_tokens(with_probe(""))] {
        let server = child(&project);
        assert_eq!(server.get("/v1/token").await.ok()["name"], "parent");
        server.call("probe", json!({})).await.ok();
        server.call("probe", json!({})).anonymous().await.fails(401, "unauthorized");
        server.call("probe", json!({})).token(OPS).await.fails(401, "unauthorized");
    }
}

#[tokio::test]
async fn it_drains_and_stops_when_stdin_closes() {
    let held = Held::new();
    let mut server = child(&held.0);
    let call = tokio::spawn(server.call("probe", Held::call()).into_future());
    held.started().await;

    server.close_stdin();
    eventually("it is stopping", async || server.stderr().contains("stopping")).await;
    held.let_go();
    assert_eq!(call.await.unwrap().ok()["result"], "finished");
    assert!(server.exited().await.success());
}

#[tokio::test]
async fn the_list_says_which_skills_may_wait_for_consent() {
    let project = with_probe("version: 1.0.0");
    project
        .probe_in("skills/next", "probe", "version: 2.0.0\ninvocation: {approval: required}")
        .probe("gated", "invocation: {approval: required}")
        .probe("middle", "permissions: {skills: [gated]}")
        .probe("outer", "permissions: {skills: [middle]}");
    let server = child(&project);
    let marks = async || {
        let skills = server.get("/v1/skills").await.ok();
        let skills = skills.as_array().unwrap().iter();
        Vec::from_iter(skills.map(|it| json!([it["needs_approval"], it["nested_approval"]])))
    };
    let expected = json!([[true, false], [false, true], [false, true], [false, false]]);
    assert_eq!(json!(marks().await), expected);

    let canary = json!({"version": "2.0.0", "percent": 1, "accept_changes": true});
    server.post("/v1/rollouts/probe/start", canary).await.ok();
    assert_eq!(marks().await[3], json!([true, false]));
}
