//! Reads the feed.

use ahash::AHashMap;
use hongbao_rules::format::{Block, Event};
use hongbao_types::EventView;

use crate::{
    Database, Failure, ledger,
    results::from_row,
    search,
    sql::{Joined, list, sql},
};

/// A row of `commits` that has events.
#[derive(Clone, Copy)]
pub struct Commit {
    pub batch: u64,
    pub first: u64,
    pub last: u64,
}
from_row! { Commit { batch, first, last } }

/// The blocks that hold the `count` events after `after`, in order, each with its commit.
pub async fn blocks(
    ledger: &Database,
    after: u64,
    count: u64,
) -> Result<Vec<(Commit, Block)>, Failure> {
    let end = after.saturating_add(count);
    let sql = sql! {
        "(SELECT batch,first,last FROM commits FORCE INDEX (by_last) WHERE last > {after} AND last < {end}) UNION ALL \
         (SELECT batch,first,last FROM commits FORCE INDEX (by_last) WHERE last >= {end} ORDER BY last LIMIT 1)",
        after, end
    };
    let commits: Vec<Commit> = ledger.run_idempotent(sql).await?.rows("row of `commits`")?;
    if commits.is_empty() {
        return Ok(Vec::new());
    }
    let (whole, cut): (Vec<&Commit>, _) =
        commits.iter().partition(|it| it.first > after && it.last <= end);
    let wholes = sql!("batch IN ({batches})", batches = list(whole.iter().map(|it| it.batch)));
    let parts = cut.iter().map(|Commit { batch, first, .. }| {
        let from = (after + 1).saturating_sub(*first);
        sql! {
            "batch = {batch} AND start BETWEEN {from} AND {to}",
            batch, from = from - from % Block::EVENTS_MAX as u64, to = end.saturating_sub(*first)
        }
    });
    let sql = sql! {
        "SELECT batch,start,count,body FROM feed FORCE INDEX (PRIMARY) WHERE {wanted}",
        wanted = Joined(" OR ", parts.chain([wholes]))
    };
    let by_batch: AHashMap<_, _> = commits.iter().map(|commit| (commit.batch, *commit)).collect();
    let mut blocks: Vec<(Commit, Block)> = ledger
        .run_idempotent(sql)
        .await?
        .parse("row of `feed`", |row| Some((*by_batch.get(&row.get()?)?, row.get()?)))?;
    blocks.sort_unstable_by_key(|(commit, block)| (commit.last, block.start));
    Ok(blocks)
}

/// Up to `limit` events, numbered from `after + 1`. A gap is a failure, so nobody skips an event.
pub async fn after(ledger: &Database, after: u64, limit: usize) -> Result<Vec<Event>, Failure> {
    let malformed = || Failure::malformed("row of `feed`");
    let mut events = Vec::new();
    for (commit, block) in blocks(ledger, after, limit as u64).await? {
        for (offset, event) in block.unpack().ok_or_else(malformed)? {
            let number = commit.first.saturating_add(offset.into());
            if number > after && events.len() < limit {
                if number != after + events.len() as u64 + 1 {
                    return Err(malformed());
                }
                events.push(event);
            }
        }
    }
    // Callers pay out on the events that they read, so the events must outlast a crash.
    if !events.is_empty() {
        ledger::flush(ledger).await?;
    }
    Ok(events)
}

/// The events as callers see them.
pub async fn views(ledger: &Database, events: &[Event]) -> Result<Vec<EventView>, Failure> {
    let envelopes = search::envelopes(ledger, events.iter().map(Event::source)).await?;
    Ok(events.iter().map(|event| event.view(&envelopes)).collect())
}

/// The number of the newest event.
pub async fn latest(ledger: &Database) -> Result<u64, Failure> {
    Ok(ledger::counters(ledger).await?.events)
}
