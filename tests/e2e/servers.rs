//! Servers that are set up wrongly, stall, fill up or move.

use std::{
    fs,
    io::{self, Read, Write},
    net::{TcpListener, TcpStream},
    process::Command,
    thread,
};

use hongbao_devdb::{Flavor, Process};

use crate::support::*;

#[track_caller]
fn await_unready(daemon: &Daemon, cause: &str) {
    eventually(&format!("/readyz to fail with {cause:?}"), || {
        let reply = daemon.admin.once().get("/readyz");
        reply.status == 503 && reply.text.contains(cause)
    });
}

fn status(server: &PrivateMysql, name: &str) -> String {
    let query = format!("SHOW GLOBAL STATUS LIKE '{name}'");
    Session::open(&server.url()).one::<(String, String)>(&query).1
}

#[test]
fn a_server_that_comes_back_less_durable_takes_no_money() {
    let server = PrivateMysql::start(&[]);
    let (setup, proxy) = Setup::on(Database::on(&server)).proxied();
    let daemon = setup.start();
    daemon.deposit("alice", 5);

    let setting = server.set_durable(false);
    proxy.cut_all();
    eventually("a refusal to connect", || daemon.log().contains(&format!("because {setting} is")));
    proxy.cut_all();
    let deposit = daemon.once().create("/v1/users/alice/deposits", json!({"amount": 1}));
    deposit.refused(503, "busy");

    server.set_durable(true);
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

#[test]
fn a_ledger_or_a_set_that_cannot_take_writes_fails_check_and_readyz() {
    let server = PrivateMysql::with_binlog();
    let (set, other_ledger) = (Database::on(&server), Setup::fresh());
    let mut daemons =
        [Setup::on(Database::on(&server)), other_ledger.env("HONGBAO_SETS", set.url())]
            .map(|setup| setup.start());
    let mut cases = vec![("read_only", "ON", "OFF")];
    if server.flavor() != Flavor::OceanBase {
        cases.push(("binlog_format", "STATEMENT", "ROW"));
    }
    for (setting, bad, good) in cases {
        server.execute(&format!("SET GLOBAL {setting} = '{bad}'")).unwrap();
        let cause = format!("{setting} is {bad}");
        for daemon in &daemons {
            daemon.run(&["check"]).failure(&cause);
            await_unready(daemon, &cause);
        }
        server.execute(&format!("SET GLOBAL {setting} = '{good}'")).unwrap();
        for daemon in &mut daemons {
            daemon.await_ready();
            let envelope = daemon.fund_and_send(json!({"total": 5, "count": 1}));
            daemon.claim(&envelope, "bob").ok();
        }
    }
}

#[test]
fn readyz_fails_for_sets_only_when_none_is_usable() {
    let server = PrivateMysql::start(&[]);
    let (unfit, other) = (Database::on(&server), Database::fresh());
    let proxy = Proxy::to(other.port);
    let sets = [unfit.url(), other.url_at(proxy.port())].join(",");
    let mut daemon = Setup::fresh().env("HONGBAO_SETS", sets).start();

    server.execute("SET GLOBAL read_only = ON").unwrap();
    eventually_eq(|| daemon.metric(r#"hongbao_set_health{set="0"}"#), 0.0);
    daemon.run(&["check"]).failure("read_only is ON");
    assert_eq!(daemon.admin.once().get("/readyz").status, 200);
    daemon.claim(&daemon.fund_and_send(json!({"total": 5, "count": 1})), "bob").ok();

    proxy.set_stalled(true);
    await_unready(&daemon, "read_only is ON");
    await_unready(&daemon, "SET 1: it is down");
    proxy.set_stalled(false);
    daemon.await_ready();
}

#[test]
fn readyz_fails_while_the_only_set_does_not_answer() {
    let set = Database::fresh();
    let proxy = Proxy::to(set.port);
    let mut daemon = Setup::fresh().env("HONGBAO_SETS", set.url_at(proxy.port())).start();
    proxy.set_stalled(true);
    await_unready(&daemon, "SET 0: it is down");
    proxy.set_stalled(false);
    daemon.await_ready();
}

#[test]
fn a_server_that_restarts_with_innodb_read_only_fails_check_and_readyz() {
    let mut server = PrivateMysql::start(&[]);
    let daemon = Setup::on(Database::on(&server)).start();
    server.restart_with(&["--innodb-read-only"]).unwrap();
    daemon.run(&["check"]).failure("innodb_read_only is ON");
    await_unready(&daemon, "innodb_read_only is ON");
}

#[test]
fn a_semi_synchronous_primary_must_wait_before_it_shows_a_commit() {
    let is_mysql = Flavor::installed().unwrap() == Flavor::MySql;
    let (source, replica) = if is_mysql { ("source", "replica") } else { ("master", "slave") };
    let start = |id: u8, role: &str| {
        let mut options = vec![
            format!("--server-id={id}"),
            format!("--loose-rpl-semi-sync-{role}-enabled=ON"),
            "--log-bin=binlog".into(),
            "--sync-binlog=1".into(),
        ];
        options.extend(is_mysql.then(|| format!("--plugin-load-add=semisync_{role}.so")));
        PrivateMysql::start(&options.iter().map(String::as_str).collect::<Vec<_>>())
    };
    let (primary, secondary) = (start(1, source), start(2, replica));
    let account = mysql_async::Opts::from_url(&primary.url()).unwrap();
    let (port, password) = (primary.port(), account.pass().unwrap());
    let change =
        if is_mysql { "REPLICATION SOURCE TO GET_SOURCE_PUBLIC_KEY = 1," } else { "MASTER TO" };
    let follow = format!(
        "CHANGE {change} {source}_host = '127.0.0.1', {source}_port = {port}, \
         {source}_user = 'hongbao', {source}_password = '{password}'; START {replica}"
    );
    secondary.execute(&follow).unwrap();
    eventually_eq(|| status(&primary, &format!("Rpl_semi_sync_{source}_clients")), "1");

    let setting = format!("rpl_semi_sync_{source}_wait_point");
    let wait = |point: &str| primary.execute(&format!("SET GLOBAL {setting} = {point}")).unwrap();
    let remedy = format!("{setting} is AFTER_COMMIT; set it to AFTER_SYNC");
    wait("AFTER_SYNC");
    let daemon = Setup::on(Database::on(&primary)).start();
    daemon.deposit("alice", 5);
    assert_ne!(status(&primary, &format!("Rpl_semi_sync_{source}_yes_tx")), "0");

    wait("AFTER_COMMIT");
    for command in ["check", "serve"] {
        daemon
            .setup
            .clone()
            .without_addresses()
            .with_free_addresses()
            .run(&[command])
            .failure(&remedy);
    }
    await_unready(&daemon, &remedy);
    daemon.once().create("/v1/users/alice/deposits", json!({"amount": 1})).refused(503, "busy");
    wait("AFTER_SYNC");
    assert_eq!(daemon.deposit("alice", 2)["balance"], 7);
}

/// `Aborted_connects` counts the same broken handshakes as `max_connect_errors`, from which
/// 127.0.0.1 is exempt.
#[test]
fn a_stall_breaks_no_handshake_and_piles_up_few_connections() {
    let mut server = PrivateMysql::start(&[]);
    let set = Database::on(&server);
    let mut daemon = Setup::on(Database::on(&server)).env("HONGBAO_SETS", set.url()).start();
    let envelope = daemon.fund_and_send(json!({"total": 100, "count": 100}));
    let count = |server: &PrivateMysql, name| status(server, name).parse::<u32>().unwrap();
    let before = ["Aborted_connects", "Connections"].map(|name| count(&server, name));

    server.signal(Signal::STOP);
    eventually("attempts to connect to time out", || {
        assert!(daemon.once().claim(&envelope, "bob").is_transient());
        daemon.log().matches("cannot connect").count() >= 12
    });
    server.signal(Signal::CONT);
    daemon.await_ready();
    daemon.claim(&envelope, "bob").ok();
    assert_eq!(count(&server, "Aborted_connects"), before[0]);
    assert!(count(&server, "Connections") - before[1] < 100);
}

#[test]
fn oceanbase_is_not_started_outside_a_network_of_its_own() {
    let dir = scratch_dir();
    let program = dir.path().join("seekdb");
    fs::write(&program, "").unwrap();
    // A new namespace, because the tests may be running in one that would do.
    let mut command = Command::new("unshare");
    command.args(["--map-root-user", "--net", "sh", "-c", r#"ip link set lo up && exec "$0" dev"#]);
    command.arg(env!("CARGO_BIN_EXE_hongbao")).current_dir(dir.path());
    command.env("HONGBAO_MYSQLD", program).env("PATH", "/usr/sbin:/usr/bin:/sbin:/bin");
    run(command).failure("scripts/isolated");
}

#[test]
fn connections_to_a_database_have_keepalive() {
    let (setup, proxy) = Setup::fresh().proxied();
    let _daemon = setup.start();
    let server = format!("0100007F:{:04X}", proxy.port());
    eventually("a connection whose keepalive timer runs", || {
        fs::read_to_string("/proc/net/tcp").unwrap().lines().any(|line| {
            let columns: Vec<_> = line.split_whitespace().collect();
            columns[2] == server && columns[5].starts_with("02:")
        })
    });
}

#[test]
fn a_proxy_that_ignores_wait_timeout_is_refused() {
    const IGNORED: &[u8] = b" wait_timeout = 3,";
    let setup = Setup::fresh();
    setup.run(&["migrate"]).success();
    let (proxy, port) = (TcpListener::bind("127.0.0.1:0").unwrap(), setup.db.port);
    let url = setup.db.url_at(proxy.local_addr().unwrap().port());
    thread::spawn(move || {
        for mut client in proxy.incoming().flatten() {
            let mut server = TcpStream::connect(("127.0.0.1", port)).unwrap();
            let mut replies = (server.try_clone().unwrap(), client.try_clone().unwrap());
            thread::spawn(move || io::copy(&mut replies.0, &mut replies.1));
            thread::spawn(move || {
                let mut buffer = [0; 4_096];
                while let Ok(length @ 1..) = client.read(&mut buffer) {
                    let request = &mut buffer[..length];
                    if let Some(at) = request.windows(IGNORED.len()).position(|it| it == IGNORED) {
                        request[at..at + IGNORED.len()].fill(b' ');
                    }
                    server.write_all(request).ok();
                }
            });
        }
    });
    setup.env("HONGBAO_MYSQL_URL", url).run(&["check"]).failure("wait_timeout is 28800");
}

#[test]
fn memcached_is_followed_when_its_name_moves() {
    let setup = Setup::fresh().with_free_addresses();
    setup.run(&["migrate"]).success();
    let address = setup.memcached().address().replace("127.0.0.1", "memcached.test");
    let (hosts, log) = (setup.file("hosts", "127.0.0.2 memcached.test\n"), setup.file("log", ""));
    let serve = setup.clone().env("HONGBAO_MEMCACHED", address).command(&["serve"]);
    // In a mount namespace, so that the daemon alone sees these hosts.
    let mut command = Command::new("unshare");
    command.args(["--map-root-user", "--mount", "sh", "-c"]);
    command.arg(r#"mount --bind "$0" /etc/hosts && exec "$1" serve"#);
    command.arg(&hosts).arg(serve.get_program()).stderr(fs::File::create(&log).unwrap());
    command.envs(serve.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let mut daemon = Process::spawn(command).unwrap();
    let said = || fs::read_to_string(&log).unwrap();
    let is_serving = || said().contains("serving").then_some(()).ok_or(anyhow::anyhow!(said()));
    daemon.wait_until(PATIENCE, is_serving).unwrap_or_else(|error| panic!("{error}: {}", said()));

    let api = Api::new(setup.variable("HONGBAO_HTTP").unwrap(), API_KEY);
    api.claim(&api.fund_and_send(json!({"total": 5, "count": 1})), "bob").ok();
    eventually("memcached to fail", || said().contains("memcached failed"));
    fs::write(&hosts, "127.0.0.1 memcached.test\n").unwrap();
    eventually("memcached to be found", || said().contains("memcached is back"));
}

#[test]
fn a_full_tablespace_is_busy_with_its_cause_until_there_is_room() {
    let limit = |size| format!("--innodb-data-file-path=ibdata1:12M:autoextend:max:{size}");
    let mut server = PrivateMysql::start(&[&limit("64M")]);
    let db = Database::on(&server);
    // MySQL keeps partitions out of the tablespace that can be given a limit.
    let (is_mysql, limited) = (db.flavor == Flavor::MySql, "TABLESPACE innodb_system");
    db.execute(&format!("SET GLOBAL innodb_file_per_table = {is_mysql}"));
    let mut daemon = Setup::on(db).start();
    let envelope = daemon.fund_and_send(json!({"total": 10, "count": 10}));
    let sale = daemon.open_sale(json!({"stock": 10}));
    daemon.deposit("alice", 5);

    // InnoDB says that it is full while a few megabytes are left, so triggers make each row larger.
    let mut session = daemon.db().session();
    session.execute(&format!(
        "ALTER TABLE meta {limited}; CREATE TABLE ballast (body LONGBLOB) {limited}; \
         CREATE TABLE padding (body LONGBLOB) {limited}"
    ));
    for table in ["pages", "orders"] {
        session.execute(&format!(
            "CREATE TRIGGER pad_{table} BEFORE INSERT ON {table} FOR EACH ROW \
             INSERT INTO padding VALUES (REPEAT('x', 6000000))"
        ));
    }
    // MariaDB aborts if a rollback finds no space, which happens when others write as it fills up.
    daemon.db().await_folded();
    eventually_eq(|| daemon.db().int("SELECT COUNT(*) FROM placements"), 0);
    daemon.signal(Signal::STOP);
    let fill = "INSERT INTO ballast VALUES (REPEAT('x', 500000))";
    let full = std::iter::repeat_with(|| session.try_rows::<u8>(fill)).find_map(Result::err);
    let full = full.unwrap().to_string();
    assert!(full.contains("is full"), "{full}");
    daemon.signal(Signal::CONT);

    let once = daemon.once();
    for reply in [
        once.claim(&envelope, "bob"),
        once.order(&sale, "bob"),
        once.create("/v1/users/alice/deposits", json!({"amount": 1})),
        once.send(json!({"sender": "alice", "total": 5, "count": 1})),
        once.claim(&envelope, "carol"),
    ] {
        let problem = reply.refused(503, "busy");
        assert!(problem.text("detail").contains("full"), "{problem}");
    }
    await_unready(&daemon, "full");
    let alarms = || daemon.metric("hongbao_alarms_total{kind=\"database_full\"}");
    // It is raised each second, and goes on without any request.
    eventually("the alarm to last", || alarms() >= 7.0);
    await_unready(&daemon, "full");

    server.restart_with(&[&limit("256M")]).unwrap();
    daemon.db().execute("DROP TRIGGER pad_pages; DROP TRIGGER pad_orders");
    daemon.await_ready();
    assert_eq!(daemon.claim(&envelope, "dave").expect(201).int("position"), 1);
    assert_eq!((daemon.stock(&sale)[0], daemon.balance("alice")), (10, 5));
    daemon.order(&sale, "bob").ok();
    daemon.send(json!({"sender": "alice", "total": 5, "count": 1})).ok();
    daemon.run(&["audit"]).success();
}
