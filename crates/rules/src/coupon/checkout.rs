//! Redemptions and their refunds. Each checks everything first, and only then moves anything.

use ahash::AHashMap;
use hongbao_types::{
    Amount, Checkout, Code, Coupon, CouponPart, Document, EntryKind, Id, Quote, Redemption,
    RedemptionRefund, RedemptionState, Refusal, ShareId, Time, Transfer,
};

use super::{give_back, hold::check_confirmed};
use crate::{
    format::Entry,
    ledger::batch::{LedgerBatch, Outcome},
};

/// A request's size is known only once its coupons are read. These bound the SQL of one batch.
const BATCH_COUPONS_MAX: usize = 25_600;
const BATCH_EVENTS_MAX: usize = 4_096;

impl LedgerBatch<'_> {
    pub(crate) fn redeem(&mut self, checkout: &Checkout, is_dry_run: bool) -> Outcome {
        self.check_batch_size()?;
        let paid = self.quote(checkout)?;
        self.check_rows(paid.coupons.iter().filter(|part| part.unused.is_some()))?;
        self.check_merchant(&paid)?;
        if is_dry_run {
            return Err(Document::ok(&paid));
        }

        let (id, at) = (self.next_ledger_id(), self.policy.now);
        let expires_at = checkout.hold_secs.map(|secs| at.plus_secs(secs));
        let state = expires_at.map_or(RedemptionState::Confirmed, |_| RedemptionState::Held);
        let (refunded, reference) = (Amount::ZERO, checkout.reference.clone());
        let redemption = Redemption { id, state, paid, refunded, reference, at, expires_at };
        if state == RedemptionState::Held {
            for part in &redemption.paid.coupons {
                self.change(part.id, |coupon| coupon.held_by = Some(id));
            }
        } else {
            self.pay(&redemption);
        }
        let answer = Document::created(&redemption);
        self.postings.coupons.redemptions.insert(id, redemption);
        Ok((id, answer))
    }

    /// Moves the coupons' value to the merchant, and the rest of each single-use one to its sponsor.
    pub(super) fn pay(&mut self, Redemption { id, paid, reference, .. }: &Redemption) {
        let entry = Entry::new(EntryKind::Redemption, *id, paid.merchant, 0, self.policy.now);
        let entry = Entry { reference: reference.clone(), ..entry };
        self.post_by_funding(&entry, self.by_funding(&paid.coupons).map(Amount::signed));
        for (number, part) in (1..).zip(&paid.coupons) {
            let unused = part.unused.unwrap_or_default();
            self.change(part.id, |coupon| {
                coupon.remaining = coupon.remaining - part.amount - unused;
                (coupon.forfeited, coupon.held_by) = (coupon.forfeited + unused, None);
            });
            if unused > Amount::ZERO {
                self.pay_sponsor(part.id, *id, number, unused);
            }
        }
    }

    pub(crate) fn refund(&mut self, of: Id, refund: &Transfer) -> Outcome {
        self.check_batch_size()?;
        self.rows.retention.check_unsealed(of)?;
        let mut redemption = self.redemption(of)?;
        check_confirmed(&redemption)?;
        let (amount, merchant, now) = (refund.amount, redemption.paid.merchant, self.policy.now);
        let coupons = split_refund(&redemption, amount).ok_or_else(|| {
            let left = redemption.paid.amount - redemption.refunded;
            Code::LimitReached.because(format!("amount: only {left} is left to refund"))
        })?;
        self.check_rows(&coupons)?;
        let [built_in, external] = self.by_funding(&coupons);
        self.check_funds(&merchant, built_in)
            .map_err(|short| short.code.because(format!("merchant: {}", short.detail)))?;

        let id = self.next_ledger_id();
        let entry = Entry::new(EntryKind::RedemptionRefund, id, merchant, 0, now);
        let entry = Entry { reference: refund.reference.clone(), ..entry };
        self.post_by_funding(&entry, [-built_in.signed(), -external.signed()]);
        let mut expired = Amount::ZERO;
        for (number, part) in (1..).zip(&coupons) {
            let is_expired = is_expired(&self.rows.coupons.by_id[&part.id], now);
            let is_forfeited = part.unused.is_some() && amount < redemption.paid.amount;
            self.change(part.id, |coupon| {
                let value = match (is_forfeited, is_expired) {
                    (true, _) => &mut coupon.forfeited,
                    (_, true) => &mut coupon.returned,
                    _ => &mut coupon.remaining,
                };
                *value = *value + part.amount;
            });
            if is_forfeited || is_expired {
                self.pay_sponsor(part.id, id, number, part.amount);
                expired = expired + part.amount;
            }
        }

        redemption.refunded = redemption.refunded + amount;
        self.postings.coupons.store(redemption, &mut self.rows.coupons);
        let coupons = coupons.into_iter().map(|part| CouponPart { unused: None, ..part }).collect();
        let cash = amount - built_in - external;
        let answer = RedemptionRefund { id, redemption: of, amount, cash, coupons, expired };
        Ok((id, Document::created(&answer)))
    }

    pub(super) fn redemption(&self, id: Id) -> Result<Redemption, Refusal> {
        let found = self.rows.coupons.redemptions.get(&id);
        found.cloned().ok_or(Code::NotFound.because("no redemption has this id"))
    }

    /// Checks that these coupons and their sponsors were found.
    pub(super) fn check_rows<'p>(
        &self,
        parts: impl IntoIterator<Item = &'p CouponPart>,
    ) -> Result<(), Refusal> {
        let rows = &self.rows.coupons;
        let has_rows =
            |id: ShareId| rows.by_id.contains_key(&id) && rows.sponsors.contains_key(&id.log.id());
        parts
            .into_iter()
            .all(|part| has_rows(part.id))
            .then_some(())
            .ok_or_else(Coupon::row_missing)
    }

    pub(super) fn check_merchant(&self, paid: &Quote) -> Result<(), Refusal> {
        let [built_in, _] = self.by_funding(&paid.coupons);
        match self.balance(&paid.merchant) + built_in.signed() > Amount::MAX.signed() {
            true => Err(Code::LimitReached.because("merchant: the balance would pass 10^15")),
            false => Ok(()),
        }
    }

    /// `number` is the coupon's place, from 1, among those of the redemption or refund `source`.
    fn pay_sponsor(&mut self, coupon: ShareId, source: Id, number: u32, amount: Amount) {
        let sponsor = &self.rows.coupons.sponsors[&coupon.log.id()];
        self.post(give_back(sponsor, source, number, amount, self.policy.now));
    }

    pub(super) fn check_batch_size(&self) -> Result<(), Refusal> {
        let is_full = self.postings.coupons.by_id.len() >= BATCH_COUPONS_MAX
            || self.postings.events.len() >= BATCH_EVENTS_MAX;
        if is_full { Err(Code::Busy.into()) } else { Ok(()) }
    }

    fn quote(&mut self, checkout: &Checkout) -> Result<Quote, Refusal> {
        let Checkout { user, merchant, amount, .. } = *checkout;
        if let Some(named) = &checkout.coupons {
            self.check_named(named, checkout)?;
        }
        let rows = &self.rows.coupons;
        let ids = checkout.coupons.as_ref().or(rows.held.get(&user)).map_or(&[][..], Vec::as_slice);
        let offered = || ids.iter().map(|id| &rows.by_id[id]);
        let mut usable: Vec<_> =
            offered().filter(|it| self.why_unusable(it, checkout).is_none()).collect();
        usable.sort_unstable_by_key(|coupon| coupon.rank());

        // Each part of the bill counts towards the `min_spend` of only one coupon.
        let (mut due, mut uncounted, mut coupons) = (amount, amount, Vec::new());
        let mut used = AHashMap::<Id, u32>::new();
        for coupon in usable {
            let (id, amount) = (coupon.id, coupon.remaining.min(due));
            if amount == Amount::ZERO {
                break;
            }
            let template = &rows.templates[&coupon.template];
            let min_spend = template.min_spend.unwrap_or_default();
            let limit = template
                .max_per_checkout
                .map(|most| (most, used.entry(coupon.template).or_default()));
            let fault = match limit {
                Some((most, used)) if *used >= most => {
                    format!("is beyond its template's `max_per_checkout` of {most}")
                }
                _ if min_spend > uncounted => format!(
                    "has a `min_spend` of {min_spend}, and those of the other coupons leave \
                     {uncounted} of the `amount`"
                ),
                limit => {
                    limit.into_iter().for_each(|(_, used)| *used += 1);
                    let unused = template.is_single_use().then(|| coupon.remaining - amount);
                    coupons.push(CouponPart { id, amount, unused });
                    (due, uncounted) = (due - amount, uncounted - min_spend);
                    continue;
                }
            };
            if checkout.coupons.is_some() {
                return Err(Refusal::invalid(format!("coupons: {id} {fault}")));
            }
        }
        // Earlier requests of this batch took some of the coupons that were read, and the user may
        // hold others that were not read. A retry reads them.
        let may_hold_more = ids.len() == Checkout::COUPONS_MAX
            && due > Amount::ZERO
            && offered().any(|coupon| coupon.due_at().is_none());
        if may_hold_more {
            return Err(Code::Busy.into());
        }
        Ok(Quote { user, merchant, amount, covered: amount - due, due, coupons })
    }

    /// A missing coupon is `invalid_request`, which is never stored under the key. So the request
    /// can be decided again once the coupon is posted.
    fn check_named(&mut self, named: &[ShareId], checkout: &Checkout) -> Result<(), Refusal> {
        let rows = &self.rows.coupons;
        let missing: Vec<_> = named.iter().filter(|id| !rows.by_id.contains_key(id)).collect();
        if let Some(&&first) = missing.first() {
            let impossible = missing.iter().find(|id| rows.unposted(***id).is_none());
            if impossible.is_none() {
                self.unposted = missing.iter().filter_map(|id| rows.unposted(**id)).collect();
            }
            return Err(Coupon::unknown(impossible.map_or(first, |id| **id)));
        }
        let refusal = |id: &ShareId| {
            let (code, cause) = self.why_unusable(&rows.by_id[id], checkout)?;
            Some(code.because(format!("coupons: {id} {cause}")))
        };
        named.iter().find_map(refusal).map_or(Ok(()), Err)
    }

    /// Why a coupon cannot pay for this checkout.
    fn why_unusable(&self, coupon: &Coupon, checkout: &Checkout) -> Option<(Code, &'static str)> {
        let invalid = |cause| Some((Code::InvalidRequest, cause));
        if coupon.user != checkout.user {
            return invalid("belongs to another `user`");
        }
        let template = self.rows.coupons.templates.get(&coupon.template);
        let accepts = |merchants: &Vec<_>| merchants.contains(&checkout.merchant);
        let Some(template) = template.filter(|it| it.merchants.as_ref().is_none_or(accepts)) else {
            return invalid("is not good at this `merchant`");
        };
        if template.min_spend.is_some_and(|min_spend| checkout.amount < min_spend) {
            return invalid("needs an `amount` of at least its template's `min_spend`");
        }
        if coupon.held_by.is_some() {
            return Some((Code::LimitReached, "is held by another checkout"));
        }
        if is_expired(coupon, self.policy.now) {
            return Some((Code::Expired, "has expired"));
        }
        (coupon.remaining == Amount::ZERO).then_some((Code::LimitReached, "is already spent"))
    }

    /// The value that built-in wallets funded, and the value that is external.
    fn by_funding(&self, parts: &[CouponPart]) -> [Amount; 2] {
        [false, true].map(|external| {
            let is_such =
                |part: &&CouponPart| self.rows.coupons.by_id[&part.id].external == external;
            parts.iter().filter(is_such).map(|part| part.amount).sum()
        })
    }

    fn post_by_funding(&mut self, entry: &Entry, amounts: [i64; 2]) {
        for (external, amount) in [false, true].into_iter().zip(amounts) {
            if amount != 0 {
                self.post(Entry { amount, external, attempt: external.into(), ..entry.clone() });
            }
        }
    }

    fn change(&mut self, id: ShareId, change: impl FnOnce(&mut Coupon)) {
        let coupon = self.rows.coupons.by_id.get_mut(&id).expect("it was checked first");
        change(coupon);
        self.postings.coupons.write(coupon.clone());
    }
}

/// A coupon that went back to its sponsor is expired, even for a daemon with a slow clock.
fn is_expired(coupon: &Coupon, now: Time) -> bool {
    now >= coupon.expires_at || coupon.returned > Amount::ZERO
}

/// What each coupon gets back of a further refund, or `None` if that is more than is left.
///
/// Coupons and cash go back in the proportion in which they paid, and the coupon that paid last
/// goes first. Rounding applies to the running total, so any series of refunds ends exactly.
fn split_refund(redemption: &Redemption, amount: Amount) -> Option<Vec<CouponPart>> {
    let Quote { amount: whole, covered, ref coupons, .. } = redemption.paid;
    (whole - redemption.refunded).checked_sub(amount)?;
    let share_of = |total: Amount| Amount::of(covered.times(total.units()) / whole.times(1));
    let mut undone = share_of(redemption.refunded);
    let mut owed = share_of(redemption.refunded + amount) - undone;
    let parts = coupons.iter().rev().filter_map(|paid| {
        let earlier = undone.min(paid.amount);
        let amount = owed.min(paid.amount - earlier);
        (undone, owed) = (undone - earlier, owed - amount);
        (amount > Amount::ZERO).then_some(CouponPart { amount, ..*paid })
    });
    Some(parts.collect())
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng, rngs::StdRng};

    use super::*;

    #[test]
    fn any_series_of_refunds_gives_each_coupon_and_the_cash_back_exactly() {
        let (rng, user) = (&mut StdRng::seed_from_u64(1), "u".parse().unwrap());
        let id = Id::campaign(Time(0), 0, 1, 3, 1);
        for most in [3, 1_000, 100_000_000_000_000_u64].repeat(200) {
            let coupons: Vec<_> = (0..rng.random_range(1..6))
                .map(|n| CouponPart {
                    id: ShareId { log: id.log(0), position: n },
                    amount: Amount::of(rng.random_range(1..=most)),
                    unused: None,
                })
                .collect();
            let mut owed: Vec<_> = coupons.iter().map(|part| part.amount).collect();
            let (covered, due) =
                (owed.iter().copied().sum(), Amount::of(rng.random_range(0..most)));
            let paid = Quote { user, merchant: user, amount: covered + due, covered, due, coupons };
            let mut redemption = Redemption {
                id,
                state: RedemptionState::Confirmed,
                paid,
                refunded: Amount::ZERO,
                reference: None,
                at: Time(0),
                expires_at: None,
            };

            while let left @ 1.. = (covered + due - redemption.refunded).units() {
                assert_eq!(split_refund(&redemption, Amount::of(left + 1)), None);
                let amount = Amount::of(rng.random_range(1..=left));
                let parts = split_refund(&redemption, amount).unwrap();
                assert!(parts.iter().map(|part| part.amount).sum::<Amount>() <= amount);
                for part in parts {
                    let owed = &mut owed[part.id.position as usize];
                    *owed = *owed - part.amount;
                }
                redemption.refunded = redemption.refunded + amount;
            }
            assert!(owed.iter().all(|owed| *owed == Amount::ZERO));
        }
    }
}
