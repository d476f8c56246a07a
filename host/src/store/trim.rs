//! Keeping an embedded store within its size. The SQL here is only SQLite's.

use std::time::SystemTime;

use super::Store;
use super::sql::{Access, Cell, Cells, Statement, sql};
use crate::error::Error;

/// Few enough that removing them holds up other writers for only milliseconds.
const ROWS_PER_PASS: u64 = 2_000;
/// The newest calls keep one part in this many of the limit, so that a store which is full of
/// other things still has a journal.
const JOURNAL_SHARE: u64 = 4;
/// No more than this many are kept that way, since each pass adds up their sizes.
const NEWEST_KEPT: u64 = 10_000;

const SIZE: &str = "OCTET_LENGTH(body) + COALESCE(OCTET_LENGTH(recording), 0)";
/// Release 1 does not note a call's effect, so each of its calls counts as having had one.
const HAD_NO_EFFECT: &str =
    "CASE WHEN json_valid(body) THEN json_extract(body, '$.notes.effect') = 'none' END";

#[derive(Debug, PartialEq)]
pub(crate) enum Trimmed {
    /// The store is within its limit.
    Fits,
    /// Some calls were looked at, and those that could go are gone.
    Partly,
    /// All that is left has to stay.
    Stuck,
}

impl dyn Store {
    /// Removes some of the oldest calls if the whole store is past `max_bytes`. A call that may
    /// have had an effect stays for a day, as its key does.
    ///
    /// `spared` is how far earlier passes have got among the last day's calls.
    pub async fn trim_calls(
        &self,
        max_bytes: u64,
        spared: &mut SystemTime,
    ) -> Result<Trimmed, Error> {
        if self.size().await?.is_none_or(|size| size <= max_bytes) {
            return Ok(Trimmed::Fits);
        }
        let share = max_bytes / JOURNAL_SHARE;
        let newest = self.reach("DESC", SystemTime::UNIX_EPOCH, NEWEST_KEPT, share);
        let Some(kept_from) = newest.await? else { return Ok(Trimmed::Stuck) };

        let fresh_from = self.clock().a_day_ago();
        // A small part of the limit at a time, so that a journal of large calls is not emptied.
        let next = |from| self.reach("ASC", from, ROWS_PER_PASS, share / JOURNAL_SHARE);
        if let Some(to) = next(SystemTime::UNIX_EPOCH).await? {
            let test = "started_at <= ?1 AND started_at < ?2";
            if self.remove_calls(test, &[to, kept_from.min(fresh_from)]).await? > 0 {
                return Ok(Trimmed::Partly);
            }
        }
        let Some(to) = next(*spared).await? else { return Ok(Trimmed::Stuck) };
        let test =
            format!("started_at > ?1 AND started_at <= ?2 AND started_at < ?3 AND {HAD_NO_EFFECT}");
        self.remove_calls(&test, &[*spared, to, kept_from]).await?;
        if to >= kept_from {
            return Ok(Trimmed::Stuck);
        }
        *spared = to;
        Ok(Trimmed::Partly)
    }

    /// Removes the calls that pass `test`, with their captured searches, and counts them.
    async fn remove_calls(&self, test: &str, times: &[SystemTime]) -> Result<u64, Error> {
        let values = Vec::from_iter(times.iter().copied().map(Cell::from));
        let calls = format!("FROM calls WHERE {test}");
        let statements = [
            format!("DELETE FROM captures WHERE call_id IN (SELECT call_id {calls})"),
            format!("DELETE {calls}"),
        ]
        .map(|text| Statement::new(text, values.clone()));
        Ok(self.last(Access::Amend, statements).await?.changed)
    }

    /// When the last call started, of those after `from` in this order that fill `rows` or `bytes`.
    async fn reach(
        &self,
        order: &str,
        from: SystemTime,
        rows: u64,
        bytes: u64,
    ) -> Result<Option<SystemTime>, Error> {
        let text = format!(
            "SELECT started_at FROM (
                 SELECT started_at,
                     SUM(size) OVER (ORDER BY started_at {order} ROWS UNBOUNDED PRECEDING) - size
                     AS earlier
                 FROM (SELECT started_at, {SIZE} AS size FROM calls WHERE started_at > ?1
                       ORDER BY started_at {order} LIMIT ?2)
             ) WHERE earlier <= ?3 ORDER BY earlier DESC LIMIT 1"
        );
        self.read(sql!(text, from, rows, bytes)).await?.first(Cells::time)
    }
}
