//! When a call may start: its skill's rate and concurrency, its locks, and the host's slots.
//!
//! Invariant: a root call that waits holds nothing that another needs, and a nested one only what
//! its ancestors hold. A call first gets its turn in this process, and then asks the store for its
//! locks. If another process has one, it gives its turn back and waits for that lock alone.

mod holdings;
mod line;
mod rate;
#[cfg(test)]
mod tests;

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use self::holdings::{Need, Obstacle, Party, WHOLE};
use self::line::{Line, MAX_WAITING, Refusal};
pub(crate) use self::rate::{Rates, Spent};
use crate::call::{ErrorKind, Failure};
use crate::locks::{Held, Locks, Wait};
use crate::manifest::Lock;
use crate::store::Store;

pub(crate) struct Admission {
    pub rates: Rates,
    locks: Locks,
    line: Arc<Mutex<Line>>,
    ids: AtomicU64,
    names: RandomState,
    draining: CancellationToken,
}

/// What one call needs before it starts.
pub(crate) struct Wants<'a> {
    pub token: Option<&'a str>,
    /// For a tool it is the set, whose tools have one part of the slots between them.
    pub skill: &'a str,
    /// The name in the call, which `concurrency` goes by.
    pub tool: &'a str,
    pub concurrency: Option<u32>,
    pub locks: &'a [Lock],
    /// For a nested call.
    pub ancestors: Option<Ancestors>,
    pub wait: Duration,
}

/// What the calls above a nested one hold.
#[derive(Clone)]
pub(crate) struct Ancestors {
    pub held: Held,
    pub standing: Standing,
}

/// Where a running call stands, as far as its children's admission goes.
#[derive(Clone, Copy)]
pub(crate) struct Standing {
    chain: u64,
    /// Other calls may be waiting for its chain, and not just for any slot.
    is_awaited: bool,
}

/// Lets a call run for as long as it is held.
pub(crate) struct Pass {
    /// Its own locks together with its ancestors'.
    pub held: Held,
    pub standing: Standing,
    _room: Room,
}

/// A call's slot and share, once it has them.
struct Room {
    line: Arc<Mutex<Line>>,
    need: Arc<Need>,
}

/// A call's locks in this process, once it has them. They may outlast its [`Room`].
struct Claim {
    line: Arc<Mutex<Line>>,
    need: Arc<Need>,
}

/// A call that waits for another process.
struct Outside<'a> {
    line: &'a Mutex<Line>,
    need: &'a Need,
}

impl Admission {
    pub fn new(store: &Arc<dyn Store>, slots: usize) -> Self {
        Self {
            rates: Rates::default(),
            locks: Locks::new(store),
            line: Arc::new(Mutex::new(Line::new(slots))),
            ids: AtomicU64::new(0),
            names: RandomState::new(),
            draining: CancellationToken::new(),
        }
    }

    /// From now on no root call starts. Nested ones do, so that what has started can finish.
    pub fn drain(&self) {
        self.draining.cancel();
    }

    pub fn is_draining(&self) -> bool {
        self.draining.is_cancelled()
    }

    pub async fn enter(&self, wants: Wants<'_>) -> Result<Pass, Failure> {
        let Wants { token, skill, tool, concurrency, locks, ancestors, wait } = wants;
        if ancestors.is_none() && self.is_draining() {
            return Err(stopping());
        }
        let id = self.ids.fetch_add(1, Ordering::Relaxed);
        let Ancestors { held: inherited, standing } = ancestors.unwrap_or(Ancestors {
            held: Held::default(),
            standing: Standing { chain: id, is_awaited: false },
        });
        let (token, skill) = (self.names.hash_one(token), self.names.hash_one(skill));
        let tool = self.names.hash_one(tool);
        let need = Arc::new(Need {
            id,
            chain: standing.chain,
            party: Party { token, skill, tool, flow: token.rotate_left(1) ^ skill },
            share: concurrency.map(|limit| WHOLE / limit),
            locks: inherited.missing(locks)?,
        });
        let is_awaited = standing.is_awaited || need.share.is_some() || !need.locks.is_empty();
        let room = Room { line: self.line.clone(), need: need.clone() };
        let turn = self.line.lock().join(&need, standing.is_awaited, false).map_err(refused)?;
        let held = match turn {
            None if need.locks.is_empty() => inherited,
            turn => Box::pin(self.complete(&need, turn, inherited, standing, wait)).await?,
        };
        Ok(Pass { held, standing: Standing { is_awaited, ..standing }, _room: room })
    }

    /// Waits for its `turn`, unless it has had it, and takes its locks in the store.
    async fn complete(
        &self,
        need: &Arc<Need>,
        mut turn: Option<oneshot::Receiver<()>>,
        inherited: Held,
        standing: Standing,
        wait: Duration,
    ) -> Result<Held, Failure> {
        let (claim, wait) =
            (Claim { line: self.line.clone(), need: need.clone() }, Wait::new(wait));
        // Another process cannot see what this chain holds, and may be waiting for that. Whichever
        // of the two gives up first leaves the other the time to finish.
        let abroad =
            if inherited.is_empty() { wait } else { wait.part(rand::random_range(0.2..0.6)) };
        let mut awaited = None;
        loop {
            if let Some(turn) = turn.take() {
                self.await_turn(need, turn, wait).await?;
            }
            let lock = match self.locks.try_all(&need.locks, awaited.take()).await? {
                Ok(leases) => return Ok(inherited.with(leases, claim)),
                Err(lock) => lock,
            };
            let outside = Outside { line: &self.line, need };
            self.line.lock().step_out(need, &lock.0).map_err(refused)?;
            let lease = self.unless_draining(need, self.locks.wait_for(lock, abroad)).await?;
            drop(outside);
            if self.line.lock().try_take(need) {
                awaited = Some(lease);
            } else {
                drop(lease);
                turn = self.line.lock().join(need, standing.is_awaited, true).map_err(refused)?;
            }
        }
    }

    async fn await_turn(
        &self,
        need: &Need,
        turn: oneshot::Receiver<()>,
        wait: Wait,
    ) -> Result<(), Failure> {
        let Err(failure) = self.unless_draining(need, wait.bear(turn)).await else {
            return Ok(());
        };
        let what = match self.line.lock().obstacle(need) {
            Obstacle::Slot if failure.kind == ErrorKind::Busy => "The host",
            Obstacle::Share if failure.kind == ErrorKind::Busy => "The skill",
            _ => return Err(failure),
        };
        Err(Failure::new(ErrorKind::Busy, format!("{what} has too many calls running. Try again.")))
    }

    async fn unless_draining<T>(
        &self,
        need: &Need,
        wait: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, Failure> {
        tokio::select! {
            biased;
            () = self.draining.cancelled(), if need.is_root() => Err(stopping()),
            result = wait => result,
        }
    }
}

impl Drop for Room {
    fn drop(&mut self) {
        let mut line = self.line.lock();
        line.leave(&self.need);
        line.free_room(&self.need);
    }
}

impl Drop for Outside<'_> {
    fn drop(&mut self) {
        self.line.lock().step_back_in(self.need);
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        let mut line = self.line.lock();
        line.leave(&self.need);
        line.free_locks(&self.need, None);
    }
}

fn refused(refusal: Refusal) -> Failure {
    let message = match refusal {
        Refusal::Flooding => {
            format!("This caller has {MAX_WAITING} or more calls waiting. Try again later.")
        }
        Refusal::Deadlock => {
            "This call needs a resource of another call, which is waiting for one that this \
                              call's callers hold. Try again."
                .to_owned()
        }
    };
    Failure::new(ErrorKind::Busy, message)
}

fn stopping() -> Failure {
    Failure::new(
        ErrorKind::Unavailable,
        "The host is stopping, and this call has not run. Try again.",
    )
}
