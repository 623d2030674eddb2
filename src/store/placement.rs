//! The second step of a send: new logs, which the ledger holds until their SET is known to.

use serde_json::value::RawValue;

use super::{
    Database, Failure, Sql, archive, commit,
    sql::{Quoted, sql},
};
use crate::domain::{Genesis, LogId, Mac, Page, Record, RowState, Time, to_json};

/// A page 0 in the ledger's JSON: its log, format, key id, MAC and exact body.
type Kept<'a> = (u64, u8, u32, u128, &'a RawValue);

pub enum Which<'a> {
    These(&'a [u64]),
    /// A sample, so that those of one sick SET cannot keep the others waiting.
    OlderThan(Time),
}

pub(super) fn record(sql: &mut Sql, id: u64, now: Time, logs: &[Genesis]) {
    let kept: Vec<Kept> = (logs.iter())
        .map(|Genesis { page, .. }| {
            let body = serde_json::from_slice(&page.body).expect("a page's body is JSON");
            (page.log.0, page.format, page.key_id, u128::from_be_bytes(page.mac.0), body)
        })
        .collect();
    sql!(*sql, "INSERT INTO placements VALUES (", id, ",", now, ",", Quoted(&to_json(&kept)), ");");
}

pub async fn pending(
    ledger: &Database,
    which: Which<'_>,
) -> Result<Vec<(u64, Vec<Genesis>)>, Failure> {
    let mut sql = Sql::new("SELECT id, pages FROM placements ");
    match which {
        Which::These(ids) => {
            sql!(sql, "WHERE id IN ");
            sql.list(ids);
        }
        Which::OlderThan(time) => {
            sql!(sql, "JOIN (SELECT id FROM placements WHERE at < ", time);
            sql!(sql, " ORDER BY RAND() LIMIT 64) old USING (id)");
            // A write makes what was read durable (see `Database::flush`), so that no SET gets an
            // envelope whose debit the ledger could yet lose.
            sql!(sql, ";UPDATE placements SET at = at - 1 WHERE at < ", time, " LIMIT 1");
        }
    }
    ledger.read(sql).await?.parse("placement", |(id, json): (u64, Vec<u8>)| {
        let kept: Vec<Kept> = serde_json::from_slice(&json).ok()?;
        Some((id, kept.into_iter().map(genesis).collect::<Option<_>>()?))
    })
}

fn genesis((log, format, key_id, mac, body): Kept) -> Option<Genesis> {
    let records: Vec<Record> = serde_json::from_str(body.get()).ok()?;
    let (mac, body) = (Mac(mac.to_be_bytes()), body.get().into());
    let page =
        Page { log: LogId(log), version: 0, format, key_id, previous: Mac::default(), mac, body };
    Genesis::new(page, &records)
}

/// Creates the logs that the SET does not have yet.
pub async fn place(set: &Database, logs: &[&Genesis]) -> Result<(), Failure> {
    let mut sql = Sql::new("BEGIN;");
    commit::insert_pages(&mut sql, logs.iter().map(|genesis| &genesis.page));
    sql!(sql, " ON DUPLICATE KEY UPDATE id = id;INSERT INTO envelopes VALUES ");
    sql.join(",", logs, |sql, Genesis { page, row, seats }| {
        sql!(*sql, "(", page.log, ",0,", page.previous, ",", page.mac, ",", row.amount, ",");
        sql!(*sql, row.count, ",", row.state as u8, ",", row.due_at, ")");
        for seat in 1..*seats {
            sql!(
                *sql,
                ",(",
                page.log.at_seat(seat),
                ",0,'','',0,0,",
                RowState::Seated as u8,
                ",NULL)"
            );
        }
    });
    sql!(sql, " ON DUPLICATE KEY UPDATE id = id;");
    let ids = logs.iter().map(|genesis| genesis.page.log.id().bits());
    archive::guard_not_archived(&mut sql, ids.clone().min().unwrap_or(0), ids.max().unwrap_or(0));
    // If another daemon placed them a moment ago, this commit must still wait for the disk.
    if !set.flush().is_empty() {
        sql!(sql, set.flush(), ";");
    }
    sql!(sql, "COMMIT");
    set.read(sql).await.map(drop)
}

pub async fn forget(ledger: &Database, ids: &[u64]) -> Result<(), Failure> {
    let mut sql = Sql::new("DELETE FROM placements WHERE id IN ");
    sql.list(ids);
    ledger.read(sql).await.map(drop)
}
