//! How long a call waits for a store that neither answers nor fails.

use std::pin::pin;
use std::task::Poll;
use std::time::Duration;

use futures::poll;

use crate::call::{ErrorKind, Failure};

/// A skill with a very short timeout must still outwait a busy disk.
const AT_LEAST: Duration = Duration::from_secs(3);

/// For each step that asks the store. The first step to use it up ends the call.
#[derive(Clone, Copy)]
pub(super) struct Patience(Duration);

impl Patience {
    /// Until the skill is known.
    pub const LEAST: Self = Self(AT_LEAST);

    pub fn of(timeout: Duration) -> Self {
        Self(timeout.max(AT_LEAST))
    }

    /// For a step that also waits this long for other calls.
    pub fn after(self, wait: Duration) -> Self {
        Self(self.0 + wait)
    }

    pub async fn bear<T>(
        self,
        step: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, Failure> {
        // Most steps end at once, and a timer would take longer than they do.
        let mut step = pin!(step);
        if let Poll::Ready(result) = poll!(step.as_mut()) {
            return result;
        }
        let message = "The host's store did not answer within this call's limits. Try again later.";
        let late = |_| Failure::new(ErrorKind::Unavailable, message);
        Box::pin(tokio::time::timeout(self.0, step)).await.map_err(late)?
    }
}
