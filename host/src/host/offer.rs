//! What an actor is offered apart from calls: routes, prompts and files. None of these goes the way
//! of a call, so the rules that would stop one are applied here, for every door.

use std::sync::Arc;

use super::Host;
use crate::call::Actor;
use crate::catalog::{Skill, SkillKind};
use crate::manifest::Approval;
use crate::router::Blocked;

/// The serving version of each skill, by name.
#[derive(Default)]
pub(crate) struct Offer {
    /// Policy lets the actor ask for them, and they are not disabled.
    pub open: Vec<Arc<Skill>>,
    pub blocked: Vec<Blocked>,
}

impl Host {
    pub(crate) fn offer(&self, actor: Actor) -> Offer {
        let routes = self.inner.dispatcher.rollouts.routes();
        let mut offer = Offer::default();
        for skill in routes.skills() {
            let decision = self.decide(&skill, actor);
            let reason = match routes.disabled(skill.owner()) {
                _ if !decision.allowed => decision.rule,
                Some(_) => "it is disabled",
                None => {
                    offer.open.push(skill);
                    continue;
                }
            };
            let (skill, reason) = (skill.name().to_string(), reason.to_owned());
            offer.blocked.push(Blocked { skill, reason });
        }
        offer
    }

    /// The instruction skills whose files `actor` may read: those for which a call would return
    /// the same files, with nobody's approval.
    pub(crate) fn readable(&self, actor: Actor) -> Vec<Arc<Skill>> {
        // Only a running skill can act as one, and it reads by calling.
        if actor == Actor::Skill {
            return Vec::new();
        }
        let dispatcher = &self.inner.dispatcher;
        let routes = dispatcher.rollouts.routes();
        let mut skills = self.offer(actor).open;
        skills.retain(|skill| {
            skill.kind == SkillKind::Instructions
                && skill.manifest.invocation.approval == Approval::None
                && dispatcher.rollouts.access(skill).is_ok()
                && routes.missing_dependency(skill).is_none()
        });
        skills
    }
}
