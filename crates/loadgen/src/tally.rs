//! Digests that compare the answers with what is stored, without keeping either in memory.

use std::hash::Hash;

use ahash::RandomState;
use hongbao_types::{Amount, NewAmendment};

use crate::op::{Answer, Op, User};

static HASHER: RandomState = RandomState::with_seeds(1, 2, 3, 4);

/// A set of facts, as their number and the sum of their hashes. Their order does not matter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub facts: u64,
    digest: u64,
}

impl Tally {
    pub fn envelope(&mut self, id: u64, sender: &str, total: u64, shares: u64) {
        self.add((id, sender, total, shares));
    }

    pub fn amendment(&mut self, envelope: u64, number: u32, changes: &NewAmendment) {
        let end = changes.expires_at.map(|end| end.to_string());
        self.add((envelope, number, changes.add_total.map(Amount::units), changes.add_count, end));
    }

    pub fn sale(&mut self, id: u64, stock: u64, hold_secs: u32) {
        self.add((id, stock, hold_secs));
    }

    pub fn share(&mut self, envelope: u64, position: u32, user: User, amount: u64) {
        self.add((envelope, position, user, amount));
    }

    pub fn redemption(&mut self, id: u64, user: User, covered: u64, coupons: u64) {
        self.add((id, user, covered, coupons));
    }

    fn add(&mut self, fact: impl Hash) {
        self.facts += 1;
        self.digest = self.digest.wrapping_add(HASHER.hash_one(fact));
    }
}

/// A digest of all users' balances. Two credits to a user give the same digest as one of their sum.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Balances(u64);

impl Balances {
    pub fn credit(&mut self, user: User, amount: u64) {
        self.0 = self.0.wrapping_add((HASHER.hash_one(user) | 1).wrapping_mul(amount));
    }

    pub fn since(self, earlier: Self) -> Self {
        Self(self.0.wrapping_sub(earlier.0))
    }
}

/// All that a system has acknowledged.
#[derive(Clone, Debug, Default)]
pub struct Acknowledged {
    /// The ids of envelopes, sales and redemptions.
    pub items: Vec<u64>,
    pub tally: Tally,
    pub balances: Balances,
}

impl Acknowledged {
    pub fn record(&mut self, op: &Op, answer: &Answer) {
        match (op, answer) {
            (Op::Send { sender, offer, .. }, Answer::Sent(item)) => {
                self.items.push(item.id);
                match offer.hold_secs {
                    Some(hold_secs) => self.tally.sale(item.id, offer.shares, hold_secs),
                    None => {
                        self.tally.envelope(item.id, &sender.name(), offer.total(), offer.shares)
                    }
                }
            }
            (Op::Claim { item, user }, Answer::Share { position, amount, .. }) => {
                self.tally.share(item.id, *position, *user, *amount);
                self.balances.credit(*user, *amount);
            }
            (Op::Order { item, user, .. }, Answer::Share { position, amount, .. }) => {
                self.tally.share(item.id, *position, *user, *amount);
            }
            (Op::Redeem { user, .. }, &Answer::Redeemed { id, covered, coupons }) => {
                self.items.push(id);
                self.tally.redemption(id, *user, covered, coupons);
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tally(shares: &[(u32, u64, u64)]) -> Tally {
        let mut tally = Tally::default();
        for &(position, user, amount) in shares {
            tally.share(64, position, User(user), amount);
        }
        tally
    }

    #[test]
    fn a_tally_ignores_order_and_nothing_else() {
        let acknowledged = tally(&[(1, 7, 30), (2, 8, 70)]);
        assert_eq!(acknowledged, tally(&[(2, 8, 70), (1, 7, 30)]));
        assert_ne!(acknowledged, tally(&[(1, 7, 70), (2, 8, 30)]), "amounts swapped");
        assert_ne!(acknowledged, tally(&[(1, 8, 30), (2, 7, 70)]), "users swapped");
        assert_ne!(acknowledged, tally(&[(1, 7, 30), (1, 7, 30)]), "one doubled, one lost");
        assert_ne!(acknowledged, tally(&[(1, 7, 30)]), "one lost");
    }
}
