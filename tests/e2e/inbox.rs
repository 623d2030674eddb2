//! Money counts from the moment that it is posted, whether or not it has been folded into rows.

use crate::support::*;

fn withdraw(daemon: &Api, user: &str, amount: i64) -> Reply {
    daemon.create(&format!("/v1/users/{}/withdrawals", encode(user)), json!({"amount": amount}))
}

fn win(daemon: &Api, user: &str, amount: i64) -> Value {
    let (before, terms) = (daemon.balance(user), json!({"total": amount, "count": 1}));
    let envelope = daemon.fund_and_send(terms);
    daemon.claim(&envelope, user).ok();
    daemon.await_balance(user, before + amount);
    envelope
}

#[test]
fn every_answer_is_the_same_before_and_after_a_fold() {
    let daemon = Daemon::start();
    win(&daemon, "bob", 1);
    daemon.db().stop_folds();
    win(&daemon, "bob", 20);
    assert_eq!(daemon.deposit("bob", 300)["balance"], 321);
    let envelope = win(&daemon, "bob", 4_000);
    let read = || {
        let shares = daemon.get(&format!("/v1/envelopes/{}/claims/bob", envelope.text("id")));
        let pages = ["limit=1", "limit=3", "kind=claim&limit=2"];
        let history = pages.map(|page| daemon.list(&format!("/v1/users/bob/entries?{page}")));
        (daemon.user("bob"), history, shares.expect(200)["items"][0]["payout"].clone())
    };
    let before = read();
    assert_eq!(before.0["received"], json!({"count": 3, "amount": 4_021}));
    assert_eq!(
        before.1.each_ref().map(|entries| amounts(entries)),
        [&[4_000, 300, 20, 1][..], &[4_000, 300, 20, 1], &[4_000, 20, 1]]
    );
    assert_eq!(before.2, "posted");
    let in_sql =
        || daemon.db().rows::<i64>("SELECT amount FROM entries WHERE user = 'bob' ORDER BY event");
    assert_eq!(in_sql(), [1]);

    daemon.db().resume_folds();
    daemon.db().await_folded();
    assert_eq!(read(), before);
    assert_eq!(in_sql(), [1, 20, 300, 4_000]);
    assert_eq!(daemon.db().int("SELECT balance FROM wallets WHERE user = 'bob'"), 4_321);
}

#[test]
fn credits_in_the_inbox_can_be_spent_once() {
    let daemon = Daemon::start();
    daemon.db().stop_folds();
    for user in ["bob", "b\\'\"ob", "小明", &"x".repeat(64)] {
        win(&daemon, user, 100);
        let short = withdraw(&daemon, user, 101).refused(409, "insufficient_funds");
        assert!(short.text("detail").contains("the balance is 100"), "{short}");
        daemon.send(json!({"sender": user, "total": 60, "count": 1})).expect(201);
        daemon
            .send(json!({"sender": user, "total": 41, "count": 1}))
            .refused(409, "insufficient_funds");
        assert_eq!(withdraw(&daemon, user, 30).expect(201)["balance"], 10);
    }
    assert_eq!(daemon.db().int("SELECT MIN(balance) FROM wallets"), 0);
    daemon.run(&["audit"]).success();

    daemon.db().resume_folds();
    daemon.db().await_folded();
    assert_eq!(
        (daemon.balance("bob"), daemon.db().int("SELECT SUM(balance) FROM wallets")),
        (10, 40)
    );
    daemon.run(&["audit"]).success();
}

#[test]
fn a_merchant_refunds_from_takings_that_are_in_the_inbox() {
    let daemon = Daemon::start();
    daemon.db().stop_folds();
    let coupons = daemon.win_coupons("bob", &daemon.template(json!({})), 100, 1);
    let paid =
        daemon.redeem(json!({"merchant": "shop", "amount": 100, "coupons": coupons})).expect(201);
    withdraw(&daemon, "shop", 50).expect(201);
    daemon.refund(&paid, 51).refused(409, "insufficient_funds");
    daemon.refund(&paid, 50).expect(201);
    assert_eq!(daemon.balance("shop"), 0);
}

#[test]
fn a_fold_cut_at_its_commit_adds_each_credit_once() {
    let (setup, proxy) = Setup::fresh().proxied();
    let daemon = setup.start();
    let envelope = daemon.fund_and_send(json!({"total": 200, "count": 2, "split": "equal"}));
    for (fault, user) in [(CommitFault::CutBefore, "u1"), (CommitFault::CutAfter, "u2")] {
        setup.db.await_folded();
        let trap = proxy.at_commit("INTO entry_rows", fault);
        daemon.claim(&envelope, user).ok();
        trap.await_sprung();
        setup.db.await_folded();
        assert_eq!((daemon.balance(user), daemon.entries(user).len()), (100, 1));
    }
}

#[test]
fn debits_at_two_daemons_race_each_other_and_the_folds() {
    let first = Daemon::start();
    let daemons = [&first.sibling(), &first];
    for round in 0..4 {
        let envelope = first.fund_and_send(json!({"total": 120, "count": 12, "split": "equal"}));
        // Half of the users have no wallet yet.
        let users = 6 * round..6 * round + 12;
        first.claim_many(&envelope, users.clone());
        first.await_balance(&format!("u{}", users.end - 1), 10);
        let statuses = at_once(24, |n| {
            std::thread::sleep(std::time::Duration::from_millis(40 * (n / 2) as u64));
            withdraw(daemons[n % 2], &format!("u{}", users.start + n / 2), 10).status
        });
        assert!(
            statuses.chunks(2).all(|pair| pair == [201, 409] || pair == [409, 201]),
            "{statuses:?}"
        );
    }
    first.run(&["audit"]).success();
}

#[test]
fn a_full_inbox_slows_the_claims_of_every_daemon_until_it_is_folded() {
    let first = Setup::fresh().config("backlog_entries_max = 100").start();
    let second = first.sibling();
    first.db().stop_folds();
    let envelope = first.fund_and_send(json!({"total": 900_000, "count": 900_000}));
    first.claim_many(&envelope, 0..200);
    let mut claimed = 200;
    for daemon in [&first, &second] {
        eventually("a commit to wait for its turn", || {
            at_once(4, |n| {
                daemon.claim_many(&envelope, claimed + 500 * n..claimed + 500 * (n + 1))
            });
            claimed += 2_000;
            daemon.metric("hongbao_throttled_commits_total") > 0.0
        });
    }
    first.db().resume_folds();
    eventually_eq(
        || [&first, &second].map(|daemon| daemon.metric("hongbao_inbox_entries")),
        [0.0; 2],
    );
}
