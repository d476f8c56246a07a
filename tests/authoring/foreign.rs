//! `new --from`.

use serde_json::json;

use crate::harness::{Project, assert_contains, probe_wasm};

fn project() -> Project {
    let project = Project::new();
    project.write("foreign.wasm", include_bytes!("../guests/foreign.wasm"));
    project
}

#[test]
fn a_function_becomes_a_skill_with_its_schema() {
    let project = project();
    let ran = project.cli(["new", "greet", "--from", "foreign.wasm", "--export", "greet"]).ok();
    assert_contains(ran.stderr, "suggest these permissions: filesystem");

    let shown = project.cli(["show", "greet", "--json"]).ok().json();
    assert_eq!(shown["parameters"]["required"].as_array().unwrap().len(), 1);
    let first_name = shown["parameters"]["required"][0].as_str().unwrap();
    let called = project.cli(["call", "greet", &format!("{first_name}=Ada"), "--json"]).ok().json();
    assert_contains(called["result"].as_str().unwrap(), "Ada");
    assert_eq!(called["verified"], true);
}

#[test]
fn several_functions_become_a_toolset() {
    let project = project();
    project.cli(["new", "foreign", "--from", "foreign.wasm"]).ok();
    let listed = project.cli(["list", "--json"]).ok().json();
    let names = Vec::from_iter(listed.as_array().unwrap().iter().map(|it| &it["name"]));
    assert_eq!(
        names,
        ["count_vowels", "divide", "greet", "locate", "mirror", "nothing", "read_file"]
    );
    assert_eq!(
        project.cli(["call", "count_vowels", "text=banana", "--json"]).ok().json()["result"],
        3
    );
    assert_eq!(
        project.cli(["call", "divide", "dividend=1", "divisor=4", "--json"]).ok().json()["result"],
        0.25
    );
    project.cli(["check"]).ok();

    project.edit("skills/foreign/manifest.yaml", "  greet:\n", "  welcome:\n");
    assert_contains(project.cli(["check"]).exits(1).stdout, "it exports no function `welcome`");
    project.edit("skills/foreign/manifest.yaml", "  welcome:\n", "  welcome:\n    export: greet\n");
    assert_contains(project.cli(["call", "welcome", "first-name=Ada"]).ok().stdout, "Ada");
}

#[test]
fn it_names_the_functions_that_there_are() {
    let project = project();
    let ran = project.cli(["new", "x", "--from", "foreign.wasm", "--export", "absent"]).exits(2);
    assert_contains(ran.stderr, "count-vowels, greet");
    assert!(!project.path("skills").exists());
}

#[test]
fn the_only_function_needs_no_choosing() {
    let project = Project::new();
    let component = wat::parse_str(
        r#"(component
            (core module $m (func (export "f") (param i32) (result i32)
                (i32.add (local.get 0) (local.get 0))))
            (core instance $i (instantiate $m))
            (func (export "double") (param "n" u32) (result u32) (canon lift (core func $i "f"))))"#,
    );
    project.write("double.wasm", component.unwrap());
    project.cli(["new", "double", "--from", "double.wasm"]).ok();
    assert_eq!(project.cli(["call", "double", "n=21", "--json"]).ok().json()["result"], json!(42));
}

#[test]
fn the_suggested_permissions_are_sound_once_uncommented() {
    let project = Project::new();
    project.write("probe.wasm", probe_wasm("probe"));
    project.cli(["new", "probe", "--from", "probe.wasm"]).ok();
    project.edit("skills/probe/manifest.yaml", "# permissions", "permissions");
    project.edit("skills/probe/manifest.yaml", "#   ", "  ");
    let shown = project.cli(["show", "probe", "--json"]).ok().json();
    assert_eq!(shown["permissions"]["state"], true);
    assert_eq!(shown["permissions"]["network"], json!(["https://api.example.com"]));
}

#[test]
fn a_file_that_is_no_handler_leaves_nothing() {
    let project = Project::new();
    project.write("notes.wasm", "hello");
    let ran = project.cli(["new", "x", "--from", "notes.wasm"]).exits(2);
    assert_contains(ran.stderr, "not a WebAssembly binary");
    assert_contains(project.cli(["new", "x", "--from", "gone.wasm"]).exits(2).stderr, "gone.wasm");
    assert!(!project.path("skills").exists());
}
