//! The ledger's one write path: lock and read, decide in Rust, write.
//!
//! Locks are taken in this order: a writer, wallets by slot and user, coupons, the statement's sums,
//! and the counters. The last two are shared by all, so they come in the script that commits.

mod read;
mod write;

use ahash::AHashSet;
use hongbao_rules::ledger::{Counters, PostedRow, Postings, ReadSet, Rows, Writer};
use hongbao_types::{LogId, Time, UserId};

use crate::{
    Database, Failure,
    coupon::Templates,
    database::Session,
    holders::HolderSearch,
    results::from_row,
    sql::{Sql, sql},
};

pub(super) const SELECT_COUNTERS: &str =
    "SELECT version,events,batch,serial,campaign_serial,deposited FROM counters WHERE id = 1";
from_row! { PostedRow: |row| Some(Self { log: LogId(row.get()?), ranges: row.get()? }); }
from_row! { Counters { version, events, batch, serial, campaign_serial, deposited } }

/// A transaction that holds its locks. Dropping it rolls it back.
pub(super) struct Open<'a> {
    pub session: Session<'a>,
    /// The writes that have not been sent yet.
    pub script: Sql,
    holders: HolderSearch,
    /// The wanted wallets that have no row.
    new_wallets: AHashSet<UserId>,
    /// No event of this transaction will have a number as low as this.
    events_before: u64,
}

/// Takes two round trips, and more if the first rows name others that are needed, or if there is
/// much to write. Only the last can fail in doubt.
pub async fn transact<T>(
    ledger: &Database,
    templates: &Templates,
    wanted: &ReadSet,
    now: impl Fn() -> Time,
    decide: impl FnOnce(Rows, Time) -> (Postings, T),
) -> Result<(Postings, T), Failure> {
    let (mut open, rows) = Open::begin(ledger, templates, wanted, &now).await?;
    let (now, used) = (now(), rows.coupons.templates.clone());
    let (postings, decided) = decide(rows, now);
    open.write_requests(&postings, now);
    open.publish(&postings).await?;
    open.write_sums(&postings);
    // Even a repeated request commits, which makes what it read durable: see `Database::needs_flush`.
    open.commit(&postings, now).await?;
    templates.keep(used);
    Ok((postings, decided))
}

pub async fn counters(ledger: &Database) -> Result<Counters, Failure> {
    ledger.run_idempotent(SELECT_COUNTERS).await?.one("row of `counters`")
}

/// Makes sure that all that has been read is on disk: see `Database::needs_flush`.
pub(super) async fn flush(ledger: &Database) -> Result<(), Failure> {
    if ledger.needs_flush() {
        ledger.run_idempotent("UPDATE webhook SET beats = beats + 1 WHERE id = 1").await?;
    }
    Ok(())
}

/// Waits for the transactions of ledger requests that are in flight. It locks one writer at a time,
/// so new transactions take another and do not wait.
pub async fn await_writers(ledger: &Database) -> Result<(), Failure> {
    let mut sql = Sql::default();
    for id in 0..Writer::FOR_REQUESTS {
        sql!(sql, "SELECT id FROM writers WHERE id = {id} FOR UPDATE", id);
    }
    ledger.run_idempotent(sql).await.map(drop)
}
