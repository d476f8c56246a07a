//! The host's services for a preview 1 module, which has no WIT: it sends a request in JSON, learns
//! the length of the reply, and has that copied to a buffer of its own. So it needs to export no
//! allocator, and is never entered while it waits. `docs/languages.md` is the contract.

pub(super) mod adapter;
mod request;

use std::time::Duration;

use bytes::Bytes;
use serde_json::{Value, json};
use wasmtime::component::Linker;
use wasmtime::{Result, StoreContextMut, format_err};

use self::request::Request;
use super::guest::Guest;
use super::http::MAX_REQUESTS;
use crate::call::Failure;
use crate::services::{HttpResponse, Refusal, RefusalKind, Scope, StateOp, StateReply};

pub(super) fn add_to_linker(linker: &mut Linker<Guest>) -> Result<()> {
    let mut messages = linker.instance(adapter::INTERFACE)?;
    messages.func_wrap_async("send", |mut store, (json, body): (Vec<u8>, Vec<u8>)| {
        Box::new(async move {
            let guest: &mut Guest = store.data_mut();
            let reply = match Request::parse(&json, &body) {
                Ok(request) => guest.answer(request, body.into()).await,
                Err(refusal) => refusal.into(),
            };
            Ok((u32::try_from(guest.reply.insert(reply.into_bytes()).len())?,))
        })
    })?;
    messages.func_wrap("receive", |mut store: StoreContextMut<'_, Guest>, ()| {
        let reply = store.data_mut().reply.take();
        Ok((reply.ok_or_else(|| format_err!("`receive` was called with no `send` before it"))?,))
    })
}

impl Guest {
    async fn answer(&mut self, request: Request, body: Bytes) -> Reply {
        match request {
            Request::Context {} => Reply::ok(json!({
                "call_id": self.identity.call_id,
                "trace_id": self.identity.trace_id,
                "actor": self.identity.actor.as_str(),
                "user": self.identity.user,
                "conversation": self.identity.conversation,
                "tool": self.tool.name.as_str(),
            })),
            Request::Log { level, message } => {
                self.console.log(level.into(), &message);
                Reply::ok(())
            }
            Request::Progress { done, total, message } => {
                self.console.progress(done, total, message.as_deref());
                Reply::ok(())
            }
            Request::Http(head) => self.http.traffic().send(head.with_body(body)).await.into(),
            Request::HttpStart(_) if self.exchanges.len() >= MAX_REQUESTS => {
                let message = format!("one call may make at most {MAX_REQUESTS} requests");
                Refusal::new(RefusalKind::TooLarge, message).into()
            }
            Request::HttpStart(head) => Reply::ok(self.start_exchange(head.with_body(body))),
            Request::HttpNext { patience_ns } => {
                let patience = patience_ns.map(Duration::from_nanos);
                let ended = self.exchanges.next(patience, &*self.services).await;
                let Some((number, reply)) = ended else { return Reply::ok(()) };
                let Reply { json, body } = reply.into();
                Reply { body, ..Reply::ok(json!({"number": number, "reply": json})) }
            }
            Request::HttpCancel { number } => {
                self.exchanges.cancel(number, &*self.services);
                Reply::ok(())
            }
            Request::Get { scope, key } => self.stored(scope, StateOp::Get { key }).await,
            Request::Set { scope, key, value } => {
                self.stored(scope, StateOp::Set { key, value }).await
            }
            Request::Delete { scope, key } => self.stored(scope, StateOp::Delete { key }).await,
            Request::Swap { scope, key, old, new } => {
                self.stored(scope, StateOp::Swap { key, old, new }).await
            }
            Request::Keys { scope, prefix, after } => {
                let prefix = prefix.unwrap_or_default();
                self.stored(scope, StateOp::Keys { prefix, after }).await
            }
            Request::Call(call) => {
                self.services.call_skill(call.into()).await.map_or_else(Reply::from, Reply::ok)
            }
        }
    }

    async fn stored(&mut self, scope: Scope, op: StateOp) -> Reply {
        match self.services.state(scope, op).await {
            Ok(StateReply::Value(value)) => Reply::ok(value),
            Ok(StateReply::Done) => Reply::ok(()),
            Ok(StateReply::Swapped(swapped)) => Reply::ok(swapped),
            Ok(StateReply::Keys(keys)) => Reply::ok(keys),
            Err(refusal) => refusal.into(),
        }
    }
}

struct Reply {
    json: Value,
    body: Bytes,
}

impl Reply {
    fn ok(value: impl Into<Value>) -> Self {
        Self { json: Value::from_iter([("ok", value)]), body: Bytes::new() }
    }

    fn error(kind: &str, message: &str) -> Self {
        Self { json: json!({"error": {"kind": kind, "message": message}}), body: Bytes::new() }
    }

    /// Compact JSON has no line feed, so the first one ends it.
    fn into_bytes(self) -> Vec<u8> {
        [self.json.to_string().as_bytes(), b"\n", &self.body].concat()
    }
}

impl From<Refusal> for Reply {
    fn from(refusal: Refusal) -> Self {
        Self::error(refusal.kind.as_str(), &refusal.message)
    }
}

impl From<Failure> for Reply {
    fn from(failure: Failure) -> Self {
        Self::error(&failure.kind.to_string(), &failure.message)
    }
}

impl From<Result<HttpResponse, Refusal>> for Reply {
    fn from(reply: Result<HttpResponse, Refusal>) -> Self {
        reply.map_or_else(Self::from, |HttpResponse { status, headers, body }| Self {
            body,
            ..Self::ok(json!({"status": status, "headers": headers}))
        })
    }
}
