//! Gives a placement fresh ids. A ledger that has lost commits may have issued ids that a SET
//! already uses.

use std::collections::BTreeMap;

use hongbao_rules::{
    format::{Block, Event, NewLog},
    ledger::{Mark, Postings, ReadSet, Renumbered, Renumbering, Rows},
};
use hongbao_types::{EntryKind, Id, Kind, SetId, Time};

use super::Receipt;
use crate::{
    Database, Failure, feed, inbox,
    ledger::Open,
    search,
    sql::{Joined, Quoted, Sql, list, sql},
    wallet,
};

const SEND: u8 = EntryKind::Send as u8;

/// For each kind, the id with the highest serial among those of this day and SET.
pub async fn latest_ids(set: &Database, at: Time, number: SetId) -> Result<Vec<Id>, Failure> {
    let selects = [Kind::Envelope, Kind::Sale, Kind::Campaign].map(|kind| {
        let [first, last] = [0, u64::MAX].map(|serial| Id::new(at, number, kind, serial));
        // In a campaign's id, the bits above the serial describe its parts.
        let serial = if kind == Kind::Campaign { "id % (1 << 31)" } else { "id" };
        sql! {
            "(SELECT id FROM envelopes WHERE id BETWEEN {first} AND {last} ORDER BY {serial} DESC LIMIT 1)",
            first, last, serial
        }
    });
    set.run_idempotent(sql!("{all}", all = Joined(" UNION ALL ", &selects))).await?.rows("id")
}

/// Replaces a placement with a renumbered one, and changes every row that has its ids, in one
/// transaction. It is `Rejected` if the ledger no longer has the placement.
pub async fn renumber(
    ledger: &Database,
    placement: u64,
    logs: &[NewLog],
    now: Time,
    decide: impl FnOnce(&Rows) -> Result<Renumbering, Failure>,
) -> Result<(), Failure> {
    let (mut open, rows) =
        Open::begin(ledger, &Default::default(), &ReadSet::default(), || now).await?;
    let Renumbering { counters, logs: new_logs, requests } = decide(&rows)?;
    let mut sql =
        sql!("DELETE FROM placements WHERE {receipt}", receipt = Receipt::new(placement, logs));
    sql.guard("(ROW_COUNT() <> 1)");
    open.session.run(sql).await?;

    // No index finds these requests, but they are among the newest, and the limit ends the scan.
    let sql = sql! {
        "SELECT number,id FROM orders WHERE placement = {placement} ORDER BY number DESC LIMIT {count}",
        placement, count = requests.len()
    };
    let numbered: Vec<(u64, _)> = open.session.run(sql).await?.parse("ledger request", |row| {
        Some((row.get()?, requests.get_key_value(&row.get::<Id>()?)?))
    })?;
    let sql = &mut open.script;
    super::insert(sql, counters.batch, now, &new_logs);
    for (number, (old, request)) in numbered {
        sql! {sql,
            "UPDATE orders SET id={new},answer={answer},placement={batch} WHERE number = {number}; \
             UPDATE sponsors SET envelope={new} WHERE envelope = {old}",
            new = request.id, answer = Quoted(&request.answer.body), batch = counters.batch, number, old
        }
        let marks = Mark::of_answer(request.id, &request.answer.body);
        sql! {sql,
            "UPDATE senders SET envelope={new} WHERE envelope = {old}; \
             DELETE FROM marks WHERE id = {old} AND mark IN ({marks})",
            new = request.id, old, marks = list(marks.iter().map(|mark| mark.0))
        }
        search::add_marks(sql, marks.into_iter().map(|mark| (mark, request.id)));
    }
    rewrite_sends(ledger, &requests, sql).await?;
    open.commit(&Postings { counters, ..Postings::default() }, now).await
}

/// Adds the statements that put the new ids in the sends' entries, and in the feed.
async fn rewrite_sends(
    ledger: &Database,
    requests: &BTreeMap<Id, Renumbered>,
    sql: &mut Sql,
) -> Result<(), Failure> {
    let mut numbers = BTreeMap::new();
    for (old, Renumbered { id: new, sender, .. }) in requests {
        let Some(sender) = sender else { continue };
        // A fold reads the inbox without locks, so an inbox row must never change. It is folded first.
        inbox::fold_user(ledger, sender).await?;
        let of_sender = sql!("{of_user} AND kind = {SEND}", of_user = wallet::is_of(sender), SEND);
        let find = sql! {
            "SELECT event FROM entry_rows WHERE {of_sender} AND source = {old} ORDER BY event DESC LIMIT 1",
            of_sender, old
        };
        let event: u64 = ledger.run_idempotent(find).await?.one("entry")?;
        sql!(
            sql,
            "UPDATE entry_rows SET source={new} WHERE {of_sender} AND event = {event}",
            new,
            of_sender,
            event
        );
        numbers.insert(event, *new);
    }
    let Some((first, last)) = numbers.keys().next().zip(numbers.keys().next_back()) else {
        return Ok(());
    };
    for (commit, block) in feed::blocks(ledger, first - 1, last + 1 - first).await? {
        let mut events = block.unpack().ok_or_else(|| Failure::malformed("row of `feed`"))?;
        for (offset, event) in &mut events {
            if let (Event::Entry(entry), Some(new)) =
                (event, numbers.get(&(commit.first + u64::from(*offset))))
            {
                entry.source = *new;
            }
        }
        // Converted commits share blocks, so another renumbering may have changed this one meanwhile.
        sql! {sql,
            "UPDATE feed SET body = IF(body = {old}, {new}, NULL) WHERE batch = {batch} AND start = {start}",
            old = Quoted(&block.body), batch = commit.batch, start = block.start,
            new = Quoted(&Block::pack(events.iter().map(|(offset, event)| (*offset, event))).body)
        }
    }
    Ok(())
}
