//! Database servers whose own settings are not the ones that hongbao needs.

use crate::support::*;

#[test]
fn a_server_that_comes_back_less_durable_takes_no_money() {
    let server = PrivateMysql::start(&[]);
    let (setup, proxy) = Setup::on(Database::on(&server)).proxied();
    let daemon = setup.start();
    daemon.deposit("alice", 5);

    server.execute("SET GLOBAL innodb_flush_log_at_trx_commit = 2").unwrap();
    eventually("a refusal to connect", || {
        proxy.cut_all();
        daemon.log().contains("could lose a commit")
    });
    proxy.cut_all();
    let deposit = daemon.once().create("/v1/users/alice/deposits", json!({"amount": 1}));
    deposit.refused(503, "busy");

    server.execute("SET GLOBAL innodb_flush_log_at_trx_commit = 1").unwrap();
    assert_eq!(daemon.deposit("alice", 2)["balance"], 7);
}

#[test]
fn a_servers_odd_defaults_change_nothing() {
    let server = PrivateMysql::start(&[]);
    let db = Database::on(&server);
    let defaults = "SET GLOBAL sql_safe_updates = 1, GLOBAL max_join_size = 1, GLOBAL autocommit = 0, \
        GLOBAL unique_checks = 0, GLOBAL sql_select_limit = 1, GLOBAL completion_type = 'CHAIN', \
        GLOBAL sql_mode = 'ANSI,NO_BACKSLASH_ESCAPES'";
    server.execute(defaults).unwrap();
    let daemon = Setup::on(db).start();
    let envelope = daemon.fund_and_send(json!({"total": 9, "count": 3, "split": "equal"}));
    for user in ["o'neil", "back\\slash", "红包"] {
        daemon.claim(&envelope, user).ok();
        daemon.await_balance(user, 3);
    }
    daemon.run(&["audit"]).success();
}
