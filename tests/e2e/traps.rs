//! Ways in which MySQL would commit half of a claim without an error, if the daemon let it.

use std::thread;

use crate::support::*;

/// Runs `meddle` after a claim has been decided, and before its transaction reaches the server.
fn claim_while_meddling(daemon: &Daemon, proxy: &Proxy, envelope: &Value, meddle: &str) -> Reply {
    let trap = proxy.at_commit("INTO outbox", CommitFault::Hold);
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
