//! One call, as the journal keeps it and shows it.

use std::borrow::Cow;
use std::time::{Duration, SystemTime};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::sql::{Cell, Cells};
use crate::bundle::Digest;
use crate::call::{Actor, ErrorKind, Failure, Notes, Outcome, OutcomeJson, Stage};
use crate::error::Error;
use crate::services::Recording;

/// Whoever makes one has already masked its sensitive values and scrubbed its secrets.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Record {
    pub call_id: String,
    pub trace_id: String,
    pub parent_call_id: Option<String>,
    pub skill: String,
    pub version: Option<String>,
    pub digest: Option<Digest>,
    pub actor: Actor,
    pub user: Option<String>,
    pub conversation: Option<String>,
    /// The name of the token that let the caller in.
    pub token: Option<String>,
    pub started_at: SystemTime,
    pub duration: Duration,
    pub stage: Option<Stage>,
    pub verified: bool,
    pub arguments: Value,
    /// `None` if the call has begun and not finished.
    pub result: Option<Result<Value, Failure>>,
    pub notes: Notes,
    /// Searches leave it out; `Store::recording` fetches it.
    pub recording: Option<Recording>,
}

impl Record {
    /// The object that `calls --json` prints.
    pub fn to_json(&self) -> Value {
        let unfinished = "The call has not finished: it is still running, or its host was stopped.";
        let unknown = || Err(Failure::new(ErrorKind::OutcomeUnknown, unfinished));
        let outcome = Outcome {
            skill: self.skill.clone(),
            version: self.version.clone(),
            call_id: self.call_id.clone(),
            trace_id: self.trace_id.clone(),
            stage: self.stage,
            duration: self.duration,
            verified: self.verified,
            result: self.result.clone().unwrap_or_else(unknown),
        };
        let mut object = json!(RecordJson {
            outcome: &outcome,
            parent_call_id: self.parent_call_id.as_deref(),
            actor: self.actor,
            user: self.user.as_deref(),
            conversation: self.conversation.as_deref(),
            token: self.token.as_deref(),
            arguments: &self.arguments,
            digest: self.digest,
            started_at: self.started_at,
            notes: &self.notes,
        });
        if let Err(failure) = outcome.result {
            object["error"]["detail"] = failure.detail.into();
        }
        object
    }

    /// The columns of `calls`, in order.
    pub(super) fn into_cells(self) -> Vec<Cell> {
        let error = match &self.result {
            Some(Ok(_)) => None,
            Some(Err(failure)) => Some(failure.kind),
            None => Some(ErrorKind::OutcomeUnknown),
        };
        vec![
            Cell::label(&self.call_id),
            Cell::label(&self.trace_id),
            self.started_at.into(),
            Cell::label(&self.skill),
            self.user.as_deref().map(Cell::label).into(),
            self.conversation.as_deref().map(Cell::label).into(),
            error.map(|kind| kind.to_string()).into(),
            Cell::json(&Body {
                call_id: self.call_id,
                trace_id: self.trace_id,
                parent_call_id: self.parent_call_id,
                skill: self.skill,
                version: self.version,
                digest: self.digest,
                actor: self.actor,
                user: self.user,
                conversation: self.conversation,
                token: self.token,
                duration_us: self.duration.as_micros().try_into().unwrap_or(u64::MAX),
                stage: self.stage,
                verified: self.verified,
                arguments: self.arguments,
                end: self.result.map(|result| match result {
                    Ok(value) => End::Result(value),
                    Err(mut failure) => End::Error { detail: failure.detail.take(), failure },
                }),
                notes: self.notes,
            }),
            self.recording.as_ref().map(Cell::json).into(),
        ]
    }

    /// From `body, started_at`.
    pub(super) fn read(row: &mut Cells) -> Result<Self, Error> {
        let body: Body<Box<RawValue>> = row.json()?;
        Ok(Self {
            call_id: body.call_id,
            trace_id: body.trace_id,
            parent_call_id: body.parent_call_id,
            skill: body.skill,
            version: body.version,
            digest: body.digest,
            actor: body.actor,
            user: body.user,
            conversation: body.conversation,
            token: body.token,
            started_at: row.time()?,
            duration: Duration::from_micros(body.duration_us),
            stage: body.stage,
            verified: body.verified,
            arguments: parse_or_quote(body.arguments.get()),
            result: body.end.map(|end| match end {
                End::Result(value) => Ok(parse_or_quote(value.get())),
                End::Error { failure, detail } => Err(Failure { detail, ..failure }),
            }),
            notes: body.notes,
            recording: None,
        })
    }
}

impl Serialize for Record {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.to_json().serialize(serializer)
    }
}

impl JsonSchema for Record {
    fn schema_name() -> Cow<'static, str> {
        "CallRecord".into()
    }

    fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
        RecordJson::json_schema(generator)
    }
}

/// A call in the journal. Its `error` also has a `detail`, such as a traceback.
#[derive(Serialize, JsonSchema)]
struct RecordJson<'a> {
    #[serde(flatten)]
    #[schemars(with = "OutcomeJson<'a>")]
    outcome: &'a Outcome,
    parent_call_id: Option<&'a str>,
    actor: Actor,
    user: Option<&'a str>,
    conversation: Option<&'a str>,
    token: Option<&'a str>,
    arguments: &'a Value,
    digest: Option<Digest>,
    #[serde(serialize_with = "as_rfc3339")]
    #[schemars(with = "String")]
    started_at: SystemTime,
    #[serde(flatten)]
    notes: &'a Notes,
}

/// The stored form, which later releases must still read. Callers' values are parsed apart from it,
/// so that the levels it adds do not push them past the parser's limit on nesting.
#[derive(Serialize, Deserialize)]
struct Body<V> {
    call_id: String,
    trace_id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    parent_call_id: Option<String>,
    skill: String,
    version: Option<String>,
    digest: Option<Digest>,
    actor: Actor,
    #[serde(skip_serializing_if = "Option::is_none")]
    user: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    conversation: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    token: Option<String>,
    duration_us: u64,
    stage: Option<Stage>,
    verified: bool,
    arguments: V,
    end: Option<End<V>>,
    notes: Notes,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum End<V> {
    Result(V),
    Error { failure: Failure, detail: Option<String> },
}

/// A value that is nested too deeply to parse is shown as text, so that its row can still be read.
pub(super) fn parse_or_quote(json: &str) -> Value {
    serde_json::from_str(json).unwrap_or_else(|_| json.into())
}

pub(super) fn as_rfc3339<S: Serializer>(time: &SystemTime, to: S) -> Result<S::Ok, S::Error> {
    to.collect_str(&humantime::format_rfc3339_micros(*time))
}
