//! The seam between the typed API and whatever stands behind it: the real host, or a fake.

use crate::{Error, Level, Request, Response, SkillCall};

/// Mirrors the imports of the `skill` world.
pub(crate) trait Host {
    fn call_id(&self) -> String;
    fn trace_id(&self) -> String;
    fn actor(&self) -> String;
    fn user(&self) -> Option<String>;
    fn conversation(&self) -> Option<String>;
    fn log(&self, level: Level, message: &str);
    fn progress(&self, done: f64, total: Option<f64>, message: Option<&str>);
    fn send(&self, request: Request) -> Result<Response, Error>;
    fn get(&self, scope: Scope, key: &str) -> Result<Option<String>, Error>;
    fn set(&self, scope: Scope, key: &str, value: &str) -> Result<(), Error>;
    fn delete(&self, scope: Scope, key: &str) -> Result<(), Error>;
    fn swap(
        &self,
        scope: Scope,
        key: &str,
        old: Option<&str>,
        new: Option<&str>,
    ) -> Result<bool, Error>;
    fn keys(&self, scope: Scope, prefix: &str, after: Option<&str>) -> Result<Vec<String>, Error>;
    fn call(&self, call: &SkillCall<'_>, arguments: &str) -> Result<String, Error>;
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Scope {
    Skill,
    User,
}
