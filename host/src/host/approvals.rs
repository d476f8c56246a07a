//! Giving and refusing consent.

use std::sync::Arc;

use schemars::JsonSchema;
use semver::Version;
use serde::Serialize;

use super::Host;
use crate::error::Error;
use crate::store::Approval;

/// On one page: more than anyone reads through, and few enough to hold in memory.
pub(crate) const MAX_APPROVALS: usize = 1_000;
/// Who the store says decided, when the library's caller did.
const APPLICATION: &str = "application";

/// A call that was refused for want of consent, and what consent would bring about.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Approval")]
pub(crate) struct ApprovalStatus {
    #[serde(flatten)]
    approval: Approval,
    /// When the request ends, and with it any consent that has not been used.
    expires_at: String,
    /// Why this host would not run the call as things stand, even with consent.
    obstacle: Option<String>,
}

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

    pub(crate) async fn approve_as(&self, id: &str, who: &str) -> Result<ApprovalStatus, Error> {
        let approval = self.inner.dispatcher.approvals.approve(id, who).await?;
        Ok(self.approval_status(approval).await)
    }

    pub(crate) async fn deny_as(
        &self,
        id: &str,
        who: &str,
        reason: &str,
    ) -> Result<ApprovalStatus, Error> {
        let approval = self.inner.dispatcher.approvals.deny(id, who, reason).await?;
        Ok(self.approval_status(approval).await)
    }

    /// Those that are pending, newest first. `before` is the last id of the page before.
    pub(crate) async fn approvals(
        &self,
        before: Option<&str>,
        limit: usize,
    ) -> Result<Vec<ApprovalStatus>, Error> {
        if !(1..=MAX_APPROVALS).contains(&limit) {
            return Err(Error::Invalid(format!("`limit` must be from 1 to {MAX_APPROVALS}")));
        }
        let mut statuses = Vec::new();
        for approval in self.inner.dispatcher.store.approvals(before, limit).await? {
            statuses.push(self.approval_status(approval).await);
        }
        Ok(statuses)
    }

    /// `None` unless it is pending.
    pub(crate) async fn approval(&self, id: &str) -> Result<Option<Approval>, Error> {
        self.inner.dispatcher.store.approval(id).await
    }

    pub(crate) async fn approval_status(&self, approval: Approval) -> ApprovalStatus {
        ApprovalStatus {
            expires_at: humantime::format_rfc3339_micros(approval.expires_at()).to_string(),
            obstacle: self.obstacle(&approval).await,
            approval,
        }
    }

    /// Only what is known for certain: what cannot be read at the moment is no obstacle.
    async fn obstacle(&self, Approval { skill, version, origin, .. }: &Approval) -> Option<String> {
        let dispatcher = &self.inner.dispatcher;
        let routes = Arc::clone(&dispatcher.rollouts.routes());
        let version = Version::parse(version).ok()?;
        let tool = routes.tool(skill);
        let is_pinned = origin.as_ref().is_some_and(|origin| origin.pinned);
        let found = if is_pinned || routes.is_in_good_standing(tool.owner, &version) {
            dispatcher.rollouts.tool_version(skill, &version).await.ok()?
        } else {
            None
        };
        let Some(found) = found else {
            return Some(format!("`{skill}` {version} is no longer in use."));
        };
        if let (Some(origin), Ok(contents)) = (origin, dispatcher.handlers.contents(&found).await)
            && contents.digest != origin.digest
        {
            return Some(format!("The files of `{skill}` {version} have changed."));
        }
        tool.require_enabled().err().map(|failure| failure.message)
    }
}
