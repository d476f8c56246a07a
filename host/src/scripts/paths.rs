//! Paths within a skill, which have `/` between their steps.

/// The folder that holds `path`, which is empty for the skill's own.
pub(super) fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// `None` if `relative` leads out of the skill.
pub(super) fn join(folder: &str, relative: &str) -> Option<String> {
    let mut steps = Vec::new();
    for step in folder.split('/').chain(relative.split('/')) {
        match step {
            "" | "." => {}
            ".." => _ = steps.pop()?,
            name => steps.push(name),
        }
    }
    Some(steps.join("/"))
}
