//! Where each coupon's value is: issued = unspent + spent + returned.

use std::{collections::BTreeMap, ops::Range};

use hongbao_rules::{format::Entry, ledger::CouponAction};
use hongbao_types::{
    Amount, Checkout, Code, Coupon, Document, EntryKind, Id, Redemption, RedemptionRefund, ShareId,
    Template, Time, UserId,
};

use super::{Verdict, rule};

/// What an entry must say: its kind, user and amount, and whether it is external.
pub type Movement = (EntryKind, UserId, i64, bool);

#[derive(Default)]
pub struct Coupons {
    /// Who paid, by envelope.
    pub sponsors: BTreeMap<Id, UserId>,
    /// The commits that came after the transaction being judged began to read.
    pub unseen: Range<u64>,
    templates: BTreeMap<Id, Template>,
    issued: BTreeMap<ShareId, Issued>,
    purchases: BTreeMap<Id, Purchase>,
}

struct Issued {
    claim: Entry,
    template: Template,
    spent: i64,
    returned: i64,
    was_refunded: bool,
    /// The commit that issued it.
    commit: u64,
}

/// What is not yet refunded of a redemption.
struct Purchase {
    merchant: UserId,
    cash: i64,
    coupons: BTreeMap<ShareId, i64>,
}

impl Issued {
    fn unspent(&self) -> i64 {
        self.claim.amount - self.spent - self.returned
    }

    fn is_over(&self, now: Time) -> bool {
        self.returned > 0 || now >= self.claim.at.plus_secs(self.template.valid_secs)
    }

    fn min_spend(&self) -> i64 {
        self.template.min_spend.map_or(0, Amount::signed)
    }

    fn can_pay(&self, checkout: &Checkout, now: Time) -> bool {
        let Template { merchants, min_spend, .. } = &self.template;
        self.claim.user == checkout.user
            && self.unspent() > 0
            && !self.is_over(now)
            && merchants.as_ref().is_none_or(|all| all.contains(&checkout.merchant))
            && Some(checkout.amount) >= *min_spend
    }
}

/// One entry for the built-in value, and one for the external.
fn by_funding(kind: EntryKind, user: UserId, sums: [i64; 2]) -> Vec<Movement> {
    let sums = sums.into_iter().zip([false, true]).filter(|(sum, _)| *sum != 0);
    sums.map(|(sum, external)| (kind, user, sum, external)).collect()
}

impl Coupons {
    pub fn issue(&mut self, claim: &Entry, template: Id, commit: u64) {
        let id = ShareId { log: claim.source.log_of(&claim.user), position: claim.position };
        let (claim, template) = (claim.clone(), self.templates[&template].clone());
        self.issued.insert(
            id,
            Issued { claim, template, spent: 0, returned: 0, was_refunded: false, commit },
        );
    }

    /// The entries that an accepted request must have made.
    pub fn accepted(
        &mut self,
        action: &CouponAction,
        Document { body, .. }: &Document,
        now: Time,
    ) -> Result<Vec<Movement>, &'static str> {
        match action {
            CouponAction::Template(template) => {
                self.templates.insert(crate::callers::id_in(body), template.clone());
                Ok(Vec::new())
            }
            CouponAction::Redeem(checkout) => {
                self.redeem(checkout, serde_json::from_slice(body).expect("a redemption"), now)
            }
            CouponAction::Refund(of, asked) => {
                let refund = serde_json::from_slice(body).expect("a refund");
                self.refund(*of, asked.amount.signed(), refund, now)
            }
        }
    }

    pub fn refused(
        &self,
        action: &CouponAction,
        code: Code,
        now: Time,
        balance: impl Fn(UserId) -> i64,
    ) -> Verdict {
        let is_called_for = match action {
            CouponAction::Template(_) => false,
            CouponAction::Redeem(it) => {
                let seen =
                    |id| self.issued.get(id).filter(|own| !self.unseen.contains(&own.commit));
                let can_pay = |id| seen(id).is_some_and(|own| own.can_pay(it, now));
                let is_full = balance(it.merchant) + it.amount.signed() > Amount::MAX.signed();
                !it.coupons.iter().flatten().all(can_pay) || is_full && code == Code::LimitReached
            }
            CouponAction::Refund(of, asked) => {
                let Purchase { merchant, cash, coupons } = &self.purchases[of];
                match (code, asked.amount.signed()) {
                    (Code::LimitReached, amount) => amount > cash + coupons.values().sum::<i64>(),
                    (Code::InsufficientFunds, amount) => amount > balance(*merchant),
                    _ => false,
                }
            }
        };
        rule(is_called_for, "refused for no reason")
    }

    fn redeem(
        &mut self,
        checkout: &Checkout,
        Redemption { id, paid, .. }: Redemption,
        now: Time,
    ) -> Result<Vec<Movement>, &'static str> {
        let is_offered = |id| checkout.coupons.as_ref().is_none_or(|named| named.contains(&id));
        let (mut sums, mut coupons) = ([0; 2], BTreeMap::new());
        let mut uncounted = checkout.amount.signed();
        for part in paid.coupons {
            let coupon = self.issued.get_mut(&part.id).ok_or("a coupon that was never issued")?;
            rule(is_offered(part.id) && coupon.can_pay(checkout, now), "a coupon was not good")?;
            uncounted -= coupon.min_spend();
            rule(uncounted >= 0, "the `min_spend`s add up to more than the bill")?;
            coupon.spent += part.amount.signed();
            rule(coupon.unspent() >= 0, "a coupon was spent twice")?;
            sums[usize::from(coupon.claim.external)] += part.amount.signed();
            coupons.insert(part.id, part.amount.signed());
        }
        let (covered, cash) = (sums[0] + sums[1], paid.due.signed());
        let adds_up =
            [covered, covered + cash] == [paid.covered, checkout.amount].map(Amount::signed);
        rule(adds_up, "a checkout does not add up")?;
        // A refund or a new coupon may come too late for a checkout that names no coupon.
        let is_overlooked = |(id, coupon): (&ShareId, &Issued)| {
            let fits = coupon.min_spend() <= uncounted;
            let is_seen = !coupon.was_refunded && !self.unseen.contains(&coupon.commit);
            is_offered(*id) && coupon.can_pay(checkout, now) && fits && is_seen
        };
        rule(cash == 0 || !self.issued.iter().any(is_overlooked), "a good coupon was left")?;
        self.purchases.insert(id, Purchase { merchant: checkout.merchant, cash, coupons });
        Ok(by_funding(EntryKind::Redemption, checkout.merchant, sums))
    }

    fn refund(
        &mut self,
        of: Id,
        amount: i64,
        refund: RedemptionRefund,
        now: Time,
    ) -> Result<Vec<Movement>, &'static str> {
        let purchase = self.purchases.get_mut(&of).ok_or("a refund of nothing")?;
        let (mut sums, mut returns) = ([0; 2], Vec::new());
        for part in refund.coupons {
            let (amount, left) =
                (part.amount.signed(), purchase.coupons.entry(part.id).or_default());
            *left -= amount;
            rule(*left >= 0, "a coupon got back more than it paid")?;
            let coupon = self.issued.get_mut(&part.id).expect("it paid");
            (coupon.spent, coupon.was_refunded) = (coupon.spent - amount, true);
            sums[usize::from(coupon.claim.external)] -= amount;
            if coupon.is_over(now) {
                coupon.returned += amount;
                let sponsor = self.sponsors[&coupon.claim.source];
                returns.push((EntryKind::CouponExpiry, sponsor, amount, coupon.claim.external));
            }
        }
        purchase.cash -= refund.cash.signed();
        rule(purchase.cash >= 0, "more cash went back than was due")?;
        rule(refund.cash.signed() - sums[0] - sums[1] == amount, "a refund does not add up")?;
        Ok([by_funding(EntryKind::RedemptionRefund, purchase.merchant, sums), returns].concat())
    }

    pub fn expired(&mut self, entry: &Entry, now: Time) -> Verdict {
        let coupon = entry.coupon_id().and_then(|id| self.issued.get_mut(&id));
        let coupon = coupon.ok_or("the expiry of no coupon")?;
        rule(coupon.is_over(now), "a coupon expired early")?;
        let due = (self.sponsors[&coupon.claim.source], coupon.unspent(), coupon.claim.external);
        coupon.returned += entry.amount;
        rule((entry.user, entry.amount, entry.external) == due, "not what the sponsor is owed")
    }

    pub fn check_end(&self, stored: &BTreeMap<ShareId, Coupon>) {
        assert!(stored.keys().eq(self.issued.keys()), "not the coupons that were won");
        for (row, coupon) in stored.values().zip(self.issued.values()) {
            let amounts = [row.amount, row.remaining, row.returned].map(Amount::signed);
            assert_eq!(amounts, [coupon.spent + coupon.returned, 0, coupon.returned], "{row:?}");
        }
    }
}
