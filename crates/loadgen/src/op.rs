//! The load's requests and answers, in terms that every system under test shares.

use anyhow::{Context, Result};
use arrayvec::ArrayString;
use hongbao_client::Error;
use hongbao_types::{Id, Refusal, Share, Token, UserId};

/// Starts the name of everyone whom the benchmark makes up.
pub const PREFIX: &str = "bench-";
/// In minor units.
const MEAN_SHARE: u64 = 100;
/// The price at every checkout. It is more than all of a user's coupons are worth.
pub const PRICE: u64 = 1_000_000;

/// One request. `key` is its idempotency key, which is random, as real callers' keys are. An order
/// is always for one unit.
#[derive(Clone, Copy, Debug)]
pub enum Op {
    Deposit { key: u64, sender: Sender, amount: u64 },
    Send { key: u64, sender: Sender, offer: Offer },
    Claim { item: Item, user: User },
    Order { key: u64, item: Item, user: User },
    Template { key: u64 },
    Redeem { key: u64, user: User, merchant: Sender },
}

/// `Created` has the id of a deposit or a template, in a system that gives one. `Share` also answers
/// an order, with the order's number as the position and its quantity as the amount.
#[derive(Clone, Debug)]
pub enum Answer {
    Created(u64),
    Sent(Item),
    Share { position: u32, amount: u64, replayed: bool },
    Redeemed { id: u64, covered: u64, coupons: u64 },
    Refused(Refusal),
}

/// The terms of an envelope, or of a sale whose stock is `shares`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Offer {
    pub shares: u64,
    /// How many of the shares a crowd leaves.
    pub unclaimed: u64,
    pub parts: Option<u8>,
    pub win_rate: Option<f64>,
    pub coupon_template: Option<u64>,
    /// Set for a sale, and `None` for an envelope.
    pub hold_secs: Option<u32>,
}

/// An envelope or a sale that has been made.
#[derive(Clone, Copy, Debug)]
pub struct Item {
    pub id: u64,
    pub token: Token,
}

#[derive(Clone, Copy, Debug, Hash)]
pub struct User(pub u64);

#[derive(Clone, Copy, Debug, Hash)]
pub struct Sender(pub u64);

impl Offer {
    pub fn of(shares: u64) -> Self {
        Self { shares, ..Self::default() }
    }

    pub fn total(&self) -> u64 {
        self.shares * MEAN_SHARE
    }
}

impl Answer {
    pub fn share(share: &Share, replayed: bool) -> Self {
        Self::Share { position: share.id.position, amount: share.amount.units(), replayed }
    }
}

impl From<Error> for Answer {
    fn from(error: Error) -> Self {
        Self::Refused(error.code.because(error.detail))
    }
}

impl Item {
    pub fn hongbao_id(&self) -> Result<Id> {
        Id::from_bits(self.id).context("not the id of an envelope or a sale")
    }

    /// For a system that has no tokens.
    pub fn plain(id: u64) -> Self {
        Self { id, token: Token::default() }
    }
}

impl User {
    /// Must stay below the prime in [`Self::at`], or two turns could give the same user.
    pub const COUNT_MAX: u64 = 1_000_000_000;

    /// Any `count` successive turns give `count` different users. They are scattered, as real ids
    /// are, because a database inserts ascending keys much faster.
    pub fn at(turn: u64, count: u64) -> Self {
        Self(turn % count * 2_654_435_761 % count)
    }

    pub fn name(self) -> UserId {
        name("", self.0)
    }

    pub fn named(name: &str) -> Option<Self> {
        name.strip_prefix(PREFIX)?.parse().ok().map(Self)
    }
}

impl Sender {
    pub fn name(self) -> UserId {
        name("sender-", self.0)
    }
}

fn name(role: &str, number: u64) -> UserId {
    let mut name = ArrayString::<40>::new();
    for piece in [PREFIX, role, itoa::Buffer::new().format(number)] {
        name.push_str(piece);
    }
    name.parse().expect("the name is short and plain")
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn successive_turns_give_different_users() {
        for count in [1, 10, 1_000, 4_096] {
            let users: HashSet<_> = (77..77 + count).map(|turn| User::at(turn, count).0).collect();
            assert_eq!(users, (0..count).collect());
        }
    }
}
