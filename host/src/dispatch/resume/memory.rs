//! What a paused guest believes of its state: what it read, as its own writes have changed it.

use crate::keys::Cue;
use crate::services::{Scope, StateOp, StateReply};

pub(super) struct Belief {
    pub scope: Scope,
    /// The read that puts it to the test.
    pub question: StateOp,
    answer: StateReply,
    /// A swap that failed shows only what the value is not.
    is_negative: bool,
}

impl Belief {
    pub fn holds(&self, reply: &StateReply) -> bool {
        (*reply == self.answer) != self.is_negative
    }

    fn learn_of_write(&mut self, written: &String, value: Option<&String>) {
        match (&self.question, &mut self.answer) {
            (StateOp::Get { key }, answer) if key == written => {
                (*answer, self.is_negative) = (StateReply::Value(value.cloned()), false);
            }
            (StateOp::Keys { prefix, after }, StateReply::Keys(keys))
                if written.starts_with(prefix) && Some(written) > after.as_ref() =>
            {
                match (keys.binary_search(written), value) {
                    (Ok(index), None) => _ = keys.remove(index),
                    (Err(index), Some(_)) => keys.insert(index, written.clone()),
                    _ => {}
                }
            }
            _ => {}
        }
    }
}

pub(super) fn beliefs(cues: &[Cue]) -> Vec<Belief> {
    let mut beliefs = Vec::<Belief>::new();
    for cue in cues {
        let Cue::State { scope, op, reply: Ok(reply) } = cue else { continue };
        let has_failed = *reply == StateReply::Swapped(false);
        let (read, written) = match op {
            StateOp::Get { .. } | StateOp::Keys { .. } => (Some((op.clone(), reply.clone())), None),
            StateOp::Set { key, value } => (None, Some((key, Some(value)))),
            StateOp::Delete { key } => (None, Some((key, None))),
            StateOp::Swap { key, old, new } => (
                Some((StateOp::Get { key: key.clone() }, StateReply::Value(old.clone()))),
                (!has_failed).then_some((key, new.as_ref())),
            ),
        };
        if let Some((question, answer)) = read {
            beliefs.retain(|it| has_failed || it.scope != *scope || it.question != question);
            beliefs.push(Belief { scope: *scope, question, answer, is_negative: has_failed });
        }
        if let Some((key, value)) = written {
            let in_scope = beliefs.iter_mut().filter(|belief| belief.scope == *scope);
            in_scope.for_each(|belief| belief.learn_of_write(key, value));
        }
    }
    beliefs
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_guests_own_writes_are_no_change() {
        let text = |text: &str| Some(text.to_owned());
        let cues = [
            (StateOp::Get { key: "a".into() }, StateReply::Value(None)),
            (StateOp::Keys { prefix: "a".into(), after: None }, StateReply::Keys(Vec::new())),
            (StateOp::Set { key: "a".into(), value: "1".into() }, StateReply::Done),
            (StateOp::Set { key: "unread".into(), value: "1".into() }, StateReply::Done),
            (
                StateOp::Swap { key: "b".into(), old: None, new: text("2") },
                StateReply::Swapped(false),
            ),
        ];
        let cues = cues.map(|(op, reply)| Cue::State { scope: Scope::Skill, op, reply: Ok(reply) });
        let [a, listing, b] = &beliefs(&cues)[..] else { panic!("not three beliefs") };
        assert!(a.holds(&StateReply::Value(text("1"))) && !a.holds(&StateReply::Value(None)));
        assert!(listing.holds(&StateReply::Keys(vec!["a".into()])));
        assert!(!listing.holds(&StateReply::Keys(vec!["a".into(), "ab".into()])));
        assert!(b.holds(&StateReply::Value(text("9"))) && !b.holds(&StateReply::Value(None)));
    }
}
