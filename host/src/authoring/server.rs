//! An MCP server's tools: pinned in a manifest by `new --from URL`, and compared again by `check`.

use std::sync::Arc;

use anyhow::Result;
use serde_json::{Map, Value, json};
use url::Url;

use super::Scaffold;
use crate::bundle::{Bundle, MANIFEST};
use crate::call::Lent;
use crate::catalog::Skill;
use crate::error::Error;
use crate::host::Host;
use crate::manifest::{Name, Protocol};
use crate::permissions::expand;
use crate::problem::{Problem, Severity};
use crate::text;

/// `headers` are `Name: value`, and each `${NAME}` in them or in the URL's query is a secret.
pub(crate) async fn pin(
    host: &Host,
    name: &Name,
    url: &str,
    headers: &[String],
    lent: &Lent,
) -> Result<Scaffold> {
    let mut manifest = draft(name, url, headers).map_err(Error::Invalid)?;
    let mut bundle = Bundle::default();
    bundle.files.insert(MANIFEST.into(), manifest.to_string().into());
    let draft = Skill::from_bundle(name, &bundle).map_err(Problem::into_error)?;
    let listing = host.tools_of_server(&draft, true, lent).await;
    let listing = listing.map_err(|failure| {
        Error::Unavailable(format!("cannot list the server's tools: {}", failure.explain()))
    })?;

    let mut advice = vec![format!(
        "Models will read what {MANIFEST} now says, so review it. The server is not sandboxed."
    )];
    let mut tools = Map::new();
    for listed in &listing.tools {
        let theirs = listed["name"].as_str().unwrap_or_default();
        let ours = theirs.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
        let mut tool = signature(listed);
        if ours != theirs {
            tool["export"] = theirs.into();
        }
        if listed["annotations"]["destructiveHint"] == true {
            advice.push(format!("`{ours}` says that it is destructive; consider `invocation: {{approval: required}}`."));
        }
        // One tool that cannot be read must not cost the rest.
        manifest["tools"] = json!({&ours: tool});
        bundle.files.insert(MANIFEST.into(), manifest.to_string().into());
        match Skill::from_bundle(name, &bundle) {
            Ok(_) if !tools.contains_key(&ours) => drop(tools.insert(ours, tool)),
            Ok(_) => advice
                .push(format!("`{theirs}` is left out, since another tool would have its name.")),
            Err(problems) => advice.push(format!(
                "`{}` is left out: {}",
                text::truncate(theirs, 128),
                problems[0].message
            )),
        }
    }
    anyhow::ensure!(
        !tools.is_empty(),
        Error::Invalid(format!("the server has no tool to take. {}", advice[1..].join(" ")))
    );
    manifest["tools"] = tools.into();
    if let Some(revision) = listing.revision {
        manifest["handler"]["revision"] = revision.into();
    }
    advice.push(format!(
        "It runs once skillhost.yaml grants its `permissions`, as `skillhost show {name}` explains."
    ));
    Ok(Scaffold {
        files: [(MANIFEST.into(), serde_yaml::to_string(&manifest)?.into())].into(),
        advice,
        language: None,
    })
}

fn draft(name: &Name, url: &str, headers: &[String]) -> Result<Value, String> {
    let parsed = Url::parse(url).map_err(|error| format!("this is no URL: {error}"))?;
    if !parsed.username().is_empty() || parsed.password().is_some() {
        return Err(
            "a manifest is no place for a login; use --header 'Authorization: Bearer ${NAME}'"
                .into(),
        );
    }
    let origin = parsed.origin().ascii_serialization();
    let (mut written, mut secrets) = (Map::new(), Vec::new());
    let mut note_secrets = |text: &str| {
        expand(text, |name| {
            let secret = json!({"name": name, "for": [origin]});
            secrets.extend((!secrets.contains(&secret)).then_some(secret));
            Ok(String::new())
        })
    };
    note_secrets(url)?;
    for header in headers {
        let (name, value) = header.split_once(':').ok_or("write a header as 'Name: value'")?;
        if note_secrets(value)? == value && name.trim().eq_ignore_ascii_case("authorization") {
            return Err("a manifest is no place for a token; set a variable, and use 'Authorization: Bearer ${NAME}' in single quotes".into());
        }
        written.insert(name.trim().to_owned(), value.trim().into());
    }
    let mut manifest = json!({"name": name, "version": "0.1.0", "handler": {"mcp": url}, "permissions": {"network": [origin]}, "tools": {}});
    if !written.is_empty() {
        manifest["handler"]["headers"] = written.into();
    }
    if !secrets.is_empty() {
        manifest["permissions"]["secrets"] = secrets.into();
    }
    Ok(manifest)
}

/// What a manifest keeps of a listed tool.
fn signature(listed: &Value) -> Value {
    let description = ["description", "title", "name"]
        .iter()
        .filter_map(|key| listed[key].as_str())
        .find(|it| !it.trim().is_empty());
    let mut tool = json!({"description": description, "parameters": listed["inputSchema"]});
    if !listed["outputSchema"].is_null() {
        tool["returns"] = listed["outputSchema"].clone();
    }
    tool
}

/// Where a skill's MCP server now says something else than its manifest.
pub(crate) async fn server_drift(host: &Host, skill: &Arc<Skill>, lent: &Lent) -> Vec<Problem> {
    let their_name = |tool: &Skill| match &tool.manifest.remote()?.protocol {
        Protocol::Mcp { tool: theirs, .. } => {
            Some(theirs.clone().unwrap_or_else(|| tool.name().to_string()))
        }
        Protocol::Http => None,
    };
    if their_name(skill).is_none() {
        return Vec::new();
    }
    let listed = match host.tools_of_server(skill, false, lent).await {
        Ok(listing) => listing.tools,
        Err(failure) => {
            return vec![skill.problem(
                &["handler"],
                format!("cannot list the server's tools: {}", failure.explain()),
            )];
        }
    };
    let mut problems = Vec::new();
    let pinned =
        Vec::from_iter(skill.callables().filter_map(|tool| Some((their_name(tool)?, tool))));
    for (name, tool) in &pinned {
        let Some(now) = listed.iter().find(|it| it["name"] == *name).map(signature) else {
            problems.push(
                tool.problem(&["handler"], format!("the server has no tool `{name}` any more")),
            );
            continue;
        };
        let manifest = &tool.manifest;
        for (key, ours) in [
            ("description", json!(manifest.description)),
            ("parameters", manifest.parameters.clone()),
            ("returns", json!(manifest.returns().schema())),
        ] {
            if ours != now[key] {
                let message = format!(
                    "the server now has other `{key}` for `{name}`: {}",
                    text::one_line(&now[key].to_string(), 500)
                );
                problems
                    .push(Problem { severity: Severity::Warning, ..tool.problem(&[key], message) });
            }
        }
    }
    let names = listed.iter().filter_map(|it| it["name"].as_str());
    let others = Vec::from_iter(
        names.filter(|name| skill.is_set() && !pinned.iter().any(|it| it.0 == *name)),
    );
    if !others.is_empty() {
        let message = format!(
            "the server has tools that this set has not: {}",
            text::one_line(&others.join(", "), 500)
        );
        problems
            .push(Problem { severity: Severity::Warning, ..skill.problem(&["tools"], message) });
    }
    problems
}
