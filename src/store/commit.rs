//! The fast path: the pages of many logs, the guarded update and the commit, in one round trip.

use super::{
    Database, Failure, Sql,
    sql::{Quoted, sql},
    statement,
};
use crate::domain::{Change, Page, Time};

/// Commits every change or none. The changes are sorted by log.
pub async fn commit(set: &Database, changes: &[Change], now: Time) -> Result<(), Failure> {
    set.run(script(changes, now)).await.map(drop)
}

fn script(changes: &[Change], now: Time) -> Sql {
    let mut sql = Sql::new("BEGIN;");
    insert_pages(&mut sql, changes.iter().map(|change| &change.page));

    let events: usize = changes.iter().map(|change| change.events).sum();
    let oldest = changes.iter().map(|change| change.decided_at).fold(now, Time::min);
    sql!(sql, ";INSERT INTO outbox (at,entries,pages) VALUES (", oldest, ",", events, ",'[");
    sql.join(",", changes, |sql, Change { page, .. }| {
        sql!(*sql, "[", page.log, ",", page.version, "]")
    });

    sql!(sql, "]');");
    statement::guard_seal(&mut sql, oldest);

    // The hot rows are updated last, so they are locked for no longer than the commit takes.
    sql!(sql, "UPDATE (");
    sql.join(" UNION ALL ", changes, |sql, Change { page, before, after, .. }| {
        let spent = before.amount.signed() - after.amount.signed();
        let taken = before.count.cast_signed() - after.count.cast_signed();
        sql!(*sql, "SELECT ", page.log.id(), " i,", page.log.part(), " p,", page.version, " v,");
        sql!(*sql, page.previous, " o,", page.mac, " h,", spent, " a,", taken, " c,");
        sql!(*sql, after.state as u8, " s,", after.due_at, " d");
    });
    sql!(
        sql,
        ") b STRAIGHT_JOIN envelopes e FORCE INDEX (PRIMARY) ON e.id = b.i AND e.part = b.p \
         SET e.version = b.v, e.head = b.h, e.state = b.s, e.due_at = b.d, \
         e.remaining_amount = e.remaining_amount - b.a, e.remaining_count = e.remaining_count - b.c \
         WHERE e.version + 1 = b.v AND e.head = b.o \
         AND e.remaining_amount >= b.a AND e.remaining_count >= b.c;"
    );
    sql.guard(changes.len());
    sql!(sql, "COMMIT");
    sql
}

pub(super) fn insert_pages<'a>(sql: &mut Sql, pages: impl Iterator<Item = &'a Page>) {
    sql!(*sql, "INSERT INTO pages VALUES ");
    sql.join(",", pages, |sql, page| {
        sql!(*sql, "(", page.log, ",", page.version, ",", page.format, ",", page.key_id, ",");
        sql!(*sql, page.previous, ",", page.mac, ",", Quoted(&page.body), ")");
    });
}
