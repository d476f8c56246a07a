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
    SkillRequest, StateOp, StateReply, Turn,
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
    answers: HashMap<String, VecDeque<Answer>>,
    /// All the patience that has run out so far.
    waited: Duration,
    wall: Clock,
    monotonic: Clock,
    requests: Vec<Request>,
    unrecorded: usize,
    logs: Vec<LogLine>,
}

struct Answer {
    event: Event,
    /// In the recording.
    place: usize,
    /// [`Tape::waited`] when it came.
    waited: Duration,
}

/// The least that a wait counts for, so that even a glance takes the tape forward.
const GLANCE: Duration = Duration::from_nanos(1);

fn after(waited: Duration, patience: Duration) -> Duration {
    waited.saturating_add(patience.max(GLANCE))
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
            waited: Duration::ZERO,
            wall: Clock::starting_at(
                started_at.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default(),
            ),
            monotonic: Clock::starting_at(Duration::ZERO),
            requests: Vec::new(),
            unrecorded: 0,
            logs: Vec::new(),
        };
        let mut waited = Duration::ZERO;
        for (place, event) in recording.events.into_iter().enumerate() {
            match (transcript::request(&event, &ignored), event) {
                (Some(request), event) => {
                    let answer = Answer { event, place, waited };
                    tape.answers.entry(request.text).or_default().push_back(answer)
                }
                (None, Event::Waited(patience)) => waited = after(waited, patience),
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
        if let Some(answer) = &answer {
            tape.waited = tape.waited.max(answer.waited);
        }
        tape.unrecorded += usize::from(answer.is_none());
        if answer.is_some() || tape.unrecorded <= MAX_UNRECORDED {
            tape.requests.push(request);
        }
        answer.map(|answer| answer.event)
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

    /// Answers come in their recorded order, and none before the waits that it outlasted. Those
    /// count by their length, so a version that waits differently is still answered fairly.
    fn turn(&self, under_way: &[&HttpRequest], patience: Option<Duration>) -> Turn {
        let tape = self.tape.lock();
        let answers = under_way.iter().enumerate().filter_map(|(index, request)| {
            Some((index, tape.answers.get(&Request::http(request, &self.ignored).text)?.front()?))
        });
        match answers.min_by_key(|(_, answer)| answer.place) {
            Some((_, first))
                if patience.is_some_and(|it| after(tape.waited, it) <= first.waited) =>
            {
                Turn::Nobody
            }
            Some((index, _)) => Turn::Of(index),
            None => Turn::Any,
        }
    }

    fn waited(&self, patience: Duration) {
        let mut tape = self.tape.lock();
        tape.waited = after(tape.waited, patience);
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

#[cfg(test)]
mod tests {
    use super::*;

    fn get(url: &str) -> HttpRequest {
        let (method, url) = ("GET".to_owned(), url.to_owned());
        HttpRequest {
            method,
            url,
            headers: Vec::new(),
            body: "".into(),
            follow_redirects: false,
            takes_turns: true,
        }
    }

    #[tokio::test]
    async fn a_race_ends_as_it_did_whatever_the_waits_are_now() {
        let [slow, quick, new] = ["slow", "quick", "new"].map(get);
        let ended = |request: &HttpRequest| {
            let reply = Err(Refusal::new(RefusalKind::Unreachable, ""));
            Event::Http { request: request.clone(), reply }
        };
        let seconds = |n| Some(Duration::from_secs(n));
        let events = vec![ended(&quick), Event::Waited(Duration::from_secs(2)), ended(&slow)];
        let recording = Recording { events, ..Recording::default() };
        let world = Playback::new(recording, SystemTime::UNIX_EPOCH, false, Ignored::default());

        assert_eq!(world.turn(&[&slow, &quick], seconds(0)), Turn::Of(1));
        world.http(quick).await.ok();
        assert_eq!(world.turn(&[&slow], seconds(2)), Turn::Nobody);
        assert_eq!(world.turn(&[&slow], seconds(3)), Turn::Of(0));
        assert_eq!(world.turn(&[&slow], None), Turn::Of(0));
        world.waited(Duration::from_secs(1));
        assert_eq!(world.turn(&[&slow], seconds(2)), Turn::Of(0));
        assert_eq!(world.turn(&[&new], seconds(1)), Turn::Any);
    }
}
