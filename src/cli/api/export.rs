//! `export`: whole lists as CSV that Excel opens correctly.

use std::io::{self, ErrorKind, Write};

use anyhow::{Context, Result};
use hongbao_client::Outgoing;
use hongbao_protocol::{envelope, sale, wallet};
use hongbao_types::{Id, ListOptions, MoneyKind};
use indicatif::{ProgressBar, ProgressStyle};
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::sync::mpsc;

use super::{Between, Session, word};

/// Tells Excel that the file is UTF-8.
const BYTE_ORDER_MARK: &str = "\u{feff}";

/// Declares a list's row, whose fields are its columns. They stay the JSON that the daemon sent.
macro_rules! row {
    ($name:ident { $($column:ident),+ }) => {
        #[derive(Deserialize)]
        struct $name<'a> {
            $(#[serde(borrow)] $column: Option<&'a RawValue>),+
        }

        impl $name<'_> {
            const TABLE: Table = Table {
                columns: &[$(stringify!($column)),+],
                write: |json, out| {
                    let rows: Vec<$name> = serde_json::from_str(json)?;
                    rows.iter().try_for_each(|row| write_row(out, [$((stringify!($column), row.$column)),+]))?;
                    Ok(rows.len())
                },
            };
        }
    };
}

row!(Share { id, user, amount, position, claimed_at, attempt, part, coupon });
row!(Order { id, sale, user, quantity, returned, state, created_at, expires_at, reference });
row!(Entry {
    id,
    kind,
    user,
    amount,
    envelope,
    coupon,
    external,
    reference,
    payment_id,
    at,
    money,
    sender,
    envelope_reference
});

type Writer = csv::Writer<io::StdoutLock<'static>>;

struct Table {
    columns: &'static [&'static str],
    /// Writes a JSON list of rows, and returns how many they are.
    write: fn(&str, &mut Writer) -> Result<usize>,
}

#[derive(Deserialize)]
struct Page {
    items: Box<RawValue>,
    next: Option<String>,
}

#[derive(clap::Subcommand)]
pub enum Export {
    /// Every share of an envelope
    Shares { envelope: Id },
    /// Every order of a sale
    Orders { sale: Id },
    /// Every entry of a span of time
    Entries {
        #[command(flatten)]
        span: Between,
        /// Only wallet, external or coupons
        #[arg(long, value_name = "KIND", value_parser = word::<MoneyKind>)]
        money: Option<MoneyKind>,
    },
}

impl Export {
    pub(super) async fn run(self, session: &Session) -> Result<()> {
        let client = session.client.clone();
        let (table, rows) = match self {
            Self::Shares { envelope } => {
                (Share::TABLE, Some(client.envelope(envelope).await?.claimed_count))
            }
            Self::Orders { .. } => (Order::TABLE, None),
            Self::Entries { .. } => (Entry::TABLE, None),
        };
        // Another thread writes each page while the next is fetched.
        let (sender, pages) = mpsc::channel(4);
        let writer = tokio::task::spawn_blocking(move || write(&table, rows, pages));
        let mut list = ListOptions { limit: Some(ListOptions::LIMIT_MAX), cursor: None };
        loop {
            let Page { items, next } = self.call().query(&list).send(&client).await?.value;
            list.cursor = next;
            if sender.send(items).await.is_err() || list.cursor.is_none() {
                break;
            }
        }
        drop(sender);
        match writer.await? {
            // A reader such as `head` has had all that it wants.
            Err(error) if is_broken_pipe(&error) => Ok(()),
            written => written.context("the export could not be written"),
        }
    }

    fn call(&self) -> Outgoing {
        match *self {
            Self::Shares { envelope } => {
                Outgoing::to(&envelope::routes::Shares).path_value(envelope)
            }
            Self::Orders { sale } => Outgoing::to(&sale::routes::Orders).path_value(sale),
            Self::Entries { span: Between { from, to }, money } => {
                Outgoing::to(&wallet::routes::AllEntries)
                    .query(&[("from", from), ("to", to)])
                    .query(&[("money", money)])
            }
        }
    }
}

/// `rows` is how many are expected, if that is known.
fn write(table: &Table, rows: Option<u64>, mut pages: mpsc::Receiver<Box<RawValue>>) -> Result<()> {
    let template = rows.map_or(
        "{spinner} {human_pos} rows {elapsed}",
        |_| "{wide_bar} {human_pos} rows {elapsed}",
    );
    let bar = rows
        .map_or_else(ProgressBar::no_length, ProgressBar::new)
        .with_style(ProgressStyle::with_template(template)?);
    // Nothing is written before the first page, so that a refusal leaves no file that looks whole.
    let Some(first) = pages.blocking_recv() else { return Ok(()) };
    let mut stdout = io::stdout().lock();
    stdout.write_all(BYTE_ORDER_MARK.as_bytes())?;
    let mut out = csv::WriterBuilder::new()
        .terminator(csv::Terminator::CRLF)
        .buffer_capacity(256 << 10)
        .from_writer(stdout);
    out.write_record(table.columns)?;
    for page in [first].into_iter().chain(std::iter::from_fn(|| pages.blocking_recv())) {
        bar.inc((table.write)(page.get(), &mut out)? as u64);
    }
    bar.finish_and_clear();
    Ok(out.flush()?)
}

fn write_row<const N: usize>(
    out: &mut Writer,
    cells: [(&str, Option<&RawValue>); N],
) -> Result<()> {
    for (column, cell) in cells {
        let json = cell.map_or("", RawValue::get);
        let is_time = column == "at" || column.ends_with("_at");
        match json.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
            None => out.write_field(json)?,
            Some(time) if is_time => out.write_field(time)?,
            Some(text) if !text.contains('\\') => out.write_field(&*as_text(text))?,
            Some(_) => out.write_field(&*as_text(&serde_json::from_str::<String>(json)?))?,
        }
    }
    Ok(out.write_record(None::<&[u8]>)?)
}

/// Keeps a spreadsheet from reading text as a formula, or as a number whose last digits it drops.
fn as_text(text: &str) -> std::borrow::Cow<'_, [u8]> {
    match text.trim_start_matches(' ').chars().next() {
        Some('=' | '+' | '-' | '@' | '\t' | '\r' | '\n' | '\'' | '＝' | '＋' | '－' | '＠') => {
            [b"'", text.as_bytes()].concat().into()
        }
        Some('0'..='9' | '.') => [text.as_bytes(), b"\t"].concat().into(),
        _ => text.as_bytes().into(),
    }
}

fn is_broken_pipe(error: &anyhow::Error) -> bool {
    let cause = match error.downcast_ref::<csv::Error>().map(csv::Error::kind) {
        Some(csv::ErrorKind::Io(cause)) => Some(cause),
        _ => error.downcast_ref::<io::Error>(),
    };
    cause.is_some_and(|cause| cause.kind() == ErrorKind::BrokenPipe)
}
