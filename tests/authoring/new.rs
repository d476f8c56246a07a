//! Starting a skill, and what `build` says before any toolchain runs.

use crate::harness::{Project, assert_contains};

#[test]
fn a_new_skill_is_a_sound_draft_with_its_own_sdk() {
    let project = Project::new();
    for (language, sdk_file) in [
        ("rust", "Cargo.toml"),
        ("python", "wit/skill.wit"),
        ("js", "src/index.ts"),
        ("ts", "wit/skill.wit"),
        ("go", "go.mod"),
        ("c", "skillhost.h"),
    ] {
        project.cli(["new", language, "--lang", language]).ok();
        assert!(project.path(&format!("skills/{language}/skillhost-sdk/{sdk_file}")).is_file());
        let ran = project.cli(["test", &format!("skills/{language}")]).exits(1);
        assert_contains(ran.stdout, &format!("run `skillhost build skills/{language}`"));
    }
    assert_eq!(project.cli(["check", "--json"]).ok().json()["checked"], 6);
}

#[test]
fn a_draft_has_only_a_manifest() {
    let project = Project::new();
    // YAML would read this name as nothing.
    let made = project.cli(["new", "null", "--lang", "none", "--json"]).ok().json();
    assert_eq!(made["files"], serde_json::json!(["manifest.yaml"]));
    let called = project.cli(["call", "null", "name=Ada", "--json"]).exits(1).json();
    assert_eq!(called["error"]["kind"], "not_implemented");
    assert_contains(project.cli(["build", "skills/null"]).exits(2).stderr, "no source to build");
}

#[test]
fn it_goes_into_the_first_root() {
    let project = Project::new();
    project.config("skills: [mine/new, theirs]").write("theirs/.keep", "");
    project.cli(["new", "hello", "--lang", "C"]).ok();
    assert!(project.path("mine/new/hello/handler.c").is_file());
}

#[test]
fn it_overwrites_and_duplicates_nothing() {
    let project = Project::new();
    project.write("skills/hello/notes.txt", "mine").probe_in("skills/elsewhere", "probe", "");
    assert_contains(project.cli(["new", "hello", "--lang", "c"]).exits(2).stderr, "already exists");
    assert_contains(project.cli(["new", "probe", "--lang", "c"]).exits(2).stderr, "elsewhere");
    assert_contains(
        project.cli(["new", "../up", "--lang", "c"]).exits(2).stderr,
        "not a skill name",
    );
    assert_eq!(project.path("skills").read_dir().unwrap().count(), 2);
    assert_eq!(project.read("skills/hello/notes.txt"), "mine");
}

#[test]
fn a_missing_toolchain_is_named_with_its_remedy() {
    let mut project = Project::new();
    project.env("PATH", "/nowhere");
    for (language, remedy) in [
        ("rust", "rustup target add wasm32-wasip2"),
        ("python", "pip install 'componentize-py"),
        ("js", "Node.js 20"),
        ("go", "Go 1.21"),
        ("c", "wasi-libc"),
    ] {
        project.cli(["new", language, "--lang", language]).ok();
        let mut build = project.command(["build", &format!("skills/{language}")]);
        let output = build.env_remove("WASI_SDK_PATH").output().unwrap();
        assert_eq!(output.status.code(), Some(1));
        assert_contains(String::from_utf8_lossy(&output.stderr), remedy);
    }
}

#[test]
fn check_says_when_a_handler_is_stale() {
    let project = Project::new();
    project.shipped_source("calculator");
    let warnings = || project.cli(["check"]).ok().stdout;
    project.edit("skills/calculator/src/lib.rs", "\n", "\r\n");
    project.edit("skills/calculator/manifest.yaml", "[math]", "[sums]");
    project.write("skills/calculator/README.md", "").write("skills/calculator/target/x", "");
    assert_eq!(warnings(), "");

    project.edit("skills/calculator/src/lib.rs", "15", "12");
    assert_contains(warnings(), "stale: its source has changed; run `skillhost build skills/calc");
    assert_contains(project.cli(["test"]).ok().stderr, "stale");
    let deploy = |flags: &[&str]| project.cli([&["deploy", "skills/calculator"], flags].concat());
    assert_contains(deploy(&[]).exits(1).stderr, "--allow-stale");
    assert_contains(deploy(&["--allow-stale"]).ok().stderr, "stale");
}

#[test]
fn a_handler_without_source_is_not_stale() {
    let project = Project::new();
    assert_eq!(project.shipped("calculator").cli(["check"]).ok().stdout, "");
}

#[test]
fn check_says_where_a_manifest_has_parted_from_the_code() {
    let project = Project::new();
    let generated = "add: {description: Add two whole numbers and return their exact sum., \
                     parameters: {properties: {a: {}}, required: [a]}}";
    project.write("skills/sums/tools.generated.yaml", generated);
    let check = |tools: &str| {
        project.write("skills/sums/manifest.yaml", format!("name: sums\ntools:\n  {tools}"));
        project.cli(["check"])
    };
    assert_eq!(check("add: {parameters: {required: [a]}}").ok().stdout, "");
    let said = check("add: {parameters: {properties: {b: {}}}}").ok().stdout;
    assert_contains(&said, "manifest.yaml:3: tools.add.parameters: the code takes no `b`");
    assert_contains(&said, "the code requires `a`");
    let said = check("adds: {description: Adds.}").exits(1).stdout;
    assert_contains(said, "has no such tool; did you mean `add`?");
}
