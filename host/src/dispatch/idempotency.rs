//! One key, at most one effect.
//!
//! Invariant: a call holds its key's lock from before it claims the key until it has stored the
//! outcome. Whoever gets the lock and finds a claim with no outcome therefore knows that the first
//! call is gone, and that nobody can tell what it did.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Dispatcher;
use super::access::Access;
use super::entry::Entry;
use crate::bundle::Digest;
use crate::call::{ErrorKind, Failure, Stage};
use crate::catalog::Skill;
use crate::locks::Held;
use crate::manifest::Lock;
use crate::store::Record;

pub(super) struct Key {
    id: Digest,
    /// Of the arguments, salted with the key, which itself is never stored.
    request: Digest,
    pub held: Held,
}

/// What a repeat is answered with. Stores hold this as JSON.
#[derive(Serialize, Deserialize)]
struct Stored {
    call_id: String,
    stage: Option<Stage>,
    verified: bool,
    version: Option<String>,
    result: Result<Value, Failure>,
}

impl Stored {
    fn of(Record { call_id, stage, verified, version, result, .. }: Record) -> Option<Self> {
        Some(Self { call_id, stage, verified, version, result: result? })
    }
}

impl Dispatcher {
    pub(super) async fn lock_key(
        &self,
        entry: &Entry<'_>,
        skill: &Skill,
        access: &Access,
    ) -> Result<Option<Key>, Failure> {
        let Some(key) = entry.call.idempotency_key.as_deref() else { return Ok(None) };
        let (token, user) = (entry.call.token.as_deref(), entry.identity.user.as_deref());
        let id = Digest::of_parts([
            token.unwrap_or_default(),
            user.unwrap_or_default(),
            skill.name(),
            key,
        ]);
        let lock = Lock { name: format!("idempotency:{id}"), exclusive: true };
        // The first call may itself have to wait, and then to run.
        let wait = entry.within_deadline(access.limits.wait + access.limits.timeout);
        let held = Box::pin(self.locks.acquire(&[lock], None, wait)).await?;
        let arguments = canonical(entry.asked.as_ref().unwrap_or(&entry.call.arguments));
        Ok(Some(Key { id, request: Digest::of_parts([key, &arguments]), held }))
    }

    /// What an earlier call with this key came to, if there was one.
    pub(super) async fn earlier_outcome(
        &self,
        entry: &mut Entry<'_>,
        key: &Key,
    ) -> Result<Option<Result<Value, Failure>>, Failure> {
        let Some(claim) = self.store.key(&key.id).await.map_err(Failure::store)? else {
            return Ok(None);
        };
        if claim.request != key.request {
            let message = "This idempotency key was used with other arguments. Use a new key.";
            return Err(Failure::new(ErrorKind::Conflict, message));
        }
        let stored = claim.outcome.and_then(|json| serde_json::from_str::<Stored>(&json).ok());
        let stored = stored.ok_or_else(outcome_unknown)?;
        entry.notes.repeat_of = Some(stored.call_id);
        entry.notes.arm = None;
        (entry.stage, entry.verified) = (stored.stage, stored.verified);
        (entry.served_by, entry.digest) = (stored.version, None);
        Ok(Some(stored.result))
    }

    pub(super) async fn claim_key(
        &self,
        entry: &Entry<'_>,
        key: Option<&Key>,
    ) -> Result<(), Failure> {
        let Some(key) = key else { return Ok(()) };
        let claim = self.store.claim(&key.id, &key.request, entry.identity.user.as_deref());
        if claim.await.map_err(Failure::store)? { Ok(()) } else { Err(outcome_unknown()) }
    }

    pub(super) async fn settle_key(
        &self,
        entry: &Entry<'_>,
        key: Option<Key>,
        result: &Result<Value, Failure>,
    ) {
        let cut_off = |it: &Failure| matches!(it.kind, ErrorKind::Timeout | ErrorKind::Cancelled);
        let Some(key) = key.filter(|_| !result.as_ref().is_err_and(cut_off)) else { return };
        let Some(stored) = Stored::of(entry.concealed(Some(result.clone()))) else { return };
        let stored = serde_json::json!(stored).to_string();
        if let Err(error) = self.store.settle(&key.id, stored).await {
            let call_id = &entry.identity.call_id;
            tracing::warn!("repeats of call {call_id} will get `outcome_unknown`: {error}");
        }
    }
}

/// The same text for equal values, whatever the order of their keys.
pub(super) fn canonical(value: &Value) -> String {
    let mut value = value.clone();
    value.sort_all_objects();
    value.to_string()
}

fn outcome_unknown() -> Failure {
    let message = "The first call with this idempotency key never finished, so it may or may not \
                   have had its effect. Find out which before trying with a new key.";
    Failure::new(ErrorKind::OutcomeUnknown, message)
}
