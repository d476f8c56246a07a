//! Everything that was asked, answered and done during a walk.

use std::collections::HashSet;
use std::ops::Range;
use std::time::Instant;

use super::request::Request;
use super::rig::Told;

#[derive(Default)]
pub struct History {
    pub requests: Vec<Request>,
    pub attempts: Vec<Attempt>,
    /// The calls for which an approval may have been given, and from when.
    pub approvals: Vec<(String, Instant)>,
    /// The calls whose approval may have been denied.
    pub denials: HashSet<String>,
    /// The runs of `forget`, which is only ever for one user, and whether they succeeded.
    pub forgets: Vec<(Range<Instant>, bool)>,
    pub outages: Vec<Range<Instant>>,
    /// The processes that were killed.
    pub killed: HashSet<usize>,
    pub story: Vec<(Instant, String)>,
}

/// One sending of a request.
pub struct Attempt {
    pub request: usize,
    /// No other attempt has it, so it finds this one's rows.
    pub conversation: String,
    pub process: usize,
    pub began: Instant,
    pub ended: Option<Instant>,
    /// For each of the request's calls, if an answer came.
    pub told: Option<Vec<Told>>,
}

impl History {
    pub fn tell(&mut self, line: String) {
        self.story.push((Instant::now(), line));
    }

    pub fn attempts_at(&self, request: &Request) -> impl Iterator<Item = &Attempt> {
        self.attempts.iter().filter(move |attempt| attempt.request == request.id)
    }

    /// What one call of `request` was told, attempt by attempt.
    pub fn answers(&self, request: &Request, call: usize) -> Vec<(&Attempt, &Told)> {
        let attempts = self.attempts.iter().filter(|attempt| attempt.request == request.id);
        attempts.filter_map(|it| Some((it, &it.told.as_ref()?[call]))).collect()
    }

    pub fn met_an_outage(&self, attempt: &Attempt) -> bool {
        self.outages.iter().any(|outage| attempt.overlaps(outage))
    }

    /// Whether every attempt was answered, with the store at hand.
    pub fn was_calm(&self, request: &Request) -> bool {
        self.attempts_at(request).all(|it| it.told.is_some() && !self.met_an_outage(it))
    }

    /// Whether `forget` may have erased something of it.
    pub fn was_forgotten(&self, request: &Request) -> bool {
        request.is_forgettable()
            && self
                .attempts_at(request)
                .any(|attempt| self.forgets.iter().any(|(forget, _)| attempt.began < forget.end))
    }
}

impl Attempt {
    fn overlaps(&self, span: &Range<Instant>) -> bool {
        self.began < span.end && self.ended.is_none_or(|ended| span.start < ended)
    }
}

/// Whether the answer says that the same request may succeed later.
pub fn invites_a_retry(told: &Told) -> bool {
    let kind = match told.kind() {
        // A probe fails with its child's kind, before a colon.
        "skill_error" => told.message().split(": ").find(|it| *it != "skill_error").unwrap_or(""),
        kind => kind,
    };
    matches!(kind, "busy" | "rate_limited" | "unavailable" | "approval_required")
}
