//! What `check` says of schemas that load.

use crate::arguments::{SchemaFault, advertised, lint};
use crate::catalog::Skill;
use crate::problem::{Problem, Severity};

/// `skill` is one that can be called.
pub(super) fn warnings(skill: &Skill) -> Vec<Problem> {
    let manifest = &skill.manifest;
    let description = advertised::description_warning(&manifest.description)
        .map(|message| SchemaFault { path: Vec::new(), message });
    let found = [
        ("description", Vec::from_iter(description)),
        ("parameters", advertised::warnings(&manifest.parameters)),
        ("parameters", lint::optional_constants(skill.parameters())),
        ("parameters", lint::misleading(&manifest.parameters)),
        ("returns", manifest.returns().schema().into_iter().flat_map(lint::misleading).collect()),
    ];
    let tool = if skill.is_tool() { format!("tools.{}.", skill.name()) } else { String::new() };
    let warning = |key: &str, SchemaFault { path, message }| {
        let path = Vec::from_iter(std::iter::once(key).chain(path.iter().map(String::as_str)));
        let problem = skill.problem(&path, format!("{tool}{}: {message}", path.join(".")));
        Problem { severity: Severity::Warning, ..problem }
    };
    let mut problems = Vec::new();
    for (key, faults) in found {
        problems.extend(faults.into_iter().map(|fault| warning(key, fault)));
    }
    problems
}
