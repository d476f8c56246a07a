//! Locks between real processes, and a disk that fails under them.

mod disk;

use std::process::{Child, Stdio};

use serde_json::{Value, json};

use crate::harness::{Project, eventually};

/// `probe` writes to the resource `key`, and `other` reads it. Both see `out/` as `/out`.
pub fn with_writer_and_reader(project: &Project) {
    for (name, mode) in [("probe", "write"), ("other", "read")] {
        let rest = format!(
            "resources: [{mode}: 'order:{{key}}']
permissions: {{filesystem: [{{write: out, as: /out}}], state: true}}
limits: {{timeout: 60s, wait: 60s}}"
        );
        project.probe(name, &rest);
    }
    project.write("out/.keep", "");
}

/// Arguments for a call that makes the file `out/NAME`, and lasts until there is an `out/UNTIL`.
pub fn holding(key: &str, name: &str, until: &str) -> Value {
    json!({"key": key, "steps": [
        {"op": "write", "path": format!("/out/{name}"), "text": ""},
        {"op": "wait_for", "path": format!("/out/{until}")},
    ]})
}

pub async fn started(project: &Project, name: &str) {
    eventually(&format!("{name} runs"), async || project.path(&format!("out/{name}")).exists())
        .await;
}

/// A `skillhost call` that is under way. Dropping it kills it.
struct Process(Child);

impl Process {
    fn call(project: &Project, skill: &str, arguments: Value) -> Self {
        let mut command = project.command(["--trust", "call", skill, &arguments.to_string()]);
        Self(command.stdout(Stdio::null()).spawn().unwrap())
    }

    #[track_caller]
    fn succeeds(mut self) {
        assert!(self.0.wait().unwrap().success());
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).ok();
    }
}

/// Its handlers are compiled, and it has no store yet.
fn project() -> Project {
    let project = Project::new();
    with_writer_and_reader(&project);
    for skill in ["probe", "other"] {
        project.cli(["--trust", "--state", "warm-up", "call", skill, "key=a"]).ok();
    }
    project
}

fn lock_files(project: &Project) -> usize {
    std::fs::read_dir(project.path(".skillhost/locks")).unwrap().count()
}

#[test]
fn twelve_processes_count_to_twelve() {
    let project = project();
    let count = json!({"key": "a", "steps": [{"op": "count_file", "path": "/out/n", "ms": 30}]});
    let processes: Vec<_> =
        (0..12).map(|_| Process::call(&project, "probe", count.clone())).collect();
    processes.into_iter().for_each(Process::succeeds);

    assert_eq!(project.read("out/n"), "12");
    let calls = project.cli(["calls", "--json"]).ok().json();
    assert_eq!(calls.as_array().unwrap().iter().filter(|call| call["ok"] == true).count(), 12);
    assert_eq!(lock_files(&project), 0);
}

#[test]
fn different_keys_overlap_and_so_do_readers() {
    for (skill, second_key) in [("probe", "b"), ("other", "a")] {
        let project = project();
        // Each ends only once the other has started.
        let first = Process::call(&project, skill, holding("a", "first", "second"));
        Process::call(&project, skill, holding(second_key, "second", "first")).succeeds();
        first.succeeds();
    }
}

#[tokio::test]
async fn killing_a_holder_frees_its_lock() {
    let project = project();
    let holder = Process::call(&project, "probe", holding("a", "holder", "never"));
    started(&project, "holder").await;

    project.probe("other", "resources: ['order:a']\nlimits: {wait: 50ms}");
    let refused = project.cli(["call", "other", "--json"]).exits(1).json();
    assert_eq!((&refused["error"]["kind"], &refused["stage"]), (&json!("busy"), &json!("bound")));

    let waiter = Process::call(&project, "probe", json!({"key": "a"}));
    drop(holder);
    waiter.succeeds();
    assert_eq!(lock_files(&project), 0);
    let failed = project.cli(["calls", "--failed", "--skill", "probe", "--json"]).ok().json();
    assert_eq!(failed[0]["error"]["kind"], "outcome_unknown");
}

#[tokio::test]
async fn a_reader_does_not_overtake_a_waiting_writer() {
    let project = project();
    let early = Process::call(&project, "other", holding("a", "early", "go"));
    started(&project, "early").await;
    let write = json!({"key": "a", "steps": [{"op": "write", "path": "/out/written", "text": ""}]});
    let writer = Process::call(&project, "probe", write);

    project.probe("other", "resources: [read: 'order:a']\nlimits: {wait: 50ms}");
    eventually("new readers are held back", async || {
        project.cli(["call", "other", "--json"]).run().json()["error"]["kind"] == "busy"
    })
    .await;
    assert!(!project.path("out/written").exists());

    project.write("out/go", "");
    early.succeeds();
    writer.succeeds();
    project.cli(["call", "other"]).ok();
}
