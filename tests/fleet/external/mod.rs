//! Each test starts its own Postgres or registry, on loopback.

mod certificates;
mod connecting;
mod copying;
mod failover;
mod faults;
mod pooling;
mod registry;
mod relay;
mod replicas;
mod sickness;

use futures::future::join_all;
use serde_json::{Value, json};

use super::postgres::{PASSWORD, Postgres};
use crate::harness::{Project, eventually};
use crate::http::Server;

/// Three servers on one database.
struct Fleet {
    replicas: Vec<Server>,
    postgres: Postgres,
    project: Project,
}

impl Fleet {
    /// The replicas start together, on a database that has no tables yet.
    fn start(project: Project) -> Self {
        let postgres = Postgres::start();
        project.config(&format!("state: {}", postgres.url("postgres"))).write("skills/.keep", "");
        let replicas = std::thread::scope(|scope| {
            let starting = [(); 3].map(|()| scope.spawn(|| Server::with(&project, &["--trust"])));
            starting.map(|thread| thread.join().unwrap()).into()
        });
        Self { replicas, postgres, project }
    }

    /// Deploys a version of `probe` from a folder that no replica reads.
    fn deploy(&self, version: &str, steps: Value, flags: &[&str]) {
        let steps = json!({"type": "object", "properties": {"steps": {"default": steps}}});
        self.project.probe_in(
            "draft",
            "probe",
            &format!("version: {version}\nparameters: {steps}"),
        );
        self.project.cli(["deploy", "draft", "--accept-changes"].iter().chain(flags)).ok();
    }

    /// What each replica answers.
    async fn call_each(&self, skill: &str, body: &Value) -> Vec<Value> {
        let replies = self.replicas.iter().map(|it| it.call(skill, body.clone()).into_future());
        join_all(replies).await.iter().map(|reply| reply.has(reply.status)).collect()
    }

    async fn until_all_serve(&self, version: &str, body: &Value) {
        eventually(&format!("every replica serves {version}"), async || {
            self.call_each("probe", body).await.iter().all(|reply| reply["version"] == version)
        })
        .await;
    }

    fn number(&self, sql: &str) -> u64 {
        self.postgres.sql("postgres", sql).parse().unwrap()
    }
}

/// So every test also shows that the password reaches no log.
impl Drop for Fleet {
    fn drop(&mut self) {
        let leaked = self.replicas.iter().any(|replica| replica.stderr().contains(PASSWORD));
        assert!(!leaked || std::thread::panicking(), "the password is in a log");
    }
}

fn with_locking_skills() -> Project {
    let project = Project::new();
    crate::locks::with_writer_and_reader(&project);
    project
}

/// A request that reads a number in the skill's state, waits, and stores it plus one.
fn count() -> Value {
    json!({"arguments": {"key": "a", "steps": [{"op": "count_state", "key": "n", "ms": 5}]}})
}
