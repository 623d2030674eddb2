//! Makes what release 0.1.0 stored searchable: the marks of its requests, and its luckiest users.
//!
//! Every write here is safe to repeat. `meta` records a request before which nothing can change, so
//! the pass that runs after the old daemons are locked out reads only the newer ones.

use ahash::AHashMap;
use hongbao_rules::{
    format::slot_of,
    ledger::{Mark, NoteKind},
};
use hongbao_types::{EntryKind, Id, Split, Time, UserId};
use serde::Deserialize;

use super::Watch;
use crate::{
    Database, Failure,
    schema::{self, Meta},
    search,
    sql::{Sql, list, sql},
};

const CHUNK_REQUESTS: usize = 1_024;
const DONE_UNTIL: &str = "searchable until";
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
    let recorded = Meta::read(ledger).await?.get(DONE_UNTIL).and_then(|it| it.parse().ok());
    let (mut after, mut is_final): (u64, _) = (recorded.unwrap_or(0), true);
    let (now, end) =
        (schema::now(ledger).await?, crate::audit::ledger::last_request(ledger).await?);
    while after < end {
        watch("indexing the requests", after, end);
        let sql = sql! {
            "SELECT number,id,answer FROM orders WHERE number > {after} AND id IS NOT NULL \
             ORDER BY number LIMIT {CHUNK_REQUESTS}",
            after, CHUNK_REQUESTS
        };
        let requests: Vec<(u64, Id, Vec<u8>)> =
            ledger.run_slow(sql).await?.rows("ledger request")?;
        after = requests.last().map_or(end, |(number, ..)| *number);

        let marks = requests.iter().flat_map(|(_, id, answer)| {
            Mark::of_answer(*id, answer).into_iter().map(|mark| (mark, *id))
        });
        let sent = requests.iter().filter_map(|(_, id, answer)| {
            Some((
                *id,
                serde_json::from_slice::<Sent>(answer)
                    .ok()
                    .filter(|it| it.split != Split::Equal)?,
            ))
        });
        let (mut sql, mut unfinished) = (Sql::from("BEGIN"), sent.collect());
        search::add_marks(&mut sql, marks);
        note_luckiest(ledger, &mut unfinished, &mut sql).await?;
        is_final &= unfinished.values().all(|it| it.expires_at.plus_secs(SETTLED_SECS) < now);
        if is_final {
            sql!(
                sql,
                "REPLACE INTO meta (name,value) VALUES ('{DONE_UNTIL}','{after}')",
                DONE_UNTIL,
                after
            );
        }
        sql.push("COMMIT");
        ledger.run_idempotent(sql).await?;
    }
    Ok(())
}

/// Adds the notes of those envelopes that have finished, and takes them out of the map.
async fn note_luckiest(
    ledger: &Database,
    envelopes: &mut AHashMap<Id, Sent>,
    sql: &mut Sql,
) -> Result<(), Failure> {
    let select = sql! {
        "SELECT source,user,event,claims,last_at FROM (SELECT source,user,event, \
           COUNT(*) OVER (PARTITION BY source) claims, MAX(at) OVER (PARTITION BY source) last_at, \
           ROW_NUMBER() OVER (PARTITION BY source ORDER BY amount DESC, at, position) place \
         FROM entries WHERE source IN ({ids}) AND kind = {kind}) ranked WHERE place = 1",
        ids = list(envelopes.keys()), kind = EntryKind::Claim as u8
    };
    let mut best: Vec<(Id, UserId, u64, u64, Time)> =
        ledger.run_slow(select).await?.rows("entry")?;
    best.retain(|(id, _, _, claims, _)| {
        envelopes[id].count == *claims && envelopes.remove(id).is_some()
    });
    if !best.is_empty() {
        let rows = best.iter().map(|(id, user, event, _, at)| {
            (slot_of(user.as_bytes()), user, NoteKind::Luckiest as u8, event, id, at, "0,0,0,0")
        });
        sql! {sql,
            "INSERT IGNORE INTO entry_rows (slot,user,kind,event,source,at,attempt,position,amount,`external`) VALUES {rows}",
            rows = list(rows)
        }
    }
    Ok(())
}
