//! Versions, canaries, hot swap, replay and what survives a killed host.

mod canary;
mod crash;
mod deploy;
mod earning;
mod example;
mod gate;
mod grants;
mod idempotency;
mod replay;
mod scores;
mod shadow;
mod swap;
mod watch;
mod webhook;

use std::sync::Arc;

use axum::body::Bytes;
use parking_lot::Mutex;
use serde_json::{Value, json};
use skillhost::{Attribution, Call, Host, RolloutPlan, RolloutStatus};

use crate::harness::{Expect, Mock, Project, Ran};

const NAME: &str = "probe";

/// Versions of one probe, which differ in the steps that they take by default.
trait Versions {
    /// Writes a version into `folder`. `rest` is more of its manifest.
    fn version_in(&self, folder: &str, version: u32, steps: Value, rest: &str) -> &Self;

    /// Writes `skills/vN`, which answers with its number.
    fn good(&self, version: u32) -> &Self {
        self.version_in(&format!("skills/v{version}"), version, answer(version), "")
    }

    /// Writes `skills/vN`, which always fails.
    fn broken(&self, version: u32) -> &Self {
        let steps = json!([{"op": "internal", "message": "broken"}]);
        self.version_in(&format!("skills/v{version}"), version, steps, "")
    }

    /// Runs a command whose arguments hold no space, which must exit with `code`.
    fn exec(&self, command: &str, code: i32) -> Ran;

    fn status(&self) -> Value {
        self.exec("rollout status probe --json", 0).json()
    }

    /// The result of one call from the command line.
    fn answer(&self) -> Value {
        self.exec("call probe --json", 0).json()["result"].take()
    }
}

impl Versions for Project {
    fn version_in(&self, folder: &str, version: u32, steps: Value, rest: &str) -> &Self {
        let parameters = json!({"type": "object", "properties": {"steps": {"default": steps}}});
        self.probe_in(
            folder,
            NAME,
            &format!("version: {version}\nparameters: {parameters}\n{rest}"),
        )
    }

    #[track_caller]
    fn exec(&self, command: &str, code: i32) -> Ran {
        self.cli(command.split(' ')).exits(code)
    }
}

/// Steps that answer with `version`, or fail if the argument `fail` is true.
fn answer(version: u32) -> Value {
    json!([{"op": "fail", "message": "as asked", "if": "fail"}, {"op": "echo", "value": version}])
}

fn call() -> Call {
    Call::new(NAME, json!({}))
}

async fn answer_of(host: &Host) -> Value {
    host.call(call()).await.succeeds()
}

fn ada() -> Attribution {
    Attribution::new("ada")
}

async fn start(host: &Host, version: u32, plan: RolloutPlan) -> RolloutStatus {
    host.start_rollout(&format!("{NAME}@{version}"), plan, ada()).await.unwrap()
}

/// The named fields of `object`, to compare all at once.
fn fields<const N: usize>(object: &Value, keys: [&str; N]) -> Value {
    keys.iter().map(|key| object[key].clone()).collect()
}

/// A server that keeps the body of each request, and answers with how many it has had.
struct Inbox {
    mock: Mock,
    bodies: Arc<Mutex<Vec<String>>>,
}

impl Inbox {
    fn start() -> Self {
        let bodies = Arc::<Mutex<Vec<String>>>::default();
        let kept = bodies.clone();
        let router = axum::Router::new().fallback(async move |body: Bytes| {
            let mut kept = kept.lock();
            kept.push(String::from_utf8_lossy(&body).into_owned());
            kept.len().to_string()
        });
        Self { mock: Mock::start(router), bodies }
    }

    fn bodies(&self) -> Vec<String> {
        self.bodies.lock().clone()
    }

    /// The manifest's lines that let a skill reach it.
    fn permission(&self) -> String {
        format!("permissions: {{network: ['{}']}}\n", self.mock.url)
    }

    fn post(&self, body: &str) -> Value {
        json!({"op": "http", "method": "POST", "url": self.mock.url, "body": body, "must": true})
    }
}
