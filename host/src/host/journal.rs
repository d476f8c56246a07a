//! What the store knows about calls and the people behind them.

use std::borrow::Cow;
use std::time::{Duration, SystemTime};

use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Serialize;
use serde_json::Value;

use super::Host;
use crate::call::{Actor, Failure};
use crate::error::Error;
use crate::services::Recording;
use crate::store::{self, Cursor, Filter, Listing, Record, Retention, Wanted};

/// Calls that are read from the store a page at a time.
pub(crate) type CallStream = BoxStream<'static, Result<CallRecord, Error>>;

impl Host {
    /// The recorded calls that match `query`, newest first. All of them are in memory at once;
    /// [`Host::page_of_calls`] bounds that.
    pub async fn calls(&self, query: CallQuery) -> Result<Vec<CallRecord>, Error> {
        self.inner.dispatcher.journal.flush().await?;
        let listing = self.listing(query.0).await?;
        let records = self.inner.dispatcher.store.gather(listing, Some).await?;
        Ok(records.into_iter().map(CallRecord).collect())
    }

    /// The calls of one trace, oldest first, by the id of the trace or of any call in it.
    ///
    /// # Errors
    ///
    /// [`Error::NotFound`] if the journal has neither.
    pub async fn trace(&self, id: &str) -> Result<Vec<CallRecord>, Error> {
        self.inner.dispatcher.journal.flush().await?;
        let records = self.inner.dispatcher.store.trace(id).await?;
        if records.is_empty() {
            return Err(no_such_trace(id));
        }
        Ok(records.into_iter().map(CallRecord).collect())
    }

    /// The first of [`Host::calls`], up to about 1 MiB of JSON. Ask for the next page with
    /// [`CallQuery::before`], until one is empty.
    pub async fn page_of_calls(&self, query: CallQuery) -> Result<Vec<CallRecord>, Error> {
        self.inner.dispatcher.journal.flush().await?;
        let mut listing = self.listing(query.0).await?;
        let page = self.inner.dispatcher.store.next_page(&mut listing).await?;
        Ok(page.into_iter().map(CallRecord).collect())
    }

    /// A set's name stands for the tools of each of its versions.
    pub(super) async fn listing(&self, mut filter: Filter) -> Result<Listing, Error> {
        let rollouts = &self.inner.dispatcher.rollouts;
        // Whoever types a whole name or id means that one, and an index finds it.
        settle(&mut filter.skill, |name| {
            let routes = rollouts.routes();
            routes.serving(name).is_some() || routes.tool(name).versions().next().is_some()
        });
        settle(&mut filter.id, |id| id.len() == 32 && id.bytes().all(|it| it.is_ascii_hexdigit()));
        let tools = match &filter.skill {
            Some(Wanted::Exactly(name)) => Vec::from_iter(rollouts.tool_names(name).await?),
            _ => Vec::new(),
        };
        Ok(Listing::calls(filter).with_tools(tools))
    }

    /// `before` is a call's id.
    pub(crate) async fn stream_calls(
        &self,
        mut filter: Filter,
        before: Option<&str>,
    ) -> Result<CallStream, Error> {
        self.inner.dispatcher.journal.flush().await?;
        if let Some(id) = before {
            let unknown = || Error::NotFound(format!("the journal has no call `{id}`"));
            filter.before =
                Some(self.inner.dispatcher.store.cursor(id).await?.ok_or_else(unknown)?);
        }
        let listing = self.listing(filter).await?;
        Ok(self.stream(listing).await?.unwrap_or_else(|| stream::empty().boxed()))
    }

    pub(crate) async fn stream_trace(&self, id: &str) -> Result<CallStream, Error> {
        self.inner.dispatcher.journal.flush().await?;
        self.stream(Listing::trace(id)).await?.ok_or_else(|| no_such_trace(id))
    }

    /// Reads the first page now, so that a failure can still be the whole answer. `None` if there
    /// are no calls.
    async fn stream(&self, listing: Listing) -> Result<Option<CallStream>, Error> {
        let mut pages = listing.pages(self.inner.dispatcher.store.clone()).boxed();
        let Some(first) = pages.try_next().await? else { return Ok(None) };
        let calls = |page: Vec<Record>| stream::iter(page.into_iter().map(CallRecord).map(Ok));
        Ok(Some(stream::iter([Ok(first)]).chain(pages).map_ok(calls).try_flatten().boxed()))
    }

    /// Erases a user's calls, recordings, state and approvals, also what calls that are still
    /// running would write. Their idempotency keys answer `outcome_unknown` until they expire.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] if `user` is empty.
    pub async fn forget(&self, user: &str) -> Result<Forgotten, Error> {
        if user.is_empty() {
            return Err(Error::Invalid("name the user to forget".to_owned()));
        }
        self.inner.dispatcher.journal.flush().await?;
        let store::Forgotten { calls, state, keys, approvals } =
            self.inner.dispatcher.store.forget(user).await?;
        Ok(Forgotten { calls, state, keys, approvals })
    }

    /// The store's retention. With `keep`, this host's configuration first takes it over.
    pub(crate) async fn retention(
        &self,
        keep: Option<Duration>,
    ) -> Result<Option<Retention>, Error> {
        let store = &self.inner.dispatcher.store;
        if let Some(keep) = keep {
            let by = super::builder::absolute(&self.inner.config_file)?.display().to_string();
            store
                .set_retention(&Retention { keep, by, configured: self.config().journal.keep.0 })
                .await?;
        }
        store.retention().await
    }

    pub(crate) async fn recording(&self, call_id: &str) -> Result<Option<Recording>, Error> {
        self.inner.dispatcher.store.recording(call_id).await
    }
}

/// Makes a partial name exact if, in lower case, it `is_whole`.
fn settle(wanted: &mut Option<Wanted>, is_whole: impl Fn(&str) -> bool) {
    if let Some(Wanted::Containing(text)) = wanted
        && let name = text.to_lowercase()
        && is_whole(&name)
    {
        *wanted = Some(Wanted::Exactly(name));
    }
}

fn no_such_trace(id: &str) -> Error {
    Error::NotFound(format!("the journal has no call or trace `{id}`"))
}

/// Which calls to list. They have to match all that is set.
///
/// ```
/// let query = skillhost::CallQuery::new().skill("refund_order").failed().limit(10);
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
#[must_use]
pub struct CallQuery(pub(crate) Filter);

impl CallQuery {
    /// The newest 50 calls.
    pub fn new() -> Self {
        Self::default()
    }

    /// Only calls to the skill of this name.
    pub fn skill(self, name: impl Into<String>) -> Self {
        Self(Filter { skill: Some(Wanted::Exactly(name.into())), ..self.0 })
    }

    /// Only calls on this person's behalf.
    pub fn user(self, user: impl Into<String>) -> Self {
        Self(Filter { user: Some(Wanted::Exactly(user.into())), ..self.0 })
    }

    /// Only the calls of this conversation.
    pub fn conversation(self, conversation: impl Into<String>) -> Self {
        Self(Filter { conversation: Some(Wanted::Exactly(conversation.into())), ..self.0 })
    }

    /// Only calls that started at this time or later.
    pub fn since(self, time: SystemTime) -> Self {
        Self(Filter { since: Some(time), ..self.0 })
    }

    /// Leaves out the calls that succeeded.
    pub fn failed(self) -> Self {
        Self(Filter { failed: true, ..self.0 })
    }

    /// Only calls that come after this one in the list, and so are older.
    pub fn before(self, call: &CallRecord) -> Self {
        Self(Filter { before: Some(Cursor::from(&call.0)), ..self.0 })
    }

    /// At most this many.
    pub fn limit(self, limit: usize) -> Self {
        Self(Filter { limit, ..self.0 })
    }
}

/// One call in the journal, with its sensitive values masked.
///
/// It serialises as `skillhost calls --json` prints it, with its logs and all else that is known.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(transparent)]
pub struct CallRecord(pub(crate) Record);

impl CallRecord {
    /// As in the call's [`Outcome`](crate::Outcome).
    pub fn call_id(&self) -> &str {
        &self.0.call_id
    }

    /// Shared with the calls that it made, and with the others of its batch.
    pub fn trace_id(&self) -> &str {
        &self.0.trace_id
    }

    /// The call that made this one, if a skill did.
    pub fn parent_call_id(&self) -> Option<&str> {
        self.0.parent_call_id.as_deref()
    }

    /// The name that was asked for.
    pub fn skill(&self) -> &str {
        &self.0.skill
    }

    /// `None` if the call was refused before a version was chosen.
    pub fn version(&self) -> Option<&str> {
        self.0.version.as_deref()
    }

    /// Who asked.
    pub fn actor(&self) -> Actor {
        self.0.actor
    }

    /// On whose behalf.
    pub fn user(&self) -> Option<&str> {
        self.0.user.as_deref()
    }

    /// The conversation that it was part of.
    pub fn conversation(&self) -> Option<&str> {
        self.0.conversation.as_deref()
    }

    /// When it arrived.
    pub fn started_at(&self) -> SystemTime {
        self.0.started_at
    }

    /// From its arrival to its end.
    pub fn duration(&self) -> Duration {
        self.0.duration
    }

    /// What the skill was given.
    pub fn arguments(&self) -> &Value {
        &self.0.arguments
    }

    /// `None` if the call is still running, or its host was stopped.
    pub fn result(&self) -> Option<Result<&Value, &Failure>> {
        self.0.result.as_ref().map(Result::as_ref)
    }
}

impl JsonSchema for CallRecord {
    fn schema_name() -> Cow<'static, str> {
        Record::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        Record::json_schema(generator)
    }
}

/// How much [`Host::forget`] erased.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Forgotten {
    /// Calls in the journal, with their recordings.
    pub calls: u64,
    /// Entries of the user's own state.
    pub state: u64,
    /// Idempotency keys.
    pub keys: u64,
    /// Approvals, pending or decided.
    pub approvals: u64,
}
