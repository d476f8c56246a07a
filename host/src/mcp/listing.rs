//! Which skills each list holds, and its pages.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use rmcp::ErrorData;

use super::{Door, Paging, Reply};
use crate::bundle::Digest;
use crate::call::Actor;
use crate::catalog::{Skill, SkillKind};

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
    /// Of the three lists. Computed only once there is a change to compare.
    pub digests: OnceLock<[Digest; 3]>,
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
        let mut prompts = self.host.offer(Actor::Human).open;
        prompts.retain(|skill| skill.kind == SkillKind::Instructions);
        let resources = self.host.readable(actor);
        let listing = Listing { generation, tools, prompts, resources, digests: OnceLock::new() };
        listings.entry(actor).insert_entry(Arc::new(listing)).get().clone()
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
