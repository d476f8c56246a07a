//! Writing for a terminal or a pipe. Nothing that passes through here can control a terminal.

use std::fmt::{Display, Write as _};
use std::io::{self, Write};

use anyhow::{Context, Result};
use futures::{Stream, TryStreamExt};
use serde::Serialize;
use unicode_width::UnicodeWidthStr;

use crate::text;

pub(super) fn print_json(value: &impl Serialize) -> Result<()> {
    print_line(pretty(value)?)
}

/// What [`print_json`] would print of their array, with only two of them in memory.
pub(super) async fn print_json_items(
    mut items: impl Stream<Item = Result<serde_json::Value>> + Unpin,
) -> Result<()> {
    let mut next = items.try_next().await?;
    if next.is_none() {
        return print_line("[]");
    }
    print_line("[")?;
    while let Some(item) = next {
        next = items.try_next().await?;
        let comma = if next.is_some() { "," } else { "" };
        print_line(format!("  {}{comma}", pretty(&item)?.replace('\n', "\n  ")))?;
    }
    print_line("]")
}

pub(super) fn print_json_line(value: &impl Serialize) -> Result<()> {
    print_line(inert(&serde_json::to_string(value)?)?)
}

fn pretty(value: &impl Serialize) -> Result<String> {
    inert(&serde_json::to_string_pretty(value)?)
}

fn inert(written: &str) -> Result<String> {
    let mut json = String::new();
    // Such characters can only be inside strings, where an escape means the same.
    for c in written.chars() {
        match text::is_active(c) {
            true => write!(json, "\\u{:04x}", u32::from(c))?,
            false => json.push(c),
        }
    }
    Ok(json)
}

pub(super) fn print_line(line: impl Display) -> Result<()> {
    let text = format!("{}\n", text::printable(&line.to_string()));
    match io::stdout().lock().write_all(text.as_bytes()) {
        // The reader, such as `head`, has seen enough.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write to stdout"),
    }
}

/// A line on stderr.
pub(super) fn note(line: impl Display) {
    writeln!(io::stderr().lock(), "{}", text::printable(&line.to_string())).ok();
}

/// Prints aligned columns, with each cell on one line.
pub(super) fn table<R>(header: &[&str], rows: impl IntoIterator<Item = R>) -> Result<()>
where
    R: IntoIterator<Item = String>,
{
    let header: Vec<_> = header.iter().map(ToString::to_string).collect();
    let body = rows.into_iter().map(|row| row.into_iter().map(|cell| one_line(&cell)).collect());
    let rows: Vec<Vec<String>> =
        [header].into_iter().filter(|it| !it.is_empty()).chain(body).collect();
    let width =
        |column| rows.iter().filter_map(|row| row.get(column)).map(|it: &String| it.width()).max();
    let widths: Vec<_> = (0..).map_while(width).collect();
    let lines = rows.iter().map(|row| {
        let padded = row
            .iter()
            .zip(&widths)
            .map(|(cell, width)| cell.clone() + &" ".repeat(width - cell.width()));
        padded.collect::<Vec<_>>().join("  ").trim_end().to_owned()
    });
    print_line(lines.collect::<Vec<_>>().join("\n"))
}

/// At most `chars` characters of `text`.
pub(super) fn shorten(text: &str, chars: usize) -> String {
    match text.char_indices().nth(chars) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// A JSON value as a cell shows it: a string without its quotes, and null as nothing.
pub(super) fn plain(value: &serde_json::Value) -> String {
    match value {
        serde_json::Value::Null => String::new(),
        serde_json::Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// The items of a JSON array. Anything else has none.
pub(super) fn items(list: &serde_json::Value) -> impl Iterator<Item = &serde_json::Value> {
    list.as_array().into_iter().flatten()
}

fn one_line(cell: &str) -> String {
    text::printable(cell).replace(['\n', '\t'], " ")
}
