//! `new --from`: a manifest for a handler that is already built.

use std::fmt::Write;

use anyhow::Result;
use bytes::Bytes;
use serde_json::{Value, json};

use super::Scaffold;
use crate::bundle::MANIFEST;
use crate::error::Error;
use crate::manifest::{HandlerFile, Name};
use crate::sandbox::{self, Export};

/// The start of an import's name, and the permission that it suggests.
const SUGGESTIONS: &[(&str, &str)] = &[
    ("wasi:http/outgoing-handler", "network: [https://api.example.com]"),
    ("skillhost:skill/http", "network: [https://api.example.com]"),
    ("wasi:filesystem/", "filesystem: [{read: data, as: /data}]"),
    ("wasi:cli/environment", "environment: [SOME_VARIABLE]"),
    ("wasi:config/", "environment: [SOME_VARIABLE]"),
    ("skillhost:skill/state", "state: true"),
    ("skillhost:skill/skills", "skills: [other_skill]"),
];

/// The packages that the sandbox links.
const PROVIDED: &[&str] = &[
    "skillhost:adapter/",
    "skillhost:skill/",
    "wasi:cli/",
    "wasi:clocks/",
    "wasi:config/",
    "wasi:filesystem/",
    "wasi:http/",
    "wasi:io/",
    "wasi:random/",
    "wasi:sockets/",
];

/// This compiles `wasm`, and runs none of it.
pub(crate) fn wrap(name: &Name, wasm: Bytes, export: Option<&str>) -> Result<Scaffold> {
    let inspection = sandbox::inspect(&wasm)
        .map_err(|error| Error::Invalid(format!("this file cannot be a handler: {error:#}")))?;
    let mut manifest = json!({
        "name": name,
        "version": "0.1.0",
        "description": "Say here what the skill does, and when to use it.",
    });
    let mut advice = vec![format!("Models choose by the description: write it in {MANIFEST}.")];
    match &choose(inspection.exports, export).map_err(Error::Invalid)?[..] {
        [] => {
            manifest["parameters"] = json!({"type": "object"});
            advice.push("The handler takes any JSON, so describe its `parameters` too.".into());
        }
        [export] => {
            manifest["handler"] = json!({"file": HandlerFile::DEFAULT, "export": export.name});
            describe(&mut manifest, export);
        }
        exports => {
            for export in exports {
                let name = tool_name(&export.name)?;
                let tool = &mut manifest["tools"][name.as_str()];
                anyhow::ensure!(
                    tool.is_null(),
                    Error::Invalid(format!(
                        "two of its functions would be the tool `{name}`; choose one with --export"
                    ))
                );
                *tool = json!({"description": "Say here what the tool does, and when to use it."});
                if name.replace('_', "-") != export.name {
                    tool["export"] = json!(export.name);
                }
                describe(tool, export);
            }
            advice.push(format!(
                "Each of its {} functions is a tool. Remove those that you do not want.",
                exports.len()
            ));
        }
    }

    let mut manifest = serde_yaml::to_string(&manifest)?;
    let suggested = suggestions(&inspection.imports);
    if !suggested.is_empty() {
        manifest
            .push_str("# Its imports suggest these. Keep only what it needs.\n# permissions:\n");
        suggested.iter().try_for_each(|line| writeln!(manifest, "#   {line}"))?;
        let keys: Vec<_> = suggested.iter().filter_map(|line| line.split(':').next()).collect();
        advice.push(format!(
            "Its imports suggest these permissions: {}. It has none until you declare them.",
            keys.join(", ")
        ));
    }
    for import in &inspection.imports {
        if import.starts_with("wasi:sockets/tcp@") {
            advice.push("It imports sockets, which no permission opens. Only HTTP works.".into());
        } else if !PROVIDED.iter().any(|package| import.starts_with(package)) {
            advice.push(format!("It imports `{import}`, which this host does not provide."));
        }
    }
    let files = [(MANIFEST.into(), manifest.into()), (HandlerFile::DEFAULT.into(), wasm)].into();
    Ok(Scaffold { files, advice, language: None })
}

fn describe(tool: &mut Value, export: &Export) {
    tool["parameters"] = export.parameters.clone();
    if let Some(returns) = &export.returns {
        tool["returns"] = returns.clone();
    }
}

/// `ns:package/interface@1.0.0#get-all` becomes `interface_get_all`.
fn tool_name(export: &str) -> Result<Name, Error> {
    let (interface, function) = export.split_once('#').unwrap_or(("", export));
    let interface = interface.split('@').next().and_then(|it| it.rsplit('/').next());
    let words = interface.filter(|it| !it.is_empty()).into_iter().chain([function]);
    Vec::from_iter(words).join("_").replace('-', "_").parse().map_err(Error::Invalid)
}

fn choose(exports: Vec<Export>, wanted: Option<&str>) -> Result<Vec<Export>, String> {
    let names = exports.iter().map(|export| &*export.name).collect::<Vec<_>>().join(", ");
    match wanted {
        None => Ok(exports),
        Some(_) if exports.is_empty() => {
            Err("it is a skill or a command, and has no function to choose; drop --export".into())
        }
        // WIT spells with hyphens what most languages spell with underscores.
        Some(wanted) => match exports.into_iter().find(|it| it.name == wanted.replace('_', "-")) {
            None => Err(format!("it exports no `{wanted}` that JSON can call; it has: {names}")),
            found => Ok(Vec::from_iter(found)),
        },
    }
}

fn suggestions(imports: &[String]) -> Vec<&'static str> {
    let imported = |start| imports.iter().any(|import| import.starts_with(start));
    let mut lines: Vec<_> = SUGGESTIONS.iter().filter(|it| imported(it.0)).map(|it| it.1).collect();
    lines.dedup();
    lines
}
