//! Which version of each skill a call goes to.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use semver::Version;

use super::deployments::Snapshot;
use super::trial::{Ledgers, Pin, Ticket, Trial};
use crate::call::{ErrorKind, Failure};
use crate::catalog::{Catalog, Skill};
use crate::manifest::Name;
use crate::rollout::Arm;

/// The folders' catalog, and over it what the store says. It is swapped whole, never changed.
///
/// A name here is that of a skill or a set. [`Routes::tool`] takes the name in a call.
#[derive(Clone)]
pub(crate) struct Routes {
    pub catalog: Arc<Catalog>,
    pub(super) stored: BTreeMap<String, Route>,
    /// The deployed skill or set that has each callable name.
    pub(super) owners: HashMap<Name, Name>,
}

/// One skill's deployment, as far as this host has been able to follow it.
#[derive(Clone, Default)]
pub(super) struct Route {
    pub revision: u64,
    pub stable: Option<Arc<Skill>>,
    /// The deployed stable version, if this host cannot run it and `stable` stands in for it.
    intended: Option<Arc<Skill>>,
    pub trial: Option<Arc<Trial>>,
    pub disabled: Option<String>,
    /// Versions that were replaced, and not rolled back.
    earlier: Vec<Version>,
}

impl Routes {
    pub fn new(catalog: Arc<Catalog>) -> Self {
        Self { catalog, stored: BTreeMap::new(), owners: HashMap::new() }
    }

    /// The stable version, which speaks for the name in lists, schemas and policy.
    pub fn serving(&self, name: &str) -> Option<&Arc<Skill>> {
        self.stable(name).or_else(|| self.catalog.lowest(name))
    }

    /// The serving version of each skill and set, by name.
    pub fn owners(&self) -> impl Iterator<Item = &Arc<Skill>> {
        let stored = self.stored.keys().map(String::as_str);
        let names: BTreeSet<_> = self.catalog.names().map(|it| it.as_str()).chain(stored).collect();
        names.into_iter().filter_map(|name| self.serving(name))
    }

    /// The version that should be serving, if another stands in for it.
    pub fn intended(&self, name: &str) -> Option<&Arc<Skill>> {
        self.stored.get(name)?.intended.as_ref()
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

    pub fn require_enabled(&self, name: &str) -> Result<(), Failure> {
        let message = match self.disabled(name) {
            None => return Ok(()),
            Some("") => format!("`{name}` is disabled."),
            Some(reason) => format!("`{name}` is disabled: {reason}"),
        };
        Err(Failure::new(ErrorKind::Unavailable, message))
    }

    /// The version for this conversation, user or call id, if a canary is running.
    pub(super) fn select(&self, name: &str, pin: Pin<'_>) -> Option<(Arc<Skill>, Ticket)> {
        self.trial(name).map(|trial| trial.select(pin, None))
    }

    /// The same for a call that has to stay on `version`, if that is one of the arms.
    pub(super) fn select_arm(
        &self,
        name: &str,
        pin: Pin<'_>,
        version: &Version,
    ) -> Option<(Arc<Skill>, Ticket)> {
        let trial = self.trial(name)?;
        let arms = [(Arm::Stable, &trial.canary.against), (Arm::Canary, &trial.canary.version)];
        let (arm, _) = arms.into_iter().find(|(_, it)| *it == version)?;
        Some(trial.select(pin, Some(arm)))
    }

    /// Whether a version takes calls, or did until a later one took over.
    pub fn is_in_good_standing(&self, name: &str, version: &Version) -> bool {
        self.live(name).any(|skill| skill.version() == version)
            || self.stored.get(name).is_some_and(|route| route.earlier.contains(version))
    }

    /// Each deployed set, with the version that a rollback would restore.
    pub fn previous_sets(&self) -> Vec<(&Name, &Version)> {
        let sets = self.stored.values().filter_map(|route| {
            let set = route.stable.as_ref().filter(|it| it.is_set())?;
            Some((set.name(), route.earlier.last()?))
        });
        sets.collect()
    }

    pub fn has_earlier(&self, name: &str) -> bool {
        self.stored.get(name).is_some_and(|route| !route.earlier.is_empty())
    }

    /// The first skill in `permissions.skills` that is absent.
    pub fn missing_dependency<'s>(&self, skill: &'s Skill) -> Option<&'s Name> {
        let is_own = |name: &Name| skill.tools().any(|tool| tool.name() == name);
        skill
            .manifest
            .permissions
            .skills
            .iter()
            .find(|name| self.tool(name).serving().is_none() && !is_own(name))
    }

    /// The versions that a name can mean with no look at the store. One may come twice.
    pub fn versions(&self, name: &str) -> impl Iterator<Item = &Arc<Skill>> + use<'_> {
        self.catalog.versions(name).chain(self.live(name)).chain(self.intended(name))
    }

    /// The versions of every skill that `skill` can call, directly or not.
    pub fn reachable_from<'a>(&'a self, skill: &'a Skill) -> Vec<&'a Arc<Skill>> {
        let (mut seen, mut reached) = (BTreeSet::new(), Vec::new());
        let mut pending = Vec::from_iter(&skill.manifest.permissions.skills);
        while let Some(name) = pending.pop() {
            for version in
                seen.insert(name).then(|| self.tool(name).versions()).into_iter().flatten()
            {
                pending.extend(&version.manifest.permissions.skills);
                reached.push(version);
            }
        }
        reached
    }

    /// The versions that take calls.
    pub fn live(&self, name: &str) -> impl Iterator<Item = &Arc<Skill>> + use<'_> {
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
    /// `stable` is `deployed`, or stands in for it. With no `candidate` there is no trial here.
    pub fn new(
        target: &Snapshot,
        deployed: Arc<Skill>,
        stable: Arc<Skill>,
        candidate: Option<Arc<Skill>>,
        ledgers: &Ledgers,
    ) -> Self {
        let canary = target.deployment.canary.as_ref().filter(|it| it.against == *stable.version());
        let trial = canary.zip(candidate).map(|(canary, candidate)| {
            let (canary, ledger) = (canary.clone(), ledgers.open(&target.skill, &canary.id));
            Arc::new(Trial::new(canary, stable.clone(), candidate, ledger))
        });
        let intended = Some(deployed).filter(|deployed| !Arc::ptr_eq(deployed, &stable));
        Self { stable: Some(stable), intended, trial, ..Self::bare(target) }
    }

    fn bare(Snapshot { revision, deployment, .. }: &Snapshot) -> Self {
        let (disabled, earlier) = (deployment.disabled.clone(), deployment.earlier.clone());
        Self { revision: *revision, disabled, earlier, ..Self::default() }
    }

    /// Goes as far towards `target` as the versions that run here allow. So whatever takes traffic
    /// away applies at once, and only a new version has to wait.
    pub fn towards(&self, target: &Snapshot, ledgers: &Ledgers) -> Self {
        let running = |version| self.running().find(|skill| skill.version() == version).cloned();
        let Some(version) = &target.deployment.stable else { return Self::bare(target) };
        let Some(stable) = running(version) else {
            let (stable, intended) = (self.stable.clone(), self.intended.clone());
            return Self { stable, intended, ..Self::bare(target) };
        };
        let candidate = target.deployment.canary.as_ref().and_then(|it| running(&it.version));
        Self::new(target, stable.clone(), stable, candidate, ledgers)
    }

    pub fn find(&self, version: &Version) -> Option<&Arc<Skill>> {
        self.at_hand().find(|skill| skill.version() == version)
    }

    pub fn at_hand(&self) -> impl Iterator<Item = &Arc<Skill>> {
        self.running().chain(&self.intended)
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        let skills = |it: &Self| Vec::from_iter(it.at_hand().map(Arc::as_ptr));
        (self.revision, &self.disabled, skills(self))
            == (other.revision, &other.disabled, skills(other))
    }

    fn running(&self) -> impl Iterator<Item = &Arc<Skill>> {
        self.stable.iter().chain(self.trial.iter().map(|trial| &trial.candidate))
    }
}
