//! Many rows for one table.
//!
//! Callers make the journal's rows and another thread writes them. Packed like this, no allocation
//! of a call's has to be freed by that thread, which would slow down both.

use serde::Serialize;

use super::sql;

pub(crate) struct Bulk {
    pub(super) table: &'static Table,
    values: Vec<Packed>,
    /// All the texts, end to end.
    texts: Vec<u8>,
}

#[derive(Debug, PartialEq)]
pub(super) struct Table {
    pub name: &'static str,
    pub columns: usize,
    /// Writes one row, in place of any that has the same key.
    pub upsert: &'static str,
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
    pub(super) fn new(table: &'static Table) -> Self {
        Self { table, values: Vec::with_capacity(table.columns), texts: Vec::with_capacity(1000) }
    }

    /// Adds the rows of `other`, which are for the same table.
    pub fn append(&mut self, other: &Self) {
        debug_assert_eq!(self.table, other.table);
        self.values.extend_from_slice(&other.values);
        self.texts.extend_from_slice(&other.texts);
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
        let chunks = self.values.chunks(rows * self.table.columns);
        chunks.map(move |values| values.iter().map(&mut unpack).collect())
    }
}
