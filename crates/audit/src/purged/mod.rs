//! The files of purges: how they are written and read, and the checks that only they need.
//!
//! The audit reads a purge's files ahead of the tables that they came from, and gives their rows to
//! the same checks. So history that a purge has divided is proved as a whole.

mod check;
mod folder;
mod writer;

use hongbao_rules::{
    engine::Stored,
    format::{Event, Mac, Page, Row, RowState},
    ledger::Boundary,
};
use hongbao_types::{Amount, LogId, SetId, Time};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_with::{DisplayFromStr, serde_as};

pub(crate) use self::{check::Totals, folder::Lines};
pub use self::{
    folder::{Folder, Store},
    writer::write,
};

/// The feed up to the boundary, and the old events that come after it.
const FEED: &str = "feed";
const LATE: &str = "late";

/// Which history an audit covers, and where it is.
#[derive(Clone, Copy, Default)]
pub(crate) struct Scope<'a> {
    /// What lies before this is not checked.
    pub floor: Boundary,
    /// What lies between the floor and this is read from `folders`.
    pub filed: Boundary,
    /// What lies before this may be gone from the databases.
    pub removed: Boundary,
    pub folders: &'a [Folder],
}

pub(crate) fn logs_file(set: SetId) -> String {
    format!("set-{set}")
}

#[derive(Serialize, Deserialize)]
pub(crate) struct EventLine {
    pub number: u64,
    pub event: Event,
}

/// A SET's file has each log's pages, and then its row.
#[serde_as]
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum LogLine {
    Page {
        #[serde_as(as = "DisplayFromStr")]
        log: u64,
        version: u64,
        format: u8,
        key_id: u32,
        previous: HexMac,
        mac: HexMac,
        body: Box<RawValue>,
    },
    Row {
        #[serde_as(as = "DisplayFromStr")]
        log: u64,
        version: u64,
        head: HexMac,
        amount: Amount,
        count: u64,
        state: u8,
        due_at: Option<Time>,
    },
}

pub(crate) enum LogItem {
    Page(Page),
    Row(LogId, Stored),
}

impl LogLine {
    /// `None` if the page's body is not JSON.
    fn of_page(Page { log, version, format, key_id, previous, mac, body }: Page) -> Option<Self> {
        let body = RawValue::from_string(String::from_utf8(body).ok()?).ok()?;
        let (previous, mac) = (HexMac(previous), HexMac(mac));
        Some(Self::Page { log: log.0, version, format, key_id, previous, mac, body })
    }

    fn of_row(log: LogId, Stored { version, head, row, .. }: Stored) -> Self {
        let Row { amount, count, state, due_at } = row;
        Self::Row {
            log: log.0,
            version,
            head: HexMac(head),
            amount,
            count,
            state: state as u8,
            due_at,
        }
    }

    pub fn item(self) -> Option<LogItem> {
        Some(match self {
            Self::Page { log, version, format, key_id, previous, mac, body } => {
                let (log, body) = (LogId(log), body.get().into());
                LogItem::Page(Page {
                    log,
                    version,
                    format,
                    key_id,
                    previous: previous.0,
                    mac: mac.0,
                    body,
                })
            }
            Self::Row { log, version, head, amount, count, state, due_at } => {
                let row = Row { amount, count, state: RowState::from_number(state)?, due_at };
                let stored =
                    Stored { version, head: head.0, row, pages: vec![], is_archived: true };
                LogItem::Row(LogId(log), stored)
            }
        })
    }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub(crate) struct HexMac(Mac);

impl From<HexMac> for String {
    fn from(HexMac(Mac(bytes)): HexMac) -> Self {
        format!("{:032x}", u128::from_be_bytes(bytes))
    }
}

impl TryFrom<String> for HexMac {
    type Error = std::num::ParseIntError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        Ok(Self(Mac(u128::from_str_radix(&text, 16)?.to_be_bytes())))
    }
}
