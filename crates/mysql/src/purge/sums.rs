//! Replaces each user's purged entries with their sums.

use hongbao_rules::{
    format::{SLOTS, Slot},
    ledger::{Boundary, NoteKind},
};
use hongbao_types::{EntryKind, Refusal, Span, Summary, Total, UserId, Wallet};

use super::walk::{Table, Walk, retry};
use crate::{
    Database, Failure, Watch,
    audit::ledger::RawUser,
    results::from_row,
    sql::{BEGIN_SNAPSHOT, Hex, Sql, list, sql},
    summary::Runs,
    wallet::is_of,
};

const ENTRIES: Table = Table::new("entry_rows", "slot, user, kind, event", 2_048).with_text("user");

pub(crate) const SUM_COLUMNS: &str = "balance,sent_count,sent_amount,cash_count,cash_amount,coupon_count,coupon_amount,luckiest_count";

/// Of some of one user's entries and notes.
#[derive(Clone, Copy)]
pub struct Sums {
    /// The rows go by kind and not by time, so a part of them may add up to more than any balance.
    balance: i128,
    sent: Total,
    cash: Total,
    coupons: Total,
    luckiest_count: u64,
}

from_row! { Sums { balance, sent, cash, coupons, luckiest_count } }

impl Sums {
    /// What these entries have added to their wallet. Its balance wraps.
    pub fn wallet(&self) -> Wallet {
        let mut received = self.cash;
        received.add(self.coupons);
        Wallet { balance: self.balance as i64, sent: self.sent, received }
    }
}

/// The expressions that add rows of `entry_rows` up to [`Sums`].
fn sums() -> Sql {
    let total = |rows: Sql, counts: &'static str| {
        sql! {
            "SUM({rows} AND {counts}), LEAST(SUM(IF({rows}, ABS(amount), 0)), {max})",
            rows, counts, max = Total::AMOUNT_MAX
        }
    };
    let claims = |template: &'static str| {
        sql!(
            "kind = {kind} AND coupon_template IS {template}",
            kind = EntryKind::Claim as u8,
            template
        )
    };
    sql! {
        "SUM(IF(`external` <> 0 OR coupon_template IS NOT NULL, 0, amount)), {sent}, {cash}, {coupons}, SUM(kind = {luckiest})",
        sent = total(sql!("kind = {kind}", kind = EntryKind::Send as u8), "attempt = 0"),
        cash = total(claims("NULL"), "TRUE"), coupons = total(claims("NOT NULL"), "TRUE"),
        luckiest = NoteKind::Luckiest as u8
    }
}

pub(super) async fn replace_entries(
    ledger: &Database,
    boundary: &Boundary,
    watch: Watch<'_>,
) -> Result<(), Failure> {
    let (mut walk, mut slot) = (Walk::new(ledger, ENTRIES, "TRUE".into()), 0);
    loop {
        let watch = |stage, _, _| watch(stage, slot, SLOTS.into());
        let Some(range) = walk.next("removing entries", &watch).await? else { return Ok(()) };
        let old = sql!("{range} AND at < {time}", range, time = boundary.time());
        slot = retry(|| replace_rows(ledger, &old)).await?.map_or(slot, u64::from);
    }
}

/// One transaction deletes the rows and adds them to the sums. Its guard fails if another has taken
/// any of them since they were added up. Returns the slot of the last one.
async fn replace_rows(ledger: &Database, old: &Sql) -> Result<Option<Slot>, Failure> {
    let select = sql! {
        "SELECT slot, user, COUNT(*), {sums} FROM {ENTRIES} WHERE {old} GROUP BY slot, user",
        sums = sums(), ENTRIES, old
    };
    let users: Vec<(Slot, RawUser, u64, Sums)> =
        ledger.run(select).await?.rows("sum of entries")?;
    let Some(&(last, ..)) = users.last() else { return Ok(None) };

    let mut sql = sql!("BEGIN; DELETE t FROM {ENTRIES} WHERE {old}", ENTRIES, old);
    let count: u64 = users.iter().map(|(_, _, count, _)| count).sum();
    sql.guard(sql!("(ROW_COUNT() <> {count})", count));
    #[rustfmt::skip]
    let rows = list(users.iter().map(|(slot, user, _, it)| (
        slot, Hex(user), it.balance, it.sent.count, it.sent.amount, it.cash.count, it.cash.amount,
        it.coupons.count, it.coupons.amount, it.luckiest_count,
    )));
    sql! {sql,
        "INSERT INTO purged_sums (slot,user,{SUM_COLUMNS}) VALUES {rows} ON DUPLICATE KEY UPDATE \
           balance = balance + VALUES(balance), luckiest_count = luckiest_count + VALUES(luckiest_count), \
           sent_count = sent_count + VALUES(sent_count), sent_amount = LEAST(sent_amount + VALUES(sent_amount), {max}), \
           cash_count = cash_count + VALUES(cash_count), cash_amount = LEAST(cash_amount + VALUES(cash_amount), {max}), \
           coupon_count = coupon_count + VALUES(coupon_count), \
           coupon_amount = LEAST(coupon_amount + VALUES(coupon_amount), {max}); \
         UPDATE retention SET changes = changes + 1 WHERE id = 1; COMMIT",
        SUM_COLUMNS, rows, max = Total::AMOUNT_MAX
    }
    ledger.run(sql).await.map(|_| Some(last))
}

/// A user's summary. One that begins with all time includes the purged days, by their sums.
pub async fn summary(
    runs: &Runs,
    ledger: &Database,
    user: &UserId,
    span: Span,
) -> Result<Result<Summary, Refusal>, Failure> {
    let boundary = super::boundary(ledger).await?;
    if let Err(refusal) = boundary.check_ends(span) {
        return Ok(Err(refusal));
    }
    let kept = Span { from: span.from.max(Some(boundary.time())), ..span };
    let mut summary = runs.summary(ledger, user, kept).await?;
    if span.ends().0 < boundary.time() {
        add_purged(ledger, &boundary, user, &mut summary).await?;
    }
    match super::boundary(ledger).await? == boundary {
        true => Ok(Ok(summary)),
        false => Err(Failure::Unavailable("a purge began during this read".into())),
    }
}

async fn add_purged(
    ledger: &Database,
    boundary: &Boundary,
    user: &UserId,
    summary: &mut Summary,
) -> Result<(), Failure> {
    // The rows are those that a purge has yet to remove.
    let sql = sql! {
        "{BEGIN_SNAPSHOT}; SELECT {SUM_COLUMNS} FROM purged_sums WHERE {of_user}; \
         SELECT {sums} FROM {ENTRIES} WHERE {of_user} AND kind IN {kinds} AND event <= {last} AND at < {time} \
         HAVING COUNT(*) > 0; COMMIT",
        BEGIN_SNAPSHOT, SUM_COLUMNS, of_user = is_of(user), sums = sums(), ENTRIES,
        kinds = (EntryKind::Send as u8, EntryKind::Claim as u8, NoteKind::Luckiest as u8),
        last = boundary.last_old_event, time = boundary.time()
    };
    let mut results = ledger.run_idempotent(sql).await?;
    for sums in [results.first::<Sums>()?, results.first()?].into_iter().flatten() {
        summary.sent.add(sums.sent);
        summary.received.add(sums.cash);
        summary.coupons.add(sums.coupons);
        summary.luckiest_count += sums.luckiest_count;
    }
    Ok(())
}
