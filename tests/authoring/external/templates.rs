//! The four commands of the guide, and the shipped skills that come without a handler.

use super::project;
use crate::harness::Project;

fn greets(language: &str) -> Project {
    let project = project();
    project.cli(["new", "hello", "--lang", language]).ok();
    project.build("hello");
    assert_eq!(project.cli(["test", "skills/hello"]).ok().stderr, "");
    let called = project.cli(["call", "hello", "name=Ada", "--json"]).ok().json();
    assert_eq!(called["result"]["greeting"], "Hello, Ada!");
    project
}

fn passes(name: &str) {
    let project = project();
    project.shipped_source(name).build(name);
    project.cli(["test"]).ok();
}

#[test]
#[ignore = "external: needs Rust's wasm32-wasip2 target"]
fn rust_follows_a_rename_and_is_not_fooled_by_old_timestamps() {
    let project = greets("rust");
    project.edit("skills/hello/manifest.yaml", "\"hello\"", "renamed");
    project.edit("skills/hello/src/lib.rs", "Hello", "Hi");
    let source = std::fs::File::open(project.path("skills/hello/src/lib.rs")).unwrap();
    source.set_modified(std::time::UNIX_EPOCH).unwrap();
    project.build("hello");
    let called = project.cli(["call", "renamed", "name=Ada", "--json"]).ok().json();
    assert_eq!(called["result"]["greeting"], "Hi, Ada!");
}

#[test]
#[ignore = "external: needs componentize-py"]
fn python() {
    greets("python");
}

#[test]
#[ignore = "external: needs Node.js"]
fn javascript() {
    greets("js");
    greets("ts");
}

#[test]
#[ignore = "external: needs Go"]
fn go_links_no_http_that_it_does_not_use() {
    let wasm = std::fs::read(greets("go").path("skills/hello/handler.wasm")).unwrap();
    assert_eq!(memchr::memmem::find(&wasm, b"net/http.(*Transport)"), None);
}

#[test]
#[ignore = "external: needs a C compiler for WASI"]
fn c() {
    greets("c");
}

#[test]
#[ignore = "external: needs componentize-py"]
fn convert_time() {
    passes("convert_time");
}

#[test]
#[ignore = "external: needs Node.js"]
fn compare_texts() {
    passes("compare_texts");
}

#[test]
#[ignore = "external: needs Go"]
fn subnet_info() {
    passes("subnet_info");
}
