//! The statement: sums of the money that moved, by time, and the closing of a period.
//!
//! Each movement is added to one bucket of each size. So the total before any millisecond is a sum
//! of fewer than a thousand buckets of each size.

use std::collections::BTreeMap;

use hongbao_rules::format::Entry;
use hongbao_types::{Flow, Id, Time};

use crate::{
    Database, Failure,
    results::from_row,
    schema::{CLOSED_UNTIL_ROW, NOW},
    sql::{Joined, Sql, Value, list, sql},
};

const SIZES_MS: [i64; 4] = [1_000_000_000, 1_000_000, 1_000, 1];

/// A span of time: its size in milliseconds, and its start.
pub type Bucket = (i64, Time);

from_row! { Flow { funded, claimed, refunded } }

pub fn buckets(at: Time) -> [Bucket; 4] {
    SIZES_MS.map(|size| (size, Time(at.0 - at.0.rem_euclid(size))))
}

/// Adds the entries to the sums, as part of the ledger's commit. Every commit adds to the largest
/// buckets, so those are locked last.
pub(super) fn add_flows<'a>(sql: &mut Sql, entries: impl Iterator<Item = &'a Entry>) {
    let mut instants = BTreeMap::<Time, Flow>::new();
    for (at, flow) in entries.filter_map(|entry| Some((entry.at, entry.flow()?))) {
        instants.entry(at).or_default().add(flow);
    }
    let mut sums = BTreeMap::<Bucket, Flow>::new();
    for (at, flow) in instants {
        buckets(at).into_iter().for_each(|bucket| sums.entry(bucket).or_default().add(flow));
    }
    if !sums.is_empty() {
        sql! {sql,
            "INSERT INTO flows (size_ms,starts_at,funded,claimed,refunded) VALUES {rows} \
             ON DUPLICATE KEY UPDATE funded = funded + VALUES(funded), \
             claimed = claimed + VALUES(claimed), refunded = refunded + VALUES(refunded)",
            rows = list(sums.iter().map(|((size, start), it)| (size, start, it.funded, it.claimed, it.refunded)))
        }
    }
}

/// The money that moved before each of two times, from one snapshot.
pub async fn before(ledger: &Database, times: [Time; 2]) -> Result<[Flow; 2], Failure> {
    let sums = times.into_iter().enumerate().map(|(n, time)| {
        let mut covered = Time(0);
        let ranges = buckets(time.max(covered)).map(|(size, to)| {
            let from = std::mem::replace(&mut covered, to);
            sql!("size_ms = {size} AND starts_at >= {from} AND starts_at < {to}", size, from, to)
        });
        sql! {
            "SELECT COALESCE(SUM(funded), 0), COALESCE(SUM(claimed), 0), COALESCE(SUM(refunded), 0), \
             {n} n FROM flows WHERE {ranges}",
            n, ranges = Joined(" OR ", &ranges)
        }
    });
    let sql = sql!("{sums} ORDER BY n", sums = Joined(" UNION ALL ", sums));
    let flows = ledger.run_idempotent(sql).await?.rows("sum")?;
    flows.try_into().map_err(|_| Failure::malformed("sum"))
}

/// For the guard of a SET's commit, which comes after its outbox row: counts 1 if `decided_at` is in
/// a closed period. The daemon then decides the commit again, at a later time. If the clock has
/// been set back to before the period's end, the period does not count as closed.
pub(super) fn count_closed_periods(decided_at: impl Value) -> Sql {
    sql! {
        "COUNT(*) FROM beacons WHERE id = {CLOSED_UNTIL_ROW} AND beats > {decided_at} AND beats <= {NOW}",
        CLOSED_UNTIL_ROW, decided_at, NOW
    }
}

/// Closes a SET's period up to `to`. Returns whether the ledger has all that was decided in it.
///
/// A commit in flight has either written its outbox row, which the dirty read sees, or has yet to
/// pass its guard. The last SELECT is one snapshot, because pages move between `outbox` and
/// `set_aside`. The times in a page that is set aside cannot be trusted, but none of them is before
/// the day of its id.
pub async fn close_period(set: &Database, to: Time) -> Result<bool, Failure> {
    let sql = sql! {
        "UPDATE beacons SET beats = {to} WHERE id = {CLOSED_UNTIL_ROW} AND beats < {to} AND {to} <= {NOW}; \
         SET TRANSACTION ISOLATION LEVEL READ UNCOMMITTED; \
         SELECT NOT EXISTS (SELECT 1 FROM outbox WHERE at < {to}); \
         SELECT beats >= {to} AND NOT EXISTS (SELECT 1 FROM outbox WHERE at < {to}) \
           AND NOT EXISTS (SELECT 1 FROM set_aside WHERE id < {next_day}) \
           FROM beacons WHERE id = {CLOSED_UNTIL_ROW}",
        to, CLOSED_UNTIL_ROW, NOW, next_day = Id::first_of_day(Time(to.0 - 1).day() + 1)
    };
    let mut results = set.run_idempotent(sql).await?;
    Ok(results.first()? == Some(true) && results.first()? == Some(true))
}
