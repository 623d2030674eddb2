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
            CouponAction::Refund(id, _) => _ = self.coupons.redemptions.insert(*id),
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
    pub fn to_expire(coupons: &[ShareId]) -> Self {
        let mut wanted = Self::default();
        wanted.coupons.by_id.extend(coupons);
        wanted.coupons.sponsors.extend(coupons.iter().map(|id| id.log.id()));
        wanted
    }

    pub(crate) fn coupons_follow_up(&self, rows: &Rows) -> Self {
        let (mut next, found) = (Self::default(), &rows.coupons);
        next.coupons.templates.extend(found.by_id.values().map(|coupon| coupon.template));
        let missing = self.coupons.by_id.iter().filter(|id| !found.by_id.contains_key(id));
        next.coupons.sponsors.extend(missing.map(|id| id.log.id()));
        for Redemption { paid, .. } in found.redemptions.values() {
            next.add_balance(paid.merchant);
            next.coupons.by_id.extend(paid.coupons.iter().map(|part| part.id));
            next.coupons.sponsors.extend(paid.coupons.iter().map(|part| part.id.log.id()));
        }
        next
    }
}

impl CouponRows {
    /// `None` unless the id belongs to an envelope of coupons.
    pub(crate) fn unposted(&self, id: ShareId) -> Option<Unposted> {
        let sponsor = self.sponsors.get(&id.log.id())?;
        Some(Unposted { id, template: sponsor.template, external: sponsor.payment_id.is_some() })
    }
}

impl CouponPostings {
    pub(crate) fn write(&mut self, coupon: Coupon) {
        assert!(coupon.remaining + coupon.returned <= coupon.amount, "a coupon never grows");
        self.by_id.insert(coupon.id, coupon);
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
        };
        events_of(self.id.log, vec![Record::Claims(claims)])
    }
}
