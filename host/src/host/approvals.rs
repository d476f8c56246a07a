//! Giving and refusing consent.

use super::Host;
use crate::error::Error;
use crate::store::Approval;

/// On one page: more than anyone reads through, and few enough to hold in memory.
pub(crate) const MAX_APPROVALS: usize = 1_000;
/// Who the store says decided, when the library's caller did.
const APPLICATION: &str = "application";

impl Host {
    /// Consents to the call that failed with this `approval_id`. The next call by the same user,
    /// to the same version and with the same arguments, then runs, once.
    pub async fn approve(&self, approval_id: &str) -> Result<(), Error> {
        self.approve_as(approval_id, APPLICATION).await.map(drop)
    }

    /// Refuses consent to the call that failed with this `approval_id`. The request closes, and
    /// the call's next try fails as `approval_denied`, with `reason`, which may be empty.
    ///
    /// # Errors
    ///
    /// [`Error::NotFound`] if no such request is pending. [`Error::Invalid`] for a reason of more
    /// than 1,000 bytes.
    pub async fn deny(&self, approval_id: &str, reason: &str) -> Result<(), Error> {
        self.deny_as(approval_id, APPLICATION, reason).await.map(drop)
    }

    pub(crate) async fn approve_as(&self, id: &str, who: &str) -> Result<Approval, Error> {
        self.inner.dispatcher.approvals.approve(id, who).await
    }

    pub(crate) async fn deny_as(
        &self,
        id: &str,
        who: &str,
        reason: &str,
    ) -> Result<Approval, Error> {
        self.inner.dispatcher.approvals.deny(id, who, reason).await
    }

    /// Those that are pending, newest first. `before` is the last id of the page before.
    pub(crate) async fn approvals(
        &self,
        before: Option<&str>,
        limit: usize,
    ) -> Result<Vec<Approval>, Error> {
        if !(1..=MAX_APPROVALS).contains(&limit) {
            return Err(Error::Invalid(format!("`limit` must be from 1 to {MAX_APPROVALS}")));
        }
        self.inner.dispatcher.store.approvals(before, limit).await
    }

    /// `None` unless it is pending.
    pub(crate) async fn approval(&self, id: &str) -> Result<Option<Approval>, Error> {
        self.inner.dispatcher.store.approval(id).await
    }
}
