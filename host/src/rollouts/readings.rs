//! Keeps a canary's figures from time to time, so that its course can be drawn at any later time.

use std::sync::atomic::Ordering;

use super::Rollouts;
use super::deployments::Snapshot;
use super::trial::Ledger;
use crate::error::Error;
use crate::rollout::{Canary, Figures, Reading};

/// The actions that can end a canary.
const ENDINGS: [&str; 3] = ["promote", "rollback", "deploy"];

impl Rollouts {
    /// Nothing is decided by readings, so one that cannot be stored is left out.
    pub(super) async fn take_reading(&self, ledger: &Ledger, canary: &Canary, figures: &Figures) {
        let now = self.store.clock().stamp();
        let slot = Reading::slot(canary, now);
        if ledger.latest_slot.fetch_max(slot, Ordering::Relaxed) >= slot {
            return;
        }
        let reading = Reading::new(canary, figures, now);
        if let Err(error) = self.store.add_reading(&canary.id, slot, &reading).await {
            tracing::debug!("a reading of the canary of {} is left out: {error}", ledger.skill);
        }
    }

    /// Those of the latest canary, oldest first. The last has the figures as they stand.
    pub async fn readings(&self, snapshot: &Snapshot) -> Result<Vec<Reading>, Error> {
        let Snapshot { skill, deployment, .. } = snapshot;
        let Some(canary) = deployment.latest_canary() else { return Ok(Vec::new()) };
        let mut readings: Vec<Reading> = self.store.readings(&canary.id).await?;
        let ending = match deployment.canary {
            Some(_) => None,
            None => {
                let events = self.store.events(skill).await?;
                events.into_iter().rfind(|event| ENDINGS.contains(&event.action.as_str()))
            }
        };
        let at = ending.map_or_else(|| self.store.clock().stamp(), |event| event.at);
        let last = Reading::new(canary, &self.figures(&canary.id).await?, at);
        // A host that was late to hear of the end may have gone on.
        readings.retain(|reading| reading.at <= last.at);
        readings.push(last);
        Ok(readings)
    }
}
