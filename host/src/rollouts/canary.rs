//! Counts the calls of running canaries, and acts on the verdict.
//!
//! Invariant: a successful call never waits for the store. A failure of the canary does, so that
//! by the time its caller hears of it, a rollback that it brought about is in force.

use std::collections::HashMap;
use std::mem;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, SystemTime};

use futures::future::join_all;
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::timeout;

use super::Rollouts;
use crate::bundle::Digest;
use crate::call::Blame;
use crate::catalog::Skill;
use crate::error::Error;
use crate::rollout::{
    self, Arm, Attribution, Canary, Counts, Observation, Pending, Transition, Verdict,
};

/// How stale the figures in `status` may be. It is also how often a busy host writes them.
const FLUSH_EVERY: Duration = Duration::from_millis(250);
/// How long anyone waits for counts to be stored. The work itself goes on after that.
const PATIENCE: Duration = Duration::from_secs(5);

#[derive(Default)]
pub(super) struct Canaries {
    /// By rollout id. A ledger outlives its canary until all that it counted is stored.
    ledgers: Mutex<HashMap<String, Arc<Ledger>>>,
    /// The stable version has failed. Other hosts must hear of that as soon as they would of the
    /// canary's failures, or an outage of both arms would look like the canary's fault.
    urgent: Arc<Notify>,
    /// There is a ledger, so there is something to wake up for.
    opened: Arc<Notify>,
}

/// A canary at one percentage, with its two versions.
pub(super) struct Trial {
    pub canary: Canary,
    stable: Arc<Skill>,
    pub candidate: Arc<Skill>,
    ledger: Arc<Ledger>,
}

/// A call's place in a rollout.
pub(crate) struct Ticket {
    trial: Arc<Trial>,
    arm: Arm,
    pin: Digest,
}

struct Ledger {
    skill: String,
    id: String,
    pending: Mutex<Pending>,
    /// Held from taking the pending calls until the verdict on them is carried out.
    turn: Arc<tokio::sync::Mutex<()>>,
    store_is_down: AtomicBool,
}

impl Canaries {
    pub fn trial(&self, canary: Canary, stable: Arc<Skill>, candidate: Arc<Skill>) -> Arc<Trial> {
        let mut ledgers = self.ledgers.lock();
        let ledger = ledgers.entry(canary.id.clone()).or_insert_with(|| {
            self.opened.notify_one();
            Arc::new(Ledger {
                skill: stable.name().to_string(),
                id: canary.id.clone(),
                pending: Mutex::default(),
                turn: Arc::default(),
                store_is_down: AtomicBool::new(false),
            })
        });
        Arc::new(Trial { canary, stable, candidate, ledger: ledger.clone() })
    }

    fn open_ledgers(&self) -> Vec<Arc<Ledger>> {
        let mut ledgers = self.ledgers.lock();
        ledgers.retain(|_, it| Arc::strong_count(it) > 1 || !it.pending.lock().is_empty());
        ledgers.values().cloned().collect()
    }
}

impl Trial {
    /// A call that has to stay on one version is `held_to` its arm.
    pub fn select(self: &Arc<Self>, key: &str, held_to: Option<Arm>) -> (Arc<Skill>, Ticket) {
        let pin = self.canary.pin(key);
        let arm = held_to.unwrap_or_else(|| self.canary.arm(&pin));
        let skill = if arm == Arm::Canary { &self.candidate } else { &self.stable };
        (skill.clone(), Ticket { trial: self.clone(), arm, pin })
    }
}

impl Ticket {
    pub fn arm(&self) -> &'static str {
        self.arm.as_str()
    }
}

impl Rollouts {
    /// Counts a call. A failure of the canary comes back, to be judged before its caller hears.
    pub fn count(&self, ticket: Ticket, blame: Blame, duration: Duration) -> Option<Ticket> {
        let failed = match blame {
            Blame::Nobody => false,
            Blame::Version | Blame::Refusal => true,
            Blame::Caller | Blame::Host | Blame::Child | Blame::Abandoned => return None,
        };
        let Ticket { ref trial, arm, pin } = ticket;
        let Canary { percent, phase, .. } = trial.canary;
        let call = Observation { arm, percent, phase, failed: failed.then_some(pin), duration };
        trial.ledger.pending.lock().add(call);
        if !failed || trial.ledger.store_is_down.load(Ordering::Relaxed) {
            return None;
        }
        if arm == Arm::Stable {
            self.canaries.urgent.notify_one();
        }
        (arm == Arm::Canary).then_some(ticket)
    }

    pub async fn judge(self: &Arc<Self>, ticket: Ticket) {
        self.flush(ticket.trial.ledger.clone()).await;
    }

    /// Stores this host's counts, as far as the store allows.
    pub async fn flush_counts(self: &Arc<Self>) {
        join_all(self.canaries.open_ledgers().into_iter().map(|ledger| self.flush(ledger))).await;
    }

    pub(super) fn keep_counting(self: &Arc<Self>) {
        let rollouts = Arc::downgrade(self);
        let (urgent, opened) = (self.canaries.urgent.clone(), self.canaries.opened.clone());
        self.in_background(async move {
            loop {
                opened.notified().await;
                loop {
                    timeout(FLUSH_EVERY, urgent.notified()).await.ok();
                    let Some(rollouts) = rollouts.upgrade() else { return };
                    rollouts.flush_counts().await;
                    if rollouts.canaries.ledgers.lock().is_empty() {
                        break;
                    }
                }
            }
        });
    }

    async fn flush(self: &Arc<Self>, ledger: Arc<Ledger>) {
        let flush = async {
            let turn = ledger.turn.clone().lock_owned().await;
            // A command that only looks, such as `status`, must not move traffic.
            let is_due = |it: Canary| !self.one_shot && it.has_served_its_time(SystemTime::now());
            if ledger.pending.lock().is_empty() && !self.running(&ledger).is_some_and(is_due) {
                return;
            }
            // A task, so that a caller who leaves loses no count.
            let (rollouts, ledger) = (self.clone(), ledger.clone());
            let task = self.follower.tasks.spawn(async move {
                let result = rollouts.count_and_judge(&ledger).await;
                let was_down = ledger.store_is_down.swap(result.is_err(), Ordering::Relaxed);
                if let (Err(error), false) = (result, was_down) {
                    tracing::warn!("the canary of {} goes unjudged for now: {error}", ledger.skill);
                }
                drop(turn);
            });
            task.await.ok();
        };
        if timeout(PATIENCE, flush).await.is_err() {
            ledger.store_is_down.store(true, Ordering::Relaxed);
        }
    }

    fn running(&self, ledger: &Ledger) -> Option<Canary> {
        let routes = self.routes.load();
        routes
            .trial(&ledger.skill)
            .filter(|it| it.canary.id == ledger.id)
            .map(|it| it.canary.clone())
    }

    async fn count_and_judge(self: &Arc<Self>, ledger: &Ledger) -> Result<(), Error> {
        let mut batch = mem::take(&mut *ledger.pending.lock());
        let counts = match self.store.tally(&ledger.id, batch.tally()).await {
            Ok(counters) => Counts::from_counters(&counters),
            Err(error) => {
                let mut pending = ledger.pending.lock();
                batch.append(mem::take(&mut pending));
                *pending = batch;
                return Err(error);
            }
        };
        let judge = |canary: &Canary| match rollout::verdict(
            canary,
            &counts,
            batch.has_canary_failure(),
            SystemTime::now(),
        ) {
            Verdict::Hold => None,
            Verdict::Advance(percent, why) => Some((Transition::Set(percent), why)),
            Verdict::RollBack(why) => Some((Transition::RollBack, why)),
        };
        if self.running(ledger).as_ref().and_then(judge).is_none() {
            return Ok(());
        }
        // Another host or an operator may have acted already, so judge what the store says now.
        loop {
            let snapshot = self.snapshot(&ledger.skill).await?;
            let canary = snapshot.deployment.canary.as_ref().filter(|it| it.id == ledger.id);
            let Some((transition, why)) = canary.and_then(judge) else {
                self.approach(&snapshot, &[]);
                return Ok(());
            };
            if self.commit(snapshot, transition, Attribution::automatic(why), Vec::new()).await? {
                return Ok(());
            }
        }
    }
}
