//! The world as one call found it. It has no way to reach the real one.

use std::collections::{HashMap, VecDeque};
use std::mem;
use std::time::{Duration, Instant, SystemTime};

use async_trait::async_trait;
use parking_lot::Mutex;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::transcript::{self, Ignored, Request};
use crate::call::{ErrorKind, Failure, Level, LogLine, Progress};
use crate::services::{
    Event, HttpRequest, HttpResponse, Recording, Refusal, RefusalKind, Scope, Services,
    SkillRequest, StateOp, StateReply,
};

const NOT_RECORDED: &str = "this request is not in the recording";
/// The first few show how a version has gone astray. One that retries in a loop adds nothing.
const MAX_UNRECORDED: usize = 20;

pub(crate) struct Playback {
    seed: [u8; 32],
    tape: Mutex<Tape>,
    ignored: Ignored,
    /// The call was stopped from outside, so its last request may have had no answer.
    is_cut: bool,
    ran_out: CancellationToken,
}

struct Tape {
    /// For each request, its answers in the order in which they came.
    answers: HashMap<String, VecDeque<Event>>,
    wall: Clock,
    monotonic: Clock,
    requests: Vec<Request>,
    unrecorded: usize,
    logs: Vec<LogLine>,
}

/// Gives the recorded readings, and then runs on from the last, so that a wait still ends.
struct Clock {
    readings: VecDeque<Duration>,
    last: (Duration, Instant),
}

impl Clock {
    fn starting_at(time: Duration) -> Self {
        Self { readings: VecDeque::new(), last: (time, Instant::now()) }
    }

    fn read(&mut self) -> Duration {
        let Some(reading) = self.readings.pop_front() else {
            return self.last.0 + self.last.1.elapsed();
        };
        self.last = (reading, Instant::now());
        reading
    }
}

impl Playback {
    pub fn new(
        recording: Recording,
        started_at: SystemTime,
        is_cut: bool,
        ignored: Ignored,
    ) -> Self {
        let mut tape = Tape {
            answers: HashMap::new(),
            wall: Clock::starting_at(
                started_at.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default(),
            ),
            monotonic: Clock::starting_at(Duration::ZERO),
            requests: Vec::new(),
            unrecorded: 0,
            logs: Vec::new(),
        };
        for event in recording.events {
            match (transcript::request(&event, &ignored), event) {
                (Some(request), event) => {
                    tape.answers.entry(request.text).or_default().push_back(event)
                }
                (None, Event::WallClock(time)) => tape.wall.readings.push_back(time),
                (None, Event::MonotonicClock(ns)) => {
                    tape.monotonic.readings.push_back(Duration::from_nanos(ns))
                }
                (None, _) => {}
            }
        }
        let (seed, ran_out) = (recording.seed.unwrap_or_default(), CancellationToken::new());
        Self { seed, tape: Mutex::new(tape), ignored, is_cut, ran_out }
    }

    /// Cancelled when the guest has come to where the recorded call was stopped.
    pub fn ran_out(&self) -> CancellationToken {
        self.ran_out.clone()
    }

    /// What the guest asked for, and what it logged.
    pub fn finish(&self) -> (Vec<Request>, Vec<LogLine>) {
        let mut tape = self.tape.lock();
        (mem::take(&mut tape.requests), mem::take(&mut tape.logs))
    }

    async fn ask(&self, request: Request) -> Option<Event> {
        if self.is_cut && self.tape.lock().answers.values().all(VecDeque::is_empty) {
            self.ran_out.cancel();
            return std::future::pending().await;
        }
        self.answer(request)
    }

    fn answer(&self, request: Request) -> Option<Event> {
        let mut tape = self.tape.lock();
        let answer = tape.answers.get_mut(&request.text).and_then(VecDeque::pop_front);
        tape.unrecorded += usize::from(answer.is_none());
        if answer.is_some() || tape.unrecorded <= MAX_UNRECORDED {
            tape.requests.push(request);
        }
        answer
    }
}

#[async_trait]
impl Services for Playback {
    async fn http(&self, request: HttpRequest) -> Result<HttpResponse, Refusal> {
        match self.ask(Request::http(&request, &self.ignored)).await {
            Some(Event::Http { reply, .. }) => reply,
            _ => Err(Refusal::new(RefusalKind::Unreachable, NOT_RECORDED)),
        }
    }

    async fn state(&self, scope: Scope, op: StateOp) -> Result<StateReply, Refusal> {
        match self.ask(Request::state(scope, &op, &self.ignored)).await {
            Some(Event::State { reply, .. }) => reply,
            _ => Err(Refusal::new(RefusalKind::Unavailable, NOT_RECORDED)),
        }
    }

    async fn call_skill(&self, request: SkillRequest) -> Result<Value, Failure> {
        match self.ask(Request::skill(&request, &self.ignored)).await {
            Some(Event::Skill { reply, .. }) => reply,
            _ => Err(Failure::new(ErrorKind::Unavailable, NOT_RECORDED)),
        }
    }

    fn refused(&self, event: Event) {
        if let Some(request) = transcript::request(&event, &self.ignored) {
            self.answer(request);
        }
    }

    fn log(&self, level: Level, message: String) {
        self.tape.lock().logs.push(LogLine { level, message });
    }

    fn progress(&self, _: Progress) {}

    fn wall_clock(&self) -> Duration {
        self.tape.lock().wall.read()
    }

    fn monotonic_clock(&self) -> u64 {
        self.tape.lock().monotonic.read().as_nanos() as u64
    }

    fn seed(&self) -> [u8; 32] {
        self.seed
    }
}
