//! Facts from text: the help, the metrics and the WIT.

use serde_json::json;

use super::commands::with_a_canary;
use super::facts::{Facts, ONLY_WITH};
use crate::harness::Project;
use crate::released::Release;

pub async fn flags(release: Release) -> Facts {
    let (project, mut facts) = (Project::new(), Facts::default());
    let mut commands = vec![Vec::<String>::new()];
    while let Some(command) = commands.pop() {
        let args: Vec<_> = command.iter().map(String::as_str).collect();
        let help = release.ok(&project, &[&args[..], &["-h"]].concat()).stdout;
        let subject = [&["skillhost"], &args[..]].concat().join(" ");
        let mut add = |fact: String| facts.add(&subject, fact);
        add("runs".into());
        for section in help.split("\n\n") {
            if let Some(usage) = section.strip_prefix("Usage: ") {
                let needed = usage.split(' ').filter(|it| it.starts_with(['-', '<']));
                let needed = needed.filter(|it| it.contains("--"));
                needed.for_each(|flag| add(format!("runs{ONLY_WITH}{flag}")));
            }
            let entries = section.lines().skip(1).map(str::trim);
            for (position, entry) in (1..).zip(entries) {
                let (head, about) = entry.split_once("  ").unwrap_or((entry, ""));
                let name = if section.starts_with("Commands:") {
                    commands
                        .extend((head != "help").then(|| [&command[..], &[head.into()]].concat()));
                    continue;
                } else if section.starts_with("Arguments:") {
                    if head.starts_with('<') {
                        add(format!("runs{ONLY_WITH}argument {position}"));
                    }
                    format!("argument {position}")
                } else if head.starts_with('-') {
                    let value = if head.contains('<') { " VALUE" } else { "" };
                    let names = head.split([' ', ',']).filter(|it| it.starts_with('-'));
                    let names: Vec<_> = names.map(|name| format!("{name}{value}")).collect();
                    names.iter().for_each(|name| add(format!("takes {name}")));
                    names.last().unwrap().clone()
                } else {
                    continue;
                };
                add(format!("takes {name}"));
                if head.ends_with("...") {
                    add(format!("takes {name} many times"));
                }
                let note = |label: &str| Some(about.split_once(label)?.1.split_once(']')?.0);
                for value in note("[possible values: ").into_iter().flat_map(|it| it.split(", ")) {
                    add(format!("takes {name} = {value}"));
                }
                // A default with spaces in it is prose, which may be reworded.
                if let Some(default) = note("[default: ").filter(|it| !it.contains(' ')) {
                    add(format!("takes {name}, by default {default}"));
                }
                if let Some((variable, _)) = note("[env: ").and_then(|it| it.split_once('=')) {
                    add(format!("takes {name} from {variable}"));
                }
            }
        }
    }
    // The help does not show aliases.
    for alias in ["py", "javascript", "typescript"] {
        release.ok(&project, &["new", alias, "--lang", alias]);
        facts.add("skillhost new", format!("takes --lang VALUE = {alias}"));
    }
    facts
}

pub async fn metrics(release: Release) -> Facts {
    let project = with_a_canary(release);
    let server = release.serve(&project);
    server.call("quote", json!({})).await.ok();
    let mut facts = Facts::default();
    for line in server.get("/metrics").await.text.lines() {
        if let Some((name, kind)) = line.strip_prefix("# TYPE ").and_then(|it| it.split_once(' ')) {
            facts.add(name, format!("is a {kind}"));
        } else if !line.starts_with('#') {
            let (series, _) = line.rsplit_once(' ').unwrap();
            let (name, labels) = series.split_once('{').unwrap_or((series, ""));
            facts.add(name, "is a series");
            for (label, _) in labels.split(',').filter_map(|pair| pair.split_once('=')) {
                facts.add(name, format!("has the label {label}"));
            }
        }
    }
    facts
}

/// From the copy that a new skill gets.
pub async fn wit(release: Release) -> Facts {
    let project = Project::new();
    release.ok(&project, &["new", "greet", "--lang", "python"]);
    let source = project.read("skills/greet/skillhost-sdk/wit/skill.wit");
    let code = source.lines().flat_map(|line| line.split("//").next().unwrap().split_whitespace());
    let code = code.collect::<Vec<_>>().join(" ").replace(", }", " }");

    let (mut facts, mut scopes, mut item) = (Facts::default(), vec!["wit"], 0);
    for (at, mark) in code.match_indices(['{', '}', ';']) {
        let head = code[item..at].trim();
        let scope = scopes.join(" / ");
        match (head.split(' ').next().unwrap(), mark) {
            ("interface" | "world" | "resource", "{") => scopes.push(head),
            ("", "}") => _ = scopes.pop(),
            // A type cannot grow, so the whole of it is one fact.
            ("record" | "variant" | "enum" | "flags", "}") => {
                facts.add(&scope, format!("{head} }}"))
            }
            (_, "{" | "}") => continue,
            ("use", _) => {}
            // Handlers link to any later version with the same major number.
            ("package", _) => facts.add(&scope, head.split('.').next().unwrap()),
            ("export", _) => {
                facts.add(&scope, head);
                facts.add(&scope, "takes a handler");
                facts.add(&scope, format!("takes a handler{ONLY_WITH}{head}"));
            }
            _ => facts.add(&scope, head),
        }
        item = at + 1;
    }
    facts
}
