//! The tools of a set, from its manifest and from what `build` found in its source.

use std::collections::BTreeSet;

use crate::arguments::Schema;
use crate::bundle::GENERATED_TOOLS;
use crate::manifest::{Generated, Manifest, Name};
use crate::text;
use crate::yaml::Document;

/// Vendors take about 128 tools in a request, and the largest public servers have a few hundred.
const MAX_TOOLS: usize = 1_000;

/// Each tool's manifest, and whether it has a sensitive value. A fault goes to the file that has it.
pub(super) fn read<'a>(
    set: &Manifest,
    written: &mut Document<'a>,
    mut generated: Option<(Generated, &mut Document<'a>)>,
) -> Vec<(Manifest, bool)> {
    let mut entries = set.tools.clone().unwrap_or_default();
    let found = generated.iter().flat_map(|(found, _)| found.keys());
    let names: BTreeSet<Name> = entries.keys().chain(found).cloned().collect();
    if names.len() > MAX_TOOLS {
        written.reject(&["tools"], format!("a set may have {MAX_TOOLS} at most; split it"));
        return Vec::new();
    }
    let is_whole = !written.lost("tools");
    let inherited = set.faults();
    let mut tools = Vec::new();
    for name in names {
        let entry = entries.remove(&name).unwrap_or_default();
        let signature = generated.as_mut().and_then(|(found, _)| found.remove(&name));
        // Its source has not been built yet, or the name is a slip: see `undescribed`.
        if signature.is_none() && entry.description.is_none() {
            continue;
        }
        let is_generated = |key: &str| match key {
            "parameters" => entry.parameters.is_none(),
            _ => key == "returns" && entry.returns.is_none(),
        };
        let tool = set.of_tool(&name, entry.clone(), signature.unwrap_or_default());
        let (sensitive, mut faults) = check_schemas(&tool);
        let is_own = |fault: &Fault| {
            if fault.0[0] == "resources" { is_whole } else { !inherited.contains(fault) }
        };
        faults.extend(tool.faults().into_iter().filter(is_own));
        if entry.description.as_ref().is_some_and(|it| it.trim().is_empty()) {
            faults.push((vec!["description".into()], "say what the tool does, and when".into()));
        }
        for line in tool.permissions.beyond(&set.permissions) {
            let message = format!("a tool can only narrow its set's, and the set lacks `{line}`");
            faults.push((vec!["permissions".into()], message));
        }
        for (path, message) in faults {
            let path = [vec![name.to_string()], path].concat();
            match generated.as_mut().filter(|_| is_generated(&path[1])) {
                Some((_, document)) => document.reject(&path, message),
                None => written.reject(&[vec!["tools".into()], path].concat(), message),
            }
        }
        tools.push((tool, sensitive));
    }
    tools
}

/// A path of keys, and what is wrong there.
type Fault = (Vec<String>, String);

/// Whether its parameters or its result have an `x-sensitive` value, and the schemas' faults.
pub(super) fn check_schemas(manifest: &Manifest) -> (bool, Vec<Fault>) {
    let (mut sensitive, mut faults) = (false, Vec::new());
    let returns = manifest.returns().schema().map(|schema| ("returns", schema));
    for (key, schema) in [("parameters", &manifest.parameters)].into_iter().chain(returns) {
        match Schema::compile(schema) {
            Ok(schema) => sensitive |= schema.is_sensitive(),
            Err(fault) => faults.push(([vec![key.to_owned()], fault.path].concat(), fault.message)),
        }
    }
    (sensitive, faults)
}

/// Why a name under `tools` is no tool. Its settings may be meant for one of the `known`.
pub(super) fn undescribed<'k>(name: &str, known: impl Iterator<Item = &'k str>) -> String {
    let advice = match text::nearest(name, known) {
        Some(nearest) => format!("did you mean `{nearest}`?"),
        None => "give it one, or run `skillhost build` if the source defines it".to_owned(),
    };
    format!("tools.{name}: it has no `description`, and is not in {GENERATED_TOOLS}; {advice}")
}
