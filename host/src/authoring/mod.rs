//! From nothing to a tested skill: `new`, `build` and `test`.

mod adopt;
mod build;
mod files;
mod foreign;
mod language;
mod rebuild;
mod scaffold;
mod server;
mod source;
mod test;
mod tools;

pub(crate) use self::adopt::{adopt, adoptable};
pub(crate) use self::build::{build, fetch_packages, make_runner, snapshot};
pub(crate) use self::foreign::wrap;
pub(crate) use self::language::Language;
pub(crate) use self::rebuild::{Sources, Workshops};
pub(crate) use self::scaffold::{Scaffold, ensure_vacant};
pub(crate) use self::server::{pin, server_drift};
pub(crate) use self::source::staleness;
pub(crate) use self::test::{Case, TESTS};
pub(crate) use self::tools::drift;

/// A path as it has to be typed in a shell.
pub(crate) fn quoted(path: &std::path::Path) -> String {
    let path = path.to_string_lossy();
    let plain = path.chars().all(|c| c.is_alphanumeric() || "/._-".contains(c));
    if plain { path.into_owned() } else { format!("'{}'", path.replace('\'', r"'\''")) }
}
