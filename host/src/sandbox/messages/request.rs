//! What a module can ask for. Keys may be added to these, and none may change.

use bytes::Bytes;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::call;
use crate::services::{HttpRequest, Refusal, RefusalKind, Scope, SkillRequest};
use crate::text::truncate;

/// Room for the largest arguments or state values, however they are escaped. It is parsed without
/// a pause, and its headers take several times as much room afterwards.
const MAX_JSON_BYTES: usize = 16 << 20;
/// serde quotes what it did not expect.
const MAX_FAULT_BYTES: usize = 500;

#[derive(Deserialize)]
#[serde(rename_all = "lowercase", deny_unknown_fields)]
pub(super) enum Request {
    Context {},
    Log {
        level: Level,
        message: String,
    },
    Progress {
        done: f64,
        total: Option<f64>,
        message: Option<String>,
    },
    Http(Head),
    #[serde(rename = "http.start")]
    HttpStart(Head),
    #[serde(rename = "http.next")]
    HttpNext {
        patience_ns: Option<u64>,
    },
    #[serde(rename = "http.cancel")]
    HttpCancel {
        number: u32,
    },
    #[serde(rename = "state.get")]
    Get {
        scope: Scope,
        key: String,
    },
    #[serde(rename = "state.set")]
    Set {
        scope: Scope,
        key: String,
        value: String,
    },
    #[serde(rename = "state.delete")]
    Delete {
        scope: Scope,
        key: String,
    },
    #[serde(rename = "state.swap")]
    Swap {
        scope: Scope,
        key: String,
        old: Option<String>,
        new: Option<String>,
    },
    #[serde(rename = "state.keys")]
    Keys {
        scope: Scope,
        prefix: Option<String>,
        after: Option<String>,
    },
    Call(Call),
}

impl Request {
    pub fn parse(json: &[u8], body: &[u8]) -> Result<Self, Refusal> {
        let invalid = |fault: &str| Refusal::new(RefusalKind::InvalidRequest, fault);
        if json.len() > MAX_JSON_BYTES {
            let message =
                format!("a request may have at most {} MiB of JSON", MAX_JSON_BYTES >> 20);
            return Err(Refusal::new(RefusalKind::TooLarge, message));
        }
        let request = serde_json::from_slice(json).map_err(|error| {
            invalid(truncate(&format!("the request is malformed: {error}"), MAX_FAULT_BYTES))
        })?;
        if !body.is_empty() && !matches!(request, Self::Http(_) | Self::HttpStart(_)) {
            return Err(invalid("only `http` and `http.start` take a body"));
        }
        Ok(request)
    }
}

/// A guest's log cannot pass for one of its streams.
#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Level {
    Debug,
    Info,
    Warn,
    Error,
}

impl From<Level> for call::Level {
    fn from(level: Level) -> Self {
        match level {
            Level::Debug => Self::Debug,
            Level::Info => Self::Info,
            Level::Warn => Self::Warn,
            Level::Error => Self::Error,
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with `method` and `url`")]
pub(super) struct Head {
    method: String,
    url: String,
    headers: Option<Vec<(String, String)>>,
    follow_redirects: Option<bool>,
}

impl Head {
    pub fn with_body(self, body: Bytes) -> HttpRequest {
        HttpRequest {
            method: self.method,
            url: self.url,
            headers: self.headers.unwrap_or_default(),
            body,
            follow_redirects: self.follow_redirects.unwrap_or(true),
            takes_turns: false,
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with `name` and `arguments`")]
pub(super) struct Call {
    name: String,
    arguments: Box<RawValue>,
    reason: Option<String>,
    expected_schema: Option<Box<RawValue>>,
    max_depth: Option<u32>,
    idempotency_key: Option<String>,
}

impl From<Call> for SkillRequest {
    fn from(call: Call) -> Self {
        Self {
            name: call.name,
            arguments: call.arguments.get().to_owned(),
            reason: call.reason,
            expected_schema: call.expected_schema.map(|schema| schema.get().to_owned()),
            max_depth: call.max_depth,
            idempotency_key: call.idempotency_key,
        }
    }
}
