//! The sensitive values that the calls of one chain have met.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use parking_lot::Mutex;
use serde_json::Value;

use crate::secrets::Scrubber;
use crate::store::Record;

/// Of rows that wait for the end of their chain. Any beyond it stay withheld.
const MAX_DEFERRED_BYTES: usize = 16 << 20;

#[derive(Default)]
pub(super) struct Marks {
    found: Mutex<Option<Found>>,
    /// A repeat has answered for calls that would have marked.
    has_gap: AtomicBool,
    /// With their size.
    deferred: Mutex<(Vec<Masked>, usize)>,
}

/// A row that is masked by position, and has yet to be searched.
#[derive(Clone)]
pub(super) struct Masked {
    pub record: Record,
    /// What was taken out of its arguments.
    pub own: BTreeSet<String>,
}

/// It exists once anything was masked, even a boolean, which leaves nothing to search for.
#[derive(Default)]
struct Found {
    literals: BTreeSet<String>,
    /// Fields that stood in the open beside a short literal, and merely equal it.
    coincidences: BTreeSet<(String, String)>,
    /// The sensitive parameters of nested calls whose values have been met.
    names: BTreeSet<String>,
}

impl Marks {
    pub fn is_empty(&self) -> bool {
        self.found.lock().is_none()
    }

    /// Whether all that calls below could mark is marked, as it is when no later try goes further.
    pub fn is_complete(&self, foreseen: &BTreeSet<String>, is_final: bool) -> bool {
        let has_met = |found: &Found| !foreseen.is_empty() && foreseen.is_subset(&found.names);
        is_final && !self.has_gap.load(Relaxed) || self.found.lock().as_ref().is_some_and(has_met)
    }

    pub fn miss(&self) {
        self.has_gap.store(true, Relaxed);
    }

    pub fn defer(&self, row: Masked) {
        let (rows, bytes) = &mut *self.deferred.lock();
        *bytes += row.record.to_row().bytes();
        rows.extend((*bytes <= MAX_DEFERRED_BYTES).then_some(row));
    }

    pub fn take_deferred(&self) -> Vec<Masked> {
        std::mem::take(&mut self.deferred.lock().0)
    }

    /// `literals` were taken out of what is now `masked`.
    pub fn add(&self, literals: &[String], masked: &Value, names: Vec<String>) {
        let short =
            literals.iter().map(String::as_str).filter(|it| !Scrubber::is_long(it)).collect();
        let mut found = self.found.lock();
        let found = found.get_or_insert_default();
        found.literals.extend(literals.iter().cloned());
        found.names.extend(names);
        coincidences(masked, &short, &mut found.coincidences);
    }

    /// A result's open field may be a copy that the guest made, so it is no coincidence.
    pub fn add_result(&self, literals: &[String]) {
        self.found.lock().get_or_insert_default().literals.extend(literals.iter().cloned());
    }

    pub fn scrubber(&self, wanted: impl Fn(&str) -> bool) -> Scrubber {
        let Some(found) = &*self.found.lock() else { return Scrubber::default() };
        let literals = found.literals.iter().filter(|literal| wanted(literal));
        Scrubber::new(literals.cloned()).sparing(found.coincidences.clone())
    }
}

fn coincidences(value: &Value, short: &BTreeSet<&str>, found: &mut BTreeSet<(String, String)>) {
    match value {
        _ if short.is_empty() => {}
        Value::Array(items) => items.iter().for_each(|item| coincidences(item, short, found)),
        Value::Object(fields) => {
            for (key, field) in fields {
                match Scrubber::literal(field) {
                    Some(text) if short.contains(&*text) => {
                        _ = found.insert((key.clone(), text.into()))
                    }
                    _ => coincidences(field, short, found),
                }
            }
        }
        _ => {}
    }
}
