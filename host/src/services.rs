//! All that a guest can learn from, or do to, the world beyond its files.

use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::call::{self, Actor, Call, Failure, Level, Progress};

/// The sandbox's one way out. A live call, a test's mocks and a replay each implement it.
#[async_trait]
pub(crate) trait Services: Send + Sync {
    async fn http(&self, request: HttpRequest) -> Result<HttpResponse, Refusal>;
    async fn state(&self, scope: Scope, op: StateOp) -> Result<StateReply, Refusal>;
    async fn call_skill(&self, request: SkillRequest) -> Result<Value, Failure>;
    /// Sends a request that no outcome depends on. So it is not recorded, and goes only when live.
    async fn tidy(&self, _: HttpRequest) {}
    /// Hears of a request that it has not answered: the guest may not make it, or gave up on it.
    fn refused(&self, _: Event) {}
    /// How the guest's wait for these overlapping requests is to end.
    fn turn(&self, _under_way: &[&HttpRequest], _patience: Option<Duration>) -> Turn {
        Turn::Any
    }
    /// Hears that the guest's patience ran out before any of its requests ended.
    fn waited(&self, _patience: Duration) {}
    /// Hears that the guest is about to change something in a writable mount.
    fn changing_files(&self) {}
    /// The sandbox bounds how much one call logs.
    fn log(&self, level: Level, message: String);
    fn progress(&self, progress: Progress);
    /// The time since the Unix epoch.
    fn wall_clock(&self) -> Duration;
    /// Nanoseconds since the call began.
    fn monotonic_clock(&self) -> u64;
    /// The source of all of the guest's randomness. The same for every ask within one call.
    fn seed(&self) -> [u8; 32];
}

/// A recorded world answers at once, so it must say who won each race.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Turn {
    /// Whatever comes first.
    Any,
    /// With the request at this place in the list.
    Of(usize),
    /// With no request ended.
    Nobody,
}

/// What the `context` interface tells a guest about its call.
#[derive(Clone, Debug)]
pub(crate) struct Identity {
    pub call_id: String,
    pub trace_id: String,
    pub actor: Actor,
    pub user: Option<String>,
    pub conversation: Option<String>,
}

impl Identity {
    pub fn take_from(call: &mut Call, call_id: String) -> Self {
        Self {
            call_id,
            trace_id: call.trace_id.take().unwrap_or_else(call::new_id),
            actor: call.actor,
            user: call.user.take(),
            conversation: call.conversation.take(),
        }
    }
}

/// A request as the guest made it: secrets are still placeholders.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct HttpRequest {
    pub method: String,
    pub url: String,
    pub headers: Vec<(String, String)>,
    #[serde(with = "as_base64")]
    pub body: Bytes,
    /// `wasi:http` clients follow redirects themselves.
    pub follow_redirects: bool,
    /// It ends in its [`Turn`], so its place in a recording is the same in every replay.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub takes_turns: bool,
}

impl HttpRequest {
    /// Whether it may be recorded in another order each time, as those of `wasi:http` may.
    pub fn overlaps(&self) -> bool {
        !self.follow_redirects && !self.takes_turns
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct HttpResponse {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    #[serde(with = "as_base64")]
    pub body: Bytes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Scope {
    Skill,
    User,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum StateOp {
    Get { key: String },
    Set { key: String, value: String },
    Delete { key: String },
    Swap { key: String, old: Option<String>, new: Option<String> },
    Keys { prefix: String, after: Option<String> },
}

impl StateOp {
    pub fn only_reads(&self) -> bool {
        matches!(
            self,
            Self::Get { .. } | Self::Keys { .. } | Self::Swap { old: None, new: None, .. }
        )
    }
}

/// The length of one page of [`StateOp::Keys`], as the WIT promises it.
pub(crate) const KEYS_PER_PAGE: usize = 1000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum StateReply {
    Value(Option<String>),
    Done,
    Swapped(bool),
    Keys(Vec<String>),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct SkillRequest {
    pub name: String,
    /// JSON text, as the guest wrote it. So is `expected_schema`.
    pub arguments: String,
    pub reason: Option<String>,
    pub expected_schema: Option<String>,
    pub max_depth: Option<u32>,
    pub idempotency_key: Option<String>,
}

/// An error that the guest gets to handle. It does not end the call.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Refusal {
    pub kind: RefusalKind,
    pub message: String,
}

impl Refusal {
    pub fn new(kind: RefusalKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum RefusalKind {
    PermissionDenied,
    InvalidRequest,
    /// Nothing was sent.
    Unreachable,
    /// The request may have arrived, and has no whole answer.
    OutcomeUnknown,
    /// The request may have arrived, and the server fell silent.
    Timeout,
    TooLarge,
    NoUser,
    Unavailable,
}

impl RefusalKind {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::PermissionDenied => "permission_denied",
            Self::InvalidRequest => "invalid_request",
            Self::Unreachable => "unreachable",
            Self::OutcomeUnknown => "outcome_unknown",
            Self::Timeout => "timeout",
            Self::TooLarge => "too_large",
            Self::NoUser => "no_user",
            Self::Unavailable => "unavailable",
        }
    }
}

/// What one call learned through [`Services`], in order. It is stored as JSON.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Recording {
    /// The arguments as they came, if binding changed them. Another version may bind them
    /// differently.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub asked: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seed: Option<[u8; 32]>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub events: Vec<Event>,
    /// How long the guest ran, less its waits for any of these, in microseconds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub own_us: Option<u64>,
    /// Why the call cannot be replayed. There are then no events.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub skipped: Option<String>,
}

impl Recording {
    pub fn skipped(reason: &str) -> Self {
        Self { skipped: Some(reason.to_owned()), ..Self::default() }
    }

    pub fn own_time(&self) -> Option<Duration> {
        self.own_us.map(Duration::from_micros)
    }

    /// All that it holds, as text to search.
    pub fn texts(&self) -> impl Iterator<Item = String> {
        self.asked.iter().map(Value::to_string).chain(self.events.iter().flat_map(|event| {
            let bodies = match event {
                Event::Http { request, reply } => {
                    [Some(&request.body), reply.as_ref().ok().map(|it| &it.body)]
                }
                _ => [None, None],
            };
            let bodies =
                bodies.into_iter().flatten().map(|body| String::from_utf8_lossy(body).into_owned());
            bodies.chain(serde_json::to_string(event).ok())
        }))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Event {
    Http {
        request: HttpRequest,
        reply: Result<HttpResponse, Refusal>,
    },
    State {
        scope: Scope,
        op: StateOp,
        reply: Result<StateReply, Refusal>,
    },
    Skill {
        request: SkillRequest,
        reply: Result<Value, Failure>,
    },
    WallClock(Duration),
    MonotonicClock(u64),
    /// See [`Services::waited`].
    Waited(Duration),
}

impl Event {
    pub fn refusal(&self) -> Option<&Refusal> {
        match self {
            Self::Http { reply, .. } => reply.as_ref().err(),
            Self::State { reply, .. } => reply.as_ref().err(),
            Self::Skill { .. } | Self::WallClock(_) | Self::MonotonicClock(_) | Self::Waited(_) => {
                None
            }
        }
    }
}

/// For `#[serde(with)]` on bytes in JSON.
pub(crate) mod as_base64 {
    use base64::Engine;
    use base64::engine::general_purpose::STANDARD;
    use bytes::Bytes;
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(bytes: &Bytes, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&STANDARD.encode(bytes))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Bytes, D::Error> {
        let text = String::deserialize(deserializer)?;
        STANDARD.decode(text).map(Bytes::from).map_err(serde::de::Error::custom)
    }
}
