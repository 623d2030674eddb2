//! Reads wallets, the inbox and entries, a span of slots at a time.

use std::ops::Range;

use hongbao_rules::{
    format::{Entry, Slot},
    ledger::{NoteKind, Waiting},
};
use hongbao_types::Wallet;

use super::ledger::{CHUNK_ROWS, RawUser, read_with_counters};
use crate::{
    Database, Failure,
    inbox::SELECT_WAITING,
    purge::sums::{SUM_COLUMNS, Sums},
    results::from_row,
    sql::{Hex, Sql, compare, or_true, sql},
    wallet::{ENTRY_COLUMNS, WALLET_COLUMNS},
};

/// A span of several slots ends before it has this many inbox rows, which may be large.
const INBOX_ROWS_MAX: usize = 512;

/// The wallets and the inbox of a span of slots, at one instant.
pub struct Span {
    pub slots: Range<u32>,
    pub wallets: Vec<((Slot, RawUser), Wallet)>,
    pub purged: Vec<((Slot, RawUser), Sums)>,
    pub inbox: Vec<Waiting>,
    /// The number of the last event then.
    pub as_of: u64,
}

/// A row of `entry_rows`. It has no `entry` if it is malformed.
pub struct EntryRow {
    pub slot: Slot,
    pub event: u64,
    pub source: u64,
    pub user: RawUser,
    kind: u8,
    pub entry: Option<Entry>,
}
from_row! {
    EntryRow: |row| {
        let (slot, event) = row.get()?;
        let entry = row.get::<Entry>();
        let (source, user, kind) = match &entry {
            Some(entry) => (entry.source.bits(), entry.user.as_bytes().into(), entry.kind as u8),
            None => row.rewind().get::<((Slot, u64), _)>()?.1,
        };
        Some(Self { slot, event, source, user, kind, entry })
    };
}

/// The end of the last span, which also takes the rows whose slots are impossible.
pub const SLOTS_END: u32 = 1 << 16;

/// The first span of these slots: one slot, or as many as fit in a chunk.
pub async fn span(ledger: &Database, Range { start, end }: Range<u32>) -> Result<Span, Failure> {
    let sql = sql! {
        "SELECT slot FROM wallet_rows WHERE slot >= {start} ORDER BY slot LIMIT 1 OFFSET {CHUNK_ROWS}; \
         SELECT slot FROM inbox WHERE slot >= {start} ORDER BY slot LIMIT 1 OFFSET {INBOX_ROWS_MAX}",
        start, CHUNK_ROWS, INBOX_ROWS_MAX
    };
    let mut results = ledger.run_idempotent(sql).await?;
    let ends = [results.first::<u32>()?, results.first()?];
    let slots = start..ends.into_iter().flatten().fold(end, u32::min).max(start + 1);
    let select = sql! {
        "SELECT slot,user,{WALLET_COLUMNS} FROM wallet_rows WHERE {within}; \
         SELECT slot,user,{SUM_COLUMNS} FROM purged_sums WHERE {within}; {SELECT_WAITING} WHERE {within}",
        WALLET_COLUMNS, SUM_COLUMNS, SELECT_WAITING, within = within(&slots)
    };
    let (counters, mut results) = read_with_counters(ledger, select).await?;
    let (wallets, purged) = (results.rows("wallet")?, results.rows("row of `purged_sums`")?);
    Ok(Span {
        slots,
        wallets,
        purged,
        inbox: results.rows("row of `inbox`")?,
        as_of: counters.events,
    })
}

/// The inbox of these slots as it is now.
pub async fn inbox(ledger: &Database, slots: &Range<u32>) -> Result<Vec<Waiting>, Failure> {
    let sql = sql!("{SELECT_WAITING} WHERE {within}", SELECT_WAITING, within = within(slots));
    ledger.run_idempotent(sql).await?.rows("row of `inbox`")
}

/// The next entries of these slots, in the order of the table.
pub async fn entries(
    ledger: &Database,
    slots: &Range<u32>,
    after: Option<&EntryRow>,
) -> Result<Vec<EntryRow>, Failure> {
    let after = after.map(|it| {
        compare("slot, user, kind, event", ">", &[&it.slot, &Hex(&it.user), &it.kind, &it.event])
    });
    let sql = sql! {
        "SELECT slot,{ENTRY_COLUMNS} FROM entry_rows FORCE INDEX (PRIMARY) \
         WHERE {within} AND {after} AND kind NOT IN {notes} ORDER BY slot, user, kind, event LIMIT {CHUNK_ROWS}",
        ENTRY_COLUMNS, within = within(slots), after = or_true(after), CHUNK_ROWS,
        notes = (NoteKind::Order as u8, NoteKind::Luckiest as u8)
    };
    ledger.run_idempotent(sql).await?.rows("entry")
}

fn within(slots: &Range<u32>) -> Sql {
    sql!("slot >= {start} AND slot < {end}", start = slots.start, end = slots.end)
}
