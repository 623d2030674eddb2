//! Read replicas, with real replication. The servers' own query logs say where each read went.

use std::fs;

use hongbao_devdb::Flavor;

use crate::support::*;

/// Parts of the statements that only a user's entries, a summary and a list of sales run.
const ENTRIES: &str = "newest STRAIGHT_JOIN entry_rows";
const SUMMARY: &str = "is_cash";
const SALES: &str = "SELECT (SELECT id FROM envelopes FORCE INDEX (by_state)";

fn server(id: u32) -> PrivateMysql {
    let id = format!("--server-id={id}");
    let common = [
        &id,
        "--relay-log=relay",
        "--relay-log-recovery=ON",
        "--general-log",
        "--general-log-file=queries",
    ];
    let gtids: &[&str] = match Flavor::installed().unwrap() {
        Flavor::MariaDb => &["--log-bin=binlog", "--sync-binlog=1", "--binlog-format=ROW"],
        _ => &["--gtid-mode=ON", "--enforce-gtid-consistency=ON"],
    };
    PrivateMysql::start(&[&common[..], gtids].concat())
}

/// Runs statements that are written in MySQL's words.
fn steer(replica: &PrivateMysql, sql: &str) {
    let sql = match replica.flavor() {
        Flavor::MariaDb => sql
            .replace(
                "SOURCE_AUTO_POSITION = 1, GET_SOURCE_PUBLIC_KEY = 1",
                "MASTER_USE_GTID = slave_pos",
            )
            .replace("REPLICATION SOURCE", "MASTER")
            .replace("SOURCE_", "MASTER_"),
        _ => sql.into(),
    };
    replica.execute(&sql).unwrap();
}

fn follow(replica: &PrivateMysql, primary: &PrivateMysql) {
    let (url, port) = (primary.url(), primary.port());
    let password = url.split([':', '@']).nth(2).unwrap();
    let sql = format!(
        "CHANGE REPLICATION SOURCE TO SOURCE_HOST = '127.0.0.1', SOURCE_PORT = {port}, SOURCE_USER = 'hongbao', \
         SOURCE_PASSWORD = '{password}', SOURCE_AUTO_POSITION = 1, GET_SOURCE_PUBLIC_KEY = 1; START REPLICA"
    );
    steer(replica, &sql);
}

fn delay(replica: &PrivateMysql, secs: u32) {
    let change = format!("CHANGE REPLICATION SOURCE TO SOURCE_DELAY = {secs}");
    steer(replica, &format!("STOP REPLICA; {change}; START REPLICA"));
}

/// How often a server has received this text. MariaDB's statistics by statement leave out scripts.
fn count(server: &PrivateMysql, text: &str) -> usize {
    let dir: String = Session::open(&server.url()).one("SELECT @@datadir");
    String::from_utf8_lossy(&fs::read(format!("{dir}/queries")).unwrap()).matches(text).count()
}

fn reads(daemon: &Daemon, database: &str, outcome: &str) -> f64 {
    daemon.metric(&format!(
        "hongbao_replica_reads_total{{database=\"{database}\",outcome=\"{outcome}\""
    ))
}

#[track_caller]
fn await_down(daemon: &Daemon, count: u8) {
    eventually_eq(|| daemon.metric("hongbao_replicas_down"), f64::from(count));
}

/// Deposits through one daemon, and at once finds the entry through the other, with no retry.
#[track_caller]
fn read_own_write(writer: &Daemon, reader: &Daemon) {
    let user = fresh_key();
    writer.deposit(&user, 7);
    assert_eq!(movements(&reader.once().entries(&user)), [("deposit", 7)]);
}

/// It is one test, because two servers take long to start.
#[test]
fn lists_go_to_a_replica_only_while_it_has_every_write() {
    let [primary, mut replica] = at_once(2, |n| server(n as u32 + 1)).try_into().ok().unwrap();
    follow(&replica, &primary);
    let db = Database::on(&primary);
    let (name, password, port) = (&db.name, fresh_key(), replica.port());
    db.execute(&format!(
        "CREATE USER lists IDENTIFIED BY '{password}'; GRANT SELECT ON {name}.* TO lists"
    ));
    let url = format!("mysql://lists:{password}@127.0.0.1:{port}/{name}");
    let writer = Setup::on(db).start();
    let setup = writer.setup.clone().without_addresses();
    let setup = setup.env("HONGBAO_REPLICA_URLS", url);
    let reader = setup.serve();
    await_down(&reader, 0);

    every_list_is_the_same_on_the_replica(&writer, &reader);
    // A read that the replica serves is one that the primary does not.
    let counts = |statement| [&primary, &replica].map(|server| count(server, statement));
    for (path, statement) in [
        ("users/alice/entries", ENTRIES),
        ("users/alice/summary", SUMMARY),
        ("sales?state=open", SALES),
    ] {
        eventually(path, || {
            let before = counts(statement);
            reader.get(&format!("/v1/{path}")).ok();
            let after = counts(statement);
            after[0] == before[0] && after[1] > before[1]
        });
    }
    let before = count(&replica, ENTRIES);
    eventually("fresh writes on the replica", || {
        read_own_write(&writer, &reader);
        count(&replica, ENTRIES) >= before + 20
    });
    assert!(count(&replica, "SET SESSION TRANSACTION READ ONLY") > 0);
    money_is_decided_without_the_replica(&reader, &replica);
    a_set_has_replicas_of_its_own(&primary, &replica);

    let passes_over = |replica_counts: &dyn Fn() -> usize| {
        let on_replica = replica_counts();
        let read_from_primary = || {
            let before = count(&primary, ENTRIES);
            read_own_write(&writer, &reader);
            assert!(count(&primary, ENTRIES) > before);
        };
        // The first comes before the daemon can know.
        read_from_primary();
        await_down(&reader, 1);
        read_from_primary();
        assert_eq!(replica_counts(), on_replica);
    };
    steer(&replica, "STOP REPLICA");
    passes_over(&|| count(&replica, ENTRIES));
    assert!(reader.log().contains("behind"));
    setup.run(&["check"]).failure("cannot be used");
    delay(&replica, 0);
    await_down(&reader, 0);

    delay(&replica, 3_600);
    passes_over(&|| count(&replica, ENTRIES));
    delay(&replica, 0);
    await_down(&reader, 0);

    replica.signal(Signal::STOP);
    passes_over(&|| 0);
    replica.signal(Signal::CONT);
    await_down(&reader, 0);

    replica.kill();
    passes_over(&|| 0);
    replica.restart().unwrap();
    await_down(&reader, 0);
}

fn every_list_is_the_same_on_the_replica(writer: &Daemon, reader: &Daemon) {
    let envelope = writer.fund_and_send(json!({"total": 10, "count": 2, "reference": "r"}));
    let share = writer.claim(&envelope, "bob").ok();
    writer.await_balance("bob", share.int("amount"));
    writer.order(&writer.open_sale(json!({"stock": 3})), "bob").ok();
    eventually_eq(|| writer.list("/v1/users/bob/orders").len(), 1);
    writer.win_coupons("bob", &writer.template(json!({})), 5, 2);
    writer.await_coupons("bob", &[5, 5]);
    writer.redeem(json!({"user": "bob", "merchant": "shop", "amount": 1, "reference": "r"})).ok();
    let lists = "users/bob/entries users/bob/summary users/bob/orders users/bob/coupons users/bob/pending-shares \
        entries envelopes?state=open envelopes?reference=r sales?state=open redemptions?reference=r payouts";
    for path in lists.split(' ').map(|list| format!("/v1/{list}")) {
        eventually(&path, || {
            let before = reads(reader, "ledger", "served");
            let is_same = reader.get(&path).ok() == writer.get(&path).ok();
            is_same && reads(reader, "ledger", "served") > before
        });
    }
}

fn money_is_decided_without_the_replica(daemon: &Daemon, replica: &PrivateMysql) {
    let tables = ["wallet_rows", "pages", "coupons", "feed", "flow_rows"];
    let selects = || tables.map(|table| count(replica, &format!("FROM {table}")));
    let before = selects();
    let envelope = daemon.fund_and_send(json!({"total": 10, "count": 1}));
    daemon.claim(&envelope, "carol").ok();
    daemon.await_balance("carol", 10);
    daemon.redeem(json!({"user": "bob", "merchant": "shop", "amount": 1})).ok();
    daemon.get("/v1/events").ok();
    daemon.get("/v1/statement").ok();
    assert_eq!(selects(), before);
}

/// The ledger's replica is given wrongly. Its server has every GTID, so only its id tells it apart.
fn a_set_has_replicas_of_its_own(primary: &PrivateMysql, replica: &PrivateMysql) {
    let set = Database::on(primary);
    let (url, copy) = (set.url(), set.url_at(replica.port()));
    let config =
        format!("replica_urls = ['{copy}']\n[[sets]]\nurl = '{url}'\nreplica_urls = ['{copy}']");
    let daemon = Setup::on(Database::on(primary)).config(&config).start();
    daemon.open_sale(json!({"stock": 1}));
    eventually("a list from the SET's replica", || {
        assert_eq!(daemon.list("/v1/sales?state=open").len(), 1);
        reads(&daemon, "SET 0", "served") > 0.0
    });
    eventually("a warning", || daemon.log().contains("it is not a copy of this database"));
    read_own_write(&daemon, &daemon);
    assert_eq!(reads(&daemon, "ledger", "unusable"), 1.0);
}

#[test]
fn without_gtids_the_primary_serves_and_the_daemon_says_why() {
    let server = PrivateMysql::start(match Flavor::installed().unwrap() {
        Flavor::MariaDb => &["--skip-log-bin"],
        _ => &["--gtid-mode=OFF"],
    });
    let setup = Setup::on(Database::on(&server));
    let daemon = setup.clone().env("HONGBAO_REPLICA_URLS", setup.db.url()).start();
    eventually("a warning", || daemon.log().contains("the primary has no GTIDs"));
    read_own_write(&daemon, &daemon);
    assert_eq!(reads(&daemon, "ledger", "unusable"), 1.0);
}

#[test]
fn a_replicas_url_names_one_server_and_follows_the_rules_for_tls() {
    for (urls, cause) in [
        ("mysql://a:b@replica.test:3306/c", "beyond loopback"),
        ("mysql://a:b@127.0.0.1:1,127.0.0.1:2/c", "a URL of its own"),
    ] {
        Setup::fresh().env("HONGBAO_REPLICA_URLS", urls).run(&["serve"]).failure(cause);
    }
}
