//! One consent, one run, of the version and the arguments that were shown.

use std::sync::Arc;

use serde_json::Value;

use crate::bundle::Digest;
use crate::call::{
    self, ApprovalRequest, Approved, Approver, Call, ErrorKind, Failure, Notes, Verdict, canonical,
};
use crate::catalog::Skill;
use crate::error::Error;
use crate::store::{Approval, Filed, Filing, OnBehalf, Origin, Standing, Store, Writes};
use crate::text;

/// For each token and skill. It is more than people work through in a day, and four callers who
/// loop still leave everyone else's on the list's first page.
const MAX_PENDING: u64 = 250;
/// A paragraph, for a model to pass on.
const MAX_REASON_BYTES: usize = 1_000;

pub(crate) struct Approvals {
    store: Arc<dyn Store>,
    /// Asked when a call has no approver of its own.
    approver: Option<Approver>,
}

/// One request, whichever version gets it.
pub(crate) struct Petition<'a> {
    pub call: &'a Call,
    pub behalf: OnBehalf<'a>,
    /// The store's name for its idempotency key.
    pub key: Option<Digest>,
    /// Its key has been claimed by the call that it resumes.
    pub resumes: bool,
}

/// A question, and what came of it.
pub(crate) struct Asked {
    request: ApprovalRequest,
    verdict: Verdict,
    by: String,
}

/// Consent that has been seen, and not yet spent. So a `busy` call does not waste it.
pub(crate) struct Consent {
    note: Approved,
    is_beforehand: bool,
    /// The stored request that it closes.
    request: Option<Approval>,
}

/// What consent is bound to. Stores hold it, so the recipe must never change.
pub(crate) fn fingerprint(
    user: Option<&str>,
    skill: &Skill,
    version: &Digest,
    bound: &Value,
) -> Digest {
    // The tools of a set share its digest.
    let (tool, bound) = (skill.is_tool().then(|| skill.name().as_bytes()), canonical(bound));
    Digest::of_parts(
        [user.unwrap_or_default().as_bytes(), &version.0, bound.as_bytes()].into_iter().chain(tool),
    )
}

impl Petition<'_> {
    fn subject(&self) -> Digest {
        let user = self.behalf.user.unwrap_or_default();
        Digest::of_parts([
            user,
            self.call.target(),
            &call::canonical_arguments(&self.call.arguments),
        ])
    }
}

impl Approvals {
    pub fn new(store: &Arc<dyn Store>, approver: Option<Approver>) -> Self {
        Self { store: store.clone(), approver }
    }

    /// The versions for which this request is filed, those with an answer first.
    pub async fn versions(
        &self,
        petition: &Petition<'_>,
        fingerprints: [Option<Digest>; 2],
    ) -> Result<Vec<String>, Failure> {
        let mut requests = self.requests(petition, fingerprints).await?;
        requests.sort_by_key(|(_, standing)| *standing == Standing::Pending);
        Ok(requests.into_iter().map(|(approval, _)| approval.version).collect())
    }

    /// Puts the question to whoever can answer while the call waits. `shown` is for their eyes.
    pub async fn ask(&self, petition: &Petition<'_>, skill: &Skill, shown: Value) -> Asked {
        let request = ApprovalRequest {
            skill: skill.name().to_string(),
            version: skill.version().to_string(),
            user: petition.behalf.user.map(str::to_owned),
            arguments: shown,
        };
        // A nested call has no approver of its own, so consent to its caller is not inherited.
        let (verdict, by) = match petition.call.approver.as_ref().or(self.approver.as_ref()) {
            Some(approver) => ((approver.ask)(request.clone()).await, approver.name.clone()),
            None => (Verdict::Open, String::new()),
        };
        Asked { request, verdict, by }
    }

    /// Acts on what was said. `pending` is what [`Self::answer`] gave in place of consent.
    pub async fn settle(
        &self,
        petition: &Petition<'_>,
        skill: &Skill,
        fingerprint: Digest,
        pending: Option<Approval>,
        Asked { request, verdict, by }: Asked,
        origin: Origin,
    ) -> Result<Consent, Failure> {
        if verdict == Verdict::Approved {
            let id = pending.as_ref().map(|it| it.id.clone());
            let note = Approved::new(id, by, Some(self.store.clock().stamp()));
            return Ok(Consent { note, is_beforehand: false, request: pending });
        }
        let open = match pending {
            Some(pending) => Err(required(&pending)),
            None => self.file(petition, skill, fingerprint, request, origin).await,
        };
        if verdict == Verdict::Open {
            return open;
        }
        // This call does not run, whatever anyone else has said meanwhile.
        if let Some(id) = open.err().and_then(|refusal| refusal.approval_id) {
            self.store.deny(&id, &by, "").await.map_err(Failure::store)?;
            self.store.hear_denial(&id, petition.key.as_ref()).await.map_err(Failure::store)?;
        }
        Err(denied(skill.name(), ""))
    }

    /// Fails as `approval_required`, unless another try has got consent meanwhile.
    async fn file(
        &self,
        petition: &Petition<'_>,
        skill: &Skill,
        fingerprint: Digest,
        request: ApprovalRequest,
        origin: Origin,
    ) -> Result<Consent, Failure> {
        let set = skill.manifest.set.as_ref().map(|set| set.to_string());
        let ApprovalRequest { skill, version, user, arguments } = request;
        let (id, requested_at) = (call::new_id(), self.store.clock().stamp());
        let approval = Approval {
            id,
            fingerprint,
            skill,
            set,
            version,
            user,
            arguments,
            requested_at,
            origin: Some(origin),
        };
        let token = petition.call.token.as_deref().unwrap_or_default();
        let filing = Filing {
            subject: petition.subject(),
            filer: Digest::of_parts([token, &approval.skill]),
            key: petition.key.filter(|_| !petition.resumes),
            behalf: petition.behalf,
        };
        let filed = self.store.file_approval(&approval, &filing, MAX_PENDING).await;
        match filed.map_err(Failure::store)? {
            Filed::Done => Err(required(&approval)),
            Filed::TooMany => Err(too_many(&approval.skill)),
            Filed::Overtaken => self.overtaken(petition, fingerprint).await,
        }
    }

    /// What holds now that another try has been quicker, perhaps on the other arm of a rollout.
    async fn overtaken(
        &self,
        petition: &Petition<'_>,
        fingerprint: Digest,
    ) -> Result<Consent, Failure> {
        if let Ok(consent) = self.answer(petition, fingerprint).await? {
            return Ok(consent);
        }
        if self.store.is_forgotten(petition.behalf).await.map_err(Failure::store)? {
            return Err(Failure::forgotten());
        }
        let requests = self.requests(petition, [Some(fingerprint), None]).await?;
        Err(match requests.iter().find(|(_, standing)| *standing == Standing::Pending) {
            Some((pending, _)) => required(pending),
            None => {
                Failure::new(ErrorKind::Busy, "This request was overtaken by another. Try again.")
            }
        })
    }

    /// Undoes [`Consent::spend`], for a call that came to nothing and is invited to try again.
    pub async fn give_back(&self, consent: Consent, behalf: OnBehalf<'_>) {
        let Some(request) = consent.request else { return };
        let mut writes = Writes::default();
        writes.restore_approval(&request, &consent.note.by);
        writes.unless_forgotten(behalf);
        if let Err(error) = self.store.apply(writes).await {
            tracing::warn!("approval {} has to be given again: {error}", request.id);
        }
    }

    pub async fn approve(&self, id: &str, who: &str) -> Result<Approval, Error> {
        self.store.approve(id, who).await?.ok_or_else(|| not_pending(id))
    }

    pub async fn deny(&self, id: &str, who: &str, reason: &str) -> Result<Approval, Error> {
        if reason.len() > MAX_REASON_BYTES {
            return Err(Error::Invalid(format!(
                "the reason may be {MAX_REASON_BYTES} bytes at most"
            )));
        }
        let reason = text::one_line(reason, MAX_REASON_BYTES);
        self.store.deny(id, who, &reason).await?.ok_or_else(|| not_pending(id))
    }

    /// Fails if the request was denied. Without consent, this gives the pending request, if any.
    pub async fn answer(
        &self,
        petition: &Petition<'_>,
        fingerprint: Digest,
    ) -> Result<Result<Consent, Option<Approval>>, Failure> {
        let mut answer = Err(None);
        for (approval, standing) in self.requests(petition, [Some(fingerprint), None]).await? {
            match standing {
                Standing::Denied { reason } => {
                    let heard = self.store.hear_denial(&approval.id, petition.key.as_ref()).await;
                    heard.map_err(Failure::store)?;
                    return Err(denied(&approval.skill, &reason));
                }
                _ if approval.fingerprint != fingerprint || answer.is_ok() => {}
                Standing::Pending => answer = Err(Some(approval)),
                Standing::Given { by, at } => {
                    let note = Approved::new(Some(approval.id.clone()), by, at);
                    answer = Ok(Consent { note, is_beforehand: true, request: Some(approval) });
                }
            }
        }
        Ok(answer)
    }

    async fn requests(
        &self,
        petition: &Petition<'_>,
        fingerprints: [Option<Digest>; 2],
    ) -> Result<Vec<(Approval, Standing)>, Failure> {
        let subject = petition.subject();
        let found = self.store.requests(&subject, fingerprints, petition.key.as_ref()).await;
        found.map_err(Failure::store)
    }
}

impl Consent {
    pub fn note_in(&self, notes: &mut Notes) {
        let when = if self.is_beforehand { "beforehand" } else { "when asked" };
        notes.permissions.push(format!("approved {when}"));
        notes.approval = Some(self.note.clone());
    }

    pub fn spend(&self, writes: &mut Writes) {
        if let Some(request) = &self.request {
            writes.spend_approval(&request.id);
        }
    }
}

fn required(Approval { id, skill, .. }: &Approval) -> Failure {
    let message = format!(
        "`{skill}` needs a person's approval, and has not run. Call again once approval {id} is given."
    );
    Failure { approval_id: Some(id.clone()), ..Failure::new(ErrorKind::ApprovalRequired, message) }
}

fn denied(skill: &str, reason: &str) -> Failure {
    let end = if reason.is_empty() { ".".to_owned() } else { format!(": {reason}") };
    let message = format!("A person denied this call of `{skill}`, and it has not run{end}");
    Failure::new(ErrorKind::ApprovalDenied, message)
}

fn too_many(skill: &str) -> Failure {
    let message = format!(
        "`{skill}` already has {MAX_PENDING} requests of this caller waiting for approval. Try again \
         once some have been answered."
    );
    Failure::new(ErrorKind::RateLimited, message)
}

pub(crate) fn not_pending(id: &str) -> Error {
    Error::NotFound(format!("no approval `{id}` is pending; it may be used or expired"))
}
