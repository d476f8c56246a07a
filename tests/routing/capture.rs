//! Which search a call is paired with, and the way back into `router.examples`.

use serde_json::{Value, json};
use skillhost::{Actor, Host};

use crate::harness::{Project, assert_contains, steps};

fn capturing() -> Project {
    let project = Project::new();
    project.probe("parcel", "").probe("invoice", "").config("router: {capture: true}");
    project
}

async fn search(host: &Host, text: &str, conversation: &str) {
    host.route_in(text, Actor::Model, conversation, None).await.unwrap();
}

async fn call(host: &Host, skill: &str, conversation: &str) {
    host.call(steps(skill, json!([])).conversation(conversation)).await.result.unwrap();
}

async fn exported(project: &Project, host: Host) -> Vec<Value> {
    host.shutdown().await.unwrap();
    let lines = project.cli(["examples"]).ok().stdout;
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn pair(prompt: &str, skill: &str) -> Value {
    json!({"prompt": prompt, "expected": skill})
}

#[tokio::test]
async fn nothing_is_kept_unless_it_is_asked_for() {
    let project = capturing();
    let host = project.config("").host().await;
    search(&host, "where is my wombat", "a").await;
    call(&host, "parcel", "a").await;
    assert!(exported(&project, host).await.is_empty() && !project.store_holds("wombat"));
    assert_contains(project.cli(["examples"]).ok().stderr, "router.capture");
}

#[tokio::test]
async fn an_export_teaches_the_router_what_it_missed() {
    let (project, text) = (capturing(), "我的 wombat\n\"is\" \u{0}\u{1b}[2J\u{9b}\u{202e} late");
    let host = project.host().await;
    for conversation in ["a", "b"] {
        search(&host, text, conversation).await;
        call(&host, "parcel", conversation).await;
    }
    assert_eq!(exported(&project, host).await, [pair(text, "parcel")]);
    assert_eq!(project.cli(["examples", "--since", "2999-01-01"]).ok().stdout, "");

    let lines = project.cli(["examples", "--since", "1h"]).ok().stdout;
    assert!(!lines.contains(['\u{1b}', '\u{9b}', '\u{202e}']), "{lines:?}");
    project.write("past.jsonl", lines).config("router: {examples: past.jsonl}");
    assert_eq!(project.cli(["--json", "route", "late wombat"]).ok().json()["skill"], "parcel");
}

#[tokio::test]
async fn each_call_gets_the_search_that_led_to_it() {
    let project = capturing();
    let host = project.host().await;
    for (conversation, searches, calls) in [
        ("at once", &["my parcel", "my invoice"][..], &["parcel", "invoice"][..]),
        ("reworded", &["a wombat", "a numbat"], &["parcel", "invoice"]),
        ("explicit", &["/parcel", " ", &"long ".repeat(500)], &["parcel"]),
        ("only a search", &["a quokka"], &[]),
        ("only a call", &[], &["parcel"]),
    ] {
        for text in searches {
            search(&host, text, conversation).await;
        }
        for skill in calls {
            call(&host, skill, conversation).await;
        }
    }
    let expected =
        [pair("my parcel", "parcel"), pair("my invoice", "invoice"), pair("a numbat", "parcel")];
    assert_eq!(exported(&project, host).await, expected);
    assert!(!project.store_holds("quokka") && !project.store_holds("wombat"));
}
