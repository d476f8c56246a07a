//! Statements and their replies, in a form that both back ends take.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Store;
use crate::bundle::Digest;
use crate::error::Error;

/// Makes a [`Statement`] from SQL and the values of its `?1`, `?2` and so on.
macro_rules! sql {
    ($text:expr $(, $value:expr)* $(,)?) => {
        $crate::store::sql::Statement::new($text, vec![$($value.into()),*])
    };
}
pub(super) use sql;

#[derive(Clone)]
pub(crate) struct Statement {
    pub(super) text: Cow<'static, str>,
    pub(super) values: Vec<Cell>,
    pub(super) required: bool,
}

impl Statement {
    pub(super) fn new(text: impl Into<Cow<'static, str>>, values: Vec<Cell>) -> Self {
        Self { text: text.into(), values, required: false }
    }

    /// Rolls the transaction back unless this statement changes or finds a row.
    pub(super) fn required(self) -> Self {
        Self { required: true, ..self }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    Read,
    /// Changes only rows that exist, so an absent store can stay absent.
    Amend,
    /// The same for any number of rows. No call waits for it.
    Sweep,
    Write,
    /// A write that moves the generation, which other hosts have to hear of.
    Announce,
}

impl Access {
    /// After this long a transaction is given up on, though it may still commit.
    pub(super) fn deadline(self) -> Duration {
        Duration::from_secs(match self {
            // A call waits for it, and it touches few rows.
            Self::Write => 5,
            // Enough to search the journal, or to fetch a handler.
            Self::Read => 15,
            // Enough for a pass of expiry on a cold disk, or to wait for another deploy.
            Self::Amend | Self::Announce => 30,
            Self::Sweep => 3600,
        })
    }
}

pub(crate) enum Transacted {
    /// A reply for each statement.
    Committed(Vec<Reply>),
    /// The required statement at this index changed nothing.
    RolledBack(usize),
}

#[derive(Default)]
pub(crate) struct Reply {
    pub(super) rows: Vec<Cells>,
    /// The rows that it changed, or that a `SELECT` found.
    pub(super) changed: u64,
}

impl Reply {
    pub(super) fn all<T>(
        self,
        mut read: impl FnMut(&mut Cells) -> Result<T, Error>,
    ) -> Result<Vec<T>, Error> {
        self.rows.into_iter().map(|mut row| read(&mut row)).collect()
    }

    pub(super) fn first<T>(
        self,
        read: impl FnOnce(&mut Cells) -> Result<T, Error>,
    ) -> Result<Option<T>, Error> {
        self.rows.into_iter().next().as_mut().map(read).transpose()
    }
}

impl dyn Store {
    pub(super) async fn read(&self, statement: Statement) -> Result<Reply, Error> {
        self.last(Access::Read, [statement]).await
    }

    pub(super) async fn amend(&self, statement: Statement) -> Result<Reply, Error> {
        self.last(Access::Amend, [statement]).await
    }

    pub(super) async fn write(&self, statement: Statement) -> Result<Reply, Error> {
        self.last(Access::Write, [statement]).await
    }

    /// The last reply of a transaction in which no statement is required.
    pub(super) async fn last(
        &self,
        access: Access,
        statements: impl Into<Arc<[Statement]>>,
    ) -> Result<Reply, Error> {
        Ok(self.replies(access, statements).await?.pop().unwrap_or_default())
    }

    /// The replies of a transaction in which no statement is required.
    pub(super) async fn replies(
        &self,
        access: Access,
        statements: impl Into<Arc<[Statement]>>,
    ) -> Result<Vec<Reply>, Error> {
        match self.run(access, statements.into()).await? {
            Transacted::Committed(replies) => Ok(replies),
            Transacted::RolledBack(_) => unreachable!("only a required statement rolls back"),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Cell {
    Null,
    Integer(i64),
    Text(String),
    Blob(Bytes),
}

impl Cell {
    pub(super) fn label(name: &str) -> Self {
        Self::Text(label(name).into_owned())
    }

    /// Text of any content, which sorts by its bytes.
    pub(super) fn bytes(text: &str) -> Self {
        Self::Blob(Bytes::copy_from_slice(text.as_bytes()))
    }

    pub(super) fn json(value: &impl Serialize) -> Self {
        Self::Text(serde_json::to_string(value).expect("stored types have only string keys"))
    }
}

/// A name to look rows up by. Postgres takes no NUL in text and no long key in an index, so such a
/// name is replaced by its digest. No two names share a label, and no label is empty.
pub(super) fn label(name: &str) -> Cow<'_, str> {
    const LONGEST: usize = 256;
    let fits = (1..=LONGEST).contains(&name.len()) && !name.contains('\0');
    let plain = fits && !name.starts_with("sha256:");
    if plain { name.into() } else { Digest::of(name).to_string().into() }
}

/// A time as it is stored: microseconds since the Unix epoch.
pub(super) fn micros(time: SystemTime) -> i64 {
    let since = time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    since.as_micros().try_into().unwrap_or(i64::MAX)
}

impl From<i64> for Cell {
    fn from(number: i64) -> Self {
        Self::Integer(number)
    }
}

impl From<u64> for Cell {
    fn from(number: u64) -> Self {
        Self::Integer(number.try_into().unwrap_or(i64::MAX))
    }
}

impl From<String> for Cell {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl From<&Digest> for Cell {
    fn from(digest: &Digest) -> Self {
        Self::Text(digest.to_string())
    }
}

impl From<SystemTime> for Cell {
    fn from(time: SystemTime) -> Self {
        Self::Integer(micros(time))
    }
}

impl<T: Into<Cell>> From<Option<T>> for Cell {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

/// A row, which is read from left to right.
pub(crate) struct Cells(pub(super) std::vec::IntoIter<Cell>);

impl Cells {
    pub(super) fn integer(&mut self) -> Result<i64, Error> {
        match self.0.next() {
            Some(Cell::Integer(number)) => Ok(number),
            _ => Err(damaged("a number is missing")),
        }
    }

    pub(super) fn count(&mut self) -> Result<u64, Error> {
        self.integer()?.try_into().map_err(damaged)
    }

    pub(super) fn time(&mut self) -> Result<SystemTime, Error> {
        Ok(SystemTime::UNIX_EPOCH + Duration::from_micros(self.count()?))
    }

    pub(super) fn optional_time(&mut self) -> Result<Option<SystemTime>, Error> {
        if self.0.as_slice().first() == Some(&Cell::Null) {
            self.0.next();
            return Ok(None);
        }
        self.time().map(Some)
    }

    pub(super) fn blob(&mut self) -> Result<Bytes, Error> {
        match self.0.next() {
            Some(Cell::Blob(bytes)) => Ok(bytes),
            _ => Err(damaged("bytes are missing")),
        }
    }

    pub(super) fn optional_text(&mut self) -> Result<Option<String>, Error> {
        match self.0.next() {
            Some(Cell::Null) => Ok(None),
            Some(Cell::Text(text)) => Ok(Some(text)),
            Some(Cell::Blob(bytes)) => String::from_utf8(bytes.into()).map(Some).map_err(damaged),
            _ => Err(damaged("text is missing")),
        }
    }

    pub(super) fn text(&mut self) -> Result<String, Error> {
        self.optional_text()?.ok_or_else(|| damaged("text is missing"))
    }

    pub(super) fn parse<T: std::str::FromStr<Err: ToString>>(&mut self) -> Result<T, Error> {
        self.text()?.parse().map_err(damaged)
    }

    pub(super) fn json<T: DeserializeOwned>(&mut self) -> Result<T, Error> {
        serde_json::from_str(&self.text()?).map_err(damaged)
    }
}

pub(super) fn damaged(cause: impl ToString) -> Error {
    let cause = cause.to_string();
    Error::Unavailable(format!("a row in the store is damaged ({cause}); restore it from a backup"))
}
