//! The ways to draw shares from a pool.

use hongbao_types::{Amount, Pool, Split, Terms, Tier};
use rand::{CryptoRng, RngExt};
use rand_distr::{Binomial, Distribution};

/// The size of the next share. The pool must not be empty, and is not changed.
pub fn draw(pool: &Pool, terms: &Terms, rng: &mut impl CryptoRng) -> Amount {
    assert!(pool.count > 0);
    match terms.split {
        _ if pool.count == 1 => pool.amount,
        Split::Lucky => draw_lucky(pool, terms, rng),
        Split::Fair => draw_fair(pool, terms.min_share, rng),
        Split::Equal => Amount::of(round_at_random(pool.amount.times(1), pool.count, rng)),
        Split::Prizes => {
            let ticket = rng.random_range(0..pool.count);
            let mut passed = 0;
            let tier = pool.tiers.iter().position(|left| {
                passed += left;
                passed > ticket
            });
            terms.prizes()[tier.expect("the tiers sum to the count")].amount
        }
    }
}

/// Uniform on the widest range that is centred on the remaining mean and leaves the other
/// shares within their bounds. Centring is what keeps the mean the same at every position.
fn draw_lucky(pool: &Pool, terms: &Terms, rng: &mut impl CryptoRng) -> Amount {
    let (amount, count, others) = (pool.amount.times(1), pool.count, pool.count - 1);
    let (min, max) = (terms.min_share, terms.max_share.unwrap_or(Amount::MAX));
    let lowest = min.times(1).max(amount.saturating_sub(max.times(others)));
    let highest = max.times(1).min(amount - min.times(others));
    // In units of 1/count, where the mean is a whole number.
    let scale = u128::from(count);
    let reach = (amount - lowest * scale).min(highest * scale - amount);
    Amount::of(round_at_random(rng.random_range(amount - reach..=amount + reach), count, rng))
}

/// The first piece of a uniformly chosen cut of the total, which is beta-binomial.
fn draw_fair(pool: &Pool, min: Amount, rng: &mut impl CryptoRng) -> Amount {
    let spare = pool.amount - Amount::of(min.times(pool.count));
    let uniform = 1.0 - rng.random::<f64>();
    let fraction = -(uniform.ln() / (pool.count - 1) as f64).exp_m1();
    let binomial = Binomial::new(spare.units(), fraction).expect("a fraction is in 0..=1");
    min + Amount::of(binomial.sample(rng).min(spare.units()))
}

/// A pool of `count` of these shares, with the same mean. Each prize is equally likely to be in it.
pub fn portion(pool: &Pool, count: u64, prizes: &[Tier], rng: &mut impl CryptoRng) -> Pool {
    assert!(0 < count && count <= pool.count);
    if prizes.is_empty() {
        let amount = Amount::of(pool.amount.times(count) / u128::from(pool.count));
        return Pool { amount, count, tiers: Vec::new() };
    }
    // Systematic sampling: evenly spaced picks along the row of prizes, from a random start.
    let start = rng.random_range(0..pool.count);
    let picks_within = |prizes: u64| (prizes * count + start) / pool.count;
    let mut passed = 0;
    let tiers: Vec<u64> = (pool.tiers.iter())
        .map(|left| {
            passed += left;
            picks_within(passed) - picks_within(passed - left)
        })
        .collect();
    let worth = tiers.iter().zip(prizes).map(|(&n, prize)| prize.amount.times(n));
    Pool { amount: Amount::of(worth.sum::<u128>()), count, tiers }
}

/// Cuts the pool into nearly equal parts, none empty.
pub fn divide(mut pool: Pool, parts: u8, prizes: &[Tier], rng: &mut impl CryptoRng) -> Vec<Pool> {
    let cut = |parts_left| {
        let part = portion(&pool, pool.count / u64::from(parts_left), prizes, rng);
        pool = pool.without(&part).expect("a portion is within its pool");
        part
    };
    (1..=parts).rev().map(cut).collect()
}

/// A quotient rounded up or down so that its expected value is exact.
fn round_at_random(dividend: u128, divisor: u64, rng: &mut impl CryptoRng) -> u128 {
    (dividend + u128::from(rng.random_range(0..divisor))) / u128::from(divisor)
}
