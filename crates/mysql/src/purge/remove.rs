//! Removes what lies before a committed boundary. Each step is short, and may be repeated.

use hongbao_rules::ledger::{Boundary, StoredRequest};
use hongbao_types::Id;

use super::{
    export::{self, REQUESTS},
    sums,
    walk::{Table, Walk, persist},
};
use crate::{
    Database, Failure, Watch,
    archive::{self, Archiver, Tier},
    schema,
    sql::{Sql, list, sql},
    statement,
};

/// Rows come before pages, so that no reader finds a log with pages missing.
const LOG_TABLES: [Table; 2] =
    [Table::new("envelopes", "id, part", 1_024), Table::new("pages", "id, part, version", 128)];
const POSTED: Table = Table::new("posted", "log", 2_048);
const SENDERS: Table = Table::new("senders", "envelope", 2_048);
const MARKS: Table = Table::new("marks", "mark, id", 2_048);
const SKIPS: Table = Table::new("skips", "since", 2_048);
const COMMITS: Table = Table::new("commits", "batch", 2_048);
const FLOWS: Table = Table::new("flow_rows", "size_ms, starts_at, money", 2_048);

/// Bounds one transaction on the feed, which takes at least one whole commit.
const FEED_COMMITS_MAX: usize = 512;
const FEED_EVENTS_MAX: u64 = 32_768;

/// Whole days go by way of the archive, since only a dropped table gives its space back at once.
pub async fn from_set(
    set: &Database,
    ledger: &Database,
    boundary: &Boundary,
    watch: Watch<'_>,
) -> Result<(), Failure> {
    const STAGE: &str = "removing envelopes and sales";
    let end = boundary.first_id();
    archive::record_purged(set, end).await?;

    let (mut archiver, now) = (lock(set, ledger, watch).await?, schema::now(ledger).await?);
    let mut days = archiver.hot_days().await?;
    days.retain(|day| *day < boundary.day);
    for (done, day) in (0..).zip(&days) {
        watch(STAGE, done, days.len() as u64);
        // The rows of a day that stays are deleted below.
        _ = archiver.archive(*day, now).await?;
    }
    drop(archiver);

    let delete_logs = async |tier| {
        for table in LOG_TABLES {
            let old = sql!("id < {end}", end);
            delete(set, table.in_tier(tier), old, "TRUE".into(), STAGE, watch).await?;
        }
        Ok::<_, Failure>(())
    };
    delete_logs(Tier::Hot).await?;
    let mut cold = archive::archived(set, 0, end - 1).await?;
    cold.retain(|day| !day.is_purged());
    let (whole, divided): (Vec<_>, Vec<_>) = cold.into_iter().partition(|day| day.last_id < end);
    // A day's partition also has the ids of any days before it that had none.
    for day in divided {
        delete_logs(Tier::Cold(day.day)).await?;
    }
    let mut archiver = lock(set, ledger, watch).await?;
    for (done, day) in (0..).zip(&whole) {
        watch(STAGE, done, whole.len() as u64);
        archiver.discard(*day).await?;
    }
    Ok(())
}

async fn lock<'a>(
    set: &'a Database,
    ledger: &'a Database,
    watch: Watch<'_>,
) -> Result<Archiver<'a>, Failure> {
    let archiver = Archiver::new(set, ledger, || watch("waiting for a backup", 0, 0)).await?;
    let cause = || format!("{} is being backed up, or changed by another process", set.name());
    archiver.ok_or_else(|| Failure::Unavailable(cause()))
}

/// Call once the SETs are done, so that no envelope is shown without its entries.
pub async fn from_ledger(
    ledger: &Database,
    previous: &Boundary,
    boundary: &Boundary,
    watch: Watch<'_>,
) -> Result<(), Failure> {
    const STAGE: &str = "removing the ledger's rows";
    for selection in export::selections(previous, boundary) {
        let export::Selection { table, within, filter, .. } = selection;
        match table.name == REQUESTS.name {
            true => strip_requests(ledger, within, filter, watch).await?,
            false => delete(ledger, table, within, filter, STAGE, watch).await?,
        }
    }
    sums::replace_entries(ledger, boundary, watch).await?;
    delete_feed(ledger, previous, boundary, watch).await?;

    let (end, time, all) = (boundary.first_id(), boundary.time(), || Sql::from("TRUE"));
    let unreferenced = Id::first_of_day(boundary.referenced_day);
    let indexes = [
        (POSTED, sql!("log < {end}", end), all()),
        (SENDERS, sql!("envelope < {unreferenced}", unreferenced), all()),
        (MARKS, all(), sql!("id < {end}", end)),
        (SKIPS, all(), sql!("last <= {last}", last = boundary.events)),
        (COMMITS, all(), sql!("last IS NULL AND at < {time}", time)),
    ];
    let flows = statement::needless_buckets(time).map(|buckets| (FLOWS, buckets, all()));
    for (table, within, filter) in indexes.into_iter().chain(flows) {
        delete(ledger, table, within, filter, "removing indexes and sums", watch).await?;
    }
    Ok(())
}

async fn delete(
    database: &Database,
    table: Table,
    within: Sql,
    filter: Sql,
    stage: &'static str,
    watch: Watch<'_>,
) -> Result<(), Failure> {
    let mut walk = Walk::new(database, table, within);
    while let Some(range) = walk.next(stage, watch).await? {
        let rows = sql!("{range} AND {filter}", range, filter);
        if has_any(database, table, &rows).await? {
            persist(database, sql!("DELETE t FROM {table} WHERE {rows}", table, rows)).await?;
        }
    }
    Ok(())
}

/// A plain read takes no locks, so most of the rows that are in use are never locked.
async fn has_any(database: &Database, table: Table, rows: &Sql) -> Result<bool, Failure> {
    let sql = sql!("SELECT 1 FROM {table} WHERE {rows} LIMIT 1", table, rows);
    persist(database, sql).await?.has_rows()
}

/// The key and the payment stay in their unique indexes, so that neither can ever apply again.
async fn strip_requests(
    ledger: &Database,
    within: Sql,
    filter: Sql,
    watch: Watch<'_>,
) -> Result<(), Failure> {
    let mut walk = Walk::new(ledger, REQUESTS, within);
    while let Some(range) = walk.next("removing answers", watch).await? {
        let rows = sql!("{range} AND {filter}", range, filter);
        if has_any(ledger, REQUESTS, &rows).await? {
            let sql = sql! {
                "UPDATE {REQUESTS} SET status = {purged}, answer = '', placement = NULL, batch = NULL WHERE {rows}",
                REQUESTS, purged = StoredRequest::PURGED, rows
            };
            persist(ledger, sql).await?;
        }
    }
    Ok(())
}

async fn delete_feed(
    ledger: &Database,
    previous: &Boundary,
    boundary: &Boundary,
    watch: Watch<'_>,
) -> Result<(), Failure> {
    let (start, end, mut after) = (previous.events, boundary.events, previous.events);
    loop {
        watch("removing the feed", after - start, end - start);
        let sql = sql! {
            "SELECT batch, last FROM commits FORCE INDEX (by_last) WHERE last > {after} AND last <= {end} \
             ORDER BY last LIMIT {FEED_COMMITS_MAX}",
            after, end, FEED_COMMITS_MAX
        };
        let mut commits: Vec<(u64, u64)> = persist(ledger, sql).await?.rows("row of `commits`")?;
        let fitting = commits.partition_point(|(_, last)| last - after <= FEED_EVENTS_MAX);
        commits.truncate(fitting.max(1));
        let Some(&(_, last)) = commits.last() else { return Ok(()) };
        let sql = sql! {
            "BEGIN; DELETE t FROM feed t FORCE INDEX (PRIMARY) WHERE batch IN ({batches}); \
             DELETE t FROM {COMMITS} WHERE batch IN ({batches}); COMMIT",
            batches = list(commits.iter().map(|(batch, _)| batch)), COMMITS
        };
        persist(ledger, sql).await?;
        after = last;
    }
}
