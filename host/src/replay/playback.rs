//! The world as one call found it. It has no way to reach the real one.

use std::collections::{HashMap, VecDeque};
use std::mem;
use std::time::{Duration, Instant, SystemTime};

use async_trait::async_trait;
use parking_lot::Mutex;
use serde_json::Value;

use super::transcript::{self, Request};
use crate::call::{ErrorKind, Failure, Level, LogLine, Progress};
use crate::services::{
    Event, HttpRequest, HttpResponse, Recording, Refusal, RefusalKind, Scope, Services,
    SkillRequest, StateOp, StateReply,
};

const NOT_RECORDED: &str = "this request is not in the recording";
/// The first few show how a version has gone astray. One that retries in a loop adds nothing.
const MAX_UNRECORDED: usize = 20;

pub(super) struct Playback {
    seed: [u8; 32],
    tape: Mutex<Tape>,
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
    pub fn new(recording: Recording, started_at: SystemTime) -> Self {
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
            match (transcript::request(&event), event) {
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
        Self { seed: recording.seed.unwrap_or_default(), tape: Mutex::new(tape) }
    }

    /// What the guest asked for, and what it logged.
    pub fn finish(&self) -> (Vec<Request>, Vec<LogLine>) {
        let mut tape = self.tape.lock();
        (mem::take(&mut tape.requests), mem::take(&mut tape.logs))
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
        match self.answer(Request::http(&request)) {
            Some(Event::Http { reply, .. }) => reply,
            _ => Err(Refusal::new(RefusalKind::Unreachable, NOT_RECORDED)),
        }
    }

    async fn state(&self, scope: Scope, op: StateOp) -> Result<StateReply, Refusal> {
        match self.answer(Request::state(scope, &op)) {
            Some(Event::State { reply, .. }) => reply,
            _ => Err(Refusal::new(RefusalKind::Unavailable, NOT_RECORDED)),
        }
    }

    async fn call_skill(&self, request: SkillRequest) -> Result<Value, Failure> {
        match self.answer(Request::skill(&request)) {
            Some(Event::Skill { reply, .. }) => reply,
            _ => Err(Failure::new(ErrorKind::Unavailable, NOT_RECORDED)),
        }
    }

    fn refused(&self, event: Event) {
        if let Some(request) = transcript::request(&event) {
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
