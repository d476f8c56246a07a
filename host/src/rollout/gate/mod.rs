//! What changes between two versions, and which of it an operator must accept.

mod schema;
mod waivers;

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::manifest::{Manifest, Remote, Returns};
use crate::permissions::Permissions;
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
    note("handler", handler(before.remote(), after.remote(), is_first));
    note("parameters", schema::parameters(&before.parameters, &after.parameters));
    if !is_first {
        note("returns", returns(before.returns(), after.returns()));
    }
    let locks = |it: &Manifest| it.resources.iter().map(ToString::to_string).collect::<Vec<_>>();
    note("resources", lines(&locks(before), &locks(after), |_| true, true));
    note("invocation", settings(&rules(old), &rules(new), true));
    note("limits", settings(&json!(before.limits), &json!(after.limits), false));
    changes
}

/// A version, and what can be called in it.
type Set<'a> = (Target<'a>, Vec<Target<'a>>);

/// The same where either version has `tools`. Callers meet only the tools, so each is compared
/// with its namesake. A new one needs acceptance only for what the old version could not do.
pub(crate) fn compare_sets(old: Option<Set<'_>>, (new, new_tools): Set<'_>) -> Vec<Change> {
    let (old, old_tools) = old.unzip();
    let old_tools = old_tools.unwrap_or_default();
    let mut changes = compare(old, new);
    changes.retain(|change| matches!(&*change.area, "permissions" | "handler"));
    let of_the_set = changes.clone();
    let namesake =
        |tool: &Target<'_>, other: &Target<'_>| tool.manifest.name == other.manifest.name;
    let change =
        |text, needs_acceptance| Change { area: "tools".to_owned(), text, needs_acceptance };
    for tool in &new_tools {
        let name = &tool.manifest.name;
        let Some(before) = old_tools.iter().find(|it| namesake(tool, it)) else {
            changes.push(change(format!("adds {name}"), false));
            continue;
        };
        let own = compare(Some(*before), *tool)
            .into_iter()
            .filter(|it| !of_the_set.contains(it) && it.area != "handler");
        changes.extend(own.map(|it| Change { area: format!("tools.{name}.{}", it.area), ..it }));
    }
    let dropped = old_tools.iter().filter(|old| !new_tools.iter().any(|it| namesake(old, it)));
    changes.extend(dropped.map(|old| change(format!("drops {}", old.manifest.name), true)));
    changes.extend(old.into_iter().flat_map(|old| waivers::find(old, &old_tools, new, &new_tools)));
    changes
}

/// What changed, and whether that needs acceptance.
type Finding = (String, bool);

/// Permissions say where a call may go. That the code no longer runs in the sandbox is news besides.
fn handler(old: Option<&Remote>, new: Option<&Remote>, is_first: bool) -> Vec<Finding> {
    let is = if is_first { "is" } else { "is now" };
    Vec::from_iter(match (old, new) {
        _ if old == new => None,
        (_, Some(new)) => Some((format!("{is} {}", new.describe()), old.is_none())),
        (_, None) => Some(("now runs in the sandbox".to_owned(), false)),
    })
}

/// A caller that reads JSON, or a client that holds it to the listed schema, cannot take blocks.
fn returns(old: Returns<'_>, new: Returns<'_>) -> Vec<Finding> {
    let mut found = schema::returns(old.schema(), new.schema());
    match (old == Returns::Content, new == Returns::Content) {
        (false, true) => found.push(("is now `content`".to_owned(), true)),
        (true, false) => found.push(("is no longer `content`".to_owned(), true)),
        _ => {}
    }
    found
}

fn permissions(old: &Permissions, new: &Permissions) -> Vec<Finding> {
    let wider = new.beyond(old);
    lines(&old.lines(), &new.lines(), |line| wider.contains(line), false)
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
