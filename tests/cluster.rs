//! Two daemons on a real three-member Group Replication cluster, whose primary changes under load.
//!
//! It needs MySQL, so `make test-cluster` runs it and `cargo test` does not.

#[path = "support/mod.rs"]
pub mod support;

use std::{
    collections::BTreeMap,
    fs::{self, File},
    os::unix::fs::PermissionsExt,
    path::Path,
    process::Command,
    sync::{
        Mutex, MutexGuard,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    thread,
    time::Instant,
};

use hongbao_devdb::{Group, Process, Size, free_port};
use support::*;

/// A member that is starved of CPU gets expelled, so one group runs at a time.
fn take_turn() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(|failed| failed.into_inner())
}

fn loopback(port: u16) -> String {
    format!("127.0.0.1:{port}")
}

#[test]
fn the_primary_is_followed_from_a_list_of_members() {
    let (_turn, dir) = (take_turn(), scratch_dir());
    let mut group = Group::start(dir.path(), Size::Small).unwrap();
    let database = Database::on(&group.members[0]);
    // The primary is listed last, so it has to be looked for.
    let hosts: Vec<_> = group.members.iter().rev().map(|member| loopback(member.port())).collect();
    let url = database.url().replace(&hosts[2], &hosts.join(","));
    let setup = Setup::on(database).env("HONGBAO_MYSQL_URL", url);
    change_primaries(&mut group, setup.clone());

    // The member that was killed comes back outside the group, with old data, and takes writes.
    group.members[1].restart().unwrap();
    let outsider = setup.db.url_at(group.members[1].port());
    assert_eq!(Session::open(&outsider).one::<u8>("SELECT @@read_only"), 0);
    let listed = outsider.replace(&hosts[1], &[1, 0, 2].map(|n| &*hosts[n]).join(","));
    setup.clone().env("HONGBAO_MYSQL_URL", listed).serve().deposit("newcomer", 5);
    let wallets = "SELECT COUNT(*) FROM wallets WHERE user = 'newcomer'";
    assert_eq!(Session::open(&outsider).one::<u8>(wallets), 0);
    let alone = setup.env("HONGBAO_MYSQL_URL", outsider).with_free_addresses();
    for command in ["check", "serve", "migrate"] {
        alone.run(&[command]).failure("START GROUP_REPLICATION");
    }
}

#[test]
fn the_primary_is_followed_through_haproxy() {
    let (_turn, dir) = (take_turn(), scratch_dir());
    let mut group = Group::start(dir.path(), Size::Small).unwrap();
    let (database, port) = (Database::on(&group.members[0]), free_port().unwrap());
    // The checks run as the user `haproxy`, who may not be able to enter the checkout.
    let etc = tempfile::tempdir().unwrap();
    fs::set_permissions(&etc, fs::Permissions::from_mode(0o755)).unwrap();
    let _haproxy = start_haproxy(&group, etc.path(), port);
    let url = database.url_at(port);
    change_primaries(&mut group, Setup::on(database).env("HONGBAO_MYSQL_URL", url));

    // The member that was killed comes back outside the group, and takes writes.
    group.members[1].restart().unwrap();
    for (number, member) in group.members.iter().enumerate() {
        let mut check = Command::new(etc.path().join("mysql-is-primary"));
        check.env("HAPROXY_SERVER_ADDR", "127.0.0.1");
        check.env("HAPROXY_SERVER_PORT", member.port().to_string());
        assert_eq!(run(check).code == Some(0), group.primary() == Some(number), "member {number}");
    }
}

/// With the files that the project ships, and only their addresses and directory changed.
fn start_haproxy(group: &Group, dir: &Path, port: u16) -> Process {
    let password = fresh_key();
    group.members[0].execute(&format!("CREATE USER haproxy IDENTIFIED BY '{password}'")).unwrap();
    let account = format!("[client]\nuser = haproxy\npassword = {password}\n");
    fs::write(dir.join("mysql-check.cnf"), account).unwrap();
    let check = concat!(env!("CARGO_MANIFEST_DIR"), "/conf/mysql-is-primary");
    fs::copy(check, dir.join("mysql-is-primary")).unwrap();

    let mut config = include_str!("../conf/haproxy.cfg")
        .replace("/etc/haproxy", dir.to_str().unwrap())
        .replace("127.0.0.1:6446", &loopback(port));
    for (number, member) in (1..).zip(&group.members) {
        config = config.replace(&format!("10.0.0.{number}:3306"), &loopback(member.port()));
    }
    // Only root can change user.
    if !rustix::process::geteuid().is_root() {
        config = config.replace("user haproxy\n    group haproxy", "");
    }
    assert_eq!(config.matches("127.0.0.1:").count(), 4, "every address is this test's own");
    fs::write(dir.join("haproxy.cfg"), config).unwrap();
    let (mut command, log) = (Command::new("/usr/sbin/haproxy"), dir.join("haproxy.log"));
    command.args(["-db", "-f", "haproxy.cfg"]).current_dir(dir).stderr(File::create(&log).unwrap());
    let haproxy = Process::spawn(command).unwrap();
    // It takes every member for the primary until it has checked.
    eventually("HAProxy to pass over the secondaries", || {
        let log = fs::read_to_string(&log).unwrap();
        ["member2 is DOWN", "member3 is DOWN"].iter().all(|line| log.contains(line))
    });
    haproxy
}

/// Demotes the primary and then kills its successor, under load. Nothing acknowledged may be lost.
fn change_primaries(group: &mut Group, setup: Setup) {
    let peers = [(); 2].map(|()| loopback(free_port().unwrap()));
    let setup = setup.env("HONGBAO_PEERS", peers.join(","));
    eventually("a migration", || setup.run(&["migrate"]).code == Some(0));
    let daemons = peers.map(|own| setup.clone().env("HONGBAO_BINARY", own).serve());
    let envelope = daemons[0].fund_and_send(json!({"total": 100_000_000, "count": 1_000_000}));

    let (acknowledged, is_over) = (Mutex::new(BTreeMap::new()), AtomicBool::new(false));
    let await_claims = |more: usize| {
        let count = || acknowledged.lock().unwrap().len();
        let before = count();
        eventually("more claims", || count() > before + more);
    };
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
        let await_resumption = |group: &Group, what: &str| {
            let struck = Instant::now();
            eventually("an election", || group.primary().is_some());
            let elected = struck.elapsed();
            // More than were in flight.
            await_claims(80);
            let resumed = struck.elapsed() - elected;
            println!("{what}: elected after {elected:.1?}; claims resumed {resumed:.1?} later");
            await_claims(1_000);
        };
        await_claims(1_000);
        let mut heir = Session::open(&group.members[1].url());
        let uuid: String = heir.one("SELECT @@server_uuid");
        heir.execute(&format!("SELECT group_replication_set_as_primary('{uuid}')"));
        await_resumption(group, "demoted");
        assert_eq!(group.primary(), Some(1));
        group.members[1].kill();
        await_resumption(group, "killed");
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

#[test]
fn dev_serves_a_cluster_at_two_daemons_and_leaves_no_data() {
    let (_turn, dir) = (take_turn(), scratch_dir());
    let [http, binary, admin] = [(); 3].map(|()| loopback(free_port().unwrap()));
    let (mut command, output) =
        (hongbao(&["dev", "--cluster", "--dir", "."]), dir.path().join("out"));
    command.env("HONGBAO_HTTP", &http).env("HONGBAO_BINARY", binary).env("HONGBAO_ADMIN", admin);
    let file = File::create(&output).unwrap();
    command.env("HONGBAO_API_KEY", API_KEY).current_dir(dir.path());
    command.stdout(file.try_clone().unwrap()).stderr(file);
    let mut dev = Process::spawn(command).unwrap();
    let said = || fs::read_to_string(&output).unwrap();
    let is_ready = || said().contains("/env").then_some(()).ok_or_else(|| anyhow::anyhow!(said()));
    dev.wait_until(PATIENCE * 4, is_ready).unwrap_or_else(|error| panic!("{error}: {}", said()));

    let greeting = said();
    let second = greeting.split_once("serves HTTP at ").unwrap().1.split(' ').next().unwrap();
    let daemons = [&*http, second].map(|address| Api::new(address, API_KEY));
    eventually("each daemon to find the other", || said().matches("a peer is up").count() >= 2);
    let envelope = daemons[0].fund_and_send(json!({"total": 20, "count": 2, "split": "equal"}));
    for (daemon, user) in daemons.iter().zip(["bob", "carol"]) {
        daemon.claim(&envelope, user).ok();
        daemon.await_balance(user, 10);
    }
    // The settings that it leaves list every member, and the other commands take them.
    for arguments in ["bench single --seconds 1", "audit"] {
        let mut shell = Command::new("sh");
        shell.args([
            "-c",
            &format!(". ./env && \"$0\" {arguments}"),
            env!("CARGO_BIN_EXE_hongbao"),
        ]);
        shell.current_dir(dir.path());
        run(shell).success();
    }

    dev.signal(Signal::INT);
    assert!(dev.wait(PATIENCE).unwrap().success(), "{}", said());
    assert!(std::net::TcpStream::connect(second).is_err());
    assert!(fs::read_dir(dir.path()).unwrap().all(|entry| entry.unwrap().path().is_file()));
}
