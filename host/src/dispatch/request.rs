//! A call as it arrived. No step changes it.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use tokio::time::Instant;

use super::lineage::Parent;
use crate::call::{self, Call, ErrorKind, Failure};
use crate::rollouts::Pin;
use crate::services::Identity;
use crate::store::{Clock, OnBehalf};

/// For a user, conversation, trace id or idempotency key. E-mail addresses and UUIDs fit.
pub(super) const MAX_LABEL_BYTES: usize = 256;

pub(super) struct Request<'a> {
    pub call: Call,
    pub identity: Arc<Identity>,
    pub parent: Option<Parent<'a>>,
    pub since: SystemTime,
}

impl<'a> Request<'a> {
    pub fn new(mut call: Call, parent: Option<Parent<'a>>, clock: &Clock) -> Self {
        let identity = Arc::new(Identity::take_from(&mut call, call::new_id()));
        let since = parent.as_ref().map_or_else(|| clock.now(), |parent| parent.lineage.since);
        Self { call, identity, parent, since }
    }

    pub fn name(&self) -> &str {
        self.call.name_and_version().0
    }

    pub fn version(&self) -> Option<&str> {
        self.call.name_and_version().1
    }

    pub fn user(&self) -> Option<&str> {
        self.identity.user.as_deref()
    }

    pub fn behalf(&self) -> OnBehalf<'_> {
        OnBehalf { user: self.user(), since: self.since }
    }

    /// What keeps related calls on one side of a rollout.
    pub fn pin(&self) -> Pin<'_> {
        let Identity { call_id, user, conversation, .. } = &*self.identity;
        let shared = conversation.as_ref().or(user.as_ref());
        Pin { text: shared.unwrap_or(call_id), is_call_id: shared.is_none() }
    }

    pub fn within_deadline(&self, limit: Duration) -> Duration {
        let left = |parent: &Parent<'_>| parent.lineage.deadline.duration_since(Instant::now());
        self.parent.as_ref().map_or(limit, |parent| limit.min(left(parent)))
    }

    pub fn check_labels(&self) -> Result<(), Failure> {
        let Identity { trace_id, user, conversation, .. } = &*self.identity;
        for (what, label) in [
            ("trace id", Some(trace_id)),
            ("user", user.as_ref()),
            ("conversation", conversation.as_ref()),
            ("idempotency key", self.call.idempotency_key.as_ref()),
        ] {
            if label.is_some_and(|it| {
                !(1..=MAX_LABEL_BYTES).contains(&it.len()) || it.contains(char::is_control)
            }) {
                let message = format!(
                    "The {what} must be 1 to {MAX_LABEL_BYTES} bytes, with no control characters."
                );
                return Err(Failure::new(ErrorKind::InvalidArguments, message));
            }
        }
        Ok(())
    }

    pub fn check_finished(&self) -> Result<(), Failure> {
        let Some(why) = &self.call.unfinished else { return Ok(()) };
        let message = format!(
            "This call did not run, because it may be cut short: {why}. If it is still needed, \
             make it again in a shorter reply."
        );
        Err(Failure::new(ErrorKind::InvalidArguments, message))
    }

    /// The `traceparent` for what this call sends. Its span is the last 16 digits of its id.
    pub fn traceparent(&self) -> Option<String> {
        let mut fields = self.call.traceparent.as_ref()?.split('-');
        Some(self.span_in(fields.nth(1)?, fields.nth(1)?))
    }

    /// The same where the caller sent none, if its trace has an id in W3C's form.
    pub fn own_traceparent(&self) -> Option<String> {
        let trace = &self.identity.trace_id;
        let is_hex = trace.bytes().all(|it| matches!(it, b'0'..=b'9' | b'a'..=b'f'));
        (trace.len() == 32 && is_hex).then(|| self.span_in(trace, "01"))
    }

    fn span_in(&self, trace: &str, flags: &str) -> String {
        format!("00-{trace}-{}-{flags}", &self.identity.call_id[16..])
    }
}
