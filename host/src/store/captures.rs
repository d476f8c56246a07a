//! Searches that a successful call followed. Each goes when its call's row does.

use std::time::SystemTime;

use super::Store;
use super::forget::OnBehalf;
use super::sql::{Cell, sql};
use super::writes::Writes;
use crate::error::Error;

/// At most 2 MiB of prompts.
const PAGE: u64 = 1_000;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Captured {
    pub call_id: String,
    pub prompt: String,
    pub skill: String,
}

impl Writes {
    /// After the call's row. `behalf` dates from the search, since its user may have been
    /// forgotten between the two.
    pub fn capture(&mut self, call_id: &str, prompt: &str, behalf: OnBehalf<'_>) {
        self.0.push(sql!(
            "INSERT INTO captures SELECT call_id, owner, started_at, ?2 FROM calls WHERE call_id = ?1
             AND NOT EXISTS (SELECT 1 FROM forgotten WHERE alias = ?3 AND at >= ?4)
             ON CONFLICT DO NOTHING",
            Cell::label(call_id),
            Cell::json(&prompt),
            behalf.alias(),
            behalf.since,
        ));
    }

    pub fn drop_capture(&mut self, call_id: &str) {
        self.0.push(sql!("DELETE FROM captures WHERE call_id = ?1", Cell::label(call_id)));
    }
}

impl dyn Store {
    pub async fn captured(
        &self,
        since: Option<SystemTime>,
        after: Option<&Captured>,
    ) -> Result<Vec<Captured>, Error> {
        let find = sql!(
            "SELECT captures.call_id, prompt, skill
             FROM captures JOIN calls ON calls.call_id = captures.call_id
             WHERE captures.call_id > ?1 AND at >= ?2 ORDER BY captures.call_id LIMIT ?3",
            after.map(|it| it.call_id.clone()).unwrap_or_default(),
            since.unwrap_or(SystemTime::UNIX_EPOCH),
            PAGE,
        );
        let rows = self.read(find).await?;
        rows.all(|row| {
            Ok(Captured { call_id: row.text()?, prompt: row.json()?, skill: row.text()? })
        })
    }
}
