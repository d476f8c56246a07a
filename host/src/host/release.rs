//! Brings a new version through the gate and into the store.

use std::path::Path;
use std::sync::Arc;

use super::Host;
use crate::bundle::Bundle;
use crate::call::{self, Failure};
use crate::catalog::{Skill, SkillKind};
use crate::error::Error;
use crate::policy::Target;
use crate::problem::Problem;
use crate::rollout::gate::{self, Change};
use crate::rollout::{Attribution, ReleaseRequest, RolloutPlan, RolloutStatus, Transition};
use crate::rollouts::{Committed, Snapshot, conflict};

/// A version, and its files unless the store has them already.
struct Candidate {
    skill: Arc<Skill>,
    bundle: Option<Bundle>,
}

impl Host {
    /// Copies the version in `folder` into the store, and gives it traffic on every host.
    ///
    /// # Errors
    ///
    /// [`Error::Refused`] if its handler does not load, if it lacks a grant or a dependency, or if
    /// it has changes that `plan` does not accept. [`Error::Conflict`] if that version is known
    /// with other files, or if `plan` asks for a canary while one is running.
    pub async fn deploy(
        &self,
        folder: impl AsRef<Path>,
        plan: RolloutPlan,
        by: Attribution,
    ) -> Result<RolloutStatus, Error> {
        self.release(Candidate::from_folder(folder.as_ref()).await?, &plan, by).await
    }

    /// [`Host::deploy`] for `NAME@VERSION`, which is in a skill folder or in the store.
    pub async fn start_rollout(
        &self,
        version: &str,
        plan: RolloutPlan,
        by: Attribution,
    ) -> Result<RolloutStatus, Error> {
        let Some((name, number)) = version.split_once('@') else {
            return Err(Error::Invalid(format!("say which version, as in {version}@1.2.0")));
        };
        self.require_no_tool(name)?;
        // The folder comes first, so that an edit under a stored version's number is a conflict.
        let number = crate::manifest::parse_version(number).map_err(Error::Invalid)?;
        let folder =
            self.inner.dispatcher.rollouts.routes().catalog.version(name, &number).cloned();
        let candidate = match folder {
            Some(skill) => Candidate::read(skill).await?,
            None => match self.inner.dispatcher.rollouts.stored_version(name, &number).await? {
                Some(skill) => Candidate { skill, bundle: None },
                None => {
                    self.find(name).await?;
                    return Err(Error::NotFound(format!(
                        "{name} {number} is neither in a skill folder nor in the store"
                    )));
                }
            },
        };
        self.release(candidate, &plan, by).await
    }

    pub(crate) async fn deploy_files(
        &self,
        request: ReleaseRequest,
        who: &str,
    ) -> Result<RolloutStatus, Error> {
        if request.version.is_some() {
            return Err(Error::Invalid("a deploy takes its version from the manifest".to_owned()));
        }
        let (name, bundle) = (request.name.clone().unwrap_or_default(), request.bundle()?);
        let candidate = blocking(move || Candidate::from_bundle(&name, bundle)).await?;
        self.release(candidate, &request.plan(), request.by(who)).await
    }

    pub(crate) async fn start_version(
        &self,
        name: &str,
        request: ReleaseRequest,
        who: &str,
    ) -> Result<RolloutStatus, Error> {
        let has_share = request.percent.is_some() || !request.steps.is_empty() || request.shadow;
        let Some(version) =
            request.version.as_ref().filter(|_| has_share && request.files.is_empty())
        else {
            let message = "a start takes a `version`, and `percent` or `steps`, but no `files`";
            return Err(Error::Invalid(message.to_owned()));
        };
        self.start_rollout(&format!("{name}@{version}"), request.plan(), request.by(who)).await
    }

    async fn release(
        &self,
        new: Candidate,
        plan: &RolloutPlan,
        by: Attribution,
    ) -> Result<RolloutStatus, Error> {
        let split = plan.split()?;
        let dispatcher = &self.inner.dispatcher;
        let (name, version) = (new.skill.name(), new.skill.version().clone());
        // If someone else changes the skill meanwhile, the gate has to look again.
        loop {
            let snapshot = dispatcher.rollouts.snapshot(name).await?;
            snapshot.require_seen(&by)?;
            let shadow = snapshot.deployment.canary.as_ref().filter(|it| it.shadow().is_some());
            let is_the_shadow = shadow.is_some_and(|shadow| shadow.version == version);
            let old = self.incumbent(&snapshot).await?;
            let versions = self.yet_to_store(old.as_ref(), &new).await?;
            let (version, serving) =
                (version.clone(), old.as_ref().map(|it| it.skill.version().clone()));
            let transition = match (split.clone(), serving) {
                (None, serving) => Transition::Deploy { version, serving },
                (Some(split), _) if is_the_shadow && split.shadow.is_none() => {
                    Transition::Replan(split)
                }
                (Some(split), Some(serving)) => {
                    Transition::Start { id: call::new_id(), version, serving, split }
                }
                (Some(_), None) => {
                    return Err(Error::Conflict(format!(
                        "no version of {name} serves yet, so a canary has nothing to be compared \
                         with; deploy this one without a canary"
                    )));
                }
            };
            // A change that cannot be made is refused before anything is compiled for it.
            snapshot.deployment.clone().apply(
                name,
                transition.clone(),
                &by,
                std::time::UNIX_EPOCH,
            )?;

            let old = old.as_ref().map(|it| &it.skill);
            let mut changes = changes(old, &new.skill, split.is_none());
            changes.extend(self.contested_names(old, &new.skill).await);
            // A shadow's changes were accepted when it was started.
            self.pass_gate(&new, &changes, plan.accept_changes || is_the_shadow).await?;
            let committed = if plan.dry_run {
                Committed::Unchanged
            } else {
                dispatcher.rollouts.commit(snapshot, transition, by.clone(), versions).await?
            };
            if committed != Committed::Overtaken {
                let mut status = self.status(&dispatcher.rollouts.snapshot(name).await?).await?;
                status.changes = changes;
                status.changed = (!plan.dry_run).then_some(committed == Committed::Changed);
                return Ok(status);
            }
        }
    }

    /// The version that serves now.
    async fn incumbent(&self, snapshot: &Snapshot) -> Result<Option<Candidate>, Error> {
        let dispatcher = &self.inner.dispatcher;
        if let Some(version) = &snapshot.deployment.stable {
            let skill = dispatcher.rollouts.stored_version(&snapshot.skill, version).await?;
            return Ok(skill.map(|skill| Candidate { skill, bundle: None }));
        }
        let folder = dispatcher.rollouts.routes().catalog.lowest(&snapshot.skill).cloned();
        let Some(skill) = folder else { return Ok(None) };
        Candidate::read(skill).await.map(Some).map_err(|error| {
            Error::Refused(format!(
                "the version that serves now cannot be kept for a rollback: {error}"
            ))
        })
    }

    async fn yet_to_store(
        &self,
        old: Option<&Candidate>,
        new: &Candidate,
    ) -> Result<Vec<(semver::Version, Bundle)>, Error> {
        let name = new.skill.name();
        let stored = self.inner.dispatcher.store.versions(name).await?;
        let mut known: Vec<_> =
            stored.into_iter().map(|it| (it.version, it.digest, "stored")).collect();
        let mut versions = Vec::new();
        for Candidate { skill, bundle } in old.into_iter().chain([new]) {
            if bundle.is_none() && !known.iter().any(|(version, ..)| version == skill.version()) {
                let version = skill.version();
                return Err(Error::NotFound(format!("{name} {version} is no longer in the store")));
            }
            let Some((bundle, contents)) = bundle.as_ref().zip(skill.contents()) else { continue };
            match known.iter().find(|(version, ..)| version == skill.version()) {
                Some((_, digest, _)) if *digest == contents.digest => {}
                Some((version, _, place)) => return Err(conflict(name, version, place)),
                None => {
                    known.push((skill.version().clone(), contents.digest, "served from a folder"));
                    versions.push((skill.version().clone(), bundle.clone()));
                }
            }
        }
        Ok(versions)
    }

    /// The names that `new` takes, and that a rollback of another set would claim again.
    async fn contested_names(&self, old: Option<&Arc<Skill>>, new: &Arc<Skill>) -> Vec<Change> {
        let rollouts = &self.inner.dispatcher.rollouts;
        let routes = Arc::clone(&rollouts.routes());
        let mut names = Vec::from_iter(new.callables().map(|it| it.name()));
        names.retain(|name| old.is_none_or(|old| old.callable(name).is_none()));
        let mut changes = Vec::new();
        for (set, version) in routes.previous_sets() {
            if names.is_empty() || set == new.name() {
                continue;
            }
            // One that cannot be read cannot be restored.
            let Ok(Some(previous)) = rollouts.stored_version(set, version).await else { continue };
            for name in names.iter().filter(|name| previous.callable(name).is_some()) {
                let text = format!("a rollback of {set} to {version} would claim {name} too");
                changes.push(Change { area: "name".to_owned(), text, needs_acceptance: true });
            }
        }
        changes
    }

    /// Names every obstacle at once.
    async fn pass_gate(
        &self,
        new: &Candidate,
        changes: &[Change],
        accept_changes: bool,
    ) -> Result<(), Error> {
        let (dispatcher, skill) = (&self.inner.dispatcher, &new.skill);
        let mut obstacles = Vec::new();
        if !accept_changes && changes.iter().any(|change| change.needs_acceptance) {
            obstacles.push("The changes marked `!` need --accept-changes.".to_owned());
        }
        if let Some(missing) = dispatcher.rollouts.routes().missing_dependency(skill) {
            obstacles.push(format!("It calls `{missing}`, which is not installed."));
        }
        let clashes = dispatcher.rollouts.routes().clashes(skill).into_iter();
        obstacles.extend(clashes.map(|clash| format!("{clash}. Rename or remove one.")));
        obstacles.extend(skill.undescribed().iter().map(ToString::to_string));
        if skill.is_set() && skill.tools().len() == 0 {
            obstacles.push("It has no tools. `skillhost build` finds them.".to_owned());
        }
        let prepared = dispatcher.rollouts.prepare(skill, new.bundle.as_ref()).await;
        obstacles.extend(prepared.err().as_ref().map(Failure::explain));
        if obstacles.is_empty() {
            return Ok(());
        }
        let mut lines = vec![format!(
            "{} {} is refused, and no traffic has moved.",
            skill.name(),
            skill.version()
        )];
        lines.extend(changes.iter().map(|change| format!("  {change}")).chain(obstacles));
        Err(Error::Refused(lines.join("\n")))
    }
}

fn changes(old: Option<&Arc<Skill>>, new: &Arc<Skill>, takes_all: bool) -> Vec<Change> {
    fn tools(skill: &Arc<Skill>) -> Vec<Target<'_>> {
        skill.callables().map(|tool| tool.target()).collect()
    }
    let mut changes = match old.is_some_and(|old| old.is_set()) || new.is_set() {
        true => gate::compare_sets(
            old.map(|old| (old.target(), tools(old))),
            (new.target(), tools(new)),
        ),
        false => gate::compare(old.map(|old| old.target()), new.target()),
    };
    // Most likely it was not built. A canary would be rolled back, but nothing watches a deploy.
    if new.kind == SkillKind::Draft && old.is_some_and(|old| old.kind != SkillKind::Draft) {
        let text = "there is none, so every call would answer not_implemented".to_owned();
        changes.push(Change { area: "handler".to_owned(), text, needs_acceptance: takes_all });
    }
    changes
}

impl Candidate {
    async fn from_folder(folder: &Path) -> Result<Self, Error> {
        let folder = folder.to_owned();
        let skill =
            blocking(move || Skill::from_folder(&folder).map_err(Problem::into_error)).await?;
        Self::read(Arc::new(skill)).await
    }

    /// The files are read once, so what passes the gate is what is stored.
    async fn read(skill: Arc<Skill>) -> Result<Self, Error> {
        blocking(move || {
            let bundle = skill.bundle().map_err(|error| {
                Error::Invalid(format!("cannot read {} {}: {error}", skill.name(), skill.version()))
            })?;
            Self::from_bundle(skill.name(), bundle)
        })
        .await
    }

    fn from_bundle(name: &str, bundle: Bundle) -> Result<Self, Error> {
        let skill = Skill::from_bundle(name, &bundle).map_err(Problem::into_error)?;
        Ok(Self { skill: Arc::new(skill), bundle: Some(bundle) })
    }
}

async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Error> + Send + 'static,
) -> Result<T, Error> {
    tokio::task::spawn_blocking(work)
        .await
        .map_err(|error| Error::Unavailable(error.to_string()))?
}
