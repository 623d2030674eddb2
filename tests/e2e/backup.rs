//! The commands that the operations guide gives for a backup and a restore.

use std::{path::Path, thread};

use mysql_async::Opts;

use crate::support::*;

/// Runs one of the guide's `bash` blocks in `home`, with the account and the database of `url`.
fn follow(block: usize, setup: &Setup, home: &Path, url: &str) {
    let guide = include_str!("../../docs/operations.md");
    let script = code_blocks(guide, "bash")[block];
    let account = Opts::from_url(url).unwrap();
    let (user, password) = (account.user().unwrap(), account.pass().unwrap_or_default());
    let port = account.tcp_port();
    let client =
        format!("[client]\nhost=127.0.0.1\nport={port}\nuser={user}\npassword={password}\n");
    std::fs::write(home.join(".my.cnf"), client).unwrap();

    let mut bash = setup.shell(script);
    bash.current_dir(home).env("HOME", home).env("DB", account.db_name().unwrap());
    run(bash).success();
}

#[test]
fn a_dump_taken_under_load_is_restored_on_another_server_passes_the_audit_and_serves() {
    let daemon = Daemon::start();
    let envelope = daemon.fund_and_send(json!({"total": 10_000_000, "count": 100_000}));
    let share = daemon.claim(&envelope, "李'\\").ok();
    let sale = daemon.open_sale(json!({"stock": 5}));
    daemon.order(&sale, "bob").ok();

    let (home, setup) = (scratch_dir(), daemon.setup.clone());
    thread::scope(|scope| {
        let dump = scope.spawn(|| follow(0, &setup, home.path(), &setup.db.url()));
        for first in (0..50_000).step_by(10).take_while(|_| !dump.is_finished()) {
            daemon.claim_many(&envelope, first..first + 10);
        }
    });

    let server = PrivateMysql::start(&[]);
    let url = format!("{}_restored", server.url());
    let setup = setup.without_addresses().env("HONGBAO_MYSQL_URL", &url);
    drop(daemon);
    follow(1, &setup, home.path(), &url);

    let restored = setup.serve();
    assert_eq!(restored.claim(&envelope, "李'\\").expect(200), share);
    let in_view: i64 = Session::open(&url).one("SELECT amount FROM claims WHERE position = 1");
    assert_eq!(in_view, share.int("amount"));
    let late = restored.claim(&envelope, "late").ok();
    restored.await_balance("late", late.int("amount"));
    restored.order(&sale, "carol").ok();
    restored.run(&["audit"]).success();
}
