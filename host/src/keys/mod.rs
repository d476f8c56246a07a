//! One key, at most one effect.
//!
//! Invariant: a call holds its key's lock from before it claims the key until its outcome is
//! stored. Whoever gets the lock and finds a claim with no outcome therefore knows that the first
//! call is gone, and that nobody can tell what it did. Every release keeps to this.

mod fate;
mod frame;

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub(crate) use self::fate::Fate;
pub(crate) use self::frame::{Cue, Frame};
use crate::bundle::Digest;
use crate::call::{Call, ErrorKind, Failure, Stage, canonical_arguments};
use crate::locks::{Held, Locks, Queued};
use crate::manifest::Lock;
use crate::store::{Claim, OnBehalf, Pause, Store, Writes};

pub(crate) struct Keys {
    store: Arc<dyn Store>,
    locks: Locks,
}

/// What the store calls a key, which itself is never stored. The recipes must never change.
#[derive(Clone, Copy)]
pub(crate) struct KeyId {
    pub key: Digest,
    /// Of the arguments as they came, which do not depend on any version.
    request: Digest,
}

pub(crate) enum Lookup {
    /// No call has had an effect under it.
    Free(Key),
    /// The first call is to be resumed, from the root's frame down.
    Paused(Key, Vec<Frame>),
    Answered(Answer),
}

/// A key that no other call of this process is using. It holds nothing in the store.
pub(crate) struct Key {
    id: KeyId,
    /// That of the whole message, which is claimed along with it.
    message: Option<KeyId>,
    paused: Option<Paused>,
    place: Queued,
}

/// A key that one call has, or is about to have, in the store.
pub(crate) struct Claimed {
    claim: Claim,
    paused: Option<Paused>,
    pub held: Held,
}

/// The claim of the call that paused.
struct Paused {
    at: SystemTime,
    outcome: String,
}

/// What a repeat is answered with. Stores hold this as JSON.
#[derive(Serialize, Deserialize)]
pub(crate) struct Answer {
    pub call_id: String,
    pub stage: Option<Stage>,
    pub verified: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub content: bool,
    pub version: Option<String>,
    pub result: Result<Value, Failure>,
    /// Release 1 passes over this, and so repeats the failure.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub paused: bool,
}

impl KeyId {
    pub fn of(call: &Call, user: Option<&str>) -> Option<Self> {
        let key = call.idempotency_key.as_deref()?;
        Some(Self::new(
            call,
            user,
            call.name_and_version().0,
            key,
            &canonical_arguments(&call.arguments),
        ))
    }

    /// No skill has the empty name, so it meets no call's own key.
    fn of_message(call: &Call, user: Option<&str>) -> Option<Self> {
        let message = call.message.as_ref()?;
        Some(Self::new(call, user, "", &message.key, &message.calls.hex()))
    }

    fn new(call: &Call, user: Option<&str>, skill: &str, key: &str, request: &str) -> Self {
        let token = call.token.as_deref().unwrap_or_default();
        Self {
            key: Digest::of_parts([token, user.unwrap_or_default(), skill, key]),
            request: Digest::of_parts([key, request]),
        }
    }

    fn claim(self, at: SystemTime) -> Claim {
        Claim { key: self.key, request: self.request, at }
    }
}

/// Stands for a call with no key, so that it finds its own pause.
pub(crate) fn request_of(call: &Call, user: Option<&str>) -> Digest {
    let (token, user) = (call.token.as_deref().unwrap_or_default(), user.unwrap_or_default());
    Digest::of_parts([token, user, call.target(), &canonical_arguments(&call.arguments)])
}

impl Keys {
    pub fn new(store: &Arc<dyn Store>) -> Self {
        Self { store: store.clone(), locks: Locks::new(store) }
    }

    /// The key under which this request is paused until an approval is given, if it is.
    pub async fn paused(&self, request: &Digest) -> Result<Option<KeyId>, Failure> {
        let found = self.store.paused_key(request).await.map_err(Failure::store)?;
        Ok(found.map(|(key, request)| KeyId { key, request }))
    }

    /// A duplicate waits here for the first call's outcome.
    pub async fn look_up(
        &self,
        id: KeyId,
        call: &Call,
        user: Option<&str>,
        wait: Duration,
    ) -> Result<Lookup, Failure> {
        let lock = Lock { name: format!("idempotency:{}", id.key), exclusive: true };
        let place = self.locks.queue(&lock, wait).await?;
        let message = KeyId::of_message(call, user);
        if let Some(message) = message {
            self.claim_of(message, "another message").await?;
        }
        let mut found = self.claim_of(id, "other arguments").await?;
        if let Some((_, None)) = found {
            let _first_is_gone = self.locks.outwait(&place).await?;
            found = self.claim_of(id, "other arguments").await?;
        }
        let Some((claim, outcome)) = found else {
            return Ok(Lookup::Free(Key { id, message, paused: None, place }));
        };
        let outcome = outcome.ok_or_else(unknown)?;
        let answer: Answer = serde_json::from_str(&outcome).map_err(|_| unknown())?;
        if !answer.paused {
            return Ok(Lookup::Answered(answer));
        }
        let body = self.store.pause(&id.key).await.map_err(Failure::store)?;
        let frames = body.unwrap_or(Err("its recording is gone".to_owned())).and_then(|json| {
            serde_json::from_str(&json).map_err(|_| "its recording cannot be read".to_owned())
        });
        let key = Key { id, message, paused: Some(Paused { at: claim.at, outcome }), place };
        Ok(Lookup::Paused(key, frames.map_err(cannot_resume)?))
    }

    /// Whether a call elsewhere has claimed this key since it was looked up.
    pub async fn is_overtaken(&self, id: &KeyId, paused_at: Option<SystemTime>) -> bool {
        self.store.key(&id.key).await.is_ok_and(|it| it.map(|(claim, _)| claim.at) != paused_at)
    }

    /// Takes the key's lock, and adds its claim to `writes`. The key comes back if a duplicate in
    /// another process has the lock.
    pub async fn claim(
        &self,
        key: Key,
        behalf: OnBehalf<'_>,
        writes: &mut Writes,
    ) -> Result<Result<Claimed, Queued>, Failure> {
        let Key { id, message, paused, place } = key;
        let held = match self.locks.try_take(place).await? {
            Ok(held) => held,
            Err(place) => return Ok(Err(place)),
        };
        let clock = self.store.clock();
        let claim = id.claim(clock.stamp());
        if let Some(message) = message {
            writes.share_claim(&message.claim(claim.at), behalf, clock);
        }
        match &paused {
            None => writes.claim(&claim, behalf, clock),
            Some(Paused { at, outcome }) => {
                writes.reclaim(&claim, *at, outcome);
                writes.require_pause(&claim.key);
            }
        }
        Ok(Ok(Claimed { claim, paused, held }))
    }

    /// Returns when the duplicate that [`Self::claim`] met has let go.
    pub async fn outwait(&self, place: Queued) -> Result<(), Failure> {
        self.locks.outwait(&place).await.map(drop)
    }

    /// A key for a call that has none, and has to pause.
    pub fn make_up(&self, behalf: OnBehalf<'_>, writes: &mut Writes) -> Claimed {
        let id = KeyId { key: Digest(rand::random()), request: Digest(rand::random()) };
        let claim = id.claim(self.store.clock().stamp());
        writes.claim_new(&claim, behalf);
        Claimed { claim, paused: None, held: Held::default() }
    }

    async fn claim_of(
        &self,
        id: KeyId,
        other: &str,
    ) -> Result<Option<(Claim, Option<String>)>, Failure> {
        match self.store.key(&id.key).await.map_err(Failure::store)? {
            Some((claim, _)) if claim.request != id.request => {
                let message = format!("This idempotency key was used with {other}. Use a new key.");
                Err(Failure::new(ErrorKind::Conflict, message))
            }
            found => Ok(found),
        }
    }
}

impl Key {
    pub fn id(&self) -> KeyId {
        self.id
    }

    pub fn paused_at(&self) -> Option<SystemTime> {
        self.paused.as_ref().map(|paused| paused.at)
    }
}

impl Claimed {
    pub fn key(&self) -> &Digest {
        &self.claim.key
    }

    /// As if this call had never come.
    pub fn release(&self, writes: &mut Writes) {
        match &self.paused {
            None => writes.free(&self.claim),
            Some(Paused { at, outcome }) => writes.settle(&self.claim, outcome.clone(), *at),
        }
    }

    pub fn keep(&self, answer: &Answer, writes: &mut Writes) {
        if self.paused.is_some() {
            writes.unpause(&self.claim);
        }
        self.settle(answer, writes);
    }

    pub fn pause(&self, answer: Answer, pause: Pause, behalf: OnBehalf<'_>, writes: &mut Writes) {
        writes.pause(&self.claim, pause, behalf);
        self.settle(&Answer { paused: true, ..answer }, writes);
    }

    fn settle(&self, answer: &Answer, writes: &mut Writes) {
        writes.settle(&self.claim, serde_json::json!(answer).to_string(), self.claim.at);
    }
}

fn unknown() -> Failure {
    let message = "The first call with this idempotency key never finished, so it may or may not \
                   have had its effect. Find out which before trying with a new key.";
    Failure::new(ErrorKind::OutcomeUnknown, message)
}

pub(crate) fn cannot_resume(why: impl std::fmt::Display) -> Failure {
    let message = format!(
        "An earlier try of this call stopped halfway, after it had an effect. It cannot be resumed, \
         because {why}, so nothing was run again. Find out what it did before starting anew with a \
         new idempotency key."
    );
    Failure::new(ErrorKind::OutcomeUnknown, message)
}
