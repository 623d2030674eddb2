//! Makes the current format's `N.sql`, a deployment with every kind of record, and `N.jsonl`, what
//! its callers were told.
//!
//! Run `cargo test --workspace --test make-dump` on MariaDB, whose DDL both servers read. A released
//! format's files never change: they stand for the databases that are out there.

mod dump;
mod maker;
pub mod release;
#[path = "../support/mod.rs"]
pub mod support;

use std::fs;

use hongbao_mysql::schema::FORMAT;

use crate::{release::Release, support::*};

const DIR: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/format");

#[test]
fn make_the_dump() {
    let server = PrivateMysql::start(&[]);
    let (setup, told) = maker::make(&server, Release::current());
    let (db, sql) = (&setup.db, dump::sql(&setup.db));
    let records = "give take close refund frozen seated amended adopted \
                   sale holds steps returned sale_amended";
    for record in records.split(' ') {
        assert!(sql.contains(&format!("{{\"{record}\":")), "no page has a `{record}`");
    }
    assert_eq!(db.int("SELECT COUNT(DISTINCT kind) FROM entries"), 8);
    assert_eq!(db.int("SELECT COUNT(DISTINCT is_applied) FROM inbox"), 2);
    assert_eq!(db.int("SELECT MIN(balance) FROM wallet_rows"), -30);
    fs::write(format!("{DIR}/{FORMAT}.sql"), sql).unwrap();
    fs::write(format!("{DIR}/{FORMAT}.jsonl"), told).unwrap();
}
