//! Recorded calls: listing, erasing and replaying them.

use axum::Json;
use axum::body::Body;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use futures::{StreamExt, TryStreamExt, stream};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Serialize};

use crate::call::{Actor, ErrorKind, Stage, milliseconds};
use crate::host::ReplayRequest;
use crate::host::{CallRecord, CallStream, Forgotten};
use crate::http::endpoint::{Answer, Nothing, Reply, Request};
use crate::http::error::{ApiError, Kind};
use crate::manifest::parse_version;
use crate::replay::ReplayReport;
use crate::store::{Filter, Wanted};
use crate::text;
use crate::units::parse_since;

/// A reply has to be read within its time limit. `before` reaches the rest.
const MAX_CALLS: usize = 10_000;
/// Of a summary's arguments: more than a table's cell shows.
const PREVIEW_BYTES: usize = 120;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct CallsQuery {
    /// A toolset's name stands for its tools.
    skill: Option<String>,
    version: Option<String>,
    user: Option<String>,
    conversation: Option<String>,
    /// A call's id, or a trace's.
    id: Option<String>,
    /// Lets `skill`, `user`, `conversation` and `id` be a part of the whole, in any letter case.
    #[serde(default)]
    partial: bool,
    /// An age such as `1h`, a date, or a time in UTC such as `2030-01-31T09:00:00Z`.
    since: Option<String>,
    /// The same. Only calls that started before it are listed.
    until: Option<String>,
    /// Leaves out the calls that succeeded. Summaries leave out those that are running too.
    #[serde(default)]
    failed: bool,
    /// Only the calls that failed in this way.
    error: Option<ErrorKind>,
    /// A call's id, such as the last of the previous page. Only older calls are listed.
    before: Option<String>,
    /// Defaults to 50.
    #[schemars(range(max = MAX_CALLS))]
    limit: Option<usize>,
}

impl CallsQuery {
    fn filter(&self) -> Result<Filter, String> {
        let limit = self.limit.unwrap_or(Filter::default().limit);
        if limit > MAX_CALLS {
            return Err(format!("`limit` may be {MAX_CALLS} at most."));
        }
        let [skill, user, conversation, id] =
            [&self.skill, &self.user, &self.conversation, &self.id]
                .map(|text| text.clone().map(|text| Wanted::new(text, self.partial)));
        Ok(Filter {
            skill,
            user,
            conversation,
            id,
            version: self.version.as_deref().map(parse_version).transpose()?,
            since: self.since.as_deref().map(parse_since).transpose()?,
            until: self.until.as_deref().map(parse_since).transpose()?,
            failed: self.failed,
            error: self.error,
            limit,
            ..Filter::default()
        })
    }
}

pub(super) async fn calls(
    Request { app, query, .. }: Request<CallsQuery>,
) -> Result<CallStream, ApiError> {
    let filter = query.filter().map_err(|fault| Kind::InvalidRequest.because(fault))?;
    Ok(app.host.stream_calls(filter, query.before.as_deref()).await?)
}

/// A line of a list of calls.
#[derive(Serialize, JsonSchema)]
pub(super) struct CallSummary {
    call_id: String,
    started_at: String,
    skill: String,
    version: Option<String>,
    /// `stable` or `canary`, during a rollout.
    arm: Option<String>,
    actor: Actor,
    user: Option<String>,
    stage: Option<Stage>,
    /// `ok`, `running`, or the kind of its error.
    outcome: &'static str,
    duration_ms: f64,
    /// The beginning of their JSON text.
    arguments: String,
}

impl From<CallRecord> for CallSummary {
    fn from(CallRecord(call): CallRecord) -> Self {
        Self {
            outcome: match &call.result {
                Some(Ok(_)) => "ok",
                Some(Err(failure)) => failure.kind.as_str(),
                None if call.is_running() => "running",
                None => ErrorKind::OutcomeUnknown.as_str(),
            },
            call_id: call.call_id,
            started_at: humantime::format_rfc3339_micros(call.started_at).to_string(),
            skill: call.skill,
            version: call.version,
            arm: call.notes.arm.map(String::from),
            actor: call.actor,
            user: call.user,
            stage: call.stage,
            duration_ms: milliseconds(call.duration),
            arguments: text::truncate(&call.arguments.to_string(), PREVIEW_BYTES).to_owned(),
        }
    }
}

pub(super) async fn summaries(
    Request { app, query, .. }: Request<CallsQuery>,
) -> Answer<Vec<CallSummary>> {
    let filter = query.filter().map_err(|fault| Kind::InvalidRequest.because(fault))?;
    let filter = Filter { ended: filter.failed, ..filter };
    let calls = app.host.stream_calls(filter, query.before.as_deref()).await?;
    Ok(Json(calls.map_ok(CallSummary::from).try_collect().await?))
}

pub(super) async fn trace(request: Request) -> Result<CallStream, ApiError> {
    Ok(request.app.host.stream_trace(&request.subject).await?)
}

/// A JSON array, written as it is read. If the store fails midway, the connection is cut.
impl Reply for CallStream {
    fn describe(generator: &mut SchemaGenerator) -> Schema {
        generator.subschema_for::<Vec<CallRecord>>()
    }

    fn respond(self) -> Response {
        let mut separator = "";
        let items = self.map_ok(move |call| {
            format!("{}{}", std::mem::replace(&mut separator, ","), call.0.to_json())
        });
        let mark = |text: &str| stream::iter([Ok(text.to_owned())]);
        let body = Body::from_stream(mark("[").chain(items).chain(mark("]")));
        ([(header::CONTENT_TYPE, "application/json")], body).into_response()
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ForgetRequest {
    /// As the calls named them.
    user: String,
}

pub(super) async fn forget(request: Request<Nothing, ForgetRequest>) -> Answer<Forgotten> {
    Ok(Json(request.app.host.forget(&request.body.user).await?))
}

pub(super) async fn replay(request: Request<Nothing, ReplayRequest>) -> Answer<ReplayReport> {
    let Request { app, body, .. } = request;
    let _place = app.replays.take()?;
    Ok(Json(app.host.replay(body.into_replay()?).await?))
}
