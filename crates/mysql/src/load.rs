//! Reads logs back from a SET, and finds those that are due.

use ahash::AHashMap;
use hongbao_rules::{
    engine::{Fetch, Stored},
    format::{Page, Row, RowState},
};
use hongbao_types::{Amount, LogId, Time};

use crate::{
    Database, Failure,
    archive::{self, Tier},
    results::{self, from_row},
    schema,
    sql::{Joined, compare, list, or_true, sql},
};

pub(super) const PAGE_COLUMNS: &str = "id,part,version,format,key_id,previous,mac,body";
from_row! { Page { log, version, format, key_id, previous, mac, body } }

/// The columns of `envelopes` for a `LogId` and its `Stored`.
pub(super) const ROW_COLUMNS: &str =
    "id,part,version,head,remaining_amount,remaining_count,state,due_at";
from_row! {
    // Impossible values give a row that no log can match. So only that log is quarantined, and the
    // others in the same read are still served.
    Stored: |row| {
        let (version, head, amount, count, state, due_at) = row.get::<(_, _, i64, i64, _, _)>()?;
        // A sale that a purge has sealed takes no more pages, as if it were archived.
        let is_archived = amount == archive::SEALED_AMOUNT;
        let amount = if is_archived { 0 } else { amount };
        let (amount, state) = (Amount::new(amount.cast_unsigned()), RowState::from_number(state));
        let count = amount.and(state).map_or(u64::MAX, |_| count.cast_unsigned());
        let (amount, state) = (amount.unwrap_or_default(), state.unwrap_or(RowState::Frozen));
        let row = Row { amount, count, state, due_at };
        Some(Self { version, head, row, pages: Vec::new(), is_archived })
    };
}

/// Takes one round trip for all the logs, unless some are not in the hot tables.
pub async fn load(set: &Database, fetches: &[Fetch]) -> Result<Vec<Option<Stored>>, Failure> {
    let mut found = read(set, Tier::Hot, fetches).await?;
    let is_lacking = |fetch: &&Fetch| {
        let stored = found.get(&fetch.log);
        stored.is_none_or(|stored| stored.version >= fetch.from && stored.pages.is_empty())
    };
    let mut lacking: Vec<Fetch> = fetches.iter().filter(is_lacking).copied().collect();
    let ids = lacking.iter().map(|fetch| fetch.log.id().bits());
    if let Some((first_id, last_id)) = ids.clone().min().zip(ids.max()) {
        for cold in archive::archived(set, first_id, last_id).await? {
            let is_in =
                |fetch: &Fetch| (cold.first_id..=cold.last_id).contains(&fetch.log.id().bits());
            let fetches: Vec<Fetch> = lacking.iter().copied().filter(is_in).collect();
            if cold.is_purged() {
                // It comes first, so the tables of a day that is being dropped are not read.
                lacking.retain(|fetch| !is_in(fetch));
                found.extend(fetches.iter().map(|fetch| (fetch.log, Stored::purged())));
            } else if !fetches.is_empty() {
                found.extend(read(set, Tier::Cold(cold.day), &fetches).await?);
            }
        }
    }
    Ok(fetches.iter().map(|fetch| found.remove(&fetch.log)).collect())
}

/// The rows are read before the pages, so every page up to a row's version is visible.
async fn read(
    set: &Database,
    tier: Tier,
    fetches: &[Fetch],
) -> Result<AHashMap<LogId, Stored>, Failure> {
    let mut sql = sql! {
        "SELECT @@read_only;SELECT {ROW_COLUMNS} FROM envelopes{tier} WHERE id IN ({ids})",
        ROW_COLUMNS, tier, ids = list(fetches.iter().map(|fetch| fetch.log.id()))
    };
    let ranges = fetches.iter().map(|Fetch { log, from, pages_max }| {
        sql! {
            "id={id} AND part={part} AND version>={from} AND version<{end}",
            id = log.id(), part = log.part(), from, end = from + pages_max
        }
    });
    // The pages of an archived row may still be in the hot table.
    let mut tiers = vec![Tier::Hot, tier];
    tiers.dedup();
    for tier in &tiers {
        sql! {sql,
            "SELECT {PAGE_COLUMNS} FROM pages{tier} FORCE INDEX (PRIMARY) WHERE {ranges}",
            PAGE_COLUMNS, tier, ranges = Joined(" OR ", ranges.clone())
        }
    }
    if set.needs_flush() {
        sql.push(schema::heartbeat_statement());
    }

    let mut results = set.run_idempotent(sql).await?;
    if results.first::<String>()?.is_some_and(|read_only| !matches!(&*read_only, "0" | "OFF")) {
        set.reconnect();
        return Err(Failure::Unavailable("the server is read-only, so it may be behind".into()));
    }
    let mut found: AHashMap<LogId, Stored> = results.parse("row", results::Row::get)?;
    for _ in tiers {
        for page in results.rows::<Page>("page")? {
            if let Some(stored) = found.get_mut(&page.log) {
                stored.pages.push(page);
            }
        }
    }
    for stored in found.values_mut() {
        stored.is_archived |= tier != Tier::Hot;
        stored.pages.sort_unstable_by_key(|page| page.version);
        stored.pages.dedup_by_key(|page| page.version);
    }
    Ok(found)
}

/// Up to `limit` logs that were due by `now`, in order, starting after `after`.
pub async fn due(
    set: &Database,
    now: Time,
    after: Option<(Time, LogId)>,
    limit: usize,
) -> Result<Vec<(Time, LogId)>, Failure> {
    let after =
        after.map(|(at, log)| compare("due_at, id, part", ">", &[&at, &log.id(), &log.part()]));
    let sql = sql! {
        "SELECT due_at, id, part FROM envelopes FORCE INDEX (due) \
         WHERE due_at <= {now} AND {after} ORDER BY due_at, id, part LIMIT {limit}",
        now, after = or_true(after), limit
    };
    set.run_idempotent(sql).await?.rows("row")
}
