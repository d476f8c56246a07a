//! What the gates have seen of a running call, and the ending that follows from it.

use std::time::Duration;

use serde_json::Value;

use super::recorder::Recorder;
use crate::bundle::Digest;
use crate::call::{Blame, Effect, Ending, ErrorKind, Exchange, Failure, LogLine};
use crate::keys::{self, Cue, Fate, Frame};
use crate::locks::Held;
use crate::services::SkillRequest;
use crate::store::Tie;

pub(super) const STRAYED: &str = "it did not ask for the same things as before";

#[derive(Default)]
pub(super) struct Trail {
    /// For children to re-enter.
    pub held: Held,
    pub logs: Vec<LogLine>,
    pub denials: Vec<String>,
    pub requests: Vec<Exchange>,
    pub recorder: Recorder,
    /// For the network, the store and its children.
    pub waited: Duration,
    /// Of what has been answered.
    effect: Effect,
    unanswered: usize,
    last_child: Option<Setback>,
    /// The store was out of reach for a read, or an issuer for a token: a passing refusal too.
    pub is_stalled: bool,
    /// Its handler is a service, which is `unavailable` only if it has not been asked to act.
    pub is_remote: bool,
    /// The first passing refusal of a child since the last effect.
    pub refused: Option<Refused>,
    /// It is being resumed, and has not come to the refused call yet.
    pub is_replaying: bool,
    /// Why it cannot be resumed, now or at all. It has done nothing new.
    pub halt: Option<Failure>,
}

/// How a child failed, through no fault of its caller's.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Setback {
    Failed,
    /// It was still running at its caller's deadline.
    Overran,
}

pub(super) struct Refused {
    /// How many events came before it.
    pub position: usize,
    pub request: Digest,
    pub invitation: Invitation,
}

/// What a call that may be tried again leaves to its caller.
pub(super) struct Invitation {
    pub approval_id: Option<String>,
    /// Of the calls that had an effect, from this one down; or why they cannot be resumed.
    pub frames: Result<Vec<Frame>, String>,
    pub ties: Vec<Tie>,
    /// Their locks, kept until the pause is stored so that nobody slips in unseen.
    pub held: Vec<Held>,
}

impl Invitation {
    /// To make the same call anew.
    pub fn plain(approval_id: Option<String>) -> Self {
        Self { approval_id, frames: Ok(Vec::new()), ties: Vec::new(), held: Vec::new() }
    }
}

/// What a child's ending means to its caller.
pub(super) struct Report {
    pub effect: Effect,
    pub setback: Option<Setback>,
    pub invitation: Option<Invitation>,
    /// It was to be resumed, and was not.
    pub halt: Option<Failure>,
}

impl Trail {
    pub fn new(held: Held, is_resumed: bool) -> Self {
        let effect = if is_resumed { Effect::Happened } else { Effect::None };
        Self { held, effect, is_replaying: is_resumed, ..Self::default() }
    }

    /// Something is about to leave. Unless [`Self::answered`] follows, its effect is unknown.
    pub fn asking(&mut self) {
        self.unanswered += 1;
    }

    pub fn answered(&mut self, effect: Effect) {
        self.unanswered = self.unanswered.saturating_sub(1);
        self.had(effect);
    }

    pub fn had(&mut self, effect: Effect) {
        if effect != Effect::None {
            self.effect = self.effect.max(effect);
            self.refused = None;
        }
    }

    /// The next child may need the locks that a refused one has left behind.
    pub fn calling(&mut self) {
        self.asking();
        if let Some(Refused { invitation, .. }) = &mut self.refused
            && !std::mem::take(&mut invitation.held).is_empty()
        {
            invitation.frames = Err("it let go of a lock before it ended".to_owned());
        }
    }

    pub fn child_ended(&mut self, request: &SkillRequest, report: Report) {
        self.answered(report.effect);
        self.last_child = report.setback;
        self.halt = self.halt.take().or(report.halt);
        match (report.invitation, &mut self.refused) {
            (None, _) => {}
            (Some(later), Some(Refused { invitation, .. })) => {
                invitation.approval_id = invitation.approval_id.take().or(later.approval_id);
            }
            (Some(invitation), None) => {
                let (position, request) = (self.recorder.position(), Cue::digest(request));
                self.refused = Some(Refused { position, request, invitation });
            }
        }
    }

    pub fn is_halted(&self) -> bool {
        self.halt.is_some() || self.is_replaying
    }

    /// `result` is the guest's, or says why it was stopped.
    pub fn ending(&self, result: Result<Value, Failure>, spent_consent: bool) -> (Ending, Fate) {
        let effect = match &result {
            Err(failure) if self.is_remote && failure.kind == ErrorKind::Unavailable => {
                Effect::None
            }
            _ if self.unanswered > 0 => Effect::Unknown,
            _ => self.effect,
        };
        let mut ending = Ending { blame: self.blame(&result), result, effect };
        // No guest can fail with such a kind: the sandbox did not start.
        let never_ran = ending.kind().is_some_and(ErrorKind::is_passing);
        if self.is_halted() {
            let own = ending.is_cut_off() || never_ran;
            let failure = self.halt.clone().or(ending.result.err().filter(|_| own));
            let result = Err(failure.unwrap_or_else(|| keys::cannot_resume(STRAYED)));
            return (Ending { result, blame: Blame::Host, effect: Effect::None }, Fate::Free);
        }
        let is_stalled = self.is_stalled && effect == Effect::None;
        let fate = Fate::of(&ending, never_ran || is_stalled || self.refused.is_some());
        if spent_consent && fate != Fate::Free {
            ending.effect = ending.effect.max(Effect::Happened);
        }
        // Nobody knows how far it came.
        if ending.is_cut_off() && ending.effect == Effect::Happened {
            ending.effect = Effect::Unknown;
        }
        (ending, fate)
    }

    fn blame(&self, result: &Result<Value, Failure>) -> Blame {
        let Err(failure) = result else { return Blame::Nobody };
        match failure.kind {
            ErrorKind::SkillError if self.is_stalled => Blame::Host,
            ErrorKind::SkillError if self.last_child.is_some() => Blame::Child,
            ErrorKind::Timeout if self.last_child == Some(Setback::Overran) => Blame::Child,
            ErrorKind::SkillError => Blame::Refusal,
            // An instruction skill has no such file.
            ErrorKind::InvalidArguments => Blame::Caller,
            ErrorKind::Unavailable if self.is_remote && !self.is_stalled => Blame::Version,
            ErrorKind::Busy | ErrorKind::Unavailable | ErrorKind::Cancelled => Blame::Host,
            _ => Blame::Version,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `h` is a request that was answered, `n` one that was never sent and `?` one with no answer.
    /// `b` is a child that was busy, and `f` one that failed.
    fn trail(story: &str) -> Trail {
        let mut trail = Trail::default();
        for step in story.chars() {
            trail.asking();
            let invitation = (step == 'b').then(|| Invitation::plain(None));
            let setback = Some(Setback::Failed);
            match step {
                'h' => trail.answered(Effect::Happened),
                'n' => trail.answered(Effect::None),
                '?' => {}
                _ => trail.child_ended(
                    &SkillRequest::default(),
                    Report { effect: Effect::None, setback, invitation, halt: None },
                ),
            }
        }
        trail
    }

    #[test]
    fn endings() {
        use ErrorKind::{Crashed, SkillError, Timeout, Unavailable};
        for (story, kind, expected) in [
            ("n", SkillError, (Blame::Refusal, Effect::None, Fate::Kept)),
            ("b", SkillError, (Blame::Child, Effect::None, Fate::Free)),
            ("hbn", SkillError, (Blame::Child, Effect::Happened, Fate::Paused)),
            ("hbh", SkillError, (Blame::Child, Effect::Happened, Fate::Kept)),
            ("?b", SkillError, (Blame::Child, Effect::Unknown, Fate::Unknown)),
            ("f", Crashed, (Blame::Version, Effect::None, Fate::Kept)),
            ("fh", Timeout, (Blame::Version, Effect::Unknown, Fate::Unknown)),
            ("", Unavailable, (Blame::Host, Effect::None, Fate::Free)),
        ] {
            let (ending, fate) = trail(story).ending(Err(Failure::new(kind, "")), false);
            assert_eq!((ending.blame, ending.effect, fate), expected, "{story} {kind}");
        }
    }
}
