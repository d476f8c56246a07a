//! Each kind of error, provoked, with its HTTP status and its exit status.

use std::process::Stdio;

use reqwest::Method;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use super::facts::Facts;
use crate::harness::{Project, eventually};
use crate::released::handlers::{COMMAND, manifest};
use crate::released::{Release, ran};

const MOUNT: &str = "permissions: {filesystem: [{write: out, as: /out}]}";

fn project() -> Project {
    let mut project = Project::new();
    project.env("BOT", "the-token-of-the-bot").env("OPS", "the-token-of-the-operator").config(
        "grants: {'*': {skills: [absent], filesystem: [{write: out}]}}
tokens: [{name: bot, env: BOT}, {name: ops, env: OPS, admin: true}]",
    );
    for (name, rest) in [
        ("plain", ""),
        ("closed", "invocation: {actors: {model: deny, human: deny}}"),
        ("ungranted", "permissions: {state: true}"),
        ("guarded", "invocation: {approval: required}"),
        ("strict", "parameters: {type: object, required: [n]}"),
        ("off", ""),
        ("frail", ""),
        ("needy", "permissions: {skills: [absent]}"),
        ("hasty", &format!("{MOUNT}\nlimits: {{timeout: 50ms}}")),
        ("terse", "limits: {output: 1KiB}"),
        ("typed", "returns: {type: array}"),
        ("rare", "limits: {rate: 1/h}"),
        ("holder", &format!("{MOUNT}\nresources: [till]\nlimits: {{timeout: 60s}}")),
        ("waiter", "resources: [till]\nlimits: {wait: 10ms}"),
    ] {
        project.skill(&manifest(name, rest), COMMAND);
    }
    project.skill(&manifest("broken", ""), "not wasm").write("out/.keep", "");
    project.write("skills/draft/manifest.yaml", manifest("draft", ""));
    project
}

pub async fn errors(release: Release) -> Facts {
    let (project, mut facts) = (project(), Facts::default());
    let mut add = |reply: &Value, fact: String| {
        let kind = reply["error"]["kind"].as_str().unwrap_or("success");
        facts.add(kind, fact);
    };
    release.ok(&project, &["disable", "off"]);
    let mut server = release.serve(&project);
    server.token = Some("the-token-of-the-operator".into());

    let hold =
        json!({"steps": [{"op": "write", "path": "/out/held"}, {"op": "sleep", "ms": 60_000}]});
    let mut holder = release.command(&project, &["call", "holder", &hold.to_string(), "--json"]);
    let holder = holder.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    eventually("the lock is held", async || project.path("out/held").exists()).await;

    let step = |step: Value| json!({"steps": [step]});
    let mut calls = vec![
        ("waiter", json!({})),
        ("plain", json!({})),
        ("plain", json!({"another": "request"})),
        ("hasty", step(json!({"op": "spin"}))),
        ("hasty", step(json!({"op": "spin"}))),
        ("terse", step(json!({"op": "flood", "bytes": 2000}))),
        ("rare", step(json!({"op": "fail", "message": "no"}))),
        ("typed", json!({})),
    ];
    let refused = ["absent", "closed", "ungranted", "guarded", "strict", "off", "needy", "draft"];
    calls.extend(refused.into_iter().chain(["broken"]).map(|skill| (skill, json!({}))));
    calls.push(("frail", step(json!({"op": "crash"}))));
    for (skill, arguments) in calls {
        let line = ["call", skill, &arguments.to_string(), "--idempotency-key", "k", "--json"];
        let ran = release.run(&project, &line);
        add(&ran.json(), format!("exits {}", ran.code));
        let reply =
            server.call(skill, json!({"arguments": arguments, "idempotency_key": "k"})).await;
        add(&reply.has(reply.status), format!("has the status {}", reply.status));
    }

    kill_process(Pid::from_child(&holder), Signal::INT).unwrap();
    let cancelled = ran(holder.wait_with_output().unwrap());

    let unloadable = json!({"version": "0.1.0", "percent": 100});
    for request in [
        server.call("rare", json!({})),
        server.call("plain", json!({"colour": "red"})),
        server.call("plain", json!({})).anonymous(),
        server.get("/v1/calls").token("the-token-of-the-bot"),
        server.get("/v1/rollouts/absent"),
        server.request(Method::DELETE, "/v1/calls"),
        server.post("/v1/rollouts/broken/start", unloadable),
    ] {
        let reply = request.await;
        add(&reply.has(reply.status), format!("has the status {}", reply.status));
        if reply.headers.contains_key("retry-after") {
            add(&reply.has(reply.status), "has Retry-After".into());
        }
    }

    facts.add("cancelled", format!("exits {}", cancelled.code));
    // No caller is left to hear `cancelled`, so that status is only in the document.
    let document = server.get("/v1/openapi.json").await.ok();
    let responses = &document["paths"]["/v1/skills/{name}/call"]["post"]["responses"];
    for (status, response) in responses.as_object().unwrap() {
        for kind in response["description"].as_str().unwrap().split('`').skip(1).step_by(2) {
            facts.add(kind, format!("is documented as {status}"));
        }
    }
    facts
}
