//! What a host can say about an instruction skill's scripts without running them.

use std::sync::Arc;

use serde::Serialize;

use super::Host;
use crate::call::Failure;
use crate::catalog::{Skill, SkillKind};
use crate::scripts::{RUN_SCRIPT, Runner};

#[derive(Serialize)]
pub(crate) struct ScriptInfo {
    pub path: String,
    /// Nothing that reading it shows is in its way on this host.
    pub runs: bool,
    pub reason: Option<String>,
}

impl Host {
    /// The skill with the arguments and the permissions of its scripts, if they may run.
    pub(crate) fn scripted(&self, skill: &Skill) -> Option<Arc<Skill>> {
        self.inner.dispatcher.grants.scripted(skill)
    }

    /// The skill as it is called on this host.
    pub(crate) fn offered(&self, skill: &Arc<Skill>) -> Arc<Skill> {
        self.inner.dispatcher.grants.offered(skill)
    }

    pub(crate) fn grants_scripts(&self, skill: &Skill) -> bool {
        self.inner.dispatcher.grants.for_scripts(skill).is_some()
    }

    pub(crate) async fn scripts(&self, skill: &Arc<Skill>) -> Result<Vec<ScriptInfo>, Failure> {
        if skill.kind != SkillKind::Instructions {
            return Ok(Vec::new());
        }
        let dispatcher = &self.inner.dispatcher;
        let for_all = match self.scripted(skill) {
            Some(scripted) => dispatcher.rollouts.access(&scripted).err().map(|it| it.message),
            None if self.grants_scripts(skill) => {
                Some(format!("the skill's own parameters leave no room for `{RUN_SCRIPT}`"))
            }
            None => Some("the skill is not granted `scripts: true`".to_owned()),
        };
        let lacking = |runner: Runner| dispatcher.handlers.runners.obstacle(runner);
        let scripts = dispatcher.handlers.assess(skill).await?.into_iter().map(|(path, found)| {
            let here = for_all.clone().or_else(|| found.runner.and_then(lacking));
            let reasons = Vec::from_iter(found.obstacles.into_iter().chain(here));
            let reason = (!reasons.is_empty()).then(|| reasons.join("; "));
            ScriptInfo { path, runs: reason.is_none(), reason }
        });
        Ok(scripts.collect())
    }
}
