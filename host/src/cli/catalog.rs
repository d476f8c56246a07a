//! `list`, `show`, `check` and `schema`.

use std::process::ExitCode;

use anyhow::Result;
use futures::future::join_all;
use serde_json::{Value, json};

use super::Global;
use super::lending::Lending;
use super::output::{self, plain, print_json, print_line};
use crate::call::Lent;
use crate::config::Config;
use crate::host::Tolerance;
use crate::manifest::Manifest;

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// List the skills
    List {
        /// Only those with this tag
        #[arg(long)]
        tag: Option<String>,
    },
    /// Show one skill, its dependencies, and who may call it
    Show {
        #[arg(value_name = "NAME[@VERSION]")]
        skill: String,
    },
    /// Report every problem in the configuration and the skills
    Check {
        /// Also hold each SKILL.md to the Agent Skills specification
        #[arg(long)]
        strict: bool,
        /// Also ask each MCP server whether its tools are still as the manifest has them
        #[arg(long)]
        servers: bool,
        #[command(flatten)]
        lending: Lending,
    },
    /// Print a file's JSON Schema, for editors
    Schema { file: SchemaOf },
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub(super) enum SchemaOf {
    /// manifest.yaml
    Manifest,
    /// skillhost.yaml
    Config,
}

pub(super) async fn run(command: Command, global: &Global) -> Result<ExitCode> {
    match command {
        Command::List { tag } => list(tag, global).await?,
        Command::Show { skill } => {
            let described = global.host().await?.describe(&skill).await?;
            if global.json { print_json(&described)? } else { show(&described)? }
        }
        Command::Check { strict, servers, lending } => {
            return check(strict, servers.then_some(lending.lent()?), global).await;
        }
        Command::Schema { file } => {
            // The draft that editors know best. Defaults are in the descriptions.
            let settings = schemars::generate::SchemaSettings::draft07().with_transform(
                schemars::transform::RecursiveTransform(|it: &mut schemars::Schema| {
                    drop(it.remove("default"))
                }),
            );
            print_json(&match file {
                SchemaOf::Manifest => settings.into_generator().into_root_schema_for::<Manifest>(),
                SchemaOf::Config => settings.into_generator().into_root_schema_for::<Config>(),
            })?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

async fn list(tag: Option<String>, global: &Global) -> Result<()> {
    let host = global.host().await?;
    for problem in host.catalog_problems() {
        output::note(format!("warning: {problem}"));
    }
    let mut skills = host.list();
    if let Some(tag) = tag.map(|tag| tag.to_lowercase()) {
        skills.retain(|skill| skill.tags.iter().any(|it| it.to_lowercase() == tag));
    }
    if global.json {
        return print_json(&skills);
    }
    if skills.is_empty() {
        output::note("No skills were found. `skillhost new NAME --lang L` writes one.");
        return Ok(());
    }
    let rows = skills.into_iter().map(|skill| {
        let idle = if skill.idle.is_empty() {
            String::new()
        } else {
            format!(" (idle: {})", skill.idle.join(", "))
        };
        let kind =
            skill.set.map_or_else(|| plain(&json!(skill.kind)), |set| format!("tool of {set}"));
        let kind = kind + if skill.disabled { " (disabled)" } else { "" };
        [skill.name, skill.version + &idle, kind, output::shorten(skill.description.trim(), 72)]
    });
    output::table(&["NAME", "VERSION", "KIND", "DESCRIPTION"], rows)
}

fn show(skill: &Value) -> Result<()> {
    let items = |key: &str| skill[key].as_array().into_iter().flatten();
    let entries = |value: &Value| value.as_object().cloned().unwrap_or_default();
    let mut rows = Vec::new();
    let mut section = |title: &str, lines: Vec<String>| {
        let lines = lines.into_iter().filter(|line| !line.is_empty());
        rows.extend(
            lines.enumerate().map(|(n, line)| [if n == 0 { title } else { "" }.to_owned(), line]),
        );
    };

    let parameters =
        entries(&skill["parameters"]["properties"]).into_iter().map(|(name, schema)| {
            let required = skill["parameters"]["required"]
                .as_array()
                .is_some_and(|it| it.contains(&json!(name)));
            let optional = if required { "" } else { "?" };
            format!(
                "{name}{optional}: {}  {}",
                plain(&schema["type"]),
                plain(&schema["description"])
            )
        });
    let dependencies = items("dependencies").map(|it| {
        format!("{} {}", plain(&it["name"]), it["version"].as_str().unwrap_or("(missing)"))
    });
    let limits = entries(&skill["limits"]).into_iter().filter(|(_, value)| !value.is_null());
    let limits: Vec<_> = limits.map(|(key, value)| format!("{key} {}", plain(&value))).collect();
    let actors = items("actors").map(|it| {
        let verdict = if it["allowed"] == true {
            "allowed".to_owned()
        } else {
            format!("denied by {}", plain(&it["rule"]))
        };
        format!("{:<12} {:<25} {verdict}", plain(&it["actor"]), plain(&it["channel"]))
    });
    let audience = format!(
        "{} (adapter: {})",
        plain(&skill["audience"]),
        plain(&skill["actors"][0]["adapter"])
    );
    let mut permissions: Vec<_> = items("permission_lines").map(plain).collect();
    permissions.extend(permissions.is_empty().then(|| "none".to_owned()));

    section(
        "Kind",
        vec![plain(&skill["kind"]) + if skill["disabled"] == true { " (disabled)" } else { "" }],
    );
    section("Handler", vec![plain(&skill["remote"])]);
    section("Set", vec![plain(&skill["set"])]);
    section(
        "Tools",
        items("tools")
            .map(|it| {
                format!(
                    "{}  {}",
                    plain(&it["name"]),
                    output::shorten(plain(&it["description"]).trim(), 60)
                )
            })
            .collect(),
    );
    section("Folder", vec![plain(&skill["folder"])]);
    section("Digest", vec![plain(&skill["digest"])]);
    section("Tags", items("tags").map(plain).collect());
    section("Idle", items("idle").map(plain).collect());
    section("Parameters", parameters.collect());
    let scripts = items("scripts").map(|it| match it["reason"].as_str() {
        Some(reason) => {
            format!("{}  cannot run: {}", plain(&it["path"]), crate::text::one_line(reason, 1000))
        }
        None => format!("{}  runs", plain(&it["path"])),
    });
    section("Scripts", scripts.collect());
    section("Permissions", permissions);
    section("Depends on", dependencies.collect());
    section("Resources", items("resources").map(plain).collect());
    section("Limits", vec![limits.join(", ")]);
    section("Approval", vec![plain(&skill["invocation"]["approval"])]);
    section("Who may ask", [audience].into_iter().chain(actors).collect());

    let [name, version, description] =
        ["name", "version", "description"].map(|key| plain(&skill[key]));
    print_line(format!("{name} {version}\n{}\n", description.trim()))?;
    output::table(&[], rows)?;
    if let Some(denial) = skill["denial"].as_str() {
        output::note(format!("\nwarning: {denial}"));
    }
    Ok(())
}

/// With `servers`, it asks them, and has these secrets to do it.
async fn check(strict: bool, servers: Option<Lent>, global: &Global) -> Result<ExitCode> {
    let host = global.build(global.builder().one_shot(Tolerance::Everything)).await?;
    let versions = host.folder_versions();
    let mut problems = host.check(strict).await;
    problems.extend(host.routing_problems());
    if let Some(lent) = &servers {
        problems.extend(
            join_all(
                versions.iter().map(|skill| crate::authoring::server_drift(&host, skill, lent)),
            )
            .await
            .concat(),
        );
    }
    problems.extend(versions.iter().filter_map(|skill| crate::authoring::staleness(skill)));
    problems.extend(versions.iter().flat_map(|skill| crate::authoring::drift(skill)));
    let scripts = super::scripts::check(&host, &versions, &mut problems).await;
    problems.sort_by(|a, b| (&a.file, a.line).cmp(&(&b.file, b.line)));
    let errors = problems.iter().filter(|problem| problem.is_error()).count();

    if global.json {
        print_json(
            &json!({"ok": errors == 0, "checked": versions.len(), "problems": problems, "scripts": scripts}),
        )?;
    } else {
        for script in scripts.iter().filter(|script| script["runs"] == true) {
            print_line(format!("ok: {}: it can run", plain(&script["file"])))?;
        }
        for problem in &problems {
            print_line(format!(
                "{}: {problem}",
                if problem.is_error() { "error" } else { "warning" }
            ))?;
        }
        let warnings = problems.len() - errors;
        output::note(format!(
            "skills checked: {}, errors: {errors}, warnings: {warnings}",
            versions.len()
        ));
    }
    Ok(if errors == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
