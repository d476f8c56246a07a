//! A running canary as one host has it: its two versions, and what it has yet to store.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::bundle::Digest;
use crate::call::Place;
use crate::catalog::Skill;
use crate::rollout::{Arm, Canary, Mark, Observation, Pending, ShadowStatus, Shadowed};
use crate::store::{ScoreGroup, Tally};

/// Bounds what piles up while the store is down.
const MAX_UNSTORED_DIFFERENCES: usize = 1_000;

/// A canary at one percentage, with its two versions.
pub(super) struct Trial {
    pub canary: Canary,
    pub stable: Arc<Skill>,
    pub candidate: Arc<Skill>,
    pub ledger: Arc<Ledger>,
}

/// What keeps related calls on one side of a rollout.
#[derive(Clone, Copy)]
pub(crate) struct Pin<'a> {
    /// The conversation, else the user, else the call's id.
    pub text: &'a str,
    pub is_call_id: bool,
}

/// A call's place in a rollout.
pub(crate) struct Ticket {
    trial: Arc<Trial>,
    pub arm: Arm,
    pin: Digest,
    is_alone: bool,
}

/// A call's turn in a shadow.
pub(crate) struct Shadowing(Arc<Trial>);

impl Trial {
    /// A call that has to stay on one version is `held_to` its arm.
    pub fn select(self: &Arc<Self>, pin: Pin<'_>, held_to: Option<Arm>) -> (Arc<Skill>, Ticket) {
        let (is_alone, pin) = (pin.is_call_id, self.canary.pin(pin.text));
        let arm = held_to.unwrap_or_else(|| self.canary.arm(&pin));
        let skill = if arm == Arm::Canary { &self.candidate } else { &self.stable };
        (skill.clone(), Ticket { trial: self.clone(), arm, pin, is_alone })
    }
}

impl Ticket {
    pub fn place(&self) -> Place {
        Place { id: self.trial.canary.id.clone(), percent: self.trial.canary.percent }
    }

    /// If the rollout is a shadow, and draws this call.
    pub fn shadow(&self) -> Option<Shadowing> {
        let sample = self.trial.canary.shadow()?.sample;
        (rand::random_range(0..100) < sample).then(|| Shadowing(self.trial.clone()))
    }

    pub(super) fn ledger(&self) -> &Arc<Ledger> {
        &self.trial.ledger
    }

    pub(super) fn count(&self, mark: Mark, duration: Duration, run_time: Option<Duration>) {
        let (Self { arm, pin, is_alone, .. }, Canary { percent, phase, .. }) =
            (self, &self.trial.canary);
        self.ledger().unstored.lock().calls.add(Observation {
            arm: *arm,
            percent: *percent,
            phase: *phase,
            pin: *pin,
            is_alone: *is_alone,
            mark,
            duration,
            run_time,
        });
    }
}

impl Shadowing {
    pub fn version(&self) -> &Arc<Skill> {
        &self.0.candidate
    }

    pub fn count(&self, shadowed: Shadowed) {
        let Unstored { shadow, differences, .. } = &mut *self.ledger().unstored.lock();
        match shadowed {
            Shadowed::Same => shadow.same += 1,
            Shadowed::Skipped => shadow.skipped += 1,
            Shadowed::Different(call_id) => {
                shadow.different += 1;
                differences
                    .extend((differences.len() < MAX_UNSTORED_DIFFERENCES).then_some(call_id));
            }
        }
    }

    pub(super) fn ledger(&self) -> &Ledger {
        &self.0.ledger
    }
}

#[derive(Default)]
pub(super) struct Ledgers {
    /// By rollout id. A ledger outlives its canary until all that it counted is stored.
    all: Mutex<HashMap<String, Arc<Ledger>>>,
    /// The stable version has failed. Other hosts must hear of that as soon as they would of the
    /// canary's failures, or an outage of both arms would look like the canary's fault.
    pub urgent: Arc<Notify>,
    /// There is a ledger, so there is something to wake up for.
    pub opened: Arc<Notify>,
}

#[derive(Default)]
pub(super) struct Ledger {
    pub skill: String,
    pub id: String,
    pub unstored: Mutex<Unstored>,
    /// As they were after so many changes.
    pub scores: Mutex<(i64, Vec<ScoreGroup>)>,
    /// Held from taking the unstored calls until the verdict on them is carried out.
    pub turn: Arc<tokio::sync::Mutex<()>>,
    pub store_is_down: AtomicBool,
}

#[derive(Default)]
pub(super) struct Unstored {
    pub calls: Pending,
    shadow: ShadowStatus,
    pub differences: Vec<String>,
}

impl Ledgers {
    pub fn open(&self, skill: &str, id: &str) -> Arc<Ledger> {
        let mut all = self.all.lock();
        let ledger = all.entry(id.to_owned()).or_insert_with(|| {
            self.opened.notify_one();
            Arc::new(Ledger { skill: skill.to_owned(), id: id.to_owned(), ..Ledger::default() })
        });
        ledger.clone()
    }

    pub fn in_use(&self) -> Vec<Arc<Ledger>> {
        let mut all = self.all.lock();
        all.retain(|_, ledger| Arc::strong_count(ledger) > 1 || !ledger.is_empty());
        all.values().cloned().collect()
    }
}

impl Ledger {
    pub fn is_empty(&self) -> bool {
        let unstored = self.unstored.lock();
        unstored.calls.is_empty() && unstored.shadow == ShadowStatus::default()
    }

    /// Takes back a batch that the store did not.
    pub fn put_back(&self, mut batch: Unstored) {
        let mut unstored = self.unstored.lock();
        let Unstored { calls, shadow, differences } = std::mem::take(&mut *unstored);
        batch.calls.append(calls);
        batch.shadow.same += shadow.same;
        batch.shadow.different += shadow.different;
        batch.shadow.skipped += shadow.skipped;
        batch.differences.extend(differences);
        batch.differences.truncate(MAX_UNSTORED_DIFFERENCES);
        *unstored = batch;
    }
}

impl Unstored {
    pub fn tally(&self) -> Tally {
        let mut tally = self.calls.tally();
        tally.add.extend(self.shadow.counters());
        tally
    }
}
