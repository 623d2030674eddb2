//! A budget of shares, and the ways to draw from it.

use rand::{CryptoRng, RngExt};
use rand_distr::{Binomial, Distribution};
use serde::{Deserialize, Serialize};

use super::{Amount, Prize, Split, Terms};

const TALLY_MODULUS: u64 = Amount::MAX.units() + 1;

/// Money, and the number of shares that it must become.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pool {
    pub amount: Amount,
    pub count: u64,
    /// For `prizes`: how many of each tier, in the order of the terms.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tiers: Vec<u64>,
}

impl Pool {
    pub fn whole(terms: &Terms) -> Self {
        let tiers = terms.prizes().iter().map(|prize| prize.count).collect();
        Self { amount: terms.total, count: terms.count, tiers }
    }

    /// The size of the next share. The pool must not be empty, and is not changed.
    pub fn draw(&self, terms: &Terms, rng: &mut impl CryptoRng) -> Amount {
        assert!(self.count > 0);
        match terms.split {
            _ if self.count == 1 => self.amount,
            Split::Lucky => self.draw_lucky(terms, rng),
            Split::Fair => self.draw_fair(terms.min_share, rng),
            Split::Equal => Amount::of(round_at_random(self.amount.times(1), self.count, rng)),
            Split::Prizes => {
                let ticket = rng.random_range(0..self.count);
                let mut passed = 0;
                let tier = self.tiers.iter().position(|left| {
                    passed += left;
                    passed > ticket
                });
                terms.prizes()[tier.expect("the tiers sum to the count")].amount
            }
        }
    }

    /// Uniform on the widest range that is centred on the remaining mean and leaves the other
    /// shares within their bounds. Centring is what keeps the mean the same at every position.
    fn draw_lucky(&self, terms: &Terms, rng: &mut impl CryptoRng) -> Amount {
        let (amount, count, others) = (self.amount.times(1), self.count, self.count - 1);
        let (min, max) = (terms.min_share, terms.max_share.unwrap_or(Amount::MAX));
        let lowest = min.times(1).max(amount.saturating_sub(max.times(others)));
        let highest = max.times(1).min(amount - min.times(others));
        // In units of 1/count, where the mean is a whole number.
        let scale = u128::from(count);
        let reach = (amount - lowest * scale).min(highest * scale - amount);
        Amount::of(round_at_random(rng.random_range(amount - reach..=amount + reach), count, rng))
    }

    /// The first piece of a uniformly chosen cut of the total, which is beta-binomial.
    fn draw_fair(&self, min: Amount, rng: &mut impl CryptoRng) -> Amount {
        let spare = self.amount - Amount::of(min.times(self.count));
        let uniform = 1.0 - rng.random::<f64>();
        let fraction = -(uniform.ln() / (self.count - 1) as f64).exp_m1();
        let binomial = Binomial::new(spare.units(), fraction).expect("a fraction is in 0..=1");
        min + Amount::of(binomial.sample(rng).min(spare.units()))
    }

    /// Removes one share; `None` if the pool has no such share.
    pub fn remove(&mut self, share: Amount, prizes: &[Prize]) -> Option<()> {
        let (amount, count) = (self.amount.checked_sub(share)?, self.count.checked_sub(1)?);
        if !prizes.is_empty() {
            let mut tiers = self.tiers.iter_mut().zip(prizes);
            *tiers.find(|(left, prize)| **left > 0 && prize.amount == share)?.0 -= 1;
        }
        (self.amount, self.count) = (amount, count);
        Some(())
    }

    /// `count` of these shares, at the same mean. Every prize has the same chance to be among them.
    pub fn portion(&self, count: u64, prizes: &[Prize], rng: &mut impl CryptoRng) -> Self {
        assert!(0 < count && count <= self.count);
        if prizes.is_empty() {
            let amount = Amount::of(self.amount.times(count) / u128::from(self.count));
            return Self { amount, count, tiers: Vec::new() };
        }
        // Systematic sampling: evenly spaced picks along the row of prizes, from a random start.
        let start = rng.random_range(0..self.count);
        let picks_within = |prizes: u64| (prizes * count + start) / self.count;
        let mut passed = 0;
        let tiers: Vec<u64> = (self.tiers.iter())
            .map(|left| {
                passed += left;
                picks_within(passed) - picks_within(passed - left)
            })
            .collect();
        let worth = tiers.iter().zip(prizes).map(|(&n, prize)| prize.amount.times(n));
        Self { amount: Amount::of(worth.sum::<u128>()), count, tiers }
    }

    /// Cuts the pool into nearly equal parts, none empty.
    pub fn divide(mut self, parts: u8, prizes: &[Prize], rng: &mut impl CryptoRng) -> Vec<Self> {
        let cut = |parts_left| {
            let part = self.portion(self.count / u64::from(parts_left), prizes, rng);
            self = self.without(&part).expect("a portion is within its pool");
            part
        };
        (1..=parts).rev().map(cut).collect()
    }

    pub fn with(&self, other: &Self) -> Self {
        let tiers = self.tier_pairs(other).map(|(ours, theirs)| ours + theirs).collect();
        Self { amount: self.amount + other.amount, count: self.count + other.count, tiers }
    }

    /// `None` if `other` is not within this pool.
    pub fn without(&self, other: &Self) -> Option<Self> {
        let tiers = self.tier_pairs(other).map(|(ours, theirs)| ours.checked_sub(theirs));
        Some(Self {
            amount: self.amount.checked_sub(other.amount)?,
            count: self.count.checked_sub(other.count)?,
            tiers: tiers.collect::<Option<_>>()?,
        })
    }

    /// Adds to a running total of moves. The same money can move to and fro any number of times, so
    /// the amount wraps; what lies between two totals is within one budget, and comes out exact.
    pub fn tally(&self, moved: &Self) -> Self {
        let amount = (self.amount.units() + moved.amount.units()) % TALLY_MODULUS;
        Self { amount: Amount::of(amount), ..self.moneyless().with(moved) }
    }

    /// What a running total has gained since an earlier one; `None` if that is in fact the later.
    pub fn since(&self, earlier: &Self) -> Option<Self> {
        let amount = (TALLY_MODULUS + self.amount.units() - earlier.amount.units()) % TALLY_MODULUS;
        Some(Self { amount: Amount::of(amount), ..self.without(&earlier.moneyless())? })
    }

    fn moneyless(&self) -> Self {
        Self { amount: Amount::ZERO, ..self.clone() }
    }

    fn tier_pairs(&self, other: &Self) -> impl Iterator<Item = (u64, u64)> {
        let tier = |pool: &Self, index: usize| pool.tiers.get(index).copied().unwrap_or(0);
        (0..self.tiers.len().max(other.tiers.len())).map(move |i| (tier(self, i), tier(other, i)))
    }
}

/// A quotient rounded up or down so that its expected value is exact.
fn round_at_random(dividend: u128, divisor: u64, rng: &mut impl CryptoRng) -> u128 {
    (dividend + u128::from(rng.random_range(0..divisor))) / u128::from(divisor)
}
