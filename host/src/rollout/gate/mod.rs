//! What changes between two versions, and which of it an operator must accept.

mod schema;

use std::fmt;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::manifest::Manifest;
use crate::permissions::{Denial, Permissions, Surroundings, Variable};
use crate::policy::Target;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Change {
    /// The manifest's key.
    pub area: String,
    pub text: String,
    /// Whether it stops a rollout that does not accept changes.
    pub needs_acceptance: bool,
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}: {}", if self.needs_acceptance { '!' } else { ' ' }, self.area, self.text)
    }
}

/// The first version of a skill breaks no caller, and its grants are the operator's consent. So
/// with no `old`, what it declares is listed, and none of it needs acceptance.
pub(crate) fn compare(old: Option<Target<'_>>, new: Target<'_>) -> Vec<Change> {
    let blank = Manifest { parameters: new.manifest.parameters.clone(), ..Manifest::default() };
    let is_first = old.is_none();
    let old = old.unwrap_or(Target { manifest: &blank, extension: Default::default() });
    let (before, after) = (old.manifest, new.manifest);

    let mut changes = Vec::new();
    let mut note = |area: &str, found: Vec<Finding>| {
        changes.extend(found.into_iter().map(|(text, needs_acceptance)| Change {
            area: area.to_owned(),
            text,
            needs_acceptance: needs_acceptance && !is_first,
        }));
    };
    note("permissions", permissions(&before.permissions, &after.permissions));
    note("parameters", schema::parameters(&before.parameters, &after.parameters));
    if !is_first {
        note("returns", schema::returns(before.returns.as_ref(), after.returns.as_ref()));
    }
    let locks = |it: &Manifest| it.resources.iter().map(ToString::to_string).collect::<Vec<_>>();
    note("resources", lines(&locks(before), &locks(after), |_| true, true));
    note("invocation", settings(&rules(old), &rules(new), true));
    note("limits", settings(&json!(before.limits), &json!(after.limits), false));
    changes
}

/// What changed, and whether that needs acceptance.
type Finding = (String, bool);

/// A version is no wider if the old one's permissions, taken as a grant, would cover it.
fn permissions(old: &Permissions, new: &Permissions) -> Vec<Finding> {
    let wider = match new.grant(&[old], &AsWritten) {
        Err(Denial::Missing(missing)) => missing.lines(),
        Ok(_) | Err(Denial::Unresolved(_)) => Vec::new(),
    };
    lines(&old.lines(), &new.lines(), |line| wider.contains(line), false)
}

/// Leaves variables and paths unresolved, since each host resolves them in its own way.
struct AsWritten;

impl Surroundings for AsWritten {
    fn variable(&self, name: &Variable) -> Result<String, String> {
        Ok(format!("${{{name}}}"))
    }

    /// `data/../etc` is not below `data`, so such a path matches only itself.
    fn locate(&self, path: &str) -> PathBuf {
        if path.contains("..") { path.replace(['/', '\\'], "\0").into() } else { path.into() }
    }
}

fn lines(
    old: &[String],
    new: &[String],
    gain_matters: impl Fn(&String) -> bool,
    loss_matters: bool,
) -> Vec<Finding> {
    let gained = new.iter().filter(|line| !old.contains(line));
    let lost = old.iter().filter(|line| !new.contains(line));
    gained
        .map(|line| (format!("adds {line}"), gain_matters(line)))
        .chain(lost.map(|line| (format!("drops {line}"), loss_matters)))
        .collect()
}

/// The invocation rules as one flat object, those from other hosts' fields included.
fn rules(Target { manifest, extension }: Target<'_>) -> Value {
    let mut rules = json!(manifest.invocation);
    if let Some(Value::Object(actors)) = rules.as_object_mut().and_then(|it| it.remove("actors")) {
        for (actor, verdict) in actors {
            rules[format!("actors.{actor}")] = verdict;
        }
    }
    rules["user-invocable"] = json!(!extension.no_user_invocation);
    rules["disable-model-invocation"] = json!(extension.no_model_invocation);
    rules["policy.allow_implicit_invocation"] = json!(!extension.no_implicit_invocation);
    rules
}

/// Compares two objects that have the same keys.
fn settings(old: &Value, new: &Value, matters: bool) -> Vec<Finding> {
    let show = |value: &Value| match value {
        Value::Null => "unset".to_owned(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    let changed = new.as_object().into_iter().flatten().filter(|(key, value)| old[*key] != **value);
    changed
        .map(|(key, value)| {
            (format!("{key} was {}, now {}", show(&old[key]), show(value)), matters)
        })
        .collect()
}

#[cfg(test)]
mod tests;
