//! The ledger's record of envelopes' amendments.

use std::collections::BTreeSet;

use hongbao_rules::ledger::{AmendmentRow, Postings};
use hongbao_types::{Document, Id, Time};

use crate::{
    Database, Failure, ledger,
    results::from_row,
    sql::{Joined, Json, Quoted, Sql, list, sql},
};

/// Bounds one transaction, in which each answer may list 2,000 recipients.
const PENDING_MAX: usize = 16;

const COLUMNS: &str = "envelope,sender,total,body";
from_row! {
    AmendmentRow: |row| {
        let (envelope, sender, total) = row.get()?;
        Some(Self { envelope, sender, total, amendment: row.json()? })
    };
}

/// Selects the envelope, number and total of each envelope's latest amendment.
pub(super) fn select_last(sql: &mut Sql, envelopes: &BTreeSet<Id>) {
    let last = |envelope| {
        sql! {
            "(SELECT envelope,number,total FROM amendments FORCE INDEX (PRIMARY) \
             WHERE envelope = {envelope} ORDER BY number DESC LIMIT 1)",
            envelope
        }
    };
    sql.push(Joined(" UNION ALL ", envelopes.iter().map(last)));
}

pub(super) fn write(sql: &mut Sql, postings: &Postings) {
    if !postings.amendments.is_empty() {
        let rows = list(postings.amendments.iter().map(|it| {
            (
                it.envelope,
                it.sender,
                it.total,
                Json(&it.amendment),
                it.amendment.number,
                it.amendment.at,
            )
        }));
        sql!(sql, "INSERT INTO amendments ({COLUMNS},number,due_at) VALUES {rows}", COLUMNS, rows);
    }
    // The guard lets only one transaction finish an amendment, and so give its top-up back.
    for (AmendmentRow { envelope, amendment, .. }, answer) in &postings.finished_amendments {
        sql! {sql,
            "UPDATE amendments FORCE INDEX (PRIMARY) SET due_at = NULL, status = {status}, answer = {answer} \
             WHERE envelope = {envelope} AND number = {number} AND due_at = {at}",
            status = answer.status, answer = Quoted(&answer.body), envelope,
            number = amendment.number, at = amendment.at
        }
        sql.guard("(ROW_COUNT() <> 1)");
    }
}

pub async fn pending(
    ledger: &Database,
    envelope: Id,
    last: u32,
) -> Result<Vec<AmendmentRow>, Failure> {
    let sql = sql! {
        "SELECT {COLUMNS} FROM amendments FORCE INDEX (due) WHERE due_at IS NOT NULL \
         AND envelope = {envelope} AND number <= {last} ORDER BY number LIMIT {PENDING_MAX}",
        COLUMNS, envelope, last, PENDING_MAX
    };
    ledger.run_idempotent(sql).await?.rows("amendment")
}

pub async fn answer(
    ledger: &Database,
    envelope: Id,
    number: u32,
) -> Result<Option<Document>, Failure> {
    let sql = sql! {
        "SELECT status,answer FROM amendments \
         WHERE envelope = {envelope} AND number = {number} AND status IS NOT NULL",
        envelope, number
    };
    let found = ledger.run_idempotent(sql).await?.first::<(u16, Vec<u8>)>()?;
    ledger::flush(ledger).await?;
    Ok(found.map(|(status, body)| Document::new(status, body)))
}

/// A random sample, so that the amendments for a SET that is down do not hold up the others.
pub async fn pending_before(
    ledger: &Database,
    time: Time,
) -> Result<Vec<(Time, Id, u32)>, Failure> {
    let sql = sql! {
        "SELECT MIN(due_at),envelope,MAX(number) FROM amendments FORCE INDEX (due) \
         WHERE due_at < {time} GROUP BY envelope ORDER BY RAND() LIMIT 64",
        time
    };
    let found = ledger.run_idempotent(sql).await?.rows("amendment")?;
    // No log may get a top-up whose debit the ledger could still lose.
    if !found.is_empty() {
        ledger::flush(ledger).await?;
    }
    Ok(found)
}
