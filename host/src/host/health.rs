//! What a door reports about its host's condition.

use std::sync::Arc;
use std::time::Duration;

use super::Host;
use crate::catalog::Skill;
use crate::error::Error;
use crate::problem::Problem;

/// Within the time that a load balancer gives a probe.
const STORE_PATIENCE: Duration = Duration::from_millis(800);

impl Host {
    /// Why calls had better go to another host for now, if they had.
    pub(crate) async fn unreadiness(&self) -> Option<&'static str> {
        let dispatcher = &self.inner.dispatcher;
        if dispatcher.admission.is_draining() {
            return Some("The host is stopping.");
        }
        let answer = tokio::time::timeout(STORE_PATIENCE, dispatcher.store.generation()).await;
        if !matches!(answer, Ok(Ok(_))) || dispatcher.journal.is_stalled() {
            return Some("The store is out of reach.");
        }
        (!dispatcher.rollouts.is_warm()).then_some("Deployed handlers are being compiled.")
    }

    /// Lets no further root call start. Those that have started finish, with their children.
    pub(crate) fn drain(&self) {
        self.inner.dispatcher.admission.drain();
    }

    /// What was skipped or shadowed when the folders were last read.
    pub(crate) fn catalog_problems(&self) -> Vec<Problem> {
        self.inner.dispatcher.rollouts.routes().catalog.problems.clone()
    }

    /// Each running canary, with the percentage of calls that it gets.
    pub(crate) fn canary_shares(&self) -> Vec<(Arc<Skill>, u8)> {
        let routes = self.inner.dispatcher.rollouts.routes();
        let share = |name: &str| Some((routes.canary(name)?.clone(), routes.canary_percent(name)?));
        routes.owners().filter_map(|skill| share(skill.name())).collect()
    }

    /// Each version that takes calls.
    pub(crate) fn live_versions(&self) -> Vec<Arc<Skill>> {
        let routes = self.inner.dispatcher.rollouts.routes();
        let live = routes.owners().flat_map(|skill| routes.live(skill.name()));
        live.flat_map(Skill::callables).cloned().collect()
    }

    pub(crate) async fn store_bytes(&self) -> Result<u64, Error> {
        self.inner.dispatcher.store.footprint().await
    }

    /// How many calls could not be recorded.
    pub(crate) fn lost_calls(&self) -> u64 {
        self.inner.dispatcher.journal.lost()
    }
}
