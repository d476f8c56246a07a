//! The way of a call, from the door to the journal.

mod batch;
mod command;
mod idempotency;
mod journal;
mod stages;
mod throttle;

use serde_json::{Value, json};

use crate::harness::{Project, eventually};

/// A manifest's lines for a folder that the probe sees as `/data`.
pub const DATA: &str = "filesystem: [{write: data, as: /data}]";

/// Steps that say that they have started, and then wait until the test lets them end.
pub fn held_open(project: &Project, tag: &str) -> Value {
    project.write("data/.keep", "");
    json!([
        {"op": "write", "path": format!("/data/{tag}.started"), "text": ""},
        {"op": "wait_for", "path": format!("/data/{tag}.go")},
    ])
}

pub async fn started(project: &Project, tag: &str) {
    let mark = project.path(&format!("data/{tag}.started"));
    eventually("the call has started", async || mark.exists()).await;
}

pub fn release(project: &Project, tag: &str) {
    project.write(&format!("data/{tag}.go"), "");
}
