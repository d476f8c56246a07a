//! What skillhost adds to a request to a service on loopback.

use anyhow::{Result, ensure};
use axum::{Json, Router};
use serde_json::{Value, json};
use tokio::net::TcpListener;

use crate::calls::Embedded;
use crate::measure::{contender, race};
use crate::project::{PARAMETERS, Project, RETURNS, VOWELS, arguments};

pub fn run() -> Result<()> {
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
    let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0"))?;
    let url = format!("http://{}", listener.local_addr()?);
    let count = async |Json(asked): Json<Value>| {
        let text = asked["text"].as_str().unwrap_or_default();
        Json(json!({"count": text.matches(['a', 'e', 'i', 'o', 'u']).count()}))
    };
    runtime.spawn(axum::serve(listener, Router::new().fallback(count)).into_future());

    let project = Project::new()?;
    let remote = format!("handler: {{http: '{url}'}}\npermissions: {{network: ['{url}']}}");
    project.write(
        "skills/remote/manifest.yaml",
        format!("name: remote\ndescription: Counts.\n{PARAMETERS}\n{RETURNS}\n{remote}"),
    )?;
    // It is on record before it runs and again before it answers, as a remote call is.
    project.probe("probe", "permissions: {filesystem: [{write: out}]}")?;
    project.write(
        "skillhost.yaml",
        json!({"grants": {"*": {"filesystem": [{"write": "out"}], "network": [url]}}}).to_string(),
    )?;
    let embedded = Embedded::start(&project)?;
    embedded.count("remote")?;

    let (client, caller) = (
        reqwest::Client::builder().no_proxy().tls_certs_only([]).build()?,
        tokio::runtime::Runtime::new()?,
    );
    let direct = || {
        let reply: Value = caller
            .block_on(async { client.post(&url).json(&arguments()).send().await?.json().await })?;
        ensure!(reply["count"] == VOWELS);
        Ok(())
    };
    let effect = json!({"steps": [{"op": "remove", "path": "out/absent"}]});
    let contenders = vec![
        contender("A direct request", direct),
        contender("A guest's call with an effect, for its durable record", || {
            embedded.call("probe", effect.clone()).map(drop)
        }),
        embedded.counter("A remote call", "remote"),
    ];
    race("To a service on loopback", contenders)?;
    embedded.stop()
}
