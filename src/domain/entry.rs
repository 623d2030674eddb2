//! The ledger's records: entries, the events that publish them, and wallets.

use serde::{Deserialize, Serialize};

use super::{Coupon, Id, SaleEvent, ShareId, Text, Time, UserId};

/// The stored numbers never change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum EntryKind {
    Deposit = 1,
    Withdrawal = 2,
    Send = 3,
    Claim = 4,
    Refund = 5,
    /// Coupons were spent at this merchant.
    Redemption = 6,
    /// The merchant gave some of that back.
    RedemptionRefund = 7,
    /// An expired coupon's value went back to this sponsor.
    CouponExpiry = 8,
}

impl EntryKind {
    pub const ALL: &[Self] = &[
        Self::Deposit,
        Self::Withdrawal,
        Self::Send,
        Self::Claim,
        Self::Refund,
        Self::Redemption,
        Self::RedemptionRefund,
        Self::CouponExpiry,
    ];

    pub fn from_number(number: u8) -> Option<Self> {
        Self::ALL.iter().copied().find(|kind| *kind as u8 == number)
    }
}

/// What an entry is. The ledger holds at most one of each, which is why nothing is paid twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct EntryKey {
    pub source: Id,
    pub user: UserId,
    pub kind: EntryKind,
    pub attempt: u32,
}

/// One movement of money to or from a user. Its JSON is the stored form; callers get [`EntryView`].
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Entry {
    #[serde(rename = "k")]
    pub kind: EntryKind,
    /// The other side: an envelope, or the order that moved the money.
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
    /// Of a claim. For the kinds about coupons, it tells apart the entries of one source.
    #[serde(rename = "n")]
    pub attempt: u32,
    /// Of a claim; zero otherwise.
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

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema), schema(as = Entry))]
pub struct EntryView {
    pub id: String,
    pub kind: EntryKind,
    pub user: UserId,
    pub amount: i64,
    pub envelope: Option<Id>,
    /// The coupon that was won, or that expired.
    pub coupon: Option<ShareId>,
    pub external: bool,
    pub reference: Option<Text>,
    pub payment_id: Option<Text>,
    pub at: Time,
}

impl Entry {
    pub fn new(kind: EntryKind, source: Id, user: UserId, amount: i64, at: Time) -> Self {
        let (attempt, position, external, reference, payment_id) = (0, 0, false, None, None);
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
            coupon: None,
        }
    }

    pub fn key(&self) -> EntryKey {
        EntryKey { source: self.source, user: self.user, kind: self.kind, attempt: self.attempt }
    }

    /// What this entry adds to its user's wallet.
    pub fn effect(&self) -> Wallet {
        let total = |kind| match self.kind == kind {
            true => Total { count: 1, amount: self.amount.unsigned_abs() },
            false => Total::default(),
        };
        Wallet {
            balance: if self.external || self.coupon.is_some() { 0 } else { self.amount },
            sent: total(EntryKind::Send),
            received: total(EntryKind::Claim),
        }
    }

    fn share_id(&self) -> ShareId {
        ShareId { log: self.source.log_of(&self.user), position: self.position }
    }

    pub fn coupon_id(&self) -> Option<ShareId> {
        match self.kind {
            EntryKind::CouponExpiry if self.source.is_envelope() => {
                Some(Coupon::numbered(self.source, self.attempt))
            }
            _ => self.coupon.map(|_| self.share_id()),
        }
    }

    pub fn view(&self) -> EntryView {
        let id = match self.kind {
            EntryKind::Claim => self.share_id().to_string(),
            EntryKind::Refund => format!("{}-refund", self.source),
            EntryKind::CouponExpiry => match self.coupon_id() {
                Some(coupon) => format!("{coupon}-expiry"),
                None => format!("{}-{}-expiry", self.source, self.attempt),
            },
            EntryKind::Redemption | EntryKind::RedemptionRefund if self.external => {
                format!("{}-external", self.source)
            }
            _ => self.source.to_string(),
        };
        EntryView {
            id,
            kind: self.kind,
            user: self.user,
            amount: self.amount,
            envelope: self.source.is_envelope().then_some(self.source),
            coupon: self.coupon_id(),
            external: self.external,
            reference: self.reference.clone(),
            payment_id: self.payment_id.clone(),
            at: self.at,
        }
    }
}

/// One item of the feed, in its stored form.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Event {
    #[serde(rename = "e")]
    Entry(Entry),
    #[serde(rename = "s")]
    Sale(SaleEvent),
}

impl Event {
    pub fn sale(&self) -> Option<&SaleEvent> {
        match self {
            Self::Sale(event) => Some(event),
            Self::Entry(_) => None,
        }
    }

    pub fn entry(&self) -> Option<&Entry> {
        match self {
            Self::Entry(entry) => Some(entry),
            Self::Sale(_) => None,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Total {
    pub count: u64,
    pub amount: u64,
}

/// A user's balance and lifetime totals, or a change to them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Wallet {
    pub balance: i64,
    pub sent: Total,
    pub received: Total,
}

impl Total {
    /// Lifetime totals stop here, so that their sums fit a `BIGINT`. They are not money.
    pub const AMOUNT_MAX: u64 = 1 << 61;

    fn add(&mut self, other: Self) {
        self.count += other.count;
        self.amount = (self.amount + other.amount).min(Self::AMOUNT_MAX);
    }
}

impl Wallet {
    pub fn add(&mut self, change: Self) {
        self.balance += change.balance;
        self.sent.add(change.sent);
        self.received.add(change.received);
    }
}

/// The answer to a deposit or a withdrawal.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
pub struct Receipt {
    pub id: Id,
    pub balance: i64,
}
