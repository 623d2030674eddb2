//! Two daemons on a real three-member Group Replication cluster, whose primary is killed under load.
//!
//! It needs MySQL, so `make test-cluster` runs it and `cargo test` does not.

#[path = "support/mod.rs"]
pub mod support;

use std::{
    collections::BTreeMap,
    sync::{
        Mutex,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    thread,
    time::Instant,
};

use hongbao::sandbox::{Group, Size, free_port};
use support::*;

#[test]
fn nothing_acknowledged_is_lost_with_the_primary() {
    let dir = scratch_dir();
    let mut group = Group::start(dir.path(), Size::Small).unwrap();
    let database = Database::on(&group.members[0]);
    let hosts: Vec<_> =
        group.members.iter().rev().map(|member| format!("127.0.0.1:{}", member.port())).collect();
    // The primary is listed last, so it has to be looked for.
    let url = database.url().replace(&hosts[2], &hosts.join(","));
    let peers = [(); 2].map(|()| format!("127.0.0.1:{}", free_port().unwrap()));
    let setup =
        Setup::on(database).env("HONGBAO_MYSQL_URL", url).env("HONGBAO_PEERS", peers.join(","));
    setup.run(&["migrate"]).success();
    let daemons = peers.map(|own| setup.clone().env("HONGBAO_BINARY", own).serve());
    let envelope = daemons[0].fund_and_send(json!({"total": 100_000_000, "count": 1_000_000}));

    let (acknowledged, is_over) = (Mutex::new(BTreeMap::new()), AtomicBool::new(false));
    let count = || acknowledged.lock().unwrap().len();
    thread::scope(|scope| {
        for (client, daemon) in daemons.iter().cycle().take(4).enumerate() {
            let (envelope, acknowledged, is_over) = (&envelope, &acknowledged, &is_over);
            scope.spawn(move || {
                for first in (client * 250_000..)
                    .step_by(20)
                    .take(12_000)
                    .take_while(|_| !is_over.load(SeqCst))
                {
                    let shares = daemon.claim_many(envelope, first..first + 20);
                    let shares = shares
                        .iter()
                        .map(|share| (share.text("user").to_owned(), share.int("amount")));
                    acknowledged.lock().unwrap().extend(shares);
                }
            });
        }
        eventually("claims before the fault", || count() > 2_000);
        group.members[0].kill();
        let killed = Instant::now();
        eventually("an election", || group.primary().is_some());
        let (elected, before) = (killed.elapsed(), count());
        eventually("claims on the new primary", || count() > before + 80);
        println!(
            "elected after {elected:.1?}; claims resumed {:.1?} later",
            killed.elapsed() - elected
        );
        eventually("claims after the fault", || count() > before + 2_000);
        is_over.store(true, SeqCst);
    });

    let primary = group.members[group.primary().unwrap()].port();
    let mut session = Session::open(&setup.db.url_at(primary));
    let stored: Vec<(String, i64)> = session.rows("SELECT user, amount FROM claims ORDER BY user");
    assert_eq!(stored, acknowledged.into_inner().unwrap().into_iter().collect::<Vec<_>>());
    let claimed: i64 = stored.iter().map(|(_, amount)| amount).sum();
    eventually_eq(|| session.one::<i64>("SELECT SUM(balance) FROM wallets"), claimed);
    daemons[0].run(&["audit"]).success();
}
