//! The routes as a call sees them: by the name of a tool, whichever set it is in.

use std::collections::HashMap;
use std::sync::Arc;

use semver::Version;

use super::routes::Routes;
use super::trial::{Pin, Ticket};
use crate::call::Failure;
use crate::catalog::{Skill, clash};
use crate::manifest::Name;

/// One callable name, and the skill or set whose deployment it follows.
#[derive(Clone, Copy)]
pub(crate) struct ToolRoutes<'r> {
    routes: &'r Routes,
    name: &'r str,
    pub owner: &'r str,
}

impl Routes {
    pub fn tool<'n>(&'n self, name: &'n str) -> ToolRoutes<'n> {
        ToolRoutes { routes: self, name, owner: self.owner(name) }
    }

    /// A name that is deployed stays its owner's, whatever appears in a folder.
    pub fn owner<'a>(&'a self, name: &'a str) -> &'a str {
        let in_folder = || self.catalog.owner(name).filter(|_| !self.is_deployed(name));
        self.owners.get(name).or_else(in_folder).map_or(name, Name::as_str)
    }

    /// Follows every change of `stored`. A rollback can make two claim a name. Then the skill that
    /// is called so has it, or else the first set.
    pub(super) fn find_owners(&mut self) {
        self.owners = HashMap::new();
        for set in self.stored.values().flat_map(|route| route.at_hand()) {
            if set.callable(set.name()).is_some() {
                self.owners.insert(set.name().clone(), set.name().clone());
            }
            for tool in set.tools() {
                self.owners.entry(tool.name().clone()).or_insert_with(|| set.name().clone());
            }
        }
    }

    /// All that can be called, each as its serving version has it, by name.
    pub fn skills(&self) -> Vec<Arc<Skill>> {
        let callables = self.owners().flat_map(Skill::callables);
        let own = callables.filter(|it| {
            self.tool(it.name()).serving().is_some_and(|serving| Arc::ptr_eq(serving, it))
        });
        let mut skills = Vec::from_iter(own.cloned());
        skills.sort_by(|a, b| a.name().cmp(b.name()));
        skills
    }

    /// Each name of this version that another skill or set has too, as a clause.
    pub fn clashes(&self, skill: &Skill) -> Vec<String> {
        let names = skill.tools().map(|tool| tool.name()).filter(|it| *it != skill.name());
        let taken = names.chain([skill.name()]).filter_map(|name| {
            let has_it = |owner: &&str| {
                *owner != skill.name().as_str()
                    && self.live(owner).any(|it| it.name() == name || it.callable(name).is_some())
            };
            let other = [self.owner(name), name].into_iter().find(has_it)?;
            Some(clash(name, skill.name(), other))
        });
        taken.collect()
    }
}

impl<'r> ToolRoutes<'r> {
    /// As the stable version has it, which speaks for the name in lists, schemas and policy.
    pub fn serving(self) -> Option<&'r Arc<Skill>> {
        // A stand-in brings back no tool that the deployed version has dropped.
        if self.routes.intended(self.owner).is_some() {
            self.intended()?;
        }
        self.routes.serving(self.owner)?.callable(self.name)
    }

    pub fn intended(self) -> Option<&'r Arc<Skill>> {
        self.routes.intended(self.owner)?.callable(self.name)
    }

    pub fn live(self) -> impl Iterator<Item = &'r Arc<Skill>> {
        self.routes.live(self.owner).filter_map(move |it| it.callable(self.name))
    }

    pub fn versions(self) -> impl Iterator<Item = &'r Arc<Skill>> {
        self.routes.versions(self.owner).filter_map(move |it| it.callable(self.name))
    }

    pub fn require_enabled(self) -> Result<(), Failure> {
        self.routes.require_enabled(self.owner)
    }

    /// The arm goes by the set's rollout, so a pin gets one version for all of its tools. That
    /// version may lack this one. A call may be `held_to` a version, and gets none if that is no arm.
    pub fn select(self, pin: Pin<'_>, held_to: Option<&Version>) -> Option<(Arc<Skill>, Ticket)> {
        let (skill, ticket) = match held_to {
            Some(version) => self.routes.select_arm(self.owner, pin, version),
            None => self.routes.select(self.owner, pin),
        }?;
        Some((skill.narrowed(self.name), ticket.for_tool(self.name)))
    }
}
