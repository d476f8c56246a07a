//! The answers that a resumed guest gets, for as long as it asks what it asked before.

use std::collections::VecDeque;
use std::time::Duration;

use serde_json::Value;

use crate::call::Failure;
use crate::keys::Cue;
use crate::services::{
    HttpRequest, HttpResponse, Refusal, Scope, SkillRequest, StateOp, StateReply, Turn,
};

#[derive(Default)]
pub(super) struct Tape {
    requests: VecDeque<Cue>,
    pub wall: VecDeque<Duration>,
    pub monotonic: VecDeque<u64>,
}

impl Tape {
    pub fn new(cues: Vec<Cue>) -> Self {
        let mut tape = Self::default();
        for cue in cues {
            match cue {
                Cue::WallClock(time) => tape.wall.push_back(time),
                Cue::MonotonicClock(time) => tape.monotonic.push_back(time),
                request => tape.requests.push_back(request),
            }
        }
        tape
    }

    pub fn is_over(&self) -> bool {
        self.requests.is_empty()
    }

    pub fn http(&mut self, asked: &HttpRequest) -> Option<Result<HttpResponse, Refusal>> {
        let asked = Cue::digest(asked);
        let overlapping =
            self.requests.iter().take_while(|it| matches!(it, Cue::Http { overlaps: true, .. }));
        let mut next = self.requests.iter().take(overlapping.count().max(1));
        let index =
            next.position(|it| matches!(it, Cue::Http { request, .. } if *request == asked))?;
        match self.requests.remove(index)? {
            Cue::Http { reply, .. } => Some(reply),
            _ => None,
        }
    }

    pub fn turn(&self, under_way: &[&HttpRequest], patience: Option<Duration>) -> Turn {
        match self.requests.front() {
            Some(Cue::Waited) if patience.is_some() => Turn::Nobody,
            Some(Cue::Http { request, .. }) => under_way
                .iter()
                .position(|it| Cue::digest(it) == *request)
                .map_or(Turn::Any, Turn::Of),
            _ => Turn::Any,
        }
    }

    pub fn waited(&mut self) -> Option<()> {
        matches!(self.requests.pop_front()?, Cue::Waited).then_some(())
    }

    pub fn state(&mut self, of: Scope, asked: &StateOp) -> Option<Result<StateReply, Refusal>> {
        match self.requests.pop_front()? {
            Cue::State { scope, op, reply } if scope == of && op == *asked => Some(reply),
            _ => None,
        }
    }

    pub fn skill(&mut self, asked: &SkillRequest) -> Option<Result<Value, Failure>> {
        match self.requests.pop_front()? {
            Cue::Skill { request, reply } if request == Cue::digest(asked) => Some(reply),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::services::{Event, RefusalKind};

    #[test]
    fn only_requests_that_overlapped_may_change_places() {
        for (follow_redirects, may) in [(true, false), (false, true)] {
            let request = |url: &str| HttpRequest {
                method: "POST".into(),
                url: url.into(),
                headers: Vec::new(),
                body: "".into(),
                follow_redirects,
                takes_turns: false,
            };
            let reply = Err(Refusal::new(RefusalKind::Unreachable, ""));
            let cue = |url| Cue::from(&Event::Http { request: request(url), reply: reply.clone() });
            let mut tape = Tape::new(vec![cue("a"), cue("b")]);
            assert!(tape.http(&request("c")).is_none());
            assert_eq!(tape.http(&request("b")).is_some(), may);
            assert!(tape.http(&request("a")).is_some() && tape.is_over() == may);
        }
    }
}
