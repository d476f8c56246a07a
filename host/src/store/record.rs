//! One call, as the journal keeps it and shows it.

use std::borrow::Cow;
use std::time::{Duration, SystemTime};

use schemars::JsonSchema;
use serde::ser::SerializeMap;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::bulk::Bulk;
use super::forget;
use super::sql::{self, Cells};
use crate::bundle::Digest;
use crate::call::{Actor, ErrorKind, Failure, Notes, Outcome, OutcomeJson, Stage};
use crate::error::Error;
use crate::services::Recording;

/// For a call's last row to be written, once its time is up.
const LAST_WRITE: Duration = Duration::from_secs(5);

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
    /// As in [`OnBehalf`](super::OnBehalf). It is not stored.
    pub since: SystemTime,
    pub duration: Duration,
    pub stage: Option<Stage>,
    pub verified: bool,
    /// The result is a list of content blocks.
    pub content: bool,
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
            content: self.content,
            result: self.result.clone().unwrap_or_else(unknown),
        };
        let mut object = json!(RecordJson {
            outcome: &outcome,
            running: self.is_running().then_some(true),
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

    /// Whether it has begun, and may yet finish.
    pub fn is_running(&self) -> bool {
        self.result.is_none() && self.notes.timeout_ms.is_some()
    }

    /// No call outlasts its timeout, so one that is unfinished by then has lost its host.
    pub(super) fn expire(&mut self, now: SystemTime) {
        let age = now.duration_since(self.started_at).unwrap_or_default();
        let run_time = age.saturating_sub(self.duration + LAST_WRITE);
        self.notes.timeout_ms.take_if(|timeout| run_time > Duration::from_millis(*timeout));
    }

    /// A copy without what may be large: its values, notes and recording.
    pub fn bare(&self) -> Self {
        Self {
            call_id: self.call_id.clone(),
            trace_id: self.trace_id.clone(),
            parent_call_id: self.parent_call_id.clone(),
            skill: self.skill.clone(),
            version: self.version.clone(),
            user: self.user.clone(),
            conversation: self.conversation.clone(),
            token: self.token.clone(),
            arguments: Value::Null,
            result: None,
            notes: Notes::default(),
            recording: None,
            ..*self
        }
    }

    /// A bare copy that still says where the call stood in a rollout, and which call it repeats.
    pub fn outline(self) -> Self {
        let bare = self.bare();
        let Notes { arm, rollout, repeat_of, .. } = self.notes;
        Self { notes: Notes { arm, rollout, repeat_of, ..Notes::default() }, ..bare }
    }

    /// What writes it to `calls`, in place of any earlier record of the same call.
    pub fn to_row(&self) -> Bulk {
        let error = match &self.result {
            Some(Ok(_)) => None,
            Some(Err(failure)) => Some(failure.kind),
            None => Some(ErrorKind::OutcomeUnknown),
        };
        let mut row = Bulk::new();
        row.push_label(Some(&self.call_id));
        row.push_label(Some(&self.trace_id));
        row.push_integer(sql::micros(self.started_at));
        row.push_label(Some(&self.skill));
        row.push_label(self.user.as_deref());
        row.push_label(self.conversation.as_deref());
        row.push_label(error.map(ErrorKind::as_str));
        row.push_json(Some(&self.body()));
        row.push_json(self.recording.as_ref());
        row.owners
            .extend(self.user.iter().map(|it| (0, forget::alias(it), sql::micros(self.since))));
        row
    }

    fn body(&self) -> Body<&str, &Value, Cow<'_, Failure>, BriefNotes<'_>> {
        fn unless_label(name: &str) -> Option<&str> {
            (sql::label(name) != name).then_some(name)
        }
        Body {
            call_id: unless_label(&self.call_id),
            trace_id: unless_label(&self.trace_id),
            parent_call_id: self.parent_call_id.as_deref(),
            skill: unless_label(&self.skill),
            version: self.version.as_deref(),
            digest: self.digest,
            actor: self.actor,
            user: self.user.as_deref(),
            conversation: self.conversation.as_deref(),
            token: self.token.as_deref(),
            duration_us: self.duration.as_micros().try_into().unwrap_or(u64::MAX),
            stage: self.stage,
            verified: self.verified,
            content: self.content,
            arguments: &self.arguments,
            end: self.result.as_ref().map(|result| match result {
                Ok(value) => End::Result(value),
                Err(failure) => {
                    let (detail, older) = (failure.detail.as_deref(), failure.kind.in_release_1());
                    let kind = older.map(|_| failure.kind.as_str());
                    let older = older.map(|kind| Failure { kind, ..failure.clone() });
                    End::Error {
                        failure: older.map_or(Cow::Borrowed(failure), Cow::Owned),
                        detail,
                        kind,
                    }
                }
            }),
            notes: BriefNotes(&self.notes),
        }
    }

    /// What [`Self::read`] takes.
    pub(super) const COLUMNS: &str = "body, call_id, trace_id, skill, started_at";

    pub(super) fn read(row: &mut Cells) -> Result<Self, Error> {
        let body: Body<String, Box<RawValue>, Failure, Notes> = row.json()?;
        let (call_id, trace_id, skill) = (row.text()?, row.text()?, row.text()?);
        let started_at = row.time()?;
        Ok(Self {
            call_id: body.call_id.unwrap_or(call_id),
            trace_id: body.trace_id.unwrap_or(trace_id),
            parent_call_id: body.parent_call_id,
            skill: body.skill.unwrap_or(skill),
            version: body.version,
            digest: body.digest,
            actor: body.actor,
            user: body.user,
            conversation: body.conversation,
            token: body.token,
            started_at,
            since: started_at,
            duration: Duration::from_micros(body.duration_us),
            stage: body.stage,
            verified: body.verified,
            content: body.content,
            arguments: parse_or_quote(body.arguments.get()),
            result: body.end.map(|end| match end {
                End::Result(value) => Ok(parse_or_quote(value.get())),
                End::Error { failure, detail, kind } => {
                    let kind = kind.and_then(|it| it.parse().ok()).unwrap_or(failure.kind);
                    Err(Failure { kind, detail, ..failure })
                }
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
    /// Present while it is unfinished and within its timeout. Its `error` is then no failure.
    #[serde(skip_serializing_if = "Option::is_none")]
    running: Option<bool>,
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
/// so that the levels it adds do not push them past the parser's limit on nesting. It is
/// written from borrowed text, values, failure and notes, and read into owned ones.
#[derive(Serialize, Deserialize)]
struct Body<S, V, F, N> {
    /// This, `trace_id` and `skill` may be left out where their columns hold them as they are.
    #[serde(skip_serializing_if = "Option::is_none")]
    call_id: Option<S>,
    #[serde(skip_serializing_if = "Option::is_none")]
    trace_id: Option<S>,
    #[serde(skip_serializing_if = "Option::is_none")]
    parent_call_id: Option<S>,
    #[serde(skip_serializing_if = "Option::is_none")]
    skill: Option<S>,
    version: Option<S>,
    digest: Option<Digest>,
    actor: Actor,
    #[serde(skip_serializing_if = "Option::is_none")]
    user: Option<S>,
    #[serde(skip_serializing_if = "Option::is_none")]
    conversation: Option<S>,
    #[serde(skip_serializing_if = "Option::is_none")]
    token: Option<S>,
    duration_us: u64,
    stage: Option<Stage>,
    verified: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    content: bool,
    arguments: V,
    end: Option<End<S, V, F>>,
    notes: N,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum End<S, V, F> {
    Result(V),
    Error {
        /// Its kind is one that every release knows.
        failure: F,
        detail: Option<S>,
        /// The exact kind, if it is a later one.
        #[serde(skip_serializing_if = "Option::is_none")]
        kind: Option<S>,
    },
}

/// Notes without those that are empty, as most are. They are read back as their defaults.
struct BriefNotes<'a>(&'a Notes);

impl Serialize for BriefNotes<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        macro_rules! unless_empty {
            ($($field:ident),*) => {
                let Notes { $($field,)* traceparent: _ } = self.0;
                $(if $field.iter().next().is_some() {
                    map.serialize_entry(stringify!($field), $field)?;
                })*
            };
        }
        unless_empty!(
            rule,
            adapter,
            reason,
            arm,
            rollout,
            requests,
            repairs,
            permissions,
            lock_wait_ms,
            repeat_of,
            resume_of,
            approval,
            effect,
            timeout_ms,
            logs
        );
        map.end()
    }
}

/// A value that is nested too deeply to parse is shown as text, so that its row can still be read.
pub(super) fn parse_or_quote(json: &str) -> Value {
    serde_json::from_str(json).unwrap_or_else(|_| json.into())
}

pub(super) fn as_rfc3339<S: Serializer>(time: &SystemTime, to: S) -> Result<S::Ok, S::Error> {
    to.collect_str(&humantime::format_rfc3339_micros(*time))
}
