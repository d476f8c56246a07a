//! The same cases for every SDK, whose results are the table in `docs/languages.md`.
//!
//! The cases are in `../guests/cases`. What a case cannot say is checked here, by live calls.

use std::fs;
use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::Bytes;
use axum::extract::RawQuery;
use axum::response::Redirect;
use axum::routing::{get, post};
use flate2::write::GzEncoder;
use serde_json::{Value, json};
use tokio::sync::Barrier;

use crate::harness::{Mock, Project, repository};
use crate::mcp::client::{Client, STATELESS};

/// Each file of cases, and its column. Replay has only live calls.
const TOPICS: [(&str, &str); 12] = [
    ("basics", "Basics"),
    ("errors", "Errors"),
    ("unicode", "Unicode"),
    ("numbers", "Big numbers"),
    ("files", "Files"),
    ("caller", "Caller, log, progress"),
    ("http", "HTTP"),
    ("state", "State"),
    ("calls", "Skill calls"),
    ("toolsets", "Toolsets"),
    ("content", "Pictures"),
    ("replay", "Replay"),
];

pub struct Suite {
    pub server: Mock,
    /// Each with its topic.
    faults: Vec<(&'static str, String)>,
}

impl Suite {
    /// Tries the built skill `guest`. Its language's `own` cases may use the anchors of the others.
    pub fn run(project: &Project, own: &str) -> Self {
        let mut suite = Self { server: server(), faults: Vec::new() };
        let origins = format!("network: ['{}', ", suite.server.url);
        project.edit("skills/guest/manifest.yaml", "network: [", &origins);
        let topics = TOPICS.iter().filter(|(topic, _)| *topic != "replay");
        let cases = topics.map(|(topic, _)| (*topic, fixture(&format!("cases/{topic}.yaml"))));
        suite.run_cases(project, cases.chain([("own", own.to_owned())]).collect());
        suite.call_live(project);
        suite
    }

    #[track_caller]
    pub fn is_the_row_of(&self, language: &str) {
        let passed = |topic| self.faults.iter().all(|fault| fault.0 != topic);
        let cells = TOPICS.map(|(topic, _)| if passed(topic) { "yes" } else { "no" });
        let head = format!("| | {} |", TOPICS.map(|(_, column)| column).join(" | "));
        let row = format!("| {language} | {} |", cells.join(" | "));

        let page = fs::read_to_string(repository().join("docs/languages.md")).unwrap();
        let mut table = page.lines().skip_while(|it| *it != head).take_while(|it| !it.is_empty());
        let faults: String =
            self.faults.iter().map(|(topic, it)| format!("{topic}: {it}\n")).collect();
        assert!(table.any(|it| it == row), "docs/languages.md lacks:\n{head}\n{row}\n\n{faults}");
        assert!(passed("own"), "{faults}");
    }

    fn run_cases(&mut self, project: &Project, files: Vec<(&'static str, String)>) {
        project.write("skills/guest/tests.yaml", String::from_iter(files.iter().map(|it| &*it.1)));
        let ran = project.cli(["test", "skills/guest", "--trust", "--json"]).run().json();
        let topics = Vec::from_iter(files.iter().flat_map(|(topic, text)| {
            text.lines().filter(|line| line.starts_with("- ")).map(|_| *topic)
        }));
        let cases = ran["skills"][0]["cases"].as_array().unwrap_or_else(|| panic!("{ran}"));
        assert_eq!(cases.len(), topics.len(), "{ran}");
        let failed = topics.into_iter().zip(cases).filter(|(_, case)| case["ok"] != true);
        self.faults.extend(failed.map(|(topic, case)| (topic, format!("{case:#}"))));
    }

    fn call_live(&mut self, project: &Project) {
        let mut expect = |topic, actual: &Value, expected: Value| {
            if *actual != expected {
                self.faults.push((topic, format!("expected {expected}, but got {actual}")));
            }
        };
        let [first, second] = [(); 2].map(|()| call(project, "random", "")["result"].take());
        let is_fresh = first.get(0).unwrap_or(&first) != second.get(0).unwrap_or(&second);
        expect("basics", &json!({"random": is_fresh}), json!({"random": true}));
        expect("basics", &log_of(project, "print")[0]["message"], json!("hello"));

        let called = call(project, "report", "halfway");
        expect("caller", &called["result"], json!([called["call_id"], called["trace_id"]]));
        let logs = json!([{"level": "warn", "message": "halfway"}]);
        expect("caller", &trace(project, &called)[0]["logs"], logs);
        let report =
            json!({"progressToken": 1, "progress": 1.0, "total": 2.0, "message": "halfway"});
        expect("caller", &progress_of(project), report);

        let called = call(project, "bytes", &format!("{}/moved", self.server.url));
        expect("http", &called["result"], json!([0, 255, 10, 128]));
        expect("state", &call(project, "state", "")["result"], json!([{"n": 1}, null, ["a/new"]]));
        let called = call(project, "call", "6 * 7");
        expect("calls", &called["result"], json!({"value": 42}));
        expect("calls", &trace(project, &called)[1]["reason"], json!("to test"));

        let replay = project.cli(["replay", "guest", "--trust", "--json"]).run().json();
        let is_same = replay["replayed"] == 8 && replay["different"] == 0;
        expect("replay", if is_same { &Value::Null } else { &replay }, Value::Null);

        let manifest = project.read("skills/guest/manifest.yaml");
        project.write("skills/guest/manifest.yaml", format!("{manifest}limits: {{timeout: 50ms}}"));
        expect("basics", &call(project, "spin", "")["error"]["kind"], json!("timeout"));
        project.write("skills/guest/manifest.yaml", manifest);
    }
}

fn server() -> Mock {
    let three = Arc::new(Barrier::new(3));
    let meet = move |RawQuery(query): RawQuery| async move {
        three.wait().await;
        query.unwrap_or_default()
    };
    let gzip = async || {
        let mut packed = GzEncoder::new(Vec::new(), Default::default());
        packed.write_all(b"unpacked").unwrap();
        ([("content-encoding", "gzip")], packed.finish().unwrap())
    };
    let router = Router::new()
        .route("/moved", post(async || Redirect::temporary("/echo")))
        .route("/echo", post(async |body: Bytes| body))
        .route("/gzip", get(gzip))
        .route("/meet", get(meet))
        .route("/slow", get(|| tokio::time::sleep(Duration::from_millis(100))))
        .route("/never", get(std::future::pending::<()>));
    Mock::start(router)
}

pub fn fixture(name: &str) -> String {
    fs::read_to_string(repository().join("tests/authoring/guests").join(name)).unwrap()
}

pub fn call(project: &Project, op: &str, text: &str) -> Value {
    let arguments = json!({"op": op, "text": text}).to_string();
    project.cli(["call", "guest", &arguments, "--trust", "--json"]).run().json()
}

pub fn log_of(project: &Project, op: &str) -> Value {
    let called = call(project, op, "hello");
    assert_eq!((&called["ok"], &called["result"]), (&json!(true), &Value::Null), "{called}");
    trace(project, &called)[0]["logs"].take()
}

fn trace(project: &Project, called: &Value) -> Value {
    project.cli(["trace", called["trace_id"].as_str().unwrap(), "--json"]).ok().json()
}

/// The first thing that an MCP client hears. The server has written its journal on return.
fn progress_of(project: &Project) -> Value {
    let mut client = Client::start(project, STATELESS, &[]);
    let arguments = json!({"op": "report", "text": "halfway"});
    let meta = json!({"progressToken": 1});
    client.send("tools/call", json!({"name": "guest", "arguments": arguments, "_meta": meta}));
    let first = client.receive()["params"].take();
    drop(client.child.stdin.take());
    client.child.wait().unwrap();
    first
}
