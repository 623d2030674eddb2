//! A budget of shares, and the state of each of a campaign's parts.

use std::{cmp::Reverse, sync::Arc};

use serde::{Deserialize, Serialize};

use crate::{Amount, Ending, ShareView, Split, Terms, Tier};

const TALLY_MODULUS: u64 = Amount::MAX.units() + 1;

/// An amount of money, and the number of shares to cut it into.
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

    /// Removes one share; `None` if the pool has no such share.
    pub fn remove(&mut self, share: Amount, prizes: &[Tier]) -> Option<()> {
        let (amount, count) = (self.amount.checked_sub(share)?, self.count.checked_sub(1)?);
        if !prizes.is_empty() {
            let mut tiers = self.tiers.iter_mut().zip(prizes);
            *tiers.find(|(left, prize)| **left > 0 && prize.amount == share)?.0 -= 1;
        }
        (self.amount, self.count) = (amount, count);
        Some(())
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

    /// Adds to a running total of the budget moved between two parts. The same money can move back
    /// and forth without end, so the amount wraps. The difference of two totals is still exact.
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
        (0..self.tiers.len().max(other.tiers.len())).map(move |i| (self.tier(i), other.tier(i)))
    }

    /// A top-up may add tiers that an older pool does not list.
    fn tier(&self, index: usize) -> u64 {
        self.tiers.get(index).copied().unwrap_or(0)
    }
}

/// The committed state of one log of an envelope.
#[derive(Clone, Debug, PartialEq)]
pub struct PartStatus {
    pub terms: Arc<Terms>,
    pub pool: Pool,
    pub claimed_count: u64,
    pub claimed_amount: Amount,
    pub ending: Option<Ending>,
    pub is_frozen: bool,
    pub refunded: Option<Amount>,
    pub largest: Option<ShareView>,
    /// All that this part ever gave to each part; empty unless it is a campaign.
    pub given: Vec<Pool>,
    /// All that it ever took from each part.
    pub taken: Vec<Pool>,
}

impl PartStatus {
    /// The largest share of all the parts, the earliest on a tie. An `equal` split has none.
    pub fn luckiest(parts: &[Self]) -> Option<&ShareView> {
        let uneven = parts.iter().filter(|part| part.terms.split != Split::Equal);
        let largest = uneven.filter_map(|part| part.largest.as_ref());
        largest.min_by_key(|share| (Reverse(share.amount), share.claimed_at))
    }

    /// Whether this part takes claims under older terms than these.
    pub fn is_behind(&self, terms: &Terms) -> bool {
        self.ending.is_none() && self.terms.amendments < terms.amendments
    }

    /// The prizes of one tier that this part was funded with, less those that were won from it. Summed
    /// over the parts, it also counts the prizes that are on their way from one to another.
    pub(crate) fn unclaimed_in_tier(&self, index: usize) -> i64 {
        let sum = |pools: &[Pool]| pools.iter().map(|pool| pool.tier(index)).sum::<u64>();
        (self.pool.tier(index) + sum(&self.given)).wrapping_sub(sum(&self.taken)).cast_signed()
    }
}
