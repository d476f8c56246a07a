//! Which version of each skill a call goes to.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use semver::Version;

use super::canary::{Canaries, Ticket, Trial};
use super::deployments::Snapshot;
use crate::catalog::{Catalog, Skill};

/// The folders' catalog, and over it what the store says. It is swapped whole, never changed.
#[derive(Clone)]
pub(crate) struct Routes {
    pub catalog: Arc<Catalog>,
    pub(super) stored: BTreeMap<String, Route>,
}

/// One skill's deployment, as far as this host has been able to follow it.
#[derive(Clone, Default)]
pub(super) struct Route {
    pub revision: u64,
    pub stable: Option<Arc<Skill>>,
    pub trial: Option<Arc<Trial>>,
    pub disabled: Option<String>,
}

impl Routes {
    pub fn new(catalog: Arc<Catalog>) -> Self {
        Self { catalog, stored: BTreeMap::new() }
    }

    /// The stable version, which speaks for the name in lists, schemas and policy.
    pub fn serving(&self, name: &str) -> Option<&Arc<Skill>> {
        self.stable(name).or_else(|| self.catalog.lowest(name))
    }

    /// The serving version of each skill, by name.
    pub fn skills(&self) -> Vec<Arc<Skill>> {
        let stored = self.stored.keys().map(String::as_str);
        let names: BTreeSet<_> = self.catalog.names().map(|it| it.as_str()).chain(stored).collect();
        names.into_iter().filter_map(|name| self.serving(name)).cloned().collect()
    }

    pub fn canary(&self, name: &str) -> Option<&Arc<Skill>> {
        self.trial(name).map(|trial| &trial.candidate)
    }

    pub fn canary_percent(&self, name: &str) -> Option<u8> {
        self.trial(name).map(|trial| trial.canary.percent)
    }

    pub fn is_deployed(&self, name: &str) -> bool {
        self.stable(name).is_some()
    }

    /// Why the skill is switched off, which may be empty.
    pub fn disabled(&self, name: &str) -> Option<&str> {
        self.stored.get(name)?.disabled.as_deref()
    }

    /// The version for this conversation, user or call id, if a canary is running.
    pub fn select(&self, name: &str, key: &str) -> Option<(Arc<Skill>, Ticket)> {
        self.trial(name).map(|trial| trial.select(key))
    }

    /// The versions that take calls.
    pub(super) fn live(&self, name: &str) -> impl Iterator<Item = &Arc<Skill>> + use<'_> {
        self.serving(name).into_iter().chain(self.canary(name))
    }

    pub(super) fn trial(&self, name: &str) -> Option<&Arc<Trial>> {
        self.stored.get(name)?.trial.as_ref()
    }

    fn stable(&self, name: &str) -> Option<&Arc<Skill>> {
        self.stored.get(name)?.stable.as_ref()
    }
}

impl Route {
    /// Goes as far towards `target` as the versions at hand allow. So whatever takes traffic away
    /// applies at once, and only a new version waits to be `loaded`.
    pub fn towards(&self, target: &Snapshot, loaded: &[Arc<Skill>], canaries: &Canaries) -> Self {
        let find = |version: &Version| {
            self.skills().chain(loaded).find(|skill| skill.version() == version).cloned()
        };
        let deployment = &target.deployment;
        let stable = deployment.stable.as_ref().and_then(|it| find(it).or(self.stable.clone()));
        let trial = deployment.canary.as_ref().and_then(|canary| {
            let (stable, candidate) = (find(&canary.against)?, find(&canary.version)?);
            Some(canaries.trial(canary.clone(), stable, candidate))
        });
        Self { revision: target.revision, stable, trial, disabled: deployment.disabled.clone() }
    }

    pub fn skills(&self) -> impl Iterator<Item = &Arc<Skill>> {
        self.stable.iter().chain(self.trial.iter().map(|trial| &trial.candidate))
    }
}
