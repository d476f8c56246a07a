//! The journal's table.

use std::sync::Arc;

use futures::{Stream, stream};

use super::filter::{Cursor, Filter, Values};
use super::sql::{Cell, Cells, Statement, sql};
use super::{Record, Store};
use crate::error::Error;
use crate::services::Recording;

/// A caller may put any number of calls in one trace. Nobody reads more than this many.
const MAX_TRACE: usize = 10_000;
/// A page ends with the row that takes it past this. Parsed, JSON can take a hundred times its size.
const PAGE_BYTES: u64 = 1 << 20;
/// About as many small calls as fill a page.
const PAGE_ROWS: usize = 1_000;

/// Calls that are yet to be read, a page at a time.
pub(crate) struct Listing {
    filter: Filter,
    /// With a trace the oldest call comes first, and `filter.before` means "after".
    trace: Option<String>,
    /// Their calls count as those of `filter.skill`.
    tools: Vec<String>,
}

impl Listing {
    /// Newest first.
    pub fn calls(filter: Filter) -> Self {
        Self { filter, trace: None, tools: Vec::new() }
    }

    pub fn with_tools(self, tools: Vec<String>) -> Self {
        Self { tools, ..self }
    }

    /// The trace that has this id, or that holds the call with this id. Oldest first.
    pub fn trace(id: &str) -> Self {
        Self {
            filter: Filter { limit: MAX_TRACE, ..Filter::default() },
            trace: Some(id.to_owned()),
            tools: Vec::new(),
        }
    }

    /// No page is empty.
    pub fn pages(
        self,
        store: Arc<dyn Store>,
    ) -> impl Stream<Item = Result<Vec<Record>, Error>> + use<> {
        stream::try_unfold((self, store), |(mut listing, store)| async move {
            let page = store.next_page(&mut listing).await?;
            Ok((!page.is_empty()).then_some((page, (listing, store))))
        })
    }

    fn next_rows(&self) -> Statement {
        let Filter { before, limit, .. } = &self.filter;
        let (order, beyond) = if self.trace.is_some() { ("ASC", ">") } else { ("DESC", "<") };
        let mut values = Values::default();
        let mut tests = vec!["TRUE".to_owned()];
        tests.extend(self.filter.tests(&self.tools, &mut values));
        if let Some(id) = &self.trace {
            let id = values.bind(Cell::label(id));
            tests.push(format!(
                "trace_id = COALESCE((SELECT trace_id FROM calls WHERE call_id = {id}), {id})"
            ));
        }
        if let Some(Cursor { started_at, call_id }) = before {
            let (at, id) = (values.bind(*started_at), values.bind(Cell::label(call_id)));
            tests.push(format!(
                "started_at {beyond}= {at} AND (started_at <> {at} OR call_id {beyond} {id})"
            ));
        }
        let (tests, rows) = (tests.join(" AND "), values.bind(*limit.min(&PAGE_ROWS) as u64));
        let order = format!("ORDER BY started_at {order}, call_id {order}");
        // Both databases know a body's length without reading it.
        let text = format!(
            "SELECT {} FROM calls WHERE call_id IN (
                 SELECT call_id FROM (
                     SELECT call_id, SUM(size) OVER ({order}) - size AS earlier FROM (
                         SELECT call_id, started_at, OCTET_LENGTH(body) AS size FROM calls
                         WHERE {tests} {order} LIMIT {rows}
                     ) AS found
                 ) AS summed WHERE earlier < {PAGE_BYTES}
             ) {order}",
            Record::COLUMNS
        );
        Statement::new(text, values.0)
    }
}

impl dyn Store {
    /// [`Listing::calls`], all at once.
    #[cfg(test)]
    pub async fn calls(&self, filter: &Filter) -> Result<Vec<Record>, Error> {
        self.gather(Listing::calls(filter.clone()), Some).await
    }

    /// [`Listing::trace`], all at once.
    pub async fn trace(&self, id: &str) -> Result<Vec<Record>, Error> {
        self.gather(Listing::trace(id), Some).await
    }

    /// The calls without their values, and so in little memory.
    pub async fn outlines(&self, listing: Listing) -> Result<Vec<Record>, Error> {
        self.gather(listing, |record| Some(record.outline())).await
    }

    /// What `keep` makes of each call. Only that and one page are in memory.
    pub async fn gather<T>(
        &self,
        mut listing: Listing,
        mut keep: impl FnMut(Record) -> Option<T>,
    ) -> Result<Vec<T>, Error> {
        let mut kept = Vec::new();
        loop {
            let page = self.next_page(&mut listing).await?;
            if page.is_empty() {
                return Ok(kept);
            }
            kept.extend(page.into_iter().filter_map(&mut keep));
        }
    }

    /// Empty once the listing has ended.
    pub async fn next_page(&self, listing: &mut Listing) -> Result<Vec<Record>, Error> {
        while listing.filter.limit > 0 {
            let rows = self.read(listing.next_rows()).await?.all(Record::read)?;
            if rows.is_empty() {
                break;
            }
            let page = self.page_of(rows, &mut listing.filter).await?;
            if !page.is_empty() {
                return Ok(page);
            }
        }
        Ok(Vec::new())
    }

    /// Moves `filter` past the rows that it has looked at.
    async fn page_of(&self, rows: Vec<Record>, filter: &mut Filter) -> Result<Vec<Record>, Error> {
        let (mut page, mut borrowed) = (Vec::new(), 0);
        for mut record in rows {
            filter.before = Some(Cursor::from(&record));
            record.expire(self.clock().stamp());
            if !filter.admits(&record) {
                continue;
            }
            // A repeat's row holds no arguments, so it gets those of the call that it repeats.
            if let Some(first) =
                record.notes.repeat_of.as_ref().filter(|_| record.arguments.is_null())
            {
                let (first, bytes) = self.sized_call(first).await?.unzip();
                record.arguments = first.map(|first| first.arguments).unwrap_or_default();
                borrowed += bytes.unwrap_or(0);
            }
            page.push(record);
            if borrowed >= PAGE_BYTES {
                break;
            }
        }
        filter.limit -= page.len();
        Ok(page)
    }

    pub async fn cursor(&self, call_id: &str) -> Result<Option<Cursor>, Error> {
        let find = sql!("SELECT started_at FROM calls WHERE call_id = ?1", Cell::label(call_id));
        let started_at = self.read(find).await?.first(Cells::time)?;
        Ok(started_at.map(|started_at| Cursor { started_at, call_id: call_id.to_owned() }))
    }

    async fn sized_call(&self, call_id: &str) -> Result<Option<(Record, u64)>, Error> {
        let text = format!(
            "SELECT {}, CAST(OCTET_LENGTH(body) AS BIGINT) FROM calls WHERE call_id = ?1",
            Record::COLUMNS
        );
        let reply = self.read(sql!(text, Cell::label(call_id))).await?;
        reply.first(|row| Ok((Record::read(row)?, row.count()?)))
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
