//! A host in memory, for unit tests that need no WebAssembly build.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use serde_json::Value;

use crate::host::{Host, Scope};
use crate::{Context, Error, Level, Request, Response, SkillCall};

type Mock<I, O> = Rc<dyn Fn(I) -> Result<O, Error>>;

/// Stands in for the host. It checks no permission, and panics at a request that has no mock.
///
/// Contexts made from one fake share its state, like calls to one skill.
#[derive(Clone, Default)]
pub struct Fake {
    user: Option<String>,
    http: Option<Mock<Request, Response>>,
    skills: BTreeMap<String, Mock<Value, Value>>,
    state: Rc<RefCell<BTreeMap<(Owner, String), String>>>,
    logs: Rc<RefCell<Vec<(Level, String)>>>,
}

/// The user whose key it is, or `None` for the skill's own.
type Owner = Option<String>;

impl Fake {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn with_user(mut self, user: &str) -> Self {
        self.user = Some(user.to_owned());
        self
    }

    /// Answers every HTTP request.
    pub fn with_http(
        mut self,
        answer: impl Fn(Request) -> Result<Response, Error> + 'static,
    ) -> Self {
        self.http = Some(Rc::new(answer));
        self
    }

    /// Answers calls to the skill `name`, given their arguments.
    pub fn with_skill(
        mut self,
        name: &str,
        answer: impl Fn(Value) -> Result<Value, Error> + 'static,
    ) -> Self {
        self.skills.insert(name.to_owned(), Rc::new(answer));
        self
    }

    pub fn context(&self) -> Context {
        Context { host: Rc::new(self.clone()) }
    }

    pub fn logs(&self) -> Vec<(Level, String)> {
        self.logs.borrow().clone()
    }

    fn slot(&self, scope: Scope, key: &str) -> Result<(Owner, String), Error> {
        match (scope, &self.user) {
            (Scope::Skill, _) => Ok((None, key.to_owned())),
            (Scope::User, None) => Err(Error::new("no_user", "the call names no user")),
            (Scope::User, user) => Ok((user.clone(), key.to_owned())),
        }
    }
}

impl Host for Fake {
    fn call_id(&self) -> String {
        "fake-call".into()
    }

    fn trace_id(&self) -> String {
        "fake-trace".into()
    }

    fn actor(&self) -> String {
        "harness".into()
    }

    fn user(&self) -> Option<String> {
        self.user.clone()
    }

    fn conversation(&self) -> Option<String> {
        None
    }

    fn log(&self, level: Level, message: &str) {
        self.logs.borrow_mut().push((level, message.to_owned()));
    }

    fn progress(&self, _done: f64, _total: Option<f64>, _message: Option<&str>) {}

    fn send(&self, request: Request) -> Result<Response, Error> {
        let Some(answer) = &self.http else {
            panic!("no mock for {} {}; use `Fake::with_http`", request.method, request.url)
        };
        answer(request)
    }

    fn get(&self, scope: Scope, key: &str) -> Result<Option<String>, Error> {
        Ok(self.state.borrow().get(&self.slot(scope, key)?).cloned())
    }

    fn set(&self, scope: Scope, key: &str, value: &str) -> Result<(), Error> {
        self.state.borrow_mut().insert(self.slot(scope, key)?, value.to_owned());
        Ok(())
    }

    fn delete(&self, scope: Scope, key: &str) -> Result<(), Error> {
        self.state.borrow_mut().remove(&self.slot(scope, key)?);
        Ok(())
    }

    fn swap(
        &self,
        scope: Scope,
        key: &str,
        old: Option<&str>,
        new: Option<&str>,
    ) -> Result<bool, Error> {
        if self.get(scope, key)?.as_deref() != old {
            return Ok(false);
        }
        match new {
            Some(value) => self.set(scope, key, value)?,
            None => self.delete(scope, key)?,
        }
        Ok(true)
    }

    fn keys(&self, scope: Scope, prefix: &str, after: Option<&str>) -> Result<Vec<String>, Error> {
        let (wanted, _) = self.slot(scope, prefix)?;
        let state = self.state.borrow();
        let owned = state.keys().filter(|(owner, _)| *owner == wanted).map(|(_, key)| key);
        Ok(owned.filter(|key| key.starts_with(prefix) && Some(&***key) > after).cloned().collect())
    }

    fn call(&self, call: &SkillCall<'_>, arguments: &str) -> Result<String, Error> {
        let Some(answer) = self.skills.get(&call.name) else {
            panic!("no mock for the skill `{}`; use `Fake::with_skill`", call.name)
        };
        Ok(answer(serde_json::from_str(arguments)?)?.to_string())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Failure;

    #[test]
    fn state_outlives_a_context_and_is_kept_apart_by_user() {
        let fake = Fake::new();
        let [ada, bob] = ["ada", "bob"].map(|user| fake.clone().with_user(user).context());
        ada.user_state().set("a/1", &1).unwrap();
        ada.state().set("a/2", &2).unwrap();
        ada.state().set("b", &3).unwrap();
        assert_eq!(ada.user_state().get("a/1"), Ok(Some(1)));
        assert_eq!(bob.user_state().get::<u8>("a/1"), Ok(None));
        assert_eq!(bob.state().keys("a/").unwrap(), ["a/2"]);
        assert_eq!(fake.context().user_state().keys("").unwrap_err().kind, "no_user");
    }

    #[test]
    fn an_update_runs_again_when_another_call_wrote_first() {
        let context = Fake::new().context();
        let updated = context.state().update("n", |old: Option<u8>| {
            context.state().set("n", &10).unwrap();
            old.unwrap_or(0) + 1
        });
        assert_eq!(updated, Ok(11));
    }

    #[test]
    fn a_query_is_escaped_and_joins_the_one_in_the_url() {
        let context = Fake::new().with_http(|sent| Ok(Response::new(200, sent.url))).context();
        let response = context.http().get("https://a.test/?x=1#top").query("q", "é &").send();
        assert_eq!(response.unwrap().text(), "https://a.test/?x=1&q=%C3%A9+%26");
    }

    #[test]
    fn only_a_childs_message_for_the_user_is_passed_on() {
        assert_eq!(Failure::from(Error::new("skill_error", "no")), Failure::user("no"));
        assert_eq!(Failure::from(Error::new("timeout", "no")), Failure::internal("timeout: no"));
    }
}
