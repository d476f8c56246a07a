//! Which calls of the journal to list, as SQL.

use std::collections::BTreeSet;
use std::time::SystemTime;

use semver::Version;

use super::Record;
use super::sql::{self, Cell};
use crate::call::ErrorKind;

/// A body has its version within this many characters, after ids and names only.
const BODY_HEAD: usize = 4096;

/// Calls have to match every field that is set.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Filter {
    pub skill: Option<Wanted>,
    pub user: Option<Wanted>,
    pub conversation: Option<Wanted>,
    /// Of the call, or of its trace.
    pub id: Option<Wanted>,
    pub version: Option<Version>,
    pub since: Option<SystemTime>,
    pub until: Option<SystemTime>,
    /// An unfinished call is among them, since its host may have died.
    pub failed: bool,
    pub error: Option<ErrorKind>,
    /// Leaves out the calls that are running, as `error` does.
    pub ended: bool,
    pub before: Option<Cursor>,
    pub limit: usize,
}

/// A call's place in the journal's order. It holds even once that call is gone.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Cursor {
    pub(super) started_at: SystemTime,
    pub(super) call_id: String,
}

impl From<&Record> for Cursor {
    fn from(record: &Record) -> Self {
        Self { started_at: record.started_at, call_id: record.call_id.clone() }
    }
}

/// How a name has to match.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Wanted {
    Exactly(String),
    /// In any letter case. No index helps with it.
    Containing(String),
}

impl Wanted {
    /// A `partial` one is as a person typed it, so the spaces around it mean nothing.
    pub fn new(text: String, partial: bool) -> Self {
        if partial { Self::Containing(text.trim().to_owned()) } else { Self::Exactly(text) }
    }

    fn test(&self, column: &str, values: &mut Values) -> String {
        let (Self::Exactly(text) | Self::Containing(text)) = self;
        let is_equal = format!("{column} = {}", values.bind(Cell::label(text)));
        // A name that is stored as its digest can only be found whole.
        if matches!(self, Self::Exactly(_)) || sql::label(text) != *text {
            return is_equal;
        }
        // SQLite's `LOWER` knows ASCII alone, and so does Postgres's in some locales.
        let letters = text.chars().filter(|c| !c.is_ascii()).flat_map(|c| [c, upper(c), fold(c)]);
        let sigma = text.contains(['σ', 'Σ']).then_some('ς');
        let variants = BTreeSet::from_iter(letters.chain(sigma).filter(|&c| fold(c) != c));
        let folded = variants.into_iter().fold(column.to_owned(), |inner, c| {
            let [from, to] = [c, fold(c)].map(|it| values.bind(it.to_string()));
            format!("REPLACE({inner}, {from}, {to})")
        });
        let pattern = values.bind(containing(&String::from_iter(text.chars().map(fold))));
        format!(
            "({is_equal} OR LOWER({folded}) LIKE LOWER({pattern}) ESCAPE '!' \
             AND {column} NOT LIKE 'sha256:%')"
        )
    }
}

impl Filter {
    /// What a row has to pass. `tools` count as its skill.
    pub(super) fn tests(&self, tools: &[String], values: &mut Values) -> Vec<String> {
        let mut tests = Vec::new();
        tests.extend(self.since.map(|time| format!("started_at >= {}", values.bind(time))));
        tests.extend(self.until.map(|time| format!("started_at < {}", values.bind(time))));
        match &self.skill {
            Some(Wanted::Exactly(skill)) => {
                let names = [skill].into_iter().chain(tools).map(|it| values.bind(Cell::label(it)));
                tests.push(format!("skill IN ({})", Vec::from_iter(names).join(", ")));
            }
            skill => tests.extend(skill.as_ref().map(|it| it.test("skill", values))),
        }
        for (column, wanted) in [("owner", &self.user), ("conversation", &self.conversation)] {
            tests.extend(wanted.as_ref().map(|it| it.test(column, values)));
        }
        if let Some(id) = &self.id {
            let [call, trace] = ["call_id", "trace_id"].map(|column| id.test(column, values));
            tests.push(format!("({call} OR {trace})"));
        }
        if let Some(version) = &self.version {
            // It has no column, since a release that knows of none shares the table.
            let pattern = values.bind(containing(&format!(r#""version":"{version}""#)));
            tests.push(format!("SUBSTR(body, 1, {BODY_HEAD}) LIKE {pattern} ESCAPE '!'"));
        }
        tests.extend((self.failed || self.error.is_some()).then(|| "error IS NOT NULL".to_owned()));
        tests.extend(self.error.map(|kind| format!("error = {}", values.bind(kind.to_string()))));
        tests
    }

    /// What SQL cannot tell of a row that has passed [`Self::tests`].
    pub(super) fn admits(&self, record: &Record) -> bool {
        self.version.as_ref().is_none_or(|it| record.version == Some(it.to_string()))
            && !((self.ended || self.error.is_some()) && record.is_running())
    }
}

impl Default for Filter {
    fn default() -> Self {
        Self {
            skill: None,
            user: None,
            conversation: None,
            id: None,
            version: None,
            since: None,
            until: None,
            failed: false,
            error: None,
            ended: false,
            before: None,
            limit: 50,
        }
    }
}

/// Those of a statement that is being put together.
#[derive(Default)]
pub(super) struct Values(pub Vec<Cell>);

impl Values {
    /// Gives what stands for `value` in the text.
    pub fn bind(&mut self, value: impl Into<Cell>) -> String {
        self.0.push(value.into());
        format!("?{}", self.0.len())
    }
}

/// A pattern for `LIKE`, with `!` as its escape.
fn containing(text: &str) -> String {
    format!("%{}%", text.replace('!', "!!").replace('%', "!%").replace('_', "!_"))
}

/// `ß` stays, since its capital is two letters.
fn upper(c: char) -> char {
    let mut upper = c.to_uppercase();
    if upper.len() == 1 { upper.next().unwrap_or(c) } else { c }
}

/// The same letter for each case of one.
fn fold(c: char) -> char {
    upper(c).to_lowercase().next().unwrap_or(c)
}
