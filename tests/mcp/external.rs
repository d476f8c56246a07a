//! The official clients and the official conformance suite. `.ci/clients.sh` installs them.

use std::process::Command;

use serde_json::{Value, json};

use crate::harness::{Project, repository, shared_cache};
use crate::http::Server;

pub fn python(project: &Project, script: &str) -> Command {
    interpreter(project, std::env::var("CLIENTS_PYTHON").as_deref().unwrap_or("python3"), script)
}

pub fn node(project: &Project, script: &str) -> Command {
    interpreter(project, std::env::var("CLIENTS_NODE").as_deref().unwrap_or("node"), script)
}

fn interpreter(project: &Project, program: &str, script: &str) -> Command {
    let mut command = Command::new(program);
    command.arg(repository().join(script)).current_dir(project.root());
    command
        .env("SKILLHOST", env!("CARGO_BIN_EXE_skillhost"))
        .env("SKILLHOST_CACHE", shared_cache());
    command
}

/// What `command` printed.
#[track_caller]
pub fn succeed(mut command: Command) -> String {
    let output = command.output().unwrap();
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
    assert!(output.status.success(), "{command:?}\n{stdout}\n{stderr}");
    stdout.into_owned()
}

fn run_client(client: fn(&Project, &str) -> Command, script: &str) {
    let project = Project::new();
    project
        .shipped("calculator")
        .probe("probe", "resources: [one]\nlimits: {timeout: 60s, wait: 30s}")
        .probe_in("extra", "extra", "")
        .probe("other", "invocation: {approval: required}")
        .probe("child", "returns: content")
        .write(
            "skills/review/SKILL.md",
            "---\ndescription: Review a change.\n---\nReview $ARGUMENTS.",
        );
    let server = Server::start(&project);
    let mut client = client(&project, script);
    client.arg(format!("{}/mcp", server.url));
    succeed(client);
}

#[test]
#[ignore = "external: needs Python with `mcp`"]
fn the_official_python_client() {
    run_client(python, "tests/mcp/clients/python_client.py");
}

#[test]
#[ignore = "external: needs Node 22 and tests/mcp/clients' packages"]
fn the_official_typescript_clients() {
    run_client(node, "tests/mcp/clients/typescript_client.mjs");
}

/// The tools and prompts that the suite's scenarios ask for, as skills.
fn fixtures() -> Project {
    let project = Project::new();
    let skills = include_str!("conformance/skills.yaml");
    for (name, skill) in serde_yaml::from_str::<serde_json::Map<String, Value>>(skills).unwrap() {
        let mut manifest = skill["manifest"].as_object().cloned().unwrap_or_default();
        if let Some(body) = skill["instructions"].as_str() {
            let text = format!("---\nname: {name}\ndescription: A fixture.\n---\n{body}");
            project.write(&format!("skills/{name}/SKILL.md"), text);
            project.write(&format!("skills/{name}/notes/more.md"), "More.");
            project.write(&format!("skills/{name}/manifest.yaml"), json!(manifest).to_string());
            continue;
        }
        if let Some(steps) = skill.get("steps") {
            manifest
                .insert("parameters".into(), json!({"properties": {"steps": {"default": steps}}}));
        }
        let lines: String =
            manifest.iter().map(|(key, value)| format!("{key}: {value}\n")).collect();
        project.probe(&name, &lines);
    }
    project
}

#[tokio::test]
#[ignore = "external: needs Node 22 and tests/mcp/clients' packages"]
async fn the_conformance_suite() {
    let project = fixtures();
    let server = Server::start(&project);
    // Some checks wait half a second for a reply, which leaves no time to compile.
    for skill in project.cli(["list", "--json"]).ok().json().as_array().unwrap() {
        server.call(skill["name"].as_str().unwrap(), json!({})).await;
    }
    let mut suite = node(&project, "tests/mcp/clients/node_modules/.bin/conformance");
    suite.args(["server", "--suite", "all", "--url", &format!("{}/mcp", server.url)]);
    suite
        .arg("--expected-failures")
        .arg(repository().join("tests/mcp/conformance/not-applicable.yaml"));
    println!("{}", succeed(suite));
}
