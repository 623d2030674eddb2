//! Several daemons, their databases and their callers, on virtual time and from one seed.
//!
//! The shards, the ledger's rules and the workflows are the real ones. `database` and `ledger` stand
//! in for MySQL, `host` and `tasks` run the workflows on it, `faults` breaks things, `callers` makes
//! the traffic, and `model` judges every commit and every answer without using the engine.
//!
//! `HONGBAO_SIMULATE_SECS=N` tries new seeds for that long; `HONGBAO_SIMULATE_SEED=N` repeats one.

mod callers;
mod clock;
mod daemon;
mod database;
mod faults;
mod host;
mod ledger;
mod model;
mod tasks;
mod world;

use std::{
    env,
    ops::Range,
    panic,
    time::{Duration, Instant},
};

use ledger::Bug;
use world::{Tally, World};

/// What the fixed seeds must run into, so that they cannot pass by doing nothing.
const SITUATIONS: &[&str] = &[
    "adoption",
    "all_held",
    "amendment",
    "amendment abandoned",
    "amendment finished first",
    "amendment in a bundle",
    "amendment's number taken first",
    "budget move",
    "bundle",
    "busy",
    "cancelled",
    "clock jump",
    "confirm",
    "conflict",
    "coupon expiry",
    "coupon hold cancelled",
    "coupon hold confirmed",
    "coupon hold swept",
    "coupon posted early",
    "crash",
    "credit during a debit",
    "debit paid from the inbox",
    "expired",
    "fold during a debit",
    "fold lost a race",
    "frozen",
    "holds released",
    "idempotency_conflict",
    "insufficient_funds",
    "key or payment stored first",
    "lapse",
    "late commit",
    "limit_reached",
    "lock wait timeout",
    "missed",
    "not_invited",
    "not_started",
    "outside top-up",
    "outside top-up given back",
    "overlapping writers",
    "payment_used",
    "placement rolled forward",
    "redemption",
    "repeat",
    "return",
    "sale amendment",
    "settlement repeated",
    "several top-ups refunded",
    "share",
    "share in a later round",
    "single-use coupon spent",
    "sold_out",
    "sponsor paid at a till",
    "stall",
    "unknown",
    "wait for a writer",
    "wallet created during a read",
    "wallet created first",
    "wallet top-up",
    "wallet top-up given back",
    "wrong_passphrase",
];

const SEEDS: Range<u64> = 0..200;
/// Each runs into what few seeds do. The first fails if a shard skips the fence after a commit in
/// doubt. The second amends a campaign that then ends with one part frozen.
const RARE_SEEDS: [u64; 2] = [392, 1216];

fn setting(name: &str) -> Option<u64> {
    env::var(name).ok().map(|text| text.parse().unwrap_or_else(|_| panic!("{name}: not a number")))
}

fn simulate(seeds: impl Iterator<Item = u64>) -> Tally {
    let mut tally = Tally::new();
    for seed in seeds {
        let Ok((seen, _)) = panic::catch_unwind(|| World::run(seed, None)) else {
            panic!(
                "repeat this with HONGBAO_SIMULATE_SEED={seed} cargo test -p hongbao-rules --test simulate"
            )
        };
        for (situation, times) in seen.into_iter().chain([("seed", 1)]) {
            *tally.entry(situation).or_default() += times;
        }
    }
    tally.iter().for_each(|(situation, times)| println!("{times:>12}  {situation}"));
    tally
}

#[test]
fn the_rules_hold_under_faults() {
    if let Some(seed) = setting("HONGBAO_SIMULATE_SEED") {
        simulate([seed].into_iter());
    } else if let Some(secs) = setting("HONGBAO_SIMULATE_SECS") {
        let end = Instant::now() + Duration::from_secs(secs);
        simulate((rand::random::<u32>().into()..).take_while(|_| Instant::now() < end));
    } else {
        let tally = simulate(SEEDS.chain(RARE_SEEDS));
        let missing: Vec<_> = SITUATIONS.iter().filter(|name| !tally.contains_key(*name)).collect();
        assert!(missing.is_empty(), "no seed ran into {missing:?}");
    }
}

/// Whether some fixed seed fails with this message, given this bug in the storage.
fn is_caught(bug: Bug, message: &str) -> bool {
    let fail = |seed| panic::catch_unwind(|| World::run(seed, Some(bug))).err();
    let mut failures = SEEDS.filter_map(fail);
    failures.any(|it| it.downcast::<String>().is_ok_and(|text| text.starts_with(message)))
}

#[test]
fn a_double_fold_is_caught() {
    assert!(is_caught(Bug::DoubleFold, "a fold made money"));
}

#[test]
fn a_lost_credit_is_caught() {
    assert!(is_caught(Bug::LostCredit, "a fold lost money"));
}

#[test]
fn a_seed_repeats_exactly() {
    let runs = [1, 2, 1, 2].map(|seed| World::run(seed, None));
    assert_eq!(runs[..2], runs[2..]);
    assert_ne!(runs[0], runs[1]);
}
