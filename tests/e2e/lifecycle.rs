//! Migrating, checking, starting and stopping.

use std::{net::TcpStream, thread};

use hongbao_devdb::{Flavor, Process, free_port};

use crate::support::*;

#[test]
fn migrate_may_be_interrupted_raced_and_repeated() {
    let setup = Setup::on(Database::without_tables()).with_free_addresses();
    setup.run(&["serve"]).failure("hongbao migrate");

    let mut interrupted = Process::spawn(setup.command(&["migrate"])).unwrap();
    let tables = "SELECT COUNT(*) FROM information_schema.tables WHERE table_schema = DATABASE()";
    eventually("a first table", || setup.db.int(tables) > 0);
    interrupted.kill();
    at_once(3, |_| setup.run(&["migrate"]).success());

    let daemon = setup.serve();
    let envelope = daemon.fund_and_send(json!({"total": 5, "count": 1}));
    assert!(daemon.run(&["migrate"]).success().contains("CNY"));
    daemon.run(&["migrate", "--currency", "USD"]).failure("CNY");
    assert_eq!(daemon.claim(&envelope, "bob").ok()["amount"], 5);
}

#[test]
fn a_database_that_could_lose_a_commit_is_refused_by_the_name_of_the_setting() {
    let server = PrivateMysql::with_binlog();
    let setup = Setup::on(Database::on(&server)).with_free_addresses();
    setup.run(&["migrate"]).success();
    let set = |name: &str, value| {
        (name.to_owned(), format!("SET GLOBAL {name} = {value}"), format!("SET GLOBAL {name} = 1"))
    };
    let flush = "innodb_flush_log_at_trx_commit";
    let mut cases =
        vec![set(flush, 0), set(flush, 2), set("sync_binlog", 0), set("sync_binlog", 100)];
    if server.flavor() == Flavor::OceanBase {
        let name = "enable_early_lock_release";
        let set = |value| format!("ALTER SYSTEM SET {name} = {value}");
        cases = vec![(name.into(), set(true), set(false))];
    }
    if server.flavor() == Flavor::MySql {
        let redo_log = |verb| format!("ALTER INSTANCE {verb} INNODB REDO_LOG");
        cases.push(("redo_log".into(), redo_log("DISABLE"), redo_log("ENABLE")));
    }
    for (name, weaken, restore) in cases {
        server.execute(&weaken).unwrap();
        setup.run(&["serve"]).failure(&name);
        setup.run(&["check"]).failure(&name);
        server.execute(&restore).unwrap();
    }
    setup.run(&["check"]).success();
}

#[test]
fn a_start_that_fails_says_why() {
    let daemon = Daemon::start();
    let setup = || daemon.setup.clone().without_addresses().with_free_addresses();
    let nowhere = free_port().unwrap();
    let cases = [
        (setup().without_env("HONGBAO_MYSQL_URL"), "HONGBAO_MYSQL_URL"),
        (setup().without_env("HONGBAO_API_KEY"), "HONGBAO_API_KEY"),
        (setup().without_env("HONGBAO_SECRET"), "HONGBAO_SECRET"),
        (setup().env("HONGBAO_SECRET", "x".repeat(31)), "32"),
        (setup().env("HONGBAO_SECRET", "x".repeat(32)), "another secret"),
        (setup().env("HONGBAO_MYSQL_URL", daemon.db().url_at(nowhere)), "cannot connect"),
        (setup().env("HONGBAO_HTTP", "8680"), "HONGBAO_HTTP"),
        (setup().env("HONGBAO_HTTP", &daemon.address), "in use"),
        (setup().config("cache_megabytes = 5"), "cache_megabytes"),
    ];
    for (setup, cause) in cases {
        setup.run(&["serve"]).failure(cause);
    }
    setup()
        .env("HONGBAO_MEMCACHED", format!("127.0.0.1:{nowhere}"))
        .run(&["check"])
        .failure("HONGBAO_MEMCACHED");
}

#[test]
fn sigterm_stops_accepting_answers_what_is_in_flight_and_exits() {
    let (setup, proxy) = Setup::fresh().proxied();
    let mut daemon = setup.start();
    let envelope = daemon.fund_and_send(json!({"total": 100, "count": 1}));
    let mut idle = RawConnection::open(&daemon.address);
    idle.write(request_head("GET", "/v1/users/bob", &[])).reply().expect(200);

    let (trap, client) = (proxy.at_commit(PAGE_COMMIT, CommitFault::Hold), daemon.once());
    let share = thread::scope(|scope| {
        let claim = scope.spawn(|| client.claim(&envelope, "bob"));
        trap.await_sprung();
        daemon.signal(Signal::TERM);
        eventually("the port to close", || TcpStream::connect(&daemon.address).is_err());
        drop(trap);
        claim.join().unwrap().ok()
    });
    assert!(daemon.await_exit().success());
    assert!(idle.await_close().is_empty());

    daemon.restart();
    assert_eq!(daemon.shares(&envelope), [share]);
    daemon.await_balance("bob", 100);
}
