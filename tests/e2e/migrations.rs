//! `hongbao migrate` applies each numbered migration once, however it is interrupted or raced.

use hongbao_devdb::Process;

use crate::support::*;

const ALL: [&str; 13] = [
    "migration 1 ledger",
    "migration 1 set",
    "migration 2 set",
    "migration 3 ledger",
    "migration 4 ledger",
    "migration 5 ledger",
    "migration 6 ledger",
    "migration 7 ledger",
    "migration 8 ledger",
    "migration 9 ledger",
    "migration 10 ledger",
    "migration 11 set",
    "migration 12 ledger",
];

fn recorded(db: &Database) -> Vec<String> {
    let mut names: Vec<String> =
        db.rows("SELECT name FROM meta WHERE name LIKE 'migration %' ORDER BY name");
    names.sort_by_key(|name| name.split(' ').nth(1).unwrap().parse::<u32>().unwrap());
    names
}

/// Only the view of migration 2 gives this user's name back on every server.
fn assert_view_works(setup: &Setup) {
    let daemon = setup.serve();
    daemon.claim(&daemon.fund_and_send(json!({"total": 5, "count": 1})), "a\\\"b").ok();
    assert_eq!(daemon.db().one::<String>("SELECT user FROM claims"), "a\\\"b");
}

#[test]
fn a_kill_inside_any_migration_is_finished_by_racing_runs() {
    // A lock on one of its tables stops a migration halfway.
    for (table, migration) in
        [("beacons", ALL[1]), ("claims", ALL[2]), ("controls", ALL[0]), ("writers", ALL[3])]
    {
        let setup = Setup::on(Database::without_tables()).with_free_addresses();
        setup.run(&["migrate"]).success();
        setup.db.execute(
            "DELETE FROM meta WHERE name LIKE 'migration %' OR name = 'format'; DROP TABLE coupons; \
             CREATE OR REPLACE VIEW claims AS SELECT id FROM pages",
        );
        let mut reader = setup.db.session();
        reader.execute(&format!("LOCK TABLES {table} READ"));
        let mut interrupted = Process::spawn(setup.command(&["migrate"])).unwrap();
        let waiting = "SELECT COUNT(*) FROM information_schema.processlist \
            WHERE db = DATABASE() AND state LIKE 'Waiting for%lock'";
        eventually("the migration to wait", || setup.db.int(waiting) > 0);
        interrupted.kill();
        reader.execute("UNLOCK TABLES");
        assert!(!recorded(&setup.db).contains(&migration.into()), "{migration}");
        setup.run(&["serve"]).failure("hongbao migrate");

        at_once(3, |_| setup.run(&["migrate"]).success());
        assert_eq!(recorded(&setup.db), ALL);
        assert_eq!(setup.db.int("SELECT COUNT(*) FROM coupons"), 0);
        assert_view_works(&setup);
    }
}

#[test]
fn racing_runs_give_a_new_ledger_and_set_their_own_migrations() {
    let set = Database::without_tables();
    let setup = Setup::on(Database::without_tables()).env("HONGBAO_SETS", set.url());
    at_once(4, |_| setup.run(&["migrate"]).success());
    let (of_set, of_ledger): (Vec<_>, Vec<_>) = ALL.into_iter().partition(|it| it.ends_with("set"));
    assert_eq!(recorded(&setup.db), of_ledger);
    assert_eq!(recorded(&set), of_set);
}

#[test]
fn a_repeated_run_applies_nothing() {
    let setup = Setup::on(Database::without_tables());
    setup.run(&["migrate"]).success();
    // Every migration would have to wait for one of these locks.
    let mut reader = setup.db.session();
    reader.execute("LOCK TABLES controls READ, counters READ, orders READ, beacons READ, claims READ, entries READ");
    setup.run(&["migrate"]).success();
    assert_eq!(recorded(&setup.db), ALL);
}

#[test]
fn a_view_that_was_dropped_or_replaced_by_an_older_one_is_made_again() {
    for change in ["DROP VIEW claims", "CREATE OR REPLACE VIEW claims AS SELECT id FROM pages"] {
        let setup = Setup::on(Database::without_tables());
        setup.run(&["migrate"]).success();
        setup.db.execute(change);
        setup.run(&["migrate"]).success();
        assert_view_works(&setup);
    }
}
