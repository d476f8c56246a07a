//! The imports of the `skill` world, and of the `tools` world around it.

use std::time::Duration;

use wasmtime::component::{HasSelf, Linker, Resource};
use wasmtime::{Result, bail};

pub(super) use self::bindings::skillhost::skill::types::Failure;
use self::bindings::skillhost::skill::types::{self, Error};
use self::bindings::skillhost::skill::{context, exchanges, http, skills, state, toolset};
use super::guest::Guest;
use super::http::MAX_REQUESTS;
use crate::call::Level;
use crate::services::{
    HttpRequest, HttpResponse, Refusal, Scope, SkillRequest, StateOp, StateReply,
};

mod bindings {
    wasmtime::component::bindgen!({
        path: "wit",
        world: "tools",
        imports: {
            "skillhost:skill/http.send": async,
            "skillhost:skill/exchanges.start": trappable,
            "skillhost:skill/exchanges.next": async,
            "skillhost:skill/state": async | trappable,
            "skillhost:skill/skills.[method]request.send": async | trappable,
            "skillhost:skill/skills": trappable,
        },
        with: { "skillhost:skill/skills.request": super::Request },
    });
}

pub(super) fn add_to_linker(linker: &mut Linker<Guest>) -> Result<()> {
    bindings::Tools::add_to_linker::<_, HasSelf<_>>(linker, |guest| guest)
}

impl types::Host for Guest {}

impl From<Refusal> for Error {
    fn from(Refusal { kind, message }: Refusal) -> Self {
        Self { kind: kind.as_str().to_owned(), message }
    }
}

impl context::Host for Guest {
    fn call_id(&mut self) -> String {
        self.identity.call_id.clone()
    }

    fn trace_id(&mut self) -> String {
        self.identity.trace_id.clone()
    }

    fn actor(&mut self) -> String {
        self.identity.actor.as_str().to_owned()
    }

    fn user(&mut self) -> Option<String> {
        self.identity.user.clone()
    }

    fn conversation(&mut self) -> Option<String> {
        self.identity.conversation.clone()
    }

    fn log(&mut self, level: context::Level, message: String) {
        let level = match level {
            context::Level::Debug => Level::Debug,
            context::Level::Info => Level::Info,
            context::Level::Warn => Level::Warn,
            context::Level::Error => Level::Error,
        };
        self.console.log(level, &message);
    }

    fn progress(&mut self, done: f64, total: Option<f64>, message: Option<String>) {
        self.console.progress(done, total, message.as_deref());
    }
}

impl toolset::Host for Guest {
    fn tool(&mut self) -> String {
        self.tool.name.to_string()
    }
}

fn outgoing(request: http::Request, follow_redirects: bool) -> HttpRequest {
    let http::Request { method, url, headers, body } = request;
    HttpRequest { method, url, headers, body: body.into(), follow_redirects, takes_turns: false }
}

fn incoming(reply: Result<HttpResponse, Refusal>) -> Result<http::Response, Error> {
    let HttpResponse { status, headers, body } = reply?;
    Ok(http::Response { status, headers, body: body.into() })
}

impl http::Host for Guest {
    async fn send(&mut self, request: http::Request) -> Result<http::Response, Error> {
        incoming(self.http.traffic().send(outgoing(request, true)).await)
    }
}

impl Guest {
    pub(super) fn start_exchange(&mut self, request: HttpRequest) -> u32 {
        let request = HttpRequest { takes_turns: true, ..request };
        let traffic = self.http.traffic();
        let reply = Box::pin(traffic.send(request.clone()));
        self.exchanges.start((!traffic.is_spent()).then_some(request), reply)
    }
}

impl exchanges::Host for Guest {
    fn start(&mut self, request: http::Request, follow_redirects: bool) -> Result<u32> {
        if self.exchanges.len() >= MAX_REQUESTS {
            bail!("it has more than {MAX_REQUESTS} requests under way");
        }
        Ok(self.start_exchange(outgoing(request, follow_redirects)))
    }

    async fn next(
        &mut self,
        patience: Option<u64>,
    ) -> Option<(u32, Result<http::Response, Error>)> {
        let patience = patience.map(Duration::from_nanos);
        let (number, reply) = self.exchanges.next(patience, &*self.services).await?;
        Some((number, incoming(reply)))
    }

    fn cancel(&mut self, number: u32) {
        self.exchanges.cancel(number, &*self.services);
    }
}

/// A trap outside, and an error that the guest may handle inside.
type Reply<T> = Result<Result<T, Error>>;

impl Guest {
    async fn state<T>(
        &mut self,
        scope: state::Scope,
        op: StateOp,
        pick: fn(StateReply) -> Option<T>,
    ) -> Reply<T> {
        let scope = match scope {
            state::Scope::Skill => Scope::Skill,
            state::Scope::User => Scope::User,
        };
        match self.services.state(scope, op).await.map(pick) {
            Ok(Some(value)) => Ok(Ok(value)),
            Ok(None) => bail!("the host answered another state operation than was asked"),
            Err(refusal) => Ok(Err(refusal.into())),
        }
    }
}

impl state::Host for Guest {
    async fn get(&mut self, scope: state::Scope, key: String) -> Reply<Option<String>> {
        let pick = |reply| if let StateReply::Value(value) = reply { Some(value) } else { None };
        self.state(scope, StateOp::Get { key }, pick).await
    }

    async fn set(&mut self, scope: state::Scope, key: String, value: String) -> Reply<()> {
        self.state(scope, StateOp::Set { key, value }, |_| Some(())).await
    }

    async fn delete(&mut self, scope: state::Scope, key: String) -> Reply<()> {
        self.state(scope, StateOp::Delete { key }, |_| Some(())).await
    }

    async fn swap(
        &mut self,
        scope: state::Scope,
        key: String,
        old: Option<String>,
        new: Option<String>,
    ) -> Reply<bool> {
        let pick = |reply| if let StateReply::Swapped(done) = reply { Some(done) } else { None };
        self.state(scope, StateOp::Swap { key, old, new }, pick).await
    }

    async fn keys(
        &mut self,
        scope: state::Scope,
        prefix: String,
        after: Option<String>,
    ) -> Reply<Vec<String>> {
        let pick = |reply| if let StateReply::Keys(keys) = reply { Some(keys) } else { None };
        self.state(scope, StateOp::Keys { prefix, after }, pick).await
    }
}

/// A call to another skill, being built.
pub struct Request {
    inner: SkillRequest,
    /// The text that the host holds for it, which counts as the guest's memory.
    bytes: usize,
}

impl Guest {
    fn growing(&mut self, request: &Resource<Request>, by: &str) -> Result<&mut SkillRequest> {
        self.memory.take(by.len())?;
        let request = self.table.get_mut(request)?;
        request.bytes += by.len();
        Ok(&mut request.inner)
    }
}

impl skills::Host for Guest {}

impl skills::HostRequest for Guest {
    fn new(&mut self, name: String, arguments: String) -> Result<Resource<Request>> {
        let bytes = name.len() + arguments.len();
        self.memory.take(bytes)?;
        let inner = SkillRequest {
            name,
            arguments,
            reason: None,
            expected_schema: None,
            max_depth: None,
            idempotency_key: None,
        };
        Ok(self.table.push(Request { inner, bytes })?)
    }

    fn set_reason(&mut self, request: Resource<Request>, reason: String) -> Result<()> {
        self.growing(&request, &reason)?.reason.replace(reason);
        Ok(())
    }

    fn set_expected_schema(&mut self, request: Resource<Request>, schema: String) -> Result<()> {
        self.growing(&request, &schema)?.expected_schema.replace(schema);
        Ok(())
    }

    fn set_max_depth(&mut self, request: Resource<Request>, depth: u32) -> Result<()> {
        self.table.get_mut(&request)?.inner.max_depth = Some(depth);
        Ok(())
    }

    fn set_idempotency_key(&mut self, request: Resource<Request>, key: String) -> Result<()> {
        self.growing(&request, &key)?.idempotency_key.replace(key);
        Ok(())
    }

    async fn send(&mut self, request: Resource<Request>) -> Reply<String> {
        let request = self.table.get(&request)?.inner.clone();
        Ok(match self.services.call_skill(request).await {
            Ok(result) => Ok(result.to_string()),
            Err(failure) => Err(Error { kind: failure.kind.to_string(), message: failure.message }),
        })
    }

    fn drop(&mut self, request: Resource<Request>) -> Result<()> {
        self.memory.give_back(self.table.delete(request)?.bytes);
        Ok(())
    }
}
