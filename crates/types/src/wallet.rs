//! Wallets and their entries, as callers see them.

use serde::{Deserialize, Serialize};

use crate::{Amount, Id, Payout, Refusal, ShareId, Text, Time, UserId};

/// The stored numbers never change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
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

/// The three kinds of money that finance keeps apart. The stored numbers never change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum MoneyKind {
    /// Cash in the built-in wallets.
    Wallet = 0,
    /// Cash in the caller's own system.
    External = 1,
    /// Coupons, and the envelopes that give them out, whoever paid.
    Coupons = 2,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = Entry))]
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
    pub money: MoneyKind,
    /// In a claim: who sent the envelope, and its reference.
    pub sender: Option<UserId>,
    pub envelope_reference: Option<Text>,
    /// Only in a user's history, for an entry that the caller pays out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub payout: Option<Payout>,
}

/// What a user sent and won in a span of time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Summary {
    pub sent: Total,
    /// Shares of cash.
    pub received: Total,
    pub coupons: Total,
    /// The envelopes that finished with this user as the luckiest.
    pub luckiest_count: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Total {
    pub count: u64,
    pub amount: u64,
}

/// A user's balance and lifetime totals, or a change to them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Wallet {
    pub balance: i64,
    pub sent: Total,
    pub received: Total,
}

impl Total {
    /// Lifetime totals stop here, so that their sums fit a `BIGINT`. They are not money.
    pub const AMOUNT_MAX: u64 = 1 << 61;

    pub fn add(&mut self, other: Self) {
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
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Receipt {
    pub id: Id,
    pub balance: i64,
}

/// The body of a deposit or a withdrawal.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct Transfer {
    pub amount: Amount,
    pub reference: Option<Text>,
}

impl Transfer {
    pub fn checked(self) -> Result<Self, Refusal> {
        Refusal::unless(self.amount > Amount::ZERO, "amount: must be at least 1").map(|()| self)
    }
}
