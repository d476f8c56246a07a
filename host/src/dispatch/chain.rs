//! Which skill a running one may call.

use std::sync::Arc;

use crate::call::{Actor, ErrorKind, Failure};
use crate::catalog::Skill;
use crate::manifest::Name;
use crate::policy::{Decision, Policy};

/// The depth limit where no manifest sets a lower one. Each level holds an instance.
const MAX_DEPTH: u32 = 8;

/// The calls from the root down to one that is running.
pub(super) struct Chain {
    pub skill: Arc<Skill>,
    /// Who made the first call.
    first: Actor,
    callers: Vec<Name>,
    max_depth: u32,
}

impl Chain {
    pub fn root(skill: &Arc<Skill>, first: Actor) -> Self {
        let max_depth = lowest(MAX_DEPTH, None, Some(skill));
        Self { skill: skill.clone(), first, callers: Vec::new(), max_depth }
    }

    /// `asked` is the depth limit that the caller set for this call.
    pub fn then(&self, skill: &Arc<Skill>, asked: Option<u32>) -> Self {
        let callers = self.callers.iter().chain([self.skill.name()]).cloned().collect();
        let max_depth = lowest(self.max_depth, asked, Some(skill));
        Self { skill: skill.clone(), first: self.first, callers, max_depth }
    }

    pub fn declares(&self, name: &str) -> bool {
        self.skill.manifest.permissions.skills.iter().any(|it| it.as_str() == name)
    }

    /// Whether `name` may be called next. A test may know of no `target` by that name.
    pub fn decide(
        &self,
        policy: &Policy,
        name: &str,
        target: Option<&Skill>,
        asked: Option<u32>,
    ) -> Decision {
        let caller = &self.skill.manifest;
        let decision = match target {
            Some(target) => policy.decide_nested(caller, target.target(), self.first),
            None => policy.decide_caller(caller, name),
        };
        let rule = if !decision.allowed {
            return decision;
        } else if self.callers.iter().chain([self.skill.name()]).any(|it| it.as_str() == name) {
            "it is already in this chain of calls"
        } else if self.callers.len() >= lowest(self.max_depth, asked, target) as usize {
            "max_depth"
        } else {
            return decision;
        };
        Decision { allowed: false, rule, ..decision }
    }
}

fn lowest(limit: u32, asked: Option<u32>, skill: Option<&Skill>) -> u32 {
    let own = skill.and_then(|skill| skill.manifest.invocation.max_depth);
    asked.into_iter().chain(own).fold(limit, u32::min)
}

pub(super) fn require_allowed(name: &str, decision: Decision) -> Result<(), Failure> {
    let Decision { allowed: false, actor, rule, .. } = decision else { return Ok(()) };
    let message = format!("`{name}` is not available to `{actor}` ({rule}).");
    Err(Failure::new(ErrorKind::NotEligible, message))
}
