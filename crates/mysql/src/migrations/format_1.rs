//! Converts the ledger of format 1, while daemons of release 0.1.0 may still be writing to it.
//!
//! ```text
//! copy the feed and fold ─► compare balances ─► copy and fold again, until little is left
//!     ─► lock the old daemons out ─► copy and fold the rest ─► drop the old tables
//! ```
//!
//! Entries, wallets, sums and posted positions all follow from the feed, so only the feed is read. The
//! new counters say how far it has been copied, which lets the work be interrupted at any point.
//! Old daemons go on taking claims throughout, because a SET's tables only gain an index.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use hongbao_rules::{
    format::Event,
    ledger::{Postings, ReadSet, Writer},
    workflows::fold::{Folded, Folder},
};
use hongbao_types::Time;

use super::{
    INBOX_TABLES, Watch,
    format_1_search::{PROGRESS_TABLE, index_requests},
    run_ddl,
};
use crate::{Database, Failure, inbox, ledger, schema, sql::sql};

const COPY_EVENTS: u64 = 32_768;
/// Ledger requests stop while about this many events are copied and folded.
const LAST_EVENTS_MAX: u64 = 20_000;
const TRIES: u32 = 20;

/// The table whose row every write of format 1 locks first, before and after it is renamed.
const OPEN: &str = "books";
const LOCKED_OUT: &str = "books_of_format_1";

const REPAIR: &str = "run `hongbao audit` of release 0.1.0, and repair what it names";

/// How far the conversion has come. The old tables that are left show this, so it needs no record.
#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Open,
    LockedOut,
    Copied,
    Done,
}

impl Stage {
    /// Asks in the order of the stages, so that it misses none while another `migrate` goes on.
    async fn of(ledger: &Database) -> Result<Self, Failure> {
        let stages = [(OPEN, Self::Open), (LOCKED_OUT, Self::LockedOut), ("events", Self::Copied)];
        for (table, stage) in stages {
            if has_table(ledger, table).await? {
                return Ok(stage);
            }
        }
        Ok(Self::Done)
    }
}

pub async fn convert(ledger: &Database, watch: Watch<'_>) -> Result<()> {
    loop {
        let stage = Stage::of(ledger).await?;
        let result = match stage {
            Stage::Open => lock_out(ledger, watch).await,
            Stage::LockedOut => copy_the_rest(ledger, watch).await,
            Stage::Copied => drop_old_tables(ledger, watch).await,
            Stage::Done => return Ok(()),
        };
        excuse_if_overtaken(ledger, stage, result).await?;
    }
}

/// Does the long part of the conversion, which old daemons do not notice.
pub async fn copy_ahead(ledger: &Database, watch: Watch<'_>) -> Result<()> {
    if Stage::of(ledger).await? != Stage::Open {
        return Ok(());
    }
    excuse_if_overtaken(ledger, Stage::Open, copy_and_compare(ledger, watch).await).await
}

/// A stage fails if a faster `migrate` ends it, because its tables are then renamed or dropped.
async fn excuse_if_overtaken(ledger: &Database, stage: Stage, result: Result<()>) -> Result<()> {
    if result.is_err() && Stage::of(ledger).await.is_ok_and(|now| now != stage) {
        return Ok(());
    }
    result.with_context(|| {
        format!("cannot convert {} to format 2 (`migrate` is safe to run again)", ledger.name())
    })
}

async fn lock_out(ledger: &Database, watch: Watch<'_>) -> Result<()> {
    copy_and_compare(ledger, watch).await?;
    let mut before = u64::MAX;
    loop {
        let left = events_left(ledger, OPEN).await?;
        // Old daemons that write faster than this copies must not keep it going forever.
        if left <= LAST_EVENTS_MAX || left >= before {
            break;
        }
        catch_up(ledger, OPEN, watch).await?;
        before = left;
    }
    watch("stopping the ledger writes of release 0.1.0", 0, 0);
    // From here on the `migrate` of 0.1.0 refuses, and so cannot make its tables again.
    schema::record_format(ledger, schema::CONVERTING).await?;
    // This waits for the transaction in flight, and every later one fails at its first statement.
    run_ddl(ledger, "RENAME TABLE books TO books_of_format_1").await
}

async fn copy_the_rest(ledger: &Database, watch: Watch<'_>) -> Result<()> {
    catch_up(ledger, LOCKED_OUT, watch).await?;
    persist(async || index_requests(ledger, watch).await).await?;
    // Placements keep their ids, so later batch numbers must be higher. A late `migrate` cannot
    // set the counters back, because the joined table is gone before any new daemon starts.
    let sql = "UPDATE counters c JOIN books_of_format_1 b USING (id) SET \
        c.batch = GREATEST(c.batch, b.version), c.serial = b.serial, \
        c.campaign_serial = b.campaign_serial, c.deposited = b.deposited";
    persist(async || ledger.run_idempotent(sql).await).await?;
    run_ddl(ledger, "DROP TABLE IF EXISTS books_of_format_1").await
}

async fn drop_old_tables(ledger: &Database, watch: Watch<'_>) -> Result<()> {
    let sql = "SELECT 1 FROM events WHERE last > (SELECT events FROM counters) LIMIT 1";
    ensure!(
        !ledger.run_idempotent(sql).await?.has_rows()?,
        "the table `books` is missing; restore a whole backup into an empty database"
    );
    watch("dropping the tables of format 1", 0, 0);
    // `events` goes last, since it shows that this stage is not done. If another `migrate` has made
    // the views `entries` and `wallets` by now, DROP TABLE leaves them alone.
    let sql = "DROP TABLE IF EXISTS entries, wallets, published, flows, unfinished_of_format_1; \
        DROP TABLE IF EXISTS events";
    run_ddl(ledger, sql).await
}

async fn has_table(ledger: &Database, name: &'static str) -> Result<bool, Failure> {
    let sql = sql! {
        "SELECT 1 FROM information_schema.tables WHERE table_schema = DATABASE() AND table_name = '{name}'",
        name
    };
    ledger.run_idempotent(sql).await?.has_rows()
}

/// The sums take longer as wallets grow, so they are compared once, while old daemons still write.
async fn copy_and_compare(ledger: &Database, watch: Watch<'_>) -> Result<()> {
    // This also lets an operator start the copy again, by dropping its tables.
    run_ddl(ledger, INBOX_TABLES).await?;
    events_left(ledger, OPEN).await?;
    run_ddl(ledger, PROGRESS_TABLE).await?;
    watch("adding up the balances", 0, 0);
    let sql = "SELECT events, (SELECT COALESCE(SUM(balance), 0) FROM wallets) FROM books";
    let (end, old): (u64, i128) = ledger.run_slow(sql).await?.one("row of `books`")?;
    copy_until(ledger, end, watch).await?;
    fold_all(ledger, OPEN, watch).await?;

    persist(async || index_requests(ledger, watch).await).await?;

    watch("comparing the balances", 0, 0);
    let sql = "SELECT events, (SELECT COALESCE(SUM(balance), 0) FROM wallet_rows) FROM counters";
    let (copied, new): (u64, i128) = ledger.run_slow(sql).await?.one("row of `counters`")?;
    // If another `migrate` has copied further, the comparison is left to that one.
    ensure!(
        copied != end || new == old,
        "the balances in `wallets` add up to {old}, and the feed's entries to {new}. Release 0.1.0 \
         can go on: {REPAIR}. If you change `events`, also drop the copy of it, which is in the \
         tables counters, folded, commits, feed, inbox, posted, entry_rows, wallet_rows, flow_rows, \
         senders, payouts and unfinished_of_format_1"
    );
    Ok(())
}

/// How many events of the old feed are not yet copied.
async fn events_left(ledger: &Database, books: &'static str) -> Result<u64> {
    let sql = sql!("SELECT b.events, c.events FROM {books} b JOIN counters c USING (id)", books);
    let (old, copied): (u64, u64) = ledger.run_idempotent(sql).await?.one("row of `books`")?;
    old.checked_sub(copied).context(
        "its tables of format 2 are newer than those of format 1; restore the backup into an empty database",
    )
}

/// Converts all that is in the old feed now.
async fn catch_up(ledger: &Database, books: &'static str, watch: Watch<'_>) -> Result<()> {
    let sql = sql!("SELECT events FROM {books}", books);
    let end = ledger.run_idempotent(sql).await?.one("row of `books`")?;
    copy_until(ledger, end, watch).await?;
    fold_all(ledger, books, watch).await
}

async fn copy_until(ledger: &Database, end: u64, watch: Watch<'_>) -> Result<()> {
    let mut copied = ledger::counters(ledger).await?.events;
    while copied < end {
        watch("copying the feed", copied, end);
        // Each try takes half as much, in case the last was too large to end in time.
        let mut count = COPY_EVENTS;
        let step = persist(async || {
            let until = end.min(copied + count);
            count /= 2;
            copy(ledger, copied, until).await
        });
        copied = step.await?;
    }
    Ok(())
}

/// Copies the next rows of the old feed as one commit, and returns how far the new feed goes.
async fn copy(ledger: &Database, after: u64, until: u64) -> Result<u64, Failure> {
    // The next row is taken even if it ends after `until`.
    let sql = sql! {
        "(SELECT first,at,body FROM events WHERE last > {after} AND last <= {until}) UNION ALL \
         (SELECT first,at,body FROM (SELECT * FROM events WHERE last > {after} ORDER BY last LIMIT 1) e \
          WHERE last > {until})",
        after, until
    };
    let gap = |seen| {
        Failure::Unavailable(format!("`events` has no readable event {}; {REPAIR}", seen + 1))
    };
    let mut rows: Vec<(u64, Time, Vec<u8>)> =
        ledger.run_idempotent(sql).await?.rows("row of `events`")?;
    rows.sort_unstable_by_key(|(first, ..)| *first);
    let (at, mut events) = (rows.first().ok_or_else(|| gap(after))?.1, Vec::new());
    for (first, _, body) in rows {
        let seen = after + events.len() as u64;
        let more = serde_json::from_slice::<Vec<Event>>(&body).ok();
        events.extend(
            more.filter(|it| first == seen + 1 && !it.is_empty()).ok_or_else(|| gap(seen))?,
        );
    }

    // Every `migrate` takes the same writer, so only one of them copies these events.
    let mut wanted = ReadSet { writers: [Writer::of_set(0)].into(), ..ReadSet::to_settle(&events) };
    wanted.coupons.templates.clear();
    let (mut open, rows) = ledger::Open::begin(ledger, &Default::default(), &wanted, || at).await?;
    if rows.counters.events != after {
        return Ok(rows.counters.events);
    }
    let mut posted = rows.posted.clone();
    events.iter().filter_map(Event::origin).for_each(|origin| _ = posted.insert(origin));
    let postings =
        Postings { events, posted: posted.changes_from(&rows.posted), ..Postings::after(&rows) };
    open.publish(&postings).await?;
    open.write_sums(&postings);
    open.commit(&postings, at).await?;
    Ok(after + postings.events.len() as u64)
}

/// The copied debits are not applied, so no daemon may see the inbox until it is empty.
async fn fold_all(ledger: &Database, books: &'static str, watch: Watch<'_>) -> Result<()> {
    let total = inbox::entries_waiting(ledger).await?;
    let (mut left, mut folder) = (total, Folder::starting_at(0));
    // A step that fails skips its rows, so one sweep may not be enough.
    while left > 0 {
        // Once that table is gone, new daemons may keep the inbox from ever being empty.
        ensure!(has_table(ledger, books).await?, "the table `{books}` is gone");
        watch("writing entries and wallets", total.saturating_sub(left), total);
        let step = persist(async || match folder.step(ledger).await {
            // Another `migrate` has folded these rows, and may win every race for a long time.
            Err(_) if inbox::entries_waiting(ledger).await? != left => Ok(Folded::default()),
            step => step,
        });
        ensure!(
            step.await?.bad_rows == 0,
            "a row of `inbox` cannot be folded; restore a backup into an empty database"
        );
        left = inbox::entries_waiting(ledger).await?;
    }
    Ok(())
}

/// Outlasts a lost connection, a slow moment of the server, and a race with another `migrate`.
async fn persist<T>(mut step: impl AsyncFnMut() -> Result<T, Failure>) -> Result<T, Failure> {
    for _ in 1..TRIES {
        match step().await {
            Ok(done) => return Ok(done),
            Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
        }
    }
    step().await
}
