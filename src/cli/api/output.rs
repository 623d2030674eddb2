//! Writes to a terminal or a pipe. Users' text passes through [`escape`] on its way.

use std::{
    fmt::Display,
    io::{self, ErrorKind, Write},
};

use anyhow::{Context, Result};
use comfy_table::{CellAlignment, Table, presets::NOTHING};
use hongbao_types::Metadata;
use serde::Serialize;

/// A reader that closes the pipe early, such as `head`, is not an error.
pub fn print(text: &str) -> Result<()> {
    match writeln!(io::stdout(), "{text}") {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written.context("the command took effect, but its answer could not be printed"),
    }
}

pub fn print_json(value: &impl Serialize) -> Result<()> {
    print(&escape(&serde_json::to_string(value)?))
}

/// Escapes, as JSON would, each character that can control a terminal or reorder a line.
pub fn escape(text: &str) -> String {
    let spell = |c: char| match c {
        '\0'..='\x1f' | '\x7f'..='\u{9f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => {
            format!("\\u{:04x}", u32::from(c))
        }
        _ => c.into(),
    };
    text.chars().map(spell).collect()
}

/// The API's word for a state or a kind.
pub fn name(value: &impl Serialize) -> String {
    serde_json::to_string(value).unwrap_or_default().replace('"', "")
}

pub fn commas(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

/// Labelled values, a line each.
#[derive(Default)]
pub struct Fields(Vec<[String; 2]>);

impl Fields {
    pub fn with(mut self, label: &str, value: impl Display) -> Self {
        self.0.push([label.into(), value.to_string()]);
        self
    }

    /// A line for each value, if there is any.
    pub fn maybe(self, label: &str, value: impl IntoIterator<Item: Display>) -> Self {
        value.into_iter().fold(self, |fields, value| fields.with(label, value))
    }

    pub fn metadata(self, metadata: Option<&Metadata>) -> Self {
        let pairs = metadata.into_iter().flat_map(|metadata| metadata.iter());
        self.maybe("Metadata", pairs.map(|(name, value)| format!("{name}={value}")))
    }

    pub fn replayed(self, replayed: bool) -> Self {
        self.maybe("Note", replayed.then_some("this had already been done, and was not done again"))
    }
}

impl From<Fields> for String {
    fn from(fields: Fields) -> Self {
        table(fields.0).trim_fmt()
    }
}

/// Part of a list. A heading that starts with `>` aligns its column to the right.
pub fn list<const N: usize>(
    headings: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
    next: Option<&str>,
) -> String {
    let top = headings.map(|heading| heading.trim_start_matches('>').to_owned());
    let mut table = table([top].into_iter().chain(rows));
    for (column, _) in table.column_iter_mut().zip(headings).filter(|(_, h)| h.starts_with('>')) {
        column.set_cell_alignment(CellAlignment::Right);
    }
    match next {
        Some(cursor) => format!("{}\n\nFor more, add --cursor {cursor}", table.trim_fmt()),
        None if table.row_count() == 1 => "None to list.".into(),
        None => table.trim_fmt(),
    }
}

fn table<const N: usize>(rows: impl IntoIterator<Item = [String; N]>) -> Table {
    let mut table = Table::new();
    table.load_style(NOTHING).add_rows(rows.into_iter().map(|row| row.map(|cell| escape(&cell))));
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
    table
}
