//! What `build` says when the source is at fault.

use super::project;
use crate::harness::assert_contains;

#[test]
#[ignore = "external: needs componentize-py"]
fn a_native_python_package_is_named() {
    let project = project();
    project.cli(["new", "hello", "--lang", "python"]).ok();
    project.edit("skills/hello/pyproject.toml", "dependencies = []", "dependencies = ['orjson']");
    project.write("skills/hello/handler.py", "import orjson\n");
    let said = project.cli(["build"]).exits(1).stderr;
    assert_contains(&said, "File \"handler.py\", line 1");
    assert_contains(&said, "orjson is a native package");
    assert!(!said.contains("backtrace"), "{said}");
}

#[test]
#[ignore = "external: needs Node.js"]
fn javascript_that_cannot_work_is_refused_with_its_line() {
    let project = project();
    project.cli(["new", "hello", "--lang", "js"]).ok();
    for (source, message) in [
        ("\nimport 'node:fs';", "handler.js:2: Could not resolve \"node:fs\": a skill has no Node"),
        ("export const run = process.env.KEY;", "process.env.KEY is read at build time"),
        ("\n\nthrow new Error('no');export let run;", "(handler.js:3)"),
        ("export function main() {}", "must export a function: run(context, params)"),
    ] {
        project.write("skills/hello/handler.js", source);
        assert_contains(project.cli(["build"]).exits(1).stderr, message);
    }
}

#[test]
#[ignore = "external: needs a C compiler for WASI"]
fn a_failed_build_keeps_the_old_handler() {
    let project = project();
    project.cli(["new", "hello", "--lang", "c"]).ok();
    project.build("hello");
    project.write("skills/hello/handler.c", "oops");
    assert_contains(project.cli(["build"]).exits(1).stderr, "handler.c:1");
    assert_contains(project.cli(["test"]).ok().stderr, "stale");
}

#[test]
#[ignore = "external: needs Go"]
fn go_without_the_sdk_is_told_what_net_http_needs() {
    let project = project();
    project.cli(["new", "hello", "--lang", "go"]).ok();
    let source = "package main\nimport \"net/http\"\nfunc main() { println(http.StatusOK) }";
    project.write("skills/hello/main.go", source);
    assert_contains(project.build("hello").stderr, r#"import _ "skillhost/gate""#);
}
