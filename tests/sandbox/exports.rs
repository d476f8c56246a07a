//! Components made for other hosts, called through `handler.export`.

use serde_json::{Value, json};
use skillhost::{Call, ErrorKind, Outcome};

use super::{FOREIGN, component, manifest};
use crate::harness::{Expect, Project, assert_contains};

/// The manifest has no schema, so the mapping alone judges the arguments.
fn project(export: &str, rest: &str) -> Project {
    let project = Project::new();
    let rest = format!("handler: {{file: handler.wasm, export: '{export}'}}\n{rest}");
    project.skill(&manifest("foreign", &rest), FOREIGN);
    project
}

async fn call(export: &str, arguments: Value) -> Outcome {
    let project = project(export, "");
    project.host().await.call(Call::new("foreign", arguments)).await
}

fn everything() -> Value {
    json!({
        "yes": true, "small": 255, "signed": -128, "big": u64::MAX, "ratio": 0.1, "letter": "退",
        "bytes": [0, 255], "pair": ["a", i64::MIN], "colour": "dark-green",
        "style": ["bold", "strike-through"],
        "shape": {"path": [{"x": 1, "y": -2, "display-name": "start"}]},
        "maybe": {"some": 7}, "outcome": {"ok": 1},
    })
}

fn with(field: &str, value: Value) -> Value {
    let mut all = everything();
    all[field] = value;
    all
}

fn fitting() -> [Value; 7] {
    [
        everything(),
        with("shape", json!("empty")),
        with("shape", json!({"circle": 1.5})),
        with("maybe", json!(null)),
        with("maybe", json!({"some": null})),
        with("outcome", json!({"err": "no"})),
        with("style", json!([])),
    ]
}

#[tokio::test]
async fn every_kind_of_value_goes_in_and_comes_back() {
    let project = project("mirror", "");
    let host = project.host().await;
    for value in fitting() {
        assert_eq!(
            host.call(Call::new("foreign", json!({"value": value}))).await.succeeds(),
            value
        );
    }
}

#[tokio::test]
async fn the_schemas_written_from_the_types_accept_those_values() {
    let project = Project::new();
    project.write("foreign.wasm", FOREIGN);
    project.cli(["new", "foreign", "--from", "foreign.wasm", "--export", "mirror"]).ok();
    let host = project.host().await;
    for value in fitting() {
        let outcome = host.call(Call::new("foreign", json!({"value": value}))).await;
        assert!(outcome.verified, "{outcome:?}");
        assert_eq!(outcome.succeeds(), value);
    }
}

#[tokio::test]
async fn a_value_that_does_not_fit_is_named() {
    let project = project("mirror", "");
    let host = project.host().await;
    for (field, value, message) in [
        ("small", json!(256), "`value.small` must be an integer from 0 to 255"),
        ("signed", json!(1.5), "`value.signed` must be an integer"),
        ("big", json!(1e19), "`value.big` must be an integer"),
        ("ratio", json!(16_777_217), "`value.ratio` must be a number that fits"),
        ("ratio", json!(1e300), "`value.ratio` must be a number that fits"),
        ("letter", json!("ab"), "one character"),
        ("pair", json!(["a"]), "an array of 2 items"),
        ("colour", json!("blue"), r#"one of "red", "dark-green""#),
        ("style", json!(["loud"]), r#"one of "bold""#),
        ("shape", json!("circle"), r#"{"circle": ...}"#),
        ("shape", json!({"path": [{"x": 1}]}), "`value.shape.path.0.y`"),
        ("yes", json!(null), "true or false"),
    ] {
        let outcome = host.call(Call::new("foreign", json!({"value": with(field, value)}))).await;
        assert_contains(outcome.fails_with(ErrorKind::InvalidArguments).message, message);
    }
}

#[tokio::test]
async fn arguments_map_by_name_and_an_option_is_optional() {
    let titled = json!({"title": "Dr", "first-name": "Ada"});
    assert_eq!(call("greet", titled).await.succeeds(), "Hello, Dr Ada");
    assert_eq!(call("greet", json!({"first_name": "Ada"})).await.succeeds(), "Hello, Ada");
    assert_eq!(call("nothing", json!({})).await.succeeds(), Value::Null);
}

#[tokio::test]
async fn an_err_is_a_skill_error() {
    let divide = async |a: f64, b: f64| call("divide", json!({"dividend": a, "divisor": b})).await;
    assert_eq!(divide(1.0, 4.0).await.succeeds(), 0.25);
    let failure = divide(1.0, 0.0).await.fails_with(ErrorKind::SkillError);
    assert_eq!(failure.message, "cannot divide by zero");
    divide(1e300, 1e-300).await.fails_with(ErrorKind::InvalidOutput);
    let failure = call("locate", json!({"x": -1})).await.fails_with(ErrorKind::SkillError);
    assert_eq!(failure.message, "dark-green");
}

#[tokio::test]
async fn a_function_is_found_through_its_interface_and_a_wrong_name_lists_the_right_ones() {
    let point = call("example:foreign/shapes#locate", json!({"x": 2.0})).await.succeeds();
    assert_eq!(point, json!({"x": 2, "y": 0, "display-name": null}));
    let failure = call("vowels", json!({})).await.fails_with(ErrorKind::InvalidHandler);
    assert_contains(failure.message, "`count-vowels`");
}

#[tokio::test]
async fn permissions_and_limits_hold_for_it_too() {
    let read = |file: &str| Call::new("foreign", json!({"path": format!("/data/{file}")}));
    let rest = "permissions: {filesystem: [{read: data, as: /data}]}\nlimits: {output: 1KiB}";
    let project = project("read-file", rest);
    project.write("data/small", "text").write("data/large", "x".repeat(2000));
    let host = project.trusting_host().await;
    assert_eq!(host.call(read("small")).await.succeeds(), "text");
    host.call(read("large")).await.fails_with(ErrorKind::ResourceLimit);
    host.call(read("../skillhost.yaml")).await.fails_with(ErrorKind::SkillError);
}

#[tokio::test]
async fn wasi_config_shows_the_declared_variables() {
    let wasm = component(
        r#"(component
            (import "wasi:config/store@0.2.0-draft" (instance $store
                (type $cases (variant (case "upstream" string) (case "io" string)))
                (export "error" (type $error (eq $cases)))
                (export "get" (func (param "key" string) (result (result (option string) (error $error)))))))
            (core module $heap
                (memory (export "memory") 1)
                (func (export "realloc") (param i32 i32 i32 i32) (result i32) i32.const 64))
            (core instance $heap (instantiate $heap))
            (alias core export $heap "memory" (core memory $memory))
            (alias core export $heap "realloc" (core func $realloc))
            (core func $get (canon lower (func $store "get") (memory $memory) (realloc $realloc)))
            (core module $m
                (import "" "get" (func $get (param i32 i32 i32)))
                (func (export "f") (param i32 i32) (result i32)
                    (call $get (local.get 0) (local.get 1) (i32.const 0))
                    i32.const 0))
            (core instance $i (instantiate $m (with "" (instance (export "get" (func $get))))))
            (func (export "get") (param "key" string) (result (result (option string)))
                (canon lift (core func $i "f") (memory $memory) (realloc $realloc))))"#,
    );
    let mut project = Project::new();
    let rest = "handler: {file: handler.wasm, export: get}\npermissions: {environment: [REGION]}";
    project.env("REGION", "eu").env("OTHER", "hidden").skill(&manifest("setting", rest), wasm);
    let host = project.trusting_host().await;
    let get = async |key| host.call(Call::new("setting", json!({"key": key}))).await.succeeds();
    assert_eq!([get("REGION").await, get("OTHER").await], [json!("eu"), Value::Null]);
}
