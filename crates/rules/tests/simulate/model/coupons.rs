//! Where each coupon's value is: issued = unspent + spent + returned + forfeited.

use std::{collections::BTreeMap, ops::Range};

use hongbao_rules::{format::Entry, ledger::CouponAction};
use hongbao_types::{
    Amount, Checkout, Code, Coupon, Document, EntryKind, Id, Redemption, RedemptionRefund,
    RedemptionState, ShareId, Template, Time, UserId,
};

use super::{Verdict, books::code_of, rule};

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
    /// What went to the sponsor because it is single-use.
    forfeited: i64,
    is_held: bool,
    /// By a refund or by the end of a hold.
    was_freed: bool,
    /// The commit that issued it.
    commit: u64,
}

/// What is not yet refunded of a redemption.
struct Purchase {
    merchant: UserId,
    state: RedemptionState,
    lapses_at: Option<Time>,
    bill: i64,
    cash: i64,
    /// In the order spent.
    coupons: Vec<(ShareId, i64)>,
}

impl Issued {
    fn unspent(&self) -> i64 {
        self.claim.amount - self.spent - self.returned - self.forfeited
    }

    fn is_over(&self, now: Time) -> bool {
        let ends = [
            self.template.valid_secs.map(|secs| self.claim.at.plus_secs(secs)),
            self.template.valid_until,
        ];
        self.returned > 0 || ends.into_iter().flatten().any(|end| now >= end)
    }

    fn min_spend(&self) -> i64 {
        self.template.min_spend.map_or(0, Amount::signed)
    }

    fn has_room(&self, used: u32) -> bool {
        self.template.max_per_checkout.is_none_or(|most| used < most)
    }

    fn can_pay(&self, checkout: &Checkout, now: Time) -> bool {
        let Template { merchants, min_spend, .. } = &self.template;
        self.claim.user == checkout.user
            && self.unspent() > 0
            && !self.is_held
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

/// What a redemption that is not confirmed answers to a refund, or once it has ended to a confirm.
fn refusal_in(state: RedemptionState) -> Option<Code> {
    match state {
        RedemptionState::Confirmed => None,
        RedemptionState::Held => Some(Code::LimitReached),
        RedemptionState::Cancelled => Some(Code::Cancelled),
        RedemptionState::Expired => Some(Code::Expired),
    }
}

impl Coupons {
    pub fn issue(&mut self, claim: &Entry, template: Id, commit: u64) {
        let id = ShareId { log: claim.source.log_of(&claim.user), position: claim.position };
        let (claim, template) = (claim.clone(), self.templates[&template].clone());
        self.issued.insert(
            id,
            Issued {
                claim,
                template,
                spent: 0,
                returned: 0,
                forfeited: 0,
                is_held: false,
                was_freed: false,
                commit,
            },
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
            CouponAction::Confirm(_) | CouponAction::Cancel(..) => Err("it takes no key"),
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
            CouponAction::Template(it) => it.valid_until.is_some_and(|end| end <= now),
            CouponAction::Confirm(_) | CouponAction::Cancel(..) => false,
            CouponAction::Redeem(it) => {
                let seen =
                    |id| self.issued.get(id).filter(|own| !self.unseen.contains(&own.commit));
                let can_pay = |id| seen(id).is_some_and(|own| own.can_pay(it, now));
                let is_full = balance(it.merchant) + it.amount.signed() > Amount::MAX.signed();
                !it.coupons.iter().flatten().all(can_pay) || is_full && code == Code::LimitReached
            }
            CouponAction::Refund(of, asked) => {
                let Purchase { merchant, state, cash, coupons, .. } = &self.purchases[of];
                let left = cash + coupons.iter().map(|(_, paid)| paid).sum::<i64>();
                match (code, asked.amount.signed()) {
                    _ if *state != RedemptionState::Confirmed => Some(code) == refusal_in(*state),
                    (Code::LimitReached, amount) => amount > left,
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
        Redemption { id, paid, state, expires_at, .. }: Redemption,
        now: Time,
    ) -> Result<Vec<Movement>, &'static str> {
        let is_offered = |id| checkout.coupons.as_ref().is_none_or(|named| named.contains(&id));
        let (mut coupons, mut used) = (Vec::new(), BTreeMap::<_, u32>::new());
        let mut uncounted = checkout.amount.signed();
        for part in paid.coupons {
            let coupon = self.issued.get_mut(&part.id).ok_or("a coupon that was never issued")?;
            rule(is_offered(part.id) && coupon.can_pay(checkout, now), "a coupon was not good")?;
            uncounted -= coupon.min_spend();
            rule(uncounted >= 0, "the `min_spend`s add up to more than the bill")?;
            rule(coupon.unspent() >= part.amount.signed(), "a coupon was spent twice")?;
            let used = used.entry(coupon.claim.coupon).or_default();
            rule(coupon.has_room(*used), "beyond `max_per_checkout`")?;
            (*used, coupon.is_held) = (*used + 1, true);
            coupons.push((part.id, part.amount.signed()));
        }
        let (covered, cash) =
            (coupons.iter().map(|(_, paid)| paid).sum::<i64>(), paid.due.signed());
        let adds_up =
            [covered, covered + cash] == [paid.covered, checkout.amount].map(Amount::signed);
        rule(adds_up, "a checkout does not add up")?;
        // A coupon that is new or freed may come too late for a checkout that names no coupon.
        let is_overlooked = |(id, coupon): (&ShareId, &Issued)| {
            let fits = coupon.min_spend() <= uncounted
                && coupon.has_room(used.get(&coupon.claim.coupon).copied().unwrap_or(0));
            let is_seen = !coupon.was_freed && !self.unseen.contains(&coupon.commit);
            is_offered(*id) && coupon.can_pay(checkout, now) && fits && is_seen
        };
        rule(cash == 0 || !self.issued.iter().any(is_overlooked), "a good coupon was left")?;
        let lapses_at = checkout.hold_secs.map(|secs| now.plus_secs(secs));
        let due = lapses_at.map_or(RedemptionState::Confirmed, |_| RedemptionState::Held);
        rule((state, expires_at) == (due, lapses_at), "not the hold that was asked for")?;
        let (merchant, bill) = (checkout.merchant, checkout.amount.signed());
        self.purchases.insert(id, Purchase { merchant, state, lapses_at, bill, cash, coupons });
        Ok(if lapses_at.is_some() { Vec::new() } else { self.pay(id) })
    }

    fn pay(&mut self, id: Id) -> Vec<Movement> {
        let purchase = self.purchases.get_mut(&id).expect("it was made");
        purchase.state = RedemptionState::Confirmed;
        let (mut sums, mut returns) = ([0; 2], Vec::new());
        for (id, amount) in &purchase.coupons {
            let coupon = self.issued.get_mut(id).expect("it was good");
            (coupon.spent, coupon.is_held) = (coupon.spent + amount, false);
            coupon.was_freed |= purchase.lapses_at.is_some();
            sums[usize::from(coupon.claim.external)] += amount;
            let rest = coupon.unspent();
            assert!(rest >= 0, "{id} lost its value while it was held");
            if coupon.template.single_use == Some(true) && rest > 0 {
                coupon.forfeited += rest;
                let sponsor = self.sponsors[&coupon.claim.source];
                returns.push((EntryKind::CouponExpiry, sponsor, rest, coupon.claim.external));
            }
        }
        [by_funding(EntryKind::Redemption, purchase.merchant, sums), returns].concat()
    }

    fn release(&mut self, id: Id, state: RedemptionState) {
        let purchase = self.purchases.get_mut(&id).expect("it was made");
        purchase.state = state;
        for (id, _) in &purchase.coupons {
            let coupon = self.issued.get_mut(id).expect("it was good");
            (coupon.is_held, coupon.was_freed) = (false, true);
        }
    }

    fn is_overdue(&self, id: Id, now: Time) -> bool {
        let Purchase { state, lapses_at, .. } = self.purchases[&id];
        state == RedemptionState::Held && lapses_at <= Some(now)
    }

    pub fn swept(&mut self, hold: &Redemption, now: Time) -> Verdict {
        rule(self.is_overdue(hold.id, now), "the sweep ended what was not an overdue hold")?;
        self.release(hold.id, RedemptionState::Expired);
        rule(hold.state == RedemptionState::Expired, "a hold did not lapse")
    }

    pub fn has_ended(&self, template: Id, now: Time) -> bool {
        self.templates[&template].valid_until.is_some_and(|end| end <= now)
    }

    pub fn merchant_of(&self, id: Id) -> UserId {
        self.purchases[&id].merchant
    }

    /// The entries that a confirm or a cancel must have made.
    pub fn end_hold(
        &mut self,
        id: Id,
        action: &CouponAction,
        answer: &Document,
        merchant_has: i64,
        now: Time,
    ) -> Result<Vec<Movement>, &'static str> {
        if self.is_overdue(id, now) {
            self.release(id, RedemptionState::Expired);
        }
        let (code, Purchase { state, bill, .. }) = (code_of(answer), &self.purchases[&id]);
        let is_full =
            merchant_has + bill > Amount::MAX.signed() && code == Some(Code::LimitReached);
        let mut movements = Vec::new();
        match (action, state) {
            (CouponAction::Confirm(_), RedemptionState::Held) if !is_full => {
                movements = self.pay(id)
            }
            (
                CouponAction::Cancel(_, None | Some(RedemptionState::Held)),
                RedemptionState::Held,
            ) => {
                self.release(id, RedemptionState::Cancelled);
            }
            _ => {}
        }
        let state = self.purchases[&id].state;
        let refusal = refusal_in(state).filter(|_| matches!(action, CouponAction::Confirm(_)));
        let shown = serde_json::from_slice(&answer.body).ok().map(|it: Redemption| it.state);
        let is_true = code == refusal && (code.is_some() || shown == Some(state));
        rule(is_true, "not what became of the hold").map(|()| movements)
    }

    fn refund(
        &mut self,
        of: Id,
        amount: i64,
        refund: RedemptionRefund,
        now: Time,
    ) -> Result<Vec<Movement>, &'static str> {
        let purchase = self.purchases.get_mut(&of).ok_or("a refund of nothing")?;
        rule(purchase.state == RedemptionState::Confirmed, "a refund of what was never paid")?;
        let (mut sums, mut returns, is_whole) = ([0; 2], Vec::new(), amount == purchase.bill);
        for part in refund.coupons {
            let paid = purchase.coupons.iter_mut().find(|(id, _)| *id == part.id);
            let (amount, (_, left)) =
                (part.amount.signed(), paid.ok_or("a coupon that never paid")?);
            *left -= amount;
            rule(*left >= 0, "a coupon got back more than it paid")?;
            let coupon = self.issued.get_mut(&part.id).expect("it paid");
            (coupon.spent, coupon.was_freed) = (coupon.spent - amount, true);
            sums[usize::from(coupon.claim.external)] -= amount;
            let is_forfeited = coupon.template.single_use == Some(true) && !is_whole;
            if is_forfeited || coupon.is_over(now) {
                *if is_forfeited { &mut coupon.forfeited } else { &mut coupon.returned } += amount;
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
        rule(!coupon.is_held, "a held coupon was swept")?;
        let due = (self.sponsors[&coupon.claim.source], coupon.unspent(), coupon.claim.external);
        coupon.returned += entry.amount;
        rule((entry.user, entry.amount, entry.external) == due, "not what the sponsor is owed")
    }

    pub fn check_end(&self, stored: &BTreeMap<ShareId, Coupon>) {
        assert!(stored.keys().eq(self.issued.keys()), "not the coupons that were won");
        for (row, coupon) in stored.values().zip(self.issued.values()) {
            let amounts =
                [row.amount, row.remaining, row.returned, row.forfeited].map(Amount::signed);
            let Issued { spent, returned, forfeited, .. } = *coupon;
            assert_eq!(amounts, [spent + returned + forfeited, 0, returned, forfeited], "{row:?}");
            assert!(!coupon.is_held && row.held_by.is_none(), "still held: {row:?}");
        }
    }
}
