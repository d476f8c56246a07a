//! A real handler in every language, held to the conformance suite and to its SDK's own cases.

use std::fs;
use std::process::Command;

use serde_json::json;

use super::conformance::{Suite, call, fixture, log_of};
use super::project;
use crate::harness::{Project, assert_contains, repository};

#[test]
#[ignore = "external: needs Rust's wasm32-wasip2 target"]
fn rust() {
    let project = start("rust", "src/lib.rs");
    project.build("guest");
    Suite::run(&project, "").is_the_row_of("Rust");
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
    Suite::run(&project, &fixture("python.yaml")).is_the_row_of("Python");
    assert_eq!(log_of(&project, "logging"), json!([{"level": "error", "message": "hello!"}]));
}

#[test]
#[ignore = "external: needs Node.js"]
fn typescript() {
    let project = start("ts", "handler.ts");
    project.edit("skills/guest/package.json", r#""skillhost":"#, r#""ms": "2.1.3", "skillhost":"#);
    project.build("guest");
    Suite::run(&project, &fixture("ts.yaml")).is_the_row_of("JS, TS");
    assert_eq!(log_of(&project, "format")[0]["message"], r#"cart has {items: [1, "two"]}"#);
}

#[test]
#[ignore = "external: needs Go"]
fn go() {
    let project = start("go", "main.go");
    project.build("guest");
    let suite = Suite::run(&project, &fixture("go.yaml"));
    suite.is_the_row_of("Go");

    let ask = |op, path| call(&project, op, &format!("{}{path}", suite.server.url));
    assert_eq!(ask("get", "/gzip")["result"], "unpacked");
    assert_eq!(ask("together", "/meet")["result"], json!(["0", "1", "2"]));
    let given_up = ask("give_up", "/never");
    assert_eq!(given_up["result"], json!([true, true, true]));
    for called in [given_up, ask("time", "/slow")] {
        assert_eq!(called["ok"], true, "{called}");
        let id = called["call_id"].as_str().unwrap();
        project.cli(["replay", id, "--fail-if-none", "--trust"]).ok();
    }
}

#[test]
#[ignore = "external: needs a C compiler for WASI"]
fn c() {
    let project = start("c", "handler.c");
    project.build("guest");
    Suite::run(&project, "").is_the_row_of("C");
}

/// By the recipe, as the manual gives it.
#[test]
#[ignore = "external: needs Zig from PyPI"]
fn zig() {
    let page = fs::read_to_string(repository().join("docs/languages.md")).unwrap();
    let recipe = page.lines().find(|line| line.starts_with("python-zig ")).unwrap();
    let project = project();
    let build = |skill: &str, files: &[&str]| {
        for file in files {
            let bytes = fs::read(repository().join("examples/zig").join(file)).unwrap();
            project.write(&format!("skills/{skill}/{file}"), bytes);
        }
        let folder = project.path(&format!("skills/{skill}"));
        let built = Command::new("sh").args(["-c", recipe]).current_dir(folder).output().unwrap();
        assert!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
    };
    build("greet_visitor", &["skillhost.zig", "handler.zig", "manifest.yaml", "tests.yaml"]);
    project.cli(["test"]).ok();

    furnish(&project, "handler.zig");
    build("guest", &["skillhost.zig"]);
    Suite::run(&project, "").is_the_row_of("Zig");
}

fn start(language: &str, source: &str) -> Project {
    let project = project();
    project.cli(["new", "guest", "--lang", language]).ok();
    furnish(&project, source);
    project
}

fn furnish(project: &Project, source: &str) {
    project.write(&format!("skills/guest/{source}"), fixture(source.trim_start_matches("src/")));
    project.write("skills/guest/manifest.yaml", fixture("manifest.yaml"));
    project.config("vars: {GREETING: hello}").write("data/note.txt", "from a file");
    project.shipped("calculator");
}
