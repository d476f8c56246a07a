//! When a call may start: its skill's rate and concurrency, its locks, and the host's slots.

mod throttle;

use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

pub(crate) use self::throttle::Spent;
use self::throttle::{Slot, Throttle};
use crate::call::Failure;
use crate::catalog::Skill;
use crate::locks::{Held, Locks};
use crate::manifest::Lock;
use crate::store::Store;

pub(crate) struct Admission {
    locks: Locks,
    throttle: Throttle,
}

/// What one call needs before it starts.
pub(crate) struct Wants<'a> {
    pub skill: &'a Skill,
    pub locks: &'a [Lock],
    /// For a nested call, what its ancestors hold.
    pub inherited: Option<Held>,
    pub wait: Duration,
}

/// Lets a call run for as long as it is held.
pub(crate) struct Pass<'a> {
    /// Its own locks together with its ancestors'.
    pub held: Held,
    _slot: Slot<'a>,
}

impl Admission {
    pub fn new(store: &Arc<dyn Store>) -> Self {
        Self { locks: Locks::new(store), throttle: Throttle::new() }
    }

    /// So that a call which the rate would refuse does not wait first.
    pub fn check_rate(&self, skill: &Skill) -> Result<(), Failure> {
        self.throttle.check_rate(skill)
    }

    pub async fn enter(&self, wants: Wants<'_>) -> Result<Pass<'_>, Failure> {
        let Wants { skill, locks, inherited, wait } = wants;
        let (since, is_root) = (Instant::now(), inherited.is_none());
        let held = match locks {
            [] => inherited.unwrap_or_default(),
            _ => Box::pin(self.locks.acquire(locks, inherited.as_ref(), wait)).await?,
        };
        let slot = self.throttle.slot(skill, is_root, since + wait).await?;
        Ok(Pass { held, _slot: slot })
    }

    pub fn spend_rate(&self, skill: &Skill) -> Result<Option<Spent>, Failure> {
        self.throttle.spend_rate(skill)
    }

    pub fn refund(&self, spent: Spent) {
        self.throttle.refund(spent);
    }
}
