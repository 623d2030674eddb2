//! Upgrades from the real binary of release 0.1.0.
//!
//! It needs that binary, so `make test-upgrade` runs it and `cargo test` does not.

#[path = "../format/checks.rs"]
pub mod checks;
#[path = "../format/maker.rs"]
mod maker;
#[path = "../format/release.rs"]
pub mod release;
#[path = "../support/mod.rs"]
pub mod support;

mod crashed;
mod gate;
mod interrupted;
mod serving;

use crate::{release::Release, support::*};

fn old_release() -> Release {
    let program = std::env::var_os("HONGBAO_0_1_0").expect("run `make test-upgrade`");
    Release { program: program.into(), format: 1 }
}

#[track_caller]
fn assert_old_release_refuses(setup: &Setup) {
    let setup = setup.clone().without_addresses().with_free_addresses();
    for command in ["serve", "migrate"] {
        old_release().run(&setup, &[command]).failure("upgrade hongbao");
    }
}

#[track_caller]
fn await_empty(db: &Database, table: &str) {
    eventually_eq(|| db.int(&format!("SELECT COUNT(*) FROM {table}")), 0);
}
