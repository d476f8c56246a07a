//! What `build` and `check` do for an instruction skill's scripts.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::Global;
use super::output::note;
use crate::authoring;
use crate::catalog::{Skill, SkillKind};
use crate::host::Host;
use crate::problem::Problem;
use crate::scripts::{Assessment, Runner, Survey};
use crate::text;

/// Each script of the skills that may run theirs. One that cannot run is also a warning.
pub(super) async fn check(
    host: &Host,
    versions: &[Arc<Skill>],
    problems: &mut Vec<Problem>,
) -> Vec<Value> {
    let mut listed = Vec::new();
    for skill in versions.iter().filter(|skill| host.grants_scripts(skill)) {
        // Files that cannot be read are among the problems already.
        for script in host.scripts(skill).await.unwrap_or_default() {
            let file = skill.file().with_file_name(&script.path);
            let warning = |why| Problem::warning(&file, None, format!("it cannot run: {why}"));
            problems.extend(script.reason.as_ref().map(warning));
            listed.push(json!({
                "skill": skill.name(),
                "path": script.path,
                "file": file.to_string_lossy(),
                "runs": script.runs,
                "reason": script.reason,
            }));
        }
    }
    listed
}

/// Whether `build` has anything to do for this skill's scripts.
pub(super) fn has_any(skill: &Skill) -> bool {
    skill.kind == SkillKind::Instructions
        && assess(skill).is_ok_and(|scripts| scripts.iter().any(|it| it.runner.is_some()))
}

/// Gives the skill's entry in the report of `build`.
pub(super) async fn build(skill: &Skill, folder: &Path, global: &Global) -> Value {
    match prepare(skill, folder, global).await {
        Ok(runners) => json!({"skill": skill.name(), "ok": true, "runners": runners}),
        Err(error) => {
            note(format!("error: cannot build {}: {error:#}", skill.name()));
            json!({"skill": skill.name(), "ok": false, "error": format!("{error:#}")})
        }
    }
}

/// Fetches what the scripts declare, and makes their runners. One failure does not stop the rest.
async fn prepare(skill: &Skill, folder: &Path, global: &Global) -> Result<Vec<String>> {
    let show = |line: &str| note(format!("  {}", text::printable(line)));
    let declared = BTreeSet::from_iter(assess(skill)?.into_iter().filter_map(|it| it.requirements));
    let mut outcome = authoring::fetch_packages(folder, &declared, &show).await;

    let cache = global.builder().cache_folder()?;
    let mut runners = Vec::new();
    // What was fetched may need another runner.
    for runner in BTreeSet::from_iter(assess(skill)?.into_iter().filter_map(|it| it.runner)) {
        let made = authoring::make_runner(runner, &cache, &show).await;
        if let Ok(file) = &made {
            note(format!("Its {} runner is {}", runner.as_str(), file.display()));
        }
        outcome = outcome.and(made.map(|file| runners.push(file.display().to_string())));
    }
    outcome.map(|()| runners)
}

/// For a host that needs a runner at a call.
pub(super) async fn make_runner(name: &str, global: &Global) -> Result<()> {
    let runner =
        Runner::ALL.into_iter().find(|it| it.as_str() == name).context("no such runner")?;
    authoring::make_runner(runner, &global.builder().cache_folder()?, &|line| note(line))
        .await
        .map(drop)
}

fn assess(skill: &Skill) -> Result<Vec<Assessment>> {
    let files = skill.bundle()?.files;
    let survey = Survey(&files);
    Ok(survey.scripts().filter_map(|path| survey.assess(path)).collect())
}
