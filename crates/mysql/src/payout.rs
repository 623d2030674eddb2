//! Callers' reports of what they have paid out, and the events that the webhook skipped.

use ahash::AHashMap;
use hongbao_rules::{format::Entry, ledger::Postings};
use hongbao_types::{EntryKind, Paging, Payout, PayoutReport, PayoutState, Text, Time};

use crate::{
    Database, Failure,
    results::{Row, from_row},
    sql::{Json, Quoted, Sql, list, or_true, sql},
};

from_row! {
    PayoutState: |row| {
        let number: u8 = row.get()?;
        [Self::Failed, Self::Paid].into_iter().find(|state| *state as u8 == number)
    };
}

/// An entry whose payout failed, with the reason and the time of the report.
pub type Failed = (Entry, Option<Text<0>>, Time);

/// No index finds an entry by its id. A claim is found in its log, so only the others get a row.
pub(super) fn write(sql: &mut Sql, postings: &Postings) {
    let payouts = postings.entries().filter(|it| it.kind != EntryKind::Claim && it.is_payout());
    let payouts: Vec<_> = payouts.map(|entry| (entry.id(), entry)).collect();
    if !payouts.is_empty() {
        let rows = payouts.iter().map(|(id, entry)| (Quoted(id.as_bytes()), 0_u8, Json(*entry)));
        sql!(sql, "INSERT IGNORE INTO payouts (id,state,entry) VALUES {rows}", rows = list(rows));
    }
}

/// The entries among these that have a row, each with its state if it has been reported.
pub async fn states<'a>(
    ledger: &Database,
    ids: impl Iterator<Item = &'a str> + Clone,
) -> Result<AHashMap<String, Option<PayoutState>>, Failure> {
    ledger.run_idempotent(select_states(ids)).await?.parse("payout", Row::get)
}

fn select_states<'a>(ids: impl Iterator<Item = &'a str> + Clone) -> Sql {
    let ids = list(ids.map(|id| Quoted(id.as_bytes())));
    sql!("SELECT id, NULLIF(state, 0) FROM payouts FORCE INDEX (PRIMARY) WHERE id IN ({ids})", ids)
}

/// Stores reports, each with its entry unless that has a row. They must be sorted by id, so that two
/// calls lock their rows in the same order. Returns the states afterwards.
pub async fn report(
    ledger: &Database,
    reports: &[(&PayoutReport, Option<&Entry>)],
    now: Time,
) -> Result<AHashMap<String, Option<PayoutState>>, Failure> {
    let paid = PayoutState::Paid as u8;
    let rows = reports.iter().map(|(report, entry)| {
        let entry = entry.filter(|_| report.state != PayoutState::Paid).map(Json);
        (&report.id, report.state as u8, entry, &report.reason, now)
    });
    // `state` is set last, because the other columns are set by its old value.
    let sql = sql! {
        "INSERT INTO payouts (id,state,entry,reason,at) VALUES {rows} ON DUPLICATE KEY UPDATE \
           reason = IF(state = {paid}, reason, VALUES(reason)), at = IF(state = {paid}, at, VALUES(at)), \
           entry = IF(VALUES(state) = {paid}, NULL, entry), state = GREATEST(state, VALUES(state)); {select}",
        rows = list(rows), paid, select = select_states(reports.iter().map(|(report, _)| &*report.id))
    };
    ledger.run_idempotent(sql).await?.parse("payout", Row::get)
}

/// Up to `limit + 1` failed payouts, in the order of their ids. A row without an entry is from a report
/// that crossed a purge, and so is of a payout that counted as paid.
pub async fn failed(ledger: &Database, paging: &Paging<Text>) -> Result<Vec<Failed>, Failure> {
    let sql = sql! {
        "SELECT entry,reason,at FROM payouts FORCE INDEX (by_state) \
         WHERE state = {failed} AND entry IS NOT NULL AND {after} ORDER BY id LIMIT {limit}",
        failed = PayoutState::Failed as u8, limit = paging.limit + 1,
        after = or_true(paging.cursor.as_ref().map(|id| sql!("id > {id}", id)))
    };
    ledger
        .run_idempotent(sql)
        .await?
        .parse("payout", |row| Some((row.json()?, row.get()?, row.get()?)))
}

/// How far each of these entries has come, given its id and its number in the feed. A failed payout
/// comes with its reason, and one that waits for the webhook with the webhook's last error.
pub async fn progress(
    ledger: &Database,
    entries: &[(String, u64)],
) -> Result<Vec<(Payout, Option<String>)>, Failure> {
    let events = || entries.iter().map(|(_, event)| *event);
    let Some((first, last)) = events().min().zip(events().max()) else { return Ok(Vec::new()) };
    let sql = sql! {
        "SELECT delivered, last_error FROM webhook WHERE id = 1; \
         SELECT since, last FROM skips WHERE since < {last} AND last >= {first}; \
         SELECT id, state, reason FROM payouts FORCE INDEX (PRIMARY) WHERE id IN ({ids}) AND state > 0",
        first, last, ids = list(entries.iter().map(|(id, _)| Quoted(id.as_bytes())))
    };
    let mut results = ledger.run_idempotent(sql).await?;
    let (delivered, last_error): (u64, Option<String>) = results.one("row of `webhook`")?;
    let skips: Vec<(u64, u64)> = results.rows("row of `skips`")?;
    let reported: AHashMap<String, (PayoutState, Option<String>)> =
        results.parse("payout", Row::get)?;
    let progress = |(id, event): &(String, u64)| match reported.get(id) {
        Some((PayoutState::Paid, _)) => (Payout::Paid, None),
        Some((PayoutState::Failed, reason)) => (Payout::Failed, reason.clone()),
        None if *event > delivered => (Payout::Posted, last_error.clone()),
        None if skips.iter().any(|(since, last)| since < event && event <= last) => {
            (Payout::Skipped, None)
        }
        None => (Payout::Delivered, None),
    };
    Ok(entries.iter().map(progress).collect())
}
