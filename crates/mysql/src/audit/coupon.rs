//! Reads coupons and redemptions in key order. Each chunk comes with the ledger's counters from the
//! same snapshot, and the chunk after the last is empty.

use hongbao_rules::ledger::Counters;
use hongbao_types::{Id, Redemption, RedemptionState, ShareId};

use super::ledger::{CHUNK_ROWS, RawUser, read_with_counters};
use crate::{
    Database, Failure,
    coupon::REDEMPTION_COLUMNS,
    sql::{compare, or_true, sql},
};

/// Lower than for other tables, because one redemption may list a thousand coupons.
const REDEMPTIONS_MAX: usize = 512;

/// A row of `coupons`, which may hold impossible values.
pub struct CouponRow {
    pub id: ShareId,
    pub user: RawUser,
    pub template: u64,
    pub amount: i64,
    pub remaining: i64,
    /// All that went back to the sponsor.
    pub returned: i64,
    pub held_by: Option<u64>,
    pub external: bool,
    /// Whether the coupon is spent or held, or else in the indexes by which checkouts and expiry find it.
    pub is_listed: bool,
}

pub async fn coupons(
    ledger: &Database,
    after: Option<&ShareId>,
) -> Result<(Counters, Vec<CouponRow>), Failure> {
    let after = after.map(|ShareId { log, position }| {
        compare("envelope, part, position", ">", &[&log.id(), &log.part(), position])
    });
    let select = sql! {
        "SELECT envelope,part,position,user,template,amount,remaining,returned + forfeited,`external` <> 0, \
           IF(held_by IS NULL, COALESCE(due_at = expires_at, remaining = 0), due_at IS NULL),held_by \
         FROM coupons FORCE INDEX (PRIMARY) \
         WHERE {after} ORDER BY envelope, part, position LIMIT {CHUNK_ROWS}",
        after = or_true(after), CHUNK_ROWS
    };
    let (counters, mut results) = read_with_counters(ledger, select).await?;
    let rows = results.parse("coupon", |row| {
        let (id, user) = (ShareId { log: row.get()?, position: row.get()? }, row.get()?);
        let (template, amount, remaining, returned, external, is_listed) = row.get()?;
        let held_by = row.get()?;
        Some(CouponRow {
            id,
            user,
            template,
            amount,
            remaining,
            returned,
            held_by,
            external,
            is_listed,
        })
    });
    Ok((counters, rows?))
}

/// Each with the version of the commit that ended its hold, if it had one. A row that is malformed, or
/// whose state does not fit its other columns, is left out, so the audit reports it as missing.
pub async fn redemptions(
    ledger: &Database,
    after: Option<&Id>,
) -> Result<(Counters, Vec<(Redemption, Option<u64>)>), Failure> {
    let select = sql! {
        "SELECT {REDEMPTION_COLUMNS},\
           IF(ended_in IS NULL, NULL, COALESCE((SELECT version FROM commits WHERE batch = ended_in), 0)) FROM redemptions \
         WHERE id > {after} AND due_at <=> IF(state = {held}, expires_at, NULL) \
         AND (ended_in IS NULL) = (state = {held} OR state = {confirmed} AND expires_at IS NULL) ORDER BY id LIMIT {REDEMPTIONS_MAX}",
        REDEMPTION_COLUMNS, after = after.map_or(0, |id| id.bits()), held = RedemptionState::Held as u8,
        confirmed = RedemptionState::Confirmed as u8, REDEMPTIONS_MAX
    };
    let (counters, mut results) = read_with_counters(ledger, select).await?;
    let rows: Vec<Option<_>> = results.parse("redemption", |row| Some(row.get()))?;
    Ok((counters, rows.into_iter().flatten().collect()))
}
