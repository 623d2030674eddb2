//! The coupons' part of what the ledger reads and writes.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use ahash::AHashMap;
use hongbao_types::{Coupon, Id, Redemption, ShareId, ShareView, Sponsor, Template, UserId};

use crate::{
    format::{Claims, Event, Record, Won},
    ledger::{CouponAction, ReadSet, Rows, events_of},
};

/// Coupons and redemptions are locked. Templates and sponsors never change.
#[derive(Clone, Debug, Default)]
pub struct CouponReadSet {
    pub templates: BTreeSet<Id>,
    /// By envelope.
    pub sponsors: BTreeSet<Id>,
    pub by_id: BTreeSet<ShareId>,
    /// For each user, the first `Checkout::COUPONS_MAX` coupons by rank that can still be spent.
    pub holders: BTreeSet<UserId>,
    pub redemptions: BTreeSet<Id>,
    /// Those of the redemptions that may be refunded, which takes money from their merchants.
    pub refunded: BTreeSet<Id>,
}

#[derive(Clone, Debug, Default)]
pub struct CouponRows {
    pub templates: AHashMap<Id, Arc<Template>>,
    pub sponsors: AHashMap<Id, Sponsor>,
    /// All that were read, for whatever reason.
    pub by_id: BTreeMap<ShareId, Coupon>,
    /// The coupons that were read for each of [`CouponReadSet::holders`].
    pub held: AHashMap<UserId, Vec<ShareId>>,
    pub redemptions: AHashMap<Id, Redemption>,
}

/// The rows that are new or changed, with their new values.
#[derive(Clone, Debug, Default)]
pub struct CouponPostings {
    pub templates: Vec<(Id, Arc<Template>)>,
    pub sponsors: Vec<(Id, Sponsor)>,
    pub by_id: BTreeMap<ShareId, Coupon>,
    pub redemptions: BTreeMap<Id, Redemption>,
    /// Not stored. The missing coupons of each refused checkout, by its index in the batch. That
    /// checkout must be decided again once they are posted.
    pub unposted: BTreeMap<usize, Vec<Unposted>>,
}

/// A coupon that a checkout named and the ledger does not have. It may have just been won.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Unposted {
    pub id: ShareId,
    template: Id,
    external: bool,
}

impl ReadSet {
    pub(crate) fn add_coupon_action(&mut self, action: &CouponAction) {
        match action {
            CouponAction::Template(_) => {}
            CouponAction::Confirm(id) | CouponAction::Cancel(id, _) => {
                self.coupons.redemptions.insert(*id);
            }
            CouponAction::Refund(id, _) => {
                self.coupons.redemptions.insert(*id);
                self.coupons.refunded.insert(*id);
            }
            CouponAction::Redeem(checkout) => {
                self.merchants.insert(checkout.merchant);
                match &checkout.coupons {
                    Some(named) => self.coupons.by_id.extend(named),
                    None => _ = self.coupons.holders.insert(checkout.user),
                }
            }
        }
    }

    /// For [`expire`](super::expire).
    pub fn to_expire(coupons: &[ShareId], holds: &[Id]) -> Self {
        let mut wanted = Self::default();
        wanted.coupons.redemptions.extend(holds);
        wanted.coupons.by_id.extend(coupons);
        wanted.coupons.sponsors.extend(coupons.iter().map(|id| id.log.id()));
        wanted
    }

    pub(crate) fn coupons_follow_up(&self, rows: &Rows) -> Self {
        let (mut next, found) = (Self::default(), &rows.coupons);
        for coupon in found.by_id.values() {
            // Only a single-use coupon pays its sponsor at a checkout.
            let template = found.templates.get(&coupon.template);
            let may_pay_sponsor = template.is_none_or(|template| template.is_single_use());
            next.coupons.templates.extend(template.is_none().then_some(coupon.template));
            next.coupons.sponsors.extend(may_pay_sponsor.then(|| coupon.id.log.id()));
        }
        next.coupons.sponsors.retain(|envelope| !found.sponsors.contains_key(envelope));
        let missing = self.coupons.by_id.iter().filter(|id| !found.by_id.contains_key(id));
        next.coupons.sponsors.extend(missing.map(|id| id.log.id()));
        for Redemption { id, paid, .. } in found.redemptions.values() {
            match self.coupons.refunded.contains(id) {
                true => next.add_balance(paid.merchant),
                false => _ = next.merchants.insert(paid.merchant),
            }
            next.coupons.by_id.extend(paid.coupons.iter().map(|part| part.id));
            next.coupons.sponsors.extend(paid.coupons.iter().map(|part| part.id.log.id()));
        }
        next
    }
}

impl CouponRows {
    /// `None` unless the id belongs to an envelope of coupons.
    pub fn unposted(&self, id: ShareId) -> Option<Unposted> {
        let sponsor = self.sponsors.get(&id.log.id())?;
        Some(Unposted { id, template: sponsor.template, external: sponsor.payment_id.is_some() })
    }
}

impl CouponPostings {
    pub(crate) fn write(&mut self, coupon: Coupon) {
        let unspent = coupon.remaining + coupon.returned + coupon.forfeited;
        assert!(unspent <= coupon.amount, "a coupon never grows");
        self.by_id.insert(coupon.id, coupon);
    }

    /// Writes a redemption that has changed, and shows it to the rest of the batch.
    pub(crate) fn store(&mut self, redemption: Redemption, rows: &mut CouponRows) {
        rows.redemptions.insert(redemption.id, redemption.clone());
        self.redemptions.insert(redemption.id, redemption);
    }
}

impl Unposted {
    /// The events that settlement will make of this share when it reaches the share's page.
    pub fn events(self, share: &ShareView) -> Vec<Event> {
        let claims = Claims {
            at: share.claimed_at,
            first: share.position,
            external: self.external,
            coupon: Some(self.template),
            shares: vec![Won(share.user, share.amount, share.attempt)],
            finish: None,
        };
        events_of(self.id.log, vec![Record::Claims(claims)])
    }
}
