//! The commit of a ledger transaction, which the model judges before it is written.

use hongbao_rules::{
    format::Event,
    ledger::{Accepted, Decided, LedgerRequest, Postings, StoredRequest},
    workflows::{Decision, Failure},
};
use hongbao_types::{EntryKind, MoneyKind, Problem, Time, UserId};

use super::{Ledger, Open, in_lock_order, locks::Lock, rejected};
use crate::world::World;

/// A ledger transaction's postings, with what the model needs to judge them.
pub struct Commit {
    pub open: Open,
    pub postings: Postings,
    /// Empty for settlement, expiry and the end of amendments.
    pub requests: Vec<LedgerRequest>,
    pub decided: Vec<Decided>,
    pub is_settlement: bool,
    pub now: Time,
}

impl Commit {
    pub async fn run(self, world: &World) -> Result<Decision, Failure> {
        self.lock_new_wallets(world).await?;
        let ledger = &mut world.database.borrow_mut().ledger;
        if self.postings.requests.iter().any(|request| ledger.has_key_or_payment(request)) {
            world.note("key or payment stored first");
            return Err(rejected(true));
        }
        ledger.amendments.check(&self.postings, world)?;
        self.check_locks(ledger);
        self.note_races(ledger, world);

        let Self { open, postings, requests, decided, is_settlement, now } = self;
        let model = &mut *world.model.borrow_mut();
        model.finished(&postings.finished_amendments, world.now());
        model.announced(&postings.events);
        let books = &mut model.books;
        if is_settlement {
            books.settled(&postings.events);
        } else if !postings.finished_amendments.is_empty() {
            books.finished(&postings, now);
            for entry in postings.entries() {
                let names = ["wallet top-up given back", "outside top-up given back"];
                world.note(names[usize::from(entry.external)]);
            }
        } else if requests.is_empty() {
            books.expired(&postings, now);
            postings.coupons.redemptions.values().for_each(|_| world.note("coupon hold swept"));
            postings.entries().for_each(|_| world.note("coupon expiry"));
        } else {
            books.decided(&requests, &decided, &postings.events, &open.snapshot, now);
            note_outcomes(&postings, &decided, world);
        }
        books.check_money(&postings);
        note_finishes_and_money(&postings, world);
        books.published(&postings.events);
        ledger.publish(&postings);
        ledger.write(postings.clone(), now);
        books.check_wallets(ledger, "a commit");
        Ok((postings, decided))
    }

    /// An insert waits for another insert of the same row, and fails if that one commits.
    async fn lock_new_wallets(&self, world: &World) -> Result<(), Failure> {
        let transaction = &self.open.transaction;
        for user in in_lock_order(self.postings.wallets.keys()) {
            if !transaction.holds(Lock::Wallet(user)) {
                transaction.lock(Lock::Wallet(user)).await?;
                if world.database.borrow().ledger.wallets.contains_key(&user) {
                    world.note("wallet created first");
                    return Err(rejected(true));
                }
            }
        }
        Ok(())
    }

    /// MySQL would overwrite such a row in silence.
    fn check_locks(&self, Ledger { coupons: stored, .. }: &Ledger) {
        let written = &self.postings.coupons;
        let coupons = written.by_id.keys().filter(|id| stored.by_id.contains_key(id));
        let redemptions =
            written.redemptions.keys().filter(|id| stored.redemptions.contains_key(id));
        let mut locks =
            coupons.map(|id| Lock::Coupon(*id)).chain(redemptions.map(|id| Lock::Redemption(*id)));
        assert!(locks.all(|lock| self.open.transaction.holds(lock)), "a write without its lock");
    }

    fn note_races(&self, ledger: &Ledger, world: &World) {
        let Self { open, postings, .. } = self;
        if self.is_settlement && postings.events.is_empty() {
            world.note("settlement repeated");
        }
        let makes_ids = postings.requests.iter().any(|request| request.id.is_some());
        if makes_ids && ledger.last_with_ids > postings.counters.version {
            world.note("overlapping writers");
        }
        for (user, change) in postings.wallets.iter().filter(|(_, change)| change.balance < 0) {
            if ledger.wallets.get(user).map_or(0, |row| row.balance) + change.balance < 0 {
                world.note("debit paid from the inbox");
            }
            if ledger.folded(*user) > open.folded[user] {
                world.note("fold during a debit");
            }
            if world.model.borrow().books.gained_since(*user, &open.snapshot) > 0 {
                world.note("credit during a debit");
            }
        }
    }
}

impl Ledger {
    pub fn folded(&self, user: UserId) -> usize {
        self.entries.range((user, 0)..=(user, u64::MAX)).count()
    }

    fn has_key_or_payment(&self, StoredRequest { key, payment_id, .. }: &StoredRequest) -> bool {
        self.all.requests.contains_key(key)
            || payment_id.as_ref().is_some_and(|payment| self.all.payments.contains_key(payment))
    }

    /// Writes the feed and the inbox, and then takes the events' numbers from the counters.
    fn publish(&mut self, postings: &Postings) {
        let (taken, counters) = (postings.counters, &mut self.all.counters);
        for block in postings.feed_blocks() {
            self.feed.push((taken.batch, block));
        }
        for row in postings.inbox_rows() {
            assert!(self.inbox.insert(row.key(), row).is_none(), "two inbox rows have one key");
        }
        let earlier = self.first_events.insert(taken.batch, counters.events + 1);
        assert!(earlier.is_none(), "two commits have the batch number {}", taken.batch);
        counters.version += 1;
        counters.events += postings.events.len() as u64;
        counters.batch = counters.batch.max(taken.batch);
        counters.serial = counters.serial.max(taken.serial);
        counters.campaign_serial = counters.campaign_serial.max(taken.campaign_serial);
        counters.deposited += postings.deposited;
    }

    fn write(&mut self, postings: Postings, now: Time) {
        self.amendments.write(&postings);
        for row in &postings.posted {
            self.all.posted.0.retain(|(log, _), _| log.host() != row.log);
            self.all.posted.add_row(row).expect("a row can be read back");
        }
        for (user, change) in postings.wallets {
            self.wallets.entry(user).or_default().add(change);
        }
        self.coupons.templates.extend(postings.coupons.templates);
        self.coupons.sponsors.extend(postings.coupons.sponsors);
        self.coupons.by_id.extend(postings.coupons.by_id);
        self.coupons.redemptions.extend(postings.coupons.redemptions);
        for request in postings.requests {
            assert!(!self.has_key_or_payment(&request), "one batch used a key or a payment twice");
            if let Some(id) = request.id {
                let is_amendment = request.answer.status == Accepted::STATUS;
                assert!(self.ids.insert(id) || is_amendment, "two requests made the id {id}");
                assert!(self.all.counters.has_issued(id), "the counters are behind {id}");
                self.last_with_ids = self.all.counters.version;
                let funded = |payment| (payment, (id, request.placement));
                self.all.payments.extend(request.payment_id.clone().map(funded));
            }
            self.all.requests.insert(request.key.clone(), request);
        }
        if !postings.placement.is_empty() {
            self.placements.insert(postings.counters.batch, (now, postings.placement));
        }
    }
}

fn note_outcomes(postings: &Postings, decided: &[Decided], world: &World) {
    for entry in postings.entries() {
        match entry.kind {
            EntryKind::Redemption => world.note("redemption"),
            EntryKind::CouponExpiry => world.note("sponsor paid at a till"),
            _ => {}
        }
    }
    for Decided { answer, .. } in decided {
        if let Ok(problem) = serde_json::from_slice::<Problem>(&answer.body) {
            world.note(problem.code.name());
        }
    }
}

fn note_finishes_and_money(postings: &Postings, world: &World) {
    for event in &postings.events {
        world.note(match event {
            Event::Finished(it) if it.finish.luckiest.is_none() => "finish with no luckiest",
            Event::Finished(it) if it.envelope.parts() > 1 => "finish of a campaign",
            Event::Finished(_) => "finish of an envelope",
            Event::Entry(it) if postings.money_of(it) == MoneyKind::Coupons => match it.kind {
                EntryKind::Send if it.is_top_up() => "coupons topped up",
                EntryKind::Refund if it.is_given_back() => "top-up of coupons given back",
                EntryKind::Refund => "coupons refunded",
                _ => continue,
            },
            _ => continue,
        });
    }
}
