//! Real guests against the sandbox and the gate. Every server is a mock of the test's own.

mod arrival;
mod concurrent;
mod echoes;
mod exports;
mod files;
mod limits;
mod loading;
mod messages;
mod network;
mod pieces;
mod proposals;
mod proxy;
mod secrets;
mod shapes;
mod tls;
mod wire;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use skillhost::{Call, Host};

use crate::harness::{Expect, Project, repository, steps};

const COMMAND: &[u8] = include_bytes!("../guests/probe-command.wasm");
const FOREIGN: &[u8] = include_bytes!("../guests/foreign.wasm");

/// The two interfaces through which a guest makes requests.
const HTTP_OPS: [&str; 2] = ["http", "wasi_http"];

/// A project with `probe` in the `skill` world and `command` as a WASI command.
fn probes(rest: &str) -> Project {
    let project = Project::new();
    project.probe("probe", rest).skill(&manifest("command", rest), COMMAND);
    project
}

fn manifest(name: &str, rest: &str) -> String {
    format!("name: {name}\ndescription: A test's handler.\n{rest}")
}

fn step(skill: &str, step: Value) -> Call {
    steps(skill, json!([step]))
}

/// The value of one step of `probe`.
async fn value_of(host: &Host, one: Value) -> Value {
    host.call(step("probe", one)).await.succeeds()
}

fn component(text: &str) -> Vec<u8> {
    wat::parse_str(text).unwrap()
}

#[test]
fn the_built_guests_are_as_new_as_their_source() {
    let folder = repository().join("tests/guests");
    let recorded = std::fs::read_to_string(folder.join("sources.sha256")).unwrap();
    for (digest, file) in recorded.lines().map(|line| line.split_once("  ").unwrap()) {
        let source = std::fs::read_to_string(folder.join(file)).unwrap().replace("\r\n", "\n");
        let current = hex::encode(Sha256::digest(source));
        assert_eq!(current, digest, "{file} has changed: run tests/guests/build.sh");
    }
    assert!(recorded.contains("probe/src/lib.rs") && recorded.contains("wit/skill.wit"));
}

#[test]
fn every_test_that_the_threat_model_cites_exists() {
    let folders =
        ["tests", "host/src"].map(|folder| walkdir::WalkDir::new(repository().join(folder)));
    let files = folders.into_iter().flatten().flatten().map(walkdir::DirEntry::into_path);
    let sources = files.filter(|path| path.extension().is_some_and(|it| it == "rs"));
    let source: String = sources.map(|path| std::fs::read_to_string(path).unwrap()).collect();

    let page = std::fs::read_to_string(repository().join("docs/security.md")).unwrap();
    let is_name = |it: &&str| it.matches('_').count() > 1 && !it.contains('\n');
    let cited: Vec<_> = page.split('`').skip(1).step_by(2).filter(is_name).collect();
    assert!(cited.len() > 30);
    for name in cited {
        assert!(source.contains(&format!("fn {name}(")), "docs/security.md cites {name}");
    }
}
