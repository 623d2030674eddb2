//! The ledger's tables, and transactions on them that overlap as they do in MySQL.
//!
//! Writers, coupons, redemptions and wallets that have a row are locked. Keys, payments and wallets
//! that have no row are not, so the second transaction to store one is rejected as a duplicate.

mod amendments;
mod inbox;
mod locks;
mod read;
mod write;

use std::collections::{BTreeMap, BTreeSet};

use hongbao_rules::{
    format::{Block, Entry, NewLog, slot_of},
    ledger::{CouponRows, InboxKey, InboxRow, Note, Rows},
    workflows::Failure,
};
use hongbao_types::{Id, ShareId, Time, UserId, Wallet};

use self::amendments::Amendments;
pub use self::{
    inbox::{Bug, fold},
    locks::{Holders, await_writers},
    read::Open,
    write::Commit,
};

#[derive(Default)]
pub struct Ledger {
    pub wallets: BTreeMap<UserId, Wallet>,
    /// By user, and by number in the feed.
    pub entries: BTreeMap<(UserId, u64), Entry>,
    /// Each with its number in the feed, in the order of the folds.
    pub notes: Vec<(u64, Note)>,
    pub inbox: BTreeMap<InboxKey, InboxRow>,
    /// Each block with its batch, in the order of the commits.
    pub feed: Vec<(u64, Block)>,
    /// The number in the feed at which each batch begins.
    pub first_events: BTreeMap<u64, u64>,
    /// Logs that are paid for and not known to have reached their SET, by the batch that paid.
    pub placements: BTreeMap<u64, (Time, Vec<NewLog>)>,
    pub coupons: CouponRows,
    pub amendments: Amendments,
    /// Every other row.
    all: Rows,
    ids: BTreeSet<Id>,
    /// The version of the latest commit that made an id.
    last_with_ids: u64,
}

impl Ledger {
    /// The placements that `is_wanted` picks, by their id and their time.
    pub fn pending(&self, is_wanted: impl Fn(u64, Time) -> bool) -> Vec<(u64, Vec<NewLog>)> {
        let wanted = self.placements.iter().filter(|(id, (at, _))| is_wanted(**id, *at));
        wanted.map(|(id, (_, logs))| (*id, logs.clone())).collect()
    }

    /// The coupons and the holds whose time has come.
    pub fn due(&self, now: Time) -> (Vec<ShareId>, Vec<Id>) {
        let is_due = |at: Option<Time>| at.is_some_and(|at| at <= now);
        let coupons = self.coupons.by_id.values().filter(|it| is_due(it.due_at()));
        let holds = self.coupons.redemptions.values().filter(|it| is_due(it.due_at()));
        let holds = BTreeSet::from_iter(holds.map(|it| it.id));
        (coupons.map(|it| it.id).collect(), Vec::from_iter(holds))
    }
}

fn in_lock_order<'a>(users: impl Iterator<Item = &'a UserId>) -> Vec<UserId> {
    let mut users: Vec<_> = users.copied().collect();
    users.sort_unstable_by_key(|user| (slot_of(user.as_bytes()), *user));
    users
}

fn rejected(is_duplicate: bool) -> Failure {
    Failure::Rejected { is_duplicate, message: String::new() }
}
