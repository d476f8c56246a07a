//! `new`, `build` and `test`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;
use bytes::Bytes;
use serde_json::json;

use super::call::interruptible;
use super::lending::Lending;
use super::output::{note, print_json, print_line};
use super::{Global, scripts};
use crate::authoring::{self, Case, Language, Scaffold, Sources, TESTS, quoted};
use crate::bundle::{self, MANIFEST, SKILL_MD};
use crate::catalog::{self, Catalog, Roots, Skill, SkillKind};
use crate::error::Error;
use crate::host::Edits;
use crate::manifest::Name;
use crate::problem::Problem;

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Start a skill in the first folder of skills
    New(New),
    /// Build a skill's handler from its source
    Build {
        #[command(flatten)]
        place: Place,
        /// Keep running, and build again whenever the source changes
        #[arg(long)]
        watch: bool,
    },
    /// Run a skill's tests.yaml in the sandbox, with mocks
    Test(Place),
    /// A step of `build`, for the Python SDK
    #[command(hide = true)]
    Snapshot,
    /// Make a runner of scripts, for a host that needs one
    #[command(hide = true)]
    MakeRunner { name: String },
}

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("origin").required(true))]
pub(super) struct New {
    name: Name,
    /// The handler's language; `none` makes a draft
    #[arg(long, group = "origin", ignore_case = true)]
    lang: Option<Lang>,
    /// An MCP server's source or URL, a Python file of tools, or a component made for another host
    #[arg(long, group = "origin", value_name = "FILE|URL|oci://REF")]
    from: Option<PathBuf>,
    /// The one function to call; without it, each is a tool of a set
    #[arg(long, conflicts_with = "lang", value_name = "FUNCTION")]
    export: Option<String>,
    /// A header for the server, such as 'Authorization: Bearer ${TOKEN}' (repeatable)
    #[arg(long = "header", conflicts_with_all = ["lang", "export"], value_name = "HEADER")]
    headers: Vec<String>,
    #[command(flatten)]
    lending: Lending,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Lang {
    Rust,
    #[value(alias = "py")]
    Python,
    #[value(alias = "javascript")]
    Js,
    #[value(alias = "typescript")]
    Ts,
    Go,
    C,
    None,
}

impl Lang {
    fn language(self) -> Option<Language> {
        Some(match self {
            Self::Rust => Language::Rust,
            Self::Python => Language::Python,
            Self::Js => Language::Js,
            Self::Ts => Language::Ts,
            Self::Go => Language::Go,
            Self::C => Language::C,
            Self::None => return None,
        })
    }
}

#[derive(clap::Args)]
pub(super) struct Place {
    /// A skill's folder, or a folder of skills [default: the skill here, or else every skill]
    dir: Option<PathBuf>,
}

pub(super) async fn run(command: Command, global: &Global) -> Result<ExitCode> {
    let ok = match command {
        Command::New(command) => new(command, global).await.map(|()| true)?,
        Command::Build { place, watch: false } => {
            interruptible(build(place.sources(global)?, global)).await??
        }
        // A signal is the only way to end it, and so no failure.
        Command::Build { place, watch: true } => {
            interruptible(watch(place, global)).await.unwrap_or(Ok(true))?
        }
        Command::MakeRunner { name } => scripts::make_runner(&name, global).await.map(|()| true)?,
        Command::Test(place) => test(place, global).await?,
        Command::Snapshot => {
            authoring::snapshot(&global.builder().sandbox()?).await.map(|()| true)?
        }
    };
    Ok(if ok { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

async fn new(command: New, global: &Global) -> Result<()> {
    let New { name, lang, from, export, headers, lending } = command;
    let roots = global.setup()?.roots;
    let no_root = || Error::Invalid("`skills` in skillhost.yaml names no folder".into());
    let folder = roots.paths.first().ok_or_else(no_root)?.join(name.as_str());
    authoring::ensure_vacant(&folder)?;
    // The same name and version twice would stop every other command.
    let first = Catalog::load(&Roots { paths: roots.paths[..1].into(), implied: true }, None);
    if let Some(taken) = first.lowest(&name) {
        Err(Error::Invalid(format!("{} already has this name", taken.file().display())))?;
    }

    let language = lang.and_then(Lang::language);
    let url = from.as_deref().and_then(Path::to_str).filter(|text| is_url(text));
    let adopted = from.as_deref().filter(|_| url.is_none()).and_then(authoring::adoptable);
    let scaffold = match (&from, url, adopted) {
        _ if export.is_some() && (adopted.is_some() || url.is_some()) => Err(Error::Invalid(
            "all of a file's or server's tools are taken; drop --export".into(),
        ))?,
        (_, Some(url), _) => {
            let (host, lent) = (global.store_host().await?, lending.lent()?);
            authoring::pin(&host, &name, url, &headers, &lent).await?
        }
        _ if !headers.is_empty() => Err(Error::Invalid("--header is for a server's URL".into()))?,
        (Some(from), _, Some(language)) => authoring::adopt(&name, from, language).await?,
        (Some(from), ..) => authoring::wrap(&name, fetch(from, global).await?, export.as_deref())?,
        (None, ..) => Scaffold::greeter(&name, language),
    };
    scaffold.write_to(&folder)?;

    let (files, advice): (Vec<_>, _) = (scaffold.files.keys().cloned().collect(), scaffold.advice);
    if global.json {
        return print_json(
            &json!({"skill": name, "folder": folder, "files": files, "advice": advice}),
        );
    }
    print_line(format!("Created {}: {}", folder.display(), files.join(", ")))?;
    advice.iter().for_each(note);
    let path = quoted(&folder);
    note(match (language, from) {
        (Some(_), _) => format!(
            "Next:\n  skillhost build {path}\n  skillhost test {path}\n  skillhost call {name} name=Ada"
        ),
        (None, Some(_)) if adopted.is_some() => {
            format!("Next:\n  skillhost build {path}\n  skillhost show {name}")
        }
        (None, Some(_)) => format!("Next:\n  skillhost show {name}"),
        (None, None) => {
            "Next, write its description, and try it:\n  skillhost route 'greet Ada'".into()
        }
    });
    Ok(())
}

fn is_url(text: &str) -> bool {
    url::Url::parse(text).is_ok_and(|url| matches!(url.scheme(), "http" | "https"))
}

#[cfg_attr(not(feature = "oci"), expect(unused_variables))]
async fn fetch(from: &Path, global: &Global) -> Result<Bytes> {
    #[cfg(feature = "oci")]
    if let Some(reference) = from.to_str().filter(|text| crate::oci::is_reference(text)) {
        return Ok(crate::oci::pull_component(reference, &global.builder().outbound()?).await?);
    }
    Ok(catalog::read_file(from, bundle::MAX_FILE_BYTES)
        .map_err(|error| Error::Invalid(format!("cannot read {}: {error}", from.display())))?)
}

async fn watch(place: Place, global: &Global) -> Result<bool> {
    let roots = match place.own_folder().or_else(|| place.dir.clone()) {
        Some(folder) => vec![folder],
        None => global.setup()?.roots.paths,
    };
    let roots = roots.iter().map(std::path::absolute).collect::<Result<_, _>>()?;
    let mut edits = Edits::watch(roots, vec![global.builder().cache_folder()?])?;
    let (mut sources, mut skills) = (Sources::default(), place.sources(global)?);
    skills.iter().for_each(|(skill, _)| _ = sources.needs_build(skill));
    loop {
        if !skills.is_empty() {
            build(skills, global).await?;
            note("Watching for changes");
        }
        edits.next().await;
        skills = place
            .sources(global)
            .inspect_err(|it| note(format!("error: {it}")))
            .unwrap_or_default();
        skills.retain(|(skill, _)| sources.needs_build(skill));
    }
}

async fn build(skills: Vec<(Arc<Skill>, PathBuf)>, global: &Global) -> Result<bool> {
    let mut reports = Vec::new();
    let mut ok = true;
    for (skill, folder) in skills {
        _ = global.workshops().map(|workshops| workshops.add(&folder));
        note(format!("Building {}", folder.display()));
        if Language::of(&folder).is_none() && scripts::has_any(&skill) {
            reports.push(scripts::build(&skill, &folder, global).await);
            ok &= reports.last().is_some_and(|report| report["ok"] == true);
            continue;
        }
        let started = Instant::now();
        match authoring::build(&skill, &|line| note(format!("  {line}"))).await {
            Ok((handler, bytes)) => {
                let (kilobytes, seconds) = (bytes.div_ceil(1000), started.elapsed().as_secs_f64());
                note(format!("Built {} ({kilobytes} kB) in {seconds:.1} s", handler.display()));
                reports.push(
                    json!({"skill": skill.name(), "ok": true, "handler": handler, "bytes": bytes}),
                );
            }
            Err(error) if error.is::<Error>() => return Err(error),
            Err(error) => {
                ok = false;
                note(format!("error: cannot build {}: {error:#}", skill.name()));
                reports.push(
                    json!({"skill": skill.name(), "ok": false, "error": format!("{error:#}")}),
                );
            }
        }
    }
    if global.json {
        print_json(&json!({"ok": ok, "skills": reports}))?;
    }
    Ok(ok)
}

async fn test(place: Place, global: &Global) -> Result<bool> {
    let mut suites = Vec::new();
    for (skill, folder) in place.skills(global, TESTS, |_, it| it.join(TESTS).exists())? {
        let cases = Case::read_all(&folder.join(TESTS)).map_err(Problem::into_error)?;
        suites.push((skill, folder, cases));
    }

    // Building runs a folder's code outside the sandbox, so `test` never does it. A skill that is
    // not built is left out, unless its folder was asked for or no other would be tested.
    let may_leave_out = place.dir.is_none()
        && suites.iter().any(|(skill, folder, _)| unbuilt(skill, folder).is_none());

    let host = global.store_host().await?;
    let say = |line: String| if global.json { Ok(()) } else { print_line(line) };
    let (mut passed, mut failed, mut left_out, mut reports) = (0, 0, Vec::new(), Vec::new());
    for (skill, folder, cases) in suites {
        say(format!("{} {}", skill.name(), skill.version()))?;
        let unbuilt = unbuilt(&skill, &folder);
        let remedy = format!("run `skillhost build {}`", quoted(&folder));
        let mut results = Vec::new();
        match unbuilt {
            None => {
                authoring::staleness(&skill).inspect(|problem| note(format!("warning: {problem}")));
                for case in cases {
                    let ran = case.run(&host, &skill).await;
                    say(ran.to_string())?;
                    *(if ran.ok { &mut passed } else { &mut failed }) += 1;
                    results.push(ran);
                }
            }
            Some(language) if may_leave_out => {
                left_out.push(skill.name().to_string());
                let toolchain = language.toolchain();
                say(format!("  skip  not built yet, which takes {toolchain}; {remedy}"))?;
            }
            Some(_) => {
                failed += cases.len();
                say(format!("  FAIL  not built yet; {remedy}"))?;
            }
        }
        reports.push(json!({
            "skill": skill.name(),
            "version": skill.version(),
            "built": unbuilt.is_none(),
            "cases": results,
        }));
    }
    say(format!("{passed} passed, {failed} failed"))?;
    if !left_out.is_empty() {
        say(format!("Left out until their toolchains build them: {}", left_out.join(", ")))?;
    }
    if global.json {
        print_json(&json!({
            "ok": failed == 0,
            "passed": passed,
            "failed": failed,
            "left_out": left_out,
            "skills": reports,
        }))?;
    }
    Ok(failed == 0)
}

/// The language of a skill that has source, and no handler yet.
fn unbuilt(skill: &Skill, folder: &Path) -> Option<Language> {
    Language::of(folder).filter(|_| skill.kind == SkillKind::Draft)
}

impl Place {
    fn sources(&self, global: &Global) -> Result<Vec<(Arc<Skill>, PathBuf)>, Error> {
        // A handler can be built whatever is wrong with the configuration.
        let config = global.setup().map(|setup| setup.config).unwrap_or_default();
        self.skills(global, "source", |skill, folder| {
            Language::of(folder).is_some()
                || config.for_scripts(&skill.manifest).is_some() && scripts::has_any(skill)
        })
    }

    /// If it is one skill that is meant.
    fn own_folder(&self) -> Option<PathBuf> {
        let folder = self.dir.clone().unwrap_or_else(|| ".".into());
        [MANIFEST, SKILL_MD].iter().any(|file| folder.join(file).exists()).then_some(folder)
    }

    /// The skill that is meant or, of a folder of skills, those whose own folder `has` `what`.
    fn skills(
        &self,
        global: &Global,
        what: &str,
        has: impl Fn(&Skill, &Path) -> bool,
    ) -> Result<Vec<(Arc<Skill>, PathBuf)>, Error> {
        if let Some(folder) = self.own_folder() {
            let skill = Skill::from_folder(&folder).map_err(Problem::into_error)?;
            return Ok(vec![(Arc::new(skill), folder)]);
        }
        let roots = match self.dir.clone() {
            Some(root) => Roots { paths: vec![root], implied: false },
            None => global.setup()?.roots,
        };
        let catalog = Catalog::load(&roots, None);
        if !catalog.can_be_built() {
            return Err(Problem::into_error(
                catalog.problems.into_iter().filter(Problem::is_error),
            ));
        }
        let versions = catalog.names().flat_map(|name| catalog.versions(name));
        let skills = versions.filter_map(|skill| Some((skill.clone(), skill.folder.clone()?)));
        let skills: Vec<_> = skills.filter(|(skill, folder)| has(skill, folder)).collect();
        if skills.is_empty() {
            return Err(Error::Invalid(format!(
                "found no skill with {what}; start one with `skillhost new`"
            )));
        }
        Ok(skills)
    }
}
