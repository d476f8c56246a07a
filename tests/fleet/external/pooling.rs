//! Behind PgBouncer.

use std::fs::File;
use std::net::TcpStream;
use std::process::Child;

use super::connecting::{check, connect};
use super::{count, with_locking_skills};
use crate::fleet::postgres::{PASSWORD, Postgres, free_port};
use crate::harness::{Project, eventually};
use crate::http::Server;

/// Dropping it stops the pooler.
struct Pooler {
    url: String,
    process: Child,
}

impl Pooler {
    async fn start(postgres: &Postgres, settings: &str) -> Self {
        let port = free_port();
        postgres.write("users", &format!("\"admin\" \"{PASSWORD}\""));
        let config = format!(
            "[databases]\n* = host=127.0.0.1 port={}\n[pgbouncer]\nlisten_addr = 127.0.0.1\n\
             listen_port = {port}\nunix_socket_dir =\nauth_file = users\n{settings}\n",
            postgres.port
        );
        postgres.write("pooler.ini", &config);
        let log = File::create(postgres.folder.path().join("pooler.log")).unwrap();
        let process = postgres.command("/usr/sbin/pgbouncer").arg("pooler.ini").stderr(log).spawn();
        let url = format!("postgres://admin:{PASSWORD}@127.0.0.1:{port}/postgres");
        let pooler = Self { url, process: process.expect("PgBouncer is not installed") };
        eventually("it listens", async || TcpStream::connect(("127.0.0.1", port)).is_ok()).await;
        pooler
    }
}

impl Drop for Pooler {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).ok();
    }
}

#[tokio::test]
#[ignore = "external: needs Postgres and PgBouncer"]
async fn a_pooler_that_shares_sessions_is_refused_before_anything_is_written() {
    let (project, postgres) = (Project::new(), Postgres::start());
    for settings in [
        "pool_mode = transaction",
        "pool_mode = transaction\ndefault_pool_size = 1",
        "pool_mode = transaction\nserver_round_robin = 1\nmin_pool_size = 2",
        "pool_mode = statement",
    ] {
        let pooler = Pooler::start(&postgres, settings).await;
        for _ in 0..5 {
            check(connect(&project, &pooler.url), Err("in session mode"));
        }
    }
    assert_eq!(postgres.sql("postgres", "SELECT to_regnamespace('skillhost')"), "");
}

#[tokio::test]
#[ignore = "external: needs Postgres and PgBouncer"]
async fn in_session_mode_a_lock_loses_no_update() {
    let (project, postgres) = (with_locking_skills(), Postgres::start());
    let pooler = Pooler::start(&postgres, "pool_mode = session").await;
    let replicas = [(); 2].map(|()| Server::with(&project, &["--trust", "--state", &pooler.url]));
    let calls = (0..20).map(|n| replicas[n % 2].call("probe", count()).into_future());
    let replies = futures::future::join_all(calls).await;
    let highest = replies.iter().map(|reply| reply.ok()["result"].as_u64()).max();
    assert_eq!(highest, Some(Some(20)));
}
