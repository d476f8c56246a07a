//! The admin commands with `--server`, from a folder that has no store.

use axum::Router;
use serde_json::{Value, json};

use super::{BOT, OPS, Server, with_probe, with_tokens};
use crate::harness::{Mock, Project, Ran, assert_contains};

pub struct Remote {
    pub desk: Project,
    url: String,
}

impl Remote {
    pub fn new(url: &str, token: &str) -> Self {
        let mut desk = Project::new();
        desk.env("SKILLHOST_TOKEN", token);
        Self { desk, url: url.to_owned() }
    }

    #[track_caller]
    pub fn exits(&self, code: i32, command: &str) -> Ran {
        self.desk.cli(command.split(' ').chain(["--json", "--server", &self.url])).exits(code)
    }

    #[track_caller]
    pub fn run(&self, command: &str) -> Value {
        self.exits(0, command).json()
    }
}

#[tokio::test]
async fn a_rollout_is_steered_from_another_machine() {
    let project = with_tokens(with_probe("version: 1.0.0"));
    let server = Server::start(&project);
    let remote = Remote::new(&server.url, OPS);
    remote.desk.probe_in("next", "probe", "version: 2.0.0");
    let call = || server.call("probe", json!({})).token(BOT);

    assert_eq!(remote.run("deploy next --canary 10")["canary"], "2.0.0");
    assert_eq!(remote.run("rollout set probe --percent 50")["percent"], 50);
    let metrics = server.get("/metrics").token(BOT).await.text;
    assert_contains(metrics, r#"skillhost_canary_percent{skill="probe",version="2.0.0"} 50"#);
    assert_eq!(remote.run("rollout rollback probe")["state"], "rolled_back");
    assert_eq!(call().await.ok()["version"], "1.0.0");

    assert_eq!(remote.run("rollout start probe@2.0.0 --percent 5")["percent"], 5);
    assert_eq!(remote.run("rollout promote probe")["stable"], "2.0.0");
    assert_eq!(call().await.ok()["version"], "2.0.0");

    remote.run("disable probe --reason audit");
    call().await.fails(503, "unavailable");
    remote.run("enable probe");
    let status = remote.run("rollout status probe");
    assert_eq!(status["history"][0]["who"], "ops");
    assert_eq!(status, project.cli(["rollout", "status", "probe", "--json"]).ok().json());

    remote.desk.probe_in("next", "probe", "version: 2.0.0\ntags: [changed]");
    assert_contains(remote.exits(1, "deploy next").stderr, "2.0.0");
    remote.run("undeploy probe");
    assert_eq!(call().await.ok()["version"], "1.0.0");
    assert!(!remote.desk.path(".skillhost").exists());
}

#[tokio::test]
async fn the_journal_and_approvals_are_reached_from_another_machine() {
    let project = with_tokens(with_probe("invocation: {approval: required}"));
    let server = Server::start(&project);
    let remote = Remote::new(&format!("{}/#token=pasted", server.url), OPS);
    let call = || server.call("probe", json!({"user": "a&b=c/é"})).token(BOT);

    let refused = call().await.has(403);
    let id = refused["error"]["approval_id"].as_str().unwrap();
    assert_eq!(remote.run("approve")[0]["id"], id);
    remote.run(&format!("approve {id}"));
    let done = call().await.ok();
    call().await.fails(403, "approval_required");

    for (filter, count) in [
        ("--user a&b=c/é --since 1h", 3),
        ("--failed --skill probe", 2),
        ("--limit 1", 1),
        ("--user a", 0),
        ("--user B=C/É --skill ROB --partial", 3),
        ("--error approval_required --version 0.1", 2),
        ("--version 2", 0),
        (&format!("--id {}", done["trace_id"].as_str().unwrap()), 1),
        ("--until 2099-01-01", 3),
        ("--until 1h", 0),
        ("--conversation c", 0),
        ("--since 2099-01-01", 0),
    ] {
        let calls = remote.run(&format!("calls {filter}"));
        assert_eq!(calls.as_array().unwrap().len(), count, "{filter}");
        assert_eq!(calls, project.cli(format!("calls --json {filter}").split(' ')).ok().json());
    }
    let id = done["call_id"].as_str().unwrap();
    assert_eq!(remote.run(&format!("trace {id}"))[0]["call_id"], id);
    assert_contains(remote.exits(1, "trace ../calls?x").stderr, "no call or trace `../calls?x`");
}

#[test]
fn a_wrong_token_or_server_is_named_as_the_cause() {
    let project = with_tokens(Project::new());
    let server = Server::start(&project);
    let foreign = Mock::start(Router::new());
    for (url, token, code, cause) in [
        (&*server.url, "", 2, "SKILLHOST_TOKEN"),
        (&server.url, "wrong", 2, "no such token"),
        (&server.url, BOT, 2, "`admin: true`"),
        (&server.url["http://".len()..], OPS, 2, "starts with http://"),
        (&foreign.url, OPS, 1, "not as skillhost would"),
    ] {
        assert_contains(Remote::new(url, token).exits(code, "calls").stderr, cause);
    }
}
