//! All that a handler meets during one case. Nothing leaves the process.

use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, Instant, UNIX_EPOCH};

use async_trait::async_trait;
use parking_lot::Mutex;
use serde_json::Value;

use super::Entries;
use super::expect::diff;
use super::mocks::{HttpMock, SkillMock, Time};
use crate::call::{ErrorKind, Failure, Level, Progress};
use crate::services::{
    HttpRequest, HttpResponse, KEYS_PER_PAGE, Refusal, RefusalKind, Scope, Services, SkillRequest,
    StateOp, StateReply,
};

/// A handler that retries in a loop would otherwise fill the screen.
const MAX_FAULTS: usize = 10;

pub(super) struct World {
    /// Each with the number of requests that it has answered.
    http: Mutex<Vec<(HttpMock, usize)>>,
    skills: BTreeMap<String, SkillMock>,
    state: Mutex<HashMap<Scope, BTreeMap<String, String>>>,
    now: Option<Time>,
    started: Instant,
    seed: [u8; 32],
    log: Mutex<Vec<String>>,
    faults: Mutex<Vec<String>>,
}

impl World {
    pub fn new(
        http: Vec<HttpMock>,
        skills: BTreeMap<String, SkillMock>,
        now: Option<Time>,
    ) -> Self {
        Self {
            http: Mutex::new(http.into_iter().map(|mock| (mock, 0)).collect()),
            skills,
            state: Mutex::default(),
            now,
            started: Instant::now(),
            seed: rand::random(),
            log: Mutex::default(),
            faults: Mutex::default(),
        }
    }

    pub fn fill(&self, scope: Scope, entries: Entries) {
        let entries = entries.into_iter().map(|(key, value)| (key, value.to_string()));
        self.state.lock().insert(scope, entries.collect());
    }

    /// Null if the key is absent, and a string if it holds something other than JSON.
    pub fn stored(&self, scope: Scope, key: &str) -> Value {
        let text = self.state.lock().entry(scope).or_default().get(key).cloned();
        text.map_or(Value::Null, |text| crate::json::exact(&text).unwrap_or(text.into()))
    }

    pub fn lines(&self) -> Vec<String> {
        self.log.lock().clone()
    }

    /// Where the handler and the mocks disagreed. These fail a case even if the handler coped.
    pub fn faults(&self) -> Vec<String> {
        let mut faults = self.faults.lock().clone();
        for (mock, used) in self.http.lock().iter() {
            if let Some(times) = mock.times.filter(|times| times != used) {
                faults.push(format!("requests to {}: expected {times}, got {used}", mock.url));
            }
        }
        faults
    }

    fn fault(&self, fault: String) -> &'static str {
        let mut faults = self.faults.lock();
        if faults.len() < MAX_FAULTS && !faults.contains(&fault) {
            faults.push(fault);
        }
        "The test has no mock for this."
    }
}

#[async_trait]
impl Services for World {
    /// Mocks that match take turns in their order, and the last one goes on answering.
    async fn http(&self, request: HttpRequest) -> Result<HttpResponse, Refusal> {
        let mut mocks = self.http.lock();
        let mut matching: Vec<_> = mocks.iter_mut().filter(|it| it.0.matches(&request)).collect();
        let turn = matching.iter().position(|(mock, used)| *used < mock.times.unwrap_or(1));
        let turn = turn.unwrap_or(matching.len().saturating_sub(1));
        let Some((mock, used)) = matching.get_mut(turn) else {
            let HttpRequest { method, url, body, .. } = request;
            let body = String::from_utf8_lossy(&body);
            let fault = format!("no mock under `http` matches {method} {url}\n{body}");
            return Err(Refusal::new(
                RefusalKind::Unreachable,
                self.fault(fault.trim_end().into()),
            ));
        };
        *used += 1;
        mock.reply.clone()
    }

    async fn state(&self, scope: Scope, op: StateOp) -> Result<StateReply, Refusal> {
        let mut state = self.state.lock();
        let entries = state.entry(scope).or_default();
        let (key, value, reply) = match op {
            StateOp::Get { key } => return Ok(StateReply::Value(entries.get(&key).cloned())),
            StateOp::Keys { prefix, after } => {
                let keys = entries.keys().filter(|key| key.starts_with(&prefix));
                let page = keys.filter(|key| Some(*key) > after.as_ref()).take(KEYS_PER_PAGE);
                return Ok(StateReply::Keys(page.cloned().collect()));
            }
            StateOp::Swap { key, old, .. } if entries.get(&key) != old.as_ref() => {
                return Ok(StateReply::Swapped(false));
            }
            StateOp::Swap { key, new, .. } => (key, new, StateReply::Swapped(true)),
            StateOp::Set { key, value } => (key, Some(value), StateReply::Done),
            StateOp::Delete { key } => (key, None, StateReply::Done),
        };
        match value {
            Some(value) => entries.insert(key, value),
            None => entries.remove(&key),
        };
        Ok(reply)
    }

    async fn call_skill(&self, request: SkillRequest) -> Result<Value, Failure> {
        let SkillRequest { name, arguments, .. } = request;
        let Some(mock) = self.skills.get(&name) else {
            let told = self.fault(format!("no mock under `skills` answers {name} {arguments}"));
            return Err(Failure::new(ErrorKind::Unavailable, told));
        };
        let sent = crate::json::exact(&arguments).unwrap_or(Value::String(arguments));
        if let Some(diff) = mock.with_arguments.as_ref().and_then(|expected| diff(expected, &sent))
        {
            self.fault(format!("the arguments for {name} differ:\n{diff}"));
        }
        mock.reply.clone()
    }

    fn log(&self, _level: Level, message: String) {
        self.log.lock().push(message);
    }

    fn progress(&self, _progress: Progress) {}

    fn wall_clock(&self) -> Duration {
        self.now.as_ref().map_or_else(|| UNIX_EPOCH.elapsed().unwrap_or_default(), |now| now.0)
    }

    fn monotonic_clock(&self) -> u64 {
        self.started.elapsed().as_nanos() as u64
    }

    fn seed(&self) -> [u8; 32] {
        self.seed
    }
}
