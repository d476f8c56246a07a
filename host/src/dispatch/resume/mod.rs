//! A replay that turns live just before the call that was refused.
//!
//! Invariant: nothing is sent or written until the guest has asked for all that it did before, and
//! for nothing else. In any doubt it is halted, and its pause stands.

mod memory;
mod tape;

use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use self::tape::Tape;
use super::Dispatcher;
use super::lineage::Resumption;
use super::live::Live;
use super::trail::STRAYED;
use crate::call::{Failure, Level, Progress};
use crate::keys::{Cue, cannot_resume};
use crate::services::{
    Event, HttpRequest, HttpResponse, Refusal, Scope, Services, SkillRequest, StateOp, StateReply,
    Turn,
};
use crate::store::OnBehalf;

/// Longer than another host's journal takes to say that a call had no effect.
const JOURNAL_LAG: Duration = Duration::from_millis(250);

impl Dispatcher {
    /// Whether the world is as the call left it. Its locks are held again by now.
    pub(super) async fn check_unchanged(
        &self,
        Resumption { key, frame, .. }: &Resumption,
        behalf: OnBehalf<'_>,
    ) -> Result<(), Failure> {
        let intruder = async || self.store.intruder(key).await.map_err(Failure::store);
        if intruder().await?.is_some() {
            tokio::time::sleep(JOURNAL_LAG).await;
            if let Some(id) = intruder().await? {
                return Err(cannot_resume(format!("call {id} has worked under one of its locks")));
            }
        }
        for belief in memory::beliefs(&frame.cues) {
            let user = behalf.user.filter(|_| belief.scope == Scope::User);
            let now = self.store.state(&frame.skill, OnBehalf { user, ..behalf }, &belief.question);
            if !belief.holds(&now.await.map_err(Failure::store)?) {
                return Err(cannot_resume(format!(
                    "state that `{}` read has changed",
                    frame.skill
                )));
            }
        }
        Ok(())
    }
}

pub(super) struct Resume {
    live: Live,
    /// Taken when it turns live.
    replay: Mutex<Option<(Tape, Resumption)>>,
    /// The last reading of the monotonic clock that was replayed, and when.
    clock: Mutex<(u64, Instant)>,
    halted: CancellationToken,
}

impl Resume {
    /// Cancels `halted` if the guest has to be stopped.
    pub fn new(live: Live, mut resumption: Resumption, halted: CancellationToken) -> Self {
        if let Some(seed) = resumption.frame.seed {
            live.lineage.seed.get_or_init(|| seed);
        }
        let tape = Tape::new(std::mem::take(&mut resumption.frame.cues));
        let clock = Mutex::new((0, Instant::now()));
        Self { live, replay: Mutex::new(Some((tape, resumption))), clock, halted }
    }

    /// `None` once it is live, and `Some(None)` if the guest has strayed.
    fn play<T>(&self, answer: impl FnOnce(&mut Tape) -> Option<T>) -> Option<Option<T>> {
        let answer = answer(&mut self.replay.lock().as_mut()?.0);
        if answer.is_none() {
            self.live.lineage.trail.lock().halt.get_or_insert_with(|| cannot_resume(STRAYED));
            self.halted.cancel();
        }
        Some(answer)
    }

    /// A halted guest hears nothing more.
    async fn replayed<T: Clone>(&self, reply: Option<T>, event: impl FnOnce(T) -> Event) -> T {
        let Some(reply) = reply else { return std::future::pending().await };
        self.live.note(event(reply.clone()));
        reply
    }
}

#[async_trait]
impl Services for Resume {
    async fn http(&self, request: HttpRequest) -> Result<HttpResponse, Refusal> {
        match self.play(|tape| tape.http(&request)) {
            Some(reply) => self.replayed(reply, |reply| Event::Http { request, reply }).await,
            None => self.live.http(request).await,
        }
    }

    async fn state(&self, scope: Scope, op: StateOp) -> Result<StateReply, Refusal> {
        match self.play(|tape| tape.state(scope, &op)) {
            Some(reply) => self.replayed(reply, |reply| Event::State { scope, op, reply }).await,
            None => self.live.state(scope, op).await,
        }
    }

    async fn call_skill(&self, request: SkillRequest) -> Result<Value, Failure> {
        let turning = self.replay.lock().take_if(|(tape, Resumption { frame, .. })| {
            tape.is_over() && frame.refused == Cue::digest(&request) && !self.halted.is_cancelled()
        });
        let Some((_, resumption)) = turning else {
            return match self.play(|tape| tape.skill(&request)) {
                Some(reply) => self.replayed(reply, |reply| Event::Skill { request, reply }).await,
                None => self.live.call_skill(request).await,
            };
        };
        let trail = &self.live.lineage.trail;
        trail.lock().is_replaying = false;
        let reply = self.live.call_child(request, resumption.child()).await;
        if trail.lock().is_halted() {
            self.halted.cancel();
            return std::future::pending().await;
        }
        reply
    }

    fn refused(&self, event: Event) {
        self.play(|tape| match &event {
            Event::Http { request, .. } => tape.http(request)?.err().map(drop),
            Event::State { scope, op, .. } => tape.state(*scope, op)?.err().map(drop),
            Event::Skill { request, .. } => tape.skill(request)?.err().map(drop),
            Event::WallClock(_) | Event::MonotonicClock(_) | Event::Waited(_) => None,
        });
        self.live.note(event);
    }

    fn turn(&self, under_way: &[&HttpRequest], patience: Option<Duration>) -> Turn {
        self.replay.lock().as_ref().map_or(Turn::Any, |(tape, _)| tape.turn(under_way, patience))
    }

    fn waited(&self, patience: Duration) {
        self.play(Tape::waited);
        self.live.waited(patience);
    }

    fn log(&self, level: Level, message: String) {
        self.live.log(level, message);
    }

    fn progress(&self, progress: Progress) {
        self.live.progress(progress);
    }

    /// A guest that waits may look at a clock more often than it did before, and is not astray.
    fn wall_clock(&self) -> Duration {
        let recorded = self.replay.lock().as_mut().and_then(|(tape, _)| tape.wall.pop_front());
        let recorded = recorded.inspect(|time| self.live.note(Event::WallClock(*time)));
        recorded.unwrap_or_else(|| self.live.wall_clock())
    }

    fn monotonic_clock(&self) -> u64 {
        let recorded = self.replay.lock().as_mut().and_then(|(tape, _)| tape.monotonic.pop_front());
        let mut clock = self.clock.lock();
        let now = recorded.inspect(|reading| *clock = (*reading, Instant::now()));
        let now = now.unwrap_or_else(|| clock.0 + clock.1.elapsed().as_nanos() as u64);
        self.live.note(Event::MonotonicClock(now));
        now
    }

    fn seed(&self) -> [u8; 32] {
        self.live.seed()
    }
}
