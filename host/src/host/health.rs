//! What a door reports about its host's condition.

use std::sync::Arc;

use super::Host;
use crate::catalog::Skill;
use crate::problem::Problem;

impl Host {
    /// What was skipped or shadowed when the folders were last read.
    pub(crate) fn catalog_problems(&self) -> Vec<Problem> {
        self.inner.dispatcher.rollouts.routes().catalog.problems.clone()
    }

    /// Each running canary, with the percentage of calls that it gets.
    pub(crate) fn canary_shares(&self) -> Vec<(Arc<Skill>, u8)> {
        let routes = self.inner.dispatcher.rollouts.routes();
        let share = |name: &str| Some((routes.canary(name)?.clone(), routes.canary_percent(name)?));
        routes.skills().iter().filter_map(|skill| share(skill.name())).collect()
    }

    /// How many calls could not be recorded.
    pub(crate) fn lost_calls(&self) -> u64 {
        self.inner.dispatcher.journal.lost()
    }
}
