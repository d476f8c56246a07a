//! Results that are content blocks, from each kind of handler and through each door.

mod sources;
mod vendors;

use serde_json::{Value, json};
use skillhost::{Call, ErrorKind};

use crate::harness::{Expect, Project, assert_contains};
use crate::mcp::client::{Client, SESSIONS, STATELESS};

/// One red pixel, and one sample of silence.
pub const PNG: &str =
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGP4z8AAAAMBAQDJ/pLvAAAAAElFTkSuQmCC";
const WAV: &str = "UklGRiYAAABXQVZFZm10IBAAAAABAAEAQB8AAIA+AAACABAAZGF0YQIAAAAAAA==";
pub const CONTENT: &str = "returns: content\n";

pub fn text(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

pub fn picture() -> Value {
    json!({"type": "image", "data": PNG, "mimeType": "image/png"})
}

fn sound() -> Value {
    json!({"type": "audio", "data": WAV, "mimeType": "audio/wav"})
}

pub fn file(uri: &str, media_type: &str, blob: &str) -> Value {
    json!({"type": "resource", "resource": {"uri": uri, "mimeType": media_type, "blob": blob}})
}

pub fn echo(value: Value) -> Value {
    json!({"op": "echo", "value": value})
}

/// The arguments that have a probe return `value`.
fn returning(value: &Value) -> Value {
    json!({"steps": [echo(value.clone())]})
}

/// `probe` returns content, and `other` does not say.
fn project() -> Project {
    let project = Project::new();
    project.probe("probe", CONTENT).probe("other", "");
    project
}

#[test]
fn the_reply_and_the_row_say_content_only_where_it_is_declared() {
    let (project, blocks) = (project(), json!([text("A dot."), picture()]));
    let arguments = returning(&blocks).to_string();
    for (skill, content) in [("probe", Some(&json!(true))), ("other", None)] {
        let reply = project.cli(["call", skill, &arguments, "--json"]).ok().json();
        let rows = project.cli(["calls", "--json"]).ok().json();
        for told in [&reply, &rows[0]] {
            assert_eq!((&told["result"], told.get("content")), (&blocks, content), "{told}");
            assert_eq!(told["verified"], content.is_some());
        }
        let trace = project.cli(["trace", reply["call_id"].as_str().unwrap()]).ok().stdout;
        assert_eq!(trace.contains("(69 bytes, "), content.is_some(), "{trace}");
    }
    assert_eq!(project.cli(["call", "probe", &arguments]).ok().json(), blocks);
}

#[tokio::test]
async fn a_result_is_checked_and_limited() {
    let project = Project::new();
    project.probe("probe", "returns: content\nlimits: {output: 1KiB}");
    let host = project.host().await;
    let call = |value: Value| host.call(Call::new("probe", returning(&value)));
    let broken = json!({"type": "image", "data": "<html>", "mimeType": "image/png"});
    for (result, fault) in [(json!([text(""), broken]), "block 1"), (picture(), "a list")] {
        let outcome = call(result).await;
        assert!(!outcome.content);
        assert_contains(outcome.fails_with(ErrorKind::InvalidOutput).detail.unwrap(), fault);
    }
    call(json!(vec![picture(); 10])).await.fails_with(ErrorKind::ResourceLimit);
    assert!(call(json!([])).await.content);
}

#[test]
fn a_slip_in_the_word_is_named() {
    let project = Project::new();
    project.probe("probe", "returns: image");
    assert_contains(project.cli(["check"]).exits(1).stdout, "`content`");
}

#[test]
fn mcp_gets_the_blocks_that_its_revision_has_and_no_schema() {
    let project = project();
    let link = json!({"type": "resource_link", "uri": "https://a.test/1", "name": "One"});
    let mut shown = picture();
    shown["annotations"] = json!({"audience": ["user"], "priority": 0.5});
    let blocks = json!([shown, file("file:///a", "application/zip", "UEs="), sound(), link]);
    for (revision, kept) in [("2024-11-05", 2), ("2025-03-26", 3), (SESSIONS, 4), (STATELESS, 4)] {
        let mut client = Client::start(&project, revision, &[]);
        assert!(!client.result("tools/list", json!({})).to_string().contains("outputSchema"));
        let result = client.call("probe", returning(&blocks));
        assert!(result["isError"] == false && result.get("structuredContent").is_none());
        let (same, notes) = result["content"].as_array().unwrap().split_at(kept);
        assert_eq!(same, &blocks.as_array().unwrap()[..kept], "{revision}");
        assert!(notes.len() == 4 - kept && notes.iter().all(|it| it["type"] == "text"));
        let plain = client.call("other", returning(&blocks));
        assert_eq!(plain["content"][0]["text"].as_str().unwrap().parse::<Value>().unwrap(), blocks);
    }
    let mut client = Client::start(&project, STATELESS, &["--tools", "search"]);
    let asked = json!({"name": "probe", "arguments": returning(&blocks)});
    assert_eq!(client.call("call_skill", asked)["content"], blocks);
}
