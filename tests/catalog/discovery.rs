//! Which folders are skills, and which of them wins.

use std::fs;
use std::os::unix::fs::symlink;
use std::time::Duration;

use crate::harness::{Project, assert_contains};

fn draft(name: &str, description: &str) -> String {
    format!("name: {name}\ndescription: {description}\n")
}

fn descriptions(project: &Project, flags: &[&str]) -> Vec<String> {
    let listed = project.cli([&["list", "--json"], flags].concat()).ok().json();
    listed
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["description"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn skills_are_found_at_any_depth_but_not_among_tools_or_samples() {
    let project = Project::new();
    project.write("skills/.team/a/b/c/manifest.yaml", draft("a", "deep"));
    project.write("elsewhere/manifest.yaml", draft("b", "linked"));
    project.write("skills/k8s/SKILL.md", "---\nname: k8s\ndescription: instructions\n---\nBody");
    project.write("skills/k8s/assets/manifest.yaml", "kind: Deployment");
    project.write("skills/js/node_modules/x/manifest.yaml", "junk");
    project
        .write("skills/rs/target/CACHEDIR.TAG", "")
        .write("skills/rs/target/x/manifest.yaml", "junk");
    symlink(project.path("elsewhere"), project.path("skills/link")).unwrap();
    symlink(project.path("skills"), project.path("skills/loop")).unwrap();
    assert_eq!(descriptions(&project, &[]), ["deep", "linked", "instructions"]);
}

#[test]
fn the_first_root_wins_a_name_and_the_shadowed_one_is_reported() {
    let project = Project::new();
    project.write("mine/a/manifest.yaml", draft("a", "mine") + "version: 2");
    project.write("theirs/a/manifest.yaml", draft("a", "theirs"));
    let roots = ["--skills", "mine", "--skills", "theirs"];
    assert_eq!(descriptions(&project, &roots), ["mine"]);
    let stderr = project.cli([&["list"], &roots[..]].concat()).ok().stderr;
    assert_contains(stderr, "theirs/a/manifest.yaml: `a` is shadowed by mine/a");
}

#[test]
fn the_same_version_twice_in_a_root_stops_the_start() {
    let project = Project::new();
    project
        .write("skills/a/manifest.yaml", draft("a", "one"))
        .write("skills/b/manifest.yaml", draft("a", "two"));
    let stderr = project.cli(["list"]).exits(2).stderr;
    assert_contains(stderr, "skills/b/manifest.yaml: a 0.1.0 is also in skills/a/manifest.yaml");
}

#[test]
fn listing_reads_no_wasm_and_writes_no_store() {
    let project = Project::new();
    project.write("skills/a/manifest.yaml", draft("a", "one") + "tags: [Orders]");
    project.write("skills/b/manifest.yaml", draft("b", "two"));
    // Any attempt to read it fails.
    fs::create_dir(project.path("skills/a/handler.wasm")).unwrap();
    assert_eq!(project.cli(["list", "--json"]).ok().json()[0]["kind"], "handler");
    assert_eq!(descriptions(&project, &["--tag", "orders"]), ["one"]);
    assert!(!project.path(".skillhost").exists());
}

#[test]
fn the_handler_key_names_the_file() {
    let project = Project::new();
    project.probe("probe", "handler: build/main.wasm");
    assert_contains(project.cli(["call", "probe"]).exits(1).stderr, "skillhost build");
    project.write("skills/probe/build/main.wasm", crate::harness::probe_wasm("probe"));
    project.write("skills/probe/handler.wasm", "not this one").cli(["call", "probe"]).ok();
}

#[test]
fn the_index_of_an_earlier_run_never_hides_a_change() {
    let project = Project::new();
    let manifest = project.path("skills/a/manifest.yaml");
    // Files enter the index once they are older than a tick of the file system's clock.
    let index = || {
        std::thread::sleep(Duration::from_millis(80));
        project.cli(["list"]).run();
    };
    let kind =
        |name| project.cli(["call", name, "--json"]).exits(1).json()["error"]["kind"].clone();

    project.write("skills/a/manifest.yaml", draft("a", "one"));
    index();
    assert_eq!(kind("a"), "not_implemented");

    // The same size and modification time, as some sync tools leave them.
    let modified = manifest.metadata().unwrap().modified().unwrap();
    fs::write(&manifest, draft("b", "one")).unwrap();
    fs::File::options().write(true).open(&manifest).unwrap().set_modified(modified).unwrap();
    assert_eq!([kind("a"), kind("b")], ["unknown_skill", "not_implemented"]);

    index();
    project.write("skills/a/v2/manifest.yaml", draft("c", "new"));
    assert_eq!(kind("c"), "not_implemented");

    index();
    project.write("skills/a/v2/manifest.yaml", "nam: c");
    project.cli(["call", "b"]).exits(2);

    fs::remove_dir_all(project.path("skills/a/v2")).unwrap();
    assert_eq!(kind("c"), "unknown_skill");
}
