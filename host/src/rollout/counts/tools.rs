//! The same counts again for each tool of a set, so that a rare one is not lost among the rest.

use std::collections::{BTreeMap, BTreeSet};

use super::{Counts, Observation, Pending};
use crate::store::Tally;

/// Starts a tool's counters, and its name follows.
const PREFIX: &str = "tool.";
/// How many tools can be called in the rollout.
const NUMBER: &str = "tools";

#[derive(Clone, Debug, Default, PartialEq)]
pub(in crate::rollout) struct Tools {
    /// Those that have been called.
    pub counts: BTreeMap<String, Counts>,
    /// Called or not. It must not grow with the calls, since the evidence is shared out by it.
    pub number: usize,
    /// Those whose newest calls include a failure of the canary.
    pub just_failed: BTreeSet<String>,
}

impl Tools {
    pub fn from_counters(counters: &BTreeMap<String, i64>) -> Self {
        let mut by_tool = BTreeMap::<_, BTreeMap<_, _>>::new();
        for (name, count) in super::under(counters, PREFIX) {
            if let Some((tool, name)) = name.split_once('.') {
                by_tool.entry(tool).or_default().insert(name.to_owned(), count.cast_signed());
            }
        }
        let counts =
            by_tool.iter().map(|(tool, it)| ((*tool).to_owned(), Counts::from_counters(it)));
        let number = counters.get(NUMBER).map_or(0, |number| number.unsigned_abs() as usize);
        Self {
            counts: counts.collect(),
            number: number.max(by_tool.len()),
            just_failed: BTreeSet::new(),
        }
    }
}

impl Counts {
    pub fn just_failed(&mut self, tools: BTreeSet<String>) {
        self.tools.just_failed = tools;
    }
}

impl Pending {
    /// Comes besides [`Self::add`]. Slowness is judged for the set as a whole.
    pub fn add_for_tool(&mut self, tool: &str, among: usize, call: Observation) {
        self.counts.tools.number = among;
        self.tools.entry(tool.to_owned()).or_default().add(Observation { run_time: None, ..call });
    }

    pub fn tools_that_failed(&self) -> BTreeSet<String> {
        let failed = self.tools.iter().filter(|(_, calls)| calls.has_canary_failure());
        failed.map(|(tool, _)| tool.clone()).collect()
    }

    pub(super) fn tally_tools(&self, tally: &mut Tally) {
        let number = (NUMBER.to_owned(), self.counts.tools.number as i64);
        tally.set.extend((!self.tools.is_empty()).then_some(number));
        for (tool, calls) in &self.tools {
            tally.include(&format!("{PREFIX}{tool}."), calls.tally());
        }
    }
}
