//! Many rows of the journal, and the changes that have to be committed with them.
//!
//! Callers make the journal's rows and another thread writes them. Packed like this, no allocation
//! of a call's has to be freed by that thread, which would slow down both.

use serde::Serialize;

use super::sql::{self, Cell, Statement};
use super::writes::Writes;
use crate::bundle::Digest;

pub(super) const COLUMNS: usize = 9;
/// Writes one row, in place of any earlier one of its call.
pub(super) const UPSERT: &str = "INSERT INTO calls VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9)
    ON CONFLICT (call_id) DO UPDATE
    SET error = excluded.error, body = excluded.body, recording = excluded.recording";
const UPSERT_UNLESS_FORGOTTEN: &str = "INSERT INTO calls SELECT ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9
    WHERE NOT EXISTS (SELECT 1 FROM forgotten WHERE alias = ?10 AND at >= ?11)
    ON CONFLICT (call_id) DO UPDATE
    SET error = excluded.error, body = excluded.body, recording = excluded.recording";

#[derive(Default)]
pub(crate) struct Bulk {
    values: Vec<Packed>,
    /// All the texts, end to end.
    texts: Vec<u8>,
    /// For each row that has a user: its index, their alias, and when its chain began.
    pub(super) owners: Vec<(usize, Digest, i64)>,
    /// They follow the rows, and can be made twice. None is required.
    pub(super) writes: Writes,
}

#[derive(Clone, Copy)]
enum Packed {
    Null,
    Integer(i64),
    Text { bytes: usize },
}

#[derive(Clone, Copy)]
pub(super) enum Unpacked<'a> {
    Null,
    Integer(i64),
    /// UTF-8.
    Text(&'a [u8]),
}

impl Bulk {
    /// With room for one small row.
    pub(super) fn new() -> Self {
        let (values, texts) = (Vec::with_capacity(COLUMNS), Vec::with_capacity(1000));
        Self { values, texts, ..Self::default() }
    }

    pub fn with(self, writes: Writes) -> Self {
        Self { writes, ..self }
    }

    pub fn append(&mut self, other: Self) {
        let rows = self.values.len() / COLUMNS;
        self.owners.extend(other.owners.iter().map(|&(row, alias, at)| (rows + row, alias, at)));
        self.values.extend_from_slice(&other.values);
        self.texts.extend_from_slice(&other.texts);
        self.writes.0.extend(other.writes.0);
    }

    /// The memory that its rows take.
    pub fn bytes(&self) -> usize {
        size_of_val(&*self.values) + self.texts.len()
    }

    pub(super) fn push_integer(&mut self, number: i64) {
        self.values.push(Packed::Integer(number));
    }

    pub(super) fn push_label(&mut self, name: Option<&str>) {
        self.push_text(name, |name, texts| texts.extend_from_slice(sql::label(name).as_bytes()));
    }

    pub(super) fn push_json(&mut self, value: Option<&impl Serialize>) {
        self.push_text(value, |value, texts| {
            serde_json::to_writer(texts, value).expect("stored types have only string keys");
        });
    }

    fn push_text<T>(&mut self, value: Option<T>, write: impl FnOnce(T, &mut Vec<u8>)) {
        let start = self.texts.len();
        self.values.push(value.map_or(Packed::Null, |value| {
            write(value, &mut self.texts);
            Packed::Text { bytes: self.texts.len() - start }
        }));
    }

    /// The values of so many rows at a time, one row after the other.
    pub(super) fn chunks(&self, rows: usize) -> impl Iterator<Item = Vec<Unpacked<'_>>> {
        let mut texts = &self.texts[..];
        let mut unpack = move |value: &Packed| match *value {
            Packed::Null => Unpacked::Null,
            Packed::Integer(number) => Unpacked::Integer(number),
            Packed::Text { bytes } => {
                let text;
                (text, texts) = texts.split_at(bytes);
                Unpacked::Text(text)
            }
        };
        let chunks = self.values.chunks(rows * COLUMNS);
        chunks.map(move |values| values.iter().map(&mut unpack).collect())
    }

    /// The same as a statement for each row, which leaves out those of users who were erased.
    pub(super) fn statements(&self) -> impl Iterator<Item = Statement> {
        let mut owners = self.owners.iter().peekable();
        let rows = self.chunks(1).enumerate().map(move |(index, row)| {
            let cells = row.into_iter().map(Cell::from);
            match owners.next_if(|(row, ..)| *row == index) {
                None => Statement::new(UPSERT, cells.collect()),
                Some((_, alias, since)) => {
                    let cells = cells.chain([alias.into(), (*since).into()]);
                    Statement::new(UPSERT_UNLESS_FORGOTTEN, cells.collect())
                }
            }
        });
        rows.chain(self.writes.0.iter().cloned())
    }
}

impl Writes {
    /// The row with which a call begins. It never replaces the one with which that call ended.
    pub fn begin(&mut self, row: &Bulk) {
        let text =
            "INSERT INTO calls VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9) ON CONFLICT DO NOTHING";
        let rows = row.chunks(1).map(|row| row.into_iter().map(Cell::from).collect());
        self.0.extend(rows.map(|row| Statement::new(text, row)));
    }
}

impl From<Unpacked<'_>> for Cell {
    fn from(value: Unpacked<'_>) -> Self {
        match value {
            Unpacked::Null => Self::Null,
            Unpacked::Integer(number) => Self::Integer(number),
            Unpacked::Text(text) => Self::Text(String::from_utf8_lossy(text).into_owned()),
        }
    }
}
