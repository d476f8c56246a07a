//! Removing what has expired. The store itself says how long calls are kept.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Store;
use super::sql::{Access, Cell, Cells, sql};
use crate::error::Error;

/// Few enough rows that removing them holds up other writers for only milliseconds.
const ROWS_PER_PASS: u64 = 2_000;
/// Calls from before this are not those of the process that is looking.
const JUST_NOW: Duration = Duration::from_secs(60);

/// How long a store keeps calls.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Retention {
    pub keep: Duration,
    /// The path of the configuration that set it.
    pub by: String,
    /// What that file said at the time. `skillhost retention` may have overruled it.
    pub configured: Duration,
}

impl dyn Store {
    pub async fn retention(&self) -> Result<Option<Retention>, Error> {
        let find = sql!("SELECT value FROM settings WHERE name = 'retention'");
        self.read(find).await?.first(Cells::json)
    }

    pub async fn set_retention(&self, retention: &Retention) -> Result<(), Error> {
        let text = "INSERT INTO settings VALUES ('retention', ?1)
                    ON CONFLICT (name) DO UPDATE SET value = ?1";
        self.write(sql!(text, Cell::json(retention))).await.map(drop)
    }

    /// From the oldest call to the newest that is not brand new.
    pub async fn span_of_calls(&self) -> Result<Duration, Error> {
        let text = "SELECT (SELECT MIN(started_at) FROM calls),
                           (SELECT MAX(started_at) FROM calls WHERE started_at < ?1)";
        let reply = self.read(sql!(text, self.clock().ago(JUST_NOW))).await?;
        let ends = reply.first(|row| Ok(row.optional_time()?.zip(row.optional_time()?)))?;
        Ok(ends.flatten().and_then(|(old, new)| new.duration_since(old).ok()).unwrap_or_default())
    }

    /// Removes some of what has expired, and says whether there may be more.
    pub async fn expire(&self, keep_calls: Option<Duration>) -> Result<bool, Error> {
        self.set_clock().await?;
        let (clock, day) = (self.clock(), self.clock().a_day_ago());
        let of_calls =
            [("calls", "started_at"), ("scores", "at"), ("differences", "at"), ("captures", "at")];
        let of_calls = of_calls
            .into_iter()
            .filter_map(|(table, time)| Some((table, "call_id", time, clock.ago(keep_calls?))));
        let by_time = of_calls.chain([
            ("claims", "key", "claimed_at", day),
            ("approvals", "id", "requested_at", day),
            ("filings", "id", "filed_at", day),
            ("origins", "approval", "at", day),
            ("denials", "id", "requested_at", day),
            ("pauses", "key", "paused_at", day),
            ("forgotten", "alias", "at", day),
        ]);
        let by_time = by_time.map(|(table, key, time, cutoff)| {
            // The outer test spares a key that was claimed anew after the inner one.
            let text = format!(
                "DELETE FROM {table} WHERE {key} IN
                 (SELECT {key} FROM {table} WHERE {time} < ?1 ORDER BY {time} LIMIT ?2)
                 AND {time} + 0 < ?1"
            );
            sql!(text, cutoff, ROWS_PER_PASS)
        });
        let orphans = ["pause_ties", "pause_rivals"].map(|table| {
            sql!(format!(
                "DELETE FROM {table} WHERE NOT EXISTS (SELECT 1 FROM pauses WHERE key = {table}.key)"
            ))
        });
        let silent = sql!("DELETE FROM troubles WHERE at < ?1", day);
        let statements = Vec::from_iter(by_time.chain(orphans).chain([silent]));
        let replies = self.replies(Access::Amend, statements).await?;
        Ok(replies.iter().any(|reply| reply.changed == ROWS_PER_PASS))
    }
}
