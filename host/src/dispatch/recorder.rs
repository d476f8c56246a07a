//! Keeps what a call learns from outside, for replay.

use std::time::Duration;

use serde_json::Value;

use crate::services::{Event, Recording};

/// Ordinary API replies fit many times over, and the journal's rows stay small.
const MAX_BYTES: usize = 256 << 10;
/// About what an event takes in JSON besides its text.
const EVENT_BYTES: usize = 32;

#[derive(Default)]
pub(super) struct Recorder {
    recording: Recording,
    bytes: usize,
}

impl Recorder {
    pub fn skip(&mut self, reason: &str) {
        self.recording = Recording::skipped(reason);
    }

    fn is_on(&self) -> bool {
        self.recording.skipped.is_none()
    }

    pub fn position(&self) -> usize {
        self.recording.events.len()
    }

    /// The events before a position, or why there are none.
    pub fn before(&self, position: usize) -> Result<&[Event], String> {
        self.recording.skipped.clone().map_or_else(|| Ok(&self.recording.events[..position]), Err)
    }

    pub fn add(&mut self, event: Event) {
        if !self.is_on() {
            return;
        }
        self.bytes += EVENT_BYTES + size(&event);
        if self.bytes > MAX_BYTES {
            self.skip("it exchanged more than the 256KiB that a recording holds");
        } else {
            self.recording.events.push(event);
        }
    }

    pub fn finish(self, asked: Option<Value>, seed: Option<[u8; 32]>, own: Duration) -> Recording {
        let own_us = Some(own.as_micros() as u64);
        if self.is_on() {
            Recording { asked, seed, own_us, ..self.recording }
        } else {
            self.recording
        }
    }
}

fn size(event: &Event) -> usize {
    let headers =
        |list: &[(String, String)]| list.iter().map(|(a, b)| a.len() + b.len()).sum::<usize>();
    match event {
        Event::Http { request, reply } => {
            let reply = reply
                .as_ref()
                .map_or_else(|it| it.message.len(), |it| headers(&it.headers) + it.body.len());
            request.url.len() + headers(&request.headers) + request.body.len() + reply
        }
        Event::State { .. } | Event::Skill { .. } => {
            serde_json::to_vec(event).map_or(0, |json| json.len())
        }
        Event::WallClock(_) | Event::MonotonicClock(_) | Event::Waited(_) => 0,
    }
}
