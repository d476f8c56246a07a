//! `test`: the cases in `tests.yaml`, run in the real sandbox against mocks.

mod expect;
mod mocks;
mod world;

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use self::expect::Expect;
use self::mocks::{HttpMock, SkillMock, Time};
use self::world::World;
use crate::call::{Actor, Call};
use crate::catalog::{self, Skill};
use crate::dispatch::Rehearsal;
use crate::host::Host;
use crate::problem::Problem;
use crate::services::Scope;
use crate::yaml;

pub(crate) const TESTS: &str = "tests.yaml";

/// One call, the world that it meets, and what must come of it.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a case, with `arguments` and `expect`")]
pub(crate) struct Case {
    name: Option<String>,
    /// In a set.
    tool: Option<String>,
    arguments: Option<Value>,
    user: Option<String>,
    conversation: Option<String>,
    now: Option<Time>,
    #[serde(default)]
    vars: BTreeMap<String, String>,
    #[serde(default)]
    state: Entries,
    #[serde(default)]
    user_state: Entries,
    #[serde(default)]
    http: Vec<HttpMock>,
    #[serde(default)]
    skills: BTreeMap<String, SkillMock>,
    expect: Expect,
    /// Each must be part of some string in the result.
    #[serde(default)]
    expect_text: Vec<String>,
    #[serde(default)]
    expect_state: Entries,
    #[serde(default)]
    expect_user_state: Entries,
}

/// State, which the SDKs store as JSON.
type Entries = BTreeMap<String, Value>;

#[derive(Serialize)]
pub(crate) struct CaseReport {
    name: String,
    pub ok: bool,
    /// Each may run over several lines.
    faults: Vec<String>,
    log: Vec<String>,
}

impl fmt::Display for CaseReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.ok {
            return write!(f, "  ok    {}", self.name);
        }
        write!(f, "  FAIL  {}", self.name)?;
        for (label, texts) in [("", &self.faults), ("log: ", &self.log)] {
            for line in texts.iter().flat_map(|text| text.lines()) {
                write!(f, "\n        {label}{line}")?;
            }
        }
        Ok(())
    }
}

impl Case {
    pub fn read_all(file: &Path) -> Result<Vec<Self>, Vec<Problem>> {
        let fault = |message| vec![Problem::error(file, None, message)];
        let bytes = catalog::read_file(file, yaml::MAX_BYTES as u64)
            .map_err(|error| fault(format!("cannot read it: {error}")))?;
        let cases: Vec<Self> = yaml::parse(file, &yaml::decode(&bytes).map_err(fault)?)?;
        if cases.is_empty() {
            return Err(fault(
                "it has no cases; list them, each with `arguments` and `expect`".into(),
            ));
        }
        Ok(cases)
    }

    pub async fn run(self, host: &Host, skill: &Arc<Skill>) -> CaseReport {
        let arguments = self.arguments.unwrap_or_else(|| json!({}));
        let label = self.tool.as_ref().map(|tool| format!("{tool} ")).unwrap_or_default();
        let name = self.name.unwrap_or_else(|| format!("{label}{arguments}"));
        let tool = self.tool.as_deref().unwrap_or(skill.name());
        if skill.callable(tool).is_none() {
            let tools = Vec::from_iter(skill.callables().map(|it| it.name().as_str())).join(", ");
            let faults = vec![format!("the case's `tool` must be one of: {tools}")];
            return CaseReport { name, ok: false, faults, log: Vec::new() };
        }
        let mut call = Call::new(tool, arguments).actor(Actor::Harness);
        (call.user, call.conversation) = (self.user, self.conversation);

        let world = Arc::new(World::new(self.http, self.skills, self.now));
        world.fill(Scope::Skill, self.state);
        world.fill(Scope::User, self.user_state);
        let rehearsal =
            Rehearsal { services: world.clone(), vars: self.vars, call_id: None, cut: None };
        let outcome = host.rehearse(skill, call, rehearsal).await;

        let mut faults = world.faults();
        faults.extend(self.expect.fault(&outcome.result));
        if let Ok(result) = &outcome.result {
            let absent = self.expect_text.iter().filter(|text| !expect::mentions(result, text));
            faults.extend(absent.map(|text| format!("{text:?} is nowhere in {result:#}")));
        }
        for (scope, entries) in
            [(Scope::Skill, self.expect_state), (Scope::User, self.expect_user_state)]
        {
            faults.extend(entries.iter().filter_map(|(key, expected)| {
                let diff = expect::diff(expected, &world.stored(scope, key))?;
                Some(format!("the state at `{key}` differs:\n{diff}"))
            }));
        }
        CaseReport { name, ok: faults.is_empty(), faults, log: world.lines() }
    }
}
