//! Reads the inbox, and folds it into rows of entries and wallets.

use hongbao_rules::{
    format::{Block, Event, slot_of},
    ledger::{Fold, InboxKey, InboxRow, Waiting},
    workflows::{InboxStorage, fold::fold_rows},
};
use hongbao_types::UserId;

use crate::{
    Database, Failure, ledger,
    results::{Results, from_row},
    sql::{BY_KEY, Hex, Json, Sql, compare, list, sql},
    wallet::{self, ENTRY_COLUMNS},
};

/// Bounds one fold when each row has few entries.
const FOLD_ROWS_MAX: usize = 4_096;
const KEY: &str = "i.slot, i.is_applied, i.batch, i.start";
/// Selects [`Waiting`] rows, given a condition on `i`. Its hint does for one table what [`BY_KEY`] does.
pub(super) const SELECT_WAITING: &str = "SELECT /*+ LEADING(i c) USE_NL(c) */ \
    i.slot,i.is_applied,i.batch,i.start,i.count,i.body,c.first \
    FROM inbox i FORCE INDEX (PRIMARY) LEFT JOIN commits c ON c.batch = i.batch";

from_row! { Block { start, count, body } }
from_row! { InboxKey { slot, is_applied, batch, start } }
from_row! { InboxRow { slot, is_applied, batch, block } }
from_row! { Waiting { row, first_event } }

/// Selects the rows that may hold a user's entries. The server drops most of the others.
pub(super) fn select_of(user: &UserId, condition: &'static str) -> Sql {
    sql! {
        "{SELECT_WAITING} WHERE i.slot = {slot} AND {condition} AND INSTR(i.body, {mark})",
        SELECT_WAITING, slot = slot_of(user.as_bytes()), condition, mark = Hex(&Block::mark_of(user))
    }
}

/// The same for the credits that are not applied, of each user in a [`wallet::user_table`].
pub(super) fn select_credits(sql: &mut Sql, users: &Sql) {
    sql! {sql,
        "SELECT {BY_KEY} FROM_BASE64(j.u),start,count,body FROM {users} STRAIGHT_JOIN inbox FORCE INDEX (PRIMARY) \
         ON slot = j.s AND is_applied = 0 AND INSTR(body, CONCAT(CHAR(LENGTH(FROM_BASE64(j.u))), FROM_BASE64(j.u)))",
        BY_KEY, users
    }
}

/// For each row that [`select_credits`] found, its user and what it adds to their balance. That is
/// `None` if the row is malformed.
pub(super) fn parse_credits(results: &mut Results) -> Result<Vec<(UserId, Option<i64>)>, Failure> {
    results.parse("row of `inbox`", |row| {
        let (user, block): (UserId, Block) = row.get()?;
        let credit = |(_, event): &(u32, Event)| Some(event.entry()?.effect().balance);
        Some((user, block.unpack_for(&user).map(|events| events.iter().filter_map(credit).sum())))
    })
}

/// Folds what waits for one user now.
pub(super) async fn fold_user(ledger: &Database, user: &UserId) -> Result<(), Failure> {
    let waiting: Vec<_> =
        ledger.run_idempotent(select_of(user, "TRUE")).await?.rows("row of `inbox`")?;
    for rows in waiting.chunks(8) {
        if fold_rows(ledger, rows).await?.bad_rows > 0 {
            return Err(Failure::malformed("row of `inbox`"));
        }
    }
    Ok(())
}

/// How many entries are in the inbox.
pub async fn entries_waiting(ledger: &Database) -> Result<u64, Failure> {
    let sql = "SELECT IF(EXISTS (SELECT 1 FROM inbox), GREATEST(c.entries, f.entries) - f.entries, 0) \
        FROM counters c JOIN folded f USING (id)";
    ledger.run_idempotent(sql).await?.one("row of `counters`")
}

/// How many of the rows with these numbers of entries it takes to reach `entries_max`.
fn count_fitting(counts: impl Iterator<Item = u32>, entries_max: u32) -> usize {
    let before =
        counts.scan(0, |entries, count| Some(std::mem::replace(entries, *entries + count)));
    before.take_while(|entries| *entries < entries_max).count()
}

impl InboxStorage for Database {
    async fn waiting(
        &self,
        after: InboxKey,
        entries_max: u32,
    ) -> Result<(Vec<Waiting>, bool), Failure> {
        let after =
            compare(KEY, ">", &[&after.slot, &after.is_applied, &after.batch, &after.start]);
        let sql = sql! {
            "SELECT count FROM inbox i FORCE INDEX (PRIMARY) WHERE {after} ORDER BY {KEY} LIMIT {FOLD_ROWS_MAX}",
            after, KEY, FOLD_ROWS_MAX
        };
        let counts: Vec<u32> = self.run_idempotent(sql).await?.rows("row of `inbox`")?;
        let limit = count_fitting(counts.iter().copied(), entries_max);
        if limit == 0 {
            return Ok((Vec::new(), true));
        }
        let sql = sql!(
            "{SELECT_WAITING} WHERE {after} ORDER BY {KEY} LIMIT {limit}",
            SELECT_WAITING,
            after,
            KEY,
            limit
        );
        let mut rows: Vec<Waiting> = self.run_idempotent(sql).await?.rows("row of `inbox`")?;
        // A commit in between may have put larger rows among them.
        let fitting = count_fitting(rows.iter().map(|it| it.row.block.count), entries_max);
        let is_at_end = fitting == rows.len() && limit == counts.len() && limit < FOLD_ROWS_MAX;
        rows.truncate(fitting);
        // If a crash lost these rows, others could take their keys, and the fold would delete those.
        ledger::flush(self).await?;
        Ok((rows, is_at_end))
    }

    async fn fold(&self, fold: &Fold) -> Result<(), Failure> {
        // A join deletes by key. A scan would wait for the rows of commits that are in flight.
        let keys =
            fold.taken.iter().map(|key| (key.slot, u8::from(key.is_applied), key.batch, key.start));
        let mut sql = sql! {
            "BEGIN; DELETE {BY_KEY} i FROM JSON_TABLE(CONVERT({keys} USING utf8mb4), '$[*]' COLUMNS ( \
               s INT UNSIGNED PATH '$[0]', a INT PATH '$[1]', b BIGINT UNSIGNED PATH '$[2]', n INT UNSIGNED PATH '$[3]')) j \
             STRAIGHT_JOIN inbox i FORCE INDEX (PRIMARY) \
             ON i.slot = j.s AND i.is_applied = j.a AND i.batch = j.b AND i.start = j.n",
            BY_KEY, keys = Json(&keys.collect::<Vec<_>>())
        };
        sql.guard(sql!("(ROW_COUNT() <> {count})", count = fold.taken.len()));
        #[rustfmt::skip]
        let rows = list(fold.entries.iter().map(|(slot, event, it)| (
            slot, event, it.source, &it.user, it.kind as u8, it.attempt, it.position,
            it.amount, it.external, it.at, &it.reference, &it.payment_id, it.coupon,
        )));
        if !fold.entries.is_empty() {
            sql! {sql, "INSERT INTO entry_rows (slot,{ENTRY_COLUMNS}) VALUES {rows}", ENTRY_COLUMNS, rows}
        }
        if !fold.notes.is_empty() {
            let rows = fold.notes.iter().map(|(slot, event, it)| {
                (slot, &it.user, it.kind as u8, event, it.source, it.at, it.number, "0,0,0")
            });
            sql! {sql,
                "INSERT INTO entry_rows (slot,user,kind,event,source,at,position,attempt,amount,`external`) VALUES {rows}",
                rows = list(rows)
            }
        }
        // Wallets come last, because debits wait for their locks.
        wallet::add(&mut sql, &fold.wallets);
        sql!(
            sql,
            "UPDATE folded SET entries = entries + {count} WHERE id = 1; COMMIT",
            count = fold.rows()
        );
        self.run(sql).await.map(drop)
    }
}
