//! Noticing when a list changes.

use std::sync::Arc;

use serde::Serialize;
use tokio::sync::watch;

use super::listing::Listing;
use super::{Door, Tools, prompts, skills, tools};
use crate::bundle::Digest;
use crate::call::Actor;
use crate::catalog::Skill;

#[derive(Clone, Copy)]
pub(super) enum List {
    Tools,
    Prompts,
    Resources,
}

impl List {
    const ALL: [Self; 3] = [Self::Tools, Self::Prompts, Self::Resources];
}

/// Reports the lists that read differently after a change. Most steps of a rollout change none.
pub(super) struct Watcher {
    door: Arc<Door>,
    actor: Actor,
    changes: watch::Receiver<u64>,
    seen: Arc<Listing>,
    pending: Vec<List>,
}

impl Watcher {
    pub fn new(door: &Arc<Door>, actor: Actor) -> Self {
        let mut changes = door.host.changes();
        changes.mark_unchanged();
        Self { door: door.clone(), actor, changes, seen: door.listing(actor), pending: Vec::new() }
    }

    /// `None` once the server is closing.
    pub async fn next(&mut self) -> Option<List> {
        while self.pending.is_empty() {
            self.door.closing.run_until_cancelled(self.changes.changed()).await?.ok()?;
            let now = self.door.listing(self.actor);
            let (old, new) = (self.door.digests(&self.seen), self.door.digests(&now));
            self.pending.extend((0..3).rev().filter(|&i| old[i] != new[i]).map(|i| List::ALL[i]));
            self.seen = now;
        }
        self.pending.pop()
    }
}

impl Door {
    /// Of each of [`List::ALL`].
    fn digests(&self, listing: &Listing) -> [Digest; 3] {
        fn digest<T: Serialize>(skills: &[Arc<Skill>], show: impl Fn(&Skill) -> T) -> Digest {
            Digest::of_parts(skills.iter().flat_map(|skill| serde_json::to_vec(&show(skill))))
        }
        let listed = if self.tools == Tools::All { listing.tools.as_slice() } else { &[] };
        *listing.digests.get_or_init(|| {
            [
                digest(listed, |skill| tools::tool(&self.host, skill)),
                digest(&listing.prompts, prompts::prompt),
                digest(&listing.resources, skills::resource),
            ]
        })
    }
}
