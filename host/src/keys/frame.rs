//! What a pause keeps of each call in its chain.
//!
//! Requests are only ever compared, so they are kept as digests.

use std::time::Duration;

use semver::Version;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::bundle::Digest;
use crate::call::{Approved, Failure};
use crate::secrets::Scrubber;
use crate::services::{Event, HttpResponse, Refusal, Scope, StateOp, StateReply};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Frame {
    pub skill: String,
    pub version: Version,
    pub digest: Digest,
    /// What the guest was told, and is told again.
    pub call_id: String,
    pub trace_id: String,
    pub seed: Option<[u8; 32]>,
    /// The consent that it spent.
    pub approval: Option<Approved>,
    pub cues: Vec<Cue>,
    /// The request with which it turns live.
    pub refused: Digest,
}

/// One thing that the guest learned.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Cue {
    Http {
        request: Digest,
        /// `wasi:http` lets requests overlap, so they may come in another order.
        overlaps: bool,
        reply: Result<HttpResponse, Refusal>,
    },
    State {
        scope: Scope,
        op: StateOp,
        reply: Result<StateReply, Refusal>,
    },
    Skill {
        request: Digest,
        reply: Result<Value, Failure>,
    },
    WallClock(Duration),
    MonotonicClock(u64),
    Waited,
}

impl Cue {
    pub fn digest(request: &impl Serialize) -> Digest {
        Digest::of(serde_json::json!(request).to_string())
    }

    /// Whether it holds anything that `scrubber` would take out.
    pub fn holds(&self, scrubber: &Scrubber) -> bool {
        let in_json = |mut json: Value| scrubber.value(&mut json);
        match self {
            Self::Http { reply: Ok(HttpResponse { headers, body, .. }), .. } => {
                headers.iter().any(|(_, value)| scrubber.finds(value))
                    || scrubber.finds(&String::from_utf8_lossy(body))
            }
            Self::Http { reply: Err(refusal), .. } => scrubber.finds(&refusal.message),
            Self::State { op, reply, .. } => in_json(serde_json::json!([op, reply])),
            Self::Skill { reply, .. } => in_json(serde_json::json!(reply)),
            Self::WallClock(_) | Self::MonotonicClock(_) | Self::Waited => false,
        }
    }
}

impl From<&Event> for Cue {
    fn from(event: &Event) -> Self {
        match event.clone() {
            Event::Http { request, reply } => {
                Self::Http { request: Self::digest(&request), overlaps: request.overlaps(), reply }
            }
            Event::State { scope, op, reply } => Self::State { scope, op, reply },
            Event::Skill { request, reply } => {
                Self::Skill { request: Self::digest(&request), reply }
            }
            Event::WallClock(time) => Self::WallClock(time),
            Event::MonotonicClock(time) => Self::MonotonicClock(time),
            Event::Waited(_) => Self::Waited,
        }
    }
}
