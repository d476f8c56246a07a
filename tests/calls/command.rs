//! `skillhost call`, as it is typed.

use serde_json::json;

use crate::harness::{Project, assert_contains};

#[test]
fn arguments_come_as_json_stdin_or_pairs() {
    let project = Project::new();
    project.probe("probe", "parameters: {properties: {id: {type: string}, n: {type: integer}}}");
    let expected = json!({"id": "007=a", "n": 7});
    let text = expected.to_string();
    assert_eq!(project.cli(["call", "probe", &text]).ok().json(), expected);
    assert_eq!(
        project.cli(["call", "probe", "-"]).stdin(format!("\u{feff}{text}\r\n")).ok().json(),
        expected
    );
    assert_eq!(project.cli(["call", "probe", "id=007=a", "n=7"]).ok().json(), expected);
    assert_eq!(
        project.cli(["call", "/probe", "a b", "7"]).ok().json(),
        json!({"id": "a b", "n": 7})
    );
    assert_eq!(project.cli(["call", "/probe", "id=$a b"]).ok().json(), json!({"id": "$a b"}));
    assert_eq!(project.cli(["call", "probe"]).ok().json(), json!({}));

    assert_contains(project.cli(["call", "probe", "n=1", "n=2"]).exits(2).stderr, "twice");
    assert_contains(project.cli(["call", "probe", "id=a", "b"]).exits(2).stderr, "not key=value");
    assert_contains(
        project.cli(["call", "probe", "{\"n\": "]).exits(1).stderr,
        "invalid_arguments",
    );
}

#[test]
fn json_has_the_promised_keys() {
    let project = Project::new();
    project.probe("probe", "");
    let keys = |name, code| -> Vec<String> {
        let outcome = project.cli(["call", name, "--json"]).exits(code).json();
        outcome.as_object().unwrap().keys().cloned().collect()
    };
    let common = ["ok", "skill", "version", "call_id", "trace_id", "stage", "duration_ms"];
    assert_eq!(keys("probe", 0), [&common[..], &["verified", "result"]].concat());
    assert_eq!(keys("absent", 1), [&common[..], &["error"]].concat());
}

#[test]
fn only_a_human_sees_the_detail_of_a_crash() {
    let project = Project::new();
    project.probe("probe", "");
    let crash = json!({"steps": [{"op": "internal", "message": "index out of range"}]}).to_string();
    let run = |actor| project.cli(["call", "probe", &crash, "--actor", actor]).exits(1);
    assert_contains(run("human").stderr, "index out of range");
    assert!(!run("model").stderr.contains("index out of range"));
    assert_eq!(run("human").stdout, "");
}

#[test]
fn a_guest_cannot_control_the_terminal() {
    let project = Project::new();
    project.probe("probe", "");
    let text = "\x1b[2J\u{9b}\u{202e}";
    let echo = json!({"text": text}).to_string();
    let fail = json!({"steps": [{"op": "log", "message": text}, {"op": "fail", "message": text}]})
        .to_string();

    let echoed = project.cli(["call", "probe", &echo]).ok();
    assert_eq!(echoed.json()["text"], text);
    let failed = project.cli(["call", "probe", &fail, "--trace-id", "t"]).exits(1);
    for shown in [echoed.stdout, failed.stderr, project.cli(["trace", "t"]).ok().stdout] {
        assert!(!shown.contains(|c| text.contains(c) && !"[2J".contains(c)), "{shown:?}");
    }
}

#[test]
fn completions_know_the_commands() {
    for shell in ["bash", "zsh", "fish"] {
        assert_contains(Project::new().cli(["completions", shell]).ok().stdout, "idempotency-key");
    }
}
