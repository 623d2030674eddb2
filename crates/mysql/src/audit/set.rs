//! Reads a SET's logs in key order.

use hongbao_rules::{
    engine::Stored,
    format::{Page, Version},
};
use hongbao_types::{LogId, Time};

use crate::{
    Database, Failure,
    archive::{self, ArchivedDay, Tier},
    load::{PAGE_COLUMNS, ROW_COLUMNS},
    schema::NOW,
    sql::{BEGIN_SNAPSHOT, Sql, compare, or_true, sql},
};

const CHUNK_ROWS: usize = 2_048;
const CHUNK_BYTES: u64 = 2 << 20;

/// The key of a page. [`Version::MAX`] stands for the end of the log, where its row is counted.
pub type Cursor = (LogId, Version);

/// Pages, and the rows of the logs that end among them, from one snapshot.
pub struct Chunk {
    pub pages: Vec<Page>,
    pub rows: Vec<(LogId, Stored)>,
    /// The next chunk starts after this. `None` for the last chunk.
    pub end: Option<Cursor>,
}

/// Up to `pages_max` pages that follow `after`, and fewer if they are large.
pub async fn chunk(
    set: &Database,
    after: Option<Cursor>,
    pages_max: usize,
) -> Result<Chunk, Failure> {
    // An archived day may be half moved, so it is read from both tiers. The hot tier comes first,
    // because no partition can leave a table while a transaction that has read it is open.
    let cold = next_archived(set, after).await?;
    let tiers = [Tier::Hot].into_iter().chain(cold.map(|cold| Tier::Cold(cold.day)));
    let mut end = cold.map(end_of);
    for tier in tiers.clone() {
        let found = find_end(set, tier, after, pages_max.min(CHUNK_ROWS)).await?;
        end = end.into_iter().chain(found).min();
    }
    let mut sql = Sql::from(BEGIN_SNAPSHOT);
    for tier in tiers.clone() {
        sql.push(select_pages(PAGE_COLUMNS, tier, after, end));
        sql.push(select_rows(ROW_COLUMNS, tier, after, end));
    }
    sql.push("COMMIT");
    let mut results = set.run_idempotent(sql).await?;
    let mut chunk = Chunk { pages: Vec::new(), rows: Vec::new(), end };
    for _ in tiers {
        chunk.pages.append(&mut results.rows("page")?);
        chunk.rows.append(&mut results.rows("row")?);
    }
    chunk.pages.sort_by_key(|page| (page.log, page.version));
    chunk.rows.sort_by_key(|(log, _)| *log);
    if next_archived(set, after).await? != cold {
        return Err(Failure::Unavailable("a day was archived while it was being read".into()));
    }
    Ok(chunk)
}

async fn next_archived(
    set: &Database,
    after: Option<Cursor>,
) -> Result<Option<ArchivedDay>, Failure> {
    let from = after.map_or(0, |(log, _)| log.id().bits());
    let days = archive::archived(set, from, u64::MAX).await?;
    Ok(days.into_iter().find(|day| !day.is_purged() && Some(end_of(*day)) > after))
}

fn end_of(day: ArchivedDay) -> Cursor {
    (LogId(day.last_id | 63), Version::MAX)
}

/// Where a chunk must end to stay within its limits. `None` if all the rest fits.
async fn find_end(
    set: &Database,
    tier: Tier,
    after: Option<Cursor>,
    pages_max: usize,
) -> Result<Option<Cursor>, Failure> {
    let sql = sql! {
        "{pages} LIMIT {pages_max}; {rows} LIMIT 1 OFFSET {CHUNK_ROWS}",
        pages = select_pages("id, part, version, LENGTH(body)", tier, after, None), pages_max,
        rows = select_rows("id, part", tier, after, None), CHUNK_ROWS
    };
    let mut results = set.run_idempotent(sql).await?;
    let mut bytes = 0;
    let mut sizes = (1..).zip(results.rows::<(Cursor, u64)>("page")?);
    let last_page = sizes.find_map(|(count, (page, size))| {
        bytes += size;
        (count == pages_max || bytes >= CHUNK_BYTES).then_some(page)
    });
    let last_row = results.first()?.map(|log| (log, Version::MAX));
    Ok(last_page.into_iter().chain(last_row).min())
}

fn select_pages(
    columns: &'static str,
    tier: Tier,
    after: Option<Cursor>,
    end: Option<Cursor>,
) -> Sql {
    let bound = |(log, version): Cursor, operator| {
        compare("id, part, version", operator, &[&log.id(), &log.part(), &version])
    };
    sql! {
        "SELECT {columns} FROM pages{tier} FORCE INDEX (PRIMARY) \
         WHERE {after} AND {end} ORDER BY id, part, version",
        columns, tier, after = or_true(after.map(|it| bound(it, ">"))), end = or_true(end.map(|it| bound(it, "<=")))
    }
}

fn select_rows(
    columns: &'static str,
    tier: Tier,
    after: Option<Cursor>,
    end: Option<Cursor>,
) -> Sql {
    let bound = |(log, version): Cursor, within_log, at_its_end| {
        let operator = if version == Version::MAX { at_its_end } else { within_log };
        compare("id, part", operator, &[&log.id(), &log.part()])
    };
    let (after, end) = (after.map(|it| bound(it, ">=", ">")), end.map(|it| bound(it, "<", "<=")));
    sql! {
        "SELECT {columns} FROM envelopes{tier} FORCE INDEX (PRIMARY) WHERE {after} AND {end} ORDER BY id, part",
        columns, tier, after = or_true(after), end = or_true(end)
    }
}

/// The time of the oldest record in the outbox or, if the outbox is empty, the present.
pub async fn settled_before(set: &Database) -> Result<Time, Failure> {
    set.run_idempotent(sql!("SELECT COALESCE(MIN(at), {NOW}) FROM outbox", NOW)).await?.one("time")
}

/// Whether a page with a record of this time may be in the outbox.
pub async fn may_be_unsettled(set: &Database, at: Time) -> Result<bool, Failure> {
    set.run_idempotent(sql!("SELECT 1 FROM outbox WHERE at <= {at} LIMIT 1", at)).await?.has_rows()
}

/// The first few thousand logs that have a page set aside, each with its first such page.
pub async fn set_aside(set: &Database) -> Result<Vec<Cursor>, Failure> {
    let sql = sql!(
        "SELECT id, part, MIN(version) FROM set_aside GROUP BY id, part LIMIT {n}",
        n = CHUNK_ROWS
    );
    set.run_idempotent(sql).await?.rows("page")
}
