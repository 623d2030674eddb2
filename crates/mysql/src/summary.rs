//! Sums one user's rows over a span of time.
//!
//! Running totals would cost every claim a row. Instead, the rows of a user who has many are summed
//! in *runs*, once, and the daemon remembers those sums. A summary then reads only the rows of the
//! runs that its span divides, and the newest ones.

use std::sync::{Arc, Mutex};

use hashlink::LruCache;
use hongbao_rules::{
    format::Event,
    ledger::{Note, NoteKind},
};
use hongbao_types::{EntryKind, Span, Summary, Time, Total, UserId};

use crate::{
    Database, Failure, inbox,
    results::from_row,
    sql::{Joined, Sql, sql},
    wallet::{is_of, read_with_inbox},
};

const RUN_ROWS: u64 = 1_000;
/// A user with a million entries takes about 60 KiB.
const USERS_MAX: usize = 1_024;
const KINDS: [u8; 3] = [EntryKind::Send as u8, EntryKind::Claim as u8, NoteKind::Luckiest as u8];

/// The runs of the users who were asked about lately, by kind. A row never changes, so none is stale.
pub struct Runs(Mutex<LruCache<UserKind, Arc<Vec<Run>>>>);
type UserKind = (UserId, u8);

/// The sums of [`RUN_ROWS`] rows that follow each other.
#[derive(Clone, Copy)]
struct Run {
    sums: Sums,
    last_event: u64,
    oldest: Time,
    newest: Time,
}
from_row! { Run { sums, last_event, oldest, newest } }

#[derive(Clone, Copy, Default)]
struct Sums {
    rows: u64,
    cash: Total,
    coupons: Total,
}
from_row! { Sums { rows, cash, coupons } }

impl Default for Runs {
    fn default() -> Self {
        Self(Mutex::new(LruCache::new(USERS_MAX * KINDS.len())))
    }
}

impl Runs {
    pub async fn summary(
        &self,
        ledger: &Database,
        user: &UserId,
        span: Span,
    ) -> Result<Summary, Failure> {
        let (from, to) = span.ends();
        let within = sql!("at >= {from} AND at < {to}", from, to);
        loop {
            let runs = KINDS.map(|kind| self.of(user, kind));
            let mut select = Sql::default();
            for (kind, runs) in KINDS.into_iter().zip(&runs) {
                let starts = [0].into_iter().chain(runs.iter().map(|run| run.last_event));
                let divided = starts.zip(runs.iter()).filter(|(_, run)| {
                    run.oldest < to
                        && run.newest >= from
                        && !(span.contains(run.oldest) && span.contains(run.newest))
                });
                let ranges = divided.map(|(after, run)| {
                    sql!("event > {after} AND event <= {last}", after, last = run.last_event)
                });
                let divided = sql!("({ranges})", ranges = Joined(" OR ", ranges));
                let newest = sql!("event > {after}", after = end_of(runs));
                select.push(sum(&rows(user, kind, divided, u64::MAX), &within, ""));
                select.push(sum(&rows(user, kind, newest, 2 * RUN_ROWS), &within, ""));
            }
            let (waiting, mut results) = read_with_inbox(ledger, user, "TRUE", select).await?;

            let (mut summary, mut is_whole) = (Summary::default(), true);
            for (kind, runs) in KINDS.into_iter().zip(&runs) {
                let (divided, newest): (Sums, Sums) = (results.one("sum")?, results.one("sum")?);
                let whole = runs
                    .iter()
                    .filter(|run| span.contains(run.oldest) && span.contains(run.newest));
                whole
                    .map(|run| run.sums)
                    .chain([divided, newest])
                    .for_each(|sums| add(&mut summary, kind, sums));
                // So many new rows may not be all of them. Unless they can be made into runs, the
                // user's older entries are still in the inbox, which is soon folded.
                if newest.rows == 2 * RUN_ROWS {
                    self.extend(ledger, user, kind).await?;
                    is_whole = false;
                }
            }
            if is_whole {
                waiting
                    .iter()
                    .filter(|(_, event)| span.contains(event.at()))
                    .for_each(|(_, event)| add_waiting(&mut summary, event));
                return Ok(summary);
            }
        }
    }

    fn of(&self, user: &UserId, kind: u8) -> Arc<Vec<Run>> {
        self.0.lock().expect("no holder panics").get(&(*user, kind)).cloned().unwrap_or_default()
    }

    /// Sums the user's newer rows, up to the first entry that is in the inbox and will come among them.
    async fn extend(&self, ledger: &Database, user: &UserId, kind: u8) -> Result<(), Failure> {
        let (waiting, mut results) =
            read_with_inbox(ledger, user, "TRUE", "SELECT events FROM counters".into()).await?;
        let end = waiting
            .iter()
            .map(|(event, _)| *event - 1)
            .fold(results.one("row of `counters`")?, u64::min);
        let mut runs = Vec::clone(&self.of(user, kind));
        let known = runs.len();
        loop {
            let next = sql!("event > {after} AND event <= {end}", after = end_of(&runs), end);
            let ends = ", COALESCE(MAX(event), 0), COALESCE(MIN(at), 0), COALESCE(MAX(at), 0)";
            let select = sum(&rows(user, kind, next, RUN_ROWS), &"TRUE".into(), ends);
            match ledger.run_idempotent(select).await?.one::<Run>("sum")? {
                run if run.sums.rows == RUN_ROWS => runs.push(run),
                _ => break,
            }
        }
        if runs.len() == known {
            return inbox::fold_user(ledger, user).await;
        }
        self.0.lock().expect("no holder panics").insert((*user, kind), runs.into());
        Ok(())
    }
}

fn end_of(runs: &[Run]) -> u64 {
    runs.last().map_or(0, |run| run.last_event)
}

fn rows(user: &UserId, kind: u8, events: Sql, limit: u64) -> Sql {
    sql! {
        "SELECT event, at, ABS(amount) amount, coupon_template IS NULL is_cash, kind <> {send} OR attempt = 0 counts \
         FROM entry_rows FORCE INDEX (PRIMARY) WHERE {of_user} AND kind = {kind} AND {events} ORDER BY event LIMIT {limit}",
        send = EntryKind::Send as u8, of_user = is_of(user), kind, events, limit
    }
}

/// Selects the [`Sums`] of those of the rows that are `within`, and `more` columns.
fn sum(rows: &Sql, within: &Sql, more: &'static str) -> Sql {
    let total = |is_cash| {
        sql! {
            "COALESCE(SUM({within} AND {is_cash} AND counts), 0), \
             LEAST(COALESCE(SUM(IF({within} AND {is_cash}, amount, 0)), 0), {max})",
            within, is_cash, max = Total::AMOUNT_MAX
        }
    };
    sql!(
        "SELECT COUNT(*), {cash}, {coupons} {more} FROM ({rows}) r",
        cash = total("is_cash"),
        coupons = total("NOT is_cash"),
        more,
        rows
    )
}

fn add(summary: &mut Summary, kind: u8, sums: Sums) {
    match EntryKind::from_number(kind) {
        Some(EntryKind::Send) => summary.sent.add(sums.cash),
        Some(_) => {
            summary.received.add(sums.cash);
            summary.coupons.add(sums.coupons);
        }
        None => summary.luckiest_count += sums.cash.count,
    }
}

fn add_waiting(summary: &mut Summary, event: &Event) {
    let Some(entry) = event.entry() else {
        summary.luckiest_count +=
            u64::from(Note::of(event).is_some_and(|it| it.kind == NoteKind::Luckiest));
        return;
    };
    let effect = entry.effect();
    summary.sent.add(effect.sent);
    if entry.coupon.is_some() { &mut summary.coupons } else { &mut summary.received }
        .add(effect.received);
}
