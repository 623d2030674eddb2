//! Finds the coupons that users hold, in the index `held`.
//!
//! Removing a spent coupon from the indexes costs twice as much as spending it. So if a user has
//! only a few coupons, the spent ones stay in the indexes until they expire, and readers skip them.

use std::collections::BTreeSet;

use ahash::AHashSet;
use hongbao_rules::ledger::CouponRows;
use hongbao_types::{
    Amount, Checkout, Coupon, CouponRank, CouponState, Paging, ShareId, Time, UserId,
};

use crate::{
    Database, Failure,
    coupon::COUPON_COLUMNS,
    results::Results,
    sql::{Sql, compare, or_true, sql},
};

/// The most spent coupons that one user has in the index.
const SPENT_MAX: usize = 16;
/// This many of one user's rows include every coupon that a checkout considers.
const USER_ROWS_MAX: usize = Checkout::COUPONS_MAX + SPENT_MAX;

/// One transaction's search for the coupons of many users.
pub(super) struct HolderSearch {
    unread: BTreeSet<UserId>,
    /// The coupons that stay in the index when they are spent, because their users have few.
    stay_indexed: AHashSet<ShareId>,
}

impl HolderSearch {
    pub fn new(users: BTreeSet<UserId>) -> Self {
        Self { unread: users, stay_indexed: AHashSet::new() }
    }

    pub fn is_done(&self) -> bool {
        self.unread.is_empty()
    }

    /// One statement for all users costs a fifth as much as one for each. If some users hold so many
    /// coupons that the statement reaches its limit, it must be run again for the other users.
    pub fn select(&self, sql: &mut Sql, now: Time) {
        if !self.is_done() {
            sql! {sql,
                "SELECT {COUPON_COLUMNS} FROM coupons FORCE INDEX (held) WHERE user IN ({users}) \
                 AND due_at > {now} ORDER BY user,due_at,envelope,part,position LIMIT {limit} FOR UPDATE",
                COUPON_COLUMNS, users = crate::sql::list(&self.unread), now, limit = self.limit()
            }
        }
    }

    /// Adds the result of [`Self::select`] to `rows`.
    pub fn parse(&mut self, results: &mut Results, rows: &mut CouponRows) -> Result<(), Failure> {
        if self.is_done() {
            return Ok(());
        }
        let found: Vec<Coupon> = results.rows("coupon")?;
        let cut_at = found.get(self.limit() - 1).map(|last| last.user);
        self.unread.retain(|user| cut_at.is_some_and(|cut_at| user.as_bytes() > cut_at.as_bytes()));
        for coupons in found.chunk_by(|a, b| a.user == b.user) {
            let user = coupons[0].user;
            if cut_at == Some(user) && coupons.len() < USER_ROWS_MAX {
                self.unread.insert(user);
                continue;
            }
            if coupons.len() <= SPENT_MAX {
                self.stay_indexed.extend(coupons.iter().map(|coupon| coupon.id));
            }
            let unspent = coupons.iter().filter(|coupon| coupon.remaining > Amount::ZERO);
            let held = rows.held.entry(user).or_default();
            for coupon in unspent.take(Checkout::COUPONS_MAX) {
                held.push(coupon.id);
                rows.by_id.insert(coupon.id, coupon.clone());
            }
        }
        Ok(())
    }

    /// The column `due_at` of a coupon that is about to be written.
    pub fn due_at(&self, coupon: &Coupon) -> Option<Time> {
        let stays = || coupon.held_by.is_none() && self.stay_indexed.contains(&coupon.id);
        coupon.due_at().or_else(|| stays().then_some(coupon.expires_at))
    }

    fn limit(&self) -> usize {
        Checkout::COUPONS_MAX + SPENT_MAX * self.unread.len()
    }
}

/// Up to `limit + 1` of a user's coupons in one state, by rank.
///
/// The index has those that can be spent in that order. For another state the server reads all of
/// the user's coupons, which saves every coupon a third index.
pub async fn list(
    ledger: &Database,
    user: &UserId,
    state: CouponState,
    Paging { limit, cursor }: Paging<CouponRank>,
    now: Time,
) -> Result<Vec<Coupon>, Failure> {
    let free = "held_by IS NULL";
    let is_in_state = match state {
        CouponState::Available => sql!("due_at > {now} AND remaining > 0 AND returned = 0", now),
        CouponState::Held => "due_at IS NULL AND held_by IS NOT NULL".into(),
        CouponState::Spent => sql!("{free} AND remaining = 0 AND returned = 0", free),
        CouponState::Expired => {
            sql!("{free} AND (returned > 0 OR remaining > 0 AND expires_at <= {now})", free, now)
        }
    };
    let rank = match state {
        CouponState::Available => "due_at, envelope, part, position",
        _ => "expires_at, envelope, part, position",
    };
    let after = cursor.map(|CouponRank(at, ShareId { log, position })| {
        compare(rank, ">", &[&at, &log.id(), &log.part(), &position])
    });
    let sql = sql! {
        "SELECT {COUPON_COLUMNS} FROM coupons FORCE INDEX (held) WHERE user = {user} AND {is_in_state} \
         AND {after} ORDER BY {rank} LIMIT {limit}",
        COUPON_COLUMNS, user, is_in_state, after = or_true(after), rank, limit = limit + 1
    };
    ledger.run_idempotent(sql).await?.rows("coupon")
}
