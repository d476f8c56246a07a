//! Runs the tests in `browser/`.

use std::process::Command;
use std::sync::Arc;

use axum::routing::{get, post};
use axum::{Json, Router};
use parking_lot::Mutex;
use serde_json::Value;

use crate::fleet::postgres::Postgres;
use crate::harness::{Mock, Project, repository};
use crate::http::Server;

/// Runs the files in turn, in one browser, against a server for `project` that has a webhook.
pub fn browse(project: &Project, postgres: Option<Postgres>, files: &[&str]) {
    let state = postgres.as_ref().map(|it| format!("state: {}", it.url("postgres")));
    let postgres = Arc::new(Mutex::new(postgres));
    let backstage = backstage(&postgres);
    project.config(&format!(
        "{}\nwebhook: {}/webhook\n{}",
        project.read("skillhost.yaml"),
        backstage.url,
        state.unwrap_or_default()
    ));
    let server = Server::start(project);
    let imports = String::from_iter(files.iter().map(|file| format!("import './{file}';")));
    let ran = Command::new("node")
        .args(["--test-reporter=spec", "--input-type=module", "--eval", &imports])
        .current_dir(repository().join("tests/http/browser"))
        .env("CONSOLE_URL", &server.url)
        .env("CONSOLE_TOKEN", server.token.as_ref().unwrap())
        .env("CONSOLE_BACKSTAGE", &backstage.url)
        .output()
        .unwrap();
    let output = [ran.stdout, ran.stderr].concat();
    assert!(ran.status.success(), "{}", String::from_utf8_lossy(&output));
}

/// What a browser test can reach besides the server: the webhook, and a switch for Postgres.
fn backstage(postgres: &Arc<Mutex<Option<Postgres>>>) -> Mock {
    let heard = Arc::<Mutex<Vec<Value>>>::default();
    let kept = heard.clone();
    let webhook = get(async move || Json(heard.lock().clone()))
        .post(async move |Json(event): Json<Value>| kept.lock().push(event));
    let switch = |turn: fn(&mut Postgres)| {
        let postgres = Arc::downgrade(postgres);
        post(async move || postgres.upgrade().unwrap().lock().iter_mut().for_each(turn))
    };
    Mock::start(
        Router::new()
            .route("/webhook", webhook)
            .route("/store/stop", switch(Postgres::crash))
            .route("/store/start", switch(Postgres::resume)),
    )
}
