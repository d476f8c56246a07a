//! The vendors' own SDKs, and the example agents against a mock of the model.

use std::process::Command;

use axum::routing::post;
use axum::{Json, Router};
use serde_json::{Value, json};

use super::{contents, message, shop};
use crate::harness::{Mock, assert_contains};
use crate::http::Server;
use crate::mcp::external::{node, python, succeed};

#[test]
#[ignore = "external: needs Python with the vendors' SDKs"]
fn the_vendors_sdks_accept_what_we_print() {
    let project = shop();
    project
        .shipped("weather_query")
        .write("skills/notes/SKILL.md", "---\ndescription: Notes.\n---\nHi");
    project.probe_in("pictures/skills/probe", "probe", "returns: content");
    succeed(python(&project, "tests/vendors/sdk_types.py"));
}

/// Runs out of tokens in a refund, asks for an order and a sum, and then answers from their results.
async fn model(Json(request): Json<Value>) -> Json<Value> {
    let names =
        request["tools"].as_array().unwrap().iter().map(|tool| tool["function"]["name"].clone());
    assert_eq!(names.collect::<Value>(), json!(["calculator", "order_status", "refund_order"]));

    let messages = request["messages"].as_array().unwrap();
    let message = match messages.as_slice() {
        [_question] => message(&[("refund_order", r#"{"order_id":"A1001"}"#)]),
        [_question, _cut, refusal] => {
            assert_contains(refusal["content"].as_str().unwrap(), "length");
            message(&[
                ("order_status", r#"{"order_id":"A1002"}"#),
                ("calculator", r#"{"expression":"6*7"}"#),
            ])
        }
        [_question, _cut, _refusal, turn, replies @ ..] => {
            assert_eq!(replies[1]["tool_call_id"], turn["tool_calls"][1]["id"]);
            let results = contents(&replies.into());
            let (status, sum) = (&results[0]["status"], results[1]["value"].as_f64().unwrap());
            json!({"role": "assistant", "content": format!("It is {status}, and {sum}.")})
        }
        _ => panic!("a turn has no results"),
    };
    let reason = if messages.len() == 1 { "length" } else { "stop" };
    let choice = json!({"index": 0, "finish_reason": reason, "message": message});
    Json(
        json!({"id": "1", "object": "chat.completion", "created": 0, "model": "m", "choices": [choice]}),
    )
}

fn assert_answers(mut agent: Command) {
    let model = Mock::start(Router::new().route("/chat/completions", post(model)));
    agent.arg("Where is A1002?").env("OPENAI_BASE_URL", &model.url).env("OPENAI_API_KEY", "none");
    assert_eq!(succeed(agent), "It is \"shipped\", and 42.\n");
}

#[test]
#[ignore = "external: needs Python with `openai`"]
fn the_python_agent_answers_from_its_skills() {
    let project = shop();
    let server = Server::start(&project);
    let mut agent = python(&project, "examples/python/agent.py");
    agent.env("SKILLHOST_URL", &server.url);
    assert_answers(agent);
}

#[test]
#[ignore = "external: needs Node 22 and examples/typescript's packages"]
fn the_typescript_agent_answers_from_its_skills() {
    assert_answers(node(&shop(), "examples/typescript/agent.ts"));
}
