//! The fast path: the pages of many logs, the guarded update and the commit, in one round trip.
//!
//! A server parses and answers each statement of a script by itself, which is a quarter of the time
//! of a small commit. So a commit of one small page calls a stored procedure with the same statements.

use std::sync::LazyLock;

use hongbao_rules::{engine::PageWrite, format::Page};
use hongbao_types::Time;

use crate::{
    Database, Failure,
    database::is_missing_procedure,
    load::PAGE_COLUMNS,
    outbox,
    sql::{Dialect, Quoted, Sql, Value, list, sql},
    statement,
};

/// The columns that a commit or a placement writes to `envelopes`.
pub(super) const ENVELOPE_COLUMNS: &str =
    "id,part,version,previous,head,remaining_amount,remaining_count,state,due_at";

/// A server copies a procedure's arguments several times, so a larger page is faster in a script.
const CALL_BYTES_MAX: usize = 8 << 10;

/// The procedure's name, and its definition. The name has a checksum of the definition, so a daemon
/// never calls the procedure of another release.
fn procedure(dialect: Dialect) -> &'static (Sql, Sql) {
    static INNODB: LazyLock<(Sql, Sql)> = LazyLock::new(|| define(Dialect::InnoDb));
    static OCEANBASE: LazyLock<(Sql, Sql)> = LazyLock::new(|| define(Dialect::OceanBase));
    match dialect {
        Dialect::InnoDb => &INNODB,
        Dialect::OceanBase => &OCEANBASE,
    }
}

fn define(dialect: Dialect) -> (Sql, Sql) {
    let log = "p_id,p_part,p_version";
    let body = transaction(
        dialect,
        (log, "p_format,p_key_id,p_previous,p_mac,p_body"),
        "(p_at,p_events,p_pages)",
        (log, "p_previous,p_mac,p_spent,p_taken,p_state,p_due_at"),
        1,
        "p_at",
    );
    let definition = sql! {
        "(p_id BIGINT UNSIGNED, p_part TINYINT UNSIGNED, p_version BIGINT UNSIGNED, \
          p_format TINYINT UNSIGNED, p_key_id INT UNSIGNED, p_previous BINARY(16), p_mac BINARY(16), \
          p_body BLOB, p_at BIGINT, p_events INT UNSIGNED, p_pages VARBINARY(64), \
          p_spent BIGINT, p_taken BIGINT, p_state TINYINT UNSIGNED, p_due_at BIGINT) \
         SQL SECURITY INVOKER BEGIN {body}; END",
        body
    };
    let checksum = crc32fast::hash(&definition.clone().into_bytes());
    (sql!("commit_page_{checksum}", checksum), definition)
}

/// Commits every change or none. The changes must be sorted by log.
pub async fn commit(set: &Database, changes: &[PageWrite], now: Time) -> Result<(), Failure> {
    let oldest = changes.iter().map(|change| change.decided_at).fold(now, Time::min);
    let dialect = set.dialect().await?;
    if let [change] = changes
        && change.page.body.len() <= CALL_BYTES_MAX
    {
        match set.run(call(dialect, change, oldest)).await {
            // A dump leaves procedures out by default, so a promoted replica may lack it. This
            // commit does not depend on making it again.
            Err(failure) if is_missing_procedure(&failure) => _ = create_procedure(set).await,
            result => return result.map(drop),
        }
    }
    set.run(script(dialect, changes, oldest)).await.map(drop)
}

/// Does nothing if the SET has the procedure, or if another process creates it meanwhile.
pub(super) async fn create_procedure(set: &Database) -> Result<(), Failure> {
    let (name, definition) = procedure(set.dialect().await?);
    let exists = async || {
        let sql = sql! {
            "SELECT 1 FROM information_schema.routines \
             WHERE routine_schema = DATABASE() AND routine_name = '{name}'",
            name
        };
        set.run_beside_ddl(sql).await?.has_rows()
    };
    if !exists().await?
        && let Err(failure) =
            set.run_slow(sql!("CREATE PROCEDURE {name} {definition}", name, definition)).await
        && !exists().await?
    {
        return Err(failure);
    }
    Ok(())
}

fn call(dialect: Dialect, change: &PageWrite, oldest: Time) -> Sql {
    let (page, after, (spent, taken)) = (&change.page, change.after, used_by(change));
    #[rustfmt::skip]
    let arguments: [&dyn Value; 14] = [
        &page.log, &page.version, &page.format, &page.key_id, &page.previous, &page.mac,
        &Quoted(&page.body), &oldest, &change.events, &outbox::page_keys([page].into_iter()),
        &spent, &taken, &(after.state as u8), &after.due_at,
    ];
    sql!("CALL {name}({arguments})", name = procedure(dialect).0, arguments = list(arguments))
}

fn script(dialect: Dialect, changes: &[PageWrite], oldest: Time) -> Sql {
    let pages = changes.iter().map(|change| &change.page);
    let events: usize = changes.iter().map(|change| change.events).sum();
    let rows = changes.iter().map(|change @ PageWrite { page, after, .. }| {
        let ((spent, taken), state) = (used_by(change), after.state as u8);
        (page.log, page.version, page.previous, page.mac, spent, taken, state, after.due_at)
    });
    let outbox_row = (oldest, events, outbox::page_keys(pages.clone()));
    transaction(dialect, list(pages.map(page_row)), outbox_row, list(rows), changes.len(), oldest)
}

/// The money and the shares that a page takes from its log's row.
fn used_by(PageWrite { before, after, .. }: &PageWrite) -> (i64, i64) {
    let spent = before.amount.signed() - after.amount.signed();
    (spent, before.count.cast_signed() - after.count.cast_signed())
}

/// `rows` has a row of [`ENVELOPE_COLUMNS`] for each of the `logs`, with what was used in place of
/// what remains. `oldest` is the time of the oldest record.
fn transaction(
    dialect: Dialect,
    pages: impl Value,
    outbox_row: impl Value,
    rows: impl Value,
    logs: usize,
    oldest: impl Value,
) -> Sql {
    let mut sql = sql! {
        "START TRANSACTION;INSERT INTO pages ({PAGE_COLUMNS}) VALUES {pages}",
        PAGE_COLUMNS, pages
    };
    outbox::insert(&mut sql, outbox_row);
    dialect.announce_commit(&mut sql);

    // The contended rows are updated last, so that they are locked only while the commit runs. This
    // form of bulk update costs a third less than a join. A stale or overdrawn row gets a NULL
    // version, which is an error.
    sql! {sql,
        "INSERT INTO envelopes ({ENVELOPE_COLUMNS}) VALUES {rows} ON DUPLICATE KEY UPDATE \
         version = IF(version + 1 = VALUES(version) AND head = VALUES(previous) \
           AND remaining_amount >= VALUES(remaining_amount) \
           AND remaining_count >= VALUES(remaining_count), VALUES(version), NULL), \
         previous = VALUES(previous), head = VALUES(head), state = VALUES(state), due_at = VALUES(due_at), \
         remaining_amount = remaining_amount - VALUES(remaining_amount), \
         remaining_count = remaining_count - VALUES(remaining_count)",
        ENVELOPE_COLUMNS, rows
    }
    // An updated row counts twice. A missing row, which the statement creates, counts only once.
    // With INTO, the server sends no result.
    let (count, closed) = (2 * logs, statement::count_closed_periods(oldest));
    sql.guard(sql!("(ROW_COUNT() <> {count}) + {closed} INTO @guard", count, closed));
    sql.push("COMMIT");
    sql
}

/// The values for [`PAGE_COLUMNS`].
pub(super) fn page_row(page: &Page) -> impl Value {
    (page.log, page.version, page.format, page.key_id, page.previous, page.mac, Quoted(&page.body))
}
