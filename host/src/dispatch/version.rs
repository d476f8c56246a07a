//! Who may ask, and which version answers.

use std::sync::Arc;

use semver::Version;

use super::Dispatcher;
use super::chain::require_allowed;
use super::request::Request;
use super::steps;
use crate::approvals::{Petition, fingerprint};
use crate::bundle::Digest;
use crate::call::{Actor, ErrorKind, Failure, Notes};
use crate::catalog::Skill;
use crate::credentials::Credentials;
use crate::keys::{Frame, cannot_resume};
use crate::manifest::{Approval, Lock, MissingDependency, parse_version};
use crate::policy::Decision;
use crate::rollouts::{Routes, Ticket};
use crate::text;

/// How many of a set's tools a message names.
const MAX_LISTED: usize = 20;

/// The version that gets a call.
pub(super) struct Chosen {
    pub skill: Arc<Skill>,
    /// The version that speaks for the name. Its rules bind every other.
    pub serving: Arc<Skill>,
    /// It is the serving version or the canary.
    is_live: bool,
}

impl Chosen {
    pub fn needs_approval(&self) -> bool {
        needs_approval(&self.skill) || needs_approval(&self.serving)
    }

    /// Its own, and those that the serving version would take for the same call.
    pub fn locks(
        &self,
        asked: &serde_json::Value,
        bound: &serde_json::Value,
    ) -> Result<Vec<Lock>, Failure> {
        let mut locks = steps::locks(&self.skill, bound)?;
        if Arc::ptr_eq(&self.skill, &self.serving) || self.serving.manifest.resources.is_empty() {
            return Ok(locks);
        }
        let theirs = steps::bind(&self.serving, asked).map(|it| it.map(|bound| bound.value));
        let arguments = theirs.as_ref().map_or(bound, |theirs| theirs.as_ref().unwrap_or(asked));
        for resource in &self.serving.manifest.resources {
            match resource.lock(arguments) {
                Ok(lock) => locks.push(lock),
                // The gate has had a canary's other parameters accepted.
                Err(_) if self.is_live => {}
                Err(failure) => return Err(failure),
            }
        }
        Ok(locks)
    }
}

fn needs_approval(skill: &Skill) -> bool {
    skill.manifest.invocation.approval != Approval::None
}

impl Dispatcher {
    /// The version that speaks for the name, if this actor may ask for it.
    pub(super) fn eligible(
        &self,
        request: &Request<'_>,
        notes: &mut Notes,
    ) -> Result<Arc<Skill>, Failure> {
        let routes = self.rollouts.routes();
        let tool = routes.tool(request.name());
        // A tool that the serving version lacks can be tried in one that has it, on the set's terms.
        let asked_for = || {
            let version = parse_version(text::truncate(request.version()?, 64)).ok()?;
            let asked = tool.versions().find(|it| *it.version() == version)?;
            Some(routes.intended(tool.owner).or(routes.serving(tool.owner))?.counterpart(asked))
        };
        let Some(serving) = tool.serving().cloned().or_else(asked_for) else {
            return Err(self.unknown_skill(request, &routes));
        };
        request.check_labels()?;
        if !request.call.secrets.is_empty() {
            Credentials::check_lent(&request.call.secrets, &self.grants.config())?;
        }
        self.admit(request, &serving, notes)?;
        request.check_finished()?;
        Ok(serving)
    }

    fn admit(
        &self,
        request: &Request<'_>,
        skill: &Skill,
        notes: &mut Notes,
    ) -> Result<(), Failure> {
        let (policy, actor) = (&self.config.policy, request.call.actor);
        let decision = match &request.parent {
            Some(parent) => {
                let chain = &parent.lineage.role.chain;
                chain.decide(policy, skill.name(), Some(skill), parent.request.max_depth)
            }
            None => {
                let decision = policy.decide(skill.target(), actor);
                let deny = |rule| Decision { allowed: false, rule, ..decision };
                match actor {
                    _ if !decision.allowed => decision,
                    // Only a running skill has permissions to be checked against.
                    Actor::Skill => deny("no skill is calling"),
                    _ if actor.is_implicit() && request.version().is_some() => {
                        deny("a model or agent cannot choose a version")
                    }
                    _ => decision,
                }
            }
        };
        (notes.rule, notes.adapter) = (Some(decision.rule.into()), Some(decision.adapter.into()));
        require_allowed(skill.name(), decision)
    }

    fn unknown_skill(&self, request: &Request<'_>, routes: &Routes) -> Failure {
        let name = request.name();
        let chain = request.parent.as_ref().map(|parent| &parent.lineage.role.chain);
        if chain.is_some_and(|chain| chain.declares(name)) {
            return Failure::new(
                ErrorKind::MissingDependency,
                format!("`{name}` is not installed."),
            );
        }
        let skills = routes.skills();
        let usable = skills.iter().filter(|skill| {
            chain.is_none_or(|chain| chain.declares(skill.name()))
                && self.config.policy.decide(skill.target(), request.call.actor).allowed
        });
        let tools = usable
            .clone()
            .filter(|tool| tool.owner().as_str() == name)
            .map(|tool| format!("`{}`", tool.name()));
        if let Some(tools) = tools.take(MAX_LISTED).reduce(|a, b| format!("{a}, {b}")) {
            let message = format!("`{name}` is a set of tools. Call one by its name: {tools}.");
            return Failure::new(ErrorKind::UnknownSkill, message);
        }
        if routes.serving(name).is_some_and(|set| set.is_set() && set.tools().len() == 0) {
            let message =
                format!("`{name}` is a set with no tools yet. `skillhost build` finds them.");
            return Failure::new(ErrorKind::UnknownSkill, message);
        }
        let mut message = format!("There is no skill named `{}`.", text::truncate(name, 64));
        if let Some(nearest) = text::nearest(name, usable.map(|skill| skill.name().as_str())) {
            message += &format!(" Did you mean `{nearest}`?");
        }
        Failure::new(ErrorKind::UnknownSkill, message)
    }

    /// The one asked for; else that of the call's pause or approval; else the rollout's.
    pub(super) async fn choose(
        &self,
        request: &Request<'_>,
        eligible: Arc<Skill>,
        petition: &Petition<'_>,
        paused: Option<&Frame>,
        notes: &mut Notes,
    ) -> Result<(Chosen, Option<Ticket>), Failure> {
        let (routes, name) = (Arc::clone(&self.rollouts.routes()), request.name());
        let tool = routes.tool(name);
        tool.require_enabled()?;
        // A duplicate may have waited long for its key.
        let serving = tool.serving().cloned().unwrap_or(eligible);
        // An earlier version that stands in for it opens no door that the deployed one has closed.
        let intended = tool.intended().cloned();
        intended.iter().try_for_each(|intended| self.admit(request, intended, notes))?;
        let (skill, ticket) = if let Some(version) = request.version() {
            let skill = Box::pin(self.asked_for(name, version)).await?;
            self.admit(request, &skill, notes)?;
            (skill, None)
        } else if let Some(Frame { version, .. }) = paused {
            let held = Box::pin(self.held_to(&routes, request, version)).await?;
            held.ok_or_else(|| cannot_resume(format!("`{name}` {version} is no longer in use")))?
        } else if tool.live().chain(&intended).any(|skill| needs_approval(skill))
            && let Some(held) = Box::pin(self.approved(&routes, request, petition)).await?
        {
            held
        } else {
            let arm = tool.select(request.pin(), None);
            arm.map_or_else(|| (serving.clone(), None), |(skill, ticket)| (skill, Some(ticket)))
        };
        let is_live = routes.live(tool.owner).any(|live| live.version() == skill.version());
        let [skill, serving] =
            [skill, intended.unwrap_or(serving)].map(|it| self.grants.scripted(&it).unwrap_or(it));
        Ok((Chosen { skill, serving, is_live }, ticket))
    }

    async fn asked_for(&self, name: &str, version: &str) -> Result<Arc<Skill>, Failure> {
        let unknown = |message| Failure::new(ErrorKind::UnknownSkill, message);
        let version = parse_version(text::truncate(version, 64)).map_err(unknown)?;
        let found = self.rollouts.tool_version(name, &version).await.map_err(Failure::store)?;
        found.ok_or_else(|| unknown(format!("`{name}` has no version {version}.")))
    }

    /// The version that an approver is being shown, or has been, for this request.
    async fn approved(
        &self,
        routes: &Routes,
        request: &Request<'_>,
        petition: &Petition<'_>,
    ) -> Result<Option<(Arc<Skill>, Option<Ticket>)>, Failure> {
        let mut fingerprints: [Option<Digest>; 2] = [None; 2];
        for (skill, slot) in routes.tool(request.name()).live().zip(&mut fingerprints) {
            let asked = &request.call.arguments;
            if let (Ok(bound), Ok(contents)) = (
                steps::bind(&self.grants.offered(skill), asked),
                self.handlers.contents(skill).await,
            ) {
                let bound = bound.as_ref().map_or(asked, |bound| &bound.value);
                *slot = Some(fingerprint(request.user(), skill, &contents.digest, bound));
            }
        }
        let versions = self.approvals.versions(petition, fingerprints).await?;
        for version in versions.iter().filter_map(|version| version.parse().ok()) {
            if let Some(held) = self.held_to(routes, request, &version).await? {
                return Ok(Some(held));
            }
        }
        Ok(None)
    }

    /// `None` if the version has been rolled back, or is gone. A live arm counts for its rollout.
    async fn held_to(
        &self,
        routes: &Routes,
        request: &Request<'_>,
        version: &Version,
    ) -> Result<Option<(Arc<Skill>, Option<Ticket>)>, Failure> {
        let name = request.name();
        let tool = routes.tool(name);
        if let Some((skill, ticket)) = tool.select(request.pin(), Some(version)) {
            return Ok(Some((skill, Some(ticket))));
        }
        if !routes.is_in_good_standing(tool.owner, version) {
            return Ok(None);
        }
        let found = self.rollouts.tool_version(name, version).await.map_err(Failure::store)?;
        Ok(found.map(|skill| (skill, None)))
    }

    pub(super) fn require_dependencies(&self, skill: &Skill) -> Result<(), Failure> {
        if skill.manifest.invocation.missing_dependency == MissingDependency::Stop
            && !skill.manifest.permissions.skills.is_empty()
            && let Some(missing) = self.rollouts.routes().missing_dependency(skill)
        {
            let message = format!("`{}` needs `{missing}`, which is not installed.", skill.name());
            return Err(Failure::new(ErrorKind::MissingDependency, message));
        }
        Ok(())
    }
}
