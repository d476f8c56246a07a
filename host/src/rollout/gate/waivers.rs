//! A set's rules bind the tools that it does not have yet, so none is lifted unawares.

use super::{Change, Finding};
use crate::call::Actor;
use crate::manifest::Approval;
use crate::policy::{Policy, Ruling, Target};

/// Where the new set, or a tool with no namesake, is under looser rules than the old set.
pub(super) fn find(
    old: Target<'_>,
    old_tools: &[Target<'_>],
    new: Target<'_>,
    new_tools: &[Target<'_>],
) -> Vec<Change> {
    let mut heirs = Vec::new();
    if old.manifest.tools.is_some() && new.manifest.tools.is_some() {
        heirs.push((String::new(), new));
    }
    for tool in new_tools {
        let name = &tool.manifest.name;
        if old_tools.iter().all(|it| it.manifest.name != *name) {
            heirs.push((format!("tools.{name}."), *tool));
        }
    }
    let mut changes = Vec::new();
    for (prefix, heir) in heirs {
        for (key, found) in [("invocation", rules(old, heir)), ("resources", locks(old, heir))] {
            changes.extend(found.into_iter().map(|(text, needs_acceptance)| Change {
                area: format!("{prefix}{key}"),
                text,
                needs_acceptance,
            }));
        }
    }
    changes
}

fn rules(old: Target<'_>, new: Target<'_>) -> Vec<Finding> {
    let (before, after) = (&old.manifest.invocation, &new.manifest.invocation);
    let mut waived = Vec::new();
    if before.approval != Approval::None && after.approval == Approval::None {
        waived.push("approval: required".to_owned());
    }
    let policy = Policy::default();
    for &actor in Actor::ALL {
        let [was, is] = [old, new].map(|it| policy.decide(it, actor));
        if !was.allowed && is.allowed {
            waived.push(was.rule.trim_start_matches("invocation.").to_owned());
        }
    }
    // One rule may deny two actors.
    waived.dedup();
    if let Some(depth) = before.max_depth.filter(|it| after.max_depth.is_none_or(|new| new > *it)) {
        waived.push(format!("max_depth: {depth}"));
    }
    let mut found = Vec::from_iter(waived.iter().map(|rule| (format!("waives {rule}"), true)));
    if after.actors.skill == Some(Ruling::Allow) && before.actors.skill != after.actors.skill {
        found.push(("adds actors.skill: allow".to_owned(), true));
    }
    found
}

fn locks(old: Target<'_>, new: Target<'_>) -> Vec<Finding> {
    let lost = old.manifest.resources.iter().filter(|it| !new.manifest.resources.contains(it));
    lost.map(|lock| (format!("drops {lock}"), true)).collect()
}
