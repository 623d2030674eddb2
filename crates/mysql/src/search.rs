//! Finds envelopes, sales and redemptions: by their marks in the ledger, and by their rows in a SET.
//!
//! Each search gives up to `limit` ids below `before`, the highest first.

use hongbao_rules::{
    format::{Envelopes, RowState, Sent},
    ledger::{Mark, Postings},
};
use hongbao_types::{EntryKind, Id, Kind, SetId, Text, Time};

use crate::{
    Database, Failure,
    results::{Row, from_row},
    sql::{BY_KEY, Joined, Sql, list, sql},
};

from_row! { Sent { sender, reference, is_coupons } }

/// Adds the senders of the envelopes that these postings open, and the marks of their requests.
pub(super) fn write(sql: &mut Sql, postings: &Postings) {
    let sends = postings.entries().filter(|it| it.kind == EntryKind::Send && !it.is_top_up());
    let sends: Vec<_> = sends.map(|it| (it.source, &it.user, &it.reference)).collect();
    if !sends.is_empty() {
        // A ledger that has lost commits may use an id again, until a SET refuses it.
        sql!(
            sql,
            "INSERT IGNORE INTO senders (envelope,user,reference) VALUES {rows}",
            rows = list(&sends)
        );
    }
    let made = postings.requests.iter().filter_map(|it| Some((it.id?, &it.answer.body)));
    add_marks(
        sql,
        made.flat_map(|(id, answer)| {
            Mark::of_answer(id, answer).into_iter().map(move |it| (it, id))
        }),
    );
}

pub(super) fn add_marks(sql: &mut Sql, marks: impl Iterator<Item = (Mark, Id)>) {
    let rows: Vec<_> = marks.map(|(mark, id)| (mark.0, id)).collect();
    if !rows.is_empty() {
        sql!(sql, "INSERT IGNORE INTO marks (mark,id) VALUES {rows}", rows = list(&rows));
    }
}

pub async fn mark(ledger: &Database, mark: Mark, id: Id) -> Result<(), Failure> {
    let mut sql = Sql::default();
    add_marks(&mut sql, [(mark, id)].into_iter());
    ledger.run_idempotent(sql).await.map(drop)
}

pub async fn unmark(ledger: &Database, marks: &[Mark], ids: &[Id]) -> Result<(), Failure> {
    let sql = sql! {
        "DELETE FROM marks WHERE mark IN ({marks}) AND id IN ({ids})",
        marks = list(marks.iter().map(|mark| mark.0)), ids = list(ids)
    };
    ledger.run_idempotent(sql).await.map(drop)
}

/// Those that have any of these marks.
pub async fn marked(
    ledger: &Database,
    marks: &[Mark],
    before: u64,
    limit: usize,
) -> Result<Vec<Id>, Failure> {
    let select = |mark: &Mark| {
        sql! {
            "(SELECT id FROM marks WHERE mark = {mark} AND id < {before} ORDER BY id DESC LIMIT {limit})",
            mark = mark.0, before, limit
        }
    };
    let all = Joined(" UNION ", marks.iter().map(select));
    let sql = sql!("SELECT id FROM ({all}) marked ORDER BY id DESC LIMIT {limit}", all, limit);
    ledger.run_idempotent(sql).await?.rows("mark")
}

/// The envelope that this payment funded or topped up.
pub async fn funded_by(ledger: &Database, payment_id: &Text) -> Result<Option<Id>, Failure> {
    let sql = sql!(
        "SELECT id FROM orders FORCE INDEX (payment) WHERE payment_id = {payment_id}",
        payment_id
    );
    ledger.run_idempotent(sql).await?.first()
}

/// What the ledger knows of those of these ids that are envelopes.
pub async fn envelopes(
    ledger: &Database,
    ids: impl Iterator<Item = Id>,
) -> Result<Envelopes, Failure> {
    let mut ids: Vec<_> = ids.filter(|id| id.is_envelope()).collect();
    ids.sort_unstable();
    ids.dedup();
    if ids.is_empty() {
        return Ok(Envelopes::new());
    }
    let sql = sql! {
        "SELECT {BY_KEY} e.envelope, e.user, e.reference, s.envelope IS NOT NULL FROM senders e FORCE INDEX (PRIMARY) \
         LEFT JOIN sponsors s ON s.envelope = e.envelope WHERE e.envelope IN ({ids})",
        BY_KEY, ids = list(&ids)
    };
    ledger.run_idempotent(sql).await?.parse("sender", Row::get)
}

/// The envelopes whose logs are in this state, with all the others of their bundles.
pub async fn envelopes_in(
    set: &Database,
    state: RowState,
    before: u64,
    limit: usize,
) -> Result<Vec<Id>, Failure> {
    let sql = sql! {
        "SELECT id FROM envelopes FORCE INDEX (by_state) WHERE state = {state} AND id < {before} \
         AND part = 0 AND id >> {shift} & 3 <> {sale} ORDER BY id DESC LIMIT {limit}",
        state = state as u8, before, shift = Id::KIND_SHIFT, sale = Kind::Sale as u8, limit
    };
    let logs: Vec<Id> = set.run_idempotent(sql).await?.rows("id")?;
    if logs.is_empty() {
        return Ok(logs);
    }
    let seats = |first: &Id| {
        sql!("id BETWEEN {first} AND {last}", first, last = first.at_seat(Id::SEATS_MAX - 1))
    };
    let sql = sql! {
        "SELECT id FROM envelopes FORCE INDEX (PRIMARY) WHERE ({seats}) AND id < {before} AND part = 0 \
         ORDER BY id DESC LIMIT {limit}",
        seats = Joined(" OR ", logs.iter().map(seats)), before, limit
    };
    set.run_idempotent(sql).await?.rows("id")
}

pub async fn sales_in(
    set: &Database,
    number: SetId,
    state: RowState,
    before: u64,
    limit: usize,
) -> Result<Vec<Id>, Failure> {
    let rows = sql!("FORCE INDEX (by_state) WHERE state = {state}", state = state as u8);
    let sales = is_sale(set, number, &rows).await?;
    let sql = sql! {
        "SELECT id FROM envelopes {rows} AND ({sales}) AND id < {before} ORDER BY id DESC LIMIT {limit}",
        rows, sales, before, limit
    };
    set.run_idempotent(sql).await?.rows("id")
}

/// The sales in this SET that may have held orders: those with any page that are due or frozen.
pub async fn sales_with_holds(set: &Database, number: SetId) -> Result<Vec<Id>, Failure> {
    let sales = is_sale(set, number, &Sql::default()).await?;
    let sql = sql! {
        "SELECT id FROM envelopes FORCE INDEX (PRIMARY) \
         WHERE ({sales}) AND version > 0 AND (due_at IS NOT NULL OR state = {frozen})",
        sales, frozen = RowState::Frozen as u8
    };
    set.run_idempotent(sql).await?.rows("id")
}

/// An SQL condition that picks the sales among `rows`. The sales of one day have neighbouring ids, so
/// it is one range of ids for each day, and the server need not read the rows of envelopes.
async fn is_sale(set: &Database, number: SetId, rows: &Sql) -> Result<Sql, Failure> {
    let sql = sql! {
        "SELECT (SELECT id FROM envelopes {rows} ORDER BY id LIMIT 1), \
           (SELECT id FROM envelopes {rows} ORDER BY id DESC LIMIT 1)",
        rows
    };
    let (first, last): (Option<Id>, Option<Id>) = set.run_idempotent(sql).await?.one("id")?;
    let days = first.zip(last).into_iter().flat_map(|(first, last)| first.day()..=last.day());
    let ranges = days.map(|day| {
        let id = |serial| Id::new(Time(day * Time::DAY_MS), number, Kind::Sale, serial);
        sql!("id BETWEEN {first} AND {last}", first = id(0), last = id(u64::MAX))
    });
    Ok(sql!("{ranges}", ranges = Joined(" OR ", ranges)))
}

/// Those of these ids whose logs are open or frozen, or have not reached the SET yet.
pub async fn unended(set: &Database, ids: &[Id]) -> Result<Vec<Id>, Failure> {
    let sql = sql! {
        "SELECT id FROM envelopes FORCE INDEX (PRIMARY) WHERE id IN ({hosts}) AND part = 0 AND state NOT IN {live}",
        hosts = list(ids.iter().map(|id| id.host())), live = (RowState::Open as u8, RowState::Frozen as u8)
    };
    let ended: Vec<Id> = set.run_idempotent(sql).await?.rows("id")?;
    let archived = crate::archive::archived(set, 0, u64::MAX).await?;
    let is_archived =
        |id: &Id| archived.iter().any(|day| (day.first_id..=day.last_id).contains(&id.bits()));
    Ok(ids.iter().filter(|id| !ended.contains(&id.host()) && !is_archived(id)).copied().collect())
}
