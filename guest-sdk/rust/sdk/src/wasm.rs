//! The real host, and the glue that `export!` expands to.

use std::rc::Rc;

use serde::Serialize;
use serde::de::DeserializeOwned;

use self::skillhost::skill::{context, http, skills, state, types};
use crate::host::{Host, Scope};
use crate::{Context, Error, Level, Request, Response, SkillCall};

wit_bindgen::generate!({ world: "tools", pub_export_macro: true });

pub type Reply = Result<String, types::Failure>;

pub fn serve<P: DeserializeOwned, R: Serialize>(
    run: impl FnOnce(&Context, P) -> crate::Result<R>,
    arguments: &str,
) -> Reply {
    use types::Failure::{Internal, User};

    let params = serde_json::from_str(arguments).map_err(|error| {
        Internal(format!("the manifest allows arguments that the handler's type does not: {error}"))
    })?;
    match run(&Context { host: Rc::new(Imports) }, params) {
        Ok(result) => serde_json::to_string(&result)
            .map_err(|error| Internal(format!("the result is not JSON: {error}"))),
        Err(crate::Failure::User(message)) => Err(User(message)),
        Err(crate::Failure::Internal(message)) => Err(Internal(message)),
    }
}

/// Apart from [`Host`], so that a handler with no tools does not import it.
pub fn tool() -> String {
    skillhost::skill::toolset::tool()
}

pub fn no_such_tool(tool: &str) -> Reply {
    Err(types::Failure::Internal(format!(
        "the manifest has the tool `{tool}`, and `export!` does not"
    )))
}

struct Imports;

impl Host for Imports {
    fn call_id(&self) -> String {
        context::call_id()
    }

    fn trace_id(&self) -> String {
        context::trace_id()
    }

    fn actor(&self) -> String {
        context::actor()
    }

    fn user(&self) -> Option<String> {
        context::user()
    }

    fn conversation(&self) -> Option<String> {
        context::conversation()
    }

    fn log(&self, level: Level, message: &str) {
        let level = match level {
            Level::Debug => context::Level::Debug,
            Level::Info => context::Level::Info,
            Level::Warn => context::Level::Warn,
            Level::Error => context::Level::Error,
        };
        context::log(level, message);
    }

    fn progress(&self, done: f64, total: Option<f64>, message: Option<&str>) {
        context::progress(done, total, message);
    }

    fn send(&self, request: Request) -> Result<Response, Error> {
        let Request { method, url, headers, body } = request;
        let http::Response { status, headers, body } =
            http::send(&http::Request { method, url, headers, body })?;
        Ok(Response { status, headers, body })
    }

    fn get(&self, scope: Scope, key: &str) -> Result<Option<String>, Error> {
        Ok(state::get(scope.into(), key)?)
    }

    fn set(&self, scope: Scope, key: &str, value: &str) -> Result<(), Error> {
        Ok(state::set(scope.into(), key, value)?)
    }

    fn delete(&self, scope: Scope, key: &str) -> Result<(), Error> {
        Ok(state::delete(scope.into(), key)?)
    }

    fn swap(
        &self,
        scope: Scope,
        key: &str,
        old: Option<&str>,
        new: Option<&str>,
    ) -> Result<bool, Error> {
        Ok(state::swap(scope.into(), key, old, new)?)
    }

    fn keys(&self, scope: Scope, prefix: &str, after: Option<&str>) -> Result<Vec<String>, Error> {
        Ok(state::keys(scope.into(), prefix, after)?)
    }

    fn call(&self, call: &SkillCall<'_>, arguments: &str) -> Result<String, Error> {
        let request = skills::Request::new(&call.name, arguments);
        if let Some(reason) = &call.reason {
            request.set_reason(reason);
        }
        if let Some(schema) = &call.expected_schema {
            request.set_expected_schema(&schema.to_string());
        }
        if let Some(depth) = call.max_depth {
            request.set_max_depth(depth);
        }
        if let Some(key) = &call.idempotency_key {
            request.set_idempotency_key(key);
        }
        Ok(request.send()?)
    }
}

impl From<types::Error> for Error {
    fn from(error: types::Error) -> Self {
        Self::new(error.kind, error.message)
    }
}

impl From<Scope> for state::Scope {
    fn from(scope: Scope) -> Self {
        match scope {
            Scope::Skill => Self::Skill,
            Scope::User => Self::User,
        }
    }
}
