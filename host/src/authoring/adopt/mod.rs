//! `new --from SOURCE`: a toolset from a file of Python tools or an MCP server, which is copied as it is.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use bytes::Bytes;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::process::Command;

use super::language::{self, Language};
use super::{Scaffold, TESTS, files};
use crate::bundle::{self, MANIFEST};
use crate::error::Error;
use crate::installation::{self, Installation};
use crate::manifest::Name;
use crate::{catalog, text};

const HANDLER: &str = "handler.py";

/// What the SDK's `survey` finds by reading the file.
#[derive(Deserialize)]
struct Survey {
    root: PathBuf,
    module: String,
    /// Below `root`: the file, the modules that it imports, and their data.
    files: Vec<String>,
    description: Option<String>,
    /// Only those whose names are certain.
    tools: Vec<String>,
    declared: Vec<String>,
    guessed: Vec<String>,
    /// Modules that it imports from elsewhere in its project.
    #[serde(default)]
    nearby: Vec<String>,
    origins: Vec<String>,
    variables: Vec<String>,
    secrets: Vec<String>,
    file_uses: Vec<String>,
}

/// The language of a file that [`adopt`] takes.
pub(crate) fn adoptable(file: &Path) -> Option<Language> {
    match file.extension()?.to_str()? {
        "py" => Some(Language::Python),
        "js" | "mjs" | "cjs" => Some(Language::Js),
        "ts" | "mts" => Some(Language::Ts),
        _ => None,
    }
}

/// This runs none of the file.
pub(crate) async fn adopt(name: &Name, file: &Path, language: Language) -> Result<Scaffold> {
    let survey = Survey::of(file, language).await?;
    let mut scaffold = Scaffold::greeter(name, Some(language));
    let template = |path| String::from_utf8_lossy(&scaffold.files[path]);
    let [handler, project] = match language {
        Language::Python => survey.python_files(&template("pyproject.toml"))?,
        _ => survey.javascript_files(&template("package.json"))?,
    };
    scaffold.advice = survey.advice(project.0);
    scaffold.files.retain(|path, _| path == ".gitignore");

    let mut written = BTreeMap::from([handler, project, (MANIFEST, survey.manifest(name)?)]);
    written.extend((!survey.tools.is_empty()).then(|| (TESTS, survey.tests())));
    scaffold.files.extend(written.into_iter().map(|(path, text)| (path.to_owned(), text.into())));
    for path in &survey.files {
        if path == HANDLER && survey.module != "handler" {
            let message = format!("it imports a {HANDLER}, and a skill needs that name; rename it");
            Err(Error::Invalid(message))?;
        }
        scaffold.files.insert(path.clone(), read(&survey.root.join(path))?);
    }
    Ok(scaffold)
}

fn read(file: &Path) -> Result<Bytes, Error> {
    catalog::read_file(file, bundle::MAX_FILE_BYTES)
        .map_err(|error| Error::Invalid(format!("cannot read {}: {error}", file.display())))
}

impl Survey {
    async fn of(file: &Path, language: Language) -> Result<Self> {
        read(file)?;
        let python = installation::python(Installation::current().as_ref());
        let (folder, runner, flag, main, remedy) = match language {
            Language::Python => ("python/survey", python, "-I", "", "Python 3.11"),
            _ => ("js/survey", "node".into(), "--", "survey.mjs", "Node.js 20"),
        };
        let program = tempfile::tempdir().context("cannot make a temporary folder")?;
        for (path, bytes) in language::embedded(folder) {
            files::write(&program.path().join(path), bytes)?;
        }
        let mut command = Command::new(&runner);
        let output = command.arg(flag).arg(program.path().join(main)).arg(file).output().await;
        let output = output.with_context(|| {
            format!("cannot run `{}`; install {remedy} or later", runner.display())
        })?;
        if !output.status.success() {
            Err(Error::Invalid(String::from_utf8_lossy(&output.stderr).trim().to_owned()))?;
        }
        Ok(serde_json::from_slice(&output.stdout)?)
    }

    /// The handler and the list of packages.
    fn python_files(&self, project: &str) -> Result<[(&'static str, String); 2]> {
        let handler =
            format!("from skillhost import tools_from\n\ntools_from({})\n", json!(self.module));
        let project = project.replace("dependencies = []", &self.dependencies()?);
        Ok([(HANDLER, handler), ("pyproject.toml", project)])
    }

    fn javascript_files(&self, project: &str) -> Result<[(&'static str, String); 2]> {
        let handler = format!(
            "import {{ toolsFrom }} from \"skillhost/mcp\";\n\n\
             export const tools = toolsFrom(() => import({}));\n",
            json!(format!("./{}", self.module))
        );
        let mut project: Value = serde_json::from_str(project)?;
        for package in self.declared.iter().chain(&self.guessed) {
            let (name, version) = package.split_once(' ').unwrap_or((package, "latest"));
            project["dependencies"][name] = version.into();
        }
        Ok([("handler.js", handler), ("package.json", format!("{project:#}\n"))])
    }

    fn manifest(&self, name: &Name) -> Result<String> {
        let fallback = || format!("The tools of {}.", self.module);
        let description = self.description.clone().unwrap_or_else(fallback);
        let manifest = json!({"name": name, "version": "0.1.0", "description": description});
        let mut manifest = serde_yaml::to_string(&manifest)?;
        let suggested = self.suggestions();
        if !suggested.is_empty() {
            manifest += "# Its source suggests these. Keep only what it needs.\n# permissions:\n";
            for line in suggested {
                writeln!(manifest, "#   {}", text::printable(&line).replace('\n', " "))?;
            }
        }
        Ok(manifest)
    }

    fn suggestions(&self) -> Vec<String> {
        let list = |items: &[String]| json!(items).to_string().replace(',', ", ");
        let mut lines = Vec::new();
        if !self.origins.is_empty() {
            lines.push(format!("network: {}", list(&self.origins)));
        }
        if !self.variables.is_empty() {
            lines.push(format!("environment: {}", list(&self.variables)));
        }
        if !self.secrets.is_empty() {
            let example = ["https://api.example.com".to_owned()];
            // A secret goes to one service, and only its author knows which.
            let origin = list(self.origins.get(..1).unwrap_or(&example));
            lines.push("secrets:".to_owned());
            lines
                .extend(self.secrets.iter().map(|it| format!("  - {{name: {it}, for: {origin}}}")));
        }
        if let Some(place) = self.file_uses.first() {
            lines.push(format!("filesystem: [{{read: data, as: /data}}]  # see {place}"));
        }
        lines
    }

    fn dependencies(&self) -> Result<String> {
        let mut lines = String::new();
        // A JSON string is a TOML string.
        self.declared.iter().try_for_each(|it| write!(lines, "\n    {},", json!(it)))?;
        for guess in &self.guessed {
            write!(lines, "\n    {},  # guessed from an import", json!(guess))?;
        }
        Ok(format!("dependencies = [{lines}{}]", if lines.is_empty() { "" } else { "\n" }))
    }

    /// Nothing is known of what the tools should answer, so these only show that each exists.
    fn tests(&self) -> String {
        let mut text = "# `skillhost test` runs these in the sandbox. Add real cases: each has a \
                        `tool`, its `arguments`,\n# any `http` mocks, and what to `expect`.\n"
            .to_owned();
        for tool in &self.tools {
            text += &format!(
                "- name: {tool} takes its arguments by name\n  tool: \"{tool}\"\n  arguments: [1, \
                 2]\n  expect: invalid_arguments\n"
            );
        }
        text
    }

    fn advice(&self, project: &str) -> Vec<String> {
        let mut advice = Vec::new();
        if !self.guessed.is_empty() {
            advice.push(format!(
                "These packages are guessed from imports, so check {project} before you \
                 build: {}.",
                self.guessed.join(", ")
            ));
        }
        for module in &self.nearby {
            advice.push(format!("It imports {module}. Copy that in, or depend on it by its path."));
        }
        if !self.suggestions().is_empty() {
            advice.push(format!(
                "It has no permissions until you declare them. {MANIFEST} has suggestions."
            ));
        }
        if self.tools.is_empty() {
            advice.push(format!(
                "Only a build can tell its tools' names, so there is no {TESTS} yet."
            ));
        }
        if !self.file_uses.is_empty() {
            advice.push(format!(
                "It uses files at {}. Copy in any that it needs and that are not listed above.",
                self.file_uses.join(", ")
            ));
        }
        advice
    }
}
