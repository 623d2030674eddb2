//! Seeded properties of the pure code: the splits and the codecs.

mod frames;
mod json;
mod pages;
mod splits;
mod values;
mod vectors;

use proptest::test_runner::{Config, RngSeed};

/// The same cases on every run.
fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(888), failure_persistence: None, ..Config::default() }
}
