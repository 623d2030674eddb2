//! What the ledger stores: entries, and the events that publish them.

use hongbao_types::{EntryKind, Flow, Id, LogId, ShareId, Text, Time, Total, UserId, Wallet};
use serde::{Deserialize, Serialize};

use super::{Finish, SaleEvent};

/// An entry's identity. The ledger holds one entry at most for each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct EntryKey {
    pub source: Id,
    pub user: UserId,
    pub kind: EntryKind,
    pub attempt: u32,
}

/// One movement of money to or from a user. Its JSON is that of format 1; callers get its [view](Self::view).
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Entry {
    #[serde(rename = "k")]
    pub kind: EntryKind,
    /// The other side: an envelope, or the ledger request that moved the money.
    #[serde(rename = "s")]
    pub source: Id,
    #[serde(rename = "u")]
    pub user: UserId,
    /// Positive when the user gains.
    #[serde(rename = "a")]
    pub amount: i64,
    #[serde(rename = "t")]
    #[serde(serialize_with = "Time::to_millis", deserialize_with = "Time::from_millis")]
    pub at: Time,
    /// A claim's attempt, or the number of the top-up that a send or a refund is for. In entries
    /// about coupons, it tells apart the entries of one source.
    #[serde(rename = "n")]
    pub attempt: u32,
    /// A claim's position; 1 in the refund of a top-up that did not land; otherwise zero.
    #[serde(rename = "p")]
    pub position: u32,
    /// The money is in the caller's own system, and no balance moves here.
    #[serde(rename = "x", default, skip_serializing_if = "std::ops::Not::not")]
    pub external: bool,
    #[serde(rename = "r", default, skip_serializing_if = "Option::is_none")]
    pub reference: Option<Text>,
    #[serde(rename = "y", default, skip_serializing_if = "Option::is_none")]
    pub payment_id: Option<Text>,
    /// The template, if this claim won a coupon and so moves no balance.
    #[serde(rename = "c", default, skip_serializing_if = "Option::is_none")]
    pub coupon: Option<Id>,
}

impl Entry {
    pub fn new(kind: EntryKind, source: Id, user: UserId, amount: i64, at: Time) -> Self {
        let (attempt, position, external, reference, payment_id, coupon) = Default::default();
        Self {
            kind,
            source,
            user,
            amount,
            at,
            attempt,
            position,
            external,
            reference,
            payment_id,
            coupon,
        }
    }

    pub fn key(&self) -> EntryKey {
        EntryKey { source: self.source, user: self.user, kind: self.kind, attempt: self.attempt }
    }

    /// Whether this entry pays for a top-up.
    pub fn is_top_up(&self) -> bool {
        self.kind == EntryKind::Send && self.attempt > 0
    }

    /// The refund of a top-up that did not land, from the entry that paid for it.
    pub fn given_back(self, at: Time) -> Self {
        Self { kind: EntryKind::Refund, amount: -self.amount, position: 1, at, ..self }
    }

    /// Whether this is such a refund. The ledger decides it, and no page has it.
    pub fn is_given_back(&self) -> bool {
        self.kind == EntryKind::Refund && self.position > 0
    }

    /// What this entry adds to its user's wallet.
    pub fn effect(&self) -> Wallet {
        let total = |kind| match self.kind == kind {
            true => {
                Total { count: u64::from(!self.is_top_up()), amount: self.amount.unsigned_abs() }
            }
            false => Total::default(),
        };
        Wallet {
            balance: if self.external || self.coupon.is_some() { 0 } else { self.amount },
            sent: total(EntryKind::Send),
            received: total(EntryKind::Claim),
        }
    }

    pub fn share_id(&self) -> ShareId {
        ShareId { log: self.source.log_of(&self.user), position: self.position }
    }

    pub fn coupon_id(&self) -> Option<ShareId> {
        match self.kind {
            EntryKind::CouponExpiry if self.source.is_envelope() => {
                Some(numbered_coupon(self.source, self.attempt))
            }
            _ => self.coupon.map(|_| self.share_id()),
        }
    }

    /// `None` unless this entry moves money into or out of an envelope.
    pub fn flow(&self) -> Option<Flow> {
        let (amount, none) = (i128::from(self.amount), Flow::default());
        match self.kind {
            EntryKind::Send => Some(Flow { funded: -amount, ..none }),
            EntryKind::Claim => Some(Flow { claimed: amount, ..none }),
            EntryKind::Refund => Some(Flow { refunded: amount, ..none }),
            _ => None,
        }
    }
}

/// The [position](Event::origin) of the refund of the top-up with this number, or of the send for 0.
pub fn refund_position(number: u32) -> u64 {
    u64::from(number) << 32
}

/// Identifies a coupon within its envelope. It is the `attempt` of the entry for its expiry.
pub(crate) fn coupon_number(ShareId { log, position }: ShareId) -> u32 {
    position * u32::from(log.id().parts()) + u32::from(log.part())
}

/// The inverse of [`coupon_number`].
fn numbered_coupon(envelope: Id, number: u32) -> ShareId {
    let parts = u32::from(envelope.parts());
    ShareId { log: envelope.log((number % parts) as u8), position: number / parts }
}

/// One item of the feed. It is stored in a [`Block`](super::Block).
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Event {
    #[serde(rename = "e")]
    Entry(Entry),
    #[serde(rename = "s")]
    Sale(SaleEvent),
    #[serde(rename = "f")]
    Finished(Finished),
}

/// An envelope's last share was won.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Finished {
    pub envelope: Id,
    pub finish: Finish,
    pub at: Time,
}

impl Event {
    pub fn sale(&self) -> Option<&SaleEvent> {
        match self {
            Self::Sale(event) => Some(event),
            _ => None,
        }
    }

    pub fn entry(&self) -> Option<&Entry> {
        match self {
            Self::Entry(entry) => Some(entry),
            _ => None,
        }
    }

    pub fn into_entry(self) -> Option<Entry> {
        if let Self::Entry(entry) = self { Some(entry) } else { None }
    }

    /// The user whom it names.
    pub fn user(&self) -> Option<&UserId> {
        match self {
            Self::Entry(entry) => Some(&entry.user),
            Self::Sale(event) => Some(&event.order.1),
            Self::Finished(event) => event.finish.luckiest.as_ref().map(|(user, ..)| user),
        }
    }

    /// Its envelope, sale or ledger request.
    pub fn source(&self) -> Id {
        match self {
            Self::Entry(entry) => entry.source,
            Self::Sale(event) => event.sale,
            Self::Finished(event) => event.envelope,
        }
    }

    /// The log that decided this event, and its position there. `None` if the ledger decided it.
    ///
    /// Claims and a sale's events count from 1. The refund of a send has position 0, and those of
    /// top-ups come after every position that a claim can have.
    pub fn origin(&self) -> Option<(LogId, u64)> {
        match self {
            Self::Sale(event) => Some((event.sale.log(0), event.sequence)),
            Self::Finished(event) => Some((event.envelope.log(0), event.finish.position.into())),
            Self::Entry(entry) => match entry.kind {
                EntryKind::Claim => Some((entry.share_id().log, entry.position.into())),
                EntryKind::Refund if !entry.is_given_back() => {
                    Some((entry.source.log(0), refund_position(entry.attempt)))
                }
                _ => None,
            },
        }
    }

    pub fn at(&self) -> Time {
        match self {
            Self::Entry(entry) => entry.at,
            Self::Sale(event) => event.at,
            Self::Finished(event) => event.at,
        }
    }
}
