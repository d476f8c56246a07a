//! One `skillhost serve`, as callers and operators use it.

use std::ops::Deref;
use std::process::Command;

use rustix::process::{Pid, Resource, Rlimit, Signal, getrlimit, prlimit};
use serde_json::{Value, json};

use super::{Ask, OPS, Server, Told, message};
use crate::harness::Project;

pub struct Replica {
    server: Server,
    pid: Pid,
}

impl Replica {
    pub fn start(project: &Project) -> Self {
        let serve = project.command(["serve", "--trust", "--json", "--listen", "127.0.0.1:0"]);
        // With SIGXFSZ ignored, a write past the limit on a file's size fails as on a full disk.
        let mut shell = Command::new("sh");
        shell.args(["-c", r#"echo $$ >pid; trap '' XFSZ; exec "$0" "$@""#]);
        shell.arg(serve.get_program()).args(serve.get_args()).current_dir(project.root());
        shell.envs(serve.get_envs().filter_map(|(name, value)| Some((name, value?))));
        let mut server = Server::spawn(shell);
        server.token = Some(OPS.to_owned());
        Self { server, pid: Pid::from_raw(project.read("pid").trim().parse().unwrap()).unwrap() }
    }

    pub async fn kill(&mut self) {
        self.server.signal(Signal::KILL);
        self.server.exited().await;
    }

    pub async fn stop(&mut self) {
        self.server.stop().await;
    }

    #[allow(dead_code, reason = "only the benchmark looks")]
    pub fn resident_mebibytes(&self) -> f64 {
        let pages =
            std::fs::read_to_string(format!("/proc/{}/statm", self.pid.as_raw_pid())).unwrap();
        pages.split(' ').nth(1).unwrap().parse::<f64>().unwrap() / 256.0
    }

    pub(super) fn fill_disk(&self, full: bool) {
        let usual = getrlimit(Resource::Fsize);
        let limit = if full { Rlimit { current: Some(0), ..usual } } else { usual };
        prlimit(Some(self.pid), Resource::Fsize, limit).unwrap();
    }

    /// Gives `None` if no answer comes. Dropping it hangs up.
    pub fn try_call(&self, ask: &Ask) -> impl Future<Output = Option<Told>> + use<> {
        let sent = self.server.call(&ask.skill, ask.body.clone()).token(ask.token).send();
        async { Some(Told(sent.await.ok()?.json().await.ok()?)) }
    }

    pub async fn call(&self, ask: &Ask) -> Told {
        self.try_call(ask).await.expect("the server answers")
    }

    /// Sends `calls` as one message, with the token, user, conversation and key of the first.
    pub fn try_dispatch(&self, calls: &[Ask]) -> impl Future<Output = Option<Vec<Told>>> + use<> {
        let mut path = "/v1/dispatch?format=anthropic".to_owned();
        for (field, value) in calls[0].body.as_object().unwrap() {
            path.extend(value.as_str().map(|value| format!("&{field}={value}")));
        }
        let mut message = message(calls);
        if let Some(secrets) = calls[0].body.get("secrets") {
            message["secrets"] = secrets.clone();
        }
        let sent = self.post(&path, message).token(calls[0].token).send();
        async { Told::by_message(&sent.await.ok()?.json().await.ok()?) }
    }

    pub async fn dispatch(&self, calls: &[Ask]) -> Vec<Told> {
        self.try_dispatch(calls).await.expect("the server answers")
    }

    /// The newest first.
    pub async fn rows(&self) -> Vec<Told> {
        let rows = self.get("/v1/calls?limit=10000").await.ok();
        rows.as_array().unwrap().iter().cloned().map(Told).collect()
    }

    pub async fn row(&self, told: &Told) -> Told {
        let row = self.rows().await.into_iter().find(|row| row["call_id"] == told["call_id"]);
        row.unwrap_or_else(|| panic!("no row for {}", told.0))
    }

    pub async fn pending(&self) -> Vec<Value> {
        serde_json::from_value(self.get("/v1/approvals").await.ok()).unwrap()
    }

    pub async fn approve(&self, told: &Told) -> Value {
        self.post(&format!("/v1/approvals/{}", told.approval()), json!({})).await.ok()
    }

    pub async fn deny(&self, told: &Told, reason: &str) {
        let path = format!("/v1/approvals/{}/deny", told.approval());
        self.post(&path, json!({"reason": reason})).await.ok();
    }

    /// Gives a version in a skill folder this share of the calls. 100 deploys it.
    pub async fn roll_out(&self, skill: &str, version: u32, percent: u8) {
        let version = format!("{version}.0.0");
        let plan = json!({"version": version, "percent": percent, "accept_changes": true});
        self.post(&format!("/v1/rollouts/{skill}/start"), plan).await.ok();
    }

    /// `promote`, `rollback`, `disable` or `enable`.
    pub async fn operate(&self, action: &str, skill: &str) {
        let under = if matches!(action, "disable" | "enable") { "skills" } else { "rollouts" };
        self.post(&format!("/v1/{under}/{skill}/{action}"), json!({})).await.ok();
    }
}

impl Deref for Replica {
    type Target = Server;

    fn deref(&self) -> &Server {
        &self.server
    }
}
