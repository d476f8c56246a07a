//! One row of the route table. A handler's signature gives both its parsing and its description,
//! so the OpenAPI document cannot drift from the server.

use std::borrow::Cow;
use std::sync::Arc;

use axum::extract::{Path, Query, State};
use axum::http::{HeaderMap, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodFilter, MethodRouter, on};
use axum::{Extension, Json, RequestPartsExt};
use percent_encoding::percent_decode_str;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::App;
use super::error::{ApiError, Kind};
use super::limits::BodyLimit;
use super::tokens::{Access, Holder};
use crate::call::{Outcome, OutcomeJson};
use crate::json::{self, Flaw};

pub(super) struct Endpoint {
    pub method: Method,
    pub path: &'static str,
    /// Names the method in a generated client.
    pub id: &'static str,
    pub summary: &'static str,
    pub access: Access,
    /// The optional headers that it reads.
    pub headers: &'static [&'static str],
    pub query: Describe,
    pub body: Option<Describe>,
    pub reply: Describe,
    /// Whether a failed call is answered with its outcome, under the status of its kind.
    pub replies_with_outcome: bool,
    pub handler: MethodRouter<Arc<App>>,
}

pub(super) type Describe = fn(&mut SchemaGenerator) -> Schema;

/// Keeps a flaw in a call's arguments from the parser of the body, so that it fails that call.
#[derive(Clone, Copy)]
struct Screen(fn(&str) -> Cow<'_, str>);

/// A request that was let in, and parsed.
pub(super) struct Request<Q = Nothing, B = Nothing> {
    pub app: Arc<App>,
    pub holder: Arc<Holder>,
    pub headers: HeaderMap,
    /// The path's parameter. No route has two.
    pub subject: String,
    pub query: Q,
    pub body: B,
}

pub(super) type Answer<T> = Result<Json<T>, ApiError>;

impl Endpoint {
    /// `route` is a method and a path, such as `GET /v1/skills/{name}`.
    pub fn new<Q, B, R, F>(
        access: Access,
        route: &'static str,
        id: &'static str,
        handle: fn(Request<Q, B>) -> F,
        summary: &'static str,
    ) -> Self
    where
        Q: DeserializeOwned + JsonSchema + Send + 'static,
        B: DeserializeOwned + JsonSchema + Send + 'static,
        R: Reply + 'static,
        F: Future<Output = Result<R, ApiError>> + Send + 'static,
    {
        let (method, filter, path) = match route.split_once(' ') {
            Some(("GET", path)) => (Method::GET, MethodFilter::GET, path),
            Some(("POST", path)) => (Method::POST, MethodFilter::POST, path),
            _ => unreachable!("`{route}` in the route table is neither a GET nor a POST"),
        };
        let takes_any_json = B::schema_id() == serde_json::Value::schema_id();
        let has_subject = path.contains('{');
        let handler = move |State(app): State<Arc<App>>, request: axum::extract::Request| async move {
            let (mut parts, body) = request.into_parts();
            let holder = app.tokens.holder(&parts.headers).await?;
            holder.require(access)?;
            // A call takes a caller's place whoever makes it.
            let is_operating = access != Access::Caller || parts.method == Method::GET;
            let _place = match is_operating {
                true if holder.admin => app.admin_requests.take()?,
                true if holder.approver => app.approver_requests.take()?,
                _ => app.requests.take(holder.name.as_deref(), parts.uri.path())?,
            };
            let limit = parts.extensions.get().copied().unwrap_or(BodyLimit::USUAL);
            let screen = parts.extensions.get().copied();
            let body = parse_body(&limit.read(body).await?, screen, takes_any_json)?;
            // The parser would put U+FFFD, and so make one user or key of two.
            let query = percent_decode_str(parts.uri.query().unwrap_or_default());
            query.decode_utf8().map_err(|_| invalid("The query is not UTF-8."))?;
            let Query(query) = Query::try_from_uri(&parts.uri).map_err(invalid)?;
            let subject = match has_subject {
                true => parts.extract::<Path<String>>().await.map_err(invalid)?.0,
                false => String::new(),
            };
            let request = Request { app, holder, headers: parts.headers, subject, query, body };
            handle(request).await.map(R::respond)
        };
        let takes_body = B::schema_id() != Nothing::schema_id();
        Self {
            method,
            path,
            id,
            summary,
            access,
            headers: &[],
            query: Q::json_schema,
            body: takes_body.then_some(SchemaGenerator::subschema_for::<B> as Describe),
            reply: R::describe,
            replies_with_outcome: R::IS_OUTCOME,
            handler: on(filter, handler),
        }
    }

    pub fn reading(self, headers: &'static [&'static str]) -> Self {
        Self { headers, ..self }
    }

    pub fn screened(self, screen: fn(&str) -> Cow<'_, str>) -> Self {
        Self { handler: self.handler.layer(Extension(Screen(screen))), ..self }
    }

    /// Lets the body be as large as a version's files.
    pub fn taking_files(self) -> Self {
        Self { handler: self.handler.layer(Extension(BodyLimit::BUNDLE)), ..self }
    }
}

/// JSON whatever the `Content-Type`, as `curl -d` sends it. The `Origin` check keeps forms out.
fn parse_body<B: DeserializeOwned>(
    bytes: &[u8],
    screen: Option<Screen>,
    takes_any_json: bool,
) -> Result<B, ApiError> {
    let text =
        str::from_utf8(bytes).map_err(|it| invalid(format!("The body is not UTF-8: {it}")))?;
    let text = text.strip_prefix('\u{feff}').unwrap_or(text).trim_ascii_end();
    // serde would fill a struct's fields from an array, by position.
    if !takes_any_json && text.trim_ascii_start().starts_with('[') {
        return Err(invalid("The body must be a JSON object, not an array."));
    }
    let text = screen.map_or(text.into(), |Screen(screen)| screen(text));
    let mut reader = serde_json::Deserializer::from_str(if text.is_empty() { "{}" } else { &text });
    let faulty = |error: &dyn std::fmt::Display| {
        // serde speaks of a hex escape that ends too soon.
        let cause = json::flaws(&text).find(|(_, flaw)| *flaw == Flaw::LoneSurrogate);
        let cause = cause.map(|(_, flaw)| format!(". It {flaw}.")).unwrap_or_default();
        invalid(format!("The JSON body is faulty: {error}{cause}"))
    };
    let body = serde_path_to_error::deserialize(&mut reader).map_err(|error| faulty(&error))?;
    reader.end().map_err(|error| faulty(&error))?;
    Ok(body)
}

fn invalid(error: impl ToString) -> ApiError {
    Kind::InvalidRequest.because(error.to_string())
}

/// No query, or no body.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Nothing {}

pub(super) trait Reply {
    const IS_OUTCOME: bool = false;

    fn describe(generator: &mut SchemaGenerator) -> Schema;
    fn respond(self) -> Response;
}

impl<T: Serialize + JsonSchema> Reply for Json<T> {
    fn describe(generator: &mut SchemaGenerator) -> Schema {
        generator.subschema_for::<T>()
    }

    fn respond(self) -> Response {
        self.into_response()
    }
}

impl Reply for Outcome {
    const IS_OUTCOME: bool = true;

    fn describe(generator: &mut SchemaGenerator) -> Schema {
        generator.subschema_for::<OutcomeJson<'_>>()
    }

    fn respond(self) -> Response {
        let mut response = Json(&self).into_response();
        if let Err(failure) = &self.result {
            *response.status_mut() = StatusCode::from_u16(failure.kind.http_status())
                .unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
            if let Some(wait) = failure.retry_after {
                let seconds = wait.as_secs_f64().ceil().max(1.0) as u64;
                response.headers_mut().insert(header::RETRY_AFTER, seconds.into());
            }
        }
        response
    }
}
