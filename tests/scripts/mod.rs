//! An instruction skill's scripts. All but `external` use a runner that takes the probe's steps.

mod doors;
mod external;
mod grant;
mod running;

use serde_json::{Value, json};
use skillhost::{Call, ErrorKind, Host};

use crate::harness::{Expect, Project, assert_contains, script_steps};

const GRANTED: &str = "grants: {tidy: {scripts: true}}";

fn project(config: &str) -> Project {
    let mut project = Project::new();
    project.scripted_in("skills/tidy", "tidy").config(config);
    project
}

fn script(steps: impl IntoIterator<Item = Value>) -> Call {
    Call::new("tidy", script_steps(steps))
}

fn with(mut arguments: Value, key: &str, value: Value) -> Call {
    arguments[key] = value;
    Call::new("tidy", arguments)
}

/// The value of one step.
async fn value_of(host: &Host, step: Value) -> Value {
    let result = host.call(script([step])).await.succeeds();
    result["stdout"].as_str().unwrap().parse().unwrap_or_else(|_| panic!("{result}"))
}
