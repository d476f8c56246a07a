//! One handler serves several tools, in every compiled language. Python's are tested with its own.

use serde_json::json;

use super::project;
use crate::harness::assert_contains;

const MANIFEST: &str = "
name: sums
tools:
  double: {description: Doubles n.}
  negate: {description: Negates n.}
  unwritten: {description: The handler lacks it.}
";

#[track_caller]
fn serves_both(language: &str, file: &str, source: &str) {
    let project = project();
    project.cli(["new", "sums", "--lang", language]).ok();
    project
        .write("skills/sums/manifest.yaml", MANIFEST)
        .write(&format!("skills/sums/{file}"), source);
    project.build("sums");
    let call = |tool| project.cli(["call", tool, r#"{"n": 21}"#, "--json"]).run();
    assert_eq!(
        ["double", "negate"].map(|tool| call(tool).json()["result"].take()),
        [json!(42), json!(-21)]
    );
    let crashed = call("unwritten").json();
    assert_eq!(crashed["error"]["kind"], "crashed");
    let trace = project.cli(["trace", crashed["trace_id"].as_str().unwrap(), "--json"]).ok().json();
    assert_contains(trace[0]["error"].to_string(), "unwritten");
}

#[test]
#[ignore = "external: needs Rust's wasm32-wasip2 target"]
fn rust() {
    let source = r#"
        use skillhost_sdk::{Context, Result};
        #[derive(serde::Deserialize)]
        struct Params { n: i32 }
        fn double(_: &Context, params: Params) -> Result<i32> { Ok(params.n * 2) }
        fn negate(_: &Context, params: Params) -> Result<i32> { Ok(-params.n) }
        skillhost_sdk::export!("double" => double, "negate" => negate);"#;
    serves_both("rust", "src/lib.rs", source);
}

#[test]
#[ignore = "external: needs Node.js"]
fn javascript() {
    let source =
        "export const tools = { double: (_, { n }) => n * 2, negate: async (_, { n }) => -n };";
    serves_both("js", "handler.js", source);
}

#[test]
#[ignore = "external: needs Go"]
fn go() {
    let source = r#"package main
        import "skillhost"
        type Params struct{ N int }
        func double(p Params) (int, error) { return p.N * 2, nil }
        func negate(p Params) (float64, error) { return float64(-p.N), nil }
        func main() {
            skillhost.RunTools(skillhost.Tools{"double": skillhost.Tool(double), "negate": skillhost.Tool(negate)})
        }"#;
    serves_both("go", "main.go", source);
}

#[test]
#[ignore = "external: needs a C compiler for WASI"]
fn c() {
    let source = r#"
        #include <stdio.h>
        #include <stdlib.h>
        #include <string.h>
        #include "skillhost.h"
        const char *run(skill_json params) {
            double n = skill_number(skill_get(params, "n"), 0);
            if (!strcmp(skill_tool(), "double")) return skill_format("%g", n * 2);
            if (!strcmp(skill_tool(), "negate")) return skill_format("%g", -n);
            fprintf(stderr, "%s\n", skill_tool());
            abort();
        }"#;
    serves_both("c", "handler.c", source);
}
