//! Makes what release 0.1.0 stored searchable: the marks of its requests, and its luckiest users.
//!
//! Every write here is safe to repeat. The work runs once while the old daemons serve, and again when
//! they are locked out. The second time it reads only the new requests and the unfinished envelopes.

use hongbao_rules::{
    format::slot_of,
    ledger::{Mark, NoteKind},
};
use hongbao_types::{EntryKind, Id, Split, Time, UserId};
use serde::Deserialize;

use super::Watch;
use crate::{
    Database, Failure, schema, search,
    sql::{Joined, Sql, list, sql},
};

/// The envelopes that may yet have a luckiest share, each with its `count`. The row with id 0 has the
/// number of the last request that was indexed. Every step here uses this table, so a late `migrate`
/// stops when another has dropped it.
pub const PROGRESS_TABLE: &str = "CREATE TABLE IF NOT EXISTS unfinished_of_format_1 \
    (id BIGINT UNSIGNED NOT NULL PRIMARY KEY, count BIGINT UNSIGNED NOT NULL) ENGINE = InnoDB";

const CHUNK_ROWS: usize = 1_024;
const CLAIM: u8 = EntryKind::Claim as u8;
/// Claims that were won before an envelope's end are in the old ledger by this long after it.
const SETTLED_SECS: u32 = 86_400;

/// The fields of a send's answer that say whether it will have a luckiest share.
#[derive(Deserialize)]
struct Sent {
    count: u64,
    split: Split,
    expires_at: Time,
}

pub async fn index_requests(ledger: &Database, watch: Watch<'_>) -> Result<(), Failure> {
    check_unfinished(ledger).await?;
    let sql = "SELECT count FROM unfinished_of_format_1 WHERE id = 0";
    let mut after: u64 = ledger.run_idempotent(sql).await?.first()?.unwrap_or(0);
    let (now, end) =
        (schema::now(ledger).await?, crate::audit::ledger::last_request(ledger).await?);
    while after < end {
        watch("indexing the requests", after, end);
        let sql = sql! {
            "SELECT number,id,answer FROM orders WHERE number > {after} AND id IS NOT NULL \
             ORDER BY number LIMIT {CHUNK_ROWS}",
            after, CHUNK_ROWS
        };
        let requests: Vec<(u64, Id, Vec<u8>)> =
            ledger.run_slow(sql).await?.rows("ledger request")?;
        after = requests.last().map_or(end, |(number, ..)| *number);

        let marks = requests.iter().flat_map(|(_, id, answer)| {
            Mark::of_answer(*id, answer).into_iter().map(|mark| (mark, *id))
        });
        let sent = requests.iter().filter_map(|(_, id, answer)| {
            let sent = serde_json::from_slice::<Sent>(answer).ok();
            Some((*id, sent.filter(|sent| sent.split != Split::Equal)?))
        });
        let (mut sql, sent): (_, Vec<_>) = (Sql::from("BEGIN"), sent.collect());
        search::add_marks(&mut sql, marks);
        let counts: Vec<_> = sent.iter().map(|(id, sent)| (*id, sent.count)).collect();
        let finished = note_luckiest(ledger, &counts, &mut sql).await?;
        let unfinished = sent.iter().filter(|(id, sent)| {
            !finished.contains(id) && sent.expires_at.plus_secs(SETTLED_SECS) > now
        });
        let rows: Vec<_> =
            unfinished.map(|(id, it)| (id.bits(), it.count)).chain([(0, after)]).collect();
        sql!(
            sql,
            "REPLACE INTO unfinished_of_format_1 (id,count) VALUES {rows};COMMIT",
            rows = list(&rows)
        );
        ledger.run_idempotent(sql).await?;
    }
    Ok(())
}

async fn check_unfinished(ledger: &Database) -> Result<(), Failure> {
    let mut after = 0;
    loop {
        let sql = sql! {
            "SELECT id,count FROM unfinished_of_format_1 WHERE id > {after} ORDER BY id LIMIT {CHUNK_ROWS}",
            after, CHUNK_ROWS
        };
        let counts: Vec<(Id, u64)> = ledger.run_idempotent(sql).await?.rows("envelope")?;
        let Some((last, _)) = counts.last() else { return Ok(()) };
        let mut sql = Sql::from("BEGIN");
        let finished = note_luckiest(ledger, &counts, &mut sql).await?;
        sql!(
            sql,
            "DELETE FROM unfinished_of_format_1 WHERE id IN ({ids});COMMIT",
            ids = list(&finished)
        );
        ledger.run_idempotent(sql).await?;
        after = last.bits();
    }
}

/// Adds the notes of those envelopes that have given out their `count`, and returns their ids.
async fn note_luckiest(
    ledger: &Database,
    counts: &[(Id, u64)],
    sql: &mut Sql,
) -> Result<Vec<Id>, Failure> {
    let select = sql! {
        "SELECT source, COUNT(*), MAX(at) FROM entries WHERE source IN ({ids}) AND kind = {CLAIM} GROUP BY source",
        ids = list(counts.iter().map(|(id, _)| id)), CLAIM
    };
    let mut finished: Vec<(Id, u64, Time)> = ledger.run_slow(select).await?.rows("entry")?;
    finished.retain(|&(id, claims, _)| counts.contains(&(id, claims)));
    if finished.is_empty() {
        return Ok(Vec::new());
    }
    let best = finished.iter().map(|(id, _, at)| {
        sql! {
            "(SELECT source,user,event,{at} FROM entries WHERE source = {id} AND kind = {CLAIM} \
             ORDER BY amount DESC, at, position LIMIT 1)",
            id, at, CLAIM
        }
    });
    let select = sql!("{best}", best = Joined(" UNION ALL ", best));
    let best: Vec<(Id, UserId, u64, Time)> = ledger.run_slow(select).await?.rows("entry")?;
    let rows = best.iter().map(|(id, user, event, at)| {
        (slot_of(user.as_bytes()), user, NoteKind::Luckiest as u8, event, id, at, "0,0,0,0")
    });
    sql! {sql,
        "INSERT IGNORE INTO entry_rows (slot,user,kind,event,source,at,attempt,position,amount,`external`) VALUES {rows}",
        rows = list(rows)
    }
    Ok(finished.into_iter().map(|(id, ..)| id).collect())
}
