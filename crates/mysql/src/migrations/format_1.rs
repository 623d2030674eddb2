//! Converts the ledger of format 1, while daemons of release 0.1.0 may still be writing to it.
//!
//! ```text
//! copy the feed ─► fold ─► compare ─► again, until little is left
//!                                     ─► lock the old daemons out ─► copy and fold the rest ─► drop
//! ```
//!
//! Entries, wallets and posted positions all follow from the feed, so only the feed is read. The
//! new counters say how far it has been copied, which lets the work be interrupted at any point.
//! Old daemons go on taking claims throughout, because a SET's tables do not change.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use hongbao_rules::{
    format::Event,
    ledger::{Postings, ReadSet, Writer},
    workflows::fold::Folder,
};
use hongbao_types::Time;

use super::{Watch, run_ddl};
use crate::{Database, Failure, inbox, ledger, schema, sql::sql};

const COPY_EVENTS: u64 = 32_768;
/// Ledger requests stop while about this many events are copied and folded.
const LAST_EVENTS_MAX: u64 = 20_000;
const TRIES: u32 = 20;

/// The table whose row every write of format 1 locks first, before and after it is renamed.
const OPEN: &str = "books";
const LOCKED_OUT: &str = "books_of_format_1";

pub async fn convert(ledger: &Database, watch: Watch<'_>) -> Result<()> {
    if has_table(ledger, OPEN).await? {
        let mut left = catch_up(ledger, OPEN, watch).await?;
        while left > LAST_EVENTS_MAX {
            let before = std::mem::replace(&mut left, catch_up(ledger, OPEN, watch).await?);
            if left >= before {
                break;
            }
        }
        // From here on the `migrate` of 0.1.0 refuses, and so cannot make its tables again.
        schema::record_format(ledger, schema::CONVERTING).await?;
        // This waits for the transaction in flight, and every later one fails at its first statement.
        let renamed = run_ddl(ledger, "RENAME TABLE books TO books_of_format_1").await;
        if has_table(ledger, OPEN).await? {
            return renamed;
        }
    }
    if has_table(ledger, LOCKED_OUT).await? {
        catch_up(ledger, LOCKED_OUT, watch).await?;
        // Placements keep their ids, so later batch numbers must be higher.
        let sql = "UPDATE counters c JOIN books_of_format_1 b USING (id) SET \
            c.batch = GREATEST(c.batch, b.version), c.serial = b.serial, \
            c.campaign_serial = b.campaign_serial, c.deposited = b.deposited";
        ledger.run_idempotent(sql).await?;
        run_ddl(ledger, "DROP TABLE IF EXISTS books_of_format_1").await?;
    }
    if has_table(ledger, "events").await? {
        // `events` goes last, since it shows that this step is not done.
        let sql = "DROP TABLE IF EXISTS entries, wallets, published; DROP TABLE IF EXISTS events";
        run_ddl(ledger, sql).await?;
    }
    Ok(())
}

async fn has_table(ledger: &Database, name: &'static str) -> Result<bool, Failure> {
    let sql = sql! {
        "SELECT 1 FROM information_schema.tables WHERE table_schema = DATABASE() AND table_name = '{name}'",
        name
    };
    ledger.run_idempotent(sql).await?.has_rows()
}

/// Converts all that is in the old feed now. Returns how many events have come since.
async fn catch_up(ledger: &Database, books: &'static str, watch: Watch<'_>) -> Result<u64> {
    // The sum takes longer as wallets grow, so it is left out once ledger requests have stopped.
    let balances =
        if books == OPEN { "(SELECT COALESCE(SUM(balance), 0) FROM wallets)" } else { "NULL" };
    let sql = sql!("SELECT events, {balances} FROM {books}", balances, books);
    let (end, balances): (u64, Option<i128>) = ledger.run_slow(sql).await?.one("row of `books`")?;

    let mut copied = ledger::counters(ledger).await?.events;
    while copied < end {
        watch("copying the feed", copied, end);
        copied = persist(async || copy(ledger, copied, end).await).await?;
    }
    fold_all(ledger, watch).await?;

    if let Some(old) = balances {
        let sql =
            "SELECT events, (SELECT COALESCE(SUM(balance), 0) FROM wallet_rows) FROM counters";
        let (copied, new): (u64, i128) = ledger.run_slow(sql).await?.one("row of `counters`")?;
        ensure!(
            copied != end || new == old,
            "the balances in `wallets` add up to {old}, and the feed's entries to {new}; nothing of \
             format 1 was changed, so run `hongbao audit` of release 0.1.0 and repair what it names"
        );
    }
    let sql = sql!("SELECT events FROM {books}", books);
    Ok(ledger.run_idempotent(sql).await?.one::<u64>("row of `books`")?.saturating_sub(end))
}

/// Copies the next rows of the old feed as one commit, and returns how far the new feed goes.
async fn copy(ledger: &Database, after: u64, end: u64) -> Result<u64, Failure> {
    let sql = sql! {
        "SELECT first,at,body FROM events WHERE last > {after} AND last <= {until} ORDER BY last",
        after, until = end.min(after + COPY_EVENTS)
    };
    let mut rows = ledger.run_idempotent(sql).await?;
    let rows: Vec<(u64, Time, Vec<Event>)> =
        rows.parse("row of `events`", |row| Some((row.get()?, row.get()?, row.json()?)))?;
    let gap = |seen| Failure::Unavailable(format!("the table `events` lacks event {}", seen + 1));
    let (at, mut events) = (rows.first().ok_or_else(|| gap(after))?.1, Vec::new());
    for (first, _, mut more) in rows {
        let seen = after + events.len() as u64;
        if first != seen + 1 {
            return Err(gap(seen));
        }
        events.append(&mut more);
    }

    // Every `migrate` takes the same writer, so only one of them copies these events.
    let wanted = ReadSet {
        writers: [Writer::of_set(0)].into(),
        logs: ReadSet::to_settle(&events).logs,
        ..ReadSet::default()
    };
    let (mut open, rows) = ledger::Open::begin(ledger, &Default::default(), &wanted, || at).await?;
    if rows.counters.events != after {
        return Ok(rows.counters.events);
    }
    let mut posted = rows.posted.clone();
    events.iter().filter_map(Event::origin).for_each(|origin| _ = posted.insert(origin));
    let postings =
        Postings { events, posted: posted.changes_from(&rows.posted), ..Postings::after(&rows) };
    open.publish(&postings).await?;
    open.commit(&postings, at).await?;
    Ok(after + postings.events.len() as u64)
}

/// The copied debits are not applied, so no daemon may see the inbox until it is empty.
async fn fold_all(ledger: &Database, watch: Watch<'_>) -> Result<()> {
    let (total, mut folded, mut folder) =
        (inbox::entries_waiting(ledger).await?, 0, Folder::starting_at(0));
    loop {
        let step = persist(async || folder.step(ledger).await).await?;
        ensure!(step.bad_rows == 0, "a row of `inbox` cannot be folded");
        folded += step.entries as u64;
        if step.entries > 0 {
            watch("writing entries and wallets", folded.min(total), total);
        }
        if step.is_at_end && inbox::entries_waiting(ledger).await? == 0 {
            return Ok(());
        }
    }
}

/// Outlasts a lost connection, a slow moment of the server, and a race with another `migrate`.
async fn persist<T>(mut step: impl AsyncFnMut() -> Result<T, Failure>) -> Result<T> {
    for _ in 1..TRIES {
        match step().await {
            Ok(done) => return Ok(done),
            Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
        }
    }
    step().await.context("cannot convert the ledger to format 2; `migrate` is safe to run again")
}
