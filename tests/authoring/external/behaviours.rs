//! One table of behaviours, held against a real handler in every language.
//!
//! The cases are in `../guests`. What a case cannot say is checked here, by live calls.

use std::fs;

use serde_json::{Value, json};

use super::project;
use crate::harness::{Project, assert_contains, repository};

#[test]
#[ignore = "external: needs Rust's wasm32-wasip2 target"]
fn rust() {
    let project = start("rust", "src/lib.rs");
    project.build("guest");
    behaves(&project, &["common", "files", "world"]);
}

#[test]
#[ignore = "external: needs componentize-py"]
fn python() {
    let project = start("python", "handler.py");
    let packages = r#"dependencies = ["requests<3", "python-dateutil<3", "PyYAML<7"]"#;
    project.edit("skills/guest/pyproject.toml", "dependencies = []", packages);
    let built = project.build("guest").stderr;
    assert_contains(&built, "warning: handler.py:18: GREETING is read at import");
    assert_contains(&built, "an import inside a function");
    assert!(!built.contains("native"), "{built}");
    behaves(&project, &["common", "files", "world", "python"]);
    assert_eq!(log_of(&project, "logging"), json!([{"level": "error", "message": "hello!"}]));
}

#[test]
#[ignore = "external: needs Node.js"]
fn typescript() {
    let project = start("ts", "handler.ts");
    project.edit("skills/guest/package.json", r#""skillhost":"#, r#""ms": "2.1.3", "skillhost":"#);
    project.build("guest");
    behaves(&project, &["common", "world", "ts"]);
    assert_eq!(log_of(&project, "format")[0]["message"], r#"cart has {items: [1, "two"]}"#);
}

#[test]
#[ignore = "external: needs Go"]
fn go() {
    let project = start("go", "main.go");
    project.build("guest");
    behaves(&project, &["common", "files"]);
}

#[test]
#[ignore = "external: needs a C compiler for WASI"]
fn c() {
    let project = start("c", "handler.c");
    project.build("guest");
    behaves(&project, &["common", "files"]);
}

fn fixture(name: &str) -> String {
    fs::read_to_string(repository().join("tests/authoring/guests").join(name)).unwrap()
}

fn start(language: &str, source: &str) -> Project {
    let project = project();
    project.cli(["new", "guest", "--lang", language]).ok();
    project.write(&format!("skills/guest/{source}"), fixture(source.trim_start_matches("src/")));
    project.write("skills/guest/manifest.yaml", fixture("manifest.yaml"));
    project.config("vars: {GREETING: hello}").write("data/note.txt", "from a file");
    project.shipped("calculator");
    project
}

fn behaves(project: &Project, tables: &[&str]) {
    let cases: String = tables.iter().map(|table| fixture(&format!("{table}.yaml"))).collect();
    project.write("skills/guest/tests.yaml", cases).cli(["test", "--trust"]).ok();

    let [first, second] = [(); 2].map(|()| call(project, "random", "")["result"].clone());
    assert_ne!(first.get(0).unwrap_or(&first), second.get(0).unwrap_or(&second));
    assert_eq!(log_of(project, "print")[0]["message"], "hello");

    if tables.contains(&"world") {
        let called = call(project, "report", "halfway");
        assert_eq!(called["result"], json!([called["call_id"], called["trace_id"]]));
        let record = &trace(project, &called)[0];
        assert_eq!(record["logs"], json!([{"level": "warn", "message": "halfway"}]));

        let called = call(project, "call", "6 * 7");
        assert_eq!(called["result"], json!({"value": 42}));
        assert_eq!(trace(project, &called)[1]["reason"], "to test");
    }

    project.edit(
        "skills/guest/manifest.yaml",
        "permissions",
        "limits: {timeout: 50ms}\npermissions",
    );
    assert_eq!(call(project, "spin", "")["error"]["kind"], "timeout");
    project.edit("skills/guest/manifest.yaml", "50ms", "10s");
}

fn call(project: &Project, op: &str, text: &str) -> Value {
    let arguments = json!({"op": op, "text": text}).to_string();
    project.cli(["call", "guest", &arguments, "--trust", "--json"]).run().json()
}

fn trace(project: &Project, called: &Value) -> Value {
    project.cli(["trace", called["trace_id"].as_str().unwrap(), "--json"]).ok().json()
}

fn log_of(project: &Project, op: &str) -> Value {
    let called = call(project, op, "hello");
    assert_eq!((&called["ok"], &called["result"]), (&json!(true), &Value::Null), "{called}");
    trace(project, &called)[0]["logs"].take()
}
