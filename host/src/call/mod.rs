//! What goes into the pipeline, and what comes out.

mod actor;
mod effect;
mod ending;
mod failure;
mod lent;
mod outcome;
#[cfg(feature = "mcp")]
mod traceparent;

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;
use std::time::SystemTime;

use futures::FutureExt;
use futures::future::BoxFuture;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::actor::Actor;
pub(crate) use self::effect::Effect;
pub(crate) use self::ending::{Blame, Ending, Stop};
pub use self::failure::{ErrorKind, Failure};
pub(crate) use self::lent::Lent;
pub use self::outcome::{Outcome, Stage};
pub(crate) use self::outcome::{OutcomeJson, milliseconds};
#[cfg(feature = "mcp")]
pub(crate) use self::traceparent::Traceparent;
use crate::bundle::Digest;

/// A request to run one skill.
///
/// ```
/// # use skillhost::{Actor, Call};
/// let call = Call::new("refund_order", serde_json::json!({"order_id": "A1"}))
///     .actor(Actor::Model)
///     .user("ada")
///     .idempotency_key("ticket-7");
/// ```
#[derive(Clone)]
pub struct Call {
    /// `NAME` or `NAME@VERSION`.
    pub(crate) skill: String,
    pub(crate) arguments: Value,
    /// Why the model may not have finished writing it. Such a call is refused.
    pub(crate) unfinished: Option<String>,
    pub(crate) actor: Actor,
    pub(crate) user: Option<String>,
    pub(crate) conversation: Option<String>,
    pub(crate) trace_id: Option<String>,
    pub(crate) idempotency_key: Option<String>,
    /// Set along with a key that was derived from a whole message's.
    pub(crate) message: Option<Arc<Message>>,
    /// The name of the token that let the caller in.
    pub(crate) token: Option<String>,
    /// A valid W3C `traceparent`, to pass on to outbound requests.
    pub(crate) traceparent: Option<String>,
    /// The text after the name in an explicit request.
    pub(crate) raw_arguments: Option<String>,
    pub(crate) progress: Option<Arc<dyn Fn(Progress) + Send + Sync>>,
    pub(crate) secrets: Lent,
    /// Asked in place of the host's own.
    pub(crate) approver: Option<Approver>,
}

impl Call {
    /// A call by [`Actor::Application`] to `skill`, which is `NAME` or `NAME@VERSION`.
    ///
    /// `arguments` is an object, or a string that holds a model's JSON text as it came.
    pub fn new(skill: impl Into<String>, arguments: Value) -> Self {
        Self {
            skill: skill.into(),
            arguments,
            unfinished: None,
            actor: Actor::Application,
            user: None,
            conversation: None,
            trace_id: None,
            idempotency_key: None,
            message: None,
            token: None,
            traceparent: None,
            raw_arguments: None,
            progress: None,
            secrets: Lent::default(),
            approver: None,
        }
    }

    /// Sets who is asking, which decides what may be asked for.
    #[must_use]
    pub fn actor(mut self, actor: Actor) -> Self {
        self.actor = actor;
        self
    }

    /// Sets the person on whose behalf the call is made.
    #[must_use]
    pub fn user(mut self, user: impl Into<String>) -> Self {
        self.user = Some(user.into());
        self
    }

    /// Sets the conversation. All of its calls stay on one side of a rollout.
    #[must_use]
    pub fn conversation(mut self, conversation: impl Into<String>) -> Self {
        self.conversation = Some(conversation.into());
        self
    }

    /// Puts the call in a trace of yours, in place of a new one.
    #[must_use]
    pub fn trace_id(mut self, trace_id: impl Into<String>) -> Self {
        self.trace_id = Some(trace_id.into());
        self
    }

    /// Makes repeats of this call within 24 hours return its outcome instead of running again.
    #[must_use]
    pub fn idempotency_key(mut self, key: impl Into<String>) -> Self {
        self.idempotency_key = Some(key.into());
        self
    }

    /// Lends the call a secret that is `from: caller` in `skillhost.yaml`, such as its user's token.
    #[must_use]
    pub fn secret(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.secrets.add(name.into(), value.into());
        self
    }

    /// `NAME` or `NAME@VERSION`, however a model wrote it.
    pub(crate) fn target(&self) -> &str {
        unqualified(&self.skill)
    }

    pub(crate) fn name_and_version(&self) -> (&str, Option<&str>) {
        let target = self.target();
        target.split_once('@').map_or((target, None), |(name, version)| (name, Some(version)))
    }
}

/// Without the namespace in which OpenAI's or Google's models are shown their tools. No skill's
/// name has such a separator. Any other prefix may mean another server's tool, and stays.
pub(crate) fn unqualified(name: &str) -> &str {
    match name.split_once(['.', ':', '/']) {
        Some(("functions" | "default_api", name)) => name,
        _ => name,
    }
}

/// The same text however the same arguments were spelled, and whichever version gets them.
pub(crate) fn canonical_arguments(asked: &Value) -> String {
    let parsed = asked.as_str().and_then(crate::json::exact);
    canonical(parsed.as_ref().unwrap_or(asked))
}

/// The same text for equal values, whatever the order of their keys.
pub(crate) fn canonical(value: &Value) -> String {
    let mut value = value.clone();
    value.sort_all_objects();
    value.to_string()
}

/// A model's message that was sent with an idempotency key.
pub(crate) struct Message {
    pub key: String,
    /// Of the names and arguments of its calls, in order.
    pub calls: Digest,
}

/// Leaves out the arguments, which may be sensitive.
impl fmt::Debug for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Call")
            .field("skill", &self.skill)
            .field("actor", &self.actor)
            .finish_non_exhaustive()
    }
}

/// A call that waits for a person's consent.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ApprovalRequest {
    /// The skill's name.
    pub skill: String,
    /// The version that would run.
    pub version: String,
    /// The person on whose behalf it would run.
    pub user: Option<String>,
    /// The arguments that it would get, with sensitive values masked.
    pub arguments: Value,
}

/// Someone who can consent while the call waits.
#[derive(Clone)]
pub(crate) struct Approver {
    /// What the journal calls them.
    pub name: String,
    pub ask: Arc<dyn Fn(ApprovalRequest) -> BoxFuture<'static, Verdict> + Send + Sync>,
}

impl Approver {
    pub fn new<F>(
        name: impl Into<String>,
        ask: impl Fn(ApprovalRequest) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output: Into<Verdict>> + Send + 'static,
    {
        Self {
            name: name.into(),
            ask: Arc::new(move |it| ask(it).map(Into::<Verdict>::into).boxed()),
        }
    }
}

/// What an [`Approver`] says.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Verdict {
    Approved,
    Denied,
    /// The request is left for someone else to answer.
    Open,
}

impl From<bool> for Verdict {
    fn from(is_approved: bool) -> Self {
        if is_approved { Self::Approved } else { Self::Open }
    }
}

/// The consent that let a call run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub(crate) struct Approved {
    /// Null if it was given while the call waited, and no request was filed.
    pub id: Option<String>,
    pub by: String,
    /// Null if a host of release 1 took it.
    pub at: Option<String>,
}

impl Approved {
    pub fn new(id: Option<String>, by: String, at: Option<SystemTime>) -> Self {
        Self { id, by, at: at.map(|at| humantime::format_rfc3339_millis(at).to_string()) }
    }
}

/// How far a running handler says it has come.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Progress {
    pub done: f64,
    pub total: Option<f64>,
    pub message: Option<String>,
}

/// The rollout that a call had a part in.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub(crate) struct Place {
    pub id: String,
    /// The canary's share at the time.
    pub percent: u8,
}

/// An HTTP request, as a trace shows it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub(crate) struct Exchange {
    pub method: String,
    /// Without its query. It is masked if the call handled masked values.
    pub url: String,
    /// Null if no answer came.
    pub status: Option<u16>,
    /// Null if the call ended first.
    pub duration_ms: Option<f64>,
}

/// What the journal keeps about a call besides its outcome.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(default)]
pub(crate) struct Notes {
    /// The policy rule that let the call in, or kept it out.
    pub rule: Option<Cow<'static, str>>,
    pub adapter: Option<Cow<'static, str>>,
    /// Why the calling skill made this call.
    pub reason: Option<String>,
    /// `stable` or `canary`, during a rollout.
    pub arm: Option<Cow<'static, str>>,
    pub rollout: Option<Place>,
    /// Its first HTTP requests, in the order in which they were made.
    pub requests: Vec<Exchange>,
    pub repairs: Vec<String>,
    /// What was granted, approved and denied, a line each.
    pub permissions: Vec<String>,
    pub lock_wait_ms: Option<f64>,
    /// The call whose stored outcome was returned for the idempotency key.
    pub repeat_of: Option<String>,
    /// The paused call that this one went on with.
    pub resume_of: Option<String>,
    pub approval: Option<Approved>,
    /// Null while it runs, and in the rows of release 1.
    pub effect: Option<Effect>,
    /// How long it may run. Only the row of a call that is running has it.
    #[serde(skip_serializing)]
    #[schemars(skip)]
    pub timeout_ms: Option<u64>,
    pub logs: Vec<LogLine>,
    /// The caller's, for observers. It is not stored.
    #[serde(skip)]
    pub traceparent: Option<String>,
}

impl Notes {
    /// Starts a line of `permissions` that quotes what a guest asked for.
    pub const DENIED: &str = "denied: ";
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub(crate) struct LogLine {
    pub level: Level,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Level {
    Debug,
    Info,
    Warn,
    Error,
    Stdout,
    Stderr,
}

/// A new call, trace or approval id: 32 hex digits, as W3C trace ids are. Ids grow with time, so
/// the journal's index only ever gains at its end.
pub(crate) fn new_id() -> String {
    uuid::Uuid::now_v7().simple().encode_lower(&mut uuid::Uuid::encode_buffer()).to_owned()
}

/// Declares an enum whose variants have one fixed spelling in JSON, flags and messages.
macro_rules! words {
    ($(#[$meta:meta])* pub enum $name:ident { $($(#[$doc:meta])* $variant:ident = $word:literal,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[non_exhaustive]
        pub enum $name {
            $($(#[$doc])* #[serde(rename = $word)] $variant,)*
        }

        impl $name {
            pub(crate) const ALL: &[Self] = &[$(Self::$variant),*];

            /// The spelling used in JSON.
            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $word,)*
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl std::str::FromStr for $name {
            type Err = crate::Error;

            fn from_str(word: &str) -> Result<Self, Self::Err> {
                let found = Self::ALL.iter().find(|it| it.as_str().eq_ignore_ascii_case(word));
                found.copied().ok_or_else(|| {
                    crate::Error::Invalid(format!("`{word}` is not one of {}", [$($word),*].join(", ")))
                })
            }
        }
    };
}
use words;
