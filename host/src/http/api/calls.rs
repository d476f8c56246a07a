//! Requests that run skills.

use std::borrow::Cow;

use axum::Json;
use axum::http::HeaderMap;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::call::{Actor, Call, Outcome, Traceparent};
use crate::http::endpoint::{Answer, Nothing, Request};
use crate::http::error::{ApiError, Kind};
use crate::http::labels::{CONVERSATION, USER, label};
use crate::http::tokens::Holder;
use crate::providers::{self, Format};

pub(super) const HEADERS: &[&str] = &[USER, CONVERSATION, "Idempotency-Key"];

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct CallRequest {
    /// An object, or a string that holds a model's JSON text as it came.
    arguments: Option<Value>,
    /// One of the token's actors. Defaults to its first.
    actor: Option<Actor>,
    /// The person on whose behalf the call is made.
    user: Option<String>,
    /// All of a conversation's calls stay on one side of a rollout.
    conversation: Option<String>,
    /// Repeats within 24 hours get the first call's outcome. The `Idempotency-Key` header also works.
    idempotency_key: Option<String>,
    /// By name, the secrets that are `from: caller`. They are stored and logged nowhere.
    // A type error of serde's would quote the value.
    #[serde(default)]
    #[schemars(with = "Option<std::collections::BTreeMap<String, String>>")]
    secrets: Value,
}

pub(super) fn screen(body: &str) -> Cow<'_, str> {
    crate::json::quote_flawed(body, &["arguments"], 1)
}

pub(super) async fn call(request: Request<Nothing, CallRequest>) -> Result<Outcome, ApiError> {
    let Request { app, holder, headers, subject, body, .. } = request;
    Ok(app.host.call(body.into_call(subject, &holder, &headers)?).await)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct DispatchQuery {
    format: Format,
    /// One of the token's actors. Defaults to its first.
    actor: Option<Actor>,
    user: Option<String>,
    conversation: Option<String>,
    /// Makes it safe to send the same message again.
    idempotency_key: Option<String>,
}

pub(super) async fn dispatch(request: Request<DispatchQuery, Value>) -> Answer<Value> {
    let Request { app, holder, headers, query, mut body, .. } = request;
    let DispatchQuery { format, actor, user, conversation, idempotency_key } = query;
    // No model writes the top level of its message.
    let secrets =
        body.as_object_mut().and_then(|it| it.shift_remove("secrets")).unwrap_or_default();
    let common =
        CallRequest { arguments: None, actor, user, conversation, idempotency_key, secrets };
    let template = common.into_call(String::new(), &holder, &headers)?;
    Ok(Json(providers::dispatch(&app.host, format, body, &template).await?))
}

impl CallRequest {
    fn into_call(
        self,
        skill: String,
        holder: &Holder,
        headers: &HeaderMap,
    ) -> Result<Call, ApiError> {
        let traceparent = Traceparent::of(headers);
        let mut secrets = crate::http::lending::lent(headers)?;
        secrets.add_json(&self.secrets).map_err(|fault| Kind::InvalidRequest.because(fault))?;
        Ok(Call {
            secrets,
            actor: holder.actor(self.actor)?,
            user: holder.user(label(headers, USER, self.user)?)?,
            conversation: label(headers, CONVERSATION, self.conversation)?,
            idempotency_key: idempotency_key(self.idempotency_key, headers)?,
            token: holder.name.clone(),
            trace_id: traceparent.as_ref().map(|it| it.trace_id().to_owned()),
            traceparent: traceparent.map(Traceparent::into_string),
            ..Call::new(skill, self.arguments.unwrap_or_else(|| json!({})))
        })
    }
}

/// Many clients send the header by habit, and ignoring it would repeat their effects.
fn idempotency_key(
    mut key: Option<String>,
    headers: &HeaderMap,
) -> Result<Option<String>, ApiError> {
    for value in headers.get_all("idempotency-key") {
        let sent = str::from_utf8(value.as_bytes()).ok();
        if sent.is_none_or(|sent| key.get_or_insert_with(|| sent.to_owned()) != sent) {
            return Err(Kind::InvalidRequest.because("Send one idempotency key, in UTF-8."));
        }
    }
    Ok(key)
}
