//! A SET's side of settlement: the pages that are not yet known to be posted to the ledger.

use hongbao_rules::format::{Page, Version};
use hongbao_types::{LogId, Time, UserId};

use crate::{
    Database, Failure,
    database::Session,
    load::PAGE_COLUMNS,
    schema::{self, SETTLEMENT_LOCK_ROW},
    sql::{BY_KEY, Json, Sql, Value, list, sql},
};

const ROUND_ROWS: usize = 8_192;

/// The oldest rows of the outbox. Only one daemon at a time holds a round, so the events of a log
/// reach the feed in their order.
pub struct Round<'a> {
    session: Session<'a>,
    rows: Vec<u64>,
    /// Whether the round is full, so that more rows are probably waiting.
    pub has_more: bool,
    /// About how many events its pages hold.
    pub events: usize,
    /// In the order of their commits.
    pub pages: Vec<Page>,
    /// Pages that the outbox names and the SET does not have.
    pub missing: Vec<(LogId, Version)>,
}

/// A page as the outbox names it, in JSON: `[id, part, version]`.
struct PageKey<'a>(&'a Page);

impl Value for PageKey<'_> {
    fn write(&self, out: &mut Vec<u8>) {
        let parts: [&dyn Value; 5] = [&"[", &self.0.log, &",", &self.0.version, &"]"];
        parts.iter().for_each(|part| part.write(out));
    }
}

pub(super) fn page_keys<'a>(pages: impl Iterator<Item = &'a Page> + Clone) -> Sql {
    sql!("'[{pages}]'", pages = list(pages.map(PageKey)))
}

/// Adds the row for one commit: the time of its oldest record, its events, and its [`page_keys`].
pub(super) fn insert(sql: &mut Sql, row: impl Value) {
    sql!(sql, "INSERT INTO outbox (at,entries,pages) VALUES {row}", row);
}

/// A round of about `events_max` events. `None` if the outbox is empty, or another daemon is settling it.
pub async fn take(set: &Database, events_max: u64) -> Result<Option<Round<'_>>, Failure> {
    let mut session = set.session().await?;
    let sql = sql! {
        "BEGIN; SELECT id FROM beacons WHERE id = {SETTLEMENT_LOCK_ROW} FOR UPDATE SKIP LOCKED; \
         SELECT id, entries FROM outbox ORDER BY id LIMIT {ROUND_ROWS}",
        SETTLEMENT_LOCK_ROW, ROUND_ROWS
    };
    let mut results = session.run(sql).await?;
    let (has_lock, oldest) = (results.has_rows()?, results.rows::<(u64, u64)>("row")?);
    if !has_lock || oldest.is_empty() {
        return session.finish("ROLLBACK").await.map(|_| None);
    }
    let mut events = 0;
    let fitting = oldest.iter().take_while(|(_, entries)| {
        let fits = events < events_max;
        events += entries;
        fits
    });
    let rows: Vec<u64> = fitting.map(|(id, _)| *id).collect();

    let sql = sql! {
        "SELECT {BY_KEY} o.id, j.id, j.part, j.version, p.format, p.key_id, p.previous, p.mac, p.body \
         FROM outbox o JOIN JSON_TABLE(o.pages, '$[*]' COLUMNS (id BIGINT UNSIGNED PATH '$[0]', \
           part TINYINT UNSIGNED PATH '$[1]', version BIGINT UNSIGNED PATH '$[2]')) j \
         LEFT JOIN pages p FORCE INDEX (PRIMARY) \
         ON p.id = j.id AND p.part = j.part AND p.version = j.version WHERE o.id IN ({rows})",
        BY_KEY, rows = list(&rows)
    };
    let mut found: Vec<(u64, LogId, Version, Option<_>)> = session.run(sql).await?.rows("page")?;
    found.sort_by_key(|(commit, ..)| *commit);
    if set.needs_flush() {
        schema::heartbeat(set).await?;
    }

    let (mut pages, mut missing) = (Vec::with_capacity(found.len()), Vec::new());
    for (_, log, version, stored) in found {
        match stored {
            Some((format, key_id, previous, mac, body)) => {
                pages.push(Page { log, version, format, key_id, previous, mac, body });
            }
            None => missing.push((log, version)),
        }
    }
    let has_more = events >= events_max || rows.len() == ROUND_ROWS;
    Ok(Some(Round {
        session,
        rows,
        has_more,
        events: events.min(events_max + 8_192) as usize,
        pages,
        missing,
    }))
}

impl Round<'_> {
    /// Deletes the round's rows, and sets the `bad` pages aside. Call it only once the ledger's
    /// commit is confirmed.
    pub async fn finish(self, bad: &[(LogId, Version)]) -> Result<(), Failure> {
        let mut sql = Sql::default();
        if !bad.is_empty() {
            sql!(
                sql,
                "INSERT IGNORE INTO set_aside (id,part,version) VALUES {bad}",
                bad = list(bad)
            );
        }
        sql!(sql, "DELETE FROM outbox WHERE id IN ({rows});COMMIT", rows = list(&self.rows));
        self.session.finish(sql).await.map(drop)
    }
}

/// Up to 100 unsettled pages that may name this user. It reads the whole outbox, which has a second
/// or two of commits unless settlement is stuck.
pub async fn pages_naming(set: &Database, user: &UserId) -> Result<Vec<Page>, Failure> {
    let sql = sql! {
        "SELECT {BY_KEY} p.id, p.part, p.version, format, key_id, previous, mac, body \
         FROM outbox o \
         JOIN JSON_TABLE(o.pages, '$[*]' COLUMNS (id BIGINT UNSIGNED PATH '$[0]', \
           part TINYINT UNSIGNED PATH '$[1]', version BIGINT UNSIGNED PATH '$[2]')) j \
         STRAIGHT_JOIN pages p FORCE INDEX (PRIMARY) \
         ON p.id = j.id AND p.part = j.part AND p.version = j.version WHERE INSTR(body, {user}) LIMIT 100",
        BY_KEY, user = Json(user)
    };
    set.run_idempotent(sql).await?.rows("page")
}

/// How many events wait to be settled, and the time of the oldest.
pub async fn backlog(set: &Database) -> Result<(u64, Option<Time>), Failure> {
    set.run_idempotent("SELECT COALESCE(SUM(entries), 0), MIN(at) FROM outbox").await?.one("row")
}

/// How many pages are set aside, and a sample of them to try again, in case they were repaired.
pub async fn set_aside(set: &Database) -> Result<(u64, Vec<Page>), Failure> {
    let sql = sql! {
        "SELECT COUNT(*) FROM set_aside; \
         SELECT {BY_KEY} {PAGE_COLUMNS} FROM (SELECT * FROM set_aside ORDER BY RAND() LIMIT 32) s \
         JOIN pages USING (id, part, version) ORDER BY id, part, version",
        BY_KEY, PAGE_COLUMNS
    };
    let mut results = set.run_idempotent(sql).await?;
    Ok((results.one("row")?, results.rows("page")?))
}

/// Returns a page that was set aside to the outbox.
pub async fn restore(
    set: &Database,
    page: &Page,
    decided_at: Time,
    events: u64,
) -> Result<(), Failure> {
    let key = (page.log, page.version);
    let mut sql = sql!("BEGIN; DELETE FROM set_aside WHERE (id, part, version) = {key}", key);
    insert(&mut sql, (decided_at, events, page_keys([page].into_iter())));
    sql.push("COMMIT");
    set.run(sql).await.map(drop)
}
