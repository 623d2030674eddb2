//! Lost replies, late commits, crashes, and a database that is down or read-only.

use std::thread;

use crate::support::*;

fn proxied_daemon() -> (Daemon, Proxy) {
    let (setup, proxy) = Setup::fresh().proxied();
    (setup.start(), proxy)
}

fn credits(daemon: &Daemon) -> (i64, i64) {
    daemon.db().one("SELECT COUNT(*), COALESCE(SUM(balance), 0) FROM wallets WHERE user LIKE 'u%'")
}

#[test]
fn a_claim_cut_at_its_commit_is_stored_and_paid_once() {
    let (daemon, proxy) = proxied_daemon();
    let envelope = daemon.fund_and_send(json!({"total": 1_000, "count": 2}));
    let shares =
        [(CommitFault::CutBefore, "u1"), (CommitFault::CutAfter, "u2")].map(|(fault, user)| {
            let trap = proxy.at_commit(PAGE_COMMIT, fault);
            let share = daemon.claim(&envelope, user).ok();
            assert!(trap.is_sprung());
            share
        });
    assert_eq!(daemon.shares(&envelope), shares);
    eventually_eq(|| credits(&daemon), (2, 1_000));
}

#[test]
fn a_send_cut_at_either_of_its_commits_makes_one_envelope() {
    let (daemon, proxy) = proxied_daemon();
    daemon.deposit("alice", 1_000);
    for needle in ["INTO orders", "INTO envelopes"] {
        for fault in [CommitFault::CutBefore, CommitFault::CutAfter] {
            let trap = proxy.at_commit(needle, fault);
            let envelope = daemon.send(json!({"total": 100, "count": 1})).expect(201);
            assert!(trap.is_sprung(), "{needle} {fault:?}");
            assert_eq!(daemon.claim(&envelope, "bob").ok()["amount"], 100);
        }
    }
    assert_eq!(
        (daemon.balance("alice"), daemon.db().int("SELECT COUNT(*) FROM envelopes")),
        (600, 4)
    );
}

#[test]
fn settlement_cut_at_its_commit_pays_once() {
    let (daemon, proxy) = proxied_daemon();
    let envelope = daemon.fund_and_send(json!({"total": 200, "count": 2, "split": "equal"}));
    for (fault, user) in [(CommitFault::CutBefore, "u1"), (CommitFault::CutAfter, "u2")] {
        let trap = proxy.at_commit("INTO posted", fault);
        daemon.claim(&envelope, user).ok();
        trap.await_sprung();
        eventually_eq(|| daemon.db().int("SELECT COUNT(*) FROM outbox"), 0);
        assert_eq!((daemon.balance(user), daemon.entries(user).len()), (100, 1));
    }
}

#[test]
fn a_send_whose_reply_was_lost_gives_the_same_envelope_after_a_crash() {
    let mut daemon = Daemon::start();
    daemon.deposit("alice", 1_000);
    let terms = json!({"sender": "alice", "total": 100, "count": 2});
    let lost = daemon.post_keyed("/v1/envelopes", "k", terms.clone()).expect(201);
    daemon.restart();
    assert_eq!(daemon.post_keyed("/v1/envelopes", "k", terms).expect(201), lost);
    assert_eq!(daemon.balance("alice"), 900);
}

#[test]
fn a_send_killed_between_the_debit_and_the_envelope_rolls_forward_unasked() {
    let (mut daemon, proxy) = proxied_daemon();
    daemon.deposit("alice", 100);
    let terms = json!({"sender": "alice", "total": 100, "count": 1});
    let trap = proxy.at_commit("INTO envelopes", CommitFault::Hold);
    let head = request_head(
        "POST",
        "/v1/envelopes",
        &["Idempotency-Key: k", "Transfer-Encoding: chunked"],
    );
    let mut connection = RawConnection::open(&daemon.address);
    connection.write(format!("{head}{:x}\r\n{terms}\r\n0\r\n\r\n", terms.to_string().len()));
    trap.await_sprung();
    daemon.kill();
    proxy.cut_all();
    drop(trap);
    let envelopes = |daemon: &Daemon| daemon.db().int("SELECT COUNT(*) FROM envelopes");
    assert_eq!((envelopes(&daemon), daemon.db().int("SELECT SUM(balance) FROM wallets")), (0, 0));

    daemon.restart();
    eventually_eq(|| envelopes(&daemon), 1);
    let envelope = daemon.post_keyed("/v1/envelopes", "k", terms).expect(201);
    assert_eq!((daemon.claim(&envelope, "bob").ok().int("amount"), envelopes(&daemon)), (100, 1));
}

#[test]
fn a_commit_stalled_across_the_expiry_cannot_add_to_the_refund() {
    let direct = Daemon::start();
    let (setup, proxy) = direct.setup.clone().without_addresses().proxied();
    let stalled = setup.serve();
    let envelope = direct.fund_and_send(json!({"total": 300, "count": 3, "ttl_secs": 3}));
    let trap = proxy.at_commit("latecomer", CommitFault::Hold);
    let answer = thread::scope(|scope| {
        let claim = scope.spawn(|| stalled.claim(&envelope, "latecomer"));
        eventually_eq(|| direct.show(&envelope)["state"].clone(), "expired");
        drop(trap);
        claim.join().unwrap()
    });

    // The daemon may have given up on the stalled commit and won with another before the expiry.
    let claimed = answer.body["amount"].as_i64().unwrap_or(0);
    assert!(claimed > 0 || answer.code() == "expired", "{answer:?}");
    assert_eq!(amounts(&direct.shares(&envelope)).iter().sum::<i64>(), claimed);
    direct.await_balance("alice", 300 - claimed);
    direct.await_balance("latecomer", claimed);
    assert_eq!(
        movements(&direct.entries("alice")),
        [("refund", 300 - claimed), ("send", -300), ("deposit", 300)]
    );
}

#[test]
fn nobody_hears_sold_out_while_the_last_share_is_in_doubt() {
    let (daemon, proxy) = proxied_daemon();
    let envelope = daemon.fund_and_send(json!({"total": 100, "count": 1}));
    proxy.set_stalled(true);
    let answers = at_once(4, |n| daemon.once().claim(&envelope, &format!("u{n}")));
    assert!(answers.iter().all(Reply::is_transient), "{answers:?}");
    proxy.set_stalled(false);

    let finals: Vec<_> = (0..4).map(|n| daemon.claim(&envelope, &format!("u{n}"))).collect();
    assert_eq!(finals.iter().filter(|reply| reply.code() == "sold_out").count(), 3, "{finals:?}");
    eventually_eq(|| credits(&daemon), (1, 100));
}

#[test]
fn service_resumes_by_itself_when_the_database_returns() {
    let mut server = PrivateMysql::start(&[]);
    let daemon = Setup::on(Database::on(&server)).start();
    let envelope = daemon.fund_and_send(json!({"total": 1_000, "count": 10, "split": "equal"}));
    let share = daemon.claim(&envelope, "u0").ok();

    server.kill();
    let answers = at_once(6, |n| match n {
        0 => daemon.once().create("/v1/users/bob/deposits", json!({"amount": 5})),
        1 => daemon.once().get("/v1/users/bob"),
        _ => daemon.once().claim(&envelope, &format!("u{n}")),
    });
    for answer in answers {
        match (answer.status, answer.code()) {
            (503, "busy") => assert!(answer.header("Retry-After").is_some()),
            other => assert_eq!(other, (504, "unknown")),
        }
    }
    eventually_eq(|| daemon.admin.once().get("/readyz").status, 503);
    daemon.admin.without_key().get("/livez").expect(200);

    server.restart().unwrap();
    eventually_eq(|| daemon.admin.without_key().get("/readyz").status, 200);
    assert_eq!(daemon.claim(&envelope, "u0").expect(200), share);
    assert_eq!(daemon.claim(&envelope, "u9").ok()["position"], 2);
    eventually_eq(|| credits(&daemon), (2, 200));
    assert_eq!(daemon.balance("bob"), 0);
}

#[test]
fn a_ledger_that_turns_read_only_during_settlement_loses_and_doubles_nothing() {
    let server = PrivateMysql::start(&[]);
    let (setup, proxy) = Setup::on(Database::on(&server)).proxied();
    let daemon = setup.start();
    let envelope = daemon.fund_and_send(json!({"total": 30_000, "count": 3_000, "split": "equal"}));
    daemon.claim_many(&envelope, 0..1_000);
    eventually_eq(|| credits(&daemon), (1_000, 10_000));

    let settling = proxy.at_commit("INTO posted", CommitFault::Hold);
    daemon.claim_many(&envelope, 1_000..2_000);
    settling.await_sprung();
    server.set_read_only(true);
    drop(settling);
    assert!(daemon.once().claim(&envelope, "u2000").is_transient());
    assert_eq!(credits(&daemon), (1_000, 10_000));

    server.set_read_only(false);
    daemon.claim_many(&envelope, 2_000..3_000);
    eventually_eq(|| daemon.db().int("SELECT COUNT(*) FROM outbox"), 0);
    daemon.db().await_folded();
    assert_eq!(credits(&daemon), (3_000, 30_000));
    assert_eq!(daemon.db().int("SELECT COUNT(*) FROM entries"), 3_002);
}
