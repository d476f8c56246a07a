//! The real world, as one running handler is allowed to see it.

use std::mem;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use async_trait::async_trait;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::time::Instant;

use super::Dispatcher;
use super::access::Access;
use super::entry::Entry;
use super::pipeline::Parent;
use super::recorder::Recorder;
use crate::arguments::Schema;
use crate::call::{Actor, Call, ErrorKind, Failure, Level, LogLine, Notes, Progress};
use crate::catalog::Skill;
use crate::egress::Egress;
use crate::error::Error;
use crate::locks::Held;
use crate::manifest::Name;
use crate::secrets::Scrubber;
use crate::services::{
    Event, HttpRequest, HttpResponse, Identity, Recording, Refusal, RefusalKind, Scope, Services,
    SkillRequest, StateOp, StateReply,
};
use crate::text;

/// The depth limit where no manifest sets a lower one. Each level holds an instance.
const MAX_DEPTH: u32 = 8;
/// Each nested call is a row in the journal, which one handler should not be able to flood.
const MAX_CHILDREN: usize = 1000;
/// An expected schema is compiled on the host's time, which no timeout interrupts.
const MAX_SCHEMA_BYTES: usize = 16 << 10;
/// A guest that is denied in a loop says nothing new.
const MAX_DENIALS: usize = 20;
/// For a reason or a denial in the journal: a sentence or two.
const MAX_NOTE_BYTES: usize = 1024;

pub(super) struct Live {
    dispatcher: Arc<Dispatcher>,
    pub identity: Arc<Identity>,
    pub skill: Arc<Skill>,
    pub chain: Chain,
    pub deadline: Instant,
    access: Access,
    token: Option<String>,
    traceparent: Option<String>,
    progress: Option<Arc<dyn Fn(Progress) + Send + Sync>>,
    started: Instant,
    seed: OnceLock<[u8; 32]>,
    so_far: Mutex<SoFar>,
}

#[derive(Default)]
struct SoFar {
    /// For children to re-enter. Let go when the call ends, whoever still holds the `Live`.
    held: Option<Held>,
    logs: Vec<LogLine>,
    denials: Vec<String>,
    /// Sensitive values that have passed through this call, its callers or its children.
    hidden: Vec<String>,
    recorder: Recorder,
    children: usize,
    child_failed: bool,
}

/// The calls from the root down to one that is running.
pub(super) struct Chain {
    pub first: Actor,
    names: Vec<Name>,
    max_depth: u32,
}

impl Chain {
    /// Why `target` cannot be called next.
    pub fn denial(&self, target: &Skill, asked: Option<u32>) -> Option<&'static str> {
        if self.names.contains(target.name()) {
            Some("it is already in this chain of calls")
        } else {
            (self.names.len() > self.limit(target, asked) as usize).then_some("max_depth")
        }
    }

    fn limit(&self, target: &Skill, asked: Option<u32>) -> u32 {
        asked.into_iter().chain(target.manifest.invocation.max_depth).fold(self.max_depth, u32::min)
    }

    fn then(&self, target: &Skill, asked: Option<u32>) -> Self {
        let names = self.names.iter().chain([target.name()]).cloned().collect();
        Self { first: self.first, names, max_depth: self.limit(target, asked) }
    }
}

impl Live {
    pub fn new(
        dispatcher: &Arc<Dispatcher>,
        entry: &Entry<'_>,
        skill: &Arc<Skill>,
        access: Access,
        held: Option<Held>,
        timeout: Duration,
    ) -> Self {
        let chain = match &entry.parent {
            Some(parent) => parent.live.chain.then(skill, parent.max_depth),
            None => Chain { first: entry.call.actor, names: Vec::new(), max_depth: MAX_DEPTH }
                .then(skill, None),
        };
        let mut so_far = SoFar { held, hidden: entry.hidden(), ..SoFar::default() };
        if skill.manifest.permissions.writes_files() {
            so_far.recorder.skip("it has a writable mount");
        } else if skill.returns().is_some_and(Schema::is_sensitive) {
            // Even if it fails, since the recording could make the result again.
            so_far.recorder.skip("its result is masked");
        }
        let started = Instant::now();
        Self {
            dispatcher: dispatcher.clone(),
            identity: entry.identity.clone(),
            skill: skill.clone(),
            chain,
            deadline: started + timeout,
            access,
            token: entry.call.token.clone(),
            traceparent: entry
                .call
                .traceparent
                .as_deref()
                .and_then(|it| as_parent(it, &entry.identity)),
            progress: entry.call.progress.clone(),
            started,
            seed: OnceLock::new(),
            so_far: Mutex::new(so_far),
        }
    }

    pub fn held(&self) -> Option<Held> {
        self.so_far.lock().held.clone()
    }

    pub fn hidden(&self) -> Vec<String> {
        self.so_far.lock().hidden.clone()
    }

    pub fn hide(&self, literals: Vec<String>) {
        let hidden = &mut self.so_far.lock().hidden;
        hidden.extend(literals);
        hidden.sort_unstable();
        hidden.dedup();
    }

    /// Whether the last call that it made failed through no fault of its own.
    pub fn child_failed(&self) -> bool {
        self.so_far.lock().child_failed
    }

    /// Hands over what the journal keeps.
    pub fn finish(&self, notes: &mut Notes, asked: Option<Value>) -> Recording {
        let mut so_far = self.so_far.lock();
        so_far.held = None;
        notes.logs = mem::take(&mut so_far.logs);
        notes.permissions.append(&mut so_far.denials);
        mem::take(&mut so_far.recorder).finish(asked, self.seed.get().copied())
    }

    fn note<T>(&self, reply: &Result<T, Refusal>, event: impl FnOnce() -> Event) {
        let mut so_far = self.so_far.lock();
        if let Err(Refusal { kind: RefusalKind::PermissionDenied, message }) = reply
            && so_far.denials.len() < MAX_DENIALS
        {
            let denial = format!("denied: {}", brief(message, &so_far.hidden));
            so_far.denials.push(denial);
        }
        if so_far.recorder.is_on() {
            so_far.recorder.add(event());
        }
    }

    /// A write that has started cannot be called back, so it keeps the call's locks until it ends.
    async fn ask_store(&self, user: Option<&str>, op: &StateOp) -> Result<StateReply, Error> {
        let reads = matches!(op, StateOp::Get { .. } | StateOp::Keys { .. });
        let Some(held) = self.held().filter(|_| !reads) else {
            return self.dispatcher.store.state(self.skill.name(), user, op).await;
        };
        let (store, skill) = (self.dispatcher.store.clone(), self.skill.clone());
        let (user, op) = (user.map(str::to_owned), op.clone());
        let write = tokio::spawn(async move {
            let _held = held;
            store.state(skill.name(), user.as_deref(), &op).await
        });
        write.await.map_err(|error| Error::Unavailable(error.to_string()))?
    }

    async fn call_child(&self, request: &SkillRequest) -> Result<Value, Failure> {
        let expected = expected_schema(request)?;
        let reason = {
            let mut so_far = self.so_far.lock();
            so_far.children += 1;
            if so_far.children > MAX_CHILDREN {
                let message = format!("One call may make at most {MAX_CHILDREN} others.");
                return Err(Failure::new(ErrorKind::ResourceLimit, message));
            }
            request.reason.as_ref().map(|reason| brief(reason, &so_far.hidden))
        };
        let call = Call {
            actor: Actor::Skill,
            user: self.identity.user.clone(),
            conversation: self.identity.conversation.clone(),
            trace_id: Some(self.identity.trace_id.clone()),
            idempotency_key: request.idempotency_key.clone(),
            token: self.token.clone(),
            traceparent: self.traceparent.clone(),
            ..Call::new(&request.name, request.arguments.as_str().into())
        };
        let parent = Parent { live: self, reason, max_depth: request.max_depth };
        let result = self.dispatcher.call(call, Some(parent)).await.result;
        self.so_far.lock().child_failed = result.as_ref().is_err_and(|failure| {
            use ErrorKind::{InvalidArguments, MissingDependency, NotEligible, UnknownSkill};
            !matches!(
                failure.kind,
                InvalidArguments | MissingDependency | NotEligible | UnknownSkill
            )
        });
        as_expected(expected.as_ref(), result?)
    }
}

#[async_trait]
impl Services for Live {
    async fn http(&self, request: HttpRequest) -> Result<HttpResponse, Refusal> {
        let egress = Egress {
            network: &self.access.network,
            secrets: &self.access.secrets,
            traceparent: self.traceparent.as_deref(),
        };
        let (reply, _effect) = self.dispatcher.gate.send(request.clone(), &egress).await;
        self.note(&reply, || Event::Http { request, reply: reply.clone() });
        reply
    }

    async fn state(&self, scope: Scope, op: StateOp) -> Result<StateReply, Refusal> {
        let reply = async {
            let user = self.access.check_state(scope, &op, &self.identity)?;
            self.ask_store(user, &op).await.map_err(|error| {
                tracing::warn!("state of {}: {error}", self.skill.name());
                Refusal::new(RefusalKind::Unavailable, "the host's store is out of reach")
            })
        }
        .await;
        self.note(&reply, || Event::State { scope, op, reply: reply.clone() });
        reply
    }

    async fn call_skill(&self, request: SkillRequest) -> Result<Value, Failure> {
        let reply = self.call_child(&request).await;
        self.so_far.lock().recorder.add(Event::Skill { request, reply: reply.clone() });
        reply
    }

    fn log(&self, level: Level, message: String) {
        self.so_far.lock().logs.push(LogLine { level, message });
    }

    fn progress(&self, progress: Progress) {
        if let Some(report) = &self.progress {
            report(progress);
        }
    }

    fn wall_clock(&self) -> Duration {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        self.so_far.lock().recorder.add(Event::WallClock(now));
        now
    }

    fn monotonic_clock(&self) -> u64 {
        let now = self.started.elapsed().as_nanos() as u64;
        self.so_far.lock().recorder.add(Event::MonotonicClock(now));
        now
    }

    fn seed(&self) -> [u8; 32] {
        *self.seed.get_or_init(rand::random)
    }
}

pub(super) fn expected_schema(request: &SkillRequest) -> Result<Option<Schema>, Failure> {
    let Some(json) = &request.expected_schema else { return Ok(None) };
    let schema = match json.len() {
        ..=MAX_SCHEMA_BYTES => serde_json::from_str(json).map_err(|error| error.to_string()),
        _ => Err("it is larger than 16KiB".to_owned()),
    };
    schema
        .and_then(|schema| Schema::compile(&schema).map_err(|it| it.to_string()))
        .map(Some)
        .map_err(|fault| {
            Failure::new(
                ErrorKind::InvalidArguments,
                format!("The expected schema is faulty: {fault}"),
            )
        })
}

pub(super) fn as_expected(expected: Option<&Schema>, result: Value) -> Result<Value, Failure> {
    if let Some(Err(fault)) = expected.map(|schema| schema.check(&result)) {
        let message = format!("The result does not fit the expected schema: {fault}");
        return Err(Failure::new(ErrorKind::InvalidOutput, message));
    }
    Ok(result)
}

/// Scrubbed before it is cut, since half of a value would not be found later.
fn brief(note: &str, hidden: &[String]) -> String {
    text::truncate(&Scrubber::new(hidden.iter().cloned()).text(note), MAX_NOTE_BYTES).to_owned()
}

/// The `traceparent` for what this call sends. Its span is the last 16 digits of its id.
fn as_parent(incoming: &str, identity: &Identity) -> Option<String> {
    let mut fields = incoming.split('-');
    let (trace, flags) = (fields.nth(1)?, fields.nth(1)?);
    Some(format!("00-{trace}-{}-{flags}", &identity.call_id[16..]))
}
