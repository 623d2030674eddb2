//! The plain messages between a shard and whatever does its I/O.

use hongbao_types::{Amount, Code, Id, LogId, Operation, Refusal, SetId, Time};

use crate::format::{BadPage, Mac, NewLog, Page, Row, RowState, Version};

/// One reading of both clocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Now {
    /// Wall time, for starts, expiries and records. It may jump.
    pub at: Time,
    /// Monotonic time, for deadlines.
    pub tick_ms: u64,
}

/// Where a reply goes. A shard only hands it back.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Ticket {
    pub origin: u16,
    pub slot: u32,
    pub id: u32,
    pub stamp: Stamp,
}

/// What the metrics need to know of a request. Packed, so that a ticket is 16 bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(Rust, packed)]
pub struct Stamp {
    pub operation: Operation,
    /// Wraps around every 71 minutes, which is far longer than any request takes.
    pub arrived_us: u32,
}

impl Stamp {
    /// Zero if `now_us` was read before the request arrived.
    pub fn age_us(self, now_us: u32) -> u32 {
        now_us.wrapping_sub(self.arrived_us).cast_signed().max(0).cast_unsigned()
    }
}

/// Each kind of batch has its own connections, so that none waits behind another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lane {
    /// The small pages of many logs.
    Shared,
    /// One large page.
    Hot,
    /// Logs whose commits keep failing. Their batches shrink until the log at fault is alone.
    Suspect,
}

/// A page on its way to the database, with the change that it makes to its log's row.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PageWrite {
    pub page: Page,
    pub before: Row,
    pub after: Row,
    /// How many events settlement will find in it.
    pub events: usize,
    /// No later than any time in its records.
    pub decided_at: Time,
}

/// Asks for a log's row, and up to `pages_max` of its pages from version `from` on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fetch {
    pub log: LogId,
    pub from: Version,
    pub pages_max: u64,
}

/// A log as the database has it. The row is read before the pages.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stored {
    pub version: Version,
    pub head: Mac,
    pub row: Row,
    pub pages: Vec<Page>,
    /// An archived log takes no more pages.
    pub is_archived: bool,
}

impl Stored {
    /// Stands for a log of a purged day. No real log reaches its version.
    pub fn purged() -> Self {
        let row = Row { amount: Amount::ZERO, count: 0, state: RowState::Finished, due_at: None };
        Self { version: Version::MAX, head: Mac::default(), row, pages: vec![], is_archived: true }
    }

    pub fn is_purged(&self) -> bool {
        self.is_archived && self.version == Version::MAX
    }
}

/// Work that a shard asks for. Each job ends in one or more [`Report`]s.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Job {
    /// Writes these pages in one transaction. They are sorted by log.
    Commit { set: SetId, lane: Lane, changes: Vec<PageWrite> },
    /// Reads the rows and pages of these logs.
    Load { set: SetId, fetches: Vec<Fetch> },
    /// This part of a campaign is out of budget or of time, and claims are waiting.
    Refill(LogId),
    /// A part of this campaign has just run empty, so it may have finished. There is no report.
    Emptied(Id),
    /// This log has a bad page, and the operator must be told. There is no report.
    Quarantined(LogId, BadPage),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CommitOutcome {
    Committed,
    /// Nothing was written, and the logs are not to blame.
    Unavailable(Outage),
    /// The database rolled the batch back.
    Rejected,
    /// It may have committed, or may yet.
    InDoubt,
}

/// Why a database did nothing with a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outage {
    Unavailable,
    Full,
}

impl From<Outage> for Refusal {
    fn from(outage: Outage) -> Self {
        Code::Busy.because(match outage {
            Outage::Unavailable => {
                "the database is down or not keeping up; this attempt had no effect"
            }
            Outage::Full => "the database's tablespace or disk is full; this attempt had no effect",
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Report {
    /// The outcome for some or all of a commit's logs. Only its first report has `frees`.
    Commit { set: SetId, frees: Option<Lane>, logs: Vec<LogId>, outcome: CommitOutcome },
    /// `found` matches `logs`, with `None` for a log that does not exist.
    Load { set: SetId, logs: Vec<LogId>, found: Result<Vec<Option<Stored>>, Outage> },
    /// The attempt to bring budget to this part has ended.
    Refill(LogId),
    /// New logs that were stored no earlier than `tick_ms`, so that they need not be read back.
    Created { logs: Vec<NewLog>, tick_ms: u64 },
}
