//! Reads logs back, and finds those that are due.

use ahash::AHashMap;

use super::{Database, Failure, Sql, sql::sql};
use crate::domain::{Amount, Fetch, LogId, Mac, Page, Row, RowState, Stored, Time};

pub(super) const PAGE_COLUMNS: &str = "id,part,version,format,key_id,previous,mac,body";
pub(super) type PageColumns = (u64, u8, u64, u8, u32, [u8; 16], [u8; 16], Vec<u8>);

pub(super) const ROW_COLUMNS: &str =
    "id,part,version,head,remaining_amount,remaining_count,state,due_at";
pub(super) type RowColumns = (u64, u8, u64, [u8; 16], i64, i64, u8, Option<i64>);

/// One round trip for all. The rows come first, so every page up to their versions is visible.
pub async fn load(set: &Database, fetches: &[Fetch]) -> Result<Vec<Option<Stored>>, Failure> {
    let mut sql = Sql::default();
    sql!(sql, "SELECT ", ROW_COLUMNS, " FROM envelopes WHERE id IN ");
    sql.list(fetches.iter().map(|fetch| fetch.log.id()));
    sql!(sql, ";SELECT ", PAGE_COLUMNS, " FROM pages FORCE INDEX (PRIMARY) WHERE ");
    sql.join(" OR ", fetches, |sql, Fetch { log, from, pages_max }| {
        sql!(*sql, "id=", log.id(), " AND part=", log.part());
        sql!(*sql, " AND version>=", from, " AND version<", from + pages_max);
    });
    sql!(sql, ";", set.flush());

    let mut tables = set.read(sql).await?;
    let mut found: AHashMap<LogId, Stored> = tables.rows()?.into_iter().map(stored).collect();
    for page in tables.rows()?.into_iter().map(page) {
        if let Some(stored) = found.get_mut(&page.log) {
            stored.pages.push(page);
        }
    }
    found.values_mut().for_each(|stored| stored.pages.sort_unstable_by_key(|page| page.version));
    Ok(fetches.iter().map(|fetch| found.remove(&fetch.log)).collect())
}

/// Up to `limit` logs that were due by `now`, in order, from beyond `after`.
pub async fn due(
    set: &Database,
    now: Time,
    after: Option<(Time, LogId)>,
    limit: usize,
) -> Result<Vec<(Time, LogId)>, Failure> {
    let mut sql = Sql::new("SELECT due_at, id + part FROM envelopes FORCE INDEX (due)");
    sql!(sql, " WHERE due_at <= ", now);
    if let Some((at, log)) = after {
        sql!(sql, " AND (due_at > ", at, " OR due_at = ", at, " AND (id > ", log.id());
        sql!(sql, " OR id = ", log.id(), " AND part > ", log.part(), "))");
    }
    sql!(sql, " ORDER BY due_at, id, part LIMIT ", limit);
    let rows = set.read(sql).await?.rows()?;
    Ok(rows.into_iter().map(|(at, log)| (Time(at), LogId(log))).collect())
}

pub(super) fn page((id, part, version, format, key_id, previous, mac, body): PageColumns) -> Page {
    let log = LogId(id | u64::from(part));
    Page { log, version, format, key_id, previous: Mac(previous), mac: Mac(mac), body }
}

/// A row with impossible values becomes one that matches no log, so that only its own freezes.
pub(super) fn stored(columns: RowColumns) -> (LogId, Stored) {
    let (id, part, version, head, amount, count, state, due_at) = columns;
    let (amount, state) = (Amount::new(amount.cast_unsigned()), RowState::from_number(state));
    let row = Row {
        amount: amount.unwrap_or_default(),
        count: amount.and(state).map_or(u64::MAX, |_| count.cast_unsigned()),
        state: state.unwrap_or(RowState::Frozen),
        due_at: due_at.map(Time),
    };
    (LogId(id | u64::from(part)), Stored { version, head: Mac(head), row, pages: Vec::new() })
}
