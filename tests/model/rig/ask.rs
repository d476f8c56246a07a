//! What a caller asks for, and what it is told, in one form for every door.

use std::ops::Deref;

use serde_json::{Value, json};

use super::{BOT, SCRIPT};
use crate::harness::script_steps;

#[derive(Clone, Debug)]
pub struct Ask {
    pub skill: String,
    /// As `POST /v1/skills/{name}/call` takes it.
    pub body: Value,
    pub token: &'static str,
}

/// Has the probe `skill` take these steps.
pub fn ask(skill: &str, steps: impl IntoIterator<Item = Value>) -> Ask {
    let body = match skill.split('@').next() {
        Some(SCRIPT) => json!({"arguments": script_steps(steps)}),
        _ => json!({"arguments": {"steps": Value::from_iter(steps)}}),
    };
    Ask { skill: skill.to_owned(), body, token: BOT }
}

impl Ask {
    pub fn key(self, key: &str) -> Self {
        self.with("idempotency_key", key)
    }

    pub fn user(self, user: &str) -> Self {
        self.with("user", user)
    }

    pub fn with(mut self, field: &str, value: &str) -> Self {
        self.body[field] = value.into();
        self
    }

    pub fn arg(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.body["arguments"][name] = value.into();
        self
    }

    pub fn token(self, token: &'static str) -> Self {
        Self { token, ..self }
    }

    pub fn arguments(&self) -> &Value {
        &self.body["arguments"]
    }

    /// The step by which a parent makes this call, and fails if it fails.
    pub fn nested(&self) -> Value {
        json!({"op": "call", "skill": self.skill, "arguments": self.arguments(), "must": true})
    }
}

/// The step that has an effect: a request to the shop.
pub fn post(path: &str) -> Value {
    json!({"op": "http", "method": "POST", "url": format!("<env:SHOP>/{path}"), "must": true})
}

/// A call's outcome, or its row in the journal.
#[derive(Clone, Debug)]
pub struct Told(pub Value);

impl Told {
    /// From the text that a model gets as a tool's result.
    pub fn by_tool(text: &Value, failed: bool) -> Self {
        let it: Value = text.as_str().unwrap().parse().unwrap();
        Self(match failed {
            false => json!({"ok": true, "result": it}),
            true => json!({"ok": false, "error": {
                "kind": it["error"], "message": it["reason"], "approval_id": it["approval_id"],
            }}),
        })
    }

    /// From the reply to a message in Anthropic's format.
    pub fn by_message(reply: &Value) -> Option<Vec<Self>> {
        let results = reply["content"].as_array()?.iter();
        Some(results.map(|it| Self::by_tool(&it["content"], it["is_error"] == true)).collect())
    }

    /// `ok`, or the error's kind.
    pub fn kind(&self) -> &str {
        if self["ok"] == true { "ok" } else { self["error"]["kind"].as_str().unwrap() }
    }

    pub fn message(&self) -> &str {
        self["error"]["message"].as_str().unwrap_or_default()
    }

    #[track_caller]
    pub fn is(self, kind: &str) -> Self {
        assert_eq!(self.kind(), kind, "{}", self.0);
        self
    }

    #[track_caller]
    pub fn approval(&self) -> &str {
        let id = self["error"]["approval_id"].as_str();
        assert!(id.is_some(), "no approval_id in {}", self.0);
        id.unwrap()
    }
}

impl Deref for Told {
    type Target = Value;

    fn deref(&self) -> &Value {
        &self.0
    }
}

/// A model's message in Anthropic's format. As with a real model, its ids are new each time.
pub fn message(calls: &[Ask]) -> Value {
    let blocks = calls.iter().map(|call| {
        let id = format!("toolu_{}", uuid::Uuid::now_v7().simple());
        json!({"type": "tool_use", "id": id, "name": call.skill, "input": call.arguments()})
    });
    json!({"role": "assistant", "content": Value::from_iter(blocks)})
}
