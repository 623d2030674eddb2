//! Ways in which MySQL would commit half of a claim without an error, if the daemon let it.

use std::thread;

use hongbao_mysql::{Failure, commit::commit, statement::close_period};
use hongbao_rules::{
    engine::PageWrite,
    format::{Keyring, Mac, Row, RowState},
};
use hongbao_types::{Amount, Id, Kind, Time};

use crate::support::*;

const PROCEDURE_NAME: &str =
    "SELECT routine_name FROM information_schema.routines WHERE routine_schema = DATABASE()";

/// Runs `meddle` after a claim has been decided, and before its transaction reaches the server.
fn claim_while_meddling(daemon: &Daemon, proxy: &Proxy, envelope: &Value, meddle: &str) -> Reply {
    let trap = proxy.at_commit(PAGE_COMMIT, CommitFault::Hold);
    thread::scope(|scope| {
        let claim = scope.spawn(|| daemon.claim(envelope, "mallory"));
        trap.await_sprung();
        daemon.db().execute(&format!("{meddle} WHERE id = {}", envelope.text("id")));
        drop(trap);
        claim.join().unwrap()
    })
}

/// Commits other work, which would carry along any half of a transaction left on a connection.
fn assert_nothing_leaked(daemon: &Daemon, envelope: &Value, bystander: &str) {
    for _ in 0..3 {
        let other = daemon.fund_and_send(json!({"total": 10, "count": 1}));
        daemon.claim(&other, bystander).ok();
    }
    daemon.await_balance(bystander, 30);
    let pages =
        format!("SELECT COUNT(*) FROM pages WHERE id = {} AND version > 0", envelope.text("id"));
    assert_eq!((daemon.db().int(&pages), daemon.balance("mallory")), (0, 0));
}

#[test]
fn an_update_that_matches_no_row_commits_nothing() {
    let (setup, proxy) = Setup::fresh().proxied();
    let daemon = setup.start();
    let meddlings = [
        "UPDATE envelopes SET remaining_amount = 0",
        "UPDATE envelopes SET remaining_count = 0",
        "UPDATE envelopes SET version = 7",
        "UPDATE envelopes SET head = REVERSE(head)",
        "DELETE FROM envelopes",
    ];
    for meddle in meddlings {
        let envelope = daemon.fund_and_send(json!({"total": 100, "count": 2}));
        claim_while_meddling(&daemon, &proxy, &envelope, meddle).refused(409, "frozen");
        assert_nothing_leaked(&daemon, &envelope, meddle);
    }
    assert!(daemon.metric("hongbao_alarms_total") >= 5.0);
}

#[test]
fn a_transaction_that_fails_halfway_is_not_finished_by_the_next() {
    let daemon = Daemon::start();
    let envelope = daemon.fund_and_send(json!({"total": 100, "count": 1}));
    let mut locker = daemon.db().session();
    locker.execute("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED; BEGIN");
    locker.execute(&format!(
        "SELECT 1 FROM envelopes WHERE id = {} AND part = 0 FOR UPDATE",
        envelope.text("id")
    ));

    // The page is inserted, and then the update gives up waiting for the row.
    eventually("a rejected commit", || {
        assert!(daemon.once().claim(&envelope, "mallory").is_transient());
        daemon.metric(r#"hongbao_commits_total{outcome="rejected"}"#) > 0.0
    });
    assert_nothing_leaked(&daemon, &envelope, "bystander");

    locker.execute("ROLLBACK");
    assert_eq!(daemon.claim(&envelope, "mallory").ok()["amount"], 100);
    daemon.await_balance("mallory", 100);
}

/// One small page goes through a stored procedure, and several through a script.
#[test]
fn a_commit_of_one_page_and_a_commit_of_several_have_the_same_guards() {
    let setup = Setup::fresh();
    setup.run(&["migrate"]).success();
    let (db, now, keys) = (&setup.db, Time(1_000), Keyring::new("a secret", []));
    let set = hongbao_mysql::Database::new(&db.url(), &Default::default()).unwrap();
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let row =
        |left| Row { amount: Amount::of(left), count: left, state: RowState::Open, due_at: None };
    let change = |serial| {
        let page = keys.sign(Id::new(now, 0, Kind::Envelope, serial).log(0), 1, Mac([0; 16]), &[]);
        PageWrite { page, before: row(5), after: row(3), events: 2, decided_at: now }
    };
    let changes = [1, 2].map(change);
    let first = format!("WHERE id = {}", changes[0].page.log.id());
    let meddlings = [
        format!("UPDATE envelopes SET remaining_amount = 1 {first}"),
        format!("UPDATE envelopes SET remaining_count = 1 {first}"),
        format!("UPDATE envelopes SET version = 1 {first}"),
        format!("UPDATE envelopes SET head = 'other' {first}"),
        format!("DELETE FROM envelopes {first}"),
        // The statement's period is closed.
        "UPDATE beacons SET beats = 1001 WHERE id = 4".into(),
    ];
    for logs in [1, 2] {
        for meddle in meddlings.iter().map(Some).chain([None]) {
            db.execute("DELETE FROM pages; DELETE FROM outbox; DELETE FROM envelopes; UPDATE beacons SET beats = 0");
            for id in changes.iter().map(|change| change.page.log.id()) {
                db.execute(&format!(
                    "INSERT INTO envelopes VALUES ({id}, 0, 0, '', '', 5, 5, 0, 9)"
                ));
            }
            meddle.into_iter().for_each(|meddle| db.execute(meddle));
            let result = runtime.block_on(commit(&set, &changes[..logs], now));
            let is_rejected = matches!(result, Err(Failure::Rejected { .. }));
            assert!(
                if meddle.is_some() { is_rejected } else { result.is_ok() },
                "{meddle:?}: {result:?}"
            );

            let stored = [
                "COUNT(*) FROM pages",
                "COALESCE(SUM(entries), 0) DIV 2 FROM outbox WHERE at = 1000",
                "COUNT(*) FROM envelopes WHERE remaining_amount = 3 AND remaining_count = 3 AND due_at IS NULL",
            ];
            let expected = if meddle.is_some() { 0 } else { logs as i64 };
            assert_eq!(
                stored.map(|it| db.int(&format!("SELECT {it}"))),
                [expected; 3],
                "{meddle:?}"
            );
        }
    }
}

/// No commit can be paused after its guard, so this runs a copy of the procedure that leaves out the COMMIT.
#[test]
fn a_period_is_not_complete_while_a_commit_from_it_has_passed_its_guard() {
    let setup = Setup::fresh();
    setup.run(&["migrate"]).success();
    let (db, id) = (&setup.db, Id::new(Time(1_000), 0, Kind::Envelope, 1));
    let name: String = db.one(PROCEDURE_NAME);
    let shown: mysql_async::Row = db.one(&format!("SHOW CREATE PROCEDURE {name}"));
    let shown: String = shown.get("Create Procedure").unwrap();
    let (_, definition) = shown.split_once('(').unwrap();
    db.execute(&format!("CREATE PROCEDURE unfinished({}", definition.replace("COMMIT", "DO 0")));
    db.execute(&format!("INSERT INTO envelopes VALUES ({id}, 0, 0, '', '', 5, 5, 0, 9)"));
    let mut committer = db.session();
    committer.execute(&format!(
        "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED; \
         CALL unfinished({id}, 0, 1, 2, 0, '', '', '[]', 1000, 1, '[]', 1, 1, 0, 9)"
    ));

    let set = hongbao_mysql::Database::new(&db.url(), &Default::default()).unwrap();
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let close = || runtime.block_on(close_period(&set, Time(2_000)));
    // OceanBase waits for the commit, and gives up.
    assert!(matches!(close(), Ok(false) | Err(Failure::Rejected { .. })));
    committer.execute("COMMIT");
    assert!(matches!(close(), Ok(false)));
    db.execute("DELETE FROM outbox");
    assert!(matches!(close(), Ok(true)));
}

#[test]
fn a_server_that_lacks_the_procedure_gets_it_and_refuses_no_claim() {
    let daemon = Daemon::start();
    let envelope = daemon.fund_and_send(json!({"total": 100, "count": 1}));
    let name: String = daemon.db().one(PROCEDURE_NAME);
    daemon.db().execute(&format!("DROP PROCEDURE {name}"));
    daemon.once().claim(&envelope, "bob").expect(201);
    assert_eq!(daemon.db().rows::<String>(PROCEDURE_NAME), [name]);
}

#[test]
fn an_account_that_may_not_call_the_procedure_still_commits() {
    let setup = Setup::fresh();
    setup.run(&["migrate"]).success();
    let account = &setup.db.name;
    setup.db.execute(&format!(
        "REVOKE ALL PRIVILEGES, GRANT OPTION FROM {account}; \
         GRANT SELECT, INSERT, UPDATE, DELETE, CREATE, ALTER, DROP ON {account}.* TO {account}"
    ));
    let daemon = setup.serve();
    let envelope = daemon.fund_and_send(json!({"total": 100, "count": 1}));
    daemon.once().claim(&envelope, "bob").expect(201);
}
