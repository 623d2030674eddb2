//! The databases' side of `hongbao purge`.
//!
//! ```text
//! survey ─► seal ─► survey again ─► export ─► (the audit verifies) ─► commit ─► remove ─► finish
//! ```
//!
//! Nothing is deleted before `commit`, which is one transaction. From then on every reader treats
//! the days as purged, whether or not their rows are still there, and each step may be repeated.

pub mod export;
mod open;
pub mod remove;
pub mod sums;
pub mod survey;
mod walk;

use std::time::Duration;

use hongbao_rules::ledger::{Boundary, Retention};
use hongbao_types::{Id, Kind, SetId, Time};

use crate::{
    Database, Failure, Watch,
    archive::SEALED_AMOUNT,
    database::Session,
    ledger,
    results::from_row,
    sql::{Json, Quoted, sql},
};

/// The server frees the lock of a purge whose machine has been silent for this long.
const LOCK_LAPSE_SECS: u64 = 120;
const LOCK_RENEWAL: Duration = Duration::from_secs(5);
const SEAL_ROWS: usize = 1_000;

pub(crate) const SELECT_RETENTION: &str =
    "SELECT sealed_below, purged_below FROM retention WHERE id = 1";
from_row! { Retention { sealed_below, purged_below } }

/// A row of `purges`.
#[derive(Clone, Debug)]
pub struct Purge {
    pub boundary: Boundary,
    /// Of its manifest.
    pub digest: String,
    pub is_finished: bool,
}

from_row! {
    Purge: |row| Some(Self { boundary: row.json()?, digest: row.get()?, is_finished: row.get()? });
}

/// Keeps a second purge from doing the same work. No sum depends on it.
pub struct Lock<'a>(Session<'a>);

impl<'a> Lock<'a> {
    /// `None` while another purge of this ledger runs.
    pub async fn take(ledger: &'a Database, ledger_id: &str) -> Result<Option<Self>, Failure> {
        let name = format!("hongbao purge {ledger_id}");
        let name = sql!("CONVERT({name} USING utf8mb4)", name = Quoted(name.as_bytes()));
        let lock = ledger.dialect().await?.try_lock(name);
        let mut session = ledger.session().await?;
        let sql = sql!("SET wait_timeout = {LOCK_LAPSE_SECS}; {lock}", LOCK_LAPSE_SECS, lock);
        Ok(session.run(sql).await?.has_rows()?.then_some(Self(session)))
    }

    /// Ends only if the lock is lost.
    pub async fn keep(&mut self) -> Failure {
        loop {
            tokio::time::sleep(LOCK_RENEWAL).await;
            let patience = Duration::from_secs(LOCK_LAPSE_SECS);
            if let Err(failure) = self.0.run_within(patience, "SELECT 1").await {
                return failure;
            }
        }
    }
}

/// Where the purged history ends now.
pub async fn boundary(ledger: &Database) -> Result<Boundary, Failure> {
    let sql = "SELECT boundary, digest, is_finished FROM purges ORDER BY day DESC LIMIT 1";
    let latest = ledger.run_idempotent(sql).await?.first::<Purge>()?;
    Ok(latest.map(|purge| purge.boundary).unwrap_or_default())
}

/// Every purge, the oldest first.
pub async fn all(ledger: &Database) -> Result<Vec<Purge>, Failure> {
    let sql = "SELECT boundary, digest, is_finished FROM purges ORDER BY day";
    ledger.run_idempotent(sql).await?.rows("row of `purges`")
}

/// A number that changes with each step of a purge that could mislead a running audit.
pub async fn changes(ledger: &Database) -> Result<u64, Failure> {
    let sql = "SELECT changes FROM retention WHERE id = 1";
    ledger.run_idempotent(sql).await?.one("row of `retention`")
}

/// An id that comes after all those of earlier days, and before those of `day`.
pub fn id_before(day: i64) -> Option<Id> {
    Id::from_bits(Id::first_of_day(day).checked_sub(64)?)
}

/// Stops the changes that things take even after they have ended: top-ups that are given back,
/// refunds of redemptions, and returns to sales. When it returns, none is in flight.
pub async fn seal(
    ledger: &Database,
    sets: &[&Database],
    day: i64,
    watch: Watch<'_>,
) -> Result<(), Failure> {
    let sql = sql! {
        "UPDATE retention SET sealed_below = GREATEST(sealed_below, {end}) WHERE id = 1",
        end = Id::first_of_day(day)
    };
    ledger.run_idempotent(sql).await?;
    ledger::await_writers(ledger).await?;
    for (number, set) in (0..).zip(sets) {
        seal_sales(set, number, day, watch).await?;
    }
    Ok(())
}

async fn seal_sales(
    set: &Database,
    number: SetId,
    end: i64,
    watch: Watch<'_>,
) -> Result<(), Failure> {
    let oldest = "SELECT id FROM envelopes FORCE INDEX (PRIMARY) ORDER BY id LIMIT 1";
    let start = set.run_idempotent(oldest).await?.first::<Id>()?.map_or(end, Id::day);
    for day in start..end {
        let id = |serial| Id::new(Time(day * Time::DAY_MS), number, Kind::Sale, serial);
        let sales = sql! {
            "id BETWEEN {first} AND {last} AND remaining_amount = 0", first = id(0), last = id(u64::MAX)
        };
        let sql = sql! {
            "UPDATE envelopes SET remaining_amount = {SEALED_AMOUNT} WHERE {sales} ORDER BY id LIMIT {SEAL_ROWS}; \
             SELECT 1 FROM envelopes WHERE {sales} LIMIT 1",
            SEALED_AMOUNT, sales, SEAL_ROWS
        };
        loop {
            watch("sealing", (day - start).cast_unsigned(), (end - start).cast_unsigned());
            if !set.run_idempotent(sql.clone()).await?.has_rows()? {
                break;
            }
        }
    }
    Ok(())
}

/// Moves the boundary. It is `Rejected` if another purge has moved it from `previous`, or if a
/// webhook that is in use has been moved back over an old event.
pub async fn commit(
    ledger: &Database,
    previous: &Boundary,
    boundary: &Boundary,
    digest: &str,
    has_webhook: bool,
) -> Result<(), Failure> {
    let mut sql = sql! {
        "BEGIN; UPDATE retention SET purged_below = {end}, changes = changes + 1 \
         WHERE id = 1 AND purged_below = {start} AND sealed_below >= {end}",
        start = previous.first_id(), end = boundary.first_id()
    };
    sql.guard("(ROW_COUNT() <> 1)");
    if has_webhook {
        sql.guard(sql! {
            "(delivered < {last}) FROM webhook WHERE id = 1 FOR UPDATE", last = boundary.last_old_event
        });
    }
    // A webhook that is added later begins with the first event that is kept.
    sql! {sql,
        "UPDATE webhook SET delivered = {events}, retry_events = 0, moves = moves + 1 \
         WHERE id = 1 AND delivered < {events}; \
         INSERT INTO purges (day,boundary,digest,is_finished) VALUES {row}; COMMIT",
        events = boundary.events, row = (boundary.day, Json(boundary), Quoted(digest.as_bytes()), false)
    }
    ledger.run(sql).await.map(drop)
}

pub async fn finish(ledger: &Database, boundary: &Boundary) -> Result<(), Failure> {
    let sql = sql!("UPDATE purges SET is_finished = 1 WHERE day = {day}", day = boundary.day);
    ledger.run_idempotent(sql).await.map(drop)
}
