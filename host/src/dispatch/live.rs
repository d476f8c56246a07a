//! The real world. All that passes through it leaves a trail.

use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use async_trait::async_trait;
use serde_json::Value;
use tokio::time::Instant;

use super::Dispatcher;
use super::lineage::{Lineage, Parent, Resumption};
use super::trail::Trail;
use crate::bundle::Digest;
use crate::call::{
    Actor, Call, Effect, Exchange, Failure, Level, LogLine, Notes, Outcome, Progress, milliseconds,
};
use crate::error::Error;
use crate::remote::KEY_HEADER;
use crate::services::{
    Event, HttpRequest, HttpResponse, Refusal, RefusalKind, Scope, Services, SkillRequest, StateOp,
    StateReply,
};
use crate::store::OnBehalf;

/// A guest that is denied in a loop says nothing new.
const MAX_DENIALS: usize = 20;
/// As many as one would read in a trace, and as long.
const MAX_REQUESTS: usize = 50;
const MAX_URL_BYTES: usize = 2 << 10;
/// The result is in hand by then, and must not wait long.
const TIDYING: Duration = Duration::from_millis(250);
/// Any other is a guest's own text.
const METHODS: [&str; 7] = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"];

pub(super) struct Live {
    pub dispatcher: Arc<Dispatcher>,
    pub lineage: Arc<Lineage>,
    pub progress: Option<Arc<dyn Fn(Progress) + Send + Sync>>,
}

impl Live {
    /// Keeps what the guest has learned, and says so in its row if that was a denial.
    pub fn note(&self, event: Event) {
        self.note_in(&mut self.lineage.trail.lock(), event);
    }

    fn note_in(&self, trail: &mut Trail, event: Event) {
        if let Some(Refusal { kind: RefusalKind::PermissionDenied, message }) = event.refusal()
            && trail.denials.len() < MAX_DENIALS
        {
            trail.denials.push(format!("{}{}", Notes::DENIED, self.lineage.masks.brief(message)));
        }
        trail.recorder.add(event);
    }

    pub async fn call_child(
        &self,
        request: SkillRequest,
        resumption: Option<Resumption>,
    ) -> Result<Value, Failure> {
        let Lineage { identity, token, secrets, traceparent, trail, .. } = &*self.lineage;
        let call = Call {
            actor: Actor::Skill,
            user: identity.user.clone(),
            conversation: identity.conversation.clone(),
            trace_id: Some(identity.trace_id.clone()),
            idempotency_key: request.idempotency_key.clone(),
            token: token.clone(),
            secrets: secrets.clone(),
            traceparent: traceparent.clone(),
            ..Call::new(&request.name, request.arguments.as_str().into())
        };
        trail.lock().calling();
        let parent = Parent { lineage: &self.lineage, request: &request, resumption };
        let Outcome { result: reply, duration, .. } =
            self.dispatcher.call(call, Some(parent)).await;
        trail.lock().waited += duration;
        self.note(Event::Skill { request, reply: reply.clone() });
        reply
    }

    pub async fn ask_store(&self, scope: Scope, op: &StateOp) -> Result<StateReply, Error> {
        let (store, lineage) = (&self.dispatcher.store, &self.lineage);
        let (held, quota) = (lineage.trail.lock().held.clone(), self.dispatcher.config.state_quota);
        if op.only_reads() || held.is_empty() {
            return store
                .state_within(quota, lineage.role.chain.skill.owner(), behalf(lineage, scope), op)
                .await;
        }
        // A write that has started cannot be called back, so it keeps the call's locks until it ends.
        let (store, lineage, op) = (store.clone(), lineage.clone(), op.clone());
        let write = tokio::spawn(async move {
            let _held = held;
            store
                .state_within(quota, lineage.role.chain.skill.owner(), behalf(&lineage, scope), &op)
                .await
        });
        write.await.map_err(|error| Error::Unavailable(error.to_string()))?
    }
}

/// Gives the request's place in the trail's list, which may be past its end.
fn begin(trail: &mut Trail, request: &HttpRequest) -> usize {
    trail.asking();
    let place = trail.requests.len();
    if place < MAX_REQUESTS
        && let Ok(url) = url::Url::parse(&request.url)
    {
        // Left out whole, since half of a secret would not be found.
        let path = Some(url.path()).filter(|path| path.len() <= MAX_URL_BYTES).unwrap_or("/...");
        let url = url.origin().ascii_serialization() + path;
        let method = METHODS.into_iter().find(|it| it.eq_ignore_ascii_case(&request.method));
        let method = method.unwrap_or("OTHER").to_owned();
        trail.requests.push(Exchange { method, url, status: None, duration_ms: None });
        return place;
    }
    usize::MAX
}

fn with_key(mut request: HttpRequest, key: Option<&Digest>) -> HttpRequest {
    request.headers.retain_mut(|(name, value)| {
        (&**name, &**value) != KEY_HEADER || key.map(|key| *value = key.hex()).is_some()
    });
    request
}

fn behalf(lineage: &Lineage, scope: Scope) -> OnBehalf<'_> {
    let user = lineage.identity.user.as_deref().filter(|_| scope == Scope::User);
    OnBehalf { user, since: lineage.since }
}

#[async_trait]
impl Services for Live {
    async fn http(&self, request: HttpRequest) -> Result<HttpResponse, Refusal> {
        let Lineage { role, traceparent, trail, key, .. } = &*self.lineage;
        let keyed = role.access.endpoint.is_some().then(|| with_key(request.clone(), key.as_ref()));
        let (since, listed) = (Instant::now(), begin(&mut trail.lock(), &request));
        let sent = keyed.as_ref().unwrap_or(&request);
        let trip = self.dispatcher.send(sent, &role.access, traceparent.as_deref()).await;
        // At one go, or a refusal could come between the effect and its place in the recording.
        let mut trail = trail.lock();
        trail.is_stalled |= trip.is_err();
        let (reply, effect) = match trip {
            Ok(trip) => (trip.reply, trip.effect),
            Err(no_token) => (Err(no_token), Effect::None),
        };
        trail.answered(effect);
        trail.waited += since.elapsed();
        if let Some(exchange) = trail.requests.get_mut(listed) {
            exchange.status = reply.as_ref().ok().map(|response| response.status);
            exchange.duration_ms = Some(milliseconds(since.elapsed()));
        }
        self.note_in(&mut trail, Event::Http { request, reply: reply.clone() });
        reply
    }

    async fn tidy(&self, request: HttpRequest) {
        let Lineage { role, traceparent, deadline, .. } = &*self.lineage;
        let sent = self.dispatcher.send(&request, &role.access, traceparent.as_deref());
        _ = tokio::time::timeout_at((Instant::now() + TIDYING).min(*deadline), sent).await;
    }

    async fn state(&self, scope: Scope, op: StateOp) -> Result<StateReply, Refusal> {
        let (trail, since) = (&self.lineage.trail, Instant::now());
        if !op.only_reads() {
            trail.lock().asking();
        }
        let reply = self.ask_store(scope, &op).await.map_err(|error| {
            if let Error::Refused(over_quota) = error {
                return Refusal::new(RefusalKind::TooLarge, over_quota);
            }
            tracing::warn!("state of {}: {error}", self.lineage.role.chain.skill.owner());
            Refusal::new(RefusalKind::Unavailable, "the host's store is out of reach")
        });
        trail.lock().waited += since.elapsed();
        match &reply {
            _ if op.only_reads() => trail.lock().is_stalled |= reply.is_err(),
            Ok(StateReply::Swapped(false)) => trail.lock().answered(Effect::None),
            Err(Refusal { kind: RefusalKind::TooLarge, .. }) => trail.lock().answered(Effect::None),
            Ok(_) => trail.lock().answered(Effect::Happened),
            Err(_) => trail.lock().answered(Effect::Unknown),
        }
        self.note(Event::State { scope, op, reply: reply.clone() });
        reply
    }

    async fn call_skill(&self, request: SkillRequest) -> Result<Value, Failure> {
        self.call_child(request, None).await
    }

    fn refused(&self, event: Event) {
        self.note(event);
    }

    fn waited(&self, patience: Duration) {
        self.note(Event::Waited(patience));
    }

    fn changing_files(&self) {
        self.lineage.trail.lock().had(Effect::Happened);
    }

    fn log(&self, level: Level, message: String) {
        self.lineage.trail.lock().logs.push(LogLine { level, message });
    }

    fn progress(&self, progress: Progress) {
        if let Some(report) = &self.progress {
            report(progress);
        }
    }

    fn wall_clock(&self) -> Duration {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        self.note(Event::WallClock(now));
        now
    }

    fn monotonic_clock(&self) -> u64 {
        let now = self.lineage.started.elapsed().as_nanos() as u64;
        self.note(Event::MonotonicClock(now));
        now
    }

    fn seed(&self) -> [u8; 32] {
        *self.lineage.seed.get_or_init(rand::random)
    }
}
