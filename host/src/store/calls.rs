//! The journal's table.

use std::time::SystemTime;

use super::sql::{Cell, Cells, Statement, sql};
use super::{Record, Store};
use crate::error::Error;
use crate::services::Recording;

/// A caller may put any number of calls in one trace. This many still fit in memory.
const MAX_TRACE: u64 = 10_000;

/// Which calls to list. They have to match every field that is set.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Filter {
    pub skill: Option<String>,
    pub user: Option<String>,
    pub conversation: Option<String>,
    pub since: Option<SystemTime>,
    pub failed: bool,
    pub limit: usize,
}

impl Default for Filter {
    fn default() -> Self {
        Self { skill: None, user: None, conversation: None, since: None, failed: false, limit: 50 }
    }
}

impl dyn Store {
    /// Newest first.
    pub async fn calls(&self, filter: &Filter) -> Result<Vec<Record>, Error> {
        let mut text = format!("SELECT {} FROM calls WHERE started_at >= ?1", Record::COLUMNS);
        let mut values: Vec<Cell> = vec![
            filter.since.unwrap_or(SystemTime::UNIX_EPOCH).into(),
            (filter.limit as u64).into(),
        ];
        for (column, wanted) in [
            ("skill", &filter.skill),
            ("owner", &filter.user),
            ("conversation", &filter.conversation),
        ] {
            if let Some(wanted) = wanted {
                values.push(Cell::label(wanted));
                text += &format!(" AND {column} = ?{}", values.len());
            }
        }
        if filter.failed {
            text += " AND error IS NOT NULL";
        }
        text += " ORDER BY started_at DESC, call_id DESC LIMIT ?2";
        self.records(Statement::new(text, values)).await
    }

    /// The trace that has this id, or that holds the call with this id. Oldest first.
    pub async fn trace(&self, id: &str) -> Result<Vec<Record>, Error> {
        let text = format!(
            "SELECT {} FROM calls
             WHERE trace_id = COALESCE((SELECT trace_id FROM calls WHERE call_id = ?1), ?1)
             ORDER BY started_at, call_id LIMIT ?2",
            Record::COLUMNS
        );
        let find = sql!(text, Cell::label(id), MAX_TRACE);
        self.records(find).await
    }

    /// A repeat's row holds no arguments, so it gets those of the call that it repeats.
    async fn records(&self, find: Statement) -> Result<Vec<Record>, Error> {
        let mut records = self.read(find).await?.all(Record::read)?;
        for record in records.iter_mut().filter(|record| record.arguments.is_null()) {
            let Some(first) = &record.notes.repeat_of else { continue };
            let text = format!("SELECT {} FROM calls WHERE call_id = ?1", Record::COLUMNS);
            let first = self.read(sql!(text, Cell::label(first))).await?.first(Record::read)?;
            record.arguments = first.map(|first| first.arguments).unwrap_or_default();
        }
        Ok(records)
    }

    pub async fn recording(&self, call_id: &str) -> Result<Option<Recording>, Error> {
        let find = sql!(
            "SELECT recording FROM calls WHERE call_id = ?1 AND recording IS NOT NULL",
            Cell::label(call_id),
        );
        let json = self.read(find).await?.first(Cells::text)?;
        Ok(json.map(|json| {
            serde_json::from_str(&json).unwrap_or_else(|error| Recording {
                skipped: Some(format!("its recording cannot be read: {error}")),
                ..Recording::default()
            })
        }))
    }
}
