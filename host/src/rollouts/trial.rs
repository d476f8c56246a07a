//! A running canary as one host has it: its two versions, and what it has yet to store.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::bundle::Digest;
use crate::call::Place;
use crate::catalog::Skill;
use crate::rollout::{Arm, Canary, Mark, Observation, Pending, ShadowStatus, Shadowed, UNMATCHED};
use crate::store::{ScoreGroup, Tally};

/// Bounds what piles up while the store is down.
const MAX_UNSTORED_DIFFERENCES: usize = 1_000;

/// A canary at one percentage, with its two versions.
pub(super) struct Trial {
    pub canary: Canary,
    pub stable: Arc<Skill>,
    pub candidate: Arc<Skill>,
    pub ledger: Arc<Ledger>,
    /// How many tools can be called in it, or 0 if neither version is a set.
    tools: usize,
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
    /// Its number among the canary's calls.
    flight: Option<u64>,
    /// In a set's rollout.
    tool: Option<String>,
}

/// A call's turn in a shadow.
pub(crate) struct Shadowing(Arc<Trial>);

impl Trial {
    pub fn new(
        canary: Canary,
        stable: Arc<Skill>,
        candidate: Arc<Skill>,
        ledger: Arc<Ledger>,
    ) -> Self {
        let has_set = stable.is_set() || candidate.is_set();
        let tools = if has_set { stable.callables().count() } else { 0 };
        Self { canary, stable, candidate, ledger, tools }
    }

    /// A call that has to stay on one version is `held_to` its arm.
    pub fn select(self: &Arc<Self>, pin: Pin<'_>, held_to: Option<Arm>) -> (Arc<Skill>, Ticket) {
        let (is_alone, pin) = (pin.is_call_id, self.canary.pin(pin.text));
        let arm = held_to.unwrap_or_else(|| self.canary.arm(&pin));
        let skill = if arm == Arm::Canary { &self.candidate } else { &self.stable };
        let flight = (arm == Arm::Canary).then(|| self.ledger.flights.lock().depart());
        (skill.clone(), Ticket { trial: self.clone(), arm, pin, is_alone, flight, tool: None })
    }
}

impl Ticket {
    pub(super) fn for_tool(mut self, name: &str) -> Self {
        self.tool = (self.trial.tools > 0).then(|| name.to_owned());
        self
    }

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
        let mut unstored = self.ledger().unstored.lock();
        let pending = if *percent == 0 { &mut unstored.unmatched } else { &mut unstored.calls };
        let call = Observation {
            arm: *arm,
            percent: *percent,
            phase: *phase,
            pin: *pin,
            is_alone: *is_alone,
            mark,
            duration,
            run_time,
        };
        pending.add(call);
        if let Some(tool) = &self.tool {
            pending.add_for_tool(tool, self.trial.tools, call);
        }
        drop(unstored);
        self.land();
    }

    fn land(&self) {
        self.flight.inspect(|flight| _ = self.ledger().flights.lock().running.remove(flight));
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        self.land();
    }
}

/// The canary's calls that have not ended. Those that hang are the last to be counted, so a step
/// that falls due waits for all that are running then.
#[derive(Default)]
pub(super) struct Flights {
    next: u64,
    running: BTreeSet<u64>,
    /// At the latest count, the first call that had not ended, and the first that had not begun.
    counted: (u64, u64),
    /// The phase whose step is due, and the first call that it does not wait for.
    due: Option<(u32, u64)>,
}

impl Flights {
    fn depart(&mut self) -> u64 {
        self.running.insert(self.next);
        self.next += 1;
        self.next - 1
    }

    /// Comes before the unstored calls are taken.
    pub fn counting(&mut self) {
        self.counted = (self.running.first().copied().unwrap_or(self.next), self.next);
    }

    /// Whether a step that is due may be taken.
    pub fn allow(&mut self, phase: u32, is_due: bool) -> bool {
        let (ended, begun) = self.counted;
        let due = self.due.filter(|due| due.0 == phase).unwrap_or((phase, begun));
        self.due = is_due.then_some(due);
        ended >= due.1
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
    pub flights: Mutex<Flights>,
    /// As they were after so many changes.
    pub scores: Mutex<(i64, Vec<ScoreGroup>)>,
    /// Held from taking the unstored calls until the verdict on them is carried out.
    pub turn: Arc<tokio::sync::Mutex<()>>,
    pub store_is_down: AtomicBool,
    /// That of this host's latest reading.
    pub latest_slot: AtomicU64,
}

#[derive(Default)]
pub(super) struct Unstored {
    pub calls: Pending,
    unmatched: Pending,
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
        unstored.calls.is_empty()
            && unstored.unmatched.is_empty()
            && unstored.shadow == ShadowStatus::default()
    }

    /// Takes back a batch that the store did not.
    pub fn put_back(&self, mut batch: Unstored) {
        let mut unstored = self.unstored.lock();
        let Unstored { calls, unmatched, shadow, differences } = std::mem::take(&mut *unstored);
        batch.calls.append(calls);
        batch.unmatched.append(unmatched);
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
        let unmatched = self.unmatched.tally().add.into_iter();
        tally.add.extend(unmatched.map(|(name, count)| (format!("{UNMATCHED}{name}"), count)));
        tally.add.extend(self.shadow.counters());
        tally
    }
}
