//! The reads of a ledger transaction. As in READ COMMITTED, each sees the latest commits.

use std::{collections::BTreeMap, rc::Rc};

use hongbao_rules::{
    format::slot_of,
    ledger::{CouponReadSet, ReadSet, Rows, Writer},
    workflows::Failure,
};
use hongbao_types::UserId;

use super::{
    Ledger, in_lock_order,
    locks::{Lock, Transaction},
    rejected,
};
use crate::{model::Snapshot, world::World};

/// A transaction that has read its rows, and holds their locks.
pub struct Open {
    pub transaction: Transaction,
    pub snapshot: Snapshot,
    /// How many entries each wanted wallet had in `entry_rows` when the wallet was read.
    pub folded: BTreeMap<UserId, usize>,
}

impl Open {
    /// Gives only what was asked for, so that a row missing from [`ReadSet`] shows.
    pub async fn begin(world: &Rc<World>, wanted: &ReadSet) -> Result<(Self, Rows), Failure> {
        world.travel().await;
        let transaction = Transaction::begin(world);
        let writer = lock_writers(&transaction, wanted).await?;
        let snapshot = world.model.borrow().books.snapshot();
        let mut open = Self { transaction, snapshot, folded: BTreeMap::new() };
        let mut rows = Rows { writer, ..Rows::default() };
        open.read(wanted, &mut rows).await?;
        rows.counters = world.database.borrow().ledger.all.counters;
        world.travel().await;
        open.read(&wanted.follow_up(&rows), &mut rows).await?;
        Ok((open, rows))
    }

    async fn read(&mut self, wanted: &ReadSet, rows: &mut Rows) -> Result<(), Failure> {
        self.lock_wallets(wanted, rows).await?;
        self.read_inboxes(wanted, rows).await?;
        self.lock_coupons(&wanted.coupons, rows).await.map_err(Failure::harmless)?;
        self.transaction.world.database.borrow().ledger.read_unlocked(wanted, rows);
        self.lock_held_coupons(&wanted.coupons, rows).await.map_err(Failure::harmless)
    }

    async fn lock_wallets(&mut self, wanted: &ReadSet, rows: &mut Rows) -> Result<(), Failure> {
        let world = &self.transaction.world;
        for user in in_lock_order(wanted.wallets.keys()) {
            self.transaction.lock(Lock::Wallet(user)).await.map_err(Failure::harmless)?;
            let ledger = &world.database.borrow().ledger;
            let balance = ledger.wallets.get(&user).map(|wallet| wallet.balance);
            if balance.is_none() {
                self.transaction.unlock(Lock::Wallet(user));
            }
            rows.wallets.insert(user, balance);
            self.folded.insert(user, ledger.folded(user));
            world.model.borrow().books.note_balance(user, &mut self.snapshot);
        }
        Ok(())
    }

    async fn read_inboxes(&mut self, wanted: &ReadSet, rows: &mut Rows) -> Result<(), Failure> {
        let world = &self.transaction.world;
        if !wanted.inboxes.is_empty() {
            world.pause(0..=1).await;
        }
        let ledger = &world.database.borrow().ledger;
        for &user in &wanted.inboxes {
            let place = (slot_of(user.as_bytes()), false);
            let waiting = ledger.inbox.values().filter(|row| (row.slot, row.is_applied) == place);
            let events = waiting.flat_map(|row| row.block.unpack_for(&user).expect("it is whole"));
            let credits = events.filter_map(|(_, event)| Some(event.entry()?.effect().balance));
            rows.waiting.insert(user, credits.sum());
            world.model.borrow().books.note_balance(user, &mut self.snapshot);
            if rows.wallets[&user].is_none() && ledger.wallets.contains_key(&user) {
                world.note("wallet created during a read");
                return Err(rejected(true));
            }
        }
        Ok(())
    }

    async fn lock_coupons(&self, wanted: &CouponReadSet, rows: &mut Rows) -> Result<(), Failure> {
        let (transaction, database) = (&self.transaction, &self.transaction.world.database);
        for id in &wanted.redemptions {
            if database.borrow().ledger.coupons.redemptions.contains_key(id) {
                transaction.lock(Lock::Redemption(*id)).await?;
                let row = database.borrow().ledger.coupons.redemptions[id].clone();
                rows.coupons.redemptions.insert(*id, row);
            }
        }
        for id in &wanted.by_id {
            if database.borrow().ledger.coupons.by_id.contains_key(id) {
                transaction.lock(Lock::Coupon(*id)).await?;
                rows.coupons.by_id.insert(*id, database.borrow().ledger.coupons.by_id[id].clone());
            }
        }
        Ok(())
    }

    async fn lock_held_coupons(
        &self,
        CouponReadSet { holders, .. }: &CouponReadSet,
        rows: &mut Rows,
    ) -> Result<(), Failure> {
        let (transaction, database) = (&self.transaction, &self.transaction.world.database);
        let held: Vec<_> = {
            let all = database.borrow();
            let unspent = all.ledger.coupons.by_id.values().filter(|it| it.due_at().is_some());
            unspent.filter(|it| holders.contains(&it.user)).map(|it| it.id).collect()
        };
        for id in held {
            transaction.lock(Lock::Coupon(id)).await?;
            let coupon = database.borrow().ledger.coupons.by_id[&id].clone();
            // The lock's last holder may have spent it.
            if coupon.due_at().is_some() {
                rows.coupons.held.entry(coupon.user).or_default().push(id);
                rows.coupons.by_id.insert(id, coupon);
            }
        }
        Ok(())
    }
}

async fn lock_writers(transaction: &Transaction, wanted: &ReadSet) -> Result<Writer, Failure> {
    for writer in &wanted.writers {
        transaction.lock(Lock::Writer(*writer)).await.map_err(Failure::harmless)?;
    }
    let mut for_requests = (0..Writer::FOR_REQUESTS).map(Writer);
    let free = || for_requests.find(|writer| transaction.try_lock(Lock::Writer(*writer)));
    let writer = wanted.writers.first().copied().or_else(free);
    writer.ok_or_else(|| Failure::Unavailable("every writer is in use".into()))
}

impl Ledger {
    pub fn read_unlocked(&self, wanted: &ReadSet, rows: &mut Rows) {
        let Self { all, coupons, .. } = self;
        rows.requests.extend(found(&wanted.keys, |key| all.requests.get(key)));
        rows.payments.extend(found(&wanted.payments, |payment| all.payments.get(payment)));
        rows.posted
            .0
            .extend(all.posted.0.iter().filter(|((log, _), _)| wanted.logs.contains(&log.host())));
        let last = |&envelope| Some((envelope, self.amendments.last(envelope)?));
        rows.amendments.extend(wanted.amended.iter().filter_map(last));
        let CouponReadSet { templates, sponsors, .. } = &wanted.coupons;
        rows.coupons.templates.extend(found(templates, |id| coupons.templates.get(id)));
        rows.coupons.sponsors.extend(found(sponsors, |id| coupons.sponsors.get(id)));
    }
}

fn found<'a, K: Clone + 'a, V: Clone + 'a>(
    keys: impl IntoIterator<Item = &'a K>,
    get: impl Fn(&K) -> Option<&'a V>,
) -> impl Iterator<Item = (K, V)> {
    keys.into_iter().filter_map(move |key| Some((key.clone(), get(key)?.clone())))
}
