//! Who has what in this process: slots, shares of a skill's concurrency, and locks.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;

use crate::bundle::Digest;

/// A call takes `1 / concurrency` of its skill's share. That holds even while two versions with
/// different limits serve the name.
pub(super) const WHOLE: u32 = 1 << 28;

/// One token's calls of one skill get a slot only while they have fewer than this many times the
/// free ones. Alone, that is four fifths of all, and a newcomer always finds room.
const FLOW_FACTOR: usize = 4;
/// The same for all calls of a token, and for all calls of a skill: nine tenths.
const GROUP_FACTOR: usize = 9;

/// What one call needs, all at once.
pub(super) struct Need {
    pub id: u64,
    /// The id of its root call.
    pub chain: u64,
    pub party: Party,
    /// Its part of [`WHOLE`], if its version has a limit.
    pub share: Option<u32>,
    /// In order, each with whether it is for writing.
    pub locks: Vec<(Digest, bool)>,
}

/// The groups that a call belongs to, each by a hash of its names.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Party {
    pub token: u64,
    pub skill: u64,
    /// Both together.
    pub flow: u64,
    /// Has a share of its own, but no slots apart from its set's.
    pub tool: u64,
}

impl Need {
    /// A nested call runs in its root's slot, or a full host would deadlock.
    pub fn is_root(&self) -> bool {
        self.id == self.chain
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Obstacle {
    Slot,
    Share,
    Lock(Digest),
}

struct Holder<T> {
    id: u64,
    chain: u64,
    part: T,
}

pub(super) struct Holdings {
    slots: usize,
    seated: HashSet<u64>,
    /// How many slots each group has.
    groups: Counts,
    shares: HashMap<u64, Vec<Holder<u32>>>,
    locks: HashMap<Digest, Vec<Holder<bool>>>,
}

impl Holdings {
    pub fn new(slots: usize) -> Self {
        let (seated, groups, shares, locks) = Default::default();
        Self { slots, seated, groups, shares, locks }
    }

    /// What keeps it from running, locks apart.
    pub fn lack_of_room(&self, need: &Need) -> Option<Obstacle> {
        let (free, Party { token, skill, flow, .. }) = (self.slots - self.seated.len(), need.party);
        let has_slot = || {
            self.groups.get(flow) < FLOW_FACTOR * free
                && self.groups.get(token).max(self.groups.get(skill)) < GROUP_FACTOR * free
        };
        if !self.has_share(need, |_| true) {
            return Some(Obstacle::Share);
        }
        (need.is_root() && !has_slot()).then_some(Obstacle::Slot)
    }

    /// Whether another call has this lock in a way that keeps this one out.
    pub fn is_taken(&self, need: &Need, lock: &(Digest, bool)) -> bool {
        self.rivals(need, lock).next().is_some()
    }

    pub fn obstacle(&self, need: &Need) -> Option<Obstacle> {
        let lock = need.locks.iter().find(|lock| self.is_taken(need, lock));
        lock.map(|(key, _)| Obstacle::Lock(*key)).or_else(|| self.lack_of_room(need))
    }

    /// Whether a nested call could run if every chain but the `stuck` ones had ended.
    pub fn could_run(&self, need: &Need, stuck: &HashSet<u64>) -> bool {
        let mut rivals = need.locks.iter().flat_map(|lock| self.rivals(need, lock));
        self.has_share(need, |chain| stuck.contains(&chain))
            && !rivals.any(|holder| stuck.contains(&holder.chain))
    }

    pub fn take(&mut self, need: &Need) {
        let Need { id, chain, party, .. } = *need;
        if need.is_root() && self.seated.insert(id) {
            self.groups.add(party);
        }
        if let Some(part) = need.share {
            self.shares.entry(party.tool).or_default().push(Holder { id, chain, part });
        }
        for &(key, part) in &need.locks {
            let holders = self.locks.entry(key).or_default();
            if holders.iter().all(|holder| holder.id != id) {
                holders.push(Holder { id, chain, part });
            }
        }
    }

    /// Frees its slot and its share, if it has them.
    pub fn free_room(&mut self, need: &Need) {
        if self.seated.remove(&need.id) {
            self.groups.remove(need.party);
        }
        if need.share.is_some() {
            free(&mut self.shares, &need.party.tool, need.id);
        }
    }

    pub fn free_locks(&mut self, need: &Need, but: Option<&Digest>) {
        for (key, _) in need.locks.iter().filter(|(key, _)| Some(key) != but) {
            free(&mut self.locks, key, need.id);
        }
    }

    fn has_share(&self, need: &Need, counts: impl Fn(u64) -> bool) -> bool {
        need.share.is_none_or(|share| {
            let holders = self.shares.get(&need.party.tool).into_iter().flatten();
            holders.filter(|it| counts(it.chain)).map(|it| it.part).sum::<u32>() + share <= WHOLE
        })
    }

    fn rivals(&self, need: &Need, lock: &(Digest, bool)) -> impl Iterator<Item = &Holder<bool>> {
        let (holders, id, writes) =
            (self.locks.get(&lock.0).into_iter().flatten(), need.id, lock.1);
        holders.filter(move |holder| holder.id != id && (writes || holder.part))
    }

    #[cfg(test)]
    pub fn is_empty(&self) -> bool {
        self.seated.is_empty()
            && self.groups.0.is_empty()
            && self.shares.is_empty()
            && self.locks.is_empty()
    }
}

fn free<K: Hash + Eq, T>(all: &mut HashMap<K, Vec<Holder<T>>>, key: &K, id: u64) {
    if let Some(holders) = all.get_mut(key) {
        holders.retain(|holder| holder.id != id);
        if holders.is_empty() {
            all.remove(key);
        }
    }
}

/// Has an entry for a group only while its count is above zero.
#[derive(Default)]
pub(super) struct Counts(HashMap<u64, usize>);

impl Counts {
    pub fn get(&self, group: u64) -> usize {
        self.0.get(&group).copied().unwrap_or(0)
    }

    pub fn add(&mut self, Party { token, skill, flow, .. }: Party) {
        for group in [token, skill, flow] {
            *self.0.entry(group).or_default() += 1;
        }
    }

    pub fn remove(&mut self, Party { token, skill, flow, .. }: Party) {
        for group in [token, skill, flow] {
            match self.0.get_mut(&group) {
                Some(count) if *count > 1 => *count -= 1,
                _ => _ = self.0.remove(&group),
            }
        }
    }
}
