//! The journal's table.

use std::sync::Arc;
use std::time::SystemTime;

use futures::{Stream, stream};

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

/// Which calls to list. They have to match every field that is set.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Filter {
    pub skill: Option<String>,
    pub user: Option<String>,
    pub conversation: Option<String>,
    pub since: Option<SystemTime>,
    pub failed: bool,
    pub before: Option<Cursor>,
    pub limit: usize,
}

/// A call's place in the journal's order. It holds even once that call is gone.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Cursor {
    started_at: SystemTime,
    call_id: String,
}

impl From<&Record> for Cursor {
    fn from(record: &Record) -> Self {
        Self { started_at: record.started_at, call_id: record.call_id.clone() }
    }
}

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
        let Filter { skill, user, conversation, since, failed, before, limit } = &self.filter;
        let (order, beyond) = if self.trace.is_some() { ("ASC", ">") } else { ("DESC", "<") };
        let mut values: Vec<Cell> = Vec::new();
        let mut bind = |value| {
            values.push(value);
            format!("?{}", values.len())
        };
        let mut tests = vec!["TRUE".to_owned()];
        tests.extend(since.map(|since| format!("started_at >= {}", bind(since.into()))));
        if let Some(skill) = skill {
            let names = [skill].into_iter().chain(&self.tools).map(|name| bind(Cell::label(name)));
            tests.push(format!("skill IN ({})", Vec::from_iter(names).join(", ")));
        }
        for (column, wanted) in [("owner", user), ("conversation", conversation)] {
            tests.extend(wanted.as_ref().map(|it| format!("{column} = {}", bind(Cell::label(it)))));
        }
        tests.extend(failed.then(|| "error IS NOT NULL".to_owned()));
        if let Some(id) = &self.trace {
            let id = bind(Cell::label(id));
            tests.push(format!(
                "trace_id = COALESCE((SELECT trace_id FROM calls WHERE call_id = {id}), {id})"
            ));
        }
        if let Some(Cursor { started_at, call_id }) = before {
            let (at, id) = (bind((*started_at).into()), bind(Cell::label(call_id)));
            tests.push(format!(
                "started_at {beyond}= {at} AND (started_at <> {at} OR call_id {beyond} {id})"
            ));
        }
        let (tests, rows) = (tests.join(" AND "), bind((*limit.min(&PAGE_ROWS) as u64).into()));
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
        Statement::new(text, values)
    }
}

impl Default for Filter {
    fn default() -> Self {
        Self {
            skill: None,
            user: None,
            conversation: None,
            since: None,
            failed: false,
            before: None,
            limit: 50,
        }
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
        if listing.filter.limit == 0 {
            return Ok(Vec::new());
        }
        let (mut page, mut borrowed) = (Vec::new(), 0);
        for mut record in self.read(listing.next_rows()).await?.all(Record::read)? {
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
        listing.filter.limit -= page.len();
        listing.filter.before = page.last().map(Cursor::from).or(listing.filter.before.take());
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
