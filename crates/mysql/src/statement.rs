//! The statement: sums of the money that moved, by time, and the closing of a period.
//!
//! Each movement is added to one bucket of each size. So the total before any millisecond is a sum
//! of fewer than a thousand buckets of each size. The buckets also say where in the feed the entries
//! of their time are.

use std::{collections::BTreeMap, ops::Range};

use hongbao_rules::ledger::Postings;
use hongbao_types::{Flow, Id, MoneyKind, Span, Time};

use crate::{
    Database, Failure, purge,
    results::from_row,
    schema::{CLOSED_UNTIL_ROW, NOW},
    sql::{BY_KEY, Joined, Sql, Value, list, or_true, sql},
};

const SIZES_MS: [i64; 4] = [1_000_000_000, 1_000_000, 1_000, 1];

pub const MONEY_KINDS: [MoneyKind; 3] =
    [MoneyKind::Wallet, MoneyKind::External, MoneyKind::Coupons];

/// A row's key: the size of its span in milliseconds, the span's start, and the kind of money.
pub type Bucket = (i64, Time, u8);

from_row! { Flow { funded, claimed, refunded } }

pub fn buckets(at: Time, money: u8) -> [Bucket; 4] {
    SIZES_MS.map(|size| (size, Time(at.0 - at.0.rem_euclid(size)), money))
}

/// For each size but the largest, the condition that finds the buckets that no sum up to `time`, or
/// up to a later one, needs. A larger bucket has their money.
pub(super) fn needless_buckets(time: Time) -> impl Iterator<Item = Sql> {
    buckets(time, 0)
        .into_iter()
        .zip(&SIZES_MS[1..])
        .map(|((_, end, _), size)| sql!("size_ms = {size} AND starts_at < {end}", size, end))
}

/// Adds the entries to the sums, as part of the ledger's commit. Every commit adds to the largest
/// buckets, so those are locked last. All of its events have numbers above `since`.
pub(super) fn add_flows(sql: &mut Sql, postings: &Postings, since: u64) {
    let mut instants = BTreeMap::<(Time, u8), Flow>::new();
    for entry in postings.entries() {
        let flow = entry.flow().unwrap_or_default();
        instants.entry((entry.at, postings.money_of(entry) as u8)).or_default().add(flow);
    }
    let mut sums = BTreeMap::<Bucket, Flow>::new();
    for ((at, money), flow) in instants {
        // An entry that adds to no sum only has to be found, and that is done by the second.
        let needed =
            buckets(at, money).into_iter().filter(|it| it.0 > 1 || flow != Flow::default());
        needed.for_each(|bucket| sums.entry(bucket).or_default().add(flow));
    }
    if !sums.is_empty() {
        let batch = postings.counters.batch;
        let rows = sums.iter().map(|((size, start, money), it)| {
            (size, start, money, it.funded, it.claimed, it.refunded, since, batch)
        });
        sql! {sql,
            "INSERT INTO flow_rows (size_ms,starts_at,money,funded,claimed,refunded,since,last_batch) \
             VALUES {rows} ON DUPLICATE KEY UPDATE funded = funded + VALUES(funded), \
             claimed = claimed + VALUES(claimed), refunded = refunded + VALUES(refunded), \
             last_batch = VALUES(last_batch)",
            rows = list(rows)
        }
    }
}

/// The money that moved before each of two times, from one snapshot.
pub async fn before(
    ledger: &Database,
    times: [Time; 2],
    money: Option<MoneyKind>,
) -> Result<[Flow; 2], Failure> {
    let sums = times.into_iter().enumerate().map(|(n, time)| {
        sql! {
            "SELECT COALESCE(SUM(funded), 0), COALESCE(SUM(claimed), 0), COALESCE(SUM(refunded), 0), \
             {n} n FROM flow_rows FORCE INDEX (PRIMARY) WHERE {covering}",
            n, covering = covering(0, time.0.max(0), money)
        }
    });
    let sql = sql!("{sums} ORDER BY n", sums = Joined(" UNION ALL ", sums));
    let flows = ledger.run_idempotent(sql).await?.rows("sum")?;
    flows.try_into().map_err(|_| Failure::malformed("sum"))
}

/// Numbers in the feed that include those of all the span's entries, and few others.
pub async fn events_of(
    ledger: &Database,
    span: Span,
    money: Option<MoneyKind>,
) -> Result<Range<u64>, Failure> {
    let (from, to) = span.ends();
    let sql = sql! {
        "SELECT {BY_KEY} COALESCE(MIN(since) + 1, 0), COALESCE(MAX(last) + 1, 0) FROM flow_rows FORCE INDEX (PRIMARY) \
         STRAIGHT_JOIN commits ON batch = last_batch WHERE {covering}",
        BY_KEY, covering = covering(from.0 - from.0 % 1_000, to.0 + 999 - (to.0 + 999) % 1_000, money)
    };
    let (first, end) = ledger.run_idempotent(sql).await?.one("row of `flow_rows`")?;
    // A bucket's `since` may lie well before its first entry, in the purged part of the feed.
    Ok(u64::max(first, purge::boundary(ledger).await?.events + 1)..end)
}

/// The condition that finds the fewest buckets that make up the time from `from` to `to`.
fn covering(mut from: i64, mut to: i64, money: Option<MoneyKind>) -> Sql {
    let mut ranges = Vec::new();
    for size in SIZES_MS.into_iter().rev() {
        let mut add = |from: i64, to: i64| {
            ranges.push(sql!(
                "size_ms = {size} AND starts_at >= {from} AND starts_at < {to}",
                size,
                from,
                to
            ));
        };
        let larger = size * 1_000;
        let (inner_from, inner_to) = (from + (-from).rem_euclid(larger), to - to % larger);
        if size == SIZES_MS[0] || inner_from >= inner_to {
            add(from, to);
            break;
        }
        add(from, inner_from);
        add(inner_to, to);
        (from, to) = (inner_from, inner_to);
    }
    let money = or_true(money.map(|money| sql!("money = {money}", money = money as u8)));
    sql!("({ranges}) AND {money}", ranges = Joined(" OR ", &ranges), money)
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
/// A commit in flight has either written its outbox row, which `reveal_commits` lets the first
/// SELECT see, or has yet to pass its guard. The last SELECT is one snapshot, because pages move
/// between `outbox` and `set_aside`. The times in a page that is set aside cannot be trusted, but
/// none of them is before the day of its id.
pub async fn close_period(set: &Database, to: Time) -> Result<bool, Failure> {
    let reveal = set.dialect().await?.reveal_commits();
    let sql = sql! {
        "UPDATE beacons SET beats = {to} WHERE id = {CLOSED_UNTIL_ROW} AND beats < {to} AND {to} <= {NOW}; \
         {reveal}; \
         SELECT NOT EXISTS (SELECT 1 FROM outbox WHERE at < {to}); \
         SELECT beats >= {to} AND NOT EXISTS (SELECT 1 FROM outbox WHERE at < {to}) \
           AND NOT EXISTS (SELECT 1 FROM set_aside WHERE id < {next_day}) \
           FROM beacons WHERE id = {CLOSED_UNTIL_ROW}",
        to, reveal, CLOSED_UNTIL_ROW, NOW, next_day = Id::first_of_day(Time(to.0 - 1).day() + 1)
    };
    let mut results = set.run_idempotent(sql).await?;
    Ok(results.first()? == Some(true) && results.first()? == Some(true))
}
