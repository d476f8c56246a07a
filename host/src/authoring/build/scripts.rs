//! What scripts need made ahead of a call: their runners, and the packages that they declare.

use std::collections::BTreeSet;
use std::fs::{self, DirBuilder, File};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::install::install;
use super::tool::Tool;
use super::{GET_NODE, Job, python};
use crate::authoring::files;
use crate::authoring::language::{Language, SDK_FOLDER, embedded};
use crate::authoring::source::Source;
use crate::handlers::runner_file;
use crate::scripts::{PACKAGES, Requirements, Runner};

/// Returns where the runner is. Of several processes that want it at once, one makes it.
pub(crate) async fn make_runner(
    runner: Runner,
    cache: &Path,
    show: &dyn Fn(&str),
) -> Result<PathBuf> {
    let handler = runner_file(cache, runner);
    let cannot_write = || format!("cannot write {}", handler.display());
    let beside = handler.parent().unwrap_or(cache);
    DirBuilder::new().recursive(true).mode(0o700).create(beside).with_context(cannot_write)?;
    let lock = File::create(handler.with_extension("lock")).with_context(cannot_write)?;
    let _turn = tokio::task::spawn_blocking(move || lock.lock().map(|()| lock)).await??;
    if handler.exists() {
        return Ok(handler);
    }

    show(&format!(
        "Making the {} runner, which all scripts on this machine share",
        runner.as_str()
    ));
    let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
    let folder = scratch.path().join("runner");
    let source = if runner == Runner::JavaScript { "js/runner" } else { "python/runner" };
    for (path, bytes) in embedded(source) {
        files::write(&folder.join(path), bytes)?;
    }
    if runner == Runner::PythonWithPydantic {
        let mut source = fs::read_to_string(folder.join("handler.py"))?;
        source.push_str("\nfrom pydantic import BaseModel, Field, TypeAdapter\n");
        fs::write(folder.join("handler.py"), source)?;
    }
    let job = job(folder, scratch.path().join("handler.wasm"), show)?;
    let parts = match runner {
        Runner::JavaScript => javascript(&job).await.map(|()| Vec::new())?,
        Runner::Python | Runner::PythonWithPydantic => {
            Language::Python.install_sdk(&job.folder)?;
            python::build(&job).await?.parts
        }
    };
    install(&handler, &fs::read(&job.output)?, &parts).with_context(cannot_write)?;
    Ok(handler)
}

async fn javascript(job: &Job<'_>) -> Result<()> {
    Language::Js.install_sdk(&job.folder)?;
    let flags = ["--ignore-scripts", "--omit=dev", "--prefer-offline", "--no-audit", "--no-fund"];
    Tool::new(job, "npm", GET_NODE).arg("install").args(flags).run().await?;
    Tool::new(job, "node", GET_NODE).arg("build.js").arg(&job.output).run().await
}

/// Leaves in the skill's folder what is `declared` and nothing else. What is there already stays as
/// it is, so that building again does not change the version.
pub(crate) async fn fetch_packages(
    skill: &Path,
    declared: &BTreeSet<Requirements>,
    show: &dyn Fn(&str),
) -> Result<()> {
    let names = declared.iter().flat_map(|it| [it.archive(), it.report()]);
    let wanted = BTreeSet::from_iter(names.map(|name| skill.join(name)));
    let folder = skill.join(PACKAGES);
    // The skill may be a stranger's, and a link would have this write and remove elsewhere.
    anyhow::ensure!(!folder.is_symlink(), "{} is a link; remove it", folder.display());
    for file in fs::read_dir(&folder).into_iter().flatten().flatten().map(|it| it.path()) {
        let is_ours = file.extension().is_some_and(|it| it == "archive" || it == "json");
        if is_ours && (!wanted.contains(&file) || file.is_symlink()) {
            fs::remove_file(&file).with_context(|| format!("cannot remove {}", file.display()))?;
        }
    }
    let mut outcome = Ok(());
    for requirements in declared {
        if ![requirements.archive(), requirements.report()].iter().all(|it| skill.join(it).exists())
        {
            outcome = outcome.and(fetch(skill, requirements, show).await);
        }
    }
    outcome
}

/// Away from the skill's folder, where a uv.toml of its own would have a say.
async fn fetch(skill: &Path, requirements: &Requirements, show: &dyn Fn(&str)) -> Result<()> {
    let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
    let job = job(scratch.path().to_owned(), scratch.path().join("packages.archive"), show)?;
    Language::Python.install_sdk(&job.folder)?;
    let (python, builder) = python::toolchain(&job).await?;
    let python = python.env("PYTHONPATH", SDK_FOLDER).args(["-m", "builder.scripts"]);
    python.arg(&job.output).arg(builder).args(&requirements.0).run().await?;

    fs::create_dir_all(skill.join(PACKAGES))?;
    // The report comes last, since it is what says that they are there.
    let report = job.output.with_extension("json");
    for (made, name) in [(&job.output, requirements.archive()), (&report, requirements.report())] {
        let file = skill.join(name);
        files::replace(&file, &fs::read(made)?)
            .with_context(|| format!("cannot write {}", file.display()))?;
    }
    Ok(())
}

fn job(folder: PathBuf, output: PathBuf, show: &dyn Fn(&str)) -> Result<Job<'_>> {
    let source = Source::read(&folder, &output)?;
    Ok(Job { name: Runner::HANDLER_NAME, folder, source, output, show })
}
