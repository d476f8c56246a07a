//! A person's consent: bound to the user, the digest and the bound arguments, and used once.

use std::time::SystemTime;

use super::Dispatcher;
use super::entry::Entry;
use super::idempotency::canonical;
use crate::bundle::Digest;
use crate::call::{self, ApprovalRequest, ErrorKind, Failure};
use crate::catalog::Skill;
use crate::manifest::Approval;
use crate::store;

impl Dispatcher {
    /// Returns the stored approval to spend, if the consent came that way. It is spent only just
    /// before the handler runs, so that a `busy` or `rate_limited` call does not waste it.
    pub(super) async fn seek_approval(
        &self,
        entry: &mut Entry<'_>,
        skill: &Skill,
        digest: Digest,
    ) -> Result<Option<Digest>, Failure> {
        if skill.manifest.invocation.approval == Approval::None {
            return Ok(None);
        }
        let user = entry.identity.user.clone();
        let fingerprint = Digest::of_parts([
            user.as_deref().unwrap_or_default().as_bytes(),
            &digest.0,
            canonical(&entry.call.arguments).as_bytes(),
        ]);
        if self.store.is_approved(&fingerprint).await.map_err(Failure::store)? {
            entry.notes.permissions.push("approved beforehand".to_owned());
            return Ok(Some(fingerprint));
        }

        let request = ApprovalRequest {
            skill: skill.name().to_string(),
            version: skill.version().to_string(),
            user,
            arguments: entry.concealed(None).arguments,
        };
        // A nested call has no approver of its own, so consent to its caller is not inherited.
        if let Some(approver) = entry.call.approver.as_ref().or(self.approver.as_ref())
            && approver(request.clone()).await
        {
            entry.notes.permissions.push("approved when asked".to_owned());
            return Ok(None);
        }

        let ApprovalRequest { skill, version, user, arguments } = request;
        let message = format!("`{skill}` needs a person's approval, and has not run.");
        let pending = store::Approval {
            id: call::new_id(),
            requested_at: SystemTime::now(),
            fingerprint,
            skill,
            version,
            user,
            arguments,
        };
        let id = Box::pin(self.store.request_approval(pending)).await.map_err(Failure::store)?;
        let message = format!("{message} Call again once approval {id} is given.");
        Err(Failure { approval_id: Some(id), ..Failure::new(ErrorKind::ApprovalRequired, message) })
    }

    pub(super) async fn spend_approval(&self, approval: Option<Digest>) -> Result<(), Failure> {
        match approval {
            Some(it) if !self.store.spend_approval(&it).await.map_err(Failure::store)? => {
                let message =
                    "Another call has used the approval. Call again to ask for a new one.";
                Err(Failure::new(ErrorKind::ApprovalRequired, message))
            }
            _ => Ok(()),
        }
    }
}
