//! The one line in which calls wait, and who goes next.
//!
//! Invariant: a call gets all that it needs at once, and has none of it while it waits. So calls
//! wait for each other only through what their ancestors hold, and such a circle is refused as it
//! closes.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use tokio::sync::oneshot;

use super::holdings::{Counts, Holdings, Need, Obstacle, Party};
use crate::bundle::Digest;

/// Of one token's calls to one skill: eight full messages, and sixteen times what can run.
pub(super) const MAX_WAITING: usize = 2_048;
/// Of all of a token's calls.
const MAX_WAITING_OF_TOKEN: usize = 2 * MAX_WAITING;
/// A call that wants several things may find each taken in turn. After this many, later calls keep
/// off all of its locks.
const MAX_MISSES: u8 = 3;

pub(super) struct Line {
    holdings: Holdings,
    /// The next to be served comes first.
    waiters: Vec<Waiter>,
    waiting: Counts,
}

struct Waiter {
    need: Arc<Need>,
    /// The lock that it is waiting for, for as long as that stays taken.
    blocked_on: Option<(Digest, bool)>,
    misses: u8,
    /// Its ancestors hold something besides a slot, so it gives way to no waiter.
    is_urgent: bool,
    wake: oneshot::Sender<()>,
}

#[derive(Debug, PartialEq)]
pub(super) enum Refusal {
    Flooding,
    Deadlock,
}

impl Line {
    pub fn new(slots: usize) -> Self {
        Self { holdings: Holdings::new(slots), waiters: Vec::new(), waiting: Counts::default() }
    }

    /// `None` if it may run at once. A call that has been let in before comes back at the front.
    pub fn join(
        &mut self,
        need: &Arc<Need>,
        is_urgent: bool,
        is_back: bool,
    ) -> Result<Option<oneshot::Receiver<()>>, Refusal> {
        if is_back {
            self.holdings.free_locks(need, None);
        }
        // Whoever waits cannot run, so only a reader could pass a writer here.
        if (self.waiters.is_empty() || need.locks.is_empty() && need.share.is_none())
            && self.try_take(need)
        {
            return Ok(None);
        }
        if !is_back && self.is_flooding(need) {
            return if self.try_take(need) { Ok(None) } else { Err(Refusal::Flooding) };
        }
        let (wake, mut woken) = oneshot::channel();
        let waiter = Waiter { need: need.clone(), blocked_on: None, misses: 0, is_urgent, wake };
        self.waiters.insert(if is_back { 0 } else { self.waiters.len() }, waiter);
        self.waiting.add(need.party);
        self.advance();
        if woken.try_recv().is_ok() {
            return Ok(None);
        }
        if is_urgent && self.is_stuck(need) {
            self.leave(need);
            return Err(Refusal::Deadlock);
        }
        Ok(Some(woken))
    }

    /// Gives back all but its place at one lock, for which it waits in the store. It counts as
    /// waiting until [`Self::step_back_in`], even if it is refused.
    pub fn step_out(&mut self, need: &Need, lock: &Digest) -> Result<(), Refusal> {
        let is_flooding = self.is_flooding(need);
        self.waiting.add(need.party);
        self.holdings.free_room(need);
        self.free_locks(need, Some(lock));
        if is_flooding { Err(Refusal::Flooding) } else { Ok(()) }
    }

    pub fn step_back_in(&mut self, need: &Need) {
        self.waiting.remove(need.party);
    }

    fn is_flooding(&self, need: &Need) -> bool {
        let Party { token, flow, .. } = need.party;
        need.is_root()
            && (self.waiting.get(flow) >= MAX_WAITING
                || self.waiting.get(token) >= MAX_WAITING_OF_TOKEN)
    }

    /// Passes those who wait.
    pub fn try_take(&mut self, need: &Need) -> bool {
        let fits = self.holdings.obstacle(need).is_none();
        if fits {
            self.holdings.take(need);
        }
        fits
    }

    /// If nothing else is in its way, it is behind a call that is waiting for one of its locks.
    pub fn obstacle(&self, need: &Need) -> Obstacle {
        let behind = need.locks.first().map_or(Obstacle::Share, |(key, _)| Obstacle::Lock(*key));
        self.holdings.obstacle(need).unwrap_or(behind)
    }

    pub fn free_room(&mut self, need: &Need) {
        self.holdings.free_room(need);
        self.advance();
    }

    pub fn free_locks(&mut self, need: &Need, but: Option<&Digest>) {
        self.holdings.free_locks(need, but);
        self.advance();
    }

    /// Gives up its place, if it still has one.
    pub fn leave(&mut self, need: &Need) {
        if let Some(index) = self.waiters.iter().position(|it| it.need.id == need.id) {
            self.remove(index);
            self.advance();
        }
    }

    fn remove(&mut self, index: usize) -> Waiter {
        let waiter = self.waiters.remove(index);
        self.waiting.remove(waiter.need.party);
        waiter
    }

    fn advance(&mut self) {
        while let Some(index) = self.next() {
            let Waiter { need, wake, .. } = self.remove(index);
            self.holdings.take(&need);
            // If its caller has left, its guards are about to free what it got.
            _ = wake.send(());
            // Its token has had a turn at this skill, so those that wanted the same go to the back.
            self.waiters.sort_by_key(|other| {
                let wants_the_same = |(key, _)| need.locks.iter().any(|lock| lock.0 == key);
                other.need.party.flow == need.party.flow
                    && (other.need.share.is_none() || other.need.party.tool == need.party.tool)
                    && other.blocked_on.is_none_or(wants_the_same)
            });
        }
    }

    fn next(&mut self) -> Option<usize> {
        // What earlier waiters keep later ones from, each lock with whether a writer wants it.
        let (mut reserved, mut full_tools) = (HashMap::<Digest, bool>::new(), HashSet::new());
        let (holdings, mut known) = (&self.holdings, None);
        self.waiters.iter_mut().position(|waiter| {
            let (need, party) = (&*waiter.need, waiter.need.party);
            // A flood is a long run of calls that all lack the same.
            let kind = (party, need.share, need.is_root());
            let (_, lack) = known.filter(|(of, _)| *of == kind).unwrap_or_else(|| {
                let lack = holdings.lack_of_room(need);
                full_tools.extend((lack == Some(Obstacle::Share)).then_some(party.tool));
                (kind, lack)
            });
            known = Some((kind, lack));
            if waiter.blocked_on.take_if(|lock| !holdings.is_taken(need, lock)).is_some() {
                waiter.misses = waiter.misses.saturating_add(1);
            }
            let is_behind =
                need.share.is_some() && !waiter.is_urgent && full_tools.contains(&party.tool);
            if lack.is_some() || is_behind {
                for lock in need.locks.iter().filter(|_| waiter.misses >= MAX_MISSES) {
                    *reserved.entry(lock.0).or_default() |= lock.1;
                }
                return false;
            }
            if waiter.blocked_on.is_none() {
                waiter.blocked_on =
                    need.locks.iter().copied().find(|it| holdings.is_taken(need, it));
            }
            let Some(blocked_on) = waiter.blocked_on else {
                let is_reserved = |(key, writes): &(Digest, bool)| {
                    reserved.get(key).is_some_and(|it| *it || *writes)
                };
                return waiter.is_urgent || !need.locks.iter().any(is_reserved);
            };
            for lock in
                need.locks.iter().filter(|it| waiter.misses >= MAX_MISSES || **it == blocked_on)
            {
                *reserved.entry(lock.0).or_default() |= lock.1;
            }
            false
        })
    }

    /// Whether it could never run, even after every chain that is able to had ended.
    fn is_stuck(&self, need: &Need) -> bool {
        let nested = self.waiters.iter().filter(|waiter| waiter.is_urgent);
        let mut blocked: Vec<_> = nested.map(|waiter| &*waiter.need).collect();
        loop {
            let stuck: HashSet<_> = blocked.iter().map(|need| need.chain).collect();
            let before = blocked.len();
            blocked.retain(|need| !self.holdings.could_run(need, &stuck));
            if blocked.len() == before {
                return stuck.contains(&need.chain);
            }
        }
    }

    #[cfg(test)]
    pub fn is_empty(&self) -> bool {
        self.waiters.is_empty() && self.holdings.is_empty()
    }
}
