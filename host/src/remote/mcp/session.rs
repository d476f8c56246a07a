//! Asking an MCP server, with a session or without.
//!
//! Nothing is kept from one call to the next, so no user's call meets another's session, and a
//! recording holds all that a replay needs.

use std::convert::Infallible;

use futures::{FutureExt, StreamExt, stream};
use serde_json::{Value, json};
use sse_stream::SseStream;

use crate::call::{ErrorKind, Failure};
use crate::json;
use crate::remote::client::{Client, broken, header, not_json, refusal, text, unasked, unexpected};
use crate::remote::http;
use crate::services::HttpResponse;

/// The first revision without sessions, and the last with them.
const STATELESS: &str = "2026-07-28";
const WITH_SESSIONS: &str = "2025-11-25";
/// The errors that only a server without sessions gives: about headers, and about capabilities.
const STATELESS_ERRORS: [i64; 2] = [-32020, -32021];

pub(super) struct Session<'a> {
    client: Client<'a>,
    state: State,
    asked: u32,
}

enum State {
    /// Until the server has taken a request.
    Unknown,
    Stateless(String),
    Unopened(String),
    Open {
        revision: String,
        id: Option<String>,
    },
}

pub(super) struct Asked {
    pub method: &'static str,
    pub params: Value,
    /// Headers that repeat a part of `params`, where there are no sessions.
    pub routing: Vec<(String, String)>,
    pub key: Option<(&'static str, &'static str)>,
}

/// A JSON-RPC `result`, or its `error`.
type Answer = Result<Value, Value>;

impl<'a> Session<'a> {
    pub fn new(client: Client<'a>, revision: Option<&str>) -> Self {
        let state = match revision {
            None => State::Unknown,
            Some(revision) if revision >= STATELESS => State::Stateless(revision.to_owned()),
            Some(revision) => State::Unopened(revision.to_owned()),
        };
        Self { client, state, asked: 0 }
    }

    pub async fn ask(&mut self, asked: Asked) -> Result<Answer, Failure> {
        if let State::Unknown = self.state {
            self.state = State::Stateless(STATELESS.to_owned());
            let response = self.post(&asked).await?;
            if !wants_a_session(&response) {
                return answer(&response);
            }
            self.state = State::Unopened(WITH_SESSIONS.to_owned());
        }
        if let State::Unopened(revision) = &self.state {
            self.open(revision.clone()).await.map_err(|failure| match failure.kind {
                ErrorKind::SkillError | ErrorKind::PermissionDenied => failure,
                // However a handshake has failed, the tool was not called.
                _ => Failure { detail: failure.detail, ..unasked() },
            })?;
        }
        answer(&self.post(&asked).await?)
    }

    /// Gives the revision, if it is one with sessions.
    pub async fn close(self) -> Option<String> {
        let State::Open { revision, id } = self.state else { return None };
        if let Some(id) = id {
            let headers = [("mcp-protocol-version", &*revision), ("mcp-session-id", &id)];
            self.client.delete(&headers).await;
        }
        Some(revision)
    }

    async fn open(&mut self, revision: String) -> Result<(), Failure> {
        let asked = |method, params| Asked { method, params, routing: Vec::new(), key: None };
        let hello =
            json!({"protocolVersion": revision, "capabilities": {}, "clientInfo": client_info()});
        let response = self.post(&asked("initialize", hello)).await?;
        let result = answer(&response)?.map_err(|error| broken(error.to_string()))?;
        self.state = State::Open {
            revision: result["protocolVersion"].as_str().map_or(revision, str::to_owned),
            id: header(&response, "mcp-session-id").map(str::to_owned),
        };
        let response = self.post(&asked("notifications/initialized", json!({}))).await?;
        if (200..300).contains(&response.status) { Ok(()) } else { Err(unexpected(&response)) }
    }

    async fn post(
        &mut self,
        Asked { method, params, routing, key }: &Asked,
    ) -> Result<HttpResponse, Failure> {
        let mut message = json!({"jsonrpc": "2.0", "method": method, "params": params});
        if !method.starts_with("notifications/") {
            self.asked += 1;
            message["id"] = self.asked.into();
        }
        let mut headers = vec![("accept", "application/json, text/event-stream")];
        headers.extend(key);
        match &self.state {
            State::Unknown | State::Unopened(_) => {}
            State::Open { revision, id } => {
                headers.push(("mcp-protocol-version", revision));
                headers.extend(id.as_deref().map(|id| ("mcp-session-id", id)));
            }
            State::Stateless(revision) => {
                headers.extend([("mcp-protocol-version", &**revision), ("mcp-method", method)]);
                headers.extend(routing.iter().map(|(name, value)| (&**name, &**value)));
                message["params"]["_meta"] = json!({
                    "io.modelcontextprotocol/protocolVersion": revision,
                    "io.modelcontextprotocol/clientCapabilities": {},
                    "io.modelcontextprotocol/clientInfo": client_info(),
                });
            }
        }
        self.client.post(&headers, &message).await
    }
}

/// It has no version, or a recording would not outlast an upgrade of the host.
fn client_info() -> Value {
    json!({"name": "skillhost", "version": "1"})
}

/// Such a server turns the request away unread, so it is safe to ask again.
fn wants_a_session(response: &HttpResponse) -> bool {
    let code = answer(response).ok().and_then(Result::err).and_then(|error| error["code"].as_i64());
    matches!(response.status, 400 | 404 | 422)
        && !code.is_some_and(|code| STATELESS_ERRORS.contains(&code))
}

/// Each request has a reply of its own, which holds one answer.
fn answer(response: &HttpResponse) -> Result<Answer, Failure> {
    // These are about the user's token or quota, and no fault of the version's.
    if matches!(response.status, 401 | 403 | 429) {
        let message = http::message(response);
        let failure =
            refusal(message.as_deref().unwrap_or("The skill's service turned the call away."));
        return Err(failure.with_detail(format!("it answered {}", response.status)));
    }
    let is_success = (200..300).contains(&response.status);
    let texts = match header(response, "content-type") {
        Some(kind) if kind.starts_with("text/event-stream") => events(response),
        _ => vec![text(response).into_owned()],
    };
    for text in texts {
        match serde_json::from_str(&json::well_formed(&text)) {
            Ok(Value::Object(mut message)) if message.contains_key("jsonrpc") => {
                if let Some(error) = message.remove("error") {
                    return Ok(Err(error));
                }
                if let Some(result) = message.remove("result").filter(|_| is_success) {
                    let written = json::member(&text, "result")
                        .and_then(|result| json::member(result.text, "structuredContent"));
                    written.map_or(Ok(()), |it| json::require_exact_result(it.text))?;
                    return Ok(Ok(result));
                }
            }
            Err(error) if is_success => return Err(not_json(&error)),
            _ => {}
        }
    }
    Err(if is_success { broken("its reply holds no answer in MCP") } else { unexpected(response) })
}

fn events(response: &HttpResponse) -> Vec<String> {
    let body = stream::iter([Ok::<_, Infallible>(response.body.clone())]);
    // The body is all there, so nothing waits.
    let events = SseStream::from_bytes_stream(body).collect::<Vec<_>>().now_or_never();
    let events = events.into_iter().flatten().flatten();
    events.filter_map(|event| event.data).filter(|data| !data.is_empty()).collect()
}
