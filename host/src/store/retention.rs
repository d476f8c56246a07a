//! Removing what has expired, and what a user has asked to have erased.

use std::time::{Duration, SystemTime};

use serde::Serialize;

use super::Store;
use super::sql::{Access, Cell, Cells, sql};
use crate::error::Error;

/// Few enough rows that removing them holds up other writers for only milliseconds.
const ROWS_PER_PASS: u64 = 2_000;

/// Idempotency keys and approvals from before this have expired.
pub(super) fn a_day_ago() -> SystemTime {
    ago(Duration::from_secs(86_400))
}

fn ago(span: Duration) -> SystemTime {
    SystemTime::now().checked_sub(span).unwrap_or(SystemTime::UNIX_EPOCH)
}

/// How many rows of each kind were erased.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, schemars::JsonSchema)]
pub(crate) struct Forgotten {
    pub calls: u64,
    pub state: u64,
    pub keys: u64,
    pub approvals: u64,
}

impl dyn Store {
    pub async fn forget(&self, user: &str) -> Result<Forgotten, Error> {
        let deletes = ["calls", "state", "claims", "approvals"]
            .map(|table| sql!(format!("DELETE FROM {table} WHERE owner = ?1"), Cell::label(user)));
        let replies = self.replies(Access::Amend, deletes).await?;
        self.scrub().await?;
        let [calls, state, keys, approvals] = std::array::from_fn(|index| replies[index].changed);
        Ok(Forgotten { calls, state, keys, approvals })
    }

    /// Removes some of what has expired, and says whether there may be more.
    pub async fn expire(&self, keep_calls: Duration) -> Result<bool, Error> {
        let deletes = [
            ("calls", "call_id", "started_at", ago(keep_calls)),
            ("claims", "key", "claimed_at", a_day_ago()),
            ("approvals", "id", "requested_at", a_day_ago()),
        ]
        .map(|(table, key, time, cutoff)| {
            // The outer test spares a key that was claimed anew after the inner one.
            let text = format!(
                "DELETE FROM {table} WHERE {key} IN
                 (SELECT {key} FROM {table} WHERE {time} < ?1 ORDER BY {time} LIMIT ?2)
                 AND {time} + 0 < ?1"
            );
            sql!(text, cutoff, ROWS_PER_PASS)
        });
        let replies = self.replies(Access::Amend, deletes).await?;
        Ok(replies.iter().any(|reply| reply.changed == ROWS_PER_PASS))
    }

    /// Removes some of the oldest calls if the journal is past `max_bytes`, and says how many.
    pub async fn trim_calls(&self, max_bytes: u64) -> Result<u64, Error> {
        let Some(size) = self.size().await?.filter(|size| *size > max_bytes) else { return Ok(0) };
        // Versions and state never expire, so they must not crowd the calls out.
        let lasting = sql!(
            "SELECT (SELECT COALESCE(SUM(LENGTH(content)), 0) FROM blobs)
                  + (SELECT COALESCE(SUM(2 * LENGTH(key) + LENGTH(value)), 0) FROM state)"
        );
        let lasting = self.read(lasting).await?.first(Cells::count)?.unwrap_or(0);
        if size.saturating_sub(lasting) <= max_bytes {
            return Ok(0);
        }
        // A tenth at most, so that a journal of a few large calls is not emptied.
        let oldest = sql!(
            "DELETE FROM calls WHERE call_id IN (SELECT call_id FROM calls ORDER BY started_at
             LIMIT (SELECT (COUNT(*) + 8) / 10 FROM (SELECT 1 FROM calls LIMIT ?1) AS sample))",
            ROWS_PER_PASS * 10,
        );
        Ok(self.amend(oldest).await?.changed)
    }
}
