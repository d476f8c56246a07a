//! What a host has to offer, and to whom.

use std::sync::Arc;

use bytes::Bytes;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};
use tokio::sync::watch;

use super::Host;
use crate::call::{Actor, Failure, Lent};
use crate::catalog::{Catalog, Skill, SkillKind};
use crate::error::Error;
use crate::manifest::{Approval, parse_version};
use crate::policy::Decision;
use crate::problem::Problem;
use crate::remote::Listing;
use crate::text;

/// A skill, as the version that serves it describes it.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct SkillInfo {
    /// What it is called by.
    pub name: String,
    /// The version that serves it. During a rollout, the stable one.
    pub version: String,
    /// The toolset that it is in, by whose name it is granted, deployed and disabled.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub set: Option<String>,
    /// What it does, and when to use it.
    pub description: String,
    /// The manifest's tags.
    pub tags: Vec<String>,
    /// What a call to it does.
    pub kind: SkillKind,
    /// If its handler is a service, which is not sandboxed, this says so and where it is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remote: Option<String>,
    /// Versions in the folders that get no traffic.
    pub idle: Vec<String>,
    /// Whether `disable` has switched it off.
    pub disabled: bool,
    /// Whether a call needs a person's consent, on either side of a rollout.
    pub needs_approval: bool,
    /// Whether a skill that it may call does, directly or not.
    pub nested_approval: bool,
}

impl Host {
    /// Every skill and every tool of a set, by name.
    pub fn list(&self) -> Vec<SkillInfo> {
        self.skills().iter().map(|skill| self.info(skill)).collect()
    }

    pub(crate) fn info(&self, skill: &Skill) -> SkillInfo {
        let routes = self.inner.dispatcher.rollouts.routes();
        let name = skill.owner();
        let busy = [routes.serving(name), routes.canary(name)].map(|it| it.map(|it| it.version()));
        let idle = routes.catalog.versions(name).filter(|it| !busy.contains(&Some(it.version())));
        let live = || routes.tool(skill.name()).live();
        let asks = |it: &Arc<Skill>| it.manifest.invocation.approval != Approval::None;
        SkillInfo {
            needs_approval: live().any(asks),
            nested_approval: live().flat_map(|it| routes.reachable_from(it)).any(asks),
            name: skill.name().to_string(),
            set: skill.manifest.set.as_ref().map(|set| set.to_string()),
            version: skill.version().to_string(),
            description: skill.manifest.description.clone(),
            tags: skill.manifest.tags.clone(),
            kind: skill.kind,
            remote: skill.manifest.remote().map(|remote| remote.describe()),
            idle: idle.map(|skill| skill.version().to_string()).collect(),
            disabled: routes.disabled(name).is_some(),
        }
    }

    /// All that can be called, each as its serving version has it, by name.
    pub(crate) fn skills(&self) -> Vec<Arc<Skill>> {
        self.inner.dispatcher.rollouts.routes().skills()
    }

    pub(crate) fn skill(&self, name: &str) -> Option<Arc<Skill>> {
        self.inner.dispatcher.rollouts.routes().tool(name).serving().cloned()
    }

    /// The name of the set that has this tool, or else the name itself.
    pub(crate) fn owner(&self, name: &str) -> String {
        self.inner.dispatcher.rollouts.routes().owner(name).to_owned()
    }

    /// The skill, tool or set that an operator means by `NAME` or `NAME@VERSION`.
    pub(crate) async fn find(&self, spec: &str) -> Result<Arc<Skill>, Error> {
        if let Some((name, version)) = spec.split_once('@') {
            let version = parse_version(version).map_err(Error::Invalid)?;
            let found = self.inner.dispatcher.rollouts.version(&self.owner(name), &version).await?;
            return found
                .map(|it| it.narrowed(name))
                .filter(|it| it.name().as_str() == name)
                .ok_or_else(|| Error::NotFound(format!("`{name}` has no version {version}")));
        }
        let set = || self.inner.dispatcher.rollouts.routes().serving(spec).cloned();
        self.skill(spec).or_else(set).ok_or_else(|| {
            let skills = self.skills();
            let nearest = text::nearest(spec, skills.iter().map(|skill| skill.name().as_str()));
            let hint = nearest.map(|name| format!("; did you mean `{name}`?")).unwrap_or_default();
            Error::NotFound(format!("there is no skill named `{spec}`{hint}"))
        })
    }

    pub(crate) fn decide(&self, skill: &Skill, actor: Actor) -> Decision {
        self.config().policy.decide(skill.target(), actor)
    }

    /// Why this host would not let the version run.
    pub(crate) fn denial(&self, skill: &Skill) -> Option<String> {
        self.inner.dispatcher.rollouts.require_access(skill).err().map(|failure| failure.message)
    }

    pub(crate) fn eligible(&self, actor: Actor) -> Vec<Arc<Skill>> {
        let mut skills = self.skills();
        skills.retain(|skill| self.decide(skill, actor).allowed);
        skills
    }

    /// Moves whenever the skills or their routing may have changed.
    pub(crate) fn changes(&self) -> watch::Receiver<u64> {
        self.inner.dispatcher.rollouts.changes()
    }

    /// Reads the folders again. If they have a fault, the catalog stays as it was.
    pub(crate) async fn reload(&self) -> Result<(), Error> {
        let roots = self.inner.roots.clone();
        let loading = tokio::task::spawn_blocking(move || Catalog::load(&roots, None));
        let catalog = loading.await.map_err(|error| Error::Unavailable(error.to_string()))?;
        if catalog.errors().next().is_some() {
            return Err(Problem::into_error(catalog.errors().cloned()));
        }
        self.inner.dispatcher.rollouts.set_catalog(catalog).await
    }

    /// The files that come with an instruction skill's SKILL.md.
    pub(crate) async fn files(&self, skill: &Arc<Skill>) -> Result<Vec<String>, Failure> {
        self.inner.dispatcher.handlers.files(skill).await
    }

    /// One of [`Self::files`], or SKILL.md itself.
    pub(crate) async fn read_file(&self, skill: &Arc<Skill>, path: &str) -> Result<Bytes, Failure> {
        self.inner.dispatcher.handlers.read_file(skill, path).await
    }

    /// With the skill's own grants, or else with what it declares if it is `trusted`.
    pub(crate) async fn tools_of_server(
        &self,
        skill: &Skill,
        trusted: bool,
        lent: &Lent,
    ) -> Result<Listing, Failure> {
        self.inner.dispatcher.list_tools(skill, trusted, lent).await
    }

    /// All that an operator may want to know about one version.
    pub(crate) async fn describe(&self, spec: &str) -> Result<Value, Error> {
        let skill = self.find(spec).await?;
        let scripts = self.scripts(&skill).await.unwrap_or_default();
        let skill = self.offered(&skill);
        let (manifest, dispatcher) = (&skill.manifest, &self.inner.dispatcher);
        let actors: Vec<_> = Actor::ALL.iter().map(|actor| self.decide(&skill, *actor)).collect();
        let dependencies = manifest.permissions.skills.iter().map(|name| {
            json!({"name": name, "version": self.skill(name).map(|it| it.version().clone())})
        });
        let details = json!({
            "folder": skill.folder.as_ref().map(|folder| folder.display().to_string()),
            "digest": dispatcher.handlers.contents(&skill).await.ok().map(|contents| contents.digest),
            "parameters": manifest.parameters,
            "returns": manifest.returns,
            "permissions": manifest.permissions,
            "permission_lines": manifest.permissions.lines(),
            "denial": self.denial(&skill),
            "dependencies": dependencies.collect::<Vec<_>>(),
            "resources": manifest.resources,
            "limits": manifest.limits.or_defaults(&self.config().max_limits),
            "invocation": manifest.invocation,
            "audience": audience(&actors),
            "actors": actors,
            "tools": Vec::from_iter(skill.tools().map(|tool| self.info(tool))),
            "scripts": scripts,
            "front_matter": skill.instructions.as_ref().map(|it| &it.front_matter),
        });
        let mut described = json!(self.info(&skill));
        if let (Some(described), Value::Object(details)) = (described.as_object_mut(), details) {
            described.extend(details);
        }
        Ok(described)
    }
}

/// The cell of the human/model matrix.
fn audience(decisions: &[Decision]) -> &'static str {
    let allows = |actor| decisions.iter().any(|it| it.actor == actor && it.allowed);
    match (allows(Actor::Human), allows(Actor::Model)) {
        (true, true) => "shared",
        (true, false) => "human-only",
        (false, true) => "model-only",
        (false, false) if allows(Actor::Application) => "application-only",
        (false, false) => "disabled",
    }
}
