//! The project in `release-1/`, with a shop to pay and a store of either kind.

use std::sync::Arc;
use std::time::UNIX_EPOCH;

use axum::routing::post;
use parking_lot::Mutex;
use serde_json::Value;

use crate::fleet::postgres::Postgres;
use crate::harness::{Mock, Project};
use crate::released::{Release, handlers};

pub const BOT: &str = "the-token-of-the-bot";
pub const OPS: &str = "the-token-of-the-operator";

/// Past the canary's `min_time`, and well within the day that keys and approvals last.
const AGE_SECONDS: i64 = 3_600;

#[derive(Clone, Copy)]
pub enum Backend {
    Sqlite,
    Postgres,
}

pub struct Site {
    pub project: Project,
    postgres: Option<Postgres>,
    shop: Mock,
    payments: Arc<Mutex<Vec<String>>>,
}

impl Site {
    pub fn new(backend: Backend) -> Self {
        let payments = Arc::<Mutex<Vec<_>>>::default();
        let ledger = payments.clone();
        let pay = async move |payment: String| ledger.lock().push(payment);
        let shop = Mock::start(axum::Router::new().route("/pay", post(pay)));
        let postgres = matches!(backend, Backend::Postgres).then(Postgres::start);
        let state = postgres.as_ref().map_or(".skillhost".to_owned(), |it| it.url("postgres"));

        let mut project = Project::new();
        project.env("SHOP", &shop.url).env("BOT_TOKEN", BOT).env("OPS_TOKEN", OPS);
        project.config(&format!("{}state: {state}", include_str!("release-1/skillhost.yaml")));
        for (name, manifest) in [
            ("probe", include_str!("release-1/skills/probe/manifest.yaml")),
            ("child", include_str!("release-1/skills/child/manifest.yaml")),
            ("other", include_str!("release-1/skills/other/manifest.yaml")),
        ] {
            project.skill(manifest, handlers::probe(name));
        }
        Self { project, postgres, shop, payments }
    }

    /// With the store that release 1 wrote, as if that had been an hour ago.
    pub fn restored(backend: Backend) -> Self {
        let site = Self::new(backend);
        let dump = match backend {
            Backend::Sqlite => include_str!("release-1/sqlite.sql"),
            Backend::Postgres => include_str!("release-1/postgres.sql"),
        };
        let written: i64 = dump.split(' ').nth(1).unwrap().parse().unwrap();
        let dump = dump.replace("<SHOP>", &site.shop.url);
        site.project.write(".skillhost/store.db", "");
        site.execute(&dump.replace("<COMMAND>", &hex::encode(handlers::COMMAND)));

        let shift = UNIX_EPOCH.elapsed().unwrap().as_secs() as i64 - AGE_SECONDS - written;
        for (table, time) in [
            ("approvals", "requested_at"),
            ("calls", "started_at"),
            ("claims", "claimed_at"),
            ("events", "at"),
        ] {
            site.execute(&format!("UPDATE {table} SET {time} = {time} + {}", shift * 1_000_000));
        }
        site.edit_deployment(|document| {
            for time in ["started_at", "phase_started_at"] {
                let seconds = &mut document["canary"][time]["secs_since_epoch"];
                *seconds = (seconds.as_i64().unwrap() + shift).into();
            }
        });
        site
    }

    /// What the shop has been paid since the test began.
    pub fn payments(&self) -> Vec<String> {
        self.payments.lock().clone()
    }

    /// What today's binary prints.
    #[track_caller]
    pub fn json(&self, args: &[&str]) -> Value {
        Release::Today.ok(&self.project, &[args, &["--json"]].concat()).json()
    }

    /// The document of the one skill that is deployed.
    pub fn deployment(&self) -> Value {
        let text = match &self.postgres {
            Some(server) => server.sql("postgres", "SELECT document FROM skillhost.deployments"),
            None => {
                let select = "SELECT document FROM deployments";
                self.sqlite().query_row(select, [], |row| row.get(0)).unwrap()
            }
        };
        serde_json::from_str(&text).unwrap()
    }

    pub fn edit_deployment(&self, edit: impl FnOnce(&mut Value)) {
        let mut document = self.deployment();
        edit(&mut document);
        let quoted = document.to_string().replace('\'', "''");
        self.execute(&format!("UPDATE deployments SET document = '{quoted}'"));
    }

    fn execute(&self, script: &str) {
        let Some(server) = &self.postgres else {
            return self.sqlite().execute_batch(script).unwrap();
        };
        // A dump is too long for a command line.
        let settings = "\\set ON_ERROR_STOP on\nSET search_path = skillhost;\n";
        server.write("script.sql", &format!("{settings}{script}"));
        server.sql("postgres", "\\i script.sql");
    }

    fn sqlite(&self) -> rusqlite::Connection {
        rusqlite::Connection::open(self.project.path(".skillhost/store.db")).unwrap()
    }
}
