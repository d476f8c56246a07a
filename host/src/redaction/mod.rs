//! Each reader sees only its view of a call's values.
//!
//! | Reader | Sees |
//! |---|---|
//! | the caller | its own result, less the host's secrets |
//! | the journal, logs, a repeat | sensitive positions masked, and copies of them taken out |
//! | an approver | the same, but no argument is altered for being equal to a sensitive one |
//! | the router's examples | a search less those copies, or nothing if one may be left |
//!
//! Only what a caller or a guest wrote is searched, never what the host made.

mod marks;
mod masks;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use arc_swap::ArcSwap;
use parking_lot::Mutex;
use serde_json::Value;

use self::marks::{Marks, Masked};
pub(crate) use self::masks::Masks;
use crate::call::{ErrorKind, Failure, Notes};
use crate::secrets::{Scrubber, Secret};
use crate::services::Recording;
use crate::store::Record;

/// Stands for a value that a nested call may yet mark, since a row cannot be unwritten.
const WITHHELD: &str = "(withheld, since a nested call may mark it as sensitive)";
const MASKED: &str = "it handled masked values";
/// The bytes of a card's security code. Shorter values turn up inside any text.
const RECOGNISABLE: usize = 3;

pub(crate) struct Redaction {
    /// For every secret and token that the configuration names, or has named.
    secrets: ArcSwap<Scrubber>,
    values: Mutex<Values>,
}

#[derive(Default)]
struct Values {
    fixed: BTreeSet<String>,
    /// By name, the latest two of each secret that rotates.
    rotating: BTreeMap<String, [String; 2]>,
}

impl Values {
    fn scrubber(&self) -> Arc<Scrubber> {
        Arc::new(Scrubber::new(self.fixed.iter().chain(self.rotating.values().flatten()).cloned()))
    }
}

/// What may be stored of a call that has ended.
pub(crate) struct Ended {
    pub row: Record,
    /// For a repeat. The row's own may be withheld.
    pub result: Result<Value, Failure>,
    /// The whole rows of the calls below it, which have been withheld so far.
    pub below: Vec<Record>,
}

impl Redaction {
    pub fn new(secrets: impl IntoIterator<Item = String>) -> Self {
        let redaction =
            Self { secrets: ArcSwap::from_pointee(Scrubber::new([])), values: Mutex::default() };
        redaction.learn(secrets);
        redaction
    }

    /// None is ever dropped, since a running call may still hold it.
    pub fn learn(&self, secrets: impl IntoIterator<Item = String>) {
        let mut values = self.values.lock();
        values.fixed.extend(secrets);
        self.secrets.store(values.scrubber());
    }

    /// The value before it is kept too, for the calls that still hold it.
    pub fn rotate(&self, secret: &Secret) {
        let mut values = self.values.lock();
        let latest = values.rotating.entry(secret.name().to_owned()).or_default();
        if latest.iter().all(|it| it != secret.value()) {
            *latest = [secret.value().to_owned(), std::mem::take(&mut latest[0])];
            self.secrets.store(values.scrubber());
        }
    }

    /// The host's, and those that this call was lent.
    fn secrets(&self, masks: &Masks) -> Vec<Arc<Scrubber>> {
        [self.secrets.load_full()].into_iter().chain(masks.lent.clone()).collect()
    }

    /// Whether a row is fit for everyone as it is.
    pub fn is_idle(&self, masks: &Masks) -> bool {
        self.secrets.load().is_empty()
            && masks.lent.is_none()
            && masks.is_plain()
            && !masks.is_provisional
            && masks.marks.as_deref().is_none_or(Marks::is_empty)
    }

    pub fn for_caller(&self, result: &mut Result<Value, Failure>) {
        scrub_result(&self.secrets.load(), result);
    }

    /// Otherwise a caller could hide the payee from the approver by giving it as the card, too.
    pub fn for_approver(&self, masks: &Masks, arguments: &Value) -> Value {
        let mut arguments = arguments.clone();
        let own = masks.mask_arguments(&mut arguments);
        if let Some(marks) = &masks.marks {
            marks.scrubber(|literal| !own.contains(literal)).value(&mut arguments);
        }
        self.secrets(masks).iter().for_each(|secrets| _ = secrets.value(&mut arguments));
        arguments
    }

    pub fn for_beginning(&self, masks: &Masks, record: Record) -> Record {
        let masked = mask(masks, record);
        if masks.is_provisional { withhold(&masked.record) } else { self.search(masks, masked) }
    }

    /// `record` has a result. `is_final` says that no later try will go further than this one.
    pub fn for_ending(
        &self,
        masks: &Masks,
        record: Record,
        is_root: bool,
        is_final: bool,
    ) -> Ended {
        let masked = mask(masks, record);
        let waiting = masks.marks.as_deref().filter(|_| masks.is_provisional);
        let withheld = waiting.filter(|_| !is_root).map(|marks| {
            if masked.record.notes.repeat_of.is_some() && !masks.names.is_empty() {
                marks.miss();
            }
            marks.defer(masked.clone());
            withhold(&masked.record)
        });
        let searched = self.search(masks, masked);
        let result = searched.result.clone().expect("an ended call has a result");
        let Some(marks) = waiting.filter(|_| is_root) else {
            return Ended { row: withheld.unwrap_or(searched), result, below: Vec::new() };
        };
        // An earlier try may have passed any of these arguments on, under any name.
        let is_a_retry = result.as_ref().is_err_and(|it| it.kind == ErrorKind::OutcomeUnknown);
        let is_unmarked = is_a_retry || !marks.is_complete(&masks.names, is_final);
        let release = |mut record: Record| {
            if is_unmarked {
                record.arguments = WITHHELD.into();
                record.notes.requests.clear();
                record.recording = record.recording.map(|_| Recording::skipped(MASKED));
            }
            record
        };
        let below = marks.take_deferred().into_iter().map(|it| release(self.search(masks, it)));
        Ended { below: below.collect(), row: release(searched), result }
    }

    /// What else a recording must not hold, if it may be kept for resuming at all. A resumed call
    /// would not mark again what its finished children did.
    pub fn for_pause(&self, masks: &Masks) -> Option<Vec<Arc<Scrubber>>> {
        masks.marks.as_deref().is_none_or(Marks::is_empty).then(|| self.secrets(masks))
    }

    /// A search less what a call that has ended shows to be sensitive. None if some may be left,
    /// as when the user wrote a card's number with other spaces than the call has.
    pub fn for_example(&self, masks: &Masks, text: &str, is_final: bool) -> Option<String> {
        let mut text = text.to_owned();
        self.secrets(masks).iter().for_each(|secrets| _ = secrets.text(&mut text));
        let Some(marks) = &masks.marks else { return Some(text) };
        marks.scrubber(|_| true).text(&mut text);

        let bare = |text: &str| -> String {
            text.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
        };
        let rest = bare(&text);
        let is_left = |literal: &str| {
            let literal = bare(literal);
            literal.len() >= RECOGNISABLE && rest.contains(&literal)
        };
        let is_marked = !masks.is_provisional || marks.is_complete(&masks.names, is_final);
        (is_marked && marks.scrubber(is_left).is_empty()).then_some(text)
    }

    /// Takes out all that the chain has marked so far, and the host's secrets.
    fn search(&self, masks: &Masks, Masked { mut record, own }: Masked) -> Record {
        let marks = masks.marks.as_deref().filter(|marks| !marks.is_empty());
        if let Some(marks) = marks {
            marks
                .scrubber(|it| Scrubber::is_long(it) || !own.contains(it))
                .value(&mut record.arguments);
            // A value in a URL may be escaped, split or in lower case.
            record.notes.requests.iter_mut().for_each(|request| request.url = "[masked]".into());
            scrub_notes_and_result(&marks.scrubber(|_| true), &mut record);
        }
        let mut had_secret = false;
        for secrets in self.secrets(masks).iter().filter(|it| !it.is_empty()) {
            had_secret |= secrets.value(&mut record.arguments);
            scrub_notes_and_result(secrets, &mut record);
            had_secret |=
                record.recording.as_ref().is_some_and(|it| it.texts().any(|it| secrets.finds(&it)));
        }
        if let Some(recording) = record.recording.as_mut().filter(|_| marks.is_some() || had_secret)
        {
            *recording = Recording::skipped(MASKED);
        }
        record
    }
}

fn mask(masks: &Masks, mut record: Record) -> Masked {
    let own = masks.mask_arguments(&mut record.arguments);
    if let Some(Ok(result)) = &mut record.result {
        masks.mask_result(result);
    }
    Masked { record, own }
}

/// The row with nothing that a caller or a guest wrote.
fn withhold(record: &Record) -> Record {
    let result = record.result.as_ref().map(|result| match result {
        Ok(_) => Ok(WITHHELD.into()),
        Err(failure) if quotes(failure) => Err(Failure::new(failure.kind, WITHHELD)),
        Err(failure) => Err(Failure { detail: None, ..failure.clone() }),
    });
    let mut notes = record.notes.clone();
    (notes.reason, notes.logs, notes.repairs, notes.requests) = Default::default();
    notes.permissions.retain(|line| !line.starts_with(Notes::DENIED));
    let recording = record.recording.as_ref().map(|_| Recording::skipped(MASKED));
    Record { arguments: WITHHELD.into(), result, content: false, notes, recording, ..record.bare() }
}

fn scrub_notes_and_result(scrubber: &Scrubber, record: &mut Record) {
    if scrubber.is_empty() {
        return;
    }
    if let Some(result) = &mut record.result {
        scrub_result(scrubber, result);
    }
    if record.stage.is_none() && record.result.as_ref().is_some_and(names_no_skill) {
        scrubber.text(&mut record.skill);
    }
    let Notes { reason, repairs, permissions, logs, requests, .. } = &mut record.notes;
    let denials = permissions.iter_mut().filter(|line| line.starts_with(Notes::DENIED));
    let logs = logs.iter_mut().map(|line| &mut line.message);
    let requests = requests.iter_mut().map(|request| &mut request.url);
    let texts = logs.chain(reason).chain(repairs).chain(denials).chain(requests);
    texts.for_each(|text| _ = scrubber.text(text));
}

fn scrub_result(scrubber: &Scrubber, result: &mut Result<Value, Failure>) {
    match result {
        Ok(value) => _ = scrubber.value(value),
        Err(failure) => {
            let message = quotes(failure).then_some(&mut failure.message);
            failure.detail.iter_mut().chain(message).for_each(|text| _ = scrubber.text(text));
        }
    }
}

/// Whether its message may hold what a caller or a guest wrote.
fn quotes(failure: &Failure) -> bool {
    use ErrorKind::{InvalidArguments, InvalidOutput, SkillError, UnknownSkill};
    matches!(failure.kind, SkillError | InvalidArguments | InvalidOutput | UnknownSkill)
}

fn names_no_skill(result: &Result<Value, Failure>) -> bool {
    result.as_ref().is_err_and(|failure| failure.kind == ErrorKind::UnknownSkill)
}
