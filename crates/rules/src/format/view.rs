//! Entries and events as callers see them.
//!
//! What all of an envelope's entries have in common is stored once, and is added here.

use ahash::AHashMap;
use hongbao_types::{
    EntryKind, EntryView, EventView, FinishedKind, FinishedView, Id, Luckiest, MoneyKind, ShareId,
    Text, UserId,
};

use super::{Entry, Event, Finished};

/// What the ledger knows of an envelope.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sent {
    pub sender: UserId,
    pub reference: Option<Text>,
    pub is_coupons: bool,
}

/// By envelope.
pub type Envelopes = AHashMap<Id, Sent>;

impl Entry {
    /// The name that callers know it by, which no other entry has.
    pub fn id(&self) -> String {
        let Self { source, attempt: number, .. } = *self;
        match self.kind {
            EntryKind::Claim => self.share_id().to_string(),
            EntryKind::Send if number > 0 => format!("{source}-top-up-{number}"),
            EntryKind::Refund if number > 0 => format!("{source}-top-up-{number}-refund"),
            EntryKind::Refund => format!("{source}-refund"),
            EntryKind::CouponExpiry => match self.coupon_id() {
                Some(coupon) => format!("{coupon}-expiry"),
                None => format!("{source}-{number}-expiry"),
            },
            EntryKind::Redemption | EntryKind::RedemptionRefund if self.external => {
                format!("{source}-external")
            }
            _ => source.to_string(),
        }
    }

    /// `is_coupons` says whether an envelope's shares are coupons.
    pub fn money(&self, is_coupons: impl FnOnce(Id) -> bool) -> MoneyKind {
        let is_coupons = match self.kind {
            EntryKind::Deposit | EntryKind::Withdrawal => false,
            EntryKind::Send | EntryKind::Refund => is_coupons(self.source),
            EntryKind::Claim => self.coupon.is_some(),
            EntryKind::Redemption | EntryKind::RedemptionRefund | EntryKind::CouponExpiry => true,
        };
        match self.external {
            _ if is_coupons => MoneyKind::Coupons,
            true => MoneyKind::External,
            false => MoneyKind::Wallet,
        }
    }

    /// Whether the caller must pay this entry to its user, in the caller's own system.
    pub fn is_payout(&self) -> bool {
        self.external && self.amount > 0 && self.coupon.is_none()
    }

    pub fn view(&self, envelopes: &Envelopes) -> EntryView {
        let sent = envelopes.get(&self.source);
        let claimed_from = sent.filter(|_| self.kind == EntryKind::Claim);
        EntryView {
            id: self.id(),
            kind: self.kind,
            user: self.user,
            amount: self.amount,
            envelope: self.source.is_envelope().then_some(self.source),
            coupon: self.coupon_id(),
            external: self.external,
            reference: self.reference.clone(),
            payment_id: self.payment_id.clone(),
            at: self.at,
            money: self.money(|_| sent.is_some_and(|sent| sent.is_coupons)),
            sender: claimed_from.map(|sent| sent.sender),
            envelope_reference: claimed_from.and_then(|sent| sent.reference.clone()),
            payout: None,
        }
    }
}

impl Finished {
    fn view(&self, envelopes: &Envelopes) -> FinishedView {
        let (envelope, sent) = (self.envelope, envelopes.get(&self.envelope));
        let luckiest = self.finish.luckiest.map(|(user, amount, position)| Luckiest {
            id: ShareId { log: envelope.log_of(&user), position },
            user,
            amount,
        });
        FinishedView {
            id: format!("{envelope}-finished"),
            kind: FinishedKind::EnvelopeFinished,
            envelope,
            sender: sent.map(|sent| sent.sender),
            envelope_reference: sent.and_then(|sent| sent.reference.clone()),
            luckiest,
            at: self.at,
        }
    }
}

impl Event {
    pub fn view(&self, envelopes: &Envelopes) -> EventView {
        match self {
            Self::Entry(entry) => EventView::Entry(entry.view(envelopes)),
            Self::Sale(event) => EventView::Sale(event.view()),
            Self::Finished(event) => EventView::Finished(event.view(envelopes)),
        }
    }
}
