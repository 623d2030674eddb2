//! `migrate` is killed, raced and overtaken.

use crate::{
    assert_old_release_refuses, await_empty, checks, gate::StoppedMigrate, old_release,
    release::Serving, support::*,
};

/// More than one transaction copies, and than several fold.
const MANY_CLAIMS: usize = 36_000;

/// An old daemon that has paid `claims` users, and the envelope, which has one more share.
fn deployment(claims: usize) -> (Serving, Value) {
    let old = old_release().start(&Setup::fresh());
    let count = claims + 1;
    let envelope = old.fund_and_send(json!({"total": 3 * count, "count": count, "split": "equal"}));
    old.claim_many(&envelope, 0..claims);
    await_empty(old.db(), "outbox");
    (old, envelope)
}

/// A checksum of all entries and wallets. The tables of format 1 and the views have these columns.
fn checksum(db: &Database) -> [i64; 2] {
    [
        "event, source, user, kind, attempt, position, amount, at))) FROM entries",
        "user, balance, sent_count, sent_amount, received_count, received_amount))) FROM wallets",
    ]
    .map(|columns| db.int(&format!("SELECT SUM(CRC32(CONCAT_WS(',', {columns}")))
}

fn assert_goes_on(daemon: &Daemon, envelope: &Value) {
    daemon.claim(envelope, "last").ok();
    daemon.await_balance("last", 3);
    daemon.send(json!({"sender": "u0", "total": 3, "count": 1})).expect(201);
    checks::await_settled_and_audit(daemon);
}

#[test]
fn a_kill_at_any_step_is_finished_by_the_next_run() {
    let (mut old, envelope) = deployment(MANY_CLAIMS);
    let setup = old.setup.clone().without_addresses().with_free_addresses();
    let kill_before = |needle, to_skip| {
        StoppedMigrate::before(&setup, needle, to_skip).kill();
        setup.run(&["serve"]).failure("`hongbao migrate`");
    };
    for (needle, to_skip) in [
        ("CREATE TABLE IF NOT EXISTS counters", 0),
        ("INSERT INTO commits", 1),
        ("UPDATE folded", 2),
        ("FROM wallet_rows) FROM counters", 0),
        ("1 to 2", 0),
    ] {
        kill_before(needle, to_skip);
        // So far the upgrade can be given up.
        old.restart();
        old.deposit("u1", 1);
    }
    kill_before("RENAME TABLE", 0);
    assert_old_release_refuses(&setup);
    // The daemon that is running still has the ledger, and this comes after all that was copied.
    let stopped = StoppedMigrate::before(&setup, "RENAME TABLE", 0);
    old.deposit("u1", 1);
    stopped.kill();
    setup.db.execute("RENAME TABLE books TO books_of_format_1");
    let before = checksum(&setup.db);

    for needle in [
        "INSERT INTO commits",
        "UPDATE folded",
        "UPDATE counters c JOIN",
        "DROP TABLE IF EXISTS books_of_format_1",
        "DROP TABLE IF EXISTS entries",
    ] {
        kill_before(needle, 0);
        assert_old_release_refuses(&setup);
    }
    // A crash of the server can stop that last script halfway.
    setup.db.execute("DROP TABLE entries");
    for needle in ["migration 4 ledger", "ALTER TABLE orders", "VIEW entries", "VALUES ('format',"]
    {
        kill_before(needle, 0);
        assert_old_release_refuses(&setup);
    }
    old.kill();
    let daemon = setup.start();
    assert_eq!(checksum(&setup.db), before);
    assert_eq!(daemon.balance("u1"), 3 + 6);
    assert_goes_on(&daemon, &envelope);
}

#[test]
fn runs_at_once_all_succeed_and_convert_once() {
    let (mut old, envelope) = deployment(MANY_CLAIMS);
    let before = checksum(old.db());
    let progress = at_once(3, |_| {
        let finished = old.setup.run(&["migrate"]);
        let progress = finished.stderr.clone();
        finished.success();
        progress
    });
    assert!(progress.concat().contains("copying the feed: 0 of 36002"), "{progress:?}");
    assert_eq!(checksum(old.db()), before);
    old.kill();
    assert_goes_on(&old.setup.serve(), &envelope);
}

#[test]
fn a_run_that_is_overtaken_changes_nothing_under_the_new_daemon() {
    for needle in [
        "SELECT first,at,body",
        "SELECT count FROM inbox",
        "1 to 2",
        "RENAME TABLE",
        "UPDATE counters c JOIN",
        "DROP TABLE IF EXISTS books_of_format_1",
        "DROP TABLE IF EXISTS entries",
        "ALTER TABLE orders",
    ] {
        let (mut old, envelope) = deployment(10);
        old.kill();
        let slow = StoppedMigrate::before(&old.setup, needle, 0);
        let daemon = old.setup.start();
        daemon.fund_and_send(json!({"total": 5, "count": 1}));
        let counters = "SELECT CONCAT_WS(',', events, batch, serial, deposited) FROM counters";
        let before: String = daemon.db().one(counters);

        // The server may have closed the slow run's connection by now, so its script is run here too.
        daemon.db().session().try_rows::<mysql_async::Row>(&slow.sql).ok();
        slow.finish();
        assert_eq!(daemon.db().one::<String>(counters), before, "{needle}");
        eventually_eq(|| daemon.db().int("SELECT COUNT(*) FROM entries"), 14);
        assert_goes_on(&daemon.sibling(), &envelope);
    }
}
