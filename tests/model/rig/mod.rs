//! Probes, a shop that they can pay, and servers on one store: what the model and the tests of
//! pairs both stand on.

mod ask;
mod replica;
mod shop;

use std::ops::Deref;

use serde_json::json;

pub use self::ask::{Ask, Told, ask, message, post};
pub use self::replica::Replica;
pub use self::shop::{Shop, Visit};
use super::{Postgres, Server};
use crate::harness::{Project, eventually};

pub const BOT: &str = "the-token-of-the-bot";
pub const RIVAL: &str = "the-token-of-another-bot";
pub const OPS: &str = "the-token-of-the-operator";

/// The skill of this name is instructions with a script, in place of a probe.
pub const SCRIPT: &str = "script";
/// The skill of this name is granted the shop, and the secret `LENT` from its caller.
pub const SERVICE: &str = "service";

/// Lines for a manifest.
pub const GATED: &str = "invocation: {approval: required}\n";
pub const LOCKED: &str = "resources: ['order:{order}']\n";
pub const CARD: &str = "parameters: {properties: {card: {x-sensitive: true}, order: {}}}\n";

#[derive(Clone, Copy, Debug)]
pub enum Store {
    Sqlite,
    Postgres,
}

/// It stands for its first replica.
pub struct Rig {
    pub replicas: Vec<Replica>,
    pub postgres: Option<Postgres>,
    pub project: Project,
    pub shop: Shop,
}

impl Rig {
    /// One server on SQLite.
    pub fn new(skills: &[(&str, &str)]) -> Self {
        Self::idle(Store::Sqlite, skills).serve()
    }

    /// Each skill is `NAME` or `NAME@MAJOR`, and more of its manifest. Unless that says otherwise,
    /// it may use the shop and state, and call the skills that follow it.
    pub fn idle(store: Store, skills: &[(&str, &str)]) -> Self {
        let (mut project, shop) = (Project::new(), Shop::start());
        project.env("SHOP", shop.url()).env("BOT", BOT).env("RIVAL", RIVAL).env("OPS", OPS);
        let split = |skill| str::split_once(skill, '@').unwrap_or((skill, "1"));
        for (index, (skill, rest)) in skills.iter().enumerate() {
            let (name, version) = split(skill);
            let mut below: Vec<_> = skills[index..].iter().map(|it| split(it.0).0).collect();
            below.dedup();
            let permissions = json!({
                "network": [shop.url()], "environment": ["SHOP"], "state": true, "skills": below[1..],
            });
            let mut manifest = format!("version: {version}.0.0\n{rest}\n");
            for (key, usual) in
                [("permissions:", permissions), ("limits:", json!({"timeout": "60s"}))]
            {
                if !rest.contains(key) {
                    manifest += &format!("{key} {usual}\n");
                }
            }
            let folder = format!("skills/{name}-{version}");
            if name == SCRIPT {
                project
                    .scripted_in(&folder, name)
                    .write(&format!("{folder}/manifest.yaml"), manifest);
            } else {
                project.probe_in(&folder, name, &manifest);
            }
        }
        let postgres = matches!(store, Store::Postgres).then(Postgres::start);
        let rig = Self { replicas: Vec::new(), postgres, project, shop };
        rig.configure("");
        rig
    }

    /// What `state` is in the configuration.
    pub fn state(&self) -> String {
        let folder = self.project.path(".skillhost").display().to_string();
        self.postgres.as_ref().map_or(folder, |postgres| postgres.url("postgres"))
    }

    /// Writes skillhost.yaml. `more` follows its list of tokens.
    pub fn configure(&self, more: &str) {
        let state = json!(self.state());
        let (mut grants, shop) = (String::new(), self.shop.url());
        if self.project.path("runners").exists() {
            grants += "grants:\n  script: {scripts: true}\n";
        }
        // Only a walk has it, and that has scripts too.
        if self.project.path("skills/service-1").exists() {
            let grant = json!({"network": [shop], "secrets": [{"name": "LENT", "for": [shop]}]});
            grants += &format!("  service: {grant}\nsecrets: {{LENT: {{from: caller}}}}");
        }
        self.project.config(&format!(
            "state: {state}
{grants}
tokens:
  - {{name: bot, env: BOT, actors: [application, model]}}
  - {{name: rival, env: RIVAL, actors: [application]}}
  - {{name: ops, env: OPS, admin: true}}
{more}"
        ));
    }

    /// Adds a replica.
    pub fn serve(mut self) -> Self {
        self.replicas.push(Replica::start(&self.project));
        self
    }

    /// `kill -9`, and a new process in its place.
    pub async fn crash(&mut self, replica: usize) {
        self.replicas[replica].kill().await;
        self.replicas[replica] = Replica::start(&self.project);
    }

    /// Stops Postgres, or fills SQLite's disk.
    pub fn break_store(&mut self) {
        match &mut self.postgres {
            Some(postgres) => postgres.crash(),
            None => self.replicas.iter().for_each(|replica| replica.fill_disk(true)),
        }
    }

    /// Returns once every replica has noticed, which a keyed call of `probe` shows.
    pub async fn mend_store(&mut self) {
        match &mut self.postgres {
            Some(postgres) => postgres.resume(),
            None => self.replicas.iter().for_each(|replica| replica.fill_disk(false)),
        }
        for replica in &self.replicas {
            eventually("the replica has its store back", async || {
                let keyed = ask("probe", []).key(&uuid::Uuid::now_v7().to_string());
                let told = replica.call(&keyed).await;
                told.kind() != "unavailable" || told.message().contains("disabled")
            })
            .await;
        }
    }

    /// The prompts and skills that `skillhost examples` prints.
    pub fn captured(&self) -> Vec<(String, String)> {
        let pair = |line| {
            let pair: serde_json::Value = serde_json::from_str(line).unwrap();
            ["prompt", "expected"].map(|key| pair[key].as_str().unwrap().to_owned()).into()
        };
        let lines = self.project.cli(["examples"]).ok().stdout;
        lines.lines().map(pair).collect()
    }

    /// Whether `text` is in any file of the store, its write-ahead log included, or a server's log.
    pub fn leaks(&self, text: &str) -> bool {
        let stored = match &self.postgres {
            None => self.project.path(".skillhost"),
            Some(postgres) => postgres.folder.path().to_owned(),
        };
        // Files come and go under a running server.
        let files = walkdir::WalkDir::new(stored).into_iter().flatten();
        let logs = self.replicas.iter().map(|replica| replica.stderr().into_bytes());
        let mut all = files.filter_map(|file| std::fs::read(file.path()).ok()).chain(logs);
        all.any(|bytes| memchr::memmem::find(&bytes, text.as_bytes()).is_some())
    }
}

impl Deref for Rig {
    type Target = Replica;

    fn deref(&self) -> &Replica {
        &self.replicas[0]
    }
}
