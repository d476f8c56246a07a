//! Python's packages, HTTP clients and event loop, in real handlers. The code is in `../packages`.

use std::fs;
use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use serde_json::{Map, Value, json};

use super::project;
use crate::harness::{Project, assert_contains, repository};

const PAGE: &str = include_str!("../../../docs/python-packages.md");

#[test]
#[ignore = "external: needs componentize-py"]
fn clients_and_asyncio_behave_as_on_cpython() {
    let server = Server::start();
    let project = start(&server, "clients.py");
    project.write("skills/guest/alike.py", read("alike.py"));
    let dependencies = "dependencies = ['aiohttp==3.14.5']";
    project.edit("skills/guest/pyproject.toml", "dependencies = []", dependencies);
    project.build("guest");

    let on_cpython = on_cpython(&project, &server);
    assert!(on_cpython.contains_key("requests_overlap"));
    for (case, expected) in &on_cpython {
        let called = server.call(&project, case);
        assert_eq!(&called["result"], expected, "{case}: {called}");
    }
    // Among them are races, timeouts and requests that were given up.
    let replayed = project.cli(["replay", "guest", "--trust", "--json"]).ok().json();
    assert_eq!(replayed["same"], on_cpython.len(), "{replayed}");

    project.write("skills/guest/tests.yaml", read("clients.yaml"));
    project.cli(["test", "skills/guest", "--trust"]).ok();

    // A call that is resumed after an approval runs its races again, and they end alike.
    let gated = "invocation: {approval: required}\nname: calculator";
    project.edit("skills/calculator/manifest.yaml", "name: calculator", gated);
    let paused = server.call(&project, "race_then_call");
    project.cli(["approve", paused["error"]["approval_id"].as_str().unwrap()]).ok();
    let resumed = server.call(&project, "race_then_call");
    assert_eq!(resumed["result"], json!([["0", "timer", "1.6"], 1, {"value": 42}]), "{resumed}");
}

#[test]
#[ignore = "external: needs componentize-py, and Rust's wasm32-wasip2 target"]
fn the_table_of_packages_is_true() {
    let table = PAGE.split("\n\n").find(|block| block.starts_with("| Package | Version")).unwrap();
    let rows: Vec<Vec<_>> =
        table.lines().skip(2).map(|row| row.split('|').skip(1).map(str::trim).collect()).collect();
    assert!(rows.len() >= 20 && rows.iter().filter(|row| row[2] == "yes").count() >= 17);

    let server = Server::start();
    let project = start(&server, "uses.py");
    let pins: Value = rows.iter().map(|row| format!("{}=={}", row[0], row[1])).collect();
    let dependencies = format!("dependencies = {pins}");
    project.edit("skills/guest/pyproject.toml", "dependencies = []", &dependencies);
    let built = project.build("guest").stderr;
    assert_contains(&built, "cffi (needed by cryptography) has native code");

    for row in rows {
        let (name, works) = (row[0], row[2] == "yes");
        let called = server.call(&project, name);
        assert_eq!(called["result"] == true, works, "{name}: {called}");
        assert_eq!(built.contains(&format!("warning: {name} ")), !works, "{name}: {built}");
    }
}

fn fixture(name: &str) -> PathBuf {
    repository().join("tests/authoring/packages").join(name)
}

fn read(name: &str) -> String {
    fs::read_to_string(fixture(name)).unwrap()
}

fn start(Server { url, closed, .. }: &Server, handler: &str) -> Project {
    let project = project();
    project.cli(["new", "guest", "--lang", "python"]).ok();
    project.write("skills/guest/handler.py", read(handler)).shipped("calculator");
    let manifest = json!({
        "name": "guest",
        "description": "Does what its case says.",
        "limits": {"timeout": "30s"},
        "permissions": {
            "network": ["https://api.test", url, closed],
            "skills": ["calculator"],
            "state": true,
        },
    });
    project.write("skills/guest/manifest.yaml", manifest.to_string());
    project
}

/// With the very packages that went into the handler.
fn on_cpython(project: &Project, server: &Server) -> Map<String, Value> {
    let stamp = project.read("skills/guest/target/python/packages.json");
    let stamp: Value = serde_json::from_str(&stamp).unwrap();
    let folders = stamp["packages"]["folders"].as_array().unwrap();
    let path = std::env::join_paths(folders.iter().map(|it| it.as_str().unwrap())).unwrap();
    let mut python = Command::new("python3");
    python.arg("-B").arg(fixture("alike.py")).args([&server.url, &server.closed]);
    python.env("PYTHONPATH", path).env("no_proxy", "*").stderr(Stdio::inherit());
    serde_json::from_slice(&python.output().unwrap().stdout).unwrap()
}

struct Server {
    process: Child,
    url: String,
    /// Nothing listens here.
    closed: String,
}

impl Server {
    fn start() -> Self {
        let mut python = Command::new("python3");
        let mut process = python.arg(fixture("server.py")).stdout(Stdio::piped()).spawn().unwrap();
        let url = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let closed = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        Self { process, url, closed: format!("http://{closed}") }
    }

    fn call(&self, project: &Project, case: &str) -> Value {
        let arguments = json!({"case": case, "url": self.url, "closed": self.closed}).to_string();
        project.cli(["call", "guest", &arguments, "--trust", "--json"]).run().json()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.process.kill().ok();
        self.process.wait().ok();
    }
}
