//! Which skills each list holds, its pages, and noticing when it changes.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use rmcp::ErrorData;
use serde::Serialize;
use tokio::sync::watch;

use super::{Door, Paging, Reply, Tools, prompts, skills, tools};
use crate::bundle::Digest;
use crate::call::Actor;
use crate::catalog::{Skill, SkillKind};
use crate::manifest::Approval;

/// Some clients read only the first page, so it holds more tools than a model can take.
pub(super) const PAGE: usize = 250;

const CURSOR: &str = "after:";

/// What one actor is shown, until the catalog next changes. Each list is sorted by name.
pub(super) struct Listing {
    generation: u64,
    pub tools: Vec<Arc<Skill>>,
    pub prompts: Vec<Arc<Skill>>,
    /// The instruction skills whose files may be read.
    pub resources: Vec<Arc<Skill>>,
    /// Of each of [`List::ALL`]. Computed only once there is a change to compare.
    digests: OnceLock<[Digest; 3]>,
}

#[derive(Default)]
pub(super) struct Listings(Mutex<HashMap<Actor, Arc<Listing>>>);

impl Door {
    pub(super) fn listing(&self, actor: Actor) -> Arc<Listing> {
        // Read first, so that a listing is never older than its generation says.
        let generation = *self.host.changes().borrow();
        let mut listings = self.listings.0.lock();
        if let Some(listing) = listings.get(&actor).filter(|it| it.generation >= generation) {
            return listing.clone();
        }
        let tools = self.host.eligible(actor);
        let mut prompts = self.host.eligible(Actor::Human);
        prompts.retain(|skill| skill.kind == SkillKind::Instructions);
        let mut resources = tools.clone();
        // Reading a file asks for no approval, so it must not be a way around one.
        resources.retain(|skill| {
            skill.kind == SkillKind::Instructions
                && skill.manifest.invocation.approval == Approval::None
        });
        let listing = Listing { generation, tools, prompts, resources, digests: OnceLock::new() };
        listings.entry(actor).insert_entry(Arc::new(listing)).get().clone()
    }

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

pub(super) fn find<'a>(skills: &'a [Arc<Skill>], name: &str) -> Option<&'a Arc<Skill>> {
    let found = skills.binary_search_by(|skill| skill.name().as_str().cmp(name));
    found.ok().map(|index| &skills[index])
}

/// One page, and the cursor of the next. A cursor is a name, so it outlives changes and restarts.
pub(super) fn page(
    skills: &[Arc<Skill>],
    paging: Paging,
    size: usize,
) -> Reply<(&[Arc<Skill>], Option<String>)> {
    let cursor = paging.and_then(|paging| paging.cursor);
    let after = cursor.as_deref().unwrap_or(CURSOR).strip_prefix(CURSOR).ok_or_else(|| {
        ErrorData::invalid_params("This cursor is not one of ours. List again without it.", None)
    })?;
    let rest = &skills[skills.partition_point(|skill| skill.name().as_str() <= after)..];
    let page = &rest[..size.min(rest.len())];
    let last = page.last().filter(|_| rest.len() > size);
    Ok((page, last.map(|skill| format!("{CURSOR}{}", skill.name()))))
}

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
