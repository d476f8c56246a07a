//! What a door reports about its host's condition.

use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;
use tokio::time::timeout;

use super::Host;
use crate::catalog::Skill;
use crate::problem::Problem;

/// Within the time that a load balancer gives a probe.
const STORE_PATIENCE: Duration = Duration::from_millis(800);
/// A store that takes longer to say its size counts as down. Prometheus gives a scrape ten seconds.
const SIZE_PATIENCE: Duration = Duration::from_secs(3);

/// The store, as this host finds it.
#[derive(Serialize, JsonSchema)]
pub(crate) struct StoreHealth {
    /// What is wrong, if it does not answer or takes no writes.
    trouble: Option<String>,
    /// All that it holds. Null while it does not answer.
    pub size_bytes: Option<u64>,
    /// The calls that this host could not record, since it started.
    pub lost_calls: u64,
}

impl Host {
    /// Why calls had better go to another host for now, if they had.
    pub(crate) async fn unreadiness(&self) -> Option<&'static str> {
        let dispatcher = &self.inner.dispatcher;
        if dispatcher.admission.is_draining() {
            return Some("The host is stopping.");
        }
        let answer = timeout(STORE_PATIENCE, dispatcher.store.generation()).await;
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

    pub(crate) async fn store_health(&self) -> StoreHealth {
        let (store, journal) = (&self.inner.dispatcher.store, &self.inner.dispatcher.journal);
        let (size_bytes, trouble) = match timeout(SIZE_PATIENCE, store.footprint()).await {
            Ok(Ok(size)) => {
                (Some(size), journal.is_stalled().then(|| "The store takes no writes.".to_owned()))
            }
            Ok(Err(error)) => (None, Some(format!("The store is out of reach: {error}"))),
            Err(_) => (None, Some("The store is not answering.".to_owned())),
        };
        StoreHealth { trouble, size_bytes, lost_calls: journal.lost() }
    }
}
