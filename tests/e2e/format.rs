//! Stored data outlives a release. `tests/format` has a deployment of each format, and what made it.

#[path = "../format/checks.rs"]
mod checks;

use crate::support::*;

/// A deployment's tables, and what its callers were told.
struct Dump {
    sql: &'static str,
    told: &'static str,
}

const FORMAT_1: Dump =
    Dump { sql: include_str!("../format/1.sql"), told: include_str!("../format/1.jsonl") };
const FORMAT_2: Dump =
    Dump { sql: include_str!("../format/2.sql"), told: include_str!("../format/2.jsonl") };

impl Dump {
    fn restore(&self, db: Database) -> Setup {
        let (mut sql, mut session) = (self.sql.to_owned(), db.session());
        // The two changes that docs/databases.md asks of tables that are copied to OceanBase.
        if db.flavor == hongbao_devdb::Flavor::OceanBase {
            sql = sql
                .replace(" DEFAULT CHARSET=latin1 COLLATE=latin1_swedish_ci", "")
                .replace(",\n PARTITION `future` VALUES LESS THAN MAXVALUE ENGINE = InnoDB", "");
            // By default a whole script may take 10 seconds.
            session.execute("SET ob_query_timeout = 120000000");
        }
        session.execute(&sql);
        Setup::on(db)
    }

    fn goes_on(&self) {
        let server = PrivateMysql::start(&[]);
        let setup = self.restore(Database::on(&server));
        checks::goes_on_from_where_it_stopped(&server, setup, self.told);
    }

    fn is_wound_up(&self) {
        checks::is_wound_up_years_later(self.restore(Database::without_tables()), self.told);
    }
}

#[test]
fn format_1_goes_on_from_where_it_stopped() {
    FORMAT_1.goes_on();
}

#[test]
fn format_2_goes_on_from_where_it_stopped() {
    FORMAT_2.goes_on();
}

#[test]
fn format_1_is_wound_up_years_later() {
    FORMAT_1.is_wound_up();
}

#[test]
fn format_2_is_wound_up_years_later() {
    FORMAT_2.is_wound_up();
}

#[test]
fn a_damaged_ledger_of_format_1_is_left_as_it_is_until_it_is_repaired() {
    let setup = FORMAT_1.restore(Database::without_tables()).with_free_addresses();
    setup
        .run(&["serve"])
        .failure("format 1, and this hongbao reads format 2; run `hongbao migrate`");
    setup.run(&["migrate", "--currency", "USD"]).failure("cannot change");
    for (damage, complaint, repair) in [
        ("RENAME TABLE books TO mislaid", "`books` is missing", "RENAME TABLE mislaid TO books"),
        (
            "CREATE TABLE lost LIKE events; INSERT INTO lost SELECT * FROM events WHERE first = 1; \
             DELETE FROM events WHERE first = 1",
            "no readable event 1; run `hongbao audit`",
            "INSERT INTO events SELECT * FROM lost",
        ),
        (
            "UPDATE wallets SET balance = balance + 1 WHERE user = 'bob'",
            "the balances in `wallets` add up to",
            "UPDATE wallets SET balance = balance - 1 WHERE user = 'bob'; \
             DROP TABLE counters, folded, commits, feed, inbox, posted, entry_rows, wallet_rows, \
             flow_rows, senders, payouts, unfinished_of_format_1",
        ),
    ] {
        setup.db.execute(damage);
        setup.run(&["migrate"]).failure(complaint);
        assert_eq!(setup.db.one::<String>("SELECT value FROM meta WHERE name = 'format'"), "1");
        setup.db.execute(repair);
    }
    checks::is_wound_up_years_later(setup, FORMAT_1.told);
}

#[test]
fn a_backup_of_format_1_is_refused_on_top_of_newer_tables() {
    let setup = FORMAT_1.restore(Database::without_tables());
    setup.run(&["migrate"]).success();
    setup.db.execute("UPDATE counters SET events = events + 1; DROP VIEW entries, wallets");
    // As a file from mysqldump does, this drops only the tables that it has.
    for definition in FORMAT_1.sql.split("CREATE TABLE ").skip(1) {
        let table = definition.split(' ').next().unwrap();
        setup.db.execute(&format!("DROP TABLE IF EXISTS {table}"));
    }
    setup.db.execute(FORMAT_1.sql);
    setup.run(&["migrate"]).failure("restore the backup into an empty database");
}

#[test]
fn a_newer_format_is_refused_in_the_ledger_or_in_a_set() {
    let set = Database::fresh();
    let setup = Setup::fresh().env("HONGBAO_SETS", set.url()).with_free_addresses();
    setup.run(&["migrate"]).success();
    for db in [&*setup.db, &set] {
        assert_eq!(db.one::<String>("SELECT value FROM meta WHERE name = 'format'"), "2");
        db.execute("UPDATE meta SET value = '3' WHERE name = 'format'");
        for command in [
            "serve",
            "migrate",
            "audit",
            "archive --before 2025-01-01",
            "purge --before 2025-01-01",
        ] {
            let args: Vec<_> = command.split(' ').collect();
            let said = setup.run(&args).failure("format 3, and this hongbao reads format 2");
            assert!(said.contains(&db.name) && said.contains("upgrade hongbao"), "{said}");
        }
        db.execute("UPDATE meta SET value = '2' WHERE name = 'format'");
    }
}
