//! Every problem at once: what would stop the start, and what would only show at a call.

use std::sync::Arc;

use futures::{StreamExt, stream};

use super::{Host, check_schemas};
use crate::bundle::SKILL_MD;
use crate::call::Failure;
use crate::catalog::Skill;
use crate::config::Config;
use crate::manifest::MissingDependency;
use crate::problem::{Problem, Severity};
use crate::yaml;

/// Enough handlers under way to keep the compiler busy.
const AT_ONCE: usize = 4;

impl Host {
    /// Every version in the folders.
    pub(crate) fn folder_versions(&self) -> Vec<Arc<Skill>> {
        let catalog = self.inner.dispatcher.rollouts.routes().catalog.clone();
        catalog.names().flat_map(|name| catalog.versions(name)).cloned().collect()
    }

    /// This compiles each handler. With `strict`, a SKILL.md must follow the Agent Skills
    /// specification.
    pub(crate) async fn check(&self, strict: bool) -> Vec<Problem> {
        let mut problems = self.inner.config_problems.clone();
        for problem in &self.inner.dispatcher.rollouts.routes().catalog.problems {
            let fails = problem.is_error() || strict && problem.skipped;
            let severity = if fails { Severity::Error } else { Severity::Warning };
            problems.push(Problem { severity, ..problem.clone() });
        }
        // A name is no stranger merely because its manifest has a fault.
        if !problems.iter().any(Problem::is_error) {
            problems.extend(self.check_config_names());
        }
        problems.extend(self.check_config_text().await);
        let versions = stream::iter(self.folder_versions());
        let checks = versions.map(|skill| async move { self.check_version(&skill, strict).await });
        problems.extend(checks.buffered(AT_ONCE).concat().await);
        problems
    }

    async fn check_config_text(&self) -> Vec<Problem> {
        let file = &self.inner.config_file;
        let bytes = tokio::fs::read(file).await.unwrap_or_default();
        yaml::cut_values(file, &yaml::decode(&bytes).unwrap_or_default())
    }

    fn check_config_names(&self) -> Vec<Problem> {
        let (config, policy) = (self.config(), &self.config().policy);
        let routes = self.inner.dispatcher.rollouts.routes();
        let lists = [
            &policy.application_allowlist,
            &policy.harness_allowlist,
            &policy.skill_caller_allowlist,
        ];
        let listed = lists.into_iter().flatten().flatten().map(|name| ("policy", name.as_str()));
        let granted = config.grants.keys().map(|name| ("grants", name.as_str()));
        granted
            .chain(listed)
            .filter(|(_, name)| *name != Config::EVERY_SKILL && routes.serving(name).is_none())
            .filter_map(|(key, name)| {
                let message = match routes.owner(name) {
                    set if set == name => {
                        format!("{key}: there is no skill named `{name}`; correct or remove it")
                    }
                    set if key == "grants" => format!(
                        "{key}: `{name}` is a tool, and has what its set is granted; name `{set}`"
                    ),
                    _ => return None,
                };
                Some(Problem::warning(&self.inner.config_file, None, message))
            })
            .collect()
    }

    async fn check_version(&self, skill: &Arc<Skill>, strict: bool) -> Vec<Problem> {
        let (dispatcher, manifest) = (&self.inner.dispatcher, &skill.manifest);
        let (name, version) = (skill.name(), skill.version());
        let mut problems = Vec::new();
        let mut note = |severity, path: &[&str], message: String| {
            problems.push(Problem { severity, ..skill.problem(path, message) });
        };

        if let Err(denial) = dispatcher.rollouts.require_access(skill) {
            note(Severity::Warning, &["permissions"], denial.message);
        }
        let routes = Arc::clone(&dispatcher.rollouts.routes());
        // Clashes among the folders are the catalog's problems.
        for clash in
            routes.clashes(skill).into_iter().filter(|_| routes.catalog.errors().next().is_none())
        {
            note(Severity::Error, &["name"], format!("{clash}, which is deployed; rename one"));
        }
        for tool in skill.tools().filter(|tool| tool.manifest.description.is_empty()) {
            let message = format!(
                "`{}` has no description, and models choose by that; write one",
                tool.name()
            );
            note(Severity::Warning, &["tools", tool.name()], message);
        }
        for variable in &manifest.permissions.environment {
            if !self.config().vars.contains_key(&**variable) && self.env(variable).is_none() {
                let message =
                    format!("{variable} has no value; set it under `vars` in skillhost.yaml");
                note(Severity::Warning, &["permissions", "environment"], message);
            }
        }
        for needed in manifest.permissions.skills.iter().filter(|it| self.skill(it).is_none()) {
            let severity = match manifest.invocation.missing_dependency {
                MissingDependency::Stop => Severity::Error,
                MissingDependency::Continue => Severity::Warning,
            };
            let message = match routes.serving(needed) {
                Some(_) => format!("`{needed}` is a set; list the tools of it that `{name}` calls"),
                None => format!("`{name}` calls `{needed}`, which is absent; install it"),
            };
            note(severity, &["permissions", "skills"], message);
        }
        if self.info(skill).idle.contains(&version.to_string()) {
            let message = format!(
                "{name} {version} is idle; give it traffic with `skillhost rollout start \
                 {name}@{version} --percent 10`"
            );
            note(Severity::Warning, &["version"], message);
        }

        let loaded = async {
            let contents = dispatcher.handlers.contents(skill).await?;
            for callable in skill.callables() {
                dispatcher.handlers.load(callable, &contents).await?;
            }
            Ok(contents)
        };
        match loaded.await {
            Err(Failure { message, detail, .. }) => {
                let message = format!("{message} {}", detail.unwrap_or_default());
                note(Severity::Error, &["handler"], message.trim_end().to_owned());
            }
            Ok(contents) => {
                if let Ok(Some(stored)) = dispatcher.rollouts.version(name, version).await
                    && stored.contents().is_some_and(|stored| stored.digest != contents.digest)
                {
                    let message = format!(
                        "this folder differs from the deployed {name} {version}, which is what \
                         runs; raise the version and deploy it"
                    );
                    note(Severity::Warning, &["version"], message);
                }
            }
        }
        problems
            .extend(yaml::cut_values(&skill.file(), &skill.manifest_text().unwrap_or_default()));
        problems.extend(skill.callables().flat_map(|it| check_schemas::warnings(it)));
        if let Some((instructions, folder)) = skill.instructions.as_ref().zip(skill.folder.as_ref())
            && strict
        {
            problems.extend(instructions.strict_problems(&folder.join(SKILL_MD)));
        }
        problems
    }
}
