//! A handler's view of its call.

use std::rc::Rc;

use crate::host::{Host, Scope};
use crate::{Http, SkillCall, State};

/// Who is calling, and all that the host lends a handler.
pub struct Context {
    pub(crate) host: Rc<dyn Host>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    Debug,
    Info,
    Warn,
    Error,
}

impl Context {
    pub fn call_id(&self) -> String {
        self.host.call_id()
    }

    /// Shared by the calls of one batch and by the calls that they make.
    pub fn trace_id(&self) -> String {
        self.host.trace_id()
    }

    /// `human`, `model`, `agent`, `application`, `skill` or `harness`.
    pub fn actor(&self) -> String {
        self.host.actor()
    }

    pub fn user(&self) -> Option<String> {
        self.host.user()
    }

    pub fn conversation(&self) -> Option<String> {
        self.host.conversation()
    }

    /// Adds a line to the call's record.
    pub fn log(&self, level: Level, message: impl AsRef<str>) {
        self.host.log(level, message.as_ref());
    }

    /// Tells a waiting caller how far the work has come.
    pub fn progress(&self, done: f64, total: Option<f64>, message: Option<&str>) {
        self.host.progress(done, total, message);
    }

    /// Requests to the origins in `permissions.network`.
    pub fn http(&self) -> Http<'_> {
        Http { host: &*self.host }
    }

    /// Storage that all callers and versions of this skill share. Needs `permissions.state`.
    pub fn state(&self) -> State<'_> {
        State { host: &*self.host, scope: Scope::Skill }
    }

    /// Storage for this skill and the calling user. Fails with `no_user` if there is none.
    pub fn user_state(&self) -> State<'_> {
        State { host: &*self.host, scope: Scope::User }
    }

    /// Prepares a call to a skill in `permissions.skills`.
    pub fn skill(&self, name: &str) -> SkillCall<'_> {
        SkillCall::new(&*self.host, name)
    }
}
