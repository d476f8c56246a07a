//! The probe in the `skill` world. Its steps are listed in `steps/src/lib.rs`.

use serde_json::{Value, json};
use skillhost::skill::{context, http, skills, state, types};
use steps::{Step, Stop};

wit_bindgen::generate!({ path: "../../../wit", world: "skill" });

/// Tests overwrite these bytes in the built file with a name, padded with spaces.
static NAME: [u8; 64] = *b"PROBE_NAME_MARKER_______________________________________________";

struct Probe;
export!(Probe);

impl Guest for Probe {
    fn name() -> String {
        String::from_utf8_lossy(std::hint::black_box(&NAME)).trim_end().to_owned()
    }

    fn run(arguments: String) -> Result<String, Failure> {
        steps::run(&arguments, |step| {
            perform(step).map_err(|types::Error { kind, message }| Stop::Refused { kind, message })
        })
        .map_err(|stop| match stop {
            Stop::User(message) => Failure::User(message),
            Stop::Internal(message) | Stop::Raw(message) | Stop::Refused { message, .. } => {
                Failure::Internal(message)
            }
        })
    }
}

fn perform(step: &Step) -> Result<Value, types::Error> {
    let key = step.text("key");
    let scope = if step.text("scope") == "user" { state::Scope::User } else { state::Scope::Skill };
    Ok(match step.text("op") {
        "http" => {
            let response = http::send(&http::Request {
                method: step.optional("method").unwrap_or("GET").into(),
                url: step.text("url").into(),
                headers: step.headers(),
                body: step.content("body"),
            })?;
            steps::response(response.status, response.headers, &response.body)
        }
        "log" => {
            let level = match step.text("level") {
                "debug" => context::Level::Debug,
                "warn" => context::Level::Warn,
                "error" => context::Level::Error,
                _ => context::Level::Info,
            };
            context::log(level, step.text("message"));
            Value::Null
        }
        "progress" => {
            let done = step.0["done"].as_f64().unwrap_or_default();
            context::progress(done, step.0["total"].as_f64(), step.optional("message"));
            Value::Null
        }
        "context" => json!({
            "call_id": context::call_id(),
            "trace_id": context::trace_id(),
            "actor": context::actor(),
            "user": context::user(),
            "conversation": context::conversation(),
        }),
        "state_get" => state::get(scope, key)?.into(),
        "state_set" => {
            state::set(scope, key, &String::from_utf8_lossy(&step.content("value")))?.into()
        }
        "state_delete" => state::delete(scope, key)?.into(),
        "state_swap" => state::swap(scope, key, step.optional("old"), step.optional("new"))?.into(),
        "state_keys" => state::keys(scope, step.text("prefix"), step.optional("after"))?.into(),
        "count_state" => {
            let count: u64 = state::get(scope, key)?.and_then(|n| n.parse().ok()).unwrap_or(0);
            step.sleep();
            state::set(scope, key, &(count + 1).to_string())?;
            (count + 1).into()
        }
        "call" => call(step)?,
        op => panic!("no step is called {op:?}"),
    })
}

fn call(step: &Step) -> Result<Value, types::Error> {
    let arguments = step.0.get("arguments").map_or("{}".into(), Value::to_string);
    let request = skills::Request::new(step.text("skill"), &arguments);
    if let Some(reason) = step.optional("reason") {
        request.set_reason(reason);
    }
    if let Some(schema) = step.0.get("expected_schema") {
        request.set_expected_schema(&schema.to_string());
    }
    if let Some(depth) = step.number("max_depth") {
        request.set_max_depth(depth as u32);
    }
    if let Some(key) = step.optional("idempotency_key") {
        request.set_idempotency_key(key);
    }
    Ok(serde_json::from_str(&request.send()?).expect("a result is JSON"))
}
