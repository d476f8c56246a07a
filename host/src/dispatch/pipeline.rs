//! The steps of a call, in order. Each gives a value that a later one takes.
//!
//! A step that most calls skip boxes its work, since a call's future is copied whole on its way in.

use std::sync::Arc;
use std::time::Duration;

use futures::{FutureExt, TryFutureExt};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::Dispatcher;
use super::account::{Account, End};
use super::lineage::{Parent, Resumption};
use super::patience::Patience;
use super::request::Request;
use super::steps::{self, Prepared};
use super::version::Chosen;
use crate::admission::{Ancestors, Pass, Wants};
use crate::approvals::{Consent, Petition, fingerprint};
use crate::bundle::Digest;
use crate::call::{Blame, Call, ErrorKind, Failure, Outcome, Stage, Stop, milliseconds};
use crate::catalog::Skill;
use crate::keys::{self, Answer, Fate, Key, KeyId, Lookup};
use crate::locks::{self, Queued};
use crate::manifest::Lock;
use crate::store::{Origin, Writes};

/// Each round that a call loses is one that a duplicate or an operator has won.
const MAX_ROUNDS: usize = 8;

/// A call that its key has not answered.
struct Turn {
    key: Option<Key>,
    resumption: Option<Resumption>,
}

/// Another call got the key or the approval first. With a place, it is one of another process.
struct Lost(Option<Queued>);

impl Dispatcher {
    /// Dropping the future cancels the call, and the journal says so.
    pub fn call(
        self: &Arc<Self>,
        call: Call,
        parent: Option<Parent<'_>>,
    ) -> impl Future<Output = Outcome> {
        self.call_in_turn(call, parent, &[])
    }

    /// Starts once all of `earlier` are cancelled, which is how the calls of a batch say that they
    /// have ended.
    pub(super) async fn call_in_turn(
        self: &Arc<Self>,
        call: Call,
        parent: Option<Parent<'_>>,
        earlier: &[CancellationToken],
    ) -> Outcome {
        let mut account = Account::open(self, Request::new(call, parent, self.store.clock()));
        for rival in earlier {
            rival.cancelled().await;
        }
        let end = self.dispatch(&mut account).await.unwrap_or_else(End::refused);
        account.close(end).await
    }

    async fn dispatch(self: &Arc<Self>, account: &mut Account<'_>) -> Result<End, Stop> {
        // Even a refusal is a row, so room in the journal comes before anything else.
        if account.request.parent.is_none() {
            let room = self.journal.admit().map_err(Failure::store);
            Patience::LEAST.bear(room).await.map_err(Blame::Host.of())?;
        }
        for _ in 0..MAX_ROUNDS {
            let serving = self.eligible(&account.request, &mut account.row.notes);
            let serving = serving.map_err(Blame::Caller.of())?;
            account.row.stage = Some(Stage::Eligible);

            let limits = serving.manifest.limits.or_defaults(&self.config.max_limits);
            let [wait, timeout] =
                [limits.wait, limits.timeout].map(|it| it.map_or(Duration::ZERO, |span| span.0));
            let patience = Patience::of(timeout);
            account.patience = patience;
            // A duplicate's first call may itself have to wait, and then to run.
            let turn = self.turn(&account.request, &serving, wait + timeout, patience).await;
            let turn = match turn.map_err(Blame::Caller.of())? {
                Ok(turn) => turn,
                Err(answer) => return Ok(account.repeat(*answer)),
            };
            let looked_up = turn.key.as_ref().map(|key| (key.id(), key.paused_at()));

            match (self.attempt(account, serving, turn).await, looked_up) {
                (Ok(Ok(end)), _) => return Ok(end),
                (Ok(Err(Lost(None))), _) => {}
                (Ok(Err(Lost(Some(place)))), _) => {
                    Box::pin(self.keys.outwait(place)).await.map_err(Blame::Host.of())?;
                }
                // What was in its way may have been its own duplicate, in another process.
                (Err(stop), Some((id, paused_at)))
                    if stop.failure.kind.is_passing()
                        && account.stake.key.is_none()
                        && Box::pin(
                            patience.bear(self.keys.is_overtaken(&id, paused_at).map(Ok)),
                        )
                        .await
                        .unwrap_or(false) => {}
                (Err(stop), _) => return Err(stop),
            }
            account.start_over();
        }
        let message = "Other calls kept taking this one's turn. Try again.";
        Err(Blame::Host.of()(Failure::new(ErrorKind::Busy, message)))
    }

    /// From the choice of a version to the end of its run.
    async fn attempt(
        self: &Arc<Self>,
        account: &mut Account<'_>,
        serving: Arc<Skill>,
        Turn { key, resumption }: Turn,
    ) -> Result<Result<End, Lost>, Stop> {
        let key_id = key.as_ref().map(|key| key.id().key);
        let (chosen, digest) = self.select(account, serving, key_id, resumption.as_ref()).await?;
        account.row.stage = Some(Stage::Selected);

        let locks = self.bind(account, &chosen)?;
        account.row.stage = Some(Stage::Bound);

        let skill = chosen.skill.acting(account.arguments());
        self.require_dependencies(skill).map_err(Blame::Version.of())?;
        let mut prepared = self.prepare(skill, account.arguments(), None).await?;
        self.equip(&mut prepared.access, &account.request.call.secrets).map_err(unequipped)?;
        let granted = skill.manifest.permissions.lines().into_iter();
        account.row.notes.permissions.extend(granted.map(|line| format!("granted {line}")));

        let has_consent = account.row.notes.approval.is_some();
        let consent = match digest.filter(|_| chosen.needs_approval() && !has_consent) {
            Some(digest) => {
                let seek = self.seek_consent(account, skill, digest, key_id, resumption.is_some());
                Some(Box::pin(seek).await.map_err(Blame::Host.of())?)
            }
            None => None,
        };

        let pass = self.wait(account, skill, &locks, &prepared, resumption.as_ref()).await;
        let pass = pass.map_err(turned_away)?;

        account.stake.timeout = account.request.within_deadline(prepared.access.limits.timeout);
        let commit = self.commit(account, skill, key, consent.as_ref(), resumption.as_ref());
        if let Err(lost) = commit.await.map_err(turned_away)? {
            return Ok(Err(lost));
        }

        let end = self.run(account, skill, prepared, resumption, &pass).await;
        if let Some(consent) = consent.filter(|_| end.fate == Fate::Free) {
            account.came_to_nothing(&end);
            let given_back = self.approvals.give_back(consent, account.request.behalf());
            _ = Box::pin(account.patience.bear(given_back.map(Ok))).await;
        }
        Ok(Ok(end))
    }

    /// A repeat gets its answer here, whatever has changed since the first call.
    async fn turn(
        &self,
        request: &Request<'_>,
        serving: &Skill,
        wait: Duration,
        patience: Patience,
    ) -> Result<Result<Turn, Box<Answer>>, Failure> {
        let (call, user) = (&request.call, request.user());
        let id = match KeyId::of(call, user) {
            None if request.parent.is_none() => self.pause_of(request, serving, patience).await?,
            id => id,
        };
        let Some(id) = id else {
            let resumption = request.parent.as_ref().and_then(|parent| parent.resumption.clone());
            return Ok(Ok(Turn { key: None, resumption }));
        };
        let look_up = self.keys.look_up(id, call, user, request.within_deadline(wait));
        Ok(match Box::pin(Patience::LEAST.after(wait).bear(look_up)).await? {
            Lookup::Free(key) => Ok(Turn { key: Some(key), resumption: None }),
            Lookup::Paused(key, frames) => {
                let resumption = Resumption::new(id.key, frames);
                let resumption =
                    resumption.ok_or_else(|| keys::cannot_resume("its recording is empty"))?;
                Ok(Turn { key: Some(key), resumption: Some(resumption) })
            }
            Lookup::Answered(answer) => Err(Box::new(answer)),
        })
    }

    /// The key that was made up for a call with none. Only a version that calls others can pause.
    async fn pause_of(
        &self,
        request: &Request<'_>,
        serving: &Skill,
        patience: Patience,
    ) -> Result<Option<KeyId>, Failure> {
        let (name, can_change) = (request.name(), serving.manifest.permissions.can_change_things());
        let may_have_paused = request.version().is_some() || {
            let routes = self.rollouts.routes();
            let has_children = |skill: &Arc<Skill>| !skill.manifest.permissions.skills.is_empty();
            let tool = routes.tool(name);
            tool.live().any(has_children) || can_change && routes.has_earlier(tool.owner)
        };
        if !may_have_paused {
            return Ok(None);
        }
        let request = keys::request_of(&request.call, request.user());
        match Box::pin(patience.bear(self.keys.paused(&request))).await {
            // A skill that needs no store goes on without one.
            Err(_) if !can_change => Ok(None),
            found => found,
        }
    }

    /// The digest is missing only if the version's files cannot be read, as `prepare` will say.
    async fn select(
        &self,
        account: &mut Account<'_>,
        serving: Arc<Skill>,
        key: Option<Digest>,
        resumption: Option<&Resumption>,
    ) -> Result<(Chosen, Option<Digest>), Stop> {
        let (request, frame) = (&account.request, resumption.map(|it| &it.frame));
        let petition =
            Petition { call: &request.call, behalf: request.behalf(), key, resumes: false };
        let chosen = self.choose(request, serving, &petition, frame, &mut account.row.notes);
        let (chosen, ticket) = account.patience.bear(chosen).await.map_err(Blame::Caller.of())?;
        let digest = self.handlers.contents(&chosen.skill).await.ok().map(|it| it.digest);
        account.served_by(&chosen, digest, ticket);
        if let Some(frame) = frame {
            if digest != Some(frame.digest) {
                let why = format!("the files of `{}` have changed", frame.skill);
                return Err(Blame::Host.of()(keys::cannot_resume(why)));
            }
            account.row.notes.resume_of = Some(frame.call_id.clone());
            account.row.notes.approval.clone_from(&frame.approval);
        }
        Ok((chosen, digest))
    }

    fn bind(&self, account: &mut Account<'_>, chosen: &Chosen) -> Result<Vec<Lock>, Stop> {
        // A canary that has dropped a tool refuses those who still call it.
        chosen.skill.require(account.request.name()).map_err(Blame::Refusal.of())?;
        let asked = &account.request.call.arguments;
        let bound = steps::bind(&chosen.skill, asked).map_err(|failure| {
            let is_narrower = steps::bind(&chosen.serving, asked).is_ok();
            Stop { failure, blame: if is_narrower { Blame::Refusal } else { Blame::Caller } }
        })?;
        account.bound(bound);
        account.row.masks.require_nothing_lent(account.arguments()).map_err(Blame::Caller.of())?;
        let (asked, bound) = (&account.request.call.arguments, account.arguments());
        chosen.locks(asked, bound).map_err(|failure| {
            let is_narrower = steps::locks(&chosen.serving, bound).is_ok();
            Stop { failure, blame: if is_narrower { Blame::Refusal } else { Blame::Caller } }
        })
    }

    async fn seek_consent(
        &self,
        account: &Account<'_>,
        skill: &Skill,
        digest: Digest,
        key: Option<Digest>,
        resumes: bool,
    ) -> Result<Consent, Failure> {
        let (request, arguments) = (&account.request, account.arguments());
        let petition = Petition { call: &request.call, behalf: request.behalf(), key, resumes };
        let fingerprint = fingerprint(request.user(), skill, &digest, arguments);
        let (approvals, patience) = (&self.approvals, account.patience);
        let pending = match patience.bear(approvals.answer(&petition, fingerprint)).await? {
            Ok(consent) => return Ok(consent),
            Err(pending) => pending,
        };
        // A person may take longer than the store may.
        let shown = self.redaction.for_approver(&account.row.masks, arguments);
        let asked = approvals.ask(&petition, skill, shown).await;
        let origin = Origin {
            call_id: request.identity.call_id.clone(),
            token: request.call.token.clone(),
            digest,
            pinned: request.version().is_some(),
        };
        patience.bear(approvals.settle(&petition, skill, fingerprint, pending, asked, origin)).await
    }

    async fn wait(
        &self,
        account: &mut Account<'_>,
        skill: &Skill,
        locks: &[Lock],
        prepared: &Prepared,
        resumption: Option<&Resumption>,
    ) -> Result<Pass, Failure> {
        let request = &account.request;
        // A resumed call has spent its rate.
        if resumption.is_none() {
            self.admission.rates.check(skill)?;
        }
        let ancestors = request.parent.as_ref().map(|Parent { lineage, .. }| Ancestors {
            held: lineage.trail.lock().held.clone(),
            standing: lineage.standing,
        });
        let keys = locks.iter().map(|lock| (locks::key(lock), lock.exclusive));
        let own = keys.filter(|(key, _)| ancestors.as_ref().is_none_or(|it| !it.held.holds(key)));
        account.stake.locks = own.collect();

        let (since, wait) = (Instant::now(), request.within_deadline(prepared.access.limits.wait));
        let (token, concurrency) =
            (request.call.token.as_deref(), skill.manifest.limits.concurrency);
        let wants = Wants {
            token,
            skill: skill.owner(),
            tool: skill.name(),
            concurrency,
            locks,
            ancestors,
            wait,
        };
        let pass = match locks {
            [] => self.admission.enter(wants).await,
            _ => Box::pin(Patience::LEAST.after(wait).bear(self.admission.enter(wants))).await,
        };
        account.row.notes.lock_wait_ms = (!locks.is_empty()).then(|| milliseconds(since.elapsed()));
        let pass = pass?;
        if let Some(resumption) = resumption {
            Box::pin(account.patience.bear(self.check_unchanged(resumption, request.behalf())))
                .await?;
        }
        Ok(pass)
    }

    /// Puts the row, the key's claim and the approval's use on disk together, and spends the rate.
    async fn commit(
        &self,
        account: &mut Account<'_>,
        skill: &Skill,
        key: Option<Key>,
        consent: Option<&Consent>,
        resumption: Option<&Resumption>,
    ) -> Result<Result<(), Lost>, Failure> {
        self.rollouts.routes().require_enabled(skill.owner())?;
        if resumption.is_none() {
            account.stake.rate = self.admission.rates.spend(skill)?;
        }
        let (mut writes, can_change) =
            (Writes::default(), skill.manifest.permissions.can_change_things());
        account.stake.is_rival = can_change && !account.stake.locks.is_empty();
        for (lock, exclusive) in account.stake.locks.iter().filter(|_| can_change) {
            let call_id = &account.request.identity.call_id;
            writes.take_lock(call_id, *lock, *exclusive, resumption.map(|it| &it.key));
        }
        if key.is_some() || consent.is_some() {
            let patience = account.patience;
            return Box::pin(patience.bear(self.commit_contested(account, key, consent, writes)))
                .await;
        }
        if can_change {
            let written = self.journal.commit(Some(&account.begun(None)), writes, None);
            Box::pin(account.patience.bear(written.map_err(Failure::store))).await?;
        }
        Ok(Ok(()))
    }

    async fn commit_contested(
        &self,
        account: &mut Account<'_>,
        key: Option<Key>,
        consent: Option<&Consent>,
        mut writes: Writes,
    ) -> Result<Result<(), Lost>, Failure> {
        let behalf = account.request.behalf();
        writes.begin(&account.begun(consent).to_row());
        if let Some(key) = key {
            // From here on the claim may be in the store, whatever becomes of this future.
            match self.keys.claim(key, behalf, &mut writes).await? {
                Ok(claimed) => account.stake.key = Some(claimed),
                Err(place) => return Ok(Err(Lost(Some(place)))),
            }
        }
        if let Some(consent) = consent {
            consent.spend(&mut writes);
        }
        writes.unless_forgotten(behalf);
        if self.store.apply(writes).await.map_err(Failure::store)? {
            account.consented(consent);
            return Ok(Ok(()));
        }
        if self.store.is_forgotten(behalf).await.map_err(Failure::store)? {
            return Err(Failure::forgotten());
        }
        Ok(Err(Lost(None)))
    }
}

/// A version sets its own rate, its share and how long it waits.
fn turned_away(failure: Failure) -> Stop {
    let is_limit = matches!(failure.kind, ErrorKind::Busy | ErrorKind::RateLimited);
    Stop { failure, blame: if is_limit { Blame::Refusal } else { Blame::Host } }
}

/// A version may ask for a secret that its callers do not send.
fn unequipped(failure: Failure) -> Stop {
    let is_unsent = failure.kind == ErrorKind::PermissionDenied;
    Stop { failure, blame: if is_unsent { Blame::Refusal } else { Blame::Host } }
}
