//! Where a script's files are kept, and where it sees them.

/// The folder in a skill where `build` puts the packages that its scripts declare.
pub(crate) const PACKAGES: &str = "skillhost-packages";

// Where a script sees things.
pub(crate) const WORKING_FOLDER: &str = "/workdir";
pub(crate) const TEMPORARY_FOLDER: &str = "/tmp";
pub(crate) const PACKAGES_FOLDER: &str = "/site-packages";

pub(crate) fn skill_folder(name: &str) -> String {
    format!("/skills/{name}")
}

/// Whether this file of a version is one that `build` has fetched.
pub(crate) fn is_fetched(path: &str) -> bool {
    path.strip_prefix(PACKAGES).is_some_and(|rest| rest.starts_with('/'))
}

/// What follows the instructions of a skill that has scripts.
pub(crate) fn how_to_run(name: &str) -> String {
    format!(
        "To run one of this skill's scripts, call `{name}` again with `run_script` (its path in \
         the skill), `script_args` (a list, not a shell line) and any `stdin` or input `files`; it \
         starts in an empty folder, finds the skill's own files in {}, and returns what it prints \
         and writes.",
        skill_folder(name)
    )
}

/// Whether a file's name alone suggests a script that a runner takes.
pub(crate) fn may_run(path: &str) -> bool {
    let is_program = path.starts_with("scripts/") && !path.contains('.');
    is_program || [".py", ".js", ".mjs", ".cjs"].iter().any(|ending| path.ends_with(ending))
}
