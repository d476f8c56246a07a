//! Counts the calls of running canaries, and acts on the verdict.
//!
//! Invariant: a successful call never waits for the store. A failure of the canary does, so that
//! by the time its caller hears of it, a rollback that it brought about is in force.

use std::mem;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use futures::future::join_all;
use tokio::time::timeout;

use super::Rollouts;
use super::deployments::Committed;
use super::trial::{Ledger, Shadowing, Ticket};
use crate::call::{Blame, Ending, ErrorKind};
use crate::error::Error;
use crate::rollout::{self, Arm, Attribution, Canary, Figures, Mark, Transition, Verdict};
use crate::store::Tally;

/// How stale the figures in `status` may be. It is also how often a busy host writes them.
const FLUSH_EVERY: Duration = Duration::from_millis(250);
/// How long anyone waits for counts to be stored. The work itself goes on after that.
const PATIENCE: Duration = Duration::from_secs(5);
/// Counts each change of a rollout's scores, so that a host reads them only after one.
const SCORES_CHANGED: &str = "scores.changes";

/// What a rollout counts an ending as. The caller's and the host's failures say nothing of a version.
pub(crate) fn mark(ending: &Ending) -> Option<Mark> {
    Some(match (ending.blame, ending.kind()) {
        (Blame::Caller | Blame::Host, _) => return None,
        (Blame::Nobody, _) => Mark::Success,
        (Blame::Version, _) => Mark::Fault,
        // A script that has exited with a failure still has a result.
        (Blame::Refusal, None) => Mark::Refusal,
        (
            Blame::Refusal,
            Some(ErrorKind::SkillError | ErrorKind::InvalidArguments | ErrorKind::UnknownSkill),
        ) => Mark::Refusal,
        (Blame::Refusal, _) => Mark::Limited,
        (Blame::Child, _) => Mark::AfterChild,
        (Blame::Abandoned, _) => Mark::Abandoned,
    })
}

impl Rollouts {
    /// Counts a call. A failure of the canary comes back, to be judged before its caller hears.
    pub fn count(
        &self,
        ticket: Ticket,
        mark: Mark,
        duration: Duration,
        run_time: Option<Duration>,
    ) -> Option<Ticket> {
        ticket.count(mark, duration, run_time);
        // A flood that a limit turns away must not become a flood of writes.
        let has_failed = !matches!(mark, Mark::Success | Mark::Limited);
        if !has_failed || ticket.ledger().store_is_down.load(Ordering::Relaxed) {
            return None;
        }
        if ticket.arm == Arm::Stable {
            self.ledgers.urgent.notify_one();
        }
        (ticket.arm == Arm::Canary).then_some(ticket)
    }

    pub async fn judge(self: &Arc<Self>, ticket: Ticket) {
        self.flush(ticket.ledger().clone(), false).await;
    }

    /// Judges a skill's canary even though this host has nothing new to say of it.
    pub async fn judge_now(self: &Arc<Self>, skill: &str) -> Result<(), Error> {
        if let Some(canary) = self.snapshot(skill).await?.deployment.canary {
            let ledger = self.ledgers.open(skill, &canary.id);
            let _turn = ledger.turn.lock().await;
            let (figures, _) = self.store_counts(&ledger).await?;
            self.act(&ledger, &figures, false).await?;
            self.take_reading(&ledger, &canary, &figures).await;
        }
        Ok(())
    }

    pub async fn scores_changed(&self, rollout: &str) -> Result<(), Error> {
        let add = vec![(SCORES_CHANGED.to_owned(), 1)];
        self.store.tally(rollout, Tally { add, ..Tally::default() }).await.map(drop)
    }

    /// What all hosts have stored of a rollout.
    pub async fn figures(&self, rollout: &str) -> Result<Figures, Error> {
        let counters = self.store.tally(rollout, Tally::default()).await?;
        Ok(Figures::new(&counters, &self.store.scores(rollout).await?))
    }

    pub fn is_running(&self, shadow: &Shadowing) -> bool {
        self.running(shadow.ledger()).is_some_and(|canary| canary.shadow().is_some())
    }

    /// Stores this host's counts, as far as the store allows.
    pub async fn flush_counts(self: &Arc<Self>) {
        // A command that only looks, such as `status`, must not move traffic.
        let ledgers = self.ledgers.in_use().into_iter();
        join_all(ledgers.map(|ledger| self.flush(ledger, !self.one_shot))).await;
    }

    pub(super) fn keep_counting(self: &Arc<Self>) {
        let rollouts = Arc::downgrade(self);
        let (urgent, opened) = (self.ledgers.urgent.clone(), self.ledgers.opened.clone());
        self.in_background(async move {
            loop {
                opened.notified().await;
                loop {
                    timeout(FLUSH_EVERY, urgent.notified()).await.ok();
                    let Some(rollouts) = rollouts.upgrade() else { return };
                    rollouts.flush_counts().await;
                    if rollouts.ledgers.in_use().is_empty() {
                        break;
                    }
                }
            }
        });
    }

    async fn flush(self: &Arc<Self>, ledger: Arc<Ledger>, heeds_time: bool) {
        let flush = async {
            let turn = ledger.turn.clone().lock_owned().await;
            let is_due = |it: Canary| {
                it.has_served_its_time(self.store.clock().stamp()) || it.is_unguarded()
            };
            if ledger.is_empty() && !(heeds_time && self.running(&ledger).is_some_and(is_due)) {
                return;
            }
            // A task, so that a caller who leaves loses no count.
            let (rollouts, ledger) = (self.clone(), ledger.clone());
            let task = self.tasks.spawn(async move {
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
        let trial = routes.trial(&ledger.skill).filter(|it| it.canary.id == ledger.id);
        trial.map(|it| it.canary.clone())
    }

    async fn count_and_judge(self: &Arc<Self>, ledger: &Ledger) -> Result<(), Error> {
        let (figures, just_failed) = self.store_counts(ledger).await?;
        let Some(canary) = self.running(ledger) else { return Ok(()) };
        match self.decide(ledger, &canary, &figures, just_failed) {
            Some(_) => self.act(ledger, &figures, just_failed).await?,
            None => self.take_reading(ledger, &canary, &figures).await,
        }
        Ok(())
    }

    /// Also says whether this host's newest calls include a failure of the canary.
    async fn store_counts(&self, ledger: &Ledger) -> Result<(Figures, bool), Error> {
        ledger.flights.lock().counting();
        let batch = mem::take(&mut *ledger.unstored.lock());
        let stored = async {
            if !batch.differences.is_empty() {
                self.store.add_differences(&ledger.id, &batch.differences).await?;
            }
            self.store.tally(&ledger.id, batch.tally()).await
        };
        let (just_failed, tools) =
            (batch.calls.has_canary_failure(), batch.calls.tools_that_failed());
        let counters = match stored.await {
            Ok(counters) => counters,
            Err(error) => {
                ledger.put_back(batch);
                return Err(error);
            }
        };
        let changes = counters.get(SCORES_CHANGED).copied().unwrap_or(0);
        if ledger.scores.lock().0 != changes {
            let scores = self.store.scores(&ledger.id).await?;
            *ledger.scores.lock() = (changes, scores);
        }
        let mut figures = Figures::new(&counters, &ledger.scores.lock().1);
        figures.counts.just_failed(tools);
        Ok((figures, just_failed))
    }

    /// Another host or an operator may have acted already, so this judges what the store says now.
    async fn act(
        self: &Arc<Self>,
        ledger: &Ledger,
        figures: &Figures,
        just_failed: bool,
    ) -> Result<(), Error> {
        loop {
            let snapshot = self.snapshot(&ledger.skill).await?;
            let canary = snapshot.deployment.canary.as_ref().filter(|it| it.id == ledger.id);
            let Some((transition, why)) =
                canary.and_then(|it| self.decide(ledger, it, figures, just_failed))
            else {
                self.approach(&snapshot);
                return Ok(());
            };
            let by = Attribution::automatic(why);
            if self.commit(snapshot, transition, by, Vec::new()).await? != Committed::Overtaken {
                return Ok(());
            }
        }
    }

    fn decide(
        &self,
        ledger: &Ledger,
        canary: &Canary,
        figures: &Figures,
        just_failed: bool,
    ) -> Option<(Transition, String)> {
        let (Figures { counts, scores, .. }, now) = (figures, self.store.clock().stamp());
        let verdict = rollout::verdict(canary, counts, scores, just_failed, now);
        let have_ended =
            ledger.flights.lock().allow(canary.phase, matches!(verdict, Verdict::Advance(..)));
        match verdict {
            Verdict::Advance(percent, why) => have_ended.then_some((Transition::Set(percent), why)),
            Verdict::RollBack(why) => Some((Transition::RollBack, why)),
            Verdict::Stay if canary.is_unguarded() => {
                Some((Transition::Guard, "release 1 cannot tell when one is held".to_owned()))
            }
            Verdict::Stay => Some((Transition::Hold, figures.news_of_a_hold(canary, now)?)),
        }
    }
}
